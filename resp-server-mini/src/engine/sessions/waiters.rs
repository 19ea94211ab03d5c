//! The lines of clients that wait for a key, and the times at which their waits end.

use std::collections::{BTreeMap, VecDeque};
use std::mem;

use super::client::{Activity, Replies};
use super::key_map::KeyMap;
use super::{ClientKey, Sessions};
use crate::commands::Wait;
use crate::engine::table::Command;

pub(crate) struct Blocked {
    pub(crate) command: &'static Command,
    pub(crate) request: Vec<Vec<u8>>,
    pub(crate) wait: Wait,
    /// Its place in every line.
    ticket: u64,
    /// In Unix microseconds.
    pub(crate) deadline: Option<i64>,
    pub(crate) is_muted: bool,
}

impl Blocked {
    /// Its key among the alarms: it next needs attention to run again, or else to time out.
    pub(crate) fn alarm(&self) -> Option<(i64, u64)> {
        let retry_at = self.wait.retry_at.map(|millis| millis.saturating_mul(1000));
        Some((retry_at.into_iter().chain(self.deadline).min()?, self.ticket))
    }
}

#[derive(Default)]
pub(crate) struct Line {
    pub(crate) by_ticket: BTreeMap<u64, ClientKey>,
    /// How many of them care that the key has gone.
    pub(crate) waking_without_key: usize,
    pub(crate) is_ready: bool,
    /// Whether it is ready for all of them, and not only for those that may claim entries.
    pub(crate) has_changed: bool,
}

#[derive(Default)]
pub(crate) struct Waiters {
    pub(crate) lines: KeyMap<Line>,
    /// By time and ticket.
    pub(crate) alarms: BTreeMap<(i64, u64), ClientKey>,
    pub(crate) ready: VecDeque<(usize, Vec<u8>)>,
    /// The key whose line is being served.
    pub(crate) serving: Vec<u8>,
    /// Those that wait for replicas or for the disk, by ticket.
    pub(crate) for_acks: BTreeMap<u64, ClientKey>,
    last_ticket: u64,
}

impl Waiters {
    pub(crate) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// How many keys are waited for.
    pub(crate) fn key_count(&self) -> usize {
        self.lines.len()
    }

    /// How many of those have a waiter that cares if they go.
    pub(crate) fn count_waking_without_key(&self) -> usize {
        self.lines.values().filter(|line| line.waking_without_key > 0).count()
    }

    #[inline]
    pub(crate) fn have_ready_keys(&self) -> bool {
        !self.ready.is_empty()
    }

    pub(crate) fn next_deadline(&self) -> Option<i64> {
        self.alarms.first_key_value().map(|(&(time, _), _)| time)
    }

    pub(crate) fn note_change(&mut self, database: usize, key: &[u8]) {
        if let Some(line) = self.lines.get_mut(database, key) {
            line.has_changed = true;
            self.note_claimable(database, key);
        }
    }

    pub(crate) fn note_claimable(&mut self, database: usize, key: &[u8]) {
        if self
            .lines
            .get_mut(database, key)
            .is_some_and(|line| !mem::replace(&mut line.is_ready, true))
        {
            self.ready.push_back((database, key.to_vec()));
        }
    }

    /// For when a database is emptied or swapped.
    pub(crate) fn note_all_changed(&mut self, database: usize) {
        self.lines.keys(database).iter().for_each(|key| self.note_change(database, key));
    }
}

impl Sessions {
    pub(crate) fn start_waiting(
        &mut self,
        key: ClientKey,
        command: &'static Command,
        request: &[&[u8]],
        mut wait: Wait,
    ) {
        let (client, waiters) = (&mut self.clients[key], &mut self.waiters);
        let mut request: Vec<Vec<u8>> = request.iter().map(|sent| sent.to_vec()).collect();
        if let Some(arguments) = wait.arguments.take() {
            request.splice(command.name_len().., arguments);
        }
        waiters.last_ticket += 1;
        let ticket = waiters.last_ticket;
        waiters.for_acks.extend(wait.is_for_acks().then_some((ticket, key)));
        for name in &wait.keys {
            let line = waiters.lines.get_or_add(client.database, name);
            if line.by_ticket.insert(ticket, key).is_none() {
                line.waking_without_key += usize::from(wait.wakes_without_key);
            }
        }
        // With the part of this millisecond that has gone, so that no wait ends early.
        let deadline =
            wait.deadline.map(|millis| millis.saturating_mul(1000).saturating_add(self.now % 1000));
        let is_muted = client.replies != Replies::On;
        let blocked = Blocked { command, request, wait, ticket, deadline, is_muted };
        waiters.alarms.extend(blocked.alarm().map(|alarm| (alarm, key)));
        client.activity = Activity::Blocked(Box::new(blocked));
    }

    /// Takes a client out of its lines, if it is blocked, and lets it go on. It writes no reply.
    pub(crate) fn stop_waiting(&mut self, key: ClientKey) -> Option<Box<Blocked>> {
        let blocked = self.take_blocked(key)?;
        self.leave_lines(key, &blocked);
        Some(blocked)
    }

    pub(crate) fn take_blocked(&mut self, key: ClientKey) -> Option<Box<Blocked>> {
        let activity = &mut self.clients[key].activity;
        match mem::replace(activity, Activity::Idle) {
            Activity::Blocked(blocked) => return Some(blocked),
            other => *activity = other,
        }
        None
    }

    pub(crate) fn leave_lines(&mut self, key: ClientKey, blocked: &Blocked) {
        for name in &blocked.wait.keys {
            self.waiters.lines.remove_if(self.clients[key].database, name, |line| {
                if line.by_ticket.remove(&blocked.ticket).is_some() {
                    line.waking_without_key -= usize::from(blocked.wait.wakes_without_key);
                }
                line.by_ticket.is_empty()
            });
        }
        self.waiters.for_acks.remove(&blocked.ticket);
        if let Some(alarm) = blocked.alarm() {
            self.waiters.alarms.remove(&alarm);
        }
        self.release(key);
    }
}
