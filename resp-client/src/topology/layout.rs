//! What a node says about the cluster, in `CLUSTER SLOTS` and `CLUSTER NODES`.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use resp_codec::Frame;

use super::Slot;
use crate::address::Address;

/// Slots in a row that one primary serves.
#[derive(Debug, PartialEq)]
pub(crate) struct SlotRange {
    pub(crate) slots: RangeInclusive<usize>,
    pub(crate) primary: Address,
    pub(crate) replicas: Vec<Address>,
}

impl SlotRange {
    pub(super) fn everything(primary: Address, replicas: Vec<Address>) -> Self {
        Self { slots: 0..=Slot::COUNT - 1, primary, replicas }
    }

    /// Puts each primary's ranges next to each other.
    pub(crate) fn by_primary(ranges: &[Self]) -> Vec<&Self> {
        Self::sorted(Vec::from_iter(ranges), |one, other| one.primary.cmp(&other.primary))
    }

    pub(crate) fn by_first_slot(ranges: Vec<&Self>) -> Vec<&Self> {
        Self::sorted(ranges, |one, other| one.slots.start().cmp(other.slots.start()))
    }

    /// A sort is slow to compile, so the orders share this one.
    fn sorted(mut ranges: Vec<&Self>, order: fn(&Self, &Self) -> Ordering) -> Vec<&Self> {
        ranges.sort_by(|one, other| order(one, other));
        ranges
    }
}

/// Reads the reply to `CLUSTER SLOTS`, which unlike `CLUSTER SHARDS` every version has.
pub(super) fn parse_slots(reply: Frame<'_>, asked: &Address) -> Vec<SlotRange> {
    let ranges = reply.elements().into_iter().flatten();
    ranges.take(Slot::COUNT).filter_map(|range| parse_range(range, asked)).collect()
}

fn parse_range(range: Frame<'_>, asked: &Address) -> Option<SlotRange> {
    let mut parts = range.elements()?;
    let mut slot = || Slot::new(parts.next()?.as_integer()?.try_into().ok()?).map(Slot::number);
    let slots = Some(slot()?..=slot()?).filter(|slots| !slots.is_empty())?;
    let mut nodes = parts.map(|node| {
        let mut parts = node.elements()?;
        let host = parts.next()?.as_str().unwrap_or_default();
        announced(host, parts.next()?.as_integer()?.try_into().ok()?, asked)
    });
    Some(SlotRange { slots, primary: nodes.next()??, replicas: nodes.flatten().collect() })
}

/// No host stands for that of the node that speaks, and `?` for a name that was never configured.
pub(super) fn announced(host: &str, port: u16, speaker: &Address) -> Option<Address> {
    match (host, speaker) {
        ("", Address::Tcp { host, .. }) => Some(Address::Tcp { host: host.clone(), port }),
        ("" | "?", _) => None,
        _ => Some(Address::Tcp { host: host.into(), port }),
    }
}

/// The reply to `CLUSTER NODES`, which alone tells of the slots that are on the move.
#[derive(Debug, PartialEq)]
pub(crate) struct NodeView {
    /// The speaker, as `layout` names it.
    pub(crate) myself: Address,
    /// It grows when the speaker takes slots over.
    pub(crate) epoch: u64,
    pub(crate) layout: Vec<SlotRange>,
    pub(crate) moves: BTreeMap<Slot, Move>,
}

/// The speaker's part in the move of a slot.
#[derive(Debug, PartialEq)]
pub(crate) enum Move {
    MigratingTo(Address),
    Importing,
}

/// One line of `CLUSTER NODES`.
pub(crate) struct Line<'a> {
    pub(crate) id: &'a str,
    pub(crate) ip: &'a str,
    pub(crate) port: u16,
    pub(crate) hostname: &'a str,
    pub(crate) flags: &'a str,
    pub(crate) primary: &'a str,
    pub(crate) epoch: u64,
    slots: &'a str,
}

impl<'a> Line<'a> {
    pub(crate) fn parse(line: &'a str) -> Option<Self> {
        let mut words = line.splitn(9, ' ');
        let (id, endpoint) = (words.next()?, words.next()?);
        let (flags, primary, epoch) = (words.next()?, words.next()?, words.nth(2)?.parse().ok()?);
        let (ip, port) = endpoint.split(['@', ',']).next()?.rsplit_once(':')?;
        let (port, hostname) = (port.parse().ok()?, endpoint.split(',').nth(1).unwrap_or_default());
        let slots = words.nth(1).unwrap_or_default();
        Some(Self { id, ip, port, hostname, flags, primary, epoch, slots })
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.split(',').any(|it| it == flag)
    }

    pub(crate) fn ranges(&self) -> impl Iterator<Item = RangeInclusive<usize>> {
        self.slots.split(' ').filter_map(|word| {
            let (first, last) = word.split_once('-').unwrap_or((word, word));
            Some(slot(first)?.number()..=slot(last)?.number()).filter(|slots| !slots.is_empty())
        })
    }

    /// Each slot and node in marks such as `[93->-id]`.
    fn moves(&self, arrow: &str) -> impl Iterator<Item = (Slot, &'a str)> {
        self.slots.split(' ').filter_map(move |word| {
            let (number, id) = word.strip_prefix('[')?.strip_suffix(']')?.split_once(arrow)?;
            Some((slot(number)?, id))
        })
    }
}

fn slot(number: &str) -> Option<Slot> {
    Slot::new(number.parse().ok()?)
}

impl NodeView {
    /// The view of a node that is taken to move no slot.
    pub(crate) fn at_rest(myself: &Address, layout: Vec<SlotRange>) -> Self {
        Self { myself: myself.clone(), epoch: 0, layout, moves: BTreeMap::new() }
    }

    pub(crate) fn parse(reply: Frame<'_>, asked: &Address) -> Option<Self> {
        let lines: Vec<_> = reply.as_str()?.lines().filter_map(Line::parse).collect();
        let myself = lines.iter().find(|line| line.has("myself"))?;
        let goes_by_name = matches!(asked, Address::Tcp { host, .. } if **host == *myself.hostname);
        let address = |line: &Line<'_>| match goes_by_name && !line.hostname.is_empty() {
            true => announced(line.hostname, line.port, asked),
            false => announced(line.ip, line.port, asked).filter(|_| !line.has("noaddr")),
        };
        let mut layout = Vec::new();
        for line in lines.iter().filter(|line| !line.slots.is_empty()) {
            let Some(primary) = address(line) else { continue };
            let replicas = lines.iter().filter(|it| it.primary == line.id && !it.has("fail"));
            let replicas: Vec<_> = replicas.filter_map(address).collect();
            layout.extend(line.ranges().take(Slot::COUNT - layout.len()).map(|slots| SlotRange {
                slots,
                primary: primary.clone(),
                replicas: replicas.clone(),
            }));
        }
        let by_id = |id| lines.iter().find(|line| line.id == id).and_then(address);
        let mut view = Self { epoch: myself.epoch, ..Self::at_rest(&address(myself)?, layout) };
        for (slot, id) in myself.moves("->-") {
            view.moves.extend(by_id(id).map(|target| (slot, Move::MigratingTo(target))));
        }
        for (slot, _) in myself.moves("-<-") {
            view.moves.insert(slot, Move::Importing);
        }
        Some(view)
    }
}

#[cfg(test)]
mod tests {
    use resp_codec::Decoder;

    use super::*;

    fn at(host: &str, port: u16) -> Address {
        Address::Tcp { host: host.into(), port }
    }

    #[test]
    fn a_layout_keeps_only_what_can_be_used() {
        let reply =
            "*4  *4 :0 :9 *2 _ :1 *2 +? :2  *3 :9 :16384 *2 +a :3  *3 :9 :8 *2 +a :3  *2 :1 :2 ";
        let reply = reply.replace("  ", " ").replace(' ', "\r\n");
        let mut decoder = Decoder::new();
        let reply = decoder.decode(reply.as_bytes()).unwrap().unwrap();
        let expected = SlotRange { slots: 0..=9, primary: at("speaker", 1), replicas: Vec::new() };
        assert_eq!(parse_slots(reply, &at("speaker", 7000)), [expected]);
    }

    #[test]
    fn a_nodes_view_has_its_moves_and_the_kind_of_host_that_it_was_asked_by() {
        let text = "a 10.0.0.1:1@11,one,shard-id=x myself,master - 0 0 7 connected 0-8 [3->-b] [9-<-b]\n\
                    b 10.0.0.2:2@12,two master - 0 1 2 connected 9\n\
                    c 10.0.0.3:3@13 slave b 0 1 2 connected\n\
                    d 10.0.0.4:4@14 slave,fail b 0 1 2 disconnected\n\
                    nonsense\n";
        let reply = format!("${}\r\n{text}\r\n", text.len());
        for [one, two] in [["10.0.0.1", "10.0.0.2"], ["one", "two"]] {
            let mut decoder = Decoder::new();
            let reply = decoder.decode(reply.as_bytes()).unwrap().unwrap();
            let expected = NodeView {
                myself: at(one, 1),
                epoch: 7,
                layout: vec![
                    SlotRange { slots: 0..=8, primary: at(one, 1), replicas: Vec::new() },
                    SlotRange {
                        slots: 9..=9,
                        primary: at(two, 2),
                        replicas: vec![at("10.0.0.3", 3)],
                    },
                ],
                moves: BTreeMap::from([
                    (Slot::new(3).unwrap(), Move::MigratingTo(at(two, 2))),
                    (Slot::new(9).unwrap(), Move::Importing),
                ]),
            };
            assert_eq!(NodeView::parse(reply, &at(one, 1)), Some(expected));
        }
    }
}
