//! redis-rs, with no delay, no timers and a long queue.

use anyhow::Result;
use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::io::tcp::TcpSettings;
use redis::{AsyncCommands, AsyncConnectionConfig, IntoConnectionInfo, Pipeline};

use super::{Handle, Target};

pub(super) type Standalone = RedisRs<MultiplexedConnection>;
pub(super) type Cluster = RedisRs<ClusterConnection>;

#[derive(Clone)]
pub(super) struct RedisRs<C>(C);

pub(super) trait Connect: ConnectionLike + Clone + Send + Sync + 'static {
    async fn connect(url: String, tcp: TcpSettings) -> Result<Self>;
}

impl Connect for MultiplexedConnection {
    async fn connect(url: String, tcp: TcpSettings) -> Result<Self> {
        let config = AsyncConnectionConfig::new()
            .set_response_timeout(None)
            .set_connection_timeout(None)
            .set_pipeline_buffer_size(1024);
        let client = redis::Client::open(url.into_connection_info()?.set_tcp_settings(tcp))?;
        Ok(client.get_multiplexed_async_connection_with_config(&config).await?)
    }
}

impl Connect for ClusterConnection {
    async fn connect(url: String, tcp: TcpSettings) -> Result<Self> {
        let builder =
            ClusterClient::builder([url]).tcp_settings(tcp).overall_response_timeout(None);
        Ok(builder.build()?.get_async_connection().await?)
    }
}

impl<C: Connect> Handle for RedisRs<C> {
    type Blob = Vec<u8>;

    async fn open(target: Target) -> Result<Self> {
        C::connect(target.url("redis"), TcpSettings::default().set_nodelay(true)).await.map(Self)
    }

    async fn set_slice(&mut self, key: &'static str, value: &[u8]) -> Result<()> {
        Ok(self.0.set(key, value).await?)
    }

    async fn get_bytes(&mut self, key: &'static str) -> Result<Vec<u8>> {
        self.get_vec(key).await
    }

    async fn get_vec(&mut self, key: &'static str) -> Result<Vec<u8>> {
        Ok(self.0.get(key).await?)
    }

    async fn get_many(&mut self, key: &'static str, count: usize) -> Result<Vec<String>> {
        let mut pipeline = Pipeline::with_capacity(count);
        for _ in 0..count {
            pipeline.get(key);
        }
        Ok(pipeline.query_async(&mut self.0).await?)
    }

    async fn list(&mut self, key: &'static str) -> Result<Vec<String>> {
        Ok(self.0.lrange(key, 0, -1).await?)
    }
}
