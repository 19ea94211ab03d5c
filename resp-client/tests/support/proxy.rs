//! A TCP proxy on loopback that can lose, slow down, reroute or rewrite what passes through it.
//!
//! It runs on threads of its own, so it works whatever a test does to its runtime. A fault hits the
//! links that exist at that moment, and later links are sound.

#![allow(dead_code, reason = "each test target uses a part of it")]

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Request,
    Reply,
}

/// Dropping it closes its links and ends its threads.
pub struct Proxy {
    addr: SocketAddr,
    shared: Arc<Shared>,
}

type Rewrite = dyn Fn(Direction, &[u8]) -> Vec<u8> + Send + Sync;

struct Shared {
    upstream: Mutex<SocketAddr>,
    links: Mutex<Vec<Arc<Link>>>,
    rewrite: Box<Rewrite>,
    stopped: AtomicBool,
}

struct Link {
    client: TcpStream,
    server: TcpStream,
    swallowed: AtomicBool,
    trickles: AtomicBool,
}

impl Proxy {
    pub fn start(upstream: SocketAddr) -> Self {
        Self::rewriting(upstream, |_, bytes| bytes.to_vec())
    }

    /// Passes on what `rewrite` makes of each read. On loopback, a short message comes in one read.
    pub fn rewriting(
        upstream: SocketAddr,
        rewrite: impl Fn(Direction, &[u8]) -> Vec<u8> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shared = Arc::new(Shared {
            upstream: Mutex::new(upstream),
            links: Mutex::default(),
            rewrite: Box::new(rewrite),
            stopped: AtomicBool::new(false),
        });
        let proxy = Self { addr: listener.local_addr().unwrap(), shared: shared.clone() };
        thread::spawn(move || {
            let is_running = |_: &_| !shared.stopped.load(Ordering::SeqCst);
            for client in listener.incoming().take_while(is_running).flatten() {
                // If the server is down, the client sees its connection closed.
                let _ = shared.join(client);
            }
        });
        proxy
    }

    pub fn addr(&self) -> SocketAddr {
        self.addr
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.addr)
    }

    /// Discards everything in both directions, and tells neither side.
    pub fn swallow(&self) {
        self.each_link(|link| link.swallowed.store(true, Ordering::SeqCst));
    }

    /// As [`Self::swallow`], but the server sees its connections closed.
    pub fn swallow_and_close_upstream(&self) {
        self.swallow();
        self.each_link(|link| drop(link.server.shutdown(Shutdown::Both)));
    }

    /// Slows replies down to about 10 kB a second, with no long silence.
    pub fn trickle(&self) {
        self.each_link(|link| link.trickles.store(true, Ordering::SeqCst));
    }

    pub fn cut(&self) {
        self.each_link(Link::close);
    }

    /// Sends new links to another server, as a changed DNS record would.
    pub fn reroute(&self, upstream: SocketAddr) {
        *self.shared.upstream.lock().unwrap() = upstream;
    }

    fn each_link(&self, action: impl Fn(&Link)) {
        self.shared.links.lock().unwrap().iter().for_each(|link| action(link));
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(self.addr);
        self.cut();
    }
}

impl Shared {
    fn join(self: &Arc<Self>, client: TcpStream) -> io::Result<()> {
        let server = TcpStream::connect(*self.upstream.lock().unwrap())?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let (swallowed, trickles) = Default::default();
        let link = Arc::new(Link { client, server, swallowed, trickles });
        self.links.lock().unwrap().push(link.clone());
        for direction in [Direction::Request, Direction::Reply] {
            let (shared, link) = (self.clone(), link.clone());
            thread::spawn(move || {
                let _ = link.relay(direction, &shared.rewrite);
                if !link.swallowed.load(Ordering::SeqCst) {
                    link.close();
                }
            });
        }
        Ok(())
    }
}

impl Link {
    fn relay(&self, direction: Direction, rewrite: &Rewrite) -> io::Result<()> {
        let (mut from, mut to) = match direction {
            Direction::Request => (&self.client, &self.server),
            Direction::Reply => (&self.server, &self.client),
        };
        let mut buffer = vec![0; 64 << 10];
        while let len @ 1.. = from.read(&mut buffer)? {
            if self.swallowed.load(Ordering::SeqCst) {
                continue;
            }
            let bytes = rewrite(direction, &buffer[..len]);
            if direction == Direction::Reply && self.trickles.load(Ordering::SeqCst) {
                for piece in bytes.chunks(100) {
                    to.write_all(piece)?;
                    thread::sleep(Duration::from_millis(10));
                }
            } else {
                to.write_all(&bytes)?;
            }
        }
        Ok(())
    }

    fn close(&self) {
        // Either fails only if that side is closed already.
        let _ = self.client.shutdown(Shutdown::Both);
        let _ = self.server.shutdown(Shutdown::Both);
    }
}
