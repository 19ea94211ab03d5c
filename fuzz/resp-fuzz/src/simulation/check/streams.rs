//! Readers that wait: a stream's follower and consumer, and a pop that has no deadline.

use std::collections::BTreeSet;

use futures_util::future::try_join;
use resp_client::types::{StreamEntry, StreamId, StreamPosition, Wait};
use tokio::time::{sleep, sleep_until};

use super::{Check, END, Verdict, ensure};
use crate::simulation::millis;
use crate::simulation::outcome::Violation;

type Fields = Vec<(String, String)>;
type Next = Option<resp_client::Result<StreamEntry<Fields>>>;

impl Check<'_> {
    pub(super) async fn follow(&self) -> Verdict {
        let key = "{a}followed";
        let mut follower = self.redis.follow::<Fields>(key, StreamPosition::Start);
        let mut last = StreamId::MIN;
        self.read_stream(
            key,
            async || follower.next().await,
            async |id| {
                let before = std::mem::replace(&mut last, id);
                ensure(id > before, "a follower goes back", || format!("{id} came behind {before}"))
            },
        )
        .await
    }

    pub(super) async fn consume(&self) -> Verdict {
        let key = "{b}consumed";
        let consumer = self.redis.consume::<Fields>(key, "group", "one");
        let mut consumer = consumer.create_group(StreamPosition::Start);
        self.read_stream(
            key,
            async || consumer.next().await,
            async |id| {
                self.finish(&mut self.begin("XACK"), self.redis.xack(key, "group", id))
                    .await
                    .map(drop)
            },
        )
        .await
    }

    /// Another program adds entries. `next` must give each of them, unless the nodes lose some.
    async fn read_stream(
        &self,
        key: &str,
        mut next: impl AsyncFnMut() -> Next,
        mut handle: impl AsyncFnMut(StreamId) -> Verdict,
    ) -> Verdict {
        let add = async {
            let (mut random, mut added) = (self.random(key.len() as u64 + 200), Vec::new());
            while self.now() < END {
                let id = self.run_on_primary(key, &["XADD", key, "*", "a", "b"]);
                let id = id.and_then(|id| id.as_str()?.parse::<StreamId>().ok());
                added.extend(id.map(|id| (self.now(), id)));
                self.rest(&mut random, 3).await;
            }
            Ok(added)
        };
        let read = async {
            let mut seen = BTreeSet::new();
            while let Some(item) = self.before_the_last(next()).await {
                match item.ok_or_else(|| Violation::new("a stream's reader ends", key))? {
                    Ok(entry) => handle(entry.id).await.map(|()| _ = seen.insert(entry.id))?,
                    Err(error) => {
                        self.complain(&mut self.begin("A stream's reader"), self.now(), &error)?
                    }
                }
            }
            Ok(seen)
        };
        let (added, seen) = try_join(add, read).await?;
        let length = self.run_on_primary(key, &["XLEN", key]).and_then(|it| it.as_integer());
        let is_whole = length == Some(added.len() as i64);
        let is_owed = |time| is_whole || time > self.recovered_at();
        let missed = added.iter().find(|(time, id)| is_owed(*time) && !seen.contains(id));
        ensure(missed.is_none(), "a stream's reader misses an entry", || {
            format!("In `{key}`, its time and ID: {missed:?}")
        })
    }

    /// A worker waits for a job, which comes only once all must have recovered.
    pub(super) async fn wait_for_ever(&self) -> Verdict {
        let key = "{c}job";
        let give = async {
            sleep_until(self.stage.trace.start + END).await;
            Ok::<_, Violation>(
                self.run_on_primary(key, &[["RPUSH", key].as_slice(), &["job"; 50]].concat()),
            )
        };
        let take = async {
            while self.redis.blpop::<String, String>(key, Wait::FOREVER).await.is_err() {
                sleep(millis(100)).await;
            }
        };
        // Connections that went silent are still ahead in the server's line, and take a job each.
        let (_, taken) = try_join(give, async { Ok(self.before_the_last(take).await) }).await?;
        ensure(taken.is_some(), "a blocking command hangs", || {
            format!("`{key}` has a job at {END:?}")
        })
    }
}
