//! Reading, storing, counting and removing a range of members.

use std::ops::Range;

use super::interval::{By, Interval};
use super::write_scored;
use crate::commands::prelude::*;
use crate::types::Collection;
use crate::types::sorted_set::SortedSet;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("zrange", |call, args| show(call, args, None)),
    Command::new("zrevrange", |call, args| down(call, args, By::Rank)),
    Command::new("zrangebyscore", |call, args| up(call, args, By::Score)),
    Command::new("zrevrangebyscore", |call, args| down(call, args, By::Score)),
    Command::new("zrangebylex", |call, args| up(call, args, By::Lex)),
    Command::new("zrevrangebylex", |call, args| down(call, args, By::Lex)),
    Command::new("zrangestore", zrangestore),
    Command::new("zcount", |call, args| count(call, args, By::Score)),
    Command::new("zlexcount", |call, args| count(call, args, By::Lex)),
    Command::new("zremrangebyrank", |call, args| remove(call, args, By::Rank)),
    Command::new("zremrangebyscore", |call, args| remove(call, args, By::Score)),
    Command::new("zremrangebylex", |call, args| remove(call, args, By::Lex)),
];

/// What an older command's name says, in place of `ZRANGE`'s options.
#[derive(Clone, Copy)]
struct Preset {
    by: By,
    is_reversed: bool,
}

struct Query<'a> {
    interval: Interval<'a>,
    compat: Compat,
    is_reversed: bool,
    /// A negative one leaves nothing, except in Valkey.
    offset: i64,
    /// A negative one is no limit.
    limit: i64,
    with_scores: bool,
}

impl<'a> Query<'a> {
    fn parse(
        compat: Compat,
        mut args: Args<'a>,
        preset: Option<Preset>,
        stores: bool,
    ) -> Outcome<Self> {
        const LIMIT_BY_RANK: Error = Error::new(
            "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX",
        );
        const SCORES_BY_LEX: Error =
            Error::new("ERR syntax error, WITHSCORES not supported in combination with BYLEX");
        let mut ends = args.take()?;
        let (mut by, mut is_reversed) = preset.map(|it| (it.by, it.is_reversed)).unzip();
        let (mut offset, mut limit, mut with_scores) = (0, -1, false);
        while let Some(option) = args.keyword() {
            match &*option {
                "WITHSCORES" if !stores => with_scores = true,
                "LIMIT" if args.len() >= 2 => (offset, limit) = (args.int()?, args.int()?),
                "REV" if is_reversed.is_none() => is_reversed = Some(true),
                "BYSCORE" if by.is_none() => by = Some(By::Score),
                "BYLEX" if by.is_none() => by = Some(By::Lex),
                _ => return Err(Error::SYNTAX),
            }
        }
        let (by, is_reversed) = (by.unwrap_or(By::Rank), is_reversed.unwrap_or(false));
        match by {
            By::Rank if limit != -1 => return Err(LIMIT_BY_RANK),
            By::Lex if with_scores => return Err(SCORES_BY_LEX),
            By::Score | By::Lex if is_reversed => ends.reverse(),
            _ => {}
        }
        Ok(Self {
            interval: Interval::parse(by, ends, compat)?,
            compat,
            is_reversed,
            offset,
            limit,
            with_scores,
        })
    }

    /// The ranks that it selects, counted from the lowest score.
    fn ranks(&self, set: &SortedSet) -> Range<usize> {
        let ranks = self.interval.ranks(set);
        let (within, part) = match self.interval {
            Interval::Ranks(..) => (0..set.len(), ranks),
            _ => {
                let at_most = |count, most| usize::try_from(count).unwrap_or(most).min(most);
                let is_from_end = self.offset < 0
                    && self.compat.has(feature::OFFSETS_FROM_THE_END)
                    && matches!(set, SortedSet::Skiplist(_));
                let offset = self.offset + if is_from_end { ranks.len() as i64 } else { 0 };
                let skipped = at_most(offset, ranks.len());
                let taken = at_most(self.limit, ranks.len() - skipped);
                (ranks, skipped..skipped + taken)
            }
        };
        if self.is_reversed {
            within.end - part.end..within.end - part.start
        } else {
            within.start + part.start..within.start + part.end
        }
    }
}

fn up(call: &mut Call, args: Args, by: By) -> Outcome {
    show(call, args, Some(Preset { by, is_reversed: false }))
}

fn down(call: &mut Call, args: Args, by: By) -> Outcome {
    show(call, args, Some(Preset { by, is_reversed: true }))
}

fn show(call: &mut Call, mut args: Args, preset: Option<Preset>) -> Outcome {
    let (key, query) = (args.next()?, Query::parse(call.encodings.compat, args, preset, false)?);
    let Some(set) = call.db.read(key)? else { return write_scored(call.reply, 0, [], false) };
    let ranks = query.ranks(set);
    write_scored(call.reply, ranks.len(), set.range(ranks, query.is_reversed), query.with_scores)
}

fn zrangestore(call: &mut Call, mut args: Args) -> Outcome {
    let ([destination, source], query) =
        (args.take()?, Query::parse(call.encodings.compat, args, None, true)?);
    let source = call.db.read::<SortedSet>(source)?;
    let scored = source.into_iter().flat_map(|set| set.range(query.ranks(set), false));
    let result = SortedSet::from_scored(scored.collect(), call.encodings);
    call.reply.put(result.len());
    call.db.store(destination, result, call.spec.name);
    Ok(())
}

fn count(call: &mut Call, mut args: Args, by: By) -> Outcome {
    let (key, interval) = (args.next()?, Interval::parse(by, args.take()?, call.encodings.compat)?);
    call.reply.send(call.db.read(key)?.map_or(0, |set| interval.ranks(set).len()))
}

fn remove(call: &mut Call, mut args: Args, by: By) -> Outcome {
    let (key, interval) = (args.next()?, Interval::parse(by, args.take()?, call.encodings.compat)?);
    let Some(mut set) = call.db.write::<SortedSet>(key)? else { return call.reply.send(0usize) };
    let ranks = interval.ranks(&set);
    if !ranks.is_empty() {
        set.remove_range(ranks.clone());
        set.changed_elements(call.spec.name, ranks.len());
    }
    call.reply.send(ranks.len())
}
