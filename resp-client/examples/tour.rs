//! A tour of the client, on the embedded server or on the one at `REDIS_URL`.
//!
//! On that one it uses only keys under a prefix of its own, and deletes them.

#[path = "recipes/book/mod.rs"]
mod book;

use std::error::Error;
use std::time::{Duration, Instant};

use resp_client::{Client, Json, cmd};
use resp_server_mini::{Cluster, Server};
use serde::{Deserialize, Serialize};
use tokio::task::JoinSet;

const TASKS: i64 = 256;
const LOAD_TIME: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Cart {
    owner: String,
    total: f64,
    items: Json<Vec<String>>,
}

/// The tour's keys.
struct Keys(String);

impl Keys {
    const NAMES: [&str; 7] = ["visits", "lock", "cart", "jobs", "hits", "balance", "load"];

    fn get(&self, name: &str) -> String {
        assert!(Self::NAMES.contains(&name), "{name} would not be cleaned up");
        format!("{}{name}", self.0)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::process::ExitCode {
    let url = std::env::var("REDIS_URL").ok().filter(|url| !url.is_empty());
    let Err(error) = run(url).await else { return std::process::ExitCode::SUCCESS };
    eprintln!("error: {error}");
    std::process::ExitCode::FAILURE
}

async fn run(url: Option<String>) -> Result<(), Box<dyn Error>> {
    let embedded;
    let redis = match url {
        Some(url) => Client::connect(url).await?,
        None => {
            embedded = Server::start()?;
            println!("Started the embedded server. Set REDIS_URL to use another.");
            Client::connect(embedded.url()).await?
        }
    };
    let keys = Keys(format!("{{tour:{:08x}}}:", fastrand::u32(..)));
    println!("Connected: {redis:?}, with keys under {}", keys.0);

    let result = tour(&redis, &keys).await;
    let deleted = redis.del(Keys::NAMES.map(|name| keys.get(name))).await;
    result?;
    println!("\nDeleted the tour's {} keys.", deleted?);
    failover().await
}

/// This part always runs on an embedded cluster, since it stops a node.
async fn failover() -> Result<(), Box<dyn Error>> {
    println!("\nA failover, in an embedded cluster");
    let start = Instant::now();
    let cluster = Cluster::builder().primaries(3).replicas(1).start()?;
    let redis = Client::connect(cluster.url()).await?;
    let old = cluster.primary_of("cart:7");
    redis.set("cart:7", "tea").await?;
    println!("  set cart:7            on {}", old.addr());

    old.stop()?;
    cluster.clock().advance(Duration::from_secs(16));
    println!("  stop it, skip 16 s    {} takes over", cluster.primary_of("cart:7").addr());
    let cart: String = redis.get("cart:7").await?;
    println!("  get cart:7            {cart:?}, {:.1?} after the cluster's start", start.elapsed());
    Ok(())
}

async fn tour(redis: &Client, keys: &Keys) -> resp_client::Result<()> {
    typed_commands(redis, keys).await?;
    batches(redis, keys).await?;
    recipes(redis).await?;
    many_callers(redis, keys).await
}

async fn recipes(redis: &Client) -> resp_client::Result<()> {
    println!("\nRecipes (`--example recipes` has all {})", book::NAMES.len());
    for name in ["cache", "fixed_window", "lock", "work_queue", "leaderboard"] {
        println!("  {name:<22}{}", book::run(redis, name).await?);
    }
    Ok(())
}

async fn typed_commands(redis: &Client, keys: &Keys) -> resp_client::Result<()> {
    println!("\nTyped commands");
    let visits = redis.incr(keys.get("visits")).await?;
    println!("  incr                  {visits}");

    let lock = || redis.set(keys.get("lock"), "token").nx().ttl(Duration::from_secs(30));
    println!("  set.nx.ttl, twice     {}, {}", lock().await?, lock().await?);
    println!("  ttl                   {:?}", redis.ttl(keys.get("lock")).await?);

    let cart = Cart { owner: "Ada".into(), total: 12.5, items: Json(vec!["tea".into()]) };
    redis.hset(keys.get("cart"), &cart).await?;
    let stored: Cart = redis.hgetall(keys.get("cart")).await?;
    assert_eq!(stored, cart);
    println!("  hset, hgetall         {stored:?}");

    if let Err(error) = redis.get::<u32>(keys.get("lock")).await {
        println!("  the wrong type        {error}");
    }

    // The pop waits on a connection of its own, so the push is not stuck behind it.
    let pop = redis.blpop::<String, String>(keys.get("jobs"), Duration::from_secs(5));
    let (job, _) = tokio::try_join!(pop, redis.rpush(keys.get("jobs"), "send mail"))?;
    println!("  blpop beside rpush    {:?}", job.map(|(_, job)| job));
    Ok(())
}

async fn batches(redis: &Client, keys: &Keys) -> resp_client::Result<()> {
    println!("\nPipelines and transactions");
    let hits = &keys.get("hits");
    let replies = redis.pipeline((cmd::incr(hits), cmd::ttl(hits), cmd::exists(hits))).await?;
    println!("  a tuple               {replies:?}");

    let start = Instant::now();
    let counts = redis.pipeline((0..10_000).map(|_| cmd::incr(hits))).await?;
    println!("  an iterator           {} replies in {:.1?}", counts.len(), start.elapsed());

    let balance = &keys.get("balance");
    redis.set(balance, 100).await?;
    let withdraw = || {
        redis.watch(balance, async |tx| {
            let amount: i64 = tx.get(balance).await?;
            tx.exec((cmd::set(balance, amount - 30),)).await
        })
    };
    tokio::try_join!(withdraw(), withdraw())?;
    println!("  two rivals in watch   100 - 30 - 30 = {}", redis.get::<i64>(balance).await?);
    Ok(())
}

async fn many_callers(redis: &Client, keys: &Keys) -> resp_client::Result<()> {
    println!("\n{TASKS} tasks on one handle");
    let (before, start) = (redis.stats(), Instant::now());
    let mut tasks = JoinSet::new();
    for _ in 0..TASKS {
        let (redis, key) = (redis.clone(), keys.get("load"));
        tasks.spawn(async move {
            let mut sent = 0;
            while start.elapsed() < LOAD_TIME {
                redis.incr(&key).await?;
                sent += 1;
            }
            Ok(sent)
        });
    }
    let sent: u64 = tasks.join_all().await.into_iter().sum::<resp_client::Result<_>>()?;
    let rate = sent as f64 / start.elapsed().as_secs_f64();
    let writes = redis.stats().batches - before.batches;
    assert_eq!(redis.get::<u64>(keys.get("load")).await?, sent);
    println!("  {sent} INCRs, none lost: {rate:.0} a second, {} to a write", sent / writes);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn it_runs_on_the_embedded_server() {
        assert_eq!(run(None).await.map_err(|error| error.to_string()), Ok(()));
    }

    #[tokio::test]
    async fn it_runs_on_real_redis_and_leaves_only_the_keys_that_it_found() {
        let Some(server) = real_servers::Kind::Redis8.start() else { return };
        server.query(["SET", "visits", "mine"]);
        run(Some(server.url())).await.unwrap();
        assert_eq!(server.query(["KEYS", "*"]), "visits");
        assert_eq!(server.query(["GET", "visits"]), "mine");
    }
}
