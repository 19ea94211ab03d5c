//! `serve --cluster` and `--sentinel`.

#![cfg(all(feature = "cli", unix))]

use std::fs;

use real_servers::Kind;
use serde_json::Value;

use crate::command_line::run;

/// Counts in one key, with redis-cli as `$CLI`, until the log shows the start of a seventh mishap.
/// It fails unless the count is then read back from the deployment.
const SCRIPT: &str = r#"
    call() {
        address=$REDIS_ADDR
        if [ -n "$REDIS_SERVICE" ]; then
            address=$(timeout 1 "$CLI" -u "redis://$address" SENTINEL GET-MASTER-ADDR-BY-NAME \
                "$REDIS_SERVICE" | paste -sd:)
        fi
        timeout 1 "$CLI" -c -u "redis://$address" "$@" 2>/dev/null
    }
    until grep -q '"number":7' log; do call INCR count >/dev/null; done
    until [ "$(call GET count)" -gt 0 ] 2>/dev/null; do :; done
"#;

/// The lines of the log.
fn serve(options: &str) -> Option<Vec<Value>> {
    let cli = Kind::Redis8.require()?.cli();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("script"), SCRIPT).unwrap();
    let status = std::process::Command::new(crate::command_line::PROGRAM)
        .args("serve --json --pace 0.05 --node-timeout 0.1 --time-limit 120".split(' '))
        .args(options.split(' '))
        .args(["--", "sh", "script"])
        .env("CLI", cli)
        .current_dir(&folder)
        .stdout(fs::File::create(folder.path().join("log")).unwrap())
        .output()
        .unwrap();
    let log = fs::read_to_string(folder.path().join("log")).unwrap();
    assert!(status.status.success(), "{log}{}", String::from_utf8_lossy(&status.stderr));
    Some(log.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

/// The first six mishaps.
fn sequence(log: &[Value]) -> Vec<String> {
    let first = |number| log.iter().find(|line| line["number"] == number).unwrap();
    (1..=6).map(first).map(|line| format!("{} {}", line["mishap"], line["victim"])).collect()
}

fn kinds(log: &[Value]) -> Vec<&str> {
    let mishaps = log.last().unwrap()["summary"]["mishaps"].as_object().unwrap();
    mishaps.keys().map(String::as_str).collect()
}

#[test]
fn a_cluster_meets_every_mishap_in_the_order_that_the_seed_gives() {
    let Some(log) = serve("--cluster --seed 1") else { return };
    assert!(log[0]["url"].as_str().unwrap().starts_with("redis+cluster://"));
    assert_eq!(kinds(&log), ["crash", "failover", "freeze", "migration", "partition", "restart"]);
    assert!(log.iter().any(|line| line["detail"] == "the move is finished"));
    assert_eq!(sequence(&log), sequence(&serve("--cluster --seed 1").unwrap()));
}

#[test]
fn sentinels_meet_the_mishaps_that_are_named() {
    let Some(log) = serve("--sentinel --seed 1 --mishaps failover,Crash,partition") else { return };
    assert!(log[0]["url"].as_str().unwrap().starts_with("redis+sentinel://"));
    assert_eq!(kinds(&log), ["crash", "failover", "partition"]);
    assert!(
        log.iter().any(|line| line["detail"].as_str().is_some_and(|it| it.ends_with("takes over")))
    );
}

#[test]
fn a_program_that_ends_before_the_first_mishap_has_not_passed() {
    let Some(redis) = Kind::Redis8.require() else { return };
    let folder = tempfile::tempdir().unwrap();
    let script = format!("'{}' -u \"redis://$REDIS_ADDR\" PING", redis.cli().display());
    fs::write(folder.path().join("script"), script).unwrap();
    let (status, _, err) = run(folder.path(), "serve --cluster 4 --pace 1000 -- sh script");
    assert!(status == 2 && err.contains("no command came after a mishap"), "{err}");
}
