//! Strings as numbers.

use crate::commands::prelude::*;
use crate::commands::time::Unit;
use crate::keyspace::Slot;
use crate::types::number::LongDouble;
use crate::types::{NewValue, string};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("incr", |call, mut args| add(call, args.next()?, 1)),
    Command::new("decr", |call, mut args| add(call, args.next()?, -1)),
    Command::new("incrby", |call, mut args| add(call, args.next()?, args.int()?)),
    Command::new("decrby", decrby),
    Command::new("incrbyfloat", incrbyfloat),
    Command::new("increx", increx),
];

#[inline]
fn stored_int(slot: &Slot) -> Outcome<i64> {
    slot.string()?.map_or(Some(0), Element::as_int).ok_or(Error::NOT_AN_INTEGER)
}

fn stored_float(slot: &Slot) -> Outcome<LongDouble> {
    let value =
        slot.string()?.map_or(Some(LongDouble::ZERO), |value| LongDouble::parse(&value.text()));
    value.ok_or(Error::NOT_A_FLOAT)
}

#[inline]
fn add(call: &mut Call, key: &[u8], increment: i64) -> Outcome {
    let mut slot = call.db.slot(key);
    let sum = stored_int(&slot)?.checked_add(increment).ok_or(Error::OVERFLOW)?;
    slot.put(NewValue::Int(sum), Expiry::Keep);
    slot.changed(Class::String, "incrby");
    call.reply.send(sum)
}

fn decrby(call: &mut Call, mut args: Args) -> Outcome {
    let (key, decrement) = (args.next()?, args.int()?);
    add(call, key, decrement.checked_neg().ok_or(Error::new("ERR decrement would overflow"))?)
}

fn incrbyfloat(call: &mut Call, mut args: Args) -> Outcome {
    let [key, increment] = args.take()?;
    let mut slot = call.db.slot(key);
    let (value, increment) =
        (stored_float(&slot)?, LongDouble::parse(increment).ok_or(Error::NOT_A_FLOAT)?);
    let sum = value.checked_add(increment).ok_or(Error::NOT_FINITE)?.to_text();
    slot.put(string::text(sum.as_bytes()), Expiry::Keep);
    slot.changed(Class::String, "incrbyfloat");
    // Another machine's arithmetic could round otherwise.
    slot.propagate("SET", |words| _ = words.add(&sum).add("KEEPTTL"));
    call.reply.send(sum)
}

/// `INCREX`'s options. None may be repeated.
#[derive(Default)]
struct Bounded<'a> {
    by_int: Option<i64>,
    by_float: Option<LongDouble>,
    lower: Option<&'a [u8]>,
    upper: Option<&'a [u8]>,
    saturate: bool,
    time: Option<(Unit, &'a [u8])>,
    persist: bool,
    /// `ENX`: the deadline is only for a key that has none.
    keeps_deadline: bool,
}

impl<'a> Bounded<'a> {
    fn parse(mut args: Args<'a>) -> Outcome<Self> {
        let mut options = Self::default();
        while let Some(option) = args.keyword() {
            let has_increment = options.by_int.is_some() || options.by_float.is_some();
            let has_expiry = options.time.is_some() || options.persist;
            match (&*option, Unit::named(&option)) {
                (_, Some(unit)) if !has_expiry => options.time = Some((unit, args.next()?)),
                ("BYINT", _) if !has_increment => {
                    options.by_int = Some(named_int("Increment", args.next()?)?)
                }
                ("BYFLOAT", _) if !has_increment => {
                    let increment = Some(named_float("Increment", args.next()?)?)
                        .filter(|float| float.is_finite());
                    options.by_float = Some(
                        increment.ok_or(Error::new("ERR BYFLOAT increment cannot be Infinity"))?,
                    );
                }
                ("LBOUND", _) if options.lower.is_none() => options.lower = Some(args.next()?),
                ("UBOUND", _) if options.upper.is_none() => options.upper = Some(args.next()?),
                ("SATURATE", _) if !options.saturate => options.saturate = true,
                ("PERSIST", _) if !has_expiry && !options.keeps_deadline => options.persist = true,
                ("ENX", _) if !options.keeps_deadline && !options.persist => {
                    options.keeps_deadline = true
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }

    fn bounds<N: PartialOrd>(
        &self,
        widest: (N, N),
        parse: fn(&str, &[u8]) -> Outcome<N>,
    ) -> Outcome<(N, N)> {
        let lower = self.lower.map_or(Ok(widest.0), |lower| parse("LBOUND", lower))?;
        let upper = self.upper.map_or(Ok(widest.1), |upper| parse("UBOUND", upper))?;
        if lower > upper {
            return Err(Error::new("ERR LBOUND can't be greater than UBOUND"));
        }
        if self.keeps_deadline && self.time.is_none() {
            return Err(Error::new("ERR ENX flag requires an expiration"));
        }
        Ok((lower, upper))
    }

    fn deadline(&self, call: &Call) -> Outcome<Option<i64>> {
        self.time.map(|(unit, amount)| call.positive_deadline(unit, amount)).transpose()
    }

    /// The value to store for `sum`, if any.
    fn fit<N: PartialOrd>(&self, sum: N, (lower, upper): (N, N)) -> Option<N> {
        match sum {
            _ if sum < lower => self.saturate.then_some(lower),
            _ if sum > upper => self.saturate.then_some(upper),
            _ => Some(sum),
        }
    }

    fn store(&self, mut slot: Slot, number: Element, deadline: Option<i64>) {
        let (value, event) = match number {
            Element::Int(int) => (NewValue::Int(int), "incrby"),
            Element::Bytes(text) => (string::text(text), "incrbyfloat"),
        };
        let has_deadline = slot.entry().is_some_and(|entry| entry.deadline().is_some());
        let deadline = deadline.filter(|_| !(self.keeps_deadline && has_deadline));
        if deadline.is_none_or(|deadline| !slot.has_passed(deadline)) {
            slot.put(value, Expiry::Keep);
            slot.changed(Class::String, event);
            slot.propagate("SET", |words| {
                words.add(&*number.text());
                match deadline {
                    Some(deadline) => words.add("PXAT").int(deadline),
                    None => words.all((!self.persist).then_some("KEEPTTL")),
                };
            });
        }
        if let Some(deadline) = deadline {
            slot.expire_at(deadline);
        } else if self.persist {
            slot.persist();
        }
    }
}

fn named_int(name: &str, text: &[u8]) -> Outcome<i64> {
    text.int().map_err(|_| format!("ERR {name} is not an integer or out of range").into())
}

fn named_float(name: &str, text: &[u8]) -> Outcome<LongDouble> {
    LongDouble::parse(text).ok_or_else(|| format!("ERR {name} is not a valid float").into())
}

/// Replies with the value and with how much of the increment was applied.
fn increx(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    let options = Bounded::parse(args)?;
    match options.by_float {
        Some(increment) => increx_float(call, key, increment, &options),
        None => increx_int(call, key, options.by_int.unwrap_or(1), &options),
    }
}

fn increx_int(call: &mut Call, key: &[u8], increment: i64, options: &Bounded) -> Outcome {
    let (lower, upper) = options.bounds((i64::MIN, i64::MAX), named_int)?;
    let deadline = options.deadline(call)?;
    let slot = call.db.slot(key);
    let old = stored_int(&slot)?;
    let sum = i128::from(old) + i128::from(increment);
    let Some(new) = options.fit(sum, (lower.into(), upper.into())).map(|new| new as i64) else {
        return call.reply.send((old, 0i64));
    };
    let applied = new.checked_sub(old).ok_or(Error::new("ERR applied increment would overflow"))?;
    options.store(slot, Element::Int(new), deadline);
    call.reply.send((new, applied))
}

fn increx_float(call: &mut Call, key: &[u8], increment: LongDouble, options: &Bounded) -> Outcome {
    let bounds =
        options.bounds((LongDouble::largest().negated(), LongDouble::largest()), named_float)?;
    let deadline = options.deadline(call)?;
    let slot = call.db.slot(key);
    let old = Some(stored_float(&slot)?).filter(|old| old.is_finite());
    let old = old.ok_or(Error::new("ERR value cannot be Infinity"))?;
    let new = options.fit(old.plus(increment), bounds);
    let applied = new.unwrap_or(old).checked_add(old.negated());
    let applied = applied.ok_or(Error::new("ERR applied increment would be Infinity"))?.to_text();
    let text = new.unwrap_or(old).to_text();
    if new.is_some() {
        options.store(slot, Element::Bytes(text.as_bytes()), deadline);
    }
    call.reply.array(2);
    call.reply.spelled_double(&text);
    call.reply.spelled_double(&applied);
    Ok(())
}
