//! A small web service with its tests: a link shortener on axum.
//!
//! `cargo run --example service` serves on a free port of loopback, with the embedded server or the
//! one at `REDIS_URL`. `cargo test --example service` runs the tests below, which need no Redis.

use std::error::Error;
use std::time::Duration;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, put};
use resp_client::patterns::{RateLimiter, Verdict};
use resp_client::{Client, cmd};
use resp_server_mini::Server;

const LINK_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// The client is the whole state: its clones share their connections.
fn app(redis: Client) -> Router {
    Router::new()
        .route("/links/{name}", put(shorten).get(follow))
        .route("/ready", get(ready))
        .with_state(redis)
}

async fn shorten(
    State(redis): State<Client>,
    Path(name): Path<String>,
    target: String,
) -> Result<Response, Unavailable> {
    if !target.starts_with("https://") || !target.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok((StatusCode::BAD_REQUEST, "give an https:// URL").into_response());
    }
    let limiter = RateLimiter::new(&redis, 10, Duration::from_secs(60));
    if let Verdict::Denied { retry_after } = limiter.check("new-links").await? {
        let seconds = retry_after.as_secs_f64().ceil().to_string();
        return Ok(
            (StatusCode::TOO_MANY_REQUESTS, [(header::RETRY_AFTER, seconds)]).into_response()
        );
    }
    let is_new = redis.set(format!("link:{name}"), target).nx().ttl(LINK_LIFETIME).await?;
    Ok(if is_new { StatusCode::CREATED } else { StatusCode::CONFLICT }.into_response())
}

async fn follow(
    State(redis): State<Client>,
    Path(name): Path<String>,
) -> Result<Response, Unavailable> {
    let steps = (cmd::get::<Option<String>>(format!("link:{name}")), cmd::incr("lookups"));
    Ok(match redis.pipeline(steps).await? {
        (Some(target), _) => Redirect::temporary(&target).into_response(),
        (None, _) => StatusCode::NOT_FOUND.into_response(),
    })
}

async fn ready(State(redis): State<Client>) -> StatusCode {
    match redis.state() {
        resp_client::State::Connected => StatusCode::OK,
        _ => StatusCode::SERVICE_UNAVAILABLE,
    }
}

struct Unavailable(resp_client::Error);

impl From<resp_client::Error> for Unavailable {
    fn from(error: resp_client::Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Unavailable {
    fn into_response(self) -> Response {
        eprintln!("{}", self.0);
        StatusCode::SERVICE_UNAVAILABLE.into_response()
    }
}

/// A web request should fail at once while Redis is down, and not pile up behind it.
async fn connect(url: &str) -> resp_client::Result<Client> {
    Client::builder(url).fail_fast().connect().await
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let embedded = Server::start()?;
    let redis = connect(&std::env::var("REDIS_URL").unwrap_or_else(|_| embedded.url())).await?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("curl -X PUT -d https://example.com http://{}/links/home", listener.local_addr()?);
    Ok(axum::serve(listener, app(redis)).await?)
}

#[cfg(test)]
mod tests {
    use axum::http::Request;
    use tower::ServiceExt;

    use super::*;

    async fn start() -> (Server, Router) {
        let server = Server::start().unwrap();
        server.clock().freeze();
        let redis = connect(&server.url()).await.unwrap();
        (server, app(redis))
    }

    async fn send(app: &Router, method: &str, path: &str) -> Response {
        let request = Request::builder().method(method).uri(path);
        app.clone().oneshot(request.body("https://example.com".to_owned()).unwrap()).await.unwrap()
    }

    #[tokio::test]
    async fn a_link_is_taken_once_and_works_for_a_day() {
        let (server, app) = start().await;
        assert_eq!(send(&app, "PUT", "/links/a").await.status(), 201);
        assert_eq!(send(&app, "PUT", "/links/a").await.status(), 409);
        assert_eq!(
            send(&app, "GET", "/links/a").await.headers()["location"],
            "https://example.com"
        );
        server.clock().advance(LINK_LIFETIME + Duration::from_secs(1));
        assert_eq!(send(&app, "GET", "/links/a").await.status(), 404);
    }

    #[tokio::test]
    async fn the_eleventh_link_in_a_minute_is_told_when_to_retry() {
        let (server, app) = start().await;
        for name in 0..10 {
            assert_eq!(send(&app, "PUT", &format!("/links/{name}")).await.status(), 201);
        }
        server.clock().advance(Duration::from_secs(45));
        assert_eq!(send(&app, "PUT", "/links/late").await.headers()["retry-after"], "15");
    }

    #[tokio::test]
    async fn while_redis_is_down_the_service_says_so() {
        let (server, app) = start().await;
        assert_eq!(send(&app, "GET", "/ready").await.status(), 200);
        server.stop().unwrap();
        assert_eq!(send(&app, "GET", "/links/a").await.status(), 503);
        assert_eq!(send(&app, "GET", "/ready").await.status(), 503);
    }
}
