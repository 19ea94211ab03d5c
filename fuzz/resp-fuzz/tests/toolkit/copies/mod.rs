//! Generated commands run on our server, whose replicas and append-only file must keep up.
//!
//! `COPIES_COMMANDS` sets how many, and `COPIES_SEED` which. Every few hundred commands, each copy
//! is compared with the primary.

mod contents;

use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use real_servers::{Kind, RealServer};
use resp_fuzz::Diff;
use resp_server_mini::{Builder, Compat, Server};
use tempfile::TempDir;

use self::contents::{Client, Contents};

/// So many checkpoints pass between rewrites, which keeps the files quick to load.
const REWRITE_PERIOD: u64 = 10;
const FILE_ON: [&str; 4] = ["--appendonly", "yes", "--appendfsync", "no"];
/// Without it, Redis 8.8.0 aborts at a `VADD … CAS` in its own file.
const NO_VECTOR_THREADS: [&str; 2] = ["--vset-force-single-threaded-execution", "yes"];

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn ours_in(dir: &Path) -> Builder {
    Server::builder().args(FILE_ON).config("dir", dir.to_string_lossy())
}

fn redis_in(dir: &Path, settings: &[&str]) -> RealServer {
    let builder = Kind::Redis8.builder().args(FILE_ON).args(settings);
    builder.args(["--dir".as_ref(), dir]).start().unwrap()
}

fn real_replica(kind: Kind, primary: &Server) -> Option<RealServer> {
    let port = primary.addr().port().to_string();
    kind.builder().args(["--replicaof", "127.0.0.1", &port]).start()
}

/// A folder with a copy of the append-only files in `dir`.
fn copy_of(dir: &Path) -> TempDir {
    let copy = TempDir::new().unwrap();
    let folder = copy.path().join("appendonlydir");
    fs::create_dir(&folder).unwrap();
    for entry in fs::read_dir(dir.join("appendonlydir")).unwrap().map(Result::unwrap) {
        // Redis deletes the parts that it has replaced in the background.
        let _ = fs::copy(entry.path(), folder.join(entry.file_name()));
    }
    copy
}

fn rewrite(clients: &mut [&mut Client]) {
    let deadline = Instant::now() + Duration::from_secs(60);
    clients
        .iter_mut()
        .for_each(|client| assert_eq!(client.ask(&["BGREWRITEAOF"]).as_error(), None));
    for client in clients {
        while client.ask(&["INFO", "persistence"]).to_string().contains("aof_rewrite_in_progress:1")
        {
            assert!(Instant::now() < deadline, "the rewrite does not end");
            thread::sleep(Duration::from_millis(5));
        }
    }
}

/// Waits until `count` replicas have all that the primary has written.
fn await_replicas(primary: &mut Client, count: i64) {
    primary.ask(&["PUBLISH", "checkpoint", ""]);
    assert_eq!(primary.ask(&["WAIT", &count.to_string(), "50000"]).as_integer(), Some(count));
}

fn generate(reference: &RealServer, primary: &Server) -> Diff {
    let diff = Diff::new(reference.addr(), primary.addr()).seed(setting("COPIES_SEED", 0));
    diff.commands(setting("COPIES_COMMANDS", 6000)).timeout(Duration::from_secs(60))
}

#[test]
fn replicas_and_append_only_files_hold_the_primarys_data() {
    let Some(reference) = Kind::Redis8.builder().args(FILE_ON).start() else { return };
    let dir = TempDir::new().unwrap();
    let primary = ours_in(dir.path()).replicas(1).start().unwrap();
    let real = real_replica(Kind::Redis8, &primary).unwrap();
    let addresses = [primary.addr(), primary.replicas()[0].addr(), real.addr(), reference.addr()];
    let [mut on_primary, mut on_replica, mut on_real, mut on_reference] = addresses.map(Client::to);
    await_replicas(&mut on_primary, 2);

    let (mut checkpoints, mut keys, mut differences) = (0, 0, 0);
    let report = generate(&reference, &primary).run_with_progress(|report| {
        checkpoints += 1;
        if checkpoints % REWRITE_PERIOD == 0 {
            rewrite(&mut [&mut on_primary, &mut on_reference]);
        }
        await_replicas(&mut on_primary, 2);
        let mut check = |copy: &str, client: &mut Client, expected: &Contents| {
            if let Some(difference) = Contents::of(client).difference(expected) {
                eprintln!("{copy} at {}: {difference}", report.sent());
                differences += 1;
            }
        };
        let expected = Contents::of(&mut on_primary);
        keys += expected.len();
        check("our replica", &mut on_replica, &expected);
        check("the real replica", &mut on_real, &expected);

        // Neither server changes a file that is whole, so both can start from one copy.
        let copy = copy_of(dir.path());
        let (loaded, real) = (ours_in(copy.path()).start().unwrap(), redis_in(copy.path(), &[]));
        check("Redis from our file", &mut Client::to(real.addr()), &expected);
        check("ours from our file", &mut Client::to(loaded.addr()), &expected);
        let on_replicas_file = ours_in(copy.path()).config("appendfilename", "appendonly-1.aof");
        let from_replica = on_replicas_file.start().unwrap();
        check("ours from our replica's file", &mut Client::to(from_replica.addr()), &expected);
        if checkpoints % REWRITE_PERIOD == 0 {
            rewrite(&mut [&mut on_replica]);
        }

        // Redis leaves a few changes out of its file, so it is what it loads that counts.
        let copy = copy_of(reference.dir());
        let loaded = ours_in(copy.path()).start().unwrap();
        let real = redis_in(copy.path(), &NO_VECTOR_THREADS);
        let expected = Contents::of(&mut Client::to(real.addr()));
        check("ours from Redis's file", &mut Client::to(loaded.addr()), &expected);
    });
    let report = report.unwrap();
    assert_eq!(differences, 0, "some copies differ");
    crate::assert_clean(&report);
    assert!(!real.log().contains("CRITICAL"), "{}", real.log());
    assert!(on_primary.ask(&["INFO", "stats"]).to_string().contains("sync_full:2"));
    println!("{} commands, {checkpoints} checkpoints, {keys} keys in each copy", report.sent());
}

#[test]
fn under_compat_6_2_a_replica_on_redis_6_2_holds_the_primarys_data() {
    let Some(reference) = Kind::Redis8.start() else { return };
    let primary = Server::builder().compat(Compat::Redis6_2).replicas(1).start().unwrap();
    let Some(real) = real_replica(Kind::Redis6, &primary) else { return };
    let addresses = [primary.addr(), primary.replicas()[0].addr(), real.addr()];
    let [mut on_primary, mut on_replica, mut on_real] = addresses.map(Client::to);

    // The reference only gives the syntax. Its replies differ, which is no concern here.
    let diff = generate(&reference, &primary).ignore_error_text(true).max_findings(usize::MAX);
    let report = diff.run_with_progress(|report| {
        await_replicas(&mut on_primary, 2);
        let expected = Contents::of(&mut on_primary);
        for (copy, client) in [("our replica", &mut on_replica), ("Redis", &mut on_real)] {
            if let Some(difference) = Contents::of(client).difference(&expected) {
                panic!("{copy} at {}: {difference}", report.sent());
            }
        }
    });
    assert!(report.is_ok() && !real.log().contains("CRITICAL"), "{}", real.log());
}
