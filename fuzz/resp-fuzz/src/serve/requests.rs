//! Tells which command a reply answers. Most get one reply each, in order. The exceptions are
//! pushes, subscriptions, `MONITOR` and `CLIENT REPLY`.

use std::collections::{HashMap, HashSet, VecDeque};

use resp_codec::{Request, Value};

use crate::reply::{elements, text};

/// Commands whose second word is a part of the name. Any other argument may be a secret.
const CONTAINERS: &str = "ACL CLIENT CLUSTER COMMAND CONFIG FUNCTION LATENCY MEMORY MODULE OBJECT \
    PUBSUB SCRIPT SENTINEL SLOWLOG XGROUP XINFO";

/// Longer than any command's name.
const LONGEST_WORD: usize = 32;

/// Stands for the command of a frame that answers none.
const UNASKED: &str = "unasked";

#[derive(Default)]
pub(super) struct Requests {
    unanswered: VecDeque<Unanswered>,
    replies: Replies,
    /// The channels, patterns and sharded channels, by the command that subscribes to them.
    subscriptions: HashMap<String, HashSet<Vec<u8>>>,
    is_monitor: bool,
}

struct Unanswered {
    name: String,
    /// Each channel that a subscription names is confirmed by itself.
    arguments: usize,
}

/// What `CLIENT REPLY` has asked for.
#[derive(Default, PartialEq)]
enum Replies {
    #[default]
    On,
    Off,
    SkipOne,
}

impl Requests {
    pub fn add(&mut self, request: &Request<'_>) {
        let word = |index| {
            let word: &[u8] = request.get(index).unwrap_or_default();
            word[..word.len().min(LONGEST_WORD)].to_ascii_uppercase().escape_ascii().to_string()
        };
        let mut name = word(0);
        if request.len() > 1 && CONTAINERS.split(' ').any(|container| container == name) {
            name = format!("{name} {}", word(1));
        }
        let mode = if name == "CLIENT REPLY" { word(2) } else { String::new() };
        let is_answered;
        (self.replies, is_answered) = match (&*mode, &self.replies) {
            _ if mode == "ON" || name == "RESET" => (Replies::On, true),
            ("OFF", _) | (_, Replies::Off) => (Replies::Off, false),
            ("SKIP", _) => (Replies::SkipOne, false),
            (_, replies) => (Replies::On, *replies == Replies::On),
        };
        if is_answered && !request.is_empty() {
            self.unanswered.push_back(Unanswered { name, arguments: request.len() - 1 });
        }
    }

    /// The name of the command that `reply` answers.
    pub fn answer(&mut self, reply: &Value) -> String {
        let kind = elements(reply).first().map_or("", text).to_uppercase();
        let is_subscribed = self.subscriptions.values().any(|names| !names.is_empty());
        let is_awaited = self.unanswered.front().is_some_and(|next| next.name == kind);
        if kind.ends_with("SUBSCRIBE") && is_awaited {
            self.confirm(&kind, reply);
            return kind;
        }
        let is_message = is_subscribed && ["MESSAGE", "PMESSAGE", "SMESSAGE"].contains(&&*kind);
        if is_message || matches!(reply, Value::Push(_)) {
            return UNASKED.into();
        }
        let starts_with_time = text(reply).starts_with(|first: char| first.is_ascii_digit());
        if self.is_monitor && matches!(reply, Value::Simple(_)) && starts_with_time {
            return "MONITOR".into();
        }
        let Some(Unanswered { name, .. }) = self.unanswered.pop_front() else {
            return UNASKED.into();
        };
        match &*name {
            "MONITOR" => self.is_monitor = true,
            "RESET" => (self.is_monitor, self.subscriptions) = Default::default(),
            _ => {}
        }
        name
    }

    fn confirm(&mut self, kind: &str, reply: &Value) {
        let names = self.subscriptions.entry(kind.replace("UNSUB", "SUB")).or_default();
        let name = elements(reply).get(1).and_then(Value::as_bytes).unwrap_or_default();
        if kind.contains("UNSUB") {
            names.remove(name);
        } else {
            names.insert(name.to_vec());
        }
        match self.unanswered.front_mut().map(|next| &mut next.arguments) {
            // With no argument, every subscription of the kind is ended.
            Some(0) if !names.is_empty() => {}
            Some(left @ 2..) => *left -= 1,
            _ => drop(self.unanswered.pop_front()),
        }
    }
}
