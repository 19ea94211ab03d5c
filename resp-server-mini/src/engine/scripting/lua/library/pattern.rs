//! Lua's patterns.
//!
//! Lua's own matcher recurses without a bound, and no hook runs while it backtracks, which can take
//! for ever. This one keeps its open choices in a list, and can be stopped.

use std::ops::Range;

use crate::engine::scripting::lua::native::until_nul;
use crate::engine::scripting::lua::session::Pace;
use crate::structures::lua::{Result, Stack, Value};

/// As in Lua.
const MAX_CAPTURES: usize = 32;
/// Each `*`, `+`, `-` or `?` in a pattern leaves at most one choice open.
const MAX_CHOICES: usize = 100_000;

/// How far a match has come.
#[derive(Clone, Copy, Default)]
struct State {
    /// In the subject.
    at: usize,
    /// In the pattern.
    item: usize,
    captures: usize,
    /// A bit for each capture that has not been closed.
    open: u32,
}

/// Another way to go on, should the rest of the pattern fail.
enum Choice {
    /// From one byte earlier, but not before `least`.
    Shorter { state: State, least: usize },
    /// From one byte later, if the class at this place in the pattern takes that byte.
    Longer { state: State, class: Range<usize> },
}

#[derive(Clone, Copy, Default)]
struct Capture {
    start: usize,
    /// `None` for `()`, which captures a position.
    end: Option<usize>,
}

pub(super) struct Matcher<'a> {
    lua: &'a Stack,
    subject: &'a [u8],
    pattern: &'a [u8],
    is_anchored: bool,
    /// Where the last match starts. `state` has its end.
    start: usize,
    state: State,
    captures: [Capture; MAX_CAPTURES],
    choices: Vec<Choice>,
    pace: Pace<'a>,
}

impl<'a> Matcher<'a> {
    /// A leading `^` is a character like any other until [`Self::with_anchor`].
    pub(super) fn new(lua: &'a Stack, subject: &'a [u8], pattern: &'a [u8]) -> Self {
        Self {
            lua,
            subject,
            pattern: until_nul(pattern),
            is_anchored: false,
            start: 0,
            state: State::default(),
            captures: Default::default(),
            choices: Vec::new(),
            pace: Pace::new(lua),
        }
    }

    pub(super) fn with_anchor(self) -> Self {
        match self.pattern {
            [b'^', pattern @ ..] => Self { pattern, is_anchored: true, ..self },
            _ => self,
        }
    }

    pub(super) fn is_anchored(&self) -> bool {
        self.is_anchored
    }

    /// The first match that starts at `from` or later.
    pub(super) fn find(&mut self, from: usize) -> Result<Option<Range<usize>>> {
        for start in from..=if self.is_anchored { from } else { self.subject.len() } {
            if self.matches_at(start)? {
                return Ok(Some(start..self.state.at));
            }
        }
        Ok(None)
    }

    pub(super) fn capture_count(&self) -> usize {
        self.state.captures
    }

    /// A capture of the last match, counting from 0. With no captures, the first is all of it.
    pub(super) fn capture(&self, index: usize) -> Result<Value<'a>> {
        let range = match self.captures[index] {
            _ if index == 0 && self.state.captures == 0 => self.start..self.state.at,
            _ if index >= self.state.captures => Err(self.lua.error("invalid capture index"))?,
            _ if self.state.open >> index & 1 == 1 => Err(self.lua.error("unfinished capture"))?,
            Capture { start, end: Some(end) } => start..end,
            Capture { start, end: None } => return Ok(Value::Number(start as f64 + 1.0)),
        };
        self.lua.create_string(&self.subject[range]).map(Value::String)
    }

    fn matches_at(&mut self, start: usize) -> Result<bool> {
        (self.start, self.state) = (start, State { at: start, ..State::default() });
        self.choices.clear();
        self.pace.step()?;
        while self.state.item < self.pattern.len() {
            self.pace.step()?;
            if !self.advance()? && !self.backtrack() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn backtrack(&mut self) -> bool {
        while let Some(mut choice) = self.choices.pop() {
            self.state = match &mut choice {
                Choice::Shorter { state, least } if state.at > *least => {
                    state.at -= 1;
                    *state
                }
                Choice::Longer { state, class } if self.takes(class, state.at) => {
                    state.at += 1;
                    *state
                }
                _ => continue,
            };
            self.choices.push(choice);
            return true;
        }
        false
    }

    /// Matches one item of the pattern, and says whether it could.
    fn advance(&mut self) -> Result<bool> {
        let (pattern, rest) = (&self.pattern[self.state.item..], &self.subject[self.state.at..]);
        let (item_len, taken) = match *pattern {
            [b'(', b')', ..] => (2, self.open_capture(false).map(|()| Some(0))?),
            [b'(', ..] => (1, self.open_capture(true).map(|()| Some(0))?),
            [b')', ..] => (1, self.close_capture().map(|()| Some(0))?),
            [b'$'] => (1, rest.is_empty().then_some(0)),
            [b'%', b'b', open, close, ..] => (4, self.balanced(open, close)?),
            [b'%', b'b', ..] => return Err(self.lua.error("unbalanced pattern")),
            [b'%', b'f', b'[', ..] => {
                let set = &pattern[2..2 + self.class_len(&pattern[2..])?];
                let before = self.subject[..self.state.at].last();
                let has = |byte: Option<&u8>| class_has(set, byte.copied().unwrap_or(0));
                (2 + set.len(), (!has(before) && has(rest.first())).then_some(0))
            }
            [b'%', b'f', ..] => return Err(self.lua.error("missing '[' after '%f' in pattern")),
            [b'%', digit @ b'0'..=b'9', ..] => {
                let earlier = self.earlier(digit)?.filter(|earlier| rest.starts_with(earlier));
                (2, earlier.map(<[u8]>::len))
            }
            _ => return self.repeat(self.class_len(pattern)?),
        };
        self.state.item += item_len;
        self.state.at += taken.unwrap_or(0);
        Ok(taken.is_some())
    }

    /// Matches a class as often as the mark behind it says.
    fn repeat(&mut self, class_len: usize) -> Result<bool> {
        let (class, from) = (self.state.item..self.state.item + class_len, self.state.at);
        let mark = self.pattern.get(class.end).filter(|mark| b"?*+-".contains(mark));
        let (least, most) = match mark {
            None => (1, 1),
            Some(b'?') => (0, 1),
            Some(b'*') => (0, usize::MAX),
            Some(b'+') => (1, usize::MAX),
            Some(_) => (0, 0),
        };
        self.state.item = class.end + usize::from(mark.is_some());
        while self.state.at - from < most && self.takes(&class, self.state.at) {
            self.pace.step()?;
            self.state.at += 1;
        }
        let (state, least) = (self.state, from + least);
        if mark == Some(&b'-') {
            self.choices.push(Choice::Longer { state, class });
        } else if state.at > least {
            self.choices.push(Choice::Shorter { state, least });
        }
        if self.choices.len() > MAX_CHOICES {
            return Err(self.lua.error("pattern too complex"));
        }
        Ok(state.at >= least)
    }

    fn takes(&self, class: &Range<usize>, at: usize) -> bool {
        self.subject.get(at).is_some_and(|&byte| class_has(&self.pattern[class.clone()], byte))
    }

    /// The length of the class that `pattern` starts with.
    fn class_len(&self, pattern: &[u8]) -> Result<usize> {
        let mut len = match pattern {
            [b'%'] => return Err(self.lua.error("malformed pattern (ends with '%')")),
            [b'%', ..] => return Ok(2),
            [b'[', b'^', ..] => 2,
            [b'[', ..] => 1,
            _ => return Ok(1),
        };
        // A set's first member may be `]`.
        while let Some(&member) = pattern.get(len) {
            len += if member == b'%' { 2 } else { 1 };
            if pattern.get(len) == Some(&b']') {
                return Ok(len + 1);
            }
        }
        Err(self.lua.error("malformed pattern (missing ']')"))
    }

    fn open_capture(&mut self, has_text: bool) -> Result<()> {
        let State { at, captures: index, .. } = self.state;
        let capture = self.captures.get_mut(index);
        *capture.ok_or_else(|| self.lua.error("too many captures"))? =
            Capture { start: at, end: None };
        self.state.open |= u32::from(has_text) << index;
        self.state.captures += 1;
        Ok(())
    }

    fn close_capture(&mut self) -> Result<()> {
        let innermost = self.state.open.checked_ilog2();
        let index = innermost.ok_or_else(|| self.lua.error("invalid pattern capture"))?;
        self.state.open ^= 1 << index;
        self.captures[index as usize].end = Some(self.state.at);
        Ok(())
    }

    /// The text that `%1` and its like refer to. A position has none.
    fn earlier(&self, digit: u8) -> Result<Option<&'a [u8]>> {
        let index = usize::from(digit.wrapping_sub(b'1'));
        if index >= self.state.captures || self.state.open >> index & 1 == 1 {
            return Err(self.lua.error("invalid capture index"));
        }
        let Capture { start, end } = self.captures[index];
        Ok(end.map(|end| &self.subject[start..end]))
    }

    /// The length of the text from an `open` here to the `close` that pairs with it.
    fn balanced(&mut self, open: u8, close: u8) -> Result<Option<usize>> {
        let Some(inside) = self.subject[self.state.at..].strip_prefix(&[open]) else {
            return Ok(None);
        };
        let mut depth = 1_usize;
        for (len, &byte) in (2..).zip(inside) {
            self.pace.step()?;
            depth = if byte == close { depth - 1 } else { depth + usize::from(byte == open) };
            if depth == 0 {
                return Ok(Some(len));
            }
        }
        Ok(None)
    }
}

fn class_has(class: &[u8], byte: u8) -> bool {
    match class {
        [b'.'] => true,
        [b'%', name] => named_class_has(*name, byte),
        [b'[', b'^', members @ .., b']'] => !set_has(members, byte),
        [b'[', members @ .., b']'] => set_has(members, byte),
        _ => class == [byte],
    }
}

fn set_has(mut members: &[u8], byte: u8) -> bool {
    loop {
        let (is_member, len) = match *members {
            [] => return false,
            [b'%', name, ..] => (named_class_has(name, byte), 2),
            [low, b'-', high, ..] => ((low..=high).contains(&byte), 3),
            [member, ..] => (member == byte, 1),
        };
        if is_member {
            return true;
        }
        members = &members[len..];
    }
}

/// A capital names the complement, and what is no name stands for itself.
fn named_class_has(name: u8, byte: u8) -> bool {
    let has = match name.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        b's' => matches!(byte, b'\t'..=b'\r' | b' '),
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        b'z' => byte == 0,
        _ => return name == byte,
    };
    has == name.is_ascii_lowercase()
}
