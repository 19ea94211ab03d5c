//! A server's CPU time for a script of the kind that job queues run.

use anyhow::{Context, Result, ensure};
use bench_report::Sample;

use crate::connection::{Connection, VALUE};
use crate::contender::Running;
use crate::{Bench, interleave};

/// Numbers a job, stores it, queues it by priority, and gives its id with the job that is next.
const ADD_JOB: &str = "
local id = redis.call('INCR', KEYS[1])
redis.call('HSET', KEYS[2], id, cjson.encode({id = id, name = ARGV[1], data = ARGV[2], attempts = 0}))
redis.call('ZADD', KEYS[3], ARGV[3], id)
return {id, redis.call('ZRANGE', KEYS[3], 0, 0)[1]}";
const BATCH: usize = 100;
const PRIORITIES: usize = 10;

pub fn run(bench: &mut Bench) -> Result<()> {
    if !bench.options.selects("scripts") {
        return Ok(());
    }
    let servers = bench.contenders.iter().map(|it| it.start(&[])).collect::<Result<Vec<_>>>()?;
    let jobs = bench.scaled(50_000);
    let samples = interleave(bench.options.rounds(), &servers, |server| measure(server, jobs))?;
    bench.report.push(bench.row("scripts", "ns/script", &samples).target(1.0));
    Ok(())
}

fn measure(server: &Running, jobs: usize) -> Result<Sample> {
    let mut connection = server.connect()?;
    connection.ask("FLUSHALL SYNC")?;
    let sha = connection.ask_words(&["SCRIPT", "LOAD", ADD_JOB])?;
    let sha = sha.as_str().context("no SHA-1")?;

    let (before, mut answered, mut wrong) = (server.cpu_time(), 0, 0);
    for start in (0..jobs).step_by(BATCH) {
        for priority in (start..start + BATCH).map(|number| number % PRIORITIES) {
            connection.queue(&format!("EVALSHA {sha} 3 id jobs waiting mail {VALUE} {priority}"));
        }
        connection.run(|reply| {
            answered += 1;
            // The first job has the best priority, and the id that sorts first.
            let reply = reply.to_value();
            let is_right = matches!(reply.as_slice(), Some([id, next])
                if id.as_integer() == Some(answered) && next.as_str() == Some("1"));
            wrong += usize::from(!is_right);
        })?;
    }
    let time = server.cpu_time() - before;
    ensure!(wrong == 0, "{wrong} scripts gave a wrong reply");
    check_queue(&mut connection, jobs)?;
    Ok(Sample::per_operation(time, jobs))
}

fn check_queue(connection: &mut Connection, jobs: usize) -> Result<()> {
    connection.expect("HLEN jobs", jobs)?;
    connection.expect("ZCOUNT waiting 0 0", jobs / PRIORITIES)?;
    connection.expect("ZCARD waiting", jobs)?;
    let job = connection.ask(&format!("HGET jobs {jobs}"))?;
    let fields = job.as_str().and_then(|job| job.strip_prefix('{')?.strip_suffix('}'));
    // Lua decides the order of the fields.
    let mut fields = Vec::from_iter(fields.unwrap_or_default().split(','));
    fields.sort_unstable();
    let expected = format!(r#""attempts":0,"data":"{VALUE}","id":{jobs},"name":"mail""#);
    ensure!(fields.join(",") == expected, "the last job is {job}");
    Ok(())
}
