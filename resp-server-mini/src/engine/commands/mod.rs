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
mod mini;
mod monitor;
mod pubsub;
mod save;
mod shutdown;
mod tracking;
pub(super) mod transaction;

use super::dispatch::Origin;
use super::sessions::Client;
use super::{ClientKey, Engine};
use crate::commands::spec::{Family, Group};
use crate::commands::{Args, Error, Outcome, Reply};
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
    Family { group: Group::PubSub, commands: &[pubsub::COMMANDS] },
    Family {
        group: Group::Server,
        commands: &[
            acl::COMMANDS,
            command::COMMANDS,
            config::COMMANDS,
            database::COMMANDS,
            save::COMMANDS,
            debug::COMMANDS,
            info::COMMANDS,
            memory::COMMANDS,
            mini::COMMANDS,
            monitor::COMMANDS,
            shutdown::COMMANDS,
        ],
    },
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
}

impl Control<'_> {
    fn client(&mut self) -> &mut Client {
        &mut self.engine.sessions.clients[self.caller]
    }

    /// Whether the caller may run a command that is off by default.
    fn passes(&mut self, guard: Guard) -> bool {
        guard == Guard::Anybody || (guard == Guard::Local && self.client().peer.is_local())
    }

    /// The error for a subcommand that has more arguments than it takes.
    pub(super) fn bad_subcommand(&self) -> Error {
        Error::bad_subcommand(self.request)
    }
}
