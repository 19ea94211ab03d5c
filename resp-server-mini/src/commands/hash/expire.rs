//! Fields that have deadlines of their own.

use super::Changed;
use super::fields::{self, AmongOptions};
use super::read::value;
use crate::commands::prelude::*;
use crate::commands::time::Unit::{self, Ex, ExAt, Px, PxAt};
use crate::keyspace::{Keyspace, Writer};
use crate::types::hash::Hash;

const SETS: Flags = WRITE | FAST | MODERN;
const READS: Flags = READONLY | FAST | MODERN;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("hexpire", -6, SETS, |call, args| expire(call, args, Ex)).key(),
    Command::new("hpexpire", -6, SETS, |call, args| expire(call, args, Px)).key(),
    Command::new("hexpireat", -6, SETS, |call, args| expire(call, args, ExAt)).key(),
    Command::new("hpexpireat", -6, SETS, |call, args| expire(call, args, PxAt)).key(),
    Command::new("httl", -5, READS, |call, args| ttl(call, args, Ex)).key(),
    Command::new("hpttl", -5, READS, |call, args| ttl(call, args, Px)).key(),
    Command::new("hexpiretime", -5, READS, |call, args| ttl(call, args, ExAt)).key(),
    Command::new("hpexpiretime", -5, READS, |call, args| ttl(call, args, PxAt)).key(),
    Command::new("hpersist", -5, SETS, hpersist).key(),
    Command::new("hgetex", -5, SETS, hgetex).key(),
    Command::new("hsetex", -6, SETS | DENYOOM, hsetex).key(),
];

/// Redis keeps a field's deadline in 46 bits.
const LAST_DEADLINE: i64 = (1 << 46) - 1;

// What the replies say of each field.
const NO_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;
const REFUSED: i64 = 0;
const DONE: i64 = 1;
const DELETED: i64 = 2;

fn field_deadline(call: &Call, unit: Unit, amount: &[u8]) -> Outcome<i64> {
    let amount = amount.int()?;
    if amount < 0 {
        return Err(Error::new("ERR invalid expire time, must be >= 0"));
    }
    let deadline = unit.deadline(amount, call.db.now());
    deadline.filter(|&deadline| deadline <= LAST_DEADLINE).ok_or_else(|| call.invalid_expire_time())
}

/// What a command does to the deadlines of its fields.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Set(i64),
    Clear,
    /// The new deadline has passed already.
    Delete,
}

impl Change {
    fn to(deadline: i64, db: &Keyspace) -> Self {
        // A hash takes a deadline of 0 to mean none.
        if db.has_passed(deadline) { Self::Delete } else { Self::Set(deadline.max(1)) }
    }

    fn apply(self, hash: &mut Hash, name: &[u8]) {
        match self {
            Self::Set(deadline) => hash.set_deadline(name, Some(deadline)),
            Self::Clear => hash.set_deadline(name, None),
            Self::Delete => drop(hash.remove(name)),
        }
    }

    fn event(self) -> &'static str {
        match self {
            Self::Set(_) => "hexpire",
            Self::Clear => "hpersist",
            Self::Delete => "hdel",
        }
    }

    /// Applies it to each field of which `judge` says so, given the field's deadline, and reports
    /// that. `answer` hears of each name in turn: its value, if any, and the outcome. Gives the
    /// fields that have changed.
    fn apply_to_all<'a>(
        self,
        hash: Option<Writer<Hash>>,
        names: &[&'a [u8]],
        judge: impl Fn(Option<i64>) -> i64,
        mut answer: impl FnMut(Option<Element>, i64),
    ) -> Changed<'a> {
        let mut changed = Changed::new();
        let Some(mut hash) = hash else {
            names.iter().for_each(|_| answer(None, NO_FIELD));
            return changed;
        };
        for name in names {
            let item = hash.get(name);
            let outcome = item.map_or(NO_FIELD, |item| judge(item.deadline));
            answer(item.map(|item| item.value), outcome);
            if outcome >= DONE {
                self.apply(&mut hash, name);
                changed.push(name);
            }
        }
        hash.changed_fields(self.event(), changed.iter().copied());
        changed
    }

    /// Logs it for these fields, under `condition` if it sets a deadline.
    fn propagate(self, db: &mut Keyspace, key: &[u8], condition: Option<&str>, names: &[&[u8]]) {
        let count = names.len() as i64;
        match self {
            _ if names.is_empty() => {}
            Self::Set(deadline) => db.propagate(|words| {
                words.add("HPEXPIREAT").add(key).int(deadline).all(condition);
                words.add("FIELDS").int(count).all(names);
            }),
            Self::Clear => db.propagate(|words| {
                words.add("HPERSIST").add(key).add("FIELDS").int(count).all(names);
            }),
            Self::Delete => {
                for name in names {
                    db.propagate(|words| _ = words.add("HDEL").add(key).add(name));
                }
            }
        }
    }
}

fn expire(call: &mut Call, mut args: Args, unit: Unit) -> Outcome {
    const FIELDS: AmongOptions = AmongOptions {
        width: 1,
        shortest: 2,
        cut_short: Error::new("ERR FIELDS requires at least numfields and one field argument"),
        bad_count: Error::new("ERR Parameter `numFields` should be greater than 0"),
    };
    const CONDITIONS: [&str; 4] = ["NX", "XX", "GT", "LT"];
    let [key, amount] = args.take()?;
    let deadline = field_deadline(call, unit, amount).map(|at| (at, Change::to(at, call.db)));
    let mut hash = call.db.write::<Hash>(key)?;
    let (deadline, change) = deadline?;
    let mut conditions = [false; 4];
    let names = FIELDS.read(args, |option, _| {
        let position = CONDITIONS.iter().position(|&name| name == option);
        Ok(position.inspect(|&position| conditions[position] = true).is_some())
    })?;
    if conditions.iter().filter(|&&is_given| is_given).count() > 1 {
        return Err(Error::new("ERR Multiple condition flags specified"));
    }

    let [nx, xx, gt, lt] = conditions;
    let judge = |current| match current {
        // A field with no deadline lives longer than any that has one.
        None if xx || gt => REFUSED,
        Some(current) if nx || (gt && deadline <= current) || (lt && deadline >= current) => {
            REFUSED
        }
        _ if change == Change::Delete => DELETED,
        _ => DONE,
    };
    hash.iter_mut().for_each(|hash| hash.allow_deadlines());
    call.reply.array(names.len());
    let changed = change.apply_to_all(hash, names, judge, |_, outcome| call.reply.put(outcome));
    let condition = conditions.iter().position(|&is_given| is_given).map(|at| CONDITIONS[at]);
    change.propagate(call.db, key, condition, &changed);
    Ok(())
}

fn ttl(call: &mut Call, mut args: Args, unit: Unit) -> Outcome {
    let now = call.db.now();
    let hash = call.db.read::<Hash>(args.next()?)?;
    // Unlike a key's, a field's time is rounded up to whole seconds.
    let rounding = if matches!(unit, Ex | ExAt) { 499 } else { 0 };
    call.reply.list(fields::only(args)?.iter().map(|name| {
        match hash.and_then(|hash| hash.get(name)).map(|item| item.deadline) {
            None => NO_FIELD,
            Some(None) => NO_DEADLINE,
            Some(Some(deadline)) => unit.amount(deadline.saturating_add(rounding), now),
        }
    }))
}

fn judge_clearing(current: Option<i64>) -> i64 {
    if current.is_some() { DONE } else { NO_DEADLINE }
}

fn hpersist(call: &mut Call, mut args: Args) -> Outcome {
    let hash = call.db.write::<Hash>(args.next()?)?;
    let names = fields::only(args)?;
    call.reply.array(names.len());
    Change::Clear.apply_to_all(hash, names, judge_clearing, |_, outcome| call.reply.put(outcome));
    Ok(())
}

/// The arguments of `HGETEX` and `HSETEX` after the key.
struct Timed<'a> {
    fields: &'a [&'a [u8]],
    /// What `EX` or one of its kin asks for.
    change: Option<Change>,
    /// Whether the command's alternative to those was given.
    has_alternative: bool,
}

impl<'a> Timed<'a> {
    fn parse(
        call: &Call,
        args: Args<'a>,
        width: usize,
        alternative: &str,
        mut other: impl FnMut(&str) -> Outcome<bool>,
    ) -> Outcome<Self> {
        let bad_count = Error::new("ERR invalid number of fields");
        let syntax = AmongOptions { width, shortest: 1, cut_short: call.wrong_arity(), bad_count };
        let (mut change, mut has_alternative) = (None, false);
        let fields = syntax.read(args, |option, args| {
            match Unit::named(option) {
                None if option != alternative => return other(option),
                _ if change.is_some() || has_alternative => {
                    let options = format!("EX, PX, EXAT, PXAT or {alternative}");
                    let text = format!("ERR Only one of {options} arguments can be specified");
                    return Err(text.into());
                }
                None => has_alternative = true,
                Some(unit) => {
                    let amount = args.optional().ok_or(Error::new("ERR missing expire time"))?;
                    change = Some(Change::to(field_deadline(call, unit, amount)?, call.db));
                }
            }
            Ok(true)
        })?;
        Ok(Self { fields, change, has_alternative })
    }
}

fn hgetex(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    let timed = Timed::parse(call, args, 1, "PERSIST", |_| Ok(false));
    let mut hash = call.db.write::<Hash>(key)?;
    let Timed { fields: names, change, has_alternative: persists } = timed?;
    let judge = |current| match change {
        Some(_) => DONE,
        None if persists => judge_clearing(current),
        None => REFUSED,
    };
    // Fields that the reply cannot carry stay in the hash.
    if change == Some(Change::Delete) {
        const FRAMING: usize = b"$536870912\r\n\r\n".len();
        let len = |name| value(hash.as_deref(), name).map_or(0, |value| value.text().len());
        let bytes = names.iter().map(|name| len(name) + FRAMING).sum();
        call.reply.make_room_of(1, bytes)?;
    }
    if change.is_some() || persists {
        hash.iter_mut().for_each(|hash| hash.allow_deadlines());
    }
    call.reply.array(names.len());
    let change = change.unwrap_or(Change::Clear);
    let changed = change.apply_to_all(hash, names, judge, |value, _| call.reply.put(value));
    let logged = if changed.is_empty() || change == Change::Delete { &changed } else { names };
    change.propagate(call.db, key, None, logged);
    Ok(())
}

fn hsetex(call: &mut Call, mut args: Args) -> Outcome {
    const BOTH: Error = Error::new("ERR Only one of FXX or FNX arguments can be specified");
    let (key, mut must_exist) = (args.next()?, None);
    let timed = Timed::parse(call, args, 2, "KEEPTTL", |option| match option {
        "FNX" | "FXX" => must_exist.replace(option == "FXX").map_or(Ok(true), |_| Err(BOTH)),
        _ => Ok(false),
    })?;
    let (pairs, _) = timed.fields.as_chunks();
    let names = pairs.iter().map(|[name, _]| *name);

    let mut hash = call.db.write_or_create::<Hash>(key, call.encodings)?;
    if must_exist.is_some_and(|must| names.clone().any(|name| hash.get(name).is_some() != must)) {
        return call.reply.send(false);
    }
    hash.make_room(timed.fields.iter().copied(), call.encodings);
    if timed.change.is_some() {
        hash.allow_deadlines();
    }
    for [name, value] in pairs {
        hash.set(name, value, call.encodings);
        if !timed.has_alternative {
            timed.change.unwrap_or(Change::Clear).apply(&mut hash, name);
        }
    }
    hash.changed_fields("hset", names.clone());
    if let Some(change) = timed.change {
        hash.changed_fields(change.event(), names.clone());
    }
    match timed.change {
        Some(Change::Set(deadline)) => hash.propagate("HSETEX", |words| {
            words.all(must_exist.map(|must_exist| if must_exist { "FXX" } else { "FNX" }));
            words.add("PXAT").int(deadline).add("FIELDS").int(pairs.len() as i64).all(timed.fields);
        }),
        Some(_) => names.for_each(|name| hash.propagate("HDEL", |words| _ = words.add(name))),
        None => {}
    }
    call.reply.send(true)
}
