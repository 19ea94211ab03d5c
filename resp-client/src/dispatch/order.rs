//! Keeps a batch in order when only some of its parts must be sent again.
//!
//! On one server every command is ordered against every other. In a cluster, those that share a
//! key are, and one that concerns all keys, such as `FLUSHALL`, is against all of its node's.

use std::collections::BTreeSet;

use super::part::Part;
use crate::error::Outcome;
use crate::request::{Request, Spread};

/// What some parts touch.
pub(super) struct Footprint<'a> {
    is_cluster: bool,
    has_any: bool,
    has_everything: bool,
    keys: BTreeSet<&'a [u8]>,
}

impl<'a> Footprint<'a> {
    pub(super) fn new(is_cluster: bool) -> Self {
        Self { is_cluster, has_any: false, has_everything: false, keys: BTreeSet::new() }
    }

    pub(super) fn add(&mut self, part: &Part<'a>) {
        self.has_any = true;
        self.has_everything |= self.touches_everything(part);
        if !self.has_everything {
            self.keys.extend(part.original().iter().flat_map(Request::keys));
        }
    }

    pub(super) fn overlaps(&self, part: &Part<'_>) -> bool {
        let mut keys = part.original().iter().flat_map(Request::keys);
        self.has_everything
            || (self.has_any && self.touches_everything(part))
            || keys.any(|key| self.keys.contains(key))
    }

    fn touches_everything(&self, part: &Part<'_>) -> bool {
        let concerns_all_keys = |request: &Request| {
            matches!(request.spread(), Spread::Primaries(_)) && !request.awaits_replication()
        };
        !self.is_cluster || part.original().iter().any(concerns_all_keys)
    }
}

/// Settles which parts are sent again, so that each takes effect behind all that it must follow.
///
/// A part that a later one has overtaken is given up, unless that one can run again behind it.
pub(super) fn settle(parts: &mut [Part<'_>], is_cluster: bool) {
    let can_run_again = |part: &Part<'_>| {
        part.original().iter().all(|it| it.is_repeatable() || it.awaits_replication())
    };
    let mut fixed = Footprint::new(is_cluster);
    for part in parts.iter_mut().rev() {
        let is_overtaken = fixed.overlaps(part);
        part.is_pending &= !is_overtaken;
        let is_settled = !part.is_pending && part.has_just_run;
        if is_settled && (is_overtaken || !can_run_again(part) || is_unknown(part)) {
            fixed.add(part);
        }
    }
    let (mut pending, mut unknown) = (Footprint::new(is_cluster), Footprint::new(is_cluster));
    for part in parts {
        // A write without a reply may still be on its way, and nothing can be put behind it.
        let may_follow = !unknown.overlaps(part);
        part.is_pending =
            may_follow && (part.is_pending || part.has_just_run && pending.overlaps(part));
        if part.is_pending {
            pending.add(part);
        } else if is_unknown(part) && !part.original().iter().all(Request::is_read_only) {
            unknown.add(part);
        }
    }
}

fn is_unknown(part: &Part<'_>) -> bool {
    matches!(part.replies.last(), Some(Err(error)) if error.outcome() == Outcome::Unknown)
}
