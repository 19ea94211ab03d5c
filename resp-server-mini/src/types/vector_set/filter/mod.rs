//! The expressions of `VSIM … FILTER`, over the top level of a member's JSON attributes.
//!
//! A member fails if it has no attributes, or lacks any field that the expression names.

mod parse;

use std::rc::Rc;

use serde_json::Value as Attribute;

/// In postfix order, so that no depth of nesting needs recursion to run.
#[derive(Debug)]
pub(crate) struct Filter<'a>(Vec<Term<'a>>);

#[derive(Debug)]
enum Term<'a> {
    Constant(Value<'a>),
    Field(&'a str),
    Not,
    Binary(Operator),
}

#[derive(Clone, Copy, Debug)]
enum Operator {
    Logical(fn(bool, bool) -> bool),
    Equal(bool),
    In,
    Ordering(fn(&f64, &f64) -> bool),
    Arithmetic(fn(f64, f64) -> f64),
}

#[derive(Clone, Debug)]
enum Value<'a> {
    Null,
    Number(f64),
    Text(&'a [u8]),
    List(Rc<[Value<'a>]>),
}

impl Filter<'_> {
    pub(crate) fn admits(&self, attributes: &[u8]) -> bool {
        let fields = serde_json::from_slice(attributes).unwrap_or(Attribute::Null);
        self.run(&fields).is_some_and(|result| result.is_true())
    }

    fn run<'v>(&'v self, fields: &'v Attribute) -> Option<Value<'v>> {
        let mut stack = Vec::new();
        for term in &self.0 {
            let value = match term {
                Term::Constant(constant) => constant.clone(),
                Term::Field(name) => Value::of(fields.as_object()?.get(*name)?)?,
                Term::Not => Value::from(!Value::is_true(&stack.pop()?)),
                Term::Binary(operator) => {
                    let (right, left) = (stack.pop()?, stack.pop()?);
                    operator.apply(&left, &right)
                }
            };
            stack.push(value);
        }
        stack.pop()
    }
}

impl Operator {
    fn apply(self, left: &Value, right: &Value) -> Value<'static> {
        match (self, left, right) {
            (Self::Logical(holds), ..) => holds(left.is_true(), right.is_true()).into(),
            (Self::Equal(wanted), ..) => (left.equals(right) == wanted).into(),
            (Self::In, _, Value::List(items)) => items.iter().any(|item| left.equals(item)).into(),
            (Self::In, Value::Text(part), Value::Text(text)) => {
                memchr::memmem::find(text, part).is_some().into()
            }
            (Self::In, ..) => false.into(),
            (Self::Ordering(holds), ..) => holds(&left.number(), &right.number()).into(),
            (Self::Arithmetic(result), ..) => Value::Number(result(left.number(), right.number())),
        }
    }
}

impl<'a> Value<'a> {
    /// An object has none.
    fn of(attribute: &'a Attribute) -> Option<Self> {
        Some(match attribute {
            Attribute::Null => Self::Null,
            Attribute::Bool(truth) => Self::from(*truth),
            Attribute::Number(number) => Self::Number(number.as_f64()?),
            Attribute::String(text) => Self::Text(text.as_bytes()),
            Attribute::Array(items) => {
                Self::List(items.iter().map(Self::of).collect::<Option<_>>()?)
            }
            Attribute::Object(_) => return None,
        })
    }

    fn is_true(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Number(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(_) => true,
        }
    }

    /// Whatever is not a number, or the text of one, counts as 0.
    fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Text(text) => {
                crate::types::number::parse_double(text.trim_ascii_start()).unwrap_or(0.0)
            }
            Self::Null | Self::List(_) => 0.0,
        }
    }

    fn equals(&self, other: &Value) -> bool {
        match (self, other) {
            (Self::Text(a), Value::Text(b)) => a == b,
            (Self::Null, Value::Null) => true,
            (Self::Null, _) | (_, Value::Null) => false,
            _ => self.number() == other.number(),
        }
    }
}

impl From<bool> for Value<'_> {
    fn from(truth: bool) -> Self {
        Self::Number(u8::from(truth).into())
    }
}
