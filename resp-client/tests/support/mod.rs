//! Runs one test body against our server and each real one, in both protocols.

use std::any::Any;

use real_servers::Kind;
use resp_client::{Client, Protocol};
use resp_server_mini::Server;

/// What a test body is talking to.
#[derive(Clone, Debug)]
pub struct Target {
    /// `None` is our server, which stands in for Redis 8.8.
    pub kind: Option<Kind>,
    pub protocol: Protocol,
    pub url: String,
}

impl Target {
    /// Whether it has what Redis added in this version. Valkey forked from 7.2.
    pub fn since(&self, major: u32, minor: u32) -> bool {
        let version = match self.kind {
            None | Some(Kind::Redis8) => (8, 8),
            Some(Kind::Redis7_4) => (7, 4),
            Some(Kind::Redis7_2 | Kind::Valkey9) => (7, 2),
            Some(Kind::Redis6) => (6, 2),
        };
        version >= (major, minor)
    }

    /// Valkey has since gained this too.
    pub fn has_field_expiry(&self) -> bool {
        self.since(7, 4) || self.kind == Some(Kind::Valkey9)
    }

    /// Whether it has JSON and Bloom filters.
    pub fn has_modules(&self) -> bool {
        self.kind.is_none()
            || (self.kind == Some(Kind::Redis8) && real_servers::with_modules().is_some())
    }

    pub fn is_real(&self) -> bool {
        self.kind.is_some()
    }
}

/// Runs `body` on an empty database of each server that is installed, in RESP2 and RESP3.
pub fn everywhere(body: impl AsyncFn(Client, Target) -> resp_client::Result<()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for kind in Kind::MAIN.map(Some).into_iter().chain([None]) {
        let Some((url, _server)) = start(kind) else { continue };
        for protocol in [Protocol::Resp2, Protocol::Resp3] {
            // Shown if the test fails.
            println!("on {} in {protocol:?}", kind.map_or("our server", Kind::name));
            runtime.block_on(async {
                let redis = Client::builder(&url).protocol(protocol).connect().await.unwrap();
                redis.raw::<()>("FLUSHALL").await.unwrap();
                body(redis, Target { kind, protocol, url: url.clone() }).await.unwrap();
            });
        }
    }
}

fn start(kind: Option<Kind>) -> Option<(String, Box<dyn Any>)> {
    let Some(kind) = kind else {
        let server = Server::start().unwrap();
        return Some((server.url(), Box::new(server)));
    };
    let with_modules = real_servers::with_modules().filter(|_| kind == Kind::Redis8);
    with_modules
        .unwrap_or(kind.builder())
        .start()
        .map(|server| (server.url(), Box::new(server) as _))
}
