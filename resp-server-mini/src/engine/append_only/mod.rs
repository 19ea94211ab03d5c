//! The append-only file: a snapshot, and the effect of every write since, in Redis's format.
//!
//! Effects collect in a buffer, which the driver has written [before it sends any
//! reply](Engine::flush_file). So one write to the file, and one sync, serve a whole turn.
//!
//! While `appendonly` is on, either the file is open and holds the data, or it is *outdated*: it
//! has only just been turned on, the data has been replaced, or a write has failed. An outdated
//! file is written anew from memory. Until that succeeds its old parts stay as they are.

mod commands;
mod load;
mod manifest;
mod replay;
mod rewrite;

use std::io;
use std::path::PathBuf;

pub(super) use self::commands::{COMMANDS, info, load_aof};
use self::manifest::Manifest;
use self::rewrite::Rewrites;
use super::effects::EffectWriter;
use super::{Appender, Engine};
use crate::commands::{Error, Outcome};
use crate::config::Fsync;

/// Room kept between turns. A larger burst gives its memory back.
const RETAINED: usize = 64 << 10;

/// How often `everysec` syncs, and how often a file that has failed is tried again. It is real
/// time, as is the disk's, so that a frozen clock holds up neither.
const PERIOD_MICROS: u64 = 1_000_000;

#[derive(Default)]
pub(super) struct AppendOnly {
    open: Option<OpenFile>,
    /// When by the stopwatch, and why, the file could last not be written.
    failure: Option<(u64, io::Error)>,
    /// How much of the replication stream is safe on the disk.
    synced: u64,
    /// What the clients in `WAITAOF` have last been told of that.
    announced: Option<u64>,
    rewrites: Rewrites,
    /// What loading has passed over, for the user to read.
    pub(super) warnings: Vec<String>,
}

struct OpenFile {
    manifest: Manifest,
    /// The last part.
    appender: Box<dyn Appender>,
    writer: EffectWriter,
    buffer: Vec<u8>,
    /// Whether anything has been written since the last sync began.
    is_dirty: bool,
    /// The offset that the sync in the background covers.
    syncing: Option<u64>,
    /// By the stopwatch.
    last_sync: u64,
    /// The bytes in all parts now, and after the last rewrite or load.
    size: u64,
    base_size: u64,
}

impl OpenFile {
    fn new(manifest: Manifest, appender: Box<dyn Appender>, size: u64) -> Self {
        let (writer, buffer, is_dirty, syncing, last_sync) = Default::default();
        Self {
            manifest,
            appender,
            writer,
            buffer,
            is_dirty,
            syncing,
            last_sync,
            size,
            base_size: size,
        }
    }

    /// Writes the buffer, which brings the file up to `offset`. Gives the offset that is now known
    /// to be on the disk, if that is news.
    fn write(&mut self, fsync: Fsync, offset: u64, now: u64) -> io::Result<Option<u64>> {
        if !self.buffer.is_empty() {
            self.appender.append(&self.buffer)?;
            (self.size, self.is_dirty) = (self.size + self.buffer.len() as u64, true);
            self.buffer.clear();
            self.buffer.shrink_to(RETAINED);
        }
        let mut synced = None;
        if let Some(outcome) = self.appender.poll_synced(fsync == Fsync::Always) {
            synced = outcome.map(|()| self.syncing.take())?;
        }
        match fsync {
            _ if !self.is_dirty || self.syncing.is_some() => {}
            Fsync::Always => {
                self.appender.sync()?;
                self.is_dirty = false;
            }
            Fsync::EverySecond if now - self.last_sync >= PERIOD_MICROS => {
                self.appender.start_syncing()?;
                (self.is_dirty, self.syncing, self.last_sync) = (false, Some(offset), now);
            }
            Fsync::EverySecond | Fsync::Never => {}
        }
        // The stream also has pings and messages, which the file does without.
        Ok(if self.is_dirty || self.syncing.is_some() { synced } else { Some(offset) })
    }
}

impl Engine {
    /// How much of the replication stream is safe in the append-only file, if there is one.
    pub(crate) fn synced_offset(&self) -> Option<u64> {
        self.config.append_only.is_enabled.then_some(self.append_only.synced)
    }

    /// A sentence for each thing that loading the file has passed over.
    pub(crate) fn warnings(&self) -> &[String] {
        &self.append_only.warnings
    }

    /// Adds the effects that are being passed on to the buffer.
    pub(super) fn feed_file(&mut self, is_atomic: bool) {
        if let Some(OpenFile { writer, buffer, .. }) = &mut self.append_only.open {
            let effects = self.keyspace.effects.iter().filter(|effect| effect.readers.file);
            writer.write(effects, is_atomic, buffer);
        }
    }

    /// Writes what has run to the file. The driver calls this ahead of sending any reply.
    #[inline]
    pub(crate) fn flush_file(&mut self) {
        if self.config.append_only.is_enabled || self.append_only.announced.is_some() {
            self.flush_and_announce();
        }
    }

    #[inline(never)]
    fn flush_and_announce(&mut self) {
        loop {
            if let Err(error) = self.write_file(self.config.append_only.fsync) {
                self.fail_file(error);
            }
            if self.append_only.announced == self.synced_offset() || self.is_busy() {
                return;
            }
            self.append_only.announced = self.synced_offset();
            // A client that goes on from `WAITAOF` may write again.
            self.entered(Self::serve_ack_waiters);
        }
    }

    fn write_file(&mut self, fsync: Fsync) -> io::Result<()> {
        let (offset, now, is_busy) =
            (self.replication.offset(), self.host.stopwatch(), self.is_busy());
        let state = &mut self.append_only;
        let may_retry = state.failure.as_ref().is_none_or(|(time, _)| now - time >= PERIOD_MICROS);
        match &mut state.open {
            Some(open) => state.synced = open.write(fsync, offset, now)?.unwrap_or(state.synced),
            None if self.config.append_only.is_enabled && may_retry && !is_busy => {
                self.write_file_anew()?;
            }
            None => {}
        }
        Ok(())
    }

    /// After a failed sync the system may have dropped any part of what was written, so the file
    /// is not added to again.
    #[cold]
    fn fail_file(&mut self, error: io::Error) {
        let state = &mut self.append_only;
        let earlier = state.failure.replace((self.host.stopwatch(), error));
        state.open = None;
        if earlier.is_none() && self.config.append_only.fsync == Fsync::Always {
            // Their replies could acknowledge a write that is not on the disk.
            self.sessions.close_all(None);
        }
    }

    /// Has the file written anew before the next reply, since the data has been replaced.
    pub(super) fn outdate_file(&mut self) {
        self.finish_rewrite(true);
        (self.append_only.open, self.append_only.synced) = (None, 0);
    }

    /// Writes and syncs all that has run.
    fn sync_file(&mut self) -> io::Result<()> {
        self.pass_on_effects(true);
        let outcome = self.write_file(Fsync::Always);
        outcome.inspect_err(|error| self.fail_file(io::Error::new(error.kind(), error.to_string())))
    }

    /// Syncs the file, and turns it off. Another server may open it from now on.
    pub(super) fn close_file(&mut self) {
        self.finish_rewrite(true);
        // A failure has no more bearing on what this server does.
        let _ = self.sync_file();
        let state = &mut self.append_only;
        (state.open, state.failure, state.synced) = (None, None, 0);
        (state.rewrites.is_scheduled, self.config.append_only.is_enabled) = (false, false);
        self.review_readers();
    }

    /// Writes and syncs all that has run, ahead of a shutdown that is not to lose any of it.
    pub(super) fn secure_file(&mut self) -> io::Result<()> {
        match self.append_only.failure {
            Some(_) => self.write_file_anew(),
            None => self.sync_file(),
        }
    }

    /// Follows a `CONFIG SET appendonly`. Within a transaction the file starts once that has ended.
    pub(super) fn switch_file(&mut self, is_enabled: bool, is_nested: bool) -> io::Result<()> {
        match (self.config.append_only.is_enabled, is_enabled) {
            (true, false) => self.close_file(),
            (false, true) if is_nested => drop(self.file_folder()?),
            (false, true) => self.write_file_anew()?,
            _ => {}
        }
        Ok(())
    }

    /// Refuses a command that needs the disk while the file cannot be written.
    #[inline]
    pub(super) fn check_file_is_written(&self, needs_disk: impl FnOnce() -> bool) -> Outcome {
        match &self.append_only.failure {
            Some((_, cause)) if needs_disk() => Err(misconfigured(cause)),
            _ => Ok(()),
        }
    }

    /// The folder that holds the parts.
    fn file_folder(&self) -> io::Result<PathBuf> {
        let cause =
            "the append-only file needs a folder, and this server was started with no `dir`";
        let dir = self.config.snapshots.dir.as_ref();
        let dir = dir.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, cause))?;
        Ok(dir.join(&self.config.append_only.folder_name))
    }
}

#[cold]
fn misconfigured(cause: &io::Error) -> Error {
    format!("MISCONF Errors writing to the AOF file: {cause}").into()
}
