//! What a client allocates and keeps resident. Each figure needs a fresh process.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::batch::{KEY, VALUE};
use crate::clients::{Handle, Job, Target};

/// One measure of a client's memory, against the server at `target`.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Memory {
    /// Where the commands go.
    pub target: Target,
    /// What to measure.
    pub measure: Measure,
}

/// What a [`Memory`] measures.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub enum Measure {
    /// Resident bytes for each of so many clients that have made one call.
    Connections(usize),
    /// Peak resident MiB while a value of so many goes out and comes back.
    LargeValue(usize),
}

impl Job for Memory {
    type Output = f64;

    fn run<C: Handle>(self) -> Result<f64> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut client = runtime.block_on(C::open(self.target))?;
        let before = kibibytes("VmRSS:")?;
        runtime.block_on(async {
            match self.measure {
                Measure::Connections(count) => {
                    let mut clients = Vec::with_capacity(count);
                    for _ in 0..count {
                        let mut client = C::open(self.target).await?;
                        ensure!(client.get_vec(KEY).await? == VALUE.as_bytes(), "a wrong reply");
                        clients.push(client);
                    }
                    Ok((kibibytes("VmRSS:")? - before) * 1024.0 / count as f64)
                }
                Measure::LargeValue(mebibytes) => {
                    let (key, len) = ("bench:large", mebibytes << 20);
                    client.set_bytes(key, &vec![7; len].into()).await?;
                    let echo = client.get_bytes(key).await?;
                    ensure!(echo.len() == len && echo.iter().all(|&it| it == 7), "a wrong reply");
                    Ok((kibibytes("VmHWM:")? - before) / 1024.0)
                }
            }
        })
    }
}

fn kibibytes(field: &str) -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}
