//! What tells one fault from another, in words that stay the same from seed to seed.

use resp_codec::Value;

use crate::command::Command;

/// Enough to tell Redis's errors apart.
const MOST_WORDS: usize = 12;

/// What a symptom says of the reference, when the server under test gives an error.
pub(crate) const NO_ERROR: &str = "no error";
pub(crate) const ANOTHER_ERROR: &str = "another error";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cause {
    /// The command or the case that is at fault.
    pub subject: String,
    /// How it shows, such as `bulk string vs simple string`.
    pub symptom: String,
    /// Whether the symptom is so specific that it has the same origin under any subject.
    pub is_shared: bool,
}

impl Cause {
    /// The line that accepts it.
    pub fn signature(&self) -> String {
        format!("{}: {}", self.subject, self.symptom)
    }

    /// Causes with the same key make one finding.
    pub fn key(&self) -> String {
        // What the reference says to a request does not change where the other server refuses it.
        let prefixes = [NO_ERROR, ANOTHER_ERROR].map(|first| format!("{first} vs "));
        let refusal = prefixes.iter().find_map(|prefix| self.symptom.strip_prefix(prefix));
        let symptom = refusal.unwrap_or(&self.symptom);
        if self.is_shared { symptom.into() } else { format!("{}: {symptom}", self.subject) }
    }
}

/// The start of an error, up to where it may quote the request.
pub(crate) fn error_gist(error: &[u8], request: &Command) -> String {
    let error = String::from_utf8_lossy(error).replace("Protocol error:", "Protocol error");
    let is_quote = |(at, letter): &(usize, char)| match letter {
        // An apostrophe within a word opens no quote.
        '\'' => !error[..*at].ends_with('n'),
        _ => letter.is_control() || "\":#".contains(*letter),
    };
    let quoted = error.char_indices().find(is_quote).map_or(error.len(), |(at, _)| at);
    let gist = &error[..quoted];
    let gist = &gist[..bare_quote(gist, request).unwrap_or(quoted)];
    // Redis adds `script: <hash>` to an error that a script passes on.
    let gist = gist.trim_end_matches(" script");
    gist.split_whitespace().take(MOST_WORDS).collect::<Vec<_>>().join(" ")
}

/// Where an error gives an argument without quotes, as in `ERR member x does not exist`.
fn bare_quote(error: &str, request: &Command) -> Option<usize> {
    let nouns = ["member ", "option ", "argument ", "field "];
    let places = nouns.iter().filter_map(|noun| Some(error.find(noun)? + noun.len()));
    let starts_with_argument = |&at: &usize| {
        request.0.iter().skip(1).any(|word| {
            // Servers written in C print a word up to its first NUL.
            let word = word.split(|&byte| byte == 0).next().unwrap_or_default();
            matches!(error.as_bytes()[at..].strip_prefix(word), Some([] | [b' ', ..]))
        })
    };
    places.filter(starts_with_argument).min()
}

/// The name that the RESP specification gives a value's type.
pub(crate) fn wire_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::NullArray => "null array",
        Value::Simple(_) => "simple string",
        Value::Error(_) => "simple error",
        Value::BlobError(_) => "bulk error",
        Value::Integer(_) => "integer",
        Value::Bulk(_) => "bulk string",
        Value::Boolean(_) => "boolean",
        Value::Double(_) => "double",
        Value::BigNumber(_) => "big number",
        Value::Verbatim { .. } => "verbatim string",
        Value::Array(_) => "array",
        Value::Set(_) => "set",
        Value::Push(_) => "push",
        Value::Map(_) => "map",
        Value::Attributed { .. } => "attribute",
        _ => "unknown type",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::command::command;

    #[test]
    fn the_gist_of_an_error_has_none_of_the_request() {
        let request = command!("X", "a b", "", "z\0y", "a", "0");
        for (error, gist) in [
            ("ERR member a b does not exist", "ERR member"),
            ("ERR member  does not exist", "ERR member"),
            ("ERR member z does not exist", "ERR member"),
            ("NOGROUP No such key 'a'", "NOGROUP No such key"),
            ("ERR syntax error script: 3c44, on @user_script:1.", "ERR syntax error"),
            ("ERR value isn't a float > 0", "ERR value isn't a float > 0"),
        ] {
            assert_eq!(error_gist(error.as_bytes(), &request), gist);
        }
    }
}
