//! The sorted set commands.

pub(super) mod add;
mod algebra;
mod interval;
mod member;
mod pop;
mod range;

use super::Reply;
use super::prelude::*;
use crate::types::sorted_set::Scored;

pub(super) const FAMILY: Family =
    &[add::COMMANDS, algebra::COMMANDS, member::COMMANDS, pop::COMMANDS, range::COMMANDS];

/// Writes the `count` members that `scored` gives.
fn write_scored<'a>(
    reply: &mut Reply,
    count: usize,
    scored: impl IntoIterator<Item = Scored<'a>>,
    with_scores: bool,
) -> Outcome {
    reply.members(count, with_scores);
    for (member, score) in scored {
        reply.member(member, with_scores.then_some(score));
    }
    Ok(())
}
