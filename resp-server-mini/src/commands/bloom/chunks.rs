//! Copying a filter in pieces: a header, and then the bytes of its layers end to end.
//!
//! A piece's number is 1 for the header, and otherwise 1 more than the offset of the piece's end.

use super::{NOT_FOUND, open};
use crate::commands::prelude::*;
use crate::rdb::module::bloom as stored;
use crate::types::bloom::Bloom;

pub(super) const COMMANDS: &[Command] =
    &[Command::new("bf.scandump", scandump), Command::new("bf.loadchunk", loadchunk)];

const MAX_CHUNK: usize = 16 << 20;

fn scandump(call: &mut Call, mut args: Args) -> Outcome {
    let filter = call.db.read::<Bloom>(args.next()?)?.ok_or(NOT_FOUND)?;
    let last = args.next()?.int_or(Error::new("Second argument must be numeric"))?;
    if last == 0 {
        return call.reply.send((1i64, stored::header(filter)));
    }
    match usize::try_from(last).ok().and_then(|last| filter.locate(last - 1)) {
        Some((layer, start)) => {
            let rest = &filter.layers()[layer].bits[start..];
            let chunk = &rest[..rest.len().min(MAX_CHUNK)];
            call.reply.send((last + chunk.len() as i64, chunk))
        }
        None => call.reply.send((0i64, "")),
    }
}

fn loadchunk(call: &mut Call, mut args: Args) -> Outcome {
    const BAD_DATA: Error = Error::new("ERR received bad data");
    let [key, number, chunk] = args.take()?;
    let number = number.int_or(Error::new("ERR Second argument must be numeric"))?;
    let mut filter = open(call.db, key, call.encodings)?;
    if filter.is_new() {
        (number == 1).then_some(()).ok_or(NOT_FOUND)?;
        *filter = stored::from_header(chunk).ok_or(BAD_DATA)?;
    } else {
        let end = usize::try_from(number).ok().filter(|&end| end > 0 && end >= chunk.len());
        let offset = (end.ok_or(BAD_DATA)? - chunk.len()).checked_sub(1);
        let place = offset.and_then(|offset| filter.locate(offset));
        let (layer, start) = place.ok_or(Error::new("ERR invalid offset - no link found"))?;
        let room = filter.bits_mut(layer).get_mut(start..start + chunk.len());
        room.ok_or(Error::new("ERR invalid chunk - Too big for current filter"))?
            .copy_from_slice(chunk);
    }
    filter.changed("");
    call.reply.ok()
}
