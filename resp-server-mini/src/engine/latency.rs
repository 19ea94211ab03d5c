//! How long commands have taken, for `LATENCY` and `INFO latencystats`.

use std::collections::{BTreeMap, VecDeque};

/// A bucket is at most an eighth as wide as its values are large.
const PRECISION_BITS: u32 = 3;
/// Seconds with a spike that an event remembers, as in Redis.
const MAX_SPIKES: usize = 160;

/// Counts of durations in microseconds, in buckets that widen with their values.
#[derive(Clone, Debug, Default)]
pub(super) struct Histogram(Vec<u64>);

impl Histogram {
    #[inline]
    pub(super) fn add(&mut self, micros: u64) {
        let shift = (micros | 1).ilog2().saturating_sub(PRECISION_BITS);
        let bucket = (u64::from(shift << PRECISION_BITS) + (micros >> shift)) as usize;
        if bucket >= self.0.len() {
            self.0.resize(bucket + 1, 0);
        }
        self.0[bucket] += 1;
    }

    pub(super) fn count(&self) -> u64 {
        self.0.iter().sum()
    }

    /// For each bucket that is not empty, its longest duration and the count up to and with it.
    pub(super) fn cumulative(&self) -> impl Iterator<Item = (u64, u64)> {
        let buckets = (0_u64..).zip(&self.0).filter(|(_, count)| **count > 0);
        buckets.scan(0, |total, (bucket, count)| {
            *total += count;
            let shift = (bucket >> PRECISION_BITS).saturating_sub(1);
            Some((((bucket - (shift << PRECISION_BITS) + 1) << shift) - 1, *total))
        })
    }

    pub(super) fn percentile(&self, percent: f64) -> u64 {
        let rank = self.count() as f64 * percent / 100.0;
        self.cumulative().find(|&(_, total)| total as f64 >= rank).map_or(0, |(micros, _)| micros)
    }
}

/// The times at which something took `latency-monitor-threshold` or longer.
#[derive(Default)]
pub(super) struct Spikes(pub(super) BTreeMap<&'static str, Event>);

#[derive(Default)]
pub(super) struct Event {
    /// A Unix second and its longest spike in milliseconds, the oldest first.
    pub(super) samples: VecDeque<(i64, u64)>,
    pub(super) longest: u64,
    pub(super) sum: u64,
    pub(super) count: u64,
}

impl Spikes {
    /// `now` is in Unix microseconds.
    #[cold]
    pub(super) fn add(&mut self, event: &'static str, millis: u64, threshold: u64, now: i64) {
        if threshold == 0 || millis < threshold {
            return;
        }
        let (event, second) = (self.0.entry(event).or_default(), now / 1_000_000);
        (event.longest, event.sum) = (event.longest.max(millis), event.sum + millis);
        event.count += 1;
        match event.samples.back_mut() {
            Some((last, longest)) if *last == second => *longest = millis.max(*longest),
            _ => event.samples.push_back((second, millis)),
        }
        event.samples.drain(..event.samples.len().saturating_sub(MAX_SPIKES));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_is_given_back_at_most_an_eighth_too_long() {
        for micros in (0..5000).chain([1 << 40, (1 << 40) - 1]) {
            let mut histogram = Histogram::default();
            histogram.add(micros);
            assert!(
                (micros..=micros + micros / 8).contains(&histogram.percentile(50.0)),
                "{micros}"
            );
        }
    }

    #[test]
    fn a_percentile_is_the_duration_of_its_rank() {
        let mut histogram = Histogram::default();
        (1..=10).for_each(|micros| histogram.add(micros));
        assert_eq!([0.0, 50.0, 99.0].map(|percent| histogram.percentile(percent)), [1, 5, 10]);
    }
}
