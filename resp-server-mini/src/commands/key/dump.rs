//! A key's value as bytes that any Redis takes back.

use crate::commands::prelude::*;
use crate::rdb::{self, Refusal, Usage};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("dump", dump),
    Command::new("restore", restore),
    // What `MIGRATE` sends within a cluster.
    Command::new("restore-asking", restore),
];

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::new(match refusal {
            Refusal::VersionOrChecksum => "ERR DUMP payload version or checksum are wrong",
            Refusal::Malformed => "ERR Bad data format",
        })
    }
}

fn dump(call: &mut Call, mut args: Args) -> Outcome {
    let payload = call.db.lookup(args.next()?).map(|entry| rdb::dump(entry, call.encodings.compat));
    call.reply.send(payload.as_deref())
}

#[derive(Default)]
struct Options {
    may_replace: bool,
    is_absolute: bool,
    usage: Usage,
}

impl Options {
    fn parse(mut args: Args) -> Outcome<Self> {
        const BAD_IDLE_TIME: Error = Error::new("ERR Invalid IDLETIME value, must be >= 0");
        const BAD_FREQUENCY: Error = Error::new("ERR Invalid FREQ value, must be >= 0 and <= 255");
        let mut options = Self::default();
        while let Some(option) = args.keyword() {
            let Usage { idle_seconds, frequency } = &mut options.usage;
            match &*option {
                "REPLACE" => options.may_replace = true,
                "ABSTTL" => options.is_absolute = true,
                "IDLETIME" if frequency.is_none() => {
                    *idle_seconds = Some(args.int()?.try_into().or(Err(BAD_IDLE_TIME))?);
                }
                "FREQ" if idle_seconds.is_none() => {
                    *frequency = Some(args.int()?.try_into().or(Err(BAD_FREQUENCY))?);
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }
}

fn restore(call: &mut Call, mut args: Args) -> Outcome {
    let [key, ttl, payload] = args.take()?;
    let options = Options::parse(args)?;
    if call.db.slot(key).exists() && !options.may_replace {
        return Err(Error::new("BUSYKEY Target key name already exists."));
    }
    let now = call.db.now();
    let deadline = match ttl.int()? {
        ..0 => return Err(Error::new("ERR Invalid TTL value, must be >= 0")),
        0 => None,
        deadline if options.is_absolute => Some(deadline),
        // In Redis too, a deadline that overflows lies in the past.
        millis => Some(now.wrapping_add(millis)),
    };
    let mut entry = rdb::restore(payload, key, call.encodings)?;
    entry.set_deadline(deadline);
    entry.set_access(options.usage.word(call.db));

    if deadline.is_some_and(|deadline| call.db.has_passed(deadline)) {
        call.db.stats.expired_keys += u64::from(call.has(feature::RESTORE_COUNTS_EXPIRY));
        if call.db.quiet_slot(key).delete() {
            call.db.propagate_removal(key, Removal::Incidental);
        }
    } else {
        let mut slot = call.db.quiet_slot(key);
        let replaced = slot.insert(entry);
        slot.changed(Class::Generic, "restore");
        slot.announce_overwriting(replaced);
        if let Some(deadline) = deadline.filter(|_| !options.is_absolute) {
            slot.propagate("RESTORE", |words| {
                words.int(deadline).add(payload).all(args.rest()).add("ABSTTL");
            });
        }
    }
    call.reply.ok()
}
