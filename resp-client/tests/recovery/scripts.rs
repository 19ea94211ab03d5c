//! Telling a script's own error from the server's refusal to run it.

use real_servers::Kind;
use resp_client::{Client, Script, cmd};
use resp_server_mini::{Fault, Server};

use crate::proxy::Proxy;
use crate::waiting::soon;
use crate::{connect, demote, each_server};

static INCR: Script = Script::new("return redis.call('INCR', KEYS[1])");

/// Errors that start like a refusal. The last two are the server's, word for word.
const LOOKALIKES: [&str; 6] = [
    "READONLY account",
    "LOADING the truck",
    "MASTERDOWN for lunch",
    "BUSY today",
    "LOADING Redis is loading the dataset in memory",
    "READONLY You can't write against a read only replica.",
];

fn count_and_fail(error: &str) -> Script {
    Script::from(format!("redis.call('INCR', KEYS[1]) return redis.error_reply(\"{error}\")"))
}

#[tokio::test]
async fn a_script_whose_error_looks_like_a_refusal_runs_once() {
    for server in each_server() {
        let redis = Client::connect(server.url()).await.unwrap();
        for text in LOOKALIKES {
            let error = redis.eval::<()>(&count_and_fail(text), text, ()).await.unwrap_err();
            assert_eq!(redis.get::<u32>(text).await.unwrap(), 1, "{text}");
            assert_eq!(error.server_message(), Some(text));
        }
        assert_eq!(redis.stats().disconnections, 0);
    }
}

#[tokio::test]
async fn a_pipeline_whose_script_fails_like_a_refusal_runs_once() {
    for server in each_server() {
        let redis = Client::connect(server.url()).await.unwrap();
        for text in LOOKALIKES {
            let script = count_and_fail(text);
            let batch = (cmd::exists(text), cmd::eval::<()>(&script, text, ()));
            let error = redis.pipeline(batch).await.unwrap_err();
            assert_eq!(redis.get::<u32>(text).await.unwrap(), 1, "{text}");
            assert_eq!(error.server_message(), Some(text));
        }
    }
}

#[tokio::test]
async fn a_function_or_a_script_of_unknown_source_that_fails_like_a_refusal_runs_once() {
    let Some(server) = Kind::Redis8.start() else { return };
    let redis = Client::connect(server.url()).await.unwrap();
    let body = "redis.call('INCR', KEYS[1]) return redis.error_reply(ARGV[1])";
    let library =
        format!("#!lua name=lib\nredis.register_function('f', function(KEYS, ARGV) {body} end)");
    redis.function_load(library).await.unwrap();
    let sha1 = server.query(["SCRIPT", "LOAD", body]);
    for text in &LOOKALIKES[..4] {
        redis.fcall::<()>("f", text, text).await.unwrap_err();
        redis.evalsha::<()>(&sha1, text, text).await.unwrap_err();
        redis.raw::<()>("EVAL").arg((body, 1)).key(text).arg(text).await.unwrap_err();
        assert_eq!(redis.get::<u32>(text).await.unwrap(), 3, "{text}");
    }
}

#[tokio::test]
async fn a_script_that_the_server_refused_is_sent_again_until_it_has_run_once() {
    let server = Server::start().unwrap();
    let (redis, script) =
        (Client::connect(server.url()).await.unwrap(), count_and_fail("LOADING the truck"));
    redis.script_load(&script).await.unwrap();
    let loading = server.inject(Fault::loading().command("EVALSHA").command("EVAL").times(3));
    let error = redis.eval::<()>(&script, "runs", ()).await.unwrap_err();
    assert_eq!((loading.hits(), redis.get::<u32>("runs").await.unwrap()), (3, 1));
    assert_eq!(error.server_message(), Some("LOADING the truck"));
}

/// Demotes a server behind an address that now leads to another. `write` must count up on that one.
async fn assert_leaves_the_demoted(kind: Kind, write: impl AsyncFn(&Client)) {
    let (Some(old), Some(new)) = (kind.start(), kind.start()) else { return };
    println!("on {kind}");
    let proxy = Proxy::start(old.addr());
    let redis = connect(proxy.url()).await;
    write(&redis).await;
    let _primary = demote(&old);
    proxy.reroute(new.addr());
    write(&redis).await;
    assert_eq!([old, new].map(|server| server.query(["GET", "count"])), ["1", "1"]);
}

#[tokio::test]
async fn a_client_that_only_runs_scripts_leaves_a_demoted_primary() {
    for kind in Kind::MAIN {
        let write = async |redis: &Client| redis.eval(&INCR, "count", ()).await.unwrap();
        assert_leaves_the_demoted(kind, write).await;
    }
}

#[tokio::test]
async fn a_client_whose_scripts_pass_on_the_error_of_pcall_leaves_a_demoted_primary() {
    let script = Script::new("return redis.pcall('INCR', KEYS[1])");
    for kind in Kind::MAIN {
        let write = async |redis: &Client| redis.eval(&script, "count", ()).await.unwrap();
        assert_leaves_the_demoted(kind, write).await;
    }
}

/// A batch in which a script was refused may fail, but a later one must reach the new primary.
async fn assert_batches_leave_the_demoted(attempt: impl AsyncFn(&Client) -> bool) {
    for kind in Kind::MAIN {
        let write =
            async |redis: &Client| soon("a batch succeeds", async || attempt(redis).await).await;
        assert_leaves_the_demoted(kind, write).await;
    }
}

fn scripts() -> [impl resp_client::Command<Reply = u32>; 1] {
    [cmd::eval(&INCR, "count", ())]
}

#[tokio::test]
async fn a_client_that_only_pipelines_scripts_leaves_a_demoted_primary() {
    assert_batches_leave_the_demoted(async |redis| redis.pipeline(scripts()).await.is_ok()).await;
}

#[tokio::test]
async fn a_client_that_only_runs_scripts_in_transactions_leaves_a_demoted_primary() {
    assert_batches_leave_the_demoted(async |redis| redis.transaction(scripts()).await.is_ok())
        .await;
}

#[tokio::test]
async fn a_client_that_only_runs_scripts_under_watch_leaves_a_demoted_primary() {
    assert_batches_leave_the_demoted(async |redis| {
        redis.watch("count", |tx| tx.exec(scripts())).await.is_ok()
    })
    .await;
}
