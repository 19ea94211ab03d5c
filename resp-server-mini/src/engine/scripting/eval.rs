//! `EVAL` and `SCRIPT`.

use super::cache::Cache;
use super::lua::Kind;
use super::run::{self, Inputs};
use crate::engine::commands::prelude::*;

/// What every command that runs a script has.
pub(super) const RUNS: Flags = NOSCRIPT | STALE | SKIP_MONITOR | NO_MANDATORY_KEYS | RUNS_COMMANDS;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("eval", -3, RUNS | MAY_WRITE, eval).counted_keys(2, 1),
    Command::new("evalsha", -3, RUNS | MAY_WRITE, evalsha).counted_keys(2, 1),
    Command::new("eval_ro", -3, RUNS | READONLY | MODERN, eval).counted_keys(2, 1),
    Command::new("evalsha_ro", -3, RUNS | READONLY | MODERN, evalsha).counted_keys(2, 1),
    Command::new("script|debug", 3, NOSCRIPT, debug),
    Command::new("script|exists", -3, NOSCRIPT, exists),
    Command::new("script|flush", -2, NOSCRIPT, flush),
    Command::new("script|kill", 2, NOSCRIPT | ALLOW_BUSY, kill),
    Command::new("script|load", 3, NOSCRIPT | STALE, load),
];

const NO_SCRIPT: Error = Error::new("NOSCRIPT No matching script. Please use EVAL.");

fn eval(control: &mut Control, mut args: Args) -> Outcome {
    let (engine, source) = (&mut *control.engine, args.next()?);
    let inputs = Inputs::parse(args, Error::NOT_AN_INTEGER)?;
    let program = engine.scripting.cache.add(source, &mut engine.rng)?;
    engine.stats.evicted_scripts += u64::from(engine.scripting.cache.evict());
    run::run(control, &program, inputs)
}

fn evalsha(control: &mut Control, mut args: Args) -> Outcome {
    let sha = args.next()?;
    if sha.len() != 40 {
        return Err(NO_SCRIPT);
    }
    let inputs = Inputs::parse(args, Error::NOT_AN_INTEGER)?;
    let program = control.engine.scripting.cache.get(sha).ok_or(NO_SCRIPT)?;
    run::run(control, &program, inputs)
}

fn load(control: &mut Control, mut args: Args) -> Outcome {
    let engine = &mut *control.engine;
    let program = engine.scripting.cache.add(args.next()?, &mut engine.rng)?;
    engine.scripting.cache.pin(&program);
    control.reply.send(&*program.name)
}

fn exists(control: &mut Control, shas: Args) -> Outcome {
    let cache = &control.engine.scripting.cache;
    control.reply.list(shas.rest().iter().map(|sha| cache.peek(sha).is_some()))
}

fn flush(control: &mut Control, mut args: Args) -> Outcome {
    let _ = args.flag("ASYNC") || args.flag("SYNC");
    args.end().map_err(|_| Error::new("ERR SCRIPT FLUSH only support SYNC|ASYNC option"))?;
    control.engine.scripting.cache = Cache::default();
    control.reply.ok()
}

fn kill(control: &mut Control, _: Args) -> Outcome {
    run::kill(control, Kind::Script)
}

fn debug(control: &mut Control, mut args: Args) -> Outcome {
    match args.keyword().as_deref() {
        Some("NO") => control.reply.ok(),
        Some("YES" | "SYNC") => Err(Error::new("ERR SCRIPT DEBUG is not supported")),
        _ => Err(Error::new("ERR Use SCRIPT DEBUG YES/SYNC/NO")),
    }
}
