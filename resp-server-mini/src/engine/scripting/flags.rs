//! What a script declares about itself, and the `#!` line that it does so in.

use resp_codec::split_line;

use crate::commands::{Error, Outcome};

const NAMES: [&str; 5] =
    ["no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"];

/// A bit for each of [`NAMES`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Declared(u8);

impl Declared {
    /// Adds the flag whose name `is_wanted`, if there is one.
    pub(super) fn with(self, is_wanted: impl Fn(&[u8]) -> bool) -> Option<Self> {
        let bit = NAMES.iter().position(|name| is_wanted(name.as_bytes()))?;
        Some(Self(self.0 | 1 << bit))
    }

    pub(super) fn names(self) -> Vec<&'static str> {
        let is_set = |bit: &usize| self.0 >> bit & 1 == 1;
        (0..NAMES.len()).filter(is_set).map(|bit| NAMES[bit]).collect()
    }

    pub(super) fn no_writes(self) -> bool {
        self.0 & 1 != 0
    }

    pub(super) fn allows_oom(self) -> bool {
        self.0 & 2 != 0
    }

    pub(super) fn allows_stale(self) -> bool {
        self.0 & 4 != 0
    }

    pub(super) fn forbids_cluster(self) -> bool {
        self.0 & 8 != 0
    }

    pub(super) fn allows_cross_slot_keys(self) -> bool {
        self.0 & 16 != 0
    }
}

/// A source's first line.
pub(super) struct Shebang<'a> {
    pub(super) engine: Vec<u8>,
    pub(super) options: Vec<Vec<u8>>,
    /// The rest. It starts with the line's end, so that line numbers hold.
    pub(super) code: &'a [u8],
}

impl<'a> Shebang<'a> {
    /// Gives `None` if the source has none, and `malformed` if the line cannot be read.
    pub(super) fn parse(source: &'a [u8], malformed: Error) -> Outcome<Option<Self>> {
        if !source.starts_with(b"#!") {
            return Ok(None);
        }
        let shebang = source.iter().position(|&byte| byte == b'\n').and_then(|end| {
            let mut words = split_line(&source[..end]).ok()?.into_iter();
            let engine = words.next()?.get(2..)?.to_vec();
            Some(Self { engine, options: words.collect(), code: &source[end..] })
        });
        shebang.map(Some).ok_or(malformed)
    }
}

/// Splits a script for `EVAL` into its flags, if it has a `#!` line, and its code.
pub(super) fn of_script(source: &[u8]) -> Outcome<(Option<Declared>, &[u8])> {
    let malformed = match source.contains(&b'\n') {
        true => Error::new("ERR Invalid engine in script shebang"),
        false => Error::new("ERR Invalid script shebang"),
    };
    let Some(shebang) = Shebang::parse(source, malformed)? else { return Ok((None, source)) };
    if shebang.engine != b"lua" {
        let prefix = "ERR Unexpected engine in script shebang: #!";
        return Err(Error::quoting(prefix, &shebang.engine, ""));
    }
    let mut declared = Declared::default();
    for option in &shebang.options {
        let Some(names) = option.strip_prefix(b"flags=") else {
            return Err(Error::quoting("ERR Unknown lua shebang option: ", option, ""));
        };
        for name in names.split(|&byte| byte == b',').filter(|_| !names.is_empty()) {
            let unknown = || Error::quoting("ERR Unexpected flag in script shebang: ", name, "");
            declared = declared.with(|known| known == name).ok_or_else(unknown)?;
        }
    }
    Ok((Some(declared), shebang.code))
}
