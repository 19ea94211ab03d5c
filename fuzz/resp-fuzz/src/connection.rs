//! A blocking connection, on which every wait has a deadline.

use std::io::{self, ErrorKind, Read, Write};
use std::thread;
use std::time::{Duration, Instant};

use resp_codec::{Decoder, Encoder, Protocol, Value};

use crate::command::Command;
use crate::transport::Stream;

/// How long a server may take over a reply, unless the caller says otherwise.
pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// Far above any reply that a run asks for. It stops a server that never ends one.
const LARGEST_REPLY: usize = 64 << 20;

/// Lets the peer read one piece before the next comes.
const PAUSE: Duration = Duration::from_millis(1);

pub(crate) type Reply = Result<Value, Failure>;

/// Why there is no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("the connection closed")]
    Closed,
    #[error("no reply in time")]
    Silent,
    #[error("a reply of more than 64 MiB")]
    Endless,
    #[error("not RESP: {0}")]
    Garbled(resp_codec::Error),
}

pub(crate) struct Connection {
    stream: Box<dyn Stream>,
    timeout: Duration,
    decoder: Decoder,
    input: Vec<u8>,
    consumed: usize,
}

impl Connection {
    pub fn new(stream: Box<dyn Stream>, timeout: Duration) -> io::Result<Self> {
        stream.set_timeout(timeout)?;
        Ok(Self { stream, timeout, decoder: Decoder::new(), input: Vec::new(), consumed: 0 })
    }

    pub fn call(&mut self, command: &Command) -> Reply {
        self.send([command]);
        self.receive()
    }

    /// Sends the commands in one write.
    pub fn send<'a>(&mut self, commands: impl IntoIterator<Item = &'a Command>) {
        self.send_bytes(&encode(commands));
    }

    /// A write that fails shows in the next read, after any replies that came before it.
    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.send_pieces(bytes, &[]);
    }

    pub fn send_pieces(&mut self, bytes: &[u8], cuts: &[usize]) {
        let _ = write_pieces(&mut self.stream, bytes, cuts);
    }

    pub fn finish_sending(&mut self) {
        let _ = self.stream.finish_sending();
    }

    /// Whether a reply has begun to arrive, or the connection has closed. It does not wait.
    pub fn has_input(&mut self) -> bool {
        if self.consumed < self.input.len() || self.stream.set_nonblocking(true).is_err() {
            return true;
        }
        let read = self.fill();
        let is_sound = self.stream.set_nonblocking(false).is_ok();
        !self.input.is_empty() || read == Err(Failure::Closed) || !is_sound
    }

    pub fn receive(&mut self) -> Reply {
        let start = Instant::now();
        loop {
            let unread = &self.input[self.consumed..];
            if let Some(frame) = self.decoder.decode(unread).map_err(Failure::Garbled)? {
                self.consumed += frame.wire_len();
                return Ok(frame.to_value());
            }
            if unread.len() > LARGEST_REPLY {
                return Err(Failure::Endless);
            }
            if start.elapsed() > self.timeout {
                return Err(Failure::Silent);
            }
            self.fill()?;
        }
    }

    fn fill(&mut self) -> Result<(), Failure> {
        self.input.drain(..std::mem::take(&mut self.consumed));
        let mut chunk = [0; 16 << 10];
        match self.stream.read(&mut chunk).map_err(|error| error.kind()) {
            Ok(len @ 1..) => self.input.extend_from_slice(&chunk[..len]),
            Err(ErrorKind::Interrupted) => {}
            Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => return Err(Failure::Silent),
            Ok(0) | Err(_) => return Err(Failure::Closed),
        }
        Ok(())
    }
}

/// Writes `bytes` with a pause at each of the rising offsets in `cuts`.
pub(crate) fn write_pieces(mut stream: impl Write, bytes: &[u8], cuts: &[usize]) -> io::Result<()> {
    let mut start = 0;
    for &cut in cuts {
        stream.write_all(&bytes[std::mem::replace(&mut start, cut)..cut])?;
        thread::sleep(PAUSE);
    }
    stream.write_all(&bytes[start..])
}

pub(crate) fn encode<'a>(commands: impl IntoIterator<Item = &'a Command>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for command in commands {
        Encoder::new(&mut bytes, Protocol::Resp2).request(&command.0);
    }
    bytes
}
