//! The append-only file.

mod damage;
mod exchange;
#[cfg(all(unix, feature = "cli"))]
mod kills;
mod nodes;
mod stored;
mod writing;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use resp_server_mini::Builder;
use tempfile::TempDir;

use crate::snapshots::in_dir;
use crate::support::{Connection, eventually};

const MANIFEST: &str = "appendonly.aof.manifest";

/// A server's `dir`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().expect("a folder"))
    }

    /// With a copy of the append-only file in `dir`.
    fn copied_from(dir: &Path) -> Self {
        let folder = Self::new();
        files_in(&dir.join("appendonlydir")).iter().for_each(|(name, it)| folder.write(name, it));
        folder
    }

    fn server(&self) -> Builder {
        in_dir(&self.0).config("appendonly", "yes").config("enable-debug-command", "yes")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("appendonlydir").join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(""))
            .and_then(|()| fs::write(self.path(name), bytes))
            .expect(name);
    }

    fn files(&self) -> BTreeMap<String, Vec<u8>> {
        files_in(&self.path(""))
    }

    fn names(&self) -> Vec<String> {
        self.files().into_keys().collect()
    }
}

fn files_in(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(folder).expect("the folder").map(|entry| entry.expect("a file"));
    let read = |entry: fs::DirEntry| {
        (entry.file_name().to_string_lossy().into(), fs::read(entry.path()).expect("a file"))
    };
    entries.map(read).collect()
}

fn rewrite(client: &mut Connection) {
    assert_eq!(client.ask("BGREWRITEAOF").as_error(), None);
    await_rewrite(client);
}

fn await_rewrite(client: &mut Connection) {
    eventually(|| {
        client.info("aof_rewrite_scheduled") + client.info("aof_rewrite_in_progress") == 0
    });
}
