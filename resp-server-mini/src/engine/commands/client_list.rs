//! Listing and killing clients.

use super::prelude::*;
use crate::engine::sessions::Mode;
use crate::engine::sessions::Scope;
use crate::engine::sessions::{Activity, Client};
use crate::engine::{ClientKey, Engine};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("client|info", info),
    Command::new("client|list", list),
    Command::new("client|kill", kill),
];

type Filter<'a> = Box<dyn Fn(&Client) -> bool + 'a>;

fn type_filter(args: &mut Args) -> Outcome<Filter<'static>> {
    let name = args.keyword().ok_or(Error::SYNTAX)?;
    Ok(match &*name {
        "NORMAL" => {
            Box::new(|client| !client.is_subscribed() && !client.is_replica() && !client.is_primary)
        }
        "PUBSUB" => Box::new(Client::is_subscribed),
        "MASTER" => Box::new(|client| client.is_primary),
        "REPLICA" | "SLAVE" => Box::new(Client::is_replica),
        _ => return Err(Error::quoting("ERR Unknown client type '", name.sent, "'")),
    })
}

impl Engine {
    fn clients_where(&self, filter: impl Fn(&Client) -> bool) -> Vec<ClientKey> {
        self.sessions
            .clients
            .keys()
            .into_iter()
            .filter(|&key| filter(&self.sessions.clients[key]))
            .collect()
    }

    /// A line of `CLIENT LIST`. It leaves out Redis's fields about its own buffers' insides.
    pub(in crate::engine) fn describe(&self, key: ClientKey) -> String {
        let client = &self.sessions.clients[key];
        let tracking = client.tracking.as_ref();
        let flags = [
            ('O', client.is_monitor),
            ('S', client.is_replica()),
            ('M', client.is_primary),
            ('P', client.is_subscribed()),
            ('x', client.transaction.is_some()),
            ('b', matches!(client.activity, Activity::Blocked(_) | Activity::Paused)),
            ('t', tracking.is_some()),
            ('R', tracking.is_some_and(|tracking| tracking.is_redirect_broken)),
            ('B', tracking.is_some_and(|tracking| tracking.mode == Mode::Broadcast)),
            ('d', client.watching.is_broken),
            ('U', client.peer.is_unix),
            ('r', client.reads_replica),
            ('e', client.no_evict),
            ('T', client.no_touch),
        ];
        let flags: String =
            flags.into_iter().filter_map(|(letter, is_set)| is_set.then_some(letter)).collect();
        let seconds_since = |time: i64| ((self.now - time).max(0) / 1_000_000).to_string();
        let subscriptions = |scope| client.subscriptions.of(scope).len().to_string();
        let transaction = client.transaction.as_ref();
        let fields = [
            ("id", client.id.to_string()),
            ("addr", client.peer.address.clone()),
            ("laddr", client.peer.local_address.clone()),
            ("fd", key.0.to_string()),
            ("name", client.name.clone()),
            ("age", seconds_since(client.connected_at)),
            ("idle", seconds_since(client.last_active)),
            ("flags", if flags.is_empty() { "N".into() } else { flags }),
            ("db", client.database.to_string()),
            ("sub", subscriptions(Scope::Channel)),
            ("psub", subscriptions(Scope::Pattern)),
            ("ssub", subscriptions(Scope::Shard)),
            ("multi", transaction.map_or(-1, |transaction| transaction.len() as i64).to_string()),
            ("watch", client.watching.keys.len().to_string()),
            ("qbuf", client.input.len().to_string()),
            ("multi-mem", transaction.map_or(0, |transaction| transaction.bytes).to_string()),
            ("omem", client.output.unsent().to_string()),
            ("cmd", client.last_command.map_or("NULL", |command| command.spec.name).into()),
            ("user", client.login.user.clone()),
            ("redir", super::tracking::redirection(client).to_string()),
            ("resp", if client.protocol == resp_codec::Protocol::Resp3 { "3" } else { "2" }.into()),
            ("lib-name", client.library_name.clone()),
            ("lib-ver", client.library_version.clone()),
            ("tot-cmds", client.commands_run.to_string()),
        ];
        fields.map(|(name, value)| format!("{name}={value}")).join(" ") + "\n"
    }
}

fn info(control: &mut Control, _: Args) -> Outcome {
    control.reply.verbatim(control.engine.describe(control.caller).as_bytes())
}

fn list(control: &mut Control, mut args: Args) -> Outcome {
    let engine = &*control.engine;
    let keys = match (args.keyword().as_deref(), args.len()) {
        (None, _) => engine.sessions.clients.keys(),
        (Some("TYPE"), 1) => engine.clients_where(type_filter(&mut args)?),
        (Some("ID"), 1..) => {
            let ids = args.rest().iter().map(|id| id.int_or(Error::new("ERR Invalid client ID")));
            let ids = ids.collect::<Outcome<Vec<_>>>()?;
            ids.into_iter()
                .filter_map(|id| engine.sessions.clients.with_id(id.cast_unsigned()))
                .collect()
        }
        _ => return Err(Error::SYNTAX),
    };
    control
        .reply
        .verbatim(keys.into_iter().map(|key| engine.describe(key)).collect::<String>().as_bytes())
}

fn kill(control: &mut Control, mut args: Args) -> Outcome {
    if let &[address] = args.rest() {
        return match kill_where(control, |client| client.peer.address.as_bytes() == address) {
            0 => Err(Error::new("ERR No such client")),
            _ => control.reply.ok(),
        };
    }
    let (mut filters, mut spares_caller, now) = (Vec::<Filter>::new(), true, control.engine.now);
    while let Some(option) = args.keyword() {
        match &*option {
            "TYPE" => filters.push(type_filter(&mut args)?),
            "ID" => {
                let id = args.next()?.int_within_or(
                    1..=i64::MAX,
                    Error::new("ERR client-id should be greater than 0"),
                )?;
                filters.push(Box::new(move |client| client.id == id.cast_unsigned()));
            }
            "ADDR" => {
                let address = args.next()?;
                filters.push(Box::new(move |client| client.peer.address.as_bytes() == address));
            }
            "LADDR" => {
                let address = args.next()?;
                filters
                    .push(Box::new(move |client| client.peer.local_address.as_bytes() == address));
            }
            "USER" => {
                let name = args.next()?;
                let unknown = || Error::quoting("ERR No such user '", name, "'");
                control.engine.config.users.named(name).ok_or_else(unknown)?;
                filters.push(Box::new(move |client| client.login.user.as_bytes() == name));
            }
            "MAXAGE" if control.spec.has_option("MAXAGE") => {
                let age = args
                    .next()?
                    .int_or(Error::new("ERR maxage is not an integer or out of range"))?;
                if age <= 0 {
                    return Err(Error::new("ERR maxage should be greater than 0"));
                }
                filters
                    .push(Box::new(move |client| (now - client.connected_at) / 1_000_000 >= age));
            }
            "SKIPME" if args.flag("YES") => spares_caller = true,
            "SKIPME" if args.flag("NO") => spares_caller = false,
            _ => return Err(Error::SYNTAX),
        }
    }
    let spared = spares_caller.then_some(control.client().id);
    let killed = kill_where(control, |client| {
        Some(client.id) != spared && filters.iter().all(|filter| filter(client))
    });
    control.reply.send(killed)
}

/// Closes the clients that `filter` picks, the caller after its reply, and says how many.
pub(super) fn kill_where(control: &mut Control, filter: impl Fn(&Client) -> bool) -> usize {
    let victims = control.engine.clients_where(filter);
    for &victim in &victims {
        if victim == control.caller {
            control.engine.sessions.close_after_output(victim);
        } else {
            control.engine.sessions.close(victim);
        }
    }
    victims.len()
}
