//! Holds a server in a state in which it refuses commands, for as long as a test likes.
//!
//! This uses plain sockets, because the client under test would wait the refusals out.

#![allow(dead_code, reason = "each test target uses a part of it")]

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};

use crate::waiting::{PATIENCE, until};

/// A server that refuses commands until [`Self::end`].
#[must_use]
pub struct Refusing {
    /// Waits for the command that keeps the server occupied.
    occupier: Console,
    control: Console,
    remedy: &'static str,
}

impl Refusing {
    /// Runs an endless script, so that the server answers `BUSY`.
    pub async fn busy(server: SocketAddr, password: Option<&str>) -> Self {
        let mut state = Self::new(server, password, "SCRIPT KILL");
        state.control.require("CONFIG SET lua-time-limit 10");
        state.occupy("EVAL 'while true do end' 0", "-BUSY").await
    }

    /// Reloads the data very slowly, so that the server answers `LOADING`. It must be a real one that allows `DEBUG`.
    pub async fn loading(server: SocketAddr, password: Option<&str>) -> Self {
        let mut state = Self::new(server, password, "CONFIG SET key-load-delay 0");
        // The server then answers its clients after each key, and takes 100 seconds for them all.
        state.control.require("CONFIG SET loading-process-events-interval-bytes 1024");
        state.control.require("CONFIG SET rdbcompression no key-load-delay 20000");
        state.control.require("DEBUG POPULATE 5000 ballast 1100");
        state.occupy("DEBUG RELOAD", "-LOADING").await
    }

    /// Returns when the server takes commands again.
    pub fn end(mut self) {
        self.control.require(self.remedy);
        self.occupier.receive();
    }

    fn new(server: SocketAddr, password: Option<&str>, remedy: &'static str) -> Self {
        let open = || Console::open(server, password);
        Self { occupier: open(), control: open(), remedy }
    }

    async fn occupy(mut self, command: &str, refusal: &str) -> Self {
        self.occupier.send(command);
        until("the server refuses", async || self.control.ask("DBSIZE").starts_with(refusal)).await;
        self
    }
}

/// A connection for inline commands whose replies are one line long.
struct Console(BufReader<TcpStream>);

impl Console {
    fn open(server: SocketAddr, password: Option<&str>) -> Self {
        let stream = TcpStream::connect(server).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut console = Self(BufReader::new(stream));
        if let Some(password) = password {
            console.require(&format!("AUTH {password}"));
        }
        console
    }

    fn require(&mut self, command: &str) {
        assert_eq!(self.ask(command), "+OK\r\n", "{command}");
    }

    fn ask(&mut self, command: &str) -> String {
        self.send(command);
        self.receive()
    }

    fn send(&mut self, command: &str) {
        self.0.get_mut().write_all(format!("{command}\r\n").as_bytes()).unwrap();
    }

    fn receive(&mut self) -> String {
        let mut line = String::new();
        self.0.read_line(&mut line).unwrap();
        line
    }
}
