//! What the server says about its functions.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;

use super::time;
use crate::Result;
use crate::declare::Reply;

/// A library of functions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Library {
    /// Its name.
    #[serde(rename = "library_name")]
    pub name: String,
    /// Its language, such as `LUA`.
    pub engine: String,
    /// What it has registered, in no order.
    pub functions: Vec<Function>,
    /// Its source, if that was asked for.
    #[serde(rename = "library_code")]
    pub code: Option<String>,
}

/// A function in a [`Library`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Function {
    /// Its name.
    pub name: String,
    /// What it was registered with.
    pub description: Option<String>,
    /// Such as `no-writes`.
    pub flags: Vec<String>,
}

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
    pub(crate) fn read(reply: Reply<'_>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Stats {
            running_script: Option<Running>,
            engines: BTreeMap<String, Engine>,
        }
        #[derive(Deserialize)]
        struct Running {
            name: String,
            #[serde(deserialize_with = "time::millis")]
            duration_ms: Duration,
        }
        #[derive(Deserialize)]
        struct Engine {
            libraries_count: u32,
            functions_count: u32,
        }
        let Stats { running_script, engines } = reply.parse()?;
        Ok(Self {
            libraries: engines.values().map(|engine| u64::from(engine.libraries_count)).sum(),
            functions: engines.values().map(|engine| u64::from(engine.functions_count)).sum(),
            running: running_script.map(|running| (running.name, running.duration_ms)),
        })
    }
}
