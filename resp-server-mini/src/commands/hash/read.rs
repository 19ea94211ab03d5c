//! Reading a hash.

use crate::commands::prelude::*;
use crate::commands::sample::{Sampled, random_members};
use crate::commands::scan::Scan;
use crate::types::Collection;
use crate::types::hash::{Hash, Item};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("hget", hget),
    Command::new("hmget", hmget),
    Command::new("hexists", hexists),
    Command::new("hstrlen", hstrlen),
    Command::new("hlen", hlen),
    Command::new("hgetall", hgetall),
    Command::new("hkeys", |call, args| column(call, args, |item| item.name)),
    Command::new("hvals", |call, args| column(call, args, |item| item.value)),
    Command::new("hrandfield", random_members::<Hash>),
    Command::new("hscan", hscan),
];

#[inline]
pub(super) fn value<'a>(hash: Option<&'a Hash>, name: &[u8]) -> Option<Element<'a>> {
    Some(hash?.get(name)?.value)
}

fn hget(call: &mut Call, mut args: Args) -> Outcome {
    let [key, name] = args.take()?;
    call.reply.send(value(call.db.read(key)?, name))
}

fn hmget(call: &mut Call, mut args: Args) -> Outcome {
    let hash = call.db.read(args.next()?)?;
    call.reply.list(args.rest().iter().map(|name| value(hash, name)))
}

fn hexists(call: &mut Call, mut args: Args) -> Outcome {
    let [key, name] = args.take()?;
    call.reply.send(value(call.db.read(key)?, name).is_some())
}

fn hstrlen(call: &mut Call, mut args: Args) -> Outcome {
    let [key, name] = args.take()?;
    call.reply.send(value(call.db.read(key)?, name).map_or(0, |value| value.text().len()))
}

fn hlen(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.send(call.db.read(args.next()?)?.map_or(0, Hash::len))
}

fn hgetall(call: &mut Call, mut args: Args) -> Outcome {
    let hash = call.db.read(args.next()?)?;
    call.reply.map(hash.map_or(0, Hash::len));
    hash.into_iter().flat_map(Hash::iter).for_each(|item| {
        call.reply.put(item.name);
        call.reply.put(item.value);
    });
    Ok(())
}

fn column(call: &mut Call, mut args: Args, pick: impl Fn(Item) -> Element) -> Outcome {
    let hash = call.db.read(args.next()?)?;
    call.reply.array(hash.map_or(0, Hash::len));
    hash.into_iter().flat_map(Hash::iter).for_each(|item| call.reply.put(pick(item)));
    Ok(())
}

impl Sampled for Hash {
    const DETAIL_OPTION: Option<&str> = Some("WITHVALUES");

    type Detail<'a> = Element<'a>;

    fn members(&self) -> impl Iterator<Item = (Element<'_>, Element<'_>)> {
        self.iter().map(|item| (item.name, item.value))
    }

    fn draw(&self, rng: &mut fastrand::Rng) -> Option<(Element<'_>, Element<'_>)> {
        self.random(rng).map(|item| (item.name, item.value))
    }

    fn is_packed(&self) -> bool {
        !matches!(self, Self::Table(_))
    }
}

fn hscan(call: &mut Call, mut args: Args) -> Outcome {
    let (key, mut scan) = (args.next()?, Scan::new(call, args.next()?)?);
    let (spec, mut with_values) = (call.spec, true);
    let (mut cursor, mut items) = (0, Vec::new());
    if let Some(hash) = call.db.read::<Hash>(key)? {
        scan.read_options(args, |option, _| match option {
            "NOVALUES" if spec.has_option(option) => {
                with_values = false;
                Ok(true)
            }
            _ => Err(Error::SYNTAX),
        })?;
        (cursor, items) = scan.collect(|cursor, items| hash.scan(cursor, |item| items.push(item)));
    }
    items.retain(|item| scan.matches(&item.name.text()));
    Scan::start_reply(call.reply, cursor);
    call.reply.array(if with_values { 2 * items.len() } else { items.len() });
    for item in items {
        call.reply.put(item.name);
        if with_values {
            call.reply.put(item.value);
        }
    }
    Ok(())
}
