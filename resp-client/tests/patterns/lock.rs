use std::cell::RefCell;
use std::future::pending;

use futures_util::future::try_join_all;
use resp_client::patterns::Lock;
use resp_client::types::Wait;
use resp_client::{ErrorKind, Result};
use resp_server_mini::Fault;

use crate::clusters::alone_and_in_clusters;
use crate::waiting::{promptly, soon};
use crate::{SECOND, frozen, sendable};

#[test]
fn rivals_take_turns_with_growing_tokens() {
    alone_and_in_clusters(async |redis| {
        let (lock, tokens) = (Lock::new(&redis, "lock"), RefCell::new(Vec::new()));
        try_join_all((0..8).map(async |_| {
            let guard = sendable(lock.acquire(Wait::FOREVER)).await?.unwrap();
            tokens.borrow_mut().push(guard.fencing_token());
            assert!(lock.try_acquire().await?.is_none());
            assert_eq!(tokens.borrow().last(), Some(&guard.fencing_token()));
            assert!(sendable(guard.release()).await?);
            Result::<()>::Ok(())
        }))
        .await?;
        assert!(tokens.borrow().is_sorted_by(|one, next| one < next), "{tokens:?}");

        let guard = lock.try_acquire().await?.unwrap();
        assert!(lock.acquire(SECOND / 50).await?.is_none());
        drop(guard);
        assert!(lock.try_acquire().await?.is_some(), "a drop releases it");
        Ok(())
    });
}

#[test]
fn an_owner_is_told_of_a_loss_and_cannot_release_its_heir() {
    alone_and_in_clusters(async |redis| {
        let first = Lock::new(&redis, "lock").ttl(SECOND).try_acquire().await?.unwrap();
        // As a failover to a replica that never got the key would.
        redis.del("lock").await?;
        let second = Lock::new(&redis, "lock").try_acquire().await?.unwrap();
        assert!(second.fencing_token() > first.fencing_token());
        assert_eq!(promptly("the work stops", first.while_held(pending::<()>())).await, None);
        assert!(!first.is_held() && !first.release().await?);
        assert!(second.release().await?);
        Ok(())
    });
}

#[tokio::test]
async fn it_is_renewed_while_it_is_held_and_lost_when_the_server_goes_silent() -> Result<()> {
    let (server, redis) = frozen().await;
    let lock = Lock::new(&redis, "lock").ttl(SECOND * 3);
    let guard = lock.try_acquire().await?.unwrap();
    for _ in 0..2 {
        let before: u64 = redis.hget("lock", "until").await?;
        server.clock().advance(SECOND * 2);
        soon("it is renewed", async || redis.hget::<u64>("lock", "until").await.unwrap() > before)
            .await;
    }
    assert!(guard.is_held() && lock.try_acquire().await?.is_none());
    server.freeze();
    promptly("it is lost", guard.lost()).await;
    Ok(())
}

#[tokio::test]
async fn a_lost_reply_or_a_clock_that_steps_back_costs_nothing() -> Result<()> {
    let (server, redis) = frozen().await;
    let lock = Lock::new(&redis, "lock");
    let first = lock.try_acquire().await?.unwrap().fencing_token();
    server.clock().set(server.clock().now() - SECOND * 10);
    let lost = server.inject(Fault::close_before_reply().command("EVALSHA").times(1));
    assert!(lock.try_acquire().await?.unwrap().fencing_token() > first && lost.hits() == 1);

    redis.close().await;
    assert_eq!(lock.try_acquire().await.unwrap_err().kind(), ErrorKind::Closed);
    Ok(())
}
