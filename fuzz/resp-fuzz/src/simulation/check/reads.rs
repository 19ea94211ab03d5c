//! Reads: a reply must be one that a node gave to that request, and recently enough.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use tokio::time::sleep;

use super::calls::{Call, Claim};
use super::{Check, END, TAGS, Verdict, ensure};
use crate::simulation::{millis, pick};

/// How many keys are there for scans to find.
const SCANNED_KEYS: usize = 24;

impl Check<'_> {
    pub(super) async fn echo(&self, call: &mut Call) -> Verdict {
        let sent = self.tokens.replace(self.tokens.get() + 1).to_string();
        let Some(Ok(echoed)) = self.finish(call, self.redis.echo::<String>(&sent)).await? else {
            return Ok(());
        };
        ensure(echoed == sent, "a caller gets another's reply", || {
            format!("ECHO {sent} gave {echoed}")
        })
    }

    pub(super) async fn get(&self, call: &mut Call, random: &mut Rng) -> Verdict {
        let name = pick(random, &["x", "y", "foreign"]);
        self.get_behind(call, &Self::key(random, name), 0).await.map(drop)
    }

    /// Reads a key, whose reply must come from a command that ran behind the ledger's `order`.
    async fn get_behind(
        &self,
        call: &mut Call,
        key: &str,
        order: usize,
    ) -> Verdict<Option<String>> {
        let start = self.now();
        let Some(Ok(value)) = self.finish(call, self.redis.get::<Option<String>>(key)).await?
        else {
            return Ok(None);
        };
        let read = self.ledger.last_read(key, value.as_deref());
        let story =
            || format!("GET {key} at {start:?} gave {value:?}, which was last read {read:?}");
        ensure(read.is_some(), "a caller gets another's reply", story)?;
        let max_age = self.stage.plan.client.cache_max_age.unwrap_or_default();
        let (time, place) = read.as_ref().map_or((Duration::ZERO, 0), |it| (it.time, it.order));
        ensure(time + max_age >= start, "a cached reply is too old", story)?;
        ensure(place > order, "the cache hides the client's own write", story)?;
        Ok(value)
    }

    pub(super) async fn set_and_get(&self, call: &mut Call, random: &mut Rng) -> Verdict {
        let key = Self::key(random, "x");
        let set = self.redis.set(&key, self.token(call, &key));
        match self.finish(call, set).await? {
            Some(Ok(())) => {
                call.claim_all(&Claim::Ran);
                let write = self.ledger.runs_of(call.writes[0].token).pop();
                self.get_behind(call, &key, write.map_or(0, |write| write.order)).await?;
            }
            Some(Err(error)) => call.claim_all(&Claim::of_error(&error)),
            None => {}
        }
        Ok(())
    }

    /// Another program writes keys. Once all has recovered, the client sees that within a moment.
    pub(super) async fn read_foreign_writes(&self) -> Verdict {
        let mut random = self.random(100);
        while self.now() < END {
            self.rest(&mut random, 3).await;
            let (key, written_at) = (Self::key(&mut random, "foreign"), self.now());
            let value = written_at.as_millis().to_string();
            self.run_on_primary(&key, &["SET", &key, &value]);
            sleep(self.stage.plan.latency + millis(1)).await;
            let read = self.get_behind(&mut self.begin("GET"), &key, 0).await?;
            let is_fresh = written_at < self.recovered_at() || read.as_ref() == Some(&value);
            ensure(is_fresh, "the cache misses an invalidation", || {
                format!("`{key}` became {value} at {written_at:?}, and GET then gave {read:?}")
            })?;
        }
        Ok(())
    }

    pub(super) async fn scan(&self) -> Verdict {
        let keys =
            (0..SCANNED_KEYS).map(|number| format!("{}still:{number}", TAGS[number % TAGS.len()]));
        let (keys, mut random) = (Vec::from_iter(keys), self.random(101));
        keys.iter().for_each(|key| drop(self.run_on_primary(key, &["SET", key, "1"])));
        let mut misses = Vec::new();
        while self.now() < END {
            self.rest(&mut random, 8).await;
            let (start, mut found) = (self.now(), BTreeSet::new());
            let mut scan = self.redis.scan::<String>().matching("*still:*").batch_size(6);
            let is_through = loop {
                match scan.next().await {
                    Some(Ok(key)) => _ = found.insert(key),
                    Some(Err(error)) => {
                        break self
                            .complain(&mut self.begin("SCAN"), start, &error)
                            .map(|()| false)?;
                    }
                    None => break true,
                }
                // A slow reader leaves time for a slot to move under it.
                if self.now() < super::CALM && random.u8(..4) == 0 {
                    let end = self.now() + millis(random.u64(..400));
                    self.pause(&mut random, end).await;
                }
            };
            let missed = keys.iter().filter(|key| is_through && !found.contains(*key));
            misses.extend(missed.map(|key| (start, self.now(), key)));
        }
        // None of the keys is written again, so one that is there now has been there throughout.
        let exists =
            |key: &str| self.run_on_primary(key, &["GET", key]).is_some_and(|it| !it.is_null());
        let miss = misses.iter().find(|(.., key)| exists(key) && !self.may_hide_keys());
        ensure(miss.is_none(), "a scan misses a key", || {
            format!("its start, end and key: {miss:?}")
        })
    }

    /// Whether the nodes themselves may have denied a key for a while.
    pub(super) fn may_hide_keys(&self) -> bool {
        use crate::simulation::mishap::Kind;
        self.stage.has_hidden_keys.get() || self.meets(|kind| kind == Kind::RestartEmpty)
    }
}
