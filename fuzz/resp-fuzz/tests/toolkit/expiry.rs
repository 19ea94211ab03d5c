//! Deadlines that are met on time, early and late.

use std::time::Duration;

use real_servers::Kind;
use resp_fuzz::Diff;
use resp_server_mini::Server;

use crate::proxy::{Fault, Words, plant};
use crate::{assert_clean, two_redis};

#[test]
fn redis_and_our_server_meet_every_deadline() {
    let Some(redis) = Kind::Redis8.start() else { return };
    let ours = Server::start().unwrap();
    let report = Diff::new(redis.addr(), ours.addr()).run_expiry().unwrap();
    assert_clean(&report);
    assert_eq!((report.sent(), report.left_out()), (76, &[][..]));
}

#[test]
fn a_slow_way_to_a_server_is_no_missed_deadline() {
    let Some([first, second]) = two_redis() else { return };
    // Each is longer than the tolerance: setting a deadline, reading, and starting to wait.
    let slow = ["PEXPIREAT", "SCARD", "BLPOP"].into_iter().fold(second.addr(), |behind, name| {
        plant(Fault::Slow(name, Duration::from_millis(80)), behind)
    });
    assert_clean(&Diff::new(first.addr(), slow).run_expiry().unwrap());
}

fn scale(words: &mut Words, index: usize, factor: f64) {
    let span = words.get(index).and_then(|word| str::from_utf8(word).ok()?.parse::<f64>().ok());
    if let Some(span) = span {
        words[index] = (span * factor).round().to_string().into();
    }
}

#[test]
fn early_and_late_keys_fields_and_waits_are_each_found() {
    let Some([first, second]) = two_redis() else { return };
    let faults = [
        Fault::Request("SETEX", |words| scale(words, 2, 5.0)),
        Fault::Request("PSETEX", |words| scale(words, 2, 0.1)),
        Fault::Request("HEXPIRE", |words| scale(words, 2, 5.0)),
        Fault::Request("HSETEX", |words| scale(words, 3, 0.1)),
        Fault::Request("BRPOP", |words| scale(words, 2, 5.0)),
        Fault::Request("XREAD", |words| scale(words, 2, 0.1)),
    ];
    let faulty = faults.into_iter().fold(second.addr(), |behind, fault| plant(fault, behind));
    let report = Diff::new(first.addr(), faulty).run_expiry().unwrap();
    let mut found = Vec::from_iter(report.findings().iter().flat_map(|it| it.signatures()));
    found.sort();
    assert_eq!(
        found,
        [
            "BRPOP: blocking commands time out late on the second server",
            "HEXPIRE: hash fields expire late on the second server",
            "HSETEX: hash fields expire early on the second server",
            "PSETEX: keys expire early on the second server",
            "SETEX: keys expire late on the second server",
            "XREAD: blocking commands time out early on the second server",
        ]
    );
}
