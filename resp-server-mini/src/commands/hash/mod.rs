//! The hash commands.

mod expire;
mod expiry_options;
mod fields;
mod read;
mod write;

use super::prelude::*;

pub(super) const FAMILY: Family = &[expire::COMMANDS, read::COMMANDS, write::COMMANDS];

/// The fields that a command has changed, which its keyspace event names.
type Changed<'a> = smallvec::SmallVec<[&'a [u8]; 8]>;
