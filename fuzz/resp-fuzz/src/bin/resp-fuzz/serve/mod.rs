//! `resp-fuzz serve`: puts a client to the test, and says what came of it.

mod deployment;
mod program;
mod surprises;

use std::io::{self, Write};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use self::program::{Ending, Program};
use crate::arguments::ServeArgs;
use crate::{Found, announce};

/// Where a client finds the server.
struct Place {
    url: String,
    /// One `host:port`: of the server, a cluster's node or a sentinel.
    address: String,
    /// The sentinels' name for the primary.
    service: Option<&'static str>,
}

/// What a client has been put through.
struct Totals {
    text: String,
    json: Value,
    was_used: bool,
    /// Why the run proves nothing, although a client has used the server.
    untested: Option<&'static str>,
}

/// Prints each line as text or as JSON.
#[derive(Clone, Copy)]
struct Log {
    json: bool,
}

pub fn run(args: &ServeArgs) -> Found {
    let program = Program::new(&args.client, args.time_limit)?;
    let (seed, log) = (announce(args.seed), Log { json: args.json });
    let client = |place: &Place| {
        log.line(&place.url, &json!({ "url": place.url, "address": place.address, "seed": seed }));
        program.run(place)
    };
    let (ending, totals) = if args.deployment.is_wanted() {
        deployment::serve(args, seed, log, client)?
    } else {
        surprises::serve(args, seed, log, client)?
    };
    conclude(&ending, totals, log)
}

fn conclude(ending: &Ending, totals: Totals, log: Log) -> Result<bool> {
    let Totals { text, mut json, was_used, untested } = totals;
    let is_finding = was_used && ending.is_failure();
    let obstacle = match ending {
        _ if !was_used => Some("nothing was tested: no client sent a command to REDIS_URL".into()),
        _ if is_finding => None,
        Ending::Interrupted => Some("the run was interrupted".into()),
        _ => untested.map(|reason| format!("nothing was tested: {reason}")),
    };
    json["ending"] = ending.to_string().into();
    json["status"] = if obstacle.is_some() { 2 } else { u8::from(is_finding) }.into();
    log.line(&format!("{text} {ending}"), &json!({ "summary": json }));
    match obstacle {
        Some(obstacle) => bail!(obstacle),
        None => Ok(is_finding),
    }
}

impl Log {
    fn line(self, text: &str, object: &Value) {
        let line = if self.json { format!("{object}\n") } else { format!("{text}\n") };
        // One write, so that the program's output does not land within the line. Serving goes on
        // if nobody reads the log.
        let _ = io::stdout().write_all(line.as_bytes());
    }
}
