//! `DEBUG`, which is off unless `enable-debug-command` says otherwise.

use std::time::Duration;

use super::Handler;
use super::prelude::*;
use crate::keyspace::Access;

pub(super) const COMMANDS: &[Command] = &[Command::new("debug", debug)];

/// A name, how many arguments follow it (`None` for any number), and a handler. Redis does not
/// list these in `COMMAND`.
const SUBCOMMANDS: &[(&str, Option<usize>, Handler)] = &[
    ("ERROR", Some(1), error),
    ("HELP", Some(0), help),
    ("LOADAOF", Some(0), crate::engine::append_only::load_aof),
    ("OBJECT", Some(1), object),
    ("PROTOCOL", Some(1), protocol),
    ("RELOAD", None, super::save::reload),
    ("SET-ACTIVE-EXPIRE", Some(1), set_active_expire),
    ("SLEEP", Some(1), sleep),
];

const NOT_ALLOWED: Error = Error::new(
    "ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", you \
     can run it from a local connection, otherwise you need to set this option in the \
     configuration file, and then restart the server.",
);

fn debug(control: &mut Control, mut args: Args) -> Outcome {
    if !control.passes(control.engine.config.debug_command) {
        return Err(NOT_ALLOWED);
    }
    let name = args.keyword().ok_or(Error::SYNTAX)?;
    let found = SUBCOMMANDS.iter().find(|(known, arguments, _)| {
        *known == &*name && arguments.is_none_or(|count| count == args.len())
    });
    let (_, _, handler) = found.ok_or_else(|| control.bad_subcommand())?;
    handler(control, args)
}

fn help(control: &mut Control, _: Args) -> Outcome {
    control.reply.array(1 + SUBCOMMANDS.len());
    control.reply.status("DEBUG <subcommand> [<arg> [value] [opt] ...]. Subcommands are:")?;
    SUBCOMMANDS.iter().try_for_each(|(name, ..)| control.reply.status(name))
}

fn sleep(control: &mut Control, mut args: Args) -> Outcome {
    let duration =
        Duration::try_from_secs_f64(args.next()?.double(control.reply.compat)?).unwrap_or_default();
    control.engine.aside(|engine| engine.host.sleep(duration));
    control.reply.ok()
}

fn error(control: &mut Control, mut args: Args) -> Outcome {
    control.reply.error(&args.next()?.to_vec().into());
    Ok(())
}

fn set_active_expire(control: &mut Control, mut args: Args) -> Outcome {
    control.engine.expires_actively = args.int()? != 0;
    control.reply.ok()
}

/// Redis's fields, as far as they mean something here.
fn object(control: &mut Control, mut args: Args) -> Outcome {
    let keyspace = &control.engine.keyspace;
    let entry = keyspace.database().keys().get(args.next()?).ok_or(Error::NO_SUCH_KEY)?;
    let mut line = format!("Value refcount:1 encoding:{}", entry.encoding());
    if !keyspace.access.by_frequency {
        line += &format!(" lru_seconds_idle:{}", Access::idle_millis(entry, keyspace.now()) / 1000);
    }
    control.reply.status(&line)
}

/// The sample of a RESP3 type that clients' tests expect.
fn protocol(control: &mut Control, mut args: Args) -> Outcome {
    let (reply, numbers) = (&mut *control.reply, 0..3_usize);
    match &*args.keyword().ok_or(Error::SYNTAX)? {
        "STRING" => reply.put("Hello World"),
        "INTEGER" => reply.put(12345_i64),
        "DOUBLE" => reply.put(3141.0 / 1000.0),
        "BIGNUM" => reply.encoder().big_number(b"1234567999999999999999999999999999999"),
        "NULL" => reply.null()?,
        "ARRAY" => reply.list(numbers)?,
        "SET" => {
            reply.set(numbers.len());
            numbers.for_each(|number| reply.put(number));
        }
        "MAP" => {
            reply.map(numbers.len());
            for number in numbers {
                reply.put(number);
                reply.encoder().boolean(number == 1);
            }
        }
        "ATTRIB" => {
            reply.encoder().attribute(1, |encoder| {
                encoder.bulk(b"key-popularity");
                encoder.array(2);
                encoder.bulk(b"key:123");
                encoder.integer(90);
            });
            reply.put("Some real reply following the attribute");
        }
        "PUSH" if reply.is_resp3() => {
            reply.put("Some real reply following the push reply");
            control.engine.sessions.deliver(control.caller, |push| {
                push.encoder().push(2);
                push.field("server-cpu-usage", 42_i64);
            });
        }
        "PUSH" => return Err(Error::new("ERR RESP2 is not supported by this command")),
        "VERBATIM" => reply.verbatim(b"This is a verbatim\nstring")?,
        "TRUE" => reply.encoder().boolean(true),
        "FALSE" => reply.encoder().boolean(false),
        _ => {
            return Err(Error::new(
                "ERR Wrong protocol type name. Please use one of the following: string|integer|\
                 double|bignum|null|array|set|map|attrib|push|verbatim|true|false",
            ));
        }
    }
    Ok(())
}
