//! What each client costs to build, as the only dependency of an empty program.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use bench_client::clients::Contender;
use bench_report::Sample;

use crate::output_of;

/// A clean debug build, with default features and those needed for tokio.
pub fn measure(contender: Contender) -> Result<Sample> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let dependency = match contender {
        Contender::RespClient => format!("resp-client.path = {:?}", root.join("resp-client")),
        Contender::RedisRs => r#"redis = { version = "1", features = ["tokio-comp"] }"#.into(),
        Contender::Fred => r#"fred = "10""#.into(),
        Contender::Rustis => r#"rustis = "0.27""#.into(),
    };
    let dir = tempfile::tempdir()?;
    let manifest = "[package]\nname = \"user\"\nedition = \"2024\"\n[dependencies]\n";
    fs::write(dir.path().join("Cargo.toml"), format!("{manifest}{dependency}\n"))?;
    fs::copy(root.join("Cargo.lock"), dir.path().join("Cargo.lock"))?;
    fs::create_dir(dir.path().join("src"))?;
    fs::write(dir.path().join("src/main.rs"), "fn main() {}\n")?;

    let cargo = |args: &str| {
        let mut command = Command::new(env!("CARGO"));
        // Cargo would build ours incrementally, since it comes from a path and not a registry.
        command.env("CARGO_TARGET_DIR", dir.path().join("target")).env("CARGO_INCREMENTAL", "0");
        output_of(command.args(args.split(' ')).current_dir(&dir))
    };
    // This also downloads, which is not timed.
    let tree = cargo("tree --edges normal,build --prefix none --no-dedupe")?;
    let crates = tree.lines().collect::<HashSet<_>>().len() - 1;
    let start = Instant::now();
    cargo("build")?;
    Ok(Sample::new(start.elapsed().as_secs_f64()).with("crates", crates as f64))
}
