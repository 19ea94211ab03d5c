//! `maxmemory`: making room ahead of each command, and refusing what would need more.

use super::stats::CommandStats;
use super::table::Command;
use super::{ClientKey, Engine};
use crate::commands::spec::DENYOOM;
use crate::commands::{Error, Outcome};
use crate::keyspace::Database;

impl Engine {
    /// What an empty server takes. With it a tiny `maxmemory` is always passed, as in Redis, which
    /// is how tests ask for the error.
    pub(super) fn startup_memory(&self) -> usize {
        size_of::<Self>()
            + size_of_val::<[Database]>(self.keyspace.databases())
            + size_of_val::<[CommandStats]>(&self.stats.commands)
    }

    /// What `maxmemory` limits. Connections and scripts have limits of their own.
    pub(super) fn used_memory(&self) -> usize {
        self.startup_memory() + self.keyspace.memory.bytes()
    }

    pub(super) fn peak_memory(&self) -> usize {
        self.used_memory().max(self.startup_memory() + self.stats.peak_memory)
    }

    /// Whether memory was over the limit, with nothing to evict, when the client's command began.
    #[cfg(feature = "lua")]
    pub(super) fn is_out_of_memory(&self) -> bool {
        self.was_out_of_memory
    }

    /// Evicts until memory is within the limit, and refuses `command` if it needs what is not there.
    #[inline]
    pub(super) fn check_memory(&mut self, key: ClientKey, command: &Command) -> Outcome {
        self.was_out_of_memory = !self.make_room();
        if self.was_out_of_memory && self.may_grow(key, command) {
            return Err(Error::OUT_OF_MEMORY);
        }
        Ok(())
    }

    #[cold]
    fn may_grow(&self, key: ClientKey, command: &Command) -> bool {
        match (&self.sessions.clients[key].transaction, command.spec.name) {
            (Some(transaction), "exec") => transaction.flags & DENYOOM != 0,
            _ => command.spec.is(DENYOOM),
        }
    }

    /// Says whether it succeeded.
    #[inline]
    pub(super) fn make_room(&mut self) -> bool {
        while self.config.max_memory > 0 && self.used_memory() > self.config.max_memory {
            if self.scripting.is_running() || self.sessions.holds.pause.is_some() {
                return true;
            }
            if !self.keyspace.evict(self.config.eviction_policy, self.config.eviction_samples) {
                return false;
            }
            self.pass_on_notices();
        }
        true
    }
}
