//! `MODULE` and `LOLWUT`, by which tools ask what a server is.

use super::prelude::*;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("module|list", |control, _| control.reply.list([""; 0])),
    Command::new("lolwut", lolwut),
];

/// Real servers draw a picture above this line.
fn lolwut(control: &mut Control, mut args: Args) -> Outcome {
    if args.len() > 1 && args.flag("VERSION") {
        args.int()?;
    }
    let product = if control.has(feature::VALKEY) { "Valkey" } else { "Redis" };
    let line = format!("{product} ver. {}\n", control.reply.compat.version());
    control.reply.verbatim(line.as_bytes())
}
