use futures_util::future::try_join_all;
use resp_client::Result;
use resp_client::patterns::{RateLimiter, Verdict};
use resp_server_mini::Fault;

use crate::clusters::alone_and_in_clusters;
use crate::{SECOND, frozen};

#[test]
fn of_many_requests_at_once_just_the_limit_gets_through() {
    alone_and_in_clusters(async |redis| {
        let limiter = RateLimiter::new(&redis, 10, SECOND * 600);
        let verdicts = try_join_all((0..50).map(|_| limiter.check("ada"))).await?;
        assert_eq!(verdicts.iter().filter(|it| it.is_allowed()).count(), 10);
        let Verdict::Denied { retry_after } = limiter.check("ada").await? else { panic!() };
        assert!((SECOND * 500..=SECOND * 600).contains(&retry_after), "{retry_after:?}");
        assert_eq!(limiter.check("bob").await?, Verdict::Allowed { remaining: 9 });
        assert!(!RateLimiter::new(&redis, 0, SECOND).check("eve").await?.is_allowed());
        Ok(())
    });
}

#[tokio::test]
async fn the_window_slides_and_a_repeated_check_counts_once() -> Result<()> {
    let (server, redis) = frozen().await;
    let (limiter, mut verdicts) = (RateLimiter::new(&redis, 2, SECOND * 10), Vec::new());
    for pause in [0, 6, 1, 3, 0] {
        server.clock().advance(SECOND * pause);
        verdicts.push(limiter.check("k").await?);
        server.inject(Fault::close_before_reply().command("EVALSHA").times(1));
    }
    let allowed = |remaining| Verdict::Allowed { remaining };
    let denied = |seconds| Verdict::Denied { retry_after: SECOND * seconds };
    assert_eq!(verdicts, [allowed(1), allowed(0), denied(3), allowed(0), denied(6)]);

    let stricter = RateLimiter::new(&redis, 1, SECOND * 10);
    assert_eq!(stricter.check("k").await?, denied(10));
    server.clock().advance(SECOND * 11);
    assert_eq!(redis.dbsize().await?, 0);
    Ok(())
}
