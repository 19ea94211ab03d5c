//! Servers that forbid a command which the client only sends for its own purposes.

use std::cell::Cell;
use std::time::Duration;

use real_servers::{Kind, RealServer};
use resp_client::{Client, Protocol, Script, cmd};
use resp_server_mini::{Fault, Server};

use crate::connect;
use crate::isolation::Warnings;
use crate::waiting::{PATIENCE, promptly};

/// Servers on which an ACL forbids `command`, and one on which it has been renamed away.
fn servers_without(command: &str) -> impl Iterator<Item = RealServer> {
    let rule = format!("-{command}");
    let acl = ["--user", "default", "on", "nopass", "~*", "&*", "+@all", &rule];
    let builders = [
        Kind::Redis8.builder().args(acl),
        Kind::Redis6.builder().args(acl),
        Kind::Valkey9.builder().args(["--rename-command", command, ""]),
    ];
    let servers = builders.into_iter().filter_map(real_servers::Builder::start);
    servers.inspect(|server| println!("on {}", server.kind()))
}

#[tokio::test]
async fn a_client_that_may_not_set_its_name_goes_without_and_warns_once() {
    let Some(warnings) = Warnings::collect_alone() else { return };
    for server in servers_without("client") {
        // In RESP2 there is no `HELLO` to carry the name.
        let builder = Client::builder(server.url()).name("app").timeout(PATIENCE);
        let redis = builder.clone().protocol(Protocol::Resp2).connect().await.unwrap();
        assert_eq!(redis.incr("count").await.unwrap(), 1);
        redis.blpop::<String, String>("jobs", Duration::ZERO).await.unwrap();
        let _news = redis.subscribe("news").await.unwrap();
        assert_eq!(warnings.take_naming("SETNAME"), 1);

        assert_eq!(builder.connect().await.unwrap().incr("count").await.unwrap(), 2);
        assert!(warnings.take_naming("SETNAME") <= 1);
    }
}

#[tokio::test]
async fn a_named_client_works_through_a_proxy_that_knows_neither_hello_nor_client() {
    let server = Server::start().unwrap();
    for command in ["HELLO", "CLIENT"] {
        server.inject(Fault::error(format!("unsupported command '{command}'")).command(command));
    }
    let redis = Client::builder(server.url()).name("app").connect().await.unwrap();
    assert_eq!(redis.incr("count").await.unwrap(), 1);
}

#[tokio::test]
async fn a_pipeline_of_scripts_runs_in_order_where_scripts_may_not_be_loaded() {
    let Some(warnings) = Warnings::collect_alone() else { return };
    for server in servers_without("script") {
        let redis = connect(server.url()).await;
        for step in [10, 20] {
            let script = Script::from(format!("return redis.call('INCRBY', KEYS[1], {step})"));
            let add = || cmd::eval::<i64>(&script, step, ());
            let counts = redis.pipeline((add(), cmd::incr(step), add())).await.unwrap();
            assert_eq!(counts, (step, step + 1, 2 * step + 1));
        }
        assert!(warnings.take_naming("SCRIPT") <= 1);
    }
}

#[tokio::test]
async fn a_watch_inherits_no_watched_key_where_unwatch_is_forbidden() {
    let Some(warnings) = Warnings::collect_alone() else { return };
    for server in servers_without("unwatch") {
        let redis = connect(server.url()).await;
        for round in 1..=3 {
            redis.watch("given-up", async |_| Ok(())).await.unwrap();
            let attempts = Cell::new(0);
            let counts = redis.watch("count", async |tx| {
                attempts.set(attempts.get() + 1);
                redis.incr("given-up").await?;
                tx.exec([cmd::incr("count")]).await
            });
            assert_eq!((counts.await.unwrap(), attempts.get()), (vec![round], 1));
        }
        assert!(warnings.take_naming("UNWATCH") <= 1);
    }
}

#[tokio::test]
async fn empty_lists_and_idle_connections_are_fine_where_ping_is_forbidden() {
    let Some(warnings) = Warnings::collect_alone() else { return };
    let heartbeat = Duration::from_secs(1);
    let check = async |server: RealServer| {
        let builder = Client::builder(server.url()).heartbeat(heartbeat).timeout(PATIENCE);
        let redis = builder.connect().await.unwrap();
        let mut news = redis.subscribe("news").await.unwrap();
        let connection = redis.client_id().await.unwrap();
        tokio::time::sleep(heartbeat * 3).await;
        assert_eq!(redis.client_id().await.unwrap(), connection);
        redis.publish("news", "hello").await.unwrap();
        let message = promptly("the message comes", news.next()).await;
        assert_eq!(message.unwrap().unwrap().payload(), "hello");

        let none: [&str; 0] = [];
        assert_eq!(redis.del(none).await.unwrap(), 0);
        assert_eq!(redis.pipeline((cmd::del(none), cmd::incr("a"))).await.unwrap(), (0, 1));
        assert_eq!(redis.transaction((cmd::del(none), cmd::incr("a"))).await.unwrap(), (0, 2));
    };
    let clients = futures_util::future::join_all(servers_without("ping").map(check)).await.len();
    assert!(warnings.take_naming("PING") <= clients);
}
