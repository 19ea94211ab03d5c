//! Which server this one stands in for: its profile.
//!
//! The [registry](crate::registry) says which commands and options a profile has. [`feature`] names
//! every other difference.

pub(crate) mod feature;

/// The server whose commands, options, replies, Lua API, RDB version and version number a test
/// server has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compat {
    /// Redis 6.2: small collections live in ziplists, and there are no functions.
    Redis6_2,
    /// Redis 7.2.
    Redis7_2,
    /// Redis 7.4, the first whose hash fields can expire.
    Redis7_4,
    /// Redis 8.8.
    #[default]
    Redis8_8,
    /// Valkey 9.1.
    Valkey9_1,
}

/// A set of profiles.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Profiles(u8);

impl Compat {
    /// The values of the directive `compat`.
    pub(crate) const NAMES: &[(&str, Self)] = &[
        ("6.2", Self::Redis6_2),
        ("7.2", Self::Redis7_2),
        ("7.4", Self::Redis7_4),
        ("8.8", Self::Redis8_8),
        ("valkey-9.1", Self::Valkey9_1),
    ];

    pub(crate) const COUNT: usize = Self::NAMES.len();

    #[inline]
    pub(crate) fn has(self, feature: Profiles) -> bool {
        feature.0 & 1 << self as u8 != 0
    }

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    /// Whether its name is one of these words.
    pub(crate) fn is_among(self, names: &str) -> bool {
        names.split(' ').any(|name| name == self.name())
    }

    /// `redis` or `valkey`.
    pub(crate) fn product(self) -> &'static str {
        if self.has(feature::VALKEY) { "valkey" } else { "redis" }
    }

    /// The version of its own product.
    pub(crate) fn version(self) -> &'static str {
        match self {
            Self::Redis6_2 => "6.2.6",
            Self::Redis7_2 => "7.2.11",
            Self::Redis7_4 => "7.4.7",
            Self::Redis8_8 => "8.8.0",
            Self::Valkey9_1 => "9.1.0",
        }
    }

    /// What it answers when it is asked for a version of Redis. Valkey gives the one it forked from.
    pub(crate) fn redis_version(self) -> &'static str {
        if self.has(feature::VALKEY) { "7.2.4" } else { self.version() }
    }
}

impl Profiles {
    const fn of(compat: Compat) -> Self {
        Self(1 << compat as u8)
    }

    const fn and(self, others: Self) -> Self {
        Self(self.0 | others.0)
    }
}
