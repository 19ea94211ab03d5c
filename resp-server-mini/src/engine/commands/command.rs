//! `COMMAND`: the table of commands, as clients see it.

use super::prelude::*;
use crate::commands::Reply;
use crate::engine::table;
use crate::glob;

const FLAGS: Flags = LOADING | STALE;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("command", -1, FLAGS, info),
    Command::new("command|count", 2, FLAGS, count),
    Command::new("command|info", -2, FLAGS, info),
    Command::new("command|getkeys", -3, FLAGS, getkeys),
    Command::new("command|list", -2, FLAGS | MODERN, list),
    Command::new("command|docs", -2, FLAGS | MODERN, docs),
];

/// In the order that Redis gives them.
const FLAG_NAMES: &[(Flags, &str)] = &[
    (WRITE, "write"),
    (READONLY, "readonly"),
    (DENYOOM, "denyoom"),
    (ADMIN, "admin"),
    (PUBSUB, "pubsub"),
    (NOSCRIPT, "noscript"),
    (BLOCKING, "blocking"),
    (LOADING, "loading"),
    (STALE, "stale"),
    (SKIP_MONITOR, "skip_monitor"),
    (SKIP_SLOWLOG, "skip_slowlog"),
    (ASKING, "asking"),
    (FAST, "fast"),
    (NO_AUTH, "no_auth"),
    (NO_MANDATORY_KEYS, "no_mandatory_keys"),
    (NO_ASYNC_LOADING, "no_async_loading"),
    (NO_MULTI, "no_multi"),
    (ALLOW_BUSY, "allow_busy"),
];

type Known = &'static table::Command;

/// Its name in `COMMAND DOCS`, and its ACL category.
fn group_names(group: Group) -> (&'static str, Option<&'static str>) {
    match group {
        Group::Bitmap => ("bitmap", Some("@bitmap")),
        Group::Cluster => ("cluster", None),
        Group::Connection => ("connection", Some("@connection")),
        Group::Generic => ("generic", Some("@keyspace")),
        Group::Geo => ("geo", Some("@geo")),
        Group::Hash => ("hash", Some("@hash")),
        Group::HyperLogLog => ("hyperloglog", Some("@hyperloglog")),
        Group::List => ("list", Some("@list")),
        Group::PubSub => ("pubsub", None),
        Group::Scripting => ("scripting", Some("@scripting")),
        Group::Sentinel => ("sentinel", None),
        Group::Server => ("server", None),
        Group::Set => ("set", Some("@set")),
        Group::SortedSet => ("sorted-set", Some("@sortedset")),
        Group::Stream => ("stream", Some("@stream")),
        Group::String => ("string", Some("@string")),
        Group::Transactions => ("transactions", Some("@transaction")),
    }
}

fn flags(command: Known) -> Vec<&'static str> {
    let named = FLAG_NAMES.iter().filter(|(flag, _)| command.spec.is(*flag)).map(|&(_, name)| name);
    named.chain(command.spec.keys.movable.map(|_| "movablekeys")).collect()
}

/// The ACL categories that follow from its flags and its group. Redis gives some commands more.
fn categories(command: Known) -> Vec<&'static str> {
    let spec = &command.spec;
    // These stand in their group in the manual, but have no category of its name.
    let is_apart = (spec.arity == -2 && command.subcommands().next().is_some())
        || matches!(spec.name, "sort" | "sort_ro" | "wait" | "waitaof");
    let categories = [
        (spec.is(READONLY) && command.group != Group::Scripting).then_some("@read"),
        spec.is(WRITE).then_some("@write"),
        group_names(command.group).1.filter(|_| !is_apart),
        spec.is(PUBSUB).then_some("@pubsub"),
        spec.is(ADMIN).then_some("@admin"),
        Some(if spec.is(FAST) { "@fast" } else { "@slow" }),
        spec.is(BLOCKING).then_some("@blocking"),
        spec.is(ADMIN).then_some("@dangerous"),
    ];
    categories.into_iter().flatten().collect()
}

impl Control<'_> {
    /// Commands and subcommands alike.
    fn known_commands(&self) -> impl Iterator<Item = Known> + use<> {
        let absent = self.engine.config.absent_commands();
        table::all().iter().filter(move |command| command.exists(absent))
    }

    /// The commands that `names` names, or with no names all that are not subcommands.
    fn chosen_commands(&self, names: Args) -> Vec<Option<Known>> {
        let absent = self.engine.config.absent_commands();
        if names.is_empty() {
            return self.known_commands().filter(|known| known.name_len() == 1).map(Some).collect();
        }
        let find = |name: &&[u8]| {
            let words: Vec<&[u8]> = name.splitn(2, |&byte| byte == b'|').collect();
            table::lookup(&words, absent).ok().filter(|known| known.name_len() == words.len())
        };
        names.rest().iter().map(find).collect()
    }
}

fn count(control: &mut Control, none: Args) -> Outcome {
    let count = control.chosen_commands(none).len();
    control.reply.send(count)
}

fn info(control: &mut Control, names: Args) -> Outcome {
    let commands = control.chosen_commands(names);
    let is_modern = control.engine.config.encodings.compat.is_modern();
    control.reply.array(commands.len());
    commands.into_iter().try_for_each(|command| match command {
        Some(command) => describe(command, is_modern, control.reply),
        None => control.reply.null(),
    })
}

fn describe(command: Known, is_modern: bool, reply: &mut Reply) -> Outcome {
    let statuses = |reply: &mut Reply, names: Vec<&str>| {
        reply.set(names.len());
        names.into_iter().try_for_each(|name| reply.status(name))
    };
    let Spec { name, arity, keys, .. } = command.spec;
    reply.make_room(1)?;
    reply.array(if is_modern { 10 } else { 7 });
    reply.put(name);
    reply.put(i64::from(arity));
    statuses(reply, flags(command))?;
    reply.put(keys.first);
    reply.put(keys.last as i64);
    reply.put(keys.step);
    statuses(reply, categories(command))?;
    if is_modern {
        // Tips and key specifications serve routing in a cluster, and the table has none.
        reply.set(0);
        reply.set(0);
        match command.subcommands().count() {
            0 => reply.set(0),
            count => reply.array(count),
        }
        command.subcommands().try_for_each(|child| describe(child, is_modern, reply))?;
    }
    Ok(())
}

fn docs(control: &mut Control, names: Args) -> Outcome {
    document(control.chosen_commands(names).into_iter().flatten().collect(), control.reply)
}

/// The table knows a command's group and subcommands, but has no prose or syntax.
fn document(commands: Vec<Known>, reply: &mut Reply) -> Outcome {
    reply.map(commands.len());
    for command in commands {
        let subcommands: Vec<Known> = command.subcommands().collect();
        reply.make_room(1)?;
        reply.put(command.spec.name);
        reply.map(1 + usize::from(!subcommands.is_empty()));
        reply.field("group", group_names(command.group).0);
        if !subcommands.is_empty() {
            reply.put("subcommands");
            document(subcommands, reply)?;
        }
    }
    Ok(())
}

fn list(control: &mut Control, mut args: Args) -> Outcome {
    let mut commands: Vec<Known> = control.known_commands().collect();
    if args.flag("FILTERBY") {
        let (kind, wanted) = (args.keyword(), args.next()?.to_ascii_lowercase());
        match kind.as_deref() {
            Some("PATTERN") => {
                commands.retain(|it| glob::matches(&wanted, it.spec.name.as_bytes()))
            }
            Some("ACLCAT") => commands
                .retain(|it| categories(it).iter().any(|name| name.as_bytes()[1..] == wanted)),
            Some("MODULE") => commands.clear(),
            _ => return Err(Error::SYNTAX),
        }
    }
    args.end()?;
    control.reply.list(commands.iter().map(|command| command.spec.name))
}

fn getkeys(control: &mut Control, args: Args) -> Outcome {
    let is_modern = control.engine.config.encodings.compat.is_modern();
    let command = table::lookup(args.rest(), control.engine.config.absent_commands());
    let spec = &command.map_err(|_| Error::new("ERR Invalid command specified"))?.spec;
    if spec.keys.first == 0 && spec.keys.movable.is_none() {
        return Err(Error::new("ERR The command has no key arguments"));
    }
    if !spec.takes(args.len(), is_modern) {
        return Err(Error::new("ERR Invalid number of arguments specified for command"));
    }
    let keys: Vec<&[u8]> = spec.keys_of(args.rest()).collect();
    if keys.is_empty() && !spec.is(NO_MANDATORY_KEYS) {
        return Err(Error::new("ERR Invalid arguments specified for command"));
    }
    control.reply.list(keys)
}
