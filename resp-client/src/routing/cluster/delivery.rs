//! Gets requests to their nodes, through redirections and failovers.
//!
//! Each node's share goes out in one piece and in order. The shares travel independently, and so
//! does what comes back from each to be sent again: nothing waits for another node.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use resp_codec::OwnedFrame;

use super::map::Member;
use super::{Cluster, Slot};
use crate::Result;
use crate::connection::Replies;
use crate::race::Race;
use crate::request::Request;
use crate::routing::retry::{Retry, Setback};

static ASKING: LazyLock<Request> = LazyLock::new(|| Request::of("ASKING"));

/// Where a request goes next.
pub(crate) enum Hop {
    /// Where the map says, which may be a replica.
    First,
    /// To the primary that the map has by then.
    Primary,
    Moved(Member),
    /// To the slot's next owner, behind `ASKING`.
    Asking(Member),
}

/// One command, or a whole transaction.
struct Parcel<'a> {
    requests: &'a [Request],
    slot: Option<Slot>,
    /// Where its replies belong.
    position: usize,
    hop: Hop,
}

impl Parcel<'_> {
    fn asking(&self) -> Option<&'static Request> {
        matches!(self.hop, Hop::Asking(_)).then(|| &*ASKING)
    }

    /// Within `MULTI`, blocking commands return at once.
    fn blocks(&self) -> bool {
        matches!(self.requests, [request] if request.blocks())
    }
}

enum Progress<'a> {
    Ready(Vec<Parcel<'a>>),
    /// With the node that was tried, if that is known.
    Tried(Vec<Parcel<'a>>, Option<Member>, Result<Replies>),
    GivenUp,
}

pub(super) struct Delivery<'a> {
    cluster: &'a Cluster,
    deadline: Instant,
    /// What picks among replicas, if they may be read.
    lot: Option<usize>,
    parcels: Vec<Parcel<'a>>,
    /// The latest reply to each request.
    replies: Vec<Option<Result<OwnedFrame>>>,
    under_way: Race<'a, (Progress<'a>, Retry<'a>)>,
}

impl<'a> Delivery<'a> {
    pub(super) fn new(cluster: &'a Cluster, deadline: Instant, lot: Option<usize>) -> Self {
        let (parcels, replies) = Default::default();
        Self { cluster, deadline, lot, parcels, replies, under_way: Race::new() }
    }

    /// Adds one command, or everything from `MULTI` to `EXEC`.
    pub(super) fn add(&mut self, requests: &'a [Request], slot: Option<Slot>) {
        let position = self.replies.len();
        self.parcels.push(Parcel { requests, slot, position, hop: Hop::First });
        self.replies.resize_with(position + requests.len(), || None);
    }

    /// One reply for each request. `first` is how an attempt ended that a lone command has had.
    pub(super) async fn run(mut self, first: Option<Result<OwnedFrame>>) -> Replies {
        let parcels = std::mem::take(&mut self.parcels);
        let progress = match first {
            Some(result) => Progress::Tried(parcels, None, result.map(|reply| vec![Ok(reply)])),
            None => Progress::Ready(parcels),
        };
        let mut next = Some((progress, Retry::new(&self.cluster.settings, self.deadline)));
        while let Some((progress, retry)) = next {
            match progress {
                Progress::Ready(parcels) => self.dispatch(parcels, &retry),
                Progress::Tried(parcels, node, result) => self.review(parcels, node, result, retry),
                Progress::GivenUp => {}
            }
            next = self.under_way.next().await;
        }
        self.replies.into_iter().flatten().collect()
    }

    fn dispatch(&mut self, parcels: Vec<Parcel<'a>>, retry: &Retry<'a>) {
        let (mut shares, mut unserved) = (HashMap::new(), None);
        for parcel in parcels {
            let member = match &parcel.hop {
                Hop::First => self.cluster.locate(parcel.slot, self.lot),
                Hop::Primary => self.cluster.locate(parcel.slot, None),
                Hop::Moved(member) | Hop::Asking(member) => Ok(member.clone()),
            };
            let (_, share) = match member {
                Ok(it) => shares.entry(Arc::as_ptr(&it.node)).or_insert((it, Vec::new())),
                Err(error) => {
                    unserved.get_or_insert((error, Vec::new())).1.push(parcel);
                    continue;
                }
            };
            share.push(parcel);
        }
        if let Some((error, parcels)) = unserved {
            self.review(parcels, None, Err(error), retry.clone());
        }
        for (member, share) in shares.into_values() {
            let (deadline, retry) = (self.deadline, retry.clone());
            self.under_way.push(async move {
                let mut requests = Vec::with_capacity(share.len());
                for parcel in &share {
                    requests.extend(parcel.asking().into_iter().chain(parcel.requests));
                }
                let blocks = share.iter().any(Parcel::blocks);
                let result = member.node.attempt_all(requests, blocks, deadline).await;
                (Progress::Tried(share, Some(member), result), retry)
            });
        }
    }

    /// Files the replies, and sends again what did not run or may run twice.
    fn review(
        &mut self,
        mut parcels: Vec<Parcel<'a>>,
        node: Option<Member>,
        result: Result<Replies>,
        mut retry: Retry<'a>,
    ) {
        let mut setback = Setback::Unavailable;
        match result {
            Ok(replies) => {
                let mut replies = replies.into_iter();
                parcels.retain_mut(|parcel| {
                    let skipped = usize::from(parcel.asking().is_some());
                    self.file(parcel, replies.by_ref().skip(skipped));
                    let hop = self.refusal(parcel).and_then(|text| {
                        self.cluster.heed(text, node.as_ref().map(|node| &node.address))
                    });
                    hop.map(|hop| parcel.hop = hop).is_some()
                });
            }
            Err(error) => parcels.retain_mut(|parcel| {
                self.file(parcel, std::iter::repeat_with(|| Err(error.clone())));
                parcel.hop = Hop::Primary;
                let repeatable = parcel.requests.iter().all(Request::is_repeatable);
                Setback::of_error(&error, repeatable).map(|found| setback = found).is_some()
            }),
        }
        if !parcels.is_empty() {
            self.under_way.push(async move {
                let again = retry.allows(Some(setback)).await;
                (if again { Progress::Ready(parcels) } else { Progress::GivenUp }, retry)
            });
        }
    }

    fn file(&mut self, parcel: &Parcel<'_>, replies: impl Iterator<Item = Result<OwnedFrame>>) {
        let places = &mut self.replies[parcel.position..][..parcel.requests.len()];
        for (place, reply) in places.iter_mut().zip(replies) {
            *place = Some(match place.take() {
                Some(earlier) => Retry::latest(earlier, reply),
                None => reply,
            });
        }
    }

    /// The first error, if nothing of the parcel ran.
    fn refusal(&self, parcel: &Parcel<'_>) -> Option<&[u8]> {
        fn error(reply: &Option<Result<OwnedFrame>>) -> Option<&[u8]> {
            reply.as_ref()?.as_ref().ok()?.frame().as_error()
        }
        match &self.replies[parcel.position..][..parcel.requests.len()] {
            [reply] => error(reply),
            // Without MULTI, the commands ran one by one.
            [multi, rest @ ..] if error(multi).is_none() && error(rest.last()?).is_some() => {
                rest.iter().find_map(error)
            }
            _ => None,
        }
    }
}
