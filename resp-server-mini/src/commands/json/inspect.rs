//! Reading something about values: a type, a length, the names.

use super::{NO_ARRAY, NO_KEY, NO_PATH, NOT_A_STRING, ROOT, integer, is_legacy, operand, read};
use crate::commands::Reply;
use crate::commands::prelude::*;
use crate::commands::reply::Respond;
use crate::types::json::path::Path;
use crate::types::json::{Json, Members};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("json.type", kind),
    Command::new("json.strlen", |call, args| {
        let legacy = Legacy { no_match: Some(NO_PATH), wrong_type: NOT_A_STRING };
        describe(call, args, NO_KEY, legacy, |value| value.as_string().map(<[u8]>::len))
    }),
    Command::new("json.arrlen", |call, args| {
        let legacy = Legacy { no_match: Some(NO_PATH), wrong_type: NO_ARRAY };
        describe(call, args, NO_KEY, legacy, |value| value.as_array().map(<[Json]>::len))
    }),
    Command::new("json.objlen", |call, args| {
        let wrong_type = Error::new("WRONGTYPE wrong type of path value - expected object");
        let legacy = Legacy { no_match: None, wrong_type };
        describe(call, args, NO_OBJECT, legacy, |value| value.as_object().map(Members::len))
    }),
    Command::new("json.objkeys", |call, args| {
        let legacy = Legacy { no_match: None, wrong_type: NO_OBJECT };
        describe(call, args, NO_KEY, legacy, |value| value.as_object().map(Names::of))
    }),
    Command::new("json.arrindex", arrindex),
    Command::new("json.debug", debug),
];

const NO_OBJECT: Error = Error::new("ERR Path does not exist or not an object");

/// How a command fails with a legacy path.
struct Legacy {
    /// With none it gives a null, also for a malformed path.
    no_match: Option<Error>,
    wrong_type: Error,
}

/// For a missing key it gives a null with a legacy path, and otherwise `no_key`.
fn describe<R: Respond>(
    call: &mut Call,
    mut args: Args,
    no_key: Error,
    legacy: Legacy,
    of: fn(&Json) -> Option<R>,
) -> Outcome {
    let (key, path) = (args.next()?, args.optional().unwrap_or(ROOT));
    match read(call.db, key)? {
        Some(root) => answer(call.reply, root, path, legacy, of),
        None if is_legacy(path) => call.reply.null(),
        None => Err(no_key),
    }
}

fn answer<R: Respond>(
    reply: &mut Reply,
    root: &Json,
    path: &[u8],
    legacy: Legacy,
    of: impl Fn(&Json) -> Option<R>,
) -> Outcome {
    let path = match Path::parse(path) {
        Err(_) if is_legacy(path) && legacy.no_match.is_none() => return reply.null(),
        path => path?,
    };
    let matches = path.select(root)?;
    match matches.first() {
        _ if !path.is_legacy => {
            reply.array(matches.len());
            matches.into_iter().try_for_each(|value| reply.make_room(1).and(reply.send(of(value))))
        }
        Some(first) => reply.send(of(first).ok_or(legacy.wrong_type)?),
        None => legacy.no_match.map_or_else(|| reply.null(), Err),
    }
}

struct Names(Vec<Vec<u8>>);

impl Names {
    fn of(members: &Members) -> Self {
        Self(members.keys().map(|name| name.0.to_vec()).collect())
    }
}

impl Respond for Names {
    fn write(self, reply: &mut Reply) {
        reply.put_all(self.0.into_iter());
    }
}

fn kind(call: &mut Call, mut args: Args) -> Outcome {
    if call.reply.is_resp3() {
        call.reply.array(1);
    }
    let Some(root) = read(call.db, args.next()?)? else { return call.reply.null() };
    let legacy = Legacy { no_match: None, wrong_type: NO_PATH };
    answer(call.reply, root, args.optional().unwrap_or(ROOT), legacy, |value| Some(value.kind()))
}

fn arrindex(call: &mut Call, mut args: Args) -> Outcome {
    let [key, path, wanted] = args.take()?;
    let [start, stop] = [(); 2].map(|()| args.optional().map_or(Ok(0), integer));
    let (start, stop) = (start?, stop?);
    args.end().map_err(|_| call.wrong_arity())?;
    let wanted = operand(wanted)?;
    let root = read(call.db, key)?.ok_or(NO_PATH)?;
    let wrong_type = Error::new("WRONGTYPE wrong type of path value - expected array");
    answer(call.reply, root, path, Legacy { no_match: Some(NO_PATH), wrong_type }, |value| {
        let items = value.as_array()?;
        let len = items.len() as i64;
        let start = if start < 0 { (len + start).max(0) } else { start.min(len - 1).max(0) };
        // A stop of 0 stands for the end.
        let stop = if stop <= 0 { (len + stop).max(0) } else { stop.min(len) };
        Some((start..stop).find(|&index| items[index as usize] == wanted).unwrap_or(-1))
    })
}

fn debug(call: &mut Call, mut args: Args) -> Outcome {
    match args.keyword().as_deref() {
        Some("MEMORY") => {}
        Some("HELP") => return call.reply.list(["MEMORY <key> [path]", "HELP"]),
        _ => return Err(Error::new("ERR unknown subcommand - try `JSON.DEBUG HELP`")),
    }
    let key = args.optional().ok_or_else(|| call.wrong_arity())?;
    let path = args.optional().unwrap_or(ROOT);
    match read(call.db, key)? {
        Some(root) => {
            let legacy = Legacy { no_match: Some(NO_PATH), wrong_type: NO_PATH };
            answer(call.reply, root, path, legacy, |it| Some(size_of::<Json>() + it.heap_bytes()))
        }
        None if is_legacy(path) => call.reply.send(0i64),
        None => call.reply.list([""; 0]),
    }
}
