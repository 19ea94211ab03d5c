//! Finds the programs of each real server.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Once, OnceLock};
use std::{env, fmt, io};

use crate::{Builder, RealServer};

/// One of the real servers that the project is held against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Redis 8.8, the oracle.
    Redis8,
    /// Redis 7.4.
    Redis7_4,
    /// Redis 7.2.
    Redis7_2,
    /// Redis 6.2.
    Redis6,
    /// Valkey 9.1.
    Valkey9,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 5] =
        [Self::Redis8, Self::Redis7_4, Self::Redis7_2, Self::Redis6, Self::Valkey9];

    /// The newest Redis, the oldest, and Valkey: enough for a test that is not about versions.
    pub const MAIN: [Self; 3] = [Self::Redis8, Self::Redis6, Self::Valkey9];

    /// Starts a server with default settings, as [`Builder::start`] does.
    pub fn start(self) -> Option<RealServer> {
        self.builder().start()
    }

    /// Begins to describe a server with other settings.
    pub fn builder(self) -> Builder {
        Builder::new(self)
    }

    /// The name of its folder and on command lines, such as `redis-8.8`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Redis8 => "redis-8.8",
            Self::Redis7_4 => "redis-7.4",
            Self::Redis7_2 => "redis-7.2",
            Self::Redis6 => "redis-6.2",
            Self::Valkey9 => "valkey-9.1",
        }
    }

    /// The programs, for a test that needs them. If they are missing, says so once on stderr.
    ///
    /// # Panics
    ///
    /// If they are missing and `CI` is set.
    pub fn require(self) -> Option<&'static Install> {
        const KINDS: usize = Kind::ALL.len();
        static FOUND: [OnceLock<Option<Install>>; KINDS] = [const { OnceLock::new() }; KINDS];
        static SAID: [Once; KINDS] = [const { Once::new() }; KINDS];

        let install = FOUND[self as usize].get_or_init(|| self.find()).as_ref();
        if install.is_none() {
            assert!(!in_ci(), "{self} is not installed, and CI may leave no test out");
            SAID[self as usize].call_once(|| {
                // The test harness would capture `eprintln!` and hide it when the test passes.
                let _ = writeln!(io::stderr(), "left out: the tests that need {self} (not found)");
            });
        }
        install
    }

    /// Searches for the programs, silently and afresh.
    pub fn find(self) -> Option<Install> {
        let chosen = env::var_os("REAL_SERVERS_DIR").map(PathBuf::from);
        let roots = chosen.into_iter().chain([target_dir().join("servers")]);
        let path = env::var_os("PATH").unwrap_or_default();
        roots
            .map(|root| root.join(self.name()).join("bin"))
            .chain(env::split_paths(&path))
            .map(|bin| Install { kind: self, bin })
            .find(Install::has_right_version)
    }

    fn product_and_version(self) -> (&'static str, &'static str) {
        match self {
            Self::Redis8 => ("Redis", "8.8"),
            Self::Redis7_4 => ("Redis", "7.4"),
            Self::Redis7_2 => ("Redis", "7.2"),
            Self::Redis6 => ("Redis", "6.2"),
            Self::Valkey9 => ("Valkey", "9.1"),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (product, version) = self.product_and_version();
        f.pad(&format!("{product} {version}"))
    }
}

/// Redis 8.8 with the modules at the paths in `$REAL_SERVER_MODULES`, which are RedisJSON and
/// RedisBloom. No package has those, so without the variable there is none, in CI too.
pub fn with_modules() -> Option<Builder> {
    let paths = env::var_os("REAL_SERVER_MODULES")?;
    let load = |builder: Builder, path: PathBuf| builder.args([Path::new("--loadmodule"), &path]);
    Some(env::split_paths(&paths).fold(Kind::Redis8.builder(), load))
}

/// The programs of an installed server.
#[derive(Clone, Debug)]
pub struct Install {
    kind: Kind,
    bin: PathBuf,
}

impl Install {
    /// The path of `redis-server` or `valkey-server`.
    pub fn server(&self) -> PathBuf {
        self.program("server")
    }

    /// The path of `redis-cli` or `valkey-cli`.
    pub fn cli(&self) -> PathBuf {
        self.program("cli")
    }

    /// The path of `redis-benchmark` or `valkey-benchmark`.
    pub fn benchmark(&self) -> PathBuf {
        self.program("benchmark")
    }

    fn program(&self, role: &str) -> PathBuf {
        let (product, _) = self.kind.product_and_version();
        self.bin.join(format!("{}-{role}", product.to_lowercase()))
    }

    fn has_right_version(&self) -> bool {
        let (product, version) = self.kind.product_and_version();
        let expected = format!("{product} server v={version}.");
        let output = Command::new(self.server()).arg("--version").output();
        output.is_ok_and(|output| output.stdout.starts_with(expected.as_bytes()))
    }
}

/// Whether `CI` is set, so that leaving a test out is a failure.
pub fn in_ci() -> bool {
    env::var_os("CI").is_some_and(|value| !value.is_empty())
}

/// The `target` folder of this checkout, which holds what the tooling installs and writes.
pub fn target_dir() -> PathBuf {
    let manifest_dir = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest_dir.ancestors().nth(2).expect("this crate is in xtask/").join("target")
}
