//! A blocking client that sends commands in batches.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use resp_codec::{Decoder, Encoder, Frame, Protocol, Value};

/// Longer than any pause of a server that works.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Connection {
    stream: TcpStream,
    requests: Vec<u8>,
    queued: usize,
}

impl Connection {
    pub fn open(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self { stream, requests: Vec::new(), queued: 0 })
    }

    /// Adds a command, whose arguments have no spaces, to the batch.
    pub fn queue(&mut self, command: &str) {
        self.queue_words(&Vec::from_iter(command.split(' ')));
    }

    fn queue_words(&mut self, words: &[&str]) {
        Encoder::new(&mut self.requests, Protocol::Resp2).request(words);
        self.queued += 1;
    }

    /// Sends the batch, and gives each reply to `receive`. An error reply is a failure.
    pub fn run(&mut self, mut receive: impl FnMut(Frame<'_>)) -> Result<()> {
        self.stream.write_all(&self.requests)?;
        self.requests.clear();
        let (mut decoder, mut received, mut done) = (Decoder::new(), Vec::new(), 0);
        let mut chunk = [0; 16 << 10];
        while self.queued > 0 {
            let Some(reply) = decoder.decode(&received[done..])? else {
                let len = self.stream.read(&mut chunk)?;
                ensure!(len > 0, "the server closed the connection");
                received.extend(&chunk[..len]);
                continue;
            };
            if let Some(error) = reply.as_error() {
                bail!("the server replied {}", error.escape_ascii());
            }
            done += reply.wire_len();
            self.queued -= 1;
            receive(reply);
        }
        Ok(())
    }

    pub fn ask(&mut self, command: &str) -> Result<Value> {
        self.ask_words(&Vec::from_iter(command.split(' ')))
    }

    pub fn ask_words(&mut self, words: &[&str]) -> Result<Value> {
        let mut value = Value::Null;
        self.queue_words(words);
        self.run(|reply| value = reply.to_value())?;
        Ok(value)
    }

    /// Fails unless the reply to `command` is the number `expected`.
    pub fn expect(&mut self, command: &str, expected: usize) -> Result<()> {
        let reply = self.ask(command)?;
        ensure!(reply.as_integer() == Some(expected as i64), "{command}: {reply}, not {expected}");
        Ok(())
    }
}

/// The 16-byte key or member that has this number.
pub fn key(number: usize) -> String {
    format!("key:{number:012}")
}

/// A 32-byte value.
pub const VALUE: &str = "abcdefghijklmnopqrstuvwxyzabcdef";
