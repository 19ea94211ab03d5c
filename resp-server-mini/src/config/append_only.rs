//! The settings of the append-only file.

use super::syntax::OneOf;

#[derive(Clone, Debug)]
pub(crate) struct AppendOnly {
    /// `appendonly`
    pub(crate) is_enabled: bool,
    /// `appenddirname`, a folder in `dir`.
    pub(crate) folder_name: String,
    /// `appendfilename`, with which the name of every part starts.
    pub(crate) file_name: String,
    /// `appendfsync`
    pub(crate) fsync: Fsync,
    /// `auto-aof-rewrite-percentage`, or 0 for never.
    pub(crate) rewrite_growth_percent: u64,
    /// `auto-aof-rewrite-min-size`
    pub(crate) rewrite_min_size: usize,
    /// `aof-load-truncated`
    pub(crate) loads_truncated: bool,
}

/// When the system is made to put what has been written on the disk.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fsync {
    /// Ahead of each reply.
    Always,
    EverySecond,
    /// Only at a rewrite and at the shutdown.
    Never,
}

pub(super) const FSYNC: OneOf<Fsync> =
    OneOf(&[("everysec", Fsync::EverySecond), ("always", Fsync::Always), ("no", Fsync::Never)]);

impl Default for AppendOnly {
    fn default() -> Self {
        Self {
            is_enabled: false,
            folder_name: "appendonlydir".into(),
            file_name: "appendonly.aof".into(),
            fsync: Fsync::EverySecond,
            rewrite_growth_percent: 100,
            rewrite_min_size: 64 << 20,
            loads_truncated: true,
        }
    }
}
