//! Saving and loading snapshots.
//!
//! A snapshot is always encoded in one go, so it is of one moment. It goes to its file as it is
//! encoded, and a background save leaves only the syncing and renaming to the [`Disk`].

use std::io::{self, Write};
use std::mem;
use std::path::{Path, PathBuf};

use super::{Disk, Engine};
use crate::commands::{Error, Outcome};
use crate::keyspace::{Expired, Keyspace};
use crate::rdb;
use crate::types::Encodings;

/// How long the `save` rules wait after a failure, as in Redis.
const RETRY_SECONDS: i64 = 5;

/// The state of the keyspace at some time.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moment {
    /// In Unix seconds.
    pub(super) time: i64,
    /// See [`Keyspace::changes`](crate::keyspace::Keyspace::changes).
    pub(super) changes: u64,
}

#[derive(Debug, Default)]
pub(super) struct Saves {
    /// When the last save ended, or else the server started, and the changes that it covers.
    pub(super) last: Moment,
    /// When the background save that is under way started.
    pub(super) running: Option<Moment>,
    /// A background save has been asked for in a transaction, or during a rewrite.
    pub(super) is_scheduled: bool,
    /// When and why the last background save failed, until any save succeeds.
    pub(super) failure: Option<(i64, io::Error)>,
    pub(super) attempts: u64,
    pub(super) last_background_seconds: Option<i64>,
    pub(super) keys_loaded: usize,
    pub(super) keys_expired: u64,
}

impl Engine {
    pub(super) fn moment(&self) -> Moment {
        Moment { time: self.now / 1_000_000, changes: self.keyspace.changes() }
    }

    pub(super) fn unsaved_changes(&self) -> u64 {
        self.keyspace.changes() - self.saves.last.changes
    }

    pub(crate) fn snapshot(&self) -> Vec<u8> {
        self.snapshot_of(&self.keyspace, &[])
    }

    /// With the database that the stream behind it has selected.
    pub(super) fn snapshot_for_replica(&self, database: Option<usize>) -> Vec<u8> {
        self.snapshot_of(&self.keyspace, &[("repl-stream-db", &database.unwrap_or(0).to_string())])
    }

    pub(super) fn snapshot_of_functions(&self) -> Vec<u8> {
        self.snapshot_of(&Keyspace::new(0, 0), &[])
    }

    /// Writes the base of an append-only file, and gives its length.
    pub(super) fn write_base(&self, file: &mut dyn Write) -> io::Result<u64> {
        self.write_snapshot_of(file, &self.keyspace, &[("aof-base", "1")])
    }

    fn write_snapshot(&self, file: &mut dyn Write) -> io::Result<()> {
        self.write_snapshot_of(file, &self.keyspace, &[]).map(drop)
    }

    pub(super) fn empty_snapshot(&self) -> Vec<u8> {
        let compat = self.config.encodings.compat;
        rdb::in_memory(|sink| rdb::save(sink, &Keyspace::new(0, 0), [], &[], compat))
    }

    fn snapshot_of(&self, keyspace: &Keyspace, notes: &[(&str, &str)]) -> Vec<u8> {
        rdb::in_memory(|sink| self.write_snapshot_of(sink, keyspace, notes))
    }

    fn write_snapshot_of(
        &self,
        sink: &mut dyn Write,
        keyspace: &Keyspace,
        notes: &[(&str, &str)],
    ) -> io::Result<u64> {
        rdb::save(sink, keyspace, self.library_sources(), notes, self.config.encodings.compat)
    }

    /// Replaces all keys and function libraries with a snapshot's, or else changes nothing.
    pub(crate) fn load_snapshot(&mut self, bytes: &[u8]) -> Result<(), rdb::Error> {
        // A replica waits to be told of an expiry, and a primary has to tell.
        let keeps_expired = self.primary().is_some() || self.replication.reads_effects();
        self.replace_data(bytes, if keeps_expired { Expired::Kept } else { Expired::Removed })?;
        self.outdate_file();
        Ok(())
    }

    /// The same, but the append-only file is left to the caller.
    pub(super) fn replace_data(
        &mut self,
        bytes: &[u8],
        expired: Expired,
    ) -> Result<(), rdb::Error> {
        self.replace_data_by(|current, encodings| rdb::load(bytes, current, expired, encodings))
            .map(drop)
    }

    /// The same, for a snapshot that commands may follow. Gives its length.
    pub(super) fn replace_data_with_prefix(&mut self, bytes: &[u8]) -> Result<usize, rdb::Error> {
        self.replace_data_by(|current, encodings| {
            rdb::load_prefix(bytes, current, Expired::Kept, encodings)
        })
    }

    fn replace_data_by(
        &mut self,
        load: impl FnOnce(&Keyspace, &Encodings) -> Result<rdb::Contents, rdb::Error>,
    ) -> Result<usize, rdb::Error> {
        self.entered(|engine| {
            let rdb::Contents { keyspace, libraries, expired_keys, len } =
                load(&engine.keyspace, &engine.config.encodings)?;
            engine.load_libraries(&libraries)?;
            let databases = 0..engine.config.databases;
            engine.flush(databases.clone());
            engine.saves.keys_loaded = engine.keyspace.adopt(keyspace);
            engine.saves.keys_expired = expired_keys;
            databases.for_each(|index| {
                engine.sessions.break_watches_on_existing(&engine.keyspace, index, &[index])
            });
            engine.is_rehashing = true;
            Ok(len)
        })
    }

    fn load_libraries(&mut self, libraries: &rdb::Libraries) -> Result<(), rdb::Error> {
        self.replace_libraries(&libraries.sources).map_err(|error| {
            let cause = String::from_utf8_lossy(error.text());
            let cause = cause.strip_prefix("ERR ").unwrap_or(&cause);
            rdb::Error::new(libraries.offset, format!("function libraries: {cause}"))
        })
    }

    /// Loads a file from outside any command, and serves the clients that wait for its keys.
    pub(crate) fn load_dump(&mut self, path: &Path) -> io::Result<()> {
        self.entered(|engine| {
            engine.load_file(path)?;
            // The loader leaves out expired keys, but not expired fields.
            if engine.primary().is_none() {
                engine.keyspace.expire_due(usize::MAX);
            }
            engine.settle();
            Ok(())
        })
    }

    pub(super) fn load_file(&mut self, path: &Path) -> io::Result<()> {
        self.load_snapshot(&self.disk()?.read(path)?).map_err(|error| {
            let cause = format!("cannot load {}: {error}", path.display());
            io::Error::new(io::ErrorKind::InvalidData, cause)
        })?;
        self.start_new_history();
        Ok(())
    }

    /// Loads the append-only file or the snapshot that the settings name, if any. On an error the
    /// server must not start, or it could save over that file.
    pub(crate) fn load_at_start(&mut self) -> io::Result<()> {
        self.load_users()?;
        if let Some(path) = self.config.snapshots.initial.clone() {
            self.load_dump(&path)?;
        } else if !self.config.append_only.is_enabled || !self.load_file_at_start()? {
            self.load_saved()?;
        }
        self.open_file()
    }

    fn load_saved(&mut self) -> io::Result<()> {
        match self.config.snapshots.path().map_or(Ok(()), |path| self.load_dump(&path)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => self.saves.last = self.moment(),
        }
        Ok(())
    }

    /// The files, unless a script is half way through its changes.
    pub(super) fn disk(&self) -> io::Result<&dyn Disk> {
        if self.scripting.is_running() {
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, "a script is running"));
        }
        self.host.disk().ok_or(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn snapshot_path(&self) -> io::Result<PathBuf> {
        let unset = || io::Error::other("cannot save: this server was started with no `dir`");
        self.config.snapshots.path().ok_or_else(unset)
    }

    /// Writes a snapshot to any file. It does not count as a save.
    pub(crate) fn save_dump(&self, path: &Path) -> io::Result<()> {
        self.disk()?.replace_with(path, &mut |file| self.write_snapshot(file))
    }

    /// Saves, behind any background save, which would otherwise replace it with older data.
    pub(super) fn save(&mut self) -> io::Result<()> {
        let path = self.snapshot_path()?;
        self.collect_background_save(true);
        self.saves.attempts += 1;
        self.save_dump(&path)?;
        (self.saves.last, self.saves.failure) = (self.moment(), None);
        Ok(())
    }

    /// None is running.
    pub(super) fn save_in_background(&mut self) -> io::Result<()> {
        self.disk()?
            .start_replacing(self.snapshot_path()?, &mut |file| self.write_snapshot(file))?;
        self.saves.attempts += 1;
        self.saves.running = Some(self.moment());
        Ok(())
    }

    /// Takes note if the background save has ended.
    pub(super) fn collect_background_save(&mut self, should_wait: bool) {
        if let Some(started) = self.saves.running
            && let Some(outcome) = self.host.disk().and_then(|disk| disk.poll_replaced(should_wait))
        {
            let time = self.moment().time;
            self.saves.running = None;
            self.saves.last_background_seconds = Some((time - started.time).max(0));
            if outcome.is_ok() {
                self.saves.last = Moment { time, ..started };
            }
            self.saves.failure = outcome.err().map(|error| (time, error));
        }
    }

    /// Ends and starts background saves. It is due about ten times a second.
    pub(crate) fn check_saves(&mut self) {
        self.collect_background_save(false);
        if self.saves.running.is_none()
            && !self.is_rewriting()
            && !self.scripting.is_running()
            && (mem::take(&mut self.saves.is_scheduled) || self.is_save_due())
            && let Err(error) = self.save_in_background()
        {
            self.saves.failure = Some((self.moment().time, error));
        }
    }

    fn is_save_due(&self) -> bool {
        let (settings, now) = (&self.config.snapshots, self.moment().time);
        let waited = u64::try_from(now - self.saves.last.time).unwrap_or(0);
        let changes = self.unsaved_changes();
        settings.are_automatic()
            && settings.rules.iter().any(|rule| waited > rule.seconds && changes >= rule.changes)
            && self.saves.failure.as_ref().is_none_or(|(time, _)| now - time > RETRY_SECONDS)
    }

    /// Refuses a command that needs the disk while the append-only file cannot be written, or the
    /// `save` rules cannot be kept.
    #[inline(always)]
    pub(super) fn check_saves_succeed(&self, needs_disk: impl Fn() -> bool) -> Outcome {
        self.check_file_is_written(&needs_disk)?;
        let Some((_, cause)) = &self.saves.failure else { return Ok(()) };
        let settings = &self.config.snapshots;
        let is_stopped = settings.stop_writes_on_error && settings.are_automatic();
        if is_stopped && needs_disk() { Err(misconfigured(cause)) } else { Ok(()) }
    }
}

/// Where Redis points to its log, this gives the cause.
#[cold]
fn misconfigured(cause: &io::Error) -> Error {
    format!(
        "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist \
         to disk. Commands that may modify the data set are disabled, because this instance is \
         configured to report errors during writes if RDB snapshotting fails \
         (stop-writes-on-bgsave-error option). The RDB error: {cause}"
    )
    .into()
}
