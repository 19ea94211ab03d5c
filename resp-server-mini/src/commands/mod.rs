//! The commands that work on keys: one module a family.
//!
//! A handler parses its arguments, calls the type, reports the change and writes the reply. Its
//! family's `COMMANDS` declares it, and that is all that the engine knows of it. Commands about a
//! connection or the whole server are the [engine](crate::engine)'s own.

mod args;
mod call;
mod error;
mod reply;
pub(crate) mod spec;
pub(crate) mod time;

mod bitmap;
mod geo;
mod hash;
mod hyperloglog;
mod index;
mod key;
mod list;
mod multi_pop;
mod sample;
mod scan;
mod set;
mod sorted_set;
mod stream;
mod string;

pub(crate) use self::args::{Args, Keyword, Parse};
pub(crate) use self::call::{Call, Wait};
pub(crate) use self::error::{Error, Outcome};
pub(crate) use self::reply::Reply;

/// What every family's files need.
mod prelude {
    pub(super) use super::spec::*;
    pub(super) use super::{Args, Call, Error, Outcome, Parse};
    pub(super) type Command = super::spec::Command<super::Handler>;
    pub(super) type Family = super::spec::Family<super::Handler>;
    pub(super) use crate::keyspace::{Class, Expiry, Removal};
    pub(super) use crate::structures::element::Element;
}

pub(crate) type Handler = fn(&mut Call<'_>, Args<'_>) -> Outcome;

pub(crate) const FAMILIES: &[spec::Family<Handler>] = &[
    bitmap::FAMILY,
    geo::FAMILY,
    hash::FAMILY,
    hyperloglog::FAMILY,
    key::FAMILY,
    key::INTERNAL,
    list::FAMILY,
    set::FAMILY,
    sorted_set::FAMILY,
    stream::FAMILY,
    string::FAMILY,
];
