//! Every command, found by name. The table is built once from the families' declarations.

use std::sync::LazyLock;

use super::commands as control;
use crate::commands::spec::{
    self, DATA_ONLY, Family, Flags, Group, LOADING, MODERN, NONE, RETIRED, SENTINEL_ONLY, STALE,
    Spec,
};
use crate::commands::{self as data, Error};
use crate::config::{Config, Purpose};

/// Slots in the index of names: a power of two, several times the number of commands.
const INDEX_SIZE: usize = 2048;
/// 2^64 over the golden ratio, which spreads fingerprints over the index.
const SCATTER: u64 = 0x9e37_79b9_7f4a_7c15;
/// How much of an unknown command an error repeats.
const MAX_QUOTED: usize = 128;

/// The commands that a sentinel has as well.
const WITHOUT_DATA: &[&str] = &[
    "acl",
    "auth",
    "client",
    "command",
    "hello",
    "info",
    "mini",
    "ping",
    "psubscribe",
    "publish",
    "punsubscribe",
    "quit",
    "role",
    "sentinel",
    "shutdown",
    "subscribe",
    "unsubscribe",
];

impl Config {
    /// The flags of the commands that this server does not have.
    #[inline]
    pub(super) fn absent_commands(&self) -> Flags {
        let by_version = if self.encodings.compat.is_modern() { RETIRED } else { MODERN };
        by_version
            | match self.purpose {
                Purpose::Data => SENTINEL_ONLY,
                Purpose::Sentinel => DATA_ONLY,
                Purpose::Control => SENTINEL_ONLY | DATA_ONLY,
            }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Handler {
    /// It works on keys.
    Data(data::Handler),
    /// It works on a connection or on the whole server.
    Control(control::Handler),
    /// It lists its parent's subcommands.
    Help,
}

pub(crate) struct Command {
    pub(super) spec: Spec,
    pub(super) group: Group,
    pub(super) handler: Handler,
    /// Its place in [`all`], and so in the statistics.
    pub(super) index: usize,
    fingerprint: u64,
    is_subcommand: bool,
    subcommands: Vec<usize>,
}

impl Command {
    pub(super) fn subcommands(&self) -> impl Iterator<Item = &'static Command> {
        self.subcommands.iter().map(|&index| &all()[index])
    }

    pub(super) fn parent(&self) -> Option<&'static Command> {
        named(self.spec.name.split_once('|')?.0.as_bytes())
    }

    /// The last word of its name.
    pub(super) fn own_name(&self) -> &'static str {
        self.spec.name.rsplit('|').next().unwrap_or_default()
    }

    /// How many arguments its name takes up.
    #[inline]
    pub(super) fn name_len(&self) -> usize {
        1 + usize::from(self.is_subcommand)
    }

    #[inline]
    pub(super) fn exists(&self, absent: Flags) -> bool {
        !self.spec.is(absent)
    }
}

/// A request's command, or if there is none, its known parent.
pub(super) type Lookup = Result<&'static Command, Option<&'static Command>>;

struct Table {
    commands: Vec<Command>,
    /// Open addressing over the commands that are not subcommands.
    index: Box<[Option<u16>; INDEX_SIZE]>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table { commands: Vec::new(), index: Box::new([None; INDEX_SIZE]) };
    table.add_families(data::FAMILIES, Handler::Data);
    table.add_families(control::FAMILIES, Handler::Control);
    table
});

impl Table {
    fn add_families<H: Copy>(&mut self, families: &[Family<H>], wrap: fn(H) -> Handler) {
        for family in families {
            for command in family.commands.iter().copied().flatten() {
                self.add(command.spec, family.group, wrap(command.handler));
            }
        }
    }

    fn add(&mut self, mut spec: Spec, group: Group, handler: Handler) -> usize {
        if !spec.name.split('|').next().is_some_and(|name| WITHOUT_DATA.contains(&name)) {
            spec.flags |= DATA_ONLY;
        }
        let parent = spec.name.split_once('|').map(|(name, _)| self.parent(name, spec, group));
        let (index, is_subcommand) = (self.commands.len(), parent.is_some());
        self.commands.push(Command {
            spec,
            group,
            handler,
            index,
            fingerprint: fingerprint(spec.name.as_bytes()),
            is_subcommand,
            subcommands: Vec::new(),
        });
        match parent {
            Some(parent) => self.commands[parent].subcommands.push(index),
            None => {
                let slot = self.slot(spec.name.as_bytes());
                assert!(
                    self.index[slot].replace(index as u16).is_none(),
                    "{} is declared twice",
                    spec.name
                );
            }
        }
        index
    }

    /// The parent called `name`, made along with its `HELP` if `child` is its first.
    fn parent(&mut self, name: &'static str, child: Spec, group: Group) -> usize {
        // A parent that any version has declares an older child first.
        let inherited = MODERN | SENTINEL_ONLY;
        let declare = |name, arity, flags| {
            spec::Command::new(name, arity, flags | child.flags & inherited, ()).spec
        };
        let known = self.index[self.slot(name.as_bytes())].map(usize::from);
        let parent =
            known.unwrap_or_else(|| self.add(declare(name, -2, NONE), group, Handler::Help));
        if self.commands[parent].subcommands.is_empty() && !child.name.ends_with("|help") {
            self.add(
                declare(format!("{name}|help").leak(), 2, LOADING | STALE),
                group,
                Handler::Help,
            );
        }
        parent
    }

    /// The slot that holds `name`, in any letter case, or the free one where it would go.
    #[inline]
    fn slot(&self, name: &[u8]) -> usize {
        let print = fingerprint(name);
        let is_named = |command: &Command| {
            let own = command.spec.name.as_bytes();
            (command.fingerprint, own.len()) == (print, name.len())
                && (name.len() <= size_of_val(&print) || own.eq_ignore_ascii_case(name))
        };
        let mut slot = (print.wrapping_mul(SCATTER) >> (u64::BITS - INDEX_SIZE.ilog2())) as usize;
        while self.index[slot].is_some_and(|index| !is_named(&self.commands[usize::from(index)])) {
            slot = (slot + 1) % INDEX_SIZE;
        }
        slot
    }
}

/// The last eight bytes of a name in lower case, which for most commands is all of it.
#[inline]
fn fingerprint(name: &[u8]) -> u64 {
    let last = name.iter().rev().take(size_of::<u64>());
    last.fold(0, |print, byte| print << 8 | u64::from(byte.to_ascii_lowercase()))
}

/// Commands and subcommands alike.
pub(super) fn all() -> &'static [Command] {
    &TABLE.commands
}

/// The command, not a subcommand, that has `name` in any letter case.
#[inline(always)]
pub(super) fn named(name: &[u8]) -> Option<&'static Command> {
    let table = &*TABLE;
    table.index[table.slot(name)].map(|index| &table.commands[usize::from(index)])
}

#[inline]
pub(super) fn lookup(request: &[&[u8]], absent: Flags) -> Lookup {
    let command =
        request.first().and_then(|name| named(name)).filter(|command| command.exists(absent));
    let command = command.ok_or(None)?;
    match request.get(1) {
        Some(name) if !command.subcommands.is_empty() => command
            .subcommands()
            .find(|child| {
                child.own_name().as_bytes().eq_ignore_ascii_case(name) && child.exists(absent)
            })
            .ok_or(Some(command)),
        _ => Ok(command),
    }
}

/// The error for a request that [`lookup`] failed on.
pub(super) fn unknown(parent: Option<&Command>, request: &[&[u8]]) -> Error {
    let cut = |sent: &[u8], room: usize| -> Vec<u8> {
        sent.iter().copied().take_while(|&byte| byte != 0).take(room).collect()
    };
    if let Some(parent) = parent {
        let hint = format!("'. Try {} HELP.", parent.spec.name.to_uppercase());
        return Error::quoting("ERR unknown subcommand '", &cut(request[1], MAX_QUOTED), &hint);
    }
    let mut arguments = Vec::new();
    for sent in &request[1..] {
        let Some(room @ 1..) = MAX_QUOTED.checked_sub(arguments.len()) else { break };
        arguments.extend([b"'", &cut(sent, room)[..], b"' "].concat());
    }
    let link: &[u8] = if arguments.is_empty() { b"'" } else { b"', with args beginning with: " };
    [b"ERR unknown command '", &cut(request[0], MAX_QUOTED)[..], link, &arguments].concat().into()
}
