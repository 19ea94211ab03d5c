//! The commands that took longest or were largest lately, for `SLOWLOG` and Valkey's `COMMANDLOG`.

use std::collections::VecDeque;

use super::sessions::redacted;
use super::table::Command;
use super::{ClientKey, Engine};
use crate::config::LogLimits;
use crate::registry::{FAST, SKIP_SLOWLOG};

#[derive(Clone, Copy)]
pub(super) enum Measure {
    Micros,
    RequestBytes,
    ReplyBytes,
}

pub(super) struct Logged {
    pub(super) id: u64,
    /// In Unix seconds.
    pub(super) time: i64,
    /// In its log's measure.
    pub(super) amount: u64,
    pub(super) request: Vec<Vec<u8>>,
    pub(super) address: String,
    pub(super) client_name: String,
}

#[derive(Default)]
pub(super) struct CommandLog {
    /// The newest first.
    pub(super) entries: VecDeque<Logged>,
    next_id: u64,
}

impl Engine {
    /// Records what a command has cost, once it has its reply.
    #[inline]
    pub(super) fn note_cost(
        &mut self,
        key: ClientKey,
        command: &Command,
        request: &[&[u8]],
        micros: u64,
        reply_len: usize,
    ) {
        if self.config.latency.is_tracked {
            self.stats.durations[command.index].add(micros);
        }
        if micros >= 1000 {
            let event = if command.spec.is(FAST) { "fast-command" } else { "command" };
            self.spikes.add(event, micros / 1000, self.config.latency.spike_millis, self.now);
        }
        let logs = self.config.command_logs;
        let mut consider = |measure, limits: LogLimits, amount: u64| {
            // A threshold of -1 becomes one that is never reached.
            if amount >= limits.threshold.cast_unsigned() && !command.spec.is(SKIP_SLOWLOG) {
                self.log_command((measure, limits), key, (command, request), amount);
            }
        };
        consider(Measure::Micros, logs.slow, micros);
        consider(Measure::ReplyBytes, logs.large_replies, reply_len as u64);
        if logs.large_requests.threshold >= 0 {
            consider(Measure::RequestBytes, logs.large_requests, wire_len(request));
        }
    }

    #[cold]
    fn log_command(
        &mut self,
        (measure, limits): (Measure, LogLimits),
        key: ClientKey,
        (command, request): (&Command, &[&[u8]]),
        amount: u64,
    ) {
        let (settings, client) = (&self.config.command_logs, &self.sessions.clients[key]);
        let shorten = |sent: &[u8]| match sent.split_at_checked(settings.max_argument_len) {
            Some((start, rest @ [_, ..])) => {
                [start, format!("... ({} more bytes)", rest.len()).as_bytes()].concat()
            }
            _ => sent.to_vec(),
        };
        let mut shown: Vec<_> =
            redacted(&command.spec, request).take(settings.max_arguments).map(shorten).collect();
        if request.len() > shown.len() {
            shown.pop();
            shown.push(format!("... ({} more arguments)", request.len() - shown.len()).into());
        }
        let log = &mut self.command_logs[measure as usize];
        log.entries.push_front(Logged {
            id: log.next_id,
            time: self.now / 1_000_000,
            amount,
            request: shown,
            address: client.peer.address.clone(),
            client_name: client.name.clone(),
        });
        log.next_id += 1;
        log.entries.truncate(limits.max_len);
    }
}

/// The bytes of a request in RESP.
fn wire_len(request: &[&[u8]]) -> u64 {
    let header = |number: usize| u64::from(number.checked_ilog10().unwrap_or(0)) + 4;
    let words = request.iter().map(|word| header(word.len()) + word.len() as u64 + 2);
    header(request.len()) + words.sum::<u64>()
}
