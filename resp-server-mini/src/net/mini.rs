//! Carrying out `MINI`: each of its subcommands is a method of the Rust API.

use std::io;
use std::time::Duration;

use super::{CONTROL, Net};
use crate::Fault;
use crate::commands::{Args, Error, Outcome, Parse, Reply};
use crate::config::Purpose;
use crate::deployment::{ClockChange, Condition, MigrationStep, Node, Order};
use crate::engine::{Engine, NodeId};

/// One order, and the node that it is for.
struct Mini<'a> {
    net: &'a Net,
    node: &'a Node,
    /// The id of the caller, if it is connected to that node.
    caller: Option<u64>,
    reply: &'a mut Reply,
}

/// What is done behind the reply, since it would cut the caller off.
enum Sequel {
    None,
    Freeze,
    Stop,
    Restart { keeps_data: bool },
}

impl Net {
    pub(super) fn obey_mini(&self, Order { node: origin, client, request }: Order) {
        let station = self.station(origin);
        let Some(mut reply) = station.node.engine().map(|engine| engine.reply_for(client)) else {
            return;
        };
        let answer = |reply: &Reply| {
            if let Some(mut engine) = station.node.engine() {
                engine.answer_order(client, reply);
                station.flush_all(&mut engine);
            }
        };
        let request = Vec::from_iter(request.iter().map(Vec::as_slice));
        let mut args = Args::new(&request);
        let id = match args.flag("NODE") {
            true => self.node_named(&mut args),
            false => Ok(if origin == CONTROL { NodeId(0) } else { origin }),
        };
        let mut is_answered = false;
        let outcome = id.and_then(|id| {
            let (node, caller) = (self.deployment.node(id), (id == origin).then_some(client));
            let sequel = Mini { net: self, node: &node, caller, reply: &mut reply }.run(args)?;
            is_answered = id == origin && !matches!(sequel, Sequel::None);
            if is_answered {
                answer(&reply);
            }
            self.finish(&node, sequel).map_err(failed)
        });
        self.deployment.settle();
        if !is_answered {
            let _ = reply.finish(0, outcome);
            answer(&reply);
        }
    }

    fn finish(&self, node: &Node, sequel: Sequel) -> io::Result<()> {
        let (station, busy) =
            (self.station(node.id), || io::Error::other("the node is in the middle of a script"));
        match sequel {
            Sequel::None => {}
            Sequel::Freeze => self.deployment.set_condition(node, Condition::Frozen, true),
            Sequel::Stop | Sequel::Restart { .. } => {
                self.stop(&mut *node.idle().ok_or_else(busy)?, matches!(sequel, Sequel::Stop))?;
                station.is_parked.set(true);
                self.deployment.settle();
                self.flush(&station);
                self.deployment.settle();
                if let Sequel::Restart { keeps_data } = sequel {
                    self.restart(&mut *node.idle().ok_or_else(busy)?, keeps_data)?;
                    station.is_parked.set(false);
                }
            }
        }
        Ok(())
    }

    /// A node by its number, or by its address as `host:port`.
    fn node_named(&self, args: &mut Args) -> Outcome<NodeId> {
        let name = text(args)?;
        let found = match name.rsplit_once(':') {
            Some((host, port)) => port
                .parse()
                .ok()
                .and_then(|port| self.deployment.find(host.trim_matches(['[', ']']), port)),
            None => {
                name.parse().ok().filter(|&it| usize::from(it) < self.deployment.len()).map(NodeId)
            }
        };
        found.ok_or_else(|| {
            Error::quoting("ERR there is no node '", name.as_bytes(), "'. See MINI NODES")
        })
    }
}

impl Mini<'_> {
    fn run(&mut self, mut args: Args) -> Outcome<Sequel> {
        let word = args.keyword().ok_or(Error::SYNTAX)?;
        let (net, deployment, id) = (self.net, &self.net.deployment, self.node.id);
        let sequel = match (&*word, args.len()) {
            ("FREEZE", 0) => Sequel::Freeze,
            ("STOP", 0) => Sequel::Stop,
            ("RESTART", 0) => Sequel::Restart { keeps_data: true },
            ("RESTART", 1) if args.flag("WITHOUT-DATA") => Sequel::Restart { keeps_data: false },
            _ => Sequel::None,
        };
        match (&*word, args.len()) {
            _ if !matches!(sequel, Sequel::None) => self.reply.ok(),
            ("THAW", 0) => self.set(Condition::Frozen, false),
            ("CUT-OFF", 0) => self.set(Condition::CutOff, true),
            ("REJOIN", 0) => self.set(Condition::CutOff, false),
            ("HOLD-REPLICATION", 0) => self.set(Condition::Held, true),
            ("RELEASE-REPLICATION", 0) => self.set(Condition::Held, false),
            ("FAIL-OVER", 0) => self.send_node(deployment.fail_over(id)),
            ("ADD-NODE", 0) => self.send_node(net.add_node(id)),
            ("ADD-REPLICA", 0) => self.send_node(net.add_replica(id)),
            ("PRIMARY", ..=1) => {
                self.send_node(deployment.primary(args.optional().unwrap_or_default()))
            }
            ("NODES", 0) => self.nodes(),
            ("CONTROL", 0) => self.reply.send(net.control_address().map(|it| it.to_string())),
            ("MIGRATE", 2..) => self.migrate(args),
            ("CLOCK", 1..) => self.clock(args),
            ("RESET", 0) => net.reset().map_err(failed).and_then(|()| self.reply.ok()),
            _ => {
                let busy = Error::new("BUSY The node is in the middle of a command");
                let mut engine = self.node.engine().ok_or(busy)?;
                self.run_on(&mut engine, &word, args).unwrap_or_else(|| {
                    Err(Error::quoting(
                        "ERR unknown subcommand or wrong number of arguments for '",
                        word.sent,
                        "'. Try MINI HELP.",
                    ))
                })
            }
        }?;
        Ok(sequel)
    }

    /// The subcommands that concern one engine alone.
    fn run_on(&mut self, engine: &mut Engine, name: &str, mut args: Args) -> Option<Outcome> {
        let reply = &mut *self.reply;
        Some(match (name, args.len()) {
            ("FAULT", 1..) => fault(args).and_then(|fault| {
                let injection = engine.faults.inject(fault)?;
                engine.faults.numbered.push(injection);
                reply.send(engine.faults.numbered.len() - 1)
            }),
            ("HITS", 1) => args.int().and_then(|id| {
                let injection =
                    usize::try_from(id).ok().and_then(|id| engine.faults.numbered.get(id));
                reply.send(injection.ok_or(Error::new("ERR no fault has that id"))?.hits())
            }),
            ("CLEAR", 0) => {
                engine.faults.clear();
                reply.ok()
            }
            ("DISCONNECT", 0) => reply.send(engine.sessions.close_all(self.caller)),
            ("BLOCKED", 0) => reply.send(engine.sessions.blocked_clients()),
            ("LOG", 0) => match engine.take_log() {
                Some(log) => reply.list(log.iter().map(ToString::to_string)),
                None => {
                    Err(Error::new("ERR the log is off. Start the server with --log-commands N"))
                }
            },
            ("RUN", 1..) => engine.run_directly_in(args.rest(), reply),
            ("LOAD-DUMP" | "SAVE-DUMP", 1) => text(&mut args).and_then(|file| {
                let path =
                    engine.config.snapshots.in_dir(file).map_err(|cause| format!("ERR {cause}"))?;
                let done = if name == "LOAD-DUMP" {
                    engine.load_dump(&path)
                } else {
                    engine.save_dump(&path)
                };
                done.map_err(failed).and_then(|()| reply.ok())
            }),
            _ => return None,
        })
    }

    fn set(&mut self, condition: Condition, holds: bool) -> Outcome {
        self.net.deployment.set_condition(self.node, condition, holds);
        self.reply.ok()
    }

    fn send_node(&mut self, node: io::Result<NodeId>) -> Outcome {
        self.reply.send(self.net.addresses(node.map_err(failed)?).tcp.to_string())
    }

    /// Replies with each node's address, role and state.
    fn nodes(&mut self) -> Outcome {
        let deployment = &self.net.deployment;
        self.reply.put_all(deployment.nodes().map(|node| {
            let role = match node.config.purpose {
                Purpose::Data if deployment.is_primary(node.id) => "primary",
                Purpose::Data => "replica",
                _ => "sentinel",
            };
            (self.net.addresses(node.id).tcp.to_string(), role, node.state())
        }));
        Ok(())
    }

    fn migrate(&mut self, mut args: Args) -> Outcome {
        let (word, key) = (args.keyword().ok_or(Error::SYNTAX)?, args.next()?);
        let step = match &*word {
            "BEGIN" => MigrationStep::Begin { to: self.net.node_named(&mut args)? },
            "KEY" => MigrationStep::MoveKey(key.into()),
            "FINISH" => MigrationStep::Finish,
            _ => return Err(expected("BEGIN, KEY or FINISH", word.sent)),
        };
        args.end()?;
        self.net.deployment.migrate(key, &step).map_err(failed)?;
        self.reply.ok()
    }

    /// Replies with the time in Unix milliseconds.
    fn clock(&mut self, mut args: Args) -> Outcome {
        let word = args.keyword().ok_or(Error::SYNTAX)?;
        let change = match &*word {
            "NOW" => ClockChange::Advance(0),
            "FREEZE" => ClockChange::Freeze,
            "RESUME" => ClockChange::Resume,
            "ADVANCE" => ClockChange::Advance(count(&mut args)?.cast_signed() * 1000),
            "SET" => ClockChange::Set(count(&mut args)?.cast_signed() * 1000),
            _ => return Err(expected("NOW, FREEZE, RESUME, ADVANCE or SET", word.sent)),
        };
        args.end()?;
        self.net.deployment.change_clock(change);
        self.reply.send(self.net.deployment.clock.now() / 1000)
    }
}

fn failed(cause: io::Error) -> Error {
    let cause = cause.to_string();
    format!("ERR {}", cause.strip_prefix("ERR ").unwrap_or(&cause)).into()
}

fn count(args: &mut Args) -> Outcome<u64> {
    Ok(args.next()?.int_within(0..=i64::MAX / 1000)?.cast_unsigned())
}

fn millis(args: &mut Args) -> Outcome<Duration> {
    count(args).map(Duration::from_millis)
}

fn text<'a>(args: &mut Args<'a>) -> Outcome<&'a str> {
    str::from_utf8(args.next()?).map_err(|_| Error::new("ERR argument must be UTF-8"))
}

fn expected(what: &str, sent: &[u8]) -> Error {
    Error::quoting(&format!("ERR expected {what}, not '"), sent, "'")
}

fn fault(mut args: Args) -> Outcome<Fault> {
    let mut fault = effect(&mut args)?;
    while let Some(option) = args.keyword() {
        fault = match &*option {
            "COMMAND" => fault.command(text(&mut args)?),
            "KEY" => fault.key(args.next()?),
            "CLIENT-ID" => fault.client_id(count(&mut args)?),
            "CLIENT-NAME" => fault.client_name(text(&mut args)?),
            "SKIP" => fault.skip(count(&mut args)?),
            "TIMES" => fault.times(count(&mut args)?),
            _ => {
                let options = "COMMAND, KEY, CLIENT-ID, CLIENT-NAME, SKIP or TIMES";
                return Err(expected(options, option.sent));
            }
        };
    }
    Ok(Fault { spares_handshake: fault.is_aimless(), ..fault })
}

fn effect(args: &mut Args) -> Outcome<Fault> {
    let word = args.keyword().ok_or(Error::SYNTAX)?;
    Ok(match &*word {
        "DELAY" => Fault::delay(millis(args)?),
        "ERROR" => Fault::error(text(args)?),
        "LOADING" => Fault::loading(),
        "BUSY" => Fault::busy(),
        "READ-ONLY" => Fault::read_only(),
        "OUT-OF-MEMORY" => Fault::out_of_memory(),
        "CLOSE-BEFORE-RUNNING" => Fault::close_before_running(),
        "CLOSE-BEFORE-REPLY" => Fault::close_before_reply(),
        "CUT-REPLY" => Fault::cut_reply(count(args)?.try_into().unwrap_or(usize::MAX)),
        "TRICKLE" => Fault::trickle(millis(args)?),
        "SILENCE" => Fault::silence(),
        _ => {
            let effects = "DELAY, ERROR, LOADING, BUSY, READ-ONLY, OUT-OF-MEMORY, \
                           CLOSE-BEFORE-RUNNING, CLOSE-BEFORE-REPLY, CUT-REPLY, TRICKLE or SILENCE";
            return Err(expected(effects, word.sent));
        }
    })
}
