//! The options of the commands that give fields deadlines. Redis 7.4, Redis 8.8 and Valkey each
//! have a grammar of their own.

use super::fields::{self, AmongOptions};
use crate::commands::prelude::*;
use crate::commands::time::Unit;

/// Redis keeps a field's deadline in 46 bits.
const LAST_DEADLINE: i64 = (1 << 46) - 1;

/// A time as it was sent.
pub(super) type Time<'a> = (Unit, &'a [u8]);

pub(super) fn deadline(call: &Call, (unit, amount): Time) -> Outcome<i64> {
    let amount = amount.int()?;
    if amount < 0 {
        return Err(Error::new("ERR invalid expire time, must be >= 0"));
    }
    let last = if call.has(feature::VALKEY_FIELD_COMMANDS) { i64::MAX } else { LAST_DEADLINE };
    let deadline = unit.deadline(amount, call.db.now());
    deadline.filter(|&deadline| deadline <= last).ok_or_else(|| call.invalid_expire_time())
}

pub(super) const CONDITIONS: [&str; 4] = ["NX", "XX", "GT", "LT"];

/// The arguments of `HEXPIRE` after the time.
pub(super) struct Conditional<'a> {
    pub(super) fields: &'a [&'a [u8]],
    /// Which of [`CONDITIONS`] are given.
    pub(super) conditions: [bool; 4],
}

impl<'a> Conditional<'a> {
    pub(super) fn parse(call: &Call, mut args: Args<'a>) -> Outcome<Self> {
        const FIELDS: AmongOptions = AmongOptions {
            width: 1,
            shortest: 2,
            cut_short: Error::new("ERR FIELDS requires at least numfields and one field argument"),
            bad_count: Error::new("ERR Parameter `numFields` should be greater than 0"),
        };
        let is_valkey = call.has(feature::VALKEY_FIELD_COMMANDS);
        let mut conditions = [false; 4];
        let mut take = |option: &str| {
            let position = CONDITIONS.iter().position(|&name| name == option);
            position.inspect(|&position| conditions[position] = true).is_some()
        };
        let fields = if call.has(feature::FIELDS_AMONG_OPTIONS) {
            FIELDS.read(args, |option, _| Ok(take(option)))?
        } else if is_valkey {
            while let Some(option) = args.keyword().filter(|option| &**option != "FIELDS") {
                let unknown = || Error::quoting("ERR Unsupported option ", option.sent, "");
                take(&option).then_some(()).ok_or_else(unknown)?;
            }
            fields::counted(args, 1)?
        } else {
            CONDITIONS.into_iter().find(|name| args.flag(name)).map(take);
            fields::last(args)?
        };
        let [nx, xx, gt, lt] = conditions;
        if u8::from(nx) + u8::from(gt) + u8::from(lt) + u8::from(xx && (nx || !is_valkey)) > 1 {
            return Err(Error::new("ERR Multiple condition flags specified"));
        }
        Ok(Self { fields, conditions })
    }
}

/// The arguments of `HGETEX` and `HSETEX` after the key.
#[derive(Default)]
pub(super) struct Timed<'a> {
    pub(super) fields: &'a [&'a [u8]],
    /// `EX` or one of its kin.
    pub(super) time: Option<Time<'a>>,
    /// Whether the command's alternative to those was given: `PERSIST` or `KEEPTTL`.
    pub(super) has_alternative: bool,
    /// `FXX` or `FNX`.
    pub(super) fields_must_exist: Option<bool>,
    /// Valkey's `XX` or `NX`.
    pub(super) key_must_exist: Option<bool>,
}

impl<'a> Timed<'a> {
    pub(super) fn parse(call: &Call, key: &[u8], mut args: Args<'a>) -> Outcome<Self> {
        let (mut timed, width) = (Self::default(), if call.spec.name == "hsetex" { 2 } else { 1 });
        if call.has(feature::VALKEY_FIELD_COMMANDS) {
            // The options end at the first `FIELDS`, even where the key or a time is due.
            if key.eq_ignore_ascii_case(b"FIELDS") {
                return Ok(Self { fields: fields::counted(args, width)?, ..timed });
            }
            let end = args.rest().iter().position(|word| word.eq_ignore_ascii_case(b"FIELDS"));
            let mut options = Args::new(end.and_then(|end| args.several(end)).unwrap_or_default());
            while let Some(option) = options.keyword() {
                timed.take(call, &option, &mut options)?.then_some(()).ok_or(Error::SYNTAX)?;
            }
            let rest = args.rest().get(1..).filter(|_| end.is_some()).unwrap_or_default();
            return Ok(Self { fields: fields::counted(Args::new(rest), width)?, ..timed });
        }
        let bad_count = Error::new("ERR invalid number of fields");
        let syntax = AmongOptions { width, shortest: 1, cut_short: call.wrong_arity(), bad_count };
        let fields = syntax.read(args, |option, args| timed.take(call, option, args))?;
        Ok(Self { fields, ..timed })
    }

    /// Takes one option, and says whether it is one. Valkey lets an option be repeated.
    fn take(&mut self, call: &Call, option: &str, args: &mut Args<'a>) -> Outcome<bool> {
        let may_repeat = call.has(feature::VALKEY_FIELD_COMMANDS);
        let choose = |choice: &mut Option<bool>, names: &str| {
            let must_exist = option.ends_with("XX");
            match choice.replace(must_exist) {
                Some(earlier) if earlier != must_exist || !may_repeat => Err(only_one_of(names)),
                _ => Ok(true),
            }
        };
        let alternative = if call.spec.name == "hsetex" { "KEEPTTL" } else { "PERSIST" };
        let unit = match (option, Unit::named(option)) {
            ("FNX" | "FXX", _) if call.spec.has_option(option) => {
                return choose(&mut self.fields_must_exist, "FXX or FNX");
            }
            ("NX" | "XX", _) if call.spec.has_option(option) => {
                return choose(&mut self.key_must_exist, "XX or NX");
            }
            (_, None) if option != alternative => return Ok(false),
            (_, unit) => unit,
        };
        let is_repeat = self.time.map(|(earlier, _)| earlier) == unit;
        if (self.time.is_some() || self.has_alternative) && !(may_repeat && is_repeat) {
            return Err(only_one_of(&format!("EX, PX, EXAT, PXAT or {alternative}")));
        }
        let Some(unit) = unit else {
            self.has_alternative = true;
            return Ok(true);
        };
        let time = (unit, args.optional().ok_or(Error::new("ERR missing expire time"))?);
        // Valkey reads only the last time, and that later.
        if !may_repeat {
            deadline(call, time)?;
        }
        self.time = Some(time);
        Ok(true)
    }
}

fn only_one_of(names: &str) -> Error {
    format!("ERR Only one of {names} arguments can be specified").into()
}
