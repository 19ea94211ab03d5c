//! What the engine asks of the world around it, and tells it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Engine;

/// A node's number in its deployment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NodeId(pub(crate) u16);

/// What a node has for its deployment, which collects it once the engine has returned.
#[derive(Debug)]
pub(crate) enum Message {
    /// For the subscribers on the cluster's other nodes.
    Published {
        is_sharded: bool,
        channel: Vec<u8>,
        message: Vec<u8>,
    },
    /// A command has changed the node's settings, or its view of the cluster.
    Rearranged,
    Meet(NodeId),
    Forget(NodeId),
    /// A `MINI` request. The client with this id waits for [`Engine::answer_order`].
    Order {
        client: u64,
        request: Vec<Vec<u8>>,
    },
}

/// What the whole process has used, which may hold other servers and a test as well.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ProcessUsage {
    pub(crate) user_seconds: f64,
    pub(crate) system_seconds: f64,
    pub(crate) resident_bytes: usize,
    /// All that the machine has.
    pub(crate) machine_bytes: usize,
}

pub(crate) trait Host {
    /// Microseconds of real time since any fixed moment, for timing commands.
    fn stopwatch(&self) -> u64;

    /// Holds this server up for so much real time.
    fn sleep(&self, _duration: Duration) {}

    /// Stops the server once the output so far is sent.
    fn stop(&self) {}

    /// Whether the server is being stopped or dropped, which ends a script.
    #[cfg(feature = "lua")]
    fn is_stopping(&self) -> bool;

    /// Serves the connections that are ready, without waiting, while a script has the server.
    /// Without the engine, only those of the deployment's other nodes.
    #[cfg(feature = "lua")]
    fn take_turn(&self, _engine: Option<&mut Engine>) {}

    /// Where snapshots and the append-only file are kept, if there are files at all.
    fn disk(&self) -> Option<&dyn Disk> {
        None
    }

    /// The time in Unix microseconds, if it has a clock.
    fn now(&self) -> Option<i64> {
        None
    }

    /// The id of the process that the server runs in.
    fn process_id(&self) -> u32 {
        0
    }

    fn process_usage(&self) -> Option<ProcessUsage> {
        None
    }

    /// The node of the deployment that has this address.
    fn find_node(&self, _host: &str, _port: u16) -> Option<NodeId> {
        None
    }

    /// Calls `work` with another node's engine, if this node can reach that now.
    fn visit(&self, _node: NodeId, _work: &mut dyn FnMut(&mut Engine)) {}
}

/// Writes all of a new file, which so need not be in memory at once.
pub(crate) type Contents<'a> = &'a mut dyn FnMut(&mut dyn Write) -> io::Result<()>;

/// The host's files. An error names its file.
pub(crate) trait Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// Whatever happens meanwhile, the file is either as it was, or whole and synced.
    fn replace_with(&self, path: &Path, contents: Contents) -> io::Result<()>;

    fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.replace_with(path, &mut |file| file.write_all(bytes))
    }

    /// Takes the contents now, and does the rest of [`Self::replace_with`] in the background. A
    /// failure to write is its outcome too. The one before has given its outcome.
    fn start_replacing(&self, path: PathBuf, contents: Contents) -> io::Result<()>;

    /// The outcome of [`Self::start_replacing`], once it has one.
    fn poll_replaced(&self, should_wait: bool) -> Option<io::Result<()>>;

    /// The names in a folder, or none if it is missing.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;

    /// Makes a folder, unless it is there.
    fn create_folder(&self, folder: &Path) -> io::Result<()>;

    fn remove(&self, path: &Path) -> io::Result<()>;

    /// Opens or makes a file, and cuts off all but its first `len` bytes.
    fn open_for_appending(&self, path: &Path, len: u64) -> io::Result<Box<dyn Appender>>;
}

/// A file that only grows. An error names it.
pub(crate) trait Appender {
    /// Once this returns, the bytes outlive the process, though not yet the machine.
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Waits until all that has been appended is on the disk.
    fn sync(&mut self) -> io::Result<()>;

    /// Does [`Self::sync`] in the background. The one before has given its outcome.
    fn start_syncing(&mut self) -> io::Result<()>;

    /// The outcome of [`Self::start_syncing`], once it has one.
    fn poll_synced(&mut self, should_wait: bool) -> Option<io::Result<()>>;
}
