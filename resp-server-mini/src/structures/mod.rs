//! The data structures that hold the server's data, and Lua's stack. They know nothing of commands.
//!
//! This is the only module that may use `unsafe`. Every handle here is a thin pointer into the
//! thread's [`heap`], so none is `Send`: an engine stays on the thread that made it.

#![allow(unsafe_code)]

pub(crate) mod blob;
#[cfg(any(feature = "arrays", feature = "bloom", feature = "json", feature = "vector-sets"))]
pub(crate) mod counted;
pub(crate) mod deadlines;
pub(crate) mod dict;
#[cfg(feature = "vector-sets")]
pub(crate) mod dot;
pub(crate) mod element;
pub(crate) mod entry;
#[cfg(feature = "internals")]
pub(crate) mod exercise;
pub(crate) mod field;
pub(crate) mod heap;
pub(crate) mod intset;
pub(crate) mod linked_list;
#[cfg(feature = "lua")]
pub(crate) mod lua;
pub(crate) mod member;
pub(crate) mod packed;
pub(crate) mod quicklist;
pub(crate) mod radix;
pub(crate) mod raw_string;
pub(crate) mod roster;
pub(crate) mod sds;
pub(crate) mod skiplist;
mod slab;
#[cfg(feature = "arrays")]
pub(crate) mod sparse_array;
