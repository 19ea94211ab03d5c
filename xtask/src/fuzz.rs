//! `cargo xtask fuzz`.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::shell::{Run, cargo, command, root};

/// One input that takes this long is a finding. libFuzzer would wait 20 minutes.
const HANG_SECONDS: u32 = 60;
/// What tells libFuzzer which branches an input has taken. Stable Rust passes it on to LLVM.
const COVERAGE: &str = "--cfg fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=3 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table";
/// Lets libFuzzer see the operands of comparisons, and so guess magic numbers.
const THOROUGH: &str =
    "-Zsanitizer=address -Cdebug-assertions -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The target to run [default: each in turn]
    target: Option<String>,
    /// How long to run each target
    // libFuzzer takes 0 to mean forever.
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Add AddressSanitizer and debug assertions, which is slower and needs nightly Rust
    #[arg(long)]
    sanitize: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let mut targets = targets()?;
    if let Some(chosen) = &args.target {
        ensure!(targets.contains(chosen), "`{chosen}` is not one of {}", targets.join(", "));
        targets = vec![chosen.clone()];
    }
    let (toolchain, flags, folder) = match args.sanitize {
        true => ("+nightly", format!("{COVERAGE} {THOROUGH}"), "fuzz-sanitized"),
        false => ("", COVERAGE.into(), "fuzz"),
    };
    ensure!(
        cargo(&format!("{toolchain} --version")).works(),
        "--sanitize needs the nightly toolchain: run `rustup toolchain install nightly`"
    );
    // With a target named, build scripts are not instrumented.
    let version = command("rustc", "--version --verbose").read()?;
    let host = version.lines().find_map(|line| line.strip_prefix("host: "));
    let host = host.context("rustc names no host")?;

    for target in targets {
        let [corpus, artifacts] = ["corpus", "artifacts"].map(|it| format!("fuzz/{it}/{target}/"));
        [&corpus, &artifacts].into_iter().try_for_each(|it| fs::create_dir_all(root().join(it)))?;
        cargo(&format!("{toolchain} run --package resp-fuzz-targets --bin {target}"))
            .args(["--profile", "fuzz", "--target", host, "--target-dir"])
            .arg(real_servers::target_dir().join(folder))
            // The entropic schedule's bookkeeping would take more time than the targets do.
            .args(["--", &corpus, "-entropic=0", "-print_final_stats=1"])
            .arg(format!("-artifact_prefix={artifacts}"))
            .args([format!("-max_total_time={}", args.seconds), format!("-timeout={HANG_SECONDS}")])
            .env("RUSTFLAGS", &flags)
            .run()?;
    }
    Ok(())
}

fn targets() -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(root().join("fuzz/fuzz_targets"))? {
        names.extend(entry?.path().file_stem().map(|stem| stem.to_string_lossy().into_owned()));
    }
    names.sort();
    Ok(names)
}
