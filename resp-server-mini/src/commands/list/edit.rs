//! Changing the inside of a list.

use crate::commands::index;
use crate::commands::prelude::*;
use crate::types::Collection;
use crate::types::list::{End, List};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("linsert", linsert),
    Command::new("lset", lset),
    Command::new("lrem", lrem),
    Command::new("ltrim", ltrim),
];

fn linsert(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    let side = match args.keyword().as_deref() {
        Some("BEFORE") => End::Head,
        Some("AFTER") => End::Tail,
        _ => return Err(Error::SYNTAX),
    };
    let [pivot, text] = args.take()?;
    let Some(mut list) = call.db.write::<List>(key)? else { return call.reply.send(0i64) };
    if !list.insert(side, pivot, text, call.encodings) {
        return call.reply.send(-1i64);
    }
    list.changed("linsert");
    call.reply.send(list.len())
}

fn lset(call: &mut Call, mut args: Args) -> Outcome {
    let is_narrow = call.has(feature::NARROW_LIST_INDEX);
    let mut list = call.db.write::<List>(args.next()?)?.ok_or(Error::NO_SUCH_KEY)?;
    let (index, text) = (args.int()?, args.next()?);
    let index = if is_narrow { i64::from(index as i32) } else { index };
    list.make_room([text], call.encodings);
    let position =
        index::position(index, list.len()).ok_or(Error::new("ERR index out of range"))?;
    list.replace(position, text, call.encodings);
    list.changed("lset");
    call.reply.ok()
}

fn lrem(call: &mut Call, mut args: Args) -> Outcome {
    let least = if call.has(feature::SYMMETRIC_COUNTS) { -i64::MAX } else { i64::MIN };
    let (key, count) = (args.next()?, args.next()?.int_within(least..=i64::MAX)?);
    let Some(mut list) = call.db.write::<List>(key)? else { return call.reply.send(0i64) };
    let from = if count < 0 { End::Tail } else { End::Head };
    let most = if count == 0 { usize::MAX } else { count.unsigned_abs() as usize };
    let removed = list.remove_equal(from, args.next()?, most, call.encodings);
    if removed > 0 {
        list.changed_elements("lrem", removed);
    }
    call.reply.send(removed)
}

fn ltrim(call: &mut Call, mut args: Args) -> Outcome {
    let (key, start, stop) = (args.next()?, args.int()?, args.int()?);
    if let Some(mut list) = call.db.write::<List>(key)? {
        let len = list.len();
        let kept = index::range(start, stop, len);
        list.trim(End::Head, kept.start, call.encodings);
        list.trim(End::Tail, len - kept.end, call.encodings);
        list.changed_elements("ltrim", len - kept.len());
    }
    call.reply.ok()
}
