//! The engine with no sockets, for this project's own tests and fuzz targets.

mod disk;

use std::cell::Cell;
use std::rc::Rc;

pub use self::disk::Files;
use self::disk::MemoryDisk;
use crate::Compat;
use crate::config::{Config, Loader};
use crate::engine::{ClientKey, Disk, Engine, Host, NodeId, Peer};
pub use crate::structures::exercise::exercise_structures;

/// The time at which a harness starts, in Unix microseconds.
const START: i64 = 1_800_000_000_000_000;

/// An engine whose time moves only when it is told to.
pub struct Harness {
    engine: Engine,
    host: Rc<Isolated>,
    now: i64,
}

/// A client of a [`Harness`].
#[derive(Clone, Copy, Debug)]
pub struct Client(ClientKey);

/// How often the scripts of one `send` may ask whether to stop, once in 1,000 instructions.
const SCRIPT_FUEL: u32 = if crate::IS_FUZZED { 20 } else { 10_000 };

#[derive(Default)]
struct Isolated {
    fuel: Cell<u32>,
    disk: Option<MemoryDisk>,
}

impl Host for Isolated {
    fn stopwatch(&self) -> u64 {
        0
    }

    fn disk(&self) -> Option<&dyn Disk> {
        self.disk.as_ref().map(|disk| disk as _)
    }

    #[cfg(feature = "lua")]
    fn is_stopping(&self) -> bool {
        self.fuel.replace(self.fuel.get().saturating_sub(1)) == 0
    }
}

#[cfg(test)]
pub(crate) fn isolated_engine(config: Config) -> Engine {
    Engine::new(NodeId::default(), config, Rc::<Isolated>::default(), START)
}

impl Harness {
    /// An empty engine.
    pub fn new(compat: Compat, seed: u64) -> Self {
        let mut config = Config::default();
        (config.encodings.compat, config.encodings.seed) = (compat, seed);
        Self::start(config, None).expect("the default settings go together")
    }

    /// An empty engine with the settings in the text of a redis.conf. `include` is refused, and the
    /// paths and addresses in the text are never opened.
    pub fn configured(text: &[u8]) -> Result<Self, String> {
        let mut config = Config::default();
        Loader::text_alone(&mut config, text)?;
        Self::start(config, None)
    }

    /// As [`Self::configured`], started from files in memory, which it goes on to write.
    pub fn over_files(text: &[u8], files: Files) -> Result<Self, String> {
        let mut config = Config::default();
        Loader::text_alone(&mut config, text)?;
        config.snapshots.dir = Some(Default::default());
        let mut harness = Self::start(config, Some(MemoryDisk::new(files)))?;
        harness.host.fuel.set(SCRIPT_FUEL);
        harness.engine.load_at_start().map_err(|error| error.to_string())?;
        Ok(harness)
    }

    fn start(mut config: Config, disk: Option<MemoryDisk>) -> Result<Self, String> {
        config.finish()?;
        let host = Rc::new(Isolated { disk, ..Isolated::default() });
        Ok(Self {
            engine: Engine::new(NodeId::default(), config, host.clone(), START),
            host,
            now: START,
        })
    }

    /// Adds a client.
    pub fn connect(&mut self) -> Client {
        let (address, local_address) = ("127.0.0.1:1".into(), "127.0.0.1:6379".into());
        Client(self.engine.connect(Peer { address, local_address, ..Peer::default() }))
    }

    /// Ends a client's connection. The client is not to be used again.
    pub fn disconnect(&mut self, client: Client) {
        self.engine.disconnect(client.0);
    }

    /// Gives the engine bytes from a client.
    pub fn send(&mut self, client: Client, bytes: &[u8]) {
        self.host.fuel.set(SCRIPT_FUEL);
        self.engine.receive(client.0, bytes);
    }

    /// Moves a client's output to the end of `into`.
    pub fn receive(&mut self, client: Client, into: &mut Vec<u8>) {
        self.engine.flush_file();
        while self.engine.sessions.poll_flushable().is_some() {}
        while let output @ [_, ..] = self.engine.sessions.output(client.0) {
            into.extend_from_slice(output);
            self.engine.sent(client.0, output.len());
        }
    }

    /// Whether the engine has closed a client and all its output has been received.
    pub fn is_closed(&self, client: Client) -> bool {
        self.engine.sessions.is_finished(client.0)
    }

    /// Whether a client's requests are held up, as by a blocking command or `CLIENT PAUSE`.
    pub fn is_waiting(&self, client: Client) -> bool {
        self.engine.sessions.is_waiting(client.0)
    }

    /// The keys and function libraries, as an RDB file.
    pub fn snapshot(&self) -> Vec<u8> {
        self.engine.snapshot()
    }

    /// Replaces the keys and function libraries with those in an RDB file.
    pub fn load_snapshot(&mut self, bytes: &[u8]) -> Result<(), String> {
        self.host.fuel.set(SCRIPT_FUEL);
        self.engine.load_snapshot(bytes).map_err(|error| error.to_string())
    }

    /// Moves the time on, and does everything that falls due.
    pub fn advance(&mut self, millis: u32) {
        self.now += i64::from(millis) * 1000;
        self.engine.set_time(self.now);
        self.engine.catch_up();
    }

    /// Panics unless every structure's invariants hold and the memory count is right.
    pub fn check(&self) {
        self.engine.check();
    }
}

impl std::fmt::Debug for Harness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Harness").field("now", &self.now).finish_non_exhaustive()
    }
}
