//! A snapshot: every database, and the function libraries.

use std::io::{self, Write};
use std::mem;

use super::error::{Error, Result};
use super::input::Input;
use super::output::Output;
use super::{CHECKSUM, Usage, Version, module, read, tag, write};
use crate::Compat;
use crate::compat::feature;
use crate::keyspace::{Access, Expired, Keyspace};
use crate::structures::dict::Keyed;
use crate::types::Encodings;

/// What a snapshot held.
pub(crate) struct Contents {
    pub(crate) keyspace: Keyspace,
    pub(crate) libraries: Libraries,
    /// Keys that were left out, since their deadlines had passed.
    pub(crate) expired_keys: u64,
    /// Of the snapshot, in bytes.
    pub(crate) len: usize,
}

#[derive(Default)]
pub(crate) struct Libraries {
    /// Of the first one.
    pub(crate) offset: usize,
    pub(crate) sources: Vec<Vec<u8>>,
}

/// Writes a snapshot to `sink` piece by piece, and gives its length.
pub(crate) fn save<'a>(
    sink: &mut dyn Write,
    keyspace: &Keyspace,
    libraries: impl IntoIterator<Item = &'a [u8]>,
    notes: &[(&str, &str)],
    compat: Compat,
) -> io::Result<u64> {
    let (mut output, now) = (Output::new(sink), keyspace.now());
    output.raw(Version::written_by(compat).header().as_bytes());
    let seconds = (now / 1000).to_string();
    let product = format!("{}-ver", compat.product());
    for (name, value) in [(&*product, compat.version()), ("ctime", &seconds)].iter().chain(notes) {
        output.byte(tag::NOTE);
        output.string(name.as_bytes());
        output.string(value.as_bytes());
    }
    libraries.into_iter().for_each(|code| write::library(&mut output, code));

    let databases = keyspace.databases().iter().enumerate();
    for (index, database) in databases.filter(|(_, database)| database.keys().len() > 0) {
        output.byte(tag::DATABASE);
        output.count(index);
        output.byte(tag::DATABASE_SIZES);
        output.count(database.keys().len());
        output.count(database.deadlines().len());
        for entry in database.keys().iter() {
            if let Some(deadline) = entry.deadline() {
                output.byte(tag::DEADLINE_MILLIS);
                output.time(deadline);
            }
            if keyspace.access.by_frequency {
                output.raw(&[tag::FREQUENCY, keyspace.access.frequency(entry, now)]);
            } else if let seconds @ 1.. = Access::idle_millis(entry, now) / 1000 {
                output.byte(tag::IDLE_SECONDS);
                output.number(seconds.cast_unsigned());
            }
            write::value(&mut output, entry, Some(entry.key()), compat);
        }
    }
    output.byte(tag::END);
    output.finish()
}

/// Reads a whole snapshot into a new keyspace that is fit to replace `current`.
pub(crate) fn load(
    bytes: &[u8],
    current: &Keyspace,
    expired: Expired,
    encodings: &Encodings,
) -> Result<Contents> {
    match load_prefix(bytes, current, expired, encodings)? {
        contents if contents.len == bytes.len() => Ok(contents),
        contents => Err(Error::new(contents.len, "more bytes follow the snapshot's end")),
    }
}

/// The same, for a snapshot that other bytes may follow.
pub(crate) fn load_prefix(
    bytes: &[u8],
    current: &Keyspace,
    expired: Expired,
    encodings: &Encodings,
) -> Result<Contents> {
    let mut input = Input::new(bytes);
    let version = header(&mut input)?;
    // Its time stays at 0, so that nothing expires while it is filled.
    let keyspace = Keyspace::new(current.databases().len(), encodings.seed);
    let contents = Contents { keyspace, libraries: Libraries::default(), expired_keys: 0, len: 0 };
    let (deadline, usage) = Default::default();
    let keeps_expired = expired == Expired::Kept;
    let mut loader =
        Loader { input, version, current, keeps_expired, encodings, contents, deadline, usage };
    loop {
        match loader.input.byte()? {
            tag::END => break,
            tag => loader.record(tag)?,
        }
    }

    let Loader { mut input, contents, .. } = loader;
    if version >= Version::FIRST_WITH_CHECKSUM {
        let summed = &bytes[..input.offset()];
        // With `rdbchecksum no`, Redis writes 0.
        let checksum = u64::from_le_bytes(input.array()?);
        let is_whole = checksum == 0 || checksum == CHECKSUM.checksum(summed);
        input.require(is_whole, "the checksum does not match the bytes ahead of it")?;
    }
    Ok(Contents { len: input.offset(), ..contents })
}

fn header(input: &mut Input<'_>) -> Result<Version> {
    let header: [u8; 9] = input.array()?;
    let digits = header.strip_prefix(b"REDIS").or_else(|| header.strip_prefix(b"VALKEY"));
    match digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()).map(Version) {
        Some(version) if version.is_known() => Ok(version),
        Some(Version(number)) => Err(input.error(format!("RDB version {number} is not supported"))),
        None => Err(input.error("it does not start as an RDB file does")),
    }
}

struct Loader<'a> {
    input: Input<'a>,
    version: Version,
    current: &'a Keyspace,
    keeps_expired: bool,
    encodings: &'a Encodings,
    contents: Contents,
    /// Of the next key.
    deadline: Option<i64>,
    usage: Usage,
}

impl Loader<'_> {
    fn record(&mut self, tag: u8) -> Result<()> {
        let input = &mut self.input;
        match tag {
            tag::DEADLINE_MILLIS => self.deadline = Some(input.time()?),
            tag::DEADLINE_SECONDS => {
                self.deadline = Some(i64::from(i32::from_le_bytes(input.array()?)) * 1000);
            }
            tag::IDLE_SECONDS => self.usage.idle_seconds = Some(input.number()?),
            tag::FREQUENCY => self.usage.frequency = Some(input.byte()?),
            tag::DATABASE => self.select()?,
            tag::LIBRARY if !self.encodings.compat.has(feature::FUNCTIONS) => {
                return Err(input.error("it has function libraries, which Redis 6.2 lacks"));
            }
            tag::LIBRARY => {
                let libraries = &mut self.contents.libraries;
                if libraries.sources.is_empty() {
                    libraries.offset = input.offset();
                }
                libraries.sources.push(input.string()?.into());
            }
            tag::NOTE => drop((input.string()?, input.string()?)),
            tag::DATABASE_SIZES => _ = (input.number()?, input.number()?),
            tag::SLOT_SIZES => _ = (input.number()?, input.number()?, input.number()?),
            tag::MODULE_DATA => {
                let (name, _) = module::id(input)?;
                return Err(input.error(format!("the data of module {name} is not supported")));
            }
            0x80.. => return Err(input.error(format!("opcode {tag:#04x} is not supported"))),
            _ => self.key(tag)?,
        }
        Ok(())
    }

    fn select(&mut self) -> Result<()> {
        let (index, count) = (self.input.number()?, self.current.databases().len());
        let known = usize::try_from(index).ok().filter(|&index| index < count);
        let unknown = || format!("it uses database {index}, and `databases` is only {count}");
        self.contents.keyspace.select(known.ok_or_else(|| self.input.error(unknown()))?);
        Ok(())
    }

    fn key(&mut self, tag: u8) -> Result<()> {
        let (offset, key) = (self.input.offset(), self.input.string()?);
        let (deadline, usage) = (self.deadline.take(), mem::take(&mut self.usage));
        let entry = read::value(&mut self.input, tag, &key, self.version, self.encodings);
        // Old versions of Redis could write an empty collection.
        let Some(mut entry) = entry.map_err(|error| error.in_key(&key))? else { return Ok(()) };
        if deadline.is_some_and(|deadline| self.current.now() >= deadline) && !self.keeps_expired {
            self.contents.expired_keys += 1;
            return Ok(());
        }
        entry.set_deadline(deadline);
        entry.set_access(usage.word(self.current));
        match self.contents.keyspace.quiet_slot(&key).insert(entry) {
            Some(_) => Err(Error::new(offset, "it comes twice").in_key(&key)),
            None => Ok(()),
        }
    }
}
