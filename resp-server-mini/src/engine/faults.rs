//! Screening each request as it comes: it is logged, and the first fault that matches hits it.

use super::sessions::{Client, FOR_EVER};
use super::table::Lookup;
use super::{ClientKey, Engine};
use crate::Compat;
use crate::command_log::CommandLog;
use crate::commands::{Error, Outcome};
use crate::fault::{Effect, Fault, Injection, State};
use crate::glob;
use crate::registry::{self, CONTROL, Flags};

/// Each request is held against every fault in force, so their number has a limit.
const MAX_FAULTS: usize = 10_000;

/// What client libraries send before their first command.
const HANDSHAKE: &[&str] = &["auth", "client", "command", "hello", "info", "select"];

/// What a test has set up, which outlasts a restart.
#[derive(Default)]
pub(crate) struct FaultInjector {
    /// In order of injection.
    in_force: Vec<(Fault, Injection)>,
    /// The faults of the control command, by id.
    pub(crate) numbered: Vec<Injection>,
    log: CommandLog,
    pub(crate) observer: Option<crate::executed::Observer>,
}

/// What becomes of a request.
pub(super) enum Verdict {
    Run,
    Refuse(Error),
    /// Its client has been held or closed.
    Hold,
}

/// A request, as a fault sees it.
#[derive(Clone, Copy)]
struct Target<'a> {
    client: &'a Client,
    lookup: Lookup,
    request: &'a [&'a [u8]],
    demands: Flags,
}

impl Fault {
    fn matches(&self, Target { client, lookup, request, demands }: Target) -> bool {
        let is_named = |name: &String| {
            name.split('|').enumerate().all(|(place, word)| {
                request.get(place).is_some_and(|sent| sent.eq_ignore_ascii_case(word.as_bytes()))
            })
        };
        let has_key = |pattern: &Vec<u8>| {
            let spec = lookup.ok().map(|it| &it.spec).filter(|spec| spec.takes(request.len()));
            spec.is_some_and(|spec| spec.keys_of(request).any(|key| glob::matches(pattern, key)))
        };
        let is_picked = match self.effect {
            Effect::State(state) => demands & state.refuses() != 0,
            _ => client.is_past_handshake || !self.spares_handshake,
        };
        is_picked
            && (self.commands.is_empty() || self.commands.iter().any(is_named))
            && self.client_id.is_none_or(|id| id == client.id)
            && self.client_name.as_ref().is_none_or(|name| *name == client.name)
            && self.key_pattern.as_ref().is_none_or(has_key)
    }

    /// Whether it hits whatever any client sends.
    pub(crate) fn is_aimless(&self) -> bool {
        self.commands.is_empty()
            && self.key_pattern.is_none()
            && self.client_id.is_none()
            && self.client_name.is_none()
    }
}

impl FaultInjector {
    /// Refuses a fault that names an unknown command, which is most likely a typo.
    pub(crate) fn inject(&mut self, fault: Fault) -> Outcome<Injection> {
        for name in &fault.commands {
            if Compat::NAMES.iter().all(|&(_, it)| registry::find(it, name.as_bytes()).is_none()) {
                let name = name.replace('|', " ");
                return Err(format!("ERR the fault names an unknown command, '{name}'").into());
            }
        }
        self.drop_spent();
        if self.in_force.len().max(self.numbered.len()) >= MAX_FAULTS {
            return Err(format!("ERR there are {MAX_FAULTS} faults already. Clear them").into());
        }
        let injection = Injection::new();
        self.in_force.push((fault, injection.clone()));
        Ok(injection)
    }

    pub(crate) fn clear(&mut self) {
        (self.in_force, self.numbered) = (Vec::new(), Vec::new());
    }

    /// Whether a fault has put the whole server into `state`, until it is removed.
    pub(super) fn show(&self, state: State) -> bool {
        self.in_force.iter().any(|(fault, injection)| {
            matches!(fault.effect, Effect::State(own) if own == state)
                && fault.is_aimless()
                && (fault.skip, fault.times) == (0, u64::MAX)
                && !injection.is_removed()
        })
    }

    fn drop_spent(&mut self) {
        self.in_force.retain(|(fault, injection)| fault.times > 0 && !injection.is_removed());
    }

    fn hit(&mut self, target: Target, is_eligible: fn(&Effect) -> bool) -> Option<Effect> {
        self.drop_spent();
        let mut effect = None;
        for (fault, injection) in &mut self.in_force {
            if !is_eligible(&fault.effect) || !fault.matches(target) {
                continue;
            }
            if fault.skip > 0 {
                fault.skip -= 1;
            } else if effect.is_none() {
                fault.times -= u64::from(fault.times != u64::MAX);
                injection.count_hit();
                effect = Some(fault.effect.clone());
            }
        }
        effect
    }
}

impl Engine {
    /// `None` unless the log is on.
    pub(crate) fn take_log(&mut self) -> Option<Vec<crate::Received>> {
        (self.config.logged_commands > 0).then(|| self.faults.log.take())
    }

    #[inline]
    pub(super) fn screen(&mut self, key: ClientKey, lookup: Lookup, request: &[&[u8]]) -> Verdict {
        let client = &mut self.sessions.clients[key];
        if !client.is_past_handshake {
            let is_named = |name: &&str| request[0].eq_ignore_ascii_case(name.as_bytes());
            client.is_past_handshake = !HANDSHAKE.iter().any(is_named);
        }
        // A request that was held has been screened already.
        if std::mem::take(&mut client.was_held)
            || (self.faults.in_force.is_empty() && self.config.logged_commands == 0)
        {
            return Verdict::Run;
        }
        self.log_and_hit(key, lookup, request)
    }

    /// Holds a script, or one of its commands, against the states that refuse writes.
    #[cfg(feature = "lua")]
    pub(super) fn screen_script(&mut self, applicant: super::admission::Applicant) -> Outcome {
        let client = &self.sessions.clients[applicant.client];
        if self.faults.in_force.is_empty() || client.is_unfaulted {
            return Ok(());
        }
        let demands = applicant.demands & !(State::Loading.refuses() | State::Busy.refuses());
        let target =
            Target { client, lookup: Ok(applicant.command), request: applicant.request, demands };
        match self.faults.hit(target, |effect| matches!(effect, Effect::State(_))) {
            Some(Effect::State(state)) => Err(state.error()),
            _ => Ok(()),
        }
    }

    #[cold]
    fn log_and_hit(&mut self, key: ClientKey, lookup: Lookup, request: &[&[u8]]) -> Verdict {
        let client = &mut self.sessions.clients[key];
        // Or a fault on every command could never be cleared.
        if client.is_unfaulted || client.is_replica() || lookup.is_ok_and(|it| it.spec.is(CONTROL))
        {
            return Verdict::Run;
        }
        if self.config.logged_commands > 0 {
            self.faults.log.add(client.id, request, self.config.logged_commands);
        }
        let demands = lookup.map_or(0, |command| client.demands(command));
        match self.faults.hit(Target { client, lookup, request, demands }, |_| true) {
            None => return Verdict::Run,
            Some(Effect::Error(error)) => return Verdict::Refuse(error),
            Some(Effect::State(state)) => return Verdict::Refuse(state.error()),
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
