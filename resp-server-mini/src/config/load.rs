//! Reading settings from files and from a command line, as redis-server does.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::syntax::Parsed;
use super::{Config, Process, Setting};
use crate::glob;
use crate::sorting::SortRarely;

const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_FILES: usize = 1000;
/// The redis.conf that comes with Redis, comments and all, has about 100 KiB.
const MAX_FILE_SIZE: u64 = 4 << 20;
pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Settings on their way in. An error says where its cause is, and never repeats a value, which
/// could be a password.
#[derive(Clone, Debug, Default)]
pub(crate) struct Loader {
    /// See [`Self::warning`].
    warning: Option<String>,
    /// Whether the settings are those of the program, and not of the library.
    pub(crate) is_for_program: bool,
    /// Whether a file is being read.
    is_in_file: bool,
    files_read: usize,
    depth: usize,
}

impl Loader {
    /// A sentence that names the directives which make no difference here, if there are any.
    pub(crate) fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }

    /// To be called after settings have been taken.
    pub(crate) fn review(&mut self, config: &Config) {
        let is_ignored = |setting: &Setting| match Process::DIRECTIVES.contains(&setting.name) {
            true => !self.is_for_program && setting.get(config) != setting.get(&Config::default()),
            false => setting.is_ignored(config),
        };
        let given = config.given.iter().filter_map(|name| Setting::named(name.as_bytes()));
        let names = Vec::from_iter(given.filter(is_ignored).map(|setting| setting.name));
        self.warning = (!names.is_empty())
            .then(|| format!("these have no effect in this server: {}", names.join(", ")));
    }

    /// Takes `value` as `CONFIG SET` would.
    pub(crate) fn set(&mut self, config: &mut Config, name: &str, value: &str) -> Parsed {
        match Setting::named(name.as_bytes()) {
            Some(setting) => {
                setting.set(config, value).map_err(|cause| format!("{}: {cause}", setting.name))
            }
            None => self.directive(config, "", name, &[value]),
        }
    }

    /// Takes `[file] [--directive value ...]...`, where the file `-` is `input`.
    pub(crate) fn arguments(
        &mut self,
        config: &mut Config,
        arguments: Vec<OsString>,
        input: impl Read,
    ) -> Parsed {
        let mut arguments = arguments.into_iter().peekable();
        match arguments.next_if(|first| first == "-" || !first.as_encoded_bytes().starts_with(b"-"))
        {
            Some(file) if file == "-" => self.read(config, "standard input", Ok(input))?,
            Some(file) => self.file(config, Path::new(&file))?,
            None => {}
        }
        let texts: Result<Vec<String>, _> = arguments.map(OsString::into_string).collect();
        let texts = texts.map_err(|_| "an argument is not UTF-8")?;
        let mut texts = texts.iter().map(String::as_str).peekable();
        while let Some(option) = texts.next() {
            let misplaced =
                || format!("unexpected {option:?}: a file comes first, then --directives");
            let name = option.strip_prefix("--").ok_or_else(misplaced)?;
            let (name, mut words) = match name.split_once(['=', ' ']) {
                Some((name, value)) => (name, vec![value]),
                // Redis takes a bare `--save` for `--save ""`.
                None if name.eq_ignore_ascii_case("save") => {
                    (name, vec![texts.next_if(|text| !text.starts_with("--")).unwrap_or_default()])
                }
                None => (name, Vec::from_iter(texts.next())),
            };
            words.extend(std::iter::from_fn(|| texts.next_if(|text| !text.starts_with("--"))));
            self.directive(config, "command line: ", name, &words)?;
        }
        Ok(())
    }

    pub(crate) fn file(&mut self, config: &mut Config, path: &Path) -> Parsed {
        config.file = std::path::absolute(path).ok();
        self.read(config, path.display(), File::open(path))
    }

    /// Reads a text as if it were included as deeply as can be, so that it can open no file.
    #[cfg(feature = "internals")]
    pub(crate) fn text_alone(config: &mut Config, text: &[u8]) -> Parsed {
        Self { depth: MAX_INCLUDE_DEPTH, ..Self::default() }.read(config, "text", Ok(text))
    }

    fn read(
        &mut self,
        config: &mut Config,
        source: impl Display,
        reader: io::Result<impl Read>,
    ) -> Parsed {
        let mut bytes = Vec::new();
        let size = reader.and_then(|reader| reader.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes));
        if size.map_err(|error| format!("cannot read {source}: {error}"))? as u64 > MAX_FILE_SIZE {
            return Err(format!("{source} is larger than {} MiB", MAX_FILE_SIZE >> 20));
        }
        let was_in_file = std::mem::replace(&mut self.is_in_file, true);
        for (number, line) in lines(&bytes).map_err(|cause| format!("{source} {cause}"))? {
            self.line(config, &format!("{source}:{number}: "), line)?;
        }
        self.is_in_file = was_in_file;
        Ok(())
    }

    fn line(&mut self, config: &mut Config, place: &str, line: &[u8]) -> Parsed {
        let words =
            resp_codec::split_line(line).map_err(|_| format!("{place}unbalanced quotes"))?;
        let words: Result<Vec<&str>, _> = words.iter().map(|word| str::from_utf8(word)).collect();
        let words = words.map_err(|_| format!("{place}the line is not UTF-8"))?;
        let Some((name, words)) = words.split_first() else { return Ok(()) };
        self.directive(config, place, name, words).map_err(|error| {
            let has_comment = words.iter().any(|word| word.starts_with('#'));
            if has_comment { error + " (a comment needs a line of its own)" } else { error }
        })
    }

    fn directive(
        &mut self,
        config: &mut Config,
        place: &str,
        name: &str,
        words: &[&str],
    ) -> Parsed {
        let name = name.to_ascii_lowercase();
        let outcome = match Setting::named(name.as_bytes()) {
            Some(setting) => setting.set_line(config, words, self.is_in_file),
            None if name == "include" => return self.include(config, place, words),
            None if name == "loadmodule" => Err("this server has no modules".into()),
            None => return Err(format!("{place}unknown directive {name:?}")),
        };
        outcome.map_err(|cause| format!("{place}{name}: {cause}"))
    }

    fn include(&mut self, config: &mut Config, place: &str, words: &[&str]) -> Parsed {
        let failure = |cause: &dyn Display| format!("{place}include: {cause}");
        let [pattern] = words else { return Err(failure(&"it takes one path")) };
        if self.depth == MAX_INCLUDE_DEPTH {
            let cause = format!("over {MAX_INCLUDE_DEPTH} files deep. Does a file include itself?");
            return Err(failure(&cause));
        }
        for path in matching_files(Path::new(pattern)).map_err(|error| failure(&error))? {
            self.files_read += 1;
            if self.files_read > MAX_FILES {
                return Err(failure(&format!("more than {MAX_FILES} files")));
            }
            let file = File::open(&path);
            let file = file.map_err(|error| failure(&format!("{}: {error}", path.display())))?;
            self.depth += 1;
            self.read(config, path.display(), Ok(file))?;
            self.depth -= 1;
        }
        Ok(())
    }
}

/// The lines of a file that say something, each with its number.
pub(crate) fn lines(bytes: &[u8]) -> Parsed<impl Iterator<Item = (usize, &[u8])>> {
    if bytes.contains(&0) {
        return Err("has NUL bytes. If it is UTF-16, save it as UTF-8".into());
    }
    let lines = bytes
        .split(|&byte| byte == b'\n')
        .flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|&byte| byte == b'\r'))
        // Files that were joined have a mark at the start of each part.
        .map(|line| line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii());
    Ok((1..).zip(lines).filter(|(_, line)| !line.is_empty() && !line.starts_with(b"#")))
}

/// `pattern` itself, or if its last part has wildcards, the files that match, in order of name.
fn matching_files(pattern: &Path) -> io::Result<Vec<PathBuf>> {
    let name = pattern.file_name().unwrap_or_default().as_encoded_bytes();
    if !name.iter().any(|byte| b"*?[".contains(byte)) {
        return Ok(vec![pattern.into()]);
    }
    let mut paths = Vec::new();
    for entry in fs::read_dir(pattern.with_file_name("."))? {
        let found = entry?.file_name();
        let is_hidden = found.as_encoded_bytes().starts_with(b".") && !name.starts_with(b".");
        if !is_hidden && glob::matches(name, found.as_encoded_bytes()) {
            paths.push(pattern.with_file_name(found));
        }
    }
    paths.order_by(Ord::cmp);
    Ok(paths)
}
