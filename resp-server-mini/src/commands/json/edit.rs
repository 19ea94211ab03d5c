//! What the commands that change each match in place have in common.

use super::NO_KEY;
use crate::commands::Reply;
use crate::commands::prelude::*;
use crate::commands::reply::Respond;
use crate::keyspace::Writer;
use crate::sorting::SortRarely;
use crate::types::json::path::{Location, Path};
use crate::types::json::{Document, Json};

/// The most that one command may add to a document, by copying a value to many matches.
const MAX_GROWTH: usize = if crate::IS_FUZZED { 1 << 20 } else { 1 << 30 };

pub(super) fn check_growth(bytes: usize, copies: usize) -> Outcome {
    match bytes.saturating_mul(copies) {
        size if size <= MAX_GROWTH || copies == 1 => Ok(()),
        _ => Err(Error::new("ERR the document would grow by more than 1 GiB")),
    }
}

/// A change to one document.
pub(super) struct Edit<'a> {
    pub(super) document: Option<Writer<'a, Document>>,
    pub(super) path: &'a [u8],
    pub(super) event: &'static str,
    /// The bytes that it adds to each match.
    pub(super) growth: usize,
}

/// One for each match. There is none for a value of another type.
pub(super) struct Results<R> {
    pub(super) all: Vec<Option<R>>,
    /// Which was made last.
    last: usize,
    pub(super) is_legacy: bool,
}

impl Edit<'_> {
    /// `change` is given each match with its depth, and `wrote` says which results mean a write.
    pub(super) fn apply<R>(
        self,
        mut change: impl FnMut(&mut Json, usize) -> Outcome<Option<R>>,
        wrote: fn(&R) -> bool,
    ) -> Outcome<Results<R>> {
        let (mut document, path) = (self.document.ok_or(NO_KEY)?, Path::parse(self.path)?);
        let locations = path.locate(&document.0)?;
        check_growth(self.growth, locations.len())?;
        let mut order = Vec::from_iter(0..locations.len());
        if matches!(self.event, "json.arrinsert" | "json.arrpop" | "json.arrtrim") {
            order.order_by(|&a, &b| Location::innermost_first(&locations[a], &locations[b]));
        }
        let (mut all, mut last) = (Vec::from_iter(order.iter().map(|_| None)), 0);
        let outcome = order.into_iter().try_for_each(|nth| {
            let (places, root) = (&locations[nth].0, &mut document.0);
            all[nth] =
                root.at_mut(places).map(|it| change(it, places.len())).transpose()?.flatten();
            last = if all[nth].is_some() { nth } else { last };
            Ok(())
        });
        if all.iter().flatten().any(wrote) {
            document.changed(self.event);
            // As in Redis, the matches ahead of a failure stay changed. A replica must not fail.
            if outcome.is_err() {
                let text = document.0.to_text();
                document.propagate("JSON.SET", |words| _ = words.add("$").add(text));
            }
        }
        outcome.map(|()| Results { all, last, is_legacy: path.is_legacy })
    }
}

impl<R> Results<R> {
    /// The one that a legacy path gives.
    pub(super) fn last(self, or_else: Error) -> Outcome<R> {
        self.all.into_iter().nth(self.last).flatten().ok_or(or_else)
    }

    pub(super) fn send(self, reply: &mut Reply, no_match: Error) -> Outcome
    where
        R: Respond,
    {
        if self.is_legacy { reply.send(self.last(no_match)?) } else { reply.list(self.all) }
    }
}
