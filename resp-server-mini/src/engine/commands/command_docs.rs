//! The reply to `COMMAND DOCS`, from which redis-cli makes its help and its hints.

use super::command::put_words;
use crate::commands::{Outcome, Reply};
use crate::engine::table::{Command, Commands};
use crate::registry::Docs;
use crate::registry::syntax::{self, Argument};

pub(super) fn document(chosen: Vec<&Command>, commands: Commands, reply: &mut Reply) -> Outcome {
    reply.map(chosen.len());
    for command in chosen {
        let Docs { summary, since, deprecated_since, syntax, .. } = command.spec.docs;
        reply.make_room(1)?;
        reply.put(command.spec.title());
        let mut map = Map::open(reply);
        map.text("summary", summary);
        map.text("since", since);
        map.text("group", command.spec.group.name());
        map.text("module", command.spec.group.module().map_or("", |it| it.name_and_version().0));
        if !deprecated_since.is_empty() {
            put_words(map.entry("doc_flags"), vec!["deprecated"]);
            map.text("deprecated_since", deprecated_since);
        }
        map.arguments(&syntax::arguments(syntax));
        let subcommands = Vec::from_iter(commands.subcommands(command));
        if !subcommands.is_empty() {
            document(subcommands, commands, map.entry("subcommands"))?;
        }
        map.close();
    }
    Ok(())
}

fn put_argument(reply: &mut Reply, argument: &Argument) {
    let (mut map, label) = (Map::open(reply), argument.label());
    map.entry("name").put(label.as_str());
    map.text("type", argument.kind);
    if argument.children.is_empty() {
        map.entry("display_text").put(label);
    }
    argument.key_spec.into_iter().for_each(|index| map.entry("key_spec_index").put(index));
    argument.token.into_iter().for_each(|token| map.entry("token").put(token));
    let flags = [
        argument.is_optional.then_some("optional"),
        argument.is_repeated.then_some("multiple"),
        argument.repeats_token.then_some("multiple_token"),
    ];
    let flags = Vec::from_iter(flags.into_iter().flatten());
    if !flags.is_empty() {
        put_words(map.entry("flags"), flags);
    }
    map.arguments(&argument.children);
    map.close();
}

/// A map that leaves out what is empty, and so is counted as it is written.
struct Map<'a> {
    reply: &'a mut Reply,
    start: crate::commands::OpenArray,
    len: usize,
}

impl<'a> Map<'a> {
    fn open(reply: &'a mut Reply) -> Self {
        Self { start: reply.open_array(), reply, len: 0 }
    }

    /// Writes a name, and leaves its value to the caller.
    fn entry(&mut self, name: &str) -> &mut Reply {
        self.len += 1;
        self.reply.put(name);
        self.reply
    }

    fn text(&mut self, name: &str, text: &str) {
        if !text.is_empty() {
            self.entry(name).put(text);
        }
    }

    fn arguments(&mut self, arguments: &[Argument]) {
        if !arguments.is_empty() {
            self.entry("arguments").array(arguments.len());
            arguments.iter().for_each(|argument| put_argument(self.reply, argument));
        }
    }

    fn close(self) {
        self.reply.close_map(self.start, self.len);
    }
}
