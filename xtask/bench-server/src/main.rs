//! `cargo xtask bench server`. The rows and their methods are in docs/performance.md.

mod cache;
mod connection;
mod contender;
mod cpu;
mod failover;
mod memory;
mod newer_types;
mod scale;
mod scripts;
mod startup;

use std::path::PathBuf;

use anyhow::{Context, Result};
use bench_report::{Core, Options, Report, Row, Sample};
use clap::Parser;
use real_servers::Kind;

use self::contender::Contender;

#[derive(Debug, Parser)]
struct Args {
    /// Our server's release binary
    #[arg(long)]
    server: PathBuf,
    #[command(flatten)]
    options: Options,
}

/// What every row needs, and where it goes.
struct Bench {
    options: Options,
    /// Ours, Redis and Valkey.
    contenders: [Contender; 3],
    valkey_benchmark: PathBuf,
    report: Report,
}

impl Bench {
    fn ours_and_redis(&self) -> &[Contender] {
        &self.contenders[..2]
    }

    /// `full`, or a tenth of it for rough figures.
    fn scaled(&self, full: usize) -> usize {
        if self.options.quick { full / 10 } else { full }
    }

    /// A row of `samples`, which are in the order of the contenders.
    fn row(&self, name: &str, unit: &str, samples: &[Vec<Sample>]) -> Row {
        let ours = Row::new(name, unit).ours(self.contenders[0].name, &samples[0]);
        let peers = self.contenders.iter().zip(samples).skip(1);
        peers.fold(ours, |row, (peer, samples)| row.peer(peer.name, samples))
    }
}

/// [`bench_report::interleave`] for a measurement that may fail.
fn interleave<C>(
    rounds: usize,
    contenders: &[C],
    measure: impl FnMut(&C) -> Result<Sample>,
) -> Result<Vec<Vec<Sample>>> {
    let results = bench_report::interleave(rounds, contenders, measure);
    results.into_iter().map(|samples| samples.into_iter().collect()).collect()
}

fn main() -> Result<()> {
    let Args { server, options } = Args::parse();
    rlimit::increase_nofile_limit(u64::MAX)?;
    let find = |kind: Kind| kind.find().with_context(|| format!("{kind} is not installed"));
    let (redis, valkey) = (find(Kind::Redis8)?, find(Kind::Valkey9)?);
    let contenders = [
        Contender::ours(server.canonicalize()?),
        Contender::peer(Kind::Redis8.name(), redis.server()),
        Contender::peer(Kind::Valkey9.name(), valkey.server()),
    ];
    let (valkey_benchmark, report) = (valkey.benchmark(), Report::new("server"));
    let mut bench = Bench { options, contenders, valkey_benchmark, report };

    type Run = fn(&mut Bench) -> Result<()>;
    let pinned: &[Run] = &[
        cpu::pipelined,
        cpu::unpipelined,
        scripts::run,
        newer_types::run,
        memory::run,
        cache::run,
        scale::run,
        cpu::connections,
        memory::large_value,
    ];
    Core::Client.run(|| pinned.iter().try_for_each(|run| run(&mut bench)))?;
    startup::run(&mut bench)?;
    failover::run(&mut bench)?;
    Ok(bench.report.write()?)
}
