//! Paths into a document, in RedisJSON's dialect.
//!
//! One that starts with `$` is JSONPath, and gives all its matches. Any other is a legacy path,
//! which has the same steps but stands for one value.
//!
//! The dialect is older than RFC 9535, which the JSONPath crates follow, and they disagree on what
//! applications rely on. Here a name may hold `-` and `:`, `=~` matches a regular expression, a
//! comparison may have many values on a side, and two missing values are not equal.

mod filter;
mod parse;
mod search;

use std::cmp::Ordering;

use smallvec::SmallVec;

use self::filter::Filter;
pub(crate) use self::parse::SyntaxError;
pub(crate) use self::search::TooMuchWork;
use super::Json;
use crate::sorting::SortRarely;

#[derive(Debug)]
pub(crate) struct Path<'a> {
    steps: Steps<'a>,
    pub(crate) is_legacy: bool,
}

type Steps<'a> = SmallVec<[Step<'a>; 4]>;
type Text<'a> = std::borrow::Cow<'a, [u8]>;

#[derive(Debug)]
enum Step<'a> {
    Name(Text<'a>),
    Index(i64),
    /// Several names, or several indexes.
    Union(Vec<Step<'a>>),
    Slice {
        start: Option<i64>,
        end: Option<i64>,
        stride: usize,
    },
    Children,
    /// The value, and all that is inside it.
    Descendants,
    Filter(Box<Filter<'a>>),
}

/// The way from the root to one value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Location(pub(crate) Vec<Place>);

/// Where a value is in its parent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Index(usize),
    Name(Box<[u8]>),
}

/// What a path that matches nothing says of where its value would be.
pub(crate) enum Vacancy<'p> {
    /// Under this name, in the value that the path's other steps lead to.
    Member(&'p [u8]),
    Item,
    /// The path could match several values.
    Unclear,
}

impl Path<'_> {
    pub(crate) fn is_root(&self) -> bool {
        self.steps.is_empty()
    }

    pub(crate) fn vacancy(&self) -> Vacancy<'_> {
        let is_single = self.steps.iter().all(|it| matches!(it, Step::Name(_) | Step::Index(_)));
        match self.steps.last().filter(|_| is_single) {
            Some(Step::Name(name)) => Vacancy::Member(name),
            Some(_) => Vacancy::Item,
            None => Vacancy::Unclear,
        }
    }
}

impl Location {
    /// An order in which changing one moves none of those that are yet to be changed.
    pub(crate) fn innermost_first(a: &Self, b: &Self) -> Ordering {
        let shared = a.0.len().min(b.0.len());
        a.0[..shared].cmp(&b.0[..shared]).then(b.0.len().cmp(&a.0.len()))
    }

    /// Keeps only those that are not inside another, in an order in which they can be deleted.
    pub(crate) fn keep_outermost(locations: &mut Vec<Self>) {
        locations.order_by(Ord::cmp);
        locations.dedup_by(|inner, outer| inner.0.starts_with(&outer.0));
    }
}

/// Higher indexes come first, so that deleting one moves none of those that are yet to go.
impl Ord for Place {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Index(a), Self::Index(b)) => b.cmp(a),
            (Self::Name(a), Self::Name(b)) => a.cmp(b),
            (Self::Index(_), Self::Name(_)) => Ordering::Less,
            (Self::Name(_), Self::Index(_)) => Ordering::Greater,
        }
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Json {
    pub(crate) fn at_mut(&mut self, places: &[Place]) -> Option<&mut Self> {
        places.iter().try_fold(self, |value, place| match (value, place) {
            (Self::Array(items), Place::Index(index)) => items.get_mut(*index),
            (Self::Object(members), Place::Name(name)) => members.get_mut(&**name),
            _ => None,
        })
    }

    /// Removes the values at these locations, which are as [`Location::keep_outermost`] leaves them.
    pub(crate) fn remove_all(&mut self, locations: &[Location]) {
        let parent = |location: &'_ Location| location.0.len().saturating_sub(1);
        for siblings in locations.chunk_by(|a, b| a.0[..parent(a)] == b.0[..parent(b)]) {
            let places = siblings.iter().filter_map(|location| location.0.last());
            match self.at_mut(&siblings[0].0[..parent(&siblings[0])]) {
                Some(Self::Object(members)) => members.edit(|members| {
                    for place in places {
                        if let Place::Name(name) = place {
                            members.swap_remove(&**name);
                        }
                    }
                }),
                // One pass, however many go.
                Some(Self::Array(items)) => {
                    let (mut doomed, mut indexes) =
                        (places.rev().peekable(), (0..).map(Place::Index));
                    items.retain(|_| {
                        indexes.next().is_none_or(|at| doomed.next_if_eq(&&at).is_none())
                    });
                }
                _ => {}
            }
        }
    }
}
