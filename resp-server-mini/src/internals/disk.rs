//! Files in memory. Work in the background is done at once.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::engine::{Appender, Contents, Disk};

/// The contents of each file, by its path within the server's `dir`.
pub type Files = Rc<RefCell<BTreeMap<PathBuf, Vec<u8>>>>;

pub(super) struct MemoryDisk {
    files: Files,
    has_replaced: Cell<bool>,
}

struct OpenFile {
    files: Files,
    path: PathBuf,
    has_synced: bool,
}

impl MemoryDisk {
    pub(super) fn new(files: Files) -> Self {
        Self { files, has_replaced: Cell::new(false) }
    }
}

fn missing(path: &Path) -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, format!("{} is missing", path.display()))
}

impl Disk for MemoryDisk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.files.borrow().get(path).cloned().ok_or_else(|| missing(path))
    }

    fn replace_with(&self, path: &Path, contents: Contents) -> io::Result<()> {
        let mut bytes = Vec::new();
        contents(&mut bytes)?;
        self.files.borrow_mut().insert(path.into(), bytes);
        Ok(())
    }

    fn start_replacing(&self, path: PathBuf, contents: Contents) -> io::Result<()> {
        self.has_replaced.set(true);
        self.replace_with(&path, contents)
    }

    fn poll_replaced(&self, _should_wait: bool) -> Option<io::Result<()>> {
        self.has_replaced.take().then_some(Ok(()))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let files = self.files.borrow();
        let within = files.keys().filter(|path| path.parent() == Some(folder));
        Ok(within.filter_map(|path| Some(path.file_name()?.to_str()?.into())).collect())
    }

    fn create_folder(&self, _folder: &Path) -> io::Result<()> {
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.files.borrow_mut().remove(path).map(drop).ok_or_else(|| missing(path))
    }

    fn open_for_appending(&self, path: &Path, len: u64) -> io::Result<Box<dyn Appender>> {
        self.files.borrow_mut().entry(path.into()).or_default().truncate(len as usize);
        Ok(Box::new(OpenFile { files: self.files.clone(), path: path.into(), has_synced: false }))
    }
}

impl Appender for OpenFile {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.files.borrow_mut().get_mut(&self.path).into_iter().for_each(|it| it.extend(bytes));
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn start_syncing(&mut self) -> io::Result<()> {
        self.has_synced = true;
        Ok(())
    }

    fn poll_synced(&mut self, _should_wait: bool) -> Option<io::Result<()>> {
        std::mem::take(&mut self.has_synced).then_some(Ok(()))
    }
}
