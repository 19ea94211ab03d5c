//! What a run learns of the servers before it starts.

use super::Diff;
use super::catalog::{Catalog, Syntax, listed};
use super::client_list::blocked_clients;
use super::cluster::{SLOT, TAG};
use super::version::Version;
use crate::command::{Command, command};
use crate::connection::Connection;
use crate::{Error, Target};

pub(super) struct Plan {
    /// The servers to talk to. Of a cluster, that is the primary of [`SLOT`].
    pub targets: [Target; 2],
    pub is_cluster: bool,
    /// Every command that may ever be sent.
    pub documented: Catalog,
    /// Those that both servers know and the user has not ruled out.
    pub usable: Catalog,
    /// Those of the chosen groups.
    pub chosen: Vec<Syntax>,
    /// The chosen groups, or none for all.
    groups: Vec<String>,
    pub left_out: Vec<String>,
    /// Whether a blocked client can be seen and released, and so may be made to wait.
    pub can_unblock: bool,
}

impl Plan {
    pub fn new(diff: &Diff) -> Result<Self, Error> {
        let max_version = diff.max_version.as_deref().map(str::parse::<Version>).transpose()?;
        let is_cluster = diff.targets[0].is_cluster();
        if is_cluster != diff.targets[1].is_cluster() {
            let reason = "a cluster can only be compared with another cluster".into();
            return Err(Error::Options { reason });
        }
        let [first, second] = diff.targets.each_ref().map(|it| it.primaries(diff.timeout));
        let primaries = [first?, second?].concat();
        if !diff.flush {
            primaries.iter().try_for_each(|primary| primary.require_empty(diff.timeout))?;
        }
        let [first, second] = diff.targets.each_ref().map(|it| it.primary_of(SLOT, diff.timeout));
        let targets = [first?, second?];
        let [first, second] = targets.each_ref().map(|target| target.connect(diff.timeout));
        let mut servers = Servers { diff, targets: &targets, connections: [first?, second?] };
        let documented = servers.catalog()?;
        let groups = check_options(diff, &documented)?;
        for primary in &primaries {
            primary.require(&mut primary.connect(diff.timeout)?, &command!("FLUSHALL"))?;
        }
        servers.require_two()?;

        let (mut usable, mut chosen, mut left_out) = (Catalog::default(), Vec::new(), Vec::new());
        for syntax in documented.0.values() {
            let Some(syntax) = syntax.as_of(max_version.unwrap_or(Version::LATEST)) else {
                continue;
            };
            let skipped = diff.skipped.iter().any(|name| syntax.answers_to(name));
            if skipped || (diff.resp2_only && syntax.name == "hello") {
                continue;
            }
            let wanted = groups.is_empty() || groups.contains(&syntax.group);
            if servers.know(&syntax.bare())? {
                usable.0.insert(syntax.name.clone(), syntax.clone());
                chosen.extend(wanted.then(|| syntax.clone()));
            } else if wanted {
                left_out.push(syntax.title());
            }
        }
        let can_unblock = servers.know(&command!("CLIENT", "UNBLOCK"))?
            && servers.connections.iter_mut().all(|it| blocked_clients(it).is_some());
        Ok(Self { targets, is_cluster, documented, usable, chosen, groups, left_out, can_unblock })
    }

    /// Stops the use of a command, also in scripts and for setting keys up. Returns whether it was
    /// still in use.
    pub fn remove(&mut self, name: &str) -> bool {
        self.chosen.retain(|chosen| chosen.name != name);
        self.usable.0.remove(name).is_some()
    }

    /// Whether `command` may set a key up. Strings and lists always may, to be of the wrong type.
    pub fn may_fill(&self, command: &Command) -> bool {
        let is_chosen = |group| self.groups.is_empty() || self.groups.contains(group);
        let group = self.usable.find(command).map(|syntax| &syntax.group);
        group.is_some_and(|group| is_chosen(group) || listed("generic list string", group))
    }
}

/// Returns the chosen groups, as the docs spell them.
fn check_options(diff: &Diff, catalog: &Catalog) -> Result<Vec<String>, Error> {
    let mut known: Vec<_> = catalog.0.values().map(|syntax| syntax.group.as_str()).collect();
    known.sort_unstable();
    known.dedup();
    let spell = |group: &String| group.trim().to_lowercase().replace('_', "-");
    let groups: Vec<_> = diff.groups.iter().map(spell).collect();
    if let Some(group) = groups.iter().find(|group| !known.contains(&group.as_str())) {
        let reason = format!("the group {group:?} is not one of {}", known.join(", "));
        return Err(Error::Options { reason });
    }
    let is_known = |name: &String| catalog.0.values().any(|syntax| syntax.answers_to(name));
    if let Some(name) = diff.skipped.iter().find(|name| !is_known(name)) {
        let reason = format!("cannot skip {name:?}, which is not a command that is generated");
        return Err(Error::Options { reason });
    }
    Ok(groups)
}

struct Servers<'a> {
    diff: &'a Diff,
    targets: &'a [Target; 2],
    connections: [Connection; 2],
}

impl Servers<'_> {
    fn catalog(&mut self) -> Result<Catalog, Error> {
        let source = self.diff.syntax_source.as_ref();
        let mut third = source.map(|target| target.connect(self.diff.timeout)).transpose()?;
        let compared = self.targets.iter().zip(&mut self.connections);
        for (target, connection) in source.zip(third.as_mut()).into_iter().chain(compared) {
            let docs = target.ask(connection, &command!("COMMAND", "DOCS"))?;
            let catalog = Catalog::new(&docs, &target.ask(connection, &command!("COMMAND"))?);
            if catalog.0.values().any(|syntax| !syntax.arguments.is_empty()) {
                return Ok(catalog);
            }
        }
        let reason = "neither server gives its commands' syntax in COMMAND DOCS, as Redis 7 does. \
                      Take it from a third one";
        Err(Error::Options { reason: reason.into() })
    }

    /// Fails if what one server is told shows in the other.
    fn require_two(&mut self) -> Result<(), Error> {
        let ([first, second], [one, other]) = (self.targets, &mut self.connections);
        let key = format!("{TAG}resp-fuzz");
        let stored = first.ask(one, &command!("SET", key, "first"))?;
        let seen = second.ask(other, &command!("GET", key))?;
        first.require(one, &command!("FLUSHALL"))?;
        for (target, reply) in [(first, &stored), (second, &seen)] {
            let error = reply.as_error().unwrap_or_default();
            if error.starts_with(b"MOVED ") || error.starts_with(b"CLUSTERDOWN ") {
                return Err(
                    target.unusable(format!("{reply} (a cluster's URL is redis+cluster://)"))
                );
            }
        }
        if seen.as_str() == Some("first") {
            return Err(Error::Options { reason: format!("{first} and {second} are one server") });
        }
        Ok(())
    }

    /// Asks with no arguments, since many servers that implement a part have no `COMMAND`.
    fn know(&mut self, bare: &Command) -> Result<bool, Error> {
        let mut known = true;
        for (target, connection) in self.targets.iter().zip(&mut self.connections) {
            let reply = connection.call(bare);
            if reply.is_err() || bare.is("multi") {
                *connection = target.connect(self.diff.timeout)?;
            }
            let error = reply.as_ref().ok().and_then(|reply| reply.as_error()).unwrap_or_default();
            let error = String::from_utf8_lossy(error).to_lowercase();
            // Redis 6 has one error for a subcommand that it lacks and for a wrong count.
            known &= !error.contains("unknown") || error.contains("wrong number");
        }
        Ok(known)
    }
}
