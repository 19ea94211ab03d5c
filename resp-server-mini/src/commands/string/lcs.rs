//! The longest common subsequence of two strings.

use std::ops::Range;

use crate::commands::Reply;
use crate::commands::prelude::*;
use crate::keyspace::Keyspace;
use crate::types::Entry;

pub(super) const COMMANDS: &[Command] =
    &[Command::new("lcs", lcs), Command::new("stralgo", stralgo).found_keys(stralgo_keys)];

/// Bytes that are next to each other in both strings.
struct Run {
    left: Range<usize>,
    right: Range<usize>,
}

#[derive(Default)]
struct Options {
    only_len: bool,
    indexes: bool,
    with_run_len: bool,
    min_run_len: usize,
}

impl Options {
    fn read(&mut self, option: &str, args: &mut Args) -> Outcome {
        match option {
            "LEN" => self.only_len = true,
            "IDX" => self.indexes = true,
            "WITHMATCHLEN" => self.with_run_len = true,
            "MINMATCHLEN" => self.min_run_len = args.int()?.max(0) as usize,
            _ => return Err(Error::SYNTAX),
        }
        Ok(())
    }
}

/// A missing key is an empty string.
fn values<'a>(db: &'a mut Keyspace, keys: [&[u8]; 2]) -> Outcome<[Element<'a>; 2]> {
    const NOT_STRINGS: Error = Error::new("ERR The specified keys must contain string values");
    let entries = db.lookup_all(&keys);
    let value = |at: usize| entries[at].map_or(Some(Element::Bytes(b"")), Entry::string);
    Ok(value(0).zip(value(1)).ok_or(NOT_STRINGS)?.into())
}

fn lcs(call: &mut Call, mut args: Args) -> Outcome {
    let (strings, mut options) = (values(call.db, args.take()?)?, Options::default());
    while let Some(option) = args.keyword() {
        options.read(&option, &mut args)?;
    }
    compare(call.reply, strings, &options, call.max_string_len)
}

/// What `LCS` was in Redis 6.2: `STRALGO LCS`, with `KEYS` or `STRINGS` among its options.
fn stralgo(call: &mut Call, mut args: Args) -> Outcome {
    const NO_INPUT: Error =
        Error::new("ERR Please specify two strings: STRINGS or KEYS options are mandatory");
    if !args.flag("LCS") {
        return Err(Error::SYNTAX);
    }
    let (mut input, mut options) = (None, Options::default());
    while let Some(option) = args.keyword() {
        if !matches!(&*option, "KEYS" | "STRINGS") {
            options.read(&option, &mut args)?;
        } else if input.replace((&*option == "KEYS", args.take()?)).is_some() {
            return Err(Error::new("ERR Either use STRINGS or KEYS"));
        }
    }
    let (are_keys, pair) = input.ok_or(NO_INPUT)?;
    let strings = if are_keys { values(call.db, pair)? } else { pair.map(Element::Bytes) };
    compare(call.reply, strings, &options, call.max_string_len)
}

fn stralgo_keys(_: &Spec, request: &[&[u8]]) -> Keys {
    let names_input =
        |word: &&[u8]| word.eq_ignore_ascii_case(b"KEYS") || word.eq_ignore_ascii_case(b"STRINGS");
    let at = request.iter().position(names_input);
    let at = at.filter(|&at| request[at].eq_ignore_ascii_case(b"KEYS"));
    at.into_iter().flat_map(|at| [at + 1, at + 2]).map(|at| Usage::READ.at(at)).collect()
}

fn compare(
    reply: &mut Reply,
    strings: [Element; 2],
    options: &Options,
    max_bytes: usize,
) -> Outcome {
    let &Options { only_len, indexes, with_run_len, min_run_len } = options;
    let [left, right] = strings.map(Element::text);
    if only_len && indexes {
        return Err(Error::new(
            "ERR If you want both the length and indexes, please just use IDX.",
        ));
    }
    let table_bytes =
        (left.len() + 1).saturating_mul(right.len() + 1).saturating_mul(size_of::<u32>());
    if table_bytes > max_bytes {
        return Err(Error::new(
            "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len",
        ));
    }

    let mut runs = common_runs(&left, &right);
    let len: usize = runs.iter().map(|run| run.left.len()).sum();
    if only_len {
        return reply.send(len);
    }
    if !indexes {
        let bytes = runs.into_iter().rev().flat_map(|run| &left[run.left]);
        return reply.send(bytes.copied().collect::<Vec<u8>>());
    }
    runs.retain(|run| run.left.len() >= min_run_len);
    reply.map(2);
    reply.put("matches");
    reply.array(runs.len());
    for Run { left, right } in runs {
        reply.array(2 + usize::from(with_run_len));
        reply.put((left.start, left.end - 1));
        reply.put((right.start, right.end - 1));
        if with_run_len {
            reply.put(left.len());
        }
    }
    reply.field("len", len);
    Ok(())
}

/// The runs of a longest common subsequence, the last first. It takes O(left × right).
fn common_runs(left: &[u8], right: &[u8]) -> Vec<Run> {
    let width = right.len() + 1;
    // The cell for (i, j) is the length of the answer for `left[..i]` and `right[..j]`.
    let mut lengths = vec![0u32; (left.len() + 1) * width];
    for (i, a) in left.iter().enumerate() {
        for (j, b) in right.iter().enumerate() {
            let corner = i * width + j;
            lengths[corner + width + 1] = if a == b {
                lengths[corner] + 1
            } else {
                lengths[corner + 1].max(lengths[corner + width])
            };
        }
    }

    let mut runs: Vec<Run> = Vec::new();
    let (mut i, mut j) = (left.len(), right.len());
    while i > 0 && j > 0 {
        if left[i - 1] == right[j - 1] {
            match runs.last_mut().filter(|run| (run.left.start, run.right.start) == (i, j)) {
                Some(run) => (run.left.start, run.right.start) = (i - 1, j - 1),
                None => runs.push(Run { left: i - 1..i, right: j - 1..j }),
            }
            (i, j) = (i - 1, j - 1);
        } else if lengths[(i - 1) * width + j] > lengths[i * width + j - 1] {
            i -= 1;
        } else {
            j -= 1;
        }
    }
    runs
}
