//! One reply from those that several nodes of a cluster gave to one command.

use std::cmp::Reverse;
use std::collections::HashSet;

use bytes::BytesMut;
use resp_codec::{Decoder, Encoder, Frame, Kind, OwnedFrame, Protocol};

use super::{Request, UNLIMITED, number};
use crate::error::{Error, Result};

/// How the replies of a cluster's nodes become one. Unless it is [`Any`](Self::Any), the command
/// fails if it fails on one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Merge {
    /// They all say the same, such as `OK`.
    Same,
    /// The first that is neither an error nor null.
    Any,
    /// The sum of the numbers.
    Sum,
    /// The least number, or the least at each place of an array.
    Least,
    /// The elements of all the arrays.
    Concatenation,
    /// The elements of all the arrays, each once.
    Union,
    /// One element for each key, in the order of the keys, as from `MGET`.
    InKeyOrder,
    /// The same names from each node, with the sums of their numbers, as from `PUBSUB NUMSUB`.
    SumByName,
    /// Log entries whose second part is their time, the newest first, as from `SLOWLOG GET`. The
    /// argument behind the subcommand says how many are kept.
    Newest,
}

/// How many entries `SLOWLOG GET` gives without a count.
const DEFAULT_LOG_ENTRIES: i64 = 10;

impl Merge {
    /// Whether one reply that is neither an error nor null is enough.
    pub(crate) fn takes_any(self) -> bool {
        self == Self::Any
    }

    /// Merges the successful replies to the parts of `request`. `groups` is what
    /// [`Request::split`] was given, and is empty for a request that was sent whole.
    pub(crate) fn apply(
        self,
        request: &Request,
        replies: &[Frame<'_>],
        groups: &[Vec<usize>],
    ) -> Result<OwnedFrame> {
        compose(|output| match self {
            Self::Same => copy(*replies.first()?, output),
            Self::Any => {
                copy(*replies.iter().find(|reply| !reply.is_null()).or(replies.first())?, output)
            }
            Self::Sum => {
                encoder(output).integer(sum(replies.iter().copied())?);
                Some(())
            }
            Self::Least => least(replies, output),
            Self::Concatenation => list(&arrays(replies)?.concat(), output),
            Self::Union => {
                let (mut all, mut seen) = (arrays(replies)?.concat(), HashSet::new());
                all.retain(|element| seen.insert(element.wire_bytes()));
                list(&all, output)
            }
            Self::InKeyOrder => in_key_order(replies, groups, output),
            Self::SumByName => sum_by_name(replies, output),
            Self::Newest => newest(request, replies, output),
        })
    }
}

/// Decodes the reply that `write` writes. `write` gives `None` if a reply that it works from does
/// not have the form that the command promises.
pub(crate) fn compose(write: impl FnOnce(&mut BytesMut) -> Option<()>) -> Result<OwnedFrame> {
    let mut bytes = BytesMut::new();
    decode(write(&mut bytes).map(|()| bytes))
}

/// Not generic, so that the decoder is compiled once. The parts have passed the client's limits.
fn decode(bytes: Option<BytesMut>) -> Result<OwnedFrame> {
    let reply =
        bytes.and_then(|mut it| Decoder::with_limits(UNLIMITED).decode_owned(&mut it).ok()?);
    reply.ok_or_else(|| Error::mismatch("a reply does not have the form that its command promises"))
}

fn least(replies: &[Frame<'_>], output: &mut BytesMut) -> Option<()> {
    // `None` is less than any number, so a reply of another type fails the merge.
    let Some(arrays) = arrays(replies) else {
        encoder(output).integer(replies.iter().map(|reply| reply.as_integer()).min()??);
        return Some(());
    };
    let len = arrays.first()?.len();
    encoder(output).array(len);
    for place in 0..len {
        encoder(output).integer(arrays.iter().map(|array| array.get(place)?.as_integer()).min()??);
    }
    Some(())
}

fn in_key_order(replies: &[Frame<'_>], groups: &[Vec<usize>], output: &mut BytesMut) -> Option<()> {
    let arrays = arrays(replies)?;
    if groups.is_empty() {
        return list(&arrays.concat(), output);
    }
    let mut values = vec![None; groups.iter().map(Vec::len).sum()];
    for (group, array) in groups.iter().zip(arrays) {
        for (&key, value) in group.iter().zip(array) {
            *values.get_mut(key)? = Some(value);
        }
    }
    list(&values.into_iter().collect::<Option<Vec<_>>>()?, output)
}

/// Every node answers for the same names in the same order, so they are added up by place.
fn sum_by_name(replies: &[Frame<'_>], output: &mut BytesMut) -> Option<()> {
    let arrays = arrays(replies)?;
    let first = arrays.first()?;
    match replies.first()?.kind() {
        Kind::Map(_) => encoder(output).map(first.len() / 2),
        _ => encoder(output).array(first.len()),
    }
    for (place, &name) in first.iter().enumerate().step_by(2) {
        let counts = arrays.iter().map(|array| match array.get(place..place + 2)? {
            &[its_name, count] if its_name.as_bytes() == name.as_bytes() => Some(count),
            _ => None,
        });
        let total = sum(counts.collect::<Option<Vec<_>>>()?)?;
        copy(name, output)?;
        encoder(output).integer(total);
    }
    Some(())
}

fn newest(request: &Request, replies: &[Frame<'_>], output: &mut BytesMut) -> Option<()> {
    let mut entries = arrays(replies)?.concat();
    // The sort is stable, which keeps a node's own order within one second.
    entries.sort_by_cached_key(|entry| {
        Reverse(entry.elements().and_then(|mut parts| parts.nth(1)?.as_integer()))
    });
    let count = request.arguments().nth(2).map_or(Some(DEFAULT_LOG_ENTRIES), number)?;
    // A count of -1 asks for all.
    entries.truncate(count.try_into().unwrap_or(usize::MAX));
    list(&entries, output)
}

fn sum<'a>(numbers: impl IntoIterator<Item = Frame<'a>>) -> Option<i64> {
    numbers.into_iter().try_fold(0_i64, |sum, number| sum.checked_add(number.as_integer()?))
}

fn arrays<'a>(replies: &[Frame<'a>]) -> Option<Vec<Vec<Frame<'a>>>> {
    replies.iter().map(|reply| reply.elements().map(Vec::from_iter)).collect()
}

fn list(elements: &[Frame<'_>], output: &mut BytesMut) -> Option<()> {
    encoder(output).array(elements.len());
    elements.iter().try_for_each(|&element| copy(element, output))
}

fn copy(frame: Frame<'_>, output: &mut BytesMut) -> Option<()> {
    output.extend_from_slice(frame.wire_bytes());
    Some(())
}

fn encoder(output: &mut BytesMut) -> Encoder<'_, BytesMut> {
    Encoder::new(output, Protocol::Resp3)
}
