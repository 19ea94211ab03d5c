//! Faults that stand for a state of the whole server.

use resp_server_mini::{Fault, Server};

use crate::support::{Connection, connect, elements, text};

const SCRIPT: &str = "EVAL \"return redis.call('set', 'k', 1)\" 0";

#[test]
fn a_script_or_a_queued_transaction_cannot_write_past_them() {
    for (fault, code) in [(Fault::read_only(), "READONLY"), (Fault::out_of_memory(), "OOM")] {
        let (server, mut client) = connect(Server::builder());
        let mut queued = Connection::to(server.addr());
        queued.ok("MULTI");
        queued.ask("SET k 1");
        let injection = server.inject(fault);

        assert!(queued.error("EXEC").contains(code));
        assert!(client.error(SCRIPT).starts_with(code));
        assert!(client.error("EVAL \"#!lua\\nreturn 1\" 0").starts_with(code));
        assert_eq!(client.integer("EVAL \"return redis.call('exists', 'k')\" 0"), 0);
        assert_eq!(injection.hits(), 3);
        injection.remove();
        client.ok(SCRIPT);
    }
}

#[test]
fn one_that_is_narrowed_down_hits_the_same_commands_inside_a_script() {
    let (server, mut client) = connect(Server::builder());
    server.inject(Fault::read_only().key("k").times(1));
    client.ok("EVAL \"return redis.call('set', 'other', 1)\" 0");
    assert_eq!(text(&elements(&client.ask("ROLE"))[0]), "master");
    assert!(client.error(SCRIPT).starts_with("READONLY"));
    client.ok(SCRIPT);
}

#[test]
fn they_show_wherever_the_real_state_shows() {
    let (server, mut client) = connect(Server::builder());
    let mut shown = || {
        let hello = client.ask("HELLO");
        let roles = [
            text(&elements(&client.ask("ROLE"))[0]).to_owned(),
            text(&elements(&hello)[11]).into(),
        ];
        (
            roles,
            text(&client.ask("INFO")).contains("role:slave"),
            client.info("loading"),
            client.info("maxmemory"),
        )
    };
    let normal = shown();
    [Fault::read_only(), Fault::loading(), Fault::out_of_memory()]
        .into_iter()
        .for_each(|it| _ = server.inject(it));
    assert_eq!(shown(), (["slave".into(), "replica".into()], true, 1, 1));
    server.clear_faults();
    assert_eq!((shown(), normal.1), (normal, false));
}
