//! The program, when it is killed or its disk fills up.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicI64, Ordering};
use std::{fs, thread};

use crate::program::Running;
use crate::support::{Connection, PATIENCE, eventually};

const ALWAYS: &str = "appendonly yes\nappendfsync always\n";

fn client_of(program: &Running) -> Connection {
    Connection::to(program.address.parse().expect("an address"))
}

/// Counts up until the server stops answering, and notes each count that it acknowledges.
fn count_up(address: &str, acknowledged: &AtomicI64) {
    let Ok(mut stream) = TcpStream::connect(address) else { return };
    stream.set_read_timeout(Some(PATIENCE)).expect("a timeout");
    let mut replies = BufReader::new(stream.try_clone().expect("a socket")).lines();
    while stream.write_all(b"INCR count\r\n").is_ok()
        && let Some(Ok(reply)) = replies.next()
        && let Some(Ok(count)) = reply.strip_prefix(':').map(str::parse)
    {
        acknowledged.fetch_max(count, Ordering::Relaxed);
    }
}

#[test]
fn a_kill_loses_no_acknowledged_write_even_during_a_rewrite() {
    let (mut program, acknowledged) = (Running::start(ALWAYS, &[]).unwrap(), AtomicI64::new(0));
    for round in 0..6 {
        let (address, goal) = (program.address.clone(), acknowledged.load(Ordering::Relaxed) + 50);
        program = thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| count_up(&address, &acknowledged));
            }
            eventually(|| acknowledged.load(Ordering::Relaxed) >= goal);
            if round % 2 == 1 {
                assert_eq!(client_of(&program).ask("BGREWRITEAOF").as_error(), None);
            }
            program.restart("").unwrap()
        });
        let count = client_of(&program).integer("INCRBY count 0");
        let known = acknowledged.swap(count, Ordering::Relaxed);
        assert!((known..=known + 3).contains(&count), "{count} stored, {known} acknowledged");
    }
}

#[test]
fn a_write_that_the_disk_refuses_is_not_acknowledged() {
    // Files end at 512 bytes.
    let program = Running::start(ALWAYS, &[]).unwrap();
    let program = program.restart("trap '' XFSZ; ulimit -f 1").unwrap();
    let mut client = client_of(&program);
    client.ok("SET small v");
    client.send(&format!("SET large {}", "v".repeat(5000)));
    assert_eq!(client.rest(), "");
    assert!(client_of(&program).error("SET small w").starts_with("MISCONF"));
    let program = program.restart("").unwrap();
    assert_eq!(client_of(&program).integer("EXISTS small large"), 1);
}

#[test]
fn it_warns_of_a_cut_command_and_syncs_at_the_shutdown() {
    let mut program = Running::start("appendonly yes\nappendfsync no\n", &[]).unwrap();
    client_of(&program).send("SET kept v\r\nSET cut v\r\nSHUTDOWN NOSAVE");
    assert!(program.ends_well());
    let part = program.folder.path().join("appendonlydir/appendonly.aof.1.incr.aof");
    let bytes = fs::read(&part).unwrap();
    fs::write(part, &bytes[..bytes.len() - 1]).unwrap();
    let program = program.restart("").unwrap();
    assert_eq!(client_of(&program).integer("EXISTS kept cut"), 1);
    let printed = fs::read_to_string(program.folder.path().join("err")).unwrap();
    assert!(printed.starts_with("resp-server-mini: warning: ") && printed.contains("dropped"));
}
