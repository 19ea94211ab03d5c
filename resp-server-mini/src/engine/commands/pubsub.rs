//! Subscribing and publishing.

use super::prelude::*;
use crate::commands::Reply;
use crate::engine::sessions::Replies;
use crate::engine::sessions::Scope::{self, Channel, Pattern, Shard};
use crate::engine::{Engine, Message};
use crate::glob;
use crate::keyspace::{Keyspace, Readers};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("subscribe", |control, args| subscribe(control, args, Channel)),
    Command::new("psubscribe", |control, args| subscribe(control, args, Pattern)),
    Command::new("ssubscribe", |control, args| subscribe(control, args, Shard)),
    Command::new("unsubscribe", |control, args| unsubscribe(control, args, Channel)),
    Command::new("punsubscribe", |control, args| unsubscribe(control, args, Pattern)),
    Command::new("sunsubscribe", |control, args| unsubscribe(control, args, Shard)),
    Command::new("publish", |control, args| publish(control, args, Channel)),
    Command::new("spublish", |control, args| publish(control, args, Shard)),
    Command::new("pubsub|channels", |control, args| channels(control, args, Channel)),
    Command::new("pubsub|shardchannels", |control, args| channels(control, args, Shard)),
    Command::new("pubsub|numsub", |control, args| numsub(control, args, Channel)),
    Command::new("pubsub|shardnumsub", |control, args| numsub(control, args, Shard)),
    Command::new("pubsub|numpat", numpat),
];

fn confirm(control: &mut Control, scope: Scope, name: Option<&[u8]>) {
    let count = control.client().subscriptions.count(scope);
    let write = |reply: &mut Reply| {
        reply.encoder().push(3);
        reply.put(control.spec.name);
        reply.put(name);
        reply.put(count);
    };
    // A confirmation is a push, so CLIENT REPLY does not silence it.
    if control.engine.sessions.clients[control.caller].replies == Replies::On {
        write(control.reply);
    } else {
        control.engine.sessions.deliver(control.caller, |reply| write(reply));
    }
}

fn subscribe(control: &mut Control, names: Args, scope: Scope) -> Outcome {
    if scope == Shard && control.origin.is_nested() {
        return Err(Error::new("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client"));
    }
    for name in names.rest() {
        control.engine.sessions.subscribe(control.caller, scope, name);
        confirm(control, scope, Some(name));
    }
    Ok(())
}

fn unsubscribe(control: &mut Control, names: Args, scope: Scope) -> Outcome {
    let names: Vec<Vec<u8>> = match names.rest() {
        [] => control.client().subscriptions.of(scope).iter().cloned().collect(),
        names => names.iter().map(|name| name.to_vec()).collect(),
    };
    if names.is_empty() {
        confirm(control, scope, None);
    }
    for name in names {
        control.engine.sessions.unsubscribe(control.caller, scope, &name);
        confirm(control, scope, Some(&name));
    }
    Ok(())
}

fn publish(control: &mut Control, mut args: Args, scope: Scope) -> Outcome {
    let [channel, message] = args.take()?;
    let name = control.original_name();
    let engine = &mut *control.engine;
    if engine.watcher().is_some() {
        return Err(Error::new("ERR Only HELLO messages are accepted by Sentinel instances."));
    } else if engine.cluster.is_some() {
        let (channel, message) = (channel.into(), message.into());
        engine.outbox.push(Message::Published { is_sharded: scope == Shard, channel, message });
    } else {
        let Keyspace { effects, .. } = &mut engine.keyspace;
        let readers = Readers { file: false, ..effects.readers };
        let database = engine.sessions.clients[control.caller].database;
        effects.add(database, readers, |words| _ = words.all([name, channel, message]));
    }
    control.reply.send(control.engine.sessions.publish(scope, channel, message))
}

impl Engine {
    /// Gives this node's subscribers what has been published on another node of its cluster.
    pub(crate) fn relay(&mut self, is_sharded: bool, channel: &[u8], message: &[u8]) {
        self.sessions.publish(if is_sharded { Shard } else { Channel }, channel, message);
    }
}

fn channels(control: &mut Control, mut args: Args, scope: Scope) -> Outcome {
    let pattern = args.optional();
    args.end().map_err(|_| control.bad_subcommand())?;
    let names = control.engine.sessions.pubsub.of(scope).keys();
    let names: Vec<_> =
        names.filter(|name| pattern.is_none_or(|pattern| glob::matches(pattern, name))).collect();
    control.reply.list(names)
}

fn numsub(control: &mut Control, names: Args, scope: Scope) -> Outcome {
    control.reply.array(names.len() * 2);
    for &name in names.rest() {
        control.reply.put(name);
        control.reply.put(
            control.engine.sessions.pubsub.of(scope).get(name).map_or(0, |clients| clients.len()),
        );
    }
    Ok(())
}

fn numpat(control: &mut Control, _: Args) -> Outcome {
    control.reply.send(control.engine.sessions.pubsub.of(Pattern).len())
}
