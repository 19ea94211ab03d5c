//! Passing the [effect log](crate::keyspace::Effects) on to its readers.

use resp_codec::{Encoder, Protocol};

use super::dispatch::Origin;
use super::table::Command;
use super::{ClientKey, Engine};
use crate::compat::feature;
use crate::keyspace::{Effect, Expired};
use crate::registry::{ANY_KEYS, MAY_WRITE, RUNS_COMMANDS, WRITE};

/// Turns effects into the requests that one reader gets.
#[derive(Debug, Default)]
pub(super) struct EffectWriter {
    /// The database that the reader has selected, if that is known.
    pub(super) database: Option<usize>,
}

impl EffectWriter {
    /// If `is_atomic`, several effects stand between `MULTI` and `EXEC`.
    pub(super) fn write<'a>(
        &mut self,
        effects: impl Iterator<Item = Effect<'a>> + Clone,
        is_atomic: bool,
        into: &mut Vec<u8>,
    ) {
        let is_wrapped = is_atomic && effects.clone().nth(1).is_some();
        if is_wrapped {
            encode_request(&["MULTI"], into);
        }
        for effect in effects {
            if self.database.replace(effect.database) != Some(effect.database) {
                encode_request(&["SELECT", itoa::Buffer::new().format(effect.database)], into);
            }
            effect.encode(into);
        }
        if is_wrapped {
            encode_request(&["EXEC"], into);
        }
    }
}

pub(super) fn encode_request(words: &[&str], into: &mut Vec<u8>) {
    let mut encoder = Encoder::new(into, Protocol::Resp2);
    encoder.array(words.len());
    words.iter().for_each(|word| encoder.bulk(word.as_bytes()));
}

impl Engine {
    /// To be called whenever the log gains or loses a reader.
    pub(super) fn review_readers(&mut self) {
        self.keyspace.effects.are_wanted =
            self.replication.reads_effects() || self.config.append_only.is_enabled;
    }

    /// What a client's command is to do about keys and fields that have expired.
    #[inline]
    pub(super) fn treatment_of_expired(&self, key: ClientKey, command: &Command) -> Expired {
        if self.sessions.clients[key].is_primary {
            Expired::Kept
        } else if (self.primary().is_some() || self.sessions.holds.is_paused())
            && !command.spec.is(WRITE)
        {
            Expired::Hidden
        } else {
            Expired::Removed
        }
    }

    /// Logs the request of a command that has just run, if that is its effect. `changes` is the
    /// count from before it ran.
    pub(super) fn log_effect(
        &mut self,
        key: ClientKey,
        (command, request): (&Command, &[&[u8]]),
        changes: u64,
        origin: Origin,
    ) {
        if self.keyspace.changes_by_commands() != changes
            && !self.keyspace.effects.is_rewritten
            && command.spec.is(WRITE | MAY_WRITE)
            && !command.spec.is(RUNS_COMMANDS)
        {
            let name = self.config.renames.original(request[0]).unwrap_or(request[0]);
            let name = if self.sessions.clients[key].is_primary { request[0] } else { name };
            self.keyspace.propagate(|words| _ = words.add(name).all(&request[1..]));
        }
        self.keyspace.effects.is_rewritten = false;
        if !origin.is_nested()
            && (self.pass_on_effects(!command.spec.is(ANY_KEYS))
                || !self.config.encodings.compat.has(feature::WAITS_FOR_OWN_WRITES))
        {
            self.sessions.clients[key].write_offset = self.replication.offset();
        }
    }

    /// Says whether there were any. Those of a script stay until it ends.
    #[inline]
    pub(super) fn pass_on_effects(&mut self, is_atomic: bool) -> bool {
        let has_any = !self.keyspace.effects.is_empty() && !self.scripting.is_running();
        if has_any {
            self.replication.feed_effects(&self.keyspace.effects, is_atomic, &mut self.sessions);
            self.feed_file(is_atomic);
            self.keyspace.effects.clear();
        }
        has_any
    }
}
