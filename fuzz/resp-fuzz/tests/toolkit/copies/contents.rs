//! All that a server holds, in a form that can be compared with another's.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use resp_codec::{Decoder, Encoder, Protocol, Value};

/// The fields of a stream that each server fills by its own clock and layout.
const OWN_FIELDS: [&str; 4] = ["seen-time", "active-time", "radix-tree-keys", "radix-tree-nodes"];

pub struct Client(TcpStream);

impl Client {
    pub fn to(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self(stream)
    }

    pub fn ask(&mut self, command: &[impl AsRef<[u8]>]) -> Value {
        let (mut bytes, mut decoder, mut chunk) = (Vec::new(), Decoder::new(), [0; 4096]);
        Encoder::new(&mut bytes, Protocol::Resp2).request(command);
        self.0.write_all(&std::mem::take(&mut bytes)).unwrap();
        loop {
            let len = self.0.read(&mut chunk).unwrap();
            assert!(len > 0, "the connection closed");
            bytes.extend(&chunk[..len]);
            if let Some(frame) = decoder.decode(&bytes).unwrap() {
                return frame.to_value();
            }
        }
    }

    /// Sends `name key rest…`, where the words of `name` and `rest` are parted by spaces.
    fn about(&mut self, name: &str, key: &[u8], rest: &str) -> Value {
        let [name, rest] = [name, rest].map(|words| words.split_whitespace().map(str::as_bytes));
        self.ask(&Vec::from_iter(name.chain([key]).chain(rest)))
    }
}

/// Each key behind its database, with its deadline and its value.
pub struct Contents(BTreeMap<String, Vec<String>>);

impl Contents {
    pub fn of(client: &mut Client) -> Self {
        let (mut keys, info) = (BTreeMap::new(), client.ask(&["INFO", "keyspace"]));
        for line in info.as_str().unwrap().lines() {
            let Some((database, _)) = line.strip_prefix("db").and_then(|it| it.split_once(':'))
            else {
                continue;
            };
            client.ask(&["SELECT", database]);
            for key in list(&client.ask(&["KEYS", "*"])).iter().filter_map(Value::as_bytes) {
                keys.insert(format!("{database} {}", key.escape_ascii()), facts(client, key));
            }
        }
        Self(keys)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The first key that is not as expected, with what it holds here and there.
    pub fn difference(&self, expected: &Self) -> Option<String> {
        let mut keys = self.0.keys().chain(expected.0.keys());
        let key = keys.find(|&key| self.0.get(key) != expected.0.get(key))?;
        Some(format!("{key}\n  has  {:?}\n  not  {:?}", self.0.get(key), expected.0.get(key)))
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_slice().unwrap()
}

fn facts(client: &mut Client, key: &[u8]) -> Vec<String> {
    let kind = client.about("TYPE", key, "");
    let mut facts = match kind.as_str().unwrap() {
        "string" => vec![spelled(&client.about("GET", key, ""))],
        "list" => vec![spelled(&client.about("LRANGE", key, "0 -1"))],
        "set" => list(&client.about("SMEMBERS", key, "")).iter().map(spelled).collect(),
        "zset" => vec![spelled(&client.about("ZRANGE", key, "0 -1 WITHSCORES"))],
        "stream" => vec![spelled(&client.about("XINFO STREAM", key, "FULL COUNT 0"))],
        "array" => vec![
            spelled(&client.about("ARSCAN", key, &format!("0 {}", u64::MAX - 1))),
            spelled(&client.about("ARNEXT", key, "")),
        ],
        "vectorset" => {
            let members = client.about("VRANGE", key, "- +");
            let member = |name: &[u8]| {
                let details = [&b"VEMB"[..], b"VGETATTR"].map(|it| client.ask(&[it, key, name]));
                format!("{} {}", name.escape_ascii(), spelled(&Value::Array(details.into())))
            };
            list(&members).iter().filter_map(Value::as_bytes).map(member).collect()
        }
        _ => {
            let pairs = client.about("HGETALL", key, "");
            let field = |pair: &[Value]| {
                let name = pair[0].as_bytes().unwrap();
                let deadline = client.ask(&[b"HPEXPIRETIME", key, b"FIELDS", b"1", name]);
                spelled(&Value::Array([pair, deadline.as_slice().unwrap_or(&[])].concat()))
            };
            list(&pairs).chunks(2).map(field).collect()
        }
    };
    facts.sort();
    // Redis 6.2 only says how long is left.
    let deadline = client.about("PEXPIRETIME", key, "").as_integer();
    let deadline =
        deadline.unwrap_or_else(|| client.about("TTL", key, "").as_integer().unwrap().signum());
    facts.push(format!("{kind}, expires {deadline}"));
    facts
}

fn spelled(value: &Value) -> String {
    let Some(values) = value.as_slice() else {
        return value
            .as_bytes()
            .map_or_else(|| value.to_string(), |it| it.escape_ascii().to_string());
    };
    let is_own =
        |at: usize| at > 0 && values[at - 1].as_str().is_some_and(|it| OWN_FIELDS.contains(&it));
    let shared = (0..values.len()).filter(|&at| !is_own(at)).map(|at| spelled(&values[at]));
    format!("[{}]", Vec::from_iter(shared).join(" "))
}
