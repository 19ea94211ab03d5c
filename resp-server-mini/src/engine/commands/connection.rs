//! Opening, probing and closing a connection.

use resp_codec::Protocol;

use super::client::printable_name;
use super::prelude::*;
use crate::engine::login::Login;
use crate::engine::sessions::Replies;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("ping", ping),
    Command::new("echo", |control, mut args| control.reply.send(args.next()?)),
    Command::new("select", select),
    Command::new("auth", super::acl::auth),
    Command::new("hello", hello),
    Command::new("reset", reset),
    Command::new("quit", quit),
];

fn ping(control: &mut Control, mut args: Args) -> Outcome {
    if args.len() > 1 {
        return Err(Error::arity(control.spec.name));
    }
    match args.optional() {
        message if control.client().is_confined_to_pubsub() => {
            control.reply.send(("pong", message.unwrap_or_default()))
        }
        Some(message) => control.reply.send(message),
        None => control.reply.status("PONG"),
    }
}

fn select(control: &mut Control, mut args: Args) -> Outcome {
    let index = args.next()?;
    if index.small_int()? != 0 {
        control.check_standalone()?;
    }
    control.client().database = index.database(&control.engine.keyspace)?;
    control.reply.ok()
}

fn hello(control: &mut Control, mut args: Args) -> Outcome {
    const NOT_A_VERSION: Error =
        Error::new("ERR Protocol version is not an integer or out of range");
    let protocol = match args.optional().map(|version| version.int_or(NOT_A_VERSION)).transpose()? {
        None => control.client().protocol,
        Some(2) => Protocol::Resp2,
        Some(3) => Protocol::Resp3,
        Some(_) => return Err(Error::new("NOPROTO unsupported protocol version")),
    };
    let (mut name, mut credentials) = (None, None);
    while let Some(option) = args.keyword() {
        match (&*option, args.len()) {
            ("AUTH", 2..) => credentials = Some(args.take()?),
            ("SETNAME", 1..) => {
                let given = printable_name("Client names", args.next()?)?;
                if !control.engine.config.encodings.compat.has(feature::ATOMIC_HELLO) {
                    control.client().name.clone_from(&given);
                }
                name = Some(given);
            }
            _ => {
                return Err(Error::quoting("ERR Syntax error in HELLO option '", option.sent, "'"));
            }
        }
    }
    if let Some([user, password]) = credentials {
        control.engine.log_in(control.caller, user, password)?;
    }
    if !control.client().login.is_proven {
        return Err(Error::new(
            "NOAUTH HELLO must be called with the client already authenticated, otherwise the \
             HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and \
             select the RESP protocol version at the same time",
        ));
    }
    let client = control.client();
    client.protocol = protocol;
    client.name = name.unwrap_or_else(|| client.name.clone());

    let (id, reply) = (client.id, &mut *control.reply);
    reply.protocol = protocol;
    let has_role = control.engine.watcher().is_none();
    let config = &control.engine.config;
    let (compat, product, zone) = (config.encodings.compat, config.product(), config.zone());
    reply.map(6 + usize::from(has_role) + usize::from(zone.is_some()));
    reply.field("server", product);
    reply.field(
        "version",
        if product == "redis" { compat.redis_version() } else { compat.version() },
    );
    reply.field("proto", if reply.is_resp3() { 3i64 } else { 2 });
    reply.field("id", id);
    reply.field("mode", control.engine.mode_name());
    if has_role {
        reply.field("role", crate::engine::replication::role_name(control.engine));
    }
    reply.put("modules");
    super::module::list(control.engine, reply);
    zone.into_iter().for_each(|zone| reply.field("availability_zone", zone));
    Ok(())
}

fn reset(control: &mut Control, _: Args) -> Outcome {
    if control.client().is_replica() {
        return Err(Error::new("ERR can only reset normal client connections"));
    }
    control.engine.sessions.withdraw(control.caller);
    control.client().login = Login::anonymous(&control.engine.config.users);
    let client = control.client();
    (client.database, client.protocol, client.replies) = (0, Protocol::Resp2, Replies::On);
    (client.no_touch, client.no_evict, client.reads_replica) = (false, false, false);
    client.name.clear();
    control.reply.protocol = Protocol::Resp2;
    control.reply.status("RESET")
}

fn quit(control: &mut Control, _: Args) -> Outcome {
    control.engine.sessions.close_after_output(control.caller);
    control.reply.ok()
}
