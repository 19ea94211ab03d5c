//! From a client's bytes to requests.
//!
//! Whole requests run straight from the bytes that were read, with no copy. Only a request that is
//! cut short, or that has to wait, goes to the client's own buffer. A large request then takes that
//! buffer with it, so that the string in it can be stored where it lies.
//!
//! Pipelined requests are decoded a batch at a time, and the batch's keys are prefetched together,
//! so that their cache misses overlap.

use std::mem;
use std::time::Duration;

use resp_codec::{ErrorKind, Limits, RequestDecoder};
use smallvec::SmallVec;

use super::sessions::Activity;
use super::sessions::{BACKLOG, RETAINED};
use super::table::{Commands, Lookup};
use super::{ClientKey, Engine, prefetch};
use crate::commands::{Error, Reply};
use crate::structures::dict::BATCH;
use crate::structures::raw_string::{LARGE, SharedBytes};

const LIMITS_BEFORE_LOGIN: Limits = Limits::requests().max_elements(10).max_bulk_len(16 << 10);

#[derive(Default)]
pub(crate) struct Input {
    buffer: Vec<u8>,
    /// How much of the buffer has run.
    done: usize,
    decoder: RequestDecoder,
}

impl Input {
    pub(super) fn len(&self) -> usize {
        self.buffer.len() - self.done
    }

    /// Takes the next request out with the buffer, if it is whole, large and most of what is there.
    fn take_large_request(&mut self, limits: Limits) -> Option<SharedBytes> {
        self.decoder.set_limits(limits);
        // An error is found again when the request is decoded to be run.
        let len = self.decoder.decode(&self.buffer[self.done..]).ok()??.wire_len();
        if len < LARGE || len < self.buffer.len() / 2 {
            return None;
        }
        let rest = self.buffer.split_off(self.done + len);
        let mut request = mem::replace(&mut self.buffer, rest);
        request.drain(..mem::take(&mut self.done));
        request.shrink_to_fit();
        Some(SharedBytes::new(request))
    }
}

struct Decoded {
    /// How many of the batch's arguments are its own.
    arguments: usize,
    wire_len: usize,
    lookup: Lookup,
}

/// Why a batch is no longer.
enum End {
    Full,
    NeedsBytes,
    /// Its arguments are unquoted, so they are not slices of the input.
    Inline {
        arguments: Vec<Vec<u8>>,
        wire_len: usize,
    },
    Malformed(ErrorKind),
}

#[derive(Default)]
struct Batch<'a> {
    arguments: SmallVec<[&'a [u8]; 4 * BATCH]>,
    requests: SmallVec<[Decoded; BATCH]>,
}

impl<'a> Batch<'a> {
    #[inline]
    fn decode(
        &mut self,
        decoder: &mut RequestDecoder,
        mut bytes: &'a [u8],
        size: usize,
        commands: Commands,
    ) -> End {
        self.arguments.clear();
        self.requests.clear();
        while self.requests.len() < size {
            let request = match decoder.decode(bytes) {
                Ok(Some(request)) => request,
                Ok(None) => return End::NeedsBytes,
                Err(error) => return End::Malformed(error.kind()),
            };
            let (start, wire_len) = (self.arguments.len(), request.wire_len());
            if request.is_inline() {
                return End::Inline {
                    arguments: request.iter().map(<[u8]>::to_vec).collect(),
                    wire_len,
                };
            }
            // The same bytes, but borrowed from the input alone, so that the decoder can go on.
            let base = bytes.as_ptr().addr();
            for sent in request.iter() {
                self.arguments.push(&bytes[sent.as_ptr().addr() - base..][..sent.len()]);
            }
            let lookup = commands.lookup(&self.arguments[start..]);
            self.requests.push(Decoded { arguments: request.len(), wire_len, lookup });
            bytes = &bytes[wire_len..];
        }
        End::Full
    }

    #[inline]
    fn iter(&self) -> impl Iterator<Item = (&[&'a [u8]], &Decoded)> + Clone {
        self.requests.iter().scan(self.arguments.as_slice(), |rest, decoded| {
            Some((rest.split_off(..decoded.arguments)?, decoded))
        })
    }
}

impl Engine {
    /// Takes bytes from a client, and runs the requests that are whole.
    pub(crate) fn receive(&mut self, key: ClientKey, bytes: &[u8]) {
        self.sessions.traffic.input_bytes += bytes.len() as u64;
        self.sessions.clients[key].last_active = self.now;
        self.entered(|engine| engine.run_input(key, bytes));
    }

    /// Runs what a client had sent before its connection ended, though nobody reads the replies.
    pub(super) fn run_backlog(&mut self, key: ClientKey) {
        while matches!(self.sessions.clients[key].activity, Activity::Backlogged)
            && !self.sessions.clients[key].is_closing
            && !self.scripting.is_running()
        {
            self.sessions.clients[key].output.discard();
            self.entered(|engine| engine.sessions.release(key));
        }
    }

    /// Notes that the first `len` bytes of [`Self::output`] were sent. Gives the real time to wait
    /// before the next write, if a fault asks for that.
    #[inline]
    pub(crate) fn sent(&mut self, key: ClientKey, len: usize) -> Option<Duration> {
        self.sessions.traffic.output_bytes += len as u64;
        let client = &mut self.sessions.clients[key];
        client.last_active = self.now;
        let gap = client.output.advance(len);
        if matches!(client.activity, Activity::Backlogged) && client.output.unsent() <= BACKLOG / 2
        {
            self.entered(|engine| engine.sessions.release(key));
        }
        gap
    }

    /// Runs what a client has buffered and then `bytes`, as far as it can go.
    pub(super) fn run_input(&mut self, key: ClientKey, bytes: &[u8]) {
        let Some(client) = self.sessions.clients.get_mut(key).filter(|client| !client.is_closing)
        else {
            return;
        };
        if !matches!(client.activity, Activity::Idle) {
            client.input.buffer.extend_from_slice(bytes);
            return self.sessions.enforce_input_limit(key);
        }
        client.activity = Activity::Running;
        let mut input = mem::take(&mut client.input);
        let mut reply = self.sessions.take_output(key);

        if input.buffer.is_empty() {
            let done = self.run_requests(key, &mut input.decoder, bytes, &mut reply);
            input.buffer.extend_from_slice(&bytes[done..]);
        } else {
            input.buffer.extend_from_slice(bytes);
            if input.len() >= LARGE {
                self.run_large_request(key, &mut input, &mut reply);
            }
            input.done +=
                self.run_requests(key, &mut input.decoder, &input.buffer[input.done..], &mut reply);
            if input.done >= input.len() {
                input.buffer.drain(..mem::take(&mut input.done));
                input.buffer.shrink_to(RETAINED.max(input.buffer.len() * 2));
            }
        }

        let client = &mut self.sessions.clients[key];
        let came_meanwhile = mem::replace(&mut client.input, input).buffer;
        if !came_meanwhile.is_empty() {
            client.input.buffer.extend(came_meanwhile);
            self.sessions.runnable.push_back(key);
        }
        if matches!(client.activity, Activity::Running) {
            client.activity = Activity::Idle;
        }
        self.sessions.restore_output(key, reply);
        self.sessions.enforce_input_limit(key);
        if self.sessions.clients[key].is_disconnected {
            // The rest of its transaction may have joined it to something again.
            self.disconnect(key);
        }
    }

    #[cold]
    fn run_large_request(&mut self, key: ClientKey, input: &mut Input, reply: &mut Reply) {
        let limits = self.request_limits(self.needs_login(key));
        let Some(request) = input.take_large_request(limits) else { return };
        let outer = self.keyspace.large_request.replace(request.clone());
        let done = self.run_requests(key, &mut input.decoder, &request, reply);
        self.keyspace.large_request = outer;
        if done == 0 {
            // It has to wait, so it goes back ahead of the rest.
            let rest = mem::replace(&mut input.buffer, request.into_vec());
            input.buffer.extend(rest);
        }
    }

    #[inline]
    fn request_limits(&self, needs_login: bool) -> Limits {
        match needs_login {
            true => LIMITS_BEFORE_LOGIN,
            false => Limits::requests().max_bulk_len(self.config.max_string_len()),
        }
    }

    /// Says how many of `bytes` are done with. The decoder is left ready for the rest.
    #[inline]
    fn run_requests(
        &mut self,
        key: ClientKey,
        decoder: &mut RequestDecoder,
        bytes: &[u8],
        reply: &mut Reply,
    ) -> usize {
        let (mut batch, mut done) = (Batch::default(), 0);
        while done < bytes.len() {
            // Before login requests go one by one, since any may lift the limits for the next.
            let needs_login = self.needs_login(key);
            let size = if needs_login { 1 } else { BATCH };
            decoder.set_limits(self.request_limits(needs_login));
            let end = batch.decode(decoder, &bytes[done..], size, self.commands_of(key));
            if batch.requests.len() > 1 {
                self.prefetch(key, &batch);
            }
            for (request, decoded) in batch.iter() {
                if !self.step(key, decoded.lookup, request, reply) {
                    decoder.reset();
                    return done;
                }
                done += decoded.wire_len;
            }
            match end {
                End::Full => {}
                End::NeedsBytes => break,
                End::Inline { arguments, wire_len } => {
                    let request: Vec<&[u8]> = arguments.iter().map(Vec::as_slice).collect();
                    if !self.step(key, self.commands_of(key).lookup(&request), &request, reply) {
                        break;
                    }
                    done += wire_len;
                }
                End::Malformed(kind) => {
                    decoder.reset();
                    if self.can_run(key, reply) {
                        let error = protocol_error(kind, needs_login);
                        self.stats.count_error(&error);
                        self.sessions.dismiss(key, &error);
                    }
                    break;
                }
            }
        }
        done
    }

    #[inline]
    fn prefetch(&self, key: ClientKey, batch: &Batch) {
        let requests =
            batch.iter().filter_map(|(request, decoded)| Some((decoded.lookup.ok()?, request)));
        prefetch::load(&self.keyspace.databases()[self.sessions.clients[key].database], requests);
    }

    #[inline]
    fn can_run(&mut self, key: ClientKey, reply: &Reply) -> bool {
        let client = &mut self.sessions.clients[key];
        if !matches!(client.activity, Activity::Running) || client.is_closing {
            return false;
        }
        if client.output.unsent_with(reply.len()) >= BACKLOG {
            client.activity = Activity::Backlogged;
            return false;
        }
        true
    }

    /// Runs one request, unless the client has to wait first.
    #[inline]
    fn step(
        &mut self,
        key: ClientKey,
        lookup: Lookup,
        request: &[&[u8]],
        reply: &mut Reply,
    ) -> bool {
        self.can_run(key, reply)
            && (request.is_empty() || self.execute(key, lookup, request, reply))
    }
}

fn protocol_error(kind: ErrorKind, needs_login: bool) -> Error {
    const PREFIX: &str = "ERR Protocol error: ";
    let cause = match kind {
        ErrorKind::InlineTooLong => "too big inline request",
        ErrorKind::CountLineTooLong => "too big mbulk count string",
        ErrorKind::LengthLineTooLong => "too big bulk count string",
        ErrorKind::UnbalancedQuotes => "unbalanced quotes in request",
        ErrorKind::TooManyElements { .. } if needs_login => "unauthenticated multibulk length",
        ErrorKind::BulkTooLong { .. } if needs_login => "unauthenticated bulk length",
        ErrorKind::InvalidCount | ErrorKind::TooManyElements { .. } => "invalid multibulk length",
        ErrorKind::InvalidBulkLength | ErrorKind::BulkTooLong { .. } => "invalid bulk length",
        ErrorKind::ExpectedBulk(found) => {
            return Error::quoting(&format!("{PREFIX}expected '$', got '"), &[found], "'");
        }
        other => &other.to_string(),
    };
    format!("{PREFIX}{cause}").into()
}
