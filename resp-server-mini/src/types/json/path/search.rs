//! Following a path through a document.

use smallvec::SmallVec;

use super::{Location, Path, Place, Step};
use crate::types::json::Json;

/// The steps that any search may take. `$..*..*..*` would otherwise grow with a power of the depth.
const MAX_WORK: usize = if crate::IS_FUZZED { 20_000 } else { 20_000_000 };

/// A search has taken more than [`MAX_WORK`] steps.
#[derive(Debug)]
pub(crate) struct TooMuchWork;

pub(crate) type Matches<'v> = SmallVec<[&'v Json; 1]>;

type Searched = Result<(), TooMuchWork>;

/// A [`Place`] that borrows its name.
#[derive(Clone, Copy)]
enum Turn<'v> {
    Index(usize),
    Name(&'v [u8]),
}

pub(super) struct Search<'v> {
    pub(super) root: &'v Json,
    work_left: usize,
    trail: SmallVec<[Turn<'v>; 8]>,
}

impl Path<'_> {
    /// Its matches, in the document's order.
    pub(crate) fn select<'v>(&self, root: &'v Json) -> Result<Matches<'v>, TooMuchWork> {
        Search::new(root).select(&self.steps, root)
    }

    /// Where its matches are.
    pub(crate) fn locate(&self, root: &Json) -> Result<Vec<Location>, TooMuchWork> {
        locate(&self.steps, root)
    }

    /// Where the matches of all its steps but the last are.
    pub(crate) fn locate_parents(&self, root: &Json) -> Result<Vec<Location>, TooMuchWork> {
        locate(&self.steps[..self.steps.len().saturating_sub(1)], root)
    }
}

fn locate(steps: &[Step], root: &Json) -> Result<Vec<Location>, TooMuchWork> {
    let mut locations = Vec::new();
    Search::new(root).walk(steps, root, &mut |search, _| {
        let places = search.trail.iter().map(|turn| match *turn {
            Turn::Index(index) => Place::Index(index),
            Turn::Name(name) => Place::Name(name.into()),
        });
        let location = Location(places.collect());
        let words = |place: &Place| if let Place::Name(name) = place { name.len() / 16 } else { 0 };
        search.spend(location.0.iter().map(|place| 1 + words(place)).sum())?;
        locations.push(location);
        Ok(())
    })?;
    Ok(locations)
}

impl<'v> Search<'v> {
    fn new(root: &'v Json) -> Self {
        Self { root, work_left: MAX_WORK, trail: SmallVec::new() }
    }

    #[inline]
    pub(super) fn spend(&mut self, work: usize) -> Searched {
        self.work_left = self.work_left.checked_sub(work).ok_or(TooMuchWork)?;
        Ok(())
    }

    pub(super) fn select(
        &mut self,
        steps: &[Step],
        from: &'v Json,
    ) -> Result<Matches<'v>, TooMuchWork> {
        let mut matches = Matches::new();
        self.walk(steps, from, &mut |_, value| {
            matches.push(value);
            Ok(())
        })?;
        Ok(matches)
    }

    fn walk(&mut self, steps: &[Step], value: &'v Json, found: &mut Found<'_, 'v>) -> Searched {
        match steps.split_first() {
            Some((step, rest)) => self.take(step, rest, value, found),
            None => found(self, value),
        }
    }

    fn take(
        &mut self,
        step: &Step,
        rest: &[Step],
        value: &'v Json,
        found: &mut Found<'_, 'v>,
    ) -> Searched {
        self.spend(1)?;
        let items = value.as_array().unwrap_or_default();
        // An index before the start counts as the start.
        let position = |index: i64| match usize::try_from(index) {
            Ok(index) => index,
            Err(_) => items.len().saturating_sub(index.unsigned_abs() as usize),
        };
        let mut go_on = |search: &mut Self, child| search.walk(rest, child, found);
        match step {
            Step::Name(name) => {
                let member = value.as_object().and_then(|members| members.get_key_value(&**name));
                self.enter(member.map(|(name, child)| (Turn::Name(&name.0), child)), go_on)
            }
            Step::Index(index) => {
                let index = position(*index);
                self.enter(items.get(index).map(|child| (Turn::Index(index), child)), go_on)
            }
            Step::Union(parts) => parts.iter().try_for_each(|it| self.take(it, rest, value, found)),
            Step::Slice { start, end, stride } => {
                let end = end.map_or(items.len(), position).min(items.len());
                let indexes = (start.map_or(0, position)..end).step_by(*stride);
                self.enter(indexes.map(|index| (Turn::Index(index), &items[index])), go_on)
            }
            Step::Children => self.enter(children(value), go_on),
            Step::Descendants => {
                go_on(self, value)?;
                self.enter(children(value), |search, child| search.take(step, rest, child, found))
            }
            Step::Filter(filter) => self.enter(children(value), |search, child| {
                if search.passes(filter, child)? { go_on(search, child) } else { Ok(()) }
            }),
        }
    }

    #[inline]
    fn enter(
        &mut self,
        children: impl IntoIterator<Item = (Turn<'v>, &'v Json)>,
        mut visit: impl FnMut(&mut Self, &'v Json) -> Searched,
    ) -> Searched {
        for (turn, child) in children {
            self.spend(1)?;
            self.trail.push(turn);
            visit(self, child)?;
            self.trail.pop();
        }
        Ok(())
    }
}

/// Hears of each match.
type Found<'f, 'v> = dyn FnMut(&mut Search<'v>, &'v Json) -> Searched + 'f;

fn children(value: &Json) -> impl Iterator<Item = (Turn<'_>, &Json)> {
    let items = value.as_array().unwrap_or_default().iter().enumerate();
    let members = value.as_object().into_iter().flatten();
    let members = members.map(|(name, child)| (Turn::Name(&name.0), child));
    items.map(|(index, child)| (Turn::Index(index), child)).chain(members)
}
