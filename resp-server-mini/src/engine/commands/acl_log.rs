//! `ACL LOG` and `ACL DRYRUN`: what has been denied, and what would be.

use super::prelude::*;
use crate::acl::Reason;

pub(super) const COMMANDS: &[Command] =
    &[Command::new("acl|log", log), Command::new("acl|dryrun", dryrun)];

fn log(control: &mut Control, mut args: Args) -> Outcome {
    if args.len() > 1 {
        return Err(control.bad_subcommand());
    } else if args.flag("RESET") {
        control.engine.denials.entries.clear();
        return control.reply.ok();
    }
    let count = args.optional().map_or(Ok(10), Parse::int)?.try_into().unwrap_or(0);
    let (has_times, now) = (control.has(feature::ACL_SELECTORS), control.engine.now / 1000);
    let (entries, reply) = (control.engine.denials.entries.iter().take(count), &mut *control.reply);
    reply.array(entries.len());
    for entry in entries {
        let reason = match entry.reason {
            Reason::Database => "database",
            Reason::Command => "command",
            Reason::Key => "key",
            Reason::Channel => "channel",
            Reason::Login => "auth",
        };
        reply.map(if has_times { 10 } else { 7 });
        reply.field("count", entry.count);
        reply.field("reason", reason);
        reply.field("context", entry.context);
        reply.field("object", &entry.object);
        reply.field("username", &entry.user);
        reply.field("age-seconds", (now - entry.updated_at) as f64 / 1000.0);
        reply.field("client-info", entry.client.as_str());
        if has_times {
            reply.field("entry-id", entry.id);
            reply.field("timestamp-created", entry.created_at);
            reply.field("timestamp-last-updated", entry.updated_at);
        }
    }
    Ok(())
}

fn dryrun(control: &mut Control, mut args: Args) -> Outcome {
    let (engine, name, words) = (&*control.engine, args.next()?, args.rest());
    let user = engine.config.users.named(name);
    let (name, user) = user.ok_or_else(|| Error::quoting("ERR User '", name, "' not found"))?;
    let command = engine.config.commands().with_lacking().lookup(words);
    let spec = &command.map_err(|_| Error::quoting("ERR Command '", words[0], "' not found"))?.spec;
    if !spec.takes(words.len()) {
        return Err(Error::arity(&spec.title()));
    }
    let Some(denial) = user.denial(engine.request_of(control.caller, spec, words)) else {
        return control.reply.ok();
    };
    let (before, object, after) = match (denial.reason, words[denial.position]) {
        (Reason::Key, key) => ("access the '", key, "' key"),
        (Reason::Channel, channel) => ("access the '", channel, "' channel"),
        (Reason::Database, database) => ("access database ", database, ""),
        _ => ("run the '", spec.name.as_bytes(), "' command"),
    };
    let before = format!("User {name} has no permissions to {before}");
    control.reply.send([before.as_bytes(), object, after.as_bytes()].concat())
}
