//! Clients that wait for a key, served in order of arrival.
//!
//! A write makes its key ready. After the command, or the whole transaction or script, each waiter
//! in that key's line runs its command again. What that writes may make other keys ready in turn.

use std::mem;

use super::dispatch::Origin;
use super::sessions::{Activity, Blocked};
use super::{ClientKey, Engine};
use crate::commands::{Error, Reply};

impl Engine {
    /// Ends a client's wait with `error`, or else as its deadline would. Says whether it waited.
    pub(super) fn unblock(&mut self, key: ClientKey, error: Option<Error>) -> bool {
        if let Activity::Blocked(blocked) = &self.sessions.clients[key].activity
            && blocked.wait.is_for_acks()
            && error.is_none()
        {
            self.retry(key, Origin::LastTry);
            return true;
        }
        let Some(blocked) = self.sessions.stop_waiting(key) else { return false };
        self.stats.count_call(blocked.command, error.as_ref());
        self.answer_waiter(key, &blocked, |_, reply| match &error {
            Some(error) => reply.error(error),
            None => (blocked.wait.time_out)(reply),
        });
        true
    }

    fn answer_waiter<R>(
        &mut self,
        key: ClientKey,
        blocked: &Blocked,
        write: impl FnOnce(&mut Self, &mut Reply) -> R,
    ) -> R {
        let mut reply = self.sessions.take_output(key);
        let start = reply.bytes().len();
        let result = write(self, &mut reply);
        if blocked.is_muted {
            reply.truncate(start);
        }
        if reply.bytes().len() > start {
            self.sessions.damage_reply(key, &mut reply, start);
        }
        self.sessions.restore_output(key, reply);
        result
    }

    pub(super) fn time_out_waiters(&mut self) {
        while let Some(entry) =
            self.sessions.waiters.alarms.first_entry().filter(|entry| entry.key().0 <= self.now)
        {
            let ((time, _), key) = entry.remove_entry();
            match &self.sessions.clients[key].activity {
                Activity::Blocked(blocked) if blocked.deadline != Some(time) => {
                    self.retry(key, Origin::Retry)
                }
                _ => _ = self.unblock(key, None),
            }
        }
    }

    pub(super) fn serve_ack_waiters(&mut self) {
        if !self.scripting.is_running() {
            for key in self.sessions.waiters.for_acks.clone().into_values() {
                self.retry(key, Origin::Retry);
            }
        }
    }

    pub(super) fn serve_waiters(&mut self) {
        while let Some((database, name)) = self.sessions.waiters.ready.pop_front() {
            let Some(line) = self.sessions.waiters.lines.get_mut(database, &name) else { continue };
            line.is_ready = false;
            let has_changed = mem::take(&mut line.has_changed);
            let mut from_ticket = 0;
            while let Some(line) = self.sessions.waiters.lines.get_mut(database, &name) {
                let kind = self.keyspace.peek(database, &name).map(|entry| entry.kind());
                let next = line.by_ticket.range(from_ticket..).next();
                let Some((&ticket, &key)) =
                    next.filter(|_| kind.is_some() || line.waking_without_key > 0)
                else {
                    break;
                };
                from_ticket = ticket + 1;
                let Activity::Blocked(blocked) = &self.sessions.clients[key].activity else {
                    continue;
                };
                let wait = &blocked.wait;
                if wait.claims
                    || (has_changed && (kind == Some(wait.kind) || wait.wakes_without_key))
                {
                    self.sessions.waiters.serving.clone_from(&name);
                    self.retry(key, Origin::Retry);
                }
            }
            self.pass_on_notices();
        }
    }

    fn retry(&mut self, key: ClientKey, origin: Origin) {
        let Some(mut blocked) = self.sessions.take_blocked(key) else { return };
        let request: Vec<&[u8]> = blocked.request.iter().map(Vec::as_slice).collect();
        let outcome = self.answer_waiter(key, &blocked, |engine, reply| {
            engine
                .check_rights_again(key, blocked.command, &request)
                .inspect_err(|error| reply.error(error))?;
            engine.call(key, blocked.command, &request, reply, origin)
        });
        if let Ok(Some(wait)) = outcome
            && !self.sessions.clients[key].is_closing
        {
            if let Some(alarm) = blocked.alarm() {
                self.sessions.waiters.alarms.remove(&alarm);
            }
            blocked.wait.retry_at = wait.retry_at;
            self.sessions.waiters.alarms.extend(blocked.alarm().map(|alarm| (alarm, key)));
            self.sessions.clients[key].activity = Activity::Blocked(blocked);
        } else {
            self.sessions.leave_lines(key, &blocked);
        }
    }
}
