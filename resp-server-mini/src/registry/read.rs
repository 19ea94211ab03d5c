//! Reading the registry's text. It is part of the program, so a fault in it is a panic.

use super::keys::KeySpec;
use super::{Categories, Docs, Group, NONE, Spec, flags};
use crate::Compat;
use crate::compat::feature;

pub(super) fn specs(text: &'static str, group: Group, compat: Compat) -> Vec<Spec> {
    let mut specs = Vec::<Spec>::new();
    let mut is_wanted = false;
    for line in text.lines().filter(|line| !line.is_empty()) {
        let Some(line) = line.strip_prefix("  ") else {
            specs.push(blank(line, group));
            is_wanted = true;
            continue;
        };
        let line = match line.strip_prefix("in ").and_then(|rest| rest.split_once(": ")) {
            Some((profiles, _)) if !compat.is_among(profiles) => continue,
            Some((_, line)) => line,
            None => line,
        };
        match (line.split_once(' ').unwrap_or((line, "")), specs.last_mut().filter(|_| is_wanted)) {
            (_, None) => {}
            (("only", profiles), _) if compat.is_among(profiles) => {}
            (("only", _), _) => is_wanted = specs.pop().is_none(),
            ((field, value), Some(spec)) => set(spec, field, value),
        }
    }
    inherit(&mut specs, compat);
    specs
}

fn blank(name: &'static str, group: Group) -> Spec {
    Spec {
        name,
        group,
        arity: 0,
        flags: NONE,
        categories: Categories::default(),
        parent_categories: Categories::default(),
        key_specs: Vec::new(),
        key_finder: None,
        docs: Docs::default(),
    }
}

fn set(spec: &mut Spec, field: &str, value: &'static str) {
    match field {
        "about" => spec.docs.summary = value,
        "since" => spec.docs.since = value,
        "deprecated" => spec.docs.deprecated_since = value,
        "tips" => spec.docs.tips = value,
        "syntax" => spec.docs.syntax = value,
        "arity" => spec.arity = value.parse().expect("an arity"),
        "flags" => change_bits(&mut spec.flags, value, |word| {
            flags::NAMES.iter().find(|(_, name)| *name == word).map(|&(flag, _)| flag)
        }),
        "acl" => change_bits(&mut spec.categories.0, value, |word| {
            Categories::named(word.as_bytes()).map(|category| category.0)
        }),
        "keys" => spec.key_specs = value.split_terminator("; ").map(KeySpec::read).collect(),
        _ => panic!("{} has an unknown line, {field}", spec.name),
    }
}

/// `word` and `+word` set a bit, and `-word` clears it.
fn change_bits(bits: &mut u32, words: &str, bit_named: impl Fn(&str) -> Option<u32>) {
    for word in words.split_ascii_whitespace() {
        let bit = bit_named(word.trim_start_matches(['+', '-'])).expect("a known word");
        *bits = if word.starts_with('-') { *bits & !bit } else { *bits | bit };
    }
}

/// Gives each subcommand what it gets from its parent. In Redis 6.2 it is only an argument, so that
/// is everything: `-@dangerous` takes `CLIENT SETNAME` away along with `CLIENT KILL`.
fn inherit(specs: &mut [Spec], compat: Compat) {
    let mut parent = ("", NONE, Categories::default());
    for spec in specs {
        let (name, parent_flags, categories) = match spec.parent_name() {
            Some(_) => parent,
            None => {
                parent = (spec.name, spec.flags, spec.categories);
                continue;
            }
        };
        assert_eq!(spec.parent_name(), Some(name), "a subcommand follows its parent");
        spec.parent_categories = categories;
        if !compat.has(feature::SUBCOMMANDS) {
            spec.flags = parent_flags | spec.flags & flags::UNSHOWN_IN_6_2;
            spec.categories = categories;
        }
    }
}
