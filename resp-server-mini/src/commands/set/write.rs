//! Adding and removing members.

use super::read::write_members;
use crate::commands::prelude::*;
use crate::keyspace::Writer;
use crate::types::Collection;
use crate::types::set::Set;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("sadd", sadd),
    Command::new("srem", srem),
    Command::new("smove", smove),
    Command::new("spop", spop),
];

/// Gives the number of `members` that are new.
#[inline]
fn add(call: &mut Call, key: &[u8], members: &[&[u8]]) -> Outcome<usize> {
    let mut writer = call.db.write_or_create::<Set>(key, call.encodings)?;
    let is_new = writer.is_new();
    let set = &mut *writer;
    match members.first() {
        Some(first) if is_new => {
            *set = Set::expecting(Element::Bytes(first), members.len(), call.encodings);
        }
        _ => set.reserve(members.len(), call.encodings),
    }
    let added =
        members.iter().filter(|member| set.insert(Element::Bytes(member), call.encodings)).count();
    if added > 0 {
        writer.changed_elements("sadd", added);
    }
    Ok(added)
}

/// Gives the number of `members` that were there.
fn remove(call: &mut Call, key: &[u8], members: &[&[u8]]) -> Outcome<usize> {
    let Some(mut set) = call.db.write::<Set>(key)? else { return Ok(0) };
    let removed = members.iter().filter(|member| set.remove(Element::Bytes(member))).count();
    if removed > 0 {
        set.changed_elements("srem", removed);
    }
    Ok(removed)
}

fn sadd(call: &mut Call, mut args: Args) -> Outcome {
    let added = add(call, args.next()?, args.rest())?;
    call.reply.send(added)
}

fn srem(call: &mut Call, mut args: Args) -> Outcome {
    let removed = remove(call, args.next()?, args.rest())?;
    call.reply.send(removed)
}

fn smove(call: &mut Call, mut args: Args) -> Outcome {
    let [source, destination, member] = args.take()?;
    let holds_member = |set: Writer<Set>| set.contains(Element::Bytes(member));
    let is_member = call.db.write::<Set>(source).map(|set| set.map(holds_member));
    // Both keys count as used in any case, but with no source the other's type does not matter.
    let opened = call.db.write::<Set>(destination).map(drop);
    let Some(is_member) = is_member? else { return call.reply.send(false) };
    opened?;
    if is_member && source != destination {
        remove(call, source, &[member])?;
        add(call, destination, &[member])?;
    }
    call.reply.send(is_member)
}

fn spop(call: &mut Call, mut args: Args) -> Outcome {
    let (key, count) = (args.next()?, args.optional());
    args.end()?;
    if let Some(count) = count {
        return pop_several(call, key, count.count()?);
    }
    let Some(mut set) = call.db.write::<Set>(key)? else { return call.reply.null() };
    let member = set.random(call.rng).to_vec();
    call.reply.put(&member);
    call.reply.make_room(0)?;
    set.remove(Element::Bytes(&member));
    set.changed("spop");
    set.propagate("SREM", |words| _ = words.add(&member));
    Ok(())
}

fn pop_several(call: &mut Call, key: &[u8], count: usize) -> Outcome {
    let Some(mut set) = call.db.write::<Set>(key)?.filter(|_| count > 0) else {
        return write_members(call.reply, None);
    };
    let count = count.min(set.len());
    let mut popped = Vec::new();
    if count < set.len() {
        popped.reserve(count);
        set.pop_random(count, call.rng, call.encodings, |member| popped.push(member.to_vec()));
        call.reply.set(count);
        popped.iter().for_each(|member| call.reply.put(member));
        // Members that the reply cannot carry go back.
        call.reply.make_room(0).inspect_err(|_| {
            popped.iter().for_each(|member| _ = set.insert(Element::Bytes(member), call.encodings));
        })?;
    } else {
        write_members(call.reply, Some(&set))?;
        call.reply.make_room(0)?;
        *set = Set::new(call.encodings);
    }
    set.changed_elements("spop", count);
    drop(set);
    match popped.is_empty() {
        true => call.db.propagate_removal(key, Removal::Incidental),
        false => call.db.propagate_elements("SREM", key, &popped),
    }
    Ok(())
}
