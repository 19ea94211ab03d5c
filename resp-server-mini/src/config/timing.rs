//! What is recorded of how long commands take, and of how large they are.

use super::syntax::{Parsed, Syntax};

#[derive(Clone, Copy, Debug)]
pub(crate) struct CommandLogs {
    /// `slowlog-log-slower-than`, in microseconds, and `slowlog-max-len`.
    pub(crate) slow: LogLimits,
    /// Valkey's `commandlog-request-larger-than`, in bytes, and its length.
    pub(crate) large_requests: LogLimits,
    /// Valkey's `commandlog-reply-larger-than`, in bytes, and its length.
    pub(crate) large_replies: LogLimits,
    /// `slowlog-entry-max-argc`
    pub(crate) max_arguments: usize,
    /// `slowlog-entry-max-string-len`
    pub(crate) max_argument_len: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct LogLimits {
    /// The least that gets a command into the log, or -1 for never.
    pub(crate) threshold: i64,
    pub(crate) max_len: usize,
}

impl Default for CommandLogs {
    fn default() -> Self {
        let off = LogLimits { threshold: -1, max_len: 128 };
        Self {
            slow: LogLimits { threshold: 10_000, ..off },
            large_requests: off,
            large_replies: off,
            max_arguments: 32,
            max_argument_len: 128,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Latency {
    /// `latency-monitor-threshold`, or 0 for never.
    pub(crate) spike_millis: u64,
    /// `latency-tracking`
    pub(crate) is_tracked: bool,
    /// `latency-tracking-info-percentiles`
    pub(crate) percentiles: Vec<f64>,
}

impl Default for Latency {
    fn default() -> Self {
        Self { spike_millis: 0, is_tracked: true, percentiles: vec![50.0, 99.0, 99.9] }
    }
}

pub(super) struct Percentiles;

impl Syntax<Vec<f64>> for Percentiles {
    fn parse(&self, text: &str, value: &mut Vec<f64>) -> Parsed {
        let percentile = |word: &str| word.parse().ok().filter(|it| (0.0..=100.0).contains(it));
        let all: Option<_> = text.split_ascii_whitespace().map(percentile).collect();
        *value = all.ok_or("each percentile must be a number from 0 to 100")?;
        Ok(())
    }

    fn show(&self, value: &Vec<f64>) -> String {
        Vec::from_iter(value.iter().map(f64::to_string)).join(" ")
    }

    fn parse_line(&self, words: &[&str], value: &mut Vec<f64>) -> Parsed {
        self.parse(&words.join(" "), value)
    }
}
