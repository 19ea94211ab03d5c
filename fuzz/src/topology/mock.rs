//! A server in memory that answers each kind of question with the input's replies of that kind.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use resp_codec::{Decoder, Frame, RequestDecoder};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::time::sleep;

/// Far more than a client that pauses between its attempts sends.
const MAX_REQUESTS: usize = 20_000;
/// A round trip takes time, or else no deadline would ever come.
const LATENCY: Duration = Duration::from_millis(2);

#[derive(Clone)]
pub(super) struct Mock(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// By question: its replies, and how often it has been asked.
    replies: BTreeMap<Vec<u8>, (Vec<Vec<u8>>, usize)>,
    requests: usize,
}

impl Mock {
    /// In `input`, each reply follows a string that names its question, such as `CLUSTER SLOTS`.
    pub(super) fn new(mut input: &[u8]) -> Self {
        let mut state = State::default();
        let mut next = |part: fn(Frame<'_>) -> Option<Vec<u8>>| {
            let mut decoder = Decoder::new();
            let frame = decoder.decode(input).ok()??;
            input = &input[frame.wire_len()..];
            part(frame)
        };
        while let Some(question) = next(|frame| frame.as_bytes().map(Vec::from))
            && let Some(reply) = next(|frame| Some(frame.wire_bytes().into()))
        {
            state.replies.entry(question).or_default().0.push(reply);
        }
        Self(Arc::new(Mutex::new(state)))
    }

    pub(super) fn accept(&self) -> DuplexStream {
        let (near, far) = duplex(1 << 20);
        tokio::spawn(self.clone().serve(far));
        near
    }

    pub(super) fn check(&self) {
        assert!(self.state().requests < MAX_REQUESTS, "the client asks without a pause");
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no earlier panic")
    }

    async fn serve(self, mut stream: DuplexStream) {
        let (mut decoder, mut received) = (RequestDecoder::new(), Vec::new());
        while stream.read_buf(&mut received).await.is_ok_and(|len| len > 0) {
            let mut output = Vec::new();
            while let Some(request) = decoder.decode(&received).expect("a well-formed request") {
                output.extend(self.state().answer(&Vec::from_iter(request.iter())));
                let len = request.wire_len();
                received.drain(..len);
            }
            sleep(LATENCY).await;
            // A client may hang up at any time.
            let _ = stream.write_all(&output).await;
        }
    }
}

impl State {
    /// The replies to one question come in turn, again and again. `*` stands for any other command.
    fn answer(&mut self, words: &[&[u8]]) -> Vec<u8> {
        self.requests += 1;
        let (question, honest): (_, &[u8]) = match words[0] {
            b"CLUSTER" | b"SENTINEL" => (words[..2].join(&b' '), b"-NOPERM no\r\n"),
            b"ROLE" => (words[0].into(), b"*1\r\n+master\r\n"),
            b"SCAN" => (words[0].into(), b"*2\r\n+0\r\n*0\r\n"),
            b"HELLO" | b"CLIENT" | b"PING" | b"READONLY" | b"ASKING" | b"MULTI" | b"SUBSCRIBE" => {
                (words[0].into(), b"+OK\r\n")
            }
            _ => (b"*".into(), b":1\r\n"),
        };
        let Some((replies, asked)) = self.replies.get_mut(&question) else { return honest.into() };
        *asked += 1;
        replies[(*asked - 1) % replies.len()].clone()
    }
}
