//! What a test does to the engine from outside any connection.

use std::mem;
use std::rc::Rc;

use resp_codec::Protocol;

use super::dispatch::Origin;
use super::sessions::Activity;
use super::table::{Command, Commands};
use super::{ClientKey, Engine, Peer, Upstream};
use crate::commands::{Error, Outcome, Reply};
use crate::config::Config;
use crate::registry::{CONTROL, Group, NOSCRIPT};

/// What lasts from one command outside any connection to the next.
#[derive(Default)]
pub(super) struct Direct {
    database: usize,
    write_offset: u64,
}

/// Whether a command is of use only to a connection that stays.
fn needs_connection(command: &Command) -> bool {
    let name = command.spec.name;
    matches!(name, "monitor" | "hello" | "shutdown" | "client|reply" | "client|tracking")
        || matches!(name, "sync" | "psync" | "replconf")
        || command.spec.is(CONTROL)
        || command.spec.group == Group::Transactions
        || (command.spec.group == Group::PubSub && command.spec.is(NOSCRIPT))
}

impl Engine {
    /// Runs a command for a client that has every right, lasts for that command and never waits.
    /// Gives its reply in RESP3.
    pub(crate) fn run_directly(&mut self, request: &[&[u8]]) -> Outcome<Vec<u8>> {
        let mut reply = Reply::new(Vec::new(), Protocol::Resp3);
        self.run_directly_in(request, &mut reply).map(|()| reply.into_bytes())
    }

    pub(crate) fn run_directly_in(&mut self, request: &[&[u8]], reply: &mut Reply) -> Outcome {
        if request.is_empty() {
            return Err(Error::new("ERR the command is empty"));
        }
        let lookup = self.config.commands().unrenamed().lookup(request);
        if let Some(command) = lookup.ok().filter(|command| needs_connection(command)) {
            return Err(format!("ERR '{}' needs a connection", command.spec.name).into());
        }
        let peer = Peer { address: "127.0.0.1:0".into(), ..Peer::default() };
        let key = self.sessions.clients.add_unlisted(peer, &self.config.users, self.now);
        self.trust(key);
        let client = &mut self.sessions.clients[key];
        (client.database, client.write_offset) = (self.direct.database, self.direct.write_offset);
        // A test that names a node means the keys that are on it.
        (client.reads_replica, client.is_asking, client.is_unfaulted) = (true, true, true);

        let outcome = self.run_at_once(key, request, reply);
        let client = &self.sessions.clients[key];
        self.direct = Direct { database: client.database, write_offset: client.write_offset };
        self.sessions.clients.remove(key);
        outcome
    }

    /// Runs a request for a client that has no connection, and so cannot wait.
    pub(super) fn run_at_once(
        &mut self,
        key: ClientKey,
        request: &[&[u8]],
        reply: &mut Reply,
    ) -> Outcome {
        self.sessions.clients[key].activity = Activity::Running;
        self.entered(|engine| {
            let lookup = engine.config.commands().unrenamed().lookup(request);
            let command = engine.admit_request(key, lookup, request)?;
            let outcome = engine.call(key, command, request, reply, Origin::LastTry);
            engine.settle();
            outcome.map(drop)
        })
    }

    /// The first key of a request, by which a cluster routes it.
    pub(crate) fn first_key<'a>(request: &[&'a [u8]]) -> Option<&'a [u8]> {
        let spec = &Commands::usual().lookup(request).ok()?.spec;
        spec.takes(request.len()).then(|| spec.keys_of(request).next())?
    }

    /// Makes this the engine of a new process. It has no clients left. It keeps its role, as a
    /// real server does through its files.
    pub(crate) fn restart(&mut self, config: Config, keeps_data: bool) -> std::io::Result<()> {
        self.check_no_script_runs()?;
        self.collect_background_save(true);
        self.close_file();
        let mut new = Self::new(self.id, config, Rc::clone(&self.host), self.now);
        new.rename(self.names.fork());
        new.replication.upstream = self.replication.upstream.clone().map(Upstream::unlinked);
        if keeps_data {
            new.load_users()?;
            new.load_snapshot(&self.snapshot()).map_err(std::io::Error::other)?;
            new.open_file()?;
        } else {
            new.load_at_start()?;
        }
        (new.faults, new.cluster) = (mem::take(&mut self.faults), self.cluster.take());
        // A sentinel goes by its run id, and so keeps it.
        if self.sentinel.is_some() {
            (new.sentinel, new.run_id) = (self.sentinel.take(), self.run_id.clone());
        }
        // So that an id in a fault or in the log never names two connections.
        new.sessions.clients.last_id = self.sessions.clients.last_id;
        *self = new;
        self.change_view(|view| view.takeover = None);
        Ok(())
    }

    /// Leaves no key, script, function, fault, pause or logged command for the next test.
    pub(crate) fn reset(&mut self) {
        self.faults = Default::default();
        self.direct = Direct::default();
        self.entered(|engine| {
            engine.sessions.release_all();
            engine.flush(0..engine.config.databases);
            engine.scripting = Default::default();
            engine.start_new_history();
            engine.outdate_file();
            engine.set_handover(None);
            engine.watch_with(|it| {
                it.services.iter_mut().for_each(|service| service.next_attempt = 0)
            });
            engine.settle();
        });
    }
}
