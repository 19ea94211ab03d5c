//! One disagreement between the servers: what kind it is, and how to show it.

use resp_codec::Value;

use super::normalize::children;
use crate::cause::{ANOTHER_ERROR, NO_ERROR, error_gist, wire_type};
use crate::command::{Command, clip};
use crate::connection::{Failure, Reply};
use crate::reply::{pairs, text};

/// The most lines of a reply that a finding shows.
const MOST_LINES: usize = 24;

/// The symptom of two replies that are no errors, and do not say the same.
pub(super) const OTHER_CONTENT: &str = "other content";

#[derive(Clone, Debug)]
pub(super) struct Difference {
    /// The step whose replies differ. If it was queued, they are its part of `EXEC`'s.
    pub step: usize,
    /// How many steps it takes to show.
    pub sent: usize,
    pub replies: [Reply; 2],
    /// Whether the replies would agree if their wire types did not count.
    pub has_same_content: bool,
}

impl Difference {
    pub fn failure(&self) -> Option<Failure> {
        self.replies.iter().find_map(|reply| reply.as_ref().err().copied())
    }

    /// Whether the replies show that both servers did the same, which leaves their data alike.
    pub fn had_same_effect(&self) -> bool {
        self.has_same_content || self.errors().iter().all(Option::is_some)
    }

    /// Whether one server has queued the command, and the other has not.
    pub fn is_queued_on_one(&self) -> bool {
        self.replies.iter().flatten().any(|reply| reply.as_str() == Some("QUEUED"))
    }

    /// Whether a server says that it does not have the command.
    pub fn is_unknown_command(&self) -> bool {
        self.errors().into_iter().flatten().any(|error| {
            let error = String::from_utf8_lossy(error).to_lowercase();
            let phrases = ["unknown command", "unknown subcommand", "unknown redis command"];
            // Redis 6 has one error for a subcommand that it lacks and for a wrong count.
            phrases.iter().any(|it| error.contains(it)) && !error.contains("wrong number")
        })
    }

    /// How the replies to `command` differ, in words that no argument has a part in, and whether
    /// that would have the same cause in another command.
    pub fn symptom(&self, command: &Command) -> (String, bool) {
        match self.failure() {
            Some(Failure::Garbled(_)) => return ("not RESP".into(), true),
            Some(failure) => return (failure.to_string(), true),
            None => {}
        }
        if self.has_same_content {
            return (self.unlike_types().unwrap_or_else(|| "numbers in other digits".into()), true);
        }
        match self.errors().map(|error| error.map(|error| error_gist(error, command))) {
            [None, None] if self.has_other_fields(command) => ("other fields".into(), false),
            [None, None] => (OTHER_CONTENT.into(), false),
            [Some(first), Some(second)] if first == second => {
                ("the same error with another ending".into(), true)
            }
            [first, Some(second)] => {
                // The error of the server under test marks the place in it that is at fault.
                let first = if first.is_some() { ANOTHER_ERROR } else { NO_ERROR };
                (format!("{first} vs {second}"), !is_vague(&second))
            }
            [Some(first), None] => (format!("{first} vs {NO_ERROR}"), !is_vague(&first)),
        }
    }

    /// Whether the servers describe a stream by other fields, which says nothing of its data.
    fn has_other_fields(&self, command: &Command) -> bool {
        let [Ok(first), Ok(second)] = &self.replies else { return false };
        let names = |reply| pairs(reply).into_iter().map(|(name, _)| text(name));
        command.is("xinfo") && command.word_is(1, "stream") && !names(first).eq(names(second))
    }

    fn errors(&self) -> [Option<&[u8]>; 2] {
        self.replies.each_ref().map(|reply| reply.as_ref().ok()?.as_error())
    }

    /// The first two wire types that differ in the same place.
    fn unlike_types(&self) -> Option<String> {
        fn find(first: &Value, second: &Value) -> Option<String> {
            if wire_type(first) != wire_type(second) {
                return Some(format!("{} vs {}", wire_type(first), wire_type(second)));
            }
            children(first)?.into_iter().zip(children(second)?).find_map(|(a, b)| find(a, b))
        }
        let [Ok(first), Ok(second)] = &self.replies else { return None };
        find(first, second)
    }

    /// Both replies, from shortly before the first line in which they differ.
    pub fn describe(&self) -> String {
        let shown = self.replies.each_ref().map(|reply| match reply {
            Ok(value) => value.to_string(),
            Err(failure) => format!("({failure})"),
        });
        let alike = shown[0].lines().zip(shown[1].lines()).take_while(|(a, b)| a == b).count();
        let skipped = if alike < MOST_LINES { 0 } else { alike - MOST_LINES / 2 };
        let mut description = String::new();
        for (label, shown) in ["first: ", "second:"].into_iter().zip(&shown) {
            let mut lines: Vec<_> = shown.lines().skip(skipped).map(clip).collect();
            if lines.len() > MOST_LINES {
                lines.splice(MOST_LINES.., ["...".to_owned()]);
            }
            if skipped > 0 {
                lines.insert(0, "...".to_owned());
            }
            description += &format!("{label} {}\n", lines.join("\n        "));
        }
        // redis-cli's layout hides some types, such as the two nulls of RESP2.
        let is_plain = self.errors().iter().any(Option::is_some) && !self.has_same_content;
        if let Some(types) = self.unlike_types().filter(|_| !is_plain) {
            description += &format!("types:  {types}\n");
        }
        description
    }
}

/// Whether unrelated faults end in this error, as any option that a server lacks does.
fn is_vague(gist: &str) -> bool {
    gist.ends_with("syntax error") || gist.contains("wrong number of arguments")
}
