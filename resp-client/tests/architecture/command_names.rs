//! What a command does comes from its declaration. Other code may send a name, but not test for one.

use std::collections::BTreeSet;

use crate::source::{File, Source};
use crate::{assert_holds, assert_judges};

/// The calls whose arguments are compared with something.
const COMPARISONS: [&str; 7] =
    ["matches", "is", "eq", "eq_ignore_ascii_case", "starts_with", "strip_prefix", "contains"];

fn text_of(token: &str) -> Option<&str> {
    token.trim_start_matches('b').strip_prefix('"')?.strip_suffix('"')
}

/// The first word of each declaration, and of each name in the table's own rows.
fn command_names(source: &Source) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for file in source.files.iter().filter(|file| file.top_module() == Some("cmd")) {
        for (at, token) in file.tokens.iter().enumerate() {
            let starts_entry = match &*file.path {
                "cmd/table.rs" => file.before(at) == "(",
                _ => file.before(at) == "{" && is_in_declaration(file, at),
            };
            let listed = text_of(token).filter(|_| starts_entry).unwrap_or_default().split(',');
            names.extend(listed.filter_map(|name| name.split_whitespace().next()));
        }
    }
    names
}

/// A command is a `read fn` or a `write fn`, with or without properties. An option is a bare `fn`.
fn is_in_declaration(file: &File, at: usize) -> bool {
    let function = file.tokens[..at].iter().rposition(|token| token == "fn");
    function.is_some_and(|at| matches!(file.before(at), "read" | "write" | ")"))
}

fn comparisons_with_names(source: &Source) -> Vec<String> {
    let (names, mut found) = (command_names(source), Vec::new());
    for file in source.outside("cmd") {
        for (at, token) in file.tokens.iter().enumerate() {
            let word = text_of(token).and_then(|text| text.split(' ').next()).unwrap_or_default();
            if names.contains(&*word.to_ascii_uppercase()) && is_compared(file, at) {
                found.push(format!("{}: {word}", file.path));
            }
        }
    }
    found
}

/// Whether the literal is in a pattern, beside `==` or `!=`, or in a call that compares.
fn is_compared(file: &File, at: usize) -> bool {
    let (mut first, mut last) = (at, at);
    loop {
        if matches!(file.before(first), "==" | "!=")
            || matches!(file.at(last + 1), "==" | "!=" | "|" | "=>" | "if" | "=")
            || file.is_at(last + 1, &[".", "contains"])
            || file.is_at(last + 1, &[".", "eq_ignore_ascii_case"])
        {
            return true;
        }
        let Some(open) = bracket(file, (0..first).rev(), "([{", ")]}") else { return false };
        let callee = file.before(if file.before(open) == "!" { open - 1 } else { open });
        if file.at(open) == "{" || COMPARISONS.contains(&callee) {
            return file.at(open) != "{";
        }
        last = bracket(file, last + 1..file.tokens.len(), ")]}", "([{").unwrap();
        first = if callee == "Some" { open - 1 } else { open };
    }
}

/// The first of the `wanted` brackets along `way` that has no partner on it.
fn bracket(
    file: &File,
    mut way: impl Iterator<Item = usize>,
    wanted: &str,
    partners: &str,
) -> Option<usize> {
    let mut depth = 0;
    way.find(|&at| {
        depth +=
            i32::from(partners.contains(file.at(at))) - i32::from(wanted.contains(file.at(at)));
        depth < 0
    })
}

#[test]
fn only_the_declarations_and_their_table_match_on_a_commands_name() {
    let homonyms = [
        // The kinds of notice that a server pushes.
        "pubsub/hub.rs: subscribe",
        "pubsub/hub.rs: ssubscribe",
        "pubsub/hub.rs: psubscribe",
        "pubsub/hub.rs: unsubscribe",
        "pubsub/hub.rs: sunsubscribe",
        "pubsub/hub.rs: punsubscribe",
        // An error's code.
        "recovery/failure.rs: READONLY",
        // An option of `MIGRATE`.
        "request/layout.rs: KEYS",
        // An error's text, and a URL's scheme.
        "topology/cluster.rs: cluster",
        "url/mod.rs: cluster",
        "url/mod.rs: cluster",
    ];
    assert_holds(comparisons_with_names, &homonyms);
}

#[test]
fn a_match_on_a_commands_name_is_found() {
    assert_judges(
        comparisons_with_names,
        &[
            ("cache/x.rs", r#"if name == "GET" {}"#, true),
            ("cache/x.rs", r#"if first != Some(b"BLPOP") {}"#, true),
            ("cache/x.rs", r#"match name { "FLUSHALL" => clear(), _ => {} }"#, true),
            ("cache/x.rs", r#"match words { ("CLUSTER", _) if a => {} }"#, true),
            ("cache/x.rs", r#"if let Some("WAIT") = name {}"#, true),
            ("cache/x.rs", r#"matches!(name, "EVALSHA")"#, true),
            ("cache/x.rs", r#"name.eq_ignore_ascii_case(b"select")"#, true),
            ("cache/x.rs", r#"["SCAN", "KEYS"].contains(&name)"#, true),
            ("cache/x.rs", r#"send(Request::of(("SELECT", 1)))"#, false),
            ("cache/x.rs", r#"if code == "NOSCRIPT" {}"#, false),
            ("cmd/x.rs", r#"if name == "GET" {}"#, false),
        ],
    );
}

/// A list of names in a constant is compared with no literal in sight, but needs the name too.
fn readings_of_names(source: &Source) -> Vec<String> {
    let readings: [&[&str]; 3] = [
        &[".", "name", "(", ")"],
        &["Request", "::", "name"],
        &["arguments", "(", ")", ".", "next"],
    ];
    let mut found = Vec::new();
    for file in source.outside("cmd") {
        let is_reading = |&at: &usize| readings.iter().any(|tokens| file.is_at(at, tokens));
        found.extend((0..file.tokens.len()).filter(is_reading).map(|_| file.path.clone()));
    }
    found
}

#[test]
fn a_requests_name_is_read_only_to_be_shown_or_sent() {
    let known = [
        // For the tracing span and the user's hook.
        "command/observation.rs",
        // To send the same command with another cursor.
        "dispatch/scan/cursors.rs",
        // The method itself, an error's text, and `Debug`.
        "request/mod.rs",
        "request/mod.rs",
        "request/mod.rs",
        // The name of a key's type.
        "types/key.rs",
        "types/key.rs",
    ];
    assert_holds(readings_of_names, &known);
}

#[test]
fn a_new_reading_of_a_requests_name_is_found() {
    assert_judges(
        readings_of_names,
        &[
            ("cache/x.rs", "BLOCKING.contains(&request.name())", true),
            ("cache/x.rs", "requests.iter().map(Request::name)", true),
            ("cache/x.rs", "is_listed(request.arguments().next())", true),
            ("cache/x.rs", "request.keys().next()", false),
        ],
    );
}
