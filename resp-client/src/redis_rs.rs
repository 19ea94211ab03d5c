//! The client as a connection of redis-rs.

use std::io;

use redis::aio::ConnectionLike;
use redis::{ErrorKind as Kind, RedisError, RedisFuture, RedisResult, Value, parse_redis_value};
use resp_codec::RequestDecoder;

use crate::topology::CROSS_SLOT;
use crate::{Client, Cmd, Command, Each, Error, ErrorKind, Outcome, cmd};

/// A [`Client`] that has only the methods of redis-rs, from [`Client::redis_rs`].
///
/// It takes the place of a `ConnectionManager` or a `ClusterConnection`, so that a program can
/// move over one call at a time. `Client` is a `ConnectionLike` too, for generic code, but its own
/// `get` and `set` hide those of `AsyncCommands`.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// use redis::AsyncCommands;
///
/// let redis = resp_client::Client::connect(server.url()).await?;
/// let mut con = redis.redis_rs();
/// let () = con.set("visits", 41).await?;
/// assert_eq!(redis.incr("visits").await?, 42);
/// # Ok(()) }
/// ```
///
/// redis-rs encodes the arguments and parses the replies. This client routes and retries each
/// command as it does a [`raw`](cmd::raw()) one, and so refuses those that would change the shared
/// connection, such as `WATCH` and `SELECT`.
#[derive(Clone, Debug)]
pub struct RedisRs(Client);

impl Client {
    /// A handle to the same connections for code that is written for redis-rs.
    pub fn redis_rs(&self) -> RedisRs {
        RedisRs(self.clone())
    }
}

impl ConnectionLike for RedisRs {
    fn req_packed_command<'a>(&'a mut self, command: &'a redis::Cmd) -> RedisFuture<'a, Value> {
        self.0.req_packed_command(command)
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a redis::Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        self.0.req_packed_commands(pipeline, offset, count)
    }

    fn get_db(&self) -> i64 {
        self.0.get_db()
    }
}

impl ConnectionLike for Client {
    fn req_packed_command<'a>(&'a mut self, command: &'a redis::Cmd) -> RedisFuture<'a, Value> {
        Box::pin(async { self.run(adopt(command)).await.unwrap_or_else(as_reply) })
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a redis::Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        let commands = Vec::from_iter(pipeline.cmd_iter().map(adopt));
        Box::pin(async move {
            let batch = match pipeline.is_transaction() {
                true => self.transaction(commands),
                false => self.pipeline(commands),
            };
            let results = match batch.each().await {
                Ok(results) => results,
                Err(error) if pipeline.is_transaction() && is_abort(&error) => {
                    let abort = format!("EXECABORT Transaction discarded because of: {error}");
                    return Err(convert(Error::server(abort)));
                }
                Err(error) => return Err(convert(error)),
            };
            let replies = results.into_iter().map(|result| result.unwrap_or_else(as_reply));
            match pipeline.is_transaction() {
                true => Ok(vec![Value::Array(replies.collect::<RedisResult<_>>()?)]),
                false => replies.skip(offset).take(count).collect(),
            }
        })
    }

    fn get_db(&self) -> i64 {
        self.shared().settings.database.into()
    }
}

/// Only the packed form of a command has the cursor of a scan in its place.
fn adopt(command: &redis::Cmd) -> Cmd<RedisResult<Value>> {
    let limits = resp_codec::Limits::replies().max_bulk_len(usize::MAX);
    let (packed, mut decoder) = (command.get_packed_command(), RequestDecoder::with_limits(limits));
    let words = decoder.decode(&packed).ok().flatten();
    let raw = cmd::raw::<()>("").arg(Each(words.iter().flat_map(|words| words.iter())));
    raw.into_cmd().returning(|reply| Ok(parse_redis_value(reply.frame().wire_bytes())))
}

/// Whether a command was refused when it was queued, which redis-rs reports as `EXECABORT`.
fn is_abort(error: &Error) -> bool {
    error.outcome() == Outcome::Refused && error.code().is_some_and(|code| code != "EXECABORT")
}

/// To redis-rs a server's refusal is a reply.
fn as_reply(error: Error) -> RedisResult<Value> {
    match error.server_message().filter(|_| error.outcome() == Outcome::Refused) {
        Some(text) => parse_refusal(text),
        None => Err(convert(error)),
    }
}

fn parse_refusal(text: &str) -> RedisResult<Value> {
    parse_redis_value(format!("-{}\r\n", text.replace(['\r', '\n'], " ")).as_bytes())
}

fn convert(error: Error) -> RedisError {
    let refusal = |text: &str| parse_refusal(text).and_then(Value::extract_error).err();
    let io_kind = match error.kind() {
        ErrorKind::Server if matches!(error.code(), Some("WRONGPASS" | "NOAUTH")) => {
            return (Kind::AuthenticationFailed, "the login was refused", error.to_string()).into();
        }
        ErrorKind::Server => return refusal(error.message()).unwrap_or_else(|| other(&error)),
        ErrorKind::InvalidCommand if error.message().starts_with(CROSS_SLOT) => {
            return refusal(&format!("CROSSSLOT {error}")).unwrap_or_else(|| other(&error));
        }
        ErrorKind::Timeout => io::ErrorKind::TimedOut,
        ErrorKind::Connection if error.outcome() == Outcome::NotSent => {
            io::ErrorKind::ConnectionRefused
        }
        ErrorKind::Connection => io::ErrorKind::ConnectionReset,
        ErrorKind::Closed => io::ErrorKind::NotConnected,
        ErrorKind::Protocol => {
            return (Kind::Parse, "an unreadable reply", error.to_string()).into();
        }
        _ => return other(&error),
    };
    io::Error::new(io_kind, error).into()
}

fn other(error: &Error) -> RedisError {
    (Kind::Client, "the client refused the command", error.to_string()).into()
}
