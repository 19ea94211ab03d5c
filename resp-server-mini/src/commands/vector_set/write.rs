//! Adding and removing members, and setting their attributes.

use super::{Given, check_effort, dimension_mismatch, projection_mismatch};
use crate::commands::prelude::*;
use crate::types::Collection;
use crate::types::vector_set::{LINKS, Projection, Quantization, Shape, VectorSet};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("vadd", vadd), Command::new("vrem", vrem), Command::new("vsetattr", vsetattr)];

fn vadd(call: &mut Call, mut args: Args) -> Outcome {
    let (key, given) = (args.next()?, Given::parse(&mut args)?);
    let name = args.optional().ok_or_else(|| call.wrong_arity())?;
    let (mut quantization, mut links, mut attributes) = (Quantization::Int8, 16, None);
    let mut inert = Vec::new();
    while let Some(option) = args.keyword() {
        match (&*option, args.len()) {
            // It has Redis look for the neighbours on another thread.
            ("CAS", _) => inert.push(call.request.len() - args.len() - 1),
            ("EF", 1..) => check_effort(&mut args)?,
            ("M", 1..) => {
                links = args.next()?.int_within_or(LINKS, Error::new("ERR invalid M"))? as usize
            }
            ("SETATTR", 1..) => attributes = args.optional(),
            ("NOQUANT", _) => quantization = Quantization::None,
            ("Q8", _) => quantization = Quantization::Int8,
            ("BIN", _) => quantization = Quantization::Binary,
            _ => return Err(Error::new("ERR invalid option after element")),
        }
    }
    call.db.touch(key);
    let mut set = call.db.write_or_create::<VectorSet>(key, call.encodings)?;
    if set.is_new() {
        let too_large = Error::new("ERR the projection would take more than 512 MiB");
        let projection =
            given.reduced_to.map(|to| Projection::new(given.parts.len(), to).ok_or(too_large));
        let (dimensions, projection) =
            (given.reduced_to.unwrap_or(given.parts.len()), projection.transpose()?);
        *set = VectorSet::with_shape(Shape { dimensions, quantization, links, projection });
    } else if quantization != set.shape().quantization {
        return Err(Error::new("ERR asked quantization mismatch with existing vector set"));
    } else if links != set.shape().links {
        return Err(Error::new("ERR asked M value mismatch with existing vector set"));
    }
    let vector = quantization.encode(&fitted(given, set.shape())?);
    let (position, is_new) = set.insert(name, vector.borrowed());
    if attributes.is_some() {
        set.set_attributes(position, attributes.filter(|text| is_new || !text.is_empty()));
    }
    set.changed("");
    drop(set);
    if !inert.is_empty() {
        // Redis 8.8.0 aborts when it meets `CAS` in an append-only file.
        let words = call.request.iter().enumerate();
        let kept = words.filter(|(at, _)| inert.binary_search(at).is_err());
        call.db.propagate(|effect| _ = effect.all(kept.map(|(_, word)| word)));
    }
    call.reply.boolean(is_new)
}

/// The vector to store.
fn fitted(Given { parts, reduced_to }: Given, shape: &Shape) -> Outcome<Vec<f32>> {
    let mismatch = dimension_mismatch(parts.len(), shape.dimensions);
    match (&shape.projection, reduced_to) {
        _ if reduced_to.unwrap_or(parts.len()) != shape.dimensions
            && shape.projection.is_some() =>
        {
            Err(mismatch)
        }
        (None, None) if parts.len() == shape.dimensions => Ok(parts),
        (None, Some(_)) if parts.len() == shape.dimensions => {
            Err(Error::new("ERR cannot add projection to existing set without projection"))
        }
        (Some(projection), Some(_)) if parts.len() == projection.input_dimensions => {
            Ok(projection.apply(&parts))
        }
        (Some(projection), Some(_)) => {
            Err(projection_mismatch(parts.len(), projection.input_dimensions))
        }
        _ => Err(mismatch),
    }
}

fn vrem(call: &mut Call, mut args: Args) -> Outcome {
    let [key, name] = args.take()?;
    call.db.touch(key);
    let Some(mut set) = call.db.write::<VectorSet>(key)? else { return call.reply.boolean(false) };
    if set.position(name).is_none() {
        return call.reply.boolean(false);
    } else if set.len() > 1 {
        set.remove(name);
        drop(set);
    } else {
        // A module's key goes without the `del` event that a writer would give.
        drop(set);
        call.db.quiet_slot(key).take();
    }
    call.db.count_change();
    call.reply.boolean(true)
}

fn vsetattr(call: &mut Call, mut args: Args) -> Outcome {
    let [key, name, attributes] = args.take()?;
    call.db.touch(key);
    let Some(mut set) = call.db.write::<VectorSet>(key)? else { return call.reply.boolean(false) };
    let Some(position) = set.position(name) else { return call.reply.boolean(false) };
    set.set_attributes(position, Some(attributes).filter(|text| !text.is_empty()));
    set.changed("");
    call.reply.boolean(true)
}
