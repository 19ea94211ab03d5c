#![cfg(feature = "cli")]

use std::fs;
use std::path::Path;
use std::process::Command;

use real_servers::Kind;
use serde_json::{Value, json};

use crate::proxy::{Fault, plant};
use crate::two_redis;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_resp-fuzz");

/// The exit status, the output and the error output.
pub fn run(folder: &Path, line: &str) -> (i32, String, String) {
    let words = line.split(' ').map(|word| if word == "resp-fuzz" { PROGRAM } else { word });
    let output = Command::new(PROGRAM).args(words).current_dir(folder).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, err)
}

#[test]
fn a_finding_is_saved_and_replayed() {
    let Some([first, second]) = two_redis() else { return };
    let faulty = plant(Fault::Reply(b"+none\r\n", b"+nothing\r\n"), second.addr());
    let (folder, first, second) = (first.dir(), first.url(), second.url());
    let (status, out, err) =
        run(folder, &format!("diff {first} {faulty} --seed 7 --max-findings 1 --json"));
    assert_eq!((status, err.lines().next()), (1, Some("Seed: 7")));
    let result: Value = serde_json::from_str(&out).unwrap();
    assert_eq!(result["seed"], 7);
    assert_eq!(result["findings"][0]["title"], "the replies to TYPE differ");
    let file = result["findings"][0]["file"].as_str().unwrap();
    assert_eq!(run(folder, &format!("replay {file} {first} {faulty}")).0, 1);
    assert_eq!(run(folder, &format!("replay {file} {first} {second}")).0, 0);
}

#[test]
fn data_in_any_database_is_left_alone_without_flush() {
    let Some([empty, full]) = two_redis() else { return };
    full.query(["-n", "9", "SET", "precious", "1"]);
    let (folder, empty, url) = (empty.dir(), empty.url(), full.url());
    fs::write(folder.join("t"), "resp-fuzz transcript 1\na> FLUSHALL").unwrap();
    for line in [
        format!("diff {empty} {url}"),
        format!("diff {url} {empty}"),
        format!("replay t {empty} {url}"),
        format!("server {url}"),
        format!("serve --upstream {url}"),
    ] {
        let (status, _, err) = run(folder, &line);
        assert!(status == 2 && err.contains("holds data"), "{line}: {err}");
    }
    assert_eq!(run(folder, &format!("server {url} --flush --cases 5")).0, 0);
    assert_eq!(full.query(["-n", "9", "DBSIZE"]), "1");
    assert_eq!(run(folder, &format!("diff {empty} {url} --flush --commands 5")).0, 0);
    assert_eq!(full.query(["-n", "9", "DBSIZE"]), "0");
}

#[test]
fn a_password_is_used_and_never_printed() {
    let Some(server) = Kind::Redis8.builder().args(["--requirepass", "s@cret"]).start() else {
        return;
    };
    let (folder, address) = (server.dir(), server.addr());
    assert_eq!(run(folder, &format!("server redis://:s%40cret@{address} --cases 200")).0, 0);
    for url in [format!("redis://:s3cret@{address}"), format!("rediss://:s3cret@{address}")] {
        let (status, _, err) = run(folder, &format!("server {url} --timeout 1"));
        assert!(status == 2 && !err.contains("s3cret"), "{err}");
    }
}

#[test]
fn bad_options_are_refused_by_name() {
    let Some([first, second]) = two_redis() else { return };
    let pair = format!("{} {}", first.url(), second.url());
    for (line, cause) in [
        (format!("diff {pair} --group hashes"), "the group \"hashes\" is not one of"),
        (format!("diff {pair} --skip nosuch"), "cannot skip \"nosuch\""),
        (format!("replay missing {pair}"), "cannot read missing"),
        ("serve --surprises spilt".into(), "the surprise \"spilt\" is not one of"),
        (format!("diff {pair} --max-version seven"), "\"seven\" is no version"),
        (format!("diff {pair} --accept missing"), "cannot read missing"),
        ("serve --sentinel --mishaps migration".into(), "a migration needs --cluster"),
        ("serve --cluster --rate 1".into(), "cannot be used with"),
        ("serve --pace 1".into(), "--cluster"),
        ("serve --rate 20".into(), "the rate 20 is not from 0 to 1"),
    ] {
        let (status, _, err) = run(first.dir(), &line);
        assert!(status == 2 && err.contains(cause), "{line}: {err}");
    }
}

#[test]
fn explain_gives_its_fault_and_exit_status() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("good"), "+OK\r\n").unwrap();
    fs::write(folder.join("bad"), "?").unwrap();
    let (status, out, _) = run(folder, "explain bad --json");
    let fault = json!({ "offset": 0, "cause": "unknown type byte '?'" });
    assert_eq!((status, &serde_json::from_str::<Value>(&out).unwrap()["fault"]), (1, &fault));
    assert_eq!(run(folder, "explain good").0, 0);
}

#[test]
fn accepted_findings_let_a_run_pass() {
    let Some([first, second]) = two_redis() else { return };
    let faulty = plant(Fault::Reply(b"+none\r\n", b"$4\r\nnone\r\n"), second.addr());
    let (folder, diff) = (first.dir(), format!("diff {} {faulty} --commands 400", first.url()));
    let (status, out, _) = run(folder, &format!("{diff} --seed 1"));
    let pasted = out.lines().find(|line| line.contains("accept: TYPE")).unwrap();
    fs::write(folder.join("accepted"), format!("# Known\r\n\r\n{pasted}\r\nget: *\r\n")).unwrap();
    let (gated, out, _) = run(folder, &format!("{diff} --seed 2 --accept accepted --json"));
    assert_eq!((status, gated), (1, 0), "{out}");
    let accepted = &serde_json::from_str::<Value>(&out).unwrap()["accepted"];
    assert_eq!(accepted[0]["line"], "TYPE: simple string vs bulk string");
    assert!(accepted[0]["count"].as_u64() > Some(1) && accepted[1]["count"] == 0, "{accepted}");
}

/// The exit status and the last line of `serve`, for a shell script in which `ping` sends `PING`.
#[cfg(unix)]
fn serve_script(options: &str, script: &str) -> Option<(i32, String)> {
    let cli = Kind::Redis8.require()?.cli();
    let folder = tempfile::tempdir().unwrap();
    let ping = format!("ping() {{ '{}' -u \"$REDIS_URL\" PING; }}", cli.display());
    fs::write(folder.path().join("script"), format!("{ping}\n{script}")).unwrap();
    let (status, out, _) = run(folder.path(), &format!("serve --seed 1 {options} -- sh script"));
    Some((status, out.lines().last().unwrap().to_owned()))
}

#[test]
#[cfg(unix)]
fn serve_ends_with_a_summary_and_passes_only_what_it_has_tested() {
    let splits = "--rate 1 --surprises split";
    for (options, script, status, summary) in [
        (
            splits,
            "ping",
            0,
            "Connections: 1. Replies: 1. Surprises: 1 (split 1). The program exited with 0.",
        ),
        (splits, "ping; exit 3", 1, "The program failed (exit status: 3)."),
        (splits, "true", 2, "Connections: 0. Replies: 0. Surprises: 0. The program exited with 0."),
        (splits, "false", 2, "The program failed (exit status: 1)."),
        ("--rate 1 --surprises push", "ping", 2, "Replies: 1. Surprises: 0."),
        ("--rate 0 --json", "ping", 0, r#""replies":1,"status":0"#),
        ("--cluster", "true", 2, "Commands: 0. Mishaps: 0."),
        // The output closes only once the script's own child has been ended too.
        ("--time-limit 3", "ping; sleep 600; true", 1, "did not end within the time limit."),
        (splits, "ping; kill -TERM $PPID; exec sleep 600", 2, "The program was interrupted."),
    ] {
        let Some(got) = serve_script(options, script) else { return };
        assert!(got.0 == status && got.1.contains(summary), "{options} -- {script}: {got:?}");
    }
    assert_eq!(run(Path::new("."), "serve -- ./missing").0, 2);
    assert_eq!(run(Path::new("."), "serve --time-limit 0.01").0, 2);
}
