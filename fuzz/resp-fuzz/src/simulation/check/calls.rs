//! Making calls, and judging each by its deadline and by what became of its writes.

use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use futures_util::TryStreamExt;
use futures_util::stream::FuturesUnordered;
use resp_client::{ErrorKind, Outcome, Value};
use tokio::time::timeout;

use super::ledger::Token;
use super::{Check, END, Verdict, ensure};
use crate::simulation::mishap::Kind;
use crate::simulation::{millis, pick};

/// How many kinds of call there are.
pub(super) const KINDS: u32 = 14;
/// The fewest that a run makes.
const CALLS: u64 = 1000;
/// The kind that is many calls at once, and their largest number.
const CROWD: (u32, u32) = (13, 48);
/// A timer fires at the next whole millisecond.
const TIMER_SLACK: Duration = Duration::from_millis(2);

/// One call, with the writes that it was to make.
pub(super) struct Call {
    name: &'static str,
    pub(super) start: Duration,
    end: Duration,
    /// How long it may take. `None` for one that is made of several calls.
    pub(super) limit: Option<Duration>,
    /// After how long its future is dropped.
    patience: Option<Duration>,
    pub(super) writes: Vec<Write>,
    pub(super) is_atomic: bool,
    /// Whether it has at most one key, so that a moving slot is no reason for it to fail.
    has_one_key: bool,
    /// What it told its caller, if that was no success.
    complaint: Option<String>,
}

pub(super) struct Write {
    pub(super) token: Token,
    pub(super) key: String,
    /// What the client has said of it.
    pub(super) claim: Claim,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Claim {
    Unknown,
    NotRun,
    Ran,
    Gave(Value),
}

impl Claim {
    pub(super) fn of_error(error: &resp_client::Error) -> Self {
        match error.outcome() {
            Outcome::NotSent | Outcome::Refused => Self::NotRun,
            _ => Self::Unknown,
        }
    }
}

impl Check<'_> {
    /// Makes calls one after another, in bursts.
    pub(super) async fn make_calls(&self, caller: u64) -> Verdict {
        let mut random = self.random(caller);
        let mut left_out = 0;
        while self.now() < END || self.stage.trace.calls() + left_out < CALLS {
            if self.now() < END && random.u8(..4) == 0 {
                self.rest(&mut random, 4).await;
            }
            let kind = if self.now() < END { random.u32(..KINDS) } else { CROWD.0 };
            let mut random = random.fork();
            match kind {
                _ if !self.does(kind) => left_out += 1,
                _ if kind == CROWD.0 => self.make_crowd(&mut random).await?,
                _ => self.make_call(kind, &mut random).await?,
            }
        }
        Ok(())
    }

    /// Plain commands that are all under way together, so that a mishap meets a long queue.
    async fn make_crowd(&self, random: &mut Rng) -> Verdict {
        let calls = (0..random.u32(..=CROWD.1)).map(|_| {
            let (kind, mut random) = (pick(random, &[0, 0, 1, 4]), random.fork());
            async move { self.make_call(kind, &mut random).await }
        });
        FuturesUnordered::from_iter(calls).try_collect().await
    }

    async fn make_call(&self, kind: u32, random: &mut Rng) -> Verdict {
        let is_impatient = random.u8(..8) == 0;
        let longest = pick(random, &[2 * self.stage.plan.latency.as_millis() as u64, 2000]);
        let patience = is_impatient.then(|| millis(random.u64(..=longest)));
        let call = &mut Call { patience, has_one_key: matches!(kind, 0..=5 | 9), ..self.begin("") };
        call.name = match kind {
            0 => self.echo(call).await.map(|()| "ECHO"),
            1 | 2 => self.get(call, random).await.map(|()| "GET"),
            3 => self.set_and_get(call, random).await.map(|()| "SET"),
            4 => self.push(call, random).await.map(|()| "RPUSH"),
            5 => self.script(call, random).await.map(|()| "a script"),
            6 | 7 => self.pipeline(call, random).await.map(|()| "a pipeline"),
            8 => self.transaction(call, random).await.map(|()| "a transaction"),
            9 => self.watch(call, random).await.map(|()| "a watch"),
            10 => self.pop(call, random).await.map(|()| "BLPOP"),
            11 => self.mset(call, random).await.map(|()| "MSET"),
            _ => self.push_and_wait(call, random).await.map(|()| "RPUSH and WAIT"),
        }?;
        self.calls.borrow_mut().push(std::mem::replace(call, self.begin("")));
        Ok(())
    }

    pub(super) fn begin(&self, name: &'static str) -> Call {
        let (start, limit) = (self.now(), Some(self.stage.plan.client.timeout));
        let (patience, writes, is_atomic, has_one_key, complaint) = Default::default();
        Call { name, start, end: start, limit, patience, writes, is_atomic, has_one_key, complaint }
    }

    /// Adds a write to a call, and gives the text of its token.
    pub(super) fn token(&self, call: &mut Call, key: &str) -> String {
        let token = Token(self.tokens.replace(self.tokens.get() + 1));
        call.writes.push(Write { token, key: key.into(), claim: Claim::Unknown });
        token.to_string()
    }

    /// Awaits one call of the client's, and holds it to its deadline. `None` if it was dropped.
    pub(super) async fn finish<T>(
        &self,
        call: &mut Call,
        future: impl IntoFuture<Output = resp_client::Result<T>>,
    ) -> Verdict<Option<resp_client::Result<T>>> {
        let start = self.now();
        let overdue = call.limit.unwrap_or(END) + TIMER_SLACK;
        let patience = call.patience.filter(|patience| *patience < overdue);
        let result = timeout(patience.unwrap_or(overdue), future).await.ok();
        call.end = self.now();
        self.stage.trace.count(|summary| &mut summary.calls);
        ensure(result.is_some() || patience.is_some(), "a call outlasts its deadline", || {
            format!("It began at {start:?}, and had {:?}. {call}", call.limit)
        })?;
        match &result {
            None => call.complaint = Some("its future was dropped".into()),
            Some(Err(error)) => self.complain(call, start, error)?,
            Some(Ok(_)) => {}
        }
        Ok(result)
    }

    pub(super) fn complain(
        &self,
        call: &mut Call,
        start: Duration,
        error: &resp_client::Error,
    ) -> Verdict {
        call.complaint = Some(format!("{:?}: {error}", error.outcome()));
        self.stage.trace.detail(error.outcome() as u8, || call.to_string());
        let is_expected =
            error.code() == Some("TRYAGAIN") && error.to_string().contains("script's");
        let is_harmless =
            |kind| matches!(kind, Kind::MoveSlot | Kind::FlushScripts | Kind::HoldReplication);
        let mut so_far = self.stage.plan.mishaps.iter().filter(|mishap| mishap.start <= self.now());
        let has_cause = !call.has_one_key
            || error.kind() == ErrorKind::Conflict
            || so_far.any(|mishap| !is_harmless(mishap.kind));
        ensure(has_cause || is_expected, "a call fails for no reason", || call.to_string())?;
        ensure(start < self.recovered_at() || is_expected, "calls do not recover", || {
            call.to_string()
        })
    }
}

impl Call {
    pub(super) fn claim_all(&mut self, claim: &Claim) {
        self.writes.iter_mut().for_each(|write| write.claim = claim.clone());
    }

    pub(super) fn judge(&self, check: &Check<'_>) -> Verdict {
        let runs = Vec::from_iter(self.writes.iter().map(|it| check.ledger.runs_of(it.token)));
        let story = || {
            let line = |(Write { token, key, claim }, runs): (&Write, _)| {
                format!("\n  {token} to `{key}`: the client says {claim:?}, and it ran {runs:?}")
            };
            format!("{self}{}", String::from_iter(self.writes.iter().zip(&runs).map(line)))
        };
        for (place, (write, own)) in self.writes.iter().zip(&runs).enumerate() {
            ensure(own.len() <= 1, "a write runs twice", story)?;
            let is_true = match &write.claim {
                Claim::Unknown => true,
                Claim::NotRun => own.is_empty(),
                Claim::Ran | Claim::Gave(_) => own.len() == 1,
            };
            ensure(is_true, "an outcome is untrue", story)?;
            if let Claim::Gave(reply) = &write.claim {
                ensure(own[0].reply == *reply, "a caller gets another's reply", story)?;
            }
            let earlier =
                self.writes.iter().zip(&runs).take(place).filter(|it| it.0.key == write.key);
            let last_earlier = earlier.flat_map(|(_, runs)| runs).map(|run| run.order).max();
            let is_in_order = own.iter().all(|run| Some(run.order) > last_earlier);
            ensure(is_in_order, "writes to one key change their order", story)?;
        }
        let is_whole = runs.iter().all(|own| own.len() == runs[0].len());
        ensure(!self.is_atomic || is_whole, "a transaction runs in part", story)
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.name.is_empty() { "The call" } else { self.name };
        let told = self.complaint.as_deref().unwrap_or("success");
        write!(f, "{name} from {:?} to {:?} ended with {told}", self.start, self.end)?;
        self.writes.first().map_or(Ok(()), |write| write!(f, " (first write {})", write.token))
    }
}
