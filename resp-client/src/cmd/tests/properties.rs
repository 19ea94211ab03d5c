//! Holds the declared properties, and `raw`'s table, against the servers' own `COMMAND`.

use std::collections::BTreeMap;
use std::time::Duration;

use real_servers::Kind;

use super::{Oracle, catalog, lists};
use crate::cmd::{self, raw};
use crate::request::{Merge, Request, Spread};
use crate::{Command, Each};

/// Commands that a cluster client treats otherwise than Redis's tips say, and why.
const OTHER_SPREAD: &[(&str, Spread, &str)] = &[
    ("ping info function|stats", Spread::One, "the reply describes one server"),
    (
        "latency|doctor latency|graph latency|histogram latency|history latency|latest \
        memory|doctor memory|malloc-stats memory|stats \
        hotkeys|get hotkeys|reset hotkeys|start hotkeys|stop",
        Spread::One,
        "likewise; `Client::run_on_all` asks each",
    ),
    (
        "config|set config|resetstat config|rewrite acl|setuser acl|deluser acl|load acl|save",
        Spread::Refused,
        "a node that is down, or joins later, would silently differ from the rest",
    ),
    (
        "module|load module|loadex module|unload replicaof failover cluster|addslots \
        cluster|addslotsrange cluster|delslots cluster|delslotsrange cluster|flushslots \
        cluster|setslot cluster|migration cluster|forget cluster|replicate cluster|failover \
        cluster|reset cluster|bumpepoch cluster|set-config-epoch cluster|saveconfig",
        Spread::Refused,
        "it is for one node, which the caller must choose",
    ),
    ("cluster|countkeysinslot", Spread::Primaries(Merge::Sum), "other nodes would answer 0"),
    ("cluster|getkeysinslot", Spread::Primaries(Merge::Concatenation), "likewise"),
    ("script|load script|flush", Spread::Primaries(Merge::Same), "replicas get a script's source"),
    ("pubsub|channels pubsub|shardchannels", Spread::AllNodes(Merge::Union), SUBSCRIBERS),
    ("pubsub|numsub pubsub|shardnumsub", Spread::AllNodes(Merge::SumByName), SUBSCRIBERS),
    ("pubsub|numpat", Spread::AllNodes(Merge::Sum), SUBSCRIBERS),
    ("slowlog|get", Spread::AllNodes(Merge::Newest), "a concatenation would exceed the count"),
    ("randomkey", Spread::Primaries(Merge::Any), "the tip leaves the merge open"),
    ("scan", Spread::Cursor, "the tip leaves the walk open"),
];

const SUBSCRIBERS: &str = "there is no tip, but each node knows only its own subscribers";

/// The `CLIENT` subcommands, and others of the group "connection", that leave their own connection
/// as it is. `HELLO` does so without arguments.
const HARMLESS: &str = "echo ping hello client|getname client|getredir client|help client|id \
    client|info client|kill client|list client|pause client|trackinginfo client|unblock \
    client|unpause";

/// The flags, the first key's position and the tips.
fn info(oracle: &Oracle, name: &str) -> (Vec<String>, i64, Vec<String>) {
    type Info = ((), (), Vec<String>, i64, (), (), (), Vec<String>, (), ());
    let [info]: [Info; 1] = oracle.redis.raw("COMMAND INFO").arg(name).run().unwrap();
    (info.2, info.3, info.7)
}

fn by_name(words: &str) -> Request {
    raw::<()>(&words.replace('|', " ")).into_cmd().request
}

fn is_refused(name: &str) -> bool {
    by_name(name).seal().is_err()
}

fn spread_by_tips(tips: &[String]) -> Option<Spread> {
    let tip = |kind: &str| tips.iter().find_map(|tip| tip.strip_prefix(kind));
    let merge = |otherwise| match tip("response_policy:") {
        None => Some(otherwise),
        Some("all_succeeded") => Some(Merge::Same),
        Some("one_succeeded") => Some(Merge::Any),
        Some("agg_sum") => Some(Merge::Sum),
        Some("agg_min" | "agg_logical_and") => Some(Merge::Least),
        Some(_) => None,
    };
    match tip("request_policy:") {
        None => Some(Spread::One),
        Some("multi_shard") => merge(Merge::InKeyOrder).map(Spread::ByKey),
        Some("all_shards") => merge(Merge::Concatenation).map(Spread::Primaries),
        Some("all_nodes") => merge(Merge::Concatenation).map(Spread::AllNodes),
        Some(_) => None,
    }
}

#[test]
fn each_command_has_the_tips_flags_and_version_that_redis_gives_it() {
    let Some(oracle) = Oracle::start(Kind::Redis8) else { return };
    let mut declared = BTreeMap::<_, Vec<_>>::new();
    for (call, request) in catalog::all() {
        declared.entry(oracle.split(&request).0).or_default().push((call, request));
    }
    let mut faults = Vec::new();
    for (name, doc) in oracle.docs.iter().filter(|(name, _)| !is_refused(name)) {
        let (flags, first_key, tips) = info(&oracle, name);
        let has = |word: &str| flags.iter().chain(&tips).any(|it| it == word);
        let excused = OTHER_SPREAD.iter().find(|(names, ..)| lists(names, name));
        let spread = excused.map(|excuse| excuse.1).or(spread_by_tips(&tips));
        if excused.is_some() && spread == spread_by_tips(&tips) {
            faults.push(format!("{name} needs no exception"));
        }
        let mut version = doc.since.split('.').map(|number| number.parse().unwrap());
        let since = version.next().zip(version.next()).filter(|version| *version > (6, 2));

        let mut forms = declared.remove(name).unwrap_or_default();
        let is_known = !forms.is_empty() || first_key > 0 || has("movablekeys");
        forms.push(("raw", by_name(&format!("{name} 1 1 1"))));
        for (call, request) in forms {
            let is_conditional = call.starts_with("msetex") && call.contains("x()");
            let checks = [
                (
                    "spread",
                    Some(request.spread())
                        == if is_conditional { Some(Spread::One) } else { spread },
                ),
                ("since", !is_known || request.properties.first_version() == since),
                ("reads", !is_known || !has("readonly") || request.is_read_only()),
                ("writes", !has("write") || !request.is_read_only()),
                ("cache", !request.is_cacheable() || !has("nondeterministic_output")),
                ("keys", first_key == 0 || request.keys().next().is_some()),
                (
                    "script",
                    request.runs_script()
                        == (name.starts_with("eval") || name.starts_with("fcall")),
                ),
                ("replication", request.awaits_replication() == name.starts_with("wait")),
                ("clears", request.clears_cache() == lists("flushall flushdb swapdb", name)),
            ];
            let failed = checks.into_iter().filter(|(_, holds)| !holds);
            faults.extend(failed.map(|(what, _)| format!("{name}, {call}: {what}")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_raw_command_is_treated_as_its_typed_form_but_is_never_cached() {
    let summary = |it: &Request| {
        let keys = Vec::from_iter(it.keys().map(<[u8]>::to_vec));
        let shorter = it.with_wait(Duration::from_secs(1)).map(|it| it.to_bytes().into_owned());
        (keys, it.spread(), it.is_repeatable(), it.wait(), shorter, it.properties.first_version())
    };
    for (call, mut typed) in catalog::all().into_iter().chain(catalog::modules()) {
        let mut untyped = raw::<()>(&typed.name().to_lowercase())
            .arg(Each(typed.arguments().skip(1)))
            .into_cmd()
            .request;
        assert!(typed.seal().is_ok() && untyped.seal().is_ok(), "{call}");
        let lower = |mut summary: (_, _, _, _, Option<Vec<u8>>, _)| {
            summary.4.iter_mut().for_each(|wire| wire.make_ascii_lowercase());
            summary
        };
        assert_eq!(lower(summary(&untyped)), lower(summary(&typed)), "{call}");
        assert!(!untyped.is_cacheable(), "{call}");
        // A replica that lacks a script can be sent its source only if the client has it.
        let suits = typed.suits_replica() && typed.script_source().is_none();
        assert_eq!(untyped.suits_replica(), suits, "{call}");
    }
}

#[test]
fn raw_finds_the_keys_that_redis_finds_in_irregular_commands() {
    let Some(oracle) = Oracle::start(Kind::Redis8) else { return };
    for words in [
        "EVAL s 2 a b c",
        "BRPOPLPUSH a b 1",
        "SORT a BY store GET store STORE b",
        "GEORADIUS a 1 2 3 m STOREDIST b",
        "GEORADIUSBYMEMBER a store 3 m STORE b",
        "MIGRATE h 1 a 0 5 AUTH keys",
        "XREADGROUP GROUP streams block COUNT 1 STREAMS a b > >",
    ] {
        let lookup = oracle.redis.raw("COMMAND GETKEYS").arg(Each(words.split(' ')));
        let expected: Vec<Vec<u8>> = lookup.run().unwrap();
        assert_eq!(Vec::from_iter(by_name(words).keys()), expected, "{words}");
    }
}

#[test]
fn a_malformed_raw_command_has_only_keys_that_are_there() {
    for (call, typed) in catalog::all() {
        for count in 0..typed.arguments().count() {
            let arguments = Each(typed.arguments().skip(1).take(count));
            let request = raw::<()>(typed.name()).arg(arguments).into_cmd().request;
            assert!(request.keys().count() <= count, "{call}");
        }
    }
    assert_eq!(by_name("MSETEX 18446744073709551615 a 1 b 2").keys().count(), 0);
}

#[test]
fn raw_refuses_whatever_changes_its_connection() {
    for kind in [Kind::Redis8, Kind::Valkey9] {
        let Some(oracle) = Oracle::start(kind) else { continue };
        for (name, _) in oracle.docs.iter().filter(|(_, doc)| doc.group == "connection") {
            assert_eq!(is_refused(name), !lists(HARMLESS, name), "{name}");
        }
    }
    for words in ["hello 3", "client no-touch on", "CLIENT CAPA redirect", "MONITOR", " "] {
        assert!(is_refused(words), "{words}");
    }
}

#[test]
fn only_reads_that_a_replica_answers_alike_suit_one() {
    let on_primary = "touch hscan_page hscan_names_page sscan_page zscan_page evalsha_ro \
        object_freq object_idletime";
    for (call, request) in catalog::all() {
        let function = call.split(['(', ':', ' ']).next().unwrap();
        let is_plain_read = request.is_read_only() && request.keys().count() > 0;
        let expected = is_plain_read && !request.blocks() && !lists(on_primary, function);
        assert_eq!(request.suits_replica(), expected, "{call}");
    }
}

#[test]
fn a_wait_at_the_end_of_a_stream_is_not_repeated() {
    use crate::types::StreamPosition::{End, Start};

    let wait = Duration::from_secs(1);
    let from = |position| cmd::xread::<(), ()>([("a", Start), ("b", position)]);
    assert!(from(Start).block(wait).into_cmd().request.is_repeatable());
    assert!(from(End).into_cmd().request.is_repeatable());
    assert!(!from(End).block(wait).into_cmd().request.is_repeatable());
    assert!(!cmd::xread_last::<(), ()>("a").block(wait).into_cmd().request.is_repeatable());
    assert!(!by_name("XREAD BLOCK 0 STREAMS a $").is_repeatable());
}
