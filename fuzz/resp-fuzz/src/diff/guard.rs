//! Which steps have one right outcome, come back at once and take little memory.
//!
//! Generated steps and shrunk ones pass the same test, so that neither a mangled argument nor a
//! removed step turns the clock or chance into a difference.

use super::catalog::listed;
use super::normalize::FIXED_DEADLINES;
use super::transcript::{Client, Step};
use crate::command::{Command, command};

/// Runs the command in its arguments. Saved transcripts hold this text.
pub(super) const FORWARDERS: [&str; 3] = [
    "return redis.call(unpack(ARGV))",
    "return redis.pcall(unpack(ARGV))",
    "redis.setresp(3) return redis.pcall(unpack(ARGV))",
];

/// No generated span of time is shorter, in seconds or in milliseconds, so none ends during a run.
pub(super) const SHORTEST_SPAN: i64 = 100_000;

/// The sorted set whose scores are all 0. On any other, a range of members is undefined.
pub(super) const LEVEL_KEY: &str = "lex:1";

/// The geo index with no two members in one place. On any other, `COUNT` may cut through a tie.
pub(super) const SCATTERED_KEY: &str = "places:1";

pub(super) fn admits(steps: &[Step]) -> bool {
    let mut in_multi = [false; Client::ALL.len()];
    steps.iter().enumerate().all(|(index, Step { on, command })| {
        let in_multi = &mut in_multi[*on as usize];
        if command.is("exec") || (command.is("discard") && command.0.len() == 1) {
            *in_multi = false;
        } else if command.is("multi") && command.0.len() == 1 {
            *in_multi = true;
        }
        let is_at = |index: Option<usize>, wanted: &Command| {
            let step = index.and_then(|index| steps.get(index));
            step.is_some_and(|step| step.on == *on && step.command == *wanted)
        };
        let cleaned_up = |delete: Command| {
            let counted = is_at(Some(index + 1), &command!("SCARD", command.word(1)));
            is_at(Some(index + 1 + usize::from(counted)), &delete)
        };
        is_repeatable(command)
            && !strands_a_waiter(&steps[..index], command)
            && (!blocks(command) || *in_multi || on.is_waiter())
            && (!subscribes(command) || *on == Client::Listener)
            && !(command.is("hello") && *in_multi)
            && lead_in(command).is_none_or(|lead_in| is_at(index.checked_sub(1), &lead_in))
            && clean_up(command).is_none_or(cleaned_up)
    })
}

/// Redis leaves a client blocked on a list or a sorted set that is stored over another type.
pub(super) fn strands_a_waiter(earlier: &[Step], command: &Command) -> bool {
    if let Some(inner) = forwarded(command) {
        return strands_a_waiter(earlier, &inner);
    }
    let named = command.positions("store").chain(command.positions("storedist")).map(|at| at + 1);
    named.chain(command.name().ends_with("store").then_some(1)).any(|destination| {
        let latest = |on| earlier.iter().rfind(|step| step.on == on);
        let mut waiting = [Client::Waiter1, Client::Waiter2].into_iter().filter_map(latest);
        waiting.any(|step| step.command.0.iter().any(|word| word == command.word(destination)))
    })
}

/// What must come just before. An ID far ahead of the clock makes `*` count on from it.
pub(super) fn lead_in(command: &Command) -> Option<Command> {
    (command.is("xadd") && command.has("*"))
        .then(|| command!("XADD", command.word(1), "5000000000000-1", "f", "v"))
}

/// What must follow, because each server removes members of its own choice.
pub(super) fn clean_up(command: &Command) -> Option<Command> {
    command.is("spop").then(|| command!("DEL", command.word(1)))
}

pub(super) fn blocks(command: &Command) -> bool {
    let name = command.name();
    listed("blmove blmpop blpop brpop brpoplpush bzmpop bzpopmax bzpopmin", &name)
        || (name.starts_with("xread") && command.has("block"))
}

pub(super) fn subscribes(command: &Command) -> bool {
    command.name().ends_with("subscribe")
}

/// The command that a forwarding script runs.
pub(super) fn forwarded(command: &Command) -> Option<Command> {
    let forwards = FORWARDERS.iter().any(|script| script.as_bytes() == command.word(1));
    (command.name().starts_with("eval") && forwards && command.word(2) == b"0")
        .then(|| Command(command.0[3..].to_vec()))
}

/// Where the key stands and what it should be, if the command has a given result only on that one.
pub(super) fn tame_source(command: &Command) -> Option<(usize, &'static str)> {
    let name = command.name();
    let index = if name.ends_with("store") { 2 } else { 1 };
    if name.starts_with('z') && (name.contains("lex") || command.has("bylex")) {
        Some((index, LEVEL_KEY))
    } else {
        (name.starts_with("geo") && command.has("count")).then_some((index, SCATTERED_KEY))
    }
}

fn has_given_result(command: &Command) -> bool {
    if command.is("zadd") && command.word_is(1, LEVEL_KEY) {
        return command.0[2..].iter().step_by(2).all(|score| score == b"0");
    }
    let Some((source, key)) = tame_source(command) else {
        let is_tame = |key| command.has(key);
        return !(command.name().ends_with("store")
            || command.has("store")
            || command.has("storedist"))
            || !(is_tame(LEVEL_KEY) || is_tame(SCATTERED_KEY));
    };
    let names_member = command.0.iter().any(|word| matches!(word.first(), Some(b'[' | b'(')));
    let needs_key = if key == LEVEL_KEY { names_member } else { !command.has("any") };
    command.positions(key).all(|index| index == source) && (command.has(key) || !needs_key)
}

pub(super) fn is_repeatable(command: &Command) -> bool {
    let within = |index, low, high| command.integer(index).is_some_and(|n| low <= n && n <= high);
    let brief = |index| within(index, 1, SHORTEST_SPAN - 1);
    let brief_after = |token| command.positions(token).any(|index| brief(index + 1));
    if brief_after("ex") || brief_after("px") || brief_after("idle") || brief_after("block") {
        return false;
    }
    if !has_given_result(command) {
        return false;
    }
    let last = command.0.len().saturating_sub(1);
    let brief_wait = |index| {
        let seconds = str::from_utf8(command.word(index)).ok().and_then(|text| text.parse().ok());
        // 1e-400 is 0 as a double, but not to Redis.
        let is_zero = |seconds| seconds == 0.0 && !command.word(index).contains(&b'e');
        seconds.is_some_and(|seconds: f64| !is_zero(seconds) && (-0.01..1000.0).contains(&seconds))
    };
    let is_infinite = |at| command.word(at).windows(3).any(|it| it.eq_ignore_ascii_case(b"inf"));
    let descents = |path: &[u8]| path.windows(2).filter(|pair| pair == b"..").count();
    let is_over =
        |token| command.positions(token).any(|at| within(at + 1, 1, FIXED_DEADLINES.start - 1));
    match command.name().as_str() {
        "expire" | "pexpire" | "hexpire" | "hpexpire" => {
            // Only round spans are used once each. Any other may meet its equal, and then the
            // millisecond decides which deadline is later.
            let reused = command.integer(2).is_some_and(|span| span > 0 && span % 1000 != 0);
            !brief(2) && !(reused && (command.has("gt") || command.has("lt")))
        }
        // Redis stores keys whose deadline has passed, and counts them until a timer removes them.
        "set" | "msetex" if is_over("exat") || is_over("pxat") => false,
        // Redis 6.2 keeps the empty hash that it has made for the sum, and later crashes on it.
        "hincrbyfloat" => !is_infinite(3),
        // Redis 8.8 sends two replies if the digest is malformed.
        "set" if command.has("get") => ["ifdeq", "ifdne"]
            .iter()
            .all(|token| command.positions(token).all(|index| command.word(index + 1).len() == 16)),
        // Redis 8.8 sends no reply to a failed login if an earlier reply is still unsent.
        "hello" if command.has("auth") => false,
        // Redis checks a name only up to a NUL, and then cannot list it.
        "hello" | "client" => !command.0.iter().any(|word| word.contains(&0)),
        "setex" | "psetex" => !brief(2),
        // Longer idle times wrap around Redis's 24-bit clock, and a vast TTL overflows in C.
        "restore" => {
            !brief(2)
                && !within(2, 1 << 62, i64::MAX)
                && !command.positions("idletime").any(|at| within(at + 1, 1 << 23, i64::MAX))
        }
        "xclaim" => !brief(4),
        // Redis allocates for the whole count, so its reply depends on the machine's memory.
        "xautoclaim" => {
            !brief(4) && !command.positions("count").any(|at| within(at + 1, 1 << 20, i64::MAX))
        }
        // Claimed entries come in the order of the milliseconds at which they were delivered.
        "xreadgroup" => {
            !command.positions("claim").any(|index| within(index + 1, 0, SHORTEST_SPAN - 1))
        }
        "xcfgset" => !command.positions("idmp-duration").any(|index| within(index + 1, 1, 99)),
        "blmpop" | "bzmpop" => !brief_wait(1),
        "blmove" | "blpop" | "brpop" | "brpoplpush" | "bzpopmax" | "bzpopmin" => !brief_wait(last),
        "setbit" => !within(2, 20_000, (1 << 32) - 1),
        // These overflow in the C of Redis 6.2, and the first crashes it.
        "setrange" => !within(2, 2000, (512 << 20) - 1) && !within(2, 1 << 62, i64::MAX),
        "decrby" | "lpos" | "json.arrtrim" => {
            !(2..=last).any(|index| within(index, i64::MIN, i64::MIN))
        }
        "bitfield" => (2..last).all(|index| {
            let writes = command.word_is(index, "set") || command.word_is(index, "incrby");
            !writes || !within(index + 2, 20_000, (1 << 32) - 1)
        }),
        "vrandmember" => !within(2, i64::MIN, -1000),
        "bf.reserve" | "bf.insert" if (2..=last).any(|at| within(at, 1000, 1 << 30)) => false,
        // Redis looks for the options among all the arguments.
        "bf.reserve" => !command.word_is(1, "expansion") && !command.word_is(1, "nonscaling"),
        // Redis takes any word for the option that starts with the same letter.
        "bf.insert" => {
            (2..command.positions("items").find(|&at| at > 1).unwrap_or(last + 1)).all(|at| {
                let word = String::from_utf8_lossy(command.word(at)).to_lowercase();
                !word.starts_with(['c', 'e', 'i', 'n'])
                    || listed("capacity error expansion nocreate nonscaling", &word)
            })
        }
        // Redis has no defined result for these, or keeps them in 32 bits.
        "vadd" | "vsim"
            if (2..=last).any(|at| is_infinite(at) || within(at, 1 << 31, i64::MAX)) =>
        {
            false
        }
        // With little effort, chance decides what is found.
        "vsim" => !["ef", "filter-ef"]
            .iter()
            .flat_map(|it| command.positions(it))
            .any(|at| within(at + 1, 1, 99)),
        // POSIX leaves these expressions undefined.
        "argrep" => !command
            .positions("re")
            .any(|at| matches!(command.word(at + 1), [b'*' | b'?' | b'+', ..] | br"\a")),
        "json.set" | "json.merge" if command.has("bson") => false,
        // RedisJSON orders a name that looks like a number as it does an index.
        "json.set" | "json.merge" => command.integer(2).is_none(),
        // RedisJSON 8.8.0 can delete twice where it has found a value twice.
        "json.del" | "json.forget" => descents(command.word(2)) < 2,
        // RedisJSON 8.8.0 fails halfway if one match is inside another.
        "json.clear" => descents(command.word(2)) == 0,
        // RedisJSON 8.8.0 can crash on an array that has started with a number.
        "json.arrappend" | "json.arrinsert" => {
            let first = command.word(if command.is("json.arrappend") { 3 } else { 4 });
            !matches!(first.trim_ascii_start(), [b'0'..=b'9' | b'-', ..])
        }
        // The least integer crashes Redis 6.2, and the greatest ones overflow in it.
        "srandmember" | "hrandfield" | "zrandmember" => {
            !within(2, i64::MIN, -1000) && !within(2, 1 << 62, i64::MAX)
        }
        "argetrange" => !within(2, 2000, 2_000_000) && !within(3, 2000, 2_000_000),
        // Its work is the product of the lengths, and other keys hold long strings.
        "lcs" => (1..=2).all(|index| !command.word(index).starts_with(b"hll")),
        // Elements of equal weight stay in the order of their hashes.
        "sort" if command.has("by") && command.has("alpha") && command.has("store") => false,
        // A vast count overflows in Redis 6.2, and crashes it.
        "sort" => !command.positions("limit").any(|at| within(at + 2, 1 << 62, i64::MAX)),
        "eval" | "eval_ro" => forwarded(command).is_some_and(|inner| {
            is_repeatable(&inner) && lead_in(&inner).is_none() && clean_up(&inner).is_none()
        }),
        _ => true,
    }
}
