//! A server's role, and the stream of effects between a primary and its replicas.
//!
//! To its primary, a replica is a client that is sent the stream. To a replica, its primary is a
//! client whose commands are never refused or answered. The deployment carries the bytes between
//! two of its own nodes, and a socket carries them to a real Redis.

mod commands;
mod history;
mod info;
mod primary;
mod replica;

pub(super) use self::commands::COMMANDS;
pub(super) use self::commands::WAITS;
use self::history::History;
pub(crate) use self::history::Position;
pub(super) use self::info::{info, role_name};
pub(crate) use self::primary::{Handover, Offer};
pub(crate) use self::replica::Upstream;
use super::effects::EffectWriter;
use super::sessions::Sessions;
use crate::keyspace::Effects;

pub(crate) struct Replication {
    history: History,
    writer: EffectWriter,
    /// The server that this one replicates. With none it is a primary.
    pub(crate) upstream: Option<Upstream>,
    /// A `FAILOVER` that is under way.
    pub(crate) handover: Option<Handover>,
    /// By the stopwatch.
    last_ping: u64,
    pub(super) syncs: Syncs,
}

/// Counts for `INFO`.
#[derive(Debug, Default)]
pub(super) struct Syncs {
    pub(super) full: u64,
    pub(super) partial: u64,
    pub(super) partial_refused: u64,
}

impl Replication {
    pub(super) fn new(id: String) -> Self {
        let (writer, upstream, handover, last_ping, syncs) = Default::default();
        Self { history: History::new(id), writer, upstream, handover, last_ping, syncs }
    }

    /// How many bytes of the stream the server's data holds.
    pub(crate) fn offset(&self) -> u64 {
        self.history.position.offset
    }

    pub(crate) fn position(&self) -> &Position {
        &self.history.position
    }

    /// Whether a replica has a link to its primary. It is `None` for a primary.
    #[inline]
    pub(super) fn is_linked(&self, sessions: &Sessions) -> Option<bool> {
        Some(self.upstream.as_ref()?.link(sessions).is_some())
    }

    /// A replica passes on its primary's stream as it came, so that offsets agree everywhere.
    pub(super) fn reads_effects(&self) -> bool {
        self.history.is_kept() && self.upstream.is_none()
    }

    pub(super) fn feed_effects(&mut self, effects: &Effects, is_atomic: bool, to: &mut Sessions) {
        if self.reads_effects() {
            let mut bytes = Vec::new();
            let effects = effects.iter().filter(|effect| effect.readers.replicas);
            self.writer.write(effects, is_atomic, &mut bytes);
            self.feed(&bytes, to);
        } else if self.upstream.is_none() {
            // There is no stream to count the bytes of, but `WAITAOF` has to tell writes apart.
            self.history.position.offset += 1;
        }
    }

    fn feed(&mut self, bytes: &[u8], sessions: &mut Sessions) {
        self.history.append(bytes);
        for key in sessions.replicas.clone() {
            sessions.deliver(key, |reply| reply.encoded(bytes));
        }
    }

    pub(super) fn set_backlog_size(&mut self, bytes: usize) {
        self.history.resize(bytes);
    }
}
