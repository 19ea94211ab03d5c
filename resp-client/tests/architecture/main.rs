//! The rules of the client's design that the compiler does not enforce, checked on its source.
//!
//! Each rule is also shown planted violations, so a rule that sees nothing cannot pass.

#![expect(clippy::unwrap_used, reason = "a helper that fails is a test that fails")]

mod command_names;
mod determinism;
mod layers;
mod source;

use self::source::Source;

/// Gives a line for each violation, which starts with the file's path.
type Rule = fn(&Source) -> Vec<String>;

/// An exception that no longer applies fails too, so the lists stay true.
#[track_caller]
fn assert_holds(rule: Rule, exceptions: &[&str]) {
    assert_eq!(rule(&Source::read()), exceptions);
}

/// Each case is a file that is added to the client's source, its text, and whether it breaks `rule`.
#[track_caller]
fn assert_judges(rule: Rule, cases: &[(&str, &str, bool)]) {
    let mut source = Source::read();
    let before = rule(&source).len();
    for &(path, text, is_violation) in cases {
        let found = source.with_file(path, text, rule);
        assert_eq!(found.len() > before, is_violation, "{path}: {text}\n{found:#?}");
    }
}
