//! Makes an episode: which command comes next, on which connection, and with what around it.

mod filling;
mod grammar;
mod json;
mod vectors;
mod words;

use fastrand::Rng;

use self::words::Words;
pub(super) use self::words::{DATABASES, common_keys};
use super::catalog::{Syntax, listed};
use super::prepare::Plan;
use super::transcript::{Client, Step};
use super::{guard, normalize, state};
use crate::command::{Command, command};

/// These undo much of what an episode has built, so they come seldom.
const SWEEPING: &str = "flushall flushdb swapdb select xgroup|destroy";

/// About `len` steps. They pass [`guard::admits`].
pub(super) fn episode(plan: &Plan, mut rng: Rng, len: usize) -> Vec<Step> {
    // Keeping to a few groups makes their commands meet each other's results.
    let groups: Vec<_> = (0..rng.usize(1..=3))
        .filter_map(|_| rng.choice(&plan.chosen).map(|syntax| syntax.group.as_str()))
        .collect();
    let focus = plan.chosen.iter().filter(|syntax| groups.contains(&&*syntax.group)).collect();
    let words = Words::new(rng.fork());
    let shunned = if groups.iter().rfind(|it| listed("array json", it)) == Some(&"json") {
        "array"
    } else {
        "json"
    };
    let mut episode =
        Episode { plan, focus, shunned, rng, words, steps: Vec::new(), on: Client::A };
    for on in [Client::Listener, Client::Waiter1, Client::B, Client::A] {
        if episode.rng.bool() && (plan.can_unblock || !on.is_waiter()) {
            episode.add_on(on, command!("HELLO", "3"));
        }
    }
    episode.leave_a_bystander();
    if episode.rng.u32(..5) == 0 {
        episode.add_on(Client::B, command!("SELECT", DATABASES[1]));
    }
    while episode.steps.len() < len {
        match episode.rng.u32(..100) {
            0..3 => episode.on = if episode.on == Client::A { Client::B } else { Client::A },
            3..5 => episode.transaction(),
            5..12 => episode.fill(),
            _ => episode.command(false),
        }
    }
    if plan.chosen.iter().any(|syntax| syntax.group == "pubsub") {
        episode.add_on(Client::Listener, command!("PING"));
    }
    episode.steps
}

struct Episode<'a> {
    plan: &'a Plan,
    focus: Vec<&'a Syntax>,
    /// A group that it keeps away from: a JSON command on an array's key crashes RedisJSON 8.8.0.
    shunned: &'static str,
    rng: Rng,
    words: Words,
    steps: Vec<Step>,
    on: Client,
}

impl<'a> Episode<'a> {
    fn pick(&mut self) -> &'a Syntax {
        loop {
            let syntax = if self.rng.u32(..5) > 0 {
                self.focus[self.rng.usize(..self.focus.len())]
            } else {
                &self.plan.chosen[self.rng.usize(..self.plan.chosen.len())]
            };
            // A command with many options needs more tries than one with none.
            let weight = if listed(SWEEPING, &syntax.name) { 1 } else { 3 + syntax.tokens() };
            if self.rng.usize(..12) < weight {
                return syntax;
            }
        }
    }

    /// Puts a key in the other database, where a command that sweeps too widely would take it.
    fn leave_a_bystander(&mut self) {
        let (plan, write) = (self.plan, command!("SET", "bystander", "1"));
        let sweeps = plan.chosen.iter().any(|syntax| syntax.name == "flushdb");
        if sweeps && plan.usable.has("select") && !plan.is_cluster && plan.may_fill(&write) {
            let [home, other] = DATABASES.map(|database| command!("SELECT", database));
            [other, write, home].into_iter().for_each(|command| self.add(command));
        }
    }

    fn command(&mut self, in_multi: bool) {
        let syntax = self.pick();
        let command = match syntax.name.as_str() {
            "multi" if !in_multi => return self.transaction(),
            "exec" | "discard" | "hello" if in_multi => return self.add(command!("PING")),
            "eval" | "eval_ro" => self.script(syntax),
            _ => grammar::command(syntax, &mut self.words),
        };
        if !guard::is_repeatable(&command) || guard::strands_a_waiter(&self.steps, &command) {
            // Keeps the episode growing when little else is chosen.
            return self.add(command!("PING"));
        }
        if guard::subscribes(&command) {
            self.add_on(Client::Listener, command);
        } else if guard::blocks(&command) && !in_multi {
            self.wait(command);
        } else {
            self.add_with_companions(command);
            if syntax.writes && self.rng.u32(..5) == 0 {
                self.read_back();
            }
        }
    }

    fn add_with_companions(&mut self, command: Command) {
        let (lead_in, clean_up) = (guard::lead_in(&command), guard::clean_up(&command));
        if clean_up.as_ref().is_some_and(|delete| self.plan.usable.find(delete).is_none()) {
            return self.add(command!("PING"));
        }
        let count = command!("SCARD", command.word(1));
        let before = lead_in.or_else(|| normalize::witness(&command));
        let after = clean_up.into_iter().flat_map(|delete| [count.clone(), delete]);
        before.into_iter().chain([command]).chain(after).for_each(|command| self.add(command));
    }

    /// Looks at a key just written, before later commands cover what happened to it.
    fn read_back(&mut self) {
        let Some((key, kind)) = self.words.last_key() else { return };
        let reads = state::contents(key.as_bytes(), kind).into_iter().take(1);
        reads.chain([command!("PTTL", key)]).for_each(|read| self.add(read));
    }

    fn wait(&mut self, command: Command) {
        if self.plan.can_unblock && self.rng.bool() {
            let on = if self.rng.bool() { Client::Waiter1 } else { Client::Waiter2 };
            self.add_on(on, command);
        } else if self.has_transactions() {
            [command!("MULTI"), command, command!("EXEC")].into_iter().for_each(|c| self.add(c));
        } else {
            self.add(command!("PING"));
        }
    }

    fn has_transactions(&self) -> bool {
        ["multi", "exec", "discard"].iter().all(|name| self.plan.usable.has(name))
    }

    fn transaction(&mut self) {
        if !self.has_transactions() {
            return self.add(command!("PING"));
        }
        let owner = self.on;
        if self.rng.bool() {
            let group = &self.pick().group;
            let watch = command!("WATCH", self.words.key(group), self.words.key(group));
            self.add(watch);
            self.on = if self.rng.bool() { Client::A } else { Client::B };
            (0..self.rng.u32(..3)).for_each(|_| self.command(false));
            self.on = owner;
        }
        self.add(command!("MULTI"));
        (0..self.rng.u32(..5)).for_each(|_| self.command(true));
        let end = if self.rng.u32(..10) == 0 { "DISCARD" } else { "EXEC" };
        self.add(command!(end));
    }

    /// A script that runs another command, whose arguments and reply then cross into Lua and back.
    fn script(&mut self, eval: &Syntax) -> Command {
        let mut script = eval.bare();
        script.push(guard::FORWARDERS[self.rng.usize(..guard::FORWARDERS.len())]);
        script.push("0");
        let inner = self.rng.choice(self.plan.usable.0.values());
        let inner = inner.map(|syntax| (syntax, grammar::command(syntax, &mut self.words)));
        match inner {
            Some((syntax, inner)) if syntax.group != "scripting" && normalize::is_exact(&inner) => {
                script.0.extend(inner.0);
            }
            _ => script.push("PING"),
        }
        script
    }

    fn fill(&mut self) {
        let group = &self.pick().group;
        let (plan, commands) = (self.plan, filling::commands(group, &mut self.words));
        commands.into_iter().filter(|it| plan.may_fill(it)).for_each(|command| self.add(command));
    }

    fn add(&mut self, command: Command) {
        self.add_on(self.on, command);
    }

    fn add_on(&mut self, on: Client, command: Command) {
        let is_shunned = |command: &Command| {
            self.plan.usable.find(command).is_some_and(|it| it.group == self.shunned)
        };
        if is_shunned(&command) || guard::forwarded(&command).as_ref().is_some_and(is_shunned) {
            return;
        }
        if command.is("ping") || self.plan.usable.find(&command).is_some() {
            self.steps.push(Step { on, command });
        }
    }
}
