//! The state, the hook and the counters, and failing fast.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use resp_client::{Client, ErrorKind, Outcome, State, cmd};

use crate::waiting::{promptly, soon};
use crate::{TEN_MINUTES, connect, each_server, until_blocked};

#[tokio::test]
async fn each_change_of_state_is_told_even_one_that_is_over() {
    for mut server in each_server() {
        let redis = Client::builder(server.url()).connect_lazily().unwrap();
        let (mut states, mut unread) = (redis.state_changes(), redis.state_changes());
        assert_eq!(redis.state(), State::Connecting);
        let mut expect = async |expected: &[State]| {
            for state in expected {
                assert_eq!(promptly("the state changes", states.next()).await, Some(*state));
            }
        };
        expect(&[State::Connecting, State::Connected]).await;

        server.query(["CLIENT", "KILL", "TYPE", "normal"]);
        soon("it is back", async || redis.stats().connections == 2).await;
        expect(&[State::Disconnected, State::Connected]).await;

        server.kill();
        expect(&[State::Disconnected]).await;
        server.restart();
        expect(&[State::Connected]).await;
        drop(redis);
        expect(&[State::Closed]).await;
        assert_eq!((unread.next().await, unread.next().await), (Some(State::Closed), None));
    }
}

#[tokio::test]
async fn a_client_that_fails_fast_waits_for_no_server_and_comes_back_by_itself() {
    for mut server in each_server() {
        let builder = Client::builder(server.url()).timeout(TEN_MINUTES).fail_fast();
        let redis = builder.connect().await.unwrap();
        server.query(["CLIENT", "KILL", "TYPE", "normal"]);
        assert!(
            !redis.exists("n").await.unwrap(),
            "a connection that comes back at once fails nobody"
        );

        server.kill();
        soon("it is noticed", async || redis.state() == State::Disconnected).await;
        let errors = promptly("every call fails", async {
            [
                redis.incr("n").await.unwrap_err(),
                redis.pipeline([cmd::incr("n")]).await.unwrap_err(),
                redis.watch("n", async |_| Ok(())).await.unwrap_err(),
                redis.blpop::<(), ()>("jobs", TEN_MINUTES).await.unwrap_err(),
                redis.subscribe("news").await.unwrap_err(),
            ]
        });
        for error in errors.await {
            assert_eq!((error.kind(), error.outcome()), (ErrorKind::Connection, Outcome::NotSent));
        }
        server.restart();
        soon("it is back", async || redis.state() == State::Connected).await;
        assert_eq!(redis.incr("n").await.unwrap(), 1);
    }
}

#[tokio::test]
async fn the_hook_and_the_counters_see_every_command_once() {
    for server in each_server() {
        let (log, node) = (Arc::new(Mutex::new(Vec::new())), server.addr().to_string());
        let seen = log.clone();
        let builder = Client::builder(server.url()).max_leases(1).on_command(move |it| {
            assert_eq!(it.node.unwrap().to_string(), node);
            let code = it.error.and_then(|error| error.code()).unwrap_or("-");
            seen.lock()
                .unwrap()
                .push((format!("{} {:?} {code}", it.name, it.outcome), it.duration));
        });
        let redis = builder.connect().await.unwrap();
        redis.raw::<()>("set k v").await.unwrap();
        redis.get::<u32>("k").await.unwrap_err();
        redis.pipeline((cmd::incr("k"), cmd::del([""; 0]), cmd::strlen("k"))).await.unwrap_err();
        redis
            .transaction((cmd::strlen("k"), cmd::lpop::<()>("k")))
            .each()
            .await
            .unwrap()
            .1
            .unwrap_err();

        let pop =
            |millis| redis.blpop::<(), ()>("jobs", Duration::from_millis(millis)).into_future();
        assert_eq!(tokio::try_join!(pop(50), pop(1)).unwrap(), (None, None));
        tokio::select! {
            _ = pop(600_000) => panic!("there is no job"),
            () = async {
                until_blocked(&connect(server.url()).await, 1).await;
                assert_eq!(redis.stats().leases_in_use, 1);
            } => {}
        }

        let (lines, durations): (Vec<_>, Vec<_>) = log.lock().unwrap().drain(..).unzip();
        let expected = "SET Ran -,GET Ran -,INCR Refused ERR,STRLEN Ran -,STRLEN Ran -,\
            LPOP Refused WRONGTYPE,BLPOP Ran -,BLPOP Ran -,BLPOP Unknown -";
        assert_eq!(lines.join(","), expected);
        assert!(durations[6] >= Duration::from_millis(40));
        let stats = redis.stats();
        assert_eq!(
            (stats.errors, stats.leases, stats.lease_waits, stats.leases_in_use),
            (3, 3, 1, 0)
        );
    }
}
