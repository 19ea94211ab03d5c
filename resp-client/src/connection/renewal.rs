//! Logging a link in again before its token expires.
//!
//! The connection's driver polls this, and so sees at once what it has put into the session.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::link::Link;
use super::{State, answer_by};
use crate::environment::BoxFuture;
use crate::error::{Error, ErrorKind, Outcome, Result};
use crate::recovery::backoff;
use crate::request::FOREVER;
use crate::session::{Answer, CallId, OnSilence, Terms};
use crate::settings::Login;
use crate::sync::lock;

/// Keeps a source that gives the same old token again from being asked without a pause.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

/// The work for one link, if it needs any.
pub(super) fn plan(state: &Arc<State>, link: &Link) -> Option<BoxFuture<'static, ()>> {
    let is_rotating = matches!(state.blueprint.greeting.login, Login::Rotating(_));
    let lifetime = link.login_lifetime.filter(|_| is_rotating)?;
    // In RESP2, a server takes no login from a subscriber.
    let needs_new_link = state.blueprint.policy.is_subscriber && !link.speaks_resp3;
    Some(Box::pin(renew(state.clone(), lifetime, needs_new_link)))
}

async fn renew(state: Arc<State>, mut lifetime: Duration, needs_new_link: bool) {
    let (env, settings) = (&state.blueprint.shared.env, &state.blueprint.shared.settings);
    loop {
        // The share varies, so that connections which were made together do not all ask at once.
        let share = 0.6 + env.random().f64() / 8.0;
        env.sleep(lifetime.min(FOREVER).mul_f64(share).max(SHORTEST_PAUSE)).await;
        if needs_new_link {
            // A connection that has only just reconnected refuses to. Once it does, this is dropped.
            loop {
                lock(&state.locked).session.reconnect("its login is about to expire", env.now());
                env.sleep(SHORTEST_PAUSE).await;
            }
        }
        let mut failures = 0_u32;
        lifetime = loop {
            failures = failures.saturating_add(1);
            match log_in(&state).await {
                Ok(Some(next)) => break next,
                Ok(None) => return,
                // A server's text may quote the token.
                Err(error) if error.code().is_some() => {
                    tracing::warn!(code = error.code(), "cannot log in again");
                }
                Err(error) => tracing::warn!(%error, "cannot log in again"),
            }
            env.back_off(backoff(failures, settings.max_backoff).max(SHORTEST_PAUSE)).await;
        };
    }
}

/// Gives the lifetime of the new login.
async fn log_in(state: &State) -> Result<Option<Duration>> {
    let (shared, login) = (&state.blueprint.shared, &state.blueprint.greeting.login);
    let patience = || shared.env.deadline(shared.settings.connect_timeout);
    let fetched = shared.env.until(patience(), login.credentials()).await;
    let slow = || Error::new(ErrorKind::Timeout, "timed out while getting credentials");
    let Some(credentials) = fetched.ok_or_else(slow)?? else { return Ok(None) };

    let terms = Terms { replies: 1, deadline: patience(), may_leave_link: false };
    let request = credentials.login();
    let call = lock(&state.locked).session.submit(request.encoded(), terms, Waker::noop())?;
    let mut sent = Sent(state, Some(call));
    let answer = answer_by(|cx, mailbox| {
        lock(&state.locked).session.poll_answer(call, cx.waker(), mailbox).map(|()| sent.1 = None)
    });
    let may_block = state.blueprint.policy.on_silence == OnSilence::AwaitCaller;
    match answer.await {
        Ok(Answer::One(reply)) => {
            reply.frame().as_error().map_or(Ok(credentials.lifetime), |it| Err(Error::server(it)))
        }
        // It stands behind a blocking command, and runs as soon as that ends.
        Err(error) if error.outcome() == Outcome::Unknown && may_block => Ok(credentials.lifetime),
        answer => answer.map(|_| credentials.lifetime),
    }
}

/// Gives up a login that is under way when its link is lost.
struct Sent<'a>(&'a State, Option<CallId>);

impl Drop for Sent<'_> {
    fn drop(&mut self) {
        if let Some(call) = self.1 {
            lock(&self.0.locked).session.cancel(call);
        }
    }
}
