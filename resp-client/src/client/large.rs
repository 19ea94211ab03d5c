//! Strings that are too large to hold in memory.

use std::time::Duration;
use std::{fmt, slice};

use tokio::io::{AsyncRead, AsyncWrite};

use super::Client;
use crate::command::Cmd;
use crate::command::call::fail;
use crate::command::executor::Routed;
use crate::command::observation::{Form, Observation};
use crate::command::options::Maybe;
use crate::environment::BoxFuture;
use crate::error::Result;
use crate::request::args::{Arg, Args};
use crate::request::parts::{Key, Millis};
use crate::request::{Properties, Request};

/// # Large values
///
/// Each of these takes a connection of its own and about 512 KiB of memory, whatever the value's
/// size. The client's timeout holds for each piece and not for the whole. The connection counts
/// toward [`max_leases`](crate::Builder::max_leases) as a blocking command's does, and
/// [`close`](Self::close) neither waits for a transfer that has begun nor ends it.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// // Any `AsyncRead` and `AsyncWrite` will do, such as a `tokio::fs::File`.
/// let (film, mut copy) = (vec![7; 3_000_000], Vec::new());
/// redis.set_from("film", &film[..], film.len() as u64).await?;
/// assert_eq!(redis.get_into("film", &mut copy).await?, Some(3_000_000));
/// # assert!(copy == film);
/// # Ok(()) }
/// ```
impl Client {
    /// Writes a string to `writer` as it arrives, flushes that, and gives its length. For a
    /// missing key it gives `None`. It is one `GET`, so the bytes are those of one value.
    ///
    /// # Errors
    ///
    /// Until the first byte it is retried as any read is. After that a failure has the outcome
    /// [`Ran`](crate::Outcome::Ran), and `writer` has a part of the value.
    pub fn get_into(
        &self,
        key: impl Arg,
        mut writer: impl AsyncWrite + Send + Unpin,
    ) -> impl Future<Output = Result<Option<u64>>> + Send {
        let mut request = request(Properties::read(), ("GET", Key(key)));
        async move {
            let observation = self.begin(&mut request)?;
            let result = Box::pin(self.dispatcher().download(&request, &mut writer)).await;
            self.end(&request, observation, result)
        }
    }

    /// Sets a key to the next `len` bytes of `reader`. It is one `SET`, so the key changes only
    /// when all of them have arrived, and not at all if `reader` fails or ends early.
    ///
    /// The bytes can be read only once, so the call is not repeated after the first of them.
    pub fn set_from<R: AsyncRead + Send + Unpin>(
        &self,
        key: impl Arg,
        reader: R,
        len: u64,
    ) -> SetFrom<'_, R> {
        let request = request(Properties::write(), ("SET", Key(key), ""));
        SetFrom { client: self, request, reader, len, ttl: None }
    }

    /// Boxed here, since the compiler is slow to prove it `Send` within a generic function.
    #[inline]
    fn upload<'a>(
        &'a self,
        mut request: Request,
        mut reader: Box<dyn AsyncRead + Send + Unpin + 'a>,
        len: u64,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let observation = self.begin(&mut request)?;
            let cache = self.0.executor.cache.as_ref();
            let _writing = cache.map(|cache| cache.writing(slice::from_ref(&request)));
            let result = self.dispatcher().upload(&request, &mut reader, len).await;
            self.end(&request, observation, result)
        })
    }

    fn begin(&self, request: &mut Request) -> Result<Option<Box<Observation>>> {
        request.seal()?;
        Ok(Observation::begin(self.route().shared(), slice::from_mut(request), Form::Command))
    }

    fn end<T>(
        &self,
        request: &Request,
        observation: Option<Box<Observation>>,
        result: Result<T>,
    ) -> Result<T> {
        let result = result.map_err(|error| fail(self.route(), request, error));
        observation.into_iter().for_each(|it| it.end([result.as_ref().err().cloned()]));
        result
    }
}

fn request(properties: Properties, words: impl Args) -> Request {
    Cmd::new(properties, words, |_| Ok(())).request
}

/// The options of [`Client::set_from`].
#[must_use = "a command does nothing until it is awaited"]
pub struct SetFrom<'a, R> {
    client: &'a Client,
    request: Request,
    reader: R,
    len: u64,
    ttl: Option<Duration>,
}

impl<R> SetFrom<'_, R> {
    /// Expires after this time.
    pub fn ttl(self, ttl: impl Maybe<Duration>) -> Self {
        Self { ttl: ttl.into_option(), ..self }
    }
}

impl<'a, R: AsyncRead + Send + Unpin + 'a> IntoFuture for SetFrom<'a, R> {
    type Output = Result<()>;
    type IntoFuture = BoxFuture<'a, Result<()>>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { client, mut request, reader, len, ttl } = self;
        request.add_option(ttl.map(|ttl| ("PX", Millis(ttl))).into_iter());
        client.upload(request, Box::new(reader), len)
    }
}

impl<R> fmt::Debug for SetFrom<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SetFrom").field("len", &self.len).finish_non_exhaustive()
    }
}
