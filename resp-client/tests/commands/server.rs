use std::time::{Duration, SystemTime};

use resp_client::types::{ClientKind, Wait};
use resp_client::{Client, ErrorKind, Result};

use crate::support::everywhere;

const HOUR: Duration = Duration::from_secs(3600);

fn is_recent(time: SystemTime) -> bool {
    (SystemTime::now() - HOUR..SystemTime::now() + HOUR).contains(&time)
}

#[test]
fn databases_are_counted_swapped_and_emptied() {
    everywhere(async |redis, _| {
        redis.ping().await?;
        assert_eq!(redis.echo::<u32>(7).await?, 7);
        redis.set("a", 1).await?;
        assert!(redis.memory_usage("a").samples(0).await? > Some(0));
        assert_eq!((redis.memory_usage("b").await?, redis.dbsize().await?), (None, 1));
        redis.swapdb(0, 1).await?;
        redis.set("b", 1).await?;
        redis.flushdb().in_background().await?;
        let keyspace = redis.info().section("keyspace").await?;
        assert_eq!(Vec::from_iter(keyspace.iter().map(|(name, _)| name)), ["db1"]);
        redis.flushall().in_foreground().await?;
        assert_eq!(redis.info().await?.get("db1"), None);
        Ok(())
    });
}

#[test]
fn settings_and_statistics_are_read_and_changed() {
    everywhere(async |redis, _| {
        const THRESHOLD: &str = "slowlog-log-slower-than";
        assert!(is_recent(redis.time().await?));
        redis.config_set((THRESHOLD, 0)).await?;
        assert_eq!(redis.config_get::<(String, i64)>(THRESHOLD).await?, (THRESHOLD.into(), 0));
        redis.get::<()>("missing").await?;
        let slow = &redis.slowlog_get(1).await?[0];
        assert!(slow.arguments == ["GET", "missing"] && is_recent(slow.time));
        redis.config_set((THRESHOLD, -1)).await?;
        redis.slowlog_reset().await?;
        redis.config_resetstat().await?;
        assert_eq!(redis.slowlog_len().await?, 0);
        assert_eq!(redis.info().await?.parse("keyspace_misses"), Some(0));
        let without_file = redis.config_rewrite().await.unwrap_err();
        assert_eq!(without_file.kind(), ErrorKind::Server);
        Ok(())
    });
}

#[tokio::test]
async fn snapshots_are_written() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let builder = resp_server_mini::Server::builder();
    let ours = builder.config("dir", folder.path().to_str().unwrap()).start().unwrap();
    let real = real_servers::Kind::MAIN.map(|kind| kind.start());
    for url in real.iter().flatten().map(|server| server.url()).chain([ours.url()]) {
        let redis = Client::connect(url).await?;
        redis.set("a", 1).await?;
        redis.save().await?;
        assert_eq!(redis.info().await?.parse("rdb_changes_since_last_save"), Some(0));
        assert!(is_recent(redis.lastsave().await?));
        redis.bgsave().schedule().await?;
    }
    Ok(())
}

#[test]
fn connections_are_described_and_closed() {
    everywhere(async |redis, target| {
        redis.acl_setuser("guest", ["on", ">secret", "~*", "+@all"]).await?;
        assert_eq!(redis.acl_users().await?, ["default", "guest"]);
        let guest =
            Client::connect(format!("{}?user=guest&password=secret&name=g", target.url)).await?;
        assert_eq!(guest.acl_whoami().await?, "guest");
        assert_eq!(guest.client_getname().await?.unwrap(), "g");
        let (id, info) = (guest.client_id().await?, guest.client_info().await?);
        assert_eq!(info.parse("id"), Some(id));
        assert_eq!(redis.client_list().ids(id).await?[0].get("name"), Some("g"));
        for kind in [ClientKind::PubSub, ClientKind::Replica, ClientKind::Primary] {
            assert_eq!(redis.client_list().kind(kind).await?, []);
        }
        if target.since(7, 4) {
            assert_eq!(redis.client_kill().id(id).older_than(HOUR).await?, 0);
        }
        let kill = redis.client_kill().user("guest").kind(ClientKind::Normal).including_own();
        let kill = kill.addr(info.get("addr").unwrap()).local_addr(info.get("laddr").unwrap());
        assert_eq!(kill.await?, 1);
        assert_eq!(redis.acl_deluser("guest").await?, 1);
        Ok(())
    });
}

#[test]
fn clients_are_paused_and_unblocked() {
    everywhere(async |redis, _| {
        redis.client_pause(HOUR).writes_only().await?;
        assert!(!redis.exists("a").await?);
        redis.client_unpause().await?;
        let unblock = async {
            loop {
                let all = redis.client_list().await?;
                if let Some(blocked) = all.iter().find(|it| it.get("flags") == Some("b")) {
                    return redis.client_unblock(blocked.parse("id").unwrap()).with_error().await;
                }
            }
        };
        let (pop, unblocked) = tokio::join!(redis.blpop::<(), ()>("a", Wait::FOREVER), unblock);
        assert!(unblocked? && pop.unwrap_err().code() == Some("UNBLOCKED"));
        Ok(())
    });
}

#[test]
fn a_command_that_the_server_lacks_names_the_version_that_has_it() {
    everywhere(async |redis, target| {
        if target.since(7, 0) {
            return Ok(());
        }
        let batch = || (resp_client::cmd::httl("k", "f"),);
        for error in [
            redis.httl("k", "f").await.unwrap_err(),
            redis.raw::<()>("httl k fields 1 f").await.unwrap_err(),
            redis.pipeline(batch()).await.unwrap_err(),
            redis.transaction(batch()).await.unwrap_err(),
        ] {
            assert!(error.to_string().ends_with("; it needs Redis 7.4"), "{error}");
            assert!(!error.server_message().unwrap().contains("7.4"));
        }
        let error = redis.pubsub_shardchannels::<()>("*").await.unwrap_err();
        assert!(error.to_string().ends_with("; it needs Redis 7.0"), "{error}");
        Ok(())
    });
}
