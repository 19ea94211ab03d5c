//! What clients may take of a server.

use super::syntax::{Bytes, Int, LONG_MAX, Parsed, Syntax};

#[derive(Clone, Copy, Debug)]
pub(crate) struct ClientLimits {
    /// `maxclients`
    pub(crate) max: usize,
    /// `timeout`, or 0 for none.
    pub(crate) idle_seconds: u64,
    /// `client-query-buffer-limit`
    pub(crate) query_buffer: usize,
    /// `client-output-buffer-limit normal`
    pub(crate) normal_output: OutputLimit,
    /// `client-output-buffer-limit pubsub`
    pub(crate) pubsub_output: OutputLimit,
    /// `client-output-buffer-limit replica`
    pub(crate) replica_output: OutputLimit,
    /// `tracking-table-max-keys`, or 0 for no limit.
    pub(crate) tracked_keys: usize,
    /// `maxmemory-clients`
    pub(crate) total_memory: Allowance,
}

/// An amount of memory, where 0 is no limit.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Allowance {
    Bytes(usize),
    /// Of `maxmemory`.
    Percent(usize),
}

impl Allowance {
    pub(crate) fn bytes(self, max_memory: usize) -> usize {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Percent(percent) => max_memory / 100 * percent,
        }
    }
}

pub(super) struct ShareOrSize;

impl Syntax<Allowance> for ShareOrSize {
    fn parse(&self, text: &str, value: &mut Allowance) -> Parsed {
        let mut amount = 0;
        *value = match text.strip_suffix('%') {
            Some(percent) => {
                Int(0, 100).parse(percent, &mut amount).map(|()| Allowance::Percent(amount))
            }
            None => Bytes(0, LONG_MAX).parse(text, &mut amount).map(|()| Allowance::Bytes(amount)),
        }?;
        Ok(())
    }

    fn show(&self, value: &Allowance) -> String {
        match value {
            Allowance::Bytes(bytes) => bytes.to_string(),
            Allowance::Percent(percent) => format!("{percent}%"),
        }
    }
}

/// When a client that does not read is dropped. A size of 0 is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct OutputLimit {
    pub(crate) hard: usize,
    /// It may be passed for `soft_seconds`.
    pub(crate) soft: usize,
    pub(crate) soft_seconds: u64,
}

impl Default for ClientLimits {
    fn default() -> Self {
        Self {
            max: 10_000,
            idle_seconds: 0,
            query_buffer: 1 << 30,
            normal_output: OutputLimit::default(),
            pubsub_output: OutputLimit { hard: 32 << 20, soft: 8 << 20, soft_seconds: 60 },
            replica_output: OutputLimit { hard: 256 << 20, soft: 64 << 20, soft_seconds: 60 },
            tracked_keys: 1_000_000,
            total_memory: Allowance::Bytes(0),
        }
    }
}
