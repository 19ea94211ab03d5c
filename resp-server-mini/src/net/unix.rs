//! The Unix socket.

use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{self, Path, PathBuf};
use std::task::{Context, Poll};
use std::{fs, io};

use tokio::net::UnixListener;

use super::connection::Stream;
use crate::engine::Peer;

/// Dropping it removes its file.
pub(super) struct Listener {
    socket: UnixListener,
    path: PathBuf,
}

/// Whether `path` is a socket that a killed server has left behind.
fn is_stale(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket())
        && UnixStream::connect(path)
            .is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
}

impl Listener {
    /// A `mode` of 0 leaves the permissions to the umask.
    pub(super) fn open(path: &Path, mode: u32) -> io::Result<Self> {
        if is_stale(path) {
            fs::remove_file(path)?;
        }
        let listener = Self { socket: UnixListener::bind(path)?, path: path::absolute(path)? };
        if mode != 0 {
            fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
        }
        Ok(listener)
    }

    pub(super) fn accept(&self, context: &mut Context<'_>) -> Option<(Stream, Peer)> {
        let Poll::Ready(Ok((stream, _))) = self.socket.poll_accept(context) else { return None };
        let address = format!("{}:0", self.path.display());
        Some((
            Box::pin(stream),
            Peer { local_address: address.clone(), address, is_unix: true, is_tls: false },
        ))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
