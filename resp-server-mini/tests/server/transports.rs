//! The Unix socket.

use std::io::{Read, Write};

use resp_server_mini::Server;

pub fn echoes_a_large_value(mut stream: impl Read + Write) -> bool {
    let bulk = format!("$5000000\r\n{}\r\n", "x".repeat(5_000_000));
    stream.write_all(format!("*2\r\n$4\r\nECHO\r\n{bulk}").as_bytes()).expect("the server reads");
    let mut reply = vec![0; bulk.len()];
    stream.read_exact(&mut reply).is_ok() && reply == bulk.as_bytes()
}

#[cfg(unix)]
#[test]
fn a_unix_socket_replaces_only_a_stale_one_and_is_removed_at_the_end() {
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::net::{UnixListener, UnixStream};

    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("redis.sock");
    let builder = Server::builder().config("unixsocket", path.to_str().unwrap());
    std::fs::write(&path, "somebody's file").unwrap();
    assert!(builder.clone().start().unwrap_err().to_string().contains("redis.sock"));
    std::fs::remove_file(&path).unwrap();

    // Bound but not listening, so that a child process that another test forks cannot keep it alive.
    let stale = socket2::Socket::new(socket2::Domain::UNIX, socket2::Type::STREAM, None).unwrap();
    stale.bind(&socket2::SockAddr::unix(&path).unwrap()).unwrap();
    drop(UnixListener::from(stale));
    let server = builder.clone().config("unixsocketperm", "600").start().unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(builder.start().is_err());
    server.restart().unwrap();
    assert!(echoes_a_large_value(UnixStream::connect(&path).unwrap()));
    drop(server);
    assert!(!path.exists());
}

#[cfg(not(feature = "tls"))]
#[test]
fn without_its_feature_tls_is_refused_by_name() {
    let error = Server::builder().config("tls-port", "1").start().unwrap_err();
    assert!(error.to_string().contains("the feature `tls`"));
}
