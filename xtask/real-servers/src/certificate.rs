//! Certificates for servers and clients that speak TLS.

use std::process::Command;

/// A self-signed certificate for `name`, such as `DNS:localhost` or `IP:127.0.0.1`, and its key.
pub fn self_signed(subject: &str, name: &str) -> (Vec<u8>, Vec<u8>) {
    let dir = tempfile::tempdir().expect("cannot make a folder");
    let output = Command::new("openssl")
        .args("req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256".split(' '))
        .args("-keyout key -out crt".split(' '))
        .args(["-subj", subject, "-addext", &format!("subjectAltName={name}")])
        // rustls takes no authority's certificate for a server's own.
        .args(["-addext", "basicConstraints=critical,CA:FALSE"])
        .current_dir(&dir)
        .output()
        .expect("cannot run the openssl program");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let read = |name| std::fs::read(dir.path().join(name)).expect("openssl wrote no such file");
    (read("crt"), read("key"))
}
