//! The engine and real Redis behind one interface.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;
use std::{array, thread};

use real_servers::{Kind, RealServer};
use resp_server_mini::Compat;
use resp_server_mini::internals::{Client, Harness};

pub const CLIENTS: usize = 4;

pub trait Server {
    fn start(compat: Compat) -> Self;
    fn send(&mut self, client: usize, bytes: &[u8]);
    fn wait(&mut self, millis: u32);
    /// What has come for each client since the last call.
    fn receive(&mut self) -> [Vec<u8>; CLIENTS];
}

pub struct Ours(Harness, [Client; CLIENTS]);

impl Server for Ours {
    fn start(compat: Compat) -> Self {
        let mut harness = Harness::new(compat, 1);
        let clients = array::from_fn(|_| harness.connect());
        Self(harness, clients)
    }

    fn send(&mut self, client: usize, bytes: &[u8]) {
        self.0.send(self.1[client], bytes);
    }

    fn wait(&mut self, millis: u32) {
        self.0.advance(millis);
    }

    fn receive(&mut self) -> [Vec<u8>; CLIENTS] {
        self.0.check();
        self.1.map(|client| {
            let mut bytes = Vec::new();
            self.0.receive(client, &mut bytes);
            bytes
        })
    }
}

pub struct Real {
    clients: [TcpStream; CLIENTS],
    /// Shows when the server has dealt with everything that was sent before.
    probe: TcpStream,
    _server: RealServer,
}

impl Server for Real {
    fn start(compat: Compat) -> Self {
        let kind = match compat {
            Compat::Redis6_2 => Kind::Redis6,
            Compat::Redis7_2 => Kind::Redis7_2,
            Compat::Redis7_4 => Kind::Redis7_4,
            Compat::Valkey9_1 => Kind::Valkey9,
            _ => Kind::Redis8,
        };
        let mut builder = kind.builder();
        if kind == Kind::Redis8 {
            // A search on another thread could answer after the next command was sent.
            let single = ["--vset-force-single-threaded-execution", "yes"];
            builder = real_servers::with_modules().unwrap_or(builder).args(single);
        }
        let server = builder.start().expect("recording needs the real server");
        let connect = || {
            let stream = TcpStream::connect(server.addr()).expect("a connection");
            stream.set_nodelay(true).expect("no delay");
            stream
        };
        Self { clients: array::from_fn(|_| connect()), probe: connect(), _server: server }
    }

    fn send(&mut self, client: usize, bytes: &[u8]) {
        // A client that the server has closed gets no reply, which the transcript then shows.
        let _ = self.clients[client]
            .set_nonblocking(false)
            .and_then(|()| self.clients[client].write_all(bytes));
    }

    fn wait(&mut self, millis: u32) {
        thread::sleep(Duration::from_millis(millis.into()));
    }

    fn receive(&mut self) -> [Vec<u8>; CLIENTS] {
        // Each round trip is a turn of the server's loop, and serving a waiter may take a few.
        // The pauses are for `FLUSHALL`, which replies once another thread has freed the keys.
        for _ in 0..3 {
            thread::sleep(Duration::from_micros(700));
            self.probe.write_all(b"QUIET?\r\n").expect("the server is up");
            assert!(self.probe.read(&mut [0; 256]).expect("an error reply") > 0);
        }
        self.clients.each_mut().map(|client| {
            let mut bytes = Vec::new();
            // It ends with `WouldBlock`, once all that has come is read.
            let _ = client.set_nonblocking(true).and_then(|()| client.read_to_end(&mut bytes));
            bytes
        })
    }
}
