//! Fields that have deadlines of their own.

use super::Changed;
use super::expiry_options::{CONDITIONS, Conditional, Time, Timed, deadline};
use super::fields::{self, Deferred};
use super::read::value;
use crate::commands::prelude::*;
use crate::commands::time::Unit::{self, Ex, ExAt, Px, PxAt};
use crate::keyspace::{Keyspace, Writer};
use crate::types::Encodings;
use crate::types::hash::Hash;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("hexpire", |call, args| expire(call, args, Ex)),
    Command::new("hpexpire", |call, args| expire(call, args, Px)),
    Command::new("hexpireat", |call, args| expire(call, args, ExAt)),
    Command::new("hpexpireat", |call, args| expire(call, args, PxAt)),
    Command::new("httl", |call, args| ttl(call, args, Ex)),
    Command::new("hpttl", |call, args| ttl(call, args, Px)),
    Command::new("hexpiretime", |call, args| ttl(call, args, ExAt)),
    Command::new("hpexpiretime", |call, args| ttl(call, args, PxAt)),
    Command::new("hpersist", hpersist),
    Command::new("hgetex", hgetex),
    Command::new("hsetex", hsetex),
];

// What the replies say of each field.
const NO_FIELD: i64 = -2;
const NO_DEADLINE: i64 = -1;
const REFUSED: i64 = 0;
const DONE: i64 = 1;
const DELETED: i64 = 2;

/// Valkey refuses a malformed request before it looks at the key.
fn deferred<T>(call: &Call, parsed: Outcome<T>) -> Deferred<T> {
    if call.has(feature::VALKEY_FIELD_COMMANDS) { parsed.map(Ok) } else { Ok(parsed) }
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

    fn of(call: &Call, time: Option<Time>) -> Outcome<Option<Self>> {
        time.map(|time| Ok(Self::to(deadline(call, time)?, call.db))).transpose()
    }

    fn apply(self, hash: &mut Hash, name: &[u8], encodings: &Encodings) {
        match self {
            Self::Set(deadline) => hash.set_deadline(name, Some(deadline), encodings),
            Self::Clear => hash.set_deadline(name, None, encodings),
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
        encodings: &Encodings,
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
                self.apply(&mut hash, name, encodings);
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
    let [key, amount] = args.take()?;
    let parsed = deadline(call, (unit, amount)).and_then(|deadline| {
        Ok((deadline, Change::to(deadline, call.db), Conditional::parse(call, args)?))
    });
    let parsed = deferred(call, parsed)?;
    let mut hash = call.db.write::<Hash>(key)?;
    let (deadline, change, Conditional { fields: names, conditions }) = parsed?;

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
    hash.iter_mut().for_each(|hash| hash.allow_deadlines(call.encodings));
    call.reply.array(names.len());
    let changed = change
        .apply_to_all(hash, names, call.encodings, judge, |_, outcome| call.reply.put(outcome));
    let condition = conditions.iter().rposition(|&is_given| is_given).map(|at| CONDITIONS[at]);
    change.propagate(call.db, key, condition, &changed);
    Ok(())
}

fn ttl(call: &mut Call, mut args: Args, unit: Unit) -> Outcome {
    let (key, now) = (args.next()?, call.db.now());
    let names = fields::only(call, args)?;
    // Unlike a key's, a field's time is rounded up to whole seconds in Redis.
    let rounds_up = matches!(unit, Ex | ExAt) && !call.has(feature::VALKEY_FIELD_COMMANDS);
    let (hash, rounding) = (call.db.read::<Hash>(key)?, if rounds_up { 499 } else { 0 });
    call.reply.list(names?.iter().map(|name| {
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
    let key = args.next()?;
    let names = fields::only(call, args)?;
    let hash = call.db.write::<Hash>(key)?;
    let names = names?;
    call.reply.array(names.len());
    Change::Clear.apply_to_all(hash, names, call.encodings, judge_clearing, |_, outcome| {
        call.reply.put(outcome)
    });
    Ok(())
}

fn hgetex(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    let timed = deferred(call, Timed::parse(call, key, args))?;
    let timed = timed.and_then(|timed| Ok((Change::of(call, timed.time)?, timed)));
    let mut hash = call.db.write::<Hash>(key)?;
    let (change, Timed { fields: names, has_alternative: persists, .. }) = timed?;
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
        hash.iter_mut().for_each(|hash| hash.allow_deadlines(call.encodings));
    }
    call.reply.array(names.len());
    let change = change.unwrap_or(Change::Clear);
    let changed =
        change.apply_to_all(hash, names, call.encodings, judge, |value, _| call.reply.put(value));
    let logged = if changed.is_empty() || change == Change::Delete { &changed } else { names };
    change.propagate(call.db, key, None, logged);
    Ok(())
}

fn hsetex(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    let timed = Timed::parse(call, key, args)?;
    let (change, must_exist) = (Change::of(call, timed.time), timed.fields_must_exist);
    let (pairs, _) = timed.fields.as_chunks();
    let names = pairs.iter().map(|[name, _]| *name);

    let mut hash = call.db.write_or_create::<Hash>(key, call.encodings)?;
    if timed.key_must_exist.is_some_and(|must_exist| must_exist == hash.is_new()) {
        return call.reply.send(false);
    }
    let change = change?;
    if must_exist.is_some_and(|must| names.clone().any(|name| hash.get(name).is_some() != must)) {
        return call.reply.send(false);
    }
    if change == Some(Change::Delete) && call.encodings.compat.has(feature::VALKEY_FIELD_COMMANDS) {
        // Valkey does not first set the fields that it is about to delete.
        let deleted: Changed = names.filter(|name| hash.remove(name)).collect();
        hash.changed_fields("hdel", deleted.iter().copied());
        deleted.iter().for_each(|name| hash.propagate("HDEL", |words| _ = words.add(name)));
        return call.reply.send(true);
    }
    hash.make_room(timed.fields.iter().copied(), call.encodings);
    if change.is_some() {
        hash.allow_deadlines(call.encodings);
    }
    for [name, value] in pairs {
        hash.set(name, value, call.encodings);
        if !timed.has_alternative {
            change.unwrap_or(Change::Clear).apply(&mut hash, name, call.encodings);
        }
    }
    hash.changed_fields("hset", names.clone());
    if let Some(change) = change {
        hash.changed_fields(change.event(), names.clone());
    }
    match change {
        Some(Change::Set(deadline)) => hash.propagate("HSETEX", |words| {
            words.all(must_exist.map(|must_exist| if must_exist { "FXX" } else { "FNX" }));
            words.add("PXAT").int(deadline).add("FIELDS").int(pairs.len() as i64).all(timed.fields);
        }),
        Some(_) => names.for_each(|name| hash.propagate("HDEL", |words| _ = words.add(name))),
        None => {}
    }
    call.reply.send(true)
}
