//! Adding places, and reading them by name.

use super::{Distance, metres_in, point};
use crate::commands::prelude::*;
use crate::commands::sorted_set::add::{Options, add_all};
use crate::types::geo::Point;
use crate::types::sorted_set::SortedSet;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("geoadd", geoadd),
    Command::new("geopos", geopos),
    Command::new("geohash", geohash),
    Command::new("geodist", geodist),
];

pub(super) fn locate(set: Option<&SortedSet>, member: &[u8]) -> Option<Point> {
    set?.score(member).map(Point::from_score)
}

fn geoadd(call: &mut Call, mut args: Args) -> Outcome {
    let (key, mut options) = (args.next()?, Options::default());
    while options.read_common(&mut args) {}
    let (places, rest) = args.rest().as_chunks();
    if places.is_empty() || !rest.is_empty() || (options.only_new && options.only_existing) {
        return Err(Error::SYNTAX);
    }
    let (sent_options, changes) =
        (&call.request[2..call.request.len() - args.len()], call.db.changes_by_commands());
    let scored = places.iter().map(|&[longitude, latitude, member]| {
        Ok((member, point([longitude, latitude], call.encodings.compat)?.score()))
    });
    let scored = scored.collect::<Outcome<Vec<_>>>()?;
    add_all(call, key, &scored, options)?;
    if call.db.changes_by_commands() != changes {
        call.db.propagate(|words| {
            words.add("ZADD").add(key).all(sent_options);
            scored.iter().for_each(|&(member, score)| _ = words.int(score as i64).add(member));
        });
    }
    Ok(())
}

fn geopos(call: &mut Call, mut args: Args) -> Outcome {
    let set = call.db.read(args.next()?)?;
    call.reply.array(args.len());
    args.rest().iter().try_for_each(|member| match locate(set, member) {
        Some(point) => call.reply.send(point),
        None => call.reply.null_array(),
    })
}

fn geohash(call: &mut Call, mut args: Args) -> Outcome {
    let set = call.db.read(args.next()?)?;
    call.reply.list(args.rest().iter().map(|member| Some(locate(set, member)?.geohash().to_vec())))
}

fn geodist(call: &mut Call, mut args: Args) -> Outcome {
    let ([key, from, to], unit) = (args.take()?, args.optional());
    args.end()?;
    let unit = unit.map_or(Ok(1.0), |unit| metres_in(unit, call.encodings.compat))?;
    let set = call.db.read(key)?;
    let ends = locate(set, from).zip(locate(set, to));
    call.reply.send(ends.map(|(from, to)| Distance(from.distance(to) / unit)))
}
