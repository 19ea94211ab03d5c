//! `cargo xtask bench`. Each area is a package of its own, so that only it builds the peers.

use anyhow::Result;
use real_servers::Kind;

use crate::servers;
use crate::shell::{Run, cargo, command};
use crate::workspace::{Profile, Workspace};

#[derive(Debug, clap::Args)]
pub struct Args {
    area: Area,
    /// For the area's benchmark: names of rows to run, and `--quick` for rough figures
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    rest: Vec<String>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Area {
    Codec,
    Client,
    Server,
    Simulation,
}

pub fn run(args: &Args) -> Result<()> {
    let build = |package| Workspace::load()?.build(package, Profile::Release);
    let mut benchmark = match args.area {
        Area::Codec => cargo("bench --package bench-codec --"),
        Area::Client => {
            servers::provide(Kind::Redis8)?;
            command(build("bench-client")?, "")
        }
        Area::Simulation => {
            cargo("run --package simulate --profile simulate -- --jobs 1 --runs 1000")
        }
        Area::Server => {
            servers::provide(Kind::Redis8)?;
            servers::provide(Kind::Valkey9)?;
            let mut benchmark = command(build("bench-server")?, "--server");
            benchmark.arg(build("resp-server-mini")?);
            benchmark
        }
    };
    benchmark.args(&args.rest).run()
}
