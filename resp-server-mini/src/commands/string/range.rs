//! Reading and writing parts of a string.

use crate::commands::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("strlen", strlen),
    Command::new("getrange", getrange),
    Command::new("substr", getrange),
    Command::new("append", append),
    Command::new("setrange", setrange),
];

const TOO_LONG: Error = Error::new("ERR string exceeds maximum allowed size (proto-max-bulk-len)");

/// The positions from `start` to `end`, both included, in something of length `len`. Negative
/// ones count from the end. Unlike in a list, an `end` before the front means the first position.
pub(in crate::commands) fn clamped(start: i64, end: i64, len: usize) -> std::ops::Range<usize> {
    let position =
        |index: i64| if index < 0 { (index + len as i64).max(0) } else { index } as usize;
    let end = position(end).saturating_add(1).min(len);
    position(start).min(end)..end
}

fn strlen(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.send(call.db.read_string(args.next()?)?.map_or(0, |value| value.text().len()))
}

fn getrange(call: &mut Call, mut args: Args) -> Outcome {
    let (key, start, end) = (args.next()?, args.int()?, args.int()?);
    let text = call.db.read_string(key)?.unwrap_or(Element::Bytes(b"")).text();
    let is_backwards = end < start && start < 0;
    call.reply.send(if is_backwards { &[] } else { &text[clamped(start, end, text.len())] })
}

fn append(call: &mut Call, mut args: Args) -> Outcome {
    let [key, suffix] = args.take()?;
    let mut slot = call.db.slot(key);
    let old_len = slot.string()?.map(|value| value.text().len());
    let len = old_len.unwrap_or(0) + suffix.len();
    match old_len {
        None => slot.put(slot.new_string(suffix), Expiry::Never),
        Some(_) if len > call.max_string_len => return Err(TOO_LONG),
        Some(_) => slot.string_mut(0)?.extend(suffix),
    }
    slot.changed(Class::String, "append");
    call.reply.send(len)
}

fn setrange(call: &mut Call, mut args: Args) -> Outcome {
    let (key, offset, patch) = (args.next()?, args.int()?, args.next()?);
    let offset = usize::try_from(offset).map_err(|_| Error::new("ERR offset is out of range"))?;
    let mut slot = call.db.slot(key);
    let mut len = slot.string()?.map_or(0, |value| value.text().len());
    if !patch.is_empty() {
        let end = offset
            .checked_add(patch.len())
            .filter(|&end| end <= call.max_string_len)
            .ok_or(TOO_LONG)?;
        len = len.max(end);
        slot.string_mut(len)?[offset..end].copy_from_slice(patch);
        slot.changed(Class::String, "setrange");
    }
    call.reply.send(len)
}
