//! What further TLS connections cost.

use std::time::Duration;
use std::{env, fs};

use real_servers::{Kind, self_signed};

use crate::connect;
use crate::isolation::{is_alone, rerun_alone};

/// Where OpenSSL looks for the system's roots.
const ROOTS: &str = "SSL_CERT_FILE";

#[tokio::test]
async fn the_systems_roots_are_read_once_for_all_of_a_clients_connections() {
    if !is_alone() {
        let dir = tempfile::tempdir().unwrap();
        return rerun_alone(&[(ROOTS, &dir.path().join("roots.pem"))]);
    }
    let (roots, (certificate, key)) =
        (env::var_os(ROOTS).unwrap(), self_signed("/CN=server", "IP:127.0.0.1"));
    fs::write(&roots, &certificate).unwrap();
    let Some(server) = Kind::Redis8.builder().tls(certificate, key).start() else { return };
    let redis = connect(format!("rediss://127.0.0.1:{}", server.tls_port())).await;

    // A connection that read the roots again would no longer trust the server.
    fs::write(&roots, self_signed("/CN=stranger", "DNS:localhost").0).unwrap();
    let pop = redis.blpop::<String, String>("jobs", Duration::ZERO);
    assert_eq!(pop.timeout(Duration::from_secs(10)).await.unwrap(), None);
    let _news = redis.subscribe("news").await.unwrap();
    assert_eq!(redis.publish("news", "hello").await.unwrap(), 1);
}
