//! Reading a list.

use crate::commands::index;
use crate::commands::prelude::*;
use crate::types::Collection;
use crate::types::list::{End, List};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("llen", llen),
    Command::new("lindex", lindex),
    Command::new("lrange", lrange),
    Command::new("lpos", lpos),
];

fn llen(call: &mut Call, mut args: Args) -> Outcome {
    call.reply.send(call.db.read::<List>(args.next()?)?.map_or(0, List::len))
}

fn lindex(call: &mut Call, mut args: Args) -> Outcome {
    let Some(list) = call.db.read::<List>(args.next()?)? else { return call.reply.null() };
    let position = index::position(args.int()?, list.len());
    call.reply.send(position.and_then(|position| list.iter_from(position).next()))
}

fn lrange(call: &mut Call, mut args: Args) -> Outcome {
    let (key, start, stop) = (args.next()?, args.int()?, args.int()?);
    let list = call.db.read::<List>(key)?;
    let range = index::range(start, stop, list.map_or(0, List::len));
    call.reply.array(range.len());
    if let Some(list) = list {
        list.iter_from(range.start).take(range.len()).for_each(|element| call.reply.put(element));
    }
    Ok(())
}

fn lpos(call: &mut Call, mut args: Args) -> Outcome {
    const ZERO_RANK: Error = Error::new(
        "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... \
         or use negative to start from the end of the list",
    );
    let [key, wanted] = args.take()?;
    let (mut rank, mut count, mut max_len) = (1, None, usize::MAX);
    while let Some(option) = args.keyword() {
        match &*option {
            "RANK" => rank = args.next()?.int_within(-i64::MAX..=i64::MAX)?,
            "COUNT" => count = Some(limit("COUNT", args.next()?)?),
            "MAXLEN" => max_len = limit("MAXLEN", args.next()?)?,
            _ => return Err(Error::SYNTAX),
        }
        if rank == 0 {
            return Err(ZERO_RANK);
        }
    }

    let (from, wanted) = (if rank > 0 { End::Head } else { End::Tail }, Element::of(wanted));
    let matches = call.db.read::<List>(key)?.into_iter().flat_map(|list| {
        let equal = list.iter(from).take(max_len).enumerate().filter(|found| found.1 == wanted);
        equal.map(|(steps, _)| if from == End::Head { steps } else { list.len() - 1 - steps })
    });
    let mut matches = matches.skip(rank.unsigned_abs() as usize - 1);
    match count {
        Some(count) => call.reply.list(matches.take(count).collect::<Vec<_>>()),
        None => call.reply.send(matches.next()),
    }
}

/// The value of an option for which zero means no limit.
fn limit(option: &str, value: &[u8]) -> Outcome<usize> {
    match value.int() {
        Ok(0) => Ok(usize::MAX),
        Ok(limit @ 1..) => Ok(limit as usize),
        _ => Err(format!("ERR {option} can't be negative").into()),
    }
}
