//! One seed gives one run, down to each byte and its time.

use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::{join, join_all};
use resp_client::{Client, Stats, Value, cmd};
use tokio::time::sleep;

use crate::millis;
use crate::network::{Door, Event, Network, Script, Step};

const NODES: [&str; 3] = ["192.0.2.1", "192.0.2.2", "192.0.2.3"];
const URLS: [&str; 2] = ["redis://cache.test", "redis+cluster://192.0.2.1,192.0.2.2,192.0.2.3"];

/// Servers that are down in the second second, load in the third, and stall in the fifth. They
/// also hang up on every 23rd command.
#[derive(Default)]
struct Troubled {
    commands: u32,
}

impl Script for Troubled {
    fn accept(&mut self, _: SocketAddr, now: Duration) -> Door {
        if now.as_secs() == 1 { Door::Refusing } else { Door::Open }
    }

    fn answer(&mut self, _: SocketAddr, words: &[&str], now: Duration) -> Step {
        self.commands += 1;
        let reply = match (now.as_secs(), words) {
            (1, _) => return Step::HangUp,
            _ if self.commands.is_multiple_of(23) => return Step::HangUp,
            (_, ["CLUSTER", "SLOTS"]) => slots(now.as_secs() as usize),
            (_, ["ROLE"]) => Value::Array(vec![Value::bulk("master")]),
            (_, ["SUBSCRIBE", channel]) => {
                Value::Push(vec![Value::bulk("subscribe"), Value::bulk(channel), Value::Integer(1)])
            }
            (2, _) => Value::error("LOADING Redis is loading the dataset in memory"),
            (_, ["INCR" | "EXISTS", ..]) => Value::Integer(1),
            (_, ["PTTL", _]) => Value::Integer(-1),
            (_, ["GET", key]) => Value::bulk(key),
            (_, ["BLPOP", ..]) => Value::Null,
            _ => Value::simple("OK"),
        };
        let latency = if now.as_secs() == 4 { 3000 } else { 1 };
        Step::After(millis(latency), Box::new(Step::Reply(reply)))
    }
}

/// The nodes trade their slots at each `turn`.
fn slots(turn: usize) -> Value {
    let ranges = [(0, 5460), (5461, 10922), (10923, 16383)].into_iter().enumerate();
    let range = |(index, (first, last))| {
        let node = vec![Value::bulk(NODES[(index + turn) % NODES.len()]), Value::Integer(6379)];
        Value::Array(vec![Value::Integer(first), Value::Integer(last), Value::Array(node)])
    };
    ranges.map(range).collect()
}

struct Run {
    trace: Vec<Event>,
    /// What the callers got, and when.
    results: Vec<String>,
    stats: Stats,
}

fn run(url: &str, seed: u64) -> Run {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(async {
        let network = Network::new(Troubled::default());
        let builder = Client::builder(url).environment(network.environment(&NODES).seed(seed));
        let builder = builder.timeout(millis(1500)).heartbeat(millis(700)).cache(1 << 16);
        let redis = builder.connect().await.unwrap();
        let _news = redis.subscribe(["news", "weather"]).await.unwrap();
        let callers =
            (0..8).map(|caller| tokio::spawn(call(redis.clone(), network.clone(), caller)));
        let results = join_all(callers).await.into_iter().flat_map(Result::unwrap).collect();
        redis.close().await;
        Run { trace: network.trace(), results, stats: redis.stats() }
    })
}

async fn call(redis: Client, network: Network, caller: u32) -> Vec<String> {
    let mut results = Vec::new();
    for step in caller..caller + 40 {
        let keys = [step, step + 1, step + 2].map(|number| format!("key:{number}"));
        let [key, other, _] = &keys;
        let result = match step % 5 {
            0 => format!("{:?}", redis.incr(key).await),
            1 => format!("{:?}", redis.pipeline(keys.each_ref().map(cmd::exists)).await),
            2 => format!("{:?}", redis.blpop::<String, String>(key, millis(50)).await),
            3 => format!("{:?}", redis.watch(key, async |tx| tx.exists(key).await).await),
            _ => {
                let get = async |key| redis.get::<String>(key).await;
                format!("{:?}", join(get(key), get(other)).await)
            }
        };
        results.push(format!("{:?}: {result}", network.now()));
        sleep(millis(100)).await;
    }
    results
}

#[test]
fn the_same_seed_gives_the_same_bytes_at_the_same_times_through_failures() {
    for url in URLS {
        for seed in 0..4 {
            let (first, second) = (run(url, seed), run(url, seed));
            let Stats { disconnections, retries, timeouts, .. } = first.stats;
            assert!(disconnections > 0 && retries > 0 && timeouts > 0, "{:?}", first.stats);
            let mut pairs = first.trace.iter().zip(&second.trace);
            assert_eq!(pairs.find(|(one, other)| one != other), None, "{url} with seed {seed}");
            assert_eq!((first.trace.len(), first.results), (second.trace.len(), second.results));
        }
    }
}

/// It accepts nobody.
struct Down;

impl Script for Down {
    fn accept(&mut self, _: SocketAddr, _: Duration) -> Door {
        Door::Refusing
    }
}

#[tokio::test(start_paused = true)]
async fn the_seed_decides_the_jitter_of_the_pauses_between_attempts_to_connect() {
    let pauses = async |seed| {
        let network = Network::new(Down);
        let environment = network.environment(&NODES[..1]).seed(seed);
        let _redis = Client::builder(URLS[0]).environment(environment).connect_lazily().unwrap();
        sleep(millis(10_000)).await;
        Vec::from_iter(network.dials().windows(2).map(|pair| pair[1].at - pair[0].at))
    };
    let (first, again, other) = (pauses(1).await, pauses(1).await, pauses(2).await);
    assert_eq!(first, again);
    assert_ne!(first, other);
    let longest = [10, 20, 40, 80, 160, 320, 640, 1000, 1000].map(millis);
    for pauses in [first, other] {
        for (index, longest) in longest.into_iter().enumerate() {
            assert!((longest / 2..=longest).contains(&pauses[index]), "{pauses:?}");
        }
    }
}
