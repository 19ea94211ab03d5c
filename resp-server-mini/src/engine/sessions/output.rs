//! A client's unsent bytes, their limits, and closing.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use std::time::Duration;

use super::client::{Activity, Clients};
use super::holding::FOR_EVER;
use super::{ClientKey, Sessions};
use crate::commands::{Error, Reply, Splice};
use crate::fault::Damage;

/// A client with this much unsent runs no more requests until it has read half. Its requests are
/// still taken in, so a client that writes a whole pipeline before it reads does not deadlock.
pub(crate) const BACKLOG: usize = 64 << 20;
/// What holds where `client-output-buffer-limit` sets no limit: more than a backlog and a reply.
const MAX_UNSENT: usize = (1 << 30) + 2 * BACKLOG;
/// Room that an empty buffer keeps.
pub(crate) const RETAINED: usize = 128 << 10;

#[derive(Default)]
pub(crate) struct Output {
    /// While the client is running, only what others have pushed to it meanwhile.
    pub(crate) buffer: Vec<u8>,
    /// How much of the buffer has been sent.
    sent: usize,
    /// The large strings that go out from where they are stored, in order.
    splices: VecDeque<Splice>,
    /// How much of the first has been sent.
    splice_sent: usize,
    /// The unsent bytes of them all. They count as the client's, since it keeps them in memory.
    spliced_len: usize,
    is_listed: bool,
    /// Since when it has been over its soft limit, in Unix microseconds.
    over_limit_since: Option<i64>,
    /// Parts of the buffer that go out a byte at a time, each with the gap after a byte.
    slow_parts: VecDeque<(Range<usize>, Duration)>,
}

impl Output {
    pub(crate) fn unsent(&self) -> usize {
        self.unsent_with(self.buffer.len())
    }

    /// The same, while the buffer is out and has grown to `len`.
    #[inline]
    pub(crate) fn unsent_with(&self, len: usize) -> usize {
        (len + self.spliced_len).saturating_sub(self.sent)
    }

    pub(crate) fn discard(&mut self) {
        *self = Self { is_listed: self.is_listed, ..Self::default() };
    }

    pub(crate) fn trickle(&mut self, part: Range<usize>, gap: Duration) {
        if !part.is_empty() {
            self.slow_parts.push_back((part, gap));
        }
    }

    /// What may go out in one write.
    #[inline]
    fn next(&self) -> &[u8] {
        let slow = self.slow_parts.front();
        let end =
            slow.map_or(self.buffer.len(), |(part, _)| part.start.max(self.sent.saturating_add(1)));
        let end = match self.splices.front() {
            Some(splice) if splice.at == self.sent => return &splice.bytes[self.splice_sent..],
            Some(splice) => end.min(splice.at),
            None => end,
        };
        self.buffer.get(self.sent..end).unwrap_or_default()
    }

    /// Gives the gap to leave before the next write, if any.
    #[inline]
    pub(crate) fn advance(&mut self, len: usize) -> Option<Duration> {
        if let Some(splice) = self.splices.front().filter(|splice| splice.at == self.sent) {
            (self.splice_sent, self.spliced_len) = (self.splice_sent + len, self.spliced_len - len);
            if self.splice_sent == splice.bytes.len() {
                self.splices.pop_front();
                self.splice_sent = 0;
            }
            return None;
        }
        self.sent += len;
        let slow = self.slow_parts.front().filter(|(part, _)| self.sent > part.start).cloned();
        if slow.as_ref().is_some_and(|(part, _)| self.sent >= part.end) {
            self.slow_parts.pop_front();
        }
        if self.sent >= self.buffer.len().saturating_sub(self.sent) {
            let sent = mem::take(&mut self.sent);
            self.buffer.drain(..sent);
            self.buffer.shrink_to(RETAINED.max(self.buffer.len() * 2));
            for (part, _) in &mut self.slow_parts {
                *part = part.start.saturating_sub(sent)..part.end - sent;
            }
            self.splices.iter_mut().for_each(|splice| splice.at -= sent);
            self.splices.shrink_to(self.splices.len() * 2);
        }
        slow.map(|(_, gap)| gap)
    }
}

impl Clients {
    #[inline]
    pub(crate) fn flush_later(&mut self, key: ClientKey) {
        if !mem::replace(&mut self[key].output.is_listed, true) {
            self.to_flush.push(key);
        }
    }
}

impl Sessions {
    /// A client that has new output or is closing.
    #[inline]
    pub(crate) fn poll_flushable(&mut self) -> Option<ClientKey> {
        loop {
            let key = self.clients.to_flush.pop()?;
            if let Some(client) = self.clients.get_mut(key) {
                client.output.is_listed = false;
                return Some(key);
            }
        }
    }

    /// The bytes to send to a client.
    #[inline]
    pub(crate) fn output(&self, key: ClientKey) -> &[u8] {
        let client = &self.clients[key];
        match client.activity {
            Activity::Running => &[],
            _ => client.output.next(),
        }
    }

    /// Whether a client's connection should end now.
    #[inline]
    pub(crate) fn is_finished(&self, key: ClientKey) -> bool {
        self.clients[key].is_closing && self.output(key).is_empty()
    }

    /// Writes to a client outside its own run of requests. A running client gets it behind the
    /// reply that is being written, never inside it.
    pub(crate) fn deliver(&mut self, key: ClientKey, write: impl FnOnce(&mut Reply)) {
        if !matches!(self.clients[key].activity, Activity::Stalled { until: FOR_EVER }) {
            let mut reply = self.take_output(key);
            write(&mut reply);
            self.restore_output(key, reply);
        }
    }

    /// Takes a client's unsent bytes to add to, until [`Self::restore_output`].
    #[inline]
    pub(crate) fn take_output(&mut self, key: ClientKey) -> Reply {
        let client = &mut self.clients[key];
        Reply::new(mem::take(&mut client.output.buffer), client.protocol)
    }

    /// Moves what has been pushed to a running client into its replies.
    #[inline]
    pub(crate) fn take_pushes(&mut self, key: ClientKey, reply: &mut Reply) {
        let pushed = &mut self.clients[key].output.buffer;
        if !pushed.is_empty() {
            reply.encoded(&mem::take(pushed));
        }
    }

    /// Puts a client's replies back, ahead of whatever was pushed to it while they were out.
    #[inline]
    pub(crate) fn restore_output(&mut self, key: ClientKey, reply: Reply) {
        let output = &mut self.clients[key].output;
        let (buffer, splices) = reply.into_parts();
        for splice in splices {
            output.spliced_len += splice.bytes.len();
            output.splices.push_back(splice);
        }
        let pushed = mem::replace(&mut output.buffer, buffer);
        output.buffer.extend_from_slice(&pushed);
        self.enforce_output_limit(key);
        self.clients.flush_later(key);
    }

    #[inline]
    pub(crate) fn enforce_output_limit(&mut self, key: ClientKey) {
        let client = &mut self.clients[key];
        let (limit, allowance) = match &client.replica {
            Some(replica) if replica.is_online => (self.limits.replica_output, replica.allowance),
            _ if client.is_subscribed() => (self.limits.pubsub_output, 0),
            _ => (self.limits.normal_output, 0),
        };
        let (output, hard) =
            (&mut client.output, if limit.hard == 0 { MAX_UNSENT } else { limit.hard });
        let unsent = output.unsent().saturating_sub(allowance);
        let is_over_soft = limit.soft > 0 && unsent >= limit.soft;
        output.over_limit_since = is_over_soft.then(|| output.over_limit_since.unwrap_or(self.now));
        let is_overdue = |since| (self.now - since) / 1_000_000 > limit.soft_seconds.cast_signed();
        if unsent >= hard || output.over_limit_since.is_some_and(is_overdue) {
            self.traffic.output_limit_disconnections += 1;
            self.close(key);
        }
    }

    /// Does to the reply that begins at `start` what a fault has in store for it, if anything.
    #[cold]
    pub(crate) fn damage_reply(&mut self, key: ClientKey, reply: &mut Reply, start: usize) {
        let (client, end) = (&mut self.clients[key], reply.bytes().len());
        match client.damage.take() {
            None => {}
            Some(Damage::Trickle(gap)) => client.output.trickle(start..end, gap),
            Some(Damage::Cut(bytes)) => {
                reply.truncate(start + bytes.min((end - start).saturating_sub(1)));
                client.output.buffer.clear();
                self.close_after_output(key);
            }
        }
    }

    /// Sends a client a last error, and closes it after that.
    pub(crate) fn dismiss(&mut self, key: ClientKey, error: &Error) {
        self.deliver(key, |reply| reply.error(error));
        self.close_after_output(key);
    }

    pub(crate) fn close_after_output(&mut self, key: ClientKey) {
        self.withdraw(key);
        self.clients[key].is_closing = true;
        self.clients.flush_later(key);
    }

    /// Closes a client, and drops what it has not been sent.
    pub(crate) fn close(&mut self, key: ClientKey) {
        self.close_after_output(key);
        let output = &mut self.clients[key].output;
        output.discard();
        // Past any end, so that replies that are out on the stack are dropped too.
        output.sent = usize::MAX;
    }
}
