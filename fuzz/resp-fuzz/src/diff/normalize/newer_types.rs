//! What two right replies about arrays, Bloom filters, JSON and vector sets may differ in.

use resp_codec::Value;

use super::{children, leaves, pairwise, same_shape};
use crate::command::Command;
use crate::diff::catalog::listed;
use crate::reply::{pairs, text};

/// The fields that describe a server's memory, or a vector set's random graph. Redis 8.8 also
/// misses some attributes in its count.
const LAYOUT: &str = "directory-size super-dir-entries dense-slices sparse-slices avg-dense-size \
    avg-dense-fill avg-sparse-size Size max-level attributes-count vset-uid hnsw-max-node-uid";

/// How far two scores may be apart. The order in which a processor adds floats shows in them.
const SCORE_TOLERANCE: f64 = 1e-5;

pub(super) fn measures_agree(command: &Command, a: &Value, b: &Value) -> bool {
    let fields = pairs(a);
    let is_layout =
        |index: usize| fields.get(index / 2).is_some_and(|it| listed(LAYOUT, text(it.0)));
    pairwise(a, b, |index, a, b| {
        a == b
            || (same_shape(a, b)
                && (command.word_is(2, "size") || (index % 2 == 1 && is_layout(index))))
    })
}

/// Members at the same distance come in any order, and a count may cut through them.
pub(super) fn searches_agree(command: &Command, a: &Value, b: &Value) -> bool {
    let (has_scores, has_attributes) = (command.has("withscores"), command.has("withattribs"));
    let width = 1 + usize::from(has_scores) + usize::from(has_attributes);
    let (a, b) = (leaves(a), leaves(b));
    let (a, b) = (Vec::from_iter(a.chunks_exact(width)), Vec::from_iter(b.chunks_exact(width)));
    let score = |row: &[&Value]| match row[1] {
        &Value::Double(score) => score,
        other => text(other).parse().unwrap_or(f64::NAN),
    };
    let are_level =
        |a: &[&Value], b: &[&Value]| !has_scores || (score(a) - score(b)).abs() <= SCORE_TOLERANCE;
    let count = command.positions("count").last().and_then(|at| command.integer(at + 1));
    let is_cut = a.len() as i64 == count.unwrap_or(10);
    let is_among_b = |row: &&[&Value]| match b.iter().find(|other| other[0] == row[0]) {
        Some(other) => are_level(row, other) && (!has_attributes || row.last() == other.last()),
        None => is_cut && a.last().is_some_and(|last| are_level(row, last)),
    };
    a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| are_level(a, b)) && a.iter().all(is_among_b)
}

/// Redis hashes the members of a map, and those of the object that has one for each of several paths.
pub(super) fn documents_agree(command: &Command, a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Map(a), Value::Map(b)) => {
            let has = |(name, a): &(Value, Value)| {
                b.iter().any(|b| *name == b.0 && documents_agree(command, a, &b.1))
            };
            a.len() == b.len() && a.iter().all(has)
        }
        _ if children(a).is_some() => pairwise(a, b, |_, a, b| documents_agree(command, a, b)),
        _ => {
            a == b
                || (command.is("json.get")
                    && command.0.len() > 3
                    && text(a).starts_with('{')
                    && sorted_bytes(a).is_some_and(|a| Some(a) == sorted_bytes(b)))
        }
    }
}

fn sorted_bytes(value: &Value) -> Option<Vec<u8>> {
    let mut bytes = value.as_bytes()?.to_vec();
    bytes.sort_unstable();
    Some(bytes)
}

/// The rest of such an error names the rules of a server's own parser.
pub(super) fn are_syntax_errors(a: &[u8], b: &[u8]) -> bool {
    const STARTS: [&[u8]; 3] = [
        b"Error occurred at position",
        b"ERR syntax error in FILTER expression",
        b"ERR invalid regular expression",
    ];
    STARTS.iter().any(|start| a.starts_with(start) && b.starts_with(start))
}
