//! Jobs that become due later.

use std::time::Duration;

use resp_client::patterns::{Job, Queue};
use resp_client::{Client, Result};
use tokio::sync::Notify;

pub async fn demo(redis: &Client, prefix: &str) -> Result<String> {
    let (reminders, stop) = (Queue::new(redis, format!("{prefix}reminders")), Notify::new());
    reminders.push_in(&"next hour".to_owned(), Duration::from_secs(3600)).await?;
    reminders.push_in(&"soon".to_owned(), Duration::from_millis(20)).await?;
    let remind = async |job: Job<String>| -> Result<()> {
        assert_eq!(job.data, "soon");
        stop.notify_one();
        Ok(())
    };
    reminders.work(stop.notified(), remind).await?;
    assert_eq!(reminders.backlog().await?.delayed, 1);
    Ok("the job that was due ran, and the later one waits".into())
}
