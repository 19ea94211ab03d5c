//! The recipes. Each file stands alone: what to copy, then a `demo` that uses and checks it.

use std::panic::{AssertUnwindSafe, resume_unwind};

use futures_util::{FutureExt, TryStreamExt};
use resp_client::{Client, Result};

pub mod active_users;
pub mod cache;
pub mod cart;
pub mod counters;
pub mod delayed_queue;
#[cfg(feature = "documents")]
pub mod document;
pub mod fixed_window;
pub mod friends;
pub mod ip_ranges;
pub mod leaderboard;
pub mod lock;
pub mod lottery;
pub mod recent_items;
#[cfg(feature = "vector-sets")]
pub mod search_by_meaning;
pub mod sign_ins;
pub mod sliding_window;
pub mod work_queue;

macro_rules! index {
    ($($(#[$cfg:meta])? $name:ident)*) => {
        pub const NAMES: &[&str] = &[$($(#[$cfg])? stringify!($name)),*];

        async fn demo(redis: &Client, name: &str, prefix: &str) -> Result<String> {
            match name {
                $($(#[$cfg])? stringify!($name) => $name::demo(redis, prefix).await,)*
                _ => panic!("no recipe is named {name}"),
            }
        }
    };
}

index! {
    cache counters fixed_window sliding_window lock work_queue delayed_queue recent_items
    leaderboard sign_ins cart friends lottery ip_ranges active_users
    #[cfg(feature = "documents")] document
    #[cfg(feature = "vector-sets")] search_by_meaning
}

/// Runs a recipe's demo, deletes its keys however it ends, and says what it showed.
pub async fn run(redis: &Client, name: &str) -> Result<String> {
    // The braces keep the keys in one slot of a cluster.
    let prefix = format!("{{recipes:{:016x}}}:", fastrand::u64(..));
    let shown = AssertUnwindSafe(demo(redis, name, &prefix)).catch_unwind().await;
    let keys = redis.scan::<String>().matching(format!("{prefix}*"));
    let deleted = keys.try_for_each(async |key| redis.unlink(key).await.map(drop)).await;
    let shown = shown.unwrap_or_else(|panic| resume_unwind(panic))?;
    deleted.map(|()| shown)
}
