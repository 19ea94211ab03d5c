//! The `FIELDS numfields field…` argument, which each server reads in ways of its own.

use crate::commands::prelude::*;

/// Its inner error is to be given only if the key's type is right, as Redis checks that first.
pub(super) type Deferred<T> = Outcome<Outcome<T>>;

/// Reads it where nothing else may follow the key.
pub(super) fn only<'a>(call: &Call, mut args: Args<'a>) -> Deferred<&'a [&'a [u8]]> {
    if !call.has(feature::VALKEY_FIELD_COMMANDS) {
        return Ok(last(args));
    }
    // Valkey does not look at the keyword.
    args.next()?;
    counted(args, 1).map(Ok)
}

/// Valkey's: the count, and `width` arguments for each field, up to the request's end.
pub(super) fn counted<'a>(mut args: Args<'a>, width: usize) -> Outcome<&'a [&'a [u8]]> {
    const MISMATCH: Error = Error::new(
        "ERR numfields should be greater than 0 and match the provided number of fields",
    );
    let count = args.optional().ok_or(MISMATCH)?.count().map_err(|_| MISMATCH)?;
    let matches = count > 0 && count.checked_mul(width) == Some(args.len());
    if matches { Ok(args.rest()) } else { Err(MISMATCH) }
}

/// Redis's, where it ends the request.
pub(super) fn last<'a>(mut args: Args<'a>) -> Outcome<&'a [&'a [u8]]> {
    const MISPLACED: Error =
        Error::new("ERR Mandatory argument FIELDS is missing or not at the right position");
    const BAD_COUNT: Error = Error::new("ERR Number of fields must be a positive integer");
    const MISMATCH: Error =
        Error::new("ERR The `numfields` parameter must match the number of arguments");
    if !args.flag("FIELDS") {
        return Err(MISPLACED);
    }
    let count = args.next()?.int_within_or(1..=i64::MAX, BAD_COUNT)?;
    if count == args.len() as i64 { Ok(args.rest()) } else { Err(MISMATCH) }
}

/// How a command takes it among options, which may stand on either side.
pub(super) struct AmongOptions {
    /// The arguments for each field.
    pub(super) width: usize,
    /// With fewer arguments than this after it, `FIELDS` is `cut_short`.
    pub(super) shortest: usize,
    pub(super) cut_short: Error,
    pub(super) bad_count: Error,
}

impl AmongOptions {
    /// `option` takes one of the command's options, and says whether it did.
    pub(super) fn read<'a>(
        &self,
        mut args: Args<'a>,
        mut option: impl FnMut(&str, &mut Args<'a>) -> Outcome<bool>,
    ) -> Outcome<&'a [&'a [u8]]> {
        const TOO_FEW: Error = Error::new("ERR wrong number of arguments");
        let mut fields = None;
        while let Some(keyword) = args.keyword() {
            match &*keyword {
                "FIELDS" if fields.is_some() => {
                    return Err(Error::new("ERR FIELDS keyword specified multiple times"));
                }
                "FIELDS" if args.len() < self.shortest => return Err(self.cut_short.clone()),
                "FIELDS" => {
                    let count =
                        args.next()?.int_within_or(1..=i32::MAX.into(), self.bad_count.clone())?;
                    fields = Some(args.several(count as usize * self.width).ok_or(TOO_FEW)?);
                }
                other if option(other, &mut args)? => {}
                _ => return Err(Error::quoting("ERR unknown argument: ", keyword.sent, "")),
            }
        }
        fields.ok_or(Error::new("ERR missing FIELDS argument"))
    }
}
