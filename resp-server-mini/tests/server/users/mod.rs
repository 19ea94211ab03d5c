//! Users, where a transcript cannot show it.

mod files;
mod oracle;

use resp_codec::Value;
use resp_server_mini::Server;

use crate::support::{Connection, connect};

#[test]
fn a_user_from_the_settings_logs_in_with_hello() {
    let server = Server::builder()
        .config("user", "default off")
        .args(["--user", "app", "on", ">a secret", "~*", "+@all"])
        .start()
        .unwrap();
    let mut client = Connection::to(server.addr());
    assert!(client.error("PING").starts_with("NOAUTH"));
    client.send(&format!(
        "HELLO 3 AUTH app 'a secret'\r\n*12\r\n$3\r\nDEL{}",
        "\r\n$1\r\nk".repeat(11)
    ));
    assert!(matches!(client.receive(), Value::Map(_)));
    assert_eq!(client.receive(), Value::Integer(0));
}

#[test]
fn a_bad_rule_in_the_settings_is_named_by_its_number_and_no_password_is_shown() {
    let builder = Server::builder().config("requirepass", "secret");
    let builder =
        builder.config("control-password", "secret").config("user", "app on >secret +gte");
    assert!(!format!("{builder:?}").contains("secret"));
    let error = builder.start().unwrap_err().to_string();
    assert_eq!(error, "user: rule 3 of 'app': Unknown command or category name in ACL");
}

#[test]
fn rules_mean_what_the_profile_says_even_if_that_is_set_later() {
    let start =
        |compat| Server::builder().config("user", "app +hexpire").config("compat", compat).start();
    assert!(start("7.4").is_ok() && start("7.2").is_err());
}

#[test]
fn a_renamed_command_has_only_its_new_name_but_for_rules_and_replicas() {
    let builder = Server::builder().replicas(1).config("user", "app on nopass ~* +@all -del");
    let builder =
        builder.config("rename-command", "FLUSHALL \"\"").config("rename-command", "SET put");
    let (server, mut client) = connect(builder.args(["--rename-command", "del", "remove"]));
    client.ok("AUTH app any");
    for gone in ["FLUSHALL", "SET k v", "DEL k"] {
        assert!(client.error(gone).starts_with("ERR unknown command"), "{gone}");
    }
    assert!(
        client.error("EVAL \"redis.call('set', 'k', 'v')\" 0").contains("Unknown Redis command")
    );
    assert!(client.error("REMOVE k").starts_with("NOPERM"));
    client.ok("PUT k v");
    assert_eq!(server.replicas()[0].run(["GET", "k"]).unwrap(), Value::bulk("v"));
    assert_eq!(client.ask("COMMAND LIST FILTERBY PATTERN flush*").to_string(), r#"1) "flushdb""#);

    for (line, cause) in [("gte x", "no command \"gte\""), ("get set", "is taken")] {
        let error = Server::builder().config("rename-command", line).start().unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_client_is_closed_when_it_loses_its_user_or_its_channels() {
    let server = Server::builder().config("user", "app on nopass ~* &* +@all").start().unwrap();
    let [mut subscriber, mut other] = [server.addr(); 2].map(Connection::to);
    subscriber.ok("AUTH app any");
    other.ok("AUTH app any");
    subscriber.ask("SUBSCRIBE news");
    other.ok("MULTI");
    other.ask("PUBLISH news hello");
    server.run(["ACL", "SETUSER", "app", "resetchannels"]).unwrap();
    assert_eq!(subscriber.rest(), "");
    assert!(other.ask("EXEC").to_string().contains("NOPERM"));
    server.run(["ACL", "DELUSER", "app"]).unwrap();
    assert_eq!(other.rest(), "");
}
