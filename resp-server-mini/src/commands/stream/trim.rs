//! `XTRIM`, and the options that `XADD` shares with it.

use super::{delete, ids, limit};
use crate::commands::Keyword;
use crate::commands::prelude::*;
use crate::keyspace::{Words, Writer};
use crate::types::stream::{Id, Log, References, Stream, Threshold, Trim};

pub(super) const COMMANDS: &[Command] = &[Command::new("xtrim", xtrim)];

#[derive(Default)]
pub(super) struct Options {
    threshold: Option<Threshold>,
    /// Where the strategy's name stands in the request, if `~` follows it.
    approximate_at: Option<usize>,
    limit: Option<i64>,
    references: Option<References>,
}

impl Options {
    /// Reads `option` with its values, and says whether it is one of these.
    pub(super) fn read(&mut self, option: &Keyword, args: &mut Args, call: &Call) -> Outcome<bool> {
        const BOTH: Error = Error::new(
            "ERR syntax error, MAXLEN and MINID options at the same time are not compatible",
        );
        match &**option {
            "MAXLEN" | "MINID" if !args.is_empty() => {
                if self.threshold.is_some() {
                    return Err(BOTH);
                }
                let position = call.request.len() - args.len() - 1;
                let is_approximate = args.len() > 1 && !args.flag("=") && args.flag("~");
                self.approximate_at = is_approximate.then_some(position);
                self.threshold = Some(match &**option {
                    "MINID" => Threshold::MinId(ids::exact(args.next()?)?),
                    _ => Threshold::MaxLen(not_negative(args, "MAXLEN")? as usize),
                });
            }
            "LIMIT" if !args.is_empty() => self.limit = Some(not_negative(args, "LIMIT")?),
            other if self.references.is_none() => {
                self.references =
                    delete::references_named(other).filter(|_| call.spec.has_option(other));
                return Ok(self.references.is_some());
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// What they ask for, if anything.
    pub(super) fn finish(self, call: &Call) -> Outcome<Option<Trimming>> {
        const NO_STRATEGY: Error = Error::new(
            "ERR syntax error, LIMIT cannot be used without specifying a trimming strategy",
        );
        const NOT_APPROXIMATE: Error =
            Error::new("ERR syntax error, LIMIT cannot be used without the special ~ option");
        let Self { threshold, approximate_at, .. } = self;
        let (is_approximate, encodings) = (approximate_at.is_some(), call.encodings);
        let limit = match (self.limit, is_approximate) {
            (Some(1..), _) if threshold.is_none() => return Err(NO_STRATEGY),
            // An effect keeps the `LIMIT` of the request that it has made exact.
            (Some(_), false) if call.is_replayed() => usize::MAX,
            (Some(_), false) => return Err(NOT_APPROXIMATE),
            (Some(count), true) => limit(count),
            (None, false) => usize::MAX,
            // Redis's bound on the work of one command: a hundred nodes.
            (None, true) if encodings.stream_node_max_entries == 0 => 10_000,
            (None, true) => 100 * encodings.stream_node_max_entries.min(10_000),
        };
        let trim = threshold.map(|threshold| Trim { threshold, is_approximate, limit });
        let references = self.references.unwrap_or_default();
        Ok(trim.map(|trim| Trimming { trim, references, approximate_at }))
    }
}

fn not_negative(args: &mut Args, option: &str) -> Outcome<i64> {
    let amount = Some(args.int()?).filter(|&amount| amount >= 0);
    amount.ok_or_else(|| format!("ERR The {option} argument must be >= 0.").into())
}

#[derive(Clone, Copy)]
pub(super) struct Trimming {
    trim: Trim,
    references: References,
    approximate_at: Option<usize>,
}

impl Trimming {
    /// Says how many entries went.
    pub(super) fn apply(self, stream: &mut Writer<Stream>) -> usize {
        let deleted = stream.trim(self.trim, self.references);
        if deleted > 0 {
            stream.changed("xtrim");
        }
        deleted
    }

    /// The exact trim that gives what this one has left of `log`, if this one is approximate.
    pub(super) fn made_exact(self, log: &Log) -> Option<Exact> {
        let position = self.approximate_at?;
        let threshold = match self.trim.threshold {
            // With `ACKED` the first entry may have outlived later ones, and says nothing of those.
            Threshold::MinId(_) if self.references != References::Respect => {
                Threshold::MinId(log.first().map_or(Id::MAX, |entry| entry.id))
            }
            _ => Threshold::MaxLen(log.len()),
        };
        Some(Exact { position, threshold })
    }
}

/// What stands for `MAXLEN ~ n` or `MINID ~ id` in an effect, since another server's nodes may
/// end elsewhere.
pub(super) struct Exact {
    position: usize,
    threshold: Threshold,
}

/// Adds the words of `request` behind its key, with any approximate trim replaced by `exact`.
pub(super) fn add_options(words: &mut Words, request: &[&[u8]], exact: Option<Exact>) {
    let Some(Exact { position, threshold }) = exact else {
        words.all(&request[2..]);
        return;
    };
    words.all(&request[2..position]);
    match threshold {
        Threshold::MaxLen(len) => words.all(["MAXLEN", "="]).int(len as i64),
        Threshold::MinId(id) => words.all(["MINID", "="]).add(id.to_string()),
    };
    words.all(&request[position + 3..]);
}

fn xtrim(call: &mut Call, mut args: Args) -> Outcome {
    const NO_STRATEGY: Error =
        Error::new("ERR syntax error, XTRIM must be called with a trimming strategy");
    let (key, mut options) = (args.next()?, Options::default());
    while let Some(option) = args.keyword() {
        if !options.read(&option, &mut args, call)? {
            return Err(Error::SYNTAX);
        }
    }
    if options.threshold.is_none() && options.limit == Some(0) {
        return Err(NO_STRATEGY);
    }
    let trimming = options.finish(call)?.ok_or(NO_STRATEGY)?;
    let Some(mut stream) = call.db.write(key)? else { return call.reply.send(0_i64) };
    let deleted = trimming.apply(&mut stream);
    if let Some(exact) = trimming.made_exact(&stream.log).filter(|_| deleted > 0) {
        stream.propagate("XTRIM", |words| add_options(words, call.request, Some(exact)));
    }
    call.reply.send(deleted)
}
