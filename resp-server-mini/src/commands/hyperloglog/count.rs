//! Adding elements, counting them and merging counts.

use super::{edit, read};
use crate::commands::prelude::*;
use crate::keyspace::{Keyspace, Slot};
use crate::types::hyperloglog::{self, REGISTERS, Registers, estimate};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("pfadd", pfadd),
    Command::new("pfcount", pfcount),
    Command::new("pfmerge", pfmerge),
];

/// Says whether the key was missing.
fn create_if_missing(slot: &mut Slot) -> Outcome<bool> {
    let is_missing = !slot.exists();
    if is_missing {
        slot.string_mut(0)?.extend(&hyperloglog::empty());
    }
    Ok(is_missing)
}

fn pfadd(call: &mut Call, mut args: Args) -> Outcome {
    let mut slot = call.db.slot(args.next()?);
    let mut has_changed = create_if_missing(&mut slot)?;
    let mut counter = edit(&mut slot)?;
    let outcome = args.rest().iter().try_for_each(|element| {
        has_changed |= counter.add(element, call.encodings.hll_sparse_max_bytes)?;
        Outcome::Ok(())
    });
    if has_changed {
        counter.forget_count();
        slot.changed(Class::String, "pfadd");
    }
    outcome?;
    call.reply.send(has_changed)
}

/// The registers of the union of `keys`, and whether any of them is dense.
fn merged(db: &mut Keyspace, keys: &[&[u8]]) -> Outcome<(Registers, bool)> {
    let (mut registers, mut is_dense) = ([0; REGISTERS], false);
    for key in keys {
        if let Some(counter) = db.lookup(key).map(read).transpose()? {
            counter.merge_into(&mut registers)?;
            is_dense |= counter.is_dense();
        }
    }
    Ok((registers, is_dense))
}

fn pfcount(call: &mut Call, keys: Args) -> Outcome {
    let &[key] = keys.rest() else {
        return call.reply.send(estimate(&merged(call.db, keys.rest())?.0));
    };
    let mut slot = call.db.slot(key).counted();
    if !slot.exists() {
        return call.reply.send(0i64);
    }
    let mut counter = edit(&mut slot)?;
    if let Some(count) = counter.view().cached_count() {
        return call.reply.send(count);
    }
    let count = estimate(&counter.view().registers()?);
    counter.remember_count(count);
    slot.changed(Class::Silent, "pfcount");
    call.reply.send(count)
}

fn pfmerge(call: &mut Call, mut keys: Args) -> Outcome {
    let (registers, is_dense) = merged(call.db, keys.rest())?;
    let mut slot = call.db.slot(keys.next()?);
    create_if_missing(&mut slot)?;
    let mut counter = edit(&mut slot)?;
    if is_dense {
        counter.make_dense()?;
    }
    for (index, &value) in registers.iter().enumerate().filter(|&(_, &value)| value > 0) {
        counter.raise(index, value, call.encodings.hll_sparse_max_bytes)?;
    }
    counter.forget_count();
    slot.changed(Class::String, "pfadd");
    call.reply.ok()
}
