//! Lua scripts and functions.
//!
//! Scripts share one interpreter and libraries another, each made on first use. A script's
//! commands run as its caller's, through [`Engine::call`], and nothing else changes the data
//! meanwhile. One that runs for long lets the host take turns, so that it can be killed.

mod cache;
mod eval;
mod flags;
mod function;
mod libraries;
mod lua;
mod run;

use self::cache::Cache;
use self::libraries::Libraries;
use self::run::Running;
use super::commands::Handler;
use crate::registry::Family;

pub(super) const FAMILY: Family<Handler> = &[eval::COMMANDS, function::COMMANDS];

#[derive(Default)]
pub(super) struct Scripting {
    cache: Cache,
    libraries: Libraries,
    running: Option<Running>,
    /// The stopwatch at which the library that is being loaded has had its time.
    load_deadline: Option<u64>,
}

impl Scripting {
    /// Whether a script has the server. Time stands still meanwhile.
    #[inline]
    pub(super) fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Its fields in the memory section of `INFO`.
    pub(super) fn memory_fields(&self) -> [(&'static str, usize); 7] {
        let (scripts, functions) = (self.cache.used_memory(), self.libraries.used_memory());
        [
            ("used_memory_lua", scripts),
            ("used_memory_vm_eval", scripts),
            ("number_of_cached_scripts", self.cache.len()),
            ("number_of_functions", self.libraries.function_count()),
            ("number_of_libraries", self.libraries.iter().len()),
            ("used_memory_vm_functions", functions),
            ("used_memory_vm_total", scripts + functions),
        ]
    }
}
