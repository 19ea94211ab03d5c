//! Every class of failure against every class of call, and the sorting of servers' errors.

use super::*;
use crate::error::{Error, ErrorKind, Outcome};
use crate::request::Properties;

const MAX_BACKOFF: Duration = Duration::from_secs(1);
const STANDALONE: Rules = Rules { max_backoff: MAX_BACKOFF, fails_over: false, fails_fast: false };
const FAILS_OVER: Rules = Rules { fails_over: true, ..STANDALONE };
const PLENTY: Duration = Duration::from_secs(60);
const CLASSES: [Class; 3] = [Class::Write, Class::Repeatable, Class::Ongoing];
const FAILURES: [Failure; 10] = [
    Failure::NotSent,
    Failure::Interrupted,
    Failure::TimedOut,
    Failure::Passing,
    Failure::Redirect,
    Failure::WrongRole,
    Failure::UnknownScript,
    Failure::Degraded,
    Failure::LoginRefused,
    Failure::Final,
];

/// What is done about a failure that comes again and again, and how often: at most 100 times.
fn course(rules: Rules, class: Class, failure: Failure) -> (&'static str, usize) {
    let (mut attempts, mut name) = (Attempts::default(), "give up");
    for count in 0..100 {
        name = match decide(rules, class, attempts, failure, PLENTY) {
            Action::GiveUp => return (name, count),
            Action::Wait(_) => "wait",
            Action::Redirect(_) => "redirect",
            Action::Reconnect(_) => "reconnect",
            Action::SendSource => "send source",
        };
        attempts.record(&[failure]);
    }
    (name, 100)
}

#[test]
fn each_failure_has_its_course_for_each_class_of_call() {
    const NO: (&str, usize) = ("give up", 0);
    const WAIT: (&str, usize) = ("wait", 100);
    const RECONNECT: (&str, usize) = ("reconnect", 100);
    for failure in FAILURES {
        for rules in [STANDALONE, FAILS_OVER] {
            // For a write, a repeatable call, and a feed or a subscription.
            let expected = match failure {
                Failure::NotSent | Failure::Passing => [WAIT, WAIT, WAIT],
                Failure::Interrupted => [NO, ("wait", 3), WAIT],
                Failure::Redirect => [("redirect", 100), ("redirect", 100), WAIT],
                Failure::WrongRole if rules.fails_over => [RECONNECT, RECONNECT, RECONNECT],
                Failure::WrongRole => [("reconnect", 3), ("reconnect", 3), RECONNECT],
                Failure::UnknownScript => [("send source", 100), ("send source", 100), WAIT],
                Failure::TimedOut | Failure::Degraded | Failure::LoginRefused => [NO, NO, WAIT],
                Failure::Final => [NO, NO, NO],
            };
            let found = CLASSES.map(|class| course(rules, class, failure));
            assert_eq!(found, expected, "{failure:?} under {rules:?}");
        }
    }
}

#[test]
fn nothing_is_tried_past_the_deadline_and_no_pause_reaches_it() {
    for (failure, class) in FAILURES.into_iter().flat_map(|it| CLASSES.map(|class| (it, class))) {
        let mut attempts = Attempts::default();
        for _ in 0..12 {
            for time_left in [0, 1, 15, 500].map(Duration::from_millis) {
                let pause = decide(FAILS_OVER, class, attempts, failure, time_left).pause();
                assert!(pause.is_none_or(|pause| pause < time_left), "{failure:?}, {time_left:?}");
            }
            attempts.record(&[failure]);
        }
    }
}

#[test]
fn the_first_retry_is_at_once_and_pauses_then_double_up_to_the_limit() {
    let pauses = [0, 1, 2, 3, 7, 8, u32::MAX].map(|it| backoff(it, MAX_BACKOFF).as_millis());
    assert_eq!(pauses, [0, 10, 20, 40, 640, 1000, 1000]);
}

fn script(source: &str) -> Request {
    let mut request = Request::of(("EVAL", source, 0));
    request.properties = Properties::write().runs_script();
    request
}

#[test]
fn a_servers_error_is_sorted_by_its_code_and_a_scripts_by_its_words_too() {
    use Failure::{Degraded, Final, Passing, Redirect, WrongRole};
    const READ_ONLY: &str = "READONLY You can't write against a read only replica.";
    // From any other command, and from a script.
    for (text, expected) in [
        ("LOADING Redis is loading the dataset in memory", [Passing, Passing]),
        ("LOADING Valkey is loading the dataset in memory", [Passing, Passing]),
        ("LOADING the truck", [Passing, Final]),
        ("BUSY Redis is busy running a script. You can only call SCRIPT KILL", [Passing, Passing]),
        ("BUSYGROUP Consumer Group name already exists", [Final, Final]),
        ("TRYAGAIN Multiple keys request during rehashing of slot", [Passing, Passing]),
        ("TRYAGAIN tomorrow", [Passing, Final]),
        ("CLUSTERDOWN Hash slot not served", [Passing, Passing]),
        ("MASTERDOWN Link with MASTER is down and so on", [Passing, Passing]),
        (READ_ONLY, [WrongRole, WrongRole]),
        ("READONLY account", [WrongRole, Final]),
        (&format!("ERR Error running script (call to f_1): -{READ_ONLY}"), [Final, WrongRole]),
        (&format!("EXECABORT Transaction discarded because of: {READ_ONLY}"), [WrongRole; 2]),
        ("UNBLOCKED force unblock from blocking operation", [WrongRole, Final]),
        ("UNBLOCKED client unblocked via CLIENT UNBLOCK", [Degraded, Final]),
        ("OOM command not allowed", [Degraded, Final]),
        ("MOVED 3999 ::1:7001", [Redirect, Redirect]),
        ("ASK 3999 :7001", [Redirect, Redirect]),
        ("MOVED 16384 a:1", [Final, Final]),
        ("MOVED away", [Final, Final]),
        ("ERR MOVED 1 a:1", [Final, Final]),
        ("WRONGTYPE Operation against a key", [Final, Final]),
        ("NOSCRIPT No matching script.", [Final, Final]),
    ] {
        let sort = |request| Failure::of_reply(&request, text.as_bytes());
        assert_eq!([Request::of("INCR"), script("return 1")].map(sort), expected, "{text}");
        let mimic = script(&format!("return redis.error_reply('{text}')"));
        assert_eq!(sort(mimic), Final, "a script that says {text}");
    }
}

#[test]
fn the_clients_own_errors_are_sorted_by_kind_and_outcome() {
    let server = |text: &str| Error::server(text.as_bytes());
    let own = |kind| Error::new(kind, "");
    for (error, outcome, expected) in [
        (own(ErrorKind::Connection), Outcome::NotSent, Failure::NotSent),
        (own(ErrorKind::Connection), Outcome::Unknown, Failure::Interrupted),
        (own(ErrorKind::Timeout), Outcome::Unknown, Failure::TimedOut),
        (own(ErrorKind::QueueFull), Outcome::NotSent, Failure::Degraded),
        (own(ErrorKind::Protocol), Outcome::Unknown, Failure::Degraded),
        (own(ErrorKind::Protocol), Outcome::Ran, Failure::Final),
        (own(ErrorKind::Closed), Outcome::NotSent, Failure::Final),
        (server("WRONGPASS no"), Outcome::NotSent, Failure::LoginRefused),
        (server("ERR max number of clients reached"), Outcome::NotSent, Failure::Passing),
        (server("NOPERM no"), Outcome::Refused, Failure::Final),
    ] {
        assert_eq!(Failure::of_error(&error.clone().with_outcome(outcome)), expected, "{error:?}");
    }
}
