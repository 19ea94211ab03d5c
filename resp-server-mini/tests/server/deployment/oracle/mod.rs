//! One set of scenarios, played on real servers and on ours. What clients see of each must be its
//! transcript, which `cargo xtask record oracle` takes from the real ones.

mod cluster;
mod replicas;
mod sentinel;
mod stage;

use std::{env, fs};

use self::stage::{Shape, Stage};

fn play(name: &str, shape: Shape, scenario: fn(&mut Stage)) {
    let path = format!(
        "{}/tests/server/deployment/oracle/transcripts/{name}.txt",
        env!("CARGO_MANIFEST_DIR")
    );
    let transcript = |mut stage: Stage| {
        scenario(&mut stage);
        stage.transcript
    };
    let real = Stage::real(shape).map(transcript);
    if let (Some(real), Some(_)) = (&real, env::var_os("RECORD")) {
        fs::write(&path, real).expect("the transcript is written");
    }
    let recorded = fs::read_to_string(&path).expect("a transcript");
    for (who, seen) in [("Redis", real), ("ours", Some(transcript(Stage::ours(shape))))] {
        let Some(seen) = seen else { continue };
        let pairs = seen.lines().zip(recorded.lines()).filter(|(seen, recorded)| seen != recorded);
        let differences =
            String::from_iter(pairs.map(|(seen, recorded)| format!("- {recorded}\n+ {seen}\n")));
        assert!(seen == recorded, "{who} differs from {name}.txt:\n{differences}");
    }
}
