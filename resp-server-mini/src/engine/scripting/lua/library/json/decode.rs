//! `cjson.decode`. It takes what cjson takes, which is more than JSON: any number that C can read,
//! control characters and bytes that are not UTF-8 in strings, and anything behind a NUL.

use super::{ESCAPES, Setting, Settings};
use crate::engine::scripting::lua::native::until_nul;
use crate::engine::scripting::lua::session::Pace;
use crate::structures::lua::{Error, Result, Stack, Table, Value};

pub(super) fn decode(lua: &Stack) -> Result<()> {
    let text = lua.string_arg(1)?;
    if let [0, _, ..] | [_, 0, ..] = *text {
        return Err(lua.error("JSON parser does not support UTF-16 or UTF-32"));
    }
    let (text, pace) = (until_nul(&text), Pace::new(lua));
    let settings = Settings::of(lua)?;
    let marks_arrays = settings.get(Setting::MarksArrays)? == 1;
    let mut decoder = Decoder {
        lua,
        max_depth: settings.max_depth(Setting::DecodeDepth)?,
        is_lenient: settings.get(Setting::DecodesInvalid)? == 1,
        array_metatable: marks_arrays.then(|| settings.array_metatable()).transpose()?,
        text,
        rest: text,
        token_at: 0,
        pace,
    };
    let first = decoder.token()?;
    let value = decoder.value(first, 0)?;
    match decoder.token()? {
        Token::End => lua.give(value),
        other => Err(decoder.unexpected("the end", &other)),
    }
}

enum Token<'a> {
    Punctuation(u8),
    Scalar(Value<'a>),
    End,
    /// With what is wrong.
    Invalid(&'static str),
}

impl Token<'_> {
    /// What cjson's errors call it.
    fn name(&self) -> &'static str {
        match self {
            Self::Punctuation(b'{') => "T_OBJ_BEGIN",
            Self::Punctuation(b'}') => "T_OBJ_END",
            Self::Punctuation(b'[') => "T_ARR_BEGIN",
            Self::Punctuation(b']') => "T_ARR_END",
            Self::Punctuation(b':') => "T_COLON",
            Self::Punctuation(_) => "T_COMMA",
            Self::Scalar(Value::String(_)) => "T_STRING",
            Self::Scalar(Value::Number(_)) => "T_NUMBER",
            Self::Scalar(Value::Boolean(_)) => "T_BOOLEAN",
            Self::Scalar(_) => "T_NULL",
            Self::End => "T_END",
            Self::Invalid(why) => why,
        }
    }
}

struct Decoder<'a> {
    lua: &'a Stack,
    max_depth: usize,
    /// Whether it takes numbers that JSON does not have.
    is_lenient: bool,
    array_metatable: Option<Table<'a>>,
    text: &'a [u8],
    rest: &'a [u8],
    /// Where the last token starts, or where it goes wrong.
    token_at: usize,
    pace: Pace<'a>,
}

impl<'a> Decoder<'a> {
    fn unexpected(&self, expected: &str, found: &Token) -> Error {
        let (found, character) = (found.name(), self.token_at + 1);
        self.lua.error(format!("Expected {expected} but found {found} at character {character}"))
    }

    fn value(&mut self, first: Token<'a>, depth: usize) -> Result<Value<'a>> {
        match first {
            Token::Scalar(value) => Ok(value),
            Token::Punctuation(b'[') => self.array(depth + 1).map(Value::Table),
            Token::Punctuation(b'{') => self.object(depth + 1).map(Value::Table),
            other => Err(self.unexpected("value", &other)),
        }
    }

    fn open(&self, depth: usize) -> Result<Table<'a>> {
        if depth > self.max_depth {
            let place = format!("({depth}) at character {}", self.token_at + 1);
            return Err(self.lua.error(format!("Found too many nested data structures {place}")));
        }
        self.lua.create_table(0, 0)
    }

    /// The first token of the next item in an array or an object, or `None` at its `end`.
    fn item(&mut self, is_first: bool, end: u8) -> Result<Option<Token<'a>>> {
        match self.token()? {
            Token::Punctuation(mark) if mark == end => Ok(None),
            token if is_first => Ok(Some(token)),
            Token::Punctuation(b',') => self.token().map(Some),
            other if end == b']' => Err(self.unexpected("comma or array end", &other)),
            other => Err(self.unexpected("comma or object end", &other)),
        }
    }

    fn array(&mut self, depth: usize) -> Result<Table<'a>> {
        let (array, mut len) = (self.open(depth)?, 0_usize);
        if let Some(metatable) = &self.array_metatable {
            array.set_metatable(Some(metatable))?;
        }
        while let Some(first) = self.item(len == 0, b']')? {
            len += 1;
            array.set(len, self.value(first, depth)?)?;
        }
        Ok(array)
    }

    fn object(&mut self, depth: usize) -> Result<Table<'a>> {
        let (object, mut is_first) = (self.open(depth)?, true);
        while let Some(key) = self.item(std::mem::take(&mut is_first), b'}')? {
            let Token::Scalar(key @ Value::String(_)) = key else {
                return Err(self.unexpected("object key string", &key));
            };
            let first = match self.token()? {
                Token::Punctuation(b':') => self.token()?,
                other => return Err(self.unexpected("colon", &other)),
            };
            object.set(key, self.value(first, depth)?)?;
        }
        Ok(object)
    }

    #[inline]
    fn skip(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn token(&mut self) -> Result<Token<'a>> {
        self.pace.step()?;
        self.rest =
            &self.rest[span(self.rest, |byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'))..];
        self.token_at = self.text.len() - self.rest.len();
        Ok(match self.rest.first() {
            None => Token::End,
            Some(&mark @ (b'{' | b'}' | b'[' | b']' | b':' | b',')) => {
                self.skip(&[mark]);
                Token::Punctuation(mark)
            }
            _ if self.skip(b"\"") => self.string()?,
            _ if self.skip(b"true") => Token::Scalar(Value::Boolean(true)),
            _ if self.skip(b"false") => Token::Scalar(Value::Boolean(false)),
            _ if self.skip(b"null") => Token::Scalar(Value::Null),
            _ => self.number()?,
        })
    }

    fn string(&mut self) -> Result<Token<'a>> {
        let mut string = Vec::new();
        loop {
            let plain = memchr::memchr2(b'"', b'\\', self.rest).unwrap_or(self.rest.len());
            let plain = self.rest.split_off(..plain).unwrap_or_default();
            if string.is_empty() && self.skip(b"\"") {
                return Ok(Token::Scalar(Value::String(self.lua.create_string(plain)?)));
            }
            string.extend_from_slice(plain);
            let (at, after_backslash) = (self.text.len() - self.rest.len(), self.rest.get(1));
            let fault = if self.skip(b"\"") {
                return Ok(Token::Scalar(Value::String(self.lua.create_string(string)?)));
            } else if self.rest.is_empty() {
                "unexpected end of string"
            } else if let Some(&(letter, byte)) =
                ESCAPES.iter().find(|(letter, _)| Some(letter) == after_backslash)
            {
                self.skip(&[b'\\', letter]);
                string.push(byte);
                continue;
            } else if after_backslash != Some(&b'u') {
                "invalid escape code"
            } else if let Some(character) = self.character() {
                string.extend(character.encode_utf8(&mut [0; 4]).bytes());
                continue;
            } else {
                "invalid unicode escape code"
            };
            self.token_at = at;
            return Ok(Token::Invalid(fault));
        }
    }

    /// One `\u` escape, or a surrogate pair of them.
    fn character(&mut self) -> Option<char> {
        let units = std::iter::from_fn(|| {
            let digits = self.rest.split_off(..6)?.strip_prefix(b"\\u")?;
            let push = |high, &digit| Some(high << 4 | char::from(digit).to_digit(16)? as u16);
            digits.iter().try_fold(0, push)
        });
        char::decode_utf16(units).next()?.ok()
    }

    fn number(&mut self) -> Result<Token<'a>> {
        let is_lenient = self.is_lenient;
        let unsigned = self.rest.strip_prefix(b"-").unwrap_or(self.rest);
        let is_extension = named_number_len(unsigned).is_some()
            || matches!(unsigned, [b'+', ..] | [b'0', b'x' | b'X' | b'0'..=b'9', ..]);
        let starts_well = matches!(self.rest, [b'-' | b'0'..=b'9', ..]);
        if !(starts_well || (is_extension && is_lenient)) {
            return Ok(Token::Invalid("invalid token"));
        }
        let text = self.rest.split_off(..number_len(self.rest)).unwrap_or_default();
        let number = match str::from_utf8(text).map(str::parse) {
            _ if is_extension && !is_lenient => None,
            Ok(Ok(number)) => Some(number),
            // Hexadecimal, which Lua leaves to C.
            _ => self.lua.coerce_number(&Value::String(self.lua.create_string(text)?)),
        };
        Ok(number.map_or(Token::Invalid("invalid number"), |n| Token::Scalar(Value::Number(n))))
    }
}

fn span(text: &[u8], is_part: impl Fn(&u8) -> bool) -> usize {
    text.iter().take_while(|byte| is_part(byte)).count()
}

fn named_number_len(text: &[u8]) -> Option<usize> {
    let starts = |name: &&str| {
        text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name.as_bytes()))
    };
    ["infinity", "inf", "nan"].into_iter().find(starts).map(str::len)
}

/// How much of `text` C's `strtod` would read, if it reads any.
fn number_len(text: &[u8]) -> usize {
    let is_at = |at: usize, bytes: &[u8]| text.get(at).is_some_and(|byte| bytes.contains(byte));
    let mut len = usize::from(is_at(0, b"+-"));
    if let Some(name_len) = named_number_len(&text[len..]) {
        return len + name_len;
    }
    let is_hex = matches!(text[len..], [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit());
    let is_digit = if is_hex { u8::is_ascii_hexdigit } else { u8::is_ascii_digit };
    len += if is_hex { 2 } else { 0 };
    len += span(&text[len..], is_digit);
    if is_at(len, b".") {
        len += 1 + span(&text[len + 1..], is_digit);
    }
    if !is_at(len, if is_hex { b"pP" } else { b"eE" }) {
        return len;
    }
    let exponent_at = len + 1 + usize::from(is_at(len + 1, b"+-"));
    match span(&text[exponent_at..], u8::is_ascii_digit) {
        0 => len,
        digits => exponent_at + digits,
    }
}
