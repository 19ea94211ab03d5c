//! The files that hold snapshots and the append-only file.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{self, Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use tempfile::NamedTempFile;

use crate::engine::{Appender, Contents, Disk};

/// Work that a thread does in the background.
type Job = JoinHandle<io::Result<()>>;

/// Dropping it waits for a file that is being written.
#[derive(Debug, Default)]
pub(super) struct Files {
    writer: RefCell<Option<Job>>,
}

impl Disk for Files {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        fs::read(path).map_err(naming("cannot load", path))
    }

    fn replace_with(&self, path: &Path, contents: Contents) -> io::Result<()> {
        let replaced = Draft::write(path, contents).and_then(Draft::commit);
        replaced.map_err(naming("cannot save", path))
    }

    fn start_replacing(&self, path: PathBuf, contents: Contents) -> io::Result<()> {
        let draft = Draft::write(&path, contents);
        let commit = move || draft.and_then(Draft::commit).map_err(naming("cannot save", &path));
        self.writer.replace(Some(thread::Builder::new().name("bgsave".into()).spawn(commit)?));
        Ok(())
    }

    fn poll_replaced(&self, should_wait: bool) -> Option<io::Result<()>> {
        poll(&mut self.writer.borrow_mut(), should_wait)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let name = |entry: fs::DirEntry| entry.file_name().to_string_lossy().into_owned();
        match fs::read_dir(folder).and_then(|all| all.map(|entry| entry.map(name)).collect()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            names => names.map_err(naming("cannot list", folder)),
        }
    }

    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        match fs::create_dir(folder).and_then(|()| sync_folder_of(folder)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            outcome => outcome.map_err(naming("cannot make", folder)),
        }
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path).map_err(naming("cannot delete", path))
    }

    fn open_for_appending(&self, path: &Path, len: u64) -> io::Result<Box<dyn Appender>> {
        let open = || {
            // Windows cannot cut a file that is open only for appending.
            let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
            file.set_len(len)?;
            file.seek(SeekFrom::End(0))?;
            file.sync_all().map(|()| Arc::new(file))
        };
        let file = open().map_err(naming("cannot open", path))?;
        Ok(Box::new(GrowingFile { file, path: path.into(), len, syncer: None }))
    }
}

struct GrowingFile {
    file: Arc<File>,
    path: PathBuf,
    len: u64,
    syncer: Option<Job>,
}

impl Appender for GrowingFile {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Err(error) = self.file.write_all(bytes) {
            // If this fails too, the next start drops the half command.
            let _ = self.file.set_len(self.len);
            return Err(naming("cannot write", &self.path)(error));
        }
        self.len += bytes.len() as u64;
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        self.file.sync_data().map_err(naming("cannot sync", &self.path))
    }

    fn start_syncing(&mut self) -> io::Result<()> {
        let (file, path) = (Arc::clone(&self.file), self.path.clone());
        let sync = move || file.sync_data().map_err(naming("cannot sync", &path));
        self.syncer = Some(thread::Builder::new().name("fsync".into()).spawn(sync)?);
        Ok(())
    }

    fn poll_synced(&mut self, should_wait: bool) -> Option<io::Result<()>> {
        poll(&mut self.syncer, should_wait)
    }
}

impl Drop for GrowingFile {
    fn drop(&mut self) {
        self.poll_synced(true);
    }
}

fn poll(job: &mut Option<Job>, should_wait: bool) -> Option<io::Result<()>> {
    let job = job.take_if(|job| should_wait || job.is_finished())?;
    Some(job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

impl Drop for Files {
    fn drop(&mut self) {
        self.poll_replaced(true);
    }
}

/// The full path of a folder that exists, which a later change of directory does not move.
pub(super) fn resolve_dir(dir: &Path) -> io::Result<PathBuf> {
    fs::read_dir(dir).and_then(|_| fs::canonicalize(dir)).map_err(naming("cannot use `dir`", dir))
}

pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    Draft::write(path, &mut |file| file.write_all(bytes))?.commit()
}

/// A new file beside the one that it is to replace. Dropping it deletes it.
struct Draft {
    file: NamedTempFile,
    target: PathBuf,
}

impl Draft {
    fn write(target: &Path, contents: Contents) -> io::Result<Self> {
        let target = path::absolute(target)?;
        let dir = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
        let mut names = tempfile::Builder::new();
        let mut file =
            names.prefix("temp-").suffix(".rdb").make_in(dir, |new| File::create_new(new))?;
        contents(file.as_file_mut())?;
        Ok(Self { file, target })
    }

    /// Renames it once all of it is on the disk.
    fn commit(self) -> io::Result<()> {
        self.file.as_file().sync_all()?;
        self.file.persist(&self.target)?;
        sync_folder_of(&self.target)
    }
}

/// A new name is a change to its folder. Windows cannot sync one.
fn sync_folder_of(path: &Path) -> io::Result<()> {
    path.parent().filter(|_| cfg!(unix)).map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

pub(super) fn naming(failure: &str, path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{failure} {}: {error}", path.display()))
}
