//! `MULTI`, `EXEC` and `WATCH`.

use super::prelude::*;
use crate::commands::Reply;
use crate::engine::admission::Applicant;
use crate::engine::dispatch::Origin;
use crate::engine::{ClientKey, Engine, table};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("multi", multi),
    Command::new("exec", exec),
    Command::new("discard", discard),
    Command::new("watch", watch),
    Command::new("unwatch", unwatch),
];

#[derive(Default)]
pub(crate) struct Transaction {
    queue: Vec<(&'static table::Command, Vec<Vec<u8>>)>,
    /// The memory that the queue takes. It counts toward the query buffer's limit.
    pub(in crate::engine) bytes: usize,
    /// Those of all queued commands.
    pub(in crate::engine) demands: Flags,
    /// The database that a queued `SELECT` has chosen.
    pub(in crate::engine) database: Option<usize>,
    /// A command was refused, so `EXEC` will be too.
    pub(in crate::engine) is_doomed: bool,
}

impl Transaction {
    pub(in crate::engine) fn add_keys_to<'a>(&'a self, keys: &mut impl Extend<&'a [u8]>) {
        for (command, request) in &self.queue {
            keys.extend(command.spec.keys_of(&Vec::from_iter(request.iter().map(Vec::as_slice))));
        }
    }

    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }
}

impl Engine {
    pub(in crate::engine) fn enqueue(
        &mut self,
        key: ClientKey,
        command: &'static table::Command,
        request: &[&[u8]],
        reply: &mut Reply,
    ) {
        if let Some(transaction) = &mut self.sessions.clients[key].transaction {
            transaction.bytes +=
                request.iter().map(|sent| size_of::<Vec<u8>>() + sent.len()).sum::<usize>();
            if command.spec.name == "select" {
                transaction.database =
                    request[1].database(&self.keyspace).ok().or(transaction.database);
            }
            transaction.demands |= command.spec.demands();
            transaction.queue.push((command, request.iter().map(|sent| sent.to_vec()).collect()));
        }
        reply.encoder().simple(b"QUEUED");
    }

    fn watch(&mut self, client: ClientKey, key: &[u8]) {
        // A key that has expired already goes now, so that its going does not count as a write.
        let deadline = self.keyspace.quiet_slot(key).entry().and_then(|entry| entry.deadline());
        self.pass_on_notices();
        let watching = &mut self.sessions.clients[client].watching;
        watching.deadline = watching.deadline.into_iter().chain(deadline).min();
        self.sessions.watch(client, self.keyspace.selected(), key);
        self.review_interest();
    }

    /// Whether no key that a client watches has been written or has expired.
    fn watches_hold(&mut self, client: ClientKey) -> bool {
        for (database, key) in &self.sessions.clients[client].watching.keys {
            self.keyspace.within(*database, |keyspace| keyspace.quiet_slot(key).exists());
        }
        self.keyspace.unhide();
        self.pass_on_notices();
        let watching = &self.sessions.clients[client].watching;
        !watching.is_broken && !watching.deadline.is_some_and(|at| self.keyspace.has_passed(at))
    }
}

fn multi(control: &mut Control, _: Args) -> Outcome {
    if control.client().transaction.is_some() {
        return Err(Error::new("ERR MULTI calls can not be nested"));
    }
    control.client().transaction = Some(Transaction::default());
    control.reply.ok()
}

fn exec(control: &mut Control, _: Args) -> Outcome {
    let transaction =
        control.client().transaction.take().ok_or(Error::new("ERR EXEC without MULTI"))?;
    let Control { engine, caller, reply, .. } = control;
    let watches_hold = engine.watches_hold(*caller);
    engine.sessions.unwatch(*caller);
    if transaction.is_doomed {
        return Err(Error::new("EXECABORT Transaction discarded because of previous errors."));
    }
    if !watches_hold {
        return reply.null_array();
    }
    reply.array(transaction.len());
    for (command, request) in &transaction.queue {
        let request: Vec<&[u8]> = request.iter().map(Vec::as_slice).collect();
        let (origin, demands) = (Origin::Transaction, command.spec.demands());
        if let Err(error) =
            engine.admit(Applicant { client: *caller, command, request: &request, demands, origin })
        {
            reply.error(&error);
            continue;
        }
        // An error is that command's reply, and the rest still run.
        let _ = engine.call(*caller, command, &request, reply, origin);
    }
    Ok(())
}

fn discard(control: &mut Control, _: Args) -> Outcome {
    if control.client().transaction.is_none() {
        return Err(Error::new("ERR DISCARD without MULTI"));
    }
    control.engine.sessions.discard_transaction(control.caller);
    control.reply.ok()
}

fn watch(control: &mut Control, keys: Args) -> Outcome {
    if control.client().transaction.is_some() {
        return Err(Error::new("ERR WATCH inside MULTI is not allowed"));
    }
    keys.rest().iter().for_each(|key| control.engine.watch(control.caller, key));
    control.reply.ok()
}

fn unwatch(control: &mut Control, _: Args) -> Outcome {
    control.engine.sessions.unwatch(control.caller);
    control.reply.ok()
}
