//! The server's connections. What would change the shared one is a setting of the
//! [`Builder`](crate::Builder) instead.

use std::time::Duration;

use crate::declare::{Maybe, Millis, Reply};
use crate::request::parts::whole_millis;
use crate::types::lenient::Lossy;
use crate::types::{ClientKind, Info};
use crate::{Arg, Args, Result, commands};

commands! {
    /// Checks that the server answers.
    read fn ping() -> () { "PING" }

    /// Gets the message back.
    read fn echo<T>(message: impl Arg) -> T { "ECHO", message }

    /// Gets the ID of the connection that carries it. A reconnection makes a new one.
    read fn client_id() -> u64 { "CLIENT", "ID" }

    /// Gets the name of the connection that carries it.
    read fn client_getname() -> Option<String> { "CLIENT", "GETNAME" }

    /// Describes the connection that carries it.
    read fn client_info() -> Info as read_client { "CLIENT", "INFO" }

    /// Describes all connections.
    read fn client_list() -> Vec<Info> as read_clients { "CLIENT", "LIST" } => ClientList {
        one Filter {
            /// Only those of a kind (`TYPE`).
            fn kind(kind: impl Maybe<ClientKind>) if kind { "TYPE", kind }
            /// Only those with these IDs.
            fn ids(ids: impl Args) { "ID", ids }
        }
    }

    /// Closes the connections that meet all of the options, and counts them. Without one, the server
    /// refuses it.
    write fn client_kill() -> u64 { "CLIENT", "KILL" } => ClientKill {
        any {
            /// The one with this ID.
            fn id(id: impl Maybe<u64>) if id { "ID", id }
            /// Those of a kind (`TYPE`).
            fn kind(kind: impl Maybe<ClientKind>) if kind { "TYPE", kind }
            /// Those logged in as this user.
            fn user(name: &str) { "USER", name }
            /// The one from this `ip:port`.
            fn addr(address: &str) { "ADDR", address }
            /// Those to this `ip:port` of the server.
            fn local_addr(address: &str) { "LADDR", address }
            /// Those at least this old, rounded up to seconds (`MAXAGE`). Redis 7.4.
            fn older_than(age: impl Maybe<Duration>) if age {
                "MAXAGE", whole_millis(age).div_ceil(1000)
            }
            /// Also the one that carries this command (`SKIPME NO`).
            fn including_own() { "SKIPME", "NO" }
        }
    }

    /// Ends a connection's blocking command as if its wait ran out, and says whether it had one.
    write fn client_unblock(id: u64) -> bool { "CLIENT", "UNBLOCK", id } => ClientUnblock {
        one Ending {
            /// Ends it with the error `UNBLOCKED` instead.
            fn with_error() { "ERROR" }
        }
    }

    /// Holds back all clients' commands for a time.
    write fn client_pause(time: Duration) -> () { "CLIENT", "PAUSE", Millis(time) } => ClientPause {
        one Scope {
            /// Only the commands that write.
            fn writes_only() { "WRITE" }
        }
    }

    /// Ends a pause of writes early.
    write fn client_unpause() -> () { "CLIENT", "UNPAUSE" }
}

#[inline]
fn read_client(reply: Reply<'_>) -> Result<Info> {
    Ok(Info::of_client(&reply.parse::<Lossy>()?.0))
}

#[inline]
fn read_clients(reply: Reply<'_>) -> Result<Vec<Info>> {
    Ok(reply.parse::<Lossy>()?.0.lines().map(Info::of_client).collect())
}
