//! Replacing all fields of a hash.

use serde::Serialize;

use crate::declare::Fields;
use crate::{Arg, Cmd, Command, Script, cmd};

/// It sets before it deletes. While a slot moves, its old node refuses a key that has gone missing,
/// even half way through a script.
static REPLACE: Script = Script::new(
    "local old, is_new = redis.call('HKEYS', KEYS[1]), {}
     for first = 1, #ARGV, 2000 do
         redis.call('HSET', KEYS[1], unpack(ARGV, first, math.min(first + 1999, #ARGV)))
     end
     for place = 1, #ARGV, 2 do is_new[ARGV[place]] = true end
     for _, field in ipairs(old) do
         if not is_new[field] then redis.call('HDEL', KEYS[1], field) end
     end",
);

/// Makes a hash hold just these fields, in one step. Unlike with [`hset`](cmd::hset), a field that
/// is `None` or left out is gone afterwards. The key keeps its expiry.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// use resp_client::patterns::replace_hash;
///
/// #[derive(serde::Serialize)]
/// struct User {
///     name: &'static str,
///     phone: Option<&'static str>,
/// }
///
/// redis.hset("user:7", User { name: "Ada", phone: Some("555") }).await?;
/// redis.run(replace_hash("user:7", User { name: "Ada", phone: None })).await?;
/// assert!(!redis.hexists("user:7", "phone").await?);
/// # Ok(()) }
/// ```
///
/// # In a failover
///
/// The new primary has the old fields or the new ones, and never some of each.
pub fn replace_hash(key: impl Arg, fields: impl Serialize) -> Cmd<()> {
    cmd::eval(&REPLACE, key, Fields(fields)).into_cmd()
}
