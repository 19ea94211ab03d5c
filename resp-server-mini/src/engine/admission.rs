//! The one check that a command passes before it runs or is queued, whether a client, a
//! transaction or a script sends it. The order of its parts is Redis's.

use super::dispatch::Origin;
use super::table::{self, Command, Lookup};
use super::{ClientKey, Engine};
use crate::commands::{Error, Outcome};
use crate::compat::feature;
use crate::registry::{
    ALLOW_BUSY, DENYOOM, Flags, NO_MULTI, READONLY, STALE, WHILE_SUBSCRIBED, WRITE,
};

const NO_REPLICAS: Error = Error::new("NOREPLICAS Not enough good replicas to write.");
const PRIMARY_DOWN: Error =
    Error::new("MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.");

/// A command that wants to run.
#[derive(Clone, Copy)]
pub(super) struct Applicant<'a> {
    pub(super) client: ClientKey,
    pub(super) command: &'static Command,
    pub(super) request: &'a [&'a [u8]],
    /// See [`Spec::demands`](crate::registry::Spec::demands). `EXEC` has those of its queue,
    /// and a script those that it declares.
    pub(super) demands: Flags,
    pub(super) origin: Origin,
}

impl Engine {
    /// Checks a client's own request.
    #[inline(always)]
    pub(super) fn admit_request(
        &mut self,
        key: ClientKey,
        lookup: Lookup,
        request: &[&[u8]],
    ) -> Outcome<&'static Command> {
        let command = lookup.map_err(|parent| table::unknown(parent, request))?;
        let (spec, client) = (&command.spec, &self.sessions.clients[key]);
        if !spec.takes(request.len()) {
            return Err(Error::arity(&spec.title()));
        }
        if spec.is(NO_MULTI) && client.transaction.is_some() {
            return Err(match self.config.encodings.compat.has(feature::VALKEY) {
                true => {
                    format!("ERR Command '{}' not allowed inside a transaction", spec.name).into()
                }
                false => Error::new("ERR Command not allowed inside a transaction"),
            });
        }
        let demands = client.demands(command);
        self.admit(Applicant { client: key, command, request, demands, origin: Origin::Client })?;
        if !spec.is(ALLOW_BUSY) {
            self.check_no_script_runs()?;
        }
        let client = &self.sessions.clients[key];
        client.check_may_use_keys(spec)?;
        if client.is_confined_to_pubsub() && !spec.is(WHILE_SUBSCRIBED) {
            let allowed = "(P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET";
            let name = spec.name;
            let text =
                format!("ERR Can't execute '{name}': only {allowed} are allowed in this context");
            return Err(text.into());
        }
        Ok(command)
    }

    /// Checks the login and its rights, the slot, and the server's state.
    #[inline(always)]
    pub(super) fn admit(&mut self, applicant: Applicant) -> Outcome {
        let Applicant { client, origin, .. } = applicant;
        if self.sessions.clients[client].is_primary {
            return Ok(());
        }
        if !self.sessions.clients[client].login.is_trusted {
            self.check_rights(applicant)?;
        }
        // For the rest, `EXEC` has been checked in the name of its whole queue.
        if origin == Origin::Transaction {
            return Ok(());
        }
        // A script that a replica runs for a reader is told that it cannot write, and not to move.
        if self.cluster.is_some() {
            let is_excused = origin.is_script() && self.primary().is_some();
            let demands = applicant.demands & if is_excused { !WRITE } else { !0 };
            self.check_slot(Applicant { demands, ..applicant })?;
        } else if self.sessions.clients[client].follows_redirects && !origin.is_nested() {
            self.check_is_right_node(applicant)?;
        }
        if !origin.is_nested() {
            self.was_out_of_memory = !self.make_room();
        }
        self.check_state(applicant)
    }

    /// Valkey's replica sends a client that has asked for that to its primary.
    fn check_is_right_node(&self, Applicant { client, demands, .. }: Applicant) -> Outcome {
        let reads_here = self.sessions.clients[client].reads_replica;
        match &self.replication.upstream {
            Some(primary) if demands & if reads_here { WRITE } else { WRITE | READONLY } != 0 => {
                Err(format!("REDIRECT {}:{}", primary.host, primary.port).into())
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    pub(super) fn check_state(&mut self, applicant: Applicant) -> Outcome {
        let Applicant { command, demands, origin, .. } = applicant;
        let writes = demands & WRITE != 0;
        if self.was_out_of_memory && demands & DENYOOM != 0 {
            return Err(Error::OUT_OF_MEMORY);
        }
        // `PING` fails too, so that monitors notice.
        self.check_saves_succeed(|| {
            writes || (command.spec.name == "ping" && !origin.is_nested())
        })?;
        let settings = &self.config.replication;
        match self.replication.is_linked(&self.sessions) {
            None if writes && self.lacks_replicas() => Err(NO_REPLICAS),
            Some(_) if writes && settings.is_read_only => Err(Error::READ_ONLY),
            Some(false) if demands & STALE != 0 && !settings.serves_stale_data => {
                let in_script = Error::new("ERR Can not execute the command on a stale replica");
                Err(if origin.is_script() { in_script } else { PRIMARY_DOWN })
            }
            _ => Ok(()),
        }
    }
}
