//! Moving and copying a key to another name or database, with its deadline.

use crate::commands::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("rename", rename),
    Command::new("renamenx", renamenx),
    Command::new("move", move_key),
    Command::new("copy", copy),
];

const SAME_PLACE: Error = Error::new("ERR source and destination objects are the same");

fn rename(call: &mut Call, args: Args) -> Outcome {
    rename_key(call, args, true)?;
    call.reply.ok()
}

fn renamenx(call: &mut Call, args: Args) -> Outcome {
    let renamed = rename_key(call, args, false)?;
    call.reply.send(renamed)
}

fn rename_key(call: &mut Call, mut args: Args, may_replace: bool) -> Outcome<bool> {
    let [from, to] = args.take()?;
    if !call.db.slot(from).exists() {
        return Err(Error::NO_SUCH_KEY);
    }
    if from == to || (call.db.slot(to).exists() && !may_replace) {
        return Ok(false);
    }
    let entry = call.db.quiet_slot(from).take().ok_or(Error::NO_SUCH_KEY)?;
    let replaced = call.db.quiet_slot(to).insert(entry.renamed(to));
    call.db.changed(from, Class::Generic, "rename_from");
    call.db.changed(to, Class::Generic, "rename_to");
    call.db.quiet_slot(to).announce_overwriting(replaced);
    Ok(true)
}

fn move_key(call: &mut Call, mut args: Args) -> Outcome {
    if call.is_cluster {
        return Err(Error::new("ERR MOVE is not allowed in cluster mode"));
    }
    let (key, target) = (args.next()?, args.next()?.database(call.db)?);
    if target == call.db.selected() {
        return Err(SAME_PLACE);
    }
    let can_move =
        call.db.slot(key).exists() && !call.db.within(target, |db| db.slot(key).exists());
    if let Some(entry) = can_move.then(|| call.db.quiet_slot(key).take()).flatten() {
        call.db.within(target, |db| db.quiet_slot(key).insert(entry));
        call.db.changed(key, Class::Generic, "move_from");
        call.db.within(target, |db| db.changed(key, Class::Generic, "move_to"));
    }
    call.reply.send(can_move)
}

fn copy(call: &mut Call, mut args: Args) -> Outcome {
    let [from, to] = args.take()?;
    let (mut target, mut may_replace) = (call.db.selected(), false);
    while let Some(option) = args.keyword() {
        match &*option {
            "DB" => target = args.next()?.database(call.db)?,
            "REPLACE" => may_replace = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    if (from, call.db.selected()) == (to, target) {
        return Err(SAME_PLACE);
    }
    let can_copy = call.db.lookup(from).is_some()
        && (may_replace || !call.db.within(target, |db| db.slot(to).exists()));
    if !can_copy {
        return call.reply.send(false);
    }
    let source = call.db.quiet_slot(from).into_entry().ok_or(Error::NO_SUCH_KEY)?;
    if !source.kind().can_be_copied() {
        return Err(Error::new("ERR not supported for this module key"));
    }
    let mut copy = source.copied(to);
    copy.set_access(call.db.access.fresh(call.db.now()));
    call.db.within(target, |db| {
        let mut slot = db.quiet_slot(to);
        let replaced = slot.insert(copy);
        slot.changed(Class::Generic, "copy_to");
        slot.announce_overwriting(replaced);
    });
    call.reply.send(true)
}
