//! Makes one command by walking its documented syntax, and now and then mangles it.

use super::vectors;
use super::words::Words;
use crate::command::Command;
use crate::diff::catalog::{Argument, Syntax, listed};
use crate::diff::guard;

pub(super) fn command(syntax: &Syntax, words: &mut Words) -> Command {
    let command = syntax.bare();
    let name_len = command.0.len();
    // These have as many IDs as keys, and no argument says how many.
    let count = syntax.name.starts_with("xread").then(|| words.rng.usize(1..=2));
    let mut walk = Walk { syntax, words, command, count };
    match syntax.name.as_str() {
        // The documented syntax does not say how a vector is spelled. Options follow the member.
        "vadd" | "vsim" => {
            vectors::start(&mut walk.command, walk.words);
            let options = syntax.arguments.iter().skip(3).filter(|it| it.optional);
            walk.sequence(&Vec::from_iter(options.filter(|it| it.children.is_empty()).cloned()));
        }
        _ => walk.sequence(&syntax.arguments),
    }
    if let Some((source, tame)) = guard::tame_source(&walk.command)
        && let Some(key) = walk.command.0.get_mut(source).filter(|_| !walk.words.one_in(6))
    {
        *key = tame.into();
    }
    if walk.words.one_in(12) {
        walk.mangle(name_len);
    }
    if walk.words.one_in(20) {
        walk.command.0[0].make_ascii_lowercase();
    }
    walk.command
}

struct Walk<'a> {
    syntax: &'a Syntax,
    words: &'a mut Words,
    command: Command,
    /// What an argument such as `numkeys` has announced.
    count: Option<usize>,
}

impl Walk<'_> {
    fn sequence(&mut self, arguments: &[Argument]) {
        let options = arguments.iter().filter(|argument| argument.optional).count();
        let mut order: Vec<_> = arguments.iter().collect();
        if self.words.one_in(4) {
            let named = |argument: &Argument| argument.optional && starts_with_token(argument);
            let runs = order.chunk_by_mut(|a, b| named(a) && named(b));
            runs.for_each(|run| self.words.rng.shuffle(run));
        }
        for argument in order {
            if !argument.optional || self.words.one_in(if options > 2 { 3 } else { 2 }) {
                self.argument(argument);
                // An option twice, or two that exclude each other.
                if argument.optional && starts_with_token(argument) && self.words.one_in(25) {
                    self.argument(argument);
                }
            }
        }
    }

    fn argument(&mut self, argument: &Argument) {
        let times = match self.count {
            _ if !argument.multiple => 1,
            Some(count) if !self.words.one_in(30) => count,
            _ => self.words.rng.usize(1..=3),
        };
        for time in 0..times {
            if let Some(token) = &argument.token
                && (time == 0 || argument.repeats_token)
            {
                let lower = self.words.one_in(10);
                self.command.push(if lower { token.to_lowercase() } else { token.clone() });
            }
            self.value(argument);
        }
    }

    fn value(&mut self, argument: &Argument) {
        match argument.kind.as_str() {
            "pure-token" => {}
            "block" => self.sequence(&argument.children),
            "oneof" => {
                if let Some(choice) = self.words.rng.choice(&argument.children) {
                    self.argument(choice);
                }
            }
            _ if listed("numkeys numfields numids", &argument.name) && !self.words.one_in(30) => {
                let count = self.words.rng.usize(1..=3);
                self.count = Some(count);
                self.command.push(count.to_string());
            }
            _ => {
                let word = self.words.argument(self.syntax, argument);
                self.command.push(word);
            }
        }
    }

    fn mangle(&mut self, name_len: usize) {
        let words = &mut self.command.0;
        if words.len() == name_len {
            return words.push(self.words.odd().into());
        }
        let [at, other] = [(); 2].map(|()| self.words.rng.usize(name_len..words.len()));
        match self.words.rng.u32(..6) {
            0 => drop(words.remove(at)),
            1 => words.truncate(at),
            2 => words.swap(at, other),
            3 => words.push(self.words.odd().into()),
            _ => words[at] = self.words.odd().into(),
        }
    }
}

fn starts_with_token(argument: &Argument) -> bool {
    argument.token.is_some() || argument.children.first().is_some_and(starts_with_token)
}
