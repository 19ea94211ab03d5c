//! Running one request: the checks ahead of it, its handler, and what follows from its writes.

use super::commands::Control;
use super::faults::Verdict;
use super::sessions::{Activity, Replies};
use super::table::{Command, Commands, Handler, Lookup};
use super::{ClientKey, Engine};
use crate::Executed;
use crate::commands::{Args, Call, Error, Outcome, Reply, Wait};
use crate::registry::{SKIP_MONITOR, UNQUEUED};
use crate::sorting::SortRarely;

/// A batch of commands shares one reading of the clock, until one of them takes this long.
const STALE_TIME_MICROS: u64 = 1000;

/// Who runs a command for a client.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    /// The client itself.
    Client,
    /// The engine, since a key that the command waits for has been written.
    Retry,
    /// The engine, for a command that may not wait any longer.
    LastTry,
    Transaction,
    #[cfg(feature = "lua")]
    Script,
}

impl Origin {
    /// Whether the command is part of another, which it may not hold up.
    #[inline]
    pub(super) fn is_nested(self) -> bool {
        !matches!(self, Self::Client | Self::Retry | Self::LastTry)
    }

    #[inline]
    pub(super) fn may_block(self) -> bool {
        matches!(self, Self::Client | Self::Retry)
    }

    #[inline]
    pub(super) fn is_script(self) -> bool {
        self.is_nested() && self != Self::Transaction
    }
}

impl Engine {
    /// The commands by the names that a client uses.
    #[inline]
    pub(super) fn commands_of(&self, key: ClientKey) -> Commands<'_> {
        let commands = self.config.commands();
        if self.sessions.clients[key].is_primary { commands.unrenamed() } else { commands }
    }

    /// Answers a request from a client. Gives false if the request has to wait and come again.
    #[inline]
    pub(super) fn execute(
        &mut self,
        key: ClientKey,
        lookup: Lookup,
        request: &[&[u8]],
        reply: &mut Reply,
    ) -> bool {
        self.sessions.clients[key].last_command = lookup.ok();
        let admitted = match self.screen(key, lookup, request) {
            Verdict::Run => self.admit_request(key, lookup, request),
            Verdict::Refuse(error) => Err(error),
            Verdict::Hold => return false,
        };
        if admitted.as_ref().is_ok_and(|command| self.sessions.hold_if_paused(key, command)) {
            return false;
        }
        // Making room may have evicted keys that this client tracks.
        self.sessions.take_pushes(key, reply);
        let start = reply.begin(false);
        // A fault and an observer both need the reply in one piece.
        reply.may_share =
            self.sessions.clients[key].damage.is_none() && self.faults.observer.is_none();
        match admitted {
            Err(error) => self.reject(key, lookup, request, error, reply),
            Ok(command)
                if self.sessions.clients[key].transaction.is_some()
                    && !command.spec.is(UNQUEUED) =>
            {
                self.enqueue(key, command, request, reply);
            }
            Ok(command) => {
                if let Ok(Some(wait)) = self.call(key, command, request, reply, Origin::Client) {
                    self.sessions.start_waiting(key, command, request, *wait);
                    self.review_interest();
                }
                self.sessions.end_caching_exception(key, command);
                self.settle();
            }
        }

        let client = &mut self.sessions.clients[key];
        if client.is_asking && client.transaction.is_none() {
            client.is_asking = lookup.is_ok_and(|command| command.spec.name == "asking");
        }
        if client.replies != Replies::On {
            reply.truncate(start);
            client.replies = match client.replies {
                Replies::Skip(..=1) => Replies::On,
                Replies::Skip(commands) => Replies::Skip(commands - 1),
                unchanged => unchanged,
            };
        }
        if client.damage.is_some() && !matches!(client.activity, Activity::Blocked(_)) {
            self.sessions.damage_reply(key, reply, start);
        }
        self.sessions.take_pushes(key, reply);
        true
    }

    #[cold]
    fn reject(
        &mut self,
        key: ClientKey,
        lookup: Lookup,
        request: &[&[u8]],
        mut error: Error,
        reply: &mut Reply,
    ) {
        // These are the first words of HTTP: a browser has been aimed at the port.
        if [&b"post"[..], b"host:"].iter().any(|word| request[0].eq_ignore_ascii_case(word)) {
            return self.sessions.close(key);
        }
        if let Ok(command) = lookup {
            self.stats.commands[command.index].rejected += 1;
        }
        if lookup.is_ok_and(|command| command.spec.name == "exec") {
            self.sessions.discard_transaction(key);
            let cause = error.text().strip_prefix(b"ERR ").unwrap_or(error.text());
            if !super::cluster::is_about_slots(&error) {
                error = Error::quoting("EXECABORT Transaction discarded because of: ", cause, "");
            }
        } else if let Some(transaction) = &mut self.sessions.clients[key].transaction {
            transaction.is_doomed = true;
        }
        self.stats.count_error(&error);
        reply.error(&error);
    }

    /// Runs a command that has passed its checks, and writes its reply or its error. Gives what
    /// it waits for, if it blocked.
    #[inline]
    pub(super) fn call(
        &mut self,
        key: ClientKey,
        command: &'static Command,
        request: &[&[u8]],
        reply: &mut Reply,
        origin: Origin,
    ) -> Outcome<Option<Box<Wait>>> {
        let (start, len_before) = (reply.begin(origin.is_nested()), reply.len());
        let started_at = self.lap;
        // Monitors see a script ahead of its commands, and any other command once it has run.
        let (is_monitored, is_shown_first) =
            (!self.sessions.monitors.is_empty(), command.spec.is(SKIP_MONITOR));
        if is_monitored && is_shown_first {
            self.sessions.show_monitors(key, command, request, origin);
        }
        let client = &mut self.sessions.clients[key];
        client.commands_run += 1;
        self.keyspace.select(client.database);
        self.keyspace.access.is_suspended = client.no_touch;

        let (args, spec, mut wait) =
            (Args::new(&request[command.name_len()..]), &command.spec, None);
        reply.compat = self.config.encodings.compat;
        let changes = self.keyspace.changes_by_commands();
        let expired = self.treatment_of_expired(key, command);
        let outer_expired = std::mem::replace(&mut self.keyspace.expired, expired);
        let outcome = match command.handler {
            Handler::Data(handler) => {
                let may_read_any_key = self.sessions.clients[key].login.is_trusted
                    || self.may_read_any_key(key, spec, request);
                let mut call = Call {
                    db: &mut self.keyspace,
                    reply,
                    encodings: &self.config.encodings,
                    rng: &mut self.rng,
                    spec,
                    request,
                    max_string_len: self.config.max_string_len(),
                    may_block: origin.may_block(),
                    woken_by: (origin == Origin::Retry).then_some(&self.sessions.waiters.serving),
                    is_scripted: origin.is_script(),
                    is_cluster: self.cluster.is_some(),
                    may_read_any_key,
                    wait: &mut wait,
                };
                handler(&mut call, args)
            }
            Handler::Control(handler) => handler(
                &mut Control {
                    engine: self,
                    caller: key,
                    reply,
                    spec,
                    request,
                    origin,
                    wait: &mut wait,
                },
                args,
            ),
            Handler::Help if command.name_len() == 1 => Err(Error::bad_subcommand(request)),
            Handler::Help => self.help(command, reply),
        };
        self.keyspace.unhide();
        self.keyspace.expired = outer_expired;
        let outcome = reply.finish(start, outcome);
        if self.keyspace.effects.are_wanted {
            self.log_effect(key, (command, request), changes, origin);
        }

        self.lap = self.host.stopwatch();
        let micros = self.lap - started_at;
        if wait.is_none() {
            self.stats.commands[command.index].micros += micros;
            self.stats.count_call(command, outcome.as_ref().err());
            self.note_cost(key, command, request, micros, reply.len() - len_before);
        }
        if is_monitored && !is_shown_first {
            self.sessions.show_monitors(key, command, request, origin);
        }
        if let Some(observer) = &mut self.faults.observer
            && wait.is_none()
            && !self.sessions.clients[key].is_primary
        {
            let (reply, is_nested) = (&reply.bytes()[start..], origin.is_nested());
            observer(Executed { request, reply, is_nested });
        }
        self.pass_on_notices_of(Some(key));
        if self.sessions.clients[key].tracking.is_some() {
            self.sessions.track_reads(key, command, request);
        }
        if micros >= STALE_TIME_MICROS
            && origin == Origin::Client
            && !self.sessions.clients[key].is_primary
        {
            self.read_clock();
            self.sessions.clients[key].last_active = self.now;
        }
        outcome.map(|()| wait)
    }

    /// Does what the writes so far call for, up to serving the clients that wait for them.
    #[inline(always)]
    pub(super) fn settle(&mut self) {
        self.pass_on_notices();
        if self.sessions.waiters.have_ready_keys() && !self.scripting.is_running() {
            self.serve_waiters();
        }
    }

    fn help(&self, help: &Command, reply: &mut Reply) -> Outcome {
        let commands = self.config.commands().unrenamed();
        let parent = help.spec.parent_name().and_then(|name| commands.named(name.as_bytes()));
        let parent = parent.unwrap_or(help);
        let children = commands.subcommands(parent);
        let mut names: Vec<String> =
            children.map(|child| child.own_name().to_uppercase()).collect();
        names.order_by(Ord::cmp);
        let title = parent.spec.name.to_uppercase();
        reply.array(1 + names.len());
        reply
            .status(&format!("{title} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:"))?;
        names.iter().try_for_each(|name| reply.status(name))
    }
}
