//! Where a request's keys are, and how it uses them.
//!
//! The registry's `keys` line has a specification for each run of keys, with `; ` between them:
//! the words of its [`Usage`], where it starts, and how far it goes.
//!
//! | Words | Meaning |
//! | --- | --- |
//! | `at 1` | It starts at this position. The command's name is at 0. |
//! | `after STREAMS from 1` | It starts behind this keyword, which is looked for from that position. |
//! | neither | Only the command's [`Finder`] knows. |
//! | `last 1`, `last -1` | Its last key is so far from its first, or from the request's end. |
//! | `limit 2` | It takes only this share of the arguments that are left. |
//! | `counted` | It starts with the number of its keys. |
//! | `step 2` | Its keys are so far apart. |

use smallvec::SmallVec;

use super::Spec;
use crate::structures::element::canonical_int;

/// A bit for each of [`Self::NAMES`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Usage(u16);

impl Usage {
    const NAMES: [&str; 11] = [
        "RO",
        "RW",
        "OW",
        "RM",
        "access",
        "update",
        "insert",
        "delete",
        "not_key",
        "incomplete",
        "variable_flags",
    ];

    const ACCESS: u16 = 1 << 4;
    const UPDATE: u16 = 1 << 5;
    const INSERT: u16 = 1 << 6;
    const DELETE: u16 = 1 << 7;
    const NOT_KEY: u16 = 1 << 8;

    /// `RO access`
    pub(crate) const READ: Self = Self(1 | Self::ACCESS);
    /// `RW update`: the value decides, but is not shown.
    pub(crate) const CHANGE: Self = Self(2 | Self::UPDATE);
    /// `RW access update`
    pub(crate) const READ_AND_CHANGE: Self = Self(2 | Self::ACCESS | Self::UPDATE);
    /// `RW delete`
    pub(crate) const CHECK_AND_REMOVE: Self = Self(2 | Self::DELETE);
    /// `RW access delete`
    pub(crate) const TAKE: Self = Self(2 | Self::ACCESS | Self::DELETE);
    /// `OW update`
    pub(crate) const OVERWRITE: Self = Self(4 | Self::UPDATE);
    /// `RM delete`
    pub(crate) const REMOVE: Self = Self(8 | Self::DELETE);

    /// Whether the caller learns of the value.
    pub(crate) fn reads(self) -> bool {
        self.0 & Self::ACCESS != 0
    }

    pub(crate) fn writes(self) -> bool {
        self.0 & (Self::UPDATE | Self::INSERT | Self::DELETE) != 0
    }

    /// False for a shard channel, which only has a slot as a key does.
    pub(crate) fn is_key(self) -> bool {
        self.0 & Self::NOT_KEY == 0
    }

    pub(crate) fn names(self) -> Vec<&'static str> {
        let is_set = |bit: &usize| self.0 >> bit & 1 == 1;
        (0..Self::NAMES.len()).filter(is_set).map(|bit| Self::NAMES[bit]).collect()
    }

    pub(crate) fn at(self, position: usize) -> Key {
        Key { position, usage: self }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Key {
    pub(crate) position: usize,
    pub(crate) usage: Usage,
}

pub(crate) type Keys = SmallVec<[Key; 4]>;

/// Finds all the keys of a request that has the right arity.
pub(crate) type Finder = fn(&Spec, &[&[u8]]) -> Keys;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct KeySpec {
    pub(crate) usage: Usage,
    pub(crate) start: Start,
    /// `None` if the keys are counted.
    pub(crate) last: Option<isize>,
    pub(crate) limit: usize,
    pub(crate) step: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Start {
    At(usize),
    After {
        keyword: &'static str,
        from: isize,
    },
    #[default]
    Unknown,
}

impl KeySpec {
    pub(super) fn read(text: &'static str) -> Self {
        fn number<T: std::str::FromStr>(word: Option<&str>) -> T {
            word.and_then(|word| word.parse().ok()).expect("a number")
        }
        let mut spec = Self { last: Some(0), step: 1, ..Self::default() };
        let mut words = text.split(' ');
        while let Some(word) = words.next() {
            match word {
                "at" => spec.start = Start::At(number(words.next())),
                "after" => {
                    let keyword = words.next().expect("a keyword");
                    spec.start = Start::After { keyword, from: number(words.nth(1)) };
                }
                "last" => spec.last = Some(number(words.next())),
                "counted" => spec.last = None,
                "limit" => spec.limit = number(words.next()),
                "step" => spec.step = number(words.next()),
                _ => {
                    spec.usage.0 |= 1 << Usage::NAMES.iter().position(|&it| it == word).expect(word)
                }
            }
        }
        spec
    }

    /// The positions that it names in `request`. `None` if their count is malformed.
    fn positions(&self, request: &[&[u8]]) -> Option<impl Iterator<Item = usize> + use<>> {
        let Start::At(start) = self.start else { return None };
        let range = match self.last {
            Some(last @ 0..) => start..start + last.unsigned_abs() + 1,
            Some(last) => start..(request.len() + 1).saturating_add_signed(last),
            None => {
                let count = usize::try_from(canonical_int(request.get(start)?)?).ok()?;
                let end = count.checked_mul(self.step)?.checked_add(start + 1)?;
                let is_whole = count > 0 && end - self.step < request.len();
                is_whole.then_some(start + 1..end)?
            }
        };
        Some((range.start..range.end.min(request.len())).step_by(self.step))
    }
}

impl Spec {
    /// The keys of `request`, shard channels among them. A malformed count leaves it with none.
    pub(crate) fn find_keys(&self, request: &[&[u8]]) -> Keys {
        if let Some(finder) = self.key_finder {
            let mut keys = finder(self, request);
            keys.retain(|key| key.position < request.len());
            return keys;
        }
        let mut keys = Keys::new();
        for spec in &self.key_specs {
            let Some(positions) = spec.positions(request) else { return Keys::new() };
            keys.extend(positions.map(|position| spec.usage.at(position)));
        }
        keys
    }

    /// The names of [`Self::find_keys`].
    pub(crate) fn keys_of<'a>(&self, request: &[&'a [u8]]) -> impl Iterator<Item = &'a [u8]> {
        self.find_keys(request).into_iter().map(|key| request[key.position])
    }

    /// Whether it can name a key at all.
    pub(crate) fn has_keys(&self) -> bool {
        self.key_finder.is_some() || self.key_specs.iter().any(|spec| spec.usage.is_key())
    }

    /// Whether it reads keys that no request names, as `SORT` does by its patterns.
    pub(crate) fn reads_unnamed_keys(&self) -> bool {
        self.key_specs.iter().any(|spec| matches!(spec.start, Start::Unknown) && spec.usage.reads())
    }

    /// The first key at a fixed position, the last one and the step, as `COMMAND` gives them.
    pub(crate) fn fixed_keys(&self) -> (usize, isize, usize) {
        let mut runs = self.key_specs.iter().filter_map(|spec| match (spec.start, spec.last?) {
            (Start::At(at), last @ 0..) => Some((at, at.cast_signed() + last, spec.step)),
            (Start::At(at), last) => Some((at, last, spec.step)),
            _ => None,
        });
        let first = runs.next().unwrap_or_default();
        runs.fold(first, |all, run| match run.0.cast_signed() == all.1 + 1 {
            true => (all.0, run.1, all.2),
            false => all,
        })
    }
}
