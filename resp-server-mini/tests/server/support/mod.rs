//! What the tests share.

mod connection;

use std::thread;
use std::time::{Duration, Instant};

use real_servers::Kind;
use resp_codec::Value;
use resp_server_mini::{Builder, Compat, Server};

pub use self::connection::{Connection, elements, text};

/// How long a test waits for what should be quick, on a machine that may be very busy.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Each profile, with the real server that it stands for.
pub const PROFILES: [(Compat, Kind); 5] = [
    (Compat::Redis8_8, Kind::Redis8),
    (Compat::Redis7_4, Kind::Redis7_4),
    (Compat::Redis7_2, Kind::Redis7_2),
    (Compat::Redis6_2, Kind::Redis6),
    (Compat::Valkey9_1, Kind::Valkey9),
];

/// For each profile whose real server is installed, calls `check` with clients of ours and of that.
pub fn beside_each_real_server(mut check: impl FnMut(Compat, &mut Connection, &mut Connection)) {
    for (compat, kind) in PROFILES {
        let Some(real) = kind.start() else { continue };
        println!("beside {kind}");
        let (_server, mut ours) = connect(Server::builder().compat(compat));
        check(compat, &mut ours, &mut Connection::to(real.addr()));
    }
}

/// Whether a command, a category or a setting comes from RedisJSON or RedisBloom, which the packaged
/// Redis lacks.
pub fn is_of_modules(name: &str) -> bool {
    ["json", "bloom", "bf.", "bf-"].iter().any(|start| name.starts_with(start))
}

/// The value of `name` in a map of RESP2.
pub fn field<'a>(map: &'a Value, name: &str) -> Option<&'a Value> {
    elements(map).as_chunks().0.iter().find(|[key, _]| text(key) == name).map(|[_, value]| value)
}

/// A new server, and a client of it.
pub fn connect(builder: Builder) -> (Server, Connection) {
    let server = builder.start().expect("the server starts");
    let connection = Connection::to(server.addr());
    (server, connection)
}

/// The same, with the clock frozen.
pub fn frozen(builder: Builder) -> (Server, Connection) {
    let (server, connection) = connect(builder);
    server.clock().freeze();
    (server, connection)
}

/// Waits for another thread or process.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(2));
    }
}
