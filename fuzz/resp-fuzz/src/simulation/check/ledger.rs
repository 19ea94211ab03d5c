//! What the nodes have really executed.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use resp_codec::{Decoder, Value};
use resp_server_mini::Executed;

use crate::simulation::trace::lock;
use crate::simulation::world::Stage;

/// The mark of one write, as `#7` at the end of an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Token(pub(super) usize);

impl Token {
    pub(super) fn in_word(word: &[u8]) -> Option<Self> {
        let digits = &word[word.iter().rposition(|byte| *byte == b'#')? + 1..];
        str::from_utf8(digits).ok()?.parse().ok().map(Self)
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

#[derive(Clone)]
pub(super) struct Execution {
    /// Its place among those of all nodes.
    pub(super) order: usize,
    pub(super) time: Duration,
    node: usize,
    pub(super) reply: Value,
}

impl fmt::Debug for Execution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "on node {} at {:?}, giving {:?}", self.node, self.time, self.reply)
    }
}

#[derive(Default)]
pub(super) struct Entries {
    count: usize,
    writes: Vec<Vec<Execution>>,
    /// Those of `GET`, by key.
    reads: BTreeMap<Vec<u8>, Vec<Execution>>,
}

pub(super) struct Ledger(Arc<Mutex<Entries>>);

impl Ledger {
    pub(super) fn keep(stage: &Stage) -> Self {
        let entries = Arc::<Mutex<Entries>>::default();
        for (number, node) in stage.network.nodes.iter().enumerate() {
            let (entries, trace) = (Arc::clone(&entries), Arc::clone(&stage.trace));
            node.observe(move |executed| _ = lock(&entries).add(number, trace.now(), executed));
        }
        Self(entries)
    }

    pub(super) fn runs_of(&self, token: Token) -> Vec<Execution> {
        lock(&self.0).writes.get(token.0).cloned().unwrap_or_default()
    }

    /// The last `GET` of `key` that gave `value`.
    pub(super) fn last_read(&self, key: &str, value: Option<&str>) -> Option<Execution> {
        let entries = lock(&self.0);
        entries.reads.get(key.as_bytes())?.iter().rfind(|it| it.reply.as_str() == value).cloned()
    }
}

impl Entries {
    fn add(&mut self, node: usize, time: Duration, executed: Executed<'_>) -> Option<()> {
        let [name, arguments @ ..] = executed.request else { return None };
        // A script and a transaction are seen through their parts.
        let is_write =
            [&b"RPUSH"[..], b"SET", b"MSET", b"XADD", b"BLPOP", b"PUBLISH"].contains(name);
        (is_write || name == b"GET").then_some(())?;
        let mut decoder = Decoder::new();
        let reply = decoder.decode(executed.reply).ok()?.filter(|it| it.as_error().is_none())?;
        self.count += 1;
        let execution = Execution { order: self.count, time, node, reply: reply.to_value() };
        if !is_write {
            self.reads.entry(arguments.first()?.to_vec()).or_default().push(execution);
        } else if !execution.reply.is_null() {
            for Token(number) in arguments.iter().filter_map(|word| Token::in_word(word)) {
                self.writes.resize_with(self.writes.len().max(number + 1), Vec::new);
                self.writes[number].push(execution.clone());
            }
        }
        Some(())
    }
}
