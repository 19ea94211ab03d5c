//! `ARGREP`: the values in a range whose text passes some tests.

use std::borrow::Cow;

use regex_lite::{Regex, RegexBuilder};

use super::{Unsigned, index, limit, span};
use crate::commands::prelude::*;
use crate::glob;
use crate::types::array::Array;

pub(super) const COMMANDS: &[Command] = &[Command::new("argrep", argrep)];

const MAX_PREDICATES: usize = 250;
const MAX_REGEX_LEN: usize = 2048;

/// An end of the range. `+` has none, and stands for the array's last index.
fn bound(text: &[u8]) -> Outcome<Option<u64>> {
    match text {
        b"-" => Ok(Some(0)),
        b"+" => Ok(None),
        _ => index(text).map(Some),
    }
}

fn argrep(call: &mut Call, mut args: Args) -> Outcome {
    let (key, start, end) = (args.next()?, bound(args.next()?)?, bound(args.next()?)?);
    let search = Search::parse(args)?;
    let Some(array) = call.db.read::<Array>(key)? else { return call.reply.list([""; 0]) };
    let last = array.last_index().unwrap_or(0);
    let (indexes, order) = span(start.unwrap_or(last), end.unwrap_or(last));
    let found = array.range(indexes, order).filter(|(_, value)| search.takes(value));
    let found = found.take(search.limit).map(|(index, value)| (Unsigned(index), value));
    if search.with_values {
        call.reply.put_all(found);
    } else {
        call.reply.put_all(found.map(|(index, _)| index));
    }
    Ok(())
}

struct Search<'a> {
    predicates: Vec<Predicate<'a>>,
    needs_all: bool,
    ignores_case: bool,
    with_values: bool,
    limit: usize,
}

/// Its text is in lower case if the search ignores case.
enum Predicate<'a> {
    Text(fn(&[u8], &[u8]) -> bool, Cow<'a, [u8]>),
    Regex(Regex),
}

impl<'a> Search<'a> {
    fn parse(mut args: Args<'a>) -> Outcome<Self> {
        let (mut needs_all, mut ignores_case, mut with_values) = (false, false, false);
        let (mut given, mut at_most) = (Vec::new(), usize::MAX);
        while let Some(option) = args.keyword() {
            match &*option {
                "AND" | "OR" => needs_all = &*option == "AND",
                "NOCASE" => ignores_case = true,
                "WITHVALUES" => with_values = true,
                "LIMIT" => at_most = limit(args.next()?)?,
                "EXACT" | "MATCH" | "GLOB" | "RE" => given.push((args.next()?, option)),
                _ => return Err(Error::SYNTAX),
            }
            if given.len() > MAX_PREDICATES {
                return Err(format!("ERR too many predicates, maximum is {MAX_PREDICATES}").into());
            }
        }
        if given.is_empty() {
            return Err(Error::SYNTAX);
        }
        let predicates = given.into_iter().map(|(text, kind)| {
            let test = match &*kind {
                "EXACT" => |wanted: &[u8], value: &[u8]| wanted == value,
                "MATCH" => |part: &[u8], value: &[u8]| memchr::memmem::find(value, part).is_some(),
                "GLOB" => glob::matches,
                _ => return regex(text, ignores_case).map(Predicate::Regex),
            };
            Ok(Predicate::Text(test, folded(text, ignores_case)))
        });
        let predicates = predicates.collect::<Outcome<_>>()?;
        Ok(Self { predicates, needs_all, ignores_case, with_values, limit: at_most })
    }

    fn takes(&self, value: &[u8]) -> bool {
        let value = folded(value, self.ignores_case);
        let mut verdicts = self.predicates.iter().map(|predicate| match predicate {
            Predicate::Text(test, text) => test(text, &value),
            Predicate::Regex(regex) => regex.is_match(&letter_a_byte(&value)),
        });
        if self.needs_all { verdicts.all(|holds| holds) } else { verdicts.any(|holds| holds) }
    }
}

fn folded(text: &[u8], ignores_case: bool) -> Cow<'_, [u8]> {
    if ignores_case { text.to_ascii_lowercase().into() } else { text.into() }
}

/// Redis's expressions work on bytes, so that `.` takes one byte of a longer character.
fn letter_a_byte(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

fn regex(pattern: &[u8], ignores_case: bool) -> Outcome<Regex> {
    if pattern.is_empty() {
        return Err(Error::new("ERR regular expression is empty"));
    } else if pattern.len() > MAX_REGEX_LEN {
        let limit = format!("ERR regular expression is too long, maximum is {MAX_REGEX_LEN} bytes");
        return Err(limit.into());
    }
    let mut builder = RegexBuilder::new(&letter_a_byte(pattern));
    let regex = builder.case_insensitive(ignores_case).dot_matches_new_line(true).build();
    regex.map_err(|error| format!("ERR invalid regular expression: {error}").into())
}
