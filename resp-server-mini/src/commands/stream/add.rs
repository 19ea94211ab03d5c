//! Adding an entry, and setting the ID that the next one must exceed.

use super::idempotence::Sender;
use super::{ids, trim};
use crate::commands::prelude::*;
use crate::types::stream::{Id, MAX_ENTRY_BYTES, Pair, Stream};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("xadd", xadd), Command::new("xsetid", xsetid)];

#[derive(Clone, Copy, PartialEq)]
enum NewId {
    /// `*`
    Now,
    /// `ms-*`
    Within(u64),
    Exactly(Id),
}

impl NewId {
    fn parse(text: &[u8], may_be_partial: bool) -> Outcome<Self> {
        match text.strip_suffix(b"-*") {
            _ if text == b"*" => Ok(Self::Now),
            Some(ms) if may_be_partial && !ms.contains(&b'-') => {
                Ok(Self::Within(ids::exact(ms)?.ms))
            }
            _ => ids::exact(text).map(Self::Exactly),
        }
    }

    fn after(self, last: Id, now: i64) -> Outcome<Id> {
        const EXHAUSTED: Error = Error::new(
            "ERR The stream has exhausted the last possible ID, unable to add more items",
        );
        const TOO_LOW: Error = Error::new(
            "ERR The ID specified in XADD is equal or smaller than the target stream top item",
        );
        let next = last.next().ok_or(EXHAUSTED)?;
        match self {
            Self::Now => Ok(next.max(Id { ms: now.max(0).cast_unsigned(), seq: 0 })),
            Self::Within(ms) if ms >= next.ms => Ok(next.max(Id { ms, seq: 0 })),
            Self::Exactly(id) if id >= next => Ok(id),
            _ => Err(TOO_LOW),
        }
    }
}

struct Addition<'a> {
    id: NewId,
    fields: &'a [Pair<'a>],
    may_create: bool,
    sender: Option<Sender<'a>>,
    trimming: Option<trim::Trimming>,
}

impl<'a> Addition<'a> {
    fn parse(call: &Call, mut args: Args<'a>) -> Outcome<Self> {
        const NOT_AUTOMATIC: Error =
            Error::new("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs");
        let (mut id, mut may_create, mut sender) = (NewId::Now, true, None);
        let mut options = trim::Options::default();
        while let Some(option) = args.keyword() {
            let is_option = options.read(&option, &mut args, call)?
                || (call.has(feature::IDEMPOTENT_PRODUCERS)
                    && Sender::read(&mut sender, &option, &mut args)?);
            if &*option == "NOMKSTREAM" {
                may_create = false;
            } else if !is_option {
                id = NewId::parse(option.sent, call.has(feature::PARTIAL_IDS))?;
                break;
            }
        }
        if sender.is_some() && id != NewId::Now && !call.is_replayed() {
            return Err(NOT_AUTOMATIC);
        }
        let trimming = options.finish(call)?;
        let fields = args.pairs().filter(|it| !it.is_empty()).ok_or_else(|| call.wrong_arity())?;
        if id == NewId::Exactly(Id::ZERO) {
            return Err(Error::new("ERR The ID specified in XADD must be greater than 0-0"));
        } else if args.rest().iter().map(|text| text.len()).sum::<usize>() > MAX_ENTRY_BYTES {
            return Err(Error::new("ERR Elements are too large to be stored"));
        }
        Ok(Self { id, fields, may_create, sender, trimming })
    }
}

fn xadd(call: &mut Call, mut args: Args) -> Outcome {
    let (key, now) = (args.next()?, call.db.now());
    let Addition { id, fields, may_create, sender, trimming } = Addition::parse(call, args)?;
    let is_replayed = call.is_replayed();
    let stream = match may_create {
        true => Some(call.db.write_or_create::<Stream>(key, call.encodings)?),
        false => call.db.write(key)?,
    };
    let Some(mut stream) = stream else { return call.reply.null() };

    stream.receipts.expire(now);
    let message = sender.map(|sender| (sender.producer, sender.message(fields)));
    if let Some((producer, message)) = &message {
        let original = stream.receipts.get(producer, message);
        // The receipt may be gone by now, but only a repeated message has an effect with no ID.
        let is_repeat = if is_replayed { id == NewId::Now } else { original.is_some() };
        if is_repeat {
            stream.receipts.duplicates = stream.receipts.duplicates.wrapping_add(1);
            stream.count_changes(1);
            return call.reply.send(original);
        }
    }
    let is_given = matches!(id, NewId::Exactly(_));
    let id = id.after(stream.log.history.last_id, now)?;
    stream.log.append(id, fields, call.encodings);
    if let Some((producer, message)) = &message {
        stream.receipts.record(producer, message, id);
    }
    stream.changed("xadd");
    if let Some(trimming) = trimming {
        trimming.apply(&mut stream);
    }
    let exact = trimming.and_then(|trimming| trimming.made_exact(&stream.log));
    if !is_given || exact.is_some() {
        stream.propagate("XADD", |words| {
            let ahead_of_id = call.request.len() - 2 * fields.len() - 1;
            trim::add_options(words, &call.request[..ahead_of_id], exact);
            words.add(id.to_string()).all(fields.as_flattened());
        });
    }
    call.reply.send(id)
}

fn xsetid(call: &mut Call, mut args: Args) -> Outcome {
    let smaller = |what: &str, than: &str| {
        Err(format!("ERR The {what} specified in XSETID is smaller than {than}").into())
    };
    let key = args.next()?;
    if !call.has(feature::LAST_ID_FIRST) {
        call.db.write::<Stream>(key)?.ok_or(Error::NO_SUCH_KEY)?;
    }
    let id = ids::exact(args.next()?)?;
    let (mut entries_added, mut max_deleted_id) = (None, Id::ZERO);
    while let Some(option) = args.keyword() {
        match &*option {
            "ENTRIESADDED" => match args.int()? {
                ..0 => return Err(Error::new("ERR entries_added must be positive")),
                count => entries_added = Some(count),
            },
            "MAXDELETEDID" => max_deleted_id = ids::exact(args.next()?)?,
            _ => return Err(Error::SYNTAX),
        }
        if id < max_deleted_id {
            return smaller("ID", "the provided max_deleted_entry_id");
        }
    }
    let mut stream = call.db.write::<Stream>(key)?.ok_or(Error::NO_SUCH_KEY)?;
    let log = &mut stream.log;
    if id < log.history.max_deleted_id && call.encodings.compat.has(feature::STREAM_HISTORY) {
        return smaller("ID", "current max_deleted_entry_id");
    } else if log.last().is_some_and(|last| id < last.id) {
        return smaller("ID", "the target stream top item");
    } else if entries_added.is_some_and(|count| count < log.len() as i64) {
        return smaller("entries_added", "the target stream length");
    }
    log.history.last_id = id;
    log.history.entries_added = entries_added.unwrap_or(log.history.entries_added);
    if max_deleted_id != Id::ZERO {
        log.history.max_deleted_id = max_deleted_id;
    }
    stream.amended("xsetid");
    call.reply.ok()
}
