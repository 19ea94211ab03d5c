//! `math.random`. Lua's own shares C's `rand` with the whole process.
//!
//! This is POSIX's `lrand48`, so that `math.randomseed` gives the numbers that it gives in Redis.

use std::cell::Cell;

use crate::engine::scripting::lua::native::Library;
use crate::engine::scripting::lua::session::Session;
use crate::structures::lua::{Result, Stack};

const MULTIPLIER: u64 = 0x5_deec_e66d;
const INCREMENT: u64 = 0xb;
const LARGEST: u64 = i32::MAX as u64;

#[derive(Default)]
pub(in crate::engine::scripting::lua) struct Generator(Cell<u64>);

impl Generator {
    pub(in crate::engine::scripting::lua) fn new(seed: u32) -> Self {
        let generator = Self::default();
        generator.seed(seed);
        generator
    }

    fn seed(&self, seed: u32) {
        self.0.set(u64::from(seed) << 16 | 0x330e);
    }

    /// At least 0, and less than 1.
    fn fraction(&self) -> f64 {
        self.0.set(self.0.get().wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT) % (1 << 48));
        ((self.0.get() >> 17) % LARGEST) as f64 / LARGEST as f64
    }
}

pub(super) fn extend(math: Library) -> Result<Library> {
    math.with("random", |lua| lua.give(random(lua, Session::of(lua).random.fraction())?))?
        .with("randomseed", |lua| {
            lua.int_arg(1).map(|seed| Session::of(lua).random.seed(seed.cast_unsigned()))
        })
}

fn random(lua: &Stack, fraction: f64) -> Result<f64> {
    let (low, high) = match lua.arg_count() {
        0 => return Ok(fraction),
        1 => (1.0, f64::from(lua.int_arg(1)?)),
        2 => (f64::from(lua.int_arg(1)?), f64::from(lua.int_arg(2)?)),
        _ => return Err(lua.error("wrong number of arguments")),
    };
    if low > high {
        return Err(lua.bad_arg(lua.arg_count(), "interval is empty"));
    }
    Ok((fraction * (high - low + 1.0)).floor() + low)
}
