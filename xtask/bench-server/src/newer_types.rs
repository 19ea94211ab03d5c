//! A server's CPU time for the commands of arrays, Bloom filters, JSON and vector sets.

use std::env;

use anyhow::{Result, ensure};
use bench_report::Sample;

use crate::connection::{VALUE, key};
use crate::contender::Running;
use crate::{Bench, interleave};

const DOCUMENT: &str = r#"{"id":1234,"name":"Ada","active":true,"score":98.5,"tags":["tea","jam"],"address":{"city":"London","zip":"N1"}}"#;
const DIMENSIONS: usize = 384;
const BATCH: usize = 100;

/// A command for each number.
type Commands = fn(usize) -> String;

struct Load {
    name: &'static str,
    /// Redis has it only with RedisJSON and RedisBloom.
    needs_modules: bool,
    filling: (usize, Commands),
    measured: (usize, Commands),
    target: f64,
}

const SET_VALUE: Commands = |number| format!("ARSET array {} {VALUE}", scattered(number, 100_000));
const SET_DOCUMENT: Commands =
    |number| format!("JSON.SET {} $ {DOCUMENT}", key(scattered(number, 10_000)));
const ADD_ITEM: Commands = |number| format!("BF.ADD filter {}", key(number));

const LOADS: [Load; 6] = [
    Load {
        name: "arset",
        needs_modules: false,
        filling: (100_000, SET_VALUE),
        measured: (300_000, SET_VALUE),
        target: 1.0,
    },
    Load {
        name: "arget",
        needs_modules: false,
        filling: (100_000, SET_VALUE),
        measured: (300_000, |number| format!("ARGET array {}", scattered(number, 100_000))),
        target: 1.0,
    },
    Load {
        name: "json.set",
        needs_modules: true,
        filling: (10_000, SET_DOCUMENT),
        measured: (100_000, SET_DOCUMENT),
        target: 1.0,
    },
    Load {
        name: "json.get",
        needs_modules: true,
        filling: (10_000, SET_DOCUMENT),
        measured: (100_000, |number| format!("JSON.GET {} $", key(scattered(number, 10_000)))),
        target: 1.0,
    },
    Load {
        name: "bf.add",
        needs_modules: true,
        filling: (1, |_| "BF.RESERVE filter 0.01 5000000".into()),
        measured: (300_000, ADD_ITEM),
        target: 1.0,
    },
    // Redis searches a graph, and may miss a member. Ours reads every vector.
    Load {
        name: "vsim",
        needs_modules: false,
        filling: (10_000, |number| format!("VADD vectors {} {number}", vector(number))),
        measured: (500, |number| format!("VSIM vectors {} NOTHREAD", vector(10_000 + number))),
        target: 0.2,
    },
];

/// Each of `count` places once in `count` numbers, far apart.
fn scattered(number: usize, count: usize) -> usize {
    number * 7919 % count
}

/// Near one of a hundred centres, as the embeddings of texts on a hundred topics are.
fn vector(number: usize) -> String {
    let [mut centre, mut own] =
        [number % 100, 100 + number].map(|it| fastrand::Rng::with_seed(it as u64));
    let parts = (0..DIMENSIONS).map(|_| format!(" {}", centre.i32(-100..=100) + own.i32(-60..=60)));
    format!("VALUES {DIMENSIONS}{}", String::from_iter(parts))
}

pub fn run(bench: &mut Bench) -> Result<()> {
    let modules = env::var_os("REAL_SERVER_MODULES").unwrap_or_default();
    let paths = Vec::from_iter(
        env::split_paths(&modules).filter_map(|it| it.into_os_string().into_string().ok()),
    );
    let loading = Vec::from_iter(
        paths.iter().filter(|it| !it.is_empty()).flat_map(|it| ["--loadmodule", it]),
    );
    for load in LOADS {
        let name = format!("types/{}", load.name);
        if !bench.options.selects(&name) {
            continue;
        } else if load.needs_modules && loading.is_empty() {
            eprintln!("left out: {name}, since REAL_SERVER_MODULES is not set");
            continue;
        }
        let mut servers = Vec::new();
        for contender in bench.ours_and_redis() {
            let server = contender.start(if contender.is_ours { &[] } else { &loading })?;
            send(&server, 0..load.filling.0, load.filling.1)?;
            servers.push((server, std::cell::Cell::new(0)));
        }
        let count = bench.scaled(load.measured.0);
        let samples = interleave(bench.options.rounds(), &servers, |(server, sent)| {
            let (first, before) = (sent.replace(sent.get() + count), server.cpu_time());
            send(server, first..first + count, load.measured.1)?;
            Ok(Sample::per_operation(server.cpu_time() - before, count))
        })?;
        bench.report.push(bench.row(&name, "ns/command", &samples).target(load.target));
    }
    Ok(())
}

fn send(server: &Running, mut numbers: std::ops::Range<usize>, command: Commands) -> Result<()> {
    let (mut connection, mut misses) = (server.connect()?, 0);
    while !numbers.is_empty() {
        numbers.by_ref().take(BATCH).for_each(|number| connection.queue(&command(number)));
        connection.run(|reply| misses += usize::from(reply.is_null()))?;
    }
    ensure!(misses == 0, "{misses} commands found nothing");
    Ok(())
}
