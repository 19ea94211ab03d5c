//! What a client's user may run.

use super::admission::Applicant;
use super::dispatch::Origin;
use super::sessions::{Client, Scope};
use super::table::Command;
use super::{ClientKey, Engine};
use crate::acl::{Denial, Reason, Request, User, Users};
use crate::commands::{Error, Outcome};
use crate::compat::feature;
use crate::registry::{NO_AUTH, NONE, Spec};

impl Engine {
    #[inline]
    pub(super) fn check_rights(&mut self, applicant: Applicant) -> Outcome {
        let Applicant { client, command, request, origin, .. } = applicant;
        if !command.spec.is(NO_AUTH) && !origin.is_nested() && self.needs_login(client) {
            return Err(Error::new("NOAUTH Authentication required."));
        }
        let Some(denial) = self.denial(client, &command.spec, request) else { return Ok(()) };
        let user = self.sessions.clients[client].login.user.clone();
        let object = match denial.position {
            0 => command.spec.name.as_bytes(),
            position => request[position],
        };
        self.log_denial(client, denial.reason, origin, object, user.as_bytes());
        let prefix = match origin {
            Origin::Transaction => "NOPERM The user's rules changed after the command was queued.",
            _ if origin.is_script() => "ERR ACL failure in script:",
            _ => "NOPERM",
        };
        let why = match denial.reason {
            Reason::Key => "No permissions to access a key",
            Reason::Channel => "No permissions to access a channel",
            Reason::Database => "No permissions to access database",
            _ => &format!(
                "User {user} has no permissions to run the '{}' command",
                command.spec.name
            ),
        };
        Err(format!("{prefix} {why}").into())
    }

    /// Checks a command that has waited, since its user's rules may have changed meanwhile.
    pub(super) fn check_rights_again(
        &mut self,
        client: ClientKey,
        command: &'static Command,
        request: &[&[u8]],
    ) -> Outcome {
        if self.sessions.clients[client].login.is_trusted
            || !self.config.encodings.compat.has(feature::ACL_AFTER_WAITING)
        {
            return Ok(());
        }
        let applicant =
            Applicant { client, command, request, demands: NONE, origin: Origin::Retry };
        self.check_rights(applicant).inspect_err(|error| {
            self.stats.commands[command.index].rejected += 1;
            self.stats.count_error(error);
        })
    }

    /// A client's request, as rules see it.
    pub(super) fn request_of<'a>(
        &self,
        key: ClientKey,
        spec: &'a Spec,
        words: &'a [&'a [u8]],
    ) -> Request<'a> {
        let client = &self.sessions.clients[key];
        let queued = client.transaction.as_ref().and_then(|transaction| transaction.database);
        let database = queued.unwrap_or(client.database);
        Request { spec, words, database, databases: self.config.databases }
    }

    /// Why a client's user may not run a request, if it may not.
    pub(super) fn denial(&self, key: ClientKey, spec: &Spec, request: &[&[u8]]) -> Option<Denial> {
        let login = Some(&self.sessions.clients[key].login).filter(|login| !login.is_trusted)?;
        // A transaction goes on after it has deleted its own user.
        let Some(user) = self.config.users.by_name.get(&login.user) else {
            return Some(Reason::Command.at(0));
        };
        user.denial(self.request_of(key, spec, request))
    }

    /// False only for a command that would read keys which its request does not name.
    pub(super) fn may_read_any_key(&self, key: ClientKey, spec: &Spec, request: &[&[u8]]) -> bool {
        let user = || self.config.users.by_name.get(&self.sessions.clients[key].login.user);
        !spec.reads_unnamed_keys()
            || !self.config.encodings.compat.has(feature::ACL_SORT_PATTERNS)
            || user().is_some_and(|user| user.reads_any_key(self.request_of(key, spec, request)))
    }

    /// Whether a client's user is gone, or has lost a channel that the client listens to.
    pub(super) fn has_lost_its_user(users: &Users, client: &Client) -> bool {
        let keeps_channels = |user: &User| {
            Scope::ALL.into_iter().all(|scope| {
                let mut names = client.subscriptions.of(scope).iter();
                names.all(|name| user.allows_channel(name, scope == Scope::Pattern))
            })
        };
        !users.by_name.get(&client.login.user).is_some_and(keeps_channels)
    }
}
