//! `SCAN` and its kin, from the first cursor to the last.

use super::{Handle, Page, Pager, Source, streams};
use crate::declare::{Key, Properties, Reply, Request};
use crate::dispatch::Walk;
use crate::types::KeyType;
use crate::{Arg, Args, Client, Each, Error, FromReply, Result, blocking};

/// Redis's 10 makes a round trip for every few items. This still takes it only microseconds.
const DEFAULT_COUNT: u64 = 250;

/// The items of a scan: a `Stream`, or an `Iterator` if a blocking client made it.
///
/// Whatever is there from start to end comes at least once, also through a failover or a slot's
/// move, and may come again. An item that does not fit the type yields its error, and the scan goes
/// on. A command that fails for good yields its error, and ends the scan.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// redis.mset([("user:1", "Ada"), ("cart:1", "tea")]).await?;
///
/// let mut users = redis.scan::<String>().matching("user:*");
/// while let Some(key) = users.next().await {
///     assert_eq!(key?, "user:1");
/// }
/// # Ok(()) }
/// ```
#[must_use = "a scan does nothing until it is asked for items"]
pub struct Scan<T: Send + 'static, On = Client> {
    pager: Pager<Pages<T>>,
    on: On,
}

macro_rules! scans {
    ($($handle:ty),*) => {$(
        impl $handle {
            /// Goes through all keys, on every primary of a cluster.
            pub fn scan<K: FromReply + Send>(&self) -> Scan<K, Self> {
                self.walk("SCAN", (), singles)
            }

            /// As [`scan`](Self::scan), for keys of one type.
            pub fn scan_type<K: FromReply + Send>(&self, kind: KeyType) -> Scan<K, Self> {
                self.walk("SCAN", (), singles).option(("TYPE", kind))
            }

            /// Goes through a hash's fields with their values.
            pub fn hscan<F, V>(&self, key: impl Arg) -> Scan<(F, V), Self>
            where
                F: FromReply + Send,
                V: FromReply + Send,
            {
                self.walk("HSCAN", key, pairs)
            }

            /// Goes through the names of a hash's fields. Redis 7.4.
            pub fn hscan_names<F: FromReply + Send>(&self, key: impl Arg) -> Scan<F, Self> {
                self.walk("HSCAN", key, singles).option("NOVALUES")
            }

            /// Goes through a set's members.
            pub fn sscan<M: FromReply + Send>(&self, key: impl Arg) -> Scan<M, Self> {
                self.walk("SSCAN", key, singles)
            }

            /// Goes through a sorted set's members with their scores, in no order.
            pub fn zscan<M: FromReply + Send>(&self, key: impl Arg) -> Scan<(M, f64), Self> {
                self.walk("ZSCAN", key, pairs)
            }

            fn walk<T: Send>(&self, name: &str, key: impl Args, read: Read<T>) -> Scan<T, Self> {
                let walk = Pages::new(self.client(), (name, Key(key)), read);
                Scan { pager: Pager::new(walk), on: self.clone() }
            }
        }
    )*};
}

scans!(Client, blocking::Client);

impl<T: Send, On> Scan<T, On> {
    /// Only items that match a glob pattern. Give it before the first item is asked for.
    pub fn matching(self, pattern: impl Arg) -> Self {
        self.option(("MATCH", pattern))
    }

    /// Has the server look at about so many items in each command, in place of 250.
    pub fn batch_size(mut self, items: u64) -> Self {
        self.pager.configure(|walk| walk.count = items);
        self
    }

    fn option(mut self, option: impl Args) -> Self {
        self.pager.configure(|walk| option.write_args(&mut walk.options));
        self
    }
}

streams!(Scan<T: Sized> => T);

type Read<T> = fn(Reply<'_>) -> Result<Page<T>>;

fn singles<T: FromReply>(items: Reply<'_>) -> Result<Page<T>> {
    Ok(items.elements()?.map(Reply::parse).collect())
}

fn pairs<A: FromReply, B: FromReply>(items: Reply<'_>) -> Result<Page<(A, B)>> {
    let mut items = items.elements()?;
    let pairs = std::iter::from_fn(|| items.next().zip(items.next()));
    Ok(pairs.map(|(first, second)| Ok((first.parse()?, second.parse()?))).collect())
}

struct Pages<T> {
    client: Client,
    /// The arguments ahead of the cursor, and those behind it.
    start: Request,
    options: Request,
    count: u64,
    read: Read<T>,
    walk: Walk,
}

impl<T: Send + 'static> Source for Pages<T> {
    type Item = T;

    async fn fetch(&mut self) -> Option<Page<T>> {
        if self.walk.is_done {
            return None;
        }
        let page = self.step().await.unwrap_or_else(|error| {
            self.walk.is_done = true;
            vec![Err(error)]
        });
        Some(page.into_iter().map(|item| item.map_err(|error| self.start.blame(error))).collect())
    }
}

impl<T> Pages<T> {
    fn new(client: &Client, words: impl Args, read: Read<T>) -> Self {
        let (mut start, properties) = (Request::new(), Properties::read().primary_only());
        words.write_args(&mut start);
        let has_key = start.keys().next().is_some();
        start.properties = if has_key { properties } else { properties.cursor() };
        let (client, options) = (client.clone(), Request::new());
        Self { client, start, options, count: DEFAULT_COUNT, read, walk: Walk::default() }
    }

    async fn step(&mut self) -> Result<Page<T>> {
        let Self { client, start, options, count, walk, .. } = self;
        options.clone().seal().map_err(|error| Error::invalid(error.message()))?;
        let page = |cursor| {
            let mut request = start.clone();
            (cursor, "COUNT", *count, Each(options.arguments())).write_args(&mut request);
            request.seal().map(|()| request)
        };
        let deadline = client.shared().env.deadline(client.shared().settings.timeout);
        let reply = client.dispatcher().scan(walk, &page, deadline).await?;
        (self.read)(Reply::new(&reply).part(1)?)
    }
}
