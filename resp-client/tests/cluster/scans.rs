//! Scans while slots move, and over nodes whose cursors use all 64 bits.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt};
use real_servers::Kind;
use resp_client::{Client, Value, cmd};

use crate::hosts::{Node, hosts, hosts_like};
use crate::proxy::{Direction, Proxy};
use crate::rig::{Rig, TAGS};
use crate::waiting::{PATIENCE, promptly, until};

type Keys = BTreeSet<String>;

const PER_SHARD: usize = 100;
/// Enough to be done with one shard, and not to have reached the last.
const HEAD_START: usize = PER_SHARD + PER_SHARD / 4;

async fn fill(redis: &Client) -> Keys {
    let keys = Keys::from_iter((0..3 * PER_SHARD).map(|n| format!("{}{n}", TAGS[n % 3])));
    redis.pipeline(keys.iter().map(cmd::incr)).await.unwrap();
    keys
}

/// The shard of which the scan has given the fewest keys, and that of which it has given the most.
fn least_and_most_scanned(found: &Keys) -> (usize, usize) {
    let mut shards = [0, 1, 2];
    shards.sort_by_key(|&shard| found.iter().filter(|key| key.starts_with(TAGS[shard])).count());
    (shards[0], shards[2])
}

/// Moves keys that the scan has not reached to the node that it is done with.
async fn move_behind_the_scan(rig: &Rig, found: &Keys) {
    let (from, to) = least_and_most_scanned(found);
    rig.migration(TAGS[from], from, to).await.finish().await;
}

#[track_caller]
fn assert_complete(found: &Keys, all: &Keys) {
    assert!(found == all, "{} of {} were missed", all.difference(found).count(), all.len());
}

async fn assert_scan_is_complete(kind: Kind, disturb: impl AsyncFn(&Rig, &Keys)) {
    for host in hosts_like(kind) {
        let rig = Rig::without_replicas(host).await;
        let redis = rig.connect().await;
        let all = fill(&redis).await;
        let mut scan = redis.scan::<String>().batch_size(10);
        let mut found: Keys = scan.by_ref().take(HEAD_START).try_collect().await.unwrap();
        disturb(&rig, &found).await;
        found.extend(promptly("the scan ends", scan.try_collect::<Keys>()).await.unwrap());
        assert_complete(&found, &all);
    }
}

/// Adds pages to `found` until it has `enough` keys or the scan ends, and gives the next cursor.
async fn turn_pages(redis: &Client, mut cursor: u64, found: &mut Keys, enough: usize) -> u64 {
    let turning = async {
        loop {
            let (next, keys) = redis.scan_page::<Keys>(cursor).await.unwrap();
            found.extend(keys);
            cursor = next;
            if cursor == 0 || found.len() >= enough {
                return cursor;
            }
        }
    };
    promptly("the scan ends", turning).await
}

async fn assert_pages_are_complete(disturb: impl AsyncFn(&Rig, &Keys)) {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let redis = rig.connect().await;
        let (all, mut found) = (fill(&redis).await, Keys::new());
        let cursor = turn_pages(&redis, 0, &mut found, HEAD_START).await;
        disturb(&rig, &found).await;
        turn_pages(&redis, cursor, &mut found, usize::MAX).await;
        assert_complete(&found, &all);
    }
}

/// As [`move_behind_the_scan`], but only half of the keys move, and the migration never ends.
async fn move_half_behind_the_scan(rig: &Rig, found: &Keys) {
    let (from, to) = least_and_most_scanned(found);
    let keys: Vec<String> = rig.nodes[from].keys("*").await.unwrap();
    let migration = rig.migration(TAGS[from], from, to).await;
    for key in keys.iter().step_by(2) {
        migration.carry(key).await;
    }
}

#[tokio::test]
async fn a_scan_misses_no_key_whose_slot_moves_to_a_node_that_it_has_passed() {
    for kind in [Kind::Redis8, Kind::Valkey9] {
        assert_scan_is_complete(kind, move_behind_the_scan).await;
    }
}

#[tokio::test]
async fn a_loop_over_pages_misses_no_key_whose_slot_moves_to_a_node_that_it_has_passed() {
    assert_pages_are_complete(move_behind_the_scan).await;
}

#[tokio::test]
async fn a_scan_ends_and_misses_no_key_of_a_slot_that_is_left_half_moved() {
    assert_scan_is_complete(Kind::Redis8, move_half_behind_the_scan).await;
}

#[tokio::test]
async fn a_loop_over_pages_ends_and_misses_no_key_of_a_slot_that_is_left_half_moved() {
    assert_pages_are_complete(move_half_behind_the_scan).await;
}

#[tokio::test]
async fn a_scan_misses_no_key_of_a_slot_that_has_left_its_node_and_begins_to_come_back() {
    assert_scan_is_complete(Kind::Redis8, async |rig, found| {
        let (unreached, passed) = least_and_most_scanned(found);
        let current = 3 - unreached - passed;
        rig.migration(TAGS[current], current, passed).await.finish().await;
        rig.migration(TAGS[current], passed, current).await;
    })
    .await;
}

#[tokio::test]
async fn a_scan_of_a_set_misses_no_member_when_the_set_moves_to_another_node() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let redis = rig.connect().await;
        let all = Keys::from_iter((0..1000).map(|number| format!("member:{number}")));
        redis.sadd(TAGS[0], &all).await.unwrap();
        let mut scan = redis.sscan::<String>(TAGS[0]).batch_size(20);
        let mut found: Keys = scan.by_ref().take(500).try_collect().await.unwrap();
        rig.migration(TAGS[0], 0, 1).await.finish().await;
        found.extend(promptly("the scan ends", scan.try_collect::<Keys>()).await.unwrap());
        assert_complete(&found, &all);
    }
}

/// The high bits of a cursor from ElastiCache Serverless, and all bits.
const CURSOR_MASKS: [u64; 2] = [9_286_422_431_637_963_776, u64::MAX];

/// Puts a node behind a proxy that flips the bits of `mask` in each cursor but zero.
fn widen_cursors(node: &Node, mask: u64) -> Proxy {
    let proxy = Proxy::rewriting(node.addr(), move |direction, bytes| {
        let Ok(text) = str::from_utf8(bytes) else { return bytes.to_vec() };
        let mut lines = Vec::from_iter(text.split("\r\n").map(str::to_owned));
        for at in 2..lines.len() {
            // A cursor follows `SCAN` in a request, and opens a reply of two parts.
            let opening = if direction == Direction::Request { "SCAN" } else { "*2" };
            let is_cursor = lines[at - 2] == opening && lines[at - 1].starts_with('$');
            if let (true, Ok(cursor @ 1..)) = (is_cursor, lines[at].parse::<u64>()) {
                lines[at] = (cursor ^ mask).to_string();
                lines[at - 1] = format!("${}", lines[at].len());
            }
        }
        lines.join("\r\n").into_bytes()
    });
    let port = proxy.addr().port().to_string();
    assert_eq!(node.query(["CONFIG", "SET", "cluster-announce-port", &port]), "OK");
    proxy
}

#[tokio::test]
async fn the_cursors_of_a_cluster_of_one_node_may_use_all_64_bits() {
    for host in hosts() {
        let node = host.start_cluster_node();
        node.query(["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]);
        for mask in CURSOR_MASKS {
            let proxy = widen_cursors(&node, mask);
            let builder = Client::builder(format!("redis+cluster://{}", proxy.addr()));
            let redis = builder.timeout(PATIENCE).connect().await.unwrap();
            let (all, mut found) = (fill(&redis).await, Keys::new());
            let scan = redis.scan::<String>().batch_size(10).try_collect();
            assert_complete(&promptly("the scan ends", scan).await.unwrap(), &all);
            turn_pages(&redis, 0, &mut found, usize::MAX).await;
            assert_complete(&found, &all);
        }
    }
}

#[tokio::test]
async fn the_cursors_of_several_nodes_may_use_all_64_bits() {
    for host in hosts() {
        let rig = Rig::without_replicas(host).await;
        let proxies =
            Vec::from_iter(rig.servers.iter().map(|it| widen_cursors(it, CURSOR_MASKS[0])));
        for node in &rig.nodes {
            until("every node names the proxies", async || {
                let slots: Vec<(u16, u16, Vec<Value>)> = node.raw("CLUSTER SLOTS").await.unwrap();
                let ports = proxies.iter().map(|proxy| Value::Integer(proxy.addr().port().into()));
                slots.iter().map(|(_, _, owner)| owner[1].clone()).eq(ports)
            })
            .await;
        }
        let redis = rig.connect().await;
        let (all, mut found) = (fill(&redis).await, Keys::new());
        let scan = redis.scan::<String>().batch_size(10).try_collect();
        assert_complete(&promptly("the scan ends", scan).await.unwrap(), &all);
        turn_pages(&redis, 0, &mut found, usize::MAX).await;
        assert_complete(&found, &all);
    }
}
