//! Integers of any width, at any bit of a string.

use super::{bit, bit_offset, set_bit};
use crate::commands::prelude::*;

pub(super) const COMMANDS: &[Command] =
    &[Command::new("bitfield", bitfield).found_keys(key), Command::new("bitfield_ro", bitfield)];

/// With nothing but `GET`s it only takes the right to read.
fn key(_: &Spec, request: &[&[u8]]) -> Keys {
    let mut args = Args::new(request.get(2..).unwrap_or_default());
    let mut usage = Usage::READ;
    while let Some(action) = args.keyword() {
        match &*action {
            "GET" if args.several(2).is_some() => {}
            "OVERFLOW" if args.optional().is_some() => {}
            _ => usage = Usage::READ_AND_CHANGE,
        }
    }
    Keys::from_slice(&[usage.at(1)])
}

#[derive(Clone, Copy)]
struct Field {
    is_signed: bool,
    width: u32,
    offset: usize,
}

#[derive(Clone, Copy)]
enum Overflow {
    Wrap,
    Saturate,
    Fail,
}

#[derive(Clone, Copy)]
enum Action {
    Get,
    Set(i64, Overflow),
    Add(i64, Overflow),
}

impl Field {
    fn parse(call: &Call, [kind, offset]: [&[u8]; 2]) -> Outcome<Self> {
        const BAD_TYPE: Error = Error::new(
            "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.",
        );
        let (is_signed, width) = match kind {
            [b'i', width @ ..] => (true, width.int_within_or(1..=64, BAD_TYPE)? as u32),
            [b'u', width @ ..] => (false, width.int_within_or(1..=63, BAD_TYPE)? as u32),
            _ => return Err(BAD_TYPE),
        };
        let offset = match offset {
            [b'#', index @ ..] => bit_offset(call, index, width)?,
            _ => bit_offset(call, offset, 1)?,
        };
        Ok(Self { is_signed, width, offset })
    }

    fn end(self) -> usize {
        self.offset + self.width as usize
    }

    fn wrap(self, value: i128) -> i64 {
        let (raised, spare) = (value << (128 - self.width), 128 - self.width);
        if self.is_signed {
            (raised >> spare) as i64
        } else {
            (raised.cast_unsigned() >> spare) as i64
        }
    }

    fn fit(self, value: i128, overflow: Overflow) -> Option<i64> {
        let values = 1i128 << self.width;
        let lowest = if self.is_signed { -values / 2 } else { 0 };
        let nearest = value.clamp(lowest, lowest + values - 1);
        match overflow {
            Overflow::Wrap => Some(self.wrap(value)),
            Overflow::Saturate => Some(nearest as i64),
            Overflow::Fail => (nearest == value).then_some(nearest as i64),
        }
    }

    /// What Redis makes of the value for a `SET`. An unsigned field takes it as unsigned, and a
    /// signed one saturates upward if the distance to its maximum does not fit in 64 bits.
    fn fit_new(self, value: i64, overflow: Overflow) -> Option<i64> {
        let highest = i64::MAX >> (64 - self.width);
        let is_far = self.width < 64 && highest.checked_sub(value).is_none();
        match overflow {
            _ if !self.is_signed => self.fit(value.cast_unsigned().into(), overflow),
            Overflow::Saturate if is_far => Some(highest),
            _ => self.fit(value.into(), overflow),
        }
    }

    fn read(self, bytes: &[u8]) -> i64 {
        self.wrap(
            (self.offset..self.end()).fold(0, |value, at| value << 1 | i128::from(bit(bytes, at))),
        )
    }

    fn write(self, bytes: &mut [u8], value: i64) {
        for at in self.offset..self.end() {
            set_bit(bytes, at, value >> (self.end() - 1 - at) & 1 == 1);
        }
    }
}

fn parse_steps(call: &Call, mut args: Args) -> Outcome<Vec<(Field, Action)>> {
    let (mut steps, mut overflow) = (Vec::new(), Overflow::Wrap);
    while let Some(option) = args.keyword() {
        match &*option {
            "GET" => steps.push((Field::parse(call, args.take()?)?, Action::Get)),
            "SET" | "INCRBY" => {
                let [kind, offset, value] = args.take()?;
                let action = if &*option == "SET" { Action::Set } else { Action::Add };
                steps.push((Field::parse(call, [kind, offset])?, action(value.int()?, overflow)));
            }
            "OVERFLOW" => {
                overflow = match &*args.keyword().ok_or(Error::SYNTAX)? {
                    "WRAP" => Overflow::Wrap,
                    "SAT" => Overflow::Saturate,
                    "FAIL" => Overflow::Fail,
                    _ => return Err(Error::new("ERR Invalid OVERFLOW type specified")),
                }
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    Ok(steps)
}

fn bitfield(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    let steps = parse_steps(call, args)?;
    let writes = steps.iter().filter(|(_, action)| !matches!(action, Action::Get));
    let Some(needed_len) = writes.map(|(field, _)| field.end().div_ceil(8)).max() else {
        let bytes = call.db.read_string(key)?.unwrap_or(Element::Bytes(b"")).text();
        return call.reply.list(steps.iter().map(|(field, _)| field.read(&bytes)));
    };
    if call.spec.name == "bitfield_ro" {
        return Err(Error::new("ERR BITFIELD_RO only supports the GET subcommand"));
    }

    let mut slot = call.db.slot(key);
    let grows = slot.string()?.is_none_or(|value| value.text().len() < needed_len);
    let bytes = slot.string_mut(needed_len)?;
    let mut has_changed = false;
    call.reply.array(steps.len());
    for (field, action) in steps {
        let old = field.read(bytes);
        let new = match action {
            Action::Get => None,
            Action::Set(value, overflow) => field.fit_new(value, overflow),
            Action::Add(increment, overflow) => {
                field.fit(i128::from(old) + i128::from(increment), overflow)
            }
        };
        if let Some(new) = new {
            field.write(bytes, new);
            has_changed |=
                grows || new != old || !call.encodings.compat.has(feature::UNCHANGED_BITS);
        }
        call.reply.put(match action {
            Action::Get => Some(old),
            Action::Set(..) => new.and(Some(old)),
            Action::Add(..) => new,
        });
    }
    if has_changed {
        slot.changed(Class::String, "setbit");
    } else if grows {
        // Every write has overflowed, but the string has been padded for them.
        slot.count_change();
    }
    Ok(())
}
