//! `cargo xtask interop`: other people's clients and job queues, unchanged, against our server.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use real_servers::Process;

use crate::languages::{install_dir, node, python};
use crate::servers::{Choice, Subject};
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
