//! What all parts of one client share.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;

use crate::environment::Env;
use crate::error::Result;
use crate::settings::Settings;
use crate::stats::Counters;
use crate::sync::lock;

pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) env: Env,
    pub(crate) counters: Arc<Counters>,
    /// Once a server has accepted `HELLO`, one that hangs up on it is taken to be failing.
    pub(crate) has_spoken_resp3: AtomicBool,
    /// Notified when a connection or the topology has changed, and when the client ends.
    pub(crate) state_changes: Notify,
    refused: Mutex<Vec<&'static str>>,
}

impl Shared {
    pub(crate) fn new(settings: Settings) -> Result<Arc<Self>> {
        let env = Env::new(settings.environment.clone())?;
        let (counters, has_spoken_resp3, state_changes, refused) = Default::default();
        Ok(Arc::new(Self { settings, env, counters, has_spoken_resp3, state_changes, refused }))
    }

    /// Logs, once, that a server has refused a command which the client only wants for itself.
    pub(crate) fn do_without(&self, command: &'static str) {
        let mut refused = lock(&self.refused);
        if !refused.contains(&command) {
            refused.push(command);
            drop(refused);
            tracing::warn!(command, "the server refuses a command, and the client does without it");
        }
    }
}
