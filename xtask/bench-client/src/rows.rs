//! The loads that are measured, and the project's goal for each.

use std::time::Duration;

use crate::servers::Link;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

#[derive(Clone, Copy, Debug)]
pub struct LoadRow {
    pub link: Link,
    pub tasks: usize,
    pub size: usize,
    pub uses_vecs: bool,
    pub has_two_workers: bool,
}

impl LoadRow {
    pub fn all() -> Vec<Self> {
        let row = |link, tasks, size| Self {
            link,
            tasks,
            size,
            uses_vecs: false,
            has_two_workers: false,
        };
        let mut rows = Vec::new();
        for has_two_workers in [false, true] {
            for tasks in [1, 16, 256] {
                let sizes = [32, KIB, 16 * KIB, MIB].map(|size| row(Link::Loopback, tasks, size));
                rows.extend(sizes.map(|row| Self { has_two_workers, ..row }));
            }
        }
        for (tasks, size) in [(64, 16 * KIB), (4, MIB)] {
            rows.push(Self { uses_vecs: true, ..row(Link::Loopback, tasks, size) });
        }
        rows.push(row(Link::Cluster, 256, 32));
        for link in [Link::Tls, Link::Delayed] {
            rows.extend([row(link, 256, 32), row(link, 16, 16 * KIB)]);
        }
        rows
    }

    /// Such as `one-thread/256x32B`.
    pub fn name(self) -> String {
        let group = match self.link {
            Link::Loopback if self.has_two_workers => "two-workers",
            Link::Loopback if self.uses_vecs => "vecs",
            Link::Loopback => "one-thread",
            Link::Tls => "tls",
            Link::Delayed => "delayed",
            Link::Cluster => "cluster",
        };
        match self.size {
            MIB.. => format!("{group}/{}x{}MiB", self.tasks, self.size / MIB),
            KIB.. => format!("{group}/{}x{}KiB", self.tasks, self.size / KIB),
            size => format!("{group}/{}x{size}B", self.tasks),
        }
    }

    /// The length of a sample, and how many are taken in place of one round. A machine's speed
    /// drifts, so they are as short as lets each task go through its four commands several times.
    pub fn samples(self) -> (Duration, usize) {
        let (millis, count) = match self.tasks * self.size {
            bytes if bytes > 64 * MIB => (1600, 1),
            bytes if bytes > 4 * MIB => (300, 1),
            _ => (100, 3),
        };
        (Duration::from_millis(millis), count)
    }

    /// The speedups aimed at: in commands a second and p99, and in CPU time.
    pub fn targets(self) -> (f64, f64) {
        match self.link {
            _ if (self.tasks, self.size) != (256, 32) => (1.0, 1.0),
            Link::Loopback if self.has_two_workers => (1.3, 2.2),
            Link::Loopback => (1.05, 2.2),
            Link::Cluster => (2.5, 2.2),
            Link::Tls | Link::Delayed => (1.0, 1.0),
        }
    }
}
