use std::cell::{Cell, RefCell};
use std::future::{pending, ready};
use std::time::Duration;

use resp_client::patterns::{Job, Queue};
use resp_client::{ErrorKind, Result};
use tokio::sync::Notify;

use crate::clusters::alone_and_in_clusters;
use crate::support::everywhere;
use crate::waiting::{promptly, soon};
use crate::{SECOND, frozen, sendable};

type Handled = std::result::Result<(), &'static str>;

/// Works until nothing is queued or delayed, and gives each job with its count of deliveries.
async fn drain(queue: &Queue<u32>, handle: impl Fn(&Job<u32>) -> Handled) -> Vec<(u32, u64)> {
    let seen = RefCell::new(Vec::new());
    let is_empty = async || queue.backlog().await.is_ok_and(|it| it.queued + it.delayed == 0);
    let handler = |job: Job<u32>| {
        seen.borrow_mut().push((job.data, job.deliveries));
        ready(handle(&job))
    };
    queue.work(soon("it is drained", is_empty), handler).await.unwrap();
    seen.into_inner()
}

#[test]
fn each_job_runs_once_and_a_delayed_one_last() {
    alone_and_in_clusters(async |redis| {
        let queue = Queue::new(&redis, "jobs").concurrency(3);
        for job in 0..20 {
            queue.push(&job).await?;
        }
        queue.push_in(&20, SECOND / 10).await?;
        let mut seen = drain(&queue, |_| Ok(())).await;
        assert_eq!(seen.last(), Some(&(20, 1)));
        seen.sort_unstable();
        assert!(seen.into_iter().eq((0..=20).map(|job| (job, 1))));
        Ok(())
    });
}

#[test]
fn a_failing_job_is_retried_given_up_and_revived() {
    alone_and_in_clusters(async |redis| {
        let queue = Queue::new(&redis, "jobs").max_deliveries(3).retry_delay(SECOND / 100);
        let id = queue.push(&7).await?;
        Queue::new(&redis, "jobs").push(&"no number").await?;
        assert_eq!(drain(&queue, |_| Err("no luck")).await, [(7, 1), (7, 2), (7, 3)]);

        let (own, unfit): (Vec<_>, _) =
            queue.dead_letters(9).await?.into_iter().partition(|it| it.id == id);
        assert_eq!((own[0].parse::<u32>()?, own[0].deliveries, &*own[0].reason), (7, 3, "no luck"));
        assert!(unfit[0].reason.contains("unfit JSON"), "{unfit:?}");
        queue.discard(&unfit[0]).await?;
        for _ in 0..2 {
            queue.revive(&own[0]).await?;
        }
        assert_eq!(
            drain(&queue, |job| if job.id == id { Ok(()) } else { Err("") }).await,
            [(7, 1)]
        );
        assert_eq!(queue.backlog().await?, Default::default());
        Ok(())
    });
}

#[test]
fn a_dead_workers_job_goes_to_another_until_it_is_given_up() {
    alone_and_in_clusters(async |redis| {
        let queue = Queue::new(&redis, "jobs").lease(SECOND / 20).max_deliveries(2);
        let die_at_work = async || {
            let started = Notify::new();
            let work = queue.work(pending::<()>(), |_| {
                started.notify_one();
                pending::<Handled>()
            });
            tokio::select! {
                () = promptly("the job starts", started.notified()) => {}
                ended = work => panic!("{ended:?}"),
            }
        };
        queue.push(&1).await?;
        die_at_work().await;
        assert_eq!(drain(&queue, |_| Ok(())).await, [(1, 2)]);

        queue.push(&2).await?;
        die_at_work().await;
        die_at_work().await;
        assert_eq!(drain(&queue, |_| Ok(())).await, []);
        assert!(queue.dead_letters(9).await?[0].reason.contains("worker died"));
        Ok(())
    });
}

#[test]
fn a_stop_lets_the_running_job_finish_and_takes_no_other() {
    alone_and_in_clusters(async |redis| {
        let (queue, stop) = (Queue::new(&redis, "jobs"), Notify::new());
        for job in 0..3 {
            queue.push(&job).await?;
        }
        let handler = |job: Job<u32>| {
            stop.notify_one();
            redis.set("done", job.data).into_future()
        };
        sendable(queue.work(stop.notified(), handler)).await?;
        assert_eq!((redis.get::<u32>("done").await?, queue.backlog().await?.queued), (0, 2));
        assert_eq!(drain(&queue, |_| Ok(())).await, [(1, 1), (2, 1)]);

        redis.set("text", 1).await?;
        let wrong = Queue::<u32>::new(&redis, "text");
        let error = promptly("it ends", wrong.work(pending::<()>(), handler)).await.unwrap_err();
        assert!(error.to_string().contains("WRONGTYPE"), "{error}");
        Ok(())
    });
}

#[tokio::test]
async fn a_long_job_keeps_its_lease_and_a_delay_runs_on_the_servers_clock() -> Result<()> {
    let (server, redis) = frozen().await;
    let queue = Queue::new(&redis, "jobs").lease(SECOND * 3).concurrency(2);
    queue.push_in(&1, SECOND * 3600).await?;
    let (runs, stop) = (Cell::new(0), Notify::new());
    let work = queue.work(stop.notified(), |_: Job<u32>| async {
        runs.set(runs.get() + 1);
        for _ in 0..2 {
            server.clock().advance(SECOND * 2);
            let idle =
                async || redis.xpending_range("jobs", "workers", .., 1).await.unwrap()[0].idle;
            soon("the lease is renewed", async || idle().await == Some(Duration::ZERO)).await;
        }
        stop.notify_one();
        Handled::Ok(())
    });
    let pass_time = async {
        soon("one waits for both", async || server.blocked_clients() == 1).await;
        assert_eq!(runs.get(), 0);
        // Our server's blocking timeouts follow its clock too, so this also ends that wait.
        server.clock().advance(SECOND * 3600);
    };
    tokio::join!(promptly("it stops", work), pass_time).0?;
    assert_eq!((runs.get(), queue.backlog().await?), (1, Default::default()));

    redis.close().await;
    let error = queue.work(pending::<()>(), |_| ready(Handled::Ok(()))).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Closed);
    Ok(())
}

#[test]
fn a_worker_outlasts_a_server_that_refuses_writes_and_its_job_runs_once() {
    everywhere(async |redis, target| {
        // Redis 6.2 lets a script write however few replicas there are.
        if !target.since(7, 0) {
            return Ok(());
        }
        let (queue, runs) = (Queue::new(&redis, "jobs").concurrency(2), RefCell::new(0));
        let needed_replicas =
            async |count: u32| redis.config_set(("min-replicas-to-write", count)).await;
        queue.push(&1).await?;
        let recover = async {
            let errors = redis.stats().errors;
            soon("it has been refused", async || redis.stats().errors > errors + 5).await;
            needed_replicas(0).await.unwrap();
            soon("it is done", async || queue.backlog().await.unwrap().queued == 0).await;
        };
        let handler = |_: Job<u32>| {
            *runs.borrow_mut() += 1;
            needed_replicas(1)
        };
        queue.work(recover, handler).await?;
        assert_eq!(runs.into_inner(), 1);
        Ok(())
    });
}
