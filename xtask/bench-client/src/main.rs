//! `cargo xtask bench client`. The rows and their methods are in docs/performance.md.

mod build_time;
mod rows;
mod servers;

use std::env::current_exe;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use bench_client::batch::{BATCH, Batch, Floor, KEY, LIST, VALUE};
use bench_client::clients::{Contender, Handle, Job, Target};
use bench_client::load::{Load, Measured};
use bench_client::memory::{Measure, Memory};
use bench_report::{Core, Options, Report, Row, Sample, interleave, process_cpu_time};
use clap::Parser;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::rows::LoadRow;
use self::servers::{Link, Servers};

const P99: &str = "p99 µs";
const CPU: &str = "ns of CPU";

#[derive(Debug, Parser)]
struct Args {
    #[command(flatten)]
    options: Options,
    /// Take one sample for the benchmark that started this process, and print it
    #[arg(long, hide = true)]
    order: Option<String>,
}

/// A sample that is taken in a fresh process.
#[derive(Debug, Deserialize, Serialize)]
enum Order {
    Load(Contender, Load),
    Memory(Contender, Memory),
}

impl Order {
    fn give<T: DeserializeOwned>(&self, servers: &Servers) -> Result<T> {
        let mut command = Command::new(current_exe()?);
        command.env("SSL_CERT_FILE", servers.certificate());
        let output = output_of(command.arg("--order").arg(serde_json::to_string(self)?))?;
        Ok(serde_json::from_str(&output)?)
    }

    fn carry_out(self) -> Result<String> {
        Ok(match self {
            Self::Load(client, load) => serde_json::to_string(&client.perform(load.target, load)?)?,
            Self::Memory(client, memory) => client.perform(memory.target, memory)?.to_string(),
        })
    }
}

/// One timed run of a batch.
#[derive(Clone, Copy)]
struct BatchRun {
    target: Target,
    batch: Batch,
    calls: usize,
}

impl BatchRun {
    /// Warms up, and measures. `call` makes so many calls.
    fn sample(self, mut call: impl FnMut(usize) -> Result<()>) -> Result<Sample> {
        call(self.calls / 10)?;
        let (cpu, start) = (process_cpu_time(), Instant::now());
        call(self.calls)?;
        let (cpu, wall) = (process_cpu_time() - cpu, start.elapsed());
        let commands = self.calls * self.batch.commands();
        let rate = commands as f64 / wall.as_secs_f64();
        Ok(Sample::per_operation(wall, commands)
            .with("commands/s", rate)
            .with(CPU, cpu.as_nanos() as f64 / commands as f64))
    }
}

impl Job for BatchRun {
    type Output = Sample;

    fn run<C: Handle>(self) -> Result<Sample> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let client = runtime.block_on(C::open(self.target))?;
        self.sample(|calls| {
            runtime.block_on(runtime.spawn(self.batch.run(client.clone(), calls)))?
        })
    }
}

struct Bench {
    options: Options,
    report: Report,
}

impl Bench {
    fn scaled(&self, full: usize) -> usize {
        if self.options.quick { full / 4 } else { full }
    }

    /// Each load has servers of its own, which no earlier one has left its keys on.
    fn load(&mut self, spec: LoadRow) -> Result<()> {
        let servers = Servers::start(spec.link)?;
        let LoadRow { tasks, size, uses_vecs, has_two_workers, .. } = spec;
        let (duration, count) = spec.samples();
        let load = Load {
            target: servers.target,
            servers: servers.all.iter().map(|server| server.pid()).collect(),
            tasks,
            size,
            uses_vecs,
            has_two_workers,
            duration,
        };
        let sample = |&contender: &Contender| {
            let Measured { commands, wall, cpu, server_cpu, p99 } =
                Order::Load(contender, load.clone()).give(&servers)?;
            Ok(Sample::per_operation(wall, commands)
                .with("commands/s", commands as f64 / wall.as_secs_f64())
                .with(P99, p99.as_secs_f64() * 1e6)
                .with(CPU, cpu.as_nanos() as f64 / commands as f64)
                .with("server busy %", 100.0 * server_cpu.div_duration_f64(wall)))
        };
        let core = if has_two_workers { Core::TwoWorkers } else { Core::Client };
        let rounds = count * self.options.rounds();
        let samples = core.run(|| interleave(rounds, &Contender::ALL, sample));
        let (speed, cpu) = spec.targets();
        let row = row(&spec.name(), "ns a command", samples)?.target(speed);
        self.report.push(row.figure_target(P99, speed).figure_target(CPU, cpu));
        Ok(())
    }

    fn batch(&mut self, servers: &Servers, batch: Batch, cpu_target: f64) -> Result<()> {
        let run = BatchRun { target: servers.target, batch, calls: self.scaled(batch.calls()) };
        let turns: Vec<_> = Contender::ALL.map(Some).into_iter().chain([None]).collect();
        let sample = |&turn: &Option<Contender>| match turn {
            Some(contender) => contender.perform(run.target, run),
            None => {
                let mut floor = Floor::open(servers.all[0].addr(), batch)?;
                run.sample(|calls| floor.run(calls))
            }
        };
        let samples = Core::Client.run(|| interleave(3 * self.options.rounds(), &turns, sample));
        let row = row(batch.name(), "ns a command", samples)?.target(1.0);
        self.report.push(row.figure_target(CPU, cpu_target));
        Ok(())
    }

    /// Adds a row that is measured once and has no target, if it is selected.
    fn once(
        &mut self,
        name: &str,
        unit: &str,
        measure: impl Fn(Contender) -> Result<Sample>,
    ) -> Result<()> {
        if self.options.selects(name) {
            let samples = interleave(1, &Contender::ALL, |&contender| measure(contender));
            self.report.push(row(name, unit, samples)?);
        }
        Ok(())
    }
}

/// `samples` are in the order of the contenders, and then perhaps the floor's.
fn row(name: &str, unit: &str, samples: Vec<Vec<Result<Sample>>>) -> Result<Row> {
    samples.into_iter().enumerate().try_fold(Row::new(name, unit), |row, (index, samples)| {
        let samples = samples.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(match Contender::ALL.get(index) {
            Some(ours @ Contender::RespClient) => row.ours(ours.name(), &samples),
            Some(peer) => row.peer(peer.name(), &samples),
            None => row.reference("bare socket", &samples),
        })
    })
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn main() -> Result<()> {
    let Args { options, order } = Args::parse();
    if let Some(order) = order {
        println!("{}", serde_json::from_str::<Order>(&order)?.carry_out()?);
        return Ok(());
    }
    rlimit::increase_nofile_limit(u64::MAX)?;
    let mut bench = Bench { options, report: Report::new("client") };
    for spec in LoadRow::all() {
        if bench.options.selects(&spec.name()) {
            bench.load(spec)?;
        }
    }

    let servers = Servers::start(Link::Loopback)?;
    let target = servers.target;
    servers.all[0].query(["SET", KEY, VALUE]);
    servers.all[0].query(["RPUSH", LIST].into_iter().chain([VALUE; BATCH]));
    for (batch, speedup) in [(Batch::Pipeline, 2.2), (Batch::LargeReply, 1.3)] {
        if bench.options.selects(batch.name()) {
            bench.batch(&servers, batch, speedup)?;
        }
    }
    bench.once("allocations", "for a GET", |contender| {
        let mut counter = Command::new(current_exe()?.with_file_name("bench-client-allocations"));
        let count = output_of(counter.arg(serde_json::to_string(&(contender, target))?))?;
        Ok(Sample::new(count.trim().parse()?))
    })?;
    for (name, unit, measure) in [
        ("connections", "resident bytes a client", Measure::Connections(bench.scaled(5000))),
        ("large-value", "peak resident MiB", Measure::LargeValue(bench.scaled(256))),
    ] {
        bench.once(name, unit, |contender| {
            Order::Memory(contender, Memory { target, measure }).give(&servers).map(Sample::new)
        })?;
    }
    if !bench.options.quick {
        bench.once("build", "seconds", build_time::measure)?;
    }
    Ok(bench.report.write()?)
}
