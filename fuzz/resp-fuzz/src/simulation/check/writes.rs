//! The calls that write. Each notes what the client says of its writes, for the judge.

use fastrand::Rng;
use resp_client::{Script, Value, cmd};

use super::calls::{Call, Claim};
use super::{Check, TAGS, Verdict, ensure};
use crate::simulation::mishap::Kind;
use crate::simulation::{Topology, millis, pick};

static PUSH: Script = Script::new("return redis.call('RPUSH', KEYS[1], ARGV[1])");
/// Its error looks like a refusal that allows a retry.
static PUSH_AND_FAIL: Script = Script::new(
    "redis.call('RPUSH', KEYS[1], ARGV[1]) return redis.error_reply('TRYAGAIN in the script\\'s words')",
);

type Ended<T> = Option<resp_client::Result<T>>;

impl Call {
    /// For a call whose writes share one fate.
    fn claim<T>(&mut self, ended: &Ended<T>, success: impl FnOnce(&T) -> Claim) {
        match ended {
            Some(Ok(reply)) => self.claim_all(&success(reply)),
            Some(Err(error)) => self.claim_all(&Claim::of_error(error)),
            None => {}
        }
    }
}

fn gave_length(length: &u64) -> Claim {
    Claim::Gave(Value::Integer(length.cast_signed()))
}

impl Check<'_> {
    pub(super) async fn push(&self, call: &mut Call, random: &mut Rng) -> Verdict {
        let name = pick(random, &["list", "queue"]);
        self.push_to(call, &Self::key(random, name)).await.map(drop)
    }

    /// Says whether the write was acknowledged.
    async fn push_to(&self, call: &mut Call, key: &str) -> Verdict<bool> {
        let push = self.redis.rpush(key, self.token(call, key));
        let ended = self.finish(call, push).await?;
        call.claim(&ended, gave_length);
        Ok(matches!(ended, Some(Ok(_))))
    }

    pub(super) async fn script(&self, call: &mut Call, random: &mut Rng) -> Verdict {
        let (key, script) =
            (Self::key(random, "list"), pick(random, &[&PUSH, &PUSH, &PUSH_AND_FAIL]));
        let eval = self.redis.eval::<u64>(script, &key, self.token(call, &key));
        match self.finish(call, eval).await? {
            Some(Err(error)) if error.to_string().contains("script's") => {
                call.claim_all(&Claim::Ran)
            }
            ended => call.claim(&ended, gave_length),
        }
        Ok(())
    }

    pub(super) async fn mset(&self, call: &mut Call, random: &mut Rng) -> Verdict {
        let keys = TAGS.iter().filter(|_| random.bool()).map(|tag| format!("{tag}x"));
        let pairs = Vec::from_iter(
            keys.map(|key| (self.token(call, &key), key)).map(|(value, key)| (key, value)),
        );
        let ended = self.finish(call, self.redis.mset(pairs)).await?;
        call.claim(&ended, |()| Claim::Ran);
        Ok(())
    }

    pub(super) async fn pipeline(&self, call: &mut Call, random: &mut Rng) -> Verdict {
        let (tags, mut commands) = ([pick(random, &TAGS), pick(random, &TAGS)], Vec::new());
        // For each command, which of the call's writes are its own.
        let mut spans = Vec::new();
        for _ in 0..random.usize(2..=6) {
            let (tag, first) = (pick(random, &tags), call.writes.len());
            let [list, x, y] = ["list", "x", "y"].map(|name| format!("{tag}{name}"));
            commands.push(match random.u8(..6) {
                0 | 1 => cmd::rpush(&list, self.token(call, &list)).untyped(),
                2 => cmd::set(&y, self.token(call, &y)).untyped(),
                3 => cmd::mset([(&x, self.token(call, &x)), (&y, self.token(call, &y))]).untyped(),
                4 => cmd::eval::<u64>(&PUSH, &list, self.token(call, &list)).untyped(),
                _ => cmd::get::<Value>(&y).untyped(),
            });
            spans.push(first..call.writes.len());
        }
        let pipeline = self.redis.pipeline(commands);
        if random.bool() {
            let ended = self.finish(call, pipeline).await?;
            call.claim(&ended, |_| Claim::Ran);
            return Ok(());
        }
        let start = self.now();
        let results = match self.finish(call, pipeline.each()).await? {
            Some(Ok(results)) => results,
            ended => {
                call.claim(&ended, |_| Claim::Ran);
                return Ok(());
            }
        };
        for (result, span) in results.into_iter().zip(spans) {
            result.as_ref().err().map_or(Ok(()), |error| self.complain(call, start, error))?;
            let claim = result.map_or_else(|error| Claim::of_error(&error), Claim::Gave);
            call.writes[span].iter_mut().for_each(|write| write.claim = claim.clone());
        }
        Ok(())
    }

    pub(super) async fn transaction(&self, call: &mut Call, random: &mut Rng) -> Verdict {
        let tag = pick(random, &TAGS);
        let [list, x] = ["list", "x"].map(|name| format!("{tag}{name}"));
        let commands =
            (cmd::set(&x, self.token(call, &x)), cmd::rpush(&list, self.token(call, &list)));
        call.is_atomic = true;
        let ended = self.finish(call, self.redis.transaction(commands)).await?;
        call.claim(&ended, |_| Claim::Ran);
        if let Some(Ok(((), length))) = ended {
            call.writes[1].claim = gave_length(&length);
        }
        Ok(())
    }

    /// All attempts push one token, since at most one of them may take effect.
    pub(super) async fn watch(&self, call: &mut Call, random: &mut Rng) -> Verdict {
        let key = &Self::key(random, "list");
        let token = &self.token(call, key);
        call.limit = None;
        let watch = self.redis.watch(key, |transaction| async move {
            transaction.llen(key).await?;
            transaction.exec((cmd::rpush(key, token),)).await
        });
        let ended = self.finish(call, watch).await?;
        call.claim(&ended, |(length,)| gave_length(length));
        Ok(())
    }

    /// Its token is in the name of a second list, which does not exist.
    pub(super) async fn pop(&self, call: &mut Call, random: &mut Rng) -> Verdict {
        let (key, wait) = (Self::key(random, "queue"), millis(random.u64(1..300)));
        let marked = format!("{key}{}", self.token(call, &key));
        // The wait is for the server, and one timeout is for a free connection.
        call.limit = call.limit.map(|limit| limit + wait);
        let pop = self.redis.blpop::<Value, Value>([&key, &marked], wait);
        let ended = self.finish(call, pop).await?;
        call.claim(&ended, |popped| match popped.clone() {
            Some((key, element)) => Claim::Gave(Value::Array(vec![key, element])),
            None => Claim::NotRun,
        });
        Ok(())
    }

    pub(super) async fn push_and_wait(&self, call: &mut Call, random: &mut Rng) -> Verdict {
        let (key, wait) = (Self::key(random, "list"), millis(20));
        if !self.push_to(call, &key).await? {
            return Ok(());
        }
        call.limit = call.limit.map(|limit| limit + wait);
        let copies = self.finish(call, self.redis.wait(1, wait)).await?;
        // A cluster's replicas tell a stranger nothing, and after a failover no copy need be left.
        let can_tell =
            self.stage.plan.topology != Topology::Cluster && !self.meets(Kind::upsets_nodes);
        let Some(Ok(copies)) = copies.filter(|_| can_tell) else { return Ok(()) };
        let token = call.writes[0].token.to_string();
        let replies = self
            .stage
            .network
            .nodes
            .iter()
            .map(|node| node.run(["LPOS", &key, &token, "RANK", "-1"]));
        let holders = replies.flatten().filter(|place| !place.is_null()).count();
        ensure(holders > copies as usize, "WAIT counts a replica that lacks the write", || {
            format!("{call}. It gave {copies}, and {holders} nodes have the write")
        })
    }
}
