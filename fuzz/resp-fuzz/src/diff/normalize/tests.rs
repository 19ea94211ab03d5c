use resp_codec::{Decoder, split_line};

use super::*;

/// `lines` are RESP, with spaces for line ends.
fn reply(lines: &str) -> Value {
    let bytes = format!("{lines} ").replace(' ', "\r\n");
    Decoder::new().decode(bytes.as_bytes()).unwrap().unwrap().to_value()
}

/// `stored` is the reply to the command's witness, if it has one.
fn check(line: &str, stored: &str, first: &str, right: &str, wrong: &[&str]) {
    let step = Step { on: Client::A, command: Command(split_line(line.as_bytes()).unwrap()) };
    let witnessed = witness(&step.command).map(|read| (read, reply(stored)));
    let before = witnessed.as_ref().map(|(read, reply)| (read, reply));
    let judge = Judge { step: &step, before, elapsed: Duration::ZERO, errors: ErrorDetail::Text };
    assert!(judge.agree(&reply(first), &reply(right)), "{line}: {right}");
    for wrong in wrong {
        assert!(!judge.agree(&reply(first), &reply(wrong)), "{line}: {wrong}");
    }
}

#[test]
fn order_is_free_only_where_redis_promises_none() {
    check("LRANGE k 0 -1", "", "*2 +a +b", "*2 +a +b", &["*2 +b +a"]);
    check("SMEMBERS k", "", "~2 +a +b", "~2 +b +a", &["*2 +b +a", "~2 +a +a", "~3 +b +a +a"]);
    check("HGETALL k", "", "*4 +a :1 +b :2", "*4 +b :2 +a :1", &["*4 +b :1 +a :2"]);
    check("SSCAN k 0", "", "*2 +0 *2 +a +b", "*2 +0 *2 +b +a", &["*2 +0 *1 +a", "*2 :0 *0"]);
    check("ZSCAN k 0 NOSCORES", "", "*2 +0 *2 +a +b", "*2 +0 *2 +b +a", &["*2 +0 *2 +a +c"]);
    check("SORT k BY nosort", "+set", "*2 +a +b", "*2 +b +a", &["*2 +a +c"]);
    check("SORT k BY nosort", "+list", "*2 +a +b", "*2 +a +b", &["*2 +b +a"]);
}

#[test]
fn random_picks_must_be_members_and_repeat_only_when_asked_to() {
    let stored = "*3 +a +b +c";
    check("SPOP k", stored, "+a", "+c", &["+d", "_"]);
    check("SRANDMEMBER k 2", stored, "*2 +a +b", "*2 +c +a", &["*2 +a +a", "*1 +a", "*2 +a +d"]);
    check("SRANDMEMBER k -2", stored, "*2 +a +b", "*2 +c +c", &["*2 +d +d"]);
    check("HRANDFIELD k 1 WITHVALUES", "*4 +a +1 +b +2", "*2 +a +1", "*2 +b +2", &["*2 +b +1"]);
}

#[test]
fn times_may_differ_only_by_the_time_that_has_passed() {
    check("PTTL k", "", ":500000", ":499100", &[":498000", ":500", ":-1"]);
    check("TTL k", "", ":-1", ":-1", &[":-2", ":0"]);
    check("PEXPIRETIME k", "", ":4102444800500", ":4102444800500", &[":4102444800501"]);
    let (first, right) = ("*1 *4 $1 1 +c :0 :1", "*1 *4 $1 1 +c :7 :1");
    check("XPENDING k g - + 9", "", first, right, &["*1 *4 $1 1 +c :0 :2"]);
}
