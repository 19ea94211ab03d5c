//! A URL's parameters, under the names that this client and others give them.

use std::time::Duration;

use resp_codec::Protocol;

use super::{Logins, bad, database, decode, require_tls, text};
use crate::error::{Error, Result};
use crate::settings::{IpVersion, Settings};

const NAMES: &str = "db, user, password, name, protocol, timeout, connect_timeout, heartbeat, \
    family, tls, sentinel_user and sentinel_password";

/// `is_tls` says whether the scheme asks for TLS.
pub(super) fn read(
    query: &str,
    mut is_tls: bool,
    logins: &mut Logins,
    settings: &mut Settings,
) -> Result<()> {
    let (mut follows_password, mut verifier) = (false, None);
    for (index, parameter) in query.split('&').filter(|it| !it.is_empty()).enumerate() {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        let (second, milli) = (Some(Duration::from_secs(1)), Some(Duration::from_millis(1)));
        // ioredis writes its names in camel case, and counts in milliseconds.
        match &*name.to_ascii_lowercase() {
            "db" | "database" => settings.database = database(value)?,
            "user" | "username" => logins.user = decode(value),
            "pass" | "password" => logins.password = Some(decode(value)),
            "sentinel_user" | "sentinel_username" => logins.sentinel_user = decode(value),
            "sentinel_password" => logins.sentinel_password = Some(decode(value)),
            "name" | "client_name" | "clientname" | "connectionname" => {
                settings.name = Some(text(value)?);
            }
            "protocol" => settings.protocol = protocol(value)?,
            "family" => settings.ip_version = family(value)?,
            // A bare number is seconds to some clients, and milliseconds to others.
            "timeout" => settings.timeout = time(name, value, None)?,
            "socket_timeout" | "read_timeout" => settings.timeout = time(name, value, second)?,
            "commandtimeout" => settings.timeout = time(name, value, milli)?,
            "connect_timeout" | "socket_connect_timeout" | "dial_timeout" => {
                settings.connect_timeout = time(name, value, second)?;
            }
            "connecttimeout" => settings.connect_timeout = time(name, value, milli)?,
            "heartbeat" | "health_check_interval" => {
                settings.heartbeat = time(name, value, second)?
            }
            "tls" | "ssl" => match (switch(name, value)?, is_tls) {
                (true, _) => is_tls = require_tls(settings).map(|()| true)?,
                (false, true) => {
                    return Err(bad(&format!("`{name}` turns off what rediss:// asks for")));
                }
                (false, false) => {}
            },
            "ssl_cert_reqs" | "ssl_check_hostname" | "verifypeer" if switch(name, value)? => {
                verifier = Some(name);
            }
            "skip_verify" | "insecure" if !switch(name, value)? => {}
            "ssl_cert_reqs" | "ssl_check_hostname" | "verifypeer" | "skip_verify" | "insecure" => {
                return Err(always_verified(name));
            }
            // redis-py's choice between bytes and text, which the reply's type makes here.
            "decode_responses" => {}
            // An unencoded `&` in a password would put the rest of that password here.
            _ if follows_password || !is_plain_name(parameter) => {
                let number = index + 1;
                return Err(bad(&format!(
                    "parameter {number} is unknown; parameters may be {NAMES}"
                )));
            }
            _ => return Err(bad(&format!("`{name}` is unknown; parameters may be {NAMES}"))),
        }
        follows_password |= name.to_ascii_lowercase().contains("pass");
    }
    match verifier {
        Some(name) if !is_tls => Err(bad(&format!("`{name}` needs rediss://"))),
        _ => Ok(()),
    }
}

pub(super) fn always_verified(part: &str) -> Error {
    bad(&format!(
        "`{part}` would skip the check of the server's certificate, which this client always \
        makes; give `Builder::tls` the root to trust"
    ))
}

fn is_plain_name(parameter: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphabetic() || matches!(letter, '_' | '-' | '.');
    parameter.split_once('=').is_some_and(|(name, _)| name.chars().all(is_plain))
}

fn protocol(name: &str) -> Result<Protocol> {
    match &*name.to_ascii_lowercase() {
        "2" | "resp2" => Ok(Protocol::Resp2),
        "3" | "resp3" => Ok(Protocol::Resp3),
        _ => Err(bad("the protocol must be 2 or 3")),
    }
}

fn family(value: &str) -> Result<Option<IpVersion>> {
    match &*value.to_ascii_lowercase() {
        "0" => Ok(None),
        "4" | "ipv4" => Ok(Some(IpVersion::V4)),
        "6" | "ipv6" => Ok(Some(IpVersion::V6)),
        _ => Err(bad("`family` must be 4, 6, or 0 for either")),
    }
}

/// A server always sends a certificate, so to a client an optional one is a required one.
fn switch(name: &str, value: &str) -> Result<bool> {
    match value.to_ascii_lowercase().trim_start_matches("cert_") {
        "true" | "yes" | "1" | "required" | "optional" | "full" => Ok(true),
        "false" | "no" | "0" | "none" => Ok(false),
        _ => Err(bad(&format!("`{name}` must be true or false"))),
    }
}

/// A time such as `2s` or `0.5m`. `bare` is the unit of a number that has none.
fn time(name: &str, value: &str, bare: Option<Duration>) -> Result<Duration> {
    let value = value.to_ascii_lowercase();
    let number = value.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = match &value[number.len()..] {
        "" => bare,
        "ns" => Some(Duration::from_nanos(1)),
        "us" => Some(Duration::from_micros(1)),
        "ms" => Some(Duration::from_millis(1)),
        "s" => Some(Duration::from_secs(1)),
        "m" => Some(Duration::from_secs(60)),
        "h" => Some(Duration::from_secs(60 * 60)),
        "d" => Some(Duration::from_secs(24 * 60 * 60)),
        _ => None,
    };
    let unit = unit.ok_or_else(|| bad(&format!("`{name}` needs a unit, as in 2s or 500ms")))?;
    let seconds = number.parse().map(|number: f64| number * unit.as_secs_f64());
    let time = seconds.ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero())
        .ok_or_else(|| bad(&format!("`{name}` must be a time above zero")))
}
