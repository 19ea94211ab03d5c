//! Finding the nearest members.

use super::{Given, check_effort, dimension_mismatch, projection_mismatch};
use crate::commands::Reply;
use crate::commands::prelude::*;
use crate::types::vector_set::filter::Filter;
use crate::types::vector_set::{Neighbour, VectorSet};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("vsim", vsim), Command::new("vlinks", vlinks)];

struct Options<'a> {
    count: usize,
    /// `EPSILON`: the most by which a score may be under 1.
    epsilon: f64,
    filter: Option<Filter<'a>>,
    with_scores: bool,
    with_attributes: bool,
}

impl<'a> Options<'a> {
    const USUAL: Self =
        Self { count: 10, epsilon: 1.0, filter: None, with_scores: false, with_attributes: false };

    fn parse(mut args: Args<'a>) -> Outcome<Self> {
        let positive = |text: &[u8], name: &str| {
            text.int_within_or(1..=i64::MAX, format!("ERR invalid {name}").into())
        };
        let mut options = Self::USUAL;
        while let Some(option) = args.keyword() {
            match (&*option, args.len()) {
                ("WITHSCORES", _) => options.with_scores = true,
                ("WITHATTRIBS", _) => options.with_attributes = true,
                ("COUNT", 1..) => options.count = positive(args.next()?, "COUNT")? as usize,
                ("EPSILON", 1..) => {
                    let epsilon =
                        args.next()?.double(Compat::default()).ok().filter(|&it| it > 0.0);
                    options.epsilon = epsilon.ok_or(Error::new("ERR invalid EPSILON"))?;
                }
                ("FILTER", 1..) => {
                    let near = |rest| {
                        Error::quoting("ERR syntax error in FILTER expression near: ", rest, "")
                    };
                    options.filter = Some(Filter::parse(args.next()?).map_err(near)?);
                }
                // These say how Redis is to search. Here the result is always the true one.
                ("TRUTH" | "NOTHREAD", _) => {}
                ("EF", 1..) => check_effort(&mut args)?,
                ("FILTER-EF", 1..) => _ = positive(args.next()?, "FILTER-EF")?,
                _ => return Err(Error::new("ERR syntax error in VSIM command")),
            }
        }
        Ok(options)
    }

    fn write(&self, found: &[Neighbour], set: &VectorSet, reply: &mut Reply) -> Outcome {
        let details = usize::from(self.with_scores) + usize::from(self.with_attributes);
        if details > 0 && reply.is_resp3() {
            reply.map(found.len());
        } else {
            reply.array(found.len() * (1 + details));
        }
        for neighbour in found {
            reply.put(neighbour.name);
            if details == 2 && reply.is_resp3() {
                reply.array(2);
            }
            if self.with_scores {
                reply.put(neighbour.score());
            }
            if self.with_attributes {
                reply.put(set.members()[neighbour.position].attributes.as_deref());
            }
        }
        Ok(())
    }
}

fn vsim(call: &mut Call, mut args: Args) -> Outcome {
    let Some(set) = call.db.read::<VectorSet>(args.next()?)? else {
        return call.reply.list([""; 0]);
    };
    let query = set.shape().quantization.encode(&query(set, &mut args)?);
    let options = Options::parse(args)?;
    let found = set.nearest(query.borrowed(), options.count, |found| {
        let attributes = set.members()[found.position].attributes.as_deref();
        let passes = |filter: &Filter| attributes.is_some_and(|text| filter.admits(text));
        1.0 - found.score() <= options.epsilon && options.filter.as_ref().is_none_or(passes)
    });
    options.write(&found, set, call.reply)
}

/// The vector to search for, in the set's own dimensions.
fn query(set: &VectorSet, args: &mut Args) -> Outcome<Vec<f32>> {
    if args.flag("ELE") {
        let position =
            set.position(args.next()?).ok_or(Error::new("ERR element not found in set"))?;
        return Ok(set.decoded(position));
    }
    let (Given { parts, .. }, shape) = (Given::parse(args)?, set.shape());
    match &shape.projection {
        _ if parts.len() == shape.dimensions => Ok(parts),
        Some(projection) if parts.len() == projection.input_dimensions => {
            Ok(projection.apply(&parts))
        }
        Some(projection) => Err(projection_mismatch(parts.len(), projection.input_dimensions)),
        None => Err(dimension_mismatch(parts.len(), shape.dimensions)),
    }
}

/// There is no graph, so it gives one layer with the member's true neighbours.
fn vlinks(call: &mut Call, mut args: Args) -> Outcome {
    let ([key, name], with_scores) = (args.take()?, args.flag("WITHSCORES"));
    args.end().map_err(|_| call.wrong_arity())?;
    let Some(set) = call.db.read::<VectorSet>(key)? else { return call.reply.null() };
    let Some(own) = set.position(name) else { return call.reply.null() };
    let found = set.nearest(set.vector(own), set.shape().links, |found| found.position != own);
    call.reply.array(1);
    Options { with_scores, ..Options::USUAL }.write(&found, set, call.reply)
}
