//! Large strings, which keep their request's buffer and are shared with replies.

use resp_codec::{Decoder, Encoder, Protocol, Value};
use resp_server_mini::Compat;
use resp_server_mini::internals::Client;

use crate::Session;

const LEN: usize = 1 << 20;
/// As much as the server reads from a socket at once.
const READ: usize = 64 << 10;

fn noise(seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; LEN];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn request(words: &[&[u8]]) -> Vec<u8> {
    let mut bytes = Vec::new();
    Encoder::new(&mut bytes, Protocol::Resp2).request(words);
    bytes
}

fn bulk(bytes: &[u8]) -> Vec<u8> {
    [format!("${}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
}

impl Session {
    /// An engine in which `big` holds `value`.
    fn holding(value: &[u8]) -> Self {
        let mut session = Self::new(Compat::Redis8_8);
        session.send_in_reads(session.client, &request(&[b"SET", b"big", value]));
        assert_eq!(session.output(session.client), b"+OK\r\n");
        session
    }

    fn send_in_reads(&mut self, client: Client, bytes: &[u8]) {
        bytes.chunks(READ).for_each(|read| self.harness.send(client, read));
    }

    fn output(&mut self, client: Client) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.harness.receive(client, &mut bytes);
        bytes
    }

    /// A new client that has sent `requests` and read nothing.
    fn reader(&mut self, requests: &str) -> Client {
        let client = self.harness.connect();
        self.harness.send(client, requests.as_bytes());
        client
    }

    /// The last number that follows `label` in the reply to `command`.
    fn figure(&mut self, command: &str, label: &str) -> usize {
        let reply = self.ask(command);
        let (_, rest) = reply.as_str().and_then(|text| text.rsplit_once(label)).expect("the label");
        rest.split_whitespace().next().and_then(|it| it.parse().ok()).expect("a number")
    }
}

#[test]
fn an_unsent_reply_keeps_the_value_that_was_read_whatever_happens_to_the_key() {
    let value = noise(1);
    let patched = [b"patch", &value[5..]].concat();
    for (write, after) in [
        ("SET big other", bulk(b"other")),
        ("APPEND big more", bulk(&[&value[..], b"more"].concat())),
        ("SETRANGE big 0 patch", bulk(&patched)),
        ("DEL big", b"$-1\r\n".to_vec()),
        ("FLUSHALL", b"$-1\r\n".to_vec()),
    ] {
        let mut session = Session::holding(&value);
        let reader = session.reader("GET big\r\n");
        session.run(write);
        session.harness.check();
        session.harness.send(reader, b"GET big\r\n");
        assert!(session.output(reader) == [bulk(&value), after].concat(), "{write}");
        session.harness.check();
    }
}

#[test]
fn a_copy_of_a_large_value_does_not_change_with_the_original() {
    let value = noise(2);
    let mut session = Session::holding(&value);
    session.run("COPY big twin");
    session.run("SETRANGE big 0 patch");
    session.harness.check();
    let reader = session.reader("GET twin\r\n");
    assert!(session.output(reader) == bulk(&value));
}

#[test]
fn large_values_keep_their_places_among_other_replies() {
    let value = noise(3);
    let mut session = Session::holding(&value);
    let reader = session.reader(
        "PING\r\nMGET big none big\r\nCLIENT REPLY SKIP\r\nGET big\r\nGETEX big EX 0\r\n\
         MULTI\r\nGET big\r\nSTRLEN big\r\nEXEC\r\nEVAL \"return redis.call('GET', 'big')\" 0\r\n\
         GETDEL big\r\nPING\r\n",
    );
    let big = &bulk(&value)[..];
    let expected: [&[u8]; 10] = [
        b"+PONG\r\n*3\r\n",
        big,
        b"$-1\r\n",
        big,
        b"-ERR invalid expire time in 'getex' command\r\n+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n",
        big,
        b":1048576\r\n",
        big,
        big,
        b"+PONG\r\n",
    ];
    assert!(session.output(reader) == expected.concat());
}

#[test]
fn a_shared_value_counts_as_its_readers_output_and_as_data_only_while_a_key_has_it() {
    let empty = Session::new(Compat::Redis8_8).figure("INFO memory", "\nused_memory:");
    let mut session = Session::holding(&noise(4));
    let reader = session.reader("GET big\r\nGET big\r\n");
    let data = session.figure("INFO memory", "\nused_memory:") - empty;
    assert!((LEN..LEN + 1024).contains(&data), "{data}");

    session.run("FLUSHALL");
    assert_eq!(session.figure("INFO memory", "\nused_memory:"), empty);
    assert_eq!(session.figure("CLIENT LIST", " omem="), session.output(reader).len());
    assert_eq!(session.figure("CLIENT LIST", " omem="), 0);
}

#[test]
fn the_output_limit_closes_a_client_that_leaves_shared_values_unread() {
    let mut session = Session::holding(&noise(5));
    session.run("CONFIG SET client-output-buffer-limit \"normal 3mb 0 0\"");
    let reader = session.reader("GET big\r\nGET big\r\n");
    assert!(!session.harness.is_closed(reader));
    session.harness.send(reader, b"GET big\r\n");
    assert!(session.harness.is_closed(reader));
}

#[test]
fn a_client_with_a_backlog_of_shared_values_runs_nothing_until_it_reads() {
    let mut session = Session::holding(&noise(6));
    let reader = session.reader(&("GET big\r\n".repeat(64) + "SET done 1\r\n"));
    assert_eq!(session.ask("EXISTS done"), Value::Integer(0));
    assert!(session.output(reader).ends_with(b"\r\n+OK\r\n"));
}

#[test]
fn large_requests_run_in_order_among_small_ones_also_after_a_pause() {
    let (first, second) = (noise(7), noise(8));
    let requests = [
        request(&[b"STRLEN", &[b'k'; READ]]),
        request(&[b"SET", b"a", &first]),
        request(&[b"APPEND", b"a", b"!"]),
        request(&[b"MSET", b"b", &second, b"c", &first]),
        request(&[b"MGET", b"a", b"b", b"c"]),
    ];
    for pause in ["PING", "CLIENT PAUSE 10 WRITE"] {
        let mut session = Session::new(Compat::Redis8_8);
        session.run(pause);
        let writer = session.harness.connect();
        session.send_in_reads(writer, &requests.concat());
        session.harness.advance(20);
        session.harness.check();

        let output = session.output(writer);
        let values = output.strip_prefix(b":0\r\n+OK\r\n:1048577\r\n+OK\r\n").expect("replies");
        let whole = Decoder::new().decode(values).expect("RESP").map(|it| it.wire_len());
        assert_eq!(whole, Some(values.len()));
        let appended = [&first[..], b"!"].concat();
        assert!(values[4..] == [bulk(&appended), bulk(&second), bulk(&first)].concat(), "{pause}");
    }
}
