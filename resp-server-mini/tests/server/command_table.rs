//! The command table against those of real servers, and the manual's account of it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::{env, fs};

use real_servers::{Kind, in_ci};
use resp_codec::Value;
use resp_server_mini::{Compat, Server};

use crate::support::{Connection, elements, text};

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/compatibility.md");
const TABLE_HEADER: &str = "| Group | Has | Lacks |\n";

#[derive(Debug, PartialEq)]
struct Declaration {
    arity: Value,
    flags: BTreeSet<String>,
    key_positions: Vec<Value>,
}

/// Commands and subcommands by name, each with its ACL categories.
type Table = BTreeMap<String, (Declaration, BTreeSet<String>)>;

fn table_of(address: SocketAddr) -> Table {
    let words = |set: &Value| elements(set).iter().map(|word| text(word).into()).collect();
    let mut pending = elements(&Connection::to(address).ask("COMMAND")).to_vec();
    let mut table = Table::new();
    while let Some(command) = pending.pop() {
        let info = elements(&command);
        let declaration = Declaration {
            arity: info[1].clone(),
            flags: words(&info[2]),
            key_positions: info[3..6].to_vec(),
        };
        table.insert(text(&info[0]).into(), (declaration, words(&info[6])));
        pending.extend_from_slice(info.get(9).map_or(&[], elements));
    }
    table
}

fn our_table(compat: Compat) -> Table {
    table_of(Server::builder().compat(compat).start().expect("a server").addr())
}

/// The group of each command that is not a subcommand.
fn groups_of(address: SocketAddr) -> BTreeMap<String, String> {
    let group = |[name, docs]: &[Value; 2]| {
        let fields = elements(docs).as_chunks().0;
        let [_, group] = fields.iter().find(|[field, _]| text(field) == "group").expect("a group");
        (text(name).into(), text(group).into())
    };
    elements(&Connection::to(address).ask("COMMAND DOCS")).as_chunks().0.iter().map(group).collect()
}

#[test]
fn each_command_is_declared_as_in_redis() {
    let Some(real) = Kind::Redis8.start() else { return };
    let server = Server::start().unwrap();
    let (theirs, mut faults) = (table_of(real.addr()), Vec::new());
    for (name, (ours, our_categories)) in table_of(server.addr()) {
        // The manual's table shows any command that Redis does not have.
        let Some((declaration, categories)) = theirs.get(&name) else { continue };
        if ours != *declaration {
            faults.push(format!("{name}: {ours:?}, but in Redis {declaration:?}"));
        }
        faults
            .extend(our_categories.difference(categories).map(|it| format!("{name} is not {it}")));
    }
    let groups = groups_of(real.addr());
    for (name, ours) in groups_of(server.addr()) {
        let other = groups.get(&name).filter(|&group| *group != ours);
        faults.extend(other.map(|group| format!("{name} is in the group {group}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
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
            let group = groups.get(parent).map_or("(not in Redis)", String::as_str);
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
