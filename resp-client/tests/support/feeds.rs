//! A follower and a consumer of one stream, which read in the background as a worker would.

#![allow(dead_code, reason = "each test target uses a part of it")]

use std::sync::{Arc, Mutex};

use futures_util::{Stream, StreamExt};
use resp_client::types::{StreamEntry, StreamPosition};
use resp_client::{Client, Error, Result};
use tokio::task::JoinSet;

use crate::waiting::soon;

type Fields = Vec<(String, String)>;

pub struct Feeds {
    key: &'static str,
    logs: [Arc<Mutex<Log>>; 2],
    _tasks: JoinSet<()>,
}

#[derive(Default)]
struct Log {
    texts: Vec<String>,
    errors: Vec<Error>,
    has_ended: bool,
}

impl Feeds {
    /// The consumer creates its group, which is named `workers`.
    pub fn start(redis: &Client, key: &'static str) -> Self {
        let (logs, mut tasks) = (<[Arc<Mutex<Log>>; 2]>::default(), JoinSet::new());
        let consumer = redis.consume(key, "workers", "me").create_group(StreamPosition::Start);
        tasks.spawn(record(redis.follow(key, StreamPosition::Start), logs[0].clone()));
        tasks.spawn(record(consumer, logs[1].clone()));
        Self { key, logs, _tasks: tasks }
    }

    /// Adds an entry through `writer`, and waits until both have yielded it.
    pub async fn deliver(&self, writer: &Client, text: &str) {
        writer.xadd(self.key, ("text", text)).await.unwrap();
        self.until_both("the entry comes", |log| log.texts.iter().any(|it| it == text)).await;
    }

    /// Waits until both have yielded an error with this code.
    pub async fn report(&self, code: &str) {
        let has_code = |log: &Log| log.errors.iter().any(|it| it.code() == Some(code));
        self.until_both("the error is yielded", has_code).await;
    }

    pub fn errors(&self) -> Vec<Error> {
        self.logs.iter().flat_map(|log| log.lock().unwrap().errors.clone()).collect()
    }

    async fn until_both(&self, what: &str, holds: impl Fn(&Log) -> bool) {
        let is_done = |log: &Arc<Mutex<Log>>| {
            let log = log.lock().unwrap();
            assert!(!log.has_ended, "a feed ended after {:?}", log.errors.last());
            holds(&log)
        };
        soon(what, async || self.logs.iter().all(is_done)).await;
    }
}

async fn record(
    mut feed: impl Stream<Item = Result<StreamEntry<Fields>>> + Unpin,
    log: Arc<Mutex<Log>>,
) {
    while let Some(item) = feed.next().await {
        let mut log = log.lock().unwrap();
        match item {
            Ok(entry) => log.texts.extend(entry.fields.into_iter().map(|(_, text)| text)),
            Err(error) => log.errors.push(error),
        }
    }
    log.lock().unwrap().has_ended = true;
}
