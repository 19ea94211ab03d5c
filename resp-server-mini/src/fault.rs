//! Faults, as a test describes them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use crate::commands::Error;
use crate::registry::{ALLOW_BUSY, DENYOOM, Flags, LOADING, WRITE};

/// Something that goes wrong, and the commands that it happens to.
///
/// Start from an effect, narrow it down, and give it to [`Server::inject`](crate::Server::inject).
/// Unless it is narrowed down it hits every command of every client, also those that a client
/// sends on connecting. Commands of [`Server::run`](crate::Server::run) are never hit. In a
/// transaction a command is hit when it is queued.
///
/// [`loading`](Self::loading), [`read_only`](Self::read_only) and
/// [`out_of_memory`](Self::out_of_memory) are states: they alone also hit inside scripts, and unless
/// they are narrowed down, `INFO`, `ROLE` and `HELLO` show them.
///
/// ```
/// use resp_server_mini::{Fault, Server};
///
/// let server = Server::start()?;
/// // The third INCR of a visit counter runs, and then its connection dies.
/// let lost = server.inject(Fault::close_before_reply().command("INCR").key("visits:*").skip(2).times(1));
/// assert_eq!(lost.hits(), 0);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a fault does nothing until it is given to `Server::inject`"]
pub struct Fault {
    pub(crate) effect: Effect,
    /// In lower case, as `parent|child` for a subcommand. None stands for all.
    pub(crate) commands: Vec<String>,
    pub(crate) key_pattern: Option<Vec<u8>>,
    pub(crate) client_id: Option<u64>,
    pub(crate) client_name: Option<String>,
    pub(crate) skip: u64,
    pub(crate) times: u64,
    /// Whether a new connection can open, so that it can send `MINI CLEAR`.
    pub(crate) spares_handshake: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Effect {
    Delay(Duration),
    Error(Error),
    State(State),
    CloseBeforeRunning,
    Silence,
    Damage(Damage),
}

/// A condition in which a real server refuses some commands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum State {
    Loading,
    Busy,
    ReadOnly,
    OutOfMemory,
}

impl State {
    /// The [demands](crate::registry::Spec::demands) that it does not meet.
    pub(crate) fn refuses(self) -> Flags {
        match self {
            Self::Loading => LOADING,
            Self::Busy => ALLOW_BUSY,
            Self::ReadOnly => WRITE,
            Self::OutOfMemory => DENYOOM,
        }
    }

    pub(crate) fn error(self) -> Error {
        match self {
            Self::Loading => Error::new("LOADING Redis is loading the dataset in memory"),
            Self::Busy => Error::new(
                "BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.",
            ),
            Self::ReadOnly => Error::READ_ONLY,
            Self::OutOfMemory => Error::OUT_OF_MEMORY,
        }
    }
}

/// What happens to the reply of a command that runs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Damage {
    /// The connection closes after at most this many of its bytes.
    Cut(usize),
    Trickle(Duration),
}

impl Fault {
    fn new(effect: Effect) -> Self {
        Self {
            effect,
            commands: Vec::new(),
            key_pattern: None,
            client_id: None,
            client_name: None,
            skip: 0,
            times: u64::MAX,
            spares_handshake: false,
        }
    }

    /// The command runs this much later, even if its client has gone by then. Meanwhile its
    /// connection is not read, and others go on.
    ///
    /// The delay is on the server's [`Clock`](crate::Clock), so a frozen one holds the command
    /// until the test advances it.
    pub fn delay(delay: Duration) -> Self {
        Self::new(Effect::Delay(delay))
    }

    /// The command does not run, and gets this error. It starts with its code, as in `ERR no way`.
    pub fn error(text: impl Into<String>) -> Self {
        Self::new(Effect::Error(text.into().into()))
    }

    /// The `LOADING` error of a server that is starting. It spares the commands that Redis runs
    /// meanwhile, such as `HELLO`.
    pub fn loading() -> Self {
        Self::new(Effect::State(State::Loading))
    }

    /// The `BUSY` error of a server in a long script. It spares the commands that Redis runs
    /// meanwhile, such as `HELLO` and `MULTI`.
    pub fn busy() -> Self {
        Self::new(Effect::State(State::Busy))
    }

    /// The `READONLY` error of a replica. It hits only writes.
    pub fn read_only() -> Self {
        Self::new(Effect::State(State::ReadOnly))
    }

    /// The `OOM` error of a full server. It hits only commands that may grow the data.
    pub fn out_of_memory() -> Self {
        Self::new(Effect::State(State::OutOfMemory))
    }

    /// The connection closes, and the command does not run. Earlier replies are still sent.
    pub fn close_before_running() -> Self {
        Self::new(Effect::CloseBeforeRunning)
    }

    /// The command runs, and the connection closes in place of its reply.
    pub fn close_before_reply() -> Self {
        Self::cut_reply(0)
    }

    /// The command runs, and the connection closes after the first `bytes` of its reply. The last
    /// byte is always left out.
    pub fn cut_reply(bytes: usize) -> Self {
        Self::new(Effect::Damage(Damage::Cut(bytes)))
    }

    /// The reply is sent a byte at a time, with this much real time after each.
    pub fn trickle(gap: Duration) -> Self {
        Self::new(Effect::Damage(Damage::Trickle(gap)))
    }

    /// The command does not run, and its connection stays open but is never read or written
    /// again, as when a cable is cut. New connections are not affected until they are hit too.
    pub fn silence() -> Self {
        Self::new(Effect::Silence)
    }

    /// Hits only this command, in any letter case: `GET`, `CLIENT` or `CLIENT SETNAME`. Call it
    /// again to add another.
    pub fn command(mut self, name: &str) -> Self {
        let words: Vec<&str> = name.split_ascii_whitespace().collect();
        self.commands.push(words.join("|").to_ascii_lowercase());
        self
    }

    /// Hits only commands with a key that matches this pattern, written as for `KEYS`.
    pub fn key(mut self, pattern: impl AsRef<[u8]>) -> Self {
        self.key_pattern = Some(pattern.as_ref().to_vec());
        self
    }

    /// Hits only the connection that has this `CLIENT ID`.
    pub fn client_id(mut self, id: u64) -> Self {
        self.client_id = Some(id);
        self
    }

    /// Hits only connections that have this name, from `CLIENT SETNAME` or `HELLO`.
    pub fn client_name(mut self, name: impl Into<String>) -> Self {
        self.client_name = Some(name.into());
        self
    }

    /// Spares the first `count` commands that it would hit.
    pub fn skip(mut self, count: u64) -> Self {
        self.skip = count;
        self
    }

    /// Ends after `count` hits. By default it goes on until it is removed.
    pub fn times(mut self, count: u64) -> Self {
        self.times = count;
        self
    }
}

/// A [`Fault`] that a server has been given. Dropping this leaves the fault in force.
#[derive(Clone, Debug)]
pub struct Injection(Arc<Progress>);

#[derive(Debug, Default)]
struct Progress {
    hits: AtomicU64,
    is_removed: AtomicBool,
}

impl Injection {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// How many commands it has hit.
    pub fn hits(&self) -> u64 {
        self.0.hits.load(Ordering::SeqCst)
    }

    /// Stops it from hitting more commands. What it has done to a connection stays.
    pub fn remove(&self) {
        self.0.is_removed.store(true, Ordering::SeqCst);
    }

    pub(crate) fn count_hit(&self) {
        self.0.hits.fetch_add(1, Ordering::SeqCst);
    }

    pub(crate) fn is_removed(&self) -> bool {
        self.0.is_removed.load(Ordering::SeqCst)
    }
}
