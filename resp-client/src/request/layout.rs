//! Finds the keys and the wait in a command that was written without marking them.

use std::time::Duration;

use smallvec::SmallVec;

use super::parts::Unit;
use super::properties::{Properties, Spread};
use super::{Request, number};

/// What stands at one place of a command, behind its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// An argument that is of no interest.
    Other,
    Key,
    /// Keys up to the arguments that the later parts need.
    Keys,
    /// Keys and values in turn, up to the end.
    KeyPairs,
    /// Keys that each have two arguments behind them, up to the end.
    KeyTriples,
    /// A number, and so many keys.
    CountedKeys,
    /// A number, so many keys with their values, and options, as in `MSETEX`.
    CountedKeyPairs,
    /// The time for which the command blocks.
    Wait(Unit),
    /// The options of `XREAD` or `XREADGROUP`, then `STREAMS`, keys and positions.
    Streams,
    /// The options of `SORT` or `GEORADIUS`, of which `STORE` names a key.
    Store,
    /// The options of `MIGRATE`, of which `KEYS` takes the place of its third argument.
    Migrated,
}

/// What is found, by position among the arguments. A malformed command gives what it can, since the
/// server will refuse it anyway.
#[derive(Default)]
struct Found {
    keys: SmallVec<[usize; 8]>,
    wait: Option<(usize, Unit)>,
    counts_keys: bool,
    has_condition: bool,
    reads_from_end: bool,
}

impl Request {
    /// Gives this request what a declaration would have given it. `start` is the number of words in
    /// the command's name, and `parts` is what follows them.
    pub(crate) fn classify(&mut self, properties: Properties, start: usize, parts: &[Part]) {
        let arguments: SmallVec<[&[u8]; 8]> = self.arguments().collect();
        let mut found = Found::new(&arguments, start, parts);
        let wait =
            found.wait.and_then(|(at, unit)| Some((at, unit, wait(arguments.get(at)?, unit))));
        found.keys.retain(|key| *key < arguments.len());
        drop(arguments);

        self.properties = properties;
        self.counts_keys = found.counts_keys;
        self.reads_from_end = found.reads_from_end;
        match properties.spread {
            Spread::ByKey(_) if found.has_condition => self.keep_whole(),
            // Splitting needs exactly the command's own keys.
            Spread::ByKey(_) => {}
            // The caller has chosen the node, by marking an argument as a key.
            _ if self.has_keys() => {
                self.keep_whole();
                found.keys.extend(self.key_positions().map(|position| position as usize));
            }
            _ => {}
        }
        self.set_keys(found.keys.into_iter().map(|position| position as u32).collect());
        if let Some((position, unit, wait)) = wait {
            self.block_for(wait);
            self.rare().wait_argument = Some((position as u32, unit));
        }
    }
}

impl Found {
    fn new(arguments: &[&[u8]], start: usize, parts: &[Part]) -> Self {
        let (mut found, mut at, end) = (Self::default(), start, arguments.len());
        for (index, &part) in parts.iter().enumerate() {
            let mut next = at + 1;
            match part {
                Part::Other => {}
                Part::Key => found.keys.push(at),
                Part::Keys => {
                    next = end.saturating_sub(parts.len() - index - 1).max(at);
                    found.keys.extend(at..next);
                }
                Part::KeyPairs => found.keys.extend((at..end).step_by(2)),
                Part::KeyTriples => found.keys.extend((at..end).step_by(3)),
                Part::CountedKeys => next = found.counted(arguments, at, 1),
                Part::CountedKeyPairs => {
                    next = found.counted(arguments, at, 2);
                    let mut options = arguments.iter().skip(next);
                    found.has_condition = options.any(|it| is(it, "NX") || is(it, "XX"));
                }
                Part::Wait(unit) => found.wait = Some((at, unit)),
                Part::Streams => found.streams(arguments),
                Part::Store => {
                    let stores =
                        keywords(arguments, at, &[("BY", 1), ("GET", 1), STORE, STOREDIST])
                            .filter(|(_, word)| is(word, STORE.0) || is(word, STOREDIST.0));
                    found.keys.extend(stores.last().map(|(place, _)| place + 1));
                }
                Part::Migrated => {
                    let mut options = keywords(arguments, 6, &[("AUTH", 1), ("AUTH2", 2)]);
                    let keys = options.find(|(_, word)| is(word, "KEYS"));
                    found.keys.extend(keys.map_or(3..4, |(place, _)| place + 1..end));
                }
            }
            at = next;
        }
        found
    }

    /// Notes the keys behind the count at `at`, and gives the position behind them.
    fn counted(&mut self, arguments: &[&[u8]], at: usize, step: usize) -> usize {
        let count = arguments.get(at).and_then(|count| number::<usize>(count)).unwrap_or(0);
        let end = count.saturating_mul(step).saturating_add(at + 1);
        // Otherwise the parts of a split would be valid where the whole is not.
        self.counts_keys = end <= arguments.len();
        if !self.counts_keys {
            return arguments.len();
        }
        self.keys.extend((at + 1..end).step_by(step));
        end
    }

    fn streams(&mut self, arguments: &[&[u8]]) {
        for (place, word) in keywords(arguments, 1, &[("GROUP", 2)]) {
            if is(word, "BLOCK") {
                self.wait = Some((place + 1, Unit::Millis));
            } else if is(word, "STREAMS") {
                let positions = place + 1 + (arguments.len() - place - 1) / 2;
                self.keys.extend(place + 1..positions);
                self.reads_from_end =
                    arguments[positions..].iter().any(|it| matches!(*it, b"$" | b"+"));
                return;
            }
        }
    }
}

const STORE: (&str, usize) = ("STORE", 1);
const STOREDIST: (&str, usize) = ("STOREDIST", 1);

/// The arguments from `start` on with their positions. It leaves out the values of the options in
/// `skipped`, since a value may look like a keyword.
fn keywords<'a>(
    arguments: &'a [&'a [u8]],
    start: usize,
    skipped: &'a [(&str, usize)],
) -> impl Iterator<Item = (usize, &'a [u8])> {
    let mut next = start;
    std::iter::from_fn(move || {
        let (place, word) = (next, *arguments.get(next)?);
        next += 1 + skipped.iter().find(|(name, _)| is(word, name)).map_or(0, |option| option.1);
        Some((place, word))
    })
}

fn is(argument: &[u8], keyword: &str) -> bool {
    argument.eq_ignore_ascii_case(keyword.as_bytes())
}

/// The server refuses a timeout that is no number, so such a command has no wait to speak of.
fn wait(timeout: &[u8], unit: Unit) -> Duration {
    let seconds = match (number::<f64>(timeout), unit) {
        (Some(0.0), _) => return Duration::MAX,
        (Some(seconds), Unit::Seconds) => seconds,
        (Some(millis), Unit::Millis) => millis / 1000.0,
        (None, _) => 0.0,
    };
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
