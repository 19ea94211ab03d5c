//! What a filter says of itself.

use super::NOT_FOUND;
use crate::commands::prelude::*;
use crate::structures::heap::Samples;
use crate::types::bloom::Bloom;
use crate::types::{Collection, number};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("bf.card", card),
    Command::new("bf.info", info),
    Command::new("bf.debug", debug),
];

fn card(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.send(call.db.read::<Bloom>(args.next()?)?.map_or(0, Bloom::len))
}

fn info(call: &mut Call, mut args: Args) -> Outcome {
    if args.len() > 2 {
        return Err(call.wrong_arity());
    }
    let filter = call.db.read::<Bloom>(args.next()?)?.ok_or(NOT_FOUND)?;
    let (layers, growth) = (filter.layers(), filter.growth());
    let mut facts = vec![
        ("CAPACITY", "Capacity", Some(layers.iter().map(|layer| layer.capacity).sum())),
        ("SIZE", "Size", Some(filter.heap_bytes(Samples::ALL) as u64)),
        ("FILTERS", "Number of filters", Some(layers.len() as u64)),
        ("ITEMS", "Number of items inserted", Some(filter.len() as u64)),
        ("EXPANSION", "Expansion rate", growth.is_allowed.then_some(growth.expansion.into())),
    ];
    if let Some(wanted) = args.keyword() {
        facts.retain(|(option, ..)| *option == &*wanted);
        let &(.., value) = facts.first().ok_or(Error::new("Invalid information value"))?;
        if !call.reply.is_resp3() {
            return call.reply.list([value]);
        }
    }
    call.reply.map(facts.len());
    for (_, name, value) in facts {
        call.reply.status(name)?;
        call.reply.put(value);
    }
    Ok(())
}

fn debug(call: &mut Call, args: Args) -> Outcome {
    let &[key] = args.rest() else { return Err(call.wrong_arity()) };
    let filter = call.db.read::<Bloom>(key)?.ok_or(NOT_FOUND)?;
    let layers = filter.layers().iter().map(|layer| {
        format!(
            "bytes:{} bits:{} hashes:{} hashwidth:64 capacity:{} size:{} ratio:{}",
            layer.bits.len(),
            layer.bit_count(),
            layer.hashes,
            layer.capacity,
            layer.len,
            number::significant_digits(layer.error_rate, 6),
        )
    });
    call.reply.put_all([format!("size:{}", filter.len())].into_iter().chain(layers));
    Ok(())
}
