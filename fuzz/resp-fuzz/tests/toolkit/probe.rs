use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use real_servers::Kind;
use resp_fuzz::Probe;
use resp_server_mini::Server;

use crate::assert_clean;
use crate::proxy::{Fault, plant};

#[test]
fn redis_passes_every_case() {
    let Some(redis) = Kind::Redis8.start() else { return };
    let report = Probe::new(redis.addr()).cases(1000).run().unwrap();
    assert_clean(&report);
    assert_eq!(report.sent(), 1000);
}

#[test]
fn our_server_passes_every_case() {
    let server = Server::start().unwrap();
    assert_clean(&Probe::new(server.addr()).cases(1000).run().unwrap());
}

/// A server that puts each read through `flaw` before a sound one sees them. It
/// serves nobody any more once `flaw` gives `None`.
fn flawed(flaw: fn(&[u8]) -> Option<Vec<u8>>) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        let server = std::sync::Arc::new(Server::start().unwrap());
        for mut client in listener.incoming().flatten() {
            let Ok(mut upstream) = TcpStream::connect(server.addr()) else { return };
            let (mut replies, mut back) =
                (upstream.try_clone().unwrap(), client.try_clone().unwrap());
            back.set_nodelay(true).unwrap();
            thread::spawn(move || {
                let _ = std::io::copy(&mut replies, &mut back);
                back.shutdown(std::net::Shutdown::Both)
            });
            let server = server.clone();
            thread::spawn(move || {
                let mut chunk = [0; 16 << 10];
                while let Ok(len @ 1..) = client.read(&mut chunk) {
                    match flaw(&chunk[..len]) {
                        Some(bytes) => upstream.write_all(&bytes)?,
                        None => server.stop()?,
                    }
                }
                upstream.shutdown(std::net::Shutdown::Write)
            });
        }
    });
    address
}

fn first_finding(flaw: fn(&[u8]) -> Option<Vec<u8>>) -> String {
    let probe = Probe::new(flawed(flaw)).max_findings(1).timeout(Duration::from_secs(3));
    probe.run().unwrap().findings()[0].title().to_owned()
}

fn swap(bytes: &[u8], right: &[u8], wrong: &[u8]) -> Option<Vec<u8>> {
    Some(bytes.strip_prefix(right).map_or_else(|| bytes.to_vec(), |rest| [wrong, rest].concat()))
}

#[test]
fn a_crash_is_reported() {
    let flaw = |bytes: &[u8]| (!bytes.starts_with(b"*-7\r\n")).then(|| bytes.to_vec());
    assert_eq!(first_finding(flaw), "crash: a negative count");
}

#[test]
fn a_hang_is_reported() {
    assert_eq!(
        first_finding(|bytes| swap(bytes, b"*x\r\n", b"")),
        "hang: a count that is no number"
    );
}

#[test]
fn an_extra_reply_is_reported() {
    let title = first_finding(|bytes| swap(bytes, b"*0\r\n", b"PING\r\n"));
    assert_eq!(title, "out of step: an array of 0");
}

#[test]
fn a_wrong_refusal_is_reported() {
    let title = first_finding(|bytes| swap(bytes, b"*01\r\n", b"*1\r\n$x\r\n"));
    assert_eq!(title, "refusal unlike Redis's: a count with a leading zero");
}

#[test]
fn a_server_that_needs_whole_requests_is_reported() {
    let flaw = |bytes: &[u8]| Some(if bytes.len() == 1 { b"1\r\n" } else { bytes }.to_vec());
    assert!(first_finding(flaw).starts_with("refusal unlike Redis's"));
}

#[test]
fn a_wrong_wire_type_is_named_once_and_can_be_accepted() {
    let server = Server::start().unwrap();
    let simple = Fault::Reply(b"$15\r\nresp-fuzz fence\r\n", b"+resp-fuzz fence\r\n");
    // These cases are well formed, as the proxy needs them to be.
    let probe = Probe::new(plant(simple, server.addr())).cases(8);
    let report = probe.run().unwrap();
    let [finding] = report.findings() else { panic!("{report}") };
    assert_eq!((finding.title(), finding.count()), ("wrong wire type: a plain request", 8));
    assert_eq!(finding.signatures(), ["any request: bulk string vs simple string"]);
    assert_clean(&probe.accept(finding.signatures()[0].parse().unwrap()).run().unwrap());
}

#[test]
fn cases_that_get_the_same_wrong_answer_are_one_finding() {
    let flaw = |bytes: &[u8]| {
        let is_lax = [&b"*01\r\n"[..], b"*+1\r\n", b"*1 \r\n"].contains(&bytes);
        Some(if is_lax { b"*1\r\n$x\r\n" } else { bytes }.to_vec())
    };
    let report = Probe::new(flawed(flaw)).cases(30).run().unwrap();
    let [finding] = report.findings() else { panic!("{report}") };
    assert_eq!((finding.count(), finding.signatures().len()), (3, 3));
}
