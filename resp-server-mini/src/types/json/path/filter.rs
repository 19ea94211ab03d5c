//! The tests of `[?…]`.

use std::cmp::Ordering;

use regex_lite::Regex;

use super::Steps;
use super::search::{Matches, Search, TooMuchWork};
use crate::types::json::Json;

#[derive(Debug)]
pub(super) enum Filter<'a> {
    Any(Vec<Self>),
    All(Vec<Self>),
    Exists(Operand<'a>),
    /// It holds if it does for any value of the one and any of the other.
    Compare(Operand<'a>, Comparison, Operand<'a>),
    /// A malformed expression matches nothing.
    Matches(Operand<'a>, Option<Regex>),
}

#[derive(Debug)]
pub(super) enum Operand<'a> {
    Constant(Json),
    Path { is_from_root: bool, steps: Steps<'a> },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Comparison {
    Equal,
    /// That no pair is equal.
    Unequal,
    Matches,
    Ordered(fn(Ordering) -> bool),
}

impl Comparison {
    /// No sign is the start of a later one.
    pub(super) const ALL: [(&str, Self); 7] = [
        ("==", Self::Equal),
        ("!=", Self::Unequal),
        ("=~", Self::Matches),
        ("<=", Self::Ordered(Ordering::is_le)),
        (">=", Self::Ordered(Ordering::is_ge)),
        ("<", Self::Ordered(Ordering::is_lt)),
        (">", Self::Ordered(Ordering::is_gt)),
    ];
}

/// The work that compiling an expression which a document holds counts as.
const COMPILING: usize = 1000;

impl<'v> Search<'v> {
    pub(super) fn passes(&mut self, filter: &Filter, value: &'v Json) -> Result<bool, TooMuchWork> {
        self.spend(1)?;
        match filter {
            Filter::Any(parts) | Filter::All(parts) => {
                let decisive = matches!(filter, Filter::Any(_));
                for part in parts {
                    if self.passes(part, value)? == decisive {
                        return Ok(decisive);
                    }
                }
                Ok(!decisive)
            }
            Filter::Exists(operand) => Ok(!self.values(operand, value)?.is_empty()),
            Filter::Matches(operand, regex) => {
                Ok(self.values(operand, value)?.iter().any(|it| is_match(regex.as_ref(), it)))
            }
            Filter::Compare(left, comparison, right) => {
                let (left, right) = (self.values(left, value)?, self.values(right, value)?);
                let cost = if matches!(comparison, Comparison::Matches) { COMPILING } else { 1 };
                self.spend(left.len().saturating_mul(right.len()).saturating_mul(cost))?;
                let holds = left.iter().any(|a| right.iter().any(|b| compare(a, *comparison, b)));
                Ok(holds != matches!(comparison, Comparison::Unequal))
            }
        }
    }

    fn values<'o>(
        &mut self,
        operand: &'o Operand,
        current: &'v Json,
    ) -> Result<Matches<'o>, TooMuchWork>
    where
        'v: 'o,
    {
        match operand {
            Operand::Constant(constant) => Ok(Matches::from_buf([constant])),
            Operand::Path { is_from_root, steps } => {
                let found = self.select(steps, if *is_from_root { self.root } else { current })?;
                Ok(Matches::from_slice(&found))
            }
        }
    }
}

fn compare(a: &Json, comparison: Comparison, b: &Json) -> bool {
    match comparison {
        Comparison::Equal | Comparison::Unequal => {
            order(a, b).map_or_else(|| a == b, Ordering::is_eq)
        }
        Comparison::Ordered(holds) => order(a, b).is_some_and(holds),
        Comparison::Matches => {
            let pattern = b.as_string().map(String::from_utf8_lossy);
            is_match(pattern.and_then(|pattern| Regex::new(&pattern).ok()).as_ref(), a)
        }
    }
}

fn order(a: &Json, b: &Json) -> Option<Ordering> {
    match (a, b) {
        (Json::Null, Json::Null) => Some(Ordering::Equal),
        (Json::Bool(a), Json::Bool(b)) => Some(a.cmp(b)),
        (Json::Int(a), Json::Int(b)) => Some(a.cmp(b)),
        (Json::String(a), Json::String(b)) => Some((**a).cmp(b)),
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

fn is_match(regex: Option<&Regex>, value: &Json) -> bool {
    regex
        .zip(value.as_string())
        .is_some_and(|(it, text)| it.is_match(&String::from_utf8_lossy(text)))
}
