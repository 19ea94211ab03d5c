//! Deleting entries by their IDs.

use super::{OpenGroup, ids};
use crate::commands::prelude::*;
use crate::keyspace::Writer;
use crate::types::stream::{Deletion, Id, References, Stream};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("xdel", xdel), Command::new("xdelex", xdelex), Command::new("xackdel", xackdel)];

// What `XDELEX` and `XACKDEL` say of each ID.
const NOT_FOUND: i64 = -1;
const DELETED: i64 = 1;
const STILL_NEEDED: i64 = 2;

pub(super) fn references_named(option: &str) -> Option<References> {
    match option {
        "KEEPREF" => Some(References::Keep),
        "DELREF" => Some(References::Delete),
        "ACKED" => Some(References::Respect),
        _ => None,
    }
}

/// Reads `[KEEPREF | DELREF | ACKED] IDS numids id ...`, in either order.
fn read_targets(mut args: Args<'_>) -> Outcome<(References, &[&[u8]])> {
    const BAD_COUNT: Error = Error::new("ERR Number of IDs must be a positive integer");
    const TOO_FEW: Error =
        Error::new("ERR The `numids` parameter must match the number of arguments");
    let (mut references, mut targets) = (None, None);
    while let Some(option) = args.keyword() {
        if &*option == "IDS" {
            let count = args.next()?.int_within_or(1..=i64::MAX, BAD_COUNT)?;
            targets = Some(args.several(count as usize).ok_or(TOO_FEW)?);
        } else if references.replace(references_named(&option).ok_or(Error::SYNTAX)?).is_some() {
            return Err(Error::SYNTAX);
        }
    }
    Ok((references.unwrap_or_default(), targets.ok_or(Error::new("ERR IDS option is required"))?))
}

/// Runs `work` on each ID, then reports what was deleted and says how much that was.
fn for_each_target(
    stream: &mut Writer<Stream>,
    targets: &[&[u8]],
    mut work: impl FnMut(&mut Writer<Stream>, Id),
) -> Outcome<usize> {
    let len_before = stream.log.len();
    ids::all_exact(targets)?.into_iter().for_each(|id| work(stream, id));
    let deleted = len_before - stream.log.len();
    if deleted > 0 {
        stream.changed("xdel");
    }
    Ok(deleted)
}

fn xdel(call: &mut Call, mut args: Args) -> Outcome {
    let Some(mut stream) = call.db.write(args.next()?)? else { return call.reply.send(0_i64) };
    call.reply.send(for_each_target(&mut stream, args.rest(), |it, id| _ = it.log.delete(id))?)
}

fn xdelex(call: &mut Call, mut args: Args) -> Outcome {
    let stream = call.db.write::<Stream>(args.next()?)?;
    let (references, targets) = read_targets(args)?;
    let Some(mut stream) = stream else {
        return call.reply.list(targets.iter().map(|_| NOT_FOUND));
    };
    call.reply.array(targets.len());
    for_each_target(&mut stream, targets, |stream, id| {
        let drops_references = references == References::Delete
            && stream.groups.iter().any(|(_, group)| group.pending(id).is_some());
        call.reply.put(match stream.delete(id, references) {
            Deletion::Done => DELETED,
            Deletion::Missing => {
                stream.count_changes(drops_references.into());
                NOT_FOUND
            }
            Deletion::StillNeeded => STILL_NEEDED,
        });
    })?;
    Ok(())
}

fn xackdel(call: &mut Call, mut args: Args) -> Outcome {
    let [key, group] = args.take()?;
    let open = OpenGroup::find(call.db.slot(key).counted(), group)?;
    let (references, targets) = read_targets(args)?;
    let Some(OpenGroup { mut stream, group }) = open else {
        return call.reply.list(targets.iter().map(|_| NOT_FOUND));
    };
    call.reply.array(targets.len());
    for_each_target(&mut stream, targets, |stream, id| {
        if !stream.groups[group].acknowledge(id) {
            return call.reply.put(NOT_FOUND);
        }
        stream.count_changes(1);
        let stays = stream.delete(id, references) == Deletion::StillNeeded;
        call.reply.put(if stays { STILL_NEEDED } else { DELETED });
    })?;
    Ok(())
}
