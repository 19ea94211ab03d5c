//! `SORT` and `SORT_RO`. Texts are compared by their bytes, as Redis does in the C locale.

use std::cmp::Ordering;
use std::ops::Range;

use crate::commands::prelude::*;
use crate::keyspace::{Keyspace, Writer, hash_slot, tagged_slot};
use crate::types::hash::Hash;
use crate::types::list::{End, List};
use crate::types::set::Set;
use crate::types::sorted_set::SortedSet;
use crate::types::{Collection, Entry, Kind, number};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("sort", |call, args| sort(call, args, true)).found_keys(keys),
    Command::new("sort_ro", |call, args| sort(call, args, false))
        .found_keys(|_, _| Keys::from_slice(&[Usage::READ.at(1)])),
];

/// The source, and the last `STORE`'s key.
fn keys(_: &Spec, request: &[&[u8]]) -> Keys {
    let mut args = Args::new(request.get(2..).unwrap_or_default());
    let mut position = None;
    while let Some(option) = args.keyword() {
        match &*option {
            "LIMIT" => drop(args.several(2)),
            "BY" | "GET" => drop(args.optional()),
            "STORE" if args.optional().is_some() => position = Some(request.len() - args.len() - 1),
            _ => {}
        }
    }
    [Usage::READ.at(1)].into_iter().chain(position.map(|at| Usage::OVERWRITE.at(at))).collect()
}

/// Where `BY` or `GET` finds a value for an element.
#[derive(Clone, Copy)]
enum Pattern<'a> {
    /// `#`
    Itself,
    /// Anything else that has no `*`.
    Nothing,
    /// `prefix*suffix` for a string, and `prefix*suffix->field` for a field of a hash.
    Key { prefix: &'a [u8], suffix: &'a [u8], field: Option<&'a [u8]> },
}

impl<'a> Pattern<'a> {
    fn parse(text: &'a [u8]) -> Self {
        let Some(star) = text.iter().position(|&byte| byte == b'*') else {
            return if text == b"#" { Self::Itself } else { Self::Nothing };
        };
        let (prefix, rest) = (&text[..star], &text[star + 1..]);
        match rest.windows(3).position(|window| window.starts_with(b"->")) {
            Some(at) => Self::Key { prefix, suffix: &rest[..at], field: Some(&rest[at + 2..]) },
            None => Self::Key { prefix, suffix: rest, field: None },
        }
    }

    /// Counts a read of the element's key, and removes what has expired of it. It comes before
    /// [`Self::value`], so that values can be borrowed together, however large they are.
    fn visit(self, db: &mut Keyspace, element: &[u8]) {
        if let Self::Key { prefix, suffix, .. } = self {
            db.lookup(&[prefix, element, suffix].concat());
        }
    }

    fn value<'v>(self, db: &'v Keyspace, element: &'v [u8]) -> Option<Element<'v>> {
        match self {
            Self::Itself => Some(Element::Bytes(element)),
            Self::Nothing => None,
            Self::Key { prefix, suffix, field } => {
                let entry = db.database().keys().get(&[prefix, element, suffix].concat())?;
                let Some(field) = field else { return entry.string() };
                Some(entry.collection::<Hash>()?.get(field)?.value)
            }
        }
    }
}

struct Options<'a> {
    compat: Compat,
    /// `None` leaves the elements in the collection's own order.
    by: Option<Pattern<'a>>,
    is_alpha: bool,
    is_descending: bool,
    offset: i64,
    count: i64,
    gets: Vec<Pattern<'a>>,
    destination: Option<&'a [u8]>,
}

impl<'a> Options<'a> {
    /// In a cluster, its patterns must not leave the slot of `key`.
    fn parse(call: &Call, key: &[u8], mut args: Args<'a>, may_store: bool) -> Outcome<Self> {
        let slot = call.is_cluster.then(|| hash_slot(key));
        let pattern = |option: &str, text| {
            let pattern = Pattern::parse(text);
            let needs_rights = option == "GET" || matches!(pattern, Pattern::Key { .. });
            let leaves = |slot| match pattern {
                Pattern::Key { prefix, .. } => tagged_slot(prefix) != Some(slot),
                Pattern::Nothing => option == "GET" && hash_slot(text) != slot,
                Pattern::Itself => false,
            };
            let cause = if slot.is_some_and(leaves) {
                "in Cluster mode when keys formed by the pattern may be in different slots"
            } else if needs_rights && !call.may_read_any_key {
                "due to insufficient ACL permissions"
            } else {
                return Ok(pattern);
            };
            Err(Error::from(format!("ERR {option} option of SORT denied {cause}.")))
        };
        let mut options = Self {
            compat: call.encodings.compat,
            by: Some(Pattern::Itself),
            is_alpha: false,
            is_descending: false,
            offset: 0,
            count: -1,
            gets: Vec::new(),
            destination: None,
        };
        while let Some(option) = args.keyword() {
            match &*option {
                "ASC" => options.is_descending = false,
                "DESC" => options.is_descending = true,
                "ALPHA" => options.is_alpha = true,
                "LIMIT" => {
                    let [offset, count] = args.take()?;
                    (options.offset, options.count) = (offset.int()?, count.int()?);
                }
                "BY" => {
                    let by = Some(pattern("BY", args.next()?)?);
                    options.by = options.by.and(by.filter(|by| matches!(by, Pattern::Key { .. })));
                }
                "GET" => options.gets.push(pattern("GET", args.next()?)?),
                "STORE" if may_store => options.destination = Some(args.next()?),
                _ => return Err(Error::SYNTAX),
            }
        }
        if options.gets.is_empty() {
            options.gets.push(Pattern::Itself);
        }
        Ok(options)
    }

    /// The positions that `LIMIT` leaves of `len`.
    fn window(&self, len: usize) -> Range<usize> {
        let start = self.offset.clamp(0, len as i64) as usize;
        start..start + usize::try_from(self.count).unwrap_or(len).min(len - start)
    }

    /// The elements within the window, or all of them if they are yet to be sorted.
    fn elements(&self, entry: &Entry) -> Outcome<Vec<Vec<u8>>> {
        if let Some(list) = entry.collection::<List>() {
            let from = if self.is_reversed() { End::Tail } else { End::Head };
            Ok(self.copy(list.iter(from), list.len()))
        } else if let Some(set) = entry.collection::<Set>() {
            Ok(self.copy(set.iter(), set.len()))
        } else {
            let set = entry.collection::<SortedSet>().ok_or(Error::WRONG_TYPE)?;
            let scored = set.range(0..set.len(), self.is_reversed());
            Ok(self.copy(scored.map(|(member, _)| member), set.len()))
        }
    }

    fn is_reversed(&self) -> bool {
        self.by.is_none() && self.is_descending
    }

    fn copy<'e>(&self, elements: impl Iterator<Item = Element<'e>>, len: usize) -> Vec<Vec<u8>> {
        let window = if self.by.is_some() { 0..len } else { self.window(len) };
        elements.take(window.end).skip(window.start).map(Element::to_vec).collect()
    }

    /// The elements within the window, once they are in order.
    fn sorted<'e>(&self, db: &mut Keyspace, elements: &'e [Vec<u8>]) -> Outcome<Vec<&'e [u8]>> {
        let elements = elements.iter().map(Vec::as_slice);
        let Some(by) = self.by else { return Ok(elements.collect()) };
        elements.clone().for_each(|element| by.visit(db, element));
        let weighed = elements.map(|element| (by.value(db, element), element));
        Ok(if self.is_alpha {
            let texts = weighed.map(|(weight, element)| (weight.map(Element::text), element));
            self.arrange(texts.collect(), |a, b| a.0.as_deref().cmp(&b.0.as_deref()))
        } else {
            let scores =
                weighed.map(|(weight, element)| Ok((score(weight, self.compat)?, element)));
            let by_score = |a: &(f64, _), b: &_| a.partial_cmp(b).unwrap_or(Ordering::Equal);
            self.arrange(scores.collect::<Outcome<_>>()?, by_score)
        })
    }

    fn arrange<'e, Weight>(
        &self,
        mut weighed: Vec<(Weight, &'e [u8])>,
        compare: impl Fn(&(Weight, &'e [u8]), &(Weight, &'e [u8])) -> Ordering,
    ) -> Vec<&'e [u8]> {
        weighed.sort_by(|a, b| if self.is_descending { compare(b, a) } else { compare(a, b) });
        weighed[self.window(weighed.len())].iter().map(|(_, element)| *element).collect()
    }
}

/// A weight as a number. One that is missing is zero.
fn score(weight: Option<Element>, compat: Compat) -> Outcome<f64> {
    const MALFORMED: Error = Error::new("ERR One or more scores can't be converted into double");
    match weight {
        None => Ok(0.0),
        Some(Element::Int(int)) => Ok(int as f64),
        Some(Element::Bytes(text)) if compat.has(feature::LENIENT_WEIGHTS) => {
            match text.split(|&byte| byte == 0).next().unwrap_or_default() {
                [] => Ok(0.0),
                text => number::parse_double(text.trim_ascii_start()).ok_or(MALFORMED),
            }
        }
        Some(Element::Bytes(text)) => number::parse_double_in(compat, text).ok_or(MALFORMED),
    }
}

fn sort(call: &mut Call, mut args: Args, may_store: bool) -> Outcome {
    let key = args.next()?;
    let mut options = Options::parse(call, key, args, may_store)?;
    let entry = call.db.lookup(key);
    // A set has no order of its own, and what is stored or scripted has to be repeatable.
    let must_repeat = options.destination.is_some() || call.is_scripted;
    if must_repeat && options.by.is_none() && entry.is_some_and(|entry| entry.kind() == Kind::Set) {
        (options.by, options.is_alpha) = (Some(Pattern::Itself), true);
    }
    let elements = entry.map(|entry| options.elements(entry)).transpose()?.unwrap_or_default();
    // Redis leaves a sorted set as a skiplist, which `OBJECT ENCODING` and `ZSCAN` show.
    if let Ok(Some(mut set)) = Writer::<SortedSet>::open(call.db.quiet_slot(key)) {
        set.convert_to_skiplist(call.encodings);
    }
    let elements = options.sorted(call.db, &elements)?;

    let len = elements.len().saturating_mul(options.gets.len());
    call.reply.make_room(len)?;
    let cells = elements.iter().flat_map(|element| options.gets.iter().map(|get| (*get, *element)));
    cells.clone().for_each(|(get, element)| get.visit(call.db, element));
    let db = &*call.db;
    let values = cells.map(|(get, element)| get.value(db, element));
    let Some(destination) = options.destination else {
        call.reply.array(len);
        values.for_each(|value| call.reply.put(value));
        return Ok(());
    };
    let values = values.map(|value| value.unwrap_or(Element::Bytes(b"")));
    ensure_storable(values.clone(), &elements)?;
    // Only here can two elements rank the same, and another server could order them otherwise.
    let may_tie = options.is_alpha && matches!(options.by, Some(Pattern::Key { .. }));
    let spelled: Vec<_> = match may_tie && call.db.effects.are_wanted {
        true => values.clone().map(Element::to_vec).collect(),
        false => Vec::new(),
    };
    let list = List::from_elements(values, call.encodings);
    call.db.store(destination, list, "sortstore");
    if !spelled.is_empty() {
        call.db.propagate_removal(destination, Removal::Incidental);
        call.db.propagate_elements("RPUSH", destination, &spelled);
    }
    call.reply.send(len)
}

/// `GET` can repeat a large value for every element, so one short request could fill the memory.
fn ensure_storable<'v>(values: impl Iterator<Item = Element<'v>>, elements: &[&[u8]]) -> Outcome {
    const MAX_GROWTH: usize = 1 << 30;
    const TOO_LARGE: Error =
        Error::new("ERR the result would be over 1 GiB larger than its source");
    let before: usize = elements.iter().map(|element| element.len()).sum();
    let after: usize = values.map(|value| value.text().len()).sum();
    if after > before + MAX_GROWTH { Err(TOO_LARGE) } else { Ok(()) }
}
