//! Changing numbers, strings and booleans in place.

use super::edit::Edit;
use super::get::write_resp;
use super::{NOT_A_STRING, ROOT, operand, write};
use crate::commands::prelude::*;
use crate::types::json::Json;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("json.numincrby", |call, args| {
        calculate(call, args, i64::checked_add, |a, b| a + b)
    }),
    Command::new("json.nummultby", |call, args| {
        calculate(call, args, i64::checked_mul, |a, b| a * b)
    }),
    Command::new("json.numpowby", |call, args| {
        calculate(call, args, |base, power| base.checked_pow(power.try_into().ok()?), f64::powf)
    }),
    Command::new("json.strappend", strappend),
    Command::new("json.toggle", toggle),
];

/// Two integers give an integer, and any other two numbers a float.
fn calculate(
    call: &mut Call,
    mut args: Args,
    of_ints: fn(i64, i64) -> Option<i64>,
    of_floats: fn(f64, f64) -> f64,
) -> Outcome {
    let [key, path, other] = args.take()?;
    let other = operand(other);
    let edit = Edit { document: write(call.db, key)?, path, event: call.spec.name, growth: 0 };
    let change = |value: &mut Json, _| {
        let Some(old) = value.as_f64() else { return Ok(None) };
        *value = match (&*value, other.as_ref().map_err(Error::clone)?) {
            (&Json::Int(a), &Json::Int(b)) => {
                Json::Int(of_ints(a, b).ok_or(Error::new("ERR numeric overflow"))?)
            }
            (_, other) => {
                let new = of_floats(old, other.as_f64().ok_or(Error::new("bad input number"))?);
                let new = Some(new).filter(|new| new.is_finite());
                Json::Float(new.ok_or(Error::new("ERR result is not a number"))?)
            }
        };
        Ok(Some(value.clone()))
    };
    let results = edit.apply(change, |_| true)?;
    if results.is_legacy && !call.reply.is_resp3() {
        let none = Error::new("ERR Path does not exist or does not contains a number");
        return call.reply.send(results.last(none)?.to_text());
    }
    let numbers = Vec::from_iter(results.all.into_iter().map(Option::unwrap_or_default));
    if !call.reply.is_resp3() {
        return call.reply.send(Json::array(numbers).to_text());
    }
    call.reply.array(numbers.len());
    numbers.iter().try_for_each(|number| write_resp(number, call.reply))
}

fn strappend(call: &mut Call, mut args: Args) -> Outcome {
    let key = args.next()?;
    let [path, text] = if args.len() == 1 { [ROOT, args.next()?] } else { args.take()? };
    let (suffix, max_len) = (operand(text), call.max_string_len);
    let edit =
        Edit { document: write(call.db, key)?, path, event: call.spec.name, growth: text.len() };
    let change = |value: &mut Json, _| {
        let Json::String(text) = value else { return Ok(None) };
        let suffix = suffix.as_ref().map_err(Error::clone)?.as_string().ok_or(NOT_A_STRING)?;
        if text.len() + suffix.len() > max_len {
            return Err(Error::new("ERR string exceeds maximum allowed size (proto-max-bulk-len)"));
        }
        text.extend(suffix);
        Ok(Some(text.len()))
    };
    edit.apply(change, |_| true)?
        .send(call.reply, Error::new("ERR Path does not exist or not a string"))
}

fn toggle(call: &mut Call, mut args: Args) -> Outcome {
    let [key, path] = args.take()?;
    let edit = Edit { document: write(call.db, key)?, path, event: call.spec.name, growth: 0 };
    let change = |value: &mut Json, _| {
        let Json::Bool(truth) = value else { return Ok(None) };
        *truth = !*truth;
        Ok(Some(*truth))
    };
    let results = edit.apply(change, |_| true)?;
    if !results.is_legacy {
        return call.reply.list(results.all);
    }
    call.reply.send(results.last(Error::new("ERR Path does not exist or not a bool"))?.to_string())
}
