//! `CLIENT TRACKING` and its kin.

use std::collections::BTreeSet;

use super::client::on_or_off;
use super::prelude::*;
use crate::engine::sessions::Client;
use crate::engine::sessions::{Mode, Tracking};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("client|tracking", tracking),
    Command::new("client|caching", caching),
    Command::new("client|trackinginfo", trackinginfo),
    Command::new("client|getredir", |control, _| {
        let id = redirection(control.client());
        control.reply.send(id)
    }),
];

/// The id that a client's invalidations go to: 0 for itself, and -1 if it tracks nothing.
pub(super) fn redirection(client: &Client) -> i64 {
    client.tracking.as_ref().map_or(-1, |tracking| tracking.redirect.unwrap_or(0).cast_signed())
}

fn tracking(control: &mut Control, mut args: Args) -> Outcome {
    let is_on = on_or_off(&mut args);
    let (mut new, mut prefixes) = (Tracking::default(), Vec::new());
    let (mut broadcast, mut opt_in, mut opt_out) = (false, false, false);
    while let Some(option) = args.keyword() {
        match &*option {
            "REDIRECT" if new.redirect.is_some() && !args.is_empty() => {
                return Err(Error::new("ERR A client can only redirect to a single other client"));
            }
            "REDIRECT" => {
                let id = args.int()?.cast_unsigned();
                let missing = Error::new("ERR The client ID you want redirect to does not exist");
                new.redirect =
                    Some(control.engine.sessions.clients.with_id(id).map(|_| id).ok_or(missing)?);
            }
            "PREFIX" => prefixes.push(args.next()?),
            "BCAST" => broadcast = true,
            "OPTIN" => opt_in = true,
            "OPTOUT" => opt_out = true,
            "NOLOOP" => new.skips_own_writes = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    if !is_on? {
        control.engine.sessions.stop_tracking(control.caller);
        return control.reply.ok();
    }

    let old = control.client().tracking.as_deref();
    if !broadcast && !prefixes.is_empty() {
        return Err(Error::new("ERR PREFIX option requires BCAST mode to be enabled"));
    }
    if old.is_some_and(|old| (old.mode == Mode::Broadcast) != broadcast) {
        return Err(cannot_switch("BCAST mode on/off"));
    }
    new.mode = match (broadcast, opt_in, opt_out, old.map(|old| old.mode)) {
        (true, false, false, _) => Mode::Broadcast,
        (true, ..) => return Err(Error::new("ERR OPTIN and OPTOUT are not compatible with BCAST")),
        (_, true, true, _) => {
            return Err(Error::new("ERR You can't specify both OPTIN mode and OPTOUT mode"));
        }
        (_, true, _, Some(Mode::OptOut)) | (_, _, true, Some(Mode::OptIn)) => {
            return Err(cannot_switch("OPTIN/OPTOUT mode"));
        }
        (_, true, ..) => Mode::OptIn,
        (_, _, true, _) => Mode::OptOut,
        _ => Mode::Reads,
    };
    if broadcast {
        new.prefixes = old.map(|old| old.prefixes.clone()).unwrap_or_default();
        add_prefixes(&mut new.prefixes, &prefixes)?;
    }
    control.engine.sessions.start_tracking(control.caller, new);
    control.engine.review_interest();
    control.reply.ok()
}

fn cannot_switch(what: &str) -> Error {
    let advice = "and then re-enabling it with a different mode.";
    format!("ERR You can't switch {what} before disabling tracking for this client, {advice}")
        .into()
}

/// With no prefix given, it adds the empty one, which every key has.
fn add_prefixes(prefixes: &mut BTreeSet<Vec<u8>>, given: &[&[u8]]) -> Outcome {
    let mut added = BTreeSet::new();
    for &prefix in given {
        if let Some(existing) = overlapping(prefixes, prefix) {
            return Err(overlap(prefix, "an existing", existing));
        }
        if let Some(earlier) = overlapping(&added, prefix) {
            return Err(overlap(earlier, "another provided", prefix));
        }
        added.insert(prefix.to_vec());
    }
    prefixes.extend(if added.is_empty() { [Vec::new()].into() } else { added });
    Ok(())
}

/// Among prefixes that do not overlap each other, only `prefix`'s neighbours can overlap it.
fn overlapping<'a>(prefixes: &'a BTreeSet<Vec<u8>>, prefix: &[u8]) -> Option<&'a [u8]> {
    let before = prefixes.range(..prefix.to_vec()).next_back().filter(|it| prefix.starts_with(it));
    let after = || prefixes.range(prefix.to_vec()..).next().filter(|it| it.starts_with(prefix));
    before.or_else(after).map(Vec::as_slice)
}

fn overlap(prefix: &[u8], which: &str, other: &[u8]) -> Error {
    let (prefix, other) = (String::from_utf8_lossy(prefix), String::from_utf8_lossy(other));
    let rule = "Prefixes for a single client must not overlap.";
    format!("ERR Prefix '{prefix}' overlaps with {which} prefix '{other}'. {rule}").into()
}

fn caching(control: &mut Control, mut args: Args) -> Outcome {
    let tracking = control.client().tracking.as_mut().ok_or(Error::new(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or \
         OPTOUT mode enabled",
    ))?;
    let (answer, mode, name) = match args.keyword().as_deref() {
        Some("YES") => ("YES", Mode::OptIn, "OPTIN"),
        Some("NO") => ("NO", Mode::OptOut, "OPTOUT"),
        _ => return Err(Error::SYNTAX),
    };
    if tracking.mode != mode {
        let condition = format!("when tracking is enabled in {name} mode.");
        return Err(format!("ERR CLIENT CACHING {answer} is only valid {condition}").into());
    }
    tracking.has_exception = true;
    control.reply.ok()
}

fn trackinginfo(control: &mut Control, _: Args) -> Outcome {
    let (client, off) = (&control.engine.sessions.clients[control.caller], Tracking::default());
    let tracking = client.tracking.as_deref().unwrap_or(&off);
    let flags = [
        (if client.tracking.is_some() { "on" } else { "off" }, true),
        ("bcast", tracking.mode == Mode::Broadcast),
        ("optin", tracking.mode == Mode::OptIn),
        ("caching-yes", tracking.mode == Mode::OptIn && tracking.has_exception),
        ("optout", tracking.mode == Mode::OptOut),
        ("caching-no", tracking.mode == Mode::OptOut && tracking.has_exception),
        ("noloop", tracking.skips_own_writes),
        ("broken_redirect", tracking.is_redirect_broken),
    ];
    let flags = flags.iter().filter(|(_, is_set)| *is_set);
    let reply = &mut *control.reply;
    reply.map(3);
    reply.put("flags");
    reply.set(flags.clone().count());
    flags.for_each(|&(flag, _)| reply.put(flag));
    reply.field("redirect", redirection(client));
    reply.put("prefixes");
    reply.list(&tracking.prefixes)
}
