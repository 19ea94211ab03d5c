//! The bytes to send: a labelled list, and then pieces and mutations without end.

use std::iter;

use fastrand::Rng;

use super::expectation::Expectation;
use crate::command::{Command, command};
use crate::connection::encode;

/// Redis's limit on an inline request and on a line that holds a length.
const LONGEST_LINE: usize = 64 << 10;

const SMALL: &[(&str, &[u8])] = &[
    ("a plain request", b"*2\r\n$4\r\nECHO\r\n$2\r\nhi\r\n"),
    ("a name in mixed case", b"*1\r\n$4\r\npInG\r\n"),
    ("an empty argument", b"*2\r\n$4\r\nECHO\r\n$0\r\n\r\n"),
    ("an empty name", b"*1\r\n$0\r\n\r\n"),
    ("a binary argument", b"*2\r\n$4\r\nECHO\r\n$5\r\n\0\xff\r\n\x80\r\n"),
    ("a request inside an argument", b"*2\r\n$4\r\nECHO\r\n$14\r\n*1\r\n$4\r\nPING\r\n\r\n"),
    ("a line break in an unknown name", b"*1\r\n$8\r\n1\r\n+OK\r\n\r\n"),
    ("a line break in an unknown command's argument", b"*2\r\n$1\r\n1\r\n$6\r\n\r\n:1\r\n\r\n"),
    ("a name that is not UTF-8", b"*1\r\n$2\r\n\xff\xfe\r\n"),
    ("too few arguments", b"*1\r\n$4\r\nECHO\r\n"),
    ("an array of 0", b"*0\r\n"),
    ("a null array", b"*-1\r\n"),
    ("a negative count", b"*-7\r\n"),
    ("no count", b"*\r\n"),
    ("a count that is no number", b"*x\r\n"),
    ("a count with a plus sign", b"*+1\r\n"),
    ("a count with a leading zero", b"*01\r\n"),
    ("a count with a space", b"*1 \r\n"),
    ("a streamed array", b"*?\r\n"),
    ("the largest count, and no elements", b"*2147483647\r\n"),
    ("a count past 31 bits", b"*2147483648\r\n"),
    ("a count that wraps to 1 in 32 bits", b"*4294967297\r\n"),
    ("a count that wraps to 1 in 64 bits", b"*18446744073709551617\r\n"),
    ("no length", b"*1\r\n$\r\n"),
    ("a length that is no number", b"*1\r\n$x\r\n"),
    ("a length with a plus sign", b"*1\r\n$+4\r\n"),
    ("a length with a leading zero", b"*1\r\n$04\r\n"),
    ("a null argument", b"*2\r\n$4\r\nECHO\r\n$-1\r\n"),
    ("a negative length", b"*1\r\n$-9223372036854775808\r\n"),
    ("the largest length, and no bytes", b"*2\r\n$4\r\nECHO\r\n$536870912\r\n"),
    ("a length past 512 MiB", b"*2\r\n$4\r\nECHO\r\n$536870913\r\n"),
    ("the largest 64-bit length", b"*1\r\n$9223372036854775807\r\n"),
    ("a length that wraps to 4 in 64 bits", b"*1\r\n$18446744073709551620\r\n"),
    ("an integer as an argument", b"*2\r\n$4\r\nECHO\r\n:1\r\n"),
    ("a status as a name", b"*1\r\n+PING\r\n"),
    ("a nested array", b"*1\r\n*1\r\n"),
    ("a good request before a bad one", b"*1\r\n$4\r\nPING\r\n*x\r\n"),
    ("a request that ends in its count", b"*2"),
    ("a request that ends in an argument", b"*2\r\n$4\r\nECHO\r\n$5\r\nhe"),
    ("a request that lacks its last byte", b"*1\r\n$4\r\nPING\r"),
    ("an inline request", b"ECHO hi\r\n"),
    ("an inline request that ends in LF", b"PING\n"),
    ("inline spaces and tabs", b"  ECHO \t hi  \r\n"),
    ("inline quotes and escapes", b"ECHO \"a b\\x41\\n\"\r\nECHO 'it\\'s'\r\n"),
    ("an open quote", b"ECHO \"hi\r\n"),
    ("text after a closing quote", b"ECHO \"h\"i\r\n"),
    ("blank lines", b"\r\n\n  \r\n"),
    ("a reply as a request", b"+OK\r\n:1\r\n%1\r\n"),
    ("an HTTP request", b"POST / HTTP/1.1\r\n"),
    ("an HTTP header", b"Host: localhost\r\n"),
];

/// Bytes that mean something to a parser. NUL is not one, since Redis stops reading a line there.
const TELLING_BYTES: &[u8] = b"*$:+-\r\n \"'\\0129\xff";

pub(super) struct Case {
    pub label: &'static str,
    pub bytes: Vec<u8>,
    /// Where one write ends and the next begins.
    pub cuts: Vec<usize>,
    pub expectation: Expectation,
    /// Whether other cases with other bytes have the same label.
    pub is_generated: bool,
}

pub(super) fn all(mut rng: Rng) -> impl Iterator<Item = Case> {
    let small = || SMALL.iter().map(|&(label, bytes)| (label, bytes.to_vec()));
    let whole = small().chain(large()).filter_map(|(label, bytes)| Case::new(label, bytes));
    let bytewise = small().filter_map(|(label, bytes)| Case::new(label, bytes));
    let bytewise = bytewise.map(|case| case.cut(|len| (1..len).collect()));
    whole.chain(bytewise).chain(iter::repeat_with(move || generated(&mut rng)).flatten())
}

impl Case {
    fn new(label: &'static str, mut bytes: Vec<u8>) -> Option<Self> {
        // Closing with bytes unread resets a connection, which can lose the last reply.
        if Expectation::of(&bytes)?.closes() {
            let lens: Vec<_> = (0..bytes.len()).collect();
            let is_open = |&len: &usize| Expectation::of(&bytes[..len]).is_none_or(|e| !e.closes());
            bytes.truncate(lens.partition_point(is_open));
        }
        let expectation = Expectation::of(&bytes)?;
        Some(Self { label, expectation, bytes, cuts: Vec::new(), is_generated: false })
    }

    /// Redis 8.8 never answers a bad argument that comes in a later read than its request's count,
    /// so such a case stays whole.
    fn cut(mut self, places: impl FnOnce(usize) -> Vec<usize>) -> Self {
        if !self.expectation.has_bad_argument {
            self.cuts = places(self.bytes.len());
            self.cuts.sort_unstable();
        }
        self
    }
}

fn large() -> [(&'static str, Vec<u8>); 7] {
    let digits = |start: &[u8], len: usize, end: &[u8]| [start, &vec![b'1'; len], end].concat();
    let numbered: Vec<_> = (0..2000).map(|number| command!("ECHO", number.to_string())).collect();
    let mut wide = command!("ECHO");
    wide.0.resize(100_000, b"1".to_vec());
    [
        ("an argument of 4 MiB", encode([&command!("ECHO", vec![b'1'; 4 << 20])])),
        ("100,000 arguments", encode([&wide])),
        ("2,000 requests in one write", encode(&numbered)),
        ("100,000 arrays of 0", b"*0\r\n".repeat(100_000)),
        ("an inline request of 60,000 bytes", digits(b"ECHO ", 60_000, b"\r\n")),
        ("an inline request past 64 KiB", digits(b"ECHO ", LONGEST_LINE, b"")),
        ("a count line past 64 KiB", digits(b"*", LONGEST_LINE, b"")),
    ]
}

fn generated(rng: &mut Rng) -> Option<Case> {
    let mut bytes: Vec<u8> = (0..rng.usize(1..=4)).flat_map(|_| request(rng)).collect();
    let at = rng.usize(..bytes.len());
    let label = match rng.u32(..5) {
        0 => "good requests in pieces",
        1 => {
            bytes.remove(at);
            "requests that lack a byte"
        }
        2 => {
            bytes.insert(at, telling_byte(rng));
            "requests with a byte added"
        }
        3 => {
            bytes[at] = telling_byte(rng);
            "requests with a byte changed"
        }
        _ => {
            bytes.truncate(at + 1);
            "requests that end early"
        }
    };
    let places = |len| (0..rng.usize(..4)).map(|_| rng.usize(..len)).collect();
    Some(Case { is_generated: true, ..Case::new(label, bytes)?.cut(places) })
}

fn request(rng: &mut Rng) -> Vec<u8> {
    match rng.u32(..8) {
        0 => b"PING\r\n".to_vec(),
        1 => format!("ECHO \"{} 1\"\r\n", rng.u16(..)).into_bytes(),
        2 => encode([&command!("PING")]),
        _ => {
            let text = (0..rng.usize(..14)).map(|_| telling_byte(rng)).collect();
            encode([&Command(vec![b"ECHO".to_vec(), text])])
        }
    }
}

fn telling_byte(rng: &mut Rng) -> u8 {
    TELLING_BYTES[rng.usize(..TELLING_BYTES.len())]
}
