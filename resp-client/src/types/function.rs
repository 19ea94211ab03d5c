//! What the server says about its functions.

use std::collections::BTreeMap;
use std::time::Duration;

use super::record::record;
use super::time;
use crate::Result;
use crate::declare::Reply;

/// A library of functions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Library {
    /// Its name.
    pub name: String,
    /// Its language, such as `LUA`.
    pub engine: String,
    /// What it has registered, in no order.
    pub functions: Vec<Function>,
    /// Its source, if that was asked for.
    pub code: Option<String>,
}

record!(Library {
    name: "library_name",
    engine: "engine",
    functions: "functions",
    code: "library_code",
});

/// A function in a [`Library`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// Its name.
    pub name: String,
    /// What it was registered with.
    pub description: Option<String>,
    /// Such as `no-writes`.
    pub flags: Vec<String>,
}

record!(Function { name: "name", description: "description", flags: "flags" });

/// What `FUNCTION STATS` tells.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionStats {
    /// The number of libraries.
    pub libraries: u64,
    /// The number of functions in them.
    pub functions: u64,
    /// The name of the function that is running, and for how long it has.
    pub running: Option<(String, Duration)>,
}

impl FunctionStats {
    #[inline]
    pub(crate) fn read(reply: Reply<'_>) -> Result<Self> {
        let Stats { running_script, engines } = reply.parse()?;
        Ok(Self {
            libraries: engines.values().map(|engine| u64::from(engine.libraries)).sum(),
            functions: engines.values().map(|engine| u64::from(engine.functions)).sum(),
            running: running_script.map(|running| (running.name, running.duration)),
        })
    }
}

struct Stats {
    running_script: Option<Running>,
    engines: BTreeMap<String, Engine>,
}

record!(Stats { running_script: "running_script", engines: "engines" });

struct Running {
    name: String,
    duration: Duration,
}

record!(Running { name: "name", duration: "duration_ms" => time::millis });

struct Engine {
    libraries: u32,
    functions: u32,
}

record!(Engine { libraries: "libraries_count", functions: "functions_count" });
