//! Loading the append-only file. Nothing on the disk changes until all of it has been read.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use super::OpenFile;
use crate::engine::Engine;
use crate::keyspace::Expired;

/// How much of the parts has been loaded.
#[derive(Default)]
struct Sizes {
    all: u64,
    last: u64,
}

pub(super) fn damaged(path: &Path, offset: usize, cause: impl Display) -> io::Error {
    let cause = format!("cannot load {}: at offset {offset}: {cause}", path.display());
    io::Error::new(io::ErrorKind::InvalidData, cause)
}

impl Engine {
    /// Loads the append-only file at the start, and says whether there is one.
    pub(in crate::engine) fn load_file_at_start(&mut self) -> io::Result<bool> {
        let Some(manifest) = self.read_manifest()? else { return self.load_single_file() };
        let folder = self.file_folder()?;
        let paths = Vec::from_iter(manifest.parts().map(|part| folder.join(&part.name)));
        let sizes = self.load_parts(&paths)?;

        // This cuts off what loading has dropped.
        let last = paths.last().map(|path| self.disk()?.open_for_appending(path, sizes.last));
        let (manifest, appender) = match last.transpose()? {
            Some(appender) if !manifest.increments.is_empty() => (manifest, appender),
            _ => self.add_increment(&manifest)?,
        };
        self.adopt_file(OpenFile::new(manifest, appender, sizes.all));
        Ok(true)
    }

    /// Loads the one file that Redis kept before 7.0, and says whether it is there.
    fn load_single_file(&mut self) -> io::Result<bool> {
        let path = self.file_folder()?.with_file_name(&self.config.append_only.file_name);
        match self.load_parts(&[path]) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// Writes the file if it is on and is not open yet. On an error the server must not start.
    pub(in crate::engine) fn open_file(&mut self) -> io::Result<()> {
        let is_outdated = self.config.append_only.is_enabled && self.append_only.open.is_none();
        if is_outdated { self.write_file_anew() } else { Ok(()) }
    }

    /// Replaces the data with the file's, or else leaves it as it was.
    pub(super) fn reload_file(&mut self) -> io::Result<()> {
        self.finish_rewrite(true);
        self.secure_file()?;
        let (folder, before) = (self.file_folder()?, self.snapshot());
        let none = || io::Error::other("there is no append-only file");
        let manifest = self.read_manifest()?.ok_or_else(none)?;
        let paths = Vec::from_iter(manifest.parts().map(|part| folder.join(&part.name)));
        if let Err(error) = self.load_parts(&paths) {
            self.replace_data(&before, Expired::Kept).map_err(io::Error::other)?;
            return Err(error);
        }
        // The file and the replicas can differ, as after a script's `set_repl`.
        self.start_new_history();
        Ok(())
    }

    fn load_parts(&mut self, paths: &[PathBuf]) -> io::Result<Sizes> {
        let mut sizes = Sizes::default();
        for (index, path) in paths.iter().enumerate() {
            let bytes = self.disk()?.read(path)?;
            let start = if index == 0 { self.load_base(path, &bytes)? } else { 0 };
            let end = self.replay(path, &bytes, start)?;
            if end < bytes.len() {
                self.accept_cut(path, end, bytes.len(), index + 1 == paths.len())?;
            }
            sizes = Sizes { all: sizes.all + end as u64, last: end as u64 };
        }
        self.saves.last.changes = self.keyspace.changes();
        Ok(sizes)
    }

    /// Replaces the data with the snapshot that `bytes` start with, or with none. Gives its length.
    fn load_base(&mut self, path: &Path, bytes: &[u8]) -> io::Result<usize> {
        let loaded = match bytes.starts_with(b"REDIS") || bytes.starts_with(b"VALKEY") {
            true => self.replace_data_with_prefix(bytes),
            false => self.replace_data(&self.empty_snapshot(), Expired::Kept).map(|()| 0),
        };
        loaded.map_err(|error| {
            let cause = format!("cannot load {}: {error}", path.display());
            io::Error::new(io::ErrorKind::InvalidData, cause)
        })
    }

    /// Decides about a part that ends within a command or a transaction, which starts at `offset`.
    fn accept_cut(
        &mut self,
        path: &Path,
        offset: usize,
        len: usize,
        is_last: bool,
    ) -> io::Result<()> {
        let cut = "the file ends within a command or a transaction";
        if !is_last {
            return Err(damaged(path, offset, format_args!("{cut}, and is not the last part")));
        } else if !self.config.append_only.loads_truncated {
            return Err(damaged(path, offset, format_args!("{cut}, and aof-load-truncated is no")));
        }
        let (path, dropped) = (path.display(), len - offset);
        let warning =
            format!("{path}: at offset {offset}: {cut}; dropped its last {dropped} bytes");
        self.append_only.warnings.push(warning);
        Ok(())
    }
}
