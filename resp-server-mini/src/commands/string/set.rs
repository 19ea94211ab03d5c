//! Writing whole strings.

use super::condition::Comparison;
use crate::commands::Keyword;
use crate::commands::prelude::*;
use crate::commands::time::Unit;
use crate::keyspace::Slot;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("set", set).found_keys(key_of_set),
    Command::new("setnx", setnx),
    Command::new("setex", |call, args| setex(call, args, Unit::Ex)),
    Command::new("psetex", |call, args| setex(call, args, Unit::Px)),
    Command::new("getset", getset),
    Command::new("mset", mset),
    Command::new("msetnx", msetnx),
    Command::new("msetex", msetex),
];

/// Only with `GET` does it take the right to read.
fn key_of_set(spec: &Spec, request: &[&[u8]]) -> Keys {
    let options = || request.iter().skip(3).map(|word| Keyword::new(word));
    let compares = |option: Keyword| Comparison::named(&option).is_some();
    let usage = if options().any(|option| &*option == "GET") {
        Usage::READ_AND_CHANGE
    } else if options().any(compares) && spec.has_option("IFNE") {
        Usage::CHANGE
    } else {
        Usage::OVERWRITE
    };
    Keys::from_slice(&[usage.at(1)])
}

/// The options of `SET` and `MSETEX`. Each may be repeated, but not mixed with its rivals.
#[derive(Default)]
struct Options<'a> {
    /// `NX` or `XX`.
    must_exist: Option<bool>,
    comparison: Option<(Comparison, &'a [u8])>,
    get: bool,
    keep_ttl: bool,
    time: Option<(Unit, &'a [u8])>,
}

impl<'a> Options<'a> {
    #[inline]
    fn parse(call: &Call, mut args: Args<'a>) -> Outcome<Self> {
        let (mut options, is_set) = (Self::default(), call.spec.name == "set");
        let is_exclusive = call.has(feature::EXCLUSIVE_CONDITIONS);
        while let Some(option) = args.keyword() {
            let comparison = Comparison::named(&option).filter(|_| call.spec.has_option(&option));
            let is_compatible = match (&*option, Unit::named(&option), comparison) {
                (_, Some(unit), _) => {
                    let earlier = options.time.replace((unit, args.next()?));
                    !options.keep_ttl && earlier.is_none_or(|(earlier, _)| earlier == unit)
                }
                (_, _, Some(comparison)) => {
                    let earlier = options.comparison.replace((comparison, args.next()?));
                    options.must_exist.is_none()
                        && earlier.is_none_or(|(earlier, _)| earlier == comparison && !is_exclusive)
                }
                ("NX" | "XX", ..) if is_exclusive && options.comparison.is_some() => false,
                ("NX", ..) => options.must_exist.replace(false) != Some(true),
                ("XX", ..) => options.must_exist.replace(true) != Some(false),
                ("GET", ..) => {
                    options.get = true;
                    is_set
                }
                ("KEEPTTL", ..) => {
                    options.keep_ttl = true;
                    options.time.is_none()
                }
                _ => false,
            };
            let came_later = options.get
                && options.must_exist == Some(false)
                && !call.has(feature::SET_NX_WITH_GET);
            if !is_compatible || came_later {
                return Err(Error::SYNTAX);
            }
        }
        Ok(options)
    }

    #[inline]
    fn expiry(&self, call: &Call) -> Outcome<Expiry> {
        Ok(match self.time {
            Some((unit, amount)) => Expiry::At(call.positive_deadline(unit, amount)?),
            None if self.keep_ttl => Expiry::Keep,
            None => Expiry::Never,
        })
    }

    #[inline]
    fn allows(&self, slot: &Slot) -> Outcome<bool> {
        if self.must_exist.is_some_and(|must_exist| must_exist != slot.exists()) {
            return Ok(false);
        }
        self.comparison
            .map_or(Ok(true), |(comparison, operand)| comparison.holds(slot.string()?, operand))
    }
}

#[inline]
fn store(slot: &mut Slot, value: &[u8], expiry: Expiry) {
    slot.overwrite(slot.new_string(value), expiry);
    slot.changed(Class::String, "set");
    if matches!(expiry, Expiry::At(_)) {
        slot.announce(Class::Generic, "expire");
    }
}

/// Logs a `SET` with these of the caller's options but for `GET`, and with any new deadline.
fn propagate_set(slot: &mut Slot, value: &[u8], mut options: Args, expiry: Expiry) {
    slot.propagate("SET", |words| {
        words.add(value);
        while let Some(option) = options.keyword() {
            if Comparison::named(&option).is_some() {
                words.add(option.sent).all(options.optional());
            } else if &*option != "GET" {
                words.add(option.sent);
            }
        }
        if let Expiry::At(deadline) = expiry {
            words.add("PXAT").int(deadline);
        }
    });
}

fn set(call: &mut Call, mut args: Args) -> Outcome {
    let [key, value] = args.take()?;
    let options = Options::parse(call, args)?;
    let expiry = options.expiry(call)?;
    let is_over = matches!(expiry, Expiry::At(at) if call.db.has_passed(at))
        && call.has(feature::SET_DELETES_IF_OVER);

    let mut slot = call.db.slot(key);
    if options.get {
        slot = slot.counted();
        call.reply.put(slot.whole_string()?);
        call.reply.make_room(0)?;
    }
    if options.comparison.is_some() && slot.exists() && !options.get {
        slot = slot.counted();
    }
    let is_allowed = options.allows(&slot)?;
    if is_allowed && is_over {
        if slot.delete() {
            slot.propagate("DEL", |_| {});
        }
    } else if is_allowed {
        store(&mut slot, value, expiry);
        if options.time.map_or(options.get, |(unit, _)| unit != Unit::PxAt) {
            let conditions = if options.time.is_some() { Args::new(&[]) } else { args };
            propagate_set(&mut slot, value, conditions, expiry);
        }
    }
    match (options.get, is_allowed) {
        (true, _) => Ok(()),
        (false, true) => call.reply.ok(),
        (false, false) => call.reply.null(),
    }
}

fn setnx(call: &mut Call, mut args: Args) -> Outcome {
    let [key, value] = args.take()?;
    let mut slot = call.db.slot(key);
    let is_new = !slot.exists();
    if is_new {
        store(&mut slot, value, Expiry::Never);
    }
    call.reply.send(is_new)
}

fn setex(call: &mut Call, mut args: Args, unit: Unit) -> Outcome {
    let [key, amount, value] = args.take()?;
    let expiry = Expiry::At(call.positive_deadline(unit, amount)?);
    let mut slot = call.db.slot(key);
    store(&mut slot, value, expiry);
    propagate_set(&mut slot, value, args, expiry);
    call.reply.ok()
}

fn getset(call: &mut Call, mut args: Args) -> Outcome {
    let [key, value] = args.take()?;
    let mut slot = call.db.slot(key).counted();
    call.reply.put(slot.whole_string()?);
    call.reply.make_room(0)?;
    store(&mut slot, value, Expiry::Never);
    slot.propagate("SET", |words| _ = words.add(value));
    Ok(())
}

/// Writes all the pairs or, if a key's existence is not as it must be, none.
fn store_all(
    call: &mut Call,
    pairs: &[[&[u8]; 2]],
    must_exist: Option<bool>,
    expiry: Expiry,
) -> bool {
    let is_allowed = must_exist.is_none_or(|must_exist| {
        pairs.iter().all(|[key, _]| call.db.slot(key).exists() == must_exist)
    });
    for [key, value] in pairs.iter().filter(|_| is_allowed) {
        let mut slot = call.db.slot(key);
        slot.overwrite(slot.new_string(value), expiry);
        // The events come in the other order than those of `SET`.
        if matches!(expiry, Expiry::At(_)) {
            slot.announce(Class::Generic, "expire");
        }
        slot.changed(Class::String, "set");
    }
    is_allowed
}

fn mset(call: &mut Call, args: Args) -> Outcome {
    let pairs = args.pairs().ok_or_else(|| call.wrong_arity())?;
    store_all(call, pairs, None, Expiry::Never);
    call.reply.ok()
}

fn msetnx(call: &mut Call, args: Args) -> Outcome {
    let pairs = args.pairs().ok_or_else(|| call.wrong_arity())?;
    let stored = store_all(call, pairs, Some(false), Expiry::Never);
    call.reply.send(stored)
}

fn msetex(call: &mut Call, mut args: Args) -> Outcome {
    let count =
        args.next()?.int_within_or(1..=i32::MAX.into(), Error::new("ERR invalid numkeys value"))?;
    let pairs = args
        .several(count as usize * 2)
        .ok_or(Error::new("ERR wrong number of key-value pairs"))?;
    let options = Options::parse(call, args)?;
    let expiry = options.expiry(call)?;
    let stored = store_all(call, pairs.as_chunks().0, options.must_exist, expiry);
    if let (true, Expiry::At(deadline), Some((Unit::Ex | Unit::Px, _))) =
        (stored, expiry, options.time)
    {
        let condition = options.must_exist.map(|must_exist| if must_exist { "XX" } else { "NX" });
        call.db.propagate(|words| {
            words.add("MSETEX").int(count).all(pairs).add("PXAT").int(deadline).all(condition);
        });
    }
    call.reply.send(stored)
}
