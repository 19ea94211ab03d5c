//! Scans that miss nothing when servers change under them.
//!
//! A cursor means something only to the process that gave it, so a scan starts over on a server
//! whose link has changed. In a cluster it makes passes over single nodes, until `coverage` says
//! that every slot has been seen whole.

mod coverage;
mod cursors;
mod slot_map;

use std::slice;
use std::sync::Arc;
use std::time::Instant;

use resp_codec::OwnedFrame;

use self::coverage::{Coverage, Pass};
pub(super) use self::cursors::Cursors;
use super::delivery::Delivery;
use super::exchange::{Lane, Origin};
use super::part::{Home, Part};
use super::{Dispatcher, success};
use crate::error::{Error, ErrorKind, Result};
use crate::recovery::{Failure, backoff};
use crate::reply::Reply;
use crate::request::{Request, Spread};
use crate::topology::{Node, NodeView};

/// How far a scan has come.
#[derive(Clone, Default)]
pub(crate) struct Walk {
    /// The server's own.
    cursor: u64,
    /// Who gave the first cursor that has led to this one.
    origin: Option<Origin>,
    /// For all keys of a cluster.
    coverage: Option<Coverage>,
    pass: Option<Pass>,
    pub(crate) is_done: bool,
}

impl Dispatcher {
    /// Gets the next reply to the request that `page` makes of a cursor. After an error, the same
    /// step can be taken again.
    pub(crate) async fn scan(
        &self,
        walk: &mut Walk,
        page: &(dyn Fn(u64) -> Result<Request> + Sync),
        deadline: Instant,
    ) -> Result<OwnedFrame> {
        self.discovered(deadline).await?;
        let env = &self.shared.env;
        for restarts in 0.. {
            let pause = backoff(restarts, self.shared.settings.max_backoff);
            env.back_off(pause.min(env.time_left(deadline))).await;
            if restarts > 0 && env.time_left(deadline).is_zero() {
                break;
            }
            let request = page(walk.cursor)?;
            let home = match self.topology.is_cluster() && request.spread() == Spread::Cursor {
                false => Some(self.home_of(slice::from_ref(&request))?),
                true => self.find_pass(walk, deadline).await?,
            };
            let answer = match home {
                Some(home) => self.ask(&request, home, deadline).await?,
                None => None,
            };
            let is_known = |(_, origin): &(_, Origin)| {
                walk.origin.as_ref().is_none_or(|first| first.has_lasted_through(origin))
            };
            let Some((reply, origin)) = answer.filter(is_known) else {
                walk.start_over();
                continue;
            };
            let cursor = Reply::new(&reply).part(0)?.parse()?;
            if cursor == 0 {
                self.end_pass(walk, deadline).await?;
            } else {
                walk.cursor = cursor;
                walk.origin.get_or_insert(origin);
            }
            return Ok(reply);
        }
        Err(Error::new(ErrorKind::Timeout, "timed out while the servers were changing"))
    }

    /// The node of the pass under way, or of a new one. `None` if that must be tried again.
    async fn find_pass(&self, walk: &mut Walk, deadline: Instant) -> Result<Option<Home>> {
        self.topology.require_all_nodes()?;
        let coverage = walk.coverage.get_or_insert_with(|| Coverage::new(&self.topology.ranges()));
        if walk.pass.is_none()
            && let Some(node) = coverage.next_node(&self.topology)
        {
            match self.view_of(&node, deadline).await? {
                Some(view) => walk.pass = Some(coverage.begin_pass(node, &view)),
                None => coverage.forget(node.address()),
            }
        }
        Ok(walk.pass.as_ref().map(|pass| Home::Node(pass.node.clone())))
    }

    async fn end_pass(&self, walk: &mut Walk, deadline: Instant) -> Result<()> {
        if let (Some(coverage), Some(pass)) = (&mut walk.coverage, &walk.pass)
            && let Some(view) = self.view_of(&pass.node, deadline).await?
        {
            coverage.end_pass(pass, &view, &self.topology);
        }
        walk.is_done = walk.coverage.as_ref().is_none_or(Coverage::is_complete);
        walk.start_over();
        Ok(())
    }

    /// What a node says of its slots, or else what the map does. `None` if the node has left.
    async fn view_of(&self, node: &Arc<Node>, deadline: Instant) -> Result<Option<NodeView>> {
        let question = Request::reading(("CLUSTER", "NODES"));
        let view = match self.ask(&question, Home::Node(node.clone()), deadline).await {
            Ok(None) => return Ok(None),
            Ok(Some((reply, _))) => NodeView::parse(reply.frame(), node.address()),
            Err(error) if error.code().is_some() && Failure::of_error(&error) == Failure::Final => {
                self.shared.do_without("CLUSTER NODES");
                None
            }
            Err(error) => return Err(error),
        };
        Ok(Some(view.unwrap_or_else(|| NodeView::at_rest(node.address(), self.topology.ranges()))))
    }

    /// `None` if its node has left.
    async fn ask(
        &self,
        request: &Request,
        home: Home,
        deadline: Instant,
    ) -> Result<Option<(OwnedFrame, Origin)>> {
        let part = Part::new(slice::from_ref(request), home);
        let mut delivery = Delivery::new(self, Lane::Shared, deadline, vec![part]);
        delivery.run().await;
        let origin = delivery.parts[0].origin.take();
        Ok(delivery.into_replies().pop().map(success).transpose()?.zip(origin))
    }
}

impl Walk {
    fn start_over(&mut self) {
        (self.cursor, self.origin, self.pass) = (0, None, None);
    }
}
