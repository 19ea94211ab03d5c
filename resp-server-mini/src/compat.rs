//! Which Redis the server stands in for.

/// The version of Redis whose commands, encodings and version number a server has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compat {
    /// Redis 6.2: small collections live in ziplists, and later commands are unknown.
    Redis6_2,
    /// Redis 7.2.
    Redis7_2,
    /// Redis 7.4.
    Redis7_4,
    /// Redis 8.8.
    #[default]
    Redis8_8,
    /// Valkey 9.1.
    Valkey9_1,
}

impl Compat {
    /// The values of the directive `compat`.
    pub(crate) const NAMES: &[(&str, Self)] = &[
        ("6.2", Self::Redis6_2),
        ("7.2", Self::Redis7_2),
        ("7.4", Self::Redis7_4),
        ("8.8", Self::Redis8_8),
        ("valkey-9.1", Self::Valkey9_1),
    ];

    /// The version that INFO and HELLO report.
    pub(crate) fn version(self) -> &'static str {
        match self {
            Self::Redis6_2 => "6.2.6",
            Self::Redis7_2 => "7.2.11",
            Self::Redis7_4 => "7.4.7",
            Self::Redis8_8 => "8.8.0",
            Self::Valkey9_1 => "9.1.0",
        }
    }

    /// Whether this is Redis 7 or later, which has listpacks and many more commands and options.
    #[inline]
    pub(crate) fn is_modern(self) -> bool {
        self != Self::Redis6_2
    }
}
