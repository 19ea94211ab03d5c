//! Who a client is, and what it may run.

use super::admission::Applicant;
use super::dispatch::Origin;
use super::sessions::Client;
use super::{ClientKey, Engine};
use crate::commands::spec::{NO_AUTH, PUBSUB, Spec};
use crate::commands::{Error, Outcome};
use crate::config::{DEFAULT_USER, Users};

const PROTECTED: Error = Error::new(
    "DENIED Redis is running in protected mode: it has no password, so it takes connections from \
     loopback only. Set 'requirepass', or set 'protected-mode' to 'no'.",
);

pub(crate) struct Login {
    pub(super) user: String,
    pub(super) is_proven: bool,
    /// It is logged in as a user that has everything, so its commands need no check.
    pub(super) is_trusted: bool,
}

impl Login {
    /// A client's login before any `AUTH`.
    pub(super) fn anonymous(users: &Users) -> Self {
        Self::new(users, DEFAULT_USER, users.are_optional())
    }

    fn new(users: &Users, user: &str, is_proven: bool) -> Self {
        let is_trusted = is_proven && users.by_name[user].has_everything();
        Self { user: user.into(), is_proven, is_trusted }
    }
}

impl Engine {
    pub(super) fn check_protected_mode(&self, key: ClientKey) -> Outcome {
        let is_open = self.config.users.default_user().takes_any_password;
        let is_refused =
            self.config.protected_mode && is_open && !self.sessions.clients[key].peer.is_local();
        if is_refused { Err(PROTECTED) } else { Ok(()) }
    }

    #[inline]
    pub(super) fn needs_login(&self, key: ClientKey) -> bool {
        !self.sessions.clients[key].login.is_proven && !self.config.users.are_optional()
    }

    pub(super) fn log_in(&mut self, key: ClientKey, name: &[u8], password: &[u8]) -> Outcome {
        let users = &self.config.users;
        let (name, _) = users
            .named(name)
            .filter(|(_, user)| user.accepts(password))
            .ok_or(Error::new("WRONGPASS invalid username-password pair or user is disabled."))?;
        self.sessions.clients[key].login = Login::new(users, name, true);
        Ok(())
    }

    /// Logs a client in as a user of its own that has everything, whatever the others have.
    pub(super) fn trust(&mut self, key: ClientKey) {
        self.sessions.clients[key].login =
            Login { user: DEFAULT_USER.into(), is_proven: true, is_trusted: true };
    }

    #[inline]
    pub(super) fn check_rights(&self, applicant: Applicant) -> Outcome {
        let Applicant { client, command, request, origin, .. } = applicant;
        if command.spec.is(NO_AUTH) {
            return Ok(());
        } else if !origin.is_nested() && self.needs_login(client) {
            return Err(Error::new("NOAUTH Authentication required."));
        }
        let prefix = match origin {
            Origin::Transaction => "NOPERM The user's rules changed after the command was queued.",
            _ if origin.is_script() => "ERR ACL failure in script:",
            _ => "NOPERM",
        };
        let denial = self.denial(client, &command.spec, request);
        denial.map_or(Ok(()), |why| Err(format!("{prefix} {why}").into()))
    }

    /// Why a client's user may not run a request, if it may not.
    pub(super) fn denial(&self, key: ClientKey, spec: &Spec, request: &[&[u8]]) -> Option<String> {
        let login = Some(&self.sessions.clients[key].login).filter(|login| !login.is_trusted)?;
        let user = self.config.users.by_name.get(&login.user).cloned().unwrap_or_default();
        let names_channels = spec.name.ends_with("publish")
            || (spec.name.ends_with("subscribe") && !spec.name.ends_with("unsubscribe"));
        if !user.has_commands {
            let (name, command) = (&login.user, spec.name);
            Some(format!("User {name} has no permissions to run the '{command}' command"))
        } else if !user.has_channels && names_channels {
            Some("No permissions to access a channel".into())
        } else if !user.has_keys && !spec.is(PUBSUB) && spec.keys_of(request).next().is_some() {
            Some("No permissions to access a key".into())
        } else {
            None
        }
    }

    /// Whether a client's user is gone, or has lost the channels that the client listens to.
    pub(super) fn has_lost_its_user(users: &Users, client: &Client) -> bool {
        let user = users.by_name.get(&client.login.user);
        user.is_none_or(|user| !user.has_channels && client.is_subscribed())
    }

    /// To be called after a user's rules have changed.
    pub(super) fn review_logins(&mut self) {
        for key in self.sessions.clients.keys() {
            if self.sessions.clients[key].is_unfaulted {
                continue;
            }
            let login = &self.sessions.clients[key].login;
            self.sessions.clients[key].login =
                Login::new(&self.config.users, &login.user, login.is_proven);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::config::{Config, Setting};
    use crate::engine::{Engine, Peer};
    use crate::internals::isolated_engine;

    fn reply_to_ping(mut engine: Engine, address: &str) -> String {
        let key = engine.connect(Peer { address: address.into(), ..Peer::default() });
        engine.receive(key, b"PING\r\n");
        String::from_utf8_lossy(engine.sessions.output(key)).into()
    }

    fn with(name: &str, value: &str) -> Engine {
        let mut config = Config::default();
        Setting::named(name.as_bytes()).unwrap().1.set(&mut config, value).unwrap();
        isolated_engine(config)
    }

    #[test]
    fn protected_mode_refuses_only_remote_clients_of_a_server_with_no_password() {
        let remote = "192.0.2.1:5000";
        assert!(reply_to_ping(with("protected-mode", "yes"), remote).starts_with("-DENIED "));
        assert_eq!(reply_to_ping(with("protected-mode", "yes"), "[::1]:5000"), "+PONG\r\n");
        assert_eq!(reply_to_ping(with("protected-mode", "no"), remote), "+PONG\r\n");
        assert!(reply_to_ping(with("requirepass", "secret"), remote).starts_with("-NOAUTH "));
    }
}
