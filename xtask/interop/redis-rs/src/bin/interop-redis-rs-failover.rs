//! The cluster and Sentinel clients of redis-rs, through failovers of the deployment at `REDIS_URL`.

use std::error::Error;
use std::time::Duration;
use std::{env, thread};

use redis::cluster::ClusterClient;
use redis::sentinel::{SentinelClient, SentinelServerType};
use redis::{Client, Commands, RedisResult};

fn main() -> Result<(), Box<dyn Error>> {
    let (url, protocol) = (env::var("REDIS_URL")?, env::var("RESP")?);
    let (scheme, place) = url.split_once("://").ok_or("REDIS_URL is no URL")?;
    let (seeds, service) = place.split_once('/').unwrap_or((place, ""));
    let seeds =
        Vec::from_iter(seeds.split(',').map(|seed| format!("redis://{seed}?protocol={protocol}")));
    if scheme == "redis+cluster" {
        // Its blocking connection only ever dials a dead primary again, and never asks for another.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut connection = runtime.block_on(ClusterClient::new(seeds)?.get_async_connection())?;
        let incr = redis::Cmd::incr("count", 1);
        lives_through_failovers(|| runtime.block_on(incr.query_async(&mut connection)))
    } else {
        // This client asks the sentinels for each new connection.
        let mut client =
            SentinelClient::build(seeds, service.into(), None, SentinelServerType::Master)?;
        lives_through_failovers(|| client.get_connection()?.incr("count", 1))
    }
}

fn lives_through_failovers(
    mut count: impl FnMut() -> RedisResult<i64>,
) -> Result<(), Box<dyn Error>> {
    let mut control = Client::open(env::var("CONTROL_URL")?)?.get_connection()?;
    let mut mini = |words: &[&str]| redis::cmd("MINI").arg(words).query::<String>(&mut control);
    // A client may report the failover before it follows it.
    let mut count = || {
        let mut attempts =
            (0..100).map(|_| count().inspect_err(|_| thread::sleep(Duration::from_millis(100))));
        attempts.find_map(Result::ok)
    };
    assert_eq!(count(), Some(1));

    let first = mini(&["PRIMARY", "count"])?;
    mini(&["NODE", &first, "STOP"])?;
    mini(&["CLOCK", "ADVANCE", "31000"])?;
    assert_eq!(count(), Some(2));

    mini(&["NODE", &first, "RESTART", "WITHOUT-DATA"])?;
    mini(&["CLOCK", "ADVANCE", "11000"])?;
    assert_eq!(mini(&["NODE", &first, "FAIL-OVER"])?, first);
    assert_eq!(count(), Some(3));
    assert_eq!(mini(&["NODE", &first, "RUN", "GET", "count"])?, "3");
    Ok(())
}
