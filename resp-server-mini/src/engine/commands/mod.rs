//! The commands that work on a connection or on the whole server.

mod acl;
mod acl_log;
mod client;
mod client_list;
mod command;
mod command_docs;
mod config;
mod connection;
mod database;
mod debug;
mod info;
mod latency;
mod memory;
mod migrate;
mod mini;
mod module;
mod monitor;
mod pubsub;
mod save;
mod shutdown;
mod tracking;
pub(super) mod transaction;

pub(super) use self::info::Fields;
use super::dispatch::Origin;
use super::sessions::Client;
use super::{ClientKey, Engine, NodeId, cluster, replication};
use crate::commands::{Args, Error, Outcome, Reply, Wait};
use crate::compat::Profiles;
use crate::config::Guard;
use crate::registry::{Family, Spec};

/// What every family's file needs.
pub(super) mod prelude {
    pub(in crate::engine) use super::Control;
    pub(in crate::engine) use crate::commands::{Args, Error, Outcome, Parse};
    pub(in crate::engine) use crate::compat::feature;
    pub(in crate::engine) use crate::registry::*;
    pub(in crate::engine) type Command = crate::registry::Command<super::Handler>;
}

pub(super) type Handler = fn(&mut Control<'_>, Args<'_>) -> Outcome;

pub(super) const FAMILIES: &[Family<Handler>] = &[
    &[client::COMMANDS, client_list::COMMANDS, connection::COMMANDS, tracking::COMMANDS],
    &[cluster::DESCRIBE, cluster::ARRANGE, cluster::ROUTING],
    &[migrate::COMMANDS, replication::WAITS],
    &[pubsub::COMMANDS],
    &[
        acl::COMMANDS,
        acl_log::COMMANDS,
        command::COMMANDS,
        config::COMMANDS,
        database::COMMANDS,
        save::COMMANDS,
        super::append_only::COMMANDS,
        debug::COMMANDS,
        info::COMMANDS,
        latency::COMMANDS,
        memory::COMMANDS,
        module::COMMANDS,
        mini::COMMANDS,
        monitor::COMMANDS,
        replication::COMMANDS,
        shutdown::COMMANDS,
    ],
    &[super::sentinel::COMMANDS],
    super::scripting::FAMILY,
    &[transaction::COMMANDS],
];

/// One run of one command that may use the whole engine.
pub(crate) struct Control<'a> {
    pub(super) engine: &'a mut Engine,
    pub(super) caller: ClientKey,
    pub(super) reply: &'a mut Reply,
    pub(super) spec: &'static Spec,
    pub(super) request: &'a [&'a [u8]],
    pub(super) origin: Origin,
    /// Set by a command that has no reply yet.
    pub(super) wait: &'a mut Option<Box<Wait>>,
}

impl<'a> Control<'a> {
    /// Whether the profile has a [`feature`](crate::compat::feature).
    pub(super) fn has(&self, feature: Profiles) -> bool {
        self.engine.config.encodings.compat.has(feature)
    }

    /// The request's first word, or what `rename-command` has put that in the place of.
    fn original_name(&self) -> &'a [u8] {
        let (sent, name) = (self.request[0], self.spec.name.as_bytes());
        if sent.eq_ignore_ascii_case(name) { sent } else { name }
    }

    pub(super) fn client(&mut self) -> &mut Client {
        &mut self.engine.sessions.clients[self.caller]
    }

    /// Whether the caller may run a command that is off by default.
    fn passes(&mut self, guard: Guard) -> bool {
        guard == Guard::Anybody || (guard == Guard::Local && self.client().peer.is_local())
    }

    /// The node of the deployment that has this address. No other can be named.
    pub(super) fn find_node(&self, host: &[u8], port: u16) -> Outcome<NodeId> {
        let found =
            str::from_utf8(host).ok().and_then(|host| self.engine.host.find_node(host, port));
        let cause = format!(":{port} is not a node of this deployment, which never dials out");
        found.ok_or_else(|| Error::quoting("ERR ", host, &cause))
    }

    /// The error for a subcommand that has more arguments than it takes.
    pub(super) fn bad_subcommand(&self) -> Error {
        Error::bad_subcommand(self.request)
    }
}
