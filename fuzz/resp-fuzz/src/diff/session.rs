//! Runs steps on both servers at once, and pairs their replies.

use std::thread;
use std::time::{Duration, Instant};

use resp_codec::Value;

use super::client_list::blocked_clients;
use super::cluster;
use super::prepare::Plan;
use super::transcript::{Client, Step};
use crate::command::{Command, command};
use crate::connection::{Connection, Failure, Reply};
use crate::reply::elements;
use crate::{Error, Target};

/// Ends the replies to a listener's step, whose number is not known beforehand.
const FENCE: &str = "resp-fuzz fence";

/// Bounds the frames that come before a fence.
const MOST_FRAMES: usize = 100_000;

/// Bounds a pipeline, for servers that stop reading while their replies are not read.
const LONGEST_BATCH: usize = 64;

/// The pause before asking again whether a waiter's command has arrived.
const POLL: Duration = Duration::from_millis(1);

pub(super) struct Session {
    sides: [Side; 2],
    is_cluster: bool,
    started: Instant,
    longest_batch: usize,
}

/// The two replies to a step.
#[derive(Clone, Debug)]
pub(super) struct Exchange {
    pub step: usize,
    /// How many steps had been sent when the replies were read.
    pub sent: usize,
    pub replies: [Reply; 2],
}

impl Session {
    pub fn new(plan: &Plan, timeout: Duration) -> Self {
        let side = |target| Side {
            target,
            timeout,
            connections: Default::default(),
            observer: None,
            slowest: Duration::ZERO,
        };
        Self {
            sides: plan.targets.clone().map(side),
            is_cluster: plan.is_cluster,
            started: Instant::now(),
            longest_batch: LONGEST_BATCH,
        }
    }

    /// Sends each command only once the one before is answered, or goes back to pipelines. Only so
    /// can a missing reply be blamed on the right command.
    pub fn set_lockstep(&mut self, lockstep: bool) {
        self.longest_batch = if lockstep { 1 } else { LONGEST_BATCH };
    }

    pub fn set_timeout(&mut self, timeout: Duration) {
        for side in &mut self.sides {
            side.timeout = timeout;
            side.connections = Default::default();
            side.observer = None;
        }
    }

    /// The longest that either server has taken over a reply.
    pub fn slowest_reply(&self) -> Duration {
        self.sides[0].slowest.max(self.sides[1].slowest)
    }

    /// Empties both servers, and puts every connection in its first state.
    pub fn reset(&mut self) -> Result<(), Error> {
        self.started = Instant::now();
        self.sides.iter_mut().try_for_each(Side::reset)
    }

    /// The time since the reset, which bounds how far the servers' timings may be apart.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Runs the steps from `from` on, until one gets no reply.
    pub fn run(&mut self, steps: &[Step], from: usize) -> Result<Vec<Exchange>, Error> {
        if !self.is_cluster {
            return self.exchange(steps, from);
        }
        let mut steps = steps.to_vec();
        for batch in steps[from..].chunks_mut(LONGEST_BATCH) {
            self.sides[0].tag_keys(batch)?;
        }
        self.exchange(&steps, from)
    }

    fn exchange(&mut self, steps: &[Step], from: usize) -> Result<Vec<Exchange>, Error> {
        let mut exchanges: Vec<Exchange> = Vec::new();
        let mut waiting = [const { None }; Client::ALL.len()];
        let mut next = from;
        while let Some(Step { on, command }) = steps.get(next) {
            let seen = exchanges.len();
            if on.is_plain() {
                let batch = steps[next..].iter().take(self.longest_batch);
                let batch: Vec<_> = batch.take_while(|step| step.on == *on).collect();
                self.send(*on, batch.iter().map(|step| &step.command))?;
                let end = next + batch.len();
                for step in next..end {
                    let replies = self.each(|side| side.receive(*on));
                    // A crash loses the replies to earlier commands too.
                    let sent = if replies.iter().all(Result::is_ok) { step + 1 } else { end };
                    exchanges.push(Exchange { step, sent, replies });
                }
                next = end;
            } else if on.is_waiter() {
                exchanges.extend(self.release(*on, waiting[*on as usize].take(), next)?);
                self.send(*on, [&command!("CLIENT", "ID"), command])?;
                let ids = self.each(|side| side.receive(*on));
                for (side, id) in self.sides.iter_mut().zip(&ids) {
                    side.await_arrival(*on, id)?;
                }
                waiting[*on as usize] = Some((next, ids));
                next += 1;
            } else {
                self.send(*on, [command, &command!("PING", FENCE)])?;
                let replies = self.each(|side| side.receive_to_fence(*on));
                exchanges.push(Exchange { step: next, sent: next + 1, replies });
                next += 1;
            }
            if exchanges[seen..].iter().any(|exchange| exchange.replies.iter().any(Result::is_err))
            {
                self.sides.iter_mut().for_each(|side| side.connections = Default::default());
                return Ok(exchanges);
            }
        }
        for (on, waiting) in Client::ALL.into_iter().zip(waiting) {
            exchanges.extend(self.release(on, waiting, next)?);
        }
        Ok(exchanges)
    }

    /// Takes a waiter's reply, after ending its wait if it has not been served.
    fn release(
        &mut self,
        on: Client,
        waiting: Option<(usize, [Reply; 2])>,
        sent: usize,
    ) -> Result<Option<Exchange>, Error> {
        let Some((step, ids)) = waiting else { return Ok(None) };
        for (side, id) in self.sides.iter_mut().zip(ids) {
            if let Ok(Value::Integer(id)) = id {
                let unblock = command!("CLIENT", "UNBLOCK", id.to_string());
                // If this fails, so does the wait for the waiter's reply.
                let _ = side.observer()?.call(&unblock);
            }
        }
        Ok(Some(Exchange { step, sent, replies: self.each(|side| side.receive(on)) }))
    }

    fn send<'a>(
        &mut self,
        on: Client,
        commands: impl IntoIterator<Item = &'a Command>,
    ) -> Result<(), Error> {
        let bytes = crate::connection::encode(commands);
        self.sides.iter_mut().try_for_each(|side| side.open(on).map(|open| open.send_bytes(&bytes)))
    }

    fn each(&mut self, receive: impl FnMut(&mut Side) -> Reply) -> [Reply; 2] {
        self.sides.each_mut().map(receive)
    }
}

struct Side {
    target: Target,
    timeout: Duration,
    connections: [Option<Connection>; Client::ALL.len()],
    /// For the session's own questions, which no step may put in a transaction or another mode.
    observer: Option<Connection>,
    slowest: Duration,
}

impl Side {
    fn observer(&mut self) -> Result<&mut Connection, Error> {
        match &mut self.observer {
            Some(connection) => Ok(connection),
            vacant => Ok(vacant.insert(self.target.connect(self.timeout)?)),
        }
    }

    /// Waits until the server has answered or blocked a waiter's command. Otherwise the next step,
    /// which goes by another connection, could overtake it.
    fn await_arrival(&mut self, waiter: Client, id: &Reply) -> Result<(), Error> {
        let Ok(Value::Integer(id)) = id else { return Ok(()) };
        let start = Instant::now();
        while !self.open(waiter)?.has_input() && start.elapsed() < self.timeout {
            match blocked_clients(self.observer()?) {
                Some(blocked) if blocked.contains(id) => break,
                Some(_) => thread::sleep(POLL),
                // A transcript may have waiters although the server cannot show them.
                None => {
                    self.observer = None;
                    break;
                }
            }
        }
        Ok(())
    }

    fn tag_keys(&mut self, steps: &mut [Step]) -> Result<(), Error> {
        let queries: Vec<_> = steps.iter().map(|step| cluster::key_query(&step.command)).collect();
        self.observer()?.send(&queries);
        for step in steps {
            match self.observer()?.receive() {
                Ok(keys) => step.command = cluster::tagged(&step.command, &keys),
                Err(failure) => {
                    self.observer = None;
                    return Err(self.target.unusable(format!("COMMAND GETKEYS: {failure}")));
                }
            }
        }
        Ok(())
    }

    fn open(&mut self, client: Client) -> Result<&mut Connection, Error> {
        match &mut self.connections[client as usize] {
            Some(connection) => Ok(connection),
            vacant => Ok(vacant.insert(self.target.connect(self.timeout)?)),
        }
    }

    fn receive(&mut self, client: Client) -> Reply {
        let slot = &mut self.connections[client as usize];
        let start = Instant::now();
        let reply = slot.as_mut().ok_or(Failure::Closed)?.receive();
        match reply {
            Ok(_) => self.slowest = self.slowest.max(start.elapsed()),
            Err(_) => *slot = None,
        }
        reply
    }

    fn receive_to_fence(&mut self, client: Client) -> Reply {
        let mut frames = Vec::new();
        while frames.len() < MOST_FRAMES {
            let frame = self.receive(client)?;
            if elements(&frame).last().unwrap_or(&frame).as_str() == Some(FENCE) {
                return Ok(Value::Array(frames));
            }
            frames.push(frame);
        }
        Err(Failure::Endless)
    }

    /// `RESET` ends subscriptions before it replies, which closing does not, and it saves ports.
    /// A connection that does not take it is made anew.
    fn reset(&mut self) -> Result<(), Error> {
        for connection in self.connections.iter_mut().flatten() {
            connection.send([&command!("RESET")]);
        }
        for slot in &mut self.connections {
            let Some(connection) = slot else { continue };
            let is_message = |reply: &Reply| reply.as_ref().is_ok_and(|v| v.as_slice().is_some());
            let replies = std::iter::repeat_with(|| connection.receive());
            let reply = replies.take(MOST_FRAMES).find(|reply| !is_message(reply));
            if reply != Some(Ok(Value::simple("RESET"))) || self.target.log_in(connection).is_err()
            {
                *slot = None;
            }
        }
        let target = self.target.clone();
        target.require(self.open(Client::Check)?, &command!("FLUSHALL")).map(drop)
    }
}
