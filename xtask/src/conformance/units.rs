//! The units of Valkey 8.0.1's test suite that our server is held to.

use anyhow::{Context, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    /// Its path under `tests/unit`, without `.tcl`.
    pub name: &'static str,
    /// How many of its tests real servers pass, under the same tags.
    pub real_passes: usize,
    /// By how many our server is known to fall short of that. docs/compatibility.md gives the causes.
    pub excused: usize,
    /// Whether it starts and restarts servers itself, and so cannot be given a running one.
    pub starts_servers: bool,
    /// Whether it uses the Lua table `server`, and so needs Valkey's profile.
    pub needs_valkey: bool,
}

const fn unit(name: &'static str, real_passes: usize) -> Unit {
    Unit { name, real_passes, excused: 0, starts_servers: false, needs_valkey: false }
}

pub const UNITS: [Unit; 26] = [
    unit("type/string", 78),
    unit("type/incr", 32),
    unit("type/list", 239),
    unit("type/list-3", 9),
    unit("type/hash", 74),
    unit("type/set", 112),
    unit("type/zset", 274),
    unit("type/stream", 72),
    unit("type/stream-cgroups", 52),
    unit("expire", 55),
    unit("keyspace", 56),
    unit("scan", 18),
    unit("sort", 49),
    unit("bitops", 49),
    unit("bitfield", 18),
    unit("multi", 47),
    unit("pubsub", 31),
    unit("protocol", 18),
    unit("dump", 11),
    Unit { excused: 2, needs_valkey: true, ..unit("scripting", 123) },
    Unit { needs_valkey: true, ..unit("functions", 89) },
    unit("geo", 63),
    unit("hyperloglog", 25),
    unit("tracking", 55),
    Unit { starts_servers: true, ..unit("acl", 105) },
    Unit { starts_servers: true, ..unit("acl-v2", 31) },
];

impl Unit {
    /// Takes `type/hash`, and also `hash` or `tests/unit/type/hash.tcl`.
    pub fn named(name: &str) -> Result<Self> {
        fn stem(path: &str) -> Option<&str> {
            path.trim_end_matches(".tcl").rsplit('/').next()
        }
        let found = UNITS.into_iter().find(|unit| stem(unit.name) == stem(name));
        found.with_context(|| format!("the units are {}", UNITS.map(|unit| unit.name).join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_found_by_its_name_or_its_path() {
        for name in ["type/list", "list", "unit/type/list", "tests/unit/type/list.tcl"] {
            assert_eq!(Unit::named(name).unwrap().name, "type/list");
        }
        assert!(Unit::named("lists").unwrap_err().to_string().contains("type/list-3"));
    }
}
