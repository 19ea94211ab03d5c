//! Every command, found by name. A profile's table is built once, from the registry and the
//! families' handlers.

use std::collections::HashMap;
use std::sync::OnceLock;

use super::commands as control;
use crate::Compat;
use crate::commands::{self as data, Error};
use crate::compat::feature;
use crate::config::{Config, Purpose, Renames};
use crate::registry::keys::Finder;
use crate::registry::{self, DATA_ONLY, Family, Flags, Group, LACKING, SENTINEL_ONLY, Spec};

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
    pub(super) handler: Handler,
    /// Its place in the table, and so in the statistics.
    pub(super) index: usize,
    /// The position of its first key, if that is fixed, or else 0.
    pub(super) first_key: usize,
    fingerprint: u64,
    is_subcommand: bool,
    /// They follow it in the table.
    subcommands: usize,
}

impl Command {
    /// The last word of its name.
    pub(super) fn own_name(&self) -> &'static str {
        self.spec.name.rsplit('|').next().unwrap_or_default()
    }

    fn is_named(&self, own_name: &[u8]) -> bool {
        self.own_name().as_bytes().eq_ignore_ascii_case(own_name)
    }

    /// How many arguments its name takes up.
    #[inline]
    pub(super) fn name_len(&self) -> usize {
        1 + usize::from(self.is_subcommand)
    }
}

/// A request's command, or if there is none, its known parent.
pub(super) type Lookup = Result<&'static Command, Option<&'static Command>>;

/// The commands that one server has.
#[derive(Clone, Copy)]
pub(super) struct Commands<'a> {
    table: &'static Table,
    /// The flags of those that it does not have.
    absent: Flags,
    renames: Option<&'a Renames>,
}

impl Config {
    /// By the names that clients use.
    #[inline]
    pub(super) fn commands(&self) -> Commands<'_> {
        let absent = match self.purpose {
            Purpose::Data => SENTINEL_ONLY,
            Purpose::Sentinel => DATA_ONLY,
            Purpose::Control => SENTINEL_ONLY | DATA_ONLY,
        };
        Commands {
            table: Table::of(self.encodings.compat),
            absent: absent | LACKING,
            renames: Some(&self.renames).filter(|renames| !renames.is_empty()),
        }
    }
}

impl Commands<'_> {
    /// All that the default profile has, whatever a server's purpose.
    pub(super) fn usual() -> Commands<'static> {
        Commands { table: Table::of(Compat::default()), absent: LACKING, renames: None }
    }

    /// By the names that they had before any `rename-command`, which effects use.
    pub(super) fn unrenamed(self) -> Commands<'static> {
        Commands { table: self.table, absent: self.absent, renames: None }
    }

    /// With those that only the real server has, which a user's rules can name.
    pub(super) fn with_lacking(self) -> Self {
        Self { absent: self.absent & !LACKING, ..self }
    }

    /// One more than the highest [`Command::index`].
    pub(super) fn table_len(self) -> usize {
        self.table.commands.len()
    }

    /// Commands and subcommands alike, but for those that `rename-command` has taken away.
    pub(super) fn all(self) -> impl Iterator<Item = &'static Command> {
        self.table.commands.iter().filter(move |command| {
            let name = command.spec.parent_name().unwrap_or(command.spec.name);
            !command.spec.is(self.absent) && self.renames.is_none_or(|it| it.keeps(name))
        })
    }

    pub(super) fn subcommands(
        self,
        parent: &Command,
    ) -> impl Iterator<Item = &'static Command> + use<> {
        let (all, absent) = (&self.table.commands[parent.index + 1..], self.absent);
        all[..parent.subcommands].iter().filter(move |child| !child.spec.is(absent))
    }

    #[inline(always)]
    pub(super) fn lookup(self, request: &[&[u8]]) -> Lookup {
        let name = match (*request.first().ok_or(None)?, self.renames) {
            (name, None) => name,
            (name, Some(renames)) => renames.original(name).ok_or(None)?,
        };
        let command = self.table.named(name).filter(|command| !command.spec.is(self.absent));
        match (command.ok_or(None)?, request.get(1)) {
            (parent @ Command { subcommands: 1.., .. }, Some(name)) => {
                self.child(parent, name, request.len())
            }
            (command, _) => Ok(command),
        }
    }

    fn child(self, parent: &'static Command, name: &[u8], len: usize) -> Lookup {
        let child = self.subcommands(parent).find(|child| child.is_named(name));
        match self.table.compat.has(feature::SUBCOMMANDS) {
            true => child.ok_or(Some(parent)),
            // Redis 6.2 finds a fault in a subcommand only as it runs the parent.
            false => Ok(child.filter(|child| child.spec.takes(len)).unwrap_or(parent)),
        }
    }

    /// The one that has a name such as `get` or `config|get`, in any letter case.
    pub(super) fn named(self, name: &[u8]) -> Option<&'static Command> {
        let mut words = name.splitn(2, |&byte| byte == b'|');
        let command = self.lookup(&[words.next()?]).ok()?;
        let Some(name) = words.next() else { return Some(command) };
        self.subcommands(command).find(|child| child.is_named(name))
    }
}

struct Table {
    compat: Compat,
    commands: Vec<Command>,
    /// Open addressing over the commands that are not subcommands.
    index: Box<[Option<u16>; INDEX_SIZE]>,
}

type Handlers = HashMap<&'static str, (Handler, Option<Finder>)>;

fn add_handlers<H: Copy>(all: &mut Handlers, families: &[Family<H>], wrap: fn(H) -> Handler) {
    for command in families.iter().copied().flatten().copied().flatten() {
        let earlier = all.insert(command.name, (wrap(command.handler), command.key_finder));
        assert!(earlier.is_none(), "{} has two handlers", command.name);
    }
}

fn handlers() -> Handlers {
    let mut handlers = Handlers::new();
    add_handlers(&mut handlers, data::FAMILIES, Handler::Data);
    add_handlers(&mut handlers, control::FAMILIES, Handler::Control);
    handlers
}

impl Table {
    #[inline]
    fn of(compat: Compat) -> &'static Self {
        static TABLES: [OnceLock<Table>; Compat::COUNT] =
            [const { OnceLock::new() }; Compat::COUNT];
        TABLES[compat as usize].get_or_init(|| Self::new(compat))
    }

    fn new(compat: Compat) -> Self {
        let (handlers, specs) = (handlers(), registry::of(compat));
        let mut table = Self { compat, commands: Vec::new(), index: Box::new([None; INDEX_SIZE]) };
        for family in specs.chunk_by(|_, next| next.parent_name().is_some()) {
            let name = family[0].name;
            let has_subcommands = family[1..].iter().any(|spec| handlers.contains_key(spec.name));
            table.index[table.slot(name.as_bytes())] = Some(table.commands.len() as u16);
            for spec in family {
                let is_help =
                    has_subcommands && (spec.name == name || spec.name.ends_with("|help"));
                let bound = handlers.get(spec.name).copied();
                let subcommands = if spec.name == name { family.len() - 1 } else { 0 };
                table.add(spec, bound.or(is_help.then_some((Handler::Help, None))), subcommands);
            }
        }
        table
    }

    fn add(&mut self, spec: &Spec, bound: Option<(Handler, Option<Finder>)>, subcommands: usize) {
        let (handler, key_finder) = bound.unwrap_or((Handler::Help, None));
        let when = |holds: bool, flag: Flags| if holds { flag } else { 0 };
        let flags = spec.flags
            | when(bound.is_none(), LACKING)
            | when(spec.group == Group::Sentinel, SENTINEL_ONLY)
            | when(!WITHOUT_DATA.contains(&spec.parent_name().unwrap_or(spec.name)), DATA_ONLY);
        self.commands.push(Command {
            spec: Spec { flags, key_finder, ..spec.clone() },
            handler,
            index: self.commands.len(),
            first_key: spec.fixed_keys().0,
            fingerprint: fingerprint(spec.name.as_bytes()),
            is_subcommand: spec.parent_name().is_some(),
            subcommands,
        });
    }

    /// The command, not a subcommand, that has `name` in any letter case.
    #[inline(always)]
    fn named(&self, name: &[u8]) -> Option<&Command> {
        self.index[self.slot(name)].map(|index| &self.commands[usize::from(index)])
    }

    /// The slot that holds `name`, in any letter case, or the free one where it would go.
    #[inline(always)]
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

/// Eight bytes from the two ends of a name in lower case, which for most commands is all of it.
#[inline]
fn fingerprint(name: &[u8]) -> u64 {
    let half = |bytes| u64::from(u32::from_le_bytes(bytes));
    to_lowercase(match (name.first_chunk(), name.last_chunk(), name) {
        (Some(&first), Some(&last), _) => half(first) << 32 | half(last),
        (.., &[first, .., last]) => half([first, name[1], last, 0]),
        _ => name.first().map_or(0, |&only| only.into()),
    })
}

/// Lowers eight bytes at once. Adding to a byte's low seven bits carries into its top bit exactly
/// when the byte is at or above a bound.
#[inline]
fn to_lowercase(word: u64) -> u64 {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    let is_from = |bound: u8| (word & each(0x7f)) + each(0x80 - bound);
    let is_capital = is_from(b'A') & !is_from(b'Z' + 1) & !word & each(0x80);
    word | is_capital >> 2
}

/// The error for a request that [`Commands::lookup`] failed on.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::registry::keys::Start;

    fn bound_specs() -> impl Iterator<Item = &'static Spec> {
        let commands = Compat::NAMES.iter().flat_map(|&(_, compat)| &Table::of(compat).commands);
        commands.map(|command| &command.spec).filter(|spec| !spec.is(LACKING))
    }

    #[test]
    fn only_capital_letters_are_lowered_whatever_stands_beside_them() {
        for [byte, neighbour] in (0..=u16::MAX).map(u16::to_le_bytes) {
            let bytes = [neighbour, byte, neighbour, 0, 0xff, b'A', neighbour, byte];
            let lowered = to_lowercase(u64::from_le_bytes(bytes)).to_le_bytes();
            assert_eq!(lowered, bytes.map(|byte| byte.to_ascii_lowercase()));
        }
    }

    #[test]
    fn every_handler_is_in_some_profile_and_has_a_summary() {
        for name in handlers().into_keys() {
            assert!(bound_specs().any(|spec| spec.name == name), "{name}");
        }
        bound_specs().for_each(|spec| assert_ne!(spec.docs.summary, "", "{}", spec.name));
    }

    #[test]
    fn a_command_whose_key_specifications_fall_short_has_a_finder() {
        for spec in bound_specs().filter(|spec| spec.key_finder.is_none()) {
            for key in &spec.key_specs {
                let varies = key.usage.names().contains(&"variable_flags");
                assert!(matches!(key.start, Start::At(_)) && !varies, "{}", spec.name);
            }
        }
    }
}
