//! Compiled scripts, by their SHA-1.

use std::collections::BTreeMap;

use sha1_smol::Sha1;

use super::flags;
use super::lua::{Interpreter, Kind};
use super::run::Program;
use crate::commands::Outcome;
use crate::compat::feature;
use crate::config::Config;

/// How many scripts are kept that only `EVAL` has brought, as in Redis.
const MAX_EVICTABLE: usize = 500;

pub(super) fn sha1_hex(bytes: &[u8]) -> String {
    Sha1::from(bytes).digest().to_string()
}

/// A SHA-1 in hexadecimal and lower case.
type Sha = [u8; 40];

fn to_sha(text: &[u8]) -> Option<Sha> {
    Sha::try_from(text).ok().map(|sha| sha.map(|digit| digit.to_ascii_lowercase()))
}

struct Cached {
    program: Program,
    source: Vec<u8>,
    /// Its key in `by_use`, unless `SCRIPT LOAD` has asked for it to stay.
    last_use: Option<u64>,
}

#[derive(Default)]
pub(super) struct Cache {
    interpreter: Option<Interpreter>,
    scripts: BTreeMap<Sha, Cached>,
    by_use: BTreeMap<u64, Sha>,
    uses: u64,
}

impl Cache {
    pub(super) fn len(&self) -> usize {
        self.scripts.len()
    }

    pub(super) fn used_memory(&self) -> usize {
        self.interpreter.as_ref().map_or(0, Interpreter::used_memory)
    }

    pub(super) fn peek(&self, sha: &[u8]) -> Option<&Program> {
        self.find(sha).map(|cached| &cached.program)
    }

    pub(super) fn source(&self, sha: &[u8]) -> Option<&[u8]> {
        self.find(sha).map(|cached| &*cached.source)
    }

    fn find(&self, sha: &[u8]) -> Option<&Cached> {
        self.scripts.get(&to_sha(sha)?)
    }

    /// Finds a script, and notes that it is in use.
    pub(super) fn get(&mut self, sha: &[u8]) -> Option<Program> {
        let cached = self.scripts.get_mut(&to_sha(sha)?)?;
        if let Some(last_use) = &mut cached.last_use {
            self.uses += 1;
            let sha = self.by_use.remove(last_use)?;
            self.by_use.insert(self.uses, sha);
            *last_use = self.uses;
        }
        Some(cached.program.clone())
    }

    /// Compiles a script, unless it is known. It may be evicted until it is pinned.
    pub(super) fn add(
        &mut self,
        source: &[u8],
        config: &Config,
        rng: &mut fastrand::Rng,
    ) -> Outcome<Program> {
        let name = sha1_hex(source);
        let sha = to_sha(name.as_bytes()).expect("a SHA-1 has 40 digits");
        if let Some(program) = self.get(&sha) {
            return Ok(program);
        }
        let (declared, code) = match config.encodings.compat.has(feature::FUNCTIONS) {
            true => flags::of_script(source)?,
            false => (None, source),
        };
        let interpreter = Interpreter::on_demand(&mut self.interpreter, Kind::Script, config, rng)?;
        let program = Program { name: name.into(), declared, code: interpreter.compile(code)? };
        self.uses += 1;
        self.by_use.insert(self.uses, sha);
        let last_use = Some(self.uses);
        self.scripts
            .insert(sha, Cached { program: program.clone(), source: source.into(), last_use });
        Ok(program)
    }

    /// Keeps a script until the cache is flushed.
    pub(super) fn pin(&mut self, program: &Program) {
        let cached = to_sha(program.name.as_bytes()).and_then(|sha| self.scripts.get_mut(&sha));
        if let Some(last_use) = cached.and_then(|cached| cached.last_use.take()) {
            self.by_use.remove(&last_use);
        }
    }

    /// Drops the script that was used longest ago if there are too many, and says whether it did.
    pub(super) fn evict(&mut self) -> bool {
        let oldest = (self.by_use.len() > MAX_EVICTABLE).then(|| self.by_use.pop_first());
        oldest.flatten().is_some_and(|(_, sha)| self.scripts.remove(&sha).is_some())
    }
}
