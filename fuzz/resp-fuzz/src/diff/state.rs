//! The steps that read back what a server has stored.

use resp_codec::Value;

use super::generate::common_keys;
use super::guard::{LEVEL_KEY, SCATTERED_KEY};
use crate::command::{Command, command};
use crate::reply::{elements, pairs, text};

/// The first reads of a database.
pub(super) fn survey() -> Vec<Command> {
    let keys = common_keys().chain([LEVEL_KEY.into(), SCATTERED_KEY.into()]);
    let types = keys.map(|key| command!("TYPE", key));
    types.chain([command!("KEYS", "*"), command!("DBSIZE")]).collect()
}

/// The reads that go deeper into what `read` has shown.
pub(super) fn follow(read: &Command, reply: &Value) -> Vec<Command> {
    let key = read.word(1);
    if read.is("type") && text(reply) != "none" {
        let deadline = [command!("PTTL", key), command!("PEXPIRETIME", key)];
        return contents(key, text(reply)).into_iter().chain(deadline).collect();
    }
    if read.is("vrange") {
        let names = elements(reply).iter().filter_map(Value::as_bytes);
        let details = |name| [command!("VEMB", key, name), command!("VGETATTR", key, name)];
        return names.flat_map(details).collect();
    }
    let fields = pairs(reply);
    if read.is("hgetall") && !fields.is_empty() {
        let mut deadlines = command!("HPEXPIRETIME", key, "FIELDS", fields.len().to_string());
        let mut names: Vec<_> = fields.iter().filter_map(|(name, _)| name.as_bytes()).collect();
        names.sort_unstable();
        deadlines.0.extend(names.into_iter().map(<[u8]>::to_vec));
        return vec![deadlines];
    }
    Vec::new()
}

/// The reads that give all of a value, whose type is named as `TYPE` names it.
pub(super) fn contents(key: &[u8], kind: &str) -> Vec<Command> {
    match kind {
        "string" => vec![command!("GET", key)],
        "list" => vec![command!("LRANGE", key, "0", "-1")],
        "hash" => vec![command!("HGETALL", key)],
        "set" => vec![command!("SMEMBERS", key)],
        "zset" => vec![command!("ZRANGE", key, "0", "-1", "WITHSCORES")],
        "stream" => vec![
            command!("XRANGE", key, "-", "+"),
            command!("XINFO", "STREAM", key, "FULL", "COUNT", "0"),
        ],
        "array" => {
            vec![command!("ARSCAN", key, "0", (u64::MAX - 1).to_string()), command!("ARNEXT", key)]
        }
        "MBbloom--" => vec![command!("BF.SCANDUMP", key, "0"), command!("BF.SCANDUMP", key, "1")],
        "ReJSON-RL" => vec![command!("JSON.GET", key)],
        "vectorset" => vec![command!("VRANGE", key, "-", "+"), command!("VINFO", key)],
        _ => Vec::new(),
    }
}
