//! Combining whole bitmaps.

use crate::commands::prelude::*;
use crate::structures::raw_string::RawString;
use crate::types::{Entry, Kind, string};

pub(super) const COMMANDS: &[Command] = &[Command::new("bitop", bitop)];

/// Sources are combined this many bytes at a time, so that the tallies stay in the cache.
const CHUNK: usize = 4096;

/// For each bit of one byte, what the sources have there. Every operation follows from it.
#[derive(Clone, Copy)]
struct Tally {
    first: u8,
    /// Set in every other source.
    in_all: u8,
    /// Set in at least one other source.
    in_any: u8,
    /// Set in at least two other sources.
    in_several: u8,
    /// Set in an odd number of the other sources.
    in_odd: u8,
}

fn bitop(call: &mut Call, mut args: Args) -> Outcome {
    let (operation, destination) = (args.keyword().ok_or(Error::SYNTAX)?, args.next()?);
    let combine: fn(Tally) -> u8 = match (&*operation, call.spec.has_option(&operation)) {
        ("AND", _) => |tally| tally.first & tally.in_all,
        ("OR", _) => |tally| tally.first | tally.in_any,
        ("XOR", _) => |tally| tally.first ^ tally.in_odd,
        ("NOT", _) => |tally| !tally.first,
        ("DIFF", true) => |tally| tally.first & !tally.in_any,
        ("DIFF1", true) => |tally| !tally.first & tally.in_any,
        ("ANDOR", true) => |tally| tally.first & tally.in_any,
        ("ONE", true) => |tally| (tally.first ^ tally.in_any) & !tally.in_several,
        _ => return Err(Error::SYNTAX),
    };
    match (&*operation, args.len()) {
        ("NOT", 2..) => {
            return Err(Error::new("ERR BITOP NOT must be called with a single source key."));
        }
        (name @ ("DIFF" | "DIFF1" | "ANDOR"), 1) => {
            return Err(
                format!("ERR BITOP {name} must be called with at least two source keys.").into()
            );
        }
        _ => {}
    }

    let sources = call.db.read_all(args.rest(), &[Kind::String], Entry::string)?.into_iter();
    let sources: Vec<_> =
        sources.map(|value| value.unwrap_or(Element::Bytes(b"")).text()).collect();
    let len = sources.iter().map(|source| source.len()).max().unwrap_or(0);
    let mut result = RawString::with_capacity(len);
    for start in (0..len).step_by(CHUNK) {
        let mut chunks = sources.iter().map(|source| {
            let present = source.get(start..).unwrap_or_default().iter().copied();
            present.chain(std::iter::repeat(0)).take(CHUNK.min(len - start))
        });
        let fresh = |first| Tally { first, in_all: 0xff, in_any: 0, in_several: 0, in_odd: 0 };
        let mut tallies: Vec<Tally> = chunks.next().into_iter().flatten().map(fresh).collect();
        for chunk in chunks {
            for (tally, byte) in tallies.iter_mut().zip(chunk) {
                tally.in_several |= tally.in_any & byte;
                (tally.in_all, tally.in_any) = (tally.in_all & byte, tally.in_any | byte);
                tally.in_odd ^= byte;
            }
        }
        result.extend(&tallies.into_iter().map(combine).collect::<Vec<u8>>());
    }

    let mut slot = call.db.slot(destination);
    if len == 0 {
        slot.delete();
    } else {
        slot.overwrite(string::raw(result), Expiry::Never);
        slot.changed(Class::String, "set");
    }
    call.reply.send(len)
}
