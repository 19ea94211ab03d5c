//! Counts for `INFO`. The keyspace has its own.

use std::collections::BTreeMap;

use super::table;
use crate::commands::Error;

/// Scripts can make up error codes, so only this many different ones are counted.
const MAX_ERROR_CODES: usize = 128;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct CommandStats {
    pub(super) calls: u64,
    pub(super) micros: u64,
    /// Refused before it ran.
    pub(super) rejected: u64,
    /// It ran, and replied with an error.
    pub(super) failed: u64,
}

#[derive(Debug, Default)]
pub(super) struct Stats {
    /// The most that the data has taken between batches of commands.
    pub(super) peak_memory: usize,
    pub(super) evicted_scripts: u64,
    pub(super) errors: u64,
    pub(super) errors_by_code: BTreeMap<Vec<u8>, u64>,
    /// By each command's index in the table.
    pub(super) commands: Vec<CommandStats>,
}

impl Stats {
    pub(super) fn new() -> Self {
        Self { commands: vec![CommandStats::default(); table::all().len()], ..Self::default() }
    }

    #[cold]
    pub(super) fn count_error(&mut self, error: &Error) {
        self.errors += 1;
        let text = error.text();
        let code = text
            .iter()
            .take(32)
            .position(|&byte| byte == b' ')
            .map_or(&b"ERR"[..], |end| &text[..end]);
        if let Some(count) = self.errors_by_code.get_mut(code) {
            *count += 1;
        } else if self.errors_by_code.len() < MAX_ERROR_CODES {
            self.errors_by_code.insert(code.to_vec(), 1);
        }
    }
}
