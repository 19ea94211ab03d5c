//! Looking inside a HyperLogLog, and testing the implementation.

use super::edit;
use crate::commands::Keyword;
use crate::commands::prelude::*;
use crate::types::hyperloglog::{self, Run};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("pfdebug", pfdebug), Command::new("pfselftest", pfselftest)];

fn pfdebug(call: &mut Call, mut args: Args) -> Outcome {
    let (subcommand, key) = (Keyword::new(args.next()?), args.next()?);
    if &*subcommand == "SIMD" {
        return Err(Error::new(
            "ERR PFDEBUG SIMD is not supported: there is no SIMD code to switch",
        ));
    }
    let mut slot = call.db.slot(key);
    let mut counter = edit(&mut slot)?;
    let was_dense = counter.view().is_dense();
    let outcome = match &*subcommand {
        "ENCODING" => call.reply.status(if was_dense { "dense" } else { "sparse" }),
        "DECODE" if was_dense => Err(Error::new("ERR HLL encoding is not sparse")),
        "DECODE" => call.reply.send(counter.view().runs().map(spell).collect::<Vec<_>>().join(" ")),
        "TODENSE" => {
            counter.make_dense()?;
            call.reply.send(!was_dense)
        }
        "GETREG" => {
            counter.make_dense()?;
            call.reply.list(counter.view().registers()?.iter().map(|&value| i64::from(value)))
        }
        _ => Err(Error::quoting("ERR Unknown PFDEBUG subcommand '", subcommand.sent, "'")),
    };
    if counter.view().is_dense() != was_dense {
        slot.count_change();
    }
    outcome
}

fn spell(run: Run) -> String {
    match run {
        Run::Zeros(len) if run.is_long() => format!("Z:{len}"),
        Run::Zeros(len) => format!("z:{len}"),
        Run::Values(value, len) => format!("v:{value},{len}"),
    }
}

fn pfselftest(call: &mut Call, _: Args) -> Outcome {
    hyperloglog::self_test(call.rng).map_err(|failure| format!("TESTFAILED {failure}"))?;
    call.reply.ok()
}
