//! Serves from one server, whose replies meet surprises.

use anyhow::{Context, Result};
use resp_fuzz::{Event, Serve, Surprise, Target};
use resp_server_mini::Server;
use serde_json::{Map, json};

use super::{Ending, Log, Place, Totals};
use crate::arguments::ServeArgs;

pub(super) fn serve(
    args: &ServeArgs,
    seed: u64,
    log: Log,
    client: impl FnOnce(&Place) -> Result<Ending>,
) -> Result<(Ending, Totals)> {
    let surprises = args.surprises.iter().map(|name| named(name)).collect::<Result<Vec<_>>>()?;
    let built_in;
    let upstream: Target = if let Some(url) = &args.upstream {
        url.parse()?
    } else {
        built_in =
            Server::builder().seed(seed).start().context("cannot start the built-in server")?;
        built_in.addr().into()
    };
    let serve = Serve::new(upstream).port(args.port).allow_data(args.flush);
    let serve = serve.seed(seed).rate(args.rate).surprises(surprises.concat());
    let serving = serve.start(move |event| log_event(event, log))?;
    let address = serving.addr().to_string();
    let ending = client(&Place { url: serving.url(), address, service: None })?;

    let summary = serving.summary();
    let sprung = Map::from_iter(summary.surprises().map(|(it, n)| (it.to_string(), n.into())));
    // A rate of 0 asks for a run without any.
    let untested = (sprung.is_empty() && args.rate > 0.0)
        .then_some("no reply met a surprise; raise --rate, or choose others with --surprises");
    let (connections, replies) = (summary.connections(), summary.replies());
    let json = json!({ "connections": connections, "replies": replies, "surprises": sprung });
    Ok((ending, Totals { text: summary.to_string(), json, was_used: replies > 0, untested }))
}

fn named(name: &str) -> Result<Vec<Surprise>> {
    Ok(match name.trim().to_lowercase().as_str() {
        "all" => Surprise::all().collect(),
        "legal" => Surprise::all().filter(|surprise| surprise.is_legal()).collect(),
        "illegal" => Surprise::all().filter(|surprise| !surprise.is_legal()).collect(),
        _ => vec![name.parse()?],
    })
}

fn log_event(event: &Event, log: Log) {
    let object = json!({
        "connection": event.connection(),
        "reply": event.reply(),
        "command": event.command(),
        "surprise": event.surprise().to_string(),
        "legal": event.surprise().is_legal(),
        "detail": event.detail(),
    });
    log.line(&event.to_string(), &object);
}
