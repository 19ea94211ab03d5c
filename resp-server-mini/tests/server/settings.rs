//! Files, arguments and `CONFIG`.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use resp_server_mini::{Builder, Server};
use tempfile::TempDir;

use crate::support::{Connection, elements, text};

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().expect("a temporary folder"))
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, contents).expect("a file");
        path
    }

    fn load(&self, contents: impl AsRef<[u8]>) -> Builder {
        Server::builder().config_file(self.write("redis.conf", contents))
    }

    fn include(&self, name: &str) -> String {
        format!("include '{}'\n", self.0.path().join(name).display())
    }
}

fn settings<const N: usize>(builder: Builder, names: [&str; N]) -> [String; N] {
    let server = builder.start().expect("the settings load");
    let mut client = Connection::to(server.addr());
    names.map(|name| client.setting(name))
}

fn refusal(builder: Builder) -> String {
    let error = builder.start().expect_err("the settings are refused");
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    error.to_string()
}

#[test]
fn a_file_means_the_same_however_it_was_saved_or_typed() {
    let files: [&[u8]; 7] = [
        b"maxmemory 300mb\nmaxmemory-policy allkeys-lru\n",
        b"maxmemory 300mb\r\nmaxmemory-policy allkeys-lru",
        b"# it's old\rmaxmemory 300mb\rmaxmemory-policy allkeys-lru\r",
        b"\xef\xbb\xbfmaxmemory 300mb\n\xef\xbb\xbfmaxmemory-policy allkeys-lru\n",
        b"MaxMemory 300MB\nMAXMEMORY-POLICY AllKeys-LRU\n",
        b"\n  # caf\xe9\n\tmaxmemory \t \"300mb\"  \n \nmaxmemory-policy 'allkeys-lru'\n",
        b"maxmemory 1\nmaxmemory-policy \"allkeys\\x2dlru\"\nmaxmemory 307200kb\n",
    ];
    for file in files {
        let read = settings(Folder::new().load(file), ["maxmemory", "maxmemory-policy"]);
        assert_eq!(read, ["314572800", "allkeys-lru"], "{}", file.escape_ascii());
    }
}

#[test]
fn a_bad_line_stops_the_start_with_its_place_and_cause() {
    let cases: &[(&[u8], &str)] = &[
        (b"maxmemroy 1gb", "unknown directive \"maxmemroy\""),
        (b"maxmemory 1tb", "maxmemory: argument must be a memory value"),
        (b"maxmemory 99999999999999gb", "maxmemory: argument must be a memory value"),
        (b"maxmemory", "maxmemory: it takes one argument, not 0"),
        (b"timeout 5 # idle", "timeout: it takes one argument, not 3 (a comment needs a line"),
        (b"port 65536", "port: argument must be between 0 and 65535 inclusive"),
        (b"bind example", "bind: \"example\" is not an IP address"),
        (b"logfile \"open", "unbalanced quotes"),
        (b"logfile caf\xe9", "the line is not UTF-8"),
        (b"appendfilename a/b", "appendfilename: appendfilename can't be a path"),
        (b"replicaof 127.0.0.1 1", "replicaof: clients would see its effect"),
        (b"rename-command FLUSHALL", "rename-command: it takes a command and its new name"),
        (b"locale-collate de_DE", "locale-collate: clients would see its effect"),
        (b"loglevel loud", "loglevel: argument(s) must be one of the following: debug, "),
        (b"loadmodule json.so", "loadmodule: this server has no modules"),
        (b"include missing.conf", "include: missing.conf: "),
    ];
    for (line, cause) in cases {
        let error = refusal(Folder::new().load([b"# first\r\n\r\n", *line].concat()));
        assert!(error.contains(&format!("redis.conf:3: {cause}")), "{error}");
    }
}

#[test]
fn a_file_that_is_missing_huge_or_utf16_is_refused_by_name() {
    let folder = Folder::new();
    let missing = Server::builder().config_file(folder.0.path().join("missing.conf"));
    assert!(refusal(missing).starts_with("cannot read "));
    assert!(refusal(folder.load(vec![b'\n'; 5 << 20])).ends_with("conf is larger than 4 MiB"));
    assert!(refusal(folder.load(b"\xff\xfeh\0z\0")).ends_with("UTF-16, save it as UTF-8"));
}

#[test]
fn the_directives_that_make_no_difference_share_one_warning_and_are_kept() {
    let builder = Folder::new().load("hz 5\nloglevel NOTICE\nDaemonize yes\nhz 20\ntimeout 9\n");
    let warnings = Vec::from_iter(builder.warnings());
    assert_eq!(warnings, ["these have no effect in this server: daemonize, hz"]);
    assert_eq!(settings(builder, ["timeout", "hz", "loglevel"]), ["9", "20", "notice"]);
}

#[test]
fn rewriting_changes_only_the_lines_that_are_out_of_date() {
    let folder = Folder::new();
    let builder =
        folder.load("# Mine\r\nmaxmemory 1mb\r\nhz 5\r\n\r\nHZ 6\r\n").args(["--timeout", "9"]);
    let server = builder.start().unwrap();
    let mut client = Connection::to(server.addr());
    client.ok("CONFIG SET hz 7 masterauth 'a b'");
    for _ in 0..2 {
        client.ok("CONFIG REWRITE");
        assert_eq!(
            fs::read_to_string(folder.0.path().join("redis.conf")).unwrap(),
            "# Mine\r\nmaxmemory 1mb\r\nhz 7\r\n\r\n# Generated by CONFIG REWRITE\r\n\
             masterauth \"a b\"\r\ntimeout 9\r\nuser default on nopass sanitize-payload ~* &* +@all\r\n"
        );
    }
}

#[test]
fn a_protected_setting_changes_only_where_that_is_enabled() {
    for (guard, reply) in [("no", "can't set protected config"), ("local", "OK")] {
        let server = Server::builder().config("enable-protected-configs", guard).start().unwrap();
        let got = Connection::to(server.addr()).ask("CONFIG SET dbfilename other.rdb");
        assert!(got.to_string().ends_with(reply), "{got}");
    }
}

#[test]
fn includes_are_read_in_place_and_in_order_of_name() {
    let folder = Folder::new();
    folder.write("b.part", "timeout 2\nmaxclients 2");
    folder.write("a.part", "timeout 1\ndatabases 1");
    let (parts, none) = (folder.include("*.part"), folder.include("*.none"));
    let builder = folder.load(format!("databases 3\n{parts}{none}maxclients 3"));
    assert_eq!(settings(builder, ["timeout", "databases", "maxclients"]), ["2", "1", "3"]);
}

#[test]
fn includes_are_bounded_in_depth_and_number() {
    let folder = Folder::new();
    assert!(refusal(folder.load(folder.include("redis.conf"))).ends_with("include itself?"));
    folder.write("leaf", "");
    folder.write("branch", folder.include("leaf").repeat(40));
    let wide = folder.load(folder.include("branch").repeat(40));
    assert!(refusal(wide).ends_with("more than 1000 files"));
}

#[test]
fn arguments_win_over_the_file_and_take_the_forms_of_redis_server() {
    let folder = Folder::new();
    let file = folder.write("redis.conf", "timeout 1\nmaxclients 1\ndatabases 1");
    let builder = Server::builder().args([file.to_str().unwrap(), "--TIMEOUT", "2"]).args([
        "--maxclients 3",
        "--maxmemory=4k",
        "--list-max-ziplist-size",
        "-5",
        "--client-output-buffer-limit",
        "pubsub 1 2 3",
        "--bind",
        "127.0.0.1",
        "-::1",
    ]);
    let names =
        ["databases", "timeout", "maxclients", "maxmemory", "list-max-listpack-size", "bind"];
    assert_eq!(settings(builder, names), ["1", "2", "3", "4000", "-5", "127.0.0.1 -::1"]);
}

#[test]
fn the_first_refused_setting_is_the_error_of_the_start() {
    let builder = Server::builder().config("timeout", "soon").config("nothing", "1");
    assert_eq!(refusal(builder), "timeout: argument couldn't be parsed into an integer");
    let builder = Server::builder().args(["--prot", "1"]);
    assert_eq!(refusal(builder), "command line: unknown directive \"prot\"");
}

#[test]
fn what_config_get_shows_can_be_set_and_in_ci_is_in_the_manual() {
    let manual = concat!(
        include_str!("../../../docs/configuration.md"),
        include_str!("../../../docs/snapshots.md"),
        include_str!("../../../docs/deployment.md"),
    );
    let server = Server::start().unwrap();
    let mut client = Connection::to(server.addr());
    let all = client.ask("CONFIG GET *");
    for [name, value] in elements(&all).as_chunks().0.iter().map(|pair| pair.each_ref().map(text)) {
        let is_inert = |line: &str| line.split(' ').next() == Some(name) && line.contains('=');
        let is_documented = manual.contains(&format!("`{}`", name.replace("slave", "replica")))
            || include_str!("../../src/config/settings.txt").lines().any(is_inert);
        assert!(is_documented || !real_servers::in_ci(), "the manual lacks {name}");
        let reply = client.ask(&format!("CONFIG SET {name} '{value}'")).to_string();
        assert!(reply == "OK" || reply.contains("can't set"), "{name}: {reply}");
    }
    assert_eq!(client.ask("CONFIG GET *"), all);
}
