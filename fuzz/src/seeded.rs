//! A short run of every target, with the same inputs each time.

use std::path::Path;
use std::{fs, thread};

use fastrand::Rng;
use resp_codec::Quoted;

use crate::Target;

/// That of a main thread, which is where libFuzzer runs a body. Deeply nested JSON in a script
/// needs it in a debug build.
const STACK: usize = 8 << 20;

macro_rules! targets {
    ($($name:ident: $runs:literal of $target:ident;)*) => {$(
        #[test]
        fn $name() {
            let run = || run(stringify!($name), crate::$target, $runs);
            let thread = thread::Builder::new().name(stringify!($name).into()).stack_size(STACK);
            assert!(thread.spawn(run).unwrap().join().is_ok());
        }
    )*};
}

targets! {
    decoder: 5000 of DECODER;
    round_trip: 3000 of ROUND_TRIP;
    engine_bytes: 300 of ENGINE_BYTES;
    engine_commands: 500 of ENGINE_COMMANDS;
    structures: 50 of STRUCTURES;
    snapshot: 200 of SNAPSHOT;
    append_only: 200 of APPEND_ONLY;
    config: 200 of CONFIG;
    json_path: 500 of JSON_PATH;
    vector_filter: 500 of VECTOR_FILTER;
    client: 500 of CLIENT;
    topology: 500 of TOPOLOGY;
    end_to_end: 100 of END_TO_END;
}

fn run(name: &str, target: Target, runs: u64) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("regressions").join(name);
    let saved = folder.exists().then(|| fs::read_dir(folder).unwrap()).into_iter().flatten();
    let saved = saved.map(|entry| fs::read(entry.unwrap().path()).unwrap());
    for input in saved.chain((0..runs).map(|seed| (target.generate)(&mut Rng::with_seed(seed)))) {
        let outcome = std::panic::catch_unwind(|| target.run(&input));
        assert!(outcome.is_ok(), "{name} failed on {}", Quoted::new(&input));
    }
}
