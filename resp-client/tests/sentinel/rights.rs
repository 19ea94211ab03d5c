//! Users who may not send a command that the client only wants for its own purposes.

use std::time::Duration;

use real_servers::Kind;
use resp_client::{Client, Credentials, Protocol};

use crate::failover::is_primary;
use crate::isolation::Warnings;
use crate::rig::{Rig, url};
use crate::waiting::{PATIENCE, soon};

/// Creates a user with every right but one.
async fn user_without(servers: &[Client], command: &str) -> Credentials {
    for server in servers {
        let rules = ("on", ">secret", "~*", "&*", "+@all", format!("-{command}"));
        server.acl_setuser("app", rules).await.unwrap();
    }
    Credentials::new("app", "secret")
}

#[tokio::test]
async fn a_client_that_may_not_ask_for_the_role_follows_a_failover_and_warns_once() {
    let Some(warnings) = Warnings::collect_alone() else { return };
    let Some(rig) = Rig::start().await else { return };
    // In RESP2 there is no `HELLO` to tell the role.
    let builder = rig.builder().protocol(Protocol::Resp2);
    let redis =
        builder.credentials(user_without(&rig.nodes, "role").await).connect().await.unwrap();
    assert_eq!(redis.incr("count").await.unwrap(), 1);
    redis.blpop::<String, String>("jobs", Duration::ZERO).await.unwrap();
    rig.fail_over(&redis).await;
    assert_eq!(redis.get::<u32>("count").await.unwrap(), 1);
    assert_eq!(warnings.take_naming("ROLE"), 1);
}

#[tokio::test]
async fn a_client_that_may_not_ask_for_the_role_still_does_not_take_a_replica_for_the_primary() {
    let Some(rig) = Rig::start().await else { return };
    let config =
        format!("requirepass watch\nsentinel monitor main 127.0.0.1 {} 9", rig.servers[1].port());
    let stale = Kind::Redis8.builder().sentinel(&config).start().unwrap();
    let builder = Client::builder(url(&format!("{},{}", stale.addr(), rig.seeds()), "main"));
    let login = user_without(&rig.nodes, "role").await;
    let redis = builder.credentials(login).timeout(PATIENCE).connect().await.unwrap();
    assert_eq!(redis.incr("count").await.unwrap(), 1);
    assert!(is_primary(&rig.nodes[0]).await && rig.nodes[0].exists("count").await.unwrap());
}

#[tokio::test]
async fn a_primary_on_which_role_has_been_renamed_away_is_used() {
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
    let Some(rig) = Rig::start().await else { return };
    let login = user_without(&rig.watchers, "sentinel|replicas").await;
    let builder = rig.builder().sentinel_credentials(login).read_from_replicas();
    let redis = builder.connect().await.unwrap();
    redis.set("key", 1).await.unwrap();
    soon("it is read", async || redis.get::<Option<u32>>("key").await.unwrap() == Some(1)).await;
    redis.blpop::<String, String>("jobs", Duration::ZERO).await.unwrap();
    assert_eq!(warnings.take_naming("SENTINEL REPLICAS"), 1);
}
