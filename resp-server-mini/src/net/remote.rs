//! A deployment's thread, and the handle that gives it orders from any other.

use std::any::Any;
use std::io;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use super::Net;
use super::files::resolve_dir;
use super::in_memory::InMemory;
use super::orders::Order;
use super::ready::{Ready, Token};
use crate::config::Config;
use crate::engine::{Engine, NodeId};

/// As much as a main thread has. Only the part that is used takes memory.
const STACK_SIZE: usize = 8 << 20;

/// Dropping it stops every node and waits for their thread.
#[derive(Debug)]
pub(crate) struct Remote {
    ready: Arc<Ready>,
    home: Home,
}

#[derive(Debug)]
enum Home {
    Thread { orders: mpsc::Sender<Order>, thread: Option<JoinHandle<()>> },
    InMemory(InMemory),
}

impl Remote {
    /// Starts a deployment, and once all its nodes listen, gives what `describe` makes of it.
    pub(crate) fn spawn<T: Send + 'static>(
        mut config: Config,
        describe: fn(&Net) -> T,
    ) -> io::Result<(Self, T)> {
        config.snapshots.dir = config.snapshots.dir.as_deref().map(resolve_dir).transpose()?;
        let (ready, (orders, inbox)) = (Arc::<Ready>::default(), mpsc::channel());
        if config.is_in_memory {
            let net = InMemory::start(config, Arc::clone(&ready))?;
            return Ok((Self { ready, home: Home::InMemory(net) }, net.order(describe)));
        }
        let (report, started) = mpsc::sync_channel::<io::Result<T>>(1);
        let shared_ready = Arc::clone(&ready);
        let builder = thread::Builder::new().name("resp-server-mini".into()).stack_size(STACK_SIZE);
        let thread = builder.spawn(move || {
            let serve = || {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
                let handle = runtime.handle().clone();
                let _context = handle.enter();
                let net = Net::new(config, shared_ready, inbox, Some(runtime));
                net.start()?;
                let _ = report.send(Ok(describe(&net)));
                net.run();
                Ok(())
            };
            if let Err(error) = serve() {
                let _ = report.send(Err(error));
            }
        })?;
        let remote = Self { ready, home: Home::Thread { orders, thread: Some(thread) } };
        Ok((remote, started.recv().map_err(io::Error::other)??))
    }

    /// Runs `work` on the deployment's thread, and waits until the replies that it caused are sent.
    ///
    /// # Panics
    ///
    /// If that thread has panicked.
    pub(crate) fn order<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Net) -> T + Send + 'static,
    ) -> T {
        self.order_when_free(None, work)
    }

    /// The same, with a node's engine. It waits for a script, until that makes the node busy.
    pub(crate) fn order_node<T: Send + 'static>(
        &self,
        id: NodeId,
        work: impl FnOnce(&mut Engine, &Net) -> T + Send + 'static,
    ) -> T {
        self.order_when_free(Some(id), move |net| {
            let node = net.deployment.node(id);
            let mut engine = node.engine().expect("the order has waited for it");
            engine.set_time(net.deployment.clock.now());
            work(&mut engine, net)
        })
    }

    fn order_when_free<T: Send + 'static>(
        &self,
        needs: Option<NodeId>,
        work: impl FnOnce(&Net) -> T + Send + 'static,
    ) -> T {
        let orders = match &self.home {
            Home::Thread { orders, .. } => orders,
            Home::InMemory(net) => return net.order(work),
        };
        // One kind of channel serves every `T`, since each kind adds to the time of a build.
        let (report, outcome) = mpsc::sync_channel::<Box<dyn Any + Send>>(1);
        let work = Box::new(move |net: &Net| {
            let result = work(net);
            net.finish_turn();
            let _ = report.send(Box::new(result));
        });
        let _ = orders.send(Order { needs, work });
        self.ready.push(Token::Orders);
        let result = outcome.recv().ok().and_then(|result| result.downcast().ok());
        *result.expect("the server's thread has panicked")
    }

    /// Stops a node and waits for that. With `should_save` it does so as on `SHUTDOWN`.
    pub(crate) fn stop(&self, id: NodeId, should_save: bool) -> io::Result<()> {
        let (signal, stopped) = mpsc::channel();
        self.order_node(id, move |engine, net| {
            net.stop(engine, should_save).map(|()| net.drop_at_stop(Some(id), signal))
        })?;
        let _ = stopped.recv();
        Ok(())
    }

    /// Waits until a node has stopped, or with none until all have.
    pub(crate) fn wait(&self, node: Option<NodeId>) {
        let (signal, stopped) = mpsc::channel();
        self.order(move |net| net.drop_at_stop(node, signal));
        assert!(
            matches!(self.home, Home::Thread { .. })
                || stopped.try_recv() == Err(mpsc::TryRecvError::Disconnected),
            "a deployment in memory cannot stop while its own thread waits for that"
        );
        let _ = stopped.recv();
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.ready.abandon();
        let Home::Thread { thread, .. } = &mut self.home else { return };
        let panic = thread.take().and_then(|thread| thread.join().err());
        if let Some(panic) = panic.filter(|_| !thread::panicking()) {
            std::panic::resume_unwind(panic);
        }
    }
}
