//! Which top-level module may use which.

use std::collections::BTreeMap;

use crate::source::{Mention, Source};
use crate::{assert_holds, assert_judges};

/// A module may use only those ahead of it, which rules out any cycle.
const ORDER: &str = "sync error address request reply environment hooks stats tls settings url \
    shared recovery session connection topology dispatch cache pubsub command declare json types \
    client transaction blocking cmd streaming patterns redis_rs";

fn rank(module: &str) -> Option<usize> {
    ORDER.split(' ').position(|name| name == module)
}

fn uses_of_later_modules(source: &Source) -> Vec<String> {
    let (owners, mut found) = (owners_of_root_names(source), Vec::new());
    for file in &source.files {
        let (Some(module), path) = (file.top_module(), &file.path) else { continue };
        let Some(own_rank) = rank(module) else {
            found.push(format!("{path}: `{module}` has no place in the order"));
            continue;
        };
        for mention in file.mentions() {
            let Some(name) = name_at_root(&mention) else { continue };
            match owners.get(name) {
                Some(Some(owner)) if rank(owner) > Some(own_rank) => {
                    found.push(format!("{path}: uses `{name}` of `{owner}`"));
                }
                Some(_) => {}
                // A glob or an alias of the root would hide what is used.
                None => found.push(format!("{path}: `crate::{name}` belongs to no one module")),
            }
        }
    }
    found
}

/// The name that a path takes from the crate's root, if it goes through there.
fn name_at_root(Mention { segments, depth, .. }: &Mention) -> Option<&str> {
    let steps_up = segments.iter().take_while(|it| matches!(&***it, "self" | "super"));
    let supers = steps_up.clone().filter(|it| *it == "super").count();
    let start = match &*segments[0] {
        "crate" => 1,
        _ if supers > 0 && supers == *depth => steps_up.count(),
        _ => return None,
    };
    Some(segments.get(start).map_or("self", String::as_str))
}

/// For each name at the crate's root, the module that it comes from, or `None` for another crate.
fn owners_of_root_names(source: &Source) -> BTreeMap<String, Option<String>> {
    let mut owners = BTreeMap::new();
    for file in &source.files {
        if let Some(module) = file.top_module() {
            let exported = ["macro_export", "]", "macro_rules", "!"];
            let macros = (0..file.tokens.len()).filter(|&at| file.is_at(at, &exported));
            let names = macros.map(|at| file.at(at + exported.len())).chain([module]);
            owners.extend(names.map(|name| (name.into(), Some(module.into()))));
            continue;
        }
        for Mention { segments, name, depth } in file.mentions() {
            let owner = matches!(&*segments[0], "self" | "crate").then(|| segments[1].clone());
            // `futures` is the only inline module. It stands for the latest module that it draws on.
            let name = if depth == 0 { name } else { "futures".into() };
            let known = owners.entry(name).or_insert(None);
            if owner.as_deref().and_then(rank) > known.as_deref().and_then(rank) {
                *known = owner;
            }
        }
    }
    owners
}

#[test]
fn each_module_uses_only_earlier_ones_so_none_is_in_a_cycle() {
    assert_holds(uses_of_later_modules, &[]);
}

#[test]
fn a_use_of_a_later_module_is_found_however_it_is_written() {
    assert_judges(
        uses_of_later_modules,
        &[
            ("session/x.rs", "use crate::dispatch::Dispatcher;", true),
            ("session/x.rs", "use crate::{error::{Error as E, Result,}, cache::Cache};", true),
            ("session/x.rs", "fn f(_: &crate::Client) {}", true),
            ("session/x.rs", "use crate::futures::CmdFuture;", true),
            ("session/x.rs", "crate::commands! {}", true),
            ("session/x.rs", "macro_rules! m { () => { $crate::Cmd::new() } }", true),
            ("session/x.rs", "use super::super::topology::Node;", true),
            ("session/mod.rs", "use super::Client;", true),
            ("error.rs", "mod inner { use super::super::request::Request; }", true),
            ("error.rs", "use super::*;", true),
            ("error.rs", "use crate::{self as root};", true),
            ("unlisted.rs", "", true),
            ("session/x.rs", "use crate::{Error, Value, recovery::decide};", false),
            ("session/x.rs", "use super::Client;", false),
            ("error.rs", "mod inner { use super::*; }", false),
            ("error.rs", "/// [`crate::Client`]\nfn f() {} // crate::Client", false),
            ("error.rs", "#[cfg(test)] mod tests { use crate::Client; }", false),
            ("error.rs", "#[cfg(test)] mod tests; use crate::Client;", true),
        ],
    );
}
