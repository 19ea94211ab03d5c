//! A server's settings.

mod append_only;
mod catalog;
mod clients;
mod cluster;
mod directives;
mod events;
mod layout;
mod listening;
mod load;
mod process;
mod renames;
mod replication;
mod rewrite;
mod sentinel;
mod setting;
mod snapshots;
pub(crate) mod syntax;
mod timing;
mod types;
mod users;

use std::collections::{BTreeSet, HashMap};
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};

use self::append_only::AppendOnly;
pub(crate) use self::append_only::Fsync;
pub(crate) use self::clients::{ClientLimits, OutputLimit};
use self::cluster::Cluster;
pub(crate) use self::cluster::EndpointType;
pub(crate) use self::directives::Access;
pub(crate) use self::events::Events;
use self::layout::Layout;
pub(crate) use self::layout::{MAX_NODES, Purpose};
#[cfg(feature = "tls")]
pub(crate) use self::listening::ClientCertificates;
pub(crate) use self::listening::Tls;
pub(crate) use self::load::{Loader, lines};
use self::process::Process;
pub(crate) use self::process::Shutdown;
pub(crate) use self::renames::Renames;
use self::replication::Replication;
use self::sentinel::Sentinel;
pub(crate) use self::sentinel::{Terms, is_service_name};
pub(crate) use self::setting::Setting;
use self::snapshots::Snapshots;
use self::syntax::Parsed;
pub(crate) use self::timing::LogLimits;
use self::timing::{CommandLogs, Latency};
use self::users::Logins;
use crate::acl::Users;
use crate::compat::feature;
use crate::keyspace::{LazyFree, Policy};
use crate::types::{Encodings, string};

/// Each field is the Redis directive in its comment, with Redis's default unless it says otherwise.
#[derive(Clone, Debug)]
pub(crate) struct Config {
    /// `bind`. Loopback by default, where Redis takes every interface.
    pub(crate) bind: Vec<Bind>,
    /// `port`, where 0 takes a free one. With no plain port it is `tls-port`, or else 0.
    pub(crate) port: u16,
    /// False after `port 0` with `tls-port` or `unixsocket`.
    pub(crate) has_plain_port: bool,
    /// `unixsocket`
    pub(crate) unix_socket: Option<PathBuf>,
    /// `unixsocketperm`, or 0 to leave it to the umask.
    pub(crate) unix_socket_mode: u32,
    pub(crate) tls: Tls,
    /// `protected-mode`
    pub(crate) protected_mode: bool,
    /// From `requirepass`, `user`, `aclfile` and `ACL`.
    pub(crate) users: Users,
    pub(crate) logins: Logins,
    pub(crate) renames: Renames,
    /// `databases`
    pub(crate) databases: usize,
    pub(crate) clients: ClientLimits,
    /// `proto-max-bulk-len`
    pub(crate) max_bulk_len: usize,
    /// `maxmemory`, or 0 for no limit.
    pub(crate) max_memory: usize,
    /// `maxmemory-policy`
    pub(crate) eviction_policy: Policy,
    /// `maxmemory-samples`
    pub(crate) eviction_samples: usize,
    pub(crate) lazy_free: LazyFree,
    /// `lfu-log-factor`
    pub(crate) lfu_log_factor: u64,
    /// `lfu-decay-time`
    pub(crate) lfu_decay_minutes: u64,
    /// `busy-reply-threshold`, in milliseconds, or 0 for never.
    pub(crate) busy_reply_threshold: u64,
    /// `enable-debug-command`
    pub(crate) debug_command: Guard,
    /// `enable-protected-configs`
    pub(crate) protected_settings: Guard,
    /// `lua-enable-deprecated-api`
    pub(crate) has_deprecated_lua: bool,
    /// `enable-control-command`, which Redis lacks.
    pub(crate) control_command: Guard,
    /// Whether `seed` was given. Nothing that a client can see then depends on idle time.
    pub(crate) is_seeded: bool,
    /// It has no sockets, and runs on its caller's runtime and clock.
    pub(crate) is_in_memory: bool,
    /// How many commands the log keeps, or 0 for no log: `log-commands`, which Redis lacks.
    pub(crate) logged_commands: usize,
    pub(crate) command_logs: CommandLogs,
    pub(crate) latency: Latency,
    pub(crate) process: Process,
    /// Valkey's `availability-zone`.
    zone: Option<String>,
    /// Valkey's `extended-redis-compatibility`.
    poses_as_redis: bool,
    /// The redis.conf that `CONFIG REWRITE` changes.
    pub(crate) file: Option<PathBuf>,
    /// The settings that have been given, and those of them that did not come from a file.
    given: BTreeSet<&'static str>,
    unwritten: BTreeSet<&'static str>,
    /// The values given to directives that have no effect.
    inert: HashMap<&'static str, String>,
    /// `notify-keyspace-events`
    pub(crate) events: Events,
    pub(crate) snapshots: Snapshots,
    pub(crate) append_only: AppendOnly,
    pub(crate) encodings: Encodings,
    pub(crate) replication: Replication,
    pub(crate) cluster: Cluster,
    pub(crate) sentinel: Sentinel,
    pub(crate) layout: Layout,
    pub(crate) purpose: Purpose,
}

/// Who may run a command that is off by default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Guard {
    Nobody,
    /// Clients on loopback or on the Unix socket.
    Local,
    Anybody,
}

/// An address to listen on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bind {
    pub(crate) ip: IpAddr,
    /// It is passed over if the machine lacks it, as with `-::1`.
    pub(crate) is_optional: bool,
}

impl Config {
    /// Works out what depends on several settings. To be called once all of them are in.
    pub(crate) fn finish(&mut self) -> Parsed {
        self.has_plain_port |= self.tls.port.is_none() && self.unix_socket.is_none();
        self.take_defaults_of_profile()?;
        self.declare_users()?;
        self.renames.resolve(self.encodings.compat)
    }

    /// `redis` or `valkey`, as `HELLO` gives it.
    pub(crate) fn product(&self) -> &'static str {
        if self.poses_as_redis { "redis" } else { self.encodings.compat.product() }
    }

    pub(crate) fn zone(&self) -> Option<&str> {
        self.zone.as_deref().filter(|_| self.encodings.compat.has(feature::VALKEY))
    }

    /// A relative path starts at `dir`, which is the working directory of Redis.
    pub(crate) fn path_in_dir(&self, path: &Path) -> PathBuf {
        self.snapshots.dir.as_ref().map_or_else(|| path.into(), |dir| dir.join(path))
    }

    pub(crate) fn set_seed(&mut self, seed: u64) {
        (self.encodings.seed, self.is_seeded) = (seed, true);
    }

    /// `proto-max-bulk-len`, which can lower the limit on a string but not raise it.
    #[inline]
    pub(crate) fn max_string_len(&self) -> usize {
        self.max_bulk_len.min(string::MAX_LEN)
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            bind: vec![Bind { ip: Ipv4Addr::LOCALHOST.into(), is_optional: false }],
            port: 6379,
            has_plain_port: true,
            unix_socket: None,
            unix_socket_mode: 0,
            tls: Tls::default(),
            protected_mode: true,
            users: Users::default(),
            logins: Logins::default(),
            renames: Renames::default(),
            databases: 16,
            clients: ClientLimits::default(),
            max_bulk_len: string::MAX_LEN,
            max_memory: 0,
            eviction_policy: Policy::NoEviction,
            eviction_samples: 5,
            lazy_free: LazyFree::default(),
            lfu_log_factor: 10,
            lfu_decay_minutes: 1,
            busy_reply_threshold: 5000,
            debug_command: Guard::Nobody,
            protected_settings: Guard::Nobody,
            has_deprecated_lua: false,
            control_command: Guard::Nobody,
            is_seeded: false,
            is_in_memory: false,
            logged_commands: 0,
            command_logs: CommandLogs::default(),
            latency: Latency::default(),
            process: Process::default(),
            zone: None,
            poses_as_redis: false,
            file: None,
            given: BTreeSet::new(),
            unwritten: BTreeSet::new(),
            inert: HashMap::new(),
            events: Events::default(),
            snapshots: Snapshots::default(),
            append_only: AppendOnly::default(),
            encodings: Encodings::default(),
            replication: Replication::default(),
            cluster: Cluster::default(),
            sentinel: Sentinel::default(),
            layout: Layout::default(),
            purpose: Purpose::Data,
        }
    }
}
