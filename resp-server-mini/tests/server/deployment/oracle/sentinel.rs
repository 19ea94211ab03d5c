use super::{Shape, Stage, play};
use crate::support::{Connection, elements, text};

/// Makes node 1 the only choice, and has the sentinels find a node down after so long.
fn prepare(stage: &mut Stage, down_after: u32) {
    stage.ask(0, "SET k 1\nWAIT 2 0");
    stage.tell(2, "CONFIG SET replica-priority 0");
    for sentinel in 3..6 {
        stage.until(sentinel, "SENTINEL REPLICAS mymaster", r#""slave-priority" "0""#);
        stage.tell(
            sentinel,
            &format!(
                "SENTINEL SET mymaster down-after-milliseconds {down_after} failover-timeout 3000"
            ),
        );
    }
}

/// Records the events on `channels`, or on all, up to the first on `last`.
fn hear_events(stage: &mut Stage, events: &mut Connection, channels: Option<&str>, last: &str) {
    loop {
        stage.until_all(|| !events.is_quiet());
        let event = events.receive();
        let [.., channel, message] = elements(&event) else { panic!("{event:?}") };
        let (channel, message) = (text(channel), stage.show(message));
        // When a sentinel happens to ask for a role is not for a client to rely on.
        let is_wanted = channels
            .map_or(!channel.ends_with("role-change"), |it| it.split(' ').any(|it| it == channel));
        if is_wanted || channel == last {
            stage.note(channel, message);
        }
        if channel == last {
            return;
        }
    }
}

#[test]
fn sentinels_answer_as_real_ones() {
    play("sentinel", Shape::Sentinel, |stage| {
        let mut events = stage.subscribe(3, "PSUBSCRIBE *");
        let shown = "name ip port flags role-reported num-slaves num-other-sentinels quorum master-link-status master-port slave-priority";
        for question in ["MASTERS", "MASTER mymaster", "REPLICAS mymaster", "SENTINELS mymaster"] {
            stage.ask_fields(3, &format!("SENTINEL {question}"), shown);
        }
        stage.ask_fields(3, "INFO", "redis_mode sentinel_masters master0");
        stage.ask(
            3,
            "ROLE
            GET k
            PUBLISH news 1
            SENTINEL MYID
            SENTINEL GET-MASTER-ADDR-BY-NAME mymaster
            SENTINEL GET-MASTER-ADDR-BY-NAME other
            SENTINEL MASTER other
            SENTINEL FAILOVER other
            SENTINEL CKQUORUM mymaster
            SENTINEL IS-MASTER-DOWN-BY-ADDR 127.0.0.1 $port0 0 *
            SENTINEL SET mymaster quorum 0
            SENTINEL SET mymaster colour red
            SENTINEL SET mymaster quorum 3
            SENTINEL MONITOR mymaster 127.0.0.1 $port0 2
            SENTINEL MONITOR other 127.0.0.1 $port0 0
            SENTINEL MONITOR other 127.0.0.1 $port0 1
            SENTINEL REMOVE other
            SENTINEL RESET nothing*
            SENTINEL FLUSHCONFIG",
        );
        hear_events(stage, &mut events, Some("+set +monitor"), "-monitor");
        stage.ask(0, "SENTINEL MASTERS");
    });
}

#[test]
fn an_ordered_failover_has_the_events_of_real_sentinels() {
    play("sentinel_failover", Shape::Sentinel, |stage| {
        prepare(stage, 600_000);
        let [mut leader, mut follower] = [3, 4].map(|node| stage.subscribe(node, "PSUBSCRIBE *"));
        let [mut on_old, mut on_new] = [0, 1].map(|node| stage.subscribe(node, "SUBSCRIBE news"));
        stage.ask(3, "SENTINEL FAILOVER mymaster");
        hear_events(stage, &mut leader, None, "+switch-master");
        hear_events(stage, &mut follower, Some("+new-epoch"), "+switch-master");
        stage.hear("a client of the new primary", &mut on_new);
        stage.hear("a client of the old primary", &mut on_old);
        stage.ask(0, "SET k 2");
        stage.ask(4, "SENTINEL GET-MASTER-ADDR-BY-NAME mymaster");
    });
}

#[test]
fn a_dead_primary_is_replaced_as_by_real_sentinels() {
    play("sentinel_dead_primary", Shape::Sentinel, |stage| {
        prepare(stage, 3000);
        let mut events = stage.subscribe(4, "PSUBSCRIBE *");
        stage.kill(0);
        stage.ask(4, "SENTINEL GET-MASTER-ADDR-BY-NAME mymaster");
        hear_events(stage, &mut events, Some(""), "+switch-master");
        stage.until(2, "INFO", "master_port:$port1");
        stage.ask(1, "INCR k");
        hear_events(stage, &mut events, Some(""), "+sdown");
        stage.restart(0);
        hear_events(stage, &mut events, Some(""), "-sdown");
        stage.until(0, "GET k", "2");
        stage.ask_fields(0, "INFO", "role master_port");
        stage.ask_fields(4, "INFO", "master0");
    });
}

#[test]
fn sentinels_that_cannot_fail_over_say_so_as_real_ones() {
    play("sentinel_stuck", Shape::Sentinel, |stage| {
        prepare(stage, 3000);
        let mut events = stage.subscribe(3, "PSUBSCRIBE *");
        stage.kill(1);
        hear_events(stage, &mut events, None, "+sdown");
        stage.ask(3, "SENTINEL FAILOVER mymaster");
        stage.kill(0);
        stage.until(3, "SENTINEL MASTER mymaster", "\"s_down,o_down,master,disconnected\"");
        stage.ask_fields(3, "INFO", "master0");
        [4, 5].into_iter().for_each(|node| stage.kill(node));
        stage.until(3, "SENTINEL CKQUORUM mymaster", "1 usable");
        stage.ask(3, "SENTINEL CKQUORUM mymaster\nSENTINEL GET-MASTER-ADDR-BY-NAME mymaster");
    });
}
