//! `diff`, `replay` and `server` over Unix sockets, on clusters and over TLS.

use std::thread;
use std::time::{Duration, Instant};

use real_servers::{Kind, RealServer, free_port};
use resp_fuzz::{Diff, Error, Probe, Target};
use resp_server_mini::{Cluster, Fault, Server};

use crate::assert_clean;

const TRANSCRIPT: &str = include_str!("transcripts/version-1.txt");

fn check_agreement(real: &Target, ours: &Target, commands: u64) {
    let diff = Diff::new(real.clone(), ours.clone()).commands(commands);
    assert_clean(&diff.run().unwrap());
    assert_clean(&diff.replay(&TRANSCRIPT.parse().unwrap()).unwrap());
    for target in [real, ours] {
        assert_clean(&Probe::new(target.clone()).cases(130).run().unwrap());
    }
}

#[test]
#[cfg(unix)]
fn redis_and_our_server_agree_over_unix_sockets() {
    let Some(redis) = Kind::Redis8.builder().args(["--unixsocket", "real.sock"]).start() else {
        return;
    };
    let [real, ours] = ["real.sock", "ours.sock"].map(|name| redis.dir().join(name));
    let _server = Server::builder().config("unixsocket", ours.to_str().unwrap()).start().unwrap();
    let [real, ours] = [real, ours].map(|path| format!("unix://{}", path.display()));
    check_agreement(&real.parse().unwrap(), &ours.parse().unwrap(), 2000);
}

/// A real cluster and ours. The real one has two primaries, so their slots lie differently.
fn two_clusters() -> Option<([RealServer; 2], Target, Cluster)> {
    let start = |slots: [&str; 2]| {
        let bus = free_port().to_string();
        let node = Kind::Redis8.builder().cluster_node().args(["--cluster-port", &bus]).start()?;
        node.query(["CLUSTER", "ADDSLOTSRANGE", slots[0], slots[1]]);
        Some((node, bus))
    };
    let ((first, _), (second, bus)) = (start(["0", "999"])?, start(["1000", "16383"])?);
    first.query(["CLUSTER", "MEET", "127.0.0.1", &second.port().to_string(), &bus]);
    let (nodes, start) = ([first, second], Instant::now());
    while !nodes.iter().all(|node| node.query(["CLUSTER", "INFO"]).contains("cluster_state:ok")) {
        assert!(start.elapsed() < Duration::from_secs(60), "the cluster has not formed");
        thread::sleep(Duration::from_millis(50));
    }
    let real = format!("redis+cluster://{}", nodes[0].addr()).parse().unwrap();
    Some((nodes, real, Cluster::start().unwrap()))
}

fn target(cluster: &Cluster) -> Target {
    cluster.url().parse().unwrap()
}

#[test]
fn a_real_cluster_and_ours_agree() {
    let Some((_nodes, real, ours)) = two_clusters() else { return };
    check_agreement(&real, &target(&ours), 10_000);
}

#[test]
fn on_a_cluster_a_command_runs_whatever_the_slots_of_its_keys() {
    let Some((_nodes, real, ours)) = two_clusters() else { return };
    let fault = Fault::error("ERR planted").command("GET").key("{fuzz}b");
    ours.primary_of("{fuzz}").inject(fault);
    let transcript = "resp-fuzz transcript 1\na> MSET a 1 b 2\na> GET b".parse().unwrap();
    let report = Diff::new(real, target(&ours)).replay(&transcript).unwrap();
    assert!(report.findings()[0].evidence().contains("first:  \"2\""), "{report}");
}

#[test]
fn data_on_any_primary_is_left_alone_without_flush() {
    let Some((_nodes, real, ours)) = two_clusters() else { return };
    assert_ne!(ours.primary_of("b"), ours.primary_of("{fuzz}"));
    ours.run(["SET", "b", "precious"]).unwrap();
    let diff = Diff::new(real, target(&ours)).commands(1);
    assert!(matches!(diff.run(), Err(Error::HoldsData { .. })));
    assert!(matches!(Probe::new(target(&ours)).run(), Err(Error::HoldsData { .. })));
    assert_clean(&diff.flush(true).run().unwrap());
    assert!(ours.run(["GET", "b"]).unwrap().is_null());
}

#[test]
fn a_cluster_is_not_compared_with_one_server() {
    let Some(redis) = Kind::Redis8.start() else { return };
    let cluster = Cluster::start().unwrap();
    let whole = Diff::new(redis.addr(), target(&cluster));
    assert!(whole.run().unwrap_err().to_string().contains("with another cluster"));
    let node = Diff::new(redis.addr(), cluster.node(0).addr());
    assert!(node.run().unwrap_err().to_string().contains("redis+cluster://"));
}

#[test]
#[cfg(all(feature = "tls", feature = "cli"))]
fn redis_and_our_server_agree_over_tls_if_their_certificate_is_trusted() {
    let folder = tempfile::tempdir().unwrap();
    let made = std::process::Command::new("openssl")
        .args("req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:P-256".split(' '))
        .args("-keyout key -out crt -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(' '))
        .current_dir(&folder)
        .output();
    assert!(made.expect("this test needs the openssl program").status.success());
    let files = ["crt", "key"].map(|name| folder.path().join(name));
    let [certificate, key] = files.each_ref().map(|file| std::fs::read(file).unwrap());
    let redis = Kind::Redis8.builder().tls(certificate.clone(), key.clone());
    let redis = redis.args(["--tls-auth-clients", "yes", "--tls-ca-cert-file", "tls.crt"]);
    let Some(redis) = redis.start() else { return };
    let server = Server::builder().tls(&files[0], &files[1]).start().unwrap();
    let ports = [redis.tls_port(), server.tls_addr().unwrap().port()];
    let [real, ours] = ports.map(|port| format!("rediss://127.0.0.1:{port}"));

    let trusting = |url: &str| url.parse::<Target>().unwrap().roots(&certificate).unwrap();
    check_agreement(&trusting(&real).identity(&certificate, key).unwrap(), &trusting(&ours), 2000);

    let run = |line: String| crate::command_line::run(folder.path(), &line);
    let options = "--commands 1 --cacert crt --cert crt --key key";
    assert_eq!(run(format!("diff {real} {ours} {options}")).0, 0);
    let (status, _, err) = run(format!("server {ours}"));
    assert!(status == 2 && err.contains("TLS:"), "{err}");
}
