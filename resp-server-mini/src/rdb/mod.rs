//! RDB, the format of snapshots and of `DUMP` payloads: bytes in and bytes out, with no I/O.
//!
//! ```text
//! snapshot   | REDIS0014 | record ... | 0xff | CRC-64 |
//! record     | opcode | operands |      or      | type | key | value |
//! payload    | type | value | version u16 | CRC-64 |
//! ```
//!
//! All input is untrusted. No count is used to reserve memory, so reading takes time and memory in
//! step with the bytes, once they are decompressed. A value is checked in full, then stored in the
//! encoding that this server's thresholds call for.

#[cfg(feature = "arrays")]
mod array;
mod error;
mod input;
mod lzf;
pub(crate) mod module;
mod output;
mod payload;
mod read;
mod snapshot;
mod stream;
mod tag;
mod write;

use crc::{CRC_64_REDIS, Crc, Table};

pub(crate) use self::error::Error;
pub(crate) use self::output::in_memory;
#[cfg(feature = "lua")]
pub(crate) use self::payload::dump_libraries;
pub(crate) use self::payload::{Refusal, dump, restore, restore_libraries};
pub(crate) use self::snapshot::{Contents, Libraries, load, load_prefix, save};
use crate::Compat;
use crate::keyspace::{Access, Keyspace};

static CHECKSUM: Crc<u64, Table<16>> = Crc::<u64, Table<16>>::new(&CRC_64_REDIS);

/// A version of the format. Redis and Valkey share those up to 11.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
struct Version(u16);

impl Version {
    const FIRST_WITH_CHECKSUM: Self = Self(5);
    const LAST_SHARED: Self = Self(11);
    const REDIS_8_8: Self = Self(14);
    const VALKEY_9: Self = Self(80);

    fn written_by(compat: Compat) -> Self {
        match compat {
            Compat::Redis6_2 => Self(9),
            Compat::Redis7_2 => Self::LAST_SHARED,
            Compat::Redis7_4 => Self(12),
            Compat::Redis8_8 => Self::REDIS_8_8,
            Compat::Valkey9_1 => Self::VALKEY_9,
        }
    }

    /// Whether `RESTORE` takes a payload of this version.
    fn is_restored_by(self, compat: Compat) -> bool {
        match compat {
            Compat::Redis8_8 => self.is_known(),
            Compat::Valkey9_1 => self <= Self::LAST_SHARED || self == Self::VALKEY_9,
            _ => self <= Self::written_by(compat),
        }
    }

    /// The first bytes of a snapshot.
    fn header(self) -> String {
        match self {
            Self::VALKEY_9 => format!("VALKEY{:03}", self.0),
            _ => format!("REDIS{:04}", self.0),
        }
    }

    fn is_known(self) -> bool {
        self <= Self::REDIS_8_8 || self == Self::VALKEY_9
    }
}

/// What is known of how a key has been used. Only the part that the eviction policy needs is kept.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    pub(crate) idle_seconds: Option<u64>,
    pub(crate) frequency: Option<u8>,
}

impl Usage {
    /// Where Redis's own clock of idle times ends.
    const MAX_IDLE_SECONDS: u64 = (1 << 24) - 2;

    /// The key's access word.
    pub(crate) fn word(self, keyspace: &Keyspace) -> u32 {
        let (access, now) = (&keyspace.access, keyspace.now());
        let idle_for = |seconds: u64| {
            Access::used_at(now - seconds.min(Self::MAX_IDLE_SECONDS).cast_signed() * 1000)
        };
        let word = if access.by_frequency {
            self.frequency.map(|count| Access::counted(count, now))
        } else {
            self.idle_seconds.map(idle_for)
        };
        word.unwrap_or_else(|| access.fresh(now))
    }
}
