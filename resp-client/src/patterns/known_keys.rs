//! A Bloom filter of the keys that exist.
//!
//! Redis says "no" to every item of a filter that is missing or half filled. So a fill adds marks
//! as items before it starts and after it ends, and only a filter with all of them is believed. One
//! that is evicted or flushed loses its marks with its keys.
//!
//! A failover or a restart can lose the latest keys and keep the marks. So the marks name the
//! primary's replication ID, which each of those changes.

use std::sync::{Arc, Mutex};

use crate::cmd::BfInsert;
use crate::declare::{Chosen, Open};
use crate::error::{Error, ErrorKind, Outcome};
use crate::sync::lock;
use crate::{Arg, Args, Client, Result, cmd};

const ERROR_RATE: f64 = 0.01;
const BATCH: usize = 1000;

/// Spares a database the lookups of keys that it does not have, however many different ones come.
///
/// It takes about 11 bits a key, and lets one stranger in a hundred through. Until it has been
/// [filled](Self::fill) it lets all through, and so it does once Redis may have lost a key: after a
/// failover or a restart, or when its slot has moved. [`is_filled`](Self::is_filled) says when to
/// fill it again. The client's user needs the right to `INFO`.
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
#[derive(Clone, Debug)]
pub struct KnownKeys {
    redis: Client,
    filter: String,
    expected: u64,
    /// The replication ID that the filter's primary last had.
    history: Arc<Mutex<String>>,
}

impl KnownKeys {
    /// For about `expected` keys, in the Bloom filter at the key `filter`. It grows past that.
    pub fn new(redis: &Client, filter: impl Into<String>, expected: u64) -> Self {
        let (filter, expected) = (filter.into(), expected.clamp(100, 1 << 30));
        Self { redis: redis.clone(), filter, expected, history: Arc::default() }
    }

    /// Adds every key that exists. Keys that are [added](Self::add) meanwhile are kept too.
    ///
    /// # Errors
    ///
    /// The client's, and [`ErrorKind::Conflict`] if Redis may have lost some of the keys meanwhile.
    /// A filter that was not believed before is then still not.
    pub async fn fill(&self, keys: impl IntoIterator<Item: Arg>) -> Result<()> {
        self.is_filled().await?;
        let history = lock(&self.history).clone();
        self.insert(marks("start", &history)).await?;
        let mut keys = keys.into_iter().peekable();
        while keys.peek().is_some() {
            self.insert(crate::Each(keys.by_ref().take(BATCH))).await?;
        }
        self.insert(marks("end", &history)).await?;
        self.is_filled().await?.then_some(()).ok_or_else(|| {
            let text = "the filter was lost, or its primary changed, while it was being filled";
            Error::new(ErrorKind::Conflict, text).with_outcome(Outcome::Ran)
        })
    }

    /// Whether the filter rules keys out. If not, it needs a [`fill`](Self::fill).
    ///
    /// # Errors
    ///
    /// The client's.
    pub async fn is_filled(&self) -> Result<bool> {
        Ok(self.ask("").await?.is_some())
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
        Ok(self.ask(key).await?.unwrap_or(true))
    }

    /// What the filter says of the key, if it can be believed.
    async fn ask(&self, key: impl Arg) -> Result<Option<bool>> {
        for _ in 0..2 {
            let assumed = lock(&self.history).clone();
            let items = (&key, marks("start", &assumed), marks("end", &assumed));
            let both = (cmd::info().section("replication"), cmd::bf_mexists(&self.filter, items));
            let (info, answers) = self.redis.transaction(both).await?;
            let history = info
                .get("master_replid")
                .ok_or_else(|| Error::mismatch("INFO does not give the server's replication ID"))?;
            if history == assumed {
                // A primary that has just become a replica may not have the latest keys yet.
                let role = info.get("role");
                let is_whole = |marks: &[bool]| role == Some("master") && !marks.contains(&false);
                return Ok(answers.split_first().filter(|it| is_whole(it.1)).map(|it| *it.0));
            }
            history.clone_into(&mut lock(&self.history));
        }
        Ok(None)
    }

    pub(super) fn insert(
        &self,
        items: impl Args,
    ) -> BfInsert<Vec<bool>, &Client, Chosen, Chosen, Open> {
        let insert = self.redis.bf_insert(&self.filter, items);
        insert.capacity(self.expected).error_rate(ERROR_RATE).idempotent()
    }
}

/// Several, since a filter has any single item by chance at its error rate.
fn marks(stage: &str, history: &str) -> [String; 5] {
    [1, 2, 3, 4, 5].map(|number| format!("\0{stage} {number} {history}"))
}
