//! Real directives that this server lacks, so that a file's typo is told from its other lines.

/// Those of Redis 6.2 and 8.8, and the commonest of Valkey's, that a test can do without. Most tune
/// a feature that is off, or the process.
const HARMLESS: &str = "
    acl-pubsub-default acllog-max-len active-defrag-cycle-max active-defrag-cycle-min
    active-defrag-ignore-bytes active-defrag-max-scan-fields active-defrag-threshold-lower
    active-defrag-threshold-upper active-expire-effort activedefrag always-show-logo
    aof-load-corrupt-tail-max-size aof-rewrite-cpulist aof-rewrite-incremental-fsync
    aof-timestamp-enabled aof-use-rdb-preamble aof_rewrite_cpulist array-slice-size
    array-sparse-kmax array-sparse-kmin availability-zone bgsave-cpulist bgsave_cpulist
    bind-source-addr bio-cpulist bio_cpulist cluster-announce-bus-port
    cluster-announce-human-nodename cluster-blacklist-ttl cluster-compatibility-sample-ratio
    cluster-config-file cluster-link-sendbuf-limit cluster-migration-barrier cluster-port
    cluster-slot-migration-handoff-max-lag-bytes cluster-slot-migration-write-pause-timeout
    cluster-slot-stats-enabled crash-log-enabled crash-memcheck-enabled daemonize disable-thp
    dual-channel-replication-enabled dynamic-hz enable-debug-assert enable-module-command
    enable-protected-configs extended-redis-compatibility gopher-enabled hide-user-data-from-log
    ignore-warnings io-threads io-threads-do-reads jemalloc-bg-thread key-load-delay
    key-memory-histograms latency-monitor-threshold latency-tracking
    latency-tracking-info-percentiles list-max-ziplist-entries list-max-ziplist-value locale-collate
    log-format log-timestamp-format logfile loglevel lookahead lua-replicate-commands
    max-new-connections-per-cycle max-new-tls-connections-per-cycle maxmemory-clients
    maxmemory-eviction-tenacity no-appendfsync-on-rewrite oom-score-adj oom-score-adj-values pidfile
    prefetch-batch-max-size primaryauth primaryuser proc-title-template propagation-error-behavior
    rdb-del-sync-files rdb-key-save-delay rdb-save-incremental-fsync rdb-version-check rdbchecksum
    rdbcompression repl-backlog-ttl repl-disable-tcp-nodelay repl-diskless-load
    repl-diskless-sync-max-replicas replica-announce-port replica-announced
    replica-full-sync-buffer-limit replica-ignore-disk-write-errors replica-ignore-maxmemory
    replica-lazy-flush server-cpulist server_cpulist set-proc-title shutdown-timeout
    slave-announce-port slave-ignore-maxmemory slave-lazy-flush socket-mark-id supervised
    syslog-enabled syslog-facility syslog-ident tcp-backlog tls-auth-clients-user tls-ca-cert-dir
    tls-ca-cert-file tls-ciphers tls-ciphersuites tls-client-cert-file tls-client-key-file
    tls-client-key-file-pass tls-cluster tls-dh-params-file tls-key-file-pass
    tls-prefer-server-ciphers tls-protocols tls-replication tls-session-cache-size
    tls-session-cache-timeout tls-session-caching use-exit-on-panic
    vset-force-single-threaded-execution watchdog-period";

pub(super) fn is_harmless(name: &str, words: &[&str]) -> bool {
    match name {
        "aclfile" => words == [""],
        "shutdown-on-sigint" | "shutdown-on-sigterm" => {
            words.iter().all(|word| matches!(&*word.to_ascii_lowercase(), "default" | "now"))
        }
        _ => HARMLESS.split_whitespace().any(|known| known == name),
    }
}

/// Why the server does not start without this directive's effect.
pub(super) fn refusal(name: &str) -> Option<&'static str> {
    Some(match name {
        "aclfile" => "this server reads no ACL file. Give its users as `user` lines",
        "loadmodule" => "this server has no modules",
        "rename-command" => "this server cannot rename commands, so this one would stay open",
        "shutdown-on-sigint" | "shutdown-on-sigterm" => {
            "on a signal this server saves if it has `save` rules, and only then"
        }
        _ => return None,
    })
}
