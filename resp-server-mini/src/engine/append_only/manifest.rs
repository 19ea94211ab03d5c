//! The manifest, which lists the parts of the append-only file, one a line:
//!
//! ```text
//! file appendonly.aof.2.base.rdb seq 2 type b
//! file appendonly.aof.2.incr.aof seq 2 type i
//! ```
//!
//! The data is the base with each increment applied in turn. A part counts only once the manifest
//! names it, and the manifest is replaced in one step, so a kill at any time leaves a whole set.

use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};

use resp_codec::Quoted;

use crate::engine::Engine;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Manifest {
    pub(super) base: Option<Part>,
    pub(super) increments: Vec<Part>,
    /// Parts that Redis has replaced, and has not deleted yet.
    replaced: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Part {
    pub(super) name: String,
    number: u64,
}

impl Manifest {
    /// An error gives the offset of its line.
    fn parse(text: &[u8]) -> Result<Self, (usize, &'static str)> {
        let (mut manifest, mut offset) = (Self::default(), 0);
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            if !line.starts_with(b"#") {
                manifest.add_line(line).map_err(|cause| (offset, cause))?;
            }
            offset += line.len();
        }
        if manifest.parts().next().is_none() { Err((0, "it names no file")) } else { Ok(manifest) }
    }

    fn add_line(&mut self, line: &[u8]) -> Result<(), &'static str> {
        let line = line.strip_suffix(b"\n").ok_or("the line is cut short")?;
        let words = resp_codec::split_line(line).map_err(|_| "the line has unbalanced quotes")?;
        let value = |key: &[u8]| {
            let pair = words.chunks_exact(2).find(|pair| pair[0].eq_ignore_ascii_case(key));
            let text = pair.and_then(|pair| str::from_utf8(&pair[1]).ok());
            text.ok_or("the line lacks one of `file`, `seq` and `type`")
        };
        let (name, kind) = (value(b"file")?, value(b"type")?);
        let number = value(b"seq")?.parse::<u32>().map_err(|_| "`seq` is not a number")?.into();
        if Path::new(name).file_name().is_none_or(|own| own != name) {
            return Err("the name has a folder in it");
        } else if self.all().any(|part| part.name == name) {
            return Err("the file is named twice");
        }
        let part = Part { name: name.into(), number };
        match kind {
            "b" if self.base.is_some() => return Err("there is a second base"),
            "b" => self.base = Some(part),
            "i" if self.increments.last().is_some_and(|last| last.number >= number) => {
                return Err("the increments are out of order");
            }
            "i" => self.increments.push(part),
            "h" => self.replaced.push(part),
            _ => return Err("`type` is none of b, i and h"),
        }
        Ok(())
    }

    fn to_text(&self) -> String {
        let base = self.base.iter().map(|part| (part, 'b'));
        let replaced = self.replaced.iter().map(|part| (part, 'h'));
        let increments = self.increments.iter().map(|part| (part, 'i'));
        let mut text = String::new();
        for (Part { name, number }, kind) in base.chain(replaced).chain(increments) {
            let is_plain = name.bytes().all(|it| it.is_ascii_graphic() && !b"\"'\\".contains(&it));
            let name =
                if is_plain { name.clone() } else { Quoted::new(name.as_bytes()).to_string() };
            let _ = writeln!(text, "file {name} seq {number} type {kind}");
        }
        text
    }

    /// Those that hold the data, in order.
    pub(super) fn parts(&self) -> impl Iterator<Item = &Part> {
        self.base.iter().chain(&self.increments)
    }

    fn all(&self) -> impl Iterator<Item = &Part> {
        self.parts().chain(&self.replaced)
    }

    pub(super) fn next_base(&self, file_name: &str) -> Part {
        self.next(self.base.as_ref(), |number| format!("{file_name}.{number}.base.rdb"))
    }

    pub(super) fn next_increment(&self, file_name: &str) -> Part {
        self.next(self.increments.last(), |number| format!("{file_name}.{number}.incr.aof"))
    }

    /// A part behind `last`, whose name is not in use.
    fn next(&self, last: Option<&Part>, name: impl Fn(u64) -> String) -> Part {
        let mut number = last.map_or(1, |last| last.number + 1);
        while self.all().any(|part| part.name == name(number)) {
            number += 1;
        }
        Part { name: name(number), number }
    }

    pub(super) fn of(base: Part, increment: Option<Part>) -> Self {
        Self { base: Some(base), increments: Vec::from_iter(increment), replaced: Vec::new() }
    }
}

impl Engine {
    fn manifest_path(&self) -> io::Result<PathBuf> {
        Ok(self.file_folder()?.join(format!("{}.manifest", self.config.append_only.file_name)))
    }

    /// The manifest on the disk, if there is an append-only file.
    pub(super) fn read_manifest(&self) -> io::Result<Option<Manifest>> {
        let (path, disk) = (self.manifest_path()?, self.disk()?);
        match disk.read(&path) {
            Ok(text) => Manifest::parse(&text)
                .map(Some)
                .map_err(|(offset, cause)| super::load::damaged(&path, offset, cause)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                // Starting afresh would write over them.
                let prefix = format!("{}.", self.config.append_only.file_name);
                let names = disk.list(&self.file_folder()?)?;
                let Some(part) = names.iter().find(|name| name.starts_with(&prefix)) else {
                    return Ok(None);
                };
                let advice = "Put it back, or move the parts away";
                let cause =
                    format!("{} is missing, though {part} is there. {advice}", path.display());
                Err(io::Error::new(io::ErrorKind::InvalidData, cause))
            }
            Err(error) => Err(error),
        }
    }

    /// Puts `new` in force, and deletes the parts that only `old` has.
    pub(super) fn replace_manifest(&self, old: &Manifest, new: &Manifest) -> io::Result<()> {
        let (folder, disk) = (self.file_folder()?, self.disk()?);
        disk.replace(&self.manifest_path()?, new.to_text().as_bytes())?;
        for part in old.all().filter(|part| !new.all().any(|kept| kept.name == part.name)) {
            // One that stays only takes room.
            let _ = disk.remove(&folder.join(&part.name));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_is_read_back_whatever_its_names_hold() {
        let empty = Manifest::default();
        let manifest = Manifest::of(empty.next_base("my \"ä\""), Some(empty.next_increment("a")));
        assert_eq!(Manifest::parse(manifest.to_text().as_bytes()), Ok(manifest));
    }

    #[test]
    fn a_faulty_line_is_found_by_its_offset() {
        for (line, cause) in [
            ("file b seq 2 type i", "the line is cut short"),
            ("file b seq 2\n", "the line lacks one of `file`, `seq` and `type`"),
            ("file b seq x type i\n", "`seq` is not a number"),
            ("file ../b seq 2 type i\n", "the name has a folder in it"),
            ("file a seq 2 type b\n", "the file is named twice"),
            ("file b seq 1 type i\n", "the increments are out of order"),
            ("file b seq 2 type x\n", "`type` is none of b, i and h"),
        ] {
            let text = format!("# A remark\nfile a seq 1 type i startoffset 0\n{line}");
            assert_eq!(Manifest::parse(text.as_bytes()), Err((45, cause)));
        }
    }
}
