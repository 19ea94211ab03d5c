//! Replacing the parts of the append-only file with a snapshot.
//!
//! A rewrite starts a new increment and writes a snapshot at the same moment. The disk syncs
//! that in the background, and until it has, the manifest lists the old parts and the new increment.

use std::io;

use super::OpenFile;
use super::manifest::{Manifest, Part};
use crate::engine::effects::EffectWriter;
use crate::engine::{Appender, Engine};

/// How long automatic rewrites wait after a failure. Each attempt leaves another increment.
const RETRY_SECONDS: i64 = 60;

#[derive(Default)]
pub(super) struct Rewrites {
    pub(super) running: Option<Rewrite>,
    /// One has been asked for in a transaction, or during a background save.
    pub(super) is_scheduled: bool,
    pub(super) attempts: u64,
    /// How many have failed since the last that did not, and when in Unix seconds.
    pub(super) failures: u64,
    failed_at: i64,
    pub(super) last_seconds: Option<i64>,
}

pub(super) struct Rewrite {
    /// In Unix seconds.
    pub(super) started_at: i64,
    /// The manifest that is in force, and the one that is to follow it.
    old: Manifest,
    new: Manifest,
    /// The bytes in the parts that go, and in the base that replaces them.
    old_size: u64,
    new_size: u64,
}

impl Engine {
    pub(in crate::engine) fn is_rewriting(&self) -> bool {
        self.append_only.rewrites.running.is_some()
    }

    /// Writes an outdated file from the data in memory, and opens it. Clients wait meanwhile.
    pub(super) fn write_file_anew(&mut self) -> io::Result<()> {
        self.finish_rewrite(true);
        // The snapshot holds these already.
        self.pass_on_effects(true);
        let (folder, old) = (self.file_folder()?, self.read_manifest()?.unwrap_or_default());
        let (name, disk) = (&self.config.append_only.file_name, self.disk()?);
        let (base, increment) = (old.next_base(name), old.next_increment(name));
        let paths = [&base, &increment].map(|part| folder.join(&part.name));
        let (new, mut size) = (Manifest::of(base, Some(increment)), 0);

        disk.create_folder(&folder)?;
        disk.replace_with(&paths[0], &mut |file| self.write_base(file).map(|len| size = len))?;
        let opened = disk.open_for_appending(&paths[1], 0);
        let opened = opened.and_then(|file| self.replace_manifest(&old, &new).map(|()| file));
        // Parts that no manifest names would stop the next start.
        if opened.is_err() && !matches!(self.read_manifest(), Ok(Some(_))) {
            paths.iter().for_each(|path| _ = disk.remove(path));
        }
        self.adopt_file(OpenFile::new(new, opened?, size));
        Ok(())
    }

    /// Goes on with a file that holds all the data.
    pub(super) fn adopt_file(&mut self, file: OpenFile) {
        let state = &mut self.append_only;
        (state.open, state.failure, state.synced) = (Some(file), None, self.replication.offset());
    }

    /// Adds an empty increment to the manifest that is in force.
    pub(super) fn add_increment(
        &self,
        old: &Manifest,
    ) -> io::Result<(Manifest, Box<dyn Appender>)> {
        let (part, mut new) = (old.next_increment(&self.config.append_only.file_name), old.clone());
        let appender = self.disk()?.open_for_appending(&self.file_folder()?.join(&part.name), 0)?;
        new.increments.push(part);
        self.replace_manifest(old, &new)?;
        Ok((new, appender))
    }

    /// Neither a rewrite nor a background save is running.
    pub(super) fn start_rewrite(&mut self) -> io::Result<()> {
        self.append_only.rewrites.attempts += 1;
        let outcome = match self.append_only.failure {
            Some(_) => self.write_file_anew(),
            None => self.start_writing_base(),
        };
        outcome.inspect_err(|_| self.note_rewrite(false))
    }

    fn start_writing_base(&mut self) -> io::Result<()> {
        let folder = self.file_folder()?;
        // Only the last part may be cut short by a crash.
        self.sync_file()?;
        let (old, increment, old_size) = self.cut_over()?;
        let base = old.next_base(&self.config.append_only.file_name);
        let (started_at, mut new_size) = (self.moment().time, 0);
        self.disk()?.create_folder(&folder)?;
        self.disk()?.start_replacing(folder.join(&base.name), &mut |file| {
            self.write_base(file).map(|len| new_size = len)
        })?;
        let (new, is_first) = (Manifest::of(base, increment), old.parts().next().is_none());
        self.append_only.rewrites.running =
            Some(Rewrite { started_at, old, new, old_size, new_size });
        // A base that no manifest ever came to name would stop the next start.
        if is_first {
            self.finish_rewrite(true);
        }
        Ok(())
    }

    /// Sends writes to a new increment, if the file is on. Gives the manifest that is then in
    /// force, that increment, and the size of the parts ahead of it.
    fn cut_over(&mut self) -> io::Result<(Manifest, Option<Part>, u64)> {
        let Some(open) = &self.append_only.open else {
            return Ok((self.read_manifest()?.unwrap_or_default(), None, 0));
        };
        let (size, (manifest, appender)) = (open.size, self.add_increment(&open.manifest)?);
        if let Some(open) = &mut self.append_only.open {
            (open.manifest, open.appender) = (manifest.clone(), appender);
            open.writer = EffectWriter::default();
        }
        let increment = manifest.increments.last().cloned();
        Ok((manifest, increment, size))
    }

    /// Puts the new base in force, once the disk has written it.
    pub(in crate::engine) fn finish_rewrite(&mut self, should_wait: bool) {
        // No file is touched while a script runs.
        if self.is_rewriting()
            && let Some(written) = self.disk().ok().and_then(|disk| disk.poll_replaced(should_wait))
            && let Some(rewrite) = self.append_only.rewrites.running.take()
        {
            let outcome = written.and_then(|()| self.replace_manifest(&rewrite.old, &rewrite.new));
            self.note_rewrite(outcome.is_ok());
            let seconds = (self.moment().time - rewrite.started_at).max(0);
            self.append_only.rewrites.last_seconds = Some(seconds);
            if let Some(open) = self.append_only.open.as_mut().filter(|_| outcome.is_ok()) {
                open.size = open.size - rewrite.old_size + rewrite.new_size;
                (open.manifest, open.base_size) = (rewrite.new, open.size);
            }
        }
    }

    fn note_rewrite(&mut self, has_succeeded: bool) {
        let (now, rewrites) = (self.moment().time, &mut self.append_only.rewrites);
        (rewrites.failures, rewrites.failed_at) =
            if has_succeeded { (0, 0) } else { (rewrites.failures + 1, now) };
    }

    /// Ends and starts rewrites. It is due about ten times a second.
    pub(in crate::engine) fn check_rewrites(&mut self) {
        self.finish_rewrite(false);
        if !self.is_rewriting()
            && self.saves.running.is_none()
            && !self.is_busy()
            && (std::mem::take(&mut self.append_only.rewrites.is_scheduled)
                || self.is_rewrite_due())
        {
            // `INFO` shows the failure.
            let _ = self.start_rewrite();
        }
    }

    fn is_rewrite_due(&self) -> bool {
        let (settings, rewrites) = (&self.config.append_only, &self.append_only.rewrites);
        let Some(OpenFile { size, base_size, .. }) = self.append_only.open else { return false };
        let growth_percent = size.saturating_sub(base_size) * 100 / base_size.max(1);
        settings.rewrite_growth_percent > 0
            && size > settings.rewrite_min_size as u64
            && growth_percent >= settings.rewrite_growth_percent
            && (rewrites.failures == 0 || self.moment().time - rewrites.failed_at >= RETRY_SECONDS)
    }
}
