//! Counts for `INFO`. The keyspace has its own.

use std::collections::{BTreeMap, VecDeque};

use super::latency::Histogram;
use super::sessions::Traffic;
use super::table::Command;
use crate::commands::Error;
use crate::config::Config;

/// Scripts can make up error codes, so only this many different ones are counted.
const MAX_ERROR_CODES: usize = 128;
/// Rates are taken over so many rounds of housekeeping: about 1.5 seconds.
const RATE_SAMPLES: usize = 16;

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
    pub(super) durations: Vec<Histogram>,
    /// Of all commands.
    pub(super) calls: u64,
    /// By [`Reason`](crate::acl::Reason).
    pub(super) denials: [u64; 5],
    /// The stopwatch, with the totals of commands and of bytes in and out. The newest is last.
    samples: VecDeque<(u64, [u64; 3])>,
}

impl Stats {
    pub(super) fn new(config: &Config) -> Self {
        let len = config.commands().table_len();
        let (commands, durations) = Default::default();
        Self { commands: vec![commands; len], durations: vec![durations; len], ..Self::default() }
    }

    /// Counts a command that has got its reply.
    #[inline]
    pub(super) fn count_call(&mut self, command: &Command, error: Option<&Error>) {
        self.calls += 1;
        self.commands[command.index].calls += 1;
        if let Some(error) = error {
            self.commands[command.index].failed += 1;
            self.count_error(error);
        }
    }

    pub(super) fn sample(&mut self, traffic: &Traffic, stopwatch: u64) {
        if self.samples.len() == RATE_SAMPLES {
            self.samples.pop_front();
        }
        self.samples
            .push_back((stopwatch, [self.calls, traffic.input_bytes, traffic.output_bytes]));
    }

    /// Commands, and bytes in and out, in each of the last seconds.
    pub(super) fn rates(&self) -> [f64; 3] {
        let ends = self.samples.front().zip(self.samples.back()).filter(|(old, new)| old.0 < new.0);
        ends.map_or([0.0; 3], |((then, old), (now, new))| {
            std::array::from_fn(|it| {
                new[it].saturating_sub(old[it]) as f64 * 1e6 / (now - then) as f64
            })
        })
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
