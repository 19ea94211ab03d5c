//! Finding the places within a circle, a box or a polygon.

use super::Distance;
use super::query::{Order, Query, Syntax};
use crate::commands::Reply;
use crate::commands::prelude::*;
use crate::sorting::SortRarely;
use crate::types::Collection;
use crate::types::geo::{Found, Point};
use crate::types::sorted_set::SortedSet;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("geosearch", geosearch),
    Command::new("geosearchstore", geosearchstore),
    Command::new("georadius", georadius::<false, true>).found_keys(keys),
    Command::new("georadiusbymember", georadius::<true, true>).found_keys(keys),
    Command::new("georadius_ro", georadius::<false, false>),
    Command::new("georadiusbymember_ro", georadius::<true, false>),
];

/// The source, and the key after each `STORE` or `STOREDIST`.
fn keys(_: &Spec, request: &[&[u8]]) -> Keys {
    const FIRST_OPTION: usize = 5;
    let mut options = Args::new(request.get(FIRST_OPTION..).unwrap_or_default());
    let mut keys = Keys::from_slice(&[Usage::READ.at(1)]);
    while let Some(option) = options.keyword() {
        if matches!(&*option, "STORE" | "STOREDIST") && options.optional().is_some() {
            keys.push(Usage::OVERWRITE.at(request.len() - options.len() - 1));
        }
    }
    keys
}

fn geosearch(call: &mut Call, args: Args) -> Outcome {
    search(call, args, Syntax::Search { stores: false }, None)
}

fn geosearchstore(call: &mut Call, mut args: Args) -> Outcome {
    let destination = args.next()?;
    search(call, args, Syntax::Search { stores: true }, Some(destination))
}

fn georadius<const BY_MEMBER: bool, const MAY_STORE: bool>(call: &mut Call, args: Args) -> Outcome {
    search(call, args, Syntax::Radius { by_member: BY_MEMBER, may_store: MAY_STORE }, None)
}

fn search(call: &mut Call, mut args: Args, syntax: Syntax, destination: Option<&[u8]>) -> Outcome {
    let set = call.db.read(args.next()?)?;
    let query =
        Query::parse(call.request[0], syntax, set, args, (call.spec, call.encodings.compat))?;
    let places = set.map(|set| find(set, &query)).unwrap_or_default();
    let (destination, event) = match (destination, query.destination) {
        (Some(key), _) => (key, "geosearchstore"),
        (_, Some(key)) => (key, "georadiusstore"),
        (None, None) => return write_places(call.reply, &places, &query),
    };
    let scored = places.iter().map(|place| {
        (
            place.member,
            if query.stores_distance { place.distance / query.unit } else { place.score },
        )
    });
    let result = SortedSet::from_scored(scored.collect(), call.encodings);
    call.reply.put(result.len());
    call.db.store(destination, result, event);
    Ok(())
}

fn find<'a>(set: &'a SortedSet, query: &Query) -> Vec<Found<'a>> {
    let count = query.count.unwrap_or(usize::MAX);
    let inside = query.area().into_iter().flat_map(|area| area.search(set));
    let mut places: Vec<_> =
        inside.take(if query.takes_any { count } else { usize::MAX }).collect();
    let wants_the_nearest = query.count.is_some() && !query.takes_any;
    match query.order.or(wants_the_nearest.then_some(Order::Nearest)) {
        Some(Order::Nearest) => places.order_by(|a, b| a.distance.total_cmp(&b.distance)),
        Some(Order::Farthest) => places.order_by(|a, b| b.distance.total_cmp(&a.distance)),
        None => {}
    }
    places.truncate(count);
    places
}

fn write_places(reply: &mut Reply, places: &[Found], query: &Query) -> Outcome {
    reply.array(places.len());
    for place in places {
        if query.details() > 0 {
            reply.array(1 + query.details());
        }
        reply.put(place.member);
        if query.with_distance {
            reply.put(Distance(place.distance / query.unit));
        }
        if query.with_hash {
            reply.put(place.score as i64);
        }
        if query.with_coordinates {
            reply.put(Point::from_score(place.score));
        }
    }
    Ok(())
}
