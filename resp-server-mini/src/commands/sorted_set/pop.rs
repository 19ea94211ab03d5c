//! Taking the members with the lowest or the highest scores, and waiting for some.

use crate::commands::multi_pop::MultiPop;
use crate::commands::prelude::*;
use crate::commands::time::timeout_in_seconds;
use crate::commands::{Reply, Wait};
use crate::types::sorted_set::SortedSet;
use crate::types::{Collection, Kind};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("zpopmin", |call, args| zpop(call, args, End::Min)),
    Command::new("zpopmax", |call, args| zpop(call, args, End::Max)),
    Command::new("bzpopmin", |call, args| bzpop(call, args, End::Min)),
    Command::new("bzpopmax", |call, args| bzpop(call, args, End::Max)),
    Command::new("zmpop", zmpop),
    Command::new("bzmpop", bzmpop),
];

#[derive(Clone, Copy, PartialEq)]
enum End {
    Min,
    Max,
}

impl End {
    fn read(args: &mut Args) -> Outcome<Self> {
        match args.keyword().as_deref() {
            Some("MIN") => Ok(Self::Min),
            Some("MAX") => Ok(Self::Max),
            _ => Err(Error::SYNTAX),
        }
    }
}

/// How a reply is laid out.
#[derive(Clone, Copy)]
enum Layout {
    /// `[member, score, …]`
    Flat,
    /// `[[member, score], …]`
    Pairs,
    /// `[key, member, score]`
    KeyAndFlat,
    /// `[key, [[member, score], …]]`
    KeyAndPairs,
}

impl Layout {
    /// Writes all that comes before the members.
    fn start(self, reply: &mut Reply, key: &[u8], count: usize) {
        match self {
            Self::Flat => reply.array(count * 2),
            Self::Pairs => reply.array(count),
            Self::KeyAndFlat => {
                reply.array(1 + count * 2);
                reply.put(key);
            }
            Self::KeyAndPairs => {
                reply.array(2);
                reply.put(key);
                reply.array(count);
            }
        }
    }
}

/// Pops from the first of `keys` that exists, and replies. Says whether one did.
fn pop(call: &mut Call, keys: &[&[u8]], end: End, count: usize, layout: Layout) -> Outcome<bool> {
    for key in keys {
        if call.passes_over(key) {
            continue;
        }
        let Some(mut set) = call.db.write::<SortedSet>(key)? else { continue };
        let count = count.min(set.len());
        let (ranks, event, name) = match end {
            End::Min => (0..count, "zpopmin", "ZPOPMIN"),
            End::Max => (set.len() - count..set.len(), "zpopmax", "ZPOPMAX"),
        };
        layout.start(call.reply, key, count);
        for (member, score) in set.range(ranks.clone(), end == End::Max) {
            if matches!(layout, Layout::Pairs | Layout::KeyAndPairs) {
                call.reply.array(2);
            }
            call.reply.put(member);
            call.reply.put(score);
        }
        // Members that the reply cannot carry stay in the set.
        call.reply.make_room(0)?;
        if count > 0 {
            set.remove_range(ranks);
            set.changed_elements(event, count);
            match layout {
                Layout::Flat | Layout::Pairs => {}
                Layout::KeyAndFlat => set.propagate(name, |_| {}),
                Layout::KeyAndPairs => set.propagate(name, |words| _ = words.int(count as i64)),
            }
        }
        return Ok(true);
    }
    Ok(false)
}

fn zpop(call: &mut Call, mut args: Args, end: End) -> Outcome {
    let (key, count) = (args.next()?, args.optional());
    args.end()?;
    if !call.has(feature::POP_COUNTS)
        && count.map(Parse::int).transpose()?.is_some_and(|count| count <= 0)
    {
        call.reply.array(0);
        return Ok(());
    }
    let layout =
        if count.is_some() && call.reply.is_resp3() { Layout::Pairs } else { Layout::Flat };
    if !pop(call, &[key], end, count.map_or(Ok(1), Parse::count)?, layout)? {
        call.reply.array(0);
    }
    Ok(())
}

fn bzpop(call: &mut Call, args: Args, end: End) -> Outcome {
    let (timeout, keys) = args.rest().split_last().ok_or(Error::SYNTAX)?;
    let deadline = timeout_in_seconds(timeout, call.db.now())?;
    if pop(call, keys, end, 1, Layout::KeyAndFlat)? {
        return Ok(());
    }
    call.block(Wait::new(keys, Kind::SortedSet, deadline))
}

fn zmpop(call: &mut Call, args: Args) -> Outcome {
    let MultiPop { keys, side, count } = MultiPop::parse(args, End::read)?;
    if pop(call, keys, side, count, Layout::KeyAndPairs)? {
        return Ok(());
    }
    call.reply.null_array()
}

fn bzmpop(call: &mut Call, mut args: Args) -> Outcome {
    let timeout = args.next()?;
    let MultiPop { keys, side, count } = MultiPop::parse(args, End::read)?;
    let deadline = timeout_in_seconds(timeout, call.db.now())?;
    if pop(call, keys, side, count, Layout::KeyAndPairs)? {
        return Ok(());
    }
    call.block(Wait::new(keys, Kind::SortedSet, deadline))
}
