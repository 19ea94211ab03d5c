//! The set commands.

mod algebra;
mod read;
mod write;

pub(super) use self::algebra::read_limit;
use super::prelude::*;

pub(super) const FAMILY: Family = &[algebra::COMMANDS, read::COMMANDS, write::COMMANDS];
