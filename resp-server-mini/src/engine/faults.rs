//! Screening each request as it comes: it is logged, and the first fault that matches hits it.

use super::sessions::Client;
use super::sessions::FOR_EVER;
use super::table::{self, Lookup};
use super::{ClientKey, Engine};
use crate::command_log::CommandLog;
use crate::commands::spec::CONTROL;
use crate::commands::{Error, Outcome};
use crate::fault::{Effect, Fault, Injection};
use crate::glob;

/// Each request is held against every fault in force, so their number has a limit.
const MAX_FAULTS: usize = 10_000;

/// What a test has set up, which outlasts a restart.
#[derive(Default)]
pub(super) struct FaultInjector {
    /// In order of injection.
    in_force: Vec<(Fault, Injection)>,
    /// The faults of the control command, by id.
    pub(super) numbered: Vec<Injection>,
    pub(super) log: CommandLog,
}

/// What becomes of a request.
pub(super) enum Verdict {
    Run,
    Refuse(Error),
    /// Its client has been held or closed.
    Hold,
}

impl Fault {
    fn matches(&self, client: &Client, lookup: Lookup, request: &[&[u8]]) -> bool {
        let spec = lookup.ok().map(|command| &command.spec);
        let is_named = |name: &String| {
            name.split('|').enumerate().all(|(place, word)| {
                request.get(place).is_some_and(|sent| sent.eq_ignore_ascii_case(word.as_bytes()))
            })
        };
        let has_key = |pattern: &Vec<u8>| {
            let spec = spec.filter(|spec| spec.takes(request.len(), true));
            spec.is_some_and(|spec| spec.keys_of(request).any(|key| glob::matches(pattern, key)))
        };
        let is_picked = match self.effect {
            Effect::Error(_, Some(picks)) => spec.is_some_and(picks),
            _ => true,
        };
        is_picked
            && (self.commands.is_empty() || self.commands.iter().any(is_named))
            && self.client_id.is_none_or(|id| id == client.id)
            && self.client_name.as_ref().is_none_or(|name| *name == client.name)
            && self.key_pattern.as_ref().is_none_or(has_key)
    }
}

impl FaultInjector {
    fn drop_spent(&mut self) {
        self.in_force.retain(|(fault, injection)| fault.times > 0 && !injection.is_removed());
    }

    fn hit(&mut self, client: &Client, lookup: Lookup, request: &[&[u8]]) -> Option<Effect> {
        self.drop_spent();
        let mut effect = None;
        for (fault, injection) in &mut self.in_force {
            if !fault.matches(client, lookup, request) {
                continue;
            }
            if fault.skip > 0 {
                fault.skip -= 1;
            } else if effect.is_none() {
                fault.times -= 1;
                injection.count_hit();
                effect = Some(fault.effect.clone());
            }
        }
        effect
    }
}

impl Engine {
    /// Refuses a fault that names an unknown command, which is most likely a typo.
    pub(crate) fn inject(&mut self, fault: Fault) -> Outcome<Injection> {
        for name in &fault.commands {
            if !table::all().iter().any(|command| command.spec.name == name) {
                let name = name.replace('|', " ");
                return Err(format!("ERR the fault names an unknown command, '{name}'").into());
            }
        }
        self.faults.drop_spent();
        if self.faults.in_force.len().max(self.faults.numbered.len()) >= MAX_FAULTS {
            return Err(format!("ERR there are {MAX_FAULTS} faults already. Clear them").into());
        }
        let injection = Injection::new();
        self.faults.in_force.push((fault, injection.clone()));
        Ok(injection)
    }

    pub(crate) fn clear_faults(&mut self) {
        (self.faults.in_force, self.faults.numbered) = (Vec::new(), Vec::new());
    }

    /// `None` unless the log is on.
    pub(crate) fn take_log(&mut self) -> Option<Vec<crate::Received>> {
        (self.config.logged_commands > 0).then(|| self.faults.log.take())
    }

    #[inline]
    pub(super) fn screen(&mut self, key: ClientKey, lookup: Lookup, request: &[&[u8]]) -> Verdict {
        // A request that was held has been screened already.
        if std::mem::take(&mut self.sessions.clients[key].was_held)
            || (self.faults.in_force.is_empty() && self.config.logged_commands == 0)
        {
            return Verdict::Run;
        }
        self.log_and_hit(key, lookup, request)
    }

    #[cold]
    fn log_and_hit(&mut self, key: ClientKey, lookup: Lookup, request: &[&[u8]]) -> Verdict {
        // Or a fault on every command could never be cleared.
        if lookup.is_ok_and(|command| command.spec.is(CONTROL)) {
            return Verdict::Run;
        }
        let client = &mut self.sessions.clients[key];
        if self.config.logged_commands > 0 {
            self.faults.log.add(client.id, request, self.config.logged_commands);
        }
        match self.faults.hit(client, lookup, request) {
            None => return Verdict::Run,
            Some(Effect::Error(error, _)) => return Verdict::Refuse(error),
            Some(Effect::Damage(damage)) => {
                client.damage = Some(damage);
                return Verdict::Run;
            }
            Some(Effect::CloseBeforeRunning) => self.sessions.close_after_output(key),
            Some(Effect::Delay(delay)) => {
                let micros = i64::try_from(delay.as_micros()).unwrap_or(i64::MAX);
                self.sessions.stall(key, self.now.saturating_add(micros));
            }
            Some(Effect::Silence) => self.sessions.stall(key, FOR_EVER),
        }
        Verdict::Hold
    }
}
