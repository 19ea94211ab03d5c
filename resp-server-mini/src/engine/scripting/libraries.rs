//! Libraries of functions. Loading is all or nothing.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::flags::Shebang;
use super::lua::{Interpreter, Kind};
use super::run::Program;
use crate::commands::{Error, Outcome};
use crate::engine::Engine;

/// How long a library's top level may run, as in Redis.
const LOAD_MICROS: u64 = 500_000;

pub(super) const BAD_NAME: Error = Error::new(
    "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least one character long",
);

pub(super) struct Function {
    pub(super) program: Program,
    pub(super) description: Option<Vec<u8>>,
}

/// By name in lower case.
pub(super) type Functions = BTreeMap<String, Function>;

pub(super) struct Library {
    pub(super) name: String,
    pub(super) source: Vec<u8>,
    pub(super) functions: Functions,
}

#[derive(Clone, Default)]
pub(super) struct Libraries {
    interpreter: Option<Interpreter>,
    by_name: BTreeMap<String, Rc<Library>>,
    /// By a function's name in lower case.
    by_function: BTreeMap<String, Rc<Library>>,
}

/// A library's or a function's name, if it may be one.
pub(super) fn valid_name(name: &[u8]) -> Option<&str> {
    let is_valid = name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    str::from_utf8(name).ok().filter(|name| is_valid && !name.is_empty())
}

impl Libraries {
    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = &Library> {
        self.by_name.values().map(|library| &**library)
    }

    pub(super) fn used_memory(&self) -> usize {
        self.interpreter.as_ref().map_or(0, Interpreter::used_memory)
    }

    pub(super) fn function_count(&self) -> usize {
        self.by_function.len()
    }

    pub(super) fn function(&self, name: &[u8]) -> Option<&Program> {
        let name = valid_name(name)?.to_ascii_lowercase();
        Some(&self.by_function.get(&name)?.functions.get(&name)?.program)
    }

    pub(super) fn remove(&mut self, name: &[u8]) -> Option<Rc<Library>> {
        let library = self.by_name.remove(valid_name(name)?)?;
        for function in library.functions.keys() {
            self.by_function.remove(function);
        }
        Some(library)
    }

    /// Adds a library in place of any that has its name.
    fn insert(&mut self, library: Rc<Library>) -> Outcome {
        for (key, function) in &library.functions {
            if self.by_function.get(key).is_some_and(|owner| owner.name != library.name) {
                return Err(format!("ERR Function {} already exists", function.program.name).into());
            }
        }
        self.remove(library.name.as_bytes());
        let owners = library.functions.keys().map(|key| (key.clone(), Rc::clone(&library)));
        self.by_function.extend(owners);
        self.by_name.insert(library.name.clone(), library);
        Ok(())
    }

    /// These and `new` together.
    pub(super) fn joined(&self, new: &Self, replaces: bool) -> Outcome<Self> {
        let mut joined = self.clone();
        for name in new.by_name.keys() {
            if joined.remove(name.as_bytes()).is_some() && !replaces {
                return Err(format!("ERR Library {name} already exists").into());
            }
        }
        new.by_name.values().try_for_each(|library| joined.insert(Rc::clone(library)))?;
        joined.interpreter = joined.interpreter.or_else(|| new.interpreter.clone());
        Ok(joined)
    }

    /// Runs a library's source, and adds the functions that it registers. Gives its name.
    pub(super) fn load(
        &mut self,
        engine: &mut Engine,
        source: &[u8],
        replaces: bool,
    ) -> Outcome<String> {
        let (name, code) = metadata(source)?;
        if !replaces && self.by_name.contains_key(&name) {
            return Err(format!("ERR Library '{name}' already exists").into());
        }
        let interpreter = Interpreter::on_demand(
            &mut self.interpreter,
            Kind::Function,
            &engine.config,
            &mut engine.rng,
        )?;
        let code = interpreter.compile(code)?;
        engine.scripting.load_deadline = Some(engine.host.stopwatch() + LOAD_MICROS);
        let functions = code.register_functions(engine);
        engine.scripting.load_deadline = None;
        let library =
            Library { name: name.clone(), source: source.to_vec(), functions: functions? };
        if library.functions.is_empty() {
            return Err(Error::new("ERR No functions registered"));
        }
        self.insert(Rc::new(library)).map(|()| name)
    }

    /// The libraries that `sources` define, in the same interpreter as the engine's.
    pub(super) fn from_sources(engine: &mut Engine, sources: &[Vec<u8>]) -> Outcome<Self> {
        let interpreter = engine.scripting.libraries.interpreter.clone();
        let mut libraries = Self { interpreter, ..Self::default() };
        sources.iter().try_for_each(|source| libraries.load(engine, source, false).map(drop))?;
        Ok(libraries)
    }
}

/// A library's name and its code.
fn metadata(source: &[u8]) -> Outcome<(String, &[u8])> {
    let shebang = Shebang::parse(source, Error::new("ERR Invalid library metadata"))?;
    let shebang = shebang.ok_or(Error::new("ERR Missing library metadata"))?;
    let mut name = None;
    for option in &shebang.options {
        match option.split_at_checked(5) {
            Some((key, value)) if key.eq_ignore_ascii_case(b"name=") => {
                if name.replace(value).is_some() {
                    return Err(Error::new(
                        "ERR Invalid metadata value, name argument was given multiple times",
                    ));
                }
            }
            _ => return Err(Error::quoting("ERR Invalid metadata value given: ", option, "")),
        }
    }
    let name = name.ok_or(Error::new("ERR Library name was not given"))?;
    let name = valid_name(name).ok_or(BAD_NAME)?;
    if !shebang.engine.eq_ignore_ascii_case(b"lua") {
        return Err(Error::quoting("ERR Engine '", &shebang.engine, "' not found"));
    }
    Ok((name.to_owned(), shebang.code))
}

impl Engine {
    /// The source of each library, for a snapshot.
    pub(crate) fn library_sources(&self) -> Vec<&[u8]> {
        self.scripting.libraries.iter().map(|library| &library.source[..]).collect()
    }

    /// Replaces all libraries with those of a snapshot. After an error the old ones remain.
    pub(crate) fn replace_libraries(&mut self, sources: &[Vec<u8>]) -> Outcome {
        self.scripting.libraries = Libraries::from_sources(self, sources)?;
        Ok(())
    }
}
