//! Whether a request may run on this node, and where it belongs if not.

use super::{Claim, View};
use crate::config::{Config, EndpointType};
use crate::engine::admission::Applicant;
use crate::engine::commands::prelude::*;
use crate::engine::sessions::Client;
use crate::engine::{Engine, NodeId, table};
use crate::keyspace::hash_slot;

pub(in crate::engine) const COMMANDS: &[Command] = &[
    Command::new("asking", |control, _| {
        control.view()?;
        control.client().is_asking = true;
        control.reply.ok()
    }),
    Command::new("readonly", |control, _| read_replica(control, true)),
    Command::new("readwrite", |control, _| read_replica(control, false)),
];

fn read_replica(control: &mut Control, reads_replica: bool) -> Outcome {
    if !control.has(feature::REDIRECTS) {
        control.view()?;
    }
    control.client().reads_replica = reads_replica;
    control.reply.ok()
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Refusal {
    Moved(u16, NodeId),
    Ask(u16, NodeId),
    /// Some of the keys have moved, and some have not.
    TryAgain,
    CrossSlot,
    Unserved,
    Down,
    OnlyReads,
}

/// Whether an error is one of the [`Refusal`]s, which `EXEC` gives as they are.
pub(in crate::engine) fn is_about_slots(error: &Error) -> bool {
    let codes = ["MOVED ", "ASK ", "TRYAGAIN ", "CROSSSLOT ", "CLUSTERDOWN "];
    codes.iter().any(|code| error.text().starts_with(code.as_bytes()))
}

impl Claim {
    /// The host that clients are to dial, if they are told any.
    pub(super) fn endpoint(&self, config: &Config) -> Option<&str> {
        match config.cluster.preferred_endpoint {
            EndpointType::Ip => Some(&self.ip),
            EndpointType::Hostname => Some(self.hostname.as_deref().unwrap_or("?")),
            EndpointType::Unknown => None,
        }
    }

    /// A client is given the kind of port that it has come through.
    pub(super) fn port_for(&self, client: &Client) -> u16 {
        self.tls_port.filter(|_| client.peer.is_tls).unwrap_or(self.port)
    }
}

impl Refusal {
    #[cold]
    pub(super) fn for_client(self, view: &View, config: &Config, client: &Client) -> Error {
        let redirect = |code: &str, slot: u16, node| {
            let claim = &view.members[&node].claim;
            let (host, port) = (claim.endpoint(config).unwrap_or_default(), claim.port_for(client));
            format!("{code} {slot} {host}:{port}").into()
        };
        Error::new(match self {
            Self::Moved(slot, node) => return redirect("MOVED", slot, node),
            Self::Ask(slot, node) => return redirect("ASK", slot, node),
            Self::TryAgain => "TRYAGAIN Multiple keys request during rehashing of slot",
            Self::CrossSlot => "CROSSSLOT Keys in request don't hash to the same slot",
            Self::Unserved => "CLUSTERDOWN Hash slot not served",
            Self::Down => "CLUSTERDOWN The cluster is down",
            Self::OnlyReads => "CLUSTERDOWN The cluster is down and only accepts read commands",
        })
    }

    /// A script may have written by now, so none of these invites its caller to try again.
    #[cold]
    fn for_script(self, name: &str) -> Error {
        let attempt = match self {
            Self::Moved(..) | Self::Ask(..) => "access a non local key in a cluster node",
            Self::Unserved => "access a slot not served",
            Self::Down => "execute a command while the cluster is down",
            Self::OnlyReads => "execute a write command while the cluster is down and readonly",
            Self::TryAgain => {
                let cause = "undeclared keys were accessed during rehashing of the slot";
                return format!("ERR Unable to execute command '{name}' in script because {cause}")
                    .into();
            }
            Self::CrossSlot => {
                let keys = "keys that don't hash to the same slot";
                return format!("ERR Command '{name}' in script attempted to access {keys}").into();
            }
        };
        format!("ERR Script attempted to {attempt}").into()
    }
}

impl View {
    /// Whether a client may go on waiting for a key of `slot`.
    pub(super) fn check_wait(
        &self,
        slot: u16,
        client: &Client,
        command: &table::Command,
    ) -> Result<(), Refusal> {
        let reads_replica = client.reads_replica && !command.spec.is(WRITE);
        match self.owner(slot) {
            _ if !self.is_ok => Err(Refusal::Down),
            _ if self.importing.contains_key(&slot) => Ok(()),
            _ if reads_replica && self.is_in_my_shard(slot) => Ok(()),
            Some(owner) if owner == self.me().node => Ok(()),
            Some(owner) => Err(Refusal::Moved(slot, owner)),
            None => Err(Refusal::Unserved),
        }
    }
}

impl Engine {
    pub(in crate::engine) fn check_slot(&self, applicant: Applicant) -> Outcome {
        let (Some(view), client) = (self.view(), &self.sessions.clients[applicant.client]) else {
            return Ok(());
        };
        let spec = &applicant.command.spec;
        let mut keys = smallvec::SmallVec::<[&[u8]; 4]>::new();
        match client.transaction.as_ref().filter(|_| spec.name == "exec") {
            Some(transaction) => transaction.add_keys_to(&mut keys),
            None => keys.extend(spec.keys_of(applicant.request)),
        }
        self.route(view, client, &keys, applicant).map_err(|refusal| {
            match applicant.origin.is_script() {
                true => refusal.for_script(spec.name),
                false => refusal.for_client(view, &self.config, client),
            }
        })
    }

    fn route(
        &self,
        view: &View,
        client: &Client,
        keys: &[&[u8]],
        applicant: Applicant,
    ) -> Result<(), Refusal> {
        let Some(slot) = keys.first().map(|key| hash_slot(key)) else { return Ok(()) };
        let owner = view.owner(slot).ok_or(Refusal::Unserved)?;
        if keys[1..].iter().any(|key| hash_slot(key) != slot) {
            return Err(Refusal::CrossSlot);
        }
        let (spec, settings) = (&applicant.command.spec, &self.config.cluster);
        let (is_channel, writes) = (spec.is(PUBSUB), applicant.demands & WRITE != 0);
        match view.is_ok {
            true => {}
            false if is_channel && settings.shard_channels_when_down => {}
            false if is_channel || !settings.reads_when_down => return Err(Refusal::Down),
            false if writes => return Err(Refusal::OnlyReads),
            false => {}
        }
        let is_mine = owner == self.id;
        let target = view.migrating.get(&slot).filter(|_| is_mine);
        let is_importing = view.importing.contains_key(&slot);
        if target.is_some() || is_importing {
            let is_here = |key: &&[u8]| is_channel || self.keyspace.is_live(key);
            let (has_any, has_all) = (keys.iter().any(is_here), keys.iter().all(is_here));
            match target {
                _ if spec.name == "migrate" => return Ok(()),
                Some(_) if has_any && !has_all => return Err(Refusal::TryAgain),
                Some(&target) if !has_all => return Err(Refusal::Ask(slot, target)),
                None if client.is_asking || spec.is(ASKING) => {
                    let has_several = keys.iter().any(|key| *key != keys[0]);
                    return if has_several && !has_all { Err(Refusal::TryAgain) } else { Ok(()) };
                }
                _ => {}
            }
        }
        let reads_replica = (client.reads_replica || is_channel) && !writes;
        match is_mine || (reads_replica && view.is_in_my_shard(slot)) {
            true => Ok(()),
            false => Err(Refusal::Moved(slot, owner)),
        }
    }
}
