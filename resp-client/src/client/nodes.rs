//! Single servers of a deployment, for commands that concern one.

use std::ops::RangeInclusive;

use futures_util::future::join_all;

use super::Client;
use crate::address::Address;
use crate::command::batch::Pipeline;
use crate::command::executor::{Route, Routed, Scope};
use crate::command::steps::Batch;
use crate::command::{Cmd, Command};
use crate::error::Result;
use crate::pubsub::Monitor;
use crate::session::Role;

/// One server, from [`Client::nodes`]. It uses the client's connections, and has every command
/// through the trait [`Commands`](crate::Commands).
///
/// A command runs on this server or fails: it follows no redirection and no failover. The role and
/// the slots are those that the client knew of when it listed the nodes.
#[derive(Clone, Debug)]
pub struct Node {
    client: Client,
    address: Address,
    is_primary: bool,
    primary: Option<Address>,
    slots: Vec<RangeInclusive<u16>>,
}

impl Client {
    /// The servers that the client knows, in the order of their addresses: a cluster's primaries
    /// that have slots, and their replicas; the sentinels' primary, and its replicas if reads go to
    /// them; or the only server.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let cluster = resp_server_mini::Cluster::builder().replicas(1).start()?;
    /// # let redis = resp_client::Client::connect(cluster.url()).await?;
    /// use resp_client::Commands;
    ///
    /// for node in redis.nodes().await?.iter().filter(|node| node.is_primary()) {
    ///     println!("{} has {} keys", node.address(), node.dbsize().await?);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// If no server is found within the timeout, or the user may not ask a cluster for its nodes.
    pub async fn nodes(&self) -> Result<Vec<Node>> {
        let (shared, topology) = (self.shared(), &self.dispatcher().topology);
        self.dispatcher().discovered(shared.env.deadline(shared.settings.timeout)).await?;
        topology.require_all_nodes()?;
        let ranges = topology.ranges();
        let nodes = topology.members().into_iter().map(|node| {
            let own = ranges.iter().filter(|range| range.primary == *node.address());
            Node {
                client: self.clone(),
                address: node.address().clone(),
                is_primary: node.role == Role::Primary,
                primary: topology.primary_of(&node).map(|it| it.address().clone()),
                slots: own.map(|it| *it.slots.start() as u16..=*it.slots.end() as u16).collect(),
            }
        });
        Ok(nodes.collect())
    }

    /// Runs a command on all [`nodes`](Self::nodes) at once, and gives the result of each.
    ///
    /// # Errors
    ///
    /// As [`nodes`](Self::nodes). The command's own failures are among the results.
    pub fn run_on_all<C: Command>(
        &self,
        command: C,
    ) -> impl Future<Output = Result<Vec<(Node, Result<C::Reply>)>>> {
        let command = command.into_cmd();
        async move {
            let nodes = self.nodes().await?;
            let calls = nodes.iter().map(|node| node.run(command.clone()).into_future());
            let results = join_all(Vec::from_iter(calls)).await;
            Ok(nodes.into_iter().zip(results).collect())
        }
    }

    /// A stream of all commands that the primaries run from now on. That slows them down.
    ///
    /// # Errors
    ///
    /// If one of them refuses, or does not answer within the timeout.
    pub async fn monitor(&self) -> Result<Monitor> {
        let primaries = self.nodes().await?.into_iter().filter(Node::is_primary);
        Monitor::open(&self.0.hub, primaries.map(|node| node.address).collect()).await
    }
}

impl Node {
    /// Where it listens.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Whether it takes writes.
    pub fn is_primary(&self) -> bool {
        self.is_primary
    }

    /// For a replica, where its primary listens.
    pub fn primary(&self) -> Option<&Address> {
        self.primary.as_ref()
    }

    /// For a cluster's primary, the slots that it serves.
    pub fn slots(&self) -> &[RangeInclusive<u16>] {
        &self.slots
    }

    /// Runs a command that was made by a function in [`cmd`](crate::cmd).
    pub fn run<C: Command>(&self, command: C) -> Cmd<C::Reply, &Self> {
        command.into_cmd().bind(self)
    }

    /// See [`Client::pipeline`].
    pub fn pipeline<B: Batch<M>, M>(&self, commands: B) -> Pipeline<B::Decoders, &Self> {
        Pipeline::new(commands, false, self)
    }

    /// As [`Client::monitor`], for this server alone.
    ///
    /// # Errors
    ///
    /// If it refuses, or does not answer within the timeout.
    pub async fn monitor(&self) -> Result<Monitor> {
        Monitor::open(&self.client.0.hub, vec![self.address.clone()]).await
    }
}

impl Routed for Node {
    fn route(&self) -> Route<'_> {
        Route { scope: Scope::Node(&self.address), ..self.client.route() }
    }
}
