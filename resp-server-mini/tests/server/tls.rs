//! TLS, with OpenSSL's own programs as the other side.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Command, Stdio};

use resp_server_mini::{Builder, Server};
use tempfile::TempDir;

use crate::support::Connection;

/// Two authorities, `ca` and `other`, and certificates from them. Each name has a `.pem` and a `.key`.
struct Certificates(TempDir);

impl Certificates {
    fn new() -> Self {
        let certificates = Self(TempDir::new().expect("a folder"));
        let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        let leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost";
        for (name, authority) in
            [("ca", ""), ("other", ""), ("server", "ca"), ("client", "ca"), ("stranger", "other")]
        {
            let signed = format!("-CA {authority}.pem -CAkey {authority}.key {leaf}");
            let signed = if authority.is_empty() { "" } else { &signed };
            certificates.run(&format!(
                "{new} -subj /CN={name} -keyout {name}.key -out {name}.pem {signed}"
            ));
        }
        certificates
    }

    fn openssl(&self, arguments: &str) -> Command {
        let mut command = Command::new("openssl");
        command.args(arguments.split_whitespace()).current_dir(&self.0).stderr(Stdio::null());
        command
    }

    fn run(&self, arguments: &str) {
        assert!(
            self.openssl(arguments).status().expect("the program openssl").success(),
            "{arguments}"
        );
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_string_lossy().into()
    }

    fn server(&self) -> Builder {
        Server::builder().tls(self.path("server.pem"), self.path("server.key"))
    }

    /// The replies to `requests` and `QUIT`. None if TLS has failed, or has not announced its end.
    fn replies(&self, address: SocketAddr, options: &str, requests: &str) -> Option<String> {
        let verified = "-quiet -CAfile ca.pem -verify_return_error -verify_hostname localhost";
        let mut command =
            self.openssl(&format!("s_client -connect {address} {verified} {options}"));
        let mut client = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
        let _ = client.stdin.take()?.write_all(format!("{requests}QUIT\r\n").as_bytes());
        let mut replies = String::new();
        client.stdout.take()?.read_to_string(&mut replies).ok()?;
        client.wait().ok()?.success().then_some(replies)
    }

    fn serves(&self, server: &Server, options: &str) -> bool {
        self.replies(server.tls_addr().expect("a port"), options, "").as_deref() == Some("+OK\r\n")
    }
}

const AS_CLIENT: &str = "-cert client.pem -key client.key";
const AS_STRANGER: &str = "-cert stranger.pem -key stranger.key";

#[test]
fn a_verifying_client_is_served_beside_a_stalled_and_a_plain_one() {
    let certificates = Certificates::new();
    let server = certificates.server().start().unwrap();
    server.restart().unwrap();
    let address = server.tls_addr().unwrap();
    let _stalled = TcpStream::connect(address).unwrap();
    let mut plain = Connection::to(address);
    plain.send("PING");
    assert!(!plain.rest().contains("PONG"));

    let replies = certificates.replies(address, "", "SETRANGE k 4999999 x\r\nGET k\r\n").unwrap();
    assert!(replies == format!(":5000000\r\n$5000000\r\n{}x\r\n+OK\r\n", "\0".repeat(4_999_999)));
}

#[test]
fn a_client_certificate_must_come_from_the_authority_and_may_be_required() {
    let certificates = Certificates::new();
    std::fs::create_dir(certificates.path("trusted")).unwrap();
    for name in ["ca.pem", "ca.key"] {
        std::fs::copy(certificates.path(name), certificates.path(&format!("trusted/{name}")))
            .unwrap();
    }
    for (directive, path) in [("tls-ca-cert-file", "ca.pem"), ("tls-ca-cert-dir", "trusted")] {
        for (wanted, served) in [("yes", [true, false, false]), ("optional", [true, false, true])] {
            let builder = certificates.server().config(directive, certificates.path(path));
            let server = builder.config("tls-auth-clients", wanted).start().unwrap();
            let clients = [AS_CLIENT, AS_STRANGER, ""];
            assert_eq!(
                clients.map(|it| certificates.serves(&server, it)),
                served,
                "{directive} {wanted}"
            );
        }
    }
}

#[test]
fn as_in_redis_the_directives_alone_require_a_certificate_and_port_0_leaves_only_tls() {
    let (certificates, port) = (Certificates::new(), real_servers::free_port().to_string());
    let files = [
        ("tls-cert-file", "server.pem"),
        ("tls-key-file", "server.key"),
        ("tls-ca-cert-file", "ca.pem"),
    ];
    let builder = Server::builder().args(["--port", "0", "--tls-port", &port]);
    let builder = files
        .into_iter()
        .fold(builder, |it, (name, file)| it.config(name, certificates.path(file)));
    let server = builder.start().unwrap();
    assert_eq!(server.url(), format!("rediss://127.0.0.1:{port}"));
    assert_eq!(Some(server.addr()), server.tls_addr());
    assert!(certificates.serves(&server, AS_CLIENT) && !certificates.serves(&server, ""));
}

#[test]
fn only_the_chosen_versions_are_spoken() {
    let certificates = Certificates::new();
    let server = certificates.server().config("tls-protocols", "TLSv1.1 TLSv1.2").start().unwrap();
    assert!(certificates.serves(&server, "-tls1_2") && !certificates.serves(&server, "-tls1_3"));
}

#[test]
fn a_key_in_the_older_format_works_and_a_wrong_file_is_named() {
    let certificates = Certificates::new();
    certificates.run("ec -in server.key -out older.key");
    certificates.run("ec -in server.key -out locked.key -aes128 -passout pass:secret");
    let with = |name, file| certificates.server().config(name, certificates.path(file)).start();
    assert!(certificates.serves(&with("tls-key-file", "older.key").unwrap(), ""));
    for (name, file, cause) in [
        ("tls-key-file", "client.key", "it is not the key of tls-cert-file"),
        ("tls-key-file", "locked.key", "without a passphrase"),
        ("tls-cert-file", "server.key", "it has no PEM certificate"),
    ] {
        let error = with(name, file).unwrap_err().to_string();
        assert!(error.starts_with(name) && error.ends_with(cause), "{error}");
    }
    let error = certificates.server().config("tls-auth-clients", "yes").start().unwrap_err();
    assert!(error.to_string().contains("tls-ca-cert-file"), "{error}");
}
