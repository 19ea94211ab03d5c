//! A blocking client, for our server and for real ones.

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};

use resp_codec::{Decoder, Encoder, Protocol, Value};

pub struct Connection {
    stream: TcpStream,
    unread: Vec<u8>,
}

impl Connection {
    pub fn to(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).expect("a connection");
        stream.set_read_timeout(Some(super::PATIENCE)).expect("a timeout");
        stream.set_nodelay(true).expect("no delay");
        Self { stream, unread: Vec::new() }
    }

    /// Sends inline commands, and does not wait.
    pub fn send(&mut self, commands: &str) {
        self.stream.write_all(format!("{commands}\r\n").as_bytes()).expect("the server reads");
    }

    /// Sends bytes that the server may not wait to hear the end of.
    pub fn send_until_closed(&mut self, bytes: &str) {
        if let Err(error) = self.stream.write_all(bytes.as_bytes()) {
            assert!(matches!(error.kind(), ErrorKind::ConnectionReset | ErrorKind::BrokenPipe));
        }
    }

    /// The next reply or push.
    pub fn receive(&mut self) -> Value {
        let (mut decoder, mut chunk) = (Decoder::new(), [0; 4096]);
        loop {
            if let Some(frame) = decoder.decode(&self.unread).expect("RESP") {
                let (value, len) = (frame.to_value(), frame.wire_len());
                self.unread.drain(..len);
                return value;
            }
            let len = self.stream.read(&mut chunk).expect("a reply");
            assert!(len > 0, "the connection closed");
            self.unread.extend(&chunk[..len]);
        }
    }

    /// All that comes until the server closes the connection.
    pub fn rest(mut self) -> String {
        if let Err(error) = self.stream.read_to_end(&mut self.unread) {
            assert_eq!(error.kind(), ErrorKind::ConnectionReset, "the server closes");
        }
        String::from_utf8_lossy(&self.unread).into()
    }

    /// Whether the connection is open and nothing has come.
    pub fn is_quiet(&mut self) -> bool {
        self.stream.set_nonblocking(true).expect("a socket");
        let peeked = self.stream.peek(&mut [0]);
        self.stream.set_nonblocking(false).expect("a socket");
        self.unread.is_empty() && peeked.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    /// Whether nothing more will come. It waits until that is known.
    pub fn is_closed(&mut self) -> bool {
        self.unread.is_empty() && self.stream.peek(&mut [0]).unwrap_or(0) == 0
    }

    /// The reply to an inline command.
    pub fn ask(&mut self, command: &str) -> Value {
        self.send(command);
        self.receive()
    }

    /// The reply to a command of any bytes and any size.
    pub fn call(&mut self, command: &[&[u8]]) -> Value {
        let mut request = Vec::new();
        Encoder::new(&mut request, Protocol::Resp2).request(command);
        self.stream.write_all(&request).expect("the server reads");
        self.receive()
    }

    pub fn receive_bytes(&mut self, len: usize) -> Vec<u8> {
        let had = self.unread.len().min(len);
        let mut bytes: Vec<u8> = self.unread.drain(..had).collect();
        bytes.resize(len, 0);
        self.stream.read_exact(&mut bytes[had..]).expect("a reply");
        bytes
    }

    pub fn ok(&mut self, command: &str) {
        assert_eq!(self.ask(command), Value::simple("OK"), "{command}");
    }

    pub fn integer(&mut self, command: &str) -> i64 {
        self.ask(command).as_integer().expect("an integer")
    }

    pub fn error(&mut self, command: &str) -> String {
        String::from_utf8_lossy(self.ask(command).as_error().expect("an error")).into()
    }

    pub fn setting(&mut self, name: &str) -> String {
        text(&elements(&self.ask(&format!("CONFIG GET {name}")))[1]).into()
    }

    /// A number in `INFO`.
    pub fn info(&mut self, field: &str) -> usize {
        let info = self.ask("INFO");
        let value =
            text(&info).lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.expect("the field").parse().expect("a number")
    }
}

pub fn elements(value: &Value) -> &[Value] {
    value.as_slice().expect("an array")
}

pub fn text(value: &Value) -> &str {
    value.as_str().expect("a text")
}
