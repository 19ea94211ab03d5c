//! The client's source as tokens, without comments and without what only tests compile.
//!
//! Tokens, unlike a syntax tree, also show the inside of macros.

use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};

pub struct Source {
    pub files: Vec<File>,
}

pub struct File {
    /// Relative to `src`.
    pub path: String,
    /// A bracket is a token, and so is each of `::`, `==`, `!=` and `=>`.
    pub tokens: Vec<String>,
    /// For each token, how many `super`s lead from there to the crate's root.
    depths: Vec<usize>,
}

/// A path in code or in a `use`, where `a::{b, c}` gives two.
pub struct Mention {
    pub segments: Vec<String>,
    /// The name behind `as`, or else the last segment.
    pub name: String,
    pub depth: usize,
}

impl Source {
    pub fn read() -> Self {
        let mut source = Self { files: Vec::new() };
        source.read_module("lib.rs");
        source.files.sort_by(|a, b| a.path.cmp(&b.path));
        source
    }

    /// Follows `mod` as the compiler does, which leaves out the files of tests.
    fn read_module(&mut self, path: &str) {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let file = File::parse(path, &fs::read_to_string(root.join(path)).unwrap());
        let folder = file.modules().iter().map(|name| format!("{name}/")).collect::<String>();
        for item in file.tokens.windows(3).filter(|item| item[0] == "mod" && item[2] == ";") {
            let forms = [".rs", "/mod.rs"].map(|ending| format!("{folder}{}{ending}", item[1]));
            self.read_module(forms.iter().find(|path| root.join(path).exists()).unwrap());
        }
        self.files.push(file);
    }

    pub fn with_file<T>(&mut self, path: &str, text: &str, look: impl Fn(&Self) -> T) -> T {
        self.files.push(File::parse(path, text));
        let seen = look(self);
        self.files.pop();
        seen
    }

    pub fn outside(&self, module: &str) -> impl Iterator<Item = &File> {
        self.files.iter().filter(move |file| file.top_module() != Some(module))
    }
}

impl File {
    fn parse(path: &str, text: &str) -> Self {
        let mut file = Self { path: path.into(), tokens: Vec::new(), depths: Vec::new() };
        file.append(text.parse().unwrap(), file.modules().len());
        file
    }

    fn modules(&self) -> Vec<&str> {
        let names = self.path.trim_end_matches(".rs").split('/');
        names.filter(|name| !matches!(*name, "lib" | "mod")).collect()
    }

    /// `None` for `lib.rs`.
    pub fn top_module(&self) -> Option<&str> {
        self.modules().first().copied()
    }

    /// The token at `index`, or an empty one beyond either end.
    pub fn at(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", String::as_str)
    }

    pub fn before(&self, index: usize) -> &str {
        self.at(index.wrapping_sub(1))
    }

    pub fn is_at(&self, index: usize, tokens: &[&str]) -> bool {
        tokens.iter().enumerate().all(|(offset, token)| self.at(index + offset) == *token)
    }

    fn append(&mut self, stream: TokenStream, depth: usize) {
        let trees = Vec::from_iter(stream);
        let mut rest = &trees[..];
        while let [tree, tail @ ..] = rest {
            if let Some(behind) = skip_ignored(rest) {
                rest = behind;
                continue;
            }
            rest = tail;
            match (tree, tail.first()) {
                (TokenTree::Group(group), _) => {
                    let is_module = self.at(self.tokens.len().wrapping_sub(2)) == "mod";
                    let [open, close] = match group.delimiter() {
                        Delimiter::Brace => ["{", "}"],
                        Delimiter::Bracket => ["[", "]"],
                        _ => ["(", ")"],
                    };
                    self.push(open, depth);
                    self.append(group.stream(), depth + usize::from(is_module));
                    self.push(close, depth);
                }
                (TokenTree::Punct(first), Some(TokenTree::Punct(second)))
                    if first.spacing() == Spacing::Joint
                        && ["::", "==", "!=", "=>"].contains(&&*format!("{first}{second}")) =>
                {
                    self.push(format!("{first}{second}"), depth);
                    rest = &tail[1..];
                }
                _ => self.push(tree.to_string(), depth),
            }
        }
    }

    fn push(&mut self, token: impl Into<String>, depth: usize) {
        self.tokens.push(token.into());
        self.depths.push(depth);
    }

    /// Every path that has a `::` in it.
    pub fn mentions(&self) -> Vec<Mention> {
        let (mut all, mut index) = (Vec::new(), 0);
        while index < self.tokens.len() {
            index = match is_word(self.at(index)) && self.at(index + 1) == "::" {
                true => self.read_path(index, Vec::new(), &mut all),
                false => index + 1,
            };
        }
        all
    }

    /// Gives the index behind the path.
    fn read_path(&self, mut at: usize, mut segments: Vec<String>, all: &mut Vec<Mention>) -> usize {
        while self.at(at) != "{" {
            let (word, next) = (self.at(at), self.at(at + 2));
            // As in `use ::std::time`.
            if word != "use" {
                segments.push(word.into());
            }
            if self.at(at + 1) != "::" || !(is_word(next) || matches!(next, "{" | "*")) {
                let name = if self.at(at + 1) == "as" { next } else { word }.into();
                all.push(Mention { segments, name, depth: self.depths[at] });
                return at + 1;
            }
            at += 2;
        }
        while self.at(at) != "}" && self.at(at + 1) != "}" {
            at = self.read_path(at + 1, segments.clone(), all);
            at += if self.at(at) == "as" { 2 } else { 0 };
        }
        at + if self.at(at) == "}" { 1 } else { 2 }
    }
}

pub fn is_word(token: &str) -> bool {
    !token.is_empty() && token.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

/// What follows, if `trees` start with a doc comment or with an item for tests alone.
fn skip_ignored(trees: &[TokenTree]) -> Option<&[TokenTree]> {
    let is = |tree: &TokenTree, sign| matches!(tree, TokenTree::Punct(it) if it.as_char() == sign);
    let (attribute, rest) = match trees {
        [hash, TokenTree::Group(it), rest @ ..] if is(hash, '#') => (it, rest),
        [hash, bang, TokenTree::Group(it), rest @ ..] if is(hash, '#') && is(bang, '!') => {
            (it, rest)
        }
        _ => return None,
    };
    match &*attribute.stream().to_string().replace(' ', "") {
        "cfg(test)" => {
            let is_body = |tree: &TokenTree| matches!(tree, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
            let end = rest.iter().position(|tree| is(tree, ';') || is_body(tree))?;
            Some(&rest[end + 1..])
        }
        text => text.starts_with("doc=").then_some(rest),
    }
}
