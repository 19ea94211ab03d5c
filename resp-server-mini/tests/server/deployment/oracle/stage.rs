//! The nodes that a scenario plays on, real or ours, and the record of what they answer.

use std::fmt::Write;
use std::net::SocketAddr;
use std::time::Duration;

use real_servers::{Kind, RealServer};
use resp_codec::Value;
use resp_server_mini::{Deployment, Server};

use crate::support::{Connection, elements, eventually, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Nodes 0 to 2 are primaries, and 3 to 5 their replicas.
    Cluster,
    /// Node 0 has the replicas 1 and 2.
    Replicas,
    /// The same, and the sentinels 3 to 5.
    Sentinel,
}

/// Nothing times out until a scenario shortens this, however busy the machine is.
const LONG: &str = "600000";

enum Nodes {
    Real(Vec<RealServer>),
    Ours(Deployment),
}

pub struct Stage {
    nodes: Nodes,
    addresses: Vec<SocketAddr>,
    /// Each node's name in its cluster, or a sentinel's id.
    ids: Vec<String>,
    pub transcript: String,
}

impl Stage {
    pub fn ours(shape: Shape) -> Self {
        let args: &[&str] = match shape {
            Shape::Cluster => {
                &["--cluster", "3", "--replicas", "1", "--cluster-node-timeout", LONG]
            }
            Shape::Replicas => &["--replicas", "2"],
            Shape::Sentinel => &[
                "--replicas",
                "2",
                "--sentinels",
                "3",
                "--sentinel",
                "down-after-milliseconds",
                LONG,
            ],
        };
        let deployment =
            Server::builder().args(args).start().expect("it starts").deployment().clone();
        deployment.clock().freeze();
        let addresses = deployment.nodes().iter().map(Server::addr).collect();
        Self::new(Nodes::Ours(deployment), addresses, shape)
    }

    pub fn real(shape: Shape) -> Option<Self> {
        let node = Kind::Redis8.builder().args([
            "--repl-diskless-sync-delay",
            "0",
            "--repl-ping-replica-period",
            "1",
        ]);
        let mut servers = Vec::new();
        if shape == Shape::Cluster {
            let node = node.cluster_node().args([
                "--cluster-node-timeout",
                LONG,
                "--cluster-ping-interval",
                "200",
            ]);
            servers.extend(Option::<Vec<_>>::from_iter((0..6).map(|_| node.clone().start()))?);
        } else {
            servers.push(node.clone().start()?);
            let replica = node.args(["--replicaof", "127.0.0.1", &servers[0].port().to_string()]);
            servers.extend([replica.clone().start()?, replica.start()?]);
            eventually(|| {
                servers[1..].iter().all(|it| it.query(["INFO"]).contains("master_link_status:up"))
            });
        }
        if shape == Shape::Sentinel {
            let port = servers[0].port();
            let config = format!(
                "sentinel monitor mymaster 127.0.0.1 {port} 2\nsentinel down-after-milliseconds mymaster {LONG}"
            );
            servers.extend(Option::<Vec<_>>::from_iter(
                (0..3).map(|_| Kind::Redis8.builder().sentinel(&config).start()),
            )?);
        }
        let addresses = servers.iter().map(RealServer::addr).collect();
        let stage = Self::new(Nodes::Real(servers), addresses, shape);
        match shape {
            Shape::Cluster => stage.form_cluster(),
            Shape::Replicas => {}
            Shape::Sentinel => (3..6).for_each(|sentinel| {
                // A busy machine must not make it stand aside for half a minute.
                stage.tell(
                    sentinel,
                    "SENTINEL DEBUG tilt-trigger 600000 info-period 1000 publish-period 200",
                );
                stage.until(sentinel, "INFO", "slaves=2,sentinels=3");
                stage.until_all(|| {
                    !stage.tell(sentinel, "SENTINEL SENTINELS mymaster").contains("disconnected")
                });
                stage.until_all(|| {
                    stage.tell(sentinel, "SENTINEL REPLICAS mymaster").matches("\"ok\"").count()
                        == 2
                });
            }),
        }
        Some(stage)
    }

    fn new(nodes: Nodes, addresses: Vec<SocketAddr>, shape: Shape) -> Self {
        let question = if shape == Shape::Cluster { "CLUSTER MYID" } else { "SENTINEL MYID" };
        let id = |&address: &SocketAddr| match Connection::to(address).ask(question) {
            Value::Bulk(id) => String::from_utf8_lossy(&id).into(),
            _ => "(none)".into(),
        };
        Self {
            nodes,
            ids: addresses.iter().map(id).collect(),
            addresses,
            transcript: String::new(),
        }
    }

    fn form_cluster(&self) {
        for node in 0..6 {
            self.tell(node, &format!("CLUSTER SET-CONFIG-EPOCH {}", node + 1));
        }
        for (node, slots) in ["0 5460", "5461 10922", "10923 16383"].into_iter().enumerate() {
            self.tell(node, &format!("CLUSTER ADDSLOTSRANGE {slots}"));
        }
        for (node, other) in (0..6).flat_map(|node| (0..node).map(move |other| (node, other))) {
            self.tell(node, &format!("CLUSTER MEET 127.0.0.1 $port{other}"));
        }
        for replica in 3..6 {
            self.until(replica, &format!("CLUSTER REPLICATE $id{}", replica - 3), "OK");
        }
        for node in 0..6 {
            self.until(node, "CLUSTER INFO", "cluster_state:ok");
            self.until_all(|| self.tell(node, "CLUSTER SLOTS").matches("$id").count() == 6);
        }
    }

    pub fn connect(&self, node: usize) -> Connection {
        Connection::to(self.addresses[node])
    }

    /// Each node's port and id, and what stands for them in a scenario.
    fn names(&self) -> impl Iterator<Item = (String, String)> {
        let ids = self.ids.iter().enumerate().map(|(node, id)| (id.clone(), format!("$id{node}")));
        let ports = self.addresses.iter().enumerate();
        ids.chain(ports.map(|(node, address)| (address.port().to_string(), format!("$port{node}"))))
    }

    fn expand(&self, command: &str) -> String {
        self.names().fold(command.into(), |command, (real, name)| command.replace(&name, &real))
    }

    /// A reply on one line, with its type, and without ports and ids.
    pub fn show(&self, value: &Value) -> String {
        let list =
            |values: &[Value]| Vec::from_iter(values.iter().map(|it| self.show(it))).join(" ");
        let plain = match value {
            Value::Array(values) => return format!("[{}]", list(values)),
            Value::Push(values) => return format!(">[{}]", list(values)),
            Value::Map(pairs) => {
                let pairs = pairs
                    .iter()
                    .map(|(name, value)| format!("{}: {}", self.show(name), self.show(value)));
                return format!("{{{}}}", Vec::from_iter(pairs).join(", "));
            }
            Value::Simple(status) => format!("+{}", String::from_utf8_lossy(status)),
            Value::Error(error) => format!("-{}", String::from_utf8_lossy(error)),
            Value::Integer(integer) => integer.to_string(),
            other => {
                other.as_str().map_or_else(|| format!("{other:?}"), |text| format!("{text:?}"))
            }
        };
        // By whole words, since a script's hash may have a port's digits in it.
        let is_word = |letter: char| letter.is_ascii_alphanumeric();
        let mask = |piece: &str| {
            let word = piece.trim_end_matches(|letter| !is_word(letter));
            let found = self.names().find(|(real, _)| real == word);
            found.map_or_else(|| piece.into(), |(real, name)| piece.replace(&real, &name))
        };
        plain.split_inclusive(|letter| !is_word(letter)).map(mask).collect()
    }

    fn reply(&self, node: usize, command: &str) -> Value {
        self.connect(node).ask(&self.expand(command))
    }

    /// Sends a command on a new connection, off the record.
    pub fn tell(&self, node: usize, command: &str) -> String {
        self.show(&self.reply(node, command))
    }

    pub fn note(&mut self, what: impl std::fmt::Display, seen: impl std::fmt::Display) {
        writeln!(self.transcript, "{what}  =>  {seen}").expect("a string");
    }

    /// Records the replies to commands, one a line, on one new connection.
    pub fn ask(&mut self, node: usize, commands: &str) {
        let mut connection = self.connect(node);
        for command in commands.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let reply = connection.ask(&self.expand(command));
            self.note(format_args!("{node}> {command}"), self.show(&reply));
        }
    }

    /// Records some lines of a reply such as `INFO`'s, or some fields of a sentinel's.
    pub fn ask_fields(&mut self, node: usize, command: &str, names: &str) {
        let reply = self.reply(node, command);
        let flat = |value: &Value| {
            Vec::from_iter(
                elements(value)
                    .chunks(2)
                    .map(|pair| format!("{}:{}", text(&pair[0]), text(&pair[1]))),
            )
        };
        let records = match &reply {
            Value::Array(values) if values.first().is_some_and(|it| it.as_str().is_some()) => {
                vec![flat(&reply)]
            }
            Value::Array(values) => values.iter().map(flat).collect(),
            _ => vec![text(&reply).lines().map(Into::into).collect()],
        };
        let show = |lines: Vec<String>| {
            let is_wanted = |name: &str| names.split(' ').any(|wanted| wanted == name);
            let shown = lines.iter().filter_map(|line| match line.split_once(':')? {
                (name, _) if is_wanted(name) => Some(line.as_str()),
                // A sentinel's fields are all named, so that none is missing.
                (name, _) => command.starts_with("SENTINEL").then_some(name),
            });
            self.show(&Value::simple(Vec::from_iter(shown).join(" ")))
        };
        let mut records = Vec::from_iter(records.into_iter().map(show));
        records.sort();
        self.note(format_args!("{node}> {command}"), records.join("\n    "));
    }

    /// Records `CLUSTER NODES`, without the bus, the times and the epochs.
    pub fn ask_nodes(&mut self, node: usize) {
        let show = |line: &str| {
            let words = Vec::from_iter(line.split(' '));
            let (address, rest) = words[1].split_once('@').expect("a bus port");
            let address =
                format!("{address}{}", rest.trim_start_matches(|it: char| it.is_ascii_digit()));
            self.show(&Value::simple(
                [&[words[0], &address], &words[2..4], &words[8..]].concat().join(" "),
            ))
        };
        let mut lines = Vec::from_iter(text(&self.reply(node, "CLUSTER NODES")).lines().map(show));
        lines.sort();
        self.note(format_args!("{node}> CLUSTER NODES"), lines.join("\n    "));
    }

    /// Records `CLUSTER SHARDS` in order, without the offsets.
    pub fn ask_shards(&mut self, node: usize) {
        let member = |member: &Value| {
            let pairs =
                elements(member).chunks(2).filter(|pair| text(&pair[0]) != "replication-offset");
            self.show(&Value::Array(pairs.flatten().cloned().collect()))
        };
        let show = |shard: &Value| {
            let mut members = Vec::from_iter(elements(&elements(shard)[3]).iter().map(member));
            members.sort();
            format!("{} {}", self.show(&elements(shard)[1]), members.join(" "))
        };
        let mut shards =
            Vec::from_iter(elements(&self.reply(node, "CLUSTER SHARDS")).iter().map(show));
        shards.sort();
        self.note(format_args!("{node}> CLUSTER SHARDS"), shards.join("\n    "));
    }

    /// A connection that waits in a blocking command.
    pub fn block(&self, node: usize, command: &str) -> Connection {
        let (mut connection, count) =
            (self.connect(node), || self.connect(node).info("blocked_clients"));
        let before = count();
        connection.send(command);
        eventually(|| count() > before);
        connection
    }

    /// A connection whose subscription is confirmed.
    pub fn subscribe(&self, node: usize, command: &str) -> Connection {
        let mut connection = self.connect(node);
        connection.ask(command);
        connection
    }

    /// Records what comes next on a connection.
    pub fn hear(&mut self, who: &str, connection: &mut Connection) {
        self.until_all(|| !connection.is_quiet());
        let seen =
            if connection.is_closed() { "closed".into() } else { self.show(&connection.receive()) };
        self.note(who, seen);
    }

    /// Lets time pass until the reply to a command has some text in it.
    #[track_caller]
    pub fn until(&self, node: usize, command: &str, text: &str) {
        self.until_all(|| self.tell(node, command).contains(text));
    }

    #[track_caller]
    pub fn until_all(&self, mut holds: impl FnMut() -> bool) {
        const STEP: Duration = Duration::from_millis(50);
        let mut steps = 0;
        eventually(|| {
            let is_done = holds();
            match &self.nodes {
                _ if is_done => {}
                Nodes::Real(_) => std::thread::sleep(STEP),
                Nodes::Ours(deployment) => {
                    steps += 1;
                    assert!(steps < 1200, "a minute has passed on the clock");
                    deployment.clock().advance(STEP);
                }
            }
            is_done
        });
    }

    fn act(&mut self, what: &str, node: usize, real: fn(&mut RealServer), ours: fn(&Server)) {
        writeln!(self.transcript, "({what} {node})").expect("a string");
        match &mut self.nodes {
            Nodes::Real(servers) => real(&mut servers[node]),
            Nodes::Ours(deployment) => ours(&deployment.node(node)),
        }
    }

    pub fn kill(&mut self, node: usize) {
        self.act("kill", node, RealServer::kill, |server| server.stop().expect("it stops"));
    }

    pub fn restart(&mut self, node: usize) {
        self.act("restart", node, RealServer::restart, |it| {
            it.restart_without_data().expect("it starts")
        });
    }

    pub fn freeze(&mut self, node: usize) {
        self.act("freeze", node, |server| server.freeze(), Server::freeze);
    }

    pub fn thaw(&mut self, node: usize) {
        self.act("thaw", node, |server| server.thaw(), Server::thaw);
    }
}
