//! From text to steps. Spaces may stand between any two parts.

use regex_lite::Regex;

use super::filter::{Comparison, Filter, Operand};
use super::{Path, Step, Steps, Text};
use crate::structures::sds::Sds;
use crate::types::json::Json;

/// How deep a path's filters and parentheses may lie inside each other.
const MAX_NESTING: usize = 32;
/// Of the path and of all paths in its filters together.
const MAX_STEPS: usize = 1000;

/// What a path lacks, and the offset at which it does.
#[derive(Debug)]
pub(crate) struct SyntaxError(pub(crate) usize, pub(crate) &'static str);

type Parsed<T> = Result<T, SyntaxError>;

impl<'a> Path<'a> {
    pub(crate) fn parse(text: &'a [u8]) -> Parsed<Self> {
        let is_legacy = Self::is_legacy(text);
        let mut parser = Parser { text, at: usize::from(!is_legacy), nesting: 0, steps: 0 };
        let steps = match text {
            b"." | b"$" => Steps::new(),
            _ => {
                str::from_utf8(text).map_err(|it| SyntaxError(it.valid_up_to(), "UTF-8"))?;
                let steps = parser.steps(is_legacy && !text.starts_with(b"."))?;
                parser.peek().map_or(Ok(steps), |_| parser.fail("'.', '[' or the end"))?
            }
        };
        Ok(Self { steps, is_legacy })
    }

    pub(crate) fn is_legacy(text: &[u8]) -> bool {
        !matches!(text, [b'$'] | [b'$', b'.' | b'[', ..])
    }
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    nesting: usize,
    steps: usize,
}

/// Parts.
impl<'a> Parser<'a> {
    fn fail<T>(&self, expected: &'static str) -> Parsed<T> {
        Err(SyntaxError(self.at, expected))
    }

    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.text[self.at..];
        let len = rest.iter().take_while(|&&byte| belongs(byte)).count();
        self.at += len;
        &rest[..len]
    }

    fn peek(&mut self) -> Option<u8> {
        self.take_while(|byte| byte == b' ');
        self.text.get(self.at).copied()
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek().is_some() && self.text[self.at..].starts_with(token.as_bytes());
        self.at += if is_next { token.len() } else { 0 };
        is_next
    }

    fn expect(&mut self, token: &'static str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.fail(token) }
    }

    /// One that is too large counts as the nearest that is not.
    fn integer(&mut self) -> Parsed<Option<i64>> {
        let is_negative = self.eat("-");
        match self.take_while(|byte| byte.is_ascii_digit()) {
            [] if !is_negative => Ok(None),
            [] | [b'0', _, ..] => self.fail("an integer"),
            digits => {
                let add = |sum: i64, digit: &u8| {
                    sum.saturating_mul(10).saturating_add((digit - b'0').into())
                };
                let magnitude = digits.iter().fold(0, add);
                Ok(Some(if is_negative { -magnitude } else { magnitude }))
            }
        }
    }

    /// Only its own quote and a backslash can be escaped.
    fn quoted(&mut self) -> Parsed<Option<Text<'a>>> {
        let Some(quote @ (b'"' | b'\'')) = self.peek() else { return Ok(None) };
        self.at += 1;
        let is_plain = |byte| byte != quote && byte != b'\\';
        let mut text = Text::Borrowed(self.take_while(is_plain));
        while let [b'\\', escaped, ..] = self.text[self.at..]
            && !is_plain(escaped)
        {
            self.at += 2;
            text.to_mut().push(escaped);
            text.to_mut().extend(self.take_while(is_plain));
        }
        if self.text.get(self.at) != Some(&quote) {
            return self.fail("a closing quote");
        }
        self.at += 1;
        Ok(Some(text))
    }
}

/// Steps.
impl<'a> Parser<'a> {
    /// With `has_dot`, it reads as if a dot had come first.
    fn steps(&mut self, mut has_dot: bool) -> Parsed<Steps<'a>> {
        let mut steps = Steps::new();
        loop {
            if !has_dot && self.eat("..") {
                steps.push(Step::Descendants);
            } else if !(has_dot || self.eat(".") || self.peek() == Some(b'[')) {
                return Ok(steps);
            }
            has_dot = false;
            self.steps += 1;
            if self.steps > MAX_STEPS {
                return self.fail("no more than 1000 steps");
            }
            steps.push(self.step()?);
        }
    }

    fn step(&mut self) -> Parsed<Step<'a>> {
        if self.eat("*") {
            return Ok(Step::Children);
        } else if self.eat("[") {
            let step = self.bracketed()?;
            return self.expect("]").map(|()| step);
        }
        match self.take_while(is_in_name) {
            [] => self.fail("a name, '*' or '['"),
            name => Ok(Step::Name(name.into())),
        }
    }

    fn bracketed(&mut self) -> Parsed<Step<'a>> {
        if self.eat("*") {
            return Ok(Step::Children);
        } else if self.eat("?") {
            return Ok(Step::Filter(Box::new(self.filter()?)));
        } else if let Some(name) = self.quoted()? {
            return self.union(Step::Name(name), |parser| Ok(parser.quoted()?.map(Step::Name)));
        }
        let start = self.integer()?;
        if self.eat(":") {
            let end = self.integer()?;
            return match if self.eat(":") { self.integer()? } else { None } {
                Some(..=0) => self.fail("a positive step"),
                stride => Ok(Step::Slice { start, end, stride: stride.unwrap_or(1) as usize }),
            };
        }
        let Some(index) = start else {
            return self.fail("a string, an index, a slice, '*' or '?'");
        };
        self.union(Step::Index(index), |parser| Ok(parser.integer()?.map(Step::Index)))
    }

    fn union(
        &mut self,
        first: Step<'a>,
        another: fn(&mut Self) -> Parsed<Option<Step<'a>>>,
    ) -> Parsed<Step<'a>> {
        if self.peek() != Some(b',') {
            return Ok(first);
        }
        let mut all = vec![first];
        while self.eat(",") {
            all.push(another(self)?.map_or_else(|| self.fail("another of the same kind"), Ok)?);
        }
        Ok(Step::Union(all))
    }
}

/// Filters.
impl<'a> Parser<'a> {
    fn filter(&mut self) -> Parsed<Filter<'a>> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return self.fail("no more than 32 filters and parentheses inside each other");
        }
        let all = |parser: &mut Self| parser.joined("&&", Self::test).map(Filter::All);
        let any = self.joined("||", all)?;
        self.nesting -= 1;
        Ok(Filter::Any(any))
    }

    fn joined(
        &mut self,
        operator: &str,
        part: impl Fn(&mut Self) -> Parsed<Filter<'a>>,
    ) -> Parsed<Vec<Filter<'a>>> {
        let mut parts = vec![part(self)?];
        while self.eat(operator) {
            parts.push(part(self)?);
        }
        Ok(parts)
    }

    fn test(&mut self) -> Parsed<Filter<'a>> {
        if self.eat("(") {
            let filter = self.filter()?;
            return self.expect(")").map(|()| filter);
        }
        let left = self.operand()?;
        let Some((_, comparison)) = Comparison::ALL.into_iter().find(|(sign, _)| self.eat(sign))
        else {
            return Ok(Filter::Exists(left));
        };
        Ok(match (comparison, self.operand()?) {
            (Comparison::Matches, Operand::Constant(Json::String(pattern))) => {
                // Each may take megabytes once it is compiled.
                self.steps += MAX_STEPS / 50;
                if self.steps > MAX_STEPS {
                    return self.fail("no more than 50 regular expressions");
                }
                Filter::Matches(left, Regex::new(&String::from_utf8_lossy(&pattern)).ok())
            }
            (_, right) => Filter::Compare(left, comparison, right),
        })
    }

    fn operand(&mut self) -> Parsed<Operand<'a>> {
        if let Some(start @ (b'@' | b'$')) = self.peek() {
            self.at += 1;
            let has_dot = self.peek().is_some_and(|next| next == b'*' || is_in_name(next));
            return Ok(Operand::Path { is_from_root: start == b'$', steps: self.steps(has_dot)? });
        } else if let Some(text) = self.quoted()? {
            return Ok(Operand::Constant(Json::String(Sds::new(&text))));
        }
        let words =
            [("true", Json::Bool(true)), ("false", Json::Bool(false)), ("null", Json::Null)];
        if let Some((_, constant)) = words.into_iter().find(|(word, _)| self.eat(word)) {
            return Ok(Operand::Constant(constant));
        }
        let number = self.take_while(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'.'));
        Json::parse(number, None).map(Operand::Constant).or_else(|_| self.fail("a value or a path"))
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"#$%+-/:^_`~".contains(&byte)
}
