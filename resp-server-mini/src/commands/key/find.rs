//! Finding keys without knowing their names.

use crate::commands::prelude::*;
use crate::commands::scan::Scan;
use crate::glob;
use crate::structures::dict::Keyed;
use crate::types::Kind;

pub(super) const COMMANDS: &[Command] =
    &[Command::new("keys", keys), Command::new("scan", scan), Command::new("randomkey", randomkey)];

fn keys(call: &mut Call, mut args: Args) -> Outcome {
    let (pattern, now) = (args.next()?, call.db.now());
    let live = call.db.database().keys().iter().filter(|entry| !entry.has_expired(now));
    let (array, mut len) = (call.reply.open_array(), 0);
    for key in live.map(Keyed::key).filter(|key| glob::selects(pattern, key)) {
        call.reply.put(key);
        len += 1;
    }
    call.reply.close_array(array, len);
    Ok(())
}

fn scan(call: &mut Call, mut args: Args) -> Outcome {
    let (mut scan, mut kind) = (Scan::new(call, args.next()?)?, None);
    scan.read_options(args, |option, args| {
        if option == "TYPE" {
            let name = *kind.insert(args.next()?);
            let is_named = |kind: &Kind| name.eq_ignore_ascii_case(kind.name().as_bytes());
            if call.has(feature::KNOWN_SCAN_TYPES) && !Kind::CLASSIC.iter().any(is_named) {
                return Err(Error::quoting("ERR unknown type name '", name, "'"));
            }
        }
        Ok(option == "TYPE")
    })?;
    let (keys, now) = (call.db.database().keys(), call.db.now());
    let (cursor, mut entries) =
        scan.collect(|cursor, entries| keys.scan(cursor, |entry| entries.push(entry)));
    entries.retain(|entry| scan.matches(entry.key()));
    let expired = entries.extract_if(.., |entry| entry.has_expired(now));
    let expired: Vec<_> = expired.map(|entry| entry.key().to_vec()).collect();
    entries.retain(|entry| {
        kind.is_none_or(|kind| kind.eq_ignore_ascii_case(entry.kind().name().as_bytes()))
    });
    Scan::start_reply(call.reply, cursor);
    call.reply.list(entries.into_iter().map(Keyed::key))?;
    // Looking an expired key up removes it.
    expired.iter().for_each(|key| _ = call.db.quiet_slot(key));
    Ok(())
}

fn randomkey(call: &mut Call, _: Args) -> Outcome {
    // Each miss removes or hides an expired key, so this ends.
    while let Some(key) =
        call.db.database().keys().random(call.rng).map(|entry| entry.key().to_vec())
    {
        if call.db.quiet_slot(&key).exists() {
            return call.reply.send(key);
        }
    }
    call.reply.null()
}
