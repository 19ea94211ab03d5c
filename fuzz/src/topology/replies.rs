//! Replies about nodes that have the right form, and any contents.

use fastrand::Rng;
use resp_codec::{Encoder, Protocol, Value};

use crate::generate::{damage, pick};

const HOSTS: &[&str] = &["a", "a", "b", "10.0.0.1", "::1", "", "?"];
const PORTS: &[i64] = &[1, 1, 1, 2, 2, 3, 0, 65_535, 65_536, -1];
/// Those of the keys `b`, `c` and `a`, and the ends.
const SLOTS: &[i64] = &[0, 0, 3300, 7365, 15_495, 16_383, 16_383, 16_384, -1];
const FLAGS: &[&str] =
    &["master", "myself,master", "myself,master", "slave", "slave,fail", "noaddr", "slave,s_down"];

pub(crate) fn generate(rng: &mut Rng) -> Vec<u8> {
    let (mode, mut input) = (rng.u8(..), Vec::new());
    for _ in 0..rng.usize(2..14) {
        let (question, reply) = match (mode & 1, rng.u8(..8)) {
            (0, 0 | 1) => ("CLUSTER SLOTS", some(rng, slot_range)),
            (0, 2..5) => {
                let lines = (0..rng.u8(1..4)).map(|_| node_line(rng));
                ("CLUSTER NODES", Value::bulk(String::from_iter(lines)))
            }
            (_, 0 | 1) => {
                let (host, port) = (pick(rng, HOSTS), pick(rng, PORTS).to_string());
                (
                    "SENTINEL GET-MASTER-ADDR-BY-NAME",
                    [host, &*port].map(Value::bulk).into_iter().collect(),
                )
            }
            (_, 2 | 3) => {
                (*pick(rng, &["SENTINEL REPLICAS", "SENTINEL SENTINELS"]), some(rng, instance))
            }
            (_, 4) => ("ROLE", Value::Array(vec![Value::bulk(pick(rng, &["master", "slave"]))])),
            _ => (*pick(rng, &["*", "*", "*", "SCAN"]), outcome(rng)),
        };
        let mut encoder = Encoder::new(&mut input, Protocol::Resp2);
        encoder.value(&Value::simple(question));
        encoder.value(&reply);
    }
    damage(rng, &mut input);
    [vec![mode], input].concat()
}

fn some(rng: &mut Rng, item: fn(&mut Rng) -> Value) -> Value {
    (0..rng.u8(..5)).map(|_| item(rng)).collect()
}

fn slot_range(rng: &mut Rng) -> Value {
    let ends = if rng.bool() { [0, 16_383] } else { [*pick(rng, SLOTS), *pick(rng, SLOTS)] };
    let nodes = (0..rng.u8(1..4)).map(|_| {
        Value::Array(vec![Value::bulk(pick(rng, HOSTS)), Value::Integer(*pick(rng, PORTS))])
    });
    ends.map(Value::Integer).into_iter().chain(nodes).collect()
}

fn node_line(rng: &mut Rng) -> String {
    let (host, port, flags) = (pick(rng, HOSTS), pick(rng, PORTS), pick(rng, FLAGS));
    let ([id, primary, other, epoch], slot) = ([(); 4].map(|()| rng.u8(..3)), pick(rng, SLOTS));
    let moves = [format!("[{slot}->-{other}]"), format!("[{slot}-<-{other}]"), String::new()];
    let slots = format!("{}-{} {}", pick(rng, SLOTS), pick(rng, SLOTS), pick(rng, &moves));
    format!(
        "{id} {host}:{port}@1,{} {flags} {primary} 0 0 {epoch} connected {slots}\n",
        pick(rng, HOSTS)
    )
}

fn instance(rng: &mut Rng) -> Value {
    let port = pick(rng, PORTS).to_string();
    let fields = ["ip", *pick(rng, HOSTS), "port", &port, "flags", *pick(rng, FLAGS)];
    fields.into_iter().map(Value::bulk).collect()
}

fn outcome(rng: &mut Rng) -> Value {
    let place = format!("{} {}:{}", pick(rng, SLOTS), pick(rng, HOSTS), pick(rng, PORTS));
    match rng.u8(..6) {
        0..3 => Value::error(format!("{} {place}", pick(rng, &["MOVED", "ASK"]))),
        3 => {
            Value::error(pick(rng, &["TRYAGAIN x", "CLUSTERDOWN x", "READONLY x", "MASTERDOWN x"]))
        }
        4 => {
            Value::Array(vec![Value::bulk(pick(rng, &["0", "7"])), some(rng, |_| Value::bulk("k"))])
        }
        _ => Value::Integer(1),
    }
}
