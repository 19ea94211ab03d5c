//! `MINI`, which gives tests in other languages all that a Rust test can do. It is off unless
//! `enable-control-command` says otherwise.
//!
//! An order may concern any node, so the engine only hands it on, and holds its client meanwhile.

use super::prelude::*;
use crate::commands::Reply;
use crate::engine::sessions::Activity;
use crate::engine::{Engine, Message};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("mini|add-node", hand_on),
    Command::new("mini|add-replica", hand_on),
    Command::new("mini|blocked", hand_on),
    Command::new("mini|clear", hand_on),
    Command::new("mini|clock", hand_on),
    Command::new("mini|control", hand_on),
    Command::new("mini|cut-off", hand_on),
    Command::new("mini|disconnect", hand_on),
    Command::new("mini|fail-over", hand_on),
    Command::new("mini|fault", hand_on),
    Command::new("mini|freeze", hand_on),
    Command::new("mini|hits", hand_on),
    Command::new("mini|hold-replication", hand_on),
    Command::new("mini|load-dump", hand_on),
    Command::new("mini|log", hand_on),
    Command::new("mini|migrate", hand_on),
    Command::new("mini|node", hand_on),
    Command::new("mini|nodes", hand_on),
    Command::new("mini|primary", hand_on),
    Command::new("mini|rejoin", hand_on),
    Command::new("mini|release-replication", hand_on),
    Command::new("mini|reset", hand_on),
    Command::new("mini|restart", hand_on),
    Command::new("mini|run", hand_on),
    Command::new("mini|save-dump", hand_on),
    Command::new("mini|stop", hand_on),
    Command::new("mini|thaw", hand_on),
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
