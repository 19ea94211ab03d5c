//! The commands for operators. Our server has only some of them, so these run on real ones.

use std::collections::BTreeMap;
use std::time::Duration;

use real_servers::{Kind, RealServer};
use resp_client::types::{CommandLog, Role, SlotState};
use resp_client::{Client, Gap, Result, Script, Value};

use crate::support::everywhere;
use crate::waiting::{promptly, until};

type Fields = BTreeMap<String, Value>;

#[test]
fn users_and_their_rights() {
    everywhere(async |redis, target| {
        if !target.is_real() {
            return Ok(());
        }
        redis.acl_setuser("reader", ["on", "nopass", "~*", "+get"]).await?;
        assert!(redis.acl_getuser::<Fields>("reader").await?.contains_key("flags"));
        assert_eq!(redis.acl_getuser::<Option<Fields>>("nobody").await?, None);
        assert!(redis.acl_list().await?.iter().any(|line| line.starts_with("user reader on")));
        assert!(redis.acl_cat().await?.contains(&"string".into()));
        assert!(redis.acl_cat().commands_in("string").await?.contains(&"get".into()));
        assert_eq!(
            (redis.acl_genpass().await?.len(), redis.acl_genpass().bits(8).await?.len()),
            (64, 2)
        );
        if target.since(7, 0) {
            assert_eq!(redis.acl_dryrun("reader", ("GET", "k")).await?, None);
            assert!(redis.acl_dryrun("reader", ("DEL", "k")).await?.unwrap().contains("del"));
        }
        redis.acl_log_reset().await?;
        Client::connect(target.url.replace("//", "//nobody:wrong@")).await.unwrap_err();
        assert_eq!(redis.acl_log::<Vec<Fields>>(9).await?[0]["username"].as_str(), Some("nobody"));
        for result in [redis.acl_load().await, redis.acl_save().await] {
            assert!(result.unwrap_err().to_string().contains("ACL file"));
        }
        Ok(())
    });
}

#[test]
fn memory_latency_modules_and_commands() {
    everywhere(async |redis, target| {
        if !target.is_real() {
            return Ok(());
        }
        assert!(redis.memory_stats::<Fields>().await?.contains_key("peak.allocated"));
        assert!(
            !redis.memory_doctor().await?.is_empty()
                && !redis.memory_malloc_stats().await?.is_empty()
        );
        redis.memory_purge().await?;
        redis
            .bgrewriteaof()
            .await
            .or_else(|it| if it.to_string().contains("in progress") { Ok(()) } else { Err(it) })?;

        redis.config_set(("latency-monitor-threshold", 1)).await?;
        redis.eval::<()>(&Script::new("for _ = 1, 2000000 do end"), (), ()).await?;
        let events = redis.latency_latest().await?;
        let event = events.iter().find(|it| it.name == "command").unwrap();
        assert!(event.longest >= event.latest && event.latest >= Duration::from_millis(1));
        assert!(redis.latency_history("command").await?.iter().any(|it| it.0 == event.time));
        assert!(redis.latency_graph("command").await?.starts_with("command"));
        assert!(redis.latency_doctor().await?.contains("command"));
        assert_eq!(redis.latency_reset("command").await?, 1);

        let modules = redis.module_list().await?;
        assert!(
            target.kind != Some(Kind::Redis8) || modules.iter().any(|it| it.name == "vectorset")
        );
        assert_eq!(redis.module_load("missing.so", ()).await.unwrap_err().code(), Some("ERR"));
        assert_eq!(redis.module_unload("missing").await.unwrap_err().code(), Some("ERR"));
        let load = redis.module_loadex("missing.so").config("a", 1).args(2);
        assert_eq!(load.await.unwrap_err().code(), Some("ERR"));

        assert!(redis.command_count().await? > 200);
        assert_eq!(redis.command_info::<Vec<Vec<Value>>>("get").await?[0][1], Value::Integer(2));
        assert_eq!(redis.command_getkeys::<Vec<String>>(("COPY", "a", "b")).await?, ["a", "b"]);
        if target.since(7, 0) {
            assert!(redis.latency_histogram::<BTreeMap<String, Fields>>("acl").await.is_ok());
            assert_eq!(redis.command_list().matching("getd*").await?, ["getdel"]);
            assert!(redis.command_list().category("list").await?.contains(&"lpop".into()));
            assert!(redis.command_list().module("missing").await?.is_empty());
            assert!(
                redis.command_docs::<BTreeMap<String, Fields>>("get").await?["get"]
                    .contains_key("since")
            );
            assert_eq!(redis.command_getkeysandflags::<String>(("GET", "k")).await?[0].1[0], "RO");
        }
        Ok(())
    });
}

#[test]
fn a_monitor_shows_each_command_until_its_connection_or_client_ends() {
    everywhere(async |redis, target| {
        let mut monitor = redis.monitor().await?;
        redis.set("k", b"\"] \"\xff\r\n").await?;
        let seen = promptly("it is shown", monitor.next()).await.unwrap()?;
        assert_eq!(seen.arguments, [&b"SET"[..], b"k", b"\"] \"\xff\r\n"]);
        assert!(
            seen.database == 0
                && target.url.ends_with(&seen.node)
                && seen.client.starts_with("127.")
        );

        let other = Client::connect(&target.url).await?;
        let mut closed = other.nodes().await?[0].monitor().await?;
        other.close().await;
        promptly("it ends", async { while closed.next().await.is_some() {} }).await;

        redis.client_kill().user("default").await?;
        while let Ok(_earlier) = promptly("it is cut", monitor.next()).await.unwrap() {}
        assert_eq!(monitor.next().await, None::<Result<_, Gap>>);
        Ok(())
    });
}

async fn connect(server: &RealServer) -> Client {
    Client::connect(server.url()).await.unwrap()
}

#[tokio::test]
async fn two_servers_change_roles() -> Result<()> {
    let start = || Kind::Redis8.builder().args(["--repl-diskless-sync-delay", "0"]).start();
    let (Some(a), Some(b)) = (start(), start()) else { return Ok(()) };
    let (one, two) = (connect(&a).await, connect(&b).await);
    let follows = async |redis: &Client, port| {
        let role = redis.role().await.unwrap();
        matches!(role, Role::Replica { primary, is_connected: true, offset: Some(_) } if primary.1 == port)
    };
    two.replicaof("127.0.0.1", a.port()).await?;
    until("it follows", async || follows(&two, a.port()).await).await;
    assert!(
        matches!(one.role().await?, Role::Primary { replicas, .. } if replicas[0].1 == b.port())
    );

    assert!(one.failover_abort().await.unwrap_err().to_string().contains("No failover"));
    until("it starts", async || one.failover().to("127.0.0.1", b.port()).await.is_ok()).await;
    until("they change places", async || follows(&one, b.port()).await).await;
    let back =
        || two.failover().force_to("127.0.0.1", a.port()).wait_at_most(Duration::from_secs(9));
    until("it starts", async || back().await.is_ok()).await;
    until("they change back", async || follows(&two, a.port()).await).await;
    two.replicaof_no_one().await?;
    assert!(matches!(two.role().await?, Role::Primary { .. }));
    Ok(())
}

/// Two nodes, of which the first has all slots, and their IDs.
async fn form_cluster(a: &RealServer, b: &RealServer) -> Result<[(Client, String); 2]> {
    let (one, two) = (connect(a).await, connect(b).await);
    one.cluster_set_config_epoch(1).await?;
    one.cluster_addslots([0, 1]).await?;
    one.cluster_delslots([0]).await?;
    one.cluster_delslotsrange([1..=1]).await?;
    one.cluster_addslotsrange([0..=9]).await?;
    one.cluster_flushslots().await?;
    one.cluster_addslotsrange([0..=16_383]).await?;
    one.cluster_meet("127.0.0.1", b.port()).bus_port(None).await?;
    for node in [&one, &two] {
        until("they know each other", async || {
            let nodes = node.cluster_nodes().await.unwrap();
            nodes.iter().filter(|it| it.flags.contains(&"master".into())).count() == 2
                && node.cluster_info().await.unwrap().get("cluster_state") == Some("ok")
        })
        .await;
    }
    let ids = (one.cluster_myid().await?, two.cluster_myid().await?);
    Ok([(one, ids.0), (two, ids.1)])
}

#[tokio::test]
async fn a_cluster_is_formed_resharded_and_taken_apart() -> Result<()> {
    let start =
        || Kind::Redis8.builder().cluster_node().args(["--repl-diskless-sync-delay", "0"]).start();
    let (Some(a), Some(b)) = (start(), start()) else { return Ok(()) };
    let [(one, first), (two, second)] = form_cluster(&a, &b).await?;
    let own = one.cluster_nodes().await?.into_iter().find(|it| it.id == first).unwrap();
    assert_eq!((own.port, own.primary, own.slots), (a.port(), None, vec![0..=16_383]));
    assert_eq!(one.cluster_shards::<Vec<Fields>>().await?.len(), 2);
    assert!(one.cluster_links::<Vec<Fields>>().await?[0].contains_key("direction"));
    assert_eq!(
        (one.cluster_myshardid().await?.len(), one.cluster_count_failure_reports(&second).await?),
        (40, 0)
    );

    one.set("k", 1).await?;
    let slot = one.cluster_keyslot("k").await?;
    assert_eq!(one.cluster_countkeysinslot(slot).await?, 1);
    assert_eq!(one.cluster_getkeysinslot::<Vec<String>>(slot, 9).await?, ["k"]);
    let stats: Vec<(u16, BTreeMap<String, u64>)> = one.cluster_slot_stats(slot..=slot).await?;
    assert_eq!(stats[0].1["key-count"], 1);
    let lowest = one.cluster_slot_stats_by::<Vec<(u16, Fields)>>("key-count").limit(1).asc();
    assert_eq!(lowest.await?[0].0, 0);
    two.cluster_setslot(slot, SlotState::Importing(&first)).await?;
    two.cluster_setslot(slot, SlotState::Stable).await?;
    one.cluster_bumpepoch().await?;
    one.cluster_saveconfig().await?;

    a.freeze();
    let task = two.cluster_migration_import([0..=9]).await?;
    assert_eq!(
        two.cluster_migration_status::<Vec<Fields>>().await?[0]["id"].as_str(),
        Some(&*task)
    );
    assert!(two.cluster_migration_cancel(&task).await?);
    a.thaw();

    two.cluster_replicate(&first).await?;
    until("it is a replica", async || one.cluster_replicas(&first).await.unwrap().len() == 1).await;
    assert!(one.cluster_failover().force().await.unwrap_err().to_string().contains("replica"));
    two.cluster_failover().takeover().await?;
    assert!(matches!(two.role().await?, Role::Primary { .. }));
    two.cluster_forget(&first).await?;
    two.flushall().await?;
    two.cluster_reset().hard().await?;
    assert_ne!(two.cluster_myid().await?, second);
    Ok(())
}

#[tokio::test]
async fn valkeys_own() -> Result<()> {
    let start = || Kind::Valkey9.builder().cluster_node().start();
    let (Some(a), Some(b)) = (start(), start()) else { return Ok(()) };
    let [(redis, _), (_, second)] = form_cluster(&a, &b).await?;
    redis.set("lock", "mine").await?;
    assert!(!redis.delifeq("lock", "yours").await? && redis.delifeq("lock", "mine").await?);
    let script = Script::new("return 1");
    assert_eq!(redis.script_show(&redis.script_load(&script).await?).await?, "return 1");

    redis.set("large", vec![0; 2 << 20]).await?;
    let entries: Vec<Vec<Value>> = redis.commandlog_get(CommandLog::LargeRequest, 9).await?;
    assert!(entries[0][2].as_integer() > Some(2 << 20));
    redis.commandlog_reset(CommandLog::LargeRequest).await?;
    assert_eq!(redis.commandlog_len(CommandLog::LargeRequest).await?, 0);

    redis.cluster_flushslot(redis.cluster_keyslot("large").await?).await?;
    assert!(!redis.exists("large").await?);
    b.freeze();
    redis.cluster_migrateslots([0..=9], &second).await?;
    assert_eq!(redis.cluster_getslotmigrations::<Vec<Fields>>().await?.len(), 1);
    redis.cluster_cancelslotmigrations().await
}
