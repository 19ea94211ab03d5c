//! A deployment that runs as a task of its caller's runtime, with no thread and no socket.
//!
//! A [`Net`] cannot leave its thread, while tasks and handles must be `Send`. So the thread keeps
//! the net, and they keep its number.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};

use tokio::runtime::{Handle, RuntimeFlavor};

use super::Net;
use super::ready::{Ready, Token};
use crate::config::Config;
use crate::deployment::refuse;

thread_local! {
    static NETS: RefCell<HashMap<u64, Rc<Net>>> = RefCell::default();
}

/// A net of the thread that started it.
#[derive(Clone, Copy, Debug)]
pub(super) struct InMemory(u64);

/// Ends the net with its task.
struct Owner(InMemory);

impl InMemory {
    pub(super) fn start(config: Config, ready: Arc<Ready>) -> io::Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        if !Handle::try_current()
            .is_ok_and(|it| it.runtime_flavor() == RuntimeFlavor::CurrentThread)
        {
            return refuse("a deployment in memory must be started on a current-thread runtime");
        }
        let net = Net::new(config, Arc::clone(&ready), mpsc::channel().1, None);
        net.start()?;
        let owner = Owner(Self(NEXT.fetch_add(1, Ordering::Relaxed)));
        let this = owner.0;
        NETS.with_borrow_mut(|nets| nets.insert(this.0, net));
        tokio::spawn(async move {
            let owner = owner;
            ready.push(Token::Timer);
            while !ready.is_abandoned() {
                ready.wait().await;
                owner.0.net().turn();
            }
        });
        Ok(this)
    }

    fn net(self) -> Rc<Net> {
        NETS.with_borrow(|nets| nets.get(&self.0).cloned())
            .expect("a deployment in memory works only on its runtime's thread, while that lives")
    }

    /// Runs `work` behind what clients have sent so far.
    pub(super) fn order<T>(self, work: impl FnOnce(&Net) -> T) -> T {
        let net = self.net();
        if !net.ready.is_empty() {
            net.turn();
        }
        let result = work(&net);
        net.finish_turn();
        net.set_timer();
        result
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let _net = NETS.try_with(|nets| nets.borrow_mut().remove(&self.0.0));
    }
}
