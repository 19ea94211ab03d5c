//! `CONFIG`

use std::collections::BTreeMap;

use super::prelude::*;
use crate::config::{Access, Setting};
use crate::engine::Disk;
use crate::engine::stats::Stats;
use crate::glob;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("config|get", get),
    Command::new("config|set", set),
    Command::new("config|resetstat", resetstat),
    Command::new("config|rewrite", rewrite),
];

fn get(control: &mut Control, args: Args) -> Outcome {
    let config = &control.engine.config;
    if args.len() > 1 && !config.encodings.compat.has(feature::SEVERAL_AT_ONCE) {
        return Err(control.bad_subcommand());
    }
    let mut found = BTreeMap::new();
    for &sent in args.rest() {
        let pattern = sent.to_ascii_lowercase();
        for setting in Setting::all().filter(|setting| setting.access() != Access::Hidden) {
            // A name that is asked for in full comes back as it was spelled.
            let shown = match setting.name.as_bytes() {
                name if name == pattern => sent,
                name if glob::matches(&pattern, name)
                    && setting.is_listed(config.encodings.compat) =>
                {
                    name
                }
                _ => continue,
            };
            if setting.is_in(config.encodings.compat) {
                found.entry(setting.name).or_insert((shown, setting));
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
    if args.len() > 2 && !control.engine.config.encodings.compat.has(feature::SEVERAL_AT_ONCE) {
        return Err(control.bad_subcommand());
    }
    let failure = |name: &[u8], cause: &str| {
        let before = "ERR CONFIG SET failed (possibly related to argument '";
        Error::quoting(before, name, &format!("') - {cause}"))
    };
    let mut changes = Vec::new();
    for &[sent, value] in args.pairs().ok_or(Error::SYNTAX)? {
        let unknown = "ERR Unknown option or number of arguments for CONFIG SET - '";
        let setting = Setting::named(sent).filter(|setting| setting.is_in(control.reply.compat));
        let setting = setting.ok_or_else(|| Error::quoting(unknown, sent, "'"))?;
        let name = setting.main_name();
        match setting.access() {
            Access::Fixed | Access::Hidden => {
                return Err(failure(sent, "can't set immutable config"));
            }
            Access::Protected if !control.passes(control.engine.config.protected_settings) => {
                return Err(failure(sent, "can't set protected config"));
            }
            _ if changes.iter().any(|&(earlier, _, _)| earlier == name) => {
                return Err(failure(sent, "duplicate parameter"));
            }
            _ => changes.push((name, setting, value)),
        }
    }
    let mut config = control.engine.config.clone();
    for (_, setting, value) in changes {
        let text = str::from_utf8(value).map_err(|_| "argument must be UTF-8".to_owned());
        let outcome = text.and_then(|text| setting.set(&mut config, text));
        outcome.map_err(|cause| failure(setting.name.as_bytes(), &cause))?;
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
    control.engine.stats = Stats::new(&control.engine.config);
    control.engine.sessions.traffic = Default::default();
    control.engine.replication.syncs = Default::default();
    control.engine.keyspace.stats = Default::default();
    control.reply.ok()
}

fn rewrite(control: &mut Control, _: Args) -> Outcome {
    let engine = &*control.engine;
    let no_file = Error::new("ERR The server is running without a config file of its own");
    let path = engine.config.file.as_ref().ok_or(no_file)?;
    let rewrite = |disk: &dyn Disk| disk.replace(path, &engine.config.rewritten(&disk.read(path)?));
    engine
        .disk()
        .and_then(rewrite)
        .map_err(|cause| format!("ERR Rewriting config file: {cause}"))?;
    control.reply.ok()
}
