//! From a tree to text, in the layouts of `JSON.GET`.

use std::io::Write;

use super::Json;

/// What is put between the parts of a text. By default that is nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Style<'a> {
    pub(crate) indent: &'a [u8],
    pub(crate) newline: &'a [u8],
    /// After a member's name.
    pub(crate) space: &'a [u8],
}

/// The text would be longer than it may be.
#[derive(Debug)]
pub(crate) struct TooLong;

pub(crate) type Printed = Result<(), TooLong>;

pub(crate) struct Printer<'a> {
    style: Style<'a>,
    text: Vec<u8>,
    max_len: usize,
    depth: usize,
}

impl<'a> Style<'a> {
    /// What `write` prints, unless that is over `max_len` bytes.
    pub(crate) fn print(
        self,
        max_len: usize,
        write: impl FnOnce(&mut Printer<'a>) -> Printed,
    ) -> Result<Vec<u8>, TooLong> {
        let mut printer = Printer { style: self, text: Vec::with_capacity(256), max_len, depth: 0 };
        write(&mut printer).map(|()| printer.text)
    }
}

impl Json {
    pub(crate) fn to_text(&self) -> Vec<u8> {
        Style::default().print(usize::MAX, |printer| printer.value(self)).unwrap_or_default()
    }
}

impl Printer<'_> {
    pub(crate) fn value(&mut self, value: &Json) -> Printed {
        match value {
            Json::Null => self.put(b"null"),
            Json::Bool(truth) => self.put(if *truth { b"true" } else { b"false" }),
            Json::Int(int) => self.put(itoa::Buffer::new().format(*int).as_bytes()),
            Json::Large(int) => self.put(itoa::Buffer::new().format(*int).as_bytes()),
            Json::Float(float) => self.float(*float),
            Json::String(text) => self.string(text),
            Json::Array(items) => return self.array(items.iter()),
            Json::Object(members) => {
                return self.object(members.iter().map(|(name, it)| (&*name.0, it)), Self::value);
            }
        }
        Ok(())
    }

    pub(crate) fn array<'v>(&mut self, items: impl IntoIterator<Item = &'v Json>) -> Printed {
        self.enclose(*b"[]", items, Self::value)
    }

    pub(crate) fn object<'n, T>(
        &mut self,
        members: impl IntoIterator<Item = (&'n [u8], T)>,
        write: impl Fn(&mut Self, T) -> Printed,
    ) -> Printed {
        self.enclose(*b"{}", members, |printer, (name, value)| {
            printer.string(name);
            printer.text.push(b':');
            printer.put(printer.style.space);
            write(printer, value)
        })
    }

    #[inline]
    fn enclose<T>(
        &mut self,
        [open, close]: [u8; 2],
        parts: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, T) -> Printed,
    ) -> Printed {
        let mut separator = open;
        self.depth += 1;
        for part in parts {
            self.text.push(std::mem::replace(&mut separator, b','));
            self.new_line()?;
            write(self, part)?;
        }
        self.depth -= 1;
        if separator == open {
            self.text.push(open);
        } else {
            self.new_line()?;
        }
        self.text.push(close);
        Ok(())
    }

    #[inline]
    fn new_line(&mut self) -> Printed {
        let Style { indent, newline, .. } = self.style;
        let len = indent.len().saturating_mul(self.depth).saturating_add(newline.len());
        if self.text.len().saturating_add(len) > self.max_len {
            return Err(TooLong);
        } else if len > 0 {
            self.put(newline);
            (0..self.depth).for_each(|_| self.put(indent));
        }
        Ok(())
    }

    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        self.text.extend_from_slice(bytes);
    }

    /// It always has a point or an exponent, so that it reads back as a float.
    fn float(&mut self, float: f64) {
        let _ = match float.abs() {
            0.0..1e16 if float.fract() == 0.0 => write!(self.text, "{float}.0"),
            1e-5..1e16 => write!(self.text, "{float}"),
            _ => write!(self.text, "{float:e}"),
        };
    }

    #[inline]
    fn string(&mut self, text: &[u8]) {
        let is_special = |&byte: &u8| byte < b' ' || byte == b'"' || byte == b'\\';
        if text.iter().fold(false, |any, byte| any | is_special(byte)) {
            let _ = serde_json::to_writer(&mut self.text, &*String::from_utf8_lossy(text));
        } else {
            self.text.push(b'"');
            self.put(text);
            self.text.push(b'"');
        }
    }
}
