//! Tasks that share one handle, and each do one `SET` to three `GET`s on a key of their own.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bench_report::{cpu_time_of, percentile, process_cpu_time};
use resp_client::Bytes;
use serde::{Deserialize, Serialize};

use crate::clients::{Handle, Job, Target};

/// With so many tasks and values this small, reading the clock would be a good part of a
/// command's cost, so only some are timed.
const MANY_TASKS: usize = 256;
const SMALL: usize = 1 << 10;
/// Odd, so that each of a task's four commands has its turn.
const SAMPLED_EVERY: usize = 7;

/// One timed run, which a fresh process makes so that no client inherits another's heap.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Load {
    /// Where the commands go.
    pub target: Target,
    /// The process ids of the servers there.
    pub servers: Vec<u32>,
    /// The commands that are under way at once.
    pub tasks: usize,
    /// The size of each value, in bytes.
    pub size: usize,
    /// Whether values are sent from a slice and read into a `Vec`, in place of `Bytes`.
    pub uses_vecs: bool,
    /// Whether the runtime has two workers, or only the current thread.
    pub has_two_workers: bool,
    /// For how long tasks begin new commands. A quarter as much comes first, to warm up.
    pub duration: Duration,
}

/// What a [`Load`] took.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Measured {
    /// The commands of all tasks.
    pub commands: usize,
    /// Until the last task had its last reply.
    pub wall: Duration,
    /// The CPU time of the client's process.
    pub cpu: Duration,
    /// The CPU time of the servers.
    pub server_cpu: Duration,
    /// The 99th percentile of the latencies.
    pub p99: Duration,
}

impl Job for Load {
    type Output = Measured;

    fn run<C: Handle>(self) -> Result<Measured> {
        let mut builder = match self.has_two_workers {
            true => tokio::runtime::Builder::new_multi_thread(),
            false => tokio::runtime::Builder::new_current_thread(),
        };
        let runtime = builder.worker_threads(2).enable_all().build()?;
        let client = runtime.block_on(C::open(self.target))?;
        let mut noise = vec![0; self.size + self.tasks];
        fastrand::Rng::with_seed(0).fill(&mut noise);
        let noise = Bytes::from(noise);
        let server_cpu = || self.servers.iter().copied().map(cpu_time_of).sum::<Duration>();

        runtime.block_on(self.run_tasks(&client, &noise, self.duration / 4))?;
        let (start, cpu, servers_before) = (Instant::now(), process_cpu_time(), server_cpu());
        let calls = runtime.block_on(self.run_tasks(&client, &noise, self.duration))?;
        let (wall, cpu) = (start.elapsed(), process_cpu_time() - cpu);
        let server_cpu = server_cpu() - servers_before;
        let mut nanos = Vec::from_iter(calls.iter().flat_map(|it| &it.nanos).copied());
        let p99 = Duration::from_nanos(percentile(&mut nanos, 99).into());
        Ok(Measured { commands: calls.iter().map(|it| it.count).sum(), wall, cpu, server_cpu, p99 })
    }
}

impl Load {
    /// Each task's value is another part of `noise`, so that a reply to the wrong task shows.
    async fn run_tasks<C: Handle>(
        &self,
        client: &C,
        noise: &Bytes,
        duration: Duration,
    ) -> Result<Vec<Calls>> {
        let end = Instant::now() + duration;
        let is_sampled = self.tasks >= MANY_TASKS && self.size <= SMALL;
        let timed_every = if is_sampled { SAMPLED_EVERY } else { 1 };
        let spawn = |task| {
            let key = format!("bench:task:{task:05}").leak();
            let value = noise.slice(task..task + self.size);
            tokio::spawn(call_until(end, client.clone(), key, value, self.uses_vecs, timed_every))
        };
        let mut calls = Vec::new();
        for task in Vec::from_iter((0..self.tasks).map(spawn)) {
            calls.push(task.await??);
        }
        Ok(calls)
    }
}

/// What one task has done.
#[derive(Default)]
struct Calls {
    count: usize,
    /// The latencies of those that were timed.
    nanos: Vec<u32>,
}

/// Checks every reply.
async fn call_until(
    end: Instant,
    mut client: impl Handle,
    key: &'static str,
    value: Bytes,
    uses_vecs: bool,
    timed_every: usize,
) -> Result<Calls> {
    let mut calls = Calls::default();
    loop {
        let mut start = end;
        for untimed in (0..timed_every).rev() {
            if untimed == 0 {
                start = Instant::now();
            }
            match (calls.count % 4, uses_vecs) {
                (0, false) => client.set_bytes(key, &value).await?,
                (0, true) => client.set_slice(key, &value).await?,
                (_, false) => ensure!(*client.get_bytes(key).await? == *value, "a wrong reply"),
                (_, true) => ensure!(client.get_vec(key).await? == *value, "a wrong reply"),
            }
            calls.count += 1;
        }
        let now = Instant::now();
        calls.nanos.push(u32::try_from((now - start).as_nanos()).unwrap_or(u32::MAX));
        if now >= end {
            return Ok(calls);
        }
    }
}
