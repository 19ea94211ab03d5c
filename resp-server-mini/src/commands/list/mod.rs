//! The list commands.

mod edit;
mod pop;
mod push;
mod read;

use super::prelude::*;
use crate::types::list::End;

pub(super) const FAMILY: Family = &[edit::COMMANDS, pop::COMMANDS, push::COMMANDS, read::COMMANDS];

/// Reads `LEFT` or `RIGHT`.
fn read_end(args: &mut Args) -> Outcome<End> {
    match args.keyword().as_deref() {
        Some("LEFT") => Ok(End::Head),
        Some("RIGHT") => Ok(End::Tail),
        _ => Err(Error::SYNTAX),
    }
}
