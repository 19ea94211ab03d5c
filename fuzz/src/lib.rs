//! The bodies of the fuzz targets. Each takes any bytes, and panics if it finds a fault.
//!
//! `cargo xtask fuzz` runs them under libFuzzer. This crate's tests run them without it, on
//! seeded inputs and on those in `regressions/`.
//!
//! To add one, declare it here, and give it a file in `fuzz_targets/`, a `[[bin]]` in `Cargo.toml`
//! and a line in `seeded.rs`.

mod client;
mod codec;
mod end_to_end;
mod generate;
mod runtime;
#[cfg(test)]
mod seeded;
mod server;
mod topology;

use std::time::{Duration, Instant};

use fastrand::Rng;

use self::generate::{almost_resp, noise};
use self::server::{append_only, config, engine, queries, script, snapshot};

/// Both decoders give the same frames and then the same error, however the bytes are cut.
pub const DECODER: Target = Target::new(codec::decoders, almost_resp);
/// Values, requests and serde types decode to what was encoded.
pub const ROUND_TRIP: Target = Target::new(codec::round_trip, noise);
/// The engine, given any bytes in any pieces.
pub const ENGINE_BYTES: Target =
    Target { slowest: SLOWEST_FOR_ENGINE, ..Target::new(engine::bytes, engine::generate_bytes) };
/// The engine, given commands from several clients while time passes.
pub const ENGINE_COMMANDS: Target = Target {
    edit: Some(script::edit),
    slowest: SLOWEST_FOR_ENGINE,
    ..Target::new(engine::commands, script::generate)
};
/// The server's structures that use `unsafe`, each beside a plain model.
pub const STRUCTURES: Target = Target::new(resp_server_mini::internals::exercise_structures, noise);
/// The readers of RDB files and of `RESTORE` payloads, and commands on whatever they let in.
pub const SNAPSHOT: Target = Target::new(snapshot::read, snapshot::generate);
/// The reader of the append-only file, and a restart from whatever it lets in.
pub const APPEND_ONLY: Target = Target::new(append_only::load, append_only::generate);
/// The reader of redis.conf, and an engine with whatever settings it lets in.
pub const CONFIG: Target = Target::new(config::read, config::generate);
/// Any path into a JSON document, for reading and for writing.
pub const JSON_PATH: Target = Target::new(queries::json_path, queries::generate_json_path);
/// Any filter of a search in a vector set.
pub const VECTOR_FILTER: Target =
    Target::new(queries::vector_filter, queries::generate_vector_filter);
/// The client, given any bytes by a server.
pub const CLIENT: Target = Target::new(client::hear, client::generate);
/// The client, told anything about a cluster's or the sentinels' nodes.
pub const TOPOLOGY: Target = Target::new(topology::believe, topology::generate);
/// Typed commands through all three crates, beside a plain model.
pub const END_TO_END: Target = Target::new(end_to_end::agree, noise);

/// Ten times the usual. A few inputs with heavy scripts would otherwise take most of a run's time.
const SLOWEST_FOR_ENGINE: Duration =
    Duration::from_millis(if cfg!(debug_assertions) { 30 } else { 3 });

/// Changes an input in a way that respects its form.
type Edit = fn(&mut Rng, &[u8]) -> Vec<u8>;

/// A body, and where its inputs come from.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    body: fn(&[u8]),
    generate: fn(&mut Rng) -> Vec<u8>,
    edit: Option<Edit>,
    /// An input that takes longer is not worth changing further.
    slowest: Duration,
}

impl Target {
    const fn new(body: fn(&[u8]), generate: fn(&mut Rng) -> Vec<u8>) -> Self {
        Self { body, generate, edit: None, slowest: Duration::MAX }
    }

    /// Panics if the input shows a fault. Says whether it is quick enough for the corpus.
    pub fn run(self, input: &[u8]) -> bool {
        let start = Instant::now();
        (self.body)(input);
        start.elapsed() <= self.slowest
    }

    /// The input to try after `input`, or `None` to leave that to libFuzzer. Some are made from
    /// nothing, so a run needs no corpus to start from.
    pub fn mutate(self, input: &[u8], seed: u32) -> Option<Vec<u8>> {
        let mut rng = Rng::with_seed(seed.into());
        match rng.u8(..16) {
            0 => Some((self.generate)(&mut rng)),
            1..4 => None,
            _ => self.edit.map(|edit| edit(&mut rng, input)),
        }
    }
}

/// Makes a program of a [`Target`]: a fuzzer under `cargo xtask fuzz`, and otherwise one that runs the
/// files named on its command line.
#[macro_export]
macro_rules! entry_point {
    ($target:path) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(|input: &[u8]| -> libfuzzer_sys::Corpus {
            use libfuzzer_sys::Corpus::{Keep, Reject};
            if $target.run(input) { Keep } else { Reject }
        });

        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], len: usize, max_len: usize, seed: u32| {
            let Some(input) = $target.mutate(&buffer[..len], seed) else {
                return libfuzzer_sys::fuzzer_mutate(buffer, len, max_len);
            };
            let len = input.len().min(max_len);
            buffer[..len].copy_from_slice(&input[..len]);
            len
        });

        #[cfg(not(fuzzing))]
        fn main() -> std::io::Result<()> {
            std::env::args_os()
                .skip(1)
                .try_for_each(|path| std::fs::read(path).map(|input| _ = $target.run(&input)))
        }
    };
}
