//! What a test does to the engine from outside any connection.

use std::mem;
use std::rc::Rc;

use resp_codec::Protocol;

use super::dispatch::Origin;
use super::sessions::Activity;
use super::table::{self, Command};
use super::{ClockChange, Engine, Peer};
use crate::commands::spec::{Group, NOSCRIPT};
use crate::commands::{Error, Outcome, Reply};
use crate::config::Config;

/// Whether a command is of use only to a connection that stays.
fn needs_connection(command: &Command) -> bool {
    let name = command.spec.name;
    matches!(name, "monitor" | "hello" | "shutdown" | "client|reply" | "client|tracking")
        || command.group == Group::Transactions
        || (command.group == Group::PubSub && command.spec.is(NOSCRIPT))
}

impl Engine {
    /// Changes the host's clock, and does everything that has fallen due.
    pub(crate) fn change_clock(&mut self, change: ClockChange) {
        self.host.change_clock(change);
        self.read_clock();
        self.catch_up();
    }

    /// Runs a command for a client that has every right, lasts for that command and never waits.
    /// Gives its reply in RESP3.
    pub(crate) fn run_directly(&mut self, request: &[&[u8]]) -> Outcome<Vec<u8>> {
        if request.is_empty() {
            return Err(Error::new("ERR the command is empty"));
        }
        let lookup = table::lookup(request, self.config.encodings.compat.is_modern());
        if let Some(command) = lookup.ok().filter(|command| needs_connection(command)) {
            return Err(format!("ERR '{}' needs a connection", command.spec.name).into());
        }
        let peer = Peer { address: "127.0.0.1:0".into(), ..Peer::default() };
        let key = self.sessions.clients.add_unlisted(peer, &self.config.users, self.now);
        self.trust(key);
        self.sessions.clients[key].database = self.direct_database;
        self.sessions.clients[key].activity = Activity::Running;

        let mut reply = Reply::new(Vec::new(), Protocol::Resp3);
        let outcome = self.entered(|engine| {
            let command = engine.admit(key, lookup, request)?;
            let outcome = engine.call(key, command, request, &mut reply, Origin::Client);
            engine.settle();
            outcome
        });
        self.direct_database = self.sessions.clients[key].database;
        self.sessions.clients.remove(key);
        outcome?.inspect(|wait| (wait.time_out)(&mut reply));
        Ok(reply.into_bytes())
    }

    /// Makes this the engine of a new process. It has no clients left.
    pub(crate) fn restart(&mut self, config: Config, keeps_data: bool) -> std::io::Result<()> {
        self.check_no_script_runs()?;
        self.collect_background_save(true);
        let mut new = Self::new(config, Rc::clone(&self.host), self.now);
        if keeps_data {
            new.load_snapshot(&self.snapshot()).map_err(std::io::Error::other)?;
        } else {
            new.load_at_start()?;
        }
        new.faults = mem::take(&mut self.faults);
        // So that an id in a fault or in the log never names two connections.
        new.sessions.clients.last_id = self.sessions.clients.last_id;
        *self = new;
        Ok(())
    }
}
