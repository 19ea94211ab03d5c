//! What a new link says first: protocol, login, database, name and modes.

use std::collections::VecDeque;

use resp_codec::{Frame, Protocol};

use crate::error::{Error, ErrorKind, Result};
use crate::recovery::Failure;
use crate::request::Request;
use crate::settings::{Credentials, Login, Settings};

/// What the links of one connection ask for.
#[derive(Clone)]
pub(crate) struct Greeting {
    pub(crate) login: Login,
    pub(crate) protocol: Protocol,
    pub(crate) database: u32,
    /// Whether to say `READONLY`, without which a cluster's replica serves nothing.
    pub(crate) reads_replica: bool,
    /// Whether the server should announce changes to the keys that the link reads.
    pub(crate) tracks_keys: bool,
    /// What a sentinel or another node has said that the server is. It may be behind the times.
    pub(crate) role: Option<Role>,
    pub(crate) needs_client_id: bool,
    pub(crate) needs_zone: bool,
}

impl Greeting {
    /// For a link to a server that holds data.
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            login: settings.login.clone(),
            protocol: settings.protocol,
            database: settings.database,
            reads_replica: false,
            tracks_keys: false,
            role: None,
            needs_client_id: false,
            needs_zone: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Primary,
    Replica,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Hello,
    Auth,
    /// Finds out whether a login is needed.
    Ping,
    Select,
    Name,
    ReadOnly,
    Tracking,
    Role,
    /// `HELLO` without arguments also tells the role, and no user can be denied it.
    RoleByHello,
    ClientId,
    /// In RESP2, `HELLO` without arguments tells it.
    Zone,
}

pub(crate) struct Handshake<'a> {
    greeting: &'a Greeting,
    credentials: Option<&'a Credentials>,
    name: Option<&'a str>,
    steps: VecDeque<Step>,
    /// Whether `HELLO` is all that the server has had a say on.
    pub(crate) is_at_hello: bool,
    pub(crate) speaks_resp3: bool,
    pub(crate) client_id: Option<i64>,
    pub(crate) zone: Option<String>,
    /// The commands that the server refused, and that the link does without.
    pub(crate) refused: Vec<&'static str>,
}

impl<'a> Handshake<'a> {
    pub(crate) fn new(
        greeting: &'a Greeting,
        protocol: Protocol,
        credentials: Option<&'a Credentials>,
        name: Option<&'a str>,
    ) -> Self {
        let is_at_hello = protocol == Protocol::Resp3;
        let steps = [
            (Step::Hello, is_at_hello),
            (if credentials.is_some() { Step::Auth } else { Step::Ping }, true),
            (Step::Select, greeting.database != 0),
            (Step::Name, name.is_some()),
            (Step::ReadOnly, greeting.reads_replica),
            (Step::Tracking, greeting.tracks_keys),
            (Step::Role, greeting.role.is_some()),
            (Step::ClientId, greeting.needs_client_id),
            (Step::Zone, greeting.needs_zone),
        ];
        let steps = steps.into_iter().filter_map(|(step, is_due)| is_due.then_some(step)).collect();
        let (speaks_resp3, client_id, zone, refused) = Default::default();
        Self {
            greeting,
            credentials,
            name,
            steps,
            is_at_hello,
            speaks_resp3,
            client_id,
            zone,
            refused,
        }
    }

    /// What to send next, or `None` when the link is ready.
    pub(crate) fn poll_request(&self) -> Option<Request> {
        let login = self.credentials.into_iter();
        Some(match self.steps.front()? {
            Step::Hello => {
                let user = |it: &'a Credentials| it.user.as_deref().unwrap_or(b"default");
                Request::of(("HELLO", 3, login.map(|it| ("AUTH", user(it), &it.password))))
            }
            Step::Auth => self.credentials?.login(),
            Step::Ping => Request::of("PING"),
            Step::Select => Request::of(("SELECT", self.greeting.database)),
            Step::Name => Request::of(("CLIENT", "SETNAME", self.name.into_iter())),
            Step::ReadOnly => Request::of("READONLY"),
            Step::Tracking => Request::of(("CLIENT", "TRACKING", "ON")),
            Step::Role => Request::of("ROLE"),
            Step::RoleByHello | Step::Zone => Request::of("HELLO"),
            Step::ClientId => Request::of(("CLIENT", "ID")),
        })
    }

    /// Takes the reply to `request`. An error means that the link cannot be used.
    pub(crate) fn handle_reply(&mut self, request: &Request, reply: Frame<'_>) -> Result<()> {
        let Some(step) = self.steps.pop_front() else { return Ok(()) };
        if step == Step::Tracking && !self.speaks_resp3 {
            return Err(Error::config("the cache needs RESP3, which the server does not speak"));
        }
        if let Some(text) = reply.as_error() {
            self.is_at_hello = step == Step::Hello;
            return self.handle_refusal(step, request.blame(Error::server(text)));
        }
        self.is_at_hello = false;
        if matches!(step, Step::Hello | Step::Zone) && self.greeting.needs_zone {
            self.zone = field(reply, "availability_zone").and_then(Frame::as_str).map(String::from);
        }
        match step {
            Step::Hello => {
                self.speaks_resp3 = true;
                self.client_id = field(reply, "id").and_then(Frame::as_integer);
                self.steps.retain(|step| {
                    !matches!(step, Step::Auth | Step::Ping | Step::ClientId | Step::Zone)
                });
            }
            Step::Role => self.check_role(reply.elements().and_then(|mut parts| parts.next()))?,
            Step::RoleByHello => self.check_role(field(reply, "role"))?,
            Step::ClientId => self.client_id = reply.as_integer(),
            _ => {}
        }
        Ok(())
    }

    fn handle_refusal(&mut self, step: Step, error: Error) -> Result<()> {
        let passes = Failure::of_error(&error) == Failure::Passing;
        let is_denied = matches!(error.code(), Some("WRONGPASS" | "DENIED"));
        let optional = match step {
            // Servers and proxies that lack HELLO say so in many ways, some of which quote the
            // password. If the cause is another, it comes up again in RESP2.
            Step::Hello if !passes && !is_denied => return Ok(()),
            Step::Hello | Step::Auth => return Err(self.explain_login(error)),
            // A server that is loading or busy can still be used. One that is full hangs up.
            Step::Ping if is_denied || error.code() == Some("NOAUTH") => return Err(error),
            Step::Ping if passes && error.code() == Some("ERR") => return Err(error),
            Step::Ping if passes => return Ok(()),
            Step::Select | Step::Tracking => return Err(error),
            _ if passes => return Err(error),
            Step::Ping => "PING",
            Step::Name => "CLIENT SETNAME",
            Step::ReadOnly => "READONLY",
            Step::Role => {
                self.steps.push_front(Step::RoleByHello);
                "ROLE"
            }
            // Writes are still safe, since a replica refuses them.
            Step::RoleByHello | Step::Zone => "HELLO",
            Step::ClientId => "CLIENT ID",
        };
        self.refused.push(optional);
        Ok(())
    }

    fn explain_login(&self, error: Error) -> Error {
        if error.message().starts_with("ERR unknown command") {
            // The rest of that text quotes the arguments.
            return Error::server(b"ERR unknown command 'AUTH'");
        }
        match self.credentials {
            Some(Credentials { user: Some(_), password, .. }) if password.is_empty() => error.with_hint(
                "a lone word ahead of `@` is a user; write a lone password as redis://:password@host",
            ),
            _ => error,
        }
    }

    fn check_role(&self, actual: Option<Frame<'_>>) -> Result<()> {
        let actual = actual.and_then(Frame::as_str).unwrap_or("unknown");
        let expected = match (self.greeting.role, actual) {
            (Some(Role::Primary), "master") | (Some(Role::Replica), "slave" | "replica") => {
                return Ok(());
            }
            (Some(Role::Replica), _) => "a replica",
            _ => "the primary",
        };
        let text = format_args!("it was given as {expected}, but its role is {actual}");
        Err(Error::new(ErrorKind::Connection, text))
    }
}

impl Credentials {
    pub(crate) fn login(&self) -> Request {
        Request::of(("AUTH", self.user.iter(), &self.password))
    }
}

/// A value in the reply to `HELLO`.
pub(crate) fn field<'a>(reply: Frame<'a>, name: &str) -> Option<Frame<'a>> {
    let mut parts = reply.elements()?;
    let mut pairs = std::iter::from_fn(|| parts.next().zip(parts.next()));
    pairs.find_map(|(key, value)| (key.as_str() == Some(name)).then_some(value))
}
