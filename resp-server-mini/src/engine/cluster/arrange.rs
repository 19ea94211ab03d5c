//! The `CLUSTER` subcommands with which an operator changes the cluster.

use std::collections::BTreeSet;

use super::{Health, Takeover, Urgency, View};
use crate::engine::Message;
use crate::engine::commands::prelude::*;
use crate::keyspace::HASH_SLOTS;

pub(in crate::engine) const COMMANDS: &[Command] = &[
    Command::new("cluster|addslots", |it, args| arrange(it, args, change_slots)),
    Command::new("cluster|delslots", |it, args| arrange(it, args, change_slots)),
    Command::new("cluster|addslotsrange", |it, args| arrange(it, args, change_slots)),
    Command::new("cluster|delslotsrange", |it, args| arrange(it, args, change_slots)),
    Command::new("cluster|flushslots", |it, args| arrange(it, args, flush_slots)),
    Command::new("cluster|setslot", |it, args| arrange(it, args, set_slot)),
    Command::new("cluster|meet", |it, args| arrange(it, args, meet)),
    Command::new("cluster|forget", |it, args| arrange(it, args, forget)),
    Command::new("cluster|replicate", |it, args| arrange(it, args, replicate)),
    Command::new("cluster|failover", |it, args| arrange(it, args, failover)),
    Command::new("cluster|set-config-epoch", |it, args| arrange(it, args, set_epoch)),
    Command::new("cluster|reset", |it, args| arrange(it, args, reset)),
    // A node keeps its view across a restart by itself.
    Command::new("cluster|saveconfig", |it, args| arrange(it, args, |_, _| Ok(()))),
    Command::new("cluster|bumpepoch", bump_epoch),
];

/// How long a replica tries to carry out `CLUSTER FAILOVER`, as in Redis.
const TAKEOVER_MICROS: i64 = 5_000_000;

/// Makes a change, and does what follows from it.
fn arrange(
    control: &mut Control,
    args: Args,
    change: fn(&mut Control, Args) -> Outcome,
) -> Outcome {
    control.view()?;
    change(control, args)?;
    control.engine.review_cluster();
    control.engine.outbox.push(Message::Rearranged);
    control.reply.ok()
}

fn refuse(cause: impl std::fmt::Display) -> Outcome {
    Err(format!("ERR {cause}").into())
}

fn slot(text: &[u8]) -> Outcome<u16> {
    let invalid = Error::new("ERR Invalid or out of range slot");
    Ok(text.int_within_or(0..=i64::from(HASH_SLOTS) - 1, invalid)? as u16)
}

fn has_keys(control: &Control) -> bool {
    control.engine.keyspace.databases()[0].keys().len() > 0
}

fn change_slots(control: &mut Control, args: Args) -> Outcome {
    let (name, me) = (control.spec.name, control.engine.id);
    let (adds, width) = (name.contains("add"), 1 + usize::from(name.ends_with("range")));
    if !args.len().is_multiple_of(width) {
        return Err(Error::arity(name));
    }
    let numbers = args.rest().iter().map(|text| slot(text)).collect::<Outcome<Vec<_>>>()?;
    let (view, mut slots) = (control.view()?, BTreeSet::new());
    for (first, last) in numbers.chunks(width).map(|ends| (ends[0], ends[width - 1])) {
        if first > last {
            return refuse(format!(
                "start slot number {first} is greater than end slot number {last}"
            ));
        }
        for slot in first..=last {
            match (view.owner(slot), slots.insert(slot)) {
                (Some(_), _) if adds => return refuse(format!("Slot {slot} is already busy")),
                (None, _) if !adds => return refuse(format!("Slot {slot} is already unassigned")),
                (_, false) => return refuse(format!("Slot {slot} specified multiple times")),
                _ => {}
            }
        }
    }
    if adds && view.me().primary.is_some() {
        return refuse("Please use ADDSLOTS only with masters.");
    }
    for slot in slots {
        view.importing.remove(&slot);
        view.assign(slot..=slot, adds.then_some(me));
    }
    Ok(())
}

fn flush_slots(control: &mut Control, _: Args) -> Outcome {
    if has_keys(control) {
        return refuse("DB must be empty to perform CLUSTER FLUSHSLOTS.");
    }
    let me = control.engine.id;
    control.view()?.reassign(me, None);
    Ok(())
}

fn set_slot(control: &mut Control, mut args: Args) -> Outcome {
    if control.engine.primary().is_some() {
        return refuse("Please use SETSLOT only with masters.");
    }
    let (slot, me) = (slot(args.next()?)?, control.engine.id);
    let has_keys = control.engine.keyspace.keys_in_slot(slot).next().is_some();
    let follows_last_slot = control.engine.config.cluster.follows_last_slot;
    let view = control.view()?;
    let is_mine = view.owner(slot) == Some(me);
    let primary = |view: &View, name: &[u8], unknown: &str| match view.named(name) {
        Ok(claim) if claim.primary.is_none() => Ok(claim.node),
        Ok(_) => Err(Error::new("ERR Target node is not a master")),
        Err(_) => Err(Error::quoting(unknown, name, "")),
    };
    const STRANGER: &str = "ERR I don't know about node ";
    match (args.keyword().as_deref(), args.rest()) {
        (Some("MIGRATING"), [_]) if !is_mine => {
            refuse(format!("I'm not the owner of hash slot {slot}"))?
        }
        (Some("MIGRATING"), [name]) => {
            view.migrating.insert(slot, primary(view, name, STRANGER)?);
        }
        (Some("IMPORTING"), [_]) if is_mine => {
            refuse(format!("I'm already the owner of hash slot {slot}"))?
        }
        (Some("IMPORTING"), [name]) => {
            view.importing.insert(slot, primary(view, name, STRANGER)?);
        }
        (Some("STABLE"), []) => view.stabilize(slot),
        (Some("NODE"), [name]) => {
            let owner = primary(view, name, "ERR Unknown node ")?;
            if is_mine && owner != me && has_keys {
                return refuse(format!(
                    "Can't assign hashslot {slot} to a different node while I still hold keys for \
                     this hash slot."
                ));
            }
            view.migrating.retain(|&moving, _| moving != slot || has_keys);
            view.assign(slot..=slot, Some(owner));
            if is_mine && !view.has_slots(me) && follows_last_slot {
                view.follow(owner);
            } else if owner == me && view.importing.remove(&slot).is_some() {
                ensure_highest_epoch(view);
            }
        }
        _ => refuse("Invalid CLUSTER SETSLOT action or number of arguments. Try CLUSTER HELP")?,
    }
    Ok(())
}

/// Says whether it had to take a new one.
fn ensure_highest_epoch(view: &mut View) -> bool {
    let is_behind = view.me().epoch < view.current_epoch.max(1);
    if is_behind {
        view.bump_epoch();
    }
    is_behind
}

fn bump_epoch(control: &mut Control, _: Args) -> Outcome {
    let view = control.view()?;
    let word = if ensure_highest_epoch(view) { "BUMPED" } else { "STILL" };
    let status = format!("{word} {}", view.me().epoch);
    control.engine.outbox.push(Message::Rearranged);
    control.reply.status(&status)
}

fn set_epoch(control: &mut Control, mut args: Args) -> Outcome {
    let (view, epoch) = (control.view()?, args.int()?);
    if epoch < 0 {
        return refuse(format!("Invalid config epoch specified: {epoch}"));
    } else if view.members.len() > 1 {
        return refuse(
            "The user can assign a config epoch only when the node does not know any other node.",
        );
    } else if view.me().epoch != 0 {
        return refuse("Node config epoch is already non-zero");
    }
    view.set_epoch(epoch.cast_unsigned());
    Ok(())
}

fn meet(control: &mut Control, mut args: Args) -> Outcome {
    if args.len() > 3 {
        return Err(control.bad_subcommand());
    }
    let [host, port] = args.take()?;
    let invalid = Error::quoting("ERR Invalid base port specified: ", port, "");
    let node = control.find_node(host, port.int_within_or(0..=65_535, invalid)? as u16)?;
    control.engine.outbox.push(Message::Meet(node));
    Ok(())
}

fn forget(control: &mut Control, mut args: Args) -> Outcome {
    let (view, name) = (control.view()?, args.next()?);
    // An operator tells every node, and the first has told the others.
    if view.forgotten.iter().any(|known| known.as_bytes() == name) && view.named(name).is_err() {
        return Ok(());
    }
    let node = view.named(name)?.node;
    if node == view.me().node {
        return refuse("I tried hard but I can't forget myself...");
    } else if Some(node) == view.me().primary {
        return refuse("Can't forget my master!");
    }
    view.forget(node);
    control.engine.outbox.push(Message::Forget(node));
    Ok(())
}

fn replicate(control: &mut Control, mut args: Args) -> Outcome {
    let has_keys = has_keys(control);
    let view = control.view()?;
    let (me, primary) = (view.me(), view.named(args.next()?)?);
    if primary.node == me.node {
        return refuse("Can't replicate myself");
    } else if primary.primary.is_some() {
        return refuse("I can only replicate a master, not a replica.");
    } else if me.primary.is_none() && (has_keys || view.has_slots(me.node)) {
        return refuse("To set a master the node must be empty and without assigned slots.");
    }
    view.follow(primary.node);
    Ok(())
}

fn failover(control: &mut Control, mut args: Args) -> Outcome {
    if args.len() > 1 {
        return Err(control.bad_subcommand());
    }
    let urgency = match args.keyword().as_deref() {
        None => Some(Urgency::Orderly),
        Some("FORCE") => Some(Urgency::Forced),
        Some("TAKEOVER") => None,
        Some(_) => return Err(Error::SYNTAX),
    };
    let deadline = control.engine.now + TAKEOVER_MICROS;
    let view = control.view()?;
    let Some(primary) = view.me().primary else {
        return refuse("You should send CLUSTER FAILOVER to a replica");
    };
    match urgency {
        Some(Urgency::Orderly) if view.health(primary) != Some(Health::Online) => {
            return refuse("Master is down or failed, please use CLUSTER FAILOVER FORCE");
        }
        Some(urgency) => view.takeover = Some(Takeover { urgency, deadline }),
        None => view.take_over(),
    }
    Ok(())
}

fn reset(control: &mut Control, mut args: Args) -> Outcome {
    if args.len() > 1 {
        return Err(control.bad_subcommand());
    }
    let is_hard = args.flag("HARD");
    let _ = is_hard || args.flag("SOFT");
    args.end()?;
    if control.engine.primary().is_none() && has_keys(control) {
        return refuse("CLUSTER RESET can't be called with master nodes containing keys");
    }
    let old = control.view()?;
    let (name, epoch) = (old.me().name.clone(), old.me().epoch);
    let engine = &mut *control.engine;
    engine.flush(0..1);
    engine.outdate_file();
    let name = if is_hard { engine.names.next() } else { name };
    let mut view = View::new(engine.id, [name, engine.names.next()], &engine.config);
    view.set_epoch(if is_hard { 0 } else { epoch });
    *control.view()? = view;
    Ok(())
}
