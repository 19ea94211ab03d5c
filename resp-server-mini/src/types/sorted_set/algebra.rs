//! Unions, intersections and differences of sorted sets and plain ones. Results come in order.

use std::borrow::Cow;
use std::collections::HashMap;

use either::Either;
use foldhash::fast::FixedState;

use super::{Scored, SortedSet, order};
use crate::sorting::SortRarely;
use crate::structures::element::Element;
use crate::types::Collection;
use crate::types::set::Set;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Input<'a> {
    Missing,
    /// Each of its members has the score 1.
    Plain(&'a Set),
    Sorted(&'a SortedSet),
}

impl<'a> Input<'a> {
    fn len(self) -> usize {
        match self {
            Self::Missing => 0,
            Self::Plain(set) => set.len(),
            Self::Sorted(set) => set.len(),
        }
    }

    fn score(self, member: Element<'_>) -> Option<f64> {
        match self {
            Self::Missing => None,
            Self::Plain(set) => set.contains(member).then_some(1.0),
            Self::Sorted(set) => set.score(&member.text()),
        }
    }

    fn iter(self) -> impl Iterator<Item = Scored<'a>> {
        let members = match self {
            Self::Missing => None,
            Self::Plain(set) => Some(Either::Left(set.iter().map(|member| (member, 1.0)))),
            Self::Sorted(set) => Some(Either::Right(set.iter())),
        };
        members.into_iter().flatten()
    }
}

/// How the scores that a member has in several inputs become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aggregate {
    Sum,
    Min,
    Max,
    /// Sums the weights of the inputs that have the member.
    Count,
}

impl Aggregate {
    fn weigh(self, score: f64, weight: f64) -> f64 {
        if self == Self::Count { weight } else { score * weight }
    }

    fn combine(self, so_far: f64, score: f64) -> f64 {
        match self {
            Self::Sum | Self::Count => zero_if_nan(so_far + score),
            Self::Min if score < so_far => score,
            Self::Max if score > so_far => score,
            Self::Min | Self::Max => so_far,
        }
    }
}

/// Infinity times zero, and infinity minus infinity, count as 0.
fn zero_if_nan(score: f64) -> f64 {
    if score.is_nan() { 0.0 } else { score }
}

/// Redis adds scores in this order, which shows in the rounding.
fn smallest_first<'a>(inputs: &[Input<'a>], weights: &[f64]) -> Vec<(Input<'a>, f64)> {
    let mut weighted: Vec<_> = inputs.iter().copied().zip(weights.iter().copied()).collect();
    weighted.order_by_key(|(input, _)| input.len());
    weighted
}

type Scores<'a> = HashMap<Cow<'a, [u8]>, Scored<'a>, FixedState>;

fn key(member: Element<'_>) -> Cow<'_, [u8]> {
    match member {
        Element::Bytes(bytes) => Cow::Borrowed(bytes),
        Element::Int(_) => Cow::Owned(member.to_vec()),
    }
}

fn in_order<'a>(scored: impl Iterator<Item = Scored<'a>>) -> Vec<Scored<'a>> {
    let mut scored: Vec<_> = scored.collect();
    scored.sort_unstable_by(order);
    scored
}

pub(crate) fn union<'a>(
    inputs: &[Input<'a>],
    weights: &[f64],
    aggregate: Aggregate,
    seed: u64,
) -> Vec<Scored<'a>> {
    let mut scores = Scores::with_hasher(FixedState::with_seed(seed));
    for (input, weight) in smallest_first(inputs, weights) {
        for (member, score) in input.iter() {
            let score = zero_if_nan(aggregate.weigh(score, weight));
            scores
                .entry(key(member))
                .and_modify(|(_, so_far)| *so_far = aggregate.combine(*so_far, score))
                .or_insert((member, score));
        }
    }
    in_order(scores.into_values())
}

/// The members that all of `inputs` have, in no particular order.
pub(crate) fn common<'a>(
    inputs: &[Input<'a>],
    weights: &[f64],
    aggregate: Aggregate,
) -> impl Iterator<Item = Scored<'a>> + use<'a> {
    let weighted = smallest_first(inputs, weights);
    let (smallest, weight) = weighted.first().copied().unwrap_or((Input::Missing, 1.0));
    smallest.iter().filter_map(move |(member, score)| {
        let first = zero_if_nan(aggregate.weigh(score, weight));
        let total = weighted[1..].iter().try_fold(first, |so_far, &(input, weight)| {
            Some(aggregate.combine(so_far, aggregate.weigh(input.score(member)?, weight)))
        });
        Some((member, total?))
    })
}

pub(crate) fn intersection<'a>(
    inputs: &[Input<'a>],
    weights: &[f64],
    aggregate: Aggregate,
) -> Vec<Scored<'a>> {
    in_order(common(inputs, weights, aggregate))
}

/// The members of the first input that no other has.
pub(crate) fn difference<'a>(inputs: &[Input<'a>], seed: u64) -> Vec<Scored<'a>> {
    let Some((first, others)) = inputs.split_first() else { return Vec::new() };
    let lookups = first.len() * inputs.len() / 2;
    if lookups <= inputs.iter().map(|input| input.len()).sum() {
        let is_kept =
            |&(member, _): &Scored<'_>| others.iter().all(|it| it.score(member).is_none());
        return in_order(first.iter().filter(is_kept));
    }
    let mut scores = Scores::with_hasher(FixedState::with_seed(seed));
    scores.extend(first.iter().map(|scored| (key(scored.0), scored)));
    for (member, _) in others.iter().flat_map(|input| input.iter()) {
        scores.remove(&*member.text());
    }
    in_order(scores.into_values())
}
