//! What the patterns have stored in Redis is read by every later release.

use std::cell::RefCell;
use std::future::{pending, ready};

use resp_client::patterns::{CacheAside, Job, Lock, Queue, RateLimiter};
use resp_client::{Error, Result};

use crate::SECOND;
use crate::support::everywhere;
use crate::waiting::soon;

#[test]
fn format_1_is_read() {
    everywhere(async |redis, _| {
        for line in include_str!("format-1.txt").lines() {
            redis.raw::<()>("").arg(resp_codec::split_line(line.as_bytes()).unwrap()).await?;
        }
        assert!(Lock::new(&redis, "lock").try_acquire().await?.is_none());
        let next = Lock::new(&redis, "released").try_acquire().await?.unwrap();
        assert_eq!(next.fencing_token(), 4_102_444_770_000_001);
        assert!(!RateLimiter::new(&redis, 1, SECOND).check("limit").await?.is_allowed());

        let cache = CacheAside::new(&redis, SECOND);
        assert_eq!(cache.get_or_load::<[u8; 2], Error>("cached", pending()).await?, Some([1, 2]));
        assert_eq!(cache.get_or_load::<u8, Error>("missing", pending()).await?, None);

        let (queue, seen) = (Queue::new(&redis, "mails"), RefCell::new(Vec::new()));
        let note = |job: Job<u8>| {
            seen.borrow_mut().push((job.id, job.deliveries, job.data));
            ready(Result::<()>::Ok(()))
        };
        queue.work(soon("all have run", async || seen.borrow().len() == 3), note).await?;
        assert_eq!(seen.take(), [("0a".into(), 2, 1), ("0b".into(), 2, 2), ("0c".into(), 3, 3)]);
        let dead = queue.dead_letters(9).await?.remove(0);
        assert_eq!(
            (&*dead.id, dead.deliveries, dead.parse::<u8>()?, &*dead.reason),
            ("0d", 5, 4, "no luck")
        );
        Ok(())
    });
}
