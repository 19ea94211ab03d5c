//! From a filter's text to its terms, by precedence climbing.

use super::{Filter, Operator, Term, Value};

/// How deep parentheses and powers may lie inside each other.
const MAX_NESTING: usize = 128;

/// Each with how tightly it binds. No sign is the start of a later one.
const OPERATORS: [(&str, u8, Operator); 17] = [
    ("||", 0, Operator::Logical(|a, b| a || b)),
    ("or", 0, Operator::Logical(|a, b| a || b)),
    ("&&", 1, Operator::Logical(|a, b| a && b)),
    ("and", 1, Operator::Logical(|a, b| a && b)),
    ("==", 2, Operator::Equal(true)),
    ("!=", 2, Operator::Equal(false)),
    ("<=", 2, Operator::Ordering(f64::le)),
    (">=", 2, Operator::Ordering(f64::ge)),
    ("<", 2, Operator::Ordering(f64::lt)),
    (">", 2, Operator::Ordering(f64::gt)),
    ("in", 2, Operator::In),
    ("+", 3, Operator::Arithmetic(|a, b| a + b)),
    ("-", 3, Operator::Arithmetic(|a, b| a - b)),
    ("**", POWER, Operator::Arithmetic(f64::powf)),
    ("*", 4, Operator::Arithmetic(|a, b| a * b)),
    ("/", 4, Operator::Arithmetic(|a, b| a / b)),
    ("%", 4, Operator::Arithmetic(|a, b| a % b)),
];

/// The only one that groups from the right.
const POWER: u8 = 5;

impl<'a> Filter<'a> {
    /// On an error it gives the text from where it stops making sense.
    pub(crate) fn parse(text: &'a [u8]) -> Result<Self, &'a [u8]> {
        let mut parser = Parser { rest: text, terms: Vec::new() };
        match parser.expression(0, 0) {
            Some(()) if parser.rest.trim_ascii().is_empty() => Ok(Self(parser.terms)),
            _ if parser.rest.is_empty() => Err(text),
            _ => Err(parser.rest),
        }
    }
}

struct Parser<'a> {
    rest: &'a [u8],
    terms: Vec<Term<'a>>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(token.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, mut belongs: impl FnMut(u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.iter().take_while(|&&it| belongs(it)).count());
        taken
    }

    /// Operands, and the operators between them that bind at least as tightly as `floor`.
    fn expression(&mut self, floor: u8, nesting: usize) -> Option<()> {
        self.operand(nesting)?;
        loop {
            let rest = self.rest.trim_ascii_start();
            match OPERATORS.into_iter().find(|(sign, ..)| rest.starts_with(sign.as_bytes())) {
                Some((sign, binding, operator)) if binding >= floor => {
                    self.eat(sign);
                    let is_power = binding == POWER;
                    self.expression(
                        binding + u8::from(!is_power),
                        nesting + usize::from(is_power),
                    )?;
                    self.terms.push(Term::Binary(operator));
                }
                _ => return Some(()),
            }
        }
    }

    fn operand(&mut self, nesting: usize) -> Option<()> {
        (nesting <= MAX_NESTING).then_some(())?;
        let is_negated = self.eat("!") || self.eat("not");
        if self.eat("(") {
            self.expression(0, nesting + 1)?;
            self.eat(")").then_some(())?;
        } else {
            let term = self.term()?;
            self.terms.push(term);
        }
        self.terms.extend(is_negated.then_some(Term::Not));
        Some(())
    }

    fn term(&mut self) -> Option<Term<'a>> {
        if self.eat(".") {
            let name = self.take_while(|it| it.is_ascii_alphanumeric() || it == b'_' || it == b'-');
            return str::from_utf8(name).ok().map(Term::Field);
        } else if self.eat("null") {
            return Some(Term::Constant(Value::Null));
        } else if !self.eat("[") {
            return self.literal().map(Term::Constant);
        }
        let mut items = Vec::new();
        while !self.eat("]") {
            items.push(self.literal()?);
            (self.eat(",") || self.rest.starts_with(b"]")).then_some(())?;
        }
        Some(Term::Constant(Value::List(items.into())))
    }

    /// A string or a number. A backslash keeps a quote from ending a string, and stays in it.
    fn literal(&mut self) -> Option<Value<'a>> {
        if let Some(quote) = ["\"", "'"].into_iter().find(|quote| self.eat(quote)) {
            let mut is_escaped = false;
            let text = self.take_while(|byte| {
                let belongs = is_escaped || [byte] != quote.as_bytes();
                is_escaped = !is_escaped && byte == b'\\';
                belongs
            });
            return self.eat(quote).then_some(Value::Text(text));
        }
        let sign = if self.eat("-") { -1.0 } else { 1.0 };
        let digits = self.take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E'));
        let magnitude: f64 = str::from_utf8(digits).ok()?.parse().ok()?;
        Some(Value::Number(sign * magnitude))
    }
}
