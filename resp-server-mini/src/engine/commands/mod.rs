//! The commands that work on a connection or on the whole server.

mod acl;
mod client;
mod client_list;
mod command;
mod config;
mod connection;
mod database;
mod debug;
mod info;
mod memory;
mod migrate;
mod mini;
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
use crate::commands::spec::{Family, Group};
use crate::commands::{Args, Error, Outcome, Reply, Wait};
use crate::config::Guard;

/// What every family's file needs.
pub(super) mod prelude {
    pub(in crate::engine) use super::Control;
    pub(in crate::engine) use crate::commands::spec::*;
    pub(in crate::engine) use crate::commands::{Args, Error, Outcome, Parse};
    pub(in crate::engine) type Command = crate::commands::spec::Command<super::Handler>;

    /// What most commands about a connection have.
    pub(in crate::engine) const ANYTIME: Flags = NOSCRIPT | LOADING | STALE;
}

pub(super) type Handler = fn(&mut Control<'_>, Args<'_>) -> Outcome;

pub(super) const FAMILIES: &[Family<Handler>] = &[
    Family {
        group: Group::Connection,
        commands: &[
            client::COMMANDS,
            client_list::COMMANDS,
            connection::COMMANDS,
            tracking::COMMANDS,
        ],
    },
    Family {
        group: Group::Cluster,
        commands: &[cluster::DESCRIBE, cluster::ARRANGE, cluster::ROUTING],
    },
    Family { group: Group::Generic, commands: &[migrate::COMMANDS, replication::WAITS] },
    Family { group: Group::PubSub, commands: &[pubsub::COMMANDS] },
    Family {
        group: Group::Server,
        commands: &[
            acl::COMMANDS,
            command::COMMANDS,
            config::COMMANDS,
            database::COMMANDS,
            save::COMMANDS,
            super::append_only::COMMANDS,
            debug::COMMANDS,
            info::COMMANDS,
            memory::COMMANDS,
            mini::COMMANDS,
            monitor::COMMANDS,
            replication::COMMANDS,
            shutdown::COMMANDS,
        ],
    },
    Family { group: Group::Sentinel, commands: &[super::sentinel::COMMANDS] },
    super::scripting::FAMILY,
    Family { group: Group::Transactions, commands: &[transaction::COMMANDS] },
];

/// One run of one command that may use the whole engine.
pub(crate) struct Control<'a> {
    pub(super) engine: &'a mut Engine,
    pub(super) caller: ClientKey,
    pub(super) reply: &'a mut Reply,
    /// The command's name, in lower case.
    pub(super) name: &'static str,
    pub(super) request: &'a [&'a [u8]],
    pub(super) origin: Origin,
    /// Set by a command that has no reply yet.
    pub(super) wait: &'a mut Option<Box<Wait>>,
}

impl Control<'_> {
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
