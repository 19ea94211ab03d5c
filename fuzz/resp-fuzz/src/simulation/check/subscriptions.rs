//! Subscriptions: each message comes once, or a gap stands in its place.

use std::time::Duration;

use futures_util::future::try_join;
use resp_client::Subscription;
use resp_server_mini::Compat;
use tokio::time::sleep;

use super::{Check, END, TAGS, Verdict, ensure};
use crate::simulation::mishap::Kind;
use crate::simulation::outcome::Violation;
use crate::simulation::{Topology, millis};

/// What a subscription has yielded, and when: a message's number, or `None` for a gap.
type Heard = Vec<(Duration, Option<usize>)>;

impl Check<'_> {
    pub(super) async fn hear_channel(&self) -> Verdict {
        let publish = |text: &str| self.run_on_primary("", &["PUBLISH", "news", text]).is_some();
        self.hear("news", async || self.redis.subscribe("news").await, publish).await
    }

    pub(super) async fn hear_shard_channel(&self) -> Verdict {
        if self.stage.plan.compat == Compat::Redis6_2 {
            return Ok(());
        }
        let name = "{a}news";
        let publish = |text: &str| self.run_on_primary(name, &["SPUBLISH", name, text]).is_some();
        self.hear(name, async || self.redis.ssubscribe(name).await, publish).await
    }

    pub(super) async fn hear_keyspace(&self) -> Verdict {
        let name = "__keyevent@0__:hset";
        let publish = |text: &str| {
            let key = format!("{}event {text}", TAGS[text.len() % TAGS.len()]);
            self.run_on_primary(&key, &["HSET", &key, "a", "b"]).is_some()
                && self.run_on_primary(&key, &["DEL", &key]).is_some()
        };
        self.hear(name, async || self.redis.psubscribe(name).await, publish).await
    }

    async fn hear(
        &self,
        name: &str,
        subscribe: impl AsyncFn() -> resp_client::Result<Subscription>,
        publish: impl Fn(&str) -> bool,
    ) -> Verdict {
        let mut subscription = loop {
            if let Some(Ok(subscription)) =
                self.finish(&mut self.begin("A subscription"), subscribe()).await?
            {
                break subscription;
            }
            sleep(millis(100)).await;
        };
        let send = async {
            let (mut random, mut sent) = (self.random(name.len() as u64 + 300), Vec::new());
            while self.now() < END {
                // Its length picks the slot of a keyspace event.
                let text = format!("{:01$}", sent.len(), random.usize(4..8));
                sent.push(publish(&text).then(|| self.now()));
                self.rest(&mut random, 3).await;
            }
            Ok(sent)
        };
        let listen = async {
            let mut heard = Heard::new();
            while let Some(item) = self.before_the_last(subscription.next()).await {
                let item = item.ok_or_else(|| Violation::new("a subscription ends", name))?;
                self.stage.trace.detail(item.is_ok(), || format!("`{name}` yields {item:?}"));
                let text = item.ok().and_then(|message| message.parse::<String>().ok());
                heard.push((self.now(), text.and_then(|it| it.rsplit(' ').next()?.parse().ok())));
            }
            Ok(heard)
        };
        let (sent, heard) = try_join(send, listen).await?;
        self.judge_messages(name, &sent, &heard)
    }

    fn judge_messages(&self, name: &str, sent: &[Option<Duration>], heard: &Heard) -> Verdict {
        // The nodes themselves lose and delay messages then, and tell nobody.
        let is_lossy = self.meets(|kind| matches!(kind, Kind::Partition | Kind::HoldReplication));
        // Behind a host name, a subscriber can be left on a replica, whose primary may lose a write.
        let is_lossy = is_lossy
            || (self.stage.plan.topology == Topology::Replicated
                && self.meets(|kind| kind == Kind::FailOver)
                && self.meets(|kind| kind != Kind::FailOver && kind.upsets_nodes()));
        // A former primary that catches up announces writes that its heir has announced already.
        let may_replay = name.starts_with("__key") && self.meets(Kind::upsets_nodes);
        for (number, sent_at) in sent.iter().enumerate() {
            let Some(sent_at) = *sent_at else { continue };
            let story = || format!("Message {number} of `{name}` was sent at {sent_at:?}");
            let copies = heard.iter().filter(|(_, it)| *it == Some(number)).count();
            let is_repeated = heard
                .split(|(_, it)| it.is_none() && may_replay)
                .any(|stretch| stretch.iter().filter(|(_, it)| *it == Some(number)).count() > 1);
            ensure(!is_repeated, "a message comes twice", story)?;
            ensure(
                copies > 0 || sent_at < self.recovered_at(),
                "a subscription does not recover",
                story,
            )?;
            let has_gap = heard.iter().any(|(time, it)| it.is_none() && *time >= sent_at);
            ensure(copies > 0 || has_gap || is_lossy, "a message is missed without a gap", story)?;
        }
        Ok(())
    }
}
