//! Ways to connect and log in, and what the client tells about itself.
#![allow(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

#[cfg(all(feature = "rustls", target_os = "linux"))]
#[allow(dead_code, reason = "it uses a part")]
#[path = "../support/isolation.rs"]
mod isolation;
#[cfg(any(feature = "tls", feature = "rustls"))]
mod tls;

use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use real_servers::Kind;
use resp_client::{Client, Credentials, ErrorKind, Result, Value, cmd};
use resp_server_mini::{Fault, Server};

#[cfg(unix)]
#[tokio::test]
async fn a_unix_socket_is_reached_by_its_url() -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("redis.sock").display().to_string();
    let _server = Server::builder().config("unixsocket", &path).start().unwrap();
    assert_eq!(Client::connect(format!("unix://{path}?db=2")).await?.incr("n").await?, 1);
    assert!(!Client::connect(format!("redis+unix://{path}")).await?.exists("n").await?);
    Ok(())
}

#[tokio::test]
async fn a_server_without_hello_is_spoken_to_in_resp2() -> Result<()> {
    let args = ["--rename-command", "HELLO", "", "--requirepass", "secret"];
    let Some(server) = Kind::Redis6.builder().args(args).start() else { return Ok(()) };
    let redis = Client::connect(format!("redis://:secret@{}", server.addr())).await?;
    assert_eq!(redis.hgetall::<Value>("missing").await?, Value::Array(Vec::new()));
    Ok(())
}

#[tokio::test]
async fn each_connection_gets_fresh_credentials() -> Result<()> {
    let server = Server::builder().config("requirepass", "token-0").start().unwrap();
    let fetched = AtomicU32::new(0);
    let fetch = move || {
        std::future::ready(match fetched.fetch_add(1, Ordering::Relaxed) {
            1 => Err("the vault is sealed"),
            count => Ok(Credentials::new("default", format!("token-{count}"))),
        })
    };
    let redis = Client::builder(server.url()).credentials_from(fetch).connect().await?;
    server.run(["CONFIG", "SET", "requirepass", "token-3"]).unwrap();
    server.drop_connections();
    assert!(!redis.exists("k").await?);
    Ok(())
}

#[tokio::test]
async fn a_failure_to_connect_names_its_cause() {
    let server = Server::start().unwrap();
    let builder = || Client::builder(server.url());
    let explain =
        async |builder: resp_client::Builder| builder.connect().await.unwrap_err().to_string();
    assert_eq!(explain(builder().database(99)).await, "SELECT: ERR DB index is out of range");
    assert_eq!(explain(builder().timeout(Duration::ZERO)).await, "timeout must be more than zero");
    server.inject(Fault::silence());
    let expected = format!("cannot connect to {}: timed out", server.addr());
    assert_eq!(explain(builder().connect_timeout(Duration::from_millis(20))).await, expected);
}

#[tokio::test]
async fn a_reply_past_the_limit_costs_only_its_connection() -> Result<()> {
    let server = Server::start().unwrap();
    let redis = Client::builder(server.url()).max_bulk_len(100).connect().await?;
    redis.set("k", [0_u8; 101]).await?;
    assert_eq!(redis.get::<Value>("k").await.unwrap_err().kind(), ErrorKind::Protocol);
    assert_eq!(redis.strlen("k").await?, 101);
    Ok(())
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn traces_name_commands_and_hold_no_secret() -> Result<()> {
    let log = Log::default();
    let writer = log.clone();
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_span_events(tracing_subscriber::fmt::format::FmtSpan::CLOSE)
        .with_ansi(false)
        .with_writer(move || writer.clone())
        .init();

    let ours = Server::builder().config("requirepass", "secret").start().unwrap();
    let real = Kind::Redis8.builder().args(["--requirepass", "secret"]).start();
    let address = real.as_ref().map_or(ours.addr(), |real| real.addr());
    let redis = Client::connect(format!("redis://:secret@{address}")).await?;
    let set = redis.set("secret", "secret").nx();
    assert!(!format!("{set:?} {:?}", redis.pipeline([cmd::incr("secret")])).contains("secret"));
    set.await?;
    redis.raw::<()>("NOSUCH").arg("secret").await.unwrap_err();
    redis.pipeline([cmd::exists("secret")]).await?;

    let text = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    for expected in [
        "connected",
        r#"command{name="SET" otel.name="SET" otel.kind="client" db.system.name="redis""#,
        r#"db.operation.name="SET" db.namespace=0"#,
        &format!(r#"server.address="127.0.0.1" server.port={}"#, address.port()),
        r#"otel.status_code="ERROR" db.response.status_code="ERR" error.type="ERR""#,
        r#"pipeline{commands=1 atomic=false db.operation.batch.size=1 otel.name="PIPELINE EXISTS""#,
    ] {
        assert!(text.contains(expected), "no {expected} in {text}");
    }
    assert!(!text.contains("secret"), "{text}");
    Ok(())
}
