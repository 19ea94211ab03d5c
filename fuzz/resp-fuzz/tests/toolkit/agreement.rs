use std::time::Duration;

use real_servers::Kind;
use resp_fuzz::Diff;
use resp_server_mini::{Compat, Server};

use crate::proxy::{Fault, plant};
use crate::{assert_clean, two_redis};

#[test]
fn two_redis_servers_never_differ() {
    let Some([first, second]) = two_redis() else { return };
    let report = Diff::new(first.addr(), second.addr()).commands(50_000).run().unwrap();
    assert_clean(&report);
    assert!(report.sent() >= 50_000 && report.left_out().is_empty(), "{report}");
    assert_eq!([first, second].map(|server| server.query(["DBSIZE"])), ["0", "0"]);
}

#[test]
fn no_command_overtakes_a_blocking_one_that_is_slow_to_arrive() {
    let Some([first, second]) = two_redis() else { return };
    let slow = plant(Fault::Slow("B", Duration::from_millis(10)), second.addr());
    let diff = Diff::new(first.addr(), slow);
    let overtaken = "resp-fuzz transcript 1\nwaiter1> BZPOPMIN z 0\na> ZADD z 1 m\na> ZCARD z";
    assert_clean(&diff.replay(&overtaken.parse().unwrap()).unwrap());
    assert_clean(&diff.group("list").commands(800).run().unwrap());
}

#[test]
fn two_valkey_servers_agree_on_the_options_that_only_valkey_has() {
    let (Some(first), Some(second)) = (Kind::Valkey9.start(), Kind::Valkey9.start()) else {
        return;
    };
    let diff = Diff::new(first.addr(), second.addr());
    let members: String = (0..200).map(|number| format!(" {number} m{number}")).collect();
    let scan =
        format!("resp-fuzz transcript 1\na> ZADD z{members}\na> ZSCAN z 0 COUNT 9999 NOSCORES");
    assert_clean(&diff.replay(&scan.parse().unwrap()).unwrap());
    assert_clean(&diff.commands(10_000).run().unwrap());
}

#[test]
fn a_version_cap_leaves_out_later_commands_and_options() {
    let (Some(redis), Some(valkey)) = (Kind::Redis8.start(), Kind::Valkey9.start()) else { return };
    let diff = Diff::new(redis.addr(), valkey.addr()).group("string").group("bitmap");
    let diff = diff.commands(2000).ignore_error_text(true);
    let lacks_options = |report: &resp_fuzz::Report| {
        ["SET", "BITOP"].map(|name| report.to_string().contains(&format!(" {name}: no error vs")))
    };
    let (whole, capped) = (diff.run().unwrap(), diff.max_version("7.2").run().unwrap());
    assert_eq!((lacks_options(&whole), lacks_options(&capped)), ([true; 2], [false; 2]), "{whole}");
    assert!(whole.left_out().contains(&"DELEX".into()) && capped.left_out().is_empty());
}

#[test]
fn a_command_that_turns_out_to_be_unknown_is_left_out() {
    let Some([first, second]) = two_redis() else { return };
    let checks_arity_first = Fault::Request("LPUSHX", |words| {
        if words.len() > 2 {
            words[0] = "NOSUCH".into();
        }
    });
    let diff = Diff::new(first.addr(), plant(checks_arity_first, second.addr()));
    let report = diff.group("list").commands(2000).run().unwrap();
    assert_clean(&report);
    assert_eq!(report.left_out(), ["LPUSHX"]);
}

#[test]
fn our_server_does_not_differ_from_redis() {
    let Some(redis) = Kind::Redis8.start() else { return };
    let ours = Server::start().unwrap();
    let report = Diff::new(redis.addr(), ours.addr()).commands(50_000).run().unwrap();
    assert_clean(&report);
    assert_eq!(report.left_out(), [""; 0]);
}

#[test]
fn a_part_of_the_commands_can_be_compared() {
    let Some([first, second]) = two_redis() else { return };
    let wrong_llen =
        plant(Fault::Request("LLEN", |words| words[0] = "SCARD".into()), second.addr());
    let diff = Diff::new(first.addr(), wrong_llen).commands(3000).max_findings(1);
    assert_clean(&diff.clone().group("hash").group("Sorted_Set").run().unwrap());
    assert_clean(&diff.clone().group("list").skip("llen").run().unwrap());
    assert_eq!(diff.group("list").run().unwrap().findings().len(), 1);
}

#[test]
fn no_key_is_set_up_with_a_group_that_was_not_chosen() {
    let Some([first, second]) = two_redis() else { return };
    let no_streams = plant(Fault::Request("XADD", |words| words.truncate(1)), second.addr());
    assert_clean(
        &Diff::new(first.addr(), no_streams).group("generic").commands(2000).run().unwrap(),
    );
}

#[test]
fn our_server_does_not_differ_from_redis_on_the_newer_types() {
    let Some(redis) = real_servers::with_modules().unwrap_or(Kind::Redis8.builder()).start() else {
        return;
    };
    let ours = Server::start().unwrap();
    for group in ["array", "bloom", "json", "vector-set"] {
        // Where Redis lacks the module, there is nothing to compare.
        let has_it =
            matches!(group, "array" | "vector-set") || real_servers::with_modules().is_some();
        if has_it {
            let diff = Diff::new(redis.addr(), ours.addr()).flush(true).group(group);
            assert_clean(&diff.commands(20_000).run().unwrap());
        }
    }
}

#[test]
fn the_words_of_errors_can_be_ignored() {
    let Some([first, second]) = two_redis() else { return };
    let reworded = plant(Fault::Reply(b"-ERR syntax error\r\n", b"-ERR what?\r\n"), second.addr());
    let diff = Diff::new(first.addr(), reworded).commands(3000).max_findings(1);
    assert_clean(&diff.clone().ignore_error_text(true).run().unwrap());
    assert_eq!(diff.run().unwrap().findings().len(), 1);
}

#[test]
fn the_code_of_an_error_can_count_without_its_words() {
    let Some([first, second]) = two_redis() else { return };
    for (error, findings) in [(&b"-ERR what?\r\n"[..], 0), (b"-WHAT syntax error\r\n", 1)] {
        let changed = plant(Fault::Reply(b"-ERR syntax error\r\n", error), second.addr());
        let diff = Diff::new(first.addr(), changed).commands(3000).max_findings(1);
        assert_eq!(diff.error_codes_only().run().unwrap().findings().len(), findings);
    }
}

/// Where these versions' replies depend on what other keys and earlier commands have left behind.
const FAULTS_BEFORE_REDIS_8: &str = "
    SORT*: ERR One or more scores can't be converted into double vs no error  # a stale errno
    OBJECT IDLETIME: other content  # keys share their small integers, and so their idle times
";

/// Under `MINID`, Redis 6.2.6 can trim an entry whose ID is 2³¹ ms or more above its neighbour's.
const FAULTS_OF_REDIS_6: &str = "
    XTRIM: other content
    XADD: other stored data
";

#[test]
fn each_profile_agrees_with_its_real_server_on_its_own_options_and_on_later_ones() {
    let Some(latest) = Kind::Redis8.start() else { return };
    for (compat, kind) in [
        (Compat::Redis6_2, Kind::Redis6),
        (Compat::Redis7_2, Kind::Redis7_2),
        (Compat::Redis7_4, Kind::Redis7_4),
        (Compat::Valkey9_1, Kind::Valkey9),
    ] {
        let Some(real) = kind.start() else { continue };
        let ours = Server::builder().compat(compat).start().unwrap();
        let mut diff = Diff::new(real.addr(), ours.addr()).commands(10_000).error_codes_only();
        if kind == Kind::Redis6 {
            let faults = format!("{FAULTS_BEFORE_REDIS_8}{FAULTS_OF_REDIS_6}");
            // It crashes if the first member that it stores is too long for a ziplist.
            diff = diff.accept(faults.parse().unwrap()).skip("zrangestore");
        } else if kind != Kind::Valkey9 {
            diff = diff.accept(FAULTS_BEFORE_REDIS_8.parse().unwrap());
        }
        assert_clean(&diff.clone().syntax_from(latest.addr()).run().unwrap());
        if kind != Kind::Redis6 {
            assert_clean(&diff.seed(1).run().unwrap());
        }
    }
}

#[test]
fn commands_that_a_server_lacks_are_left_out() {
    let (Some(old), Some(new)) = (Kind::Redis6.start(), Kind::Redis8.start()) else { return };
    let report = Diff::new(old.addr(), new.addr()).group("list").commands(1).run().unwrap();
    assert_eq!(report.left_out(), ["BLMPOP", "LMPOP"]);
}

#[test]
fn one_server_named_twice_is_refused() {
    let Some(server) = Kind::Redis8.start() else { return };
    let error = Diff::new(server.addr(), server.addr()).run().unwrap_err();
    assert!(error.to_string().ends_with("are one server"), "{error}");
}
