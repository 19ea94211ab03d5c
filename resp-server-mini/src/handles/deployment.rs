//! All the nodes that were started together.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use resp_codec::Value;

use super::{Clock, Server};
use crate::engine::{Engine, NodeId};
use crate::net::{Net, Remote};

/// Some nodes on one thread and one [`Clock`]: those of a [`Cluster`](crate::Cluster) or a
/// [`Sentinel`](crate::Sentinel), or a lone [`Server`] and its replicas.
///
/// It stops when the last handle to it, or to any of its nodes, is dropped.
#[derive(Clone, Debug)]
pub struct Deployment(pub(super) Arc<Remote>);

impl Deployment {
    /// What to give a client: `redis://…`, `redis+cluster://…` with every node, or
    /// `redis+sentinel://…/mymaster` with every sentinel.
    pub fn url(&self) -> String {
        self.0.order(Net::url)
    }

    /// Every node: the first primaries, then their replicas, the sentinels, and any that were added.
    pub fn nodes(&self) -> Vec<Server> {
        self.find(|net| net.deployment.nodes().map(|node| node.id).collect())
    }

    /// One of [`Self::nodes`], by its number from 0.
    ///
    /// # Panics
    ///
    /// If there are not that many.
    #[track_caller]
    pub fn node(&self, number: usize) -> Server {
        let mut nodes = self.nodes();
        assert!(number < nodes.len(), "there is no node {number}: there are {}", nodes.len());
        nodes.swap_remove(number)
    }

    /// A sentence for each thing that a node's start has passed over, such as a command at the end
    /// of its append-only file that a crash has cut short.
    pub fn warnings(&self) -> Vec<String> {
        self.0.order(|net| {
            let nodes = net.deployment.nodes();
            nodes.filter_map(|node| Some(node.engine()?.warnings().to_vec())).flatten().collect()
        })
    }

    /// The time of all its nodes, to freeze or to move.
    pub fn clock(&self) -> Clock<'_> {
        Clock(&self.0)
    }

    /// [Runs a command](Server::run) on the primary that has its first key.
    ///
    /// # Errors
    ///
    /// The command's error reply.
    pub fn run(&self, command: impl IntoIterator<Item = impl AsRef<[u8]>>) -> io::Result<Value> {
        let words: Vec<Vec<u8>> = command.into_iter().map(|word| word.as_ref().into()).collect();
        let key = Engine::first_key(&Vec::from_iter(words.iter().map(Vec::as_slice)));
        self.primary_for(key.unwrap_or_default())?.run(words)
    }

    /// Leaves nothing of one test for the next. Keys, scripts, functions, faults and logs go, the
    /// clock runs at the system's time again, and every node is started, thawed and rejoined.
    /// Connections, settings, roles and slots stay.
    ///
    /// # Errors
    ///
    /// If a node is in the middle of a script, or cannot start.
    pub fn reset(&self) -> io::Result<()> {
        self.0.order(Net::reset)
    }

    /// [Stops](Server::stop) every node.
    ///
    /// # Errors
    ///
    /// The first of any node's. The others stop even so.
    pub fn stop(&self) -> io::Result<()> {
        Vec::from_iter(self.nodes().iter().map(Server::stop)).into_iter().collect()
    }

    /// Blocks until every node has stopped. One that `MINI STOP` has stopped does not count, since
    /// it can be started again.
    pub fn wait(&self) {
        self.0.wait(None);
    }

    /// An address that takes `MINI` whatever has been done to the nodes, if the directive
    /// `enable-control-command` is set.
    pub fn control_addr(&self) -> Option<SocketAddr> {
        self.0.order(Net::control_address)
    }

    pub(super) fn primary_for(&self, key: &[u8]) -> io::Result<Server> {
        let key = key.to_vec();
        self.find_one(move |net| net.deployment.primary(&key))
    }

    pub(super) fn find(
        &self,
        pick: impl FnOnce(&Net) -> Vec<NodeId> + Send + 'static,
    ) -> Vec<Server> {
        let found = self
            .0
            .order(|net| Vec::from_iter(pick(net).into_iter().map(|id| (id, net.addresses(id)))));
        found
            .into_iter()
            .map(|(id, addresses)| Server { deployment: self.clone(), id, addresses })
            .collect()
    }

    pub(super) fn find_one(
        &self,
        pick: impl FnOnce(&Net) -> io::Result<NodeId> + Send + 'static,
    ) -> io::Result<Server> {
        let (id, addresses) = self.0.order(|net| pick(net).map(|id| (id, net.addresses(id))))?;
        Ok(Server { deployment: self.clone(), id, addresses })
    }
}
