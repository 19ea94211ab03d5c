//! `cargo xtask interop`: other people's clients and job queues, unchanged, against our server.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use real_servers::{Process, target_dir};

use crate::servers::{Choice, Subject};
use crate::shell::{Run, command, root};
use crate::workspace::{Profile, Workspace};

const TIME_LIMIT: Duration = Duration::from_secs(300);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The applications to run [default: all]
    applications: Vec<Application>,
    #[command(flatten)]
    server: Choice,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Application {
    RedisPy,
    NodeRedis,
    RedisRs,
    Bullmq,
    Rq,
    Celery,
    DjangoCache,
    RedisPyFailover,
    IoredisFailover,
    RedisRsFailover,
}

impl Application {
    fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().to_owned()
    }

    /// Installs it if need be, and gives the command that runs its tests.
    fn tests(self) -> Result<Command> {
        match self {
            Self::RedisPy => python("unittest --verbose test_redis_py"),
            Self::NodeRedis => node("node-redis.test.js"),
            Self::RedisRs => {
                Ok(Command::new(Workspace::load()?.build("interop-redis-rs", Profile::Debug)?))
            }
            Self::Bullmq => node("bullmq.test.js"),
            Self::Rq => python("unittest --verbose test_rq"),
            Self::Celery => python("unittest --verbose test_celery"),
            Self::DjangoCache => python("unittest --verbose test_django_cache"),
            Self::RedisPyFailover => python("unittest --verbose test_failover"),
            Self::IoredisFailover => node("ioredis-failover.test.js"),
            Self::RedisRsFailover => {
                let plain = Workspace::load()?.build("interop-redis-rs", Profile::Debug)?;
                Ok(Command::new(plain.with_file_name("interop-redis-rs-failover")))
            }
        }
    }

    /// The deployments to run it against, each a name and our server's options for it. With none
    /// it is a lone server.
    fn deployments(self) -> &'static [Option<(&'static str, &'static str)>] {
        match self {
            Self::RedisPyFailover | Self::IoredisFailover | Self::RedisRsFailover => &[
                Some(("cluster", "--cluster 3 --replicas 1")),
                Some(("sentinel", "--sentinels 3 --replicas 1")),
            ],
            _ => &[None],
        }
    }

    /// The protocols to run a client in. The frameworks choose their own.
    fn protocols(self) -> &'static [Option<&'static str>] {
        match self {
            Self::RedisPy
            | Self::NodeRedis
            | Self::RedisRs
            | Self::RedisPyFailover
            | Self::RedisRsFailover => &[Some("2"), Some("3")],
            _ => &[None],
        }
    }
}

/// Runs each application against a fresh server, and shows the output of those that fail.
pub fn run(args: &Args) -> Result<()> {
    let subject = args.server.prepare()?;
    let chosen = &args.applications;
    let applications = if chosen.is_empty() { Application::value_variants() } else { chosen };
    let logs = install_dir().join("logs");
    fs::create_dir_all(&logs)?;

    let mut failed = Vec::new();
    for application in applications {
        let mut tests = application.tests()?;
        let deployments = application.deployments().iter();
        for (deployment, protocol) in deployments
            .flat_map(|it| application.protocols().iter().map(move |protocol| (it, protocol)))
        {
            let mut name = application.name();
            name.extend(deployment.map(|(kind, _)| format!("-{kind}")));
            if deployment.is_some() && !subject.is_ours() {
                println!("{name:<36}left out: only our server takes MINI");
                continue;
            }
            if let Some(protocol) = protocol {
                tests.env("RESP", protocol);
                name += &format!("-resp{protocol}");
            }
            let log = logs.join(&name).with_extension("log");
            if let Err(error) = run_tests(&subject, deployment.map(|it| it.1), &mut tests, &log) {
                print!("{}", String::from_utf8_lossy(&fs::read(&log)?));
                println!("{name:<36}FAILED on {}: {error:#}", subject.name);
                failed.push(name);
            } else {
                println!("{name:<36}passed on {}", subject.name);
            }
        }
    }
    ensure!(failed.is_empty(), "{} failed; the logs are in {}", failed.join(", "), logs.display());
    Ok(())
}

fn run_tests(
    subject: &Subject,
    deployment: Option<&str>,
    tests: &mut Command,
    log: &Path,
) -> Result<()> {
    let log = File::create(log)?;
    let mut server = match deployment {
        Some(options) => subject.start_with(&format!("{options} --enable-control-command yes"))?,
        None => subject.start()?,
    };
    tests.env("REDIS_URL", format!("redis://{}", server.addr()));
    if deployment.is_some() {
        let printed = server.log_until("Control: ")?;
        let urls = printed.split_ascii_whitespace().filter(|word| word.contains("://"));
        tests.envs(["REDIS_URL", "CONTROL_URL"].into_iter().zip(urls));
    }
    tests.stdout(log.try_clone()?).stderr(log);
    let status = Process::spawn(tests)?.wait_for(TIME_LIMIT);
    ensure!(server.exit_status().is_none(), "the server ended:\n{}", server.log()?);
    ensure!(status.is_some(), "not done after {TIME_LIMIT:?}");
    ensure!(status.is_some_and(|status| status.success()), "its output is above");
    Ok(())
}

/// Checks the format, the lints and the types of the Python and JavaScript tests.
pub fn lint() -> Result<()> {
    python("ruff format --check")?.run()?;
    python("ruff check")?.run()?;
    python("mypy")?.run()?;
    node("node_modules/.bin/biome ci --error-on-warnings")?.run()?;
    node("node_modules/.bin/tsc")?.run()
}

fn install_dir() -> PathBuf {
    target_dir().join("interop")
}

/// A command that runs a module in the virtual environment, which is installed if need be.
fn python(module_and_args: &str) -> Result<Command> {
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
/// Node looks for packages beside a script, so the scripts are copied to them.
fn node(script_and_args: &str) -> Result<Command> {
    let sources = root().join("xtask/interop/node");
    let project = install_dir().join("node");
    fs::create_dir_all(&project)?;
    command("cp", "-R").arg(sources.join(".")).arg(&project).read()?;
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
