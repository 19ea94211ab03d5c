//! The commands that took longest lately, for `SLOWLOG`.

use std::collections::VecDeque;

use super::sessions::{Client, redacted};
use crate::commands::spec::{SKIP_SLOWLOG, Spec};
use crate::config;

pub(super) struct SlowCommand {
    pub(super) id: u64,
    /// In Unix seconds.
    pub(super) time: i64,
    pub(super) micros: u64,
    pub(super) request: Vec<Vec<u8>>,
    pub(super) address: String,
    pub(super) client_name: String,
}

#[derive(Default)]
pub(super) struct SlowLog {
    /// The newest first.
    pub(super) entries: VecDeque<SlowCommand>,
    next_id: u64,
}

impl SlowLog {
    /// `now` is in Unix microseconds.
    #[cold]
    pub(super) fn add(
        &mut self,
        settings: &config::SlowLog,
        client: &Client,
        (spec, request): (&Spec, &[&[u8]]),
        micros: u64,
        now: i64,
    ) {
        if spec.is(SKIP_SLOWLOG) {
            return;
        }
        let shorten = |sent: &[u8]| match sent.split_at_checked(settings.max_argument_len) {
            Some((start, rest @ [_, ..])) => {
                [start, format!("... ({} more bytes)", rest.len()).as_bytes()].concat()
            }
            _ => sent.to_vec(),
        };
        let mut shown: Vec<_> =
            redacted(spec, request).take(settings.max_arguments).map(shorten).collect();
        if request.len() > shown.len() {
            shown.pop();
            shown.push(format!("... ({} more arguments)", request.len() - shown.len()).into());
        }
        self.entries.push_front(SlowCommand {
            id: self.next_id,
            time: now / 1_000_000,
            micros,
            request: shown,
            address: client.peer.address.clone(),
            client_name: client.name.clone(),
        });
        self.next_id += 1;
        self.entries.truncate(settings.max_len);
    }
}
