//! The ways to set a deadline, and the reads that must see it.

use crate::command::Command;
use crate::diff::cluster::TAG;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Key,
    Field,
    Wait,
}

/// In a case's commands, `@key` is its own key. `@ms` and `@s` are the span, `@half` is half of it
/// in milliseconds, and `@at-ms` and `@at-s` are its end by the server's clock.
pub(super) struct Case {
    pub kind: Kind,
    /// Its name in a finding.
    pub subject: &'static str,
    /// Commands that set the deadline, with `; ` between them.
    pub setup: &'static str,
    /// A read whose reply changes at the deadline, or the command that blocks until then.
    pub probe: &'static str,
}

const fn key(subject: &'static str, setup: &'static str, probe: &'static str) -> Case {
    Case { kind: Kind::Key, subject, setup, probe }
}

const fn field(subject: &'static str, setup: &'static str, probe: &'static str) -> Case {
    Case { kind: Kind::Field, subject, setup, probe }
}

const fn wait(subject: &'static str, probe: &'static str) -> Case {
    Case { kind: Kind::Wait, subject, setup: "", probe }
}

const EXPIRING_KEY: &str = "SET @key v; PEXPIRE @key @ms";
const EXPIRING_FIELD: &str = "HSET @key f v; HPEXPIRE @key @ms FIELDS 1 f";

pub(super) const ALL: &[Case] = &[
    key("SET PX", "SET @key v PX @ms", "GET @key"),
    key("SET EX", "SET @key v EX @s", "GET @key"),
    key("SET PXAT", "SET @key v PXAT @at-ms", "GET @key"),
    key("SET EXAT", "SET @key v EXAT @at-s", "GET @key"),
    key("SETEX", "SETEX @key @s v", "GET @key"),
    key("PSETEX", "PSETEX @key @ms v", "GET @key"),
    key("GETEX", "SET @key v; GETEX @key PX @ms", "GET @key"),
    key("PEXPIRE", EXPIRING_KEY, "GET @key"),
    key("EXPIRE", "RPUSH @key v; EXPIRE @key @s", "LLEN @key"),
    key("PEXPIREAT", "SADD @key v; PEXPIREAT @key @at-ms", "SCARD @key"),
    key("EXPIREAT", "ZADD @key 1 v; EXPIREAT @key @at-s", "ZCARD @key"),
    // A server that starts a timer for each deadline must cancel or move it.
    key("SET over a deadline", "SET @key v PX @half; SET @key v PX @ms", "GET @key"),
    key("PEXPIRE over a deadline", "SET @key v PX @half; PEXPIRE @key @ms", "GET @key"),
    key("PERSIST", "SET @key v PX @half; PERSIST @key; PEXPIRE @key @ms", "GET @key"),
    key("SET KEEPTTL", "SET @key v PX @ms; SET @key w KEEPTTL", "GET @key"),
    key("RENAME", "SET @key-old v PX @ms; RENAME @key-old @key", "GET @key"),
    // Each read has to check the deadline itself.
    key("EXISTS", EXPIRING_KEY, "EXISTS @key"),
    key("TYPE", EXPIRING_KEY, "TYPE @key"),
    key("KEYS", EXPIRING_KEY, "KEYS @key"),
    key("MGET", EXPIRING_KEY, "MGET @key"),
    field("HPEXPIRE", EXPIRING_FIELD, "HGET @key f"),
    field("HEXPIRE", "HSET @key f v; HEXPIRE @key @s FIELDS 1 f", "HGET @key f"),
    field("HPEXPIREAT", "HSET @key f v; HPEXPIREAT @key @at-ms FIELDS 1 f", "HGET @key f"),
    field("HEXPIREAT", "HSET @key f v; HEXPIREAT @key @at-s FIELDS 1 f", "HGET @key f"),
    field("HSETEX", "HSET @key other v; HSETEX @key PX @ms FIELDS 1 f v", "HGET @key f"),
    field("HGETEX", "HSET @key f v other v; HGETEX @key PX @ms FIELDS 1 f", "HGET @key f"),
    field("HEXISTS", EXPIRING_FIELD, "HEXISTS @key f"),
    field("HGETALL", EXPIRING_FIELD, "HGETALL @key"),
    wait("BLPOP", "BLPOP @key @s"),
    wait("BRPOP", "BRPOP @key @s"),
    wait("BLMOVE", "BLMOVE @key @key LEFT LEFT @s"),
    wait("BRPOPLPUSH", "BRPOPLPUSH @key @key @s"),
    wait("BLMPOP", "BLMPOP @s 1 @key LEFT"),
    wait("BZPOPMIN", "BZPOPMIN @key @s"),
    wait("BZPOPMAX", "BZPOPMAX @key @s"),
    wait("BZMPOP", "BZMPOP @s 1 @key MIN"),
    wait("XREAD", "XREAD BLOCK @ms STREAMS @key $"),
    Case {
        setup: "XGROUP CREATE @key g $ MKSTREAM",
        ..wait("XREADGROUP", "XREADGROUP GROUP g c BLOCK @ms STREAMS @key >")
    },
];

/// A case with its words filled in.
pub(super) struct Script {
    pub setup: Vec<Command>,
    pub probe: Command,
    /// The milliseconds from when the span starts to the deadline.
    pub span: u64,
}

impl Case {
    /// Whether its span starts when the server's clock is read, and not when its commands run.
    pub fn is_absolute(&self) -> bool {
        self.setup.contains("@at-")
    }

    /// `now` is the server's time. Both it and `span` are in milliseconds.
    pub fn script(&self, now: u64, span: u64) -> Script {
        let uses = |word| self.setup.contains(word) || self.probe.contains(word);
        let span = match () {
            () if uses("@at-s") => (now + span).next_multiple_of(1000) - now,
            () if uses("@s") => span.next_multiple_of(1000),
            () => span,
        };
        let key = format!("{TAG}{}", self.subject.to_lowercase().replace(' ', "-"));
        let fill = |word: &str| match word {
            "@ms" => span.to_string(),
            "@s" => (span / 1000).to_string(),
            "@half" => (span / 2).to_string(),
            "@at-ms" => (now + span).to_string(),
            "@at-s" => ((now + span) / 1000).to_string(),
            _ => word.replace("@key", &key),
        };
        let command = |line: &str| Command(line.split(' ').map(|it| fill(it).into()).collect());
        let setup = self.setup.split_terminator("; ").map(command).collect();
        Script { setup, probe: command(self.probe), span }
    }
}
