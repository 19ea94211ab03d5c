//! The engine with no sockets, where a transcript will not do: long loops, exact times, eviction,
//! and this server's own limits.

mod cursors;
mod eviction;
mod extremes;
mod large_values;
mod stream_clock;

use resp_codec::{Decoder, Value};
use resp_server_mini::Compat;
use resp_server_mini::internals::{Client, Harness};

/// An engine with one client.
struct Session {
    harness: Harness,
    client: Client,
}

impl Session {
    fn new(compat: Compat) -> Self {
        let mut harness = Harness::new(compat, 1);
        Self { client: harness.connect(), harness }
    }

    /// The one reply to an inline command.
    fn ask(&mut self, command: &str) -> Value {
        let mut bytes = Vec::new();
        self.harness.send(self.client, format!("{command}\r\n").as_bytes());
        self.harness.receive(self.client, &mut bytes);
        let reply = Decoder::new().decode(&bytes).expect("RESP").map(|frame| frame.to_value());
        reply.unwrap_or_else(|| panic!("{command} got no whole reply"))
    }

    fn run(&mut self, command: &str) {
        let reply = self.ask(command);
        assert!(reply.as_error().is_none(), "{command}: {reply:?}");
    }

    fn error(&mut self, command: &str) -> String {
        String::from_utf8_lossy(self.ask(command).as_error().expect("an error")).into()
    }
}
