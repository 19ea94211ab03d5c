//! Changing a document's arrays in place.

use super::edit::Edit;
use super::get::Format;
use super::{NO_ARRAY, ROOT, integer, is_legacy, value, write};
use crate::commands::prelude::*;
use crate::types::json::{Json, MAX_DEPTH, Style};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("json.arrappend", |call, mut args| insert(call, args.take()?, None, args)),
    Command::new("json.arrinsert", |call, mut args| {
        insert(call, args.take()?, Some(integer(args.next()?)?), args)
    }),
    Command::new("json.arrpop", arrpop),
    Command::new("json.arrtrim", arrtrim),
];

/// With no index the values go to the end.
fn insert(call: &mut Call, [key, path]: [&[u8]; 2], index: Option<i64>, values: Args) -> Outcome {
    if values.is_empty() {
        return Err(call.wrong_arity());
    }
    let new = values.rest().iter().map(|text| value(text, None)).collect::<Outcome<Vec<_>>>()?;
    let depth = 1 + new.iter().map(Json::depth).max().unwrap_or(0);
    let growth = size_of_val(&*new) + new.iter().map(Json::heap_bytes).sum::<usize>();
    let edit = Edit { document: write(call.db, key)?, path, event: call.spec.name, growth };
    let change = |value: &mut Json, outer_depth: usize| {
        let Json::Array(items) = value else { return Ok(None) };
        let len = items.len() as i64;
        let at = index.map_or(len, |index| if index < 0 { len + index } else { index });
        if !(0..=len).contains(&at) {
            return Err(Error::new("ERR index out of bounds"));
        } else if outer_depth + depth > MAX_DEPTH {
            return Err(Error::new("ERR recursion limit exceeded"));
        }
        items.edit(|items| drop(items.splice(at as usize..at as usize, new.iter().cloned())));
        Ok(Some(items.len()))
    };
    edit.apply(change, |_| true)?.send(call.reply, NO_ARRAY)
}

fn arrpop(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    let has_format = args.len() > 1 && args.flag("FORMAT");
    let format = if has_format { Format::parse(call, &mut args, "STRINGS")? } else { Format::Text };
    if has_format {
        Format::require_resp3(call)?;
    }
    let path = args.optional().unwrap_or(ROOT);
    // Redis takes a malformed index for none.
    let index = args.optional().and_then(|index| integer(index).ok()).unwrap_or(-1);
    if is_legacy(path) && format != Format::Text {
        call.db.touch(key);
        return Err(Error::new("Legacy paths are supported only with FORMAT STRINGS"));
    }
    let change = |value: &mut Json, _| {
        let Json::Array(items) = value else { return Ok(None) };
        let len = items.len() as i64;
        let at = if index < 0 { (len + index).max(0) } else { index.min(len - 1) };
        Ok(Some((len > 0).then(|| items.remove(at as usize))))
    };
    let edit = Edit { document: write(call.db, key)?, path, event: call.spec.name, growth: 0 };
    let results = edit.apply(change, Option::is_some)?;
    if results.is_legacy {
        return call.reply.send(results.last(NO_ARRAY)?.map(|popped| popped.to_text()));
    }
    call.reply.array(results.all.len());
    results.all.into_iter().try_for_each(|popped| match popped.flatten() {
        Some(popped) => format.write(&popped, Style::default(), call.reply),
        None => call.reply.null(),
    })
}

fn arrtrim(call: &mut Call, mut args: Args) -> Outcome {
    let [key, path, start, stop] = args.take()?;
    let (start, stop) = (integer(start)?, integer(stop)?);
    let edit = Edit { document: write(call.db, key)?, path, event: call.spec.name, growth: 0 };
    let change = |value: &mut Json, _| {
        let Json::Array(items) = value else { return Ok(None) };
        let len = items.len() as i64;
        let [start, stop] = [start, stop].map(|it| if it < 0 { (len + it).max(0) } else { it });
        items.edit(|items| {
            items.truncate((stop.min(len - 1) + 1) as usize);
            items.drain(..items.len().min(start as usize));
            items.shrink_to(2 * items.len());
        });
        Ok(Some(items.len()))
    };
    edit.apply(change, |_| true)?.send(call.reply, NO_ARRAY)
}
