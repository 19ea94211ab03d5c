//! A client's background tasks, which outlive the runtime that they started on.
//!
//! A task's future lives in a [`Cell`], and tokio gets only a [`Runner`] that polls it. That gives
//! two things which a plain `JoinHandle` cannot:
//!
//! - Dropping a [`Task`] drops its future there and then, unless another thread is polling it.
//! - When a second runtime uses the client, the first may be idle or gone, as with a `static` client
//!   under several tests. All tasks then move to a thread of the client's own, once and for all.

use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use futures_util::future::{Either, select};
use slab::Slab;
use tokio::runtime::{Handle, Id, Runtime};
use tokio::task::AbortHandle;

use super::BoxFuture;
use crate::error::{Error, ErrorKind, Result};
use crate::sync::lock;

pub(crate) struct Tasks {
    home: Id,
    is_movable: bool,
    has_moved: AtomicBool,
    registry: Arc<Mutex<Registry>>,
}

struct Registry {
    runtime: Handle,
    /// The runtime that the tasks have moved to.
    own: Option<OwnRuntime>,
    cells: Slab<Arc<Mutex<Cell>>>,
}

impl Tasks {
    pub(super) fn new(is_movable: bool) -> Result<Self> {
        let runtime = Handle::try_current()
            .map_err(|_| Error::config("no tokio runtime is running; use the blocking client"))?;
        let home = runtime.id();
        let registry = Arc::new(Mutex::new(Registry { runtime, own: None, cells: Slab::new() }));
        Ok(Self { home, is_movable, has_moved: AtomicBool::new(false), registry })
    }

    pub(crate) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) -> Task {
        let cell = Cell { work: Some(Box::pin(work)), has_ended: false, turn: 0, runner: None };
        let cell = Arc::new(Mutex::new(cell));
        let mut registry = lock(&self.registry);
        let (key, runtime) = (registry.cells.insert(cell.clone()), registry.runtime.clone());
        if !self.is_movable {
            // A runtime that has shut down drops the work at once, and any tasks that it owns.
            drop(registry);
        }
        self.run_on(&runtime, &cell);
        Task { registry: self.registry.clone(), key }
    }

    /// Makes sure that the tasks run while the caller waits for them.
    #[inline]
    pub(crate) fn follow_caller(&self) {
        let is_home = || Handle::try_current().is_ok_and(|runtime| runtime.id() == self.home);
        if self.is_movable && !self.has_moved() && !is_home() {
            self.move_to_own_thread();
        }
    }

    #[inline]
    pub(crate) fn has_moved(&self) -> bool {
        self.has_moved.load(Ordering::Relaxed)
    }

    #[cold]
    fn move_to_own_thread(&self) {
        let mut registry = lock(&self.registry);
        if registry.own.is_some() {
            return;
        }
        let own = OwnRuntime::start();
        let Ok(own) = own.inspect_err(|error| tracing::warn!(%error, "cannot move the client"))
        else {
            return;
        };
        self.has_moved.store(true, Ordering::Relaxed);
        registry.cells.iter().for_each(|(_, cell)| self.run_on(own.handle(), cell));
        (registry.runtime, registry.own) = (own.handle().clone(), Some(own));
    }

    fn run_on(&self, runtime: &Handle, cell: &Arc<Mutex<Cell>>) {
        let turn = {
            let mut cell = lock(cell);
            cell.turn += 1;
            cell.turn
        };
        let runner =
            runtime.spawn(Runner { cell: cell.clone(), turn, is_movable: self.is_movable });
        let earlier = lock(cell).runner.replace(runner.abort_handle());
        earlier.inspect(AbortHandle::abort);
    }
}

/// A background task, which ends when this is dropped.
pub(crate) struct Task {
    registry: Arc<Mutex<Registry>>,
    key: usize,
}

impl Drop for Task {
    fn drop(&mut self) {
        let cell = lock(&self.registry).cells.remove(self.key);
        end(&cell);
    }
}

struct Cell {
    /// Absent while it is polled, so that no lock is held then.
    work: Option<BoxFuture<'static, ()>>,
    has_ended: bool,
    /// Which runner may poll it.
    turn: u8,
    runner: Option<AbortHandle>,
}

/// Work that is being polled on another thread is dropped there, when that poll returns.
fn end(cell: &Mutex<Cell>) {
    let (_work, runner) = {
        let mut cell = lock(cell);
        cell.has_ended = true;
        (cell.work.take(), cell.runner.take())
    };
    runner.inspect(AbortHandle::abort);
}

struct Runner {
    cell: Arc<Mutex<Cell>>,
    turn: u8,
    is_movable: bool,
}

impl Future for Runner {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut cell = lock(&self.cell);
        if cell.has_ended || cell.turn != self.turn {
            return Poll::Ready(());
        }
        let Some(mut work) = cell.work.take() else {
            // The runner on the old runtime is in its last poll.
            cx.waker().wake_by_ref();
            return Poll::Pending;
        };
        drop(cell);
        let is_done = work.as_mut().poll(cx).is_ready();
        let mut cell = lock(&self.cell);
        cell.has_ended |= is_done;
        if cell.has_ended {
            drop(cell);
            return Poll::Ready(());
        }
        cell.work = Some(work);
        Poll::Pending
    }
}

/// Work that has panicked, or cannot move, ends with its runner. Other work waits for the next.
impl Drop for Runner {
    fn drop(&mut self) {
        let cell = lock(&self.cell);
        if cell.turn == self.turn && (cell.work.is_none() || !self.is_movable) {
            drop(cell);
            end(&self.cell);
        }
    }
}

/// A runtime with one thread. Unlike tokio's own, it may be dropped within another.
#[derive(Debug)]
pub(crate) struct OwnRuntime {
    handle: Handle,
    runtime: Option<Runtime>,
}

impl OwnRuntime {
    pub(crate) fn start() -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("resp-client")
            .enable_all()
            .build()
            .map_err(|cause| {
                Error::caused(ErrorKind::Connection, "cannot start a runtime", cause)
            })?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    pub(crate) fn handle(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for OwnRuntime {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// The output of `work`, or `None` if `event` comes first.
pub(crate) async fn unless<F: Future>(event: impl Future, work: F) -> Option<F::Output> {
    match select(pin!(work), pin!(event)).await {
        Either::Left((output, _)) => Some(output),
        Either::Right(_) => None,
    }
}
