//! Nothing but the environment may make one run of the client differ from the next.

use crate::source::{File, Source};
use crate::{assert_holds, assert_judges};

/// The parts of tokio and fastrand that use no clock, socket, thread or unseeded randomness.
const PURE: [&str; 5] =
    ["tokio::io", "tokio::sync", "tokio::task::coop", "tokio::task::yield_now", "fastrand::Rng"];

/// Segments that are impure in whichever path they occur.
const IMPURE: [&str; 14] = [
    "now",
    "elapsed",
    "Rng::new",
    "Rng::default",
    "RandomState",
    "futures_timer",
    "thread::spawn",
    "thread::sleep",
    "thread::Builder",
    "TcpStream",
    "UnixStream",
    "ToSocketAddrs",
    // These choose at random which branch to poll, or which waiter to wake first.
    "futures_util::select",
    "sync::watch",
];

fn uses_of_the_outside_world(source: &Source) -> Vec<String> {
    let mut found = Vec::new();
    for file in source.outside("environment") {
        for mention in file.mentions() {
            let path = mention.segments.join("::");
            let is_foreign = matches!(&*mention.segments[0], "tokio" | "fastrand")
                && !PURE.iter().any(|pure| path.starts_with(pure));
            let has = |part: &&str| format!("::{path}::").contains(&format!("::{part}::"));
            if is_foreign || IMPURE.iter().any(has) {
                found.push(format!("{}: {path}", file.path));
            }
        }
        if (0..file.tokens.len()).any(|at| file.is_at(at, &[".", "elapsed", "("])) {
            found.push(format!("{}: elapsed", file.path));
        }
    }
    found
}

#[test]
fn only_the_environment_touches_clocks_randomness_tasks_and_sockets() {
    assert_holds(uses_of_the_outside_world, &[]);
}

#[test]
fn a_use_of_the_outside_world_is_found() {
    let planted = [
        "Instant::now()",
        "time.unwrap_or_else(std::time::SystemTime::now)",
        "start.elapsed()",
        "fastrand::u64(..)",
        "Rng::new()",
        "tokio::spawn(work)",
        "use tokio::{sync::Notify, task::{spawn_blocking as offload}};",
        "use ::tokio::time;",
        "tokio::select! {}",
        "use tokio::sync::watch;",
        "use futures_timer::Delay;",
        "thread::sleep(pause)",
        "std::net::TcpStream::connect(address)",
    ];
    let harmless = ["env.now()", "Rng::with_seed(seed)", "use tokio::sync::Notify;"];
    let mut cases = vec![("environment/x.rs", "Instant::now()", false)];
    cases.extend(planted.map(|text| ("cache/x.rs", text, true)));
    cases.extend(harmless.map(|text| ("cache/x.rs", text, false)));
    assert_judges(uses_of_the_outside_world, &cases);
}

/// Tokens have no types, so a hash table must have one of these names to be recognised.
const HASH_TABLES: [&str; 2] = ["seen", "TABLE"];
/// The methods that do not show a table's order.
const LOOKUPS: [&str; 4] = ["get", "insert", "contains", "contains_key"];

fn uses_of_hash_order(source: &Source) -> Vec<String> {
    let is_table = |token: &str| matches!(token, "HashMap" | "HashSet");
    let mut found = Vec::new();
    for file in source.files.iter().filter(|file| file.tokens.iter().any(|it| is_table(it))) {
        for (at, token) in file.tokens.iter().enumerate() {
            let has_other_name = is_table(token)
                && !statement_up_to(file, at).any(|it| it == "use" || HASH_TABLES.contains(&it));
            let is_declared = file.before(at) == "static"
                || (file.before(at) == "mut" && file.before(at - 1) != "&");
            let is_looked_into = LOOKUPS.iter().any(|method| file.is_at(at + 1, &[".", method]));
            let is_exposed = HASH_TABLES.contains(&&**token) && !is_declared && !is_looked_into;
            if has_other_name || is_exposed {
                found.push(format!("{}: {token}", file.path));
            }
        }
    }
    found
}

fn statement_up_to(file: &File, at: usize) -> impl Iterator<Item = &str> {
    file.tokens[..at].iter().rev().map(String::as_str).take_while(|token| *token != ";")
}

#[test]
fn hash_tables_are_only_looked_into_so_their_order_decides_nothing() {
    // A caller's own set, owned or borrowed, is written in the order in which the caller has it.
    assert_holds(uses_of_hash_order, &["request/args.rs: HashSet"; 2]);
}

#[test]
fn a_hash_table_whose_order_could_show_is_found() {
    assert_judges(
        uses_of_hash_order,
        &[
            ("cache/x.rs", "struct Map { nodes: HashMap<Address, Node> }", true),
            ("cache/x.rs", "let mut seen = HashSet::new(); for node in &seen {}", true),
            ("cache/x.rs", "let mut seen = HashSet::new(); drain(&mut seen);", true),
            ("cache/x.rs", "let mut seen = HashSet::new(); seen.iter().next();", true),
            ("cache/x.rs", "let mut seen = HashSet::new(); seen.insert(1);", false),
            ("cache/x.rs", "let seen = BTreeSet::new(); seen.iter().next();", false),
        ],
    );
}
