//! Users who may not send a command that the client only wants for its own purposes.

use std::time::Duration;

use real_servers::Kind;
use resp_client::{Client, Protocol};
use resp_server_mini::Fault;

use crate::failover::is_primary;
use crate::hosts::{Node, app_login, as_app, hosts};
use crate::isolation::Warnings;
use crate::rig::{Rig, url};
use crate::waiting::{PATIENCE, soon};

/// Creates a user with every right but one.
async fn add_app_without(servers: &[Node], admins: &[Client], command: &str) {
    for (server, admin) in servers.iter().zip(admins) {
        server.add_app_without(admin, command).await;
    }
}

#[tokio::test]
async fn a_client_that_may_not_ask_for_the_role_follows_a_failover_and_warns_once() {
    let Some(warnings) = Warnings::collect_alone() else { return };
    for host in hosts() {
        let rig = Rig::start(host).await;
        // In RESP2 there is no `HELLO` to tell the role.
        add_app_without(&rig.servers, &rig.nodes, "role").await;
        let redis = as_app(rig.builder()).protocol(Protocol::Resp2).connect().await.unwrap();
        assert_eq!(redis.incr("count").await.unwrap(), 1);
        redis.blpop::<String, String>("jobs", Duration::ZERO).await.unwrap();
        rig.fail_over(&redis).await;
        assert_eq!(redis.get::<u32>("count").await.unwrap(), 1);
        assert_eq!(warnings.take_naming("ROLE"), 1);
    }
}

#[tokio::test]
async fn a_client_that_may_not_ask_for_the_role_still_does_not_take_a_replica_for_the_primary() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        rig.monitor(0, "other", 1).await;
        rig.monitor(2, "other", 0).await;
        add_app_without(&rig.servers, &rig.nodes, "role").await;
        let builder = as_app(Client::builder(url(&rig.seeds(), "other")));
        let redis = builder.timeout(PATIENCE).connect().await.unwrap();
        assert_eq!(redis.incr("count").await.unwrap(), 1);
        assert!(is_primary(&rig.nodes[0]).await && rig.nodes[0].exists("count").await.unwrap());
    }
}

#[tokio::test]
async fn a_primary_on_which_role_has_been_renamed_away_is_used() {
    let ours = resp_server_mini::Sentinel::start().unwrap();
    ours.primary().inject(Fault::error("ERR unknown command 'ROLE'").command("ROLE"));
    assert_eq!(Client::connect(ours.url()).await.unwrap().incr("count").await.unwrap(), 1);

    let primary = Kind::Redis8.builder().args(["--rename-command", "ROLE", ""]).start();
    let Some(primary) = primary else { return };
    let config = format!("sentinel monitor main 127.0.0.1 {} 1", primary.port());
    let sentinel = Kind::Redis8.builder().sentinel(&config).start().unwrap();
    let redis = Client::connect(format!("redis+sentinel://{}/main", sentinel.addr())).await;
    assert_eq!(redis.unwrap().incr("count").await.unwrap(), 1);
}

#[tokio::test]
async fn a_client_that_may_not_ask_for_the_replicas_still_reads_and_warns_once() {
    let Some(warnings) = Warnings::collect_alone() else { return };
    for host in hosts() {
        let rig = Rig::start(host).await;
        add_app_without(&rig.sentinels, &rig.watchers, "sentinel|replicas").await;
        let builder =
            rig.builder().name("app").sentinel_credentials(app_login()).read_from_replicas();
        let redis = builder.connect().await.unwrap();
        redis.set("key", 1).await.unwrap();
        soon("it is read", async || redis.get::<Option<u32>>("key").await.unwrap() == Some(1))
            .await;
        redis.blpop::<String, String>("jobs", Duration::ZERO).await.unwrap();
        assert_eq!(warnings.take_naming("SENTINEL REPLICAS"), 1);
    }
}
