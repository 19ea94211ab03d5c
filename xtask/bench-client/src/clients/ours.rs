//! Our client, with its defaults.

use anyhow::Result;
use resp_client::{Bytes, Client, cmd};

use super::{Handle, Target};

impl Handle for Client {
    type Blob = Bytes;

    async fn open(target: Target) -> Result<Self> {
        Ok(Self::connect(target.url("redis+cluster")).await?)
    }

    async fn set_bytes(&mut self, key: &'static str, value: &Bytes) -> Result<()> {
        Ok(Self::set(self, key, value).await?)
    }

    async fn set_slice(&mut self, key: &'static str, value: &[u8]) -> Result<()> {
        Ok(Self::set(self, key, value).await?)
    }

    async fn get_bytes(&mut self, key: &'static str) -> Result<Bytes> {
        Ok(Self::get(self, key).await?)
    }

    async fn get_vec(&mut self, key: &'static str) -> Result<Vec<u8>> {
        Ok(Self::get(self, key).await?)
    }

    async fn get_many(&mut self, key: &'static str, count: usize) -> Result<Vec<String>> {
        Ok(self.pipeline((0..count).map(|_| cmd::get(key))).await?)
    }

    async fn list(&mut self, key: &'static str) -> Result<Vec<String>> {
        Ok(Self::lrange(self, key, ..).await?)
    }
}
