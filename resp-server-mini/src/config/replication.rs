//! The settings of replication.

#[derive(Clone, Debug)]
pub(crate) struct Replication {
    /// `repl-backlog-size`
    pub(crate) backlog_size: usize,
    /// `repl-ping-replica-period`, in real time. Only replicas outside the deployment need pings.
    pub(crate) ping_seconds: u64,
    /// `repl-timeout`
    pub(crate) timeout_seconds: i64,
    /// `min-replicas-to-write`
    pub(crate) min_replicas: usize,
    /// `min-replicas-max-lag`, or 0 to need no replicas.
    pub(crate) max_lag_seconds: i64,
    /// `replica-read-only`
    pub(crate) is_read_only: bool,
    /// `replica-serve-stale-data`
    pub(crate) serves_stale_data: bool,
    /// `replica-priority`. Sentinels promote the lowest, and never one of 0.
    pub(crate) priority: u64,
    /// `replica-announce-ip`
    pub(crate) announced_host: Option<String>,
}

impl Default for Replication {
    fn default() -> Self {
        Self {
            backlog_size: 1 << 20,
            ping_seconds: 10,
            timeout_seconds: 60,
            min_replicas: 0,
            max_lag_seconds: 10,
            is_read_only: true,
            serves_stale_data: true,
            priority: 100,
            announced_host: None,
        }
    }
}
