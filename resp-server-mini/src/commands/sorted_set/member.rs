//! Members by name, at random and by cursor.

use resp_codec::DoubleText;

use crate::commands::prelude::*;
use crate::commands::sample::{Sampled, random_members};
use crate::commands::scan::Scan;
use crate::types::sorted_set::{Scored, SortedSet};
use crate::types::{Collection, number};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("zcard", zcard),
    Command::new("zscore", zscore),
    Command::new("zmscore", zmscore),
    Command::new("zrank", |call, args| rank(call, args, false)),
    Command::new("zrevrank", |call, args| rank(call, args, true)),
    Command::new("zrem", zrem),
    Command::new("zrandmember", random_members::<SortedSet>),
    Command::new("zscan", zscan),
];

fn zcard(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.send(call.db.read(args.next()?)?.map_or(0, SortedSet::len))
}

fn zscore(call: &mut Call, mut args: Args) -> Outcome {
    let [key, member] = args.take()?;
    call.reply.send(call.db.read::<SortedSet>(key)?.and_then(|set| set.score(member)))
}

fn zmscore(call: &mut Call, mut args: Args) -> Outcome {
    let set = call.db.read::<SortedSet>(args.next()?)?;
    call.reply.list(args.rest().iter().map(|member| set?.score(member)))
}

fn rank(call: &mut Call, mut args: Args, is_reversed: bool) -> Outcome {
    let [key, member] = args.take()?;
    if args.len() > 1 {
        return Err(call.wrong_arity());
    }
    let with_score = args.flag("WITHSCORE");
    args.end()?;
    let found = call.db.read::<SortedSet>(key)?.and_then(|set| {
        let (rank, score) = set.rank(member)?;
        Some((if is_reversed { set.len() - 1 - rank } else { rank }, score))
    });
    match found {
        Some(found) if with_score => call.reply.send(found),
        Some((rank, _)) => call.reply.send(rank),
        None if with_score => call.reply.null_array(),
        None => call.reply.null(),
    }
}

fn zrem(call: &mut Call, mut args: Args) -> Outcome {
    let Some(mut set) = call.db.write::<SortedSet>(args.next()?)? else {
        return call.reply.send(0usize);
    };
    let removed = args.rest().iter().filter(|member| set.remove(member)).count();
    if removed > 0 {
        set.changed_elements("zrem", removed);
    }
    call.reply.send(removed)
}

fn zscan(call: &mut Call, mut args: Args) -> Outcome {
    let (key, mut scan) = (args.next()?, Scan::new(call, args.next()?)?);
    let (spec, mut with_scores) = (call.spec, true);
    let has_shortest = call.has(feature::SHORTEST_DOUBLES);
    let set = call.db.read::<SortedSet>(key)?;
    // Redis spells the scores of a skiplist in its older way here.
    let is_shortest = has_shortest && matches!(set, Some(SortedSet::Packed(_)));
    let (cursor, mut scored) = match set {
        Some(set) => {
            scan.read_options(args, |option, _| {
                let drops_scores = option == "NOSCORES" && spec.has_option(option);
                with_scores &= !drops_scores;
                Ok(drops_scores)
            })?;
            scan.collect(|cursor, scored| set.scan(cursor, |item| scored.push(item)))
        }
        None => (0, Vec::new()),
    };
    scored.retain(|(member, _)| scan.matches(&member.text()));
    Scan::start_reply(call.reply, cursor);
    if !with_scores {
        return call.reply.list(scored.into_iter().map(|(member, _)| member));
    }
    // Flat, and with the scores as strings, in RESP3 too.
    call.reply.array(scored.len() * 2);
    for (member, score) in scored {
        call.reply.put(member);
        if is_shortest {
            call.reply.put(DoubleText::new(score).as_bytes());
        } else {
            call.reply.put(number::seventeen_digits(score));
        }
    }
    Ok(())
}

impl Sampled for SortedSet {
    const DETAIL_OPTION: Option<&str> = Some("WITHSCORES");

    type Detail<'a> = f64;

    fn members(&self) -> impl Iterator<Item = Scored<'_>> {
        self.iter()
    }

    fn draw(&self, rng: &mut fastrand::Rng) -> Option<Scored<'_>> {
        Some(self.random(rng))
    }

    fn is_packed(&self) -> bool {
        matches!(self, Self::Packed(_))
    }
}
