//! What is known of each command, in each profile. Dispatch, the arity check, a request's keys,
//! ACLs and `COMMAND` all come from here. A family only [binds](Command) a name to its handler.
//!
//! The facts are text, in `commands/`, a file for each group. The tests hold them to real servers.
//!
//! ```text
//! zrank
//!   about Gives a member's position, from the lowest score.
//!   since 2.0.0
//!   arity -3
//!   in 6.2: arity 3
//!   flags readonly fast
//!   acl read sortedset fast
//!   keys RO access at 1
//!   syntax key:key member [WITHSCORE]
//! ```
//!
//! A subcommand is `parent|child`, and follows its parent. `only` names the profiles that have the
//! command, if not all do. `in` replaces a line for some profiles, or with `+word` and `-word`
//! changes its flags or categories. [`keys`] and [`syntax`] describe those two lines. A command
//! that the server lacks has no prose, and is here so that a user's rules can name it.

mod category;
mod flags;
pub(crate) mod keys;
mod read;
pub(crate) mod syntax;

use std::sync::OnceLock;

pub(crate) use self::category::Categories;
pub(crate) use self::flags::*;
use self::keys::{Finder, KeySpec};
pub(crate) use self::keys::{Key, Keys, Usage};
use crate::Compat;

/// Redis's grouping of commands, in `COMMAND DOCS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Group {
    Array,
    Bitmap,
    Cluster,
    Connection,
    Generic,
    Geo,
    Hash,
    HyperLogLog,
    List,
    Module(Module),
    PubSub,
    Scripting,
    Sentinel,
    Server,
    Set,
    SortedSet,
    Stream,
    String,
    Transactions,
}

/// A module of Redis whose commands are built in here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Module {
    Bloom,
    Json,
    VectorSet,
}

impl Module {
    /// As `MODULE LIST` gives them.
    pub(crate) fn name_and_version(self) -> (&'static str, i64) {
        match self {
            Self::Bloom => ("bf", 80_800),
            Self::Json => ("ReJSON", 80_800),
            Self::VectorSet => ("vectorset", 1),
        }
    }
}

macro_rules! files {
    ($($group:ident $(($module:ident))? $name:literal $(+ $extra:literal)?,)*) => {
        &[$((Group::$group$((Module::$module))?, $name, concat!(
            include_str!(concat!("commands/", $name, ".txt")),
            $(include_str!(concat!("commands/", $extra, ".txt")),)?
        ))),*]
    };
}

/// Each group, with its name and its text.
const FILES: &[(Group, &str, &str)] = files! {
    Array "array",
    Bitmap "bitmap",
    Cluster "cluster",
    Connection "connection",
    Generic "generic",
    Geo "geo",
    Hash "hash",
    HyperLogLog "hyperloglog",
    List "list",
    Module(Bloom) "bloom",
    Module(Json) "json",
    Module(VectorSet) "vector-set",
    PubSub "pubsub",
    Scripting "scripting",
    Sentinel "sentinel",
    Server "server" + "mini",
    Set "set",
    SortedSet "sorted-set",
    Stream "stream",
    String "string",
    Transactions "transactions",
};

impl Group {
    pub(crate) fn name(self) -> &'static str {
        let file = FILES.iter().find(|(group, ..)| *group == self);
        self.module().map_or(file.map_or("", |&(_, name, _)| name), |_| "module")
    }

    pub(crate) fn module(self) -> Option<Module> {
        if let Self::Module(module) = self { Some(module) } else { None }
    }
}

/// One command of one profile.
#[derive(Clone, Debug)]
pub(crate) struct Spec {
    /// In lower case.
    pub(crate) name: &'static str,
    pub(crate) group: Group,
    /// The number of arguments, the name included. A negative one is a minimum.
    pub(crate) arity: i32,
    pub(crate) flags: Flags,
    pub(crate) categories: Categories,
    /// A rule about one of its parent's categories covers it too.
    pub(crate) parent_categories: Categories,
    pub(crate) key_specs: Vec<KeySpec>,
    /// It takes the place of `key_specs` where those cannot say it all.
    pub(crate) key_finder: Option<Finder>,
    pub(crate) docs: Docs,
}

/// What only `COMMAND` shows. A part that is missing is empty.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Docs {
    pub(crate) summary: &'static str,
    pub(crate) since: &'static str,
    pub(crate) deprecated_since: &'static str,
    /// Words.
    pub(crate) tips: &'static str,
    pub(crate) syntax: &'static str,
}

/// The commands and subcommands of the real server that a profile stands for.
pub(crate) fn of(compat: Compat) -> &'static [Spec] {
    static READ: [OnceLock<Vec<Spec>>; Compat::COUNT] = [const { OnceLock::new() }; Compat::COUNT];
    READ[compat as usize].get_or_init(|| {
        FILES.iter().flat_map(|&(group, _, text)| read::specs(text, group, compat)).collect()
    })
}

/// The one that has `name` in any letter case. It is too slow for dispatch.
pub(crate) fn find(compat: Compat, name: &[u8]) -> Option<&'static Spec> {
    of(compat).iter().find(|spec| spec.name.as_bytes().eq_ignore_ascii_case(name))
}

impl Spec {
    /// Whether it has any of `flags`.
    #[inline]
    pub(crate) fn is(&self, flags: Flags) -> bool {
        self.flags & flags != 0
    }

    /// Its flags, but with [`LOADING`] and [`STALE`] set if it is refused in those states. So the
    /// demands of several commands add up by `|`.
    #[inline]
    pub(crate) fn demands(&self) -> Flags {
        self.flags ^ (LOADING | STALE | ALLOW_BUSY)
    }

    #[inline]
    pub(crate) fn takes(&self, argument_count: usize) -> bool {
        let arity = self.arity.unsigned_abs() as usize;
        argument_count == arity || (self.arity < 0 && argument_count > arity)
    }

    /// Whether its syntax has this keyword, which is in upper case.
    pub(crate) fn has_option(&self, keyword: &str) -> bool {
        syntax::has_token(self.docs.syntax, keyword)
    }

    /// As replies spell it: vector sets have their commands' names in upper case.
    pub(crate) fn title(&self) -> String {
        match self.group {
            Group::Module(Module::VectorSet) => self.name.to_ascii_uppercase(),
            _ => self.name.into(),
        }
    }

    pub(crate) fn parent_name(&self) -> Option<&'static str> {
        self.name.split_once('|').map(|(parent, _)| parent)
    }
}

/// The handler of the command that has this name, in every profile that has it.
pub(crate) struct Command<Handler> {
    pub(crate) name: &'static str,
    pub(crate) handler: Handler,
    pub(crate) key_finder: Option<Finder>,
}

/// A list for each of a family's files.
pub(crate) type Family<Handler> = &'static [&'static [Command<Handler>]];

impl<Handler> Command<Handler> {
    /// A parent and its `HELP` need none.
    pub(crate) const fn new(name: &'static str, handler: Handler) -> Self {
        Self { name, handler, key_finder: None }
    }

    /// See [`Spec::key_finder`].
    pub(crate) const fn found_keys(mut self, finder: Finder) -> Self {
        self.key_finder = Some(finder);
        self
    }
}
