//! Who a client is.

use std::io;
use std::path::PathBuf;

use super::dispatch::Origin;
use super::{ClientKey, Engine};
use crate::acl::{DEFAULT_USER, Reason, User, Users};
use crate::commands::{Error, Outcome};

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
        let is_trusted = is_proven && users.by_name.get(user).is_some_and(User::has_everything);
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
        let Some((name, _)) = users.named(name).filter(|(_, user)| user.accepts(password)) else {
            let command = self.sessions.clients[key].last_command.map_or("auth", |it| it.spec.name);
            self.log_denial(
                key,
                Reason::Login,
                Origin::Client,
                command.to_uppercase().as_bytes(),
                name,
            );
            return Err(Error::new(
                "WRONGPASS invalid username-password pair or user is disabled.",
            ));
        };
        self.sessions.clients[key].login = Login::new(users, name, true);
        Ok(())
    }

    /// Logs a client in as a user of its own that has everything, whatever the others have.
    pub(super) fn trust(&mut self, key: ClientKey) {
        self.sessions.clients[key].login =
            Login { user: DEFAULT_USER.into(), is_proven: true, is_trusted: true };
    }

    /// Where `aclfile` is. A relative path starts at `dir`, as in Redis.
    pub(super) fn acl_path(&self) -> Option<PathBuf> {
        Some(self.config.path_in_dir(self.config.logins.file.as_ref()?))
    }

    /// Replaces all users with those in `aclfile`, if that is set and has no fault.
    pub(super) fn load_users(&mut self) -> io::Result<()> {
        if let Some(path) = self.acl_path() {
            let bytes = self.host.disk().ok_or(io::ErrorKind::Unsupported)?.read(&path)?;
            self.config.users =
                Users::from_file(&bytes, self.config.dialect()).map_err(|cause| {
                    io::Error::new(
                        io::ErrorKind::InvalidData,
                        format!("{}:{cause}", path.display()),
                    )
                })?;
        }
        Ok(())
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
        Setting::named(name.as_bytes()).unwrap().set(&mut config, value).unwrap();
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
