//! Reading one set.

use crate::commands::Reply;
use crate::commands::prelude::*;
use crate::commands::sample::{Sampled, random_members};
use crate::commands::scan::Scan;
use crate::types::Collection;
use crate::types::set::Set;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("scard", scard),
    Command::new("sismember", sismember),
    Command::new("smismember", smismember),
    Command::new("smembers", smembers),
    Command::new("srandmember", random_members::<Set>),
    Command::new("sscan", sscan),
];

/// A missing set is written as an empty one.
pub(super) fn write_members(reply: &mut Reply, set: Option<&Set>) -> Outcome {
    reply.set(set.map_or(0, Set::len));
    set.into_iter().flat_map(Set::iter).for_each(|member| reply.put(member));
    Ok(())
}

fn has(set: Option<&Set>, member: &[u8]) -> bool {
    set.is_some_and(|set| set.contains(Element::Bytes(member)))
}

fn scard(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.send(call.db.read(args.next()?)?.map_or(0, Set::len))
}

fn sismember(call: &mut Call, mut args: Args) -> Outcome {
    let [key, member] = args.take()?;
    call.reply.send(has(call.db.read(key)?, member))
}

fn smismember(call: &mut Call, mut args: Args) -> Outcome {
    let set = call.db.read(args.next()?)?;
    call.reply.list(args.rest().iter().map(|member| has(set, member)))
}

fn smembers(call: &mut Call, mut args: Args) -> Outcome {
    write_members(call.reply, call.db.read(args.next()?)?)
}

fn sscan(call: &mut Call, mut args: Args) -> Outcome {
    let (key, mut scan) = (args.next()?, Scan::new(call, args.next()?)?);
    let (cursor, mut members) = match call.db.read::<Set>(key)? {
        Some(set) => {
            scan.read_options(args, |_, _| Ok(false))?;
            scan.collect(|cursor, members| set.scan(cursor, |member| members.push(member)))
        }
        None => (0, Vec::new()),
    };
    members.retain(|member| scan.matches(&member.text()));
    Scan::start_reply(call.reply, cursor);
    call.reply.list(members)
}

impl Sampled for Set {
    const DETAIL_OPTION: Option<&str> = None;

    type Detail<'a> = Option<Element<'a>>;

    fn members(&self) -> impl Iterator<Item = (Element<'_>, Self::Detail<'_>)> {
        self.iter().map(|member| (member, None))
    }

    fn draw(&self, rng: &mut fastrand::Rng) -> Option<(Element<'_>, Self::Detail<'_>)> {
        Some((self.random(rng), None))
    }

    fn is_packed(&self) -> bool {
        matches!(self, Self::Packed(_))
    }
}
