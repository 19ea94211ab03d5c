//! What each profile has of settings, of Lua and of names, held to its real server.

use std::collections::BTreeMap;
use std::fs;

use resp_server_mini::{Compat, Server};

use crate::support::{
    Connection, PROFILES, beside_each_real_server, connect, elements, field, text,
};

fn settings(connection: &mut Connection) -> BTreeMap<String, String> {
    let all = connection.ask("CONFIG GET *");
    elements(&all)
        .as_chunks()
        .0
        .iter()
        .map(|[name, value]| (text(name).into(), text(value).into()))
        .collect()
}

#[test]
fn config_has_each_setting_of_the_real_server_with_its_default() {
    let own = ["bind", "dir", "port", "unixsocketperm", "enable-debug-command", "protected-mode"];
    beside_each_real_server(|_, ours, real| {
        let (mut ours, mut theirs) = (settings(ours), settings(real));
        for name in own {
            let _ = (ours.remove(name), theirs.remove(name));
        }
        ours.retain(|name, _| !crate::support::is_of_modules(name));
        let differing =
            Vec::from_iter(theirs.iter().filter(|(name, it)| ours.get(*name) != Some(it)));
        assert_eq!(differing, []);
        assert_eq!(Vec::from_iter(ours.keys()), Vec::from_iter(theirs.keys()));
    });
}

#[test]
fn a_file_with_every_setting_of_a_real_server_starts_with_no_warning() {
    beside_each_real_server(|compat, _, real| {
        let mut all = settings(real);
        all.retain(|name, _| !["dir", "port"].contains(&&**name));
        let dir = tempfile::tempdir().unwrap();
        let lines = all.iter().map(|(name, value)| format!("{name} \"{value}\"\n"));
        fs::write(dir.path().join("redis.conf"), String::from_iter(lines)).unwrap();
        for compat in [compat, Compat::default()] {
            let builder =
                Server::builder().compat(compat).config_file(dir.path().join("redis.conf"));
            assert_eq!(builder.warnings().next(), None);
            builder.start().unwrap();
        }
    });
}

#[test]
fn a_file_that_one_has_rewritten_starts_the_other() {
    let changes =
        ["CONFIG SET maxmemory 3mb", "CONFIG SET save '60 1 9 9'", "CONFIG SET masterauth 'a \"b'"];
    let user = "ACL SETUSER app on >pw ~app:* resetchannels &news +@all -@dangerous";
    let shown = |it: &mut Connection| {
        (["maxmemory", "masterauth", "timeout"].map(|name| it.setting(name)), it.ask("ACL USERS"))
    };
    for (compat, kind) in PROFILES {
        let Some(install) = kind.require() else { continue };
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("redis.conf");
        let start_real = || {
            real_servers::ServerBinary::start_with_file(&install.server(), Some(&path), &[])
                .unwrap()
        };
        let start_ours = || {
            connect(Server::builder().compat(compat).config_file(&path).port(0).config("dir", ""))
        };
        for is_ours_first in [true, false] {
            fs::write(&path, "# Mine\r\ntimeout 900\r\nmaxmemory 1mb\r\nMAXMEMORY 2mb").unwrap();
            let (real, (_server, ours)) = (start_real(), start_ours());
            let mut writer = if is_ours_first { ours } else { Connection::to(real.addr()) };
            changes
                .into_iter()
                .chain([user, "CONFIG REWRITE"])
                .for_each(|change| writer.ok(change));
            assert!(fs::read_to_string(&path).unwrap().starts_with("# Mine"));
            let (real, (_server, mut ours)) = (start_real(), start_ours());
            assert_eq!(shown(&mut Connection::to(real.addr())), shown(&mut writer), "{kind}");
            assert_eq!(shown(&mut ours), shown(&mut writer), "{kind}");
        }
    }
}

#[test]
fn a_script_sees_the_globals_and_the_api_of_the_real_server() {
    // Redis's own helpers, and what Redis 6.2 has of the functions that later ones deprecate.
    let absent = ["__", "f_", "getfenv", "setfenv", "newproxy", "print"];
    beside_each_real_server(|_, ours, real| {
        for table in ["_G", "redis", "cjson"] {
            let script = format!(
                "EVAL 'local t = {{}} for k in pairs({table}) do t[#t + 1] = k end return t' 0"
            );
            let [ours, theirs] = [&mut *ours, &mut *real].map(|connection| {
                let mut names = Vec::from_iter(
                    elements(&connection.ask(&script)).iter().map(|it| text(it).to_owned()),
                );
                names.retain(|name| !absent.iter().any(|it| name.starts_with(it)));
                names.sort();
                names
            });
            assert_eq!(ours, theirs, "{table}");
        }
    });
}

#[test]
fn the_deprecated_functions_of_lua_come_with_their_setting() {
    let script = "EVAL 'local f = function() return x end setfenv(f, {x = 7}) return f()' 0";
    assert!(connect(Server::builder()).1.error(script).contains("setfenv"));
    let (_server, mut client) =
        connect(Server::builder().config("lua-enable-deprecated-api", "yes"));
    assert_eq!(client.integer(script), 7);
}

#[test]
fn it_gives_the_names_and_versions_of_the_real_server() {
    beside_each_real_server(|_, ours, real| {
        let names = |connection: &mut Connection| {
            let (hello, info) = (connection.ask("HELLO"), connection.ask("INFO server"));
            let wanted =
                ["redis_version", "valkey_version", "server_name", "redis_mode", "server_mode"];
            let lines =
                text(&info).lines().filter(|line| wanted.iter().any(|it| line.starts_with(it)));
            (
                Vec::from_iter(lines.map(String::from)),
                ["server", "version"].map(|it| field(&hello, it).cloned()),
            )
        };
        assert_eq!(names(ours), names(real));
        if real.ask("CONFIG SET extended-redis-compatibility yes").as_error().is_none() {
            ours.ok("CONFIG SET extended-redis-compatibility yes");
            assert_eq!(names(ours), names(real));
        }
    });
}

#[test]
fn a_replica_of_valkey_redirects_a_client_that_asks_for_that() {
    let primary = Server::builder().compat(Compat::Valkey9_1).replicas(1).start().unwrap();
    let mut client = Connection::to(primary.replicas()[0].addr());
    assert!(client.ask("GET k").is_null() && client.error("SET k v").starts_with("READONLY"));
    client.ok("CLIENT CAPA redirect");
    let redirect = format!("REDIRECT {}", primary.addr());
    assert_eq!(client.error("GET k"), redirect);
    client.ok("READONLY");
    assert!(client.ask("GET k").is_null());
    assert_eq!(client.error("SET k v"), redirect);
}
