//! `cargo xtask test` and `cargo xtask record`.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use real_servers::{Kind, in_ci};

use crate::servers;
use crate::shell::{Run, cargo, command};
use crate::workspace::Workspace;

/// Runs every test that this machine can run, and says which it could not.
pub fn run() -> Result<()> {
    let mut left_out = Vec::new();
    for kind in Kind::ALL {
        if let Err(cause) = servers::provide(kind) {
            left_out.push(format!("the tests against {kind}: {cause:#}"));
        }
    }
    let tls = can_build_tls();
    if !tls {
        let cause = "pkg-config does not find OpenSSL's headers (libssl-dev or openssl-devel)";
        left_out.push(format!("the `tls` features: {cause}"));
    }
    ensure!(left_out.is_empty() || !in_ci(), "CI may not leave out\n  {}", left_out.join("\n  "));

    let mut tests = cargo("test --no-fail-fast");
    for package in Workspace::load()?.tested_packages() {
        tests.args(["--package", &package.name]);
        for feature in package.features().filter(|feature| tls || !package.needs_tls(feature)) {
            tests.arg(format!("--features={}/{feature}", package.name));
        }
    }
    let outcome = tests.run();
    for what in left_out {
        eprintln!("left out: {what}");
    }
    outcome
}

/// native-tls uses the system's own library on macOS, and OpenSSL elsewhere.
fn can_build_tls() -> bool {
    cfg!(target_os = "macos")
        || env::var_os("OPENSSL_DIR").is_some()
        || command("pkg-config", "--exists openssl").works()
}

/// Runs the tests in the mode that rewrites the transcripts and the table of commands.
pub fn record(files: &[PathBuf]) -> Result<()> {
    Kind::ALL.into_iter().try_for_each(|kind| servers::provide(kind).map(drop))?;
    let mut tests = cargo("test --package resp-server-mini --test transcripts --test server --");
    for file in files {
        tests.arg(file.file_stem().with_context(|| format!("{} is no file", file.display()))?);
    }
    tests.env("RECORD", "1").run()
}
