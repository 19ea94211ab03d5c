//! The commands that work on keys: one module a family.
//!
//! A handler parses its arguments, calls the type, reports the change and writes the reply. Its
//! family's `COMMANDS` binds it to a name in the [registry](crate::registry). Commands about a
//! connection or the whole server are the [engine](crate::engine)'s own.

mod args;
mod call;
mod error;
mod reply;
pub(crate) mod time;

#[cfg(feature = "arrays")]
mod array;
mod bitmap;
#[cfg(feature = "bloom")]
mod bloom;
mod geo;
mod hash;
mod hyperloglog;
mod index;
#[cfg(feature = "json")]
mod json;
mod key;
mod list;
mod multi_pop;
mod sample;
mod scan;
mod set;
mod sorted_set;
mod stream;
mod string;
#[cfg(feature = "vector-sets")]
mod vector_set;

pub(crate) use self::args::{Args, Keyword, Parse};
pub(crate) use self::call::{Call, Wait};
pub(crate) use self::error::{Error, Outcome};
pub(crate) use self::reply::{OpenArray, Reply, Splice};

/// What every family's files need.
mod prelude {
    pub(super) use super::{Args, Call, Error, Outcome, Parse};
    pub(super) use crate::registry::*;
    pub(super) type Command = crate::registry::Command<super::Handler>;
    pub(super) type Family = crate::registry::Family<super::Handler>;
    pub(super) use crate::Compat;
    pub(super) use crate::compat::feature;
    pub(super) use crate::keyspace::{Class, Expiry, Removal};
    pub(super) use crate::structures::element::Element;
}

pub(crate) type Handler = fn(&mut Call<'_>, Args<'_>) -> Outcome;

pub(crate) const FAMILIES: &[crate::registry::Family<Handler>] = &[
    bitmap::FAMILY,
    geo::FAMILY,
    hash::FAMILY,
    hyperloglog::FAMILY,
    key::FAMILY,
    list::FAMILY,
    set::FAMILY,
    sorted_set::FAMILY,
    stream::FAMILY,
    string::FAMILY,
    #[cfg(feature = "arrays")]
    array::FAMILY,
    #[cfg(feature = "bloom")]
    bloom::FAMILY,
    #[cfg(feature = "json")]
    json::FAMILY,
    #[cfg(feature = "vector-sets")]
    vector_set::FAMILY,
];
