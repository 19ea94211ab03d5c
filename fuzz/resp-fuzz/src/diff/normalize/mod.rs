//! What two right replies may differ in: order, time and chance. All else must be equal.

mod newer_types;

use std::mem::discriminant;
use std::ops::Range;
use std::time::Duration;

use resp_codec::Value;

use super::catalog::listed;
use super::transcript::{Client, Step};
use crate::command::{Command, command};
use crate::reply::{elements, field, pairs, text, wire_bytes};

/// How far the clocks of the two servers may be apart.
const CLOCK_SKEW: Duration = Duration::from_secs(1);

/// The generated absolute deadlines, in Unix seconds. No clock has a part in them.
pub(super) const FIXED_DEADLINES: Range<i64> = 4_102_444_800..4_102_444_900;

/// The fields of `XINFO` that hold milliseconds.
const STREAM_TIMES: &str = "idle inactive seen-time active-time";

/// The fields of `XINFO` that describe a server's memory. Redis counts a producer whose only
/// `XADD` failed until a timer frees it.
const STREAM_LAYOUT: &str = "radix-tree-keys radix-tree-nodes pids-tracked";

/// The read whose reply, if it comes just before `command`, lets more of its reply be checked.
pub(super) fn witness(command: &Command) -> Option<Command> {
    let key = command.word(1);
    match command.name().as_str() {
        "spop" | "srandmember" => Some(command!("SMEMBERS", key)),
        "hrandfield" => Some(command!("HGETALL", key)),
        "zrandmember" => Some(command!("ZRANGE", key, "0", "-1", "WITHSCORES")),
        "vrandmember" => Some(command!("VRANGE", key, "-", "+")),
        "randomkey" => Some(command!("KEYS", "*")),
        "sort" | "sort_ro" if command.has("by") => Some(command!("TYPE", key)),
        _ => None,
    }
}

/// Whether the replies to `command` must be equal as they are.
pub(super) fn is_exact(command: &Command) -> bool {
    matches!(Rule::of(command), Rule::Exact)
}

enum Rule {
    Exact,
    /// Groups of this many elements come in any order.
    Unordered(usize),
    Scan(usize),
    Random,
    Sort,
    /// Every integer is a time, in units of this many milliseconds.
    Times(i64),
    /// Rows that hold an idle time.
    StreamRows,
    StreamInfo,
    /// Fields, of which some describe a server's memory.
    Measures,
    Nearest,
    Documents,
    Hello,
    /// Where `embstr` ends and `raw` begins depends on a server's memory layout.
    Encoding,
    /// Only the type is given.
    Opaque,
}

impl Rule {
    fn of(command: &Command) -> Self {
        let name = command.name();
        match name.as_str() {
            "keys" | "smembers" | "sinter" | "sunion" | "sdiff" | "hkeys" | "hvals" => {
                Self::Unordered(1)
            }
            "pubsub" if !command.word(1).to_ascii_lowercase().ends_with(b"numsub") => {
                Self::Unordered(1)
            }
            "hgetall" => Self::Unordered(2),
            "scan" | "sscan" => Self::Scan(1),
            "hscan" if command.has("novalues") => Self::Scan(1),
            "zscan" if command.has("noscores") => Self::Scan(1),
            "hscan" | "zscan" => Self::Scan(2),
            "spop" | "srandmember" | "hrandfield" | "zrandmember" | "vrandmember" | "randomkey" => {
                Self::Random
            }
            "arinfo" | "bf.info" | "vinfo" => Self::Measures,
            "vsim" => Self::Nearest,
            "json.get" | "json.arrpop" => Self::Documents,
            "sort" | "sort_ro" if command.has("by") => Self::Sort,
            "ttl" | "expiretime" | "httl" | "hexpiretime" => Self::Times(1000),
            "pttl" | "pexpiretime" | "hpttl" | "hpexpiretime" => Self::Times(1),
            "object" if command.word_is(1, "idletime") => Self::Times(1000),
            "object" if command.word_is(1, "encoding") => Self::Encoding,
            "object" => Self::Opaque,
            "xpending" => Self::StreamRows,
            "xreadgroup" if command.has("claim") => Self::StreamRows,
            "xinfo" => Self::StreamInfo,
            "hello" => Self::Hello,
            "dump" | "vlinks" | "json.debug" => Self::Opaque,
            _ if (name.starts_with("georadius") || name == "geosearch")
                && !["asc", "desc"].iter().any(|order| command.has(order)) =>
            {
                Self::Unordered(1)
            }
            _ => Self::Exact,
        }
    }
}

/// Compares the replies to one step.
pub(super) struct Judge<'a> {
    pub step: &'a Step,
    /// The command that ran just before on the same connection, and the first server's reply.
    pub before: Option<(&'a Command, &'a Value)>,
    pub elapsed: Duration,
    pub errors: ErrorDetail,
}

impl Judge<'_> {
    pub fn agree(&self, a: &Value, b: &Value) -> bool {
        if self.equal(a, b) {
            return true;
        }
        if discriminant(a) != discriminant(b) || a.as_error().is_some() {
            return false;
        }
        let command = &self.step.command;
        if self.step.on == Client::Listener {
            return self.equal(&messages(command, a), &messages(command, b));
        }
        match Rule::of(command) {
            Rule::Exact => false,
            Rule::Unordered(width) => same_members(a, b, width),
            Rule::Scan(width) => self.scans_agree(a, b, width),
            Rule::Random => self.picks_agree(a, b),
            Rule::Sort => self.sorts_agree(a, b),
            Rule::Times(unit) => self.times_agree(a, b, unit),
            Rule::StreamRows => self.stream_rows_agree(a, b),
            Rule::StreamInfo => self.stream_info_agrees(a, b),
            Rule::Measures => newer_types::measures_agree(command, a, b),
            Rule::Nearest => newer_types::searches_agree(command, a, b),
            Rule::Documents => newer_types::documents_agree(command, a, b),
            Rule::Hello => field(a, "proto") == field(b, "proto"),
            Rule::Encoding => [a, b].iter().all(|name| listed("embstr raw", text(name))),
            Rule::Opaque => true,
        }
    }

    fn equal(&self, a: &Value, b: &Value) -> bool {
        a == b
            || match (a.as_error(), b.as_error(), self.errors) {
                (Some(a), Some(b), _) if newer_types::are_syntax_errors(a, b) => true,
                (Some(_), _, ErrorDetail::Text) => false,
                (Some(a), Some(b), detail) => detail.of(a) == detail.of(b),
                _ => pairwise(a, b, |_, a, b| self.equal(a, b)),
            }
    }

    fn witnessed(&self) -> Option<&Value> {
        let (before, reply) = self.before?;
        (witness(&self.step.command).as_ref() == Some(before)).then_some(reply)
    }

    /// Only a scan that starts and ends in one call has a given result.
    fn scans_agree(&self, a: &Value, b: &Value, width: usize) -> bool {
        let ([a_cursor, a], [b_cursor, b]) = (elements(a), elements(b)) else { return false };
        let command = &self.step.command;
        let start = command.word(if command.is("scan") { 1 } else { 2 });
        if start == b"0" && text(a_cursor) == "0" && text(b_cursor) == "0" {
            return same_members(a, b, width);
        }
        discriminant(a_cursor) == discriminant(b_cursor) && discriminant(a) == discriminant(b)
    }

    /// The second server's picks must be as many, be members, and repeat only if they may.
    fn picks_agree(&self, a: &Value, b: &Value) -> bool {
        if !same_shape(a, b) {
            return false;
        }
        let Some(all) = self.witnessed() else { return true };
        let command = &self.step.command;
        let stored_width =
            if command.is("hrandfield") || command.is("zrandmember") { 2 } else { 1 };
        let width = if command.0.len() > 3 { stored_width } else { 1 };
        let (all, picks) = (leaves(all), leaves(b));
        let picks: Vec<_> = picks.chunks(width).collect();
        let may_repeat = command.integer(2).is_some_and(|count| count < 0);
        picks.iter().enumerate().all(|(index, pick)| {
            all.chunks(stored_width).any(|member| member.starts_with(pick))
                && (may_repeat || !picks[..index].contains(pick))
        })
    }

    /// `BY` leaves elements in their stored order if it names one key, or if `ALPHA` finds a tie.
    fn sorts_agree(&self, a: &Value, b: &Value) -> bool {
        let command = &self.step.command;
        let unsorted = command.positions("by").any(|at| !command.word(at + 1).contains(&b'*'));
        let has_order = self.witnessed().is_some_and(|kind| text(kind) != "set");
        let any_order = if unsorted { !has_order } else { command.has("alpha") };
        any_order
            && a.as_slice().is_some()
            && if command.has("limit") {
                elements(a).len() == elements(b).len()
            } else {
                same_members(a, b, 1)
            }
    }

    fn times_agree(&self, a: &Value, b: &Value, unit: i64) -> bool {
        let (&Value::Integer(a), &Value::Integer(b)) = (a, b) else {
            return a == b || pairwise(a, b, |_, a, b| self.times_agree(a, b, unit));
        };
        let slack = (self.elapsed + CLOCK_SKEW).as_millis().div_ceil(unit as u128);
        let fixed = FIXED_DEADLINES.contains(&(a / (1000 / unit)));
        // Negative numbers are codes.
        a == b || (a >= 0 && b >= 0 && !fixed && u128::from(a.abs_diff(b)) <= slack)
    }

    /// A row of four that starts with an ID has a time in its third place. A row of three, which
    /// only `XINFO` has, has it in its second.
    fn stream_rows_agree(&self, a: &Value, b: &Value) -> bool {
        let timed = match elements(a) {
            [Value::Bulk(_), _, Value::Integer(_), Value::Integer(_)] => Some(2),
            [Value::Bulk(_), Value::Integer(_), Value::Integer(_)] => Some(1),
            _ => None,
        };
        a == b
            || pairwise(a, b, |index, a, b| {
                if Some(index) == timed {
                    self.times_agree(a, b, 1)
                } else {
                    self.stream_rows_agree(a, b)
                }
            })
    }

    fn stream_info_agrees(&self, a: &Value, b: &Value) -> bool {
        let fields = pairs(a);
        a == b
            || pairwise(a, b, |index, a, b| {
                let name = fields.get(index / 2).filter(|_| index % 2 == 1);
                match name.map_or("", |(name, _)| text(name)) {
                    "pending" => self.stream_rows_agree(a, b),
                    name if listed(STREAM_TIMES, name) => self.times_agree(a, b, 1),
                    name if listed(STREAM_LAYOUT, name) => same_shape(a, b),
                    _ => self.stream_info_agrees(a, b),
                }
            })
    }
}

/// A listener's frames, without the orders that come from hashing: that of the patterns that
/// match one message, and that of the channels that a bare unsubscribe leaves.
fn messages(command: &Command, frames: &Value) -> Value {
    let mut frames = elements(frames).to_vec();
    let kind = |frame: &Value| elements(frame).first().map_or("", text).to_owned();
    let one_message = |a: &Value, b: &Value| {
        kind(a) == "pmessage"
            && kind(b) == "pmessage"
            && elements(a).get(2..) == elements(b).get(2..)
    };
    frames.chunk_by_mut(one_message).for_each(|run| run.sort_by_cached_key(wire_bytes));
    let mut left = Vec::new();
    for frame in &mut frames {
        if command.is("hello") && field(frame, "proto").is_some() {
            *frame = field(frame, "proto").cloned().unwrap_or_default();
        } else if command.0.len() == 1
            && kind(frame).ends_with("unsubscribe")
            && let Value::Array(parts) | Value::Push(parts) = frame
            && let Some(channel) = parts.get_mut(1)
        {
            left.push(std::mem::take(channel));
        }
    }
    left.sort_by_cached_key(wire_bytes);
    frames.into_iter().chain(left).collect()
}

/// The elements of an aggregate. A map's keys and values alternate.
pub(super) fn children(value: &Value) -> Option<Vec<&Value>> {
    match value {
        Value::Map(pairs) => Some(pairs.iter().flat_map(|(key, value)| [key, value]).collect()),
        _ => value.as_slice().map(|elements| elements.iter().collect()),
    }
}

fn leaves(value: &Value) -> Vec<&Value> {
    children(value).map_or_else(|| vec![value], |all| all.into_iter().flat_map(leaves).collect())
}

/// Whether both are aggregates of one type and length, whose elements agree in turn.
fn pairwise(a: &Value, b: &Value, agree: impl Fn(usize, &Value, &Value) -> bool) -> bool {
    let (Some(left), Some(right)) = (children(a), children(b)) else { return false };
    discriminant(a) == discriminant(b)
        && left.len() == right.len()
        && left.into_iter().zip(right).enumerate().all(|(index, (a, b))| agree(index, a, b))
}

fn same_shape(a: &Value, b: &Value) -> bool {
    match children(a) {
        Some(_) => pairwise(a, b, |_, a, b| same_shape(a, b)),
        None => discriminant(a) == discriminant(b),
    }
}

fn same_members(a: &Value, b: &Value, width: usize) -> bool {
    let sorted = |value| {
        let encoded: Vec<_> = children(value)?.into_iter().map(wire_bytes).collect();
        let mut groups: Vec<_> = encoded.chunks(width).map(<[_]>::concat).collect();
        groups.sort_unstable();
        Some(groups)
    };
    discriminant(a) == discriminant(b) && sorted(a).is_some_and(|a| Some(a) == sorted(b))
}

#[cfg(test)]
mod tests;

/// How much of an error is compared.
#[derive(Clone, Copy, Debug)]
pub(in crate::diff) enum ErrorDetail {
    Text,
    Code,
    Nothing,
}

impl ErrorDetail {
    fn of(self, error: &[u8]) -> &[u8] {
        match self {
            Self::Text => error,
            Self::Code => error.split(|&byte| byte == b' ').next().unwrap_or_default(),
            Self::Nothing => &[],
        }
    }
}
