//! The command table against those of real servers, and the manual's account of it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::{env, fs};

use real_servers::{Kind, in_ci};
use resp_codec::Value;
use resp_server_mini::{Compat, Server};

use crate::support::{Connection, beside_each_real_server, elements, field, is_of_modules, text};

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/compatibility.md");
const TABLE_HEADER: &str = "| Group | Has | Lacks |\n";

/// Commands and subcommands by name, each with its row of `COMMAND`.
type Table = BTreeMap<String, Vec<Value>>;

fn table_of(address: SocketAddr) -> Table {
    table(&mut Connection::to(address))
}

pub fn table(connection: &mut Connection) -> Table {
    let mut pending = elements(&connection.ask("COMMAND")).to_vec();
    let mut table = Table::new();
    while let Some(command) = pending.pop() {
        let row = elements(&command);
        table.insert(text(&row[0]).to_lowercase(), row[..row.len().min(9)].to_vec());
        pending.extend_from_slice(row.get(9).map_or(&[], elements));
    }
    table
}

/// The same, each with its entry of `COMMAND DOCS`.
fn docs(connection: &mut Connection) -> BTreeMap<String, Value> {
    let (mut pending, mut docs) = (vec![connection.ask("COMMAND DOCS")], BTreeMap::new());
    while let Some(map) = pending.pop() {
        for [name, doc] in elements(&map).as_chunks().0 {
            docs.insert(text(name).into(), doc.clone());
            pending.extend(field(doc, "subcommands").cloned());
        }
    }
    docs
}

/// Leaves out of a reply the fields that have prose, or names that are ours to choose.
fn facts(value: &Value) -> Value {
    const WORDS: &str =
        "summary complexity history replaced_by subcommands notes name display_text";
    let Some(mut rest) = value.as_slice() else { return value.clone() };
    let is_argument = rest.first().and_then(Value::as_str) == Some("name");
    let mut kept = Vec::new();
    while let [first, others @ ..] = rest {
        let is_dropped = first.as_str().is_some_and(|name| {
            WORDS.split(' ').any(|word| word == name) || (is_argument && name.ends_with("since"))
        });
        kept.extend((!is_dropped).then(|| facts(first)));
        rest = &others[usize::from(is_dropped)..];
    }
    Value::Array(kept)
}

fn our_table(compat: Compat) -> Table {
    table_of(Server::builder().compat(compat).start().expect("a server").addr())
}

/// The group of each command that is not a subcommand.
fn groups_of(address: SocketAddr) -> BTreeMap<String, String> {
    let group = |[name, docs]: &[Value; 2]| {
        let fields = elements(docs).as_chunks().0;
        let [_, group] = fields.iter().find(|[field, _]| text(field) == "group").expect("a group");
        (text(name).to_lowercase(), text(group).into())
    };
    elements(&Connection::to(address).ask("COMMAND DOCS")).as_chunks().0.iter().map(group).collect()
}

#[test]
fn each_command_has_the_arity_flags_categories_tips_and_keys_that_its_real_server_gives() {
    beside_each_real_server(|compat, ours, real| {
        let (mut ours, theirs) = (table(ours), table(real));
        // Redis 6.2 runs QUIT, but does not list it.
        ours.retain(|name, _| {
            !name.starts_with("mini")
                && !is_of_modules(name)
                && (name, compat) != (&"quit".into(), Compat::Redis6_2)
        });
        let differs = |(name, row): &(&String, &Vec<Value>)| {
            theirs
                .get(*name)
                .is_none_or(|theirs| !theirs.iter().map(facts).eq(row.iter().map(facts)))
        };
        assert_eq!(Vec::from_iter(ours.iter().filter(differs).map(|(name, _)| name)), [""; 0]);
    });
}

#[test]
fn each_command_has_a_summary_and_the_arguments_that_its_real_server_gives() {
    beside_each_real_server(|compat, ours, real| {
        if compat == Compat::Redis6_2 {
            return assert!(ours.error("COMMAND DOCS").starts_with("ERR unknown subcommand"));
        }
        let theirs = docs(real);
        for (name, doc) in docs(ours)
            .into_iter()
            .filter(|(name, _)| !name.starts_with("mini") && !is_of_modules(name))
        {
            assert!(field(&doc, "summary").is_some_and(|it| text(it).ends_with('.')), "{name}");
            for part in ["since", "group", "deprecated_since", "arguments"] {
                // A few of Valkey's keywords are in lower case.
                let show = |doc| field(doc, part).map(|it| facts(it).to_string().to_lowercase());
                assert_eq!(show(&doc), show(&theirs[&name]), "{part} of {name}");
            }
        }
    });
}

#[test]
fn so_has_each_of_json_and_bloom_filters() {
    let Some(real) = real_servers::with_modules().and_then(|it| it.start()) else { return };
    let server = Server::start().unwrap();
    let [ours, theirs] = [server.addr(), real.addr()].map(|address| {
        let (connection, mut all) = (&mut Connection::to(address), Vec::new());
        let docs = docs(connection);
        for (name, row) in table(connection).into_iter().filter(|(name, _)| is_of_modules(name)) {
            let parts =
                ["since", "module", "arguments"].map(|it| field(&docs[&name], it).map(facts));
            all.push((Vec::from_iter(row.iter().map(facts)), parts));
        }
        all
    });
    assert_eq!((ours.len(), theirs.len()), (36, 36));
    ours.iter().zip(theirs).for_each(|(ours, theirs)| assert_eq!(*ours, theirs));
}

#[test]
fn a_profile_lacks_only_what_the_manual_names() {
    let manual = fs::read_to_string(MANUAL).unwrap();
    beside_each_real_server(|_, ours, real| {
        let ours = table(ours);
        // Redis 6.2 lists two words of HTTP, so as to refuse them.
        let is_lacking = |name: &String| {
            let has_parent =
                name.split_once('|').is_none_or(|(parent, _)| ours.contains_key(parent));
            !ours.contains_key(name) && has_parent && !["post", "host:"].contains(&&**name)
        };
        let lacking = table(real).into_keys().filter(is_lacking);
        let mut unnamed = Vec::from_iter(lacking.map(|it| it.replace('|', " ").to_uppercase()));
        unnamed.retain(|name| !manual.contains(name));
        assert_eq!(unnamed, [""; 0]);
    });
}

#[test]
fn compat_6_2_has_just_those_of_our_commands_that_redis_6_2_has() {
    let (Some(old), Some(new)) =
        (Kind::Redis6.builder().cluster_node().start(), Kind::Redis8.start())
    else {
        return;
    };
    let (in_old, in_new) = (table_of(old.addr()), table_of(new.addr()));
    let server = Server::builder().compat(Compat::Redis6_2).start().unwrap();
    let mut clients = [server.addr(), old.addr()].map(Connection::to);
    let in_ours = table_of(server.addr());
    let mut differs = |name: &str| match name.split_once('|') {
        // Redis 6.2 runs QUIT, but does not list it.
        None if name == "quit" => !in_ours.contains_key(name),
        None => in_ours.contains_key(name) != in_old.contains_key(name),
        // It has this older name for CLUSTER REPLICAS, but leaves it out of the help.
        Some(("cluster", "slaves")) => !in_ours.contains_key("cluster"),
        // Redis 6.2 lists subcommands only in their parent's help.
        Some((parent, child)) => {
            let [ours, theirs] = clients.each_mut().map(|client| {
                let help = client.ask(&format!("{parent} HELP"));
                let mut lines = help.as_slice().unwrap_or_default().iter().map(text);
                lines.any(|line| line.split(' ').next() == Some(&child.to_uppercase()))
            });
            ours != theirs
        }
    };
    let names = our_table(Compat::Redis8_8).into_keys().filter(|name| in_new.contains_key(name));
    assert_eq!(Vec::from_iter(names.filter(|name| differs(name))), [""; 0]);
}

fn coverage(ours: &Table, theirs: &Table, groups: &BTreeMap<String, String>) -> String {
    let mut rows = BTreeMap::<&str, [Vec<String>; 2]>::new();
    for name in BTreeSet::from_iter(ours.keys().chain(theirs.keys())) {
        let (parent, child) = name.split_once('|').unwrap_or((name, ""));
        // A subcommand is named only where it differs from its parent.
        if child.is_empty() || ours.contains_key(name) != ours.contains_key(parent) {
            let unlisted = if is_of_modules(name) { "module" } else { "(not in Redis)" };
            let group = groups.get(parent).map_or(unlisted, String::as_str);
            let column = usize::from(!ours.contains_key(name));
            rows.entry(group).or_default()[column].push(name.replace('|', " ").to_uppercase());
        }
    }
    let row = |(group, [has, lacks]): (_, [Vec<String>; 2])| {
        format!("| {group} | {} | {} |\n", has.join(", "), lacks.join(", "))
    };
    format!("{TABLE_HEADER}| --- | --- | --- |\n{}", String::from_iter(rows.into_iter().map(row)))
}

/// The names in a coverage table's column "Has".
fn claims(rows: &str) -> BTreeSet<&str> {
    let rows = rows.lines().skip_while(|line| !line.starts_with("| ---")).skip(1);
    let cells = rows.map_while(|row| row.split('|').nth(2));
    cells.flat_map(|cell| cell.split(',')).map(str::trim).filter(|name| !name.is_empty()).collect()
}

/// Outside CI the table may lag, so that work on a new command does not begin with the manual.
#[test]
fn the_coverage_table_claims_only_what_exists_and_in_ci_all_of_it() {
    let Some(real) = Kind::Redis8.start() else { return };
    let table =
        coverage(&our_table(Compat::Redis8_8), &table_of(real.addr()), &groups_of(real.addr()));
    let manual = fs::read_to_string(MANUAL).unwrap();
    let (before, rest) = manual.split_once(TABLE_HEADER).unwrap();
    let after = rest.split_inclusive('\n').skip_while(|line| line.starts_with('|'));
    let updated = format!("{before}{table}{}", String::from_iter(after));
    if env::var_os("RECORD").is_some() {
        return fs::write(MANUAL, updated).unwrap();
    }
    let holds = if in_ci() { manual == updated } else { claims(rest).is_subset(&claims(&table)) };
    assert!(holds, "`cargo xtask record coverage` would write:\n{table}");
}
