use std::collections::BTreeMap;
use std::fmt::Debug;

use resp_codec::{Encoder, Protocol, Value, from_frame, from_value, to_value};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{encode, frame, nested};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Item {
    count: u8,
    note: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum State {
    Idle,
    Moved(i8, i8),
    Held { item: Item },
}

/// A frame written with spaces for line endings.
fn spaced(text: &str) -> resp_codec::OwnedFrame {
    frame(text.replace(' ', "\r\n") + "\r\n")
}

/// Each input gives `expected`: as it is, in its RESP2 form, and as a `Value`.
fn check<T: DeserializeOwned + PartialEq + Debug>(inputs: &[&str], expected: T) {
    for input in inputs {
        let value = spaced(input).to_value();
        let resp2 = frame(encode(&value, Protocol::Resp2));
        for result in
            [from_frame(spaced(input).frame()), from_frame(resp2.frame()), from_value(&value)]
        {
            assert_eq!(result.as_ref(), Ok(&expected), "{input}");
        }
    }
}

fn refused<T: DeserializeOwned + Debug>(input: &str, message: &str) {
    assert_eq!(from_frame::<T>(spaced(input).frame()).expect_err(input).to_string(), message);
}

#[test]
fn scalars_convert_alike_in_both_protocols() {
    check(&[":1", "$1 1", "+1", ",1", "#t", "(1", "|1 _ _ :1"], 1_u8);
    check(&["$20 18446744073709551615", "(18446744073709551615"], u64::MAX);
    check(&[",2", ":2", "$3 2.0"], 2.0);
    check(&[",-inf"], f32::NEG_INFINITY);
    check(&["#t", ":1", "$4 true"], true);
    check(&["#f", ":0"], false);
    check(&[",1e+20", "=9 txt:1e+20"], "1e+20".to_owned());
    check(&[":-7"], "-7".to_owned());
    check(&["_", "$-1", "*-1"], None::<Vec<String>>);
    check(&["$2 12", ":12", "*2 :49 :50"], b"12".to_vec());
    check(&["$3 abc"], *b"abc");
    check(&["$0 ", "*0"], Vec::<u8>::new());
    check(&["+OK", ":1", "_"], ());
    check(&["+Idle", "$4 Idle"], State::Idle);
}

#[test]
fn pairs_come_from_a_map_a_flat_array_or_nested_arrays() {
    let inputs = ["%2 +a ,1.5 +b ,2", "*4 +a ,1.5 +b ,2", "*2 *2 +a ,1.5 *2 +b ,2"];
    let pairs = [("a".to_owned(), 1.5), ("b".to_owned(), 2.0)];
    check(&inputs, pairs.to_vec());
    check(&inputs, BTreeMap::from(pairs.clone()));
    check(&["*2 +a ,1.5", "*1 *2 +a ,1.5", "%1 +a ,1.5"], pairs[0].clone());
    check(&["%1 +count :3", "*1 *2 +count $1 3"], Item { count: 3, note: None });
    check(&["*3 _ *2 :1 :2 *-1"], vec![None, Some((1, 2)), None]);
    check(&["%1 :1 :2"], vec![1, 2]);
}

#[test]
fn stream_reads_convert_alike_though_their_shapes_differ() {
    let entries = "*1 *2 $3 1-0 *2 +count :3";
    let expected = || [("s".to_owned(), vec![("1-0".to_owned(), Item { count: 3, note: None })])];
    let inputs = [&*format!("%1 +s {entries}"), &format!("*1 *2 +s {entries}")];
    check(&inputs, Vec::from(expected()));
    check(&inputs, BTreeMap::from(expected()));
}

#[test]
fn strings_are_borrowed_and_nothing_is_allocated() {
    let owned = spaced("*3 $2 hi $? ;1 a ;1 b ;0 :42");
    let usage = allocation_counter::measure(|| {
        assert_eq!(from_frame(owned.frame()), Ok(("hi", &b"ab"[..], "42")));
    });
    assert_eq!(usage.count_total, 0);
}

#[test]
fn a_mismatch_says_what_and_where_but_not_the_content() {
    refused::<u8>(":256", "expected u8, got an integer that is out of range");
    refused::<u64>("$2 -1", "expected u64, got a string of 2 bytes that is out of range");
    refused::<i64>(",1.5", "expected i64, got a double");
    refused::<f32>("$4 1e39", "expected f32, got a string of 4 bytes that is out of range");
    refused::<bool>(":2", "expected a boolean, got an integer that is neither 0 nor 1");
    refused::<String>("_", "expected a string, got null");
    refused::<char>("+secret", "expected a character, got a string of 6 bytes with another value");
    refused::<Vec<i64>>("$2 12", "expected an array, got a string of 2 bytes");
    refused::<Vec<String>>("$0 ", "expected an array, got a string of 0 bytes");
    refused::<(u8, u8)>("*3 :1 :2 :3", "expected a tuple of size 2, got an array of 3 elements");
    refused::<Vec<(u8, u8)>>("*3 :1 :2 :3", "expected a tuple of size 2, got an integer (at [1])");
    refused::<Item>("*1 +count", "expected struct Item, got an array of 1 element");
    refused::<Vec<Item>>("*1 %0", "missing field `count` (at [0])");
    refused::<Item>(
        "%1 +size :1",
        "expected one of the fields `count`, `note`, got another (at size)",
    );
    refused::<State>("+secret", "expected one of `Idle`, `Moved`, `Held`, got a string of 6 bytes");
    refused::<Vec<State>>(
        "*2 +Idle %1 +Held %1 +item %1 +count +secret",
        "expected u8, got a string of 6 bytes (at [1].Held.item.count)",
    );
    let error = from_frame::<String>(frame(b"$1\r\n\xff\r\n").frame()).unwrap_err();
    assert_eq!(error.to_string(), "expected a string, got a string of 1 byte that is not UTF-8");
    let error =
        from_frame::<BTreeMap<String, u8>>(spaced(&format!("%1 +{} _", "k".repeat(99))).frame());
    assert_eq!(error.unwrap_err().path(), "k".repeat(40) + "...");
}

#[test]
fn an_error_reply_is_never_taken_for_a_value() {
    let owned = spaced("*2 +OK -WRONGTYPE");
    let error = from_frame::<Vec<Option<()>>>(owned.frame()).unwrap_err();
    assert_eq!((error.server_error(), error.path()), (Some(&b"WRONGTYPE"[..]), "[1]"));
    assert_eq!(from_frame(owned.frame()), Ok(vec![Value::simple("OK"), Value::error("WRONGTYPE")]));
}

#[test]
fn rust_values_are_written_in_either_protocol_and_read_back() {
    let states =
        || (State::Moved(1, -1), State::Held { item: Item { count: 2, note: None } }, u64::MAX);
    let wire = "*3 %1 $5 Moved *2 :1 :-1 %1 $4 Held %1 $4 item %2 $5 count :2 $4 note _ (18446744073709551615";
    let mut output = Vec::new();
    Encoder::new(&mut output, Protocol::Resp3).serialize(&states()).unwrap();
    assert_eq!(output, spaced(wire).wire_bytes()[..]);
    check(&[wire], states());
}

#[test]
fn a_value_converts_to_and_from_other_formats() {
    let json = r#"{"a":[1,2.5,true,null,"x"]}"#;
    let value: Value = serde_json::from_str(json).unwrap();
    assert_eq!(value, spaced("%1 $1 a *5 :1 ,2.5 #t _ $1 x").to_value());
    assert_eq!(serde_json::to_string(&value).unwrap(), json);
}

#[test]
fn no_conversion_makes_a_value_deeper_than_the_ceiling() {
    let mut json = from_frame::<serde_json::Value>(frame(nested(128)).frame()).unwrap();
    for _ in 128..=resp_codec::Limits::DEPTH_CEILING {
        json = serde_json::Value::Array(vec![json]);
    }
    let message = "nesting is deeper than the limit";
    assert_eq!(to_value(&json).unwrap_err().to_string(), message);
    assert_eq!(Value::deserialize(&json).unwrap_err().to_string(), message);
}

#[test]
fn a_lenient_read_converts_only_the_strings_that_do_not_fit() {
    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(tag = "t")]
    enum Tagged {
        A { s: String, n: u8, b: bool },
    }
    let read = |input| resp_codec::from_frame_lenient::<Vec<Tagged>>(spaced(input).frame());
    let expected = Tagged::A { s: "1".into(), n: 1, b: true };
    assert_eq!(read("*1 *8 +t +A +s $1 1 +n $1 1 +b $1 1"), Ok(vec![expected]));
    let error = read("*1 *8 +t +A +s $1 1 +n $1 x +b $1 1").unwrap_err();
    assert_eq!(error.to_string(), "expected u8, got a string of 1 byte (at [0])");
    assert!(resp_codec::from_frame_lenient::<Vec<String>>(spaced("$0 ").frame()).is_err());
}

#[test]
fn null_is_false_only_from_a_script() {
    let reply = spaced("*3 _ :1 _");
    let expected = (false, true, None::<bool>);
    assert_eq!(resp_codec::from_script_frame(reply.frame()), Ok(expected));
    assert!(resp_codec::from_frame_lenient::<Vec<bool>>(reply.frame()).is_err());
}
