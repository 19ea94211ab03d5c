//! `cargo xtask package`: the server as a wheel and as an npm package.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use real_servers::target_dir;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::languages::{NPM_PACKAGE, PYTHON_PACKAGE, install_dir, node, python};
use crate::shell::{Run, cargo, command, root};
use crate::workspace::Workspace;

const NAME: &str = "resp-server-mini";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Pack the debug build
    #[arg(long)]
    pub debug: bool,
    /// Then install each in an empty folder, and run its tests and its README's examples there
    #[arg(long)]
    pub test: bool,
}

/// Builds both for this machine's platform, into `target/packages`.
pub fn run(args: &Args) -> Result<()> {
    let out = target_dir().join("packages");
    let _ = fs::remove_dir_all(&out);
    fs::create_dir_all(&out)?;
    let (flag, folder) = if args.debug { ("", "debug") } else { ("--release", "release") };

    let mut maturin = python(&format!("maturin build --locked {flag} --out"))?;
    maturin.arg(&out).current_dir(root().join(PYTHON_PACKAGE)).run()?;
    cargo(&format!("build --locked {flag} --package {NAME} --features tls")).run()?;
    pack_npm(&Workspace::load()?.target_directory.join(folder).join(NAME), &out)?;

    if args.test {
        test_wheel(&built(&out, "whl")?)?;
        test_npm(&built(&out, "tgz")?)?;
    }
    println!("packages: {}", out.display());
    Ok(())
}

fn pack_npm(program: &Path, out: &Path) -> Result<()> {
    node("node_modules/.bin/tsc --project package")?.run()?;
    let package = install_dir().join("node/package");
    fs::create_dir(package.join("bin"))?;
    fs::copy(program, package.join("bin").join(NAME))?;
    for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(root().join(NAME).join(licence), package.join(licence))?;
    }
    let mut manifest = read_json(&package.join("package.json"))?;
    manifest["version"] = json!(env!("CARGO_PKG_VERSION"));
    // npm then refuses it on a platform that cannot run its program.
    manifest["os"] = json!([OS.replace("macos", "darwin").replace("windows", "win32")]);
    manifest["cpu"] = json!([ARCH.replace("x86_64", "x64").replace("aarch64", "arm64")]);
    fs::write(package.join("package.json"), format!("{manifest:#}\n"))?;
    command("npm", "pack --silent --pack-destination").arg(out).current_dir(package).run()
}

fn read_json(path: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

fn built(out: &Path, extension: &str) -> Result<PathBuf> {
    let mut paths = fs::read_dir(out)?.flatten().map(|entry| entry.path());
    let found = paths.find(|path| path.extension().is_some_and(|it| it == extension));
    found.with_context(|| format!("no .{extension} was built"))
}

fn test_wheel(wheel: &Path) -> Result<()> {
    let user = User::new(PYTHON_PACKAGE, "tests/test_package.py", ("python", "test_readme.py"))?;
    user.command("python3", "-m venv venv").run()?;
    let python = user.0.path().join("venv/bin/python");
    user.command(&python, "-m pip install --quiet --disable-pip-version-check pytest redis")
        .arg(wheel)
        .arg("--constraint")
        .arg(root().join("xtask/interop/python/requirements.txt"))
        .run()?;
    user.command(&python, "-m pytest --quiet test_package.py test_readme.py").run()
}

fn test_npm(tarball: &Path) -> Result<()> {
    let user = User::new(NPM_PACKAGE, "test/package.test.mjs", ("js", "readme.test.mjs"))?;
    let pinned = read_json(&root().join("xtask/interop/node/package.json"))?;
    let manifest = json!({ "dependencies": { "ioredis": pinned["dependencies"]["ioredis"] } });
    fs::write(user.0.path().join("package.json"), manifest.to_string())?;
    user.command("npm", "install --silent --ignore-scripts --no-audit").arg(tarball).run()?;
    user.command("node", "--test package.test.mjs readme.test.mjs").run()?;
    user.command("npx", &format!("--no -- {NAME} --version")).run()
}

/// A user's project, outside the checkout.
struct User(TempDir);

impl User {
    /// It has a package's test file, and a file of the examples of one language in its README.
    fn new(package: &str, tests: &str, (language, examples_file): (&str, &str)) -> Result<Self> {
        let (folder, package) = (TempDir::with_prefix("package-user-")?, root().join(package));
        let name = Path::new(tests).file_name().context("a file of tests")?;
        fs::copy(package.join(tests), folder.path().join(name))?;
        let (readme, fence) =
            (fs::read_to_string(package.join("README.md"))?, format!("```{language}\n"));
        let examples = readme.split(&fence).skip(1).filter_map(|rest| rest.split("```").next());
        fs::write(folder.path().join(examples_file), Vec::from_iter(examples).join("\n\n"))?;
        Ok(Self(folder))
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>, words: &str) -> Command {
        let mut command = command(program, words);
        command.current_dir(&self.0);
        command
    }
}
