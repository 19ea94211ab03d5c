//! `MODULE` and `LOLWUT`, by which tools ask what a server is.

use super::info::Fields;
use super::prelude::*;
use crate::commands::Reply;
use crate::engine::Engine;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("module|list", |control, _| {
        list(control.engine, control.reply);
        Ok(())
    }),
    Command::new("lolwut", lolwut),
];

/// The name and the version of each module whose commands this server has.
fn modules(engine: &Engine) -> Vec<(&'static str, i64)> {
    let commands = engine.config.commands().unrenamed().all();
    let mut modules = Vec::from_iter(commands.filter_map(|command| command.spec.group.module()));
    modules.dedup();
    modules.into_iter().map(|module| module.name_and_version()).collect()
}

/// As `MODULE LIST` and `HELLO` give them. One that is built in has no path and no arguments.
pub(super) fn list(engine: &Engine, reply: &mut Reply) {
    let modules = modules(engine);
    reply.array(modules.len());
    for (name, version) in modules {
        reply.map(4);
        reply.field("name", name);
        reply.field("ver", version);
        reply.field("path", "");
        reply.put("args");
        reply.array(0);
    }
}

pub(super) fn info(engine: &Engine, fields: &mut Fields) {
    for (name, version) in modules(engine) {
        let rest = "api=1,filters=0,usedby=[],using=[],options=[]";
        fields.add("module", format_args!("name={name},ver={version},{rest}"));
    }
}

/// Real servers draw a picture above this line.
fn lolwut(control: &mut Control, mut args: Args) -> Outcome {
    if args.len() > 1 && args.flag("VERSION") {
        args.int()?;
    }
    let product = if control.has(feature::VALKEY) { "Valkey" } else { "Redis" };
    let line = format!("{product} ver. {}\n", control.reply.compat.version());
    control.reply.verbatim(line.as_bytes())
}
