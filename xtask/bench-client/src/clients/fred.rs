//! fred, with no delay and long writes.

use anyhow::Result;
use fred::clients::Client;
use fred::interfaces::{ClientLike, KeysInterface, ListInterface};
use fred::prelude::{Builder, Config};
use fred::types::Key;
use resp_client::Bytes;

use super::{Handle, Target};

impl Handle for Client {
    type Blob = Bytes;

    async fn open(target: Target) -> Result<Self> {
        let client = Builder::from_config(Config::from_url(&target.url("redis-cluster"))?)
            .with_connection_config(|connection| connection.tcp.nodelay = Some(true))
            .with_performance_config(|performance| performance.max_feed_count = 1024)
            .build()?;
        client.init().await?;
        Ok(client)
    }

    async fn set_bytes(&mut self, key: &'static str, value: &Bytes) -> Result<()> {
        Ok(self.set(Key::from_static_str(key), value.clone(), None, None, false).await?)
    }

    async fn set_slice(&mut self, key: &'static str, value: &[u8]) -> Result<()> {
        Ok(self.set(Key::from_static_str(key), value, None, None, false).await?)
    }

    async fn get_bytes(&mut self, key: &'static str) -> Result<Bytes> {
        Ok(self.get(Key::from_static_str(key)).await?)
    }

    async fn get_vec(&mut self, key: &'static str) -> Result<Vec<u8>> {
        Ok(self.get_bytes(key).await?.into())
    }

    async fn get_many(&mut self, key: &'static str, count: usize) -> Result<Vec<String>> {
        let pipeline = self.pipeline();
        for _ in 0..count {
            let () = pipeline.get(Key::from_static_str(key)).await?;
        }
        Ok(pipeline.all().await?)
    }

    async fn list(&mut self, key: &'static str) -> Result<Vec<String>> {
        Ok(self.lrange(Key::from_static_str(key), 0, -1).await?)
    }
}
