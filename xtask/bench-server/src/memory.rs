//! Resident bytes for an item, and for one large value.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use bench_report::{Row, Sample};

use crate::connection::{VALUE, key};
use crate::contender::Contender;
use crate::{Bench, interleave};

const ITEMS: usize = 1_000_000;
const BATCH: usize = 500;
/// For the server to finish resizing its tables, and to trim its buffers.
const SETTLING: Duration = Duration::from_millis(500);
/// The most that the mean of our cost over the leaner peer's should be.
const TARGET: f64 = 0.9;
/// The most that our peak for one large value should be, over the leaner peer's.
const LARGE_VALUE_TARGET: f64 = 1.1;

struct Shape {
    name: &'static str,
    /// The command that adds the item of this number.
    add: fn(usize) -> String,
    /// The command that counts the items.
    count: &'static str,
}

const SHAPES: [Shape; 6] = [
    Shape { name: "string", add: |n| format!("SET {} {VALUE}", key(n)), count: "DBSIZE" },
    Shape { name: "ttl", add: |n| format!("SET {} {VALUE} EX 3600", key(n)), count: "DBSIZE" },
    Shape { name: "counter", add: |n| format!("INCRBY {} {n}", key(n)), count: "DBSIZE" },
    Shape {
        name: "hash",
        add: |n| format!("HSET {} name user{n} visits {} plan free", key(n), n % 1000),
        count: "DBSIZE",
    },
    Shape { name: "set", add: |n| format!("SADD set {}", key(n)), count: "SCARD set" },
    Shape { name: "zset", add: |n| format!("ZADD zset {n} {}", key(n)), count: "ZCARD zset" },
];

pub fn run(bench: &mut Bench) -> Result<()> {
    let mut ratios = Vec::new();
    for shape in &SHAPES {
        let name = format!("memory/{}", shape.name);
        if bench.options.selects(&name) {
            let samples = interleave(1, &bench.contenders, |it| measure(it, shape))?;
            let row = bench.row(&name, "bytes/item", &samples).target(1.0);
            ratios.push(row.speedup().recip());
            bench.report.push(row);
        }
    }
    if ratios.len() == SHAPES.len() {
        let mean = ratios.iter().sum::<f64>() / ratios.len() as f64;
        let method = format!("we take {mean:.2} of the leaner peer's, in the mean");
        bench.report.push(Row::summary("memory", &method, mean.recip()).target(TARGET.recip()));
    }
    Ok(())
}

fn measure(contender: &Contender, shape: &Shape) -> Result<Sample> {
    let server = contender.start(&[])?;
    let mut connection = server.connect()?;
    let before = server.resident()?;
    for start in (0..ITEMS).step_by(BATCH) {
        (start..start + BATCH).for_each(|number| connection.queue(&(shape.add)(number)));
        connection.run(|_| {})?;
    }
    connection.expect(shape.count, ITEMS)?;
    thread::sleep(SETTLING);
    if !contender.is_ours {
        connection.ask("MEMORY PURGE")?;
    }
    Ok(Sample::new((server.resident()? - before) / ITEMS as f64))
}

/// Peak resident memory while one large value is written and read back.
pub fn large_value(bench: &mut Bench) -> Result<()> {
    let name = "scale/256-MiB-value";
    if !bench.options.selects(name) {
        return Ok(());
    }
    let value = "v".repeat(256 << 20);
    let samples = interleave(1, &bench.contenders, |contender| {
        let server = contender.start(&[])?;
        let mut connection = server.connect()?;
        connection.ask(&format!("SET key {value}"))?;
        ensure!(connection.ask("GET key")?.as_str() == Some(&value), "another value came back");
        Ok(Sample::new(server.peak_resident()? / f64::from(1 << 20)))
    })?;
    bench.report.push(bench.row(name, "peak MiB", &samples).target(LARGE_VALUE_TARGET.recip()));
    Ok(())
}
