//! The real servers that the clients are measured against, all on the server's core.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bench_client::clients::Target;
use bench_report::Core;
use real_servers::{Kind, RealServer, self_signed};

/// What the delayed link adds to a round trip.
const DELAY: Duration = Duration::from_millis(1);

/// How a load reaches Redis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Loopback,
    Tls,
    Delayed,
    /// Three primaries.
    Cluster,
}

pub struct Servers {
    pub target: Target,
    pub all: Vec<RealServer>,
}

impl Servers {
    pub fn start(link: Link) -> Result<Self> {
        Core::Server.run(|| {
            let (builder, count) = match link {
                Link::Loopback | Link::Delayed => (Kind::Redis8.builder(), 1),
                Link::Cluster => (Kind::Redis8.builder().cluster_node(), 3),
                Link::Tls => {
                    let (certificate, key) = self_signed("/CN=bench", "IP:127.0.0.1");
                    (Kind::Redis8.builder().tls(certificate, key), 1)
                }
            };
            let all = Option::<Vec<_>>::from_iter((0..count).map(|_| builder.clone().start()));
            let all = all.context("Redis 8.8 is not installed")?;
            let target = match link {
                Link::Loopback => Target::Plain(all[0].addr()),
                Link::Tls => Target::Tls((Ipv4Addr::LOCALHOST, all[0].tls_port()).into()),
                Link::Delayed => Target::Plain(start_relay(all[0].addr())?),
                Link::Cluster => Target::Cluster(form_cluster(&all)?),
            };
            Ok(Self { target, all })
        })
    }

    /// The file that clients must trust, if the link has TLS.
    pub fn certificate(&self) -> PathBuf {
        self.all[0].dir().join("tls.crt")
    }
}

fn form_cluster(nodes: &[RealServer]) -> Result<SocketAddr> {
    let addresses = nodes.iter().map(|node| node.addr().to_string());
    nodes[0].query(
        ["--cluster-yes", "--cluster", "create"].map(Into::into).into_iter().chain(addresses),
    );
    let deadline = Instant::now() + Duration::from_secs(60);
    while !nodes.iter().all(|node| node.query(["CLUSTER", "INFO"]).contains("cluster_state:ok")) {
        ensure!(Instant::now() < deadline, "the cluster did not form");
        thread::sleep(Duration::from_millis(20));
    }
    Ok(nodes[0].addr())
}

/// Listens for clients, and passes their requests on after [`DELAY`] and the replies at once.
fn start_relay(server: SocketAddr) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    thread::spawn(move || listener.incoming().try_for_each(|client| relay(client?, server)));
    Ok(address)
}

fn relay(mut client: TcpStream, server: SocketAddr) -> io::Result<()> {
    let mut server = TcpStream::connect(server)?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut from_server, mut to_client) = (server.try_clone()?, client.try_clone()?);
    let (queue, requests) = mpsc::channel();
    thread::spawn(move || io::copy(&mut from_server, &mut to_client));
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(len @ 1..) = client.read(&mut buffer)
            && queue.send((Instant::now() + DELAY, buffer[..len].to_vec())).is_ok()
        {}
    });
    thread::spawn(move || {
        for (due, bytes) in requests {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            server.write_all(&bytes)?;
        }
        server.shutdown(Shutdown::Both)
    });
    Ok(())
}
