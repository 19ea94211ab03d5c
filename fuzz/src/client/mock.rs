//! A server that sends the input on one connection and hangs up. Apart from that it is honest.

use std::sync::{Arc, Mutex, MutexGuard};

use resp_codec::{Encoder, Protocol, RequestDecoder, Value};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::{JoinSet, yield_now};

use crate::generate::rng_of;

/// What the input is the answer to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Turn {
    Handshake,
    Command,
}

/// Dropping it ends its connections and removes its socket.
pub(super) struct Mock {
    folder: TempDir,
    shared: Shared,
    _listener: JoinSet<()>,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<State>>);

struct State {
    /// Until a connection takes it.
    input: Option<Vec<u8>>,
    turn: Turn,
    /// Whether the input is on its way. Its connection reads no request meanwhile.
    is_sending: bool,
    /// Each request's last word, and which reply in the input is its own, or `None` for an honest one.
    log: Vec<(Vec<u8>, Option<usize>)>,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no earlier panic")
    }
}

impl Mock {
    pub(super) fn start(input: &[u8], turn: Turn) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let socket = UnixListener::bind(folder.path().join("socket")).expect("a socket");
        let state = State { input: Some(input.into()), turn, is_sending: false, log: Vec::new() };
        let (shared, mut listener) = (Shared(Arc::new(Mutex::new(state))), JoinSet::new());
        let served = shared.clone();
        listener.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = socket.accept().await {
                connections.spawn(serve(stream, served.clone()));
            }
        });
        Self { folder, shared, _listener: listener }
    }

    pub(super) fn url(&self) -> String {
        format!("unix://{}", self.folder.path().join("socket").display())
    }

    /// For each time that `word` was sent, the place of its reply in the input, if it is there.
    /// It waits for the first and for the input's end, since a reply can be read before its
    /// request has been, and so can the reply to a retry.
    pub(super) async fn places_of(&self, word: &str) -> Vec<Option<usize>> {
        loop {
            let was_sending = self.shared.lock().is_sending;
            // Two turns let the connections read what has been written to them.
            yield_now().await;
            yield_now().await;
            let State { log, is_sending, .. } = &*self.shared.lock();
            let sent = log.iter().filter(|(sent, _)| sent == word.as_bytes());
            let places: Vec<_> = sent.map(|&(_, place)| place).collect();
            if !places.is_empty() && !was_sending && !is_sending {
                return places;
            }
        }
    }
}

async fn serve(mut stream: UnixStream, shared: Shared) {
    let (mut decoder, mut received, mut next_place) = (RequestDecoder::new(), Vec::new(), None);
    while stream.read_buf(&mut received).await.is_ok_and(|len| len > 0) {
        while let Some(request) = decoder.decode(&received).expect("a well-formed request") {
            let words: Vec<_> = request.iter().map(Vec::from).collect();
            let len = request.wire_len();
            received.drain(..len);

            let (last, reply) = (words[words.len() - 1].clone(), honest_reply(&words));
            let input = {
                let mut state = shared.lock();
                let is_due = state.turn == Turn::Handshake || reply != Value::simple("OK");
                let input = state.input.take_if(|_| is_due);
                next_place = input.as_ref().map_or(next_place, |_| Some(0));
                state.log.push((last, next_place));
                input
            };
            if let Some(input) = input {
                shared.lock().is_sending = true;
                send_in_pieces(&mut stream, &input).await;
                shared.lock().is_sending = false;
            }
            match &mut next_place {
                Some(place) => *place += 1,
                None => {
                    let mut bytes = Vec::new();
                    Encoder::new(&mut bytes, Protocol::Resp2).value(&reply);
                    // A client may hang up at any time.
                    let _ = stream.write_all(&bytes).await;
                }
            }
        }
    }
}

/// A subscription is refused, which ends one that the client makes again after the input.
fn honest_reply(words: &[Vec<u8>]) -> Value {
    match &words[0][..] {
        b"HELLO" | b"PING" | b"SELECT" => Value::simple("OK"),
        b"ECHO" => Value::bulk(&words[1]),
        _ => Value::error("ERR unknown command"),
    }
}

/// The client runs between the pieces, and may hang up at any of them.
async fn send_in_pieces(stream: &mut UnixStream, input: &[u8]) {
    let mut rng = rng_of(input);
    let piece_len = input.len().div_ceil(rng.usize(1..12)).max(1);
    for piece in input.chunks(piece_len) {
        for _ in 0..rng.u8(..4) {
            yield_now().await;
        }
        let _ = stream.write_all(piece).await;
    }
    let _ = stream.shutdown().await;
}
