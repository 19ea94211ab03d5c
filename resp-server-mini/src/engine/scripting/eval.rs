//! `EVAL` and `SCRIPT`.

use super::cache::Cache;
use super::lua::Kind;
use super::run::{self, Inputs};
use crate::engine::commands::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("eval", eval),
    Command::new("evalsha", evalsha),
    Command::new("eval_ro", eval),
    Command::new("evalsha_ro", evalsha),
    Command::new("script|debug", debug),
    Command::new("script|exists", exists),
    Command::new("script|flush", flush),
    Command::new("script|kill", kill),
    Command::new("script|load", load),
    Command::new("script|show", show),
];

const NO_SCRIPT: Error = Error::new("NOSCRIPT No matching script. Please use EVAL.");

fn eval(control: &mut Control, mut args: Args) -> Outcome {
    let (engine, source) = (&mut *control.engine, args.next()?);
    let inputs = Inputs::parse(args, Error::NOT_AN_INTEGER)?;
    let program = engine.scripting.cache.add(source, &engine.config, &mut engine.rng)?;
    if engine.config.encodings.compat.has(feature::SCRIPT_EVICTION) {
        engine.stats.evicted_scripts += u64::from(engine.scripting.cache.evict());
    }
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
    let program = engine.scripting.cache.add(args.next()?, &engine.config, &mut engine.rng)?;
    engine.scripting.cache.pin(&program);
    control.reply.send(&*program.name)
}

fn show(control: &mut Control, mut args: Args) -> Outcome {
    let source = control.engine.scripting.cache.source(args.next()?);
    control.reply.send(source.ok_or(Error::new("NOSCRIPT No matching script."))?)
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
