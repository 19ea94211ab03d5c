//! One client's connection: requests pass as they are, and replies meet surprises.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use fastrand::Rng;
use resp_codec::{Decoder, Frame, Protocol, RequestDecoder, Value};

use super::requests::Requests;
use super::surprise::{Delivery, Then};
use super::{Event, Shared};
use crate::command::excerpt;
use crate::connection::write_pieces;
use crate::reply::field;

pub(super) struct Relay<'a> {
    shared: &'a Shared,
    client: &'a TcpStream,
    connection: u64,
    rng: Rng,
    replies: u64,
    protocol: Protocol,
}

impl<'a> Relay<'a> {
    pub fn new(shared: &'a Shared, client: &'a TcpStream, connection: u64, rng: Rng) -> Self {
        Self { shared, client, connection, rng, replies: 0, protocol: Protocol::Resp2 }
    }

    /// Returns when either end has closed.
    pub fn run(mut self, upstream: &TcpStream) {
        let (client, requests) = (self.client, &Mutex::default());
        thread::scope(|scope| {
            // An error on either socket means that its peer has gone, which ends the relay.
            scope.spawn(move || {
                let _ = forward_requests(client, upstream, requests);
                let _ = upstream.shutdown(Shutdown::Write);
            });
            let _ = self.forward_replies(upstream, requests);
            let _ = client.shutdown(Shutdown::Both);
            let _ = upstream.shutdown(Shutdown::Both);
        });
    }

    fn forward_replies(
        &mut self,
        mut upstream: &TcpStream,
        requests: &Mutex<Requests>,
    ) -> io::Result<()> {
        let (mut decoder, mut input, mut chunk) = (Decoder::new(), Vec::new(), [0; 16 << 10]);
        while let len @ 1.. = upstream.read(&mut chunk)? {
            input.extend_from_slice(&chunk[..len]);
            let mut start = 0;
            while let Some(frame) = decoder.decode(&input[start..])? {
                start += frame.wire_len();
                let delivery = self.plan(frame, requests);
                thread::sleep(delivery.delay);
                write_pieces(self.client, &delivery.bytes, &delivery.cuts)?;
                match delivery.then {
                    Then::GoOn => {}
                    Then::Close => return Ok(()),
                    Then::FallSilent => return io::copy(&mut upstream, &mut io::sink()).map(drop),
                }
            }
            if start > 0 {
                input = input.split_off(start);
            }
        }
        Ok(())
    }

    fn plan(&mut self, frame: Frame<'_>, requests: &Mutex<Requests>) -> Delivery {
        let (reply, options) = (frame.to_value(), &self.shared.options);
        let command = lock(requests).answer(&reply);
        self.replies += 1;
        self.shared.summary().replies += 1;
        self.follow_protocol(&reply);
        // A generator for each reply, so that its fate does not depend on the lengths of others.
        let mut rng = self.rng.fork();
        let suitable = options.surprises.iter().filter(|s| s.suits(&reply, self.protocol));
        let chosen = rng.choice(suitable.collect::<Vec<_>>()).filter(|_| rng.f64() < options.rate);
        let Some(&surprise) = chosen else {
            return Delivery { bytes: frame.wire_bytes().to_vec(), ..Delivery::default() };
        };
        let delivery = surprise.apply(reply, frame.wire_bytes(), &mut rng);
        let (connection, reply, detail) = (self.connection, self.replies, describe(&delivery));
        self.shared.summary().surprises[surprise as usize] += 1;
        (self.shared.log)(&Event { connection, reply, command, surprise, detail });
        delivery
    }

    /// The replies to `HELLO` and `RESET` tell the protocol.
    fn follow_protocol(&mut self, reply: &Value) {
        match field(reply, "proto").filter(|_| field(reply, "server").is_some()) {
            Some(Value::Integer(3)) => self.protocol = Protocol::Resp3,
            Some(Value::Integer(2)) => self.protocol = Protocol::Resp2,
            _ if *reply == Value::simple("RESET") => self.protocol = Protocol::Resp2,
            _ => {}
        }
    }
}

/// Passes the client's bytes on as they come, and notes each request before it can be answered.
fn forward_requests(
    mut client: &TcpStream,
    mut upstream: &TcpStream,
    requests: &Mutex<Requests>,
) -> io::Result<()> {
    let (mut decoder, mut input, mut chunk) = (RequestDecoder::new(), Vec::new(), [0; 16 << 10]);
    while let len @ 1.. = client.read(&mut chunk)? {
        input.extend_from_slice(&chunk[..len]);
        let mut start = 0;
        let is_malformed = loop {
            match decoder.decode(&input[start..]) {
                Ok(Some(request)) => {
                    start += request.wire_len();
                    lock(requests).add(&request);
                }
                rest => break rest.is_err(),
            }
        };
        upstream.write_all(&chunk[..len])?;
        if is_malformed {
            // What to make of it is for the server to say.
            return io::copy(&mut client, &mut upstream).map(drop);
        }
        input.drain(..start);
    }
    Ok(())
}

fn lock(requests: &Mutex<Requests>) -> MutexGuard<'_, Requests> {
    requests.lock().unwrap_or_else(PoisonError::into_inner)
}

fn describe(delivery: &Delivery) -> String {
    let mut text = format!("sent {}", excerpt(&delivery.bytes));
    if !delivery.cuts.is_empty() {
        text += &format!(" cut at {:?}", delivery.cuts);
    }
    if !delivery.delay.is_zero() {
        text += &format!(" after {} ms", delivery.delay.as_millis());
    }
    text + match delivery.then {
        Then::GoOn => "",
        Then::Close => " and closed",
        Then::FallSilent => " and fell silent",
    }
}
