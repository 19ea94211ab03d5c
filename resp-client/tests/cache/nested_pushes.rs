//! Redis 6.2 sends an invalidation at the moment of the change, even in the middle of a reply.

use real_servers::Kind;
use resp_client::{Client, Script, cmd};

use crate::waiting::promptly;
use crate::{catch_up, clients, everywhere, get};

/// Runs `work` while other callers check that each gets the reply to its own `ECHO`.
async fn among_other_callers(redis: &Client, work: impl Future<Output = ()>) {
    let echo = async |caller: u32| {
        for number in 0..100 {
            let token = format!("{caller}:{number}");
            assert_eq!(redis.echo::<String>(&token).await.unwrap(), token);
        }
    };
    promptly("all have their replies", async { tokio::join!(work, echo(1), echo(2)) }).await;
}

#[tokio::test]
async fn a_transaction_that_writes_a_cached_key_shifts_nobodys_reply() {
    everywhere(async |cached, _| {
        among_other_callers(&cached, async {
            for round in 1..=20 {
                assert_eq!(get(&cached, "a").await.unwrap_or(0), round - 1);
                let counts = cached.transaction(["a", "b"].map(cmd::incr)).await;
                assert_eq!(counts.unwrap(), [round; 2]);
            }
        })
        .await;
    })
    .await;
}

#[tokio::test]
async fn an_invalidation_inside_a_transactions_reply_ends_the_entry() {
    // The key is not declared, so only the server can tell the client that it changed.
    let script = Script::new("return redis.call('INCR', 'a')");
    everywhere(async |cached, _| {
        assert_eq!(get(&cached, "a").await, None);
        let batch = (cmd::eval::<i64>(&script, (), ()), cmd::echo::<String>("last"));
        assert_eq!(cached.transaction(batch).await.unwrap(), (1, "last".into()));
        catch_up(&cached).await;
        assert_eq!(get(&cached, "a").await, Some(1));
    })
    .await;
}

#[tokio::test]
async fn a_flush_inside_a_transaction_shifts_nobodys_reply() {
    // Redis 6.2 is the one that nests the push.
    let Some(server) = Kind::Redis6.start() else { return };
    let (cached, other) = clients(server.url()).await;
    other.set("a", 7).await.unwrap();
    assert_eq!(get(&cached, "a").await, Some(7));
    among_other_callers(&cached, async {
        assert_eq!(cached.transaction((cmd::flushall(), cmd::incr("b"))).await.unwrap(), ((), 1));
    })
    .await;
    assert_eq!(get(&cached, "a").await, None);
}

#[tokio::test]
async fn a_cached_key_that_expires_in_the_middle_of_an_mget_shifts_nobodys_reply() {
    let Some(server) = Kind::Redis6.start() else { return };
    let (cached, other) = clients(server.url()).await;
    // The key then stays until a command finds that it has expired.
    server.query(["DEBUG", "SET-ACTIVE-EXPIRE", "0"]);
    let ttl = std::time::Duration::from_millis(500);
    other.set("lasting", 2).await.unwrap();
    other.set("brief", 1).ttl(ttl).await.unwrap();
    get(&cached, "brief").await;
    tokio::time::sleep(ttl + ttl / 10).await;
    among_other_callers(&cached, async {
        let values = cached.pipeline([cmd::mget::<[Option<u32>; 2]>(["brief", "lasting"])]).await;
        assert_eq!(values.unwrap(), [[None, Some(2)]]);
    })
    .await;
}
