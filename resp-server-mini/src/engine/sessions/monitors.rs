//! Showing each command to the clients that have sent `MONITOR`.

use std::fmt::Write;

use resp_codec::Quoted;

use super::{ClientKey, Sessions};
use crate::engine::dispatch::Origin;
use crate::engine::table::Command;
use crate::registry::{ADMIN, Spec};

const SECRET_SETTINGS: [&str; 5] =
    ["requirepass", "masterauth", "primaryauth", "tls-key-file-pass", "tls-client-key-file-pass"];

/// A request with its secrets hidden.
pub(crate) fn redacted<'a>(spec: &Spec, request: &'a [&'a [u8]]) -> impl Iterator<Item = &'a [u8]> {
    let follows = move |place: usize, distance, word: &str| {
        place > distance && request[place - distance].eq_ignore_ascii_case(word.as_bytes())
    };
    let name = spec.name;
    request.iter().enumerate().map(move |(place, &sent)| {
        let is_secret = match name {
            "auth" => place > 0,
            "hello" => follows(place, 1, "auth") || follows(place, 2, "auth"),
            "acl|setuser" | "acl|getuser" | "acl|deluser" => place > 1,
            "config|set" => SECRET_SETTINGS.iter().any(|name| follows(place, 1, name)),
            "sentinel|set" => follows(place, 1, "auth-pass"),
            "migrate" => {
                follows(place, 1, "auth")
                    || follows(place, 1, "auth2")
                    || follows(place, 2, "auth2")
            }
            _ => false,
        };
        if is_secret { b"(redacted)" } else { sent }
    })
}

impl Sessions {
    pub(crate) fn stop_monitoring(&mut self, key: ClientKey) {
        if std::mem::take(&mut self.clients[key].is_monitor) {
            self.monitors.retain(|&monitor| monitor != key);
        }
    }

    #[cold]
    pub(crate) fn show_monitors(
        &mut self,
        key: ClientKey,
        command: &Command,
        request: &[&[u8]],
        origin: Origin,
    ) {
        if command.spec.is(ADMIN)
            || origin == Origin::Retry
            || (origin == Origin::LastTry && self.clients[key].id != 0)
        {
            return;
        }
        let client = &self.clients[key];
        let source = match client.peer.address.strip_suffix(":0") {
            _ if origin.is_script() => "lua",
            Some(path) if client.peer.is_unix => &format!("unix:{path}"),
            _ => &client.peer.address,
        };
        let (seconds, micros) = (self.now / 1_000_000, self.now % 1_000_000);
        let mut line = format!("{seconds}.{micros:06} [{} {source}]", client.database);
        for sent in redacted(&command.spec, request) {
            let _ = write!(line, " {}", Quoted::new(sent));
        }
        for monitor in self.monitors.clone() {
            self.deliver(monitor, |reply| reply.encoder().simple(line.as_bytes()));
        }
    }
}
