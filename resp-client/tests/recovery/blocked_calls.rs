//! Blocking calls that their caller gives up.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::pin::Pin;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Instant;

use real_servers::{Kind, RealServer};
use resp_client::types::{End, StreamPosition, Wait};
use resp_client::{Client, Clock, Environment, TokioClock, cmd};

use crate::waiting::PATIENCE;
use crate::{TEN_MINUTES, connect, each_server, until_blocked};

/// Drops `call` once the server has blocked it. The test's runtime has one thread, so nothing else
/// runs on it between the drop and the caller's next `await`.
async fn drop_when_blocked(server: &RealServer, call: impl IntoFuture) {
    let observer = connect(server.url()).await;
    tokio::select! {
        _ = call.into_future() => panic!("the call did not block"),
        () = until_blocked(&observer, 1) => {}
    }
}

#[tokio::test]
async fn a_dropped_pop_takes_nothing_that_is_pushed_before_its_task_yields() {
    for server in each_server() {
        let redis = connect(server.url()).await;
        drop_when_blocked(&server, redis.blpop::<String, String>("jobs", Wait::FOREVER)).await;
        server.query(["RPUSH", "jobs", "job"]);
        assert_eq!(server.query(["LLEN", "jobs"]), "1");
    }
}

#[tokio::test]
async fn a_dropped_pipeline_moves_nothing_that_is_pushed_before_its_task_yields() {
    let Some(server) = Kind::Redis8.start() else { return };
    let redis = connect(server.url()).await;
    let take = cmd::blmove::<String>("jobs", "taken", End::Left, End::Right, Wait::FOREVER);
    drop_when_blocked(&server, redis.pipeline((cmd::incr("polls"), take))).await;
    server.query(["RPUSH", "jobs", "job"]);
    assert_eq!(server.query(["LLEN", "jobs"]), "1");
}

#[tokio::test]
async fn a_dropped_consumer_is_given_nothing_that_is_added_before_its_task_yields() {
    let Some(server) = Kind::Redis8.start() else { return };
    let redis = connect(server.url()).await;
    let mut jobs = redis.consume::<()>("jobs", "workers", "me").create_group(StreamPosition::Start);
    drop_when_blocked(&server, async move { jobs.next().await }).await;
    server.query(["XADD", "jobs", "*", "n", "1"]);
    assert_eq!(server.query(["XPENDING", "jobs", "workers"]), "0");
}

/// A child process has a copy of every socket until it has loaded its program.
#[cfg(unix)]
#[tokio::test]
async fn a_dropped_pop_takes_nothing_while_another_thread_starts_processes() {
    let Some(server) = Kind::Redis8.start() else { return };
    let own_dial = Environment::new().dial(tokio::net::TcpStream::connect);
    let with_own_dial = Client::builder(server.url()).environment(own_dial).timeout(PATIENCE);
    let clients = [connect(server.url()).await, with_own_dial.connect().await.unwrap()];
    let is_done = Arc::new(AtomicBool::new(false));
    let (start, has_ended) = (Instant::now(), is_done.clone());
    let starter = thread::spawn(move || {
        while !has_ended.load(Ordering::Relaxed) && start.elapsed() < PATIENCE {
            Command::new("true").status().unwrap();
        }
    });
    let mut taken = 0;
    for redis in clients.iter().cycle().take(400) {
        let mut producer = TcpStream::connect(("127.0.0.1", server.port())).unwrap();
        drop_when_blocked(&server, redis.blpop::<String, String>("jobs", Wait::FOREVER)).await;
        producer.write_all(b"RPUSH jobs job\r\n").unwrap();
        BufReader::new(producer).read_line(&mut String::new()).unwrap();
        taken += 1 - redis.del("jobs").await.unwrap();
    }
    is_done.store(true, Ordering::Relaxed);
    starter.join().unwrap();
    assert_eq!(taken, 0);
}

/// Calls a function whenever it is asked for the time.
struct WatchedClock<F>(F);

impl<F: Fn() + Send + Sync + 'static> Clock for WatchedClock<F> {
    fn now(&self) -> Instant {
        self.0();
        TokioClock.now()
    }

    fn sleep_until(&self, deadline: Instant) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        TokioClock.sleep_until(deadline)
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_dropped_pop_takes_nothing_while_its_connection_is_busy_on_another_thread() {
    let Some(server) = Kind::Redis8.start().map(Arc::new) else { return };
    let (tell_held, is_held) = tokio::sync::oneshot::channel();
    let (_release, is_released) = mpsc::channel::<()>();
    let (caller, asked) = (thread::current().id(), Arc::downgrade(&server));
    let hold = Mutex::new(Some((tell_held, is_released)));
    // The connection's task looks at the time right after it has written the command.
    let clock = WatchedClock(move || {
        let has_blocked = |it: Arc<RealServer>| it.query(["CLIENT", "LIST"]).contains("flags=b");
        if thread::current().id() != caller && asked.upgrade().is_some_and(has_blocked) {
            let Some((tell_held, is_released)) = hold.lock().unwrap().take() else { return };
            tell_held.send(()).unwrap();
            is_released.recv().unwrap_err();
        }
    });
    let builder = Client::builder(server.url()).environment(Environment::new().clock(clock));
    let redis = builder.timeout(TEN_MINUTES).connect_timeout(TEN_MINUTES).connect().await.unwrap();
    tokio::select! {
        _ = redis.blpop::<String, String>("jobs", Wait::FOREVER) => panic!("it did not block"),
        held = is_held => held.unwrap(),
    }
    server.query(["RPUSH", "jobs", "job"]);
    assert_eq!(server.query(["LLEN", "jobs"]), "1");
}
