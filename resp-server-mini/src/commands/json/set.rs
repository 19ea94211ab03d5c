//! Setting, merging, clearing and deleting values.

use super::edit::check_growth;
use super::{NO_KEY, ROOT, WRONG_KEY_TYPE, value, write};
use crate::commands::prelude::*;
use crate::keyspace::{Keyspace, Writer};
use crate::types::Encodings;
use crate::types::json::path::{Location, Path, Vacancy};
use crate::types::json::{Document, Json, MAX_DEPTH, Members, Name, Precision};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("json.set", set),
    Command::new("json.merge", merge),
    Command::new("json.mset", mset),
    Command::new("json.clear", clear),
    Command::new("json.del", delete),
    Command::new("json.forget", delete),
];

const NOT_AT_ROOT: Error = Error::new("ERR new objects must be created at the root");

/// Where a value is to go.
enum Target {
    Root,
    /// In place of each of these.
    Matches(Vec<Location>),
    /// Under a new name, in each of these that is an object.
    Member(Vec<Location>, Name),
}

impl Target {
    const NOWHERE: Self = Self::Matches(Vec::new());

    /// `must_exist` is `XX` or `NX`.
    fn find(root: Option<&Json>, path: &[u8], must_exist: Option<bool>) -> Outcome<Self> {
        let is_root = matches!(path, b"$" | b".");
        let root = match root {
            None if must_exist == Some(true) => return Ok(Self::NOWHERE),
            Some(_) if is_root && must_exist == Some(false) => return Ok(Self::NOWHERE),
            _ if is_root => return Ok(Self::Root),
            root => root.ok_or(NOT_AT_ROOT)?,
        };
        let path = Path::parse(path)?;
        let matches = path.locate(root)?;
        if must_exist == Some(true) || (must_exist.is_none() && !matches.is_empty()) {
            return Ok(Self::Matches(matches));
        }
        match path.vacancy() {
            Vacancy::Unclear => Err(Error::new("Err wrong static path")),
            _ if !matches.is_empty() => Ok(Self::NOWHERE),
            Vacancy::Item => Err(Error::new("ERR array index out of range")),
            Vacancy::Member(name) => Ok(Self::Member(path.locate_parents(root)?, Name::new(name))),
        }
    }

    /// Says whether `new` went anywhere. It replaces all that is inside a match, other matches too.
    fn set(mut self, root: &mut Json, new: Json) -> Outcome<bool> {
        if let Self::Matches(locations) = &mut self {
            Location::keep_outermost(locations);
        }
        self.write(root, new, Json::clone_from)
    }

    /// Says whether `new` went anywhere. It does not go where it would be nested too deep.
    fn write(self, root: &mut Json, new: Json, combine: fn(&mut Json, &Json)) -> Outcome<bool> {
        let (locations, name) = match self {
            Self::Root => {
                *root = new;
                return Ok(true);
            }
            Self::Matches(locations) => (locations, None),
            Self::Member(parents, name) => (parents, Some(name)),
        };
        check_growth(new.heap_bytes(), locations.len())?;
        let (depth, mut is_written) = (new.depth() + usize::from(name.is_some()), false);
        for location in locations.iter().filter(|location| location.0.len() + depth <= MAX_DEPTH) {
            match (root.at_mut(&location.0), &name) {
                (Some(old), None) => combine(old, &new),
                (Some(Json::Object(members)), Some(name)) if !members.contains_key(name) => {
                    members.edit(|members| members.insert(name.clone(), new.clone()));
                }
                _ => continue,
            }
            is_written = true;
        }
        Ok(is_written)
    }
}

fn open<'a>(
    db: &'a mut Keyspace,
    key: &'a [u8],
    encodings: &Encodings,
) -> Outcome<Writer<'a, Document>> {
    db.write_or_create(key, encodings).map_err(|_| WRONG_KEY_TYPE)
}

fn existing<'a>(document: &'a Writer<Document>) -> Option<&'a Json> {
    (!document.is_new()).then(|| &*document.0)
}

/// Reads the word after `FORMAT`, which must be in upper case.
fn check_format(call: &Call, args: &mut Args) -> Outcome {
    match args.optional().ok_or_else(|| call.wrong_arity())? {
        b"JSON" | b"STRING" => Ok(()),
        b"BSON" => Err(Error::new("ERR resp-server-mini does not support FORMAT BSON")),
        _ => Err(Error::new("ERR wrong format")),
    }
}

fn set(call: &mut Call, mut args: Args) -> Outcome {
    let [key, path, text] = args.take()?;
    let (mut must_exist, mut precision) = (None, None);
    while let Some(option) = args.keyword() {
        match &*option {
            "NX" | "XX" if must_exist.is_none() => must_exist = Some(&*option == "XX"),
            "FORMAT" => check_format(call, &mut args)?,
            "FPHA" => {
                precision = Some(match &*args.keyword().ok_or_else(|| call.wrong_arity())? {
                    "BF16" => Precision::BF16,
                    "FP16" => Precision::F16,
                    "FP32" => Precision::F32,
                    "FP64" => Precision::F64,
                    _ => return Err(Error::new("ERR invalid FPHA type")),
                });
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    call.db.touch(key);
    let mut document = open(call.db, key, call.encodings)?;
    let new = value(text, precision)?;
    let target = Target::find(existing(&document), path, must_exist)?;
    if !target.set(&mut document.0, new)? {
        return call.reply.null();
    }
    document.changed("json.set");
    call.reply.ok()
}

fn merge(call: &mut Call, mut args: Args) -> Outcome {
    let [key, path, text] = args.take()?;
    while args.flag("FORMAT") {
        check_format(call, &mut args)?;
    }
    args.end()?;
    call.db.touch(key);
    let mut document = open(call.db, key, call.encodings)?;
    let patch = value(text, None)?;
    let target = match Target::find(existing(&document), path, None)? {
        Target::Root if !document.is_new() => Target::Matches(vec![Location::default()]),
        target => target,
    };
    if !target.write(&mut document.0, patch, Json::merge)? {
        return call.reply.null();
    }
    document.changed("json.merge");
    call.reply.ok()
}

/// Every path is followed before any value is written.
fn mset(call: &mut Call, mut args: Args) -> Outcome {
    let (mut writes, too_few) = (Vec::new(), call.wrong_arity());
    while let Some(key) = args.optional() {
        call.db.touch(key);
        let document = open(call.db, key, call.encodings)?;
        let mut next = || args.optional().ok_or_else(|| too_few.clone());
        let (target, new) =
            (Target::find(existing(&document), next()?, None)?, value(next()?, None)?);
        if let Target::Matches(locations) = &target {
            check_growth(new.heap_bytes(), locations.len())?;
        }
        writes.push((key, target, new));
    }
    for (key, target, new) in writes {
        let mut document = open(call.db, key, call.encodings)?;
        if target.set(&mut document.0, new)? {
            document.changed("json.mset");
        }
    }
    call.reply.ok()
}

fn clear(call: &mut Call, mut args: Args) -> Outcome {
    let (key, path) = (args.next()?, args.optional().unwrap_or(ROOT));
    args.end().map_err(|_| call.wrong_arity())?;
    let (mut document, path) = (write(call.db, key)?.ok_or(NO_KEY)?, Path::parse(path)?);
    let matches = path.locate(&document.0)?.into_iter().zip(path.select(&document.0)?);
    let emptied = Vec::from_iter(matches.filter_map(|(location, value)| match value {
        Json::Array(items) if !items.is_empty() => Some((location, Json::array(Vec::new()))),
        Json::Object(members) if !members.is_empty() => {
            Some((location, Json::object(Members::default())))
        }
        _ => value.as_f64().filter(|&number| number != 0.0).map(|_| (location, Json::Int(0))),
    }));
    let mut cleared = 0usize;
    for (location, empty) in emptied {
        cleared +=
            usize::from(document.0.at_mut(&location.0).map(|value| *value = empty).is_some());
    }
    if cleared > 0 {
        document.changed("json.clear");
    }
    call.reply.send(cleared)
}

/// A document that is left as an empty array or object goes too.
fn delete(call: &mut Call, mut args: Args) -> Outcome {
    let (key, path) = (args.next()?, args.optional().unwrap_or(ROOT));
    let Some(mut document) = write(call.db, key)? else { return call.reply.send(0i64) };
    let path = Path::parse(path)?;
    let mut locations = path.locate(&document.0)?;
    Location::keep_outermost(&mut locations);
    if locations.is_empty() {
        return call.reply.send(0i64);
    }
    document.0.remove_all(&locations);
    let is_gone = path.is_root() || document.0.is_empty_container();
    drop(document);
    if is_gone {
        call.db.quiet_slot(key).take();
    }
    call.db.changed(key, Class::Module, "json.del");
    call.reply.send(locations.len())
}
