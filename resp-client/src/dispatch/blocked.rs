//! Noticing that a blocking command's link has died.
//!
//! A blocked link cannot be pinged, and a proxy may keep acknowledging the kernel's probes while it
//! forwards nothing. Cutting the wait into slices would cost the caller its place among the
//! waiters. So each heartbeat the client writes an empty line to the link, and asks over another
//! whether the server still has the link blocked and has read that line.

use std::future::pending;
use std::time::Instant;

use crate::connection::Connection;
use crate::environment::after;
use crate::error::{Error, ErrorKind};
use crate::recovery::{Failure, backoff};
use crate::request::Request;
use crate::session::Session;
use crate::shared::Shared;
use crate::topology::Node;

enum Finding {
    /// With the server's counts of what it has read from the link, if it has any.
    Blocked(String),
    NotBlocked,
    /// The server is there, and cannot tell now.
    Unclear,
    Refused,
    Unreachable,
}

/// Ends within three heartbeats of the link's death.
pub(super) async fn until_dead(shared: &Shared, node: &Node, link: &Connection) -> Error {
    let (env, heartbeat) = (&shared.env, shared.settings.heartbeat);
    let last_heard = || link.inspect(Session::last_heard);
    let (mut checked, mut earlier_counts) = (env.now(), None);
    loop {
        env.sleep_until(after(checked, heartbeat)).await;
        let Some(heard) = last_heard().filter(|&heard| env.now() >= after(heard, heartbeat)) else {
            (checked, earlier_counts) = (last_heard().unwrap_or_else(|| env.now()), None);
            continue;
        };
        let Some(id) = link.client_id() else { return pending().await };
        checked = env.now();
        let deadline = after(after(checked, heartbeat), heartbeat / 2);
        match examine(shared, node, (id, earlier_counts.as_deref()), deadline).await {
            Finding::Blocked(counts) => {
                (checked, earlier_counts) = (env.now(), Some(counts));
                link.update(Session::post_empty_line);
                continue;
            }
            Finding::Unclear => continue,
            Finding::Refused => {
                shared.do_without("CLIENT LIST");
                return pending().await;
            }
            // The reply may be on its way.
            Finding::NotBlocked => env.sleep(heartbeat / 2).await,
            Finding::Unreachable => {}
        }
        if last_heard() == Some(heard) {
            return Error::new(ErrorKind::Connection, "the blocked connection has gone dead");
        }
    }
}

/// Asks about the link with this ID, whose counts must differ from the earlier ones.
///
/// Bad news is checked over a new connection, since the address may lead to another server than
/// it did when the prober was opened.
async fn examine(
    shared: &Shared,
    node: &Node,
    (id, earlier_counts): (i64, Option<&str>),
    deadline: Instant,
) -> Finding {
    for _ in 0..2 {
        let Ok(prober) = node.prober() else { return Finding::Unclear };
        match ask(shared, &prober, id, deadline).await {
            Finding::Blocked(counts) if !counts.is_empty() && Some(&*counts) == earlier_counts => {}
            Finding::NotBlocked => {}
            finding => return finding,
        }
        node.forget_prober(&prober);
    }
    Finding::NotBlocked
}

async fn ask(shared: &Shared, prober: &Connection, id: i64, deadline: Instant) -> Finding {
    let question = Request::of(("CLIENT", "LIST", "ID", id));
    let mut failures = 0;
    loop {
        let error = match prober.ask(&question, deadline).await {
            Ok(reply) => return reply.frame().as_bytes().map_or(Finding::Refused, read),
            Err(error) => error,
        };
        match Failure::of_error(&error) {
            Failure::NotSent | Failure::Interrupted => failures += 1,
            Failure::TimedOut => return Finding::Unreachable,
            Failure::Final if error.kind() == ErrorKind::Server => return Finding::Refused,
            _ => return Finding::Unclear,
        }
        let pause = shared.env.back_off(backoff(failures, shared.settings.max_backoff));
        if shared.env.until(deadline, pause).await.is_none() {
            return Finding::Unreachable;
        }
    }
}

/// Reads a line of `CLIENT LIST`, which is empty if the server has no such client.
fn read(line: &[u8]) -> Finding {
    let line = String::from_utf8_lossy(line);
    let fields = || line.split_ascii_whitespace().filter_map(|field| field.split_once('='));
    if !fields().any(|(name, flags)| name == "flags" && flags.contains('b')) {
        return Finding::NotBlocked;
    }
    let counts = fields().filter(|(name, _)| matches!(*name, "qbuf" | "tot-net-in"));
    Finding::Blocked(counts.map(|(_, count)| count).collect())
}
