//! A network in memory, whose servers follow a script and whose every event is recorded.

use std::future::pending;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use resp_client::{Environment, TokioClock, Value};
use resp_codec::{Encoder, Protocol, RequestDecoder};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::time::{Instant, sleep};

/// What the servers do. `now` counts from the making of the network.
pub trait Script: Send + 'static {
    fn accept(&mut self, _server: SocketAddr, _now: Duration) -> Door {
        Door::Open
    }

    /// The network itself answers `HELLO`.
    fn answer(&mut self, _server: SocketAddr, _words: &[&str], _now: Duration) -> Step {
        Step::Reply(Value::simple("OK"))
    }
}

pub enum Door {
    Open,
    Refusing,
    Silent,
}

pub enum Step {
    Reply(Value),
    HangUp,
    After(Duration, Box<Step>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub at: Duration,
    pub server: SocketAddr,
    /// The number of the attempt to connect.
    pub link: usize,
    pub what: What,
}

#[derive(Clone, Debug, PartialEq)]
pub enum What {
    Dialed,
    /// The bytes of one read.
    Received(String),
    Closed,
}

#[derive(Clone)]
pub struct Network {
    start: Instant,
    script: Arc<Mutex<dyn Script>>,
    trace: Arc<Mutex<Vec<Event>>>,
}

impl Network {
    pub fn new(script: impl Script) -> Self {
        Self { start: Instant::now(), script: Arc::new(Mutex::new(script)), trace: Arc::default() }
    }

    /// On tokio's clock, and with every host name at `addresses`.
    pub fn environment(&self, addresses: &[&str]) -> Environment {
        let (network, ips) = (self.clone(), Vec::from_iter(addresses.iter().map(|it| it.parse())));
        let ips: Vec<_> = ips.into_iter().map(Result::unwrap).collect();
        Environment::new().clock(TokioClock).dial(move |to| network.clone().dial(to)).lookup(
            move |_, port| {
                std::future::ready(Ok(ips.iter().map(|&ip| SocketAddr::new(ip, port)).collect()))
            },
        )
    }

    pub fn now(&self) -> Duration {
        self.start.elapsed()
    }

    pub fn trace(&self) -> Vec<Event> {
        self.trace.lock().unwrap().clone()
    }

    pub fn dials(&self) -> Vec<Event> {
        self.trace().into_iter().filter(|event| event.what == What::Dialed).collect()
    }

    fn record(&self, server: SocketAddr, link: usize, what: What) {
        self.trace.lock().unwrap().push(Event { at: self.now(), server, link, what });
    }

    async fn dial(self, server: SocketAddr) -> io::Result<DuplexStream> {
        let link = self.dials().len();
        self.record(server, link, What::Dialed);
        let door = self.script.lock().unwrap().accept(server, self.now());
        match door {
            Door::Open => {}
            Door::Refusing => return Err(io::ErrorKind::ConnectionRefused.into()),
            Door::Silent => pending().await,
        }
        let (near, far) = duplex(4096);
        tokio::spawn(async move {
            // The client may hang up at any time.
            let _ = self.serve(server, link, far).await;
            self.record(server, link, What::Closed);
        });
        Ok(near)
    }

    async fn serve(
        &self,
        server: SocketAddr,
        link: usize,
        mut far: DuplexStream,
    ) -> io::Result<()> {
        let (mut decoder, mut received) = (RequestDecoder::new(), Vec::new());
        while let len @ 1.. = far.read_buf(&mut received).await? {
            let bytes = received[received.len() - len..].escape_ascii().to_string();
            self.record(server, link, What::Received(bytes));
            while let Some(request) = decoder.decode(&received).unwrap() {
                let words = Vec::from_iter(request.iter().map(|it| str::from_utf8(it).unwrap()));
                let mut step = match words[..] {
                    [] => None,
                    ["HELLO", ..] => Some(Step::Reply(Value::simple("OK"))),
                    _ => Some(self.script.lock().unwrap().answer(server, &words, self.now())),
                };
                let len = request.wire_len();
                received.drain(..len);
                while let Some(next) = step.take() {
                    match next {
                        Step::After(pause, then) => {
                            sleep(pause).await;
                            step = Some(*then);
                        }
                        Step::HangUp => return Ok(()),
                        Step::Reply(reply) => {
                            let mut bytes = Vec::new();
                            Encoder::new(&mut bytes, Protocol::Resp3).value(&reply);
                            far.write_all(&bytes).await?;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
