//! A server's CPU time for a command, under valkey-benchmark.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use bench_report::{Row, Sample};

use crate::contender::Running;
use crate::{Bench, interleave};

const KEYS: usize = 200_000;

#[derive(Clone, Copy)]
struct Load {
    /// The name of a test of valkey-benchmark's, and of its command.
    command: &'static str,
    connections: usize,
    depth: usize,
    requests: usize,
}

pub fn pipelined(bench: &mut Bench) -> Result<()> {
    let (commands, mut parts) =
        (["set", "get", "incr", "lpush", "hset", "sadd", "zadd"], Vec::new());
    for command in commands {
        let load = Load { command, connections: 50, depth: 32, requests: bench.scaled(300_000) };
        if let Some(row) =
            compare(bench, &format!("pipelined/{command}"), load, bench.options.rounds())?
        {
            bench.report.push(row.clone());
            parts.push(row);
        }
    }
    if parts.len() == commands.len() {
        bench.report.push(Row::geometric_mean("pipelined", &parts).target(2.0));
    }
    Ok(())
}

pub fn unpipelined(bench: &mut Bench) -> Result<()> {
    let load = Load { command: "get", connections: 50, depth: 1, requests: bench.scaled(60_000) };
    if let Some(row) = compare(bench, "unpipelined", load, bench.options.rounds())? {
        bench.report.push(row.target(1.0));
    }
    Ok(())
}

pub fn connections(bench: &mut Bench) -> Result<()> {
    let load = Load { command: "get", connections: 5000, depth: 1, requests: 50_000 };
    if let Some(row) = compare(bench, "scale/5000-connections", load, 3)? {
        bench.report.push(row);
    }
    Ok(())
}

/// The row, if it is selected.
fn compare(bench: &Bench, name: &str, load: Load, rounds: usize) -> Result<Option<Row>> {
    if !bench.options.selects(name) {
        return Ok(None);
    }
    let command = if load.command == "get" { "set" } else { load.command };
    let filling = Load { command, connections: 1, depth: 32, requests: KEYS };
    let mut servers = Vec::new();
    for contender in &bench.contenders {
        let server = contender.start(&[])?;
        filling.run(bench, &server, &["--sequential"])?;
        servers.push(server);
    }
    let samples = interleave(rounds, &servers, |server| load.measure(bench, server))?;
    Ok(Some(bench.row(name, "ns/command", &samples)))
}

impl Load {
    /// Gives valkey-benchmark's report.
    fn run(self, bench: &Bench, server: &Running, options: &[&str]) -> Result<String> {
        let Self { command, connections, depth, requests } = self;
        let port = server.port();
        let arguments = format!(
            "-h 127.0.0.1 -p {port} -t {command} -c {connections} -P {depth} -n {requests} \
             -r {KEYS} -d 32 --csv"
        );
        let output = Command::new(&bench.valkey_benchmark)
            .args(arguments.split(' '))
            .args(options)
            .output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "valkey-benchmark failed: {complaint}");
        Ok(String::from_utf8(output.stdout)?)
    }

    fn measure(self, bench: &Bench, server: &Running) -> Result<Sample> {
        let mut connection = server.connect()?;
        // The list would otherwise grow from round to round.
        connection.ask("DEL mylist")?;
        connection.ask("CONFIG RESETSTAT")?;
        let before = server.cpu_time();
        let report = self.run(bench, server, &[])?;
        let time = server.cpu_time() - before;

        let info = connection.ask("INFO all")?;
        let calls = self.checked_calls(info.as_str().unwrap_or_default())?;
        Ok(Sample::per_operation(time, calls)
            .with("commands/s", column(&report, "rps")?)
            .with("p99 ms", column(&report, "p99_latency_ms")?)
            .with("peak MiB", server.peak_resident()? / f64::from(1 << 20)))
    }

    /// How often the server ran the command, if that was often enough and with no error or miss.
    fn checked_calls(self, info: &str) -> Result<usize> {
        let prefix = format!("cmdstat_{}:calls=", self.command);
        let stats = info.lines().find_map(|line| line.strip_prefix(&prefix)?.split_once(','));
        let (calls, rest) = stats.with_context(|| format!("{} never ran", self.command))?;
        let calls: usize = calls.parse()?;
        ensure!(calls >= self.requests, "only {calls} of {} commands ran", self.requests);
        ensure!(rest.contains("rejected_calls=0,failed_calls=0"), "some commands failed: {rest}");
        ensure!(info.lines().any(|line| line == "keyspace_misses:0"), "some keys were missing");
        Ok(calls)
    }
}

/// A figure of a report, which is a header and one line.
fn column(csv: &str, name: &str) -> Result<f64> {
    let mut lines = csv.lines().map(|line| line.split(',').map(|cell| cell.trim_matches('"')));
    let mut cells = lines.next().into_iter().flatten().zip(lines.next().into_iter().flatten());
    let (_, figure) = cells.find(|&(title, _)| title == name).context("no such column")?;
    Ok(figure.parse()?)
}
