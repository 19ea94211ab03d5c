//! Getting a large string's link to the right server, by the loop that all commands go through.

use std::slice;
use std::sync::Mutex;

use resp_codec::OwnedFrame;
use tokio::io::{AsyncRead, AsyncWrite};

use super::delivery::Delivery;
use super::exchange::Lane;
use super::part::{Hop, Part};
use super::{Dispatcher, only, success};
use crate::connection::Transfer;
use crate::error::{Error, Outcome, Result};
use crate::recovery::Failure;
use crate::reply::Reply;
use crate::request::Request;
use crate::request::args::Each;
use crate::request::parts::Key;
use crate::sync::lock;

impl Dispatcher {
    /// Writes the string that `request` is answered with, and gives its length.
    pub(crate) async fn download(
        &self,
        request: &Request,
        writer: &mut (dyn AsyncWrite + Send + Unpin),
    ) -> Result<Option<u64>> {
        let (mut transfer, _, reply) = self.begin_transfer(request).await?;
        let Some(len) = Reply::new(&success(Ok(reply))?).parse()? else { return Ok(None) };
        transfer.download(len, writer).await.map_err(|it| it.with_outcome(Outcome::Ran))?;
        Ok(Some(len))
    }

    /// The bytes can be read only once, so a cheap question finds the key's server first.
    pub(crate) async fn upload(
        &self,
        request: &Request,
        reader: &mut (dyn AsyncRead + Send + Unpin),
        len: u64,
    ) -> Result<()> {
        let unsent = |error: Error| error.with_outcome(Outcome::NotSent);
        let probe = Request::reading(("EXISTS", Key(Each(request.keys()))));
        let (mut transfer, hop, reply) = self.begin_transfer(&probe).await.map_err(unsent)?;
        // The user may have no right to ask, and still the right to write.
        if reply.frame().as_error().is_some_and(|it| Failure::of_refusal(it) != Failure::Final) {
            return success(Ok(reply)).map(drop);
        }
        if hop.is_asking {
            transfer.exchange(&[&Request::of("ASKING")]).await.map_err(unsent)?;
        }
        request.note_node(hop.node.address());
        let result = success(transfer.upload(request, reader, len).await);
        if result.as_ref().is_err_and(|error| Failure::of_error(error) == Failure::WrongRole) {
            self.topology.handle_wrong_role(&hop.node);
        }
        result.map(drop)
    }

    async fn begin_transfer(&self, request: &Request) -> Result<(Transfer, Hop, OwnedFrame)> {
        let (requests, kept) = (slice::from_ref(request), Mutex::default());
        let deadline = self.shared.env.deadline(self.shared.settings.timeout);
        self.discovered(deadline).await?;
        let parts = vec![Part::new(requests, self.home_of(requests)?)];
        let mut delivery = Delivery::new(self, Lane::Transfer(&kept), deadline, parts);
        delivery.run().await;
        let hop = delivery.parts[0].last_hop();
        let reply = only(delivery.into_replies())?;
        let (transfer, hop) = lock(&kept).take().zip(hop).ok_or_else(Error::closed)?;
        Ok((transfer, hop, reply))
    }
}
