//! The string commands.

mod condition;
mod counter;
mod get;
mod lcs;
pub(super) mod range;
mod set;

use super::prelude::*;

pub(super) const FAMILY: Family =
    &[counter::COMMANDS, get::COMMANDS, lcs::COMMANDS, range::COMMANDS, set::COMMANDS];
