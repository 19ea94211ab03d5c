//! Limits that count from an earlier moment: a cached reply's age, and a blocking command's wait.

use std::net::SocketAddr;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use resp_client::types::Wait;
use resp_client::{Builder, Client, Value, cmd};
use tokio::time::sleep;

use crate::millis;
use crate::network::{Network, Script, Step};

fn builder(script: impl Script) -> Builder {
    Client::builder("redis://192.0.2.1").environment(Network::new(script).environment(&[]))
}

/// Every key holds the time in milliseconds, and no change is ever announced.
struct Stopwatch;

impl Script for Stopwatch {
    fn answer(&mut self, _: SocketAddr, words: &[&str], now: Duration) -> Step {
        Step::Reply(match words[0] {
            "GET" => Value::bulk(now.as_millis().to_string()),
            "PTTL" => Value::Integer(-1),
            _ => Value::simple("OK"),
        })
    }
}

#[tokio::test(start_paused = true)]
async fn a_cached_reply_is_served_until_the_chosen_age_and_no_longer() {
    for (setting, age) in [(None, 10_000), (Some(300), 300), (Some(60_000), 60_000)] {
        let mut builder = builder(Stopwatch).cache(1 << 16);
        if let Some(setting) = setting {
            builder = builder.cache_max_age(millis(setting));
        }
        let redis = builder.connect().await.unwrap();
        let mut seen = Vec::new();
        for pause in [0, age - 1, 1] {
            sleep(millis(pause)).await;
            seen.push(redis.get::<u64>("time").await.unwrap());
        }
        assert_eq!(seen, [0, 0, age]);
    }
}

/// Holds the first command for a while and refuses it, as a primary that is demoted does.
struct Demoted {
    after: Option<Duration>,
    heard: Sender<String>,
}

impl Script for Demoted {
    fn answer(&mut self, _: SocketAddr, words: &[&str], _: Duration) -> Step {
        self.heard.send(words.join(" ")).unwrap();
        let refusal = Step::Reply(Value::error("UNBLOCKED force unblock from blocking operation"));
        match self.after.take() {
            Some(pause) => Step::After(pause, Box::new(refusal)),
            None => Step::Reply(Value::Null),
        }
    }
}

/// The two forms in which `call` reaches a server that refuses the first after so long.
async fn attempts(
    after: u64,
    call: impl AsyncFnOnce(&Client) -> resp_client::Result<()>,
) -> String {
    let (heard, commands) = channel();
    let builder = builder(Demoted { after: Some(millis(after)), heard });
    call(&builder.connect().await.unwrap()).await.unwrap();
    Vec::from_iter(commands.try_iter()).join(", then ")
}

#[tokio::test(start_paused = true)]
async fn a_blocking_command_that_is_sent_again_gets_only_what_is_left_of_its_wait() {
    let pop = |wait: Wait| cmd::blpop::<String, String>("jobs", wait);
    let five = Wait::from(millis(5000));
    let typed = attempts(3000, async |redis| redis.run(pop(five)).await.map(drop)).await;
    assert_eq!(typed, "BLPOP jobs 5, then BLPOP jobs 2");
    let batch = attempts(3000, async |redis| redis.pipeline([pop(five)]).await.map(drop)).await;
    assert_eq!(batch, typed);
    let raw = attempts(3000, async |redis| redis.raw("XREAD BLOCK 5000 STREAMS s 0").await).await;
    assert_eq!(raw, "XREAD BLOCK 5000 STREAMS s 0, then XREAD BLOCK 2000 STREAMS s 0");

    // To the server, a wait of zero is an endless one, and to Redis 6.2 so is 0.001.
    let spent = attempts(6000, async |redis| redis.run(pop(five)).await.map(drop)).await;
    assert_eq!(spent, "BLPOP jobs 5, then BLPOP jobs 0.0011");
    let endless = attempts(3000, async |redis| redis.run(pop(Wait::FOREVER)).await.map(drop)).await;
    assert_eq!(endless, "BLPOP jobs 0, then BLPOP jobs 0");
}
