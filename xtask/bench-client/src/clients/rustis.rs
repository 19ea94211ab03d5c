//! rustis, with no delay, no timers and no bound on its queue.

use std::time::Duration;

use anyhow::Result;
use rustis::client::{BatchPreparedCommand, Client, IntoConfig};
use rustis::commands::{ListCommands, StringCommands};
use rustis::resp::{BulkString, RefBulkString};

use super::{Handle, Target};

impl Handle for Client {
    type Blob = BulkString;

    async fn open(target: Target) -> Result<Self> {
        let mut config = target.url("redis+cluster").into_config()?;
        (config.no_delay, config.command_timeout) = (true, Duration::ZERO);
        config.backpressure.max_queued_bytes = 0;
        Ok(Self::connect(config).await?)
    }

    async fn set_slice(&mut self, key: &'static str, value: &[u8]) -> Result<()> {
        Ok(StringCommands::set(&*self, key, RefBulkString::new(value)).await?)
    }

    async fn get_bytes(&mut self, key: &'static str) -> Result<BulkString> {
        Ok(StringCommands::get(&*self, key).await?)
    }

    async fn get_vec(&mut self, key: &'static str) -> Result<Vec<u8>> {
        Ok(self.get_bytes(key).await?.into())
    }

    async fn get_many(&mut self, key: &'static str, count: usize) -> Result<Vec<String>> {
        let mut pipeline = self.create_pipeline();
        pipeline.reserve(count);
        for _ in 0..count {
            StringCommands::get::<()>(&mut pipeline, key).queue();
        }
        Ok(pipeline.execute().await?)
    }

    async fn list(&mut self, key: &'static str) -> Result<Vec<String>> {
        Ok(ListCommands::lrange(&*self, key, 0, -1).await?)
    }
}
