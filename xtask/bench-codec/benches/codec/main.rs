//! The codec beside its peers: `cargo xtask bench codec`.
//!
//! Cost is the thread's CPU time. Criterion measures each contender and tracks it from run to run;
//! the ratios come from further rounds in which the contenders take turns.

mod decode;
mod encode;
mod hiredis;
mod input;
mod workload;

use bench_report::{Core, Options, Report, Row};
use clap::Parser;

use crate::hiredis::Hiredis;
use crate::workload::{Bench, Workload};

#[derive(Parser)]
struct Args {
    #[command(flatten)]
    options: Options,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> anyhow::Result<()> {
    let mut bench = Bench::new(Args::parse().options);
    let hiredis =
        Hiredis::load().inspect_err(|cause| println!("hiredis is left out: {cause:#}")).ok();
    Core::Client.pin();

    let mut rows = Vec::from_iter(bench.measure(decode::requests()).map(|row| row.target(2.5)));
    rows.extend(with_mean(&mut bench, "decode", 2.0, decode::replies(hiredis.as_ref())));
    rows.extend(with_mean(&mut bench, "encode", 1.0, vec![encode::requests(), encode::replies()]));
    rows.extend(bench.measure(decode::scaling()));

    let mut report = Report::new("codec");
    rows.into_iter().for_each(|row| report.push(row));
    Ok(report.write()?)
}

/// The rows of those parts that were chosen and, if all were, their geometric mean.
fn with_mean(bench: &mut Bench, name: &str, target: f64, parts: Vec<Workload<'_>>) -> Vec<Row> {
    let all = parts.len();
    let mut rows: Vec<Row> = parts.into_iter().filter_map(|part| bench.measure(part)).collect();
    if rows.len() == all {
        rows.push(Row::geometric_mean(name, &rows).target(target));
    }
    rows
}
