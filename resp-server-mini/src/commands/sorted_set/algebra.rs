//! Unions, intersections and differences. An input may be a plain set, and a missing key is empty.

use super::write_scored;
use crate::commands::prelude::*;
use crate::commands::set::read_limit;
use crate::keyspace::Keyspace;
use crate::types::sorted_set::{self, Aggregate, Input, Scored, SortedSet};
use crate::types::{Collection, Entry, Kind};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("zunion", |call, args| show(call, args, Operation::Union)),
    Command::new("zinter", |call, args| show(call, args, Operation::Intersection)),
    Command::new("zdiff", |call, args| show(call, args, Operation::Difference)),
    Command::new("zunionstore", |call, args| store(call, args, Operation::Union)),
    Command::new("zinterstore", |call, args| store(call, args, Operation::Intersection)),
    Command::new("zdiffstore", |call, args| store(call, args, Operation::Difference)),
    Command::new("zintercard", zintercard),
];

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Union,
    Intersection,
    Difference,
}

/// Reads `numkeys key…` and looks the keys up. Redis does so before it reads the options.
fn read_inputs<'a>(db: &'a mut Keyspace, args: &mut Args, name: &str) -> Outcome<Vec<Input<'a>>> {
    let count = args.int()?;
    if count < 1 {
        return Err(format!("ERR at least 1 input key is needed for '{name}' command").into());
    }
    let input = |entry: &'a Entry| {
        let sorted = entry.collection().map(Input::Sorted);
        sorted.or_else(|| entry.collection().map(Input::Plain))
    };
    let keys = args.several(count as usize).ok_or(Error::SYNTAX)?;
    let inputs = db.read_all(keys, &[Kind::SortedSet, Kind::Set], input)?;
    Ok(inputs.into_iter().map(|input| input.unwrap_or(Input::Missing)).collect())
}

struct Query<'a> {
    operation: Operation,
    inputs: Vec<Input<'a>>,
    weights: Vec<f64>,
    aggregate: Aggregate,
    with_scores: bool,
}

impl<'a> Query<'a> {
    fn parse(
        operation: Operation,
        inputs: Vec<Input<'a>>,
        mut args: Args,
        stores: bool,
        (spec, compat): (&Spec, Compat),
    ) -> Outcome<Self> {
        const BAD_WEIGHT: Error = Error::new("ERR weight value is not a float");
        let mut weights = vec![1.0; inputs.len()];
        let (mut aggregate, mut with_scores) = (Aggregate::Sum, false);
        while let Some(option) = args.keyword() {
            match &*option {
                "WITHSCORES" if !stores => with_scores = true,
                "WEIGHTS" if operation != Operation::Difference => {
                    let given = args.several(inputs.len()).ok_or(Error::SYNTAX)?;
                    for (weight, given) in weights.iter_mut().zip(given) {
                        *weight = given.double(compat).map_err(|_| BAD_WEIGHT)?;
                    }
                }
                "AGGREGATE" if operation != Operation::Difference => {
                    aggregate = match args.keyword().as_deref() {
                        Some("SUM") => Aggregate::Sum,
                        Some("MIN") => Aggregate::Min,
                        Some("MAX") => Aggregate::Max,
                        Some("COUNT") if spec.has_option("COUNT") => Aggregate::Count,
                        _ => return Err(Error::SYNTAX),
                    };
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(Self { operation, inputs, weights, aggregate, with_scores })
    }

    fn run(&self, seed: u64) -> Vec<Scored<'a>> {
        let Self { inputs, weights, aggregate, .. } = self;
        match self.operation {
            Operation::Union => sorted_set::union(inputs, weights, *aggregate, seed),
            Operation::Intersection => sorted_set::intersection(inputs, weights, *aggregate),
            Operation::Difference => sorted_set::difference(inputs, seed),
        }
    }
}

fn show(call: &mut Call, mut args: Args, operation: Operation) -> Outcome {
    let inputs = read_inputs(call.db, &mut args, call.spec.name)?;
    let query = Query::parse(operation, inputs, args, false, (call.spec, call.encodings.compat))?;
    let scored = query.run(call.encodings.seed);
    write_scored(call.reply, scored.len(), scored, query.with_scores)
}

fn store(call: &mut Call, mut args: Args, operation: Operation) -> Outcome {
    let destination = args.next()?;
    let inputs = read_inputs(call.db, &mut args, call.spec.name)?;
    let query = Query::parse(operation, inputs, args, true, (call.spec, call.encodings.compat))?;
    let result = SortedSet::from_scored(query.run(call.encodings.seed), call.encodings);
    call.reply.put(result.len());
    call.db.store(destination, result, call.spec.name);
    Ok(())
}

fn zintercard(call: &mut Call, mut args: Args) -> Outcome {
    let inputs = read_inputs(call.db, &mut args, call.spec.name)?;
    let (limit, weights) = (read_limit(args)?, vec![1.0; inputs.len()]);
    call.reply.send(sorted_set::common(&inputs, &weights, Aggregate::Sum).take(limit).count())
}
