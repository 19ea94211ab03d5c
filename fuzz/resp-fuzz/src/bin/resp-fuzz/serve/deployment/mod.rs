//! Serves from a cluster, or from a primary with sentinels, whose nodes meet one mishap after
//! another. It all runs on the real clock, so that the program's TTLs and timeouts hold.

mod mishaps;
mod nodes;
mod plan;

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use fastrand::Rng;
use resp_server_mini::Server;
use serde_json::json;

use self::mishaps::{POLL, Stage};
use self::nodes::{Nodes, SENTINELS};
use self::plan::Plan;
use super::{Ending, Log, Place, Totals};
use crate::arguments::{DeploymentArgs, MishapKind, ServeArgs};

pub(super) fn serve(
    args: &ServeArgs,
    seed: u64,
    log: Log,
    client: impl FnOnce(&Place) -> Result<Ending>,
) -> Result<(Ending, Totals)> {
    let options = &args.deployment;
    let kinds = kinds(options)?;
    let shards = options.cluster.map(usize::from);
    let nodes = &Nodes::start(shards, args.port, seed, options.node_timeout)
        .context("cannot start the built-in nodes")?;
    let plan = Plan {
        rng: Rng::with_seed(seed),
        kinds,
        shards: nodes.shards(),
        sentinels: if options.sentinel { SENTINELS } else { 0 },
        pace: options.pace,
        upcoming: Vec::new(),
    };
    let place = nodes.place();
    let (running, end) = mpsc::channel();
    let stage = Stage { nodes, node_timeout: options.node_timeout, end };
    let mut tally = Tally::new(nodes);
    let (ending, played) = thread::scope(|scope| {
        let player = scope.spawn(|| play(stage, plan, &mut tally, log));
        let ending = client(&place);
        drop(running);
        (ending, player.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    played.context("a mishap could not be brought about")?;
    Ok((ending?, tally.totals()))
}

fn kinds(options: &DeploymentArgs) -> Result<Vec<MishapKind>> {
    let suits = |kind: &MishapKind| *kind != MishapKind::Migration || !options.sentinel;
    ensure!(options.mishaps.iter().all(suits), "a migration needs --cluster");
    // The order in which they are named has no part in the sequence.
    let is_named = |kind: &MishapKind| options.mishaps.is_empty() || options.mishaps.contains(kind);
    Ok(MishapKind::value_variants().iter().copied().filter(suits).filter(is_named).collect())
}

fn play(stage: Stage<'_>, plan: Plan, tally: &mut Tally, log: Log) -> Result<()> {
    // The time that a program takes to start must not shift the mishaps, or take its seed node.
    while tally.count_commands() == 0 {
        if !stage.wait(POLL) {
            return Ok(());
        }
    }
    let (start, is_cluster) = (Instant::now(), plan.sentinels == 0);
    for (number, mut mishap) in (1..).zip(plan) {
        if !stage.wait(mishap.pause) {
            break;
        }
        let (kind, victim) = (mishap.kind.to_string(), mishap.describe_victim(is_cluster));
        let log_step = |detail: String| {
            let time = start.elapsed();
            let seconds = time.as_secs_f64();
            log.line(
                &format!("{seconds:.2} s, mishap {number}: {kind} of {victim}: {detail}"),
                &json!({
                    "ms": time.as_millis() as u64,
                    "number": number,
                    "mishap": kind,
                    "victim": victim,
                    "detail": detail,
                }),
            );
        };
        let before = tally.count_commands();
        if stage.play(&mut mishap, &log_step)? {
            tally.commands_before_mishaps.get_or_insert(before);
            *tally.mishaps.entry(kind).or_default() += 1;
        }
    }
    Ok(())
}

struct Tally {
    /// Each primary and replica, and how many commands clients have sent it.
    commands: Vec<(Server, u64)>,
    commands_before_mishaps: Option<u64>,
    mishaps: BTreeMap<String, u64>,
}

impl Tally {
    fn new(nodes: &Nodes) -> Self {
        let commands = nodes.with_data().into_iter().map(|node| (node, 0)).collect();
        Self { commands, commands_before_mishaps: None, mishaps: BTreeMap::new() }
    }

    fn count_commands(&mut self) -> u64 {
        for (node, count) in &mut self.commands {
            *count = node.take_log().last().map_or(*count, |last| last.number() + 1);
        }
        self.commands.iter().map(|(_, count)| count).sum()
    }

    fn totals(mut self) -> Totals {
        let (commands, total) = (self.count_commands(), self.mishaps.values().sum::<u64>());
        let kinds = Vec::from_iter(self.mishaps.iter().map(|(kind, n)| format!("{kind} {n}")));
        let kinds = if total > 0 { format!(" ({})", kinds.join(", ")) } else { String::new() };
        let was_tested = self.commands_before_mishaps.is_some_and(|before| commands > before);
        Totals {
            text: format!("Commands: {commands}. Mishaps: {total}{kinds}."),
            json: json!({ "commands": commands, "mishaps": self.mishaps }),
            was_used: commands > 0,
            untested: (!was_tested).then_some(
                "no command came after a mishap; let the program run longer, or lower --pace",
            ),
        }
    }
}
