//! The list of things that may be able to make progress.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Wake, Waker};

use crate::engine::{ClientKey, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Token {
    Connection(NodeId, ClientKey),
    Listeners(NodeId),
    Timer,
    /// It only wakes the loop, which looks for orders behind each turn.
    Orders,
}

#[derive(Debug, Default)]
pub(super) struct Ready(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    tokens: Vec<Token>,
    waiting: Option<Waker>,
    is_abandoned: bool,
}

struct TokenWaker(Arc<Ready>, Token);

impl Wake for TokenWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.push(self.1);
    }
}

impl Ready {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A waker that lists `token`.
    pub(super) fn waker(self: &Arc<Self>, token: Token) -> Waker {
        Arc::new(TokenWaker(Arc::clone(self), token)).into()
    }

    pub(super) fn push(&self, token: Token) {
        let mut state = self.state();
        state.tokens.push(token);
        let waiting = state.waiting.take();
        drop(state);
        waiting.into_iter().for_each(Waker::wake);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.state().tokens.is_empty()
    }

    /// Moves the list to the end of `queue`.
    pub(super) fn take_into(&self, queue: &mut VecDeque<Token>) {
        queue.extend(self.state().tokens.drain(..));
    }

    /// Ends the server's thread, and any script that it is running.
    pub(super) fn abandon(&self) {
        self.state().is_abandoned = true;
        self.push(Token::Orders);
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.state().is_abandoned
    }

    /// Waits until something is listed. It always lets the runtime look at the sockets once, so a
    /// busy connection cannot starve the others.
    pub(super) async fn wait(&self) {
        if !self.is_empty() {
            return tokio::task::yield_now().await;
        }
        poll_fn(|context| {
            let mut state = self.state();
            state.waiting = state.tokens.is_empty().then(|| context.waker().clone());
            if state.waiting.is_some() { Poll::Pending } else { Poll::Ready(()) }
        })
        .await;
    }
}
