//! Reading members by their names, and a set's measures.

use std::ops::{Bound, RangeBounds};

use fastrand::Rng;

use crate::commands::prelude::*;
use crate::commands::sample::{Sampled, random_members};
use crate::types::Collection;
use crate::types::vector_set::{Quantization, VectorSet};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("vcard", vcard),
    Command::new("vdim", vdim),
    Command::new("vinfo", vinfo),
    Command::new("vismember", vismember),
    Command::new("vgetattr", vgetattr),
    Command::new("vemb", vemb),
    Command::new("vrange", vrange),
    Command::new("vrandmember", vrandmember),
];

fn vcard(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.send(call.db.read::<VectorSet>(args.next()?)?.map_or(0, VectorSet::len))
}

fn vdim(call: &mut Call, mut args: Args) -> Outcome {
    let set = call.db.read::<VectorSet>(args.next()?)?;
    call.reply.send(set.ok_or(Error::new("ERR key does not exist"))?.shape().dimensions)
}

fn vinfo(call: &mut Call, mut args: Args) -> Outcome {
    let Some(set) = call.db.read::<VectorSet>(args.next()?)? else {
        return call.reply.null_array();
    };
    let shape = set.shape();
    let numbers = [
        ("hnsw-m", shape.links),
        ("vector-dim", shape.dimensions),
        ("projection-input-dim", shape.projection.as_ref().map_or(0, |it| it.input_dimensions)),
        ("size", set.len()),
        ("max-level", 0),
        ("attributes-count", set.with_attributes()),
        // Sets are not numbered here, but clients expect the field.
        ("vset-uid", 0),
        ("hnsw-max-node-uid", set.ever_added() as usize),
    ];
    call.reply.map(1 + numbers.len());
    call.reply.status("quant-type")?;
    call.reply.status(shape.quantization.name())?;
    numbers
        .into_iter()
        .try_for_each(|(name, number)| call.reply.status(name).and(call.reply.send(number)))
}

/// The set and the position of the member that the next two arguments name.
fn find<'a>(
    db: &'a mut crate::keyspace::Keyspace,
    [key, name]: [&'a [u8]; 2],
) -> Outcome<Option<(&'a VectorSet, usize)>> {
    Ok(db.read::<VectorSet>(key)?.and_then(|set| Some((set, set.position(name)?))))
}

fn vismember(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.boolean(find(call.db, args.take()?)?.is_some())
}

fn vgetattr(call: &mut Call, mut args: Args) -> Outcome {
    let found = find(call.db, args.take()?)?;
    call.reply.send(found.and_then(|(set, position)| set.members()[position].attributes.as_deref()))
}

fn vemb(call: &mut Call, mut args: Args) -> Outcome {
    let (member, is_raw) = (args.take()?, !args.is_empty());
    if !args.rest().iter().all(|option| option.eq_ignore_ascii_case(b"RAW")) {
        return Err(Error::new("ERR invalid option"));
    }
    let Some((set, position)) = find(call.db, member)? else { return call.reply.null() };
    if !is_raw {
        return call.reply.list(set.decoded(position).into_iter().map(f64::from));
    }
    let (vector, quantization) = (set.vector(position), set.shape().quantization);
    let has_range = quantization == Quantization::Int8;
    call.reply.array(3 + usize::from(has_range));
    call.reply.status(quantization.name())?;
    call.reply.put(vector.code);
    call.reply.put(f64::from(vector.scale.length));
    if has_range {
        call.reply.put(f64::from(vector.scale.range));
    }
    Ok(())
}

fn vrange(call: &mut Call, mut args: Args) -> Outcome {
    let [key, start, end] = args.take()?;
    if args.len() > 1 {
        return Err(call.wrong_arity());
    }
    let count = args.optional().map(|count| count.int_or(Error::new("ERR invalid COUNT value")));
    let count = usize::try_from(count.transpose()?.unwrap_or(-1)).unwrap_or(usize::MAX);
    let (from, to) = (bound(start, "start")?, bound(end, "end")?);
    if start == b"+" || end == b"-" {
        return Err(Error::new("ERR '-' can only be used as first argument, '+' only as second"));
    }
    let names = call.db.read::<VectorSet>(key)?.into_iter().flat_map(|set| set.names_from(from));
    call.reply.put_all(
        names
            .take_while(|name| RangeBounds::<&[u8]>::contains(&(Bound::Unbounded, to), name))
            .take(count),
    );
    Ok(())
}

fn bound<'a>(text: &'a [u8], which: &str) -> Outcome<Bound<&'a [u8]>> {
    match text {
        b"-" | b"+" => Ok(Bound::Unbounded),
        [b'[', name @ ..] if !name.is_empty() => Ok(Bound::Included(name)),
        [b'(', name @ ..] if !name.is_empty() => Ok(Bound::Excluded(name)),
        _ => Err(format!("ERR invalid {which} range format").into()),
    }
}

fn vrandmember(call: &mut Call, args: Args) -> Outcome {
    match args.rest() {
        [_] => {}
        [_, b"0"] => return call.reply.list([""; 0]),
        [_, count] => _ = count.int_or(Error::new("ERR COUNT value is not an integer"))?,
        _ => return Err(call.wrong_arity()),
    }
    random_members::<VectorSet>(call, args)
}

impl Sampled for VectorSet {
    const DETAIL_OPTION: Option<&str> = None;

    type Detail<'a> = bool;

    fn members(&self) -> impl Iterator<Item = (Element<'_>, bool)> {
        self.members().iter().map(|member| (Element::Bytes(&member.name), false))
    }

    fn draw(&self, rng: &mut Rng) -> Option<(Element<'_>, bool)> {
        rng.choice(self.members()).map(|member| (Element::Bytes(&member.name), false))
    }

    fn is_packed(&self) -> bool {
        false
    }
}
