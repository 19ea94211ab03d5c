//! A Bloom filter of the keys that exist.
//!
//! Redis says "no" to every item of a filter that is missing or half filled. So a fill adds marks
//! as items before it starts and after it ends, and only a filter with all of them is believed. One
//! that is evicted or flushed loses its marks with its keys.

use crate::cmd::BfInsert;
use crate::declare::{Chosen, Open};
use crate::{Arg, Args, Client, Command, Result, cmd};

/// Several of each, since a filter has any single one by chance at its error rate.
const STARTED: [&str; 5] = ["\0start 1", "\0start 2", "\0start 3", "\0start 4", "\0start 5"];
const FINISHED: [&str; 5] = ["\0end 1", "\0end 2", "\0end 3", "\0end 4", "\0end 5"];

const ERROR_RATE: f64 = 0.01;
const BATCH: usize = 1000;

/// Spares a database the lookups of keys that it does not have, however many different ones come.
///
/// It takes about 11 bits a key, and lets one stranger in a hundred through. Until it has been
/// [filled](Self::fill), and again if Redis loses it, it lets all through.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// use std::time::Duration;
///
/// use resp_client::patterns::{CacheAside, KnownKeys};
///
/// let products = KnownKeys::new(&redis, "products:known", 100_000);
/// products.fill(["price:tea", "price:jam"]).await?;
///
/// let prices = CacheAside::new(&redis, Duration::from_secs(600)).known_keys(&products);
/// let never = async { Err::<Option<u32>, Box<dyn std::error::Error>>("it is not asked".into()) };
/// assert_eq!(prices.get_or_load("price:unicorn", never).await?, None);
/// # Ok(()) }
/// ```
///
/// # In a failover
///
/// A key that was just added can be lost, and is then taken for missing until it is added again.
#[derive(Clone, Debug)]
pub struct KnownKeys {
    redis: Client,
    filter: String,
    expected: u64,
}

impl KnownKeys {
    /// For about `expected` keys, in the Bloom filter at the key `filter`. It grows past that.
    pub fn new(redis: &Client, filter: impl Into<String>, expected: u64) -> Self {
        Self { redis: redis.clone(), filter: filter.into(), expected: expected.clamp(100, 1 << 30) }
    }

    /// Adds every key that exists. Keys that are [added](Self::add) meanwhile are kept too.
    ///
    /// # Errors
    ///
    /// The client's. A filter that was not believed before is then still not.
    pub async fn fill(&self, keys: impl IntoIterator<Item: Arg>) -> Result<()> {
        self.insert(STARTED).await?;
        let mut keys = keys.into_iter().peekable();
        while keys.peek().is_some() {
            self.insert(crate::Each(keys.by_ref().take(BATCH))).await?;
        }
        self.insert(FINISHED).await.map(drop)
    }

    /// Adds a key that has come to exist.
    ///
    /// # Errors
    ///
    /// The client's, after which the key may be taken for missing.
    pub async fn add(&self, key: impl Arg) -> Result<()> {
        self.insert(key).await.map(drop)
    }

    /// Whether the key has to be looked up. If not, it certainly was never added.
    ///
    /// # Errors
    ///
    /// The client's.
    pub async fn may_exist(&self, key: impl Arg) -> Result<bool> {
        // A replica may not have the latest keys yet.
        let ask = cmd::bf_mexists(&self.filter, (key, STARTED, FINISHED)).into_cmd().on_primary();
        let answers = self.redis.run(ask).await?;
        Ok(!matches!(answers.split_first(), Some((false, marks)) if !marks.contains(&false)))
    }

    pub(super) fn insert(
        &self,
        items: impl Args,
    ) -> BfInsert<Vec<bool>, &Client, Chosen, Chosen, Open> {
        let insert = self.redis.bf_insert(&self.filter, items);
        insert.capacity(self.expected).error_rate(ERROR_RATE).idempotent()
    }
}
