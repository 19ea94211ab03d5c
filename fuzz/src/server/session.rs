//! An engine with a few clients, which checks everything that it is sent back.

use resp_codec::{Decoder, Encoder, ErrorKind, Protocol, Quoted, Request, RequestDecoder, Value};
use resp_server_mini::Compat;
use resp_server_mini::internals::{Client, Harness};

pub(super) const CLIENTS: usize = 4;

pub(super) struct Session {
    harness: Harness,
    compat: Compat,
    connections: [Option<Connection>; CLIENTS],
}

struct Connection {
    client: Client,
    decoder: RequestDecoder,
    /// The start of a request that is not yet whole.
    unfinished: Vec<u8>,
    is_malformed: bool,
    requests: usize,
    replies: usize,
    /// It has sent a command after which replies are not one for each request.
    is_irregular: bool,
    /// It has asked for the replication stream, which starts with a file and not with a reply.
    is_replica: bool,
    last_reply: Value,
}

pub(super) const PROFILES: [(&str, Compat); 5] = [
    ("6.2", Compat::Redis6_2),
    ("7.2", Compat::Redis7_2),
    ("7.4", Compat::Redis7_4),
    ("8.8", Compat::Redis8_8),
    ("valkey-9.1", Compat::Valkey9_1),
];

pub(super) fn profile_name(compat: Compat) -> &'static str {
    PROFILES.into_iter().find(|(_, known)| *known == compat).expect("a profile").0
}

impl Session {
    pub(super) fn new(compat: Compat) -> Self {
        let version = profile_name(compat);
        // A short limit on strings keeps SETRANGE and SETBIT quick.
        let text = format!("compat {version}\nenable-debug-command yes\nproto-max-bulk-len 1mb");
        Self::over(Harness::configured(text.as_bytes()).expect("valid settings"), compat)
    }

    pub(super) fn over(harness: Harness, compat: Compat) -> Self {
        Self { harness, compat, connections: Default::default() }
    }

    /// Sends a command, and gives the last reply that the client has had.
    pub(super) fn ask(&mut self, index: usize, words: &[impl AsRef<[u8]>]) -> Value {
        let mut bytes = Vec::new();
        Encoder::new(&mut bytes, Protocol::Resp2).request(words);
        self.send(index, &bytes);
        self.connections[index].as_ref().map(|it| it.last_reply.clone()).unwrap_or_default()
    }

    /// A client that has been closed connects again.
    pub(super) fn send(&mut self, index: usize, bytes: &[u8]) {
        let connection =
            self.connections[index].get_or_insert_with(|| Connection::new(self.harness.connect()));
        connection.count_requests(bytes);
        self.harness.send(connection.client, bytes);
        self.check();
    }

    pub(super) fn advance(&mut self, millis: u32) {
        self.harness.advance(millis);
        self.check();
    }

    pub(super) fn disconnect(&mut self, index: usize) {
        if let Some(connection) = self.connections[index].take() {
            self.harness.disconnect(connection.client);
            self.check();
        }
    }

    pub(super) fn load(&mut self, snapshot: &[u8]) -> Result<(), String> {
        let outcome = self.harness.load_snapshot(snapshot);
        self.check();
        outcome
    }

    pub(super) fn snapshot(&self) -> Vec<u8> {
        self.harness.snapshot()
    }

    /// Checks that every client is still in step, and that the data can be saved and loaded.
    pub(super) fn finish(mut self) {
        for index in 0..CLIENTS {
            if self.can_be_answered(index) {
                let reply = self.ask(index, &["RESET"]);
                // Redis 6.2 refuses RESET for want of a password.
                let is_answer = reply.as_str() == Some("RESET") || reply.as_error().is_some();
                assert!(is_answer || !self.can_be_answered(index), "RESET got {reply}");
            }
            self.disconnect(index);
        }
        assert_eq!(Self::new(self.compat).load(&self.snapshot()), Ok(()), "its own snapshot");
    }

    fn can_be_answered(&self, index: usize) -> bool {
        let connection = self.connections[index].as_ref();
        connection.is_some_and(|it| {
            !it.is_replica && it.unfinished.is_empty() && !self.harness.is_waiting(it.client)
        })
    }

    fn check(&mut self) {
        for slot in &mut self.connections {
            let Some(connection) = slot else { continue };
            let (client, mut output) = (connection.client, Vec::new());
            self.harness.receive(client, &mut output);
            connection.count_replies(&output);
            let is_closed = self.harness.is_closed(client);
            connection.check_counts(is_closed, self.harness.is_waiting(client));
            if is_closed {
                self.harness.disconnect(client);
                *slot = None;
            }
        }
        self.harness.check();
    }
}

impl Connection {
    fn new(client: Client) -> Self {
        Self {
            client,
            decoder: RequestDecoder::new(),
            unfinished: Vec::new(),
            is_malformed: false,
            requests: 0,
            replies: 0,
            is_irregular: false,
            is_replica: false,
            last_reply: Value::Null,
        }
    }

    fn count_requests(&mut self, bytes: &[u8]) {
        self.unfinished.extend_from_slice(bytes);
        while !self.is_malformed {
            match self.decoder.decode(&self.unfinished) {
                Ok(Some(request)) => {
                    self.requests += usize::from(!request.is_empty());
                    self.is_replica |= matches!(&word(&request, 0)[..], b"sync" | b"psync");
                    self.is_irregular |= self.is_replica || is_irregular(&request);
                    let len = request.wire_len();
                    self.unfinished.drain(..len);
                }
                Ok(None) => break,
                Err(_) => self.is_malformed = true,
            }
        }
    }

    fn count_replies(&mut self, mut output: &[u8]) {
        let mut decoder = Decoder::new();
        while !output.is_empty() && !self.is_replica {
            let frame = match decoder.decode(output) {
                Ok(Some(frame)) => frame,
                // A script may nest its reply more deeply than a decoder takes by default.
                Err(error) if error.kind() == ErrorKind::TooDeep => {
                    self.is_irregular = true;
                    return;
                }
                other => panic!("{other:?} from the reply {}", Quoted::new(output)),
            };
            if !frame.is_push() {
                self.replies += 1;
                self.last_reply = frame.to_value();
            }
            output = &output[frame.wire_len()..];
        }
    }

    fn check_counts(&self, is_closed: bool, is_waiting: bool) {
        assert!(is_closed || is_waiting || !self.is_malformed, "a malformed request was let pass");
        let (requests, replies) = (self.requests, self.replies);
        let is_right = match (is_closed, is_waiting) {
            // The last error may be for a request that never became whole.
            (true, _) => replies <= requests + usize::from(!self.unfinished.is_empty()),
            (_, true) => replies < requests,
            _ => replies == requests,
        };
        assert!(is_right || self.is_irregular, "{replies} replies for {requests} requests");
    }
}

fn is_irregular(request: &Request<'_>) -> bool {
    match &word(request, 0)[..] {
        b"monitor" | b"replconf" => true,
        b"client" => word(request, 1) == b"reply",
        name => name.ends_with(b"subscribe"),
    }
}

fn word(request: &Request<'_>, index: usize) -> Vec<u8> {
    request.get(index).unwrap_or_default().to_ascii_lowercase()
}
