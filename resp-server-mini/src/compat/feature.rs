//! What only some profiles have or do, beyond their commands, options and settings.

use super::{Compat, Profiles};

/// Valkey's names in `INFO`, `HELLO` and Lua.
pub(crate) const VALKEY: Profiles = Profiles::of(Compat::Valkey9_1);
const REDIS_6: Profiles = Profiles::of(Compat::Redis6_2);
const REDIS_8: Profiles = Profiles::of(Compat::Redis8_8);
const REDIS_FROM_7_4: Profiles = REDIS_8.and(Profiles::of(Compat::Redis7_4));
const REDIS_FROM_7_2: Profiles = REDIS_FROM_7_4.and(Profiles::of(Compat::Redis7_2));
const REDIS_7: Profiles = Profiles::of(Compat::Redis7_2).and(Profiles::of(Compat::Redis7_4));
const ALL_FROM_7_4: Profiles = REDIS_FROM_7_4.and(VALKEY);
const ALL_FROM_7_2: Profiles = REDIS_FROM_7_2.and(VALKEY);

/// Declares each feature with the profiles that have it.
macro_rules! features {
    ($($(#[$attribute:meta])+ $name:ident = $profiles:expr;)*) => {
        $($(#[$attribute])+ pub(crate) const $name: Profiles = $profiles;)*
    };
}

// Encodings and snapshots.
features! {
    /// Small collections are listpacks and not ziplists, lists and sets too.
    LISTPACKS = ALL_FROM_7_2;
    /// A hash's fields can have deadlines.
    FIELD_EXPIRY = ALL_FROM_7_4;
    /// A small hash stays packed when a field gets a deadline.
    PACKED_FIELD_EXPIRY = REDIS_FROM_7_4;
    /// A payload whose checksum is 0 counts as having none.
    OPTIONAL_CHECKSUMS = REDIS_8;
}

// The newer types.
features! {
    /// Arrays.
    #[cfg(feature = "arrays")]
    ARRAYS = REDIS_8;
    /// JSON, Bloom filters and vector sets, which the usual image of Redis 8 has as modules.
    MODULES = REDIS_8;
}

// Strings, keys and lists.
features! {
    /// `SET` takes `NX` together with `GET`.
    SET_NX_WITH_GET = ALL_FROM_7_2;
    /// `SET` with a deadline that has passed deletes the key, where others let it expire.
    SET_DELETES_IF_OVER = REDIS_8.and(VALKEY);
    /// `RESTORE` with a deadline that has passed counts as an expiry.
    RESTORE_COUNTS_EXPIRY = REDIS_8;
    /// `SET` takes `IFEQ` only once, and not along with `NX` or `XX`.
    EXCLUSIVE_CONDITIONS = VALKEY;
    /// `EXPIRE` refuses every time that overflows, and not only those that change their sign.
    CHECKED_DEADLINES = ALL_FROM_7_2;
    /// `GETEX` reads its time before it looks at the key.
    EXPIRY_FIRST = VALKEY;
    /// `SCAN` refuses a `TYPE` that there is not.
    KNOWN_SCAN_TYPES = VALKEY;
    /// `LREM` refuses the least integer, which has no opposite.
    SYMMETRIC_COUNTS = ALL_FROM_7_4;
    /// `BITCOUNT` and `BITPOS` read their range before they look at the key.
    BIT_RANGE_FIRST = ALL_FROM_7_4;
    /// Setting bits to what they are already is no write.
    UNCHANGED_BITS = ALL_FROM_7_2;
    /// `BITCOUNT` takes a start without an end.
    OPEN_BIT_RANGE = VALKEY;
    /// A negative cursor is refused, and does not wrap around.
    STRICT_CURSORS = ALL_FROM_7_4;
    /// `LSET` reads its position into a C `int`.
    NARROW_LIST_INDEX = ALL_FROM_7_2;
    /// A pop with a count of 0 gives an empty array, and of a missing key a null array.
    POP_COUNTS = ALL_FROM_7_2;
}

// Hashes and sorted sets.
features! {
    /// `FIELDS` may stand anywhere among the options of `HEXPIRE`.
    FIELDS_AMONG_OPTIONS = REDIS_8;
    /// Valkey made its commands for fields that expire on its own, and reads them otherwise.
    VALKEY_FIELD_COMMANDS = VALKEY;
    /// `ZADD` makes a skiplist for a member that is too long, even one that it will not add.
    LONG_MEMBERS_FIRST = VALKEY;
    /// A hash becomes a table if a sum is too long to be packed.
    LONG_SUMS_UNPACK = ALL_FROM_7_2;
    /// In a skiplist, a negative offset of `LIMIT` counts from the range's end.
    OFFSETS_FROM_THE_END = VALKEY;
}

// Numbers.
features! {
    /// A double is read in decimal only, and with no space ahead of it.
    DECIMAL_DOUBLES = VALKEY;
    /// A weight of `SORT` may be empty, or start with spaces.
    LENIENT_WEIGHTS = REDIS_6.and(REDIS_7);
    /// A double has as few digits as will read back, where Redis 6.2 gives 17.
    SHORTEST_DOUBLES = ALL_FROM_7_2;
    /// So do a longitude and a latitude.
    SHORTEST_COORDINATES = REDIS_8;
    /// Replicas get `HINCRBYFLOAT` as an `HSETEX`, which keeps the field's deadline.
    FLOAT_SUMS_AS_HSETEX = REDIS_8.and(VALKEY);
    /// A unit of distance takes any letter case.
    CASELESS_UNITS = ALL_FROM_7_2;
}

// Streams.
features! {
    /// A stream counts the entries added and read, and remembers the last deleted.
    STREAM_HISTORY = ALL_FROM_7_2;
    /// `XSETID` reads its ID before it looks at the key.
    LAST_ID_FIRST = ALL_FROM_7_2;
    /// A group's `ENTRIESREAD` is cut down to the number of entries added.
    CAPPED_ENTRIES_READ = REDIS_8;
    /// A group's lag leaves out the entries that were trimmed before it read them.
    LAG_AFTER_TRIMMING = REDIS_FROM_7_2;
    /// A consumer has a time of its last delivery.
    CONSUMER_ACTIVITY = ALL_FROM_7_2;
    /// `XADD` takes an ID such as `5-*`.
    PARTIAL_IDS = ALL_FROM_7_2;
    /// `XREAD` takes `+` for the last entry.
    READ_LAST_ENTRY = ALL_FROM_7_4;
    /// That is the entry of the last ID, and so none once that is deleted.
    LAST_ENTRY_BY_ID = VALKEY;
    /// A read or a claim that gets nothing still makes its consumer.
    EAGER_CONSUMERS = ALL_FROM_7_2;
    /// A script may send `XREAD … BLOCK`, which then does not wait.
    BLOCKING_READS_IN_SCRIPTS = ALL_FROM_7_4;
    /// A command that has waited looks at all its keys again, and not only at the one that woke it.
    WAITERS_READ_ALL_KEYS = ALL_FROM_7_2;
    /// A group's reader that waits gets an error when its key goes.
    WAITERS_NOTICE_DELETION = ALL_FROM_7_2;
    /// A claim drops the pending entries that have been deleted.
    CLAIMS_DROP_DELETED = ALL_FROM_7_2;
    /// A stream remembers its producers' IDs.
    IDEMPOTENT_PRODUCERS = REDIS_8;
    /// `XREAD` knows of `CLAIM`, which only `XREADGROUP` takes.
    READERS_CLAIM = REDIS_8;
    /// A consumer can give a pending entry back.
    RELEASED_ENTRIES = REDIS_8;
}

// Scripts.
features! {
    /// Libraries of functions, and the `#!` line.
    FUNCTIONS = ALL_FROM_7_2;
    /// `redis.REDIS_VERSION` and `redis.acl_check_cmd`.
    #[cfg(feature = "lua")]
    LUA_INTROSPECTION = ALL_FROM_7_2;
    /// A script can return a big number and a verbatim string.
    #[cfg(feature = "lua")]
    LUA_RESP3_STRINGS = ALL_FROM_7_2;
    /// An error that ends a script keeps its code, and `redis.error_reply` gives one to a text that
    /// has none.
    #[cfg(feature = "lua")]
    LUA_ERROR_CODES = ALL_FROM_7_2;
    /// `os.clock`.
    #[cfg(feature = "lua")]
    LUA_CLOCK = ALL_FROM_7_4;
    /// `cjson.decode_array_with_array_mt`.
    #[cfg(feature = "lua")]
    LUA_MARKED_ARRAYS = REDIS_8;
    /// Of the scripts that only `EVAL` has brought, the cache keeps a limited number.
    #[cfg(feature = "lua")]
    SCRIPT_EVICTION = ALL_FROM_7_4;
}

// Users.
features! {
    /// Selectors, `%R` and `%W`, and rules that take a subcommand away.
    ACL_SELECTORS = ALL_FROM_7_2;
    /// Rules about databases.
    ACL_DATABASES = VALKEY;
    /// `SORT`'s patterns need the right to read every key.
    ACL_SORT_PATTERNS = ALL_FROM_7_2;
    /// A command that has waited is checked again before it goes on.
    ACL_AFTER_WAITING = ALL_FROM_7_2;
    /// `ACL LOAD` keeps the connections of the users that stay.
    ACL_LOAD_KEEPS_CLIENTS = ALL_FROM_7_4;
}

// The server.
features! {
    /// A subcommand has flags and categories of its own, and `COMMAND` gives tips and key
    /// specifications.
    SUBCOMMANDS = ALL_FROM_7_2;
    /// `INFO` takes several sections, and `CONFIG` several settings.
    SEVERAL_AT_ONCE = ALL_FROM_7_2;
    /// A `HELLO` that fails sets no name.
    ATOMIC_HELLO = ALL_FROM_7_2;
    /// `CLUSTER SLOTS` gives each node's other endpoints.
    ENDPOINTS = ALL_FROM_7_2;
    /// `WAIT` waits for the client's own last write, and not for all that came before it.
    WAITS_FOR_OWN_WRITES = ALL_FROM_7_2;
    /// `INFO` has the section `latencystats`.
    LATENCY_STATS = ALL_FROM_7_2;
    /// Outside a cluster a replica can redirect a client, and so takes `READONLY`.
    REDIRECTS = VALKEY;
    /// `BGSAVE` in a transaction is put off until its end.
    SCHEDULED_SAVES = ALL_FROM_7_2;
}
