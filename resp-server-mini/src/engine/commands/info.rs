//! `INFO`. A field that would have no true value here is left out.

use std::fmt::{Display, Write};

use super::prelude::*;
use crate::acl::Reason;
use crate::config::syntax::{OneOf, Syntax};
use crate::engine::Engine;
use crate::engine::sessions::Scope;
use crate::engine::sessions::{Activity, Client};
use crate::engine::stats::CommandStats;
use crate::fault::State;
use crate::keyspace::{Database, Policy};

pub(super) const COMMANDS: &[Command] = &[Command::new("info", info)];

/// A title, whether a bare `INFO` has it, and what writes it.
type Section = (&'static str, bool, fn(&Engine, &mut Fields));

const LATENCY_STATS: &str = "Latencystats";

const SECTIONS: &[Section] = &[
    ("Server", true, server),
    ("Clients", true, clients),
    ("Memory", true, memory),
    ("Persistence", true, super::save::info),
    ("Stats", true, stats),
    ("Replication", true, crate::engine::replication::info),
    ("CPU", true, cpu),
    ("Modules", true, super::module::info),
    ("Commandstats", false, command_stats),
    ("Errorstats", true, error_stats),
    (LATENCY_STATS, false, latency_stats),
    ("Cluster", true, |engine, fields| {
        fields.add("cluster_enabled", u8::from(engine.cluster.is_some()))
    }),
    ("Keyspace", true, keyspace),
];

const SENTINEL_SECTIONS: &[Section] = &[
    ("Server", true, server),
    ("Clients", true, clients),
    ("Stats", true, stats),
    ("CPU", true, cpu),
    ("Sentinel", true, crate::engine::sentinel::info),
];

/// Deadlines that `avg_ttl` is estimated from.
const TTL_SAMPLES: usize = 64;

#[derive(Default)]
pub(in crate::engine) struct Fields(pub(in crate::engine) String);

impl Fields {
    pub(in crate::engine) fn add(&mut self, name: impl Display, value: impl Display) {
        let _ = write!(self.0, "{name}:{value}\r\n");
    }

    /// Adds a size, and the same for people to read.
    pub(super) fn add_size(&mut self, name: &str, bytes: usize) {
        self.add(name, bytes);
        let human = match bytes.checked_ilog2().unwrap_or(0) as usize / 10 {
            0 => format!("{bytes}B"),
            power => {
                let scaled = bytes as f64 / (1_u64 << (10 * power)) as f64;
                format!("{scaled:.2}{}", &"BKMGTPE"[power..=power])
            }
        };
        self.add(format_args!("{name}_human"), human);
    }
}

fn info(control: &mut Control, args: Args) -> Outcome {
    if args.len() > 1 && !control.has(feature::SEVERAL_AT_ONCE) {
        return Err(Error::SYNTAX);
    }
    let is_asked =
        |name: &str| args.rest().iter().any(|sent| sent.eq_ignore_ascii_case(name.as_bytes()));
    let wants_all = is_asked("all") || is_asked("everything");
    let wants_default = args.is_empty() || is_asked("default");
    let mut sections = Vec::new();
    let all = if control.engine.watcher().is_some() { SENTINEL_SECTIONS } else { SECTIONS };
    for &(title, is_default, write) in all {
        let exists = title != LATENCY_STATS || control.has(feature::LATENCY_STATS);
        if exists && (wants_all || (wants_default && is_default) || is_asked(title)) {
            let mut fields = Fields(format!("# {title}\r\n"));
            write(control.engine, &mut fields);
            sections.push(fields.0);
        }
    }
    control.reply.verbatim(sections.join("\r\n").as_bytes())
}

fn server(engine: &Engine, fields: &mut Fields) {
    let uptime = (engine.now - engine.started_at).max(0) / 1_000_000;
    let (config, compat) = (&engine.config, engine.config.encodings.compat);
    fields.add("redis_version", compat.redis_version());
    if compat.has(feature::VALKEY) {
        fields.add("server_name", compat.product());
        fields.add("valkey_version", compat.version());
        fields.add("availability_zone", config.zone().unwrap_or_default());
    }
    fields.add("resp_server_mini_version", env!("CARGO_PKG_VERSION"));
    fields.add(
        if config.product() == "redis" { "redis_mode" } else { "server_mode" },
        engine.mode_name(),
    );
    fields.add("os", format_args!("{} {}", std::env::consts::OS, std::env::consts::ARCH));
    fields.add("arch_bits", usize::BITS);
    fields.add("process_id", engine.host.process_id());
    fields.add("run_id", &engine.run_id);
    fields.add("tcp_port", engine.config.port);
    fields.add("server_time_usec", engine.now);
    fields.add("uptime_in_seconds", uptime);
    fields.add("uptime_in_days", uptime / (24 * 60 * 60));
    let file = config.file.as_ref().map(|path| path.display().to_string()).unwrap_or_default();
    fields.add("config_file", file.replace(['\r', '\n'], " "));
    fields.add("io_threads_active", 0);
}

fn clients(engine: &Engine, fields: &mut Fields) {
    let keys = engine.sessions.clients.keys();
    let count = |is_counted: fn(&Client) -> bool| {
        keys.iter().filter(|&&key| is_counted(&engine.sessions.clients[key])).count()
    };
    fields.add("connected_clients", keys.len() - engine.sessions.replicas.len());
    let largest = |size: fn(&Client) -> usize| {
        keys.iter().map(|&key| size(&engine.sessions.clients[key])).max().unwrap_or(0)
    };
    fields.add("cluster_connections", 0);
    fields.add("client_recent_max_input_buffer", largest(|client| client.input.len()));
    fields.add("client_recent_max_output_buffer", largest(|client| client.output.unsent()));
    fields.add("clients_in_timeout_table", engine.sessions.waiters.alarms.len());
    fields.add("maxclients", engine.config.clients.max);
    fields.add(
        "blocked_clients",
        count(|client| matches!(client.activity, Activity::Blocked(_) | Activity::Paused)),
    );
    fields.add("tracking_clients", engine.sessions.trackers.clients.len());
    fields.add("pubsub_clients", count(Client::is_subscribed));
    fields.add("watching_clients", count(|client| !client.watching.keys.is_empty()));
    fields.add("total_watched_keys", engine.sessions.watches.len());
    fields.add("total_blocking_keys", engine.sessions.waiters.key_count());
    fields.add("total_blocking_keys_on_nokey", engine.sessions.waiters.count_waking_without_key());
}

fn memory(engine: &Engine, fields: &mut Fields) {
    fields.add_size("used_memory", engine.used_memory());
    fields.add_size("used_memory_peak", engine.peak_memory());
    let (used, data) = (engine.used_memory(), engine.keyspace.memory.bytes());
    let percent =
        |part: usize, whole: usize| format!("{:.2}%", 100.0 * part as f64 / whole.max(1) as f64);
    fields.add("used_memory_peak_perc", percent(used, engine.peak_memory()));
    if let Some(process) = engine.host.process_usage() {
        let resident = process.resident_bytes;
        fields.add_size("used_memory_rss", resident);
        fields.add_size("total_system_memory", process.machine_bytes);
        fields.add("mem_fragmentation_ratio", format_args!("{:.2}", resident as f64 / used as f64));
        fields.add("mem_fragmentation_bytes", resident as i64 - used as i64);
    }
    fields.add("used_memory_overhead", used - data);
    fields.add("used_memory_startup", engine.startup_memory());
    fields.add("used_memory_dataset", data);
    fields.add("used_memory_dataset_perc", percent(data, used));
    engine.scripting.memory_fields().into_iter().for_each(|(name, value)| fields.add(name, value));
    let is_full = engine.faults.show(State::OutOfMemory);
    fields.add_size("maxmemory", if is_full { 1 } else { engine.config.max_memory });
    fields.add("maxmemory_policy", OneOf(Policy::NAMES).show(&engine.config.eviction_policy));
    fields.add("mem_not_counted_for_evict", 0);
    let clients =
        engine.sessions.clients.keys().into_iter().map(|key| &engine.sessions.clients[key]);
    for (name, of_replicas) in [("mem_clients_slaves", true), ("mem_clients_normal", false)] {
        let chosen = clients.clone().filter(|client| client.is_replica() == of_replicas);
        fields.add(name, chosen.map(Client::buffered_bytes).sum::<usize>());
    }
    fields.add("mem_allocator", "slab");
    fields.add("active_defrag_running", 0);
    fields.add("lazyfree_pending_objects", 0);
    fields.add("lazyfreed_objects", 0);
}

fn stats(engine: &Engine, fields: &mut Fields) {
    let (stats, keys) = (&engine.stats, &engine.keyspace.stats);
    let traffic = &engine.sessions.traffic;
    let [commands, input, output] = stats.rates();
    fields.add("total_connections_received", traffic.connections);
    fields.add("total_commands_processed", stats.calls);
    fields.add("instantaneous_ops_per_sec", commands as u64);
    fields.add("instantaneous_input_kbps", format_args!("{:.2}", input / 1024.0));
    fields.add("instantaneous_output_kbps", format_args!("{:.2}", output / 1024.0));
    fields.add("total_net_input_bytes", traffic.input_bytes);
    fields.add("total_net_output_bytes", traffic.output_bytes);
    fields.add("rejected_connections", traffic.rejected_connections);
    let syncs = &engine.replication.syncs;
    fields.add("sync_full", syncs.full);
    fields.add("sync_partial_ok", syncs.partial);
    fields.add("sync_partial_err", syncs.partial_refused);
    let is_valkey = engine.config.encodings.compat.has(feature::VALKEY);
    fields.add(if is_valkey { "expired_fields" } else { "expired_subkeys" }, keys.expired_fields);
    fields.add("expired_keys", keys.expired_keys);
    fields.add("evicted_keys", keys.evicted_keys);
    fields.add("evicted_clients", traffic.evicted_clients);
    fields.add("evicted_scripts", stats.evicted_scripts);
    fields.add("keyspace_hits", keys.hits);
    fields.add("keyspace_misses", keys.misses);
    fields.add("pubsub_channels", engine.sessions.pubsub.of(Scope::Channel).len());
    fields.add("pubsub_patterns", engine.sessions.pubsub.of(Scope::Pattern).len());
    fields.add("pubsubshard_channels", engine.sessions.pubsub.of(Scope::Shard).len());
    fields.add("latest_fork_usec", 0);
    fields.add("total_forks", 0);
    fields.add("migrate_cached_sockets", 0);
    for (name, size) in ["keys", "items", "prefixes"].iter().zip(engine.sessions.trackers.sizes()) {
        fields.add(format_args!("tracking_total_{name}"), size);
    }
    fields.add("total_error_replies", stats.errors);
    fields.add("client_query_buffer_limit_disconnections", traffic.input_limit_disconnections);
    fields.add("client_output_buffer_limit_disconnections", traffic.output_limit_disconnections);
    let reasons = [
        ("auth", Reason::Login),
        ("cmd", Reason::Command),
        ("key", Reason::Key),
        ("channel", Reason::Channel),
    ];
    for (name, reason) in reasons.into_iter().chain(is_valkey.then_some(("db", Reason::Database))) {
        fields.add(format_args!("acl_access_denied_{name}"), stats.denials[reason as usize]);
    }
}

fn cpu(engine: &Engine, fields: &mut Fields) {
    if let Some(process) = engine.host.process_usage() {
        fields.add("used_cpu_sys", format_args!("{:.6}", process.system_seconds));
        fields.add("used_cpu_user", format_args!("{:.6}", process.user_seconds));
        // The server starts no other process.
        fields.add("used_cpu_sys_children", "0.000000");
        fields.add("used_cpu_user_children", "0.000000");
    }
}

fn latency_stats(engine: &Engine, fields: &mut Fields) {
    for command in engine.config.commands().all().filter(|_| engine.config.latency.is_tracked) {
        let durations = &engine.stats.durations[command.index];
        let figure = |&percent: &f64| format!("p{percent}={}.000", durations.percentile(percent));
        let figures = Vec::from_iter(engine.config.latency.percentiles.iter().map(figure));
        if durations.count() > 0 && !figures.is_empty() {
            fields.add(
                format_args!("latency_percentiles_usec_{}", command.spec.name),
                figures.join(","),
            );
        }
    }
}

fn command_stats(engine: &Engine, fields: &mut Fields) {
    for command in engine.config.commands().unrenamed().all() {
        let CommandStats { calls, micros, rejected, failed } = engine.stats.commands[command.index];
        if calls + rejected + failed > 0 {
            let each = micros as f64 / calls.max(1) as f64;
            fields.add(
                format_args!("cmdstat_{}", command.spec.name),
                format_args!(
                    "calls={calls},usec={micros},usec_per_call={each:.2},\
                     rejected_calls={rejected},failed_calls={failed}"
                ),
            );
        }
    }
}

fn error_stats(engine: &Engine, fields: &mut Fields) {
    for (code, count) in &engine.stats.errors_by_code {
        // A script chooses its own codes, which must not break the line apart.
        let code = String::from_utf8_lossy(code).replace(['#', ':', '\r', '\n'], "_");
        fields.add(format_args!("errorstat_{code}"), format_args!("count={count}"));
    }
}

fn keyspace(engine: &Engine, fields: &mut Fields) {
    for (index, database) in engine.keyspace.databases().iter().enumerate() {
        let (keys, expires) = (database.keys().len(), database.deadlines().len());
        if keys > 0 {
            let ttl = average_ttl(database, engine.keyspace.now());
            let mut counts = format!("keys={keys},expires={expires},avg_ttl={ttl}");
            let compat = engine.config.encodings.compat;
            if compat.has(feature::FIELD_EXPIRY) {
                let name = if compat.has(feature::VALKEY) {
                    "keys_with_volatile_items"
                } else {
                    "subexpiry"
                };
                let _ = write!(counts, ",{name}={}", database.keys_with_element_deadlines());
            }
            fields.add(format_args!("db{index}"), counts);
        }
    }
}

/// An estimate, in milliseconds.
fn average_ttl(database: &Database, now: i64) -> i128 {
    let mut rng = fastrand::Rng::with_seed(0);
    let marks = (0..TTL_SAMPLES).filter_map(|_| database.deadlines().random(&mut rng));
    let total: i128 = marks.map(|mark| i128::from(mark.deadline.saturating_sub(now).max(0))).sum();
    total / TTL_SAMPLES as i128
}
