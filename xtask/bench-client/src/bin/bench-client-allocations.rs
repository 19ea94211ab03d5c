//! Prints how many allocations a client makes for a `GET`, its result included.
//!
//! It is a program of its own because counting allocations slows them down.

use anyhow::{Context, Result, ensure};
use bench_client::batch::{KEY, VALUE};
use bench_client::clients::{Contender, Handle, Job, Target};

const CALLS: usize = 2000;

struct Allocations(Target);

impl Job for Allocations {
    type Output = f64;

    fn run<C: Handle>(self) -> Result<f64> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut client = runtime.block_on(C::open(self.0))?;
        let mut get_repeatedly = || {
            runtime.block_on(async {
                for _ in 0..CALLS {
                    ensure!(client.get_vec(KEY).await? == VALUE.as_bytes(), "a wrong reply");
                }
                Ok(())
            })
        };
        get_repeatedly().context("the warm-up failed")?;
        let mut result = Ok(());
        let counts = allocation_counter::measure(|| result = get_repeatedly());
        result.map(|()| counts.count_total as f64 / CALLS as f64)
    }
}

fn main() -> Result<()> {
    let order = std::env::args().nth(1).context("the benchmark gives a client and a server")?;
    let (contender, target): (Contender, Target) = serde_json::from_str(&order)?;
    println!("{}", contender.perform(target, Allocations(target))?);
    Ok(())
}
