//! Whatever a cluster's nodes or the sentinels say of themselves, every call ends by its deadline,
//! the client does not dial or ask without a pause, and `close` leaves nothing behind.
//!
//! The input is a byte that picks the settings, and then replies. All addresses lead to one mock in
//! memory, so the client dials nothing real.

mod mock;
mod replies;

use std::future::ready;
use std::net::Ipv4Addr;
use std::time::Duration;

use resp_client::{Client, Environment, Protocol, Result, TokioClock, Value, cmd};
use tokio::runtime::{Builder, Handle};
use tokio::time::{sleep, timeout};

use self::mock::Mock;
pub(crate) use self::replies::generate;

const TIMEOUT: Duration = Duration::from_millis(500);
/// A timer fires at the next whole millisecond.
const OVERDUE: Duration = Duration::from_millis(502);
/// A scan can be kept going for ever by cursors that never reach 0.
const SCAN_STEPS: usize = 8;

pub(crate) fn believe(input: &[u8]) {
    let Some((&mode, replies)) = input.split_first() else { return };
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.expect("it needs no I/O").block_on(async {
        let mock = Mock::new(replies);
        let client = client(mode, mock.clone());
        Box::pin(use_all_routes(&client)).await;
        timeout(OVERDUE, client.close()).await.expect("close hangs");
        sleep(TIMEOUT).await;
        assert_eq!(Handle::current().metrics().num_alive_tasks(), 0, "tasks are left");
        mock.check();
    });
}

fn client(mode: u8, mock: Mock) -> Client {
    let is_set = |bit: u8| mode >> bit & 1 == 1;
    let environment = Environment::new()
        .lookup(|_, port| ready(Ok(vec![(Ipv4Addr::LOCALHOST, port).into()])))
        .dial(move |_| ready(Ok(mock.accept())))
        .clock(TokioClock)
        .seed(mode.into());
    let url = if is_set(0) { "redis+sentinel://a:1,b:2/service" } else { "redis+cluster://a:1" };
    let builder = Client::builder(url).environment(environment).timeout(TIMEOUT);
    let builder = builder.protocol(if is_set(1) { Protocol::Resp2 } else { Protocol::Resp3 });
    let builder = if is_set(2) { builder.read_from_replicas() } else { builder };
    builder.connect_lazily().expect("valid settings")
}

async fn use_all_routes(client: &Client) {
    in_time("GET", client.get::<Value>("a")).await;
    in_time("MGET", client.mget::<Vec<Value>>(["a", "b", "c"])).await;
    in_time("a pipeline", client.pipeline(["a", "b", "a"].map(cmd::incr))).await;
    in_time("a transaction", client.transaction([cmd::incr("c")])).await;
    in_time("DBSIZE", client.dbsize()).await;
    let mut cursor = 0;
    for _ in 0..SCAN_STEPS {
        let page = in_time("SCAN", client.scan_page::<Vec<Value>>(cursor)).await;
        let Some((next @ 1.., _)) = page else { break };
        cursor = next;
    }
}

async fn in_time<T>(name: &str, call: impl IntoFuture<Output = Result<T>>) -> Option<T> {
    timeout(OVERDUE, call).await.unwrap_or_else(|_| panic!("{name} outlasts its deadline")).ok()
}
