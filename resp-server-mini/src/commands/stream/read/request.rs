//! The arguments of `XREAD` and `XREADGROUP`.

use crate::commands::prelude::*;
use crate::commands::stream::limit;
use crate::commands::time::timeout_in_millis;

#[derive(Default)]
pub(super) struct Request<'a> {
    pub(super) keys: &'a [&'a [u8]],
    /// One for each key.
    pub(super) ids: &'a [&'a [u8]],
    /// The most entries to take from each key.
    pub(super) count: usize,
    pub(super) blocks: bool,
    pub(super) deadline: Option<i64>,
    /// The names of the group and of the consumer.
    pub(super) member: Option<[&'a [u8]; 2]>,
    pub(super) is_unacknowledged: bool,
    /// `CLAIM`'s
    pub(super) min_idle: Option<i64>,
}

impl<'a> Request<'a> {
    pub(super) fn parse(call: &Call, mut args: Args<'a>, is_for_group: bool) -> Outcome<Self> {
        let mut request = Self { count: usize::MAX, ..Self::default() };
        loop {
            let option = args.keyword().ok_or(Error::SYNTAX)?;
            let for_group = || match is_for_group {
                true => Ok(()),
                false => Err(format!(
                    "ERR The {} option is only supported by XREADGROUP. You called XREAD instead.",
                    &*option
                )),
            };
            match &*option {
                "COUNT" => request.count = limit(args.int()?),
                "BLOCK" if call.is_scripted && !call.has(feature::BLOCKING_READS_IN_SCRIPTS) => {
                    let name = call.spec.name.to_uppercase();
                    return Err(format!(
                        "ERR {name} command is not allowed with BLOCK option from scripts"
                    )
                    .into());
                }
                "BLOCK" => {
                    request.deadline = timeout_in_millis(args.next()?, call.db.now())?;
                    request.blocks = true;
                }
                "GROUP" => {
                    request.member = Some(args.take()?);
                    for_group()?;
                }
                "NOACK" => {
                    for_group()?;
                    request.is_unacknowledged = true;
                }
                "CLAIM" if call.has(feature::READERS_CLAIM) => {
                    let min_idle = args.next()?;
                    for_group()?;
                    request.min_idle = Some(parse_min_idle(min_idle)?);
                }
                "STREAMS" if !args.is_empty() => break,
                _ => return Err(Error::SYNTAX),
            }
        }
        (request.keys, request.ids) = args.rest().split_at(args.len() / 2);
        if request.keys.len() != request.ids.len() {
            let (name, id) =
                (call.spec.name, if is_for_group { " or '>'" } else { ", '+', or '$'" });
            let advice = format!("for each stream key an ID{id} must be specified.");
            return Err(format!("ERR Unbalanced '{name}' list of streams: {advice}").into());
        }
        Ok(request)
    }
}

fn parse_min_idle(text: &[u8]) -> Outcome<i64> {
    match text.int_or(Error::new("ERR min-idle-time is not an integer or out of range"))? {
        ..0 => Err(Error::new("ERR min-idle-time must be a positive integer")),
        millis => Ok(millis),
    }
}

/// The first half of what follows `STREAMS`. A group or a consumer may have that name too.
pub(super) fn find_keys(spec: &Spec, request: &[&[u8]]) -> Keys {
    let mut args = Args::new(request.get(1..).unwrap_or_default());
    while let Some(option) = args.keyword() {
        let values = match &*option {
            "NOACK" => 0,
            "BLOCK" | "CLAIM" | "COUNT" => 1,
            "GROUP" => 2,
            "STREAMS" => {
                let positions = (request.len() - args.len()..).take(args.len() / 2);
                return positions.map(|at| spec.key_specs[0].usage.at(at)).collect();
            }
            _ => break,
        };
        args.several(values);
    }
    Keys::new()
}
