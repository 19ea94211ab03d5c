//! Commands that have nothing to do, such as `DEL` of no keys. They are answered without being sent.

use std::time::Instant;

use resp_codec::{Encoder, OwnedFrame, Protocol};

use super::executor::Route;
use crate::dispatch::only;
use crate::error::Result;
use crate::request::{Request, compose};
use crate::session::Replies;

/// What the decoders of such commands take for "nothing was done".
const REPLY: &[u8] = b"+PONG\r\n";

#[cold]
pub(super) fn reply() -> Result<OwnedFrame> {
    compose(|output| {
        output.extend_from_slice(REPLY);
        Some(())
    })
}

/// As [`Route::send_all`], for a batch that has some of them.
pub(super) async fn send_the_others(
    route: Route<'_>,
    requests: &[Request],
    atomic: bool,
    deadline: Instant,
) -> Result<Replies> {
    let others = Vec::from_iter(requests.iter().filter(|it| !it.is_idle()).cloned());
    let mut sent = route.send_all(&others, atomic, deadline).await?.into_iter();
    let reply_to = |request: &Request| if request.is_idle() { reply() } else { only(sent.next()) };
    let mut replies: Replies = requests.iter().map(reply_to).collect();
    if let (true, [_multi, queued @ .., _exec], Some(Ok(exec))) =
        (atomic, requests, replies.last_mut())
        && let Some(mut executed) = exec.frame().elements()
    {
        *exec = compose(|output| {
            Encoder::new(&mut *output, Protocol::Resp3).array(queued.len());
            for request in queued {
                let is_idle = request.is_idle();
                output.extend_from_slice(if is_idle {
                    REPLY
                } else {
                    executed.next()?.wire_bytes()
                });
            }
            Some(())
        })?;
    }
    Ok(replies)
}
