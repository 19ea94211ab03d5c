//! `COMMAND`: the registry, as clients see it.

use super::command_docs;
use super::prelude::*;
use crate::commands::Reply;
use crate::engine::table::{self, Commands};
use crate::glob;
use crate::registry::keys::{KeySpec, Start};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("command", |control, args| match args.is_empty() {
        true => info(control, args),
        false => Err(control.bad_subcommand()),
    }),
    Command::new("command|count", count),
    Command::new("command|info", info),
    Command::new("command|getkeys", |control, args| getkeys(control, args, false)),
    Command::new("command|getkeysandflags", |control, args| getkeys(control, args, true)),
    Command::new("command|list", list),
    Command::new("command|docs", docs),
];

type Known = &'static table::Command;

/// The commands that `names` names, or with no names all that are not subcommands.
fn chosen(commands: Commands, names: Args) -> Vec<Option<Known>> {
    match names.rest() {
        [] => commands.all().filter(|known| known.name_len() == 1).map(Some).collect(),
        names => names.iter().map(|name| commands.named(name)).collect(),
    }
}

pub(super) fn put_words(reply: &mut Reply, words: Vec<impl AsRef<str>>) {
    reply.set(words.len());
    words.iter().for_each(|word| reply.encoder().simple(word.as_ref().as_bytes()));
}

fn count(control: &mut Control, none: Args) -> Outcome {
    control.reply.send(chosen(control.engine.config.commands(), none).len())
}

fn info(control: &mut Control, names: Args) -> Outcome {
    let commands = control.engine.config.commands();
    let chosen = chosen(commands, names);
    control.reply.array(chosen.len());
    chosen.into_iter().try_for_each(|command| match command {
        Some(command) => describe(command, commands, control.reply),
        None => control.reply.null(),
    })
}

fn describe(command: Known, commands: Commands, reply: &mut Reply) -> Outcome {
    let (spec, is_full) = (&command.spec, reply.compat.has(feature::SUBCOMMANDS));
    let (first, last, step) = spec.fixed_keys();
    reply.make_room(1)?;
    reply.array(if is_full { 10 } else { 7 });
    reply.put(spec.title());
    reply.put(i64::from(spec.arity));
    put_words(reply, flag_names(spec.flags, reply.compat));
    reply.put(first);
    reply.put(last as i64);
    reply.put(step);
    put_words(reply, spec.categories.names().iter().map(|name| format!("@{name}")).collect());
    if !is_full {
        return Ok(());
    }
    reply.set(spec.docs.tips.split_ascii_whitespace().count());
    spec.docs.tips.split_ascii_whitespace().for_each(|tip| reply.put(tip));
    reply.set(spec.key_specs.len());
    spec.key_specs.iter().for_each(|keys| put_key_spec(reply, keys));
    match commands.subcommands(command).count() {
        0 => reply.set(0),
        count => reply.array(count),
    }
    commands.subcommands(command).try_for_each(|child| describe(child, commands, reply))
}

fn put_key_spec(reply: &mut Reply, keys: &KeySpec) {
    let open = |reply: &mut Reply, part: &str, kind: &str, fields: usize| {
        reply.put(part);
        reply.map(2);
        reply.field("type", kind);
        reply.put("spec");
        reply.map(fields);
    };
    reply.map(3);
    reply.put("flags");
    put_words(reply, keys.usage.names());
    match keys.start {
        Start::At(position) => {
            open(reply, "begin_search", "index", 1);
            reply.field("index", position);
        }
        Start::After { keyword, from } => {
            open(reply, "begin_search", "keyword", 2);
            reply.field("keyword", keyword);
            reply.field("startfrom", from as i64);
        }
        Start::Unknown => {
            open(reply, "begin_search", "unknown", 0);
            return open(reply, "find_keys", "unknown", 0);
        }
    }
    if let Some(last) = keys.last {
        open(reply, "find_keys", "range", 3);
        reply.field("lastkey", last as i64);
        reply.field("keystep", keys.step);
        reply.field("limit", keys.limit);
    } else {
        open(reply, "find_keys", "keynum", 3);
        reply.field("keynumidx", 0_usize);
        reply.field("firstkey", 1_usize);
        reply.field("keystep", keys.step);
    }
}

fn docs(control: &mut Control, names: Args) -> Outcome {
    let commands = control.engine.config.commands();
    let chosen = chosen(commands, names).into_iter().flatten().collect();
    command_docs::document(chosen, commands, control.reply)
}

fn list(control: &mut Control, mut args: Args) -> Outcome {
    let mut specs = Vec::from_iter(control.engine.config.commands().all().map(|it| &it.spec));
    if args.flag("FILTERBY") {
        let (kind, wanted) = (args.keyword(), args.next()?.to_ascii_lowercase());
        let category = Categories::named(&wanted).unwrap_or_default();
        match kind.as_deref() {
            Some("PATTERN") => specs.retain(|spec| glob::matches(&wanted, spec.name.as_bytes())),
            Some("ACLCAT") => specs.retain(|spec| spec.categories.meets(category)),
            Some("MODULE") => specs.retain(|spec| {
                let name = spec.group.module().map(|module| module.name_and_version().0);
                name.is_some_and(|name| wanted.eq_ignore_ascii_case(name.as_bytes()))
            }),
            _ => return Err(Error::SYNTAX),
        }
    }
    args.end()?;
    control.reply.list(specs.iter().map(|spec| spec.title()))
}

fn getkeys(control: &mut Control, args: Args, with_usage: bool) -> Outcome {
    let (command, request) = (control.engine.config.commands().lookup(args.rest()), args.rest());
    let spec = &command.map_err(|_| Error::new("ERR Invalid command specified"))?.spec;
    if !spec.has_keys() {
        return Err(Error::new("ERR The command has no key arguments"));
    }
    if !spec.takes(request.len()) {
        return Err(Error::new("ERR Invalid number of arguments specified for command"));
    }
    let keys = spec.find_keys(request);
    if keys.is_empty() && !spec.is(NO_MANDATORY_KEYS) {
        return Err(Error::new("ERR Invalid arguments specified for command"));
    }
    control.reply.array(keys.len());
    for Key { position, usage } in keys {
        if with_usage {
            control.reply.array(2);
        }
        control.reply.put(request[position]);
        if with_usage {
            put_words(control.reply, usage.names());
        }
    }
    Ok(())
}
