//! One workload's results.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::{Sample, Spread};

/// What each contender paid for one workload.
#[derive(Clone, Debug, Default, Serialize)]
#[must_use]
pub struct Row {
    pub(crate) workload: String,
    speedup: Option<f64>,
    pub(crate) target: Option<f64>,
    limit: Option<f64>,
    /// The speedups aimed at in figures that are costs too, such as a latency.
    figure_targets: Vec<(&'static str, f64)>,
    /// The unit of the costs, or what a summary is.
    unit: String,
    contenders: Vec<Contender>,
}

#[derive(Clone, Debug, Serialize)]
struct Contender {
    name: String,
    role: Role,
    cost: Spread,
    figures: BTreeMap<&'static str, f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Ours,
    Peer,
    Reference,
}

impl Row {
    /// A row with no contenders yet. Name a part of a workload like `decode/nested-maps`.
    pub fn new(workload: &str, unit: &str) -> Self {
        Self { workload: workload.to_owned(), unit: unit.to_owned(), ..Self::default() }
    }

    /// A row that sums up others in a way that `method` names.
    pub fn summary(workload: &str, method: &str, speedup: f64) -> Self {
        Self { speedup: Some(speedup), ..Self::new(workload, method) }
    }

    /// The geometric mean of the parts' speedups, each of which is over its own fastest peer.
    pub fn geometric_mean(workload: &str, parts: &[Self]) -> Self {
        let logs: f64 = parts.iter().map(|part| part.speedup().ln()).sum();
        let method = format!("geometric mean of {}", parts.len());
        Self::summary(workload, &method, (logs / parts.len() as f64).exp())
    }

    /// Sets the speedup that the project aims at.
    pub fn target(mut self, speedup: f64) -> Self {
        self.target = Some(speedup);
        self
    }

    /// Sets the speedup that the project aims at in one of the samples' figures, where less is better.
    pub fn figure_target(mut self, figure: &'static str, speedup: f64) -> Self {
        self.figure_targets.push((figure, speedup));
        self
    }

    /// Sets the most that our median cost may be, for a row whose aim is not a ratio.
    pub fn limit(mut self, cost: f64) -> Self {
        self.limit = Some(cost);
        self
    }

    /// Adds our samples. A row has one such contender.
    pub fn ours(self, name: &str, samples: &[Sample]) -> Self {
        assert!(self.costs(Role::Ours).next().is_none(), "{} has ours twice", self.workload);
        self.with_contender(Role::Ours, name, samples)
    }

    /// Adds a peer's samples.
    pub fn peer(self, name: &str, samples: &[Sample]) -> Self {
        self.with_contender(Role::Peer, name, samples)
    }

    /// Adds samples that are shown but count in no ratio, such as the floor's.
    pub fn reference(self, name: &str, samples: &[Sample]) -> Self {
        self.with_contender(Role::Reference, name, samples)
    }

    /// The cheapest peer's median cost over ours. Panics unless the row has both.
    pub fn speedup(&self) -> f64 {
        self.speedup.unwrap_or_else(|| panic!("{} lacks ours or a peer", self.workload))
    }

    /// The least median of a figure among the peers over ours, whichever peer that is.
    fn figure_speedup(&self, figure: &str) -> f64 {
        let least = |role| {
            let of_role = self.contenders.iter().filter(|contender| contender.role == role);
            of_role.map(|contender| contender.figures[figure]).fold(f64::NAN, f64::min)
        };
        least(Role::Peer) / least(Role::Ours)
    }

    fn with_contender(mut self, role: Role, name: &str, samples: &[Sample]) -> Self {
        let mut figures = BTreeMap::<_, Vec<f64>>::new();
        for &(name, value) in samples.iter().flat_map(|sample| &sample.figures) {
            figures.entry(name).or_default().push(value);
        }
        self.contenders.push(Contender {
            name: name.to_owned(),
            role,
            cost: Spread::of(samples.iter().map(|sample| sample.cost)),
            figures: figures
                .into_iter()
                .map(|(name, all)| (name, Spread::of(all).median))
                .collect(),
        });
        let cheapest = |role| self.costs(role).reduce(f64::min);
        self.speedup =
            cheapest(Role::Peer).zip(cheapest(Role::Ours)).map(|(peer, ours)| peer / ours);
        self
    }

    fn costs(&self, role: Role) -> impl Iterator<Item = f64> {
        let of_role = self.contenders.iter().filter(move |contender| contender.role == role);
        of_role.map(|contender| contender.cost.median)
    }

    /// The name, the speedup and how it stands to the target, in one line.
    pub(crate) fn headline(&self) -> String {
        let verdict = |met| if met { "met" } else { "MISSED" };
        let mut line = format!("{:<32}{:>7.2}x", self.workload, self.speedup());
        if let Some(target) = self.target {
            line += &format!("  target {target:.2}x {}", verdict(self.speedup() >= target));
        }
        for &(figure, target) in &self.figure_targets {
            let speedup = self.figure_speedup(figure);
            line +=
                &format!("; {figure} {speedup:.2}x, {target:.2}x {}", verdict(speedup >= target));
        }
        if let Some((limit, cost)) = self.limit.zip(self.costs(Role::Ours).next()) {
            line += &format!("  {cost:.2} {}, limit {limit} {}", self.unit, verdict(cost <= limit));
        }
        line
    }

    pub(crate) fn has_target(&self) -> bool {
        self.target.is_some() || self.limit.is_some()
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.contenders.is_empty() {
            return writeln!(f, "{}  ({})", self.headline(), self.unit);
        }
        let mut columns: Vec<_> = self.contenders.iter().flat_map(|c| c.figures.keys()).collect();
        columns.sort();
        columns.dedup();

        writeln!(f, "{}", self.headline())?;
        write!(f, "  {:<22}{:>16}{:>24}", "", self.unit, "range")?;
        columns.iter().try_for_each(|name| write!(f, "{name:>16}"))?;
        for Contender { name, cost, figures, .. } in &self.contenders {
            let range = format!("{} - {}", rounded(cost.min), rounded(cost.max));
            write!(f, "\n  {name:<22}{:>16}{range:>24}", rounded(cost.median))?;
            for &column in &columns {
                write!(f, "{:>16}", figures.get(column).map_or("-".to_owned(), |&v| rounded(v)))?;
            }
        }
        writeln!(f)
    }
}

fn rounded(value: f64) -> String {
    let decimals = match value.abs() {
        1000.0.. => 0,
        100.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(ours: f64, peers: [f64; 2]) -> Row {
        Row::new("work", "ns")
            .reference("floor", &[Sample::new(0.5)])
            .ours("ours", &[ours, ours, 1000.0].map(Sample::new))
            .peer("a", &[Sample::new(peers[0])])
            .peer("b", &[Sample::new(peers[1])])
    }

    #[test]
    fn the_speedup_is_the_cheapest_peers_median_over_ours() {
        let row = row(2.0, [9.0, 6.0]).target(3.5);
        assert_eq!(row.speedup(), 3.0);
        assert!(row.to_string().contains("3.00x  target 3.50x MISSED"), "{row}");

        let json = serde_json::to_value(&row).unwrap();
        assert_eq!(json["workload"], "work");
        assert_eq!(json["speedup"], 3.0);
    }

    #[test]
    fn a_limit_is_on_our_median_cost() {
        assert!(row(2.0, [1.0, 1.0]).limit(2.0).headline().ends_with("2.00 ns, limit 2 met"));
        assert!(row(2.1, [9.0, 9.0]).limit(2.0).headline().ends_with("limit 2 MISSED"));
    }

    #[test]
    fn a_figure_is_compared_with_the_peer_that_is_best_at_it() {
        let sample = |cost, latency| [Sample::new(cost).with("p99", latency)];
        let row = Row::new("work", "ns")
            .ours("ours", &sample(1.0, 4.0))
            .peer("cheap", &sample(2.0, 8.0))
            .peer("prompt", &sample(9.0, 3.0))
            .figure_target("p99", 1.0);
        assert!(row.headline().ends_with("2.00x; p99 0.75x, 1.00x MISSED"), "{row}");
    }

    #[test]
    fn a_geometric_mean_takes_each_parts_own_cheapest_peer() {
        let mean = Row::geometric_mean("all", &[row(1.0, [2.0, 50.0]), row(1.0, [50.0, 8.0])]);
        assert!((mean.speedup() - 4.0).abs() < 1e-9);
    }
}
