//! A JSON document, as a tree whose memory is counted.

mod parse;
pub(crate) mod path;
mod print;

use std::borrow::Borrow;
use std::hash::{Hash, Hasher};

use foldhash::fast::FixedState;
use indexmap::IndexMap;

pub(crate) use self::parse::Precision;
pub(crate) use self::print::{Style, TooLong};
use super::{Collection, Encodings};
use crate::structures::counted::{Counted, Footprint};
use crate::structures::heap::{Boxed, Samples};
use crate::structures::sds::Sds;

/// The most arrays and objects that may lie one inside another. It bounds every recursion.
pub(crate) const MAX_DEPTH: usize = 127;

#[derive(Clone)]
pub(crate) struct Document(pub(crate) Boxed<Json>);

#[derive(Clone, Debug, Default)]
pub(crate) enum Json {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// Above every [`Self::Int`].
    Large(u64),
    /// It is finite.
    Float(f64),
    /// In UTF-8.
    String(Sds),
    Array(Boxed<Counted<Vec<Json>>>),
    Object(Boxed<Counted<Members>>),
}

/// In the order of insertion, but the last takes the place of one that is removed, as in Redis.
pub(crate) type Members = IndexMap<Name, Json, FixedState>;

/// A member's name, in UTF-8.
#[derive(Clone, Debug)]
pub(crate) struct Name(pub(crate) Sds);

impl Json {
    pub(crate) fn array(items: Vec<Self>) -> Self {
        Self::Array(Boxed::new(Counted::new(items)))
    }

    pub(crate) fn object(members: Members) -> Self {
        Self::Object(Boxed::new(Counted::new(members)))
    }

    pub(crate) fn unsigned(int: u64) -> Self {
        i64::try_from(int).map_or(Self::Large(int), Self::Int)
    }

    /// As `JSON.TYPE` calls it.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Int(_) | Self::Large(_) => "integer",
            Self::Float(_) => "number",
            Self::String(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    pub(crate) fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Int(int) => Some(int as f64),
            Self::Large(int) => Some(int as f64),
            Self::Float(float) => Some(float),
            _ => None,
        }
    }

    pub(crate) fn as_string(&self) -> Option<&[u8]> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub(crate) fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    pub(crate) fn as_object(&self) -> Option<&Members> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    pub(crate) fn is_empty_container(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Object(_)) && self.children().next().is_none()
    }

    fn children(&self) -> impl Iterator<Item = &Self> {
        let members = self.as_object().into_iter().flat_map(Members::values);
        self.as_array().unwrap_or_default().iter().chain(members)
    }

    /// How many arrays and objects lie around its innermost part.
    pub(crate) fn depth(&self) -> usize {
        let is_container = matches!(self, Self::Array(_) | Self::Object(_));
        usize::from(is_container) + self.children().map(Self::depth).max().unwrap_or(0)
    }

    /// Applies a JSON Merge Patch (RFC 7396).
    pub(crate) fn merge(&mut self, patch: &Self) {
        match (patch.as_object(), &mut *self) {
            (None, _) => *self = patch.clone(),
            (Some(changes), Self::Object(members)) => members.edit(|members| {
                for (name, change) in changes {
                    match change {
                        Self::Null => drop(members.swap_remove(name)),
                        _ => members.entry(name.clone()).or_default().merge(change),
                    }
                }
            }),
            (Some(_), _) => {
                *self = Self::object(Members::default());
                self.merge(patch);
            }
        }
    }

    /// What it points to, without its own place.
    pub(crate) fn heap_bytes(&self) -> usize {
        let own = match self {
            Self::String(text) => text.heap_bytes(),
            Self::Array(items) => Boxed::<Counted<Vec<Self>>>::FOOTPRINT + items.heap_bytes(),
            Self::Object(members) => {
                let names: usize = members.keys().map(|name| name.0.heap_bytes()).sum();
                Boxed::<Counted<Members>>::FOOTPRINT + members.heap_bytes() + names
            }
            _ => 0,
        };
        own + self.children().map(Self::heap_bytes).sum::<usize>()
    }
}

/// An integer differs from a float of the same value. The order of members does not count.
impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Large(a), Self::Large(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::String(a), Self::String(b)) => **a == **b,
            (Self::Array(a), Self::Array(b)) => ***a == ***b,
            (Self::Object(a), Self::Object(b)) => ***a == ***b,
            _ => false,
        }
    }
}

impl Footprint for Members {
    /// Each member has its hash beside it, and a place in the index.
    fn footprint(&self) -> usize {
        self.capacity() * (size_of::<(u64, Name, Json)>() + size_of::<usize>() + 1)
    }
}

impl Name {
    pub(crate) fn new(name: &[u8]) -> Self {
        Self(Sds::new(name))
    }
}

impl Borrow<[u8]> for Name {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl Hash for Name {
    fn hash<H: Hasher>(&self, state: &mut H) {
        <[u8]>::hash(&self.0, state);
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        *self.0 == *other.0
    }
}

impl Eq for Name {}

impl Collection for Document {
    const VANISHES_WHEN_EMPTY: bool = false;

    fn new(_: &Encodings) -> Self {
        Self(Boxed::new(Json::Null))
    }

    fn len(&self) -> usize {
        1
    }

    fn encoding(&self) -> &'static str {
        "raw"
    }

    fn heap_bytes(&self, _: Samples) -> usize {
        Boxed::<Json>::FOOTPRINT + self.0.heap_bytes()
    }

    #[cfg(any(test, feature = "internals"))]
    fn check(&self) {
        let read_back = Json::parse(&self.0.to_text(), None).expect("its text is JSON");
        assert!(read_back.depth() == self.0.depth() && read_back.depth() <= MAX_DEPTH);
    }
}
