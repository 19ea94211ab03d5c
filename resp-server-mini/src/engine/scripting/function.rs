//! `FCALL` and `FUNCTION`.

use std::mem;

use super::libraries::{Libraries, Library};
use super::lua::Kind;
use super::run::{self, Inputs};
use crate::commands::Reply;
use crate::engine::commands::prelude::*;
use crate::glob;
use crate::rdb::{self, Refusal};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("fcall", fcall),
    Command::new("fcall_ro", fcall),
    Command::new("function|delete", delete),
    Command::new("function|dump", dump),
    Command::new("function|flush", flush),
    Command::new("function|kill", kill),
    Command::new("function|list", list),
    Command::new("function|load", load),
    Command::new("function|restore", restore),
    Command::new("function|stats", stats),
];

fn fcall(control: &mut Control, mut args: Args) -> Outcome {
    let program = control.engine.scripting.libraries.function(args.next()?).cloned();
    let program = program.ok_or(Error::new("ERR Function not found"))?;
    let inputs = Inputs::parse(args, Error::new("ERR Bad number of keys provided"))?;
    run::run(control, &program, inputs)
}

fn load(control: &mut Control, args: Args) -> Outcome {
    let (source, options) = args.rest().split_last().ok_or(Error::SYNTAX)?;
    if let Some(unknown) = options.iter().find(|option| !option.eq_ignore_ascii_case(b"REPLACE")) {
        return Err(Error::quoting("ERR Unknown option given: ", unknown, ""));
    }
    let mut libraries = mem::take(&mut control.engine.scripting.libraries);
    let name = libraries.load(control.engine, source, !options.is_empty());
    control.engine.scripting.libraries = libraries;
    let name = name?;
    control.engine.keyspace.count_change();
    control.reply.send(name)
}

/// Libraries are in snapshots, so a change to them counts toward the `save` rules.
fn changed(control: &mut Control) -> Outcome {
    control.engine.keyspace.count_change();
    control.reply.ok()
}

fn delete(control: &mut Control, mut args: Args) -> Outcome {
    let library = control.engine.scripting.libraries.remove(args.next()?);
    library.ok_or(Error::new("ERR Library not found"))?;
    changed(control)
}

fn flush(control: &mut Control, mut args: Args) -> Outcome {
    if args.len() > 1 {
        return Err(control.bad_subcommand());
    }
    let _ = args.flag("ASYNC") || args.flag("SYNC");
    args.end().map_err(|_| Error::new("ERR FUNCTION FLUSH only supports SYNC|ASYNC option"))?;
    control.engine.scripting.libraries = Libraries::default();
    changed(control)
}

fn dump(control: &mut Control, _: Args) -> Outcome {
    control.reply.send(rdb::dump_libraries(control.engine.library_sources(), control.reply.compat))
}

fn restore(control: &mut Control, mut args: Args) -> Outcome {
    if args.len() > 2 {
        return Err(control.bad_subcommand());
    }
    let payload = args.next()?;
    let (keeps_others, replaces) = match args.keyword().as_deref() {
        None | Some("APPEND") => (true, false),
        Some("REPLACE") => (true, true),
        Some("FLUSH") => (false, true),
        Some(_) => Err(Error::new(
            "ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.",
        ))?,
    };
    let sources =
        rdb::restore_libraries(payload, control.reply.compat).map_err(|refusal| match refusal {
            Refusal::VersionOrChecksum => {
                Error::new("ERR DUMP payload version or checksum are wrong")
            }
            Refusal::Malformed => Error::new("ERR given type is not a function"),
        })?;
    let mut restored = Libraries::from_sources(control.engine, &sources)?;
    if keeps_others {
        restored = control.engine.scripting.libraries.joined(&restored, replaces)?;
    }
    control.engine.scripting.libraries = restored;
    changed(control)
}

fn kill(control: &mut Control, _: Args) -> Outcome {
    run::kill(control, Kind::Function)
}

fn list(control: &mut Control, mut args: Args) -> Outcome {
    let (mut with_code, mut pattern) = (false, None);
    while let Some(option) = args.keyword() {
        match &*option {
            "WITHCODE" if !with_code => with_code = true,
            "LIBRARYNAME" if pattern.is_none() => {
                let missing = Error::new("ERR library name argument was not given");
                pattern = Some(args.optional().ok_or(missing)?.to_ascii_lowercase());
            }
            _ => return Err(Error::quoting("ERR Unknown argument ", option.sent, "")),
        }
    }
    let is_listed = |library: &&Library| {
        let name = library.name.to_ascii_lowercase();
        pattern.as_ref().is_none_or(|pattern| glob::matches(pattern, name.as_bytes()))
    };
    let listed: Vec<_> = control.engine.scripting.libraries.iter().filter(is_listed).collect();
    control.reply.array(listed.len());
    listed.into_iter().try_for_each(|library| describe(library, with_code, control.reply))
}

fn describe(library: &Library, with_code: bool, reply: &mut Reply) -> Outcome {
    reply.map(3 + usize::from(with_code));
    reply.field("library_name", &*library.name);
    reply.field("engine", "LUA");
    reply.put("functions");
    reply.array(library.functions.len());
    for function in library.functions.values() {
        let flags = function.program.declared.unwrap_or_default().names();
        reply.map(3);
        reply.field("name", &*function.program.name);
        reply.field("description", function.description.as_ref());
        reply.put("flags");
        reply.set(flags.len());
        flags.into_iter().try_for_each(|flag| reply.status(flag))?;
    }
    if with_code {
        reply.field("library_code", &library.source);
    }
    Ok(())
}

fn stats(control: &mut Control, _: Args) -> Outcome {
    let (engine, reply) = (&*control.engine, &mut *control.reply);
    reply.map(2);
    reply.put("running_script");
    match &engine.scripting.running {
        Some(running) if running.kind != Kind::Function => return Err(running.kind.busy()),
        Some(running) => {
            reply.map(3);
            reply.field("name", &*running.name);
            reply.put("command");
            reply.list(&running.request)?;
            reply.field("duration_ms", (engine.host.stopwatch() - running.started_at) / 1000);
        }
        None => reply.null()?,
    }
    reply.put("engines");
    reply.map(1);
    reply.put("LUA");
    reply.map(2);
    reply.field("libraries_count", engine.scripting.libraries.iter().len());
    reply.field("functions_count", engine.scripting.libraries.function_count());
    Ok(())
}
