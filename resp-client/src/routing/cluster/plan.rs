//! One command as parts that each have one node, and their replies as one.
//!
//! What is split or sent everywhere, and how the replies add up, follows the tips in `COMMAND`.

use std::collections::BTreeMap;
use std::slice;

use bytes::BytesMut;
use resp_codec::{Decoder, Encoder, Frame, OwnedFrame, Protocol};

use super::delivery::Delivery;
use super::scan::Walk;
use super::{Cluster, Slot, Span, only};
use crate::command::batch::outcome_of_all;
use crate::request::Request;
use crate::{Each, Error, Result};

pub(super) enum Plan<'a> {
    Whole(&'a Request, Option<Slot>),
    /// By slot, since a node takes no keys of two slots even if it serves both.
    Split(Vec<(Slot, Request)>, Merge),
    /// To each of these slots' primaries.
    Everywhere(&'a Request, Vec<Slot>, Merge),
    Scan(Box<Walk>),
}

pub(super) enum Merge {
    /// All must succeed, and say the same.
    Same,
    /// The first that is neither an error nor null.
    Any,
    Sum,
    /// The least number, or the least at each place of an array.
    Least,
    Concatenation,
    /// For each key, the slot whose part has its value.
    ByKey(Vec<Slot>),
}

impl<'a> Plan<'a> {
    pub(super) fn new(request: &'a Request, cluster: &Cluster) -> Result<Self> {
        let span = Span::of(request);
        if let Span::One(slot) = span {
            return Ok(Self::Whole(request, Some(slot)));
        }
        // No subcommand is longer than this, and another argument may be huge.
        let mut words = request.arguments().map(|it| it[..it.len().min(16)].to_ascii_uppercase());
        let [name, second] = [(); 2].map(|()| words.next().unwrap_or_default());
        if span != Span::None {
            return match &*name {
                b"MGET" => Ok(split(
                    request,
                    1,
                    Merge::ByKey(request.arguments().skip(1).map(Slot::of).collect()),
                )),
                b"DEL" | b"UNLINK" | b"EXISTS" | b"TOUCH" => Ok(split(request, 1, Merge::Sum)),
                b"MSET" => Ok(split(request, 2, Merge::Same)),
                _ => span.single().map(|slot| Self::Whole(request, slot)),
            };
        }
        let merge = match (&*name, &*second) {
            (b"SCAN", _) => {
                return Walk::new(request, &cluster.map()).map(Box::new).map(Self::Scan);
            }
            (b"FLUSHALL" | b"FLUSHDB", _)
            | (b"SCRIPT", b"LOAD" | b"FLUSH")
            | (b"FUNCTION", b"LOAD" | b"DELETE" | b"FLUSH" | b"RESTORE") => Merge::Same,
            (b"RANDOMKEY", _) | (b"SCRIPT" | b"FUNCTION", b"KILL") => Merge::Any,
            (b"DBSIZE", _) => Merge::Sum,
            (b"WAIT" | b"WAITAOF", _) | (b"SCRIPT", b"EXISTS") => Merge::Least,
            (b"KEYS", _) => Merge::Concatenation,
            (b"CONFIG", b"SET" | b"RESETSTAT" | b"REWRITE")
            | (b"ACL", b"SETUSER" | b"DELUSER" | b"LOAD" | b"SAVE") => {
                let advice = "it would change one node alone; connect to each with a redis:// URL";
                return Err(Error::invalid(advice));
            }
            _ => return Ok(Self::Whole(request, None)),
        };
        let mut slots: Vec<_> = cluster.map().primaries().into_values().collect();
        // So that RANDOMKEY favours no node.
        fastrand::shuffle(&mut slots);
        Ok(Self::Everywhere(request, slots, merge))
    }

    pub(super) fn load<'d>(&'d self, delivery: &mut Delivery<'d>) {
        let mut add = |request, slot| delivery.add(slice::from_ref(request), slot);
        match self {
            Self::Whole(request, slot) => add(*request, *slot),
            Self::Split(parts, _) => parts.iter().for_each(|(slot, part)| add(part, Some(*slot))),
            Self::Everywhere(request, slots, _) => {
                slots.iter().for_each(|slot| add(request, Some(*slot)));
            }
            Self::Scan(walk) => add(&walk.request, Some(walk.slot)),
        }
    }

    /// Takes the replies to its parts, and gives the command's.
    pub(super) fn merge(
        &self,
        replies: &mut impl Iterator<Item = Result<OwnedFrame>>,
        cluster: &Cluster,
    ) -> Result<OwnedFrame> {
        let (slots, merge) = match self {
            Self::Whole(..) => return only(replies),
            Self::Scan(walk) => return walk.page(only(replies)?, &cluster.map()),
            Self::Split(parts, merge) => (parts.iter().map(|(slot, _)| *slot).collect(), merge),
            Self::Everywhere(_, slots, merge) => (slots.clone(), merge),
        };
        let parts: Vec<_> = replies.take(slots.len()).collect();
        let is_found = |it: &&OwnedFrame| !it.frame().is_null() && it.frame().as_error().is_none();
        if let (Merge::Any, Some(found)) = (merge, parts.iter().flatten().find(is_found)) {
            return Ok(found.clone());
        }
        let frames = parts.iter().map(|part| {
            let frame = part.as_ref().map_err(Error::clone)?.frame();
            frame.as_error().map_or(Ok(frame), |text| Err(Error::server(text)))
        });
        let frames: Result<Vec<_>> = frames.collect();
        let frames = frames.map_err(|error| error.with_outcome(outcome_of_all(&parts)))?;
        compose(|output| merge.write(&frames, &slots, output))
    }
}

/// Splits a command whose arguments come in groups of `width`, each led by a key.
fn split<'a>(request: &Request, width: usize, merge: Merge) -> Plan<'a> {
    let arguments: Vec<_> = request.arguments().skip(1).collect();
    let mut shares = BTreeMap::<_, Vec<&[u8]>>::new();
    for group in arguments.chunks(width) {
        shares.entry(Slot::of(group[0])).or_default().extend(group);
    }
    let part = |(slot, share)| (slot, request.reworded((request.name(), Each(share))));
    Plan::Split(shares.into_iter().map(part).collect(), merge)
}

impl Merge {
    /// `None` if a part does not have the form that the command promises.
    fn write(&self, parts: &[Frame<'_>], slots: &[Slot], output: &mut BytesMut) -> Option<()> {
        let arrays = || parts.iter().map(|part| part.elements()).collect::<Option<Vec<_>>>();
        let numbers = || parts.iter().map(|part| part.as_integer());
        match self {
            Self::Same | Self::Any => output.extend_from_slice(parts.first()?.wire_bytes()),
            Self::Sum => {
                let sum = numbers().try_fold(0_i64, |sum, number| sum.checked_add(number?))?;
                encoder(output).integer(sum);
            }
            Self::Least => match arrays() {
                None => encoder(output).integer(numbers().min()??),
                Some(mut arrays) => {
                    let len = arrays.first()?.len();
                    encoder(output).array(len);
                    for _ in 0..len {
                        let column = arrays.iter_mut().map(|array| array.next()?.as_integer());
                        encoder(output).integer(column.min()??);
                    }
                }
            },
            Self::Concatenation => {
                let arrays = arrays()?;
                encoder(output).array(arrays.iter().map(ExactSizeIterator::len).sum());
                arrays
                    .into_iter()
                    .flatten()
                    .for_each(|it| output.extend_from_slice(it.wire_bytes()));
            }
            Self::ByKey(keys) => {
                let mut arrays = arrays()?;
                encoder(output).array(keys.len());
                for slot in keys {
                    let value = arrays.get_mut(slots.binary_search(slot).ok()?)?.next()?;
                    output.extend_from_slice(value.wire_bytes());
                }
            }
        }
        Some(())
    }
}

pub(super) fn encoder(output: &mut BytesMut) -> Encoder<'_, BytesMut> {
    Encoder::new(output, Protocol::Resp3)
}

/// The reply that `write` writes. Its parts have passed the client's limits already.
pub(super) fn compose(write: impl FnOnce(&mut BytesMut) -> Option<()>) -> Result<OwnedFrame> {
    let mut bytes = BytesMut::new();
    let mut decoder = Decoder::with_limits(resp_codec::Limits::replies().max_bulk_len(usize::MAX));
    let reply = write(&mut bytes).and_then(|()| decoder.decode_owned(&mut bytes).ok()?);
    reply.ok_or_else(|| Error::mismatch("the replies of the cluster's nodes cannot be merged"))
}
