//! A value for each of some slots, kept by runs, so that work does not grow with the 16,384 slots.

use std::ops::Range;

use crate::topology::SlotRange;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct SlotMap<T>(Vec<(Range<usize>, T)>);

impl<T> SlotMap<T> {
    pub(super) fn get(&self, slot: usize) -> Option<&T> {
        let (_, value) = self.first_from(slot).filter(|(run, _)| run.contains(&slot))?;
        Some(value)
    }

    pub(super) fn has_any_of(&self, range: &SlotRange) -> bool {
        self.first_from(*range.slots.start())
            .is_some_and(|(run, _)| run.start <= *range.slots.end())
    }

    fn first_from(&self, slot: usize) -> Option<&(Range<usize>, T)> {
        self.0.get(self.0.partition_point(|(run, _)| run.end <= slot))
    }

    /// The first slot of each run, in order.
    pub(super) fn runs(&self) -> impl Iterator<Item = (usize, &T)> {
        self.0.iter().map(|(run, value)| (run.start, value))
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    /// The slots at which [`Self::get`] may start to give something else.
    pub(super) fn edges(&self) -> Vec<usize> {
        let mut edges = Vec::new();
        for (run, _) in &self.0 {
            edges.extend([run.start, run.end]);
        }
        edges
    }
}

impl<T: PartialEq> SlotMap<T> {
    /// Where ranges overlap, the one that starts first counts.
    pub(super) fn of_ranges<'a>(
        ranges: impl IntoIterator<Item = &'a SlotRange>,
        value: impl Fn(&'a SlotRange) -> T,
    ) -> Self {
        let mut map = Self(Vec::new());
        for range in SlotRange::by_first_slot(Vec::from_iter(ranges)) {
            map.push(*range.slots.start()..range.slots.end() + 1, value(range));
        }
        map
    }

    /// Asks `value` about the first slot behind each edge, which stands for all up to the next.
    pub(super) fn between(edges: &[Vec<usize>], value: impl Fn(usize) -> Option<T>) -> Self {
        let (mut edges, mut map) = (edges.concat(), Self(Vec::new()));
        edges.sort_unstable();
        edges.dedup();
        for pair in edges.windows(2) {
            if let Some(value) = value(pair[0]) {
                map.push(pair[0]..pair[1], value);
            }
        }
        map
    }

    fn push(&mut self, run: Range<usize>, value: T) {
        let start = run.start.max(self.0.last().map_or(0, |(last, _)| last.end));
        match self.0.last_mut() {
            _ if start >= run.end => {}
            Some((last, its_value)) if last.end == start && *its_value == value => {
                last.end = run.end
            }
            _ => self.0.push((start..run.end, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::address::Address;

    #[test]
    fn it_agrees_with_a_plain_array_however_ranges_overlap() {
        let mut random = fastrand::Rng::with_seed(1);
        let range = |first: usize, len: usize| SlotRange {
            slots: first..=first + len,
            primary: Address::Tcp { host: "a".into(), port: len as u16 % 2 },
            replicas: Vec::new(),
        };
        for _ in 0..500 {
            let ranges = (0..random.u8(..6)).map(|_| range(random.usize(..20), random.usize(..6)));
            let ranges = Vec::from_iter(ranges);
            let map = SlotMap::of_ranges(&ranges, |range| &range.primary);
            for slot in 0..30 {
                let holders = ranges.iter().filter(|it| it.slots.contains(&slot));
                let first = holders.min_by_key(|it| it.slots.start());
                assert_eq!(map.get(slot).copied(), first.map(|it| &it.primary));
                let any = (slot..slot + 3).any(|slot| map.get(slot).is_some());
                assert_eq!(map.has_any_of(&range(slot, 2)), any);
            }
            assert_eq!(SlotMap::between(&[map.edges(), vec![7]], |it| map.get(it).copied()), map);
        }
    }
}
