//! Sets every case's deadline on one server, and watches them pass.
//!
//! A server acts on a command at some moment between its sending and its reply. So a deadline lies
//! in a window, from the span after the sending to the span after the reply. What is gone in a
//! reply that arrives before the window is early, and what is there for a read that is sent after
//! it is late. A delay anywhere only widens the window, and so cannot cause a false alarm.

use std::thread;
use std::time::{Duration, Instant};

use resp_codec::Value;

use super::cases::{Case, Kind, Script};
use crate::command::{Command, command};
use crate::connection::Connection;
use crate::diff::client_list::blocked_clients;
use crate::reply::{elements, text};
use crate::{Diff, Error, Target};

const POLL: Duration = Duration::from_millis(5);

/// Redis ends waits between its turns of reading commands, so the first `CLIENT LIST` after a
/// stall can still show a wait that is over.
const LATE_SIGHTINGS: u32 = 3;

#[derive(Clone, Debug)]
pub(super) enum Outcome {
    OnTime,
    /// It was gone no more than this long after it was set.
    Early(Duration),
    /// It was still there at least this long after it was set.
    Late(Duration),
    /// The server was too slow for this span.
    Unobserved,
    /// The server has answered a command with an error, or lacks `TIME`.
    Refused,
}

struct Watch<'a> {
    case: &'a Case,
    script: Script,
    /// The span started no sooner than this.
    earliest: Instant,
    /// The span started no later than this. Of a wait, that is known once it is seen blocked.
    latest: Option<Instant>,
    /// The probe's reply when there is nothing to find.
    absent: Value,
    /// A wait's own connection, and its `CLIENT ID`.
    waiter: Option<(Connection, Option<i64>)>,
    late_sightings: u32,
    was_seen: bool,
    outcome: Option<Outcome>,
}

struct Round<'a> {
    diff: &'a Diff,
    target: &'a Target,
    connection: Connection,
}

/// What each case's commands were, and what came of them. `span` is in milliseconds.
pub(super) fn run(
    diff: &Diff,
    target: &Target,
    cases: &[&Case],
    span: u64,
) -> Result<Vec<(Script, Outcome)>, Error> {
    let mut round = Round { diff, target, connection: target.connect(diff.timeout)? };
    target.require(&mut round.connection, &command!("FLUSHALL"))?;
    let mut watches = round.start(cases, span)?;
    while watches.iter().any(|watch| watch.outcome.is_none()) {
        round.poll(&mut watches)?;
        thread::sleep(POLL);
    }
    target.require(&mut round.connection, &command!("FLUSHALL"))?;
    Ok(watches.into_iter().filter_map(|watch| Some((watch.script, watch.outcome?))).collect())
}

impl Round<'_> {
    fn start<'a>(&mut self, cases: &[&'a Case], span: u64) -> Result<Vec<Watch<'a>>, Error> {
        let mut watches = Vec::new();
        for case in cases {
            watches.push(self.prepare(case, span)?);
        }
        let mut reads = Vec::from_iter(watches.iter_mut().filter(|watch| watch.waiter.is_none()));
        self.connection.send(reads.iter().map(|watch| &watch.script.probe));
        for watch in &mut reads {
            watch.absent = self.receive(&watch.script.probe)?;
        }

        let before_time = Instant::now();
        let now = milliseconds(&self.target.ask(&mut self.connection, &command!("TIME"))?);
        let sent = Instant::now();
        for watch in &mut watches {
            watch.script = watch.case.script(now.unwrap_or_default(), span);
        }
        self.connection.send(watches.iter().flat_map(|watch| &watch.script.setup));
        for watch in &mut watches {
            let mut is_refused = watch.absent.as_error().is_some();
            for command in &watch.script.setup {
                is_refused |= self.receive(command)?.as_error().is_some();
            }
            if is_refused || (watch.case.is_absolute() && now.is_none()) {
                watch.outcome = Some(Outcome::Refused);
            } else if let Some((waiter, _)) = &mut watch.waiter {
                watch.earliest = Instant::now();
                waiter.send([&watch.script.probe]);
            } else if before_time.elapsed() + self.diff.tolerance >= Duration::from_millis(span / 2)
            {
                // Its first deadline may have passed before a later command could move it.
                watch.outcome = Some(Outcome::Unobserved);
            } else if watch.case.is_absolute() {
                (watch.earliest, watch.latest) = (before_time, Some(sent));
            } else {
                (watch.earliest, watch.latest) = (sent, Some(Instant::now()));
            }
        }
        Ok(watches)
    }

    /// Does what takes time before any span starts.
    fn prepare<'a>(&self, case: &'a Case, span: u64) -> Result<Watch<'a>, Error> {
        let mut waiter = None;
        if case.kind == Kind::Wait {
            let mut connection = self.target.connect(self.diff.timeout)?;
            let id = self.target.ask(&mut connection, &command!("CLIENT", "ID"))?.as_integer();
            waiter = Some((connection, id));
        }
        Ok(Watch {
            case,
            script: case.script(0, span),
            earliest: Instant::now(),
            latest: None,
            absent: Value::Null,
            waiter,
            late_sightings: 0,
            was_seen: false,
            outcome: None,
        })
    }

    fn poll(&mut self, watches: &mut [Watch<'_>]) -> Result<(), Error> {
        let open = watches.iter_mut().filter(|watch| watch.outcome.is_none());
        let (waits, reads): (Vec<_>, Vec<_>) = open.partition(|watch| watch.waiter.is_some());
        let (sent, tolerance) = (Instant::now(), self.diff.tolerance);
        self.connection.send(reads.iter().map(|watch| &watch.script.probe));
        for watch in reads {
            if self.receive(&watch.script.probe)? == watch.absent {
                watch.see_gone(tolerance);
            } else {
                watch.see_present(sent, tolerance);
            }
        }
        let sent = Instant::now();
        let blocked = if waits.is_empty() { None } else { blocked_clients(&mut self.connection) };
        for watch in waits {
            let Some((waiter, id)) = &mut watch.waiter else { continue };
            if waiter.has_input() {
                // A wait that ends on time is seen to have lasted.
                watch.was_seen = true;
                match waiter.receive() {
                    Ok(reply) if reply.as_error().is_none() => watch.see_gone(tolerance),
                    _ => watch.outcome = Some(Outcome::Refused),
                }
            } else if blocked.iter().flatten().any(|blocked| Some(*blocked) == *id) {
                watch.latest.get_or_insert_with(Instant::now);
                watch.see_present(sent, tolerance);
            } else if watch.earliest.elapsed() > watch.span() + self.diff.timeout {
                // Without `CLIENT LIST`, a late reply cannot be told from a slow one until now.
                watch.outcome = Some(Outcome::Late(watch.earliest.elapsed()));
            }
        }
        Ok(())
    }

    fn receive(&mut self, command: &Command) -> Result<Value, Error> {
        let failed = |failure| self.target.unusable(format!("{command}: {failure}"));
        self.connection.receive().map_err(failed)
    }
}

impl Watch<'_> {
    fn span(&self) -> Duration {
        Duration::from_millis(self.script.span)
    }

    /// A reply that has just arrived shows that the deadline has passed.
    fn see_gone(&mut self, tolerance: Duration) {
        let age = self.earliest.elapsed();
        self.outcome = Some(match () {
            () if age + tolerance < self.span() => Outcome::Early(age),
            () if self.was_seen => Outcome::OnTime,
            () => Outcome::Unobserved,
        });
    }

    /// The reply to a request made at `sent` shows that the deadline has not passed.
    fn see_present(&mut self, sent: Instant, tolerance: Duration) {
        self.was_seen = true;
        let age = self.latest.map_or(Duration::ZERO, |latest| sent.duration_since(latest));
        if age > self.span() + tolerance {
            self.late_sightings += 1;
            if self.waiter.is_none() || self.late_sightings == LATE_SIGHTINGS {
                self.outcome = Some(Outcome::Late(age));
            }
        }
    }
}

fn milliseconds(time: &Value) -> Option<u64> {
    let [seconds, micros] = elements(time) else { return None };
    let (seconds, micros): (u32, u32) = (text(seconds).parse().ok()?, text(micros).parse().ok()?);
    Some(u64::from(seconds) * 1000 + u64::from(micros) / 1000)
}
