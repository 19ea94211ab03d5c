//! Cache-aside with JSON values, and one loader for a hot key.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::try_join_all;
use resp_client::patterns::CacheAside;
use resp_client::{Client, Result};

pub async fn demo(redis: &Client, prefix: &str) -> Result<String> {
    let (prices, tea) = (CacheAside::new(redis, Duration::from_secs(600)), &format!("{prefix}tea"));
    let loads = Cell::new(0);
    let database = async |cents: u32| -> Result<_> {
        loads.set(loads.get() + 1);
        Ok(Some(cents))
    };

    let readers = try_join_all((0..50).map(|_| prices.get_or_load(tea, database(300)))).await?;
    assert_eq!((readers, loads.get()), (vec![Some(300); 50], 1));

    prices.invalidate(tea).await?;
    assert_eq!(prices.get_or_load(tea, database(350)).await?, Some(350));
    Ok("50 readers of a cold key made 1 load; after a write the new price was read".into())
}
