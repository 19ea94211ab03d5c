//! Installs the real servers, and chooses the server that a task runs against.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use real_servers::{Install, Kind, ServerBinary, target_dir};

use crate::shell::{Run, command};
use crate::workspace::{Profile, Workspace};

const OURS: &str = "resp-server-mini";

/// Finds a real server, or else installs it under `target/servers`.
pub fn provide(kind: Kind) -> Result<Install> {
    if let Some(install) = kind.find() {
        return Ok(install);
    }
    ensure!(
        command("micromamba", "--version").works(),
        "{kind} is not on PATH, and neither is micromamba, which could install it"
    );
    let package = match kind {
        Kind::Redis8 => "redis-server=8.8.0",
        Kind::Redis7_4 => "redis-server=7.4.7",
        Kind::Redis7_2 => "redis-server=7.2.11",
        Kind::Redis6 => "redis-server=6.2.6",
        Kind::Valkey9 => "valkey-server=9.1.0",
    };
    command("micromamba", "create --yes --quiet --override-channels --channel conda-forge")
        .args([package, "--prefix"])
        .arg(target_dir().join("servers").join(kind.name()))
        .run()
        .with_context(|| format!("cannot install {kind}"))?;
    kind.find().with_context(|| format!("{package} was installed, but its server does not run"))
}

/// The server that a task runs against: our release build, unless an option says otherwise.
#[derive(Debug, clap::Args)]
pub struct Choice {
    /// Use our debug build
    #[arg(long)]
    debug: bool,
    /// Use a real server in place of ours
    #[arg(long, value_name = "SERVER", conflicts_with = "debug", value_parser = kind_by_name())]
    real: Option<Kind>,
}

fn kind_by_name() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::ALL.map(Kind::name)).try_map(|name| {
        Kind::ALL.into_iter().find(|kind| kind.name() == name).context("no such server")
    })
}

impl Choice {
    /// Builds or installs the chosen server.
    pub fn prepare(&self) -> Result<Subject> {
        if let Some(kind) = self.real {
            let program = provide(kind)?.server();
            return Ok(Subject { name: kind.name(), program, args: &["--save", ""] });
        }
        let name = OURS;
        let profile = if self.debug { Profile::Debug } else { Profile::Release };
        Ok(Subject { name, program: Workspace::load()?.build(name, profile)?, args: &[] })
    }
}

/// A server that is ready to be started.
#[derive(Debug)]
pub struct Subject {
    pub name: &'static str,
    pub program: PathBuf,
    args: &'static [&'static str],
}

impl Subject {
    pub fn start(&self) -> Result<ServerBinary> {
        self.start_with("")
    }

    pub fn start_with(&self, options: &str) -> Result<ServerBinary> {
        let args = Vec::from_iter(self.args.iter().copied().chain(options.split_whitespace()));
        Ok(ServerBinary::start(&self.program, &args)?)
    }

    pub fn is_ours(&self) -> bool {
        self.name == OURS
    }
}
