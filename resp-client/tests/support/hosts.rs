//! A test's servers, which are ours in one round and real processes in the next.

#![allow(dead_code, reason = "each test target uses a part of it")]

use std::net::SocketAddr;

use real_servers::{Kind, RealServer};
use resp_client::{Builder, Client, Credentials};
use resp_server_mini::{Compat, Fault, Server};

use crate::states::Refusing;

/// Who provides the servers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Host {
    Ours(Compat),
    Real(Kind),
}

/// Our stand-in for Redis 8.8, and then the real one if it is installed.
pub fn hosts() -> impl Iterator<Item = Host> {
    hosts_like(Kind::Redis8)
}

/// Our nearest stand-in for a server, and then the real one if it is installed.
pub fn hosts_like(kind: Kind) -> impl Iterator<Item = Host> {
    let ours = Host::Ours(if kind == Kind::Redis6 { Compat::Redis6_2 } else { Compat::Redis8_8 });
    let real = kind.require().map(|_| Host::Real(kind));
    // The name is shown if the test fails.
    [ours].into_iter().chain(real).inspect(|host| println!("on {host:?}"))
}

impl Host {
    pub fn start(self) -> Node {
        match self {
            Self::Ours(compat) => Node::Ours(Server::builder().compat(compat).start().unwrap()),
            Self::Real(kind) => Node::Real(kind.start().unwrap()),
        }
    }

    /// A cluster's node that has no slots, and knows no other.
    pub fn start_cluster_node(self) -> Node {
        match self {
            Self::Ours(compat) => Node::Ours(
                Server::builder().compat(compat).config("cluster-enabled", "yes").start().unwrap(),
            ),
            Self::Real(kind) => Node::Real(kind.builder().cluster_node().start().unwrap()),
        }
    }
}

/// A certificate and its key.
pub type Identity = (Vec<u8>, Vec<u8>);

/// Gives our nodes a folder, and TLS if there is an identity.
pub fn equip<T>(
    builder: resp_server_mini::Builder<T>,
    folder: &tempfile::TempDir,
    tls: Option<&Identity>,
) -> resp_server_mini::Builder<T> {
    let builder = builder.config("dir", folder.path().to_str().unwrap());
    match tls {
        #[cfg(feature = "tls")]
        Some((certificate, key)) => {
            let paths = ["tls.crt", "tls.key"].map(|name| folder.path().join(name));
            std::fs::write(&paths[0], certificate).and(std::fs::write(&paths[1], key)).unwrap();
            builder.tls(&paths[0], &paths[1])
        }
        _ => builder,
    }
}

pub enum Node {
    Ours(Server),
    Real(RealServer),
}

impl Node {
    pub fn addr(&self) -> SocketAddr {
        match self {
            Self::Ours(server) => server.addr(),
            Self::Real(server) => server.addr(),
        }
    }

    pub fn port(&self) -> u16 {
        self.addr().port()
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.addr())
    }

    pub fn tls_port(&self) -> u16 {
        match self {
            Self::Ours(server) => server.tls_addr().unwrap().port(),
            Self::Real(server) => server.tls_port(),
        }
    }

    /// Runs a command without yielding, and gives its reply as text.
    pub fn query<const N: usize>(&self, command: [&str; N]) -> String {
        match self {
            Self::Ours(server) => {
                let reply = server.run(command).unwrap();
                reply.as_str().map_or_else(|| reply.as_integer().unwrap().to_string(), Into::into)
            }
            Self::Real(server) => server.query(command),
        }
    }

    pub fn kill(&mut self) {
        match self {
            Self::Ours(server) => server.stop().unwrap(),
            Self::Real(server) => server.kill(),
        }
    }

    pub fn freeze(&self) {
        match self {
            Self::Ours(server) => server.freeze(),
            Self::Real(server) => server.freeze(),
        }
    }

    pub fn thaw(&self) {
        match self {
            Self::Ours(server) => server.thaw(),
            Self::Real(server) => server.thaw(),
        }
    }

    /// Has it answer `LOADING` until the result is called.
    pub async fn hold_loading(&self, password: Option<&str>) -> Box<dyn FnOnce()> {
        match self {
            Self::Ours(server) => {
                let fault = server.inject(Fault::loading());
                Box::new(move || fault.remove())
            }
            Self::Real(server) => {
                let state = Refusing::loading(server.addr(), password).await;
                Box::new(|| state.end())
            }
        }
    }

    /// Creates the user of [`as_app`], who has every right but one. `admin` is this node's client.
    pub async fn add_app_without(&self, admin: &Client, command: &str) {
        let mut rules = Vec::from(["on", ">secret", "~*", "&*", "+@all"].map(String::from));
        match self {
            // Our users have all commands or none.
            Self::Ours(server) => {
                let refusal = Fault::error(format!(
                    "NOPERM User app has no permissions to run the '{command}' command"
                ));
                server.inject(refusal.command(&command.replace('|', " ")).client_name("app"));
            }
            Self::Real(_) => rules.push(format!("-{command}")),
        }
        admin.acl_setuser("app", rules).await.unwrap();
    }
}

pub fn app_login() -> Credentials {
    Credentials::new("app", "secret")
}

pub fn as_app(builder: Builder) -> Builder {
    builder.name("app").credentials(app_login())
}
