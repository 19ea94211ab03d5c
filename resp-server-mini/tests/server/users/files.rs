//! `aclfile`

use std::fs;

use resp_server_mini::{Builder, Server};
use tempfile::TempDir;

use crate::support::{Connection, connect};

fn with_file(contents: &str) -> (TempDir, Builder) {
    let dir = TempDir::new().expect("a folder");
    fs::write(dir.path().join("users.acl"), contents).expect("a file");
    let builder = Server::builder().config("dir", dir.path().to_string_lossy());
    (dir, builder.config("aclfile", "users.acl"))
}

#[test]
fn a_file_means_the_same_however_it_was_saved_or_typed() {
    let users = |contents| {
        let (_dir, builder) = with_file(contents);
        builder.start().unwrap().run(["ACL", "LIST"]).unwrap()
    };
    let clean = users("user app on >pw ~app:* +@read (+set ~log)\nuser bot off\n");
    assert!(clean.to_string().contains("~app:* resetchannels -@all +@read (~log"), "{clean}");
    for contents in [
        "user app on >pw ~app:* +@read (+set ~log)\r\nuser bot off",
        "\u{feff}# The application\n\n  USER\tapp  ON >pw ~app:* +@READ ( +SET ~log )  \n\nuser bot\n",
    ] {
        assert_eq!(users(contents), clean, "{contents:?}");
    }
}

#[test]
fn a_bad_line_stops_the_start_with_its_place_and_cause() {
    for (line, cause) in [
        ("app on", "a line should start with the user keyword"),
        ("user first", "Duplicate user 'first' found"),
        ("user app \">secret word\"", "rule 1 of 'app': Syntax error"),
        ("user app >secret (+get", "rule 2 of 'app': Unmatched parenthesis in acl selector"),
    ] {
        let (_dir, builder) = with_file(&format!("user first\n{line}"));
        let error = builder.start().unwrap_err().to_string();
        assert!(error.ends_with(&format!("users.acl:2: {cause}")), "{error}");
    }
    let (_dir, builder) = with_file("");
    assert!(
        builder.clone().config("aclfile", "none").start().unwrap_err().to_string().contains("none")
    );
    assert!(
        builder.config("user", "app").start().unwrap_err().to_string().contains("not from both")
    );
}

#[test]
fn saved_users_outlive_a_restart_and_a_bad_file_changes_none() {
    let (dir, builder) = with_file("");
    let (server, mut client) = connect(builder);
    client.ok("ACL SETUSER app on >pw %R~a* &news +@all -@dangerous +select|1 (+get ~b)");
    let before = client.ask("ACL LIST");
    client.ok("ACL SAVE");
    client.ok("ACL SETUSER unsaved");
    server.restart().unwrap();
    let mut client = Connection::to(server.addr());
    assert_eq!(client.ask("ACL LIST"), before);

    fs::write(dir.path().join("users.acl"), "user other on\nuser app +gte").unwrap();
    assert!(client.error("ACL LOAD").contains("users.acl:2: "));
    assert_eq!(client.ask("ACL LIST"), before);
}

#[test]
fn sentinels_and_the_control_port_have_the_users_of_the_file_too() {
    let (_dir, builder) = with_file("user default off\nuser app on >pw +@all");
    let server =
        builder.config("sentinels", "1").config("enable-control-command", "yes").start().unwrap();
    for address in
        [server.deployment().nodes()[1].addr(), server.deployment().control_addr().unwrap()]
    {
        let mut client = Connection::to(address);
        assert!(client.error("PING").starts_with("NOAUTH"));
        client.ok("AUTH app pw");
    }
}
