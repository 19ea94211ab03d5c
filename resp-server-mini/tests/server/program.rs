//! The program, as a user runs it.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Output};

use real_servers::Process;
use tempfile::TempDir;

use crate::support::{Connection, PATIENCE, eventually};

const PROGRAM: &str = env!("CARGO_BIN_EXE_resp-server-mini");

pub struct Running {
    pub process: Process,
    pub address: String,
    pub folder: TempDir,
}

impl Running {
    /// Starts it on a free port, with `conf` as its redis.conf.
    pub fn start(conf: &str, args: &[&str]) -> std::io::Result<Self> {
        let folder = TempDir::new()?;
        fs::write(folder.path().join("redis.conf"), conf)?;
        Self::start_in(folder, "", args)
    }

    /// Kills it if it runs, and starts it again in its folder, behind the shell commands `setup`.
    pub fn restart(self, setup: &str) -> std::io::Result<Self> {
        drop(self.process);
        Self::start_in(self.folder, setup, &[])
    }

    fn start_in(folder: TempDir, setup: &str, args: &[&str]) -> std::io::Result<Self> {
        let path = |name| folder.path().join(name);
        let process = Process::spawn(
            Command::new("sh")
                .args(["-c", &format!("{setup}\nexec \"$0\" \"$@\""), PROGRAM])
                .args(["redis.conf", "--port", "0"])
                .args(args)
                .current_dir(&folder)
                .stdout(fs::File::create(path("out"))?)
                .stderr(fs::File::create(path("err"))?),
        )?;
        let address = printed_address(&path("out"));
        Ok(Self { process, address, folder })
    }

    /// All that it sends until it closes the connection.
    fn replies(&self, requests: &str) -> std::io::Result<String> {
        let (mut stream, mut replies) = (TcpStream::connect(&self.address)?, String::new());
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.write_all(requests.as_bytes())?;
        stream.read_to_string(&mut replies).map(|_| replies)
    }

    pub fn ends_well(&mut self) -> bool {
        self.process.wait_for(PATIENCE).is_some_and(|status| status.success())
    }
}

fn printed_address(output: &Path) -> String {
    const READY: &str = "\nReady to accept connections\n";
    let printed = || fs::read_to_string(output).expect("the output");
    eventually(|| printed().ends_with(READY));
    printed().replace(READY, "").replace("redis://", "")
}

fn run(args: &[&str]) -> Output {
    Command::new(PROGRAM).args(args).output().expect("the program runs")
}

#[test]
fn it_serves_on_loopback_with_the_settings_of_its_file_and_options() {
    let server =
        Running::start("timeout 70\nhz 20\nloglevel notice\n", &["--compat", "6.2"]).unwrap();
    assert!(server.address.starts_with("127.0.0.1:"));
    let replies = server.replies("CONFIG GET timeout\r\nINFO server\r\nQUIT\r\n").unwrap();
    assert!(replies.starts_with("*2\r\n$7\r\ntimeout\r\n$2\r\n70\r\n"), "{replies}");
    assert!(replies.contains("\nredis_version:6.2."), "{replies}");
    assert!(replies.contains(&format!("\nprocess_id:{}\r", server.process.pid())), "{replies}");
    assert_eq!(
        fs::read_to_string(server.folder.path().join("err")).unwrap(),
        "resp-server-mini: warning: these have no effect in this server: hz\n"
    );
}

#[test]
fn shutdown_ends_it_behind_the_replies_that_it_owes() {
    let mut server = Running::start("", &[]).unwrap();
    assert_eq!(server.replies("PING\r\nSHUTDOWN\r\nPING\r\n").unwrap(), "+PONG\r\n");
    assert!(server.ends_well());
}

#[test]
fn sigint_and_sigterm_end_it_cleanly_and_save_if_there_are_rules() {
    let (saving, forgetting) = (("save 3600 1", ":1"), ("", ":0"));
    let (told_to, told_not_to) =
        (("shutdown-on-sigint save", ":1"), ("save 3600 1\nshutdown-on-sigterm nosave", ":0"));
    let cases = [
        ("INT", saving),
        ("TERM", saving),
        ("TERM", forgetting),
        ("INT", told_to),
        ("TERM", told_not_to),
    ];
    for (signal, (conf, exists)) in cases {
        let mut server = Running::start(conf, &[]).unwrap();
        server.replies("SET k v\r\nQUIT\r\n").unwrap();
        let kill = format!("kill -{signal} {}", server.process.pid());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert!(server.ends_well(), "{signal}");
        let replies = server.restart("").unwrap().replies("EXISTS k\r\nQUIT\r\n").unwrap();
        assert!(replies.starts_with(exists), "{signal}, {conf:?}: {replies}");
    }
}

/// A limit on the size of files cuts the write short: with a signal that kills, or else with an
/// error, as a full disk does.
#[test]
fn a_kill_or_a_full_disk_in_the_middle_of_a_save_leaves_the_old_file_whole() {
    for (save, is_killed) in [("SAVE", true), ("BGSAVE", true), ("SAVE", false), ("BGSAVE", false)]
    {
        let server = Running::start("", &[]).unwrap();
        server.replies("SET k old\r\nSAVE\r\nQUIT\r\n").unwrap();
        let on_signal = if is_killed { "ulimit -c 0" } else { "trap '' XFSZ" };
        let mut server = server.restart(&format!("{on_signal}; ulimit -f 16")).unwrap();
        server.replies("SETRANGE k 100000 new\r\nQUIT\r\n").unwrap();

        // `SHUTDOWN` waits for a background save.
        let replies = server.replies(&format!("{save}\r\nSHUTDOWN SAVE\r\nQUIT\r\n"));
        if is_killed {
            assert_eq!(server.process.wait_for(PATIENCE).unwrap().code(), None);
        } else {
            assert!(replies.unwrap().contains("dump.rdb: File too large"));
        }
        let names = fs::read_dir(&server.folder).unwrap().map(|file| file.unwrap().file_name());
        let halves = names.filter(|name| name.to_string_lossy().starts_with("temp-"));
        assert_eq!(halves.count(), usize::from(is_killed));
        let replies = server.restart("").unwrap().replies("GET k\r\nQUIT\r\n").unwrap();
        assert_eq!(replies, "$3\r\nold\r\n+OK\r\n");
    }
}

#[test]
fn a_failure_to_start_is_one_line_that_names_the_cause() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let cases: [(&[&str], &str); 4] = [
        (&[], &format!("cannot listen on 127.0.0.1:{port}: Address already in use")),
        (&["--appendfsync", "often"], "command line: appendfsync: argument(s) must be one of"),
        (&["--compat", "7"], "command line: compat: argument(s) must be one of the following: 6.2"),
        (&["--timeout"], "command line: timeout: it takes one argument, not 0"),
    ];
    for (args, cause) in cases {
        let output = run(&[&["--port", &port], args].concat());
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.starts_with(&format!("resp-server-mini: error: {cause}")), "{message}");
        assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1));
    }
}

#[test]
fn as_a_daemon_it_returns_once_it_listens_and_keeps_a_pid_file_and_a_log() {
    let folder = TempDir::new().unwrap();
    let dir = folder.path().to_str().unwrap();
    let daemon = ["--daemonize", "yes", "--dir", dir, "--pidfile", "pid", "--logfile", "log"];
    let output = run(&[&daemon[..], &["--port", "0", "--hz", "20"]].concat());
    let printed = String::from_utf8(output.stdout).unwrap();
    let address = printed.lines().next().unwrap().replace("redis://", "");
    let mut client = Connection::to(address.parse().unwrap());
    let pid = client.info("process_id");
    let read = |name| fs::read_to_string(folder.path().join(name));
    let (pid_file, port) = (read("pid"), address.rsplit(':').next().unwrap());
    let second = run(&[&daemon[..], &["--port", port]].concat());
    client.send("SHUTDOWN");

    assert!(output.status.success() && String::from_utf8(output.stderr).unwrap().contains("hz"));
    assert_eq!(pid_file.unwrap(), format!("{pid}\n"));
    assert_eq!(second.status.code(), Some(1));
    assert!(String::from_utf8(second.stderr).unwrap().contains("Address already in use"));
    eventually(|| read("pid").is_err());
    assert!(read("log").unwrap().contains("Ready to accept connections"));
}

#[test]
fn with_port_0_and_a_unix_socket_it_opens_no_port() {
    let running = Running::start("unixsocket redis.sock", &[]).unwrap();
    let path = running.address.strip_prefix("unix://").unwrap();
    let (mut stream, mut replies) = (UnixStream::connect(path).unwrap(), String::new());
    stream.write_all(b"CONFIG GET port\r\nINFO server\r\nQUIT\r\n").unwrap();
    stream.read_to_string(&mut replies).unwrap();
    assert!(
        replies.starts_with("*2\r\n$4\r\nport\r\n$1\r\n0\r\n") && replies.contains("tcp_port:0\r")
    );
}

#[test]
fn it_prints_its_help_and_version() {
    let version = concat!("resp-server-mini ", env!("CARGO_PKG_VERSION"));
    for (flag, expected) in [("--help", "Usage: resp-server-mini"), ("--version", version)] {
        let output = run(&[flag]);
        assert!(output.status.success());
        assert!(String::from_utf8(output.stdout).unwrap().contains(expected));
    }
}

#[test]
fn its_first_line_is_the_url_of_the_whole_deployment() {
    for (args, scheme, addresses, end) in [
        (["--cluster", "3", "--replicas", "1"], "redis+cluster://", 6, ""),
        (["--sentinels", "3", "--replicas", "1"], "redis+sentinel://", 3, "/mymaster"),
    ] {
        let mut running = Running::start("cluster-node-timeout 77", &args).unwrap();
        let list =
            running.address.strip_prefix(scheme).and_then(|it| it.strip_suffix(end)).unwrap();
        let list = Vec::from_iter(list.split(',').map(|address| address.parse().unwrap()));
        assert_eq!(list.len(), addresses);
        if end.is_empty() {
            assert!(
                list.iter().all(|&it| Connection::to(it).setting("cluster-node-timeout") == "77")
            );
        }
        // One node's end is not the program's.
        Connection::to(list[0]).send("SHUTDOWN");
        assert_eq!(Connection::to(list[1]).ask("PING").as_str(), Some("PONG"));
        let kill = format!("kill -TERM {}", running.process.pid());
        assert!(
            Command::new("sh").args(["-c", &kill]).status().unwrap().success()
                && running.ends_well()
        );
    }
}
