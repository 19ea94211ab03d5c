//! The directives that have an effect, but for those of TLS, users and the newer types. Files, the command line,
//! the builder and `CONFIG` all use the same tables.

use super::append_only::FSYNC;
use super::clients::ShareOrSize;
use super::cluster::{ENDPOINT_TYPES, HostName};
use super::events::Letters;
use super::listening::{Mode, PlainPort};
use super::process::ShutdownWords;
use super::renames::RenameLine;
use super::sentinel::SentinelLine;
use super::snapshots::{FileName, SaveRules};
use super::syntax::{
    Addresses, Bytes, INT_MAX, Int, LONG_MAX, OneOf, OutputLimits, Parsed, Seed, Syntax, Text,
    YesNo,
};
use super::timing::Percentiles;
use super::{Config, Guard};
use crate::Compat;
use crate::keyspace::Policy;
use crate::types::stream::Retention;

/// When a directive may be set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Access {
    /// By `CONFIG SET` too.
    Live,
    /// Only before the start.
    Fixed,
    /// By `CONFIG SET` only with `enable-protected-configs`, since a client could do harm with it.
    Protected,
    /// Only before the start, and `CONFIG GET` does not show it.
    Hidden,
}

pub(crate) struct Directive {
    /// In lower case. Those after the first are aliases.
    pub(crate) names: &'static [&'static str],
    pub(crate) access: Access,
    pub(crate) get: fn(&Config) -> String,
    /// See [`Syntax::parse`].
    pub(crate) set: fn(&mut Config, &str) -> Parsed,
    /// See [`Syntax::parse_line`].
    pub(crate) set_line: fn(&mut Config, &[&str]) -> Parsed,
}

/// A line is `Access "name" | "alias" => .field: syntax;`. With no field, the syntax is given the
/// whole [`Config`].
macro_rules! directives {
    ($($access:ident $($name:literal)|+ => $(.$field:ident)*: $syntax:expr;)*) => {
        &[$($crate::config::directives::Directive {
            names: &[$($name),+],
            access: $crate::config::Access::$access,
            get: |config| $syntax.show(&(*config)$(.$field)*),
            set: |config, text| $syntax.parse(text, &mut (*config)$(.$field)*),
            set_line: |config, words| $syntax.parse_line(words, &mut (*config)$(.$field)*),
        }),*]
    };
}
pub(super) use directives;

/// Every database is made at the start, and some work is linear in their number.
const MAX_DATABASES: i64 = 65_536;
const COUNT: Int = Int(0, i64::MAX);
const THRESHOLD: Int = Int(-1, i64::MAX);
const PORT: Int = Int(0, 65_535);
const SIZE: Bytes = Bytes(0, LONG_MAX);
const VERSIONS: OneOf<Compat> = OneOf(Compat::NAMES);
const GUARDS: OneOf<Guard> =
    OneOf(&[("no", Guard::Nobody), ("yes", Guard::Anybody), ("local", Guard::Local)]);

pub(crate) const DIRECTIVES: &[Directive] = directives! {
    Fixed "bind" => .bind: Addresses;
    Fixed "port" => : PlainPort;
    Fixed "unixsocket" => .unix_socket: Text;
    Fixed "unixsocketperm" => .unix_socket_mode: Mode;
    Fixed "databases" => .databases: Int(1, MAX_DATABASES);
    Fixed "enable-debug-command" => .debug_command: GUARDS;
    Fixed "enable-protected-configs" => .protected_settings: GUARDS;
    Protected "lua-enable-deprecated-api" | "lua-enable-insecure-api" => .has_deprecated_lua: YesNo;
    Hidden "rename-command" => .renames: RenameLine;
    Hidden "enable-control-command" => .control_command: GUARDS;
    Hidden "compat" => .encodings.compat: VERSIONS;
    Hidden "seed" => : Seed;
    Hidden "log-commands" => .logged_commands: COUNT;
    Hidden "cluster" => .layout.shards: COUNT;
    Hidden "replicas" => .layout.replicas: COUNT;
    Hidden "sentinels" => .layout.sentinels: COUNT;
    Hidden "sentinel" => .sentinel: SentinelLine;
    Hidden "control-port" => .layout.control_port: PORT;
    Hidden "control-password" => .layout.control_password: Text;

    Fixed "daemonize" => .process.is_daemon: YesNo;
    Fixed "pidfile" => .process.pid_file: Text;
    Fixed "logfile" => .process.log_file: Text;
    Hidden "parent-pid" => .process.parent: Int(1, u32::MAX.into());
    Live "shutdown-on-sigint" => .process.on_interrupt: ShutdownWords;
    Live "shutdown-on-sigterm" => .process.on_terminate: ShutdownWords;
    Live "availability-zone" => .zone: HostName;
    Live "extended-redis-compatibility" => .poses_as_redis: YesNo;

    Live "repl-backlog-size" => .replication.backlog_size: Bytes(1, LONG_MAX);
    Live "repl-ping-replica-period" | "repl-ping-slave-period" => .replication.ping_seconds: Int(1, INT_MAX);
    Live "repl-timeout" => .replication.timeout_seconds: Int(1, INT_MAX);
    Live "min-replicas-to-write" | "min-slaves-to-write" => .replication.min_replicas: Int(0, INT_MAX);
    Live "min-replicas-max-lag" | "min-slaves-max-lag" => .replication.max_lag_seconds: Int(0, INT_MAX);
    Live "replica-read-only" | "slave-read-only" => .replication.is_read_only: YesNo;
    Live "replica-serve-stale-data" | "slave-serve-stale-data" => .replication.serves_stale_data: YesNo;
    Live "replica-priority" | "slave-priority" => .replication.priority: Int(0, INT_MAX);
    Live "replica-announce-ip" | "slave-announce-ip" => .replication.announced_host: HostName;

    Fixed "cluster-enabled" => .cluster.is_enabled: YesNo;
    Live "cluster-node-timeout" => .cluster.node_timeout_millis: COUNT;
    Live "cluster-require-full-coverage" => .cluster.needs_full_coverage: YesNo;
    Live "cluster-allow-reads-when-down" => .cluster.reads_when_down: YesNo;
    Live "cluster-allow-pubsubshard-when-down" => .cluster.shard_channels_when_down: YesNo;
    Live "cluster-allow-replica-migration" => .cluster.follows_last_slot: YesNo;
    Live "cluster-replica-no-failover" | "cluster-slave-no-failover" => .cluster.never_takes_over: YesNo;
    Live "cluster-replica-validity-factor" | "cluster-slave-validity-factor" => .cluster.validity_factor: Int(0, INT_MAX);
    Live "cluster-announce-ip" => .cluster.announced_ip: HostName;
    Live "cluster-announce-hostname" => .cluster.announced_hostname: HostName;
    Live "cluster-announce-port" => .cluster.announced_port: PORT;
    Live "cluster-announce-tls-port" => .cluster.announced_tls_port: PORT;
    Fixed "cluster-port" => .cluster.bus_port: PORT;
    Live "cluster-announce-bus-port" => .cluster.announced_bus_port: PORT;
    Live "cluster-preferred-endpoint-type" => .cluster.preferred_endpoint: ENDPOINT_TYPES;

    Live "protected-mode" => .protected_mode: YesNo;
    Live "maxclients" => .clients.max: Int(1, u32::MAX.into());
    Live "timeout" => .clients.idle_seconds: Int(0, INT_MAX);
    Live "proto-max-bulk-len" => .max_bulk_len: Bytes(1 << 20, LONG_MAX);
    Live "client-query-buffer-limit" => .clients.query_buffer: Bytes(1 << 20, LONG_MAX);
    Live "client-output-buffer-limit" => : OutputLimits;
    Live "busy-reply-threshold" | "lua-time-limit" => .busy_reply_threshold: COUNT;
    Live "notify-keyspace-events" => .events: Letters;
    Live "tracking-table-max-keys" => .clients.tracked_keys: COUNT;
    Live "slowlog-log-slower-than" | "commandlog-execution-slower-than" => .command_logs.slow.threshold: THRESHOLD;
    Live "slowlog-max-len" | "commandlog-slow-execution-max-len" => .command_logs.slow.max_len: COUNT;
    Live "commandlog-request-larger-than" => .command_logs.large_requests.threshold: THRESHOLD;
    Live "commandlog-large-request-max-len" => .command_logs.large_requests.max_len: COUNT;
    Live "commandlog-reply-larger-than" => .command_logs.large_replies.threshold: THRESHOLD;
    Live "commandlog-large-reply-max-len" => .command_logs.large_replies.max_len: COUNT;
    Live "slowlog-entry-max-argc" => .command_logs.max_arguments: Int(2, INT_MAX);
    Live "slowlog-entry-max-string-len" => .command_logs.max_argument_len: Bytes(1, LONG_MAX);
    Live "latency-monitor-threshold" => .latency.spike_millis: COUNT;
    Live "latency-tracking" => .latency.is_tracked: YesNo;
    Live "latency-tracking-info-percentiles" => .latency.percentiles: Percentiles;

    Protected "dir" => .snapshots.dir: Text;
    Protected "dbfilename" => .snapshots.file_name: FileName("dbfilename");
    Live "save" => .snapshots.rules: SaveRules;
    Live "stop-writes-on-bgsave-error" => .snapshots.stop_writes_on_error: YesNo;

    Live "appendonly" => .append_only.is_enabled: YesNo;
    Fixed "appenddirname" => .append_only.folder_name: FileName("appenddirname");
    Fixed "appendfilename" => .append_only.file_name: FileName("appendfilename");
    Live "appendfsync" => .append_only.fsync: FSYNC;
    Live "auto-aof-rewrite-percentage" => .append_only.rewrite_growth_percent: Int(0, INT_MAX);
    Live "auto-aof-rewrite-min-size" => .append_only.rewrite_min_size: SIZE;
    Live "aof-load-truncated" => .append_only.loads_truncated: YesNo;

    Live "maxmemory" => .max_memory: Bytes(0, u64::MAX);
    Live "maxmemory-clients" => .clients.total_memory: ShareOrSize;
    Live "maxmemory-policy" => .eviction_policy: OneOf(Policy::NAMES);
    Live "maxmemory-samples" => .eviction_samples: Int(1, 64);
    Live "lazyfree-lazy-eviction" => .lazy_free.eviction: YesNo;
    Live "lazyfree-lazy-expire" => .lazy_free.expiry: YesNo;
    Live "lazyfree-lazy-server-del" => .lazy_free.incidental: YesNo;
    Live "lfu-log-factor" => .lfu_log_factor: Int(0, INT_MAX);
    Live "lfu-decay-time" => .lfu_decay_minutes: Int(0, INT_MAX);

    Live "hash-max-listpack-entries" | "hash-max-ziplist-entries" => .encodings.hash_max_entries: COUNT;
    Live "hash-max-listpack-value" | "hash-max-ziplist-value" => .encodings.hash_max_value: SIZE;
    Live "list-max-listpack-size" | "list-max-ziplist-size" => .encodings.list_max_size: Int(-INT_MAX - 1, INT_MAX);
    Live "set-max-intset-entries" => .encodings.set_max_intset_entries: COUNT;
    Live "set-max-listpack-entries" => .encodings.set_max_entries: COUNT;
    Live "set-max-listpack-value" => .encodings.set_max_value: COUNT;
    Live "zset-max-listpack-entries" | "zset-max-ziplist-entries" => .encodings.zset_max_entries: COUNT;
    Live "zset-max-listpack-value" | "zset-max-ziplist-value" => .encodings.zset_max_value: SIZE;
    Live "stream-node-max-entries" => .encodings.stream_node_max_entries: COUNT;
    Live "stream-node-max-bytes" => .encodings.stream_node_max_bytes: SIZE;
    Live "stream-idmp-duration" => .encodings.stream_idmp_duration: Int(1, *Retention::SECONDS.end());
    Live "stream-idmp-maxsize" => .encodings.stream_idmp_max_size: Int(1, *Retention::PER_PRODUCER.end());
    Live "hll-sparse-max-bytes" => .encodings.hll_sparse_max_bytes: SIZE;
};
