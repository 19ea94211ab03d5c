//! A work queue that tries a failed job again, and stops gracefully.

use std::cell::Cell;
use std::time::Duration;

use resp_client::patterns::{Job, Queue};
use resp_client::{Client, Result};
use tokio::sync::Notify;

pub async fn demo(redis: &Client, prefix: &str) -> Result<String> {
    let mails = Queue::new(redis, format!("{prefix}mails")).concurrency(4);
    let mails = mails.retry_delay(Duration::from_millis(10));
    for number in 0..40 {
        mails.push(&number).await?;
    }
    let (sent, stop) = (Cell::new(0), Notify::new());
    let send = async |job: Job<u32>| {
        if (job.data, job.deliveries) == (7, 1) {
            return Err("the mail server is busy");
        }
        if sent.replace(sent.get() + 1) == 39 {
            stop.notify_one();
        }
        Ok(())
    };
    mails.work(stop.notified(), send).await?;
    assert_eq!((sent.get(), mails.backlog().await?.queued), (40, 0));
    Ok("4 workers did 40 jobs once each, one of them at its second try".into())
}
