//! Sentinels under a test's control.

use std::time::Duration;

use resp_server_mini::{Sentinel, Server};

use super::{get, seconds};
use crate::support::{Connection, elements, text};

fn frozen() -> Sentinel {
    let sentinel = Sentinel::builder().replicas(2).start().unwrap();
    sentinel.clock().freeze();
    sentinel
}

fn named_port(sentinel: &Server) -> u16 {
    let address = Connection::to(sentinel.addr()).ask("SENTINEL GET-MASTER-ADDR-BY-NAME mymaster");
    text(&elements(&address)[1]).parse().unwrap()
}

#[test]
fn a_failover_takes_down_after_and_goes_by_priority() {
    let sentinel = frozen();
    sentinel.node(2).run(["CONFIG", "SET", "replica-priority", "5"]).unwrap();
    sentinel.primary().freeze();
    sentinel.clock().advance(Duration::from_millis(29_999));
    assert_eq!(sentinel.primary(), sentinel.node(0));
    sentinel.clock().advance(Duration::from_millis(1));
    assert_eq!(
        (sentinel.primary(), sentinel.node(2).replicas()),
        (sentinel.node(2), vec![sentinel.node(1)])
    );
}

#[test]
fn an_old_primary_takes_writes_until_the_sentinels_next_look_at_it() {
    let sentinel = frozen();
    let old = sentinel.primary();
    let mut client = Connection::to(old.addr());
    old.cut_off();
    sentinel.clock().advance(seconds(30));
    old.rejoin();
    client.ok("SET k lost");
    sentinel.clock().advance(seconds(10));
    assert_eq!((client.rest(), old.is_primary(), get(&old, "k")), (String::new(), false, None));
}

#[test]
fn a_failover_by_order_is_complete_when_the_call_returns() {
    let sentinel = frozen();
    let (old, mut events) = (sentinel.primary(), Connection::to(sentinel.sentinels()[2].addr()));
    events.ask("SUBSCRIBE +switch-master");
    let new = old.fail_over().unwrap();
    assert_eq!(
        (sentinel.primary(), new.replicas().len(), old.is_primary()),
        (new.clone(), 2, false)
    );
    assert!(text(&elements(&events.receive())[2]).ends_with(&new.addr().port().to_string()));
}

#[test]
fn a_sentinel_that_is_cut_off_or_stopped_names_the_old_primary_until_it_is_back() {
    let sentinel = Sentinel::builder().sentinels(5).start().unwrap();
    let (old, all) = (sentinel.primary(), sentinel.sentinels());
    all[0].cut_off();
    all[1].stop().unwrap();
    old.stop().unwrap();
    sentinel.clock().advance(seconds(30));
    let new = sentinel.primary().addr().port();
    assert_eq!([named_port(&all[0]), named_port(&all[2])], [old.addr().port(), new]);
    all[0].rejoin();
    all[1].restart().unwrap();
    assert_eq!([named_port(&all[0]), named_port(&all[1])], [new; 2]);
}

#[test]
fn a_minority_of_sentinels_fails_nothing_over_however_long_it_tries() {
    let sentinel = Sentinel::builder().config("sentinel", "quorum 1").start().unwrap();
    let (old, all) = (sentinel.primary(), sentinel.sentinels());
    [&old, &all[1], &all[2]].into_iter().for_each(|node| node.stop().unwrap());
    sentinel.clock().advance(seconds(1000 * 365 * 86_400));
    assert_eq!(sentinel.primary(), old);
    all[1].restart().unwrap();
    sentinel.clock().advance(seconds(360));
    assert_ne!(sentinel.primary(), old);
}

#[test]
fn sentinels_have_the_password_of_the_other_nodes_unless_they_are_given_their_own() {
    let builder = Sentinel::builder().service("main").config("requirepass", "data");
    for (builder, password) in
        [(builder.clone(), "data"), (builder.sentinel_password("watch"), "watch")]
    {
        let sentinel = builder.start().unwrap();
        assert!(
            sentinel.url().starts_with("redis+sentinel://127.0.0.1:")
                && sentinel.url().ends_with("/main")
        );
        let mut client = Connection::to(sentinel.sentinels()[0].addr());
        assert!(client.error("SENTINEL MASTERS").starts_with("NOAUTH"));
        client.ok(&format!("AUTH {password}"));
        client.ok("SENTINEL FAILOVER main");
        assert_eq!(sentinel.primary(), sentinel.node(1));
    }
}

#[test]
fn a_failover_that_no_sentinel_can_lead_is_refused() {
    let sentinel = frozen();
    sentinel.sentinels().iter().for_each(Server::freeze);
    let refusal = sentinel.node(1).fail_over().unwrap_err();
    assert_eq!(refusal.to_string(), "no sentinel of node 0 can be reached");
    assert!(sentinel.node(0).is_primary() && !sentinel.node(1).is_primary());
}
