//! `MIGRATE`, which moves keys to another node of the deployment.

use super::prelude::*;
use crate::commands::Reply;
use crate::engine::{Engine, Peer};
use crate::rdb;

pub(super) const COMMANDS: &[Command] = &[Command::new("migrate", migrate).found_keys(keys)];

type Request = Vec<Vec<u8>>;

#[derive(Default)]
struct Options<'a> {
    is_copy: bool,
    may_replace: bool,
    login: &'a [&'a [u8]],
    /// The position of the first key behind `KEYS`.
    keys_from: Option<usize>,
}

impl<'a> Options<'a> {
    fn parse(request: &'a [&'a [u8]]) -> Outcome<Self> {
        let (mut options, mut args) =
            (Self::default(), Args::new(request.get(6..).unwrap_or_default()));
        while let Some(option) = args.keyword() {
            match &*option {
                "COPY" => options.is_copy = true,
                "REPLACE" => options.may_replace = true,
                "AUTH" => options.login = args.several(1).ok_or(Error::SYNTAX)?,
                "AUTH2" => options.login = args.several(2).ok_or(Error::SYNTAX)?,
                "KEYS" if request[3].is_empty() => {
                    options.keys_from = Some(request.len() - args.len());
                    break;
                }
                "KEYS" => {
                    return Err(Error::new(
                        "ERR When using MIGRATE KEYS option, the key argument must be set to the empty string",
                    ));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(options)
    }
}

fn keys(_: &Spec, request: &[&[u8]]) -> Keys {
    let listed = Options::parse(request).ok().and_then(|options| options.keys_from);
    listed.map_or(3..4, |first| first..request.len()).map(|at| Usage::TAKE.at(at)).collect()
}

impl Engine {
    /// The request that makes a key on another node, if it exists here.
    pub(in crate::engine) fn restoration(
        &mut self,
        key: &[u8],
        may_replace: bool,
    ) -> Option<Request> {
        let name = if self.cluster.is_some() { "RESTORE-ASKING" } else { "RESTORE" };
        let (compat, now) = (self.config.encodings.compat, self.keyspace.now());
        let entry = self.keyspace.lookup(key)?;
        let ttl = entry.deadline().map_or(0, |deadline| (deadline - now).max(1));
        let mut request =
            vec![name.into(), key.into(), ttl.to_string().into(), rdb::dump(entry, compat)];
        request.extend(may_replace.then(|| "REPLACE".into()));
        Some(request)
    }

    /// Runs requests as a new client's, and gives each one's error.
    fn serve_migration(
        &mut self,
        peer: Peer,
        is_trusted: bool,
        requests: &[Request],
    ) -> Vec<Outcome> {
        let key = self.sessions.clients.add_unlisted(peer, &self.config.users, self.now);
        if is_trusted {
            self.trust(key);
        }
        let mut outcomes = Vec::new();
        for request in requests {
            let request = Vec::from_iter(request.iter().map(Vec::as_slice));
            let mut reply = Reply::new(Vec::new(), resp_codec::Protocol::Resp2);
            outcomes.push(self.run_at_once(key, &request, &mut reply));
        }
        self.sessions.clients.remove(key);
        outcomes
    }
}

fn migrate(control: &mut Control, mut args: Args) -> Outcome {
    let (request, options) = (control.request, Options::parse(control.request)?);
    let [host, port, _, database, timeout] = args.take()?;
    timeout.int().and(database.int())?;

    let (mut requests, mut sent) = (Vec::new(), Vec::new());
    if !options.login.is_empty() {
        requests
            .push([&b"AUTH"[..]].iter().chain(options.login).map(|word| word.to_vec()).collect());
    }
    requests.push(vec!["SELECT".into(), database.into()]);
    let opening = requests.len();
    for key in control.spec.keys_of(request) {
        if let Some(restoration) = control.engine.restoration(key, options.may_replace) {
            requests.push(restoration);
            sent.push(key);
        }
    }
    if sent.is_empty() {
        return control.reply.status("NOKEY");
    }

    let node =
        control.find_node(host, port.int().ok().and_then(|it| it.try_into().ok()).unwrap_or(0))?;
    let (engine, mut outcomes) = (&mut *control.engine, Vec::new());
    // What a test itself runs needs no password on any node.
    let is_trusted = engine.sessions.clients[control.caller].is_unfaulted;
    engine.aside(|engine| {
        engine.host.visit(node, &mut |target| {
            let peer = Peer::between(&engine.config, &target.config);
            // A paused target would answer only once this command had timed out.
            if !target.sessions.holds.is_paused() {
                outcomes = target.serve_migration(peer, is_trusted, &requests);
            }
        });
    });
    if outcomes.is_empty() {
        return Err(Error::new("IOERR error or timeout connecting to the client"));
    }

    let is_moved = !options.is_copy && outcomes[..opening].iter().all(Result::is_ok);
    let arrived = sent.iter().zip(outcomes.iter().skip(opening)).filter(|(_, it)| it.is_ok());
    let moved = Vec::from_iter(arrived.map(|(key, _)| *key).filter(|_| is_moved));
    if !moved.is_empty() {
        moved.iter().for_each(|key| _ = engine.keyspace.quiet_slot(key).delete());
        engine.keyspace.propagate(|words| _ = words.add("DEL").all(&moved));
    }
    match outcomes.into_iter().find_map(Result::err) {
        Some(error) => {
            Err(Error::quoting("ERR Target instance replied with error: ", error.text(), ""))
        }
        None => control.reply.ok(),
    }
}
