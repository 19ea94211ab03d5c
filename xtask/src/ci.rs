//! `cargo xtask ci`.

use anyhow::Result;

use crate::shell::{Run, cargo, command};
use crate::workspace::Workspace;
use crate::{api, languages, package, test};

/// Runs every check, the quick ones first, and stops at the first that fails.
pub fn run() -> Result<()> {
    let workspace = Workspace::load()?;
    cargo("fmt --all --check").run()?;
    command("shellcheck", ".ci/run").run()?;
    languages::lint()?;
    clippy("--workspace --all-targets --all-features")?;
    build_docs(&workspace)?;
    api::check(&workspace)?;
    build_each_feature_alone(&workspace)?;
    cargo("test --package bench-report").run()?;
    test::run()?;
    package::run(&package::Args { debug: true, test: true })
}

fn clippy(selection: &str) -> Result<()> {
    cargo(&format!("clippy --locked {selection} -- --deny warnings")).run()
}

fn build_docs(workspace: &Workspace) -> Result<()> {
    let mut docs = cargo("doc --no-deps --all-features");
    for package in workspace.tested_packages() {
        docs.args(["--package", &package.name]);
    }
    docs.env("RUSTDOCFLAGS", "--deny warnings").run()
}

fn build_each_feature_alone(workspace: &Workspace) -> Result<()> {
    for package in workspace.tested_packages().filter(|package| package.features().count() > 0) {
        let bare = format!("--package {} --no-default-features", package.name);
        clippy(&bare)?;
        package
            .features()
            .try_for_each(|feature| clippy(&format!("{bare} --features {feature}")))?;
    }
    Ok(())
}
