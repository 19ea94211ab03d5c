//! Running the commands in one part of the append-only file.

use std::path::Path;
use std::{io, mem};

use resp_codec::{Encoder, Protocol, RequestDecoder};

use super::load::damaged;
use crate::commands::{Error, Reply};
use crate::engine::dispatch::Origin;
use crate::engine::sessions::Activity;
use crate::engine::stats::Stats;
use crate::engine::table::Command;
use crate::engine::{ClientKey, Engine, Peer};
use crate::registry::{MAY_WRITE, WRITE};

/// Errors that no data could explain: the command is damaged, or is beyond this server.
const FATAL: [&str; 5] = [
    "ERR syntax error",
    "ERR wrong number of arguments",
    "ERR DB index is out of range",
    "ERR DUMP payload",
    "ERR Bad data format",
];

/// An offset in the part, and what is wrong there.
type Fault = (usize, String);

/// One command of the file.
struct Record<'a> {
    offset: usize,
    command: &'static Command,
    request: Vec<&'a [u8]>,
}

/// One part that is being run.
struct Replay<'a> {
    engine: &'a mut Engine,
    client: ClientKey,
    /// How many commands have failed on the data that they met, and the first of those.
    failures: Option<(usize, Fault)>,
}

impl Engine {
    /// Runs the commands in `bytes` from `start` on. Gives where the last whole command or
    /// transaction ends.
    pub(super) fn replay(&mut self, path: &Path, bytes: &[u8], start: usize) -> io::Result<usize> {
        let (end, failures) = self.quietly(|engine| {
            let Self { sessions, config, now, .. } = engine;
            let client = sessions.clients.add_unlisted(Peer::default(), &config.users, *now);
            engine.trust(client);
            let own = &mut engine.sessions.clients[client];
            (own.is_primary, own.is_unfaulted, own.activity) = (true, true, Activity::Running);
            let mut replay = Replay { engine, client, failures: None };
            let end = replay.run(bytes, start);
            replay.engine.sessions.clients.remove(client);
            (end, replay.failures)
        });
        if let Some((count, (offset, cause))) = failures {
            let warning = format!("{}: at offset {offset}: {cause}", path.display());
            self.append_only.warnings.push(format!("{warning}; {count} failed in all"));
        }
        end.map_err(|(offset, cause)| damaged(path, offset, cause))
    }

    /// Does `work` with no effects, saves, statistics or monitors, and whatever the limits are now.
    fn quietly<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let config = self.config.clone();
        self.config.snapshots.rules.clear();
        (self.config.max_bulk_len, self.config.busy_reply_threshold) = (usize::MAX, 0);
        let logs = &mut self.config.command_logs;
        (logs.slow.threshold, logs.large_requests.threshold) = (-1, -1);
        (self.config.latency.spike_millis, self.keyspace.effects.are_wanted) = (0, false);
        let stats = (mem::replace(&mut self.stats, Stats::new(&config)), self.keyspace.stats);
        let monitors = mem::take(&mut self.sessions.monitors);
        let result = self.entered(work);
        (self.config, self.sessions.monitors) = (config, monitors);
        (self.stats, self.keyspace.stats) = stats;
        self.review_readers();
        result
    }
}

impl Replay<'_> {
    fn run(&mut self, bytes: &[u8], start: usize) -> Result<usize, Fault> {
        let (mut offset, mut transaction) = (start, None::<(usize, Vec<Record>)>);
        while let Some((record, end)) = self.read(bytes, &mut offset)? {
            match (record.command.spec.name, &mut transaction) {
                ("multi", None) => transaction = Some((offset, Vec::new())),
                ("exec", Some((_, queue))) => {
                    queue.iter().try_for_each(|record| self.apply(record))?;
                    transaction = None;
                }
                ("multi", Some(_)) => return Err((offset, "MULTI within a transaction".into())),
                ("exec", None) => return Err((offset, "EXEC without MULTI".into())),
                (_, Some((_, queue))) => queue.push(record),
                (_, None) => self.apply(&record)?,
            }
            offset = end;
        }
        // A damaged length makes all that follows it look like one command that is cut short.
        if self.ends_with_a_command(&bytes[offset..]) {
            return Err((offset, "a length reaches past the commands that follow it".into()));
        }
        Ok(transaction.map_or(offset, |(start, _)| start))
    }

    fn ends_with_a_command(&self, bytes: &[u8]) -> bool {
        let last = bytes.windows(3).rposition(|window| window == b"\r\n*");
        last.is_some_and(|at| {
            matches!(self.read(bytes, &mut (at + 2)), Ok(Some((_, end))) if end == bytes.len())
        })
    }

    /// The next command and its end, if it is whole. `offset` is moved past any annotations.
    fn read<'a>(
        &self,
        bytes: &'a [u8],
        offset: &mut usize,
    ) -> Result<Option<(Record<'a>, usize)>, Fault> {
        // Such as `#TS:1700000000`.
        while bytes.get(*offset) == Some(&b'#')
            && let Some(len) = bytes[*offset..].iter().position(|&byte| byte == b'\n')
        {
            *offset += len + 1;
        }
        let (offset, rest) = (*offset, &bytes[*offset..]);
        let Some((request, len)) = decode(rest).map_err(|cause| (offset, cause))? else {
            return Ok(None);
        };
        let (config, name) =
            (&self.engine.config, request[0][..request[0].len().min(40)].escape_ascii());
        let fault = |cause: &str| (offset, format!("\"{name}\" {cause}"));
        let command = (config.commands().unrenamed().lookup(&request))
            // Redis logs a renamed command under its new name.
            .or_else(|_| config.commands().lookup(&request))
            .map_err(|_| fault("is not a command of this server"))?;
        let spec = &command.spec;
        let is_effect = (spec.is(WRITE | MAY_WRITE) && spec.name != "migrate")
            || matches!(spec.name, "select" | "multi" | "exec" | "script|load" | "script|flush");
        if !is_effect {
            return Err(fault("has no place in an append-only file"));
        } else if !spec.takes(request.len()) {
            return Err(fault("has the wrong number of arguments"));
        }
        Ok(Some((Record { offset, command, request }, offset + len)))
    }

    fn apply(&mut self, Record { offset, command, request }: &Record) -> Result<(), Fault> {
        let mut reply = Reply::new(Vec::new(), Protocol::Resp2);
        let outcome =
            self.engine.call(self.client, command, request, &mut reply, Origin::Transaction);
        let Err(error) = outcome else { return Ok(()) };
        let name = command.spec.name;
        let fault =
            (*offset, format!("'{name}' failed: {}", String::from_utf8_lossy(error.text())));
        if (is_fatal(&error) && !is_garbled_by_redis(name, request))
            || name == "select"
            || name == "function|load"
        {
            return Err(fault);
        }
        // A script may have kept an earlier write out of the file.
        self.failures.get_or_insert((0, fault)).0 += 1;
        Ok(())
    }
}

/// Redis 8.8 logs some requests in a form that it then fails to load, and passes over: `MSETEX`
/// with two times, and `SET` with a comparison to the word `get`.
fn is_garbled_by_redis(name: &str, request: &[&[u8]]) -> bool {
    let has = |options: &[&str]| {
        let is_option =
            |word: &[u8]| options.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()));
        request.iter().skip(3).any(|word| is_option(word))
    };
    match name {
        "msetex" => has(&["EX", "PX"]) && has(&["PXAT"]),
        "set" => has(&["IFEQ", "IFNE", "IFDEQ", "IFDNE"]),
        _ => false,
    }
}

fn is_fatal(error: &Error) -> bool {
    FATAL.iter().any(|start| error.text().starts_with(start.as_bytes()))
}

/// The words of the request that `bytes` start with, and its length.
type Decoded<'a> = (Vec<&'a [u8]>, usize);

/// Gives `None` if the request is cut short. It is stricter than the server is with a client.
fn decode(bytes: &[u8]) -> Result<Option<Decoded<'_>>, String> {
    match bytes.first() {
        None | Some(b'#') => return Ok(None),
        Some(b'*') => {}
        Some(byte) => return Err(format!("a command cannot start with '{}'", byte.escape_ascii())),
    }
    let mut decoder = RequestDecoder::new();
    let Some(request) = decoder.decode(bytes).map_err(|error| error.kind().to_string())? else {
        return Ok(None);
    };
    // The same bytes, but borrowed from the input alone, so that they outlive the decoder.
    let (base, len) = (bytes.as_ptr().addr(), request.wire_len());
    let words = request.iter().map(|word| &bytes[word.as_ptr().addr() - base..][..word.len()]);
    let (words, mut exact) = (Vec::from_iter(words), Vec::with_capacity(len));
    Encoder::new(&mut exact, Protocol::Resp2).request(&words);
    if words.is_empty() || exact != bytes[..len] {
        return Err("the command's lengths do not match its words".into());
    }
    Ok(Some((words, len)))
}
