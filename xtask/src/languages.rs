//! The tools of Python and of Node.js, at the versions that `xtask/interop` pins.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use real_servers::target_dir;

use crate::shell::{Run, command, root};

pub const PYTHON_PACKAGE: &str = "resp-server-mini/python";
pub const NPM_PACKAGE: &str = "resp-server-mini/npm";

/// Checks the format, the lints and the types of all Python, JavaScript and TypeScript.
pub fn lint() -> Result<()> {
    for check in ["ruff format --check", "ruff check", "mypy"] {
        python(check)?.run()?;
        python(check)?.current_dir(root().join(PYTHON_PACKAGE)).run()?;
    }
    node("node_modules/.bin/biome ci --error-on-warnings")?.run()?;
    node("node_modules/.bin/tsc")?.run()?;
    node("node_modules/.bin/tsc --project package --noEmit")?.run()
}

pub fn install_dir() -> PathBuf {
    target_dir().join("interop")
}

/// A command that runs a module in the virtual environment, which is installed if need be.
pub fn python(module_and_args: &str) -> Result<Command> {
    let sources = root().join("xtask/interop/python");
    let venv = install_dir().join("venv");
    let python = venv.join("bin/python");
    let requirements = sources.join("requirements.txt");
    install_unless_current(&requirements, &venv, || {
        command("python3", "-m venv --clear").arg(&venv).run()?;
        command(&python, "-m pip install --quiet --disable-pip-version-check --requirement")
            .arg(&requirements)
            .run()
    })?;
    let mut module = command(python, &format!("-m {module_and_args}"));
    module.current_dir(sources).env("PYTHONPYCACHEPREFIX", install_dir().join("pycache"));
    Ok(module)
}

/// A command that runs a script among the Node packages, which are installed if need be.
///
/// Node looks for packages beside a script, so the scripts are copied to them, and our own package
/// as `package`.
pub fn node(script_and_args: &str) -> Result<Command> {
    let sources = root().join("xtask/interop/node");
    let project = install_dir().join("node");
    fs::create_dir_all(&project)?;
    command("cp", "-R").arg(sources.join(".")).arg(&project).read()?;
    let _ = fs::remove_dir_all(project.join("package"));
    command("cp", "-R").arg(root().join(NPM_PACKAGE)).arg(project.join("package")).read()?;
    install_unless_current(&sources.join("package-lock.json"), &project, || {
        command("npm", "ci --ignore-scripts").current_dir(&project).run()
    })?;
    let mut command = command("node", script_and_args);
    command.current_dir(project);
    Ok(command)
}

/// Calls `install`, unless `dir` was last installed from the same lock file.
fn install_unless_current(lock: &Path, dir: &Path, install: impl Fn() -> Result<()>) -> Result<()> {
    let (wanted, receipt) = (fs::read(lock)?, dir.join("installed-from"));
    if fs::read(&receipt).ok().as_ref() != Some(&wanted) {
        install()?;
        fs::write(receipt, wanted)?;
    }
    Ok(())
}
