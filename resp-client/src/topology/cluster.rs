//! Asking a cluster for its layout.

use super::keeper::STAGGER;
use super::layout::{NodeView, SlotRange, parse_slots};
use super::{Topology, node};
use crate::address::Address;
use crate::connection::Connection;
use crate::error::{Error, ErrorKind, Result};
use crate::recovery::Failure;
use crate::request::Request;
use crate::session::Health;
use crate::sync::lock;

/// Takes the layout from some node: a random one that answers, so that clients spread out.
pub(super) async fn refresh(topology: &Topology, seeds: &[Address]) -> Result<()> {
    let env = &topology.shared.env;
    let (mut sound, mut others) = (Vec::new(), seeds.to_vec());
    for node in topology.map().members() {
        match node.health() {
            Health::Sound => sound.push((node.address().clone(), Some(node.commands.clone()))),
            _ => others.push(node.address().clone()),
        }
    }
    others.sort();
    others.dedup();
    env.random().shuffle(&mut sound);
    env.random().shuffle(&mut others);

    let nodes = sound.into_iter().chain(others.into_iter().map(|address| (address, None)));
    let attempts = nodes.map(|(address, connection)| ask(topology, address, connection)).collect();
    let (layout, refusal) = env.first_success(attempts, STAGGER).await.map_err(|errors| {
        // A server's refusal says more than another one's silence.
        let most_telling = errors.into_iter().max_by_key(|it| it.kind() == ErrorKind::Server);
        most_telling.unwrap_or_else(|| Error::config("no node is known"))
    })?;
    *lock(&topology.layout_refusal) = refusal;
    topology.install(&layout);
    Ok(())
}

/// With the node's refusal, if the layout is only a guess.
async fn ask(
    topology: &Topology,
    address: Address,
    connection: Option<Connection>,
) -> Result<(Vec<SlotRange>, Option<Error>)> {
    let shared = &topology.shared;
    let connection =
        connection.unwrap_or_else(|| Connection::open(node::single_use(shared, &address)));
    connection.connected().await?;
    let deadline = shared.env.deadline(shared.settings.connect_timeout);
    let layout = match connection.ask(&Request::of(("CLUSTER", "SLOTS")), deadline).await {
        Ok(reply) => parse_slots(reply.frame(), &address),
        Err(error) if error.message().contains("cluster support disabled") => return Err(error),
        Err(error) if Failure::of_error(&error) == Failure::Final => {
            shared.do_without("CLUSTER SLOTS");
            let reply = connection.ask(&Request::of(("CLUSTER", "NODES")), deadline).await;
            match reply.ok().and_then(|reply| NodeView::parse(reply.frame(), &address)) {
                Some(view) => view.layout,
                None => return Ok((guess(topology, address), Some(error))),
            }
        }
        Err(error) => return Err(error),
    };
    if layout.is_empty() {
        let text = format_args!("{address} knows no node that serves a slot at a known address");
        return Err(Error::new(ErrorKind::Connection, text));
    }
    Ok((layout, None))
}

/// For a user who may not ask. The slots that have no live primary go to a node that answers,
/// whose redirections then fill in the map.
fn guess(topology: &Topology, answering: Address) -> Vec<SlotRange> {
    let mut layout = topology.ranges();
    if layout.is_empty() {
        return vec![SlotRange::everything(answering, Vec::new())];
    }
    for range in &mut layout {
        if topology.member(&range.primary).is_none_or(|node| node.health() == Health::Lost) {
            range.primary = answering.clone();
        }
    }
    layout
}
