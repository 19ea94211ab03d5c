//! Requests as they are rewritten for a retry or a cluster, and replies as they are merged.

use std::time::Duration;

use bytes::BytesMut;
use resp_codec::Decoder;

use crate::cmd;
use crate::request::{Request, Spread};
use crate::types::{End, StreamPosition, Wait};
use crate::{Command, Script};

const SECOND: Duration = Duration::from_secs(1);

fn sealed(command: impl Command) -> Request {
    let mut request = command.into_cmd().request;
    request.seal().unwrap();
    request
}

/// Checks the bytes, the keys and the properties.
#[track_caller]
fn assert_same(actual: &Request, expected: impl Command) {
    let summary = |it: &Request| {
        let keys = Vec::from_iter(it.keys().map(<[u8]>::to_vec));
        (String::from_utf8(it.to_bytes().into_owned()), keys, it.properties, it.wait())
    };
    assert_eq!(summary(actual), summary(&sealed(expected)));
}

#[test]
fn a_request_is_small_and_a_get_allocates_nothing() {
    assert!(size_of::<Request>() <= 128);
    let counts = allocation_counter::measure(|| {
        assert_eq!(sealed(cmd::get::<()>("key")).keys().count(), 1);
    });
    assert_eq!(counts.count_total, 0);
}

#[test]
fn each_part_of_a_split_has_its_keys_with_their_values_count_and_options() {
    let groups = [vec![0, 2], vec![1]];
    let parts = sealed(cmd::mget::<()>(["a", "b", "c"])).split(&groups);
    assert_same(&parts[0], cmd::mget::<()>(["a", "c"]));
    assert_same(&parts[1], cmd::mget::<()>("b"));

    let typed = sealed(cmd::msetex([("a", 1), ("b", 2), ("c", 3)]).ttl(SECOND));
    for whole in [typed, sealed(cmd::raw::<()>("MSETEX 3 a 1 b 2 c 3 PX 1000"))] {
        let parts = whole.split(&groups);
        assert_same(&parts[0], cmd::msetex([("a", 1), ("c", 3)]).ttl(SECOND));
        assert_same(&parts[1], cmd::msetex([("b", 2)]).ttl(SECOND));
    }
}

#[test]
fn a_wait_is_rewritten_wherever_it_stands() {
    let shorter = |request: Request| request.with_wait(SECOND / 2);
    let pop = |wait| cmd::blmpop::<(), ()>(["a", "b"], End::Left, wait).count(2);
    assert_same(&shorter(sealed(pop(SECOND * 100))).unwrap(), pop(SECOND / 2));
    let read = |wait| cmd::xread::<(), ()>([("a", StreamPosition::Start)]).block(wait).count(2);
    assert_same(&shorter(sealed(read(SECOND))).unwrap(), read(SECOND / 2));

    assert!(shorter(sealed(cmd::blpop::<(), ()>("a", Wait::FOREVER))).is_none());
    assert!(shorter(sealed(cmd::raw::<()>("MODULE.POP a 1").blocking(SECOND))).is_none());
}

#[test]
fn a_script_goes_with_its_source_on_request() {
    let request = sealed(cmd::eval_ro::<()>(&Script::new("return"), "a", 1));
    assert_eq!(request.script_source(), Some("return"));
    let with_source = request.with_source().unwrap();
    assert_same(&with_source, cmd::raw::<()>("EVAL_RO return 1 a 1"));
    assert!(with_source.script_source().is_none() && with_source.with_source().is_none());
}

#[test]
fn the_replies_of_nodes_are_merged_as_the_command_says() {
    /// In the replies, a space stands for CRLF. An empty `expected` is an error.
    #[track_caller]
    fn check(words: &str, replies: &[&str], groups: &[Vec<usize>], expected: &str) {
        let request = sealed(cmd::raw::<()>(words));
        let (Spread::ByKey(merge) | Spread::Primaries(merge) | Spread::AllNodes(merge)) =
            request.spread()
        else {
            panic!("it goes to one node");
        };
        let replies = Vec::from_iter(replies.iter().map(|reply| {
            let mut bytes = BytesMut::from(&*format!("{reply} ").replace(' ', "\r\n"));
            Decoder::new().decode_owned(&mut bytes).unwrap().unwrap()
        }));
        let frames = Vec::from_iter(replies.iter().map(|reply| reply.frame()));
        let merged = merge.apply(&request, &frames, groups);
        let bytes = merged.as_ref().map_or(&[][..], |reply| reply.frame().wire_bytes());
        assert_eq!(str::from_utf8(bytes).unwrap().replace("\r\n", " ").trim(), expected);
    }

    check("MGET a b c", &["*2 +a _", "*1 +b"], &[vec![0, 2], vec![1]], "*3 +a +b _");
    check("MGET a b c", &["*1 +a", "*1 +b"], &[vec![0, 2], vec![1]], "");
    check("DBSIZE", &[":1", ":2"], &[], ":3");
    check("DBSIZE", &[":1", "+OK"], &[], "");
    check("WAITAOF 1 1 1", &["*2 :1 :0", "*2 :0 :2"], &[], "*2 :0 :0");
    check("RANDOMKEY", &["_", "+a"], &[], "+a");
    check("KEYS *", &["*1 +a", "*0", "*1 +b"], &[], "*2 +a +b");
    check("PUBSUB CHANNELS", &["*2 +a +b", "*2 +b +c"], &[], "*3 +a +b +c");
    check("PUBSUB NUMSUB a b", &["*4 +a :1 +b :0", "*4 +a :2 +b :1"], &[], "*4 +a :3 +b :1");
    check("PUBSUB NUMSUB a", &["%1 +a :1", "%1 +a :2"], &[], "%1 +a :3");
    let logs = ["*2 *2 :9 :30 *2 :8 :10", "*1 *2 :1 :20"];
    check("SLOWLOG GET 2", &logs, &[], "*2 *2 :9 :30 *2 :1 :20");
    check("SLOWLOG GET -1", &logs, &[], "*3 *2 :9 :30 *2 :1 :20 *2 :8 :10");
}
