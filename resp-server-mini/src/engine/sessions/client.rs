//! What the engine knows of each connection.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::ops::{Index, IndexMut};

use resp_codec::Protocol;
use slab::Slab;

use super::output::Output;
use super::pubsub::Subscriptions;
use super::tracking::Tracking;
use super::waiters::Blocked;
use super::watch::Watching;
use crate::acl::Users;
use crate::commands::{Error, Outcome};
use crate::config::Config;
use crate::engine::NodeId;
use crate::engine::commands::transaction::Transaction;
use crate::engine::input::Input;
use crate::engine::login::Login;
use crate::engine::table::Command;
use crate::fault::Damage;
use crate::registry::{Flags, MAY_WRITE, READONLY, Spec, WRITE};

/// Names a client until it disconnects. Keys are small, and are used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ClientKey(pub(crate) usize);

/// The two ends of a connection, as `CLIENT LIST` shows them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Peer {
    pub(crate) address: String,
    pub(crate) local_address: String,
    pub(crate) is_unix: bool,
    pub(crate) is_tls: bool,
}

impl Peer {
    /// One node of a deployment, as a client of another.
    pub(crate) fn between(from: &Config, to: &Config) -> Self {
        let address = |config: &Config| SocketAddr::new(config.ip(), config.port).to_string();
        Self { address: address(from), local_address: address(to), ..Self::default() }
    }

    pub(crate) fn ip(&self) -> String {
        self.address.parse().map_or_else(|_| "?".into(), |it: SocketAddr| it.ip().to_string())
    }

    pub(crate) fn is_local(&self) -> bool {
        let is_loopback = |address: SocketAddr| address.ip().to_canonical().is_loopback();
        self.is_unix || self.address.parse().is_ok_and(is_loopback)
    }
}

pub(crate) enum Activity {
    /// It runs a request as soon as one arrives.
    Idle,
    /// Its input and its replies are on the stack.
    Running,
    Blocked(Box<Blocked>),
    /// It has too many unread replies to be given more.
    Backlogged,
    /// Its next request waits for `CLIENT PAUSE` to end.
    Paused,
    /// It waits for the reply to `MINI`.
    Ordering,
    /// A fault holds its next request until a time in Unix microseconds.
    Stalled {
        until: i64,
    },
}

/// `CLIENT REPLY`
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Replies {
    On,
    Off,
    /// This many commands, the running one included, get no reply.
    Skip(u8),
}

/// A client that replicates this server, or is about to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Replica {
    /// `None` for a real Redis, or a tool.
    pub(crate) node: Option<NodeId>,
    pub(crate) host: Option<String>,
    pub(crate) port: u16,
    pub(crate) wants_only_snapshot: bool,
    pub(crate) wants_only_functions: bool,
    /// Whether it is sent the stream.
    pub(crate) is_online: bool,
    /// The size of its snapshot, which does not count toward its output limit.
    pub(crate) allowance: usize,
    /// How much of the stream it has applied, and how much of that is on its disk.
    pub(crate) applied: Option<u64>,
    pub(crate) synced: Option<u64>,
    /// In Unix microseconds. A node of the deployment has none for as long as it can be reached.
    pub(crate) silent_since: Option<i64>,
}

impl Replica {
    pub(crate) fn lag_seconds(&self, now: i64) -> i64 {
        self.silent_since.map_or(0, |since| (now - since).max(0) / 1_000_000)
    }
}

pub(crate) struct Client {
    /// Never used again, unlike its key.
    pub(crate) id: u64,
    pub(crate) peer: Peer,
    pub(crate) input: Input,
    pub(crate) output: Output,
    pub(crate) activity: Activity,
    /// It runs nothing more, and its connection ends once its output is sent.
    pub(crate) is_closing: bool,
    /// Its connection ended while it was running.
    pub(crate) is_disconnected: bool,
    /// Its next request has been logged and held against the faults already.
    pub(crate) was_held: bool,
    /// No fault hits it, and the log leaves it out.
    pub(crate) is_unfaulted: bool,
    /// It has sent more than the commands with which a client library opens a connection.
    pub(crate) is_past_handshake: bool,
    /// What a fault has in store for its next reply.
    pub(crate) damage: Option<Damage>,

    pub(crate) login: Login,
    pub(crate) protocol: Protocol,
    pub(crate) database: usize,
    pub(crate) name: String,
    pub(crate) library_name: String,
    pub(crate) library_version: String,
    pub(crate) replies: Replies,
    pub(crate) no_touch: bool,
    pub(crate) no_evict: bool,
    pub(crate) transaction: Option<Transaction>,
    pub(crate) watching: Watching,
    pub(crate) subscriptions: Subscriptions,
    pub(crate) tracking: Option<Box<Tracking>>,
    pub(crate) is_monitor: bool,
    pub(crate) replica: Option<Box<Replica>>,
    /// It stands for this server's primary.
    pub(crate) is_primary: bool,
    /// Where its last write ends in the replication stream.
    pub(crate) write_offset: u64,
    /// It has sent `ASKING` ahead of its next command or transaction.
    pub(crate) is_asking: bool,
    /// It has sent `READONLY`.
    pub(crate) reads_replica: bool,
    /// It has sent Valkey's `CLIENT CAPA redirect`.
    pub(crate) follows_redirects: bool,

    /// In Unix microseconds, as is `last_active`.
    pub(crate) connected_at: i64,
    pub(crate) last_active: i64,
    pub(crate) last_command: Option<&'static Command>,
    pub(crate) commands_run: u64,
}

impl Client {
    #[inline]
    pub(crate) fn is_subscribed(&self) -> bool {
        !self.subscriptions.is_empty()
    }

    /// Its requests that have not run, and its replies that have not been sent.
    pub(crate) fn buffered_bytes(&self) -> usize {
        let queued = self.transaction.as_ref().map_or(0, |transaction| transaction.bytes);
        self.input.len() + queued + self.output.unsent()
    }

    /// Whether its silence is the server's doing, or is to be expected of it.
    pub(crate) fn may_idle(&self) -> bool {
        let is_up_to_it = matches!(self.activity, Activity::Idle | Activity::Backlogged);
        !is_up_to_it
            || self.is_subscribed()
            || self.is_monitor
            || self.is_replica()
            || self.is_primary
    }

    #[inline]
    pub(crate) fn is_replica(&self) -> bool {
        self.replica.as_ref().is_some_and(|replica| replica.is_online)
    }

    /// Those of the command, and for `EXEC` those of its queue.
    #[inline]
    pub(crate) fn demands(&self, command: &Command) -> Flags {
        let queue = self.transaction.as_ref().filter(|_| command.spec.name == "exec");
        command.spec.demands() | queue.map_or(0, |transaction| transaction.demands)
    }

    /// Redis counts a monitor as a replica.
    #[inline]
    pub(crate) fn check_may_use_keys(&self, spec: &Spec) -> Outcome {
        match (self.is_monitor || self.is_replica()) && spec.is(READONLY | WRITE | MAY_WRITE) {
            true => Err(Error::new("ERR Replica can't interact with the keyspace")),
            false => Ok(()),
        }
    }
}

#[derive(Default)]
pub(crate) struct Clients {
    slots: Slab<Box<Client>>,
    pub(super) by_id: BTreeMap<u64, ClientKey>,
    pub(crate) last_id: u64,
    /// Those that have new output or are closing, each once.
    pub(crate) to_flush: Vec<ClientKey>,
}

impl Clients {
    pub(crate) fn add(&mut self, peer: Peer, users: &Users, now: i64) -> ClientKey {
        let key = self.add_unlisted(peer, users, now);
        self.last_id += 1;
        self[key].id = self.last_id;
        self.by_id.insert(self.last_id, key);
        key
    }

    /// Adds a client with the id 0, which no other can see.
    pub(crate) fn add_unlisted(&mut self, peer: Peer, users: &Users, now: i64) -> ClientKey {
        ClientKey(self.slots.insert(Box::new(Client {
            id: 0,
            peer,
            input: Input::default(),
            output: Output::default(),
            activity: Activity::Idle,
            is_closing: false,
            is_disconnected: false,
            was_held: false,
            damage: None,
            login: Login::anonymous(users),
            protocol: Protocol::Resp2,
            database: 0,
            name: String::new(),
            library_name: String::new(),
            library_version: String::new(),
            replies: Replies::On,
            no_touch: false,
            no_evict: false,
            transaction: None,
            watching: Watching::default(),
            subscriptions: Subscriptions::default(),
            tracking: None,
            is_monitor: false,
            replica: None,
            is_primary: false,
            write_offset: 0,
            is_asking: false,
            reads_replica: false,
            follows_redirects: false,
            is_unfaulted: false,
            is_past_handshake: false,
            connected_at: now,
            last_active: now,
            last_command: None,
            commands_run: 0,
        })))
    }

    pub(crate) fn remove(&mut self, key: ClientKey) {
        let client = self.slots.remove(key.0);
        self.by_id.remove(&client.id);
    }

    pub(crate) fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, key: ClientKey) -> Option<&mut Client> {
        self.slots.get_mut(key.0).map(|client| &mut **client)
    }

    /// The client that has this id, unless it is closing.
    pub(crate) fn with_id(&self, id: u64) -> Option<ClientKey> {
        self.by_id.get(&id).copied().filter(|&key| !self[key].is_closing)
    }

    /// All but those that are closing, the oldest first.
    pub(crate) fn keys(&self) -> Vec<ClientKey> {
        self.by_id.values().copied().filter(|&key| !self[key].is_closing).collect()
    }

    pub(crate) fn keys_with_closing(&self) -> Vec<ClientKey> {
        self.by_id.values().copied().collect()
    }
}

impl Index<ClientKey> for Clients {
    type Output = Client;

    #[inline]
    fn index(&self, key: ClientKey) -> &Client {
        &self.slots[key.0]
    }
}

impl IndexMut<ClientKey> for Clients {
    #[inline]
    fn index_mut(&mut self, key: ClientKey) -> &mut Client {
        &mut self.slots[key.0]
    }
}
