//! Listing the nodes, choosing among them, and large values on their way to the right one.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use real_servers::Kind;
use resp_client::{Address, Commands, ErrorKind, Protocol, State, cmd};

use crate::failover::statistic;
use crate::hosts::{Host, hosts};
use crate::rig::{Rig, Setup, TAGS};
use crate::waiting::{promptly, until};

#[tokio::test]
async fn a_command_runs_on_the_chosen_node_or_on_all() {
    for host in hosts() {
        let mut rig = Rig::start(host).await;
        let redis = rig.connect().await;
        let nodes = redis.nodes().await.unwrap();
        let node = |number: usize| {
            let address = rig.servers[number].addr().to_string();
            nodes.iter().find(|it| it.address().to_string() == address).unwrap()
        };
        let (primary, replica) = (node(0), node(3));
        assert_eq!(
            (nodes.len(), primary.is_primary(), primary.slots()),
            (6, true, &[0..=5460][..])
        );
        assert_eq!((replica.is_primary(), replica.primary()), (false, Some(primary.address())));

        assert_eq!(primary.pipeline([TAGS[0]; 2].map(cmd::incr)).await.unwrap(), [1, 2]);
        for (node, key) in [(primary, TAGS[1]), (replica, TAGS[0])] {
            assert_eq!(node.incr(key).await.unwrap_err().code(), Some("MOVED"));
        }
        assert_eq!(redis.cluster_countkeysinslot(rig.slot(TAGS[0]).await).await.unwrap(), 1);

        let change = || cmd::config_set(("slowlog-max-len", 7));
        assert_eq!(redis.run(change()).await.unwrap_err().kind(), ErrorKind::InvalidCommand);
        let results = redis.run_on_all(change()).await.unwrap();
        assert!(results.len() == 6 && results.iter().all(|(_, result)| result.is_ok()));
        for node in &rig.nodes {
            let settings: BTreeMap<String, u32> = node.config_get("slowlog-max-len").await.unwrap();
            assert_eq!(settings["slowlog-max-len"], 7);
        }

        let mut states = redis.state_changes();
        assert_eq!(states.next().await, Some(State::Connected));
        rig.servers[2].kill();
        assert_eq!(promptly("the loss shows", states.next()).await, Some(State::Degraded));
    }
}

#[tokio::test]
async fn reads_go_to_the_preferred_replica_while_it_answers() {
    let valkey = Kind::Valkey9.require().map(|_| Host::Real(Kind::Valkey9));
    for host in hosts().take(1).chain(valkey) {
        let mut rig = Rig::of(Setup { host, replicas: true, tls: None }).await;
        let near = rig.add_node().await;
        rig.introduce().await;
        rig.nodes[near]
            .cluster_replicate(&rig.nodes[0].cluster_myid().await.unwrap())
            .await
            .unwrap();
        if matches!(host, Host::Real(_)) {
            rig.nodes[near].config_set(("availability-zone", "near")).await.unwrap();
        }
        let port = rig.servers[near].port();
        let builder = rig.builder().prefer_replicas(move |replica| match host {
            Host::Real(_) => replica.zone == Some("near"),
            Host::Ours(_) => {
                matches!(replica.address, Address::Tcp { port: own, .. } if *own == port)
            }
        });
        let reads = async |node: usize| statistic(&rig.nodes[node], "cmdstat_exists:calls=").await;
        let mut clients = Vec::new();
        for protocol in [Protocol::Resp3, Protocol::Resp2] {
            let redis = builder.clone().protocol(protocol).connect().await.unwrap();
            until("ten reads in a row are near", async || {
                let before = reads(near).await;
                for _ in 0..10 {
                    redis.exists(TAGS[0]).await.unwrap();
                }
                reads(near).await == before + 10
            })
            .await;
            clients.push(redis);
        }
        rig.servers[near].kill();
        assert!(!promptly("another answers", clients[0].exists(TAGS[0])).await.unwrap());
    }
}

#[tokio::test]
async fn a_large_value_follows_its_slot_and_the_hook_names_the_last_node() {
    for host in hosts() {
        let (rig, nodes) = (Rig::without_replicas(host).await, Arc::new(Mutex::new(Vec::new())));
        let seen = nodes.clone();
        let builder = rig
            .builder()
            .on_command(move |it| seen.lock().unwrap().push(it.node.map(Address::to_string)));
        let (redis, value) = (builder.connect().await.unwrap(), vec![7; 1 << 20]);
        let round_trip = async || {
            let mut copy = Vec::new();
            redis.set_from(TAGS[0], &value[..], 1 << 20).await.unwrap();
            redis.get_into(TAGS[0], &mut copy).await.unwrap();
            assert!(copy == value && redis.del(TAGS[0]).await.unwrap() == 1);
        };
        let migration = rig.migration(TAGS[0], 0, 1).await;
        round_trip().await;
        migration.finish().await;
        round_trip().await;
        redis.dbsize().await.unwrap();
        let expected = [vec![Some(rig.servers[1].addr().to_string()); 6], vec![None]].concat();
        assert_eq!(*nodes.lock().unwrap(), expected);
    }
}
