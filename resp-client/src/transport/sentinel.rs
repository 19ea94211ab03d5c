//! Finding a service's servers through its sentinels, by Redis's guidelines for Sentinel clients.
//!
//! Every new link starts with a question to a sentinel and ends with `ROLE`. An answer that has been
//! checked in this way becomes the [`View`], and links that do not fit the view are cut. Listening
//! to the sentinels' events only makes the question come sooner.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use resp_codec::{Frame, Protocol};
use tokio::sync::watch;

use super::{Address, Link};
use crate::race::{Boxed, first_success, unless};
use crate::reply::Reply;
use crate::settings::Settings;
use crate::{Error, ErrorKind, Outcome, Result, clock};

/// How often the view is checked while events are being heard, and while they are not.
const CALM_CHECKS: Duration = Duration::from_secs(10);
const DEAF_CHECKS: Duration = Duration::from_millis(500);
/// Events come in bursts, and one check serves them all.
const SETTLING: Duration = Duration::from_millis(50);
/// The sentinel that leads a failover announces the promotion long before the switch.
const EVENTS: [&str; 6] =
    ["+switch-master", "+promoted-slave", "+slave", "+sdown", "-sdown", "+sentinel"];

pub(crate) struct Sentinels {
    service: String,
    seeds: Vec<Address>,
    /// The seeds and the sentinels that were last reported. The last one to answer is first.
    known: Mutex<Vec<Address>>,
    /// For links to sentinels.
    settings: Settings,
    view: watch::Sender<View>,
}

#[derive(Clone, Default, PartialEq)]
struct View {
    primary: Option<Address>,
    /// Those in good health, sorted, if reads go to them.
    replicas: Vec<Address>,
}

/// Why a sentinel was of no use, from the least telling reason to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Unreachable,
    UnknownService,
    Refused,
    Server,
}

impl Sentinels {
    pub(crate) fn new(seeds: Vec<Address>, service: String, settings: &Settings) -> Arc<Self> {
        let settings = Settings {
            login: settings.sentinel_login.clone(),
            database: 0,
            // In which a subscription is confirmed by an ordinary reply.
            protocol: Protocol::Resp2,
            counters: Arc::default(),
            ..settings.for_side_links()
        };
        let (known, view) = (Mutex::new(seeds.clone()), watch::Sender::default());
        Arc::new(Self { service, seeds, known, settings, view })
    }

    pub(super) async fn dial_primary(&self, settings: &Settings) -> Result<Link> {
        let (view, link) = loop {
            // The old primary may take the whole of `connect_timeout` to stay silent.
            let replaced = self.next_primary();
            let found = self.search(|primary, _| Box::pin(dial_as("master", primary, settings)));
            if let Some(found) = unless(replaced, found).await {
                break found?;
            }
        };
        self.adopt(&view);
        Ok(link.until(self.when(move |now| now.primary != view.primary)))
    }

    pub(super) async fn dial_replica(&self, settings: &Settings) -> Result<Link> {
        let (view, link) = self
            .search(|primary, mut replicas| {
                fastrand::shuffle(&mut replicas);
                let dial = |it| Box::pin(dial_as("slave", it, settings)) as Boxed<'_, _>;
                Box::pin(async move {
                    match first_success(replicas.into_iter().map(dial).collect()).await {
                        Ok(link) => Ok(link),
                        Err(_) => dial_as("master", primary, settings).await,
                    }
                })
            })
            .await?;
        let adopted = self.view.borrow().clone();
        Ok(link.until(self.when(move |now| *now != view && *now != adopted)))
    }

    /// Keeps the view up to date, for ever.
    pub(crate) async fn follow(self: Arc<Self>, settings: Settings) {
        loop {
            let first = self.known()[0].clone();
            let events = clock::until(Instant::now() + DEAF_CHECKS, self.listen(&first)).await;
            let checked = self.check(&settings).await;
            if let Err(error) = &checked {
                tracing::debug!(%error, "cannot check the primary");
            }
            let seen = self.view.borrow().clone();
            let changed = self.when(move |now| *now != seen);
            match events {
                Some(Ok(mut events)) if checked.is_ok() && self.known()[0] == first => {
                    let news = unless(changed, events.receive());
                    clock::until(Instant::now() + CALM_CHECKS, news).await;
                }
                _ => drop(clock::until(Instant::now() + DEAF_CHECKS, changed).await),
            }
            clock::sleep(SETTLING).await;
        }
    }

    async fn listen(&self, sentinel: &Address) -> Result<Link> {
        let mut link = sentinel.dial(&self.settings).await?;
        link.ask(("SUBSCRIBE", EVENTS)).await?;
        for _ in 1..EVENTS.len() {
            link.receive().await?;
        }
        Ok(link)
    }

    async fn check(&self, settings: &Settings) -> Result<()> {
        let before = self.view.borrow().primary.clone();
        let (view, ()) = self
            .search(|primary, _| {
                let is_new = before.as_ref() != Some(&primary);
                Box::pin(async move {
                    if is_new {
                        dial_as("master", primary, settings).await.map(drop)
                    } else {
                        Ok(())
                    }
                })
            })
            .await?;
        // An answer that was not checked must not undo what a new link has found meanwhile.
        if self.view.borrow().primary == before {
            self.adopt(&view);
        }
        Ok(())
    }

    /// Asks one sentinel after another, until `confirm` succeeds with the servers that one names.
    async fn search<'a, T: Send>(
        &self,
        confirm: impl Fn(Address, Vec<Address>) -> Boxed<'a, Result<T>> + Sync,
    ) -> Result<(View, T)> {
        let confirm = &confirm;
        let attempt = |sentinel: Address| -> Boxed<'_, _> {
            Box::pin(async move {
                let survey =
                    sentinel.answer_by(patience(&self.settings), self.survey(&sentinel)).await;
                let (primary, replicas, peers) =
                    survey.map_err(sentinel_fault)?.ok_or_else(|| self.unknown_service())?;
                let confirmed = confirm(primary.clone(), replicas.clone()).await;
                let confirmed = confirmed.map_err(|error| (Fault::Server, error))?;
                self.remember(sentinel, peers);
                Ok((View { primary: Some(primary), replicas }, confirmed))
            })
        };
        let known = self.known().clone();
        first_success(known.into_iter().map(attempt).collect()).await.map_err(|faults| {
            let gravest = faults.into_iter().max_by_key(|(fault, _)| *fault);
            gravest.unwrap_or_else(|| self.unknown_service()).1.with_outcome(Outcome::NotSent)
        })
    }

    /// The primary, its replicas and the other sentinels, if this one knows the service.
    async fn survey(
        &self,
        sentinel: &Address,
    ) -> Result<Option<(Address, Vec<Address>, Vec<Address>)>> {
        let mut link = sentinel.dial(&self.settings).await?;
        let reply = link.ask(("SENTINEL", "GET-MASTER-ADDR-BY-NAME", &self.service)).await?;
        let Some((host, port)) = Reply::new(&reply).parse()? else { return Ok(None) };
        let replicas = match self.settings.replica_reads {
            true => self.list(&mut link, "REPLICAS").await?,
            false => Vec::new(),
        };
        // A user may be allowed no more than the first question.
        let peers = self.list(&mut link, "SENTINELS").await.unwrap_or_default();
        Ok(Some((Address::Tcp { host, port }, replicas, peers)))
    }

    /// The instances of a kind that are in good health.
    async fn list(&self, link: &mut Link, kind: &str) -> Result<Vec<Address>> {
        let reply = link.ask(("SENTINEL", kind, &self.service)).await?;
        let instances: Vec<_> = Reply::new(&reply).parse()?;
        let mut healthy: Vec<_> = instances.iter().filter_map(if_healthy).collect();
        healthy.sort();
        Ok(healthy)
    }

    fn remember(&self, sentinel: Address, peers: Vec<Address>) {
        let mut known = vec![sentinel];
        for address in self.seeds.iter().cloned().chain(peers) {
            if !known.contains(&address) {
                known.push(address);
            }
        }
        *self.known() = known;
    }

    fn adopt(&self, view: &View) {
        let old = self.view.send_replace(view.clone());
        if let Some(primary) = view.primary.as_ref().filter(|_| old.primary != view.primary) {
            tracing::info!(service = self.service, %primary, "found the primary");
        }
    }

    /// Ends when another primary has been found.
    pub(super) fn next_primary(&self) -> impl Future<Output = ()> + use<> {
        let before = self.view.borrow().primary.clone();
        self.when(move |now| now.primary != before)
    }

    /// Ends when the view is as `wanted`.
    fn when<F: Fn(&View) -> bool + Send>(&self, wanted: F) -> impl Future<Output = ()> + use<F> {
        let mut view = self.view.subscribe();
        async move { drop(view.wait_for(wanted).await) }
    }

    fn unknown_service(&self) -> (Fault, Error) {
        let text = format!("no sentinel knows the service `{}`", self.service);
        (Fault::UnknownService, Error::new(ErrorKind::Connection, text))
    }

    fn known(&self) -> MutexGuard<'_, Vec<Address>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Display for Sentinels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the service `{}`", self.service)
    }
}

/// Reads an entry of `SENTINEL REPLICAS` or `SENTINEL SENTINELS`.
fn if_healthy(instance: &HashMap<String, String>) -> Option<Address> {
    let field = |name| instance.get(name).map(String::as_str);
    let is_down = field("flags")?.split(',').any(|flag| matches!(flag, "s_down" | "disconnected"));
    let address = Address::Tcp { host: field("ip")?.into(), port: field("port")?.parse().ok()? };
    (!is_down && matches!(field("master-link-status"), None | Some("ok"))).then_some(address)
}

/// Connects, and makes sure of the server's role, since a sentinel may be behind the times.
async fn dial_as(role: &str, address: Address, settings: &Settings) -> Result<Link> {
    let mut link = address.dial(settings).await?;
    let reply = address.answer_by(patience(settings), link.ask("ROLE")).await?;
    let actual = reply.frame().elements().and_then(|mut parts| parts.next());
    match actual.and_then(Frame::as_str).unwrap_or("unknown") {
        actual if actual == role => Ok(link),
        actual => Err(Error::new(
            ErrorKind::Connection,
            format_args!("a sentinel gave {address} as a {role}, but its role is {actual}"),
        )),
    }
}

fn patience(settings: &Settings) -> Instant {
    clock::after(Instant::now(), settings.connect_timeout)
}

fn sentinel_fault(error: Error) -> (Fault, Error) {
    let (fault, what) = match error.kind() {
        ErrorKind::Connection => (Fault::Unreachable, "no sentinel can be reached"),
        _ => (Fault::Refused, "a sentinel refused"),
    };
    (fault, Error::caused(ErrorKind::Connection, what, error))
}
