//! `XGROUP`: making and removing groups and their consumers.

use super::{OpenGroup, ids, no_group};
use crate::commands::Keyword;
use crate::commands::prelude::*;
use crate::keyspace::{Keyspace, Writer};
use crate::types::stream::{Id, Log, Progress, Stream};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("xgroup", malformed),
    Command::new("xgroup|create", create),
    Command::new("xgroup|createconsumer", create_consumer),
    Command::new("xgroup|delconsumer", delete_consumer),
    Command::new("xgroup|destroy", destroy),
    Command::new("xgroup|setid", set_id),
];

fn open_stream<'a>(db: &'a mut Keyspace, key: &'a [u8]) -> Outcome<Writer<'a, Stream>> {
    db.write(key)?.ok_or(Error::new(
        "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want \
         to use the MKSTREAM option to create an empty stream automatically.",
    ))
}

fn open_group<'a>(db: &'a mut Keyspace, key: &'a [u8], name: &[u8]) -> Outcome<OpenGroup<'a>> {
    let stream = open_stream(db, key)?;
    let group = stream.groups.find(name).ok_or_else(|| no_group(key, name))?;
    Ok(OpenGroup { stream, group })
}

/// Redis 6.2 looks for the key and the group before it finds a fault in the subcommand.
fn malformed(call: &mut Call, args: Args) -> Outcome {
    if let &[subcommand, key, name, ..] = args.rest() {
        match &*Keyword::new(subcommand) {
            "SETID" | "CREATECONSUMER" | "DELCONSUMER" => drop(open_group(call.db, key, name)?),
            _ => drop(open_stream(call.db, key)?),
        }
    }
    Err(Error::bad_subcommand(call.request))
}

/// Where `CREATE` or `SETID` puts a group.
struct Placement<'a> {
    id: &'a [u8],
    entries_read: Option<i64>,
    is_capped: bool,
    may_create: bool,
    /// Redis refuses repeated options only once it has found the key and the group.
    is_too_long: bool,
}

impl<'a> Placement<'a> {
    fn parse(call: &Call, mut args: Args<'a>, is_creation: bool) -> Outcome<Self> {
        const NEGATIVE: Error = Error::new("ERR value for ENTRIESREAD must be positive or -1");
        let (id, is_too_long) = (args.next()?, args.len() > 2 + usize::from(is_creation));
        let is_capped = call.has(feature::CAPPED_ENTRIES_READ);
        let mut placement =
            Self { id, entries_read: None, is_capped, may_create: false, is_too_long };
        // Redis 6.2 has only `MKSTREAM`, and looks for that only as the last of six arguments.
        let reads_options = call.has(feature::STREAM_HISTORY) || (is_creation && args.len() == 1);
        if !reads_options {
            return Ok(Self { is_too_long: !args.is_empty(), ..placement });
        }
        while let Some(option) = args.keyword() {
            match &*option {
                "MKSTREAM" if is_creation => placement.may_create = true,
                "ENTRIESREAD" if !args.is_empty() => match args.int()? {
                    ..-1 => return Err(NEGATIVE),
                    count => placement.entries_read = (count >= 0).then_some(count),
                },
                _ => return Err(Error::bad_subcommand(call.request)),
            }
        }
        Ok(placement)
    }

    fn within(&self, log: &Log, parse: fn(&[u8]) -> Outcome<Id>) -> Outcome<Progress> {
        Ok(Progress {
            last_id: if self.id == b"$" { log.history.last_id } else { parse(self.id)? },
            entries_read: self
                .entries_read
                .map(|count| if self.is_capped { log.history.at_most_added(count) } else { count }),
        })
    }
}

fn create(call: &mut Call, mut args: Args) -> Outcome {
    const TAKEN: Error = Error::new("BUSYGROUP Consumer Group name already exists");
    let [key, name] = args.take()?;
    let placement = Placement::parse(call, args, true)?;
    let mut stream = match placement.may_create {
        true => call.db.write_or_create(key, call.encodings)?,
        false => open_stream(call.db, key)?,
    };
    if placement.is_too_long {
        return Err(Error::bad_subcommand(call.request));
    }
    let progress = placement.within(&stream.log, ids::exact)?;
    stream.add_group(name, progress).ok_or(TAKEN)?;
    let report = if stream.is_new() { Writer::changed } else { Writer::amended };
    report(&mut stream, "xgroup-create");
    call.reply.ok()
}

fn set_id(call: &mut Call, mut args: Args) -> Outcome {
    let [key, name] = args.take()?;
    let placement = Placement::parse(call, args, false)?;
    let mut open = open_group(call.db, key, name)?;
    if placement.is_too_long {
        return Err(Error::bad_subcommand(call.request));
    }
    let (log, group) = open.parts();
    group.progress = placement.within(log, |id| ids::loose(id, 0))?;
    open.stream.amended("xgroup-setid");
    call.reply.ok()
}

fn destroy(call: &mut Call, mut args: Args) -> Outcome {
    let [key, name] = args.take()?;
    let mut stream = open_stream(call.db, key)?;
    let Some(group) = stream.groups.find(name) else { return call.reply.send(false) };
    stream.groups.remove(group);
    stream.amended("xgroup-destroy");
    stream.wake_waiters();
    call.reply.send(true)
}

fn create_consumer(call: &mut Call, mut args: Args) -> Outcome {
    let ([key, group, name], now) = (args.take()?, call.db.now());
    let (_, is_new) = open_group(call.db, key, group)?.enrol(name, now);
    call.reply.send(is_new)
}

fn delete_consumer(call: &mut Call, mut args: Args) -> Outcome {
    let [key, group, name] = args.take()?;
    let mut open = open_group(call.db, key, group)?;
    let pending = open.parts().1.dismiss(name);
    if pending.is_some() {
        open.stream.amended("xgroup-delconsumer");
    }
    call.reply.send(pending.unwrap_or(0))
}
