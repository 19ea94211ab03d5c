//! `maxmemory`: making room ahead of each command.

use super::Engine;
use super::stats::CommandStats;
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

    /// Says whether it succeeded.
    #[inline]
    pub(super) fn make_room(&mut self) -> bool {
        self.config.max_memory == 0 || self.evict_to_limit()
    }

    fn evict_to_limit(&mut self) -> bool {
        while self.used_memory() > self.config.max_memory {
            // A replica has what its primary has.
            if self.scripting.is_running()
                || self.sessions.holds.is_paused()
                || self.primary().is_some()
            {
                return true;
            }
            if !self.keyspace.evict(self.config.eviction_policy, self.config.eviction_samples) {
                return false;
            }
            self.pass_on_notices();
            self.pass_on_effects(false);
        }
        true
    }
}
