//! The functions of `string` that could run for long with no way to stop them.

use std::ops::Range;

use memchr::memmem;
use smallvec::SmallVec;

use super::pattern::Matcher;
use crate::engine::scripting::lua::errors::{GLUE, locate};
use crate::engine::scripting::lua::native::{Library, append, check_len, until_nul};
use crate::engine::scripting::lua::session::supervise;
use crate::structures::lua::{LuaString, Result, Stack, Value};

type Captures<'a> = SmallVec<[Value<'a>; 4]>;

/// Indexing may run a script's function, so it is called as one.
const INDEX: &str = "local table, key = ... return table[key]";

pub(super) fn extend<'a>(lua: &Stack, string: Library<'a>) -> Result<Library<'a>> {
    let gmatch = lua.create_function(gmatch)?;
    string
        .with("rep", repeat)?
        .with("find", find)?
        .with("match", first_match)?
        .with_closure("gsub", gsub, lua.compile(INDEX.as_bytes(), GLUE.as_bytes())?)?
        .constant("gfind", &gmatch)?
        .constant("gmatch", gmatch)
}

/// Lua's own copies a byte at a time, and counts to the end even for an empty string.
fn repeat(lua: &Stack) -> Result<()> {
    let (text, count) = (lua.string_arg(1)?, lua.int_arg(2)?.max(0) as usize);
    check_len(text.len().saturating_mul(count))?;
    supervise(lua)?;
    lua.give_string(text.repeat(count))
}

/// The offset that the third argument names. A negative one counts from the end.
fn start(lua: &Stack, len: usize) -> Result<usize> {
    let (position, len) = (lua.optional_arg(3, Stack::integer_arg)?.unwrap_or(1), len as i64);
    Ok(if position < 0 { len + position } else { position - 1 }.clamp(0, len) as usize)
}

/// The captures of the last match, or all of it if the pattern has none.
fn captures_or_whole<'a>(matcher: &Matcher<'a>) -> Result<Captures<'a>> {
    (0..matcher.capture_count().max(1)).map(|index| matcher.capture(index)).collect()
}

/// Where the search goes on. An empty match must not be found again.
fn behind(found: &Range<usize>) -> usize {
    found.end + usize::from(found.is_empty())
}

fn find(lua: &Stack) -> Result<()> {
    let (subject, pattern) = (lua.string_arg(1)?, lua.string_arg(2)?);
    let from = start(lua, subject.len())?;
    let is_plain = lua.arg(4).is_true()
        || !until_nul(&pattern).iter().any(|byte| b"^$*+?.([%-".contains(byte));
    let mut matcher = Matcher::new(lua, &subject, &pattern).with_anchor();
    let found = if is_plain {
        memmem::find(&subject[from..], &pattern).map(|at| from + at..from + at + pattern.len())
    } else {
        matcher.find(from)?
    };
    let Some(found) = found else { return lua.give(Value::Nil) };
    lua.give_all([found.start + 1, found.end])?;
    (0..matcher.capture_count()).try_for_each(|index| lua.give(matcher.capture(index)?))
}

fn first_match(lua: &Stack) -> Result<()> {
    let (subject, pattern) = (lua.string_arg(1)?, lua.string_arg(2)?);
    let mut matcher = Matcher::new(lua, &subject, &pattern).with_anchor();
    match matcher.find(start(lua, subject.len())?)? {
        Some(_) => lua.give_all(captures_or_whole(&matcher)?),
        None => lua.give(Value::Nil),
    }
}

/// The iterator keeps its state in a table: the subject, the pattern, and where it goes on.
fn gmatch(lua: &Stack) -> Result<()> {
    let search = lua.create_table(3, 0)?;
    search.set(1, lua.string_arg(1)?)?;
    search.set(2, lua.string_arg(2)?)?;
    lua.give(lua.create_closure(next_match, search)?)
}

fn next_match(lua: &Stack) -> Result<()> {
    let search = lua.context()?.into_table()?;
    let (Value::String(subject), Value::String(pattern)) = (search.get(1)?, search.get(2)?) else {
        return Ok(());
    };
    let from = search.get(3)?.as_number().unwrap_or(0.0) as usize;
    let mut matcher = Matcher::new(lua, &subject, &pattern);
    let Some(found) = matcher.find(from)? else { return Ok(()) };
    search.set(3, behind(&found))?;
    lua.give_all(captures_or_whole(&matcher)?)
}

enum Replacement<'a> {
    Template(LuaString<'a>),
    Table(Value<'a>),
    Function(Value<'a>),
}

fn gsub(lua: &Stack) -> Result<()> {
    let (subject, pattern) = (lua.string_arg(1)?, lua.string_arg(2)?);
    let most = lua.optional_arg(4, Stack::int_arg)?.unwrap_or(i32::MAX);
    let replacement = match lua.arg(3) {
        table @ Value::Table(_) => Replacement::Table(table),
        function @ Value::Function(_) => Replacement::Function(function),
        _ => {
            let template =
                lua.string_arg(3).map_err(|_| lua.bad_arg(3, "string/function/table expected"));
            Replacement::Template(template?)
        }
    };
    let is_template = matches!(replacement, Replacement::Template(_));
    let handler = (!is_template).then(|| lua.create_function(locate)).transpose()?;
    let mut matcher = Matcher::new(lua, &subject, &pattern).with_anchor();
    let most = if matcher.is_anchored() { most.min(1) } else { most };
    let (mut text, mut count, mut copied, mut from) = (Vec::new(), 0, 0, 0);
    while count < most
        && let Some(found) = matcher.find(from)?
    {
        append(&mut text, &subject[copied..found.start])?;
        (count, copied, from) = (count + 1, found.end, behind(&found));
        let value = match &replacement {
            Replacement::Template(template) => {
                expand(lua, template, &matcher, &subject[found], &mut text)?;
                continue;
            }
            Replacement::Table(table) => {
                let args = [table.clone(), matcher.capture(0)?];
                lua.call_handled(&lua.context()?, &args, handler.as_ref())?
            }
            Replacement::Function(callee) => {
                lua.call_handled(callee, &captures_or_whole(&matcher)?, handler.as_ref())?
            }
        };
        match value {
            Value::Nil | Value::Boolean(false) => append(&mut text, &subject[found])?,
            value => append_value(lua, value, &mut text)?,
        }
    }
    append(&mut text, &subject[copied..])?;
    lua.give_string(text)?;
    lua.give(count)
}

fn append_value<'a>(lua: &'a Stack, value: Value<'a>, text: &mut Vec<u8>) -> Result<()> {
    let kind = value.type_name();
    let invalid = || lua.error(format!("invalid replacement value (a {kind})"));
    append(text, &lua.coerce_string(value)?.ok_or_else(invalid)?)
}

/// Writes a template, with `%0` as the `whole` match and `%1` to `%9` as its captures.
fn expand<'a>(
    lua: &'a Stack,
    mut template: &[u8],
    matcher: &Matcher<'a>,
    whole: &[u8],
    text: &mut Vec<u8>,
) -> Result<()> {
    while let Some(at) = memchr::memchr(b'%', template) {
        append(text, &template[..at])?;
        // Lua reads the NUL that ends a string.
        match template.get(at + 1).copied().unwrap_or(0) {
            b'0' => append(text, whole)?,
            digit @ b'1'..=b'9' => {
                append_value(lua, matcher.capture((digit - b'1').into())?, text)?
            }
            other => append(text, &[other])?,
        }
        template = template.get(at + 2..).unwrap_or_default();
    }
    append(text, template)
}
