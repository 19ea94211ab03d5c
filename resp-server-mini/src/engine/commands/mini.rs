//! `MINI`, which gives tests in other languages all that a Rust test can do. It is off unless
//! `enable-control-command` says otherwise.
//!
//! An order may concern any node, so the engine only hands it on, and holds its client meanwhile.

use super::prelude::*;
use crate::commands::Reply;
use crate::engine::sessions::Activity;
use crate::engine::{Engine, Message};

const FLAGS: Flags = CONTROL | ADMIN | ANYTIME | NO_MULTI | ALLOW_BUSY;

const fn order(name: &'static str, arity: i32) -> Command {
    Command::new(name, arity, FLAGS, hand_on)
}

pub(super) const COMMANDS: &[Command] = &[
    order("mini|add-node", 2),
    order("mini|add-replica", 2),
    order("mini|blocked", 2),
    order("mini|clear", 2),
    order("mini|clock", -3),
    order("mini|control", 2),
    order("mini|cut-off", 2),
    order("mini|disconnect", 2),
    order("mini|fail-over", 2),
    order("mini|fault", -3),
    order("mini|freeze", 2),
    order("mini|hits", 3),
    order("mini|hold-replication", 2),
    order("mini|load-dump", 3),
    order("mini|log", 2),
    order("mini|migrate", -4),
    order("mini|node", -4),
    order("mini|nodes", 2),
    order("mini|primary", -2),
    order("mini|rejoin", 2),
    order("mini|release-replication", 2),
    order("mini|reset", 2),
    order("mini|restart", -2),
    order("mini|run", -3),
    order("mini|save-dump", 3),
    order("mini|stop", 2),
    order("mini|thaw", 2),
];

fn hand_on(control: &mut Control, _: Args) -> Outcome {
    if !control.passes(control.engine.config.control_command) {
        return Err(Error::new(
            "ERR MINI is off. Start the server with --enable-control-command yes",
        ));
    }
    let request = control.request[1..].iter().map(|word| word.to_vec()).collect();
    let client = control.client();
    client.activity = Activity::Ordering;
    let client = client.id;
    control.engine.outbox.push(Message::Order { client, request });
    Ok(())
}

impl Engine {
    /// An empty reply in the protocol of the client that has this id.
    pub(crate) fn reply_for(&self, client: u64) -> Reply {
        let key = self.sessions.clients.with_id(client);
        let protocol = key.map(|key| self.sessions.clients[key].protocol);
        Reply::new(Vec::new(), protocol.unwrap_or(resp_codec::Protocol::Resp2))
    }

    /// Gives a client the reply to its `MINI` request, and lets it go on.
    pub(crate) fn answer_order(&mut self, client: u64, answer: &Reply) {
        if let Some(key) = self.sessions.clients.with_id(client) {
            self.entered(|engine| {
                if engine.sessions.clients[key].replies == crate::engine::sessions::Replies::On {
                    engine.sessions.deliver(key, |reply| reply.encoded(answer.bytes()));
                }
                engine.sessions.release(key);
            });
        }
    }
}
