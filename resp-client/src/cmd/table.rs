//! What the client knows of each command by its name, for [`raw`](super::raw()).
//!
//! Each family's `commands!` adds a row for every declaration. This file has the rows of the
//! commands that are not declared.

use std::collections::HashMap;
use std::sync::LazyLock;

use smallvec::SmallVec;

use crate::request::layout::Part::{self, CountedKeys, Key, KeyTriples, Keys, Other, Store, Wait};
use crate::request::parts::Unit;
use crate::request::{Merge, Properties, Request};

/// Names with commas between them, their properties, and what follows the name.
pub(super) type Row = (&'static str, Properties, &'static [Part]);

/// Makes a declaration's row. It tells the parts apart by their spelling, so a list of keys must be
/// called `keys`. A test compares the result with what the declared command marks.
macro_rules! row {
    ($properties:expr; $name:literal, $subcommand:literal $(, $($rest:tt)*)?) => {
        row!(@ [concat!($name, " ", $subcommand), $properties] [] $($($rest)*)?)
    };
    ($properties:expr; $name:literal $(, $($rest:tt)*)?) => {
        row!(@ [$name, $properties] [] $($($rest)*)?)
    };

    (@ [$($head:tt)*] [$($part:expr,)*]) => {{
        #[allow(unused_imports)]
        use crate::request::{layout::Part::*, parts::Unit};
        ($($head)*, &[$($part),*])
    }};
    (@ $head:tt $done:tt MayBeEmpty($($inner:tt)*)) => { row!(@ $head $done $($inner)*) };
    (@ $head:tt [$($done:tt)*] "KEYS", Key(keys)) => { row!(@ $head [Migrated,]) };
    (@ $head:tt [$($done:tt)*] "STORE", Key($key:ident)) => { row!(@ $head [$($done)* Store,]) };
    (@ $head:tt [$($done:tt)*] $(Streams)? $(AllFrom)? ($($inner:tt)*)) => {
        row!(@ $head [Streams,])
    };
    (@ $head:tt [$($done:tt)*] KeyPairs $pairs:tt) => { row!(@ $head [$($done)* KeyPairs,]) };
    (@ $head:tt [$($done:tt)*] CountedPairs(KeyPairs $pairs:tt)) => {
        row!(@ $head [$($done)* CountedKeyPairs,])
    };
    (@ $head:tt [$($done:tt)*] Counted(Key(keys)) $(, $($rest:tt)*)?) => {
        row!(@ $head [$($done)* CountedKeys,] $($($rest)*)?)
    };
    (@ $head:tt [$($done:tt)*] Key($(keys)? $(($first:ident, keys))?) $(, $($rest:tt)*)?) => {
        row!(@ $head [$($done)* Keys,] $($($rest)*)?)
    };
    (@ $head:tt [$($done:tt)*] Key(($first:ident, $second:ident)) $(, $($rest:tt)*)?) => {
        row!(@ $head [$($done)* Key, Key,] $($($rest)*)?)
    };
    (@ $head:tt [$($done:tt)*] Key($key:ident) $(, $($rest:tt)*)?) => {
        row!(@ $head [$($done)* Key,] $($($rest)*)?)
    };
    (@ $head:tt [$($done:tt)*] $wait:ident.into().seconds() $(, $($rest:tt)*)?) => {
        row!(@ $head [$($done)* Wait(Unit::Seconds),] $($($rest)*)?)
    };
    (@ $head:tt [$($done:tt)*] $wait:ident.into().millis()) => {
        row!(@ $head [$($done)* Wait(Unit::Millis),])
    };
    (@ $head:tt [$($done:tt)*] $other:expr $(, $($rest:tt)*)?) => {
        row!(@ $head [$($done)* Other,] $($($rest)*)?)
    };
}
pub(super) use row;

const KNOWN: &[&[Row]] = &[
    super::acl::ROWS,
    super::bitmap::ROWS,
    super::cluster::ROWS,
    super::connection::ROWS,
    super::diagnostics::ROWS,
    super::function::ROWS,
    super::geo::ROWS,
    super::hash::ROWS,
    super::hyperloglog::ROWS,
    super::key::ROWS,
    super::list::ROWS,
    super::pubsub::ROWS,
    super::replication::ROWS,
    super::scan::ROWS,
    super::script::ROWS,
    super::server::ROWS,
    super::set::ROWS,
    super::sorted_set::ROWS,
    super::stream::ROWS,
    super::stream_group::ROWS,
    super::string::ROWS,
    super::valkey::ROWS,
    #[cfg(feature = "arrays")]
    super::array::ROWS,
    #[cfg(feature = "bloom")]
    super::bloom::ROWS,
    #[cfg(feature = "documents")]
    super::json::ROWS,
    #[cfg(feature = "vector-sets")]
    super::vector_set::ROWS,
    UNDECLARED,
];

const READ: Properties = Properties::read();
const WRITE: Properties = Properties::write();

const UNDECLARED: &[Row] = &[
    // The declarations send these in milliseconds, or with a script's hash.
    ("EXPIRE,EXPIREAT", WRITE, &[Key]),
    ("TTL", READ, &[Key]),
    ("EXPIRETIME", READ.since(7, 0), &[Key]),
    ("HEXPIRE,HEXPIREAT", WRITE.since(7, 4), &[Key]),
    ("HTTL,HEXPIRETIME", READ.since(7, 4), &[Key]),
    ("EVAL", WRITE.runs_script(), &[Other, CountedKeys]),
    ("EVAL_RO", READ.runs_script().since(7, 0), &[Other, CountedKeys]),
    // Deprecated.
    ("GETSET,HMSET,PSETEX,SETEX,SETNX", WRITE, &[Key]),
    ("SUBSTR,GEORADIUS_RO,GEORADIUSBYMEMBER_RO", READ, &[Key]),
    ("ZRANGEBYLEX,ZRANGEBYSCORE,ZREVRANGE,ZREVRANGEBYLEX,ZREVRANGEBYSCORE", READ, &[Key]),
    ("GEORADIUS,GEORADIUSBYMEMBER", WRITE, &[Key, Other, Other, Other, Store]),
    ("RPOPLPUSH", WRITE, &[Key, Key]),
    ("BRPOPLPUSH", WRITE, &[Key, Key, Wait(Unit::Seconds)]),
    // So that `raw` treats these alike whether or not their features are on.
    ("ARDEL,ARDELRANGE,ARINSERT,ARMSET,ARRING,ARSEEK,ARSET", WRITE.since(8, 8), &[Key]),
    ("ARCOUNT,ARGET,ARGETRANGE,ARGREP,ARINFO,ARLASTITEMS", READ.since(8, 8), &[Key]),
    ("ARLEN,ARMGET,ARNEXT,AROP,ARSCAN", READ.since(8, 8), &[Key]),
    ("VADD,VREM,VSETATTR", WRITE.since(8, 0), &[Key]),
    ("VCARD,VDIM,VEMB,VGETATTR,VINFO,VLINKS,VRANDMEMBER,VSIM", READ.since(8, 0), &[Key]),
    ("VISMEMBER", READ.since(8, 2), &[Key]),
    ("VRANGE", READ.since(8, 4), &[Key]),
    ("BF.ADD,BF.INSERT,BF.LOADCHUNK,BF.MADD,BF.RESERVE", WRITE, &[Key]),
    ("BF.CARD,BF.DEBUG,BF.EXISTS,BF.INFO,BF.MEXISTS,BF.SCANDUMP", READ, &[Key]),
    ("JSON.ARRAPPEND,JSON.ARRINSERT,JSON.ARRPOP,JSON.ARRTRIM,JSON.CLEAR,JSON.DEL", WRITE, &[Key]),
    ("JSON.FORGET,JSON.MERGE,JSON.NUMINCRBY,JSON.NUMMULTBY,JSON.NUMPOWBY", WRITE, &[Key]),
    ("JSON.SET,JSON.STRAPPEND,JSON.TOGGLE", WRITE, &[Key]),
    ("JSON.ARRINDEX,JSON.ARRLEN,JSON.GET,JSON.OBJKEYS,JSON.OBJLEN,JSON.RESP", READ, &[Key]),
    ("JSON.STRLEN,JSON.TYPE,JSON.DEBUG MEMORY", READ, &[Key]),
    ("JSON.MGET", READ.by_key(Merge::InKeyOrder), &[Keys, Other]),
    ("JSON.MSET", WRITE, &[KeyTriples]),
    // What servers send each other.
    ("PFDEBUG", WRITE, &[Other, Key]),
    ("RESTORE-ASKING", WRITE, &[Key]),
    ("XIDMPRECORD", WRITE.since(8, 6), &[Key]),
];

const SHARED: &str = "it would change a connection that other callers share";

/// Commands that change the state of the connection that carries them, and what to do instead.
const REFUSED: &[(&str, &str)] = &[
    ("", "a command needs a name"),
    ("MULTI,EXEC,DISCARD", "use `Client::transaction`"),
    ("WATCH,UNWATCH", "use `Client::watch`"),
    ("SUBSCRIBE,PSUBSCRIBE,SSUBSCRIBE", "use `Client::subscribe` and its kin"),
    ("UNSUBSCRIBE,PUNSUBSCRIBE,SUNSUBSCRIBE", "use `Client::subscribe` and its kin"),
    ("SELECT,AUTH,HELLO 2,HELLO 3", "set this in the URL or the `Builder`"),
    ("MONITOR", "use `Client::monitor`"),
    ("CLIENT SETNAME", "use `Builder::name`"),
    ("CLIENT REPLY,CLIENT TRACKING,CLIENT CACHING,CLIENT NO-EVICT,CLIENT NO-TOUCH", SHARED),
    ("CLIENT SETINFO,CLIENT CAPA,CLIENT IMPORT-SOURCE,CLIENT MAINT_NOTIFICATIONS", SHARED),
    ("RESET,QUIT,READONLY,READWRITE,ASKING,SCRIPT DEBUG", SHARED),
    ("SYNC,PSYNC,REPLCONF,CLUSTER SYNCSLOTS,DEBUG MARK-INTERNAL-CLIENT", SHARED),
];

type Entry = Result<(Properties, &'static [Part]), &'static str>;

/// Of several declarations with one name, the last counts. It must describe the widest form.
static TABLE: LazyLock<HashMap<&[u8], Entry>> = LazyLock::new(|| {
    let mut table = HashMap::new();
    let mut add = |names: &'static str, entry| {
        for name in names.split(',') {
            table.insert(name.as_bytes(), entry);
        }
    };
    for rows in KNOWN {
        for &(names, properties, parts) in *rows {
            add(names, Ok((properties, parts)));
        }
    }
    for &(names, reason) in REFUSED {
        add(names, Err(reason));
    }
    table
});

/// No word of a name is longer, while an argument in a subcommand's place may be huge.
const LONGEST_WORD: usize = 24;

/// Gives a request the properties, the keys and the wait that its name implies, or rejects it.
pub(super) fn classify(request: &mut Request) {
    match look_up(request) {
        // Nobody has promised that the caller's form of the command suits the cache.
        Some((words, Ok((properties, parts)))) => {
            request.classify(properties.uncached(), words, parts);
        }
        Some((_, Err(reason))) => request.reject(reason),
        None => {}
    }
}

/// The command's entry, and the number of words in its name.
fn look_up(request: &Request) -> Option<(usize, Entry)> {
    let (mut name, mut arguments) = (SmallVec::<[u8; 64]>::new(), request.arguments());
    for words in 1..=2 {
        let word = arguments.next().unwrap_or_default();
        name.extend(word.iter().take(LONGEST_WORD).map(u8::to_ascii_uppercase));
        if let Some(entry) = TABLE.get(&name[..]) {
            return Some((words, *entry));
        }
        name.push(b' ');
    }
    None
}
