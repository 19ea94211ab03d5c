//! `CONFIG`

use std::collections::BTreeMap;

use super::prelude::*;
use crate::config::{Access, Setting};
use crate::engine::stats::Stats;
use crate::glob;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("config|get", -3, ADMIN | ANYTIME, get),
    Command::new("config|set", -4, ADMIN | ANYTIME, set),
    Command::new("config|resetstat", 2, ADMIN | ANYTIME, resetstat),
    Command::new("config|rewrite", 2, ADMIN | ANYTIME, rewrite),
];

fn get(control: &mut Control, args: Args) -> Outcome {
    let config = &control.engine.config;
    if args.len() > 1 && !config.encodings.compat.is_modern() {
        return Err(control.bad_subcommand());
    }
    let mut found = BTreeMap::new();
    for &sent in args.rest() {
        let pattern = sent.to_ascii_lowercase();
        for (name, setting) in Setting::all() {
            if setting.access() != Access::Hidden && glob::matches(&pattern, name.as_bytes()) {
                // A name that is asked for in full comes back as it was spelled.
                let shown = if pattern == name.as_bytes() { sent } else { name.as_bytes() };
                found.entry(name).or_insert((shown, setting));
            }
        }
    }
    control.reply.map(found.len());
    for (name, setting) in found.into_values() {
        control.reply.put(name);
        control.reply.put(setting.get(config));
    }
    Ok(())
}

/// Sets all the values or none.
fn set(control: &mut Control, args: Args) -> Outcome {
    if args.len() > 2 && !control.engine.config.encodings.compat.is_modern() {
        return Err(control.bad_subcommand());
    }
    let failure = |name: &[u8], cause: &str| {
        let before = "ERR CONFIG SET failed (possibly related to argument '";
        Error::quoting(before, name, &format!("') - {cause}"))
    };
    let mut changes = Vec::new();
    for &[sent, value] in args.pairs().ok_or(Error::SYNTAX)? {
        let unknown = "ERR Unknown option or number of arguments for CONFIG SET - '";
        let (name, setting) =
            Setting::named(sent).ok_or_else(|| Error::quoting(unknown, sent, "'"))?;
        match setting.access() {
            Access::Live if changes.iter().any(|&(earlier, _, _)| earlier == name) => {
                return Err(failure(sent, "duplicate parameter"));
            }
            Access::Live => changes.push((name, setting, value)),
            Access::Protected => return Err(failure(sent, "can't set protected config")),
            Access::Fixed | Access::Hidden => {
                return Err(failure(sent, "can't set immutable config"));
            }
        }
    }
    let mut config = control.engine.config.clone();
    for (name, setting, value) in changes {
        let text = str::from_utf8(value).map_err(|_| "argument must be UTF-8".to_owned());
        let outcome = text.and_then(|text| setting.set(&mut config, text));
        outcome.map_err(|cause| failure(name.as_bytes(), &cause))?;
    }
    let switched =
        control.engine.switch_file(config.append_only.is_enabled, control.origin.is_nested());
    switched.map_err(|cause| failure(b"appendonly", &cause.to_string()))?;
    control.engine.config = config;
    control.engine.apply_config();
    control.engine.review_cluster();
    control.engine.outbox.push(crate::engine::Message::Rearranged);
    if !control.origin.is_nested() {
        control.engine.make_room();
    }
    control.reply.ok()
}

fn resetstat(control: &mut Control, _: Args) -> Outcome {
    control.engine.stats = Stats::new();
    control.engine.sessions.traffic = Default::default();
    control.engine.replication.syncs = Default::default();
    control.engine.keyspace.stats = Default::default();
    control.reply.ok()
}

fn rewrite(_: &mut Control, _: Args) -> Outcome {
    Err(Error::new("ERR CONFIG REWRITE is not supported: this server never writes a config file"))
}
