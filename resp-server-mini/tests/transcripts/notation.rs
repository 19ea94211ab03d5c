//! A reply on one line: `+OK`, `-ERR …`, `1`, `"text"`, `double 1.5`, `nil`, `[…]`, `set[…]`, `map[…]`.
//!
//! A line shows the RESP3 reply. A line `RESP2 …` follows where the RESP2 reply is anything but
//! the same with maps, sets and pushes as arrays and doubles as strings.

use resp_codec::{Limits, Quoted, Token};

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Exact,
    Unordered,
    Shape,
}

/// A reply's spellings.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Node {
    /// As it would be in RESP2.
    plain: String,
    exact: String,
}

pub fn parse(mut bytes: &[u8], detail: Detail) -> Vec<Node> {
    std::iter::from_fn(|| (!bytes.is_empty()).then(|| node(&mut bytes, detail))).collect()
}

pub fn lines(resp2: &[Node], resp3: &[Node]) -> Vec<String> {
    let mut lines: Vec<String> = resp3.iter().map(|node| node.exact.clone()).collect();
    if !resp2.iter().map(|node| &node.exact).eq(resp3.iter().map(|node| &node.plain)) {
        lines.push(format!("RESP2 {}", joined(resp2, |node| &node.exact)));
    }
    lines
}

fn joined(nodes: &[Node], spelling: fn(&Node) -> &str) -> String {
    nodes.iter().map(spelling).collect::<Vec<_>>().join(", ")
}

fn node(bytes: &mut &[u8], detail: Detail) -> Node {
    let (token, len) =
        Token::parse(bytes, Limits::default()).expect("RESP").expect("a whole reply");
    let line = bytes.split_off(..len).unwrap_or_default().trim_ascii_end();
    let string = |text: &[u8]| {
        if detail == Detail::Shape { "string".into() } else { Quoted::new(text).to_string() }
    };
    let same = |text: String| Node { plain: text.clone(), exact: text };
    let mut aggregate = |name: &str, len: usize| {
        let mut nodes: Vec<Node> = (0..len).map(|_| node(bytes, detail)).collect();
        if detail == Detail::Unordered {
            nodes.sort();
        }
        let (plain, exact) =
            (joined(&nodes, |node| &node.plain), joined(&nodes, |node| &node.exact));
        Node { plain: format!("[{plain}]"), exact: format!("{name}[{exact}]") }
    };
    match token {
        Token::Simple(_) if detail == Detail::Shape => same("+status".into()),
        Token::Error(_) if detail == Detail::Shape => {
            same(String::from_utf8_lossy(line).split(' ').take(1).collect())
        }
        Token::Simple(_) | Token::Error(_) => same(String::from_utf8_lossy(line).into_owned()),
        Token::Integer(_) if detail == Detail::Shape => same("integer".into()),
        Token::Integer(int) => same(int.to_string()),
        Token::Bulk(text) => same(string(text)),
        Token::Null | Token::NullBulk => same("nil".into()),
        Token::NullArray => same("nil[]".into()),
        Token::Boolean(truth) => {
            Node { plain: u8::from(truth).to_string(), exact: truth.to_string() }
        }
        Token::Double(_) => Node {
            plain: string(&line[1..]),
            exact: format!("double {}", string(&line[1..]).trim_matches('"')),
        },
        Token::BigNumber(digits) => {
            Node { plain: string(digits), exact: format!("big {}", string(digits)) }
        }
        Token::Verbatim { text, .. } => {
            Node { plain: string(text), exact: format!("verbatim {}", string(text)) }
        }
        Token::Array(len) => aggregate("", len),
        Token::Set(len) => aggregate("set", len),
        Token::Push(len) => aggregate("push", len),
        Token::Map(pairs) => aggregate("map", 2 * pairs),
        other => panic!("no command replies with {other:?}"),
    }
}
