//! The file of findings that a project knows of, and does not want a run to fail for.

use std::str::FromStr;

use crate::Error;

/// How a report labels a signature. A line that is pasted with it is read as well.
pub(crate) const LABEL: &str = "accept:";

/// Findings that do not fail a run, read from a text with one [signature] a line.
///
/// `*` stands for any text. `#` at the start of a line or after a space begins a comment. Letter
/// case, spacing and the kind of line end do not matter.
///
/// ```
/// let accepted: resp_fuzz::Accepted = "
///     ZRANGESTORE: no error vs ERR min or max is not a float  # hexadecimal bounds
///     OBJECT *: other content
/// ".parse()?;
/// # Ok::<(), resp_fuzz::Error>(())
/// ```
///
/// [signature]: crate::Finding::signatures
#[derive(Clone, Debug, Default)]
pub struct Accepted {
    /// As they were written, without comments.
    pub(crate) lines: Vec<String>,
}

impl Accepted {
    /// The index of the first line that covers `signature`.
    pub(crate) fn find(&self, signature: &str) -> Option<usize> {
        let signature = canonical(signature);
        self.lines.iter().position(|line| matches(&canonical(line), &signature))
    }
}

impl FromStr for Accepted {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let all = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        let mut lines = Vec::new();
        for (line, text) in (1..).zip(all) {
            let words = text.split_whitespace().take_while(|word| !word.starts_with('#'));
            let words = words.skip_while(|word| word.eq_ignore_ascii_case(LABEL));
            let text = words.collect::<Vec<_>>().join(" ");
            match text.split_once(':') {
                Some((subject, symptom)) if !subject.is_empty() && !symptom.is_empty() => {
                    lines.push(text);
                }
                _ if text.is_empty() => {}
                _ => {
                    let reason =
                        format!("expected `command: symptom` or `command: *`, not {text:?}");
                    return Err(Error::Accepted { line, reason });
                }
            }
        }
        Ok(Self { lines })
    }
}

/// One spelling for all that people write for the same signature.
fn canonical(text: &str) -> String {
    let text = text.to_lowercase().replace('’', "'").replacen(':', " : ", 1);
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let find_in_turn = |text| middle.split('*').try_fold(text, |text, part| skip_past(text, part));
    inner.and_then(find_in_turn).is_some()
}

fn skip_past<'a>(text: &'a str, part: &str) -> Option<&'a str> {
    Some(text.split_once(part)?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_covers_its_signature_however_it_is_typed_and_no_other() {
        let signature = "XINFO STREAM: no error vs ERR syntax error";
        for (text, line) in [
            (signature, Some(0)),
            (
                "\u{feff}# why\r\n\r\n xinfo  stream :No error vs err\tsyntax error # why\r\n",
                Some(0),
            ),
            ("GET: *\r  accept: XINFO *: *\r", Some(1)),
            ("*: * vs ERR*error", Some(0)),
            ("XINFO: *", None),
            ("XINFO STREAM: no error", None),
            ("*: ERR syntax error vs *", None),
            ("# XINFO STREAM: *", None),
        ] {
            assert_eq!(text.parse::<Accepted>().unwrap().find(signature), line, "{text:?}");
        }
    }

    #[test]
    fn a_line_that_is_no_signature_is_refused_by_its_number() {
        let error = "GET: *\r\n\r\nZINTER".parse::<Accepted>().unwrap_err().to_string();
        assert!(error.starts_with("line 3 of the accepted findings: expected"), "{error}");
    }
}
