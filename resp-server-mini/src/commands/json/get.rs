//! Reading values whole: as text, or as RESP.

use super::{NO_PATH, ROOT, is_legacy, read};
use crate::commands::Reply;
use crate::commands::prelude::*;
use crate::types::json::path::Path;
use crate::types::json::{Json, Style};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("json.get", get),
    Command::new("json.mget", mget),
    Command::new("json.resp", resp),
];

/// Of one value's text in a reply that has several.
const MAX_PART_LEN: usize = if crate::IS_FUZZED { 1 << 20 } else { 512 << 20 };

/// How a value is given in RESP3.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Text,
    /// Arrays, objects and strings as text, and all else in RESP3's own types.
    Shallow,
    Expanded,
}

impl Format {
    /// Reads the word after `FORMAT`, which must be in upper case. `text` is the command's own for [`Self::Text`].
    pub(super) fn parse(call: &Call, args: &mut Args, text: &str) -> Outcome<Self> {
        match args.optional().ok_or_else(|| call.wrong_arity())? {
            b"EXPAND1" => Ok(Self::Shallow),
            b"EXPAND" => Ok(Self::Expanded),
            name if name == text.as_bytes() => Ok(Self::Text),
            _ => Err(Error::new("ERR wrong reply format")),
        }
    }

    pub(super) fn require_resp3(call: &Call) -> Outcome {
        let refusal = Error::new("ERR FORMAT argument is not supported on RESP2");
        call.reply.is_resp3().then_some(()).ok_or(refusal)
    }

    pub(super) fn write(self, value: &Json, style: Style, reply: &mut Reply) -> Outcome {
        reply.make_room(1)?;
        match (value, self) {
            (_, Self::Text)
            | (Json::Array(_) | Json::Object(_) | Json::String(_), Self::Shallow) => {
                reply.send(style.print(MAX_PART_LEN, |printer| printer.value(value))?)
            }
            (Json::Bool(truth), _) => reply.boolean(*truth),
            (Json::Array(items), _) => {
                reply.array(items.len());
                items.iter().try_for_each(|item| self.write(item, style, reply))
            }
            (Json::Object(members), _) => {
                reply.map(members.len());
                members.iter().try_for_each(|(name, member)| {
                    reply.put(&*name.0);
                    self.write(member, style, reply)
                })
            }
            _ => write_resp(value, reply),
        }
    }
}

fn get(call: &mut Call, mut args: Args) -> Outcome {
    let (key, mut style, mut format) = (args.next()?, Style::default(), Format::Text);
    let mut paths = smallvec::SmallVec::<[_; 2]>::new();
    while let Some(word) = args.optional() {
        let is = |option: &str| word.eq_ignore_ascii_case(option.as_bytes());
        let spacing = match word {
            _ if is("INDENT") => &mut style.indent,
            _ if is("NEWLINE") => &mut style.newline,
            _ if is("SPACE") => &mut style.space,
            _ => {
                if is("FORMAT") {
                    // In RESP2 it is refused ahead of the paths, and has no effect behind one.
                    if paths.is_empty() {
                        Format::require_resp3(call)?;
                    }
                    let given = Format::parse(call, &mut args, "STRING")?;
                    format = if call.reply.is_resp3() { given } else { format };
                } else if !is("NOESCAPE") {
                    paths.push(word);
                }
                continue;
            }
        };
        *spacing = args.optional().ok_or_else(|| call.wrong_arity())?;
    }
    if paths.is_empty() {
        paths.push(ROOT);
    }
    let Some(root) = read(call.db, key)? else { return call.reply.null() };
    match (format, &*paths) {
        (Format::Text, [path]) => call.reply.send(text_at(root, path, style, call.max_string_len)?),
        (Format::Text, _) => {
            call.reply.send(text_by_path(root, &paths, style, call.max_string_len)?)
        }
        _ => {
            call.reply.array(paths.len());
            for path in paths {
                let matches = Path::parse(path).ok().map(|path| path.select(root)).transpose()?;
                let matches = matches.unwrap_or_default();
                call.reply.array(matches.len());
                matches.iter().try_for_each(|value| format.write(value, style, call.reply))?;
            }
            Ok(())
        }
    }
}

#[inline]
fn text_at(root: &Json, path: &[u8], style: Style, max_len: usize) -> Outcome<Vec<u8>> {
    let path = Path::parse(path)?;
    let matches = path.select(root)?;
    Ok(match matches.first() {
        _ if !path.is_legacy => style.print(max_len, |printer| printer.array(matches))?,
        Some(first) => style.print(max_len, |printer| printer.value(first))?,
        None => return Err(NO_PATH),
    })
}

/// An object with a member for each path. They count as legacy paths only if all are.
fn text_by_path(root: &Json, paths: &[&[u8]], style: Style, max_len: usize) -> Outcome<Vec<u8>> {
    let are_legacy = paths.iter().all(|path| is_legacy(path));
    let mut members = indexmap::IndexMap::<_, _, foldhash::fast::FixedState>::default();
    for &text in paths {
        // Redis leaves a malformed one out.
        let Ok(path) = Path::parse(text) else { continue };
        let matches = path.select(root)?;
        if are_legacy && matches.is_empty() {
            return Err(NO_PATH);
        }
        members.insert(text, matches);
    }
    Ok(style.print(max_len, |printer| {
        printer.object(members, |printer, matches| match are_legacy {
            true => printer.value(matches[0]),
            false => printer.array(matches),
        })
    })?)
}

fn mget(call: &mut Call, args: Args) -> Outcome {
    let (path, keys) = args.rest().split_last().ok_or(Error::SYNTAX)?;
    call.reply.array(keys.len());
    for key in keys {
        let root = read(call.db, key).ok().flatten();
        let text = root.map(|root| text_at(root, path, Style::default(), call.max_string_len));
        call.reply.put(text.and_then(Result::ok));
        call.reply.make_room(0)?;
    }
    Ok(())
}

fn resp(call: &mut Call, mut args: Args) -> Outcome {
    let Some(root) = read(call.db, args.next()?)? else { return call.reply.null() };
    let path = Path::parse(args.optional().unwrap_or(ROOT))?;
    let matches = path.select(root)?;
    if path.is_legacy {
        return write_resp(matches.first().ok_or(NO_PATH)?, call.reply);
    }
    call.reply.array(matches.len());
    matches.iter().try_for_each(|value| write_resp(value, call.reply))
}

/// As `JSON.RESP` gives it: an array or an object is an array that starts with its bracket.
pub(super) fn write_resp(value: &Json, reply: &mut Reply) -> Outcome {
    reply.make_room(1)?;
    match value {
        Json::Null => reply.null(),
        Json::Bool(truth) => reply.status(if *truth { "true" } else { "false" }),
        Json::Int(int) => reply.send(*int),
        Json::Large(_) | Json::Float(_) => reply.send(value.as_f64()),
        Json::String(text) => reply.send(&**text),
        Json::Array(items) => {
            reply.array(1 + items.len());
            reply.status("[")?;
            items.iter().try_for_each(|item| write_resp(item, reply))
        }
        Json::Object(members) => {
            reply.array(1 + 2 * members.len());
            reply.status("{")?;
            members.iter().try_for_each(|(name, member)| {
                reply.put(&*name.0);
                write_resp(member, reply)
            })
        }
    }
}
