//! Adding members and changing their scores.

use smallvec::SmallVec;

use crate::commands::prelude::*;
use crate::types::sorted_set::SortedSet;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("zadd", |call, args| zadd(call, args, false)),
    Command::new("zincrby", |call, args| zadd(call, args, true)),
];

#[derive(Clone, Copy, Default)]
pub(in crate::commands) struct Options {
    /// `NX`
    pub(in crate::commands) only_new: bool,
    /// `XX`
    pub(in crate::commands) only_existing: bool,
    /// `CH`
    pub(in crate::commands) counts_updates: bool,
    /// `GT`
    only_higher: bool,
    /// `LT`
    only_lower: bool,
    /// `INCR`
    increments: bool,
}

impl Options {
    /// Takes the next argument if it is one of the options that `GEOADD` has too.
    pub(in crate::commands) fn read_common(&mut self, args: &mut Args) -> bool {
        take_flag(args, "NX", &mut self.only_new)
            || take_flag(args, "XX", &mut self.only_existing)
            || take_flag(args, "CH", &mut self.counts_updates)
    }

    #[inline]
    fn read(&mut self, args: &mut Args) -> bool {
        self.read_common(args)
            || take_flag(args, "GT", &mut self.only_higher)
            || take_flag(args, "LT", &mut self.only_lower)
            || take_flag(args, "INCR", &mut self.increments)
    }

    #[inline]
    fn check(self, pairs: usize) -> Outcome {
        let rivals = [self.only_new, self.only_higher, self.only_lower];
        let complaint = if self.only_new && self.only_existing {
            "ERR XX and NX options at the same time are not compatible"
        } else if rivals.into_iter().filter(|&is_given| is_given).count() > 1 {
            "ERR GT, LT, and/or NX options at the same time are not compatible"
        } else if self.increments && pairs > 1 {
            "ERR INCR option supports a single increment-element pair"
        } else {
            return Ok(());
        };
        Err(Error::new(complaint))
    }

    /// The score that a member is to have, unless an option holds it back. It may be NaN.
    #[inline]
    fn new_score(self, old: Option<f64>, given: f64) -> Option<f64> {
        let Some(old) = old else { return (!self.only_existing).then_some(given) };
        let new = if self.increments { old + given } else { given };
        let is_held =
            self.only_new || (self.only_higher && new <= old) || (self.only_lower && new >= old);
        (!is_held).then_some(new)
    }
}

#[inline]
fn take_flag(args: &mut Args, name: &str, flag: &mut bool) -> bool {
    let is_next = args.flag(name);
    *flag |= is_next;
    is_next
}

#[inline]
fn zadd(call: &mut Call, mut args: Args, increments: bool) -> Outcome {
    let key = args.next()?;
    let mut options = Options { increments, ..Options::default() };
    while options.read(&mut args) {}
    let pairs = args.pairs().filter(|pairs| !pairs.is_empty()).ok_or(Error::SYNTAX)?;
    options.check(pairs.len())?;
    let mut scored = SmallVec::<[_; 4]>::with_capacity(pairs.len());
    for &[score, member] in pairs {
        scored.push((member, score.double(call.encodings.compat)?));
    }
    add_all(call, key, &scored, options)
}

/// The rest of `ZADD`, reply included, once its arguments are read.
#[inline]
pub(in crate::commands) fn add_all(
    call: &mut Call,
    key: &[u8],
    scored: &[(&[u8], f64)],
    options: Options,
) -> Outcome {
    let mut writer = call.db.write_or_create::<SortedSet>(key, call.encodings)?;
    let set = &mut *writer;
    set.reserve(scored.iter().map(|(member, _)| member.len()), call.encodings);
    let (mut added, mut updated, mut last_score) = (0usize, 0, None);
    for &(member, given) in scored {
        set.update(member, call.encodings, |old| {
            last_score = options.new_score(old, given);
            let new = last_score.filter(|&new| !new.is_nan() && Some(new) != old)?;
            *(if old.is_some() { &mut updated } else { &mut added }) += 1;
            Some(new)
        });
    }
    if added + updated > 0 {
        writer.changed_elements(if options.increments { "zincr" } else { "zadd" }, added + updated);
    }
    if !options.increments {
        call.reply.send(if options.counts_updates { added + updated } else { added })
    } else if last_score.is_some_and(f64::is_nan) {
        Err(Error::new("ERR resulting score is not a number (NaN)"))
    } else {
        call.reply.send(last_score)
    }
}
