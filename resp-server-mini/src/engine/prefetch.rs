//! Guessing what a batch of requests will look up, and loading that ahead of them.
//!
//! A wrong guess costs a little time and changes nothing.

use super::table::Command;
use crate::keyspace::Database;
use crate::registry::{Group, WRITE};
use crate::structures::dict::Prefetcher;
use crate::structures::skiplist::PathPrefetcher;
use crate::types::hash::Hash;
use crate::types::set::Set;
use crate::types::sorted_set::SortedSet;
use crate::types::{Entry, Value};

/// Loads each request's first key, and then its first field or last member.
#[inline]
pub(super) fn load<'a>(
    database: &Database,
    requests: impl Iterator<Item = (&'static Command, &'a [&'a [u8]])> + Clone,
) {
    let (mut keys, mut has_members) = (Prefetcher::new(), false);
    for (command, request) in requests.clone() {
        if let [key, ..] = from_first_key(command, request) {
            keys.add(database.keys(), key);
            has_members |= names_members(command);
        }
    }
    keys.finish();
    if has_members {
        let requests = requests.filter(|(command, _)| names_members(command));
        let requests =
            requests.map(|(command, request)| (command, from_first_key(command, request)));
        load_members(database, requests.clone().map(|(_, request)| request));
        let writes = requests.filter(|(command, _)| {
            command.spec.group == Group::SortedSet && command.spec.is(WRITE)
        });
        load_paths(database, writes.map(|(_, request)| request));
    }
}

fn load_members<'a>(database: &Database, requests: impl Iterator<Item = &'a [&'a [u8]]>) {
    let (mut fields, mut members, mut nodes) =
        (Prefetcher::new(), Prefetcher::new(), Prefetcher::new());
    for request in requests {
        let (&[key, first, ..], &[.., last]) = (request, request) else { continue };
        match database.keys().get(key).and_then(Entry::object) {
            Some(Value::Hash(Hash::Table(table))) => fields.add(table.fields(), first),
            Some(Value::Set(Set::Table(table))) => members.add(table, last),
            Some(Value::SortedSet(SortedSet::Skiplist(list))) => list.prefetch(last, &mut nodes),
            _ => {}
        }
    }
    fields.finish();
    members.finish();
    nodes.finish();
}

/// Loads the way to a sorted set's last member, and to the score that stands ahead of it.
fn load_paths<'a>(database: &Database, requests: impl Iterator<Item = &'a [&'a [u8]]>) {
    let mut paths = PathPrefetcher::new();
    for request in requests {
        if let [key, between @ .., member] = request
            && let Some(Value::SortedSet(SortedSet::Skiplist(list))) =
                database.keys().get(key).and_then(Entry::object)
        {
            paths.add(list, member, || str::from_utf8(between.last()?).ok()?.parse().ok());
        }
    }
    paths.finish();
}

#[inline]
fn from_first_key<'a>(command: &Command, request: &'a [&'a [u8]]) -> &'a [&'a [u8]] {
    match command.first_key {
        0 => &[],
        position => request.get(position..).unwrap_or_default(),
    }
}

#[inline]
fn names_members(command: &Command) -> bool {
    matches!(command.spec.group, Group::Hash | Group::Set | Group::SortedSet)
}
