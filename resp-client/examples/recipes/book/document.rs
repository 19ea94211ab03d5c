//! A document in JSON, of which each writer changes only its own part, so that none undoes another.

use futures_util::future::try_join_all;
use resp_client::{Client, Result, cmd};
use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Post {
    pub title: String,
    pub comment_count: u32,
    pub comments: Vec<Comment>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Comment {
    pub author: String,
    pub stars: u32,
}

/// Says whether it is new. A post that exists stays as it is.
pub async fn publish(redis: &Client, key: &str, title: &str) -> Result<bool> {
    redis.json_set(key, "$", Post { title: title.into(), ..Post::default() }).nx().await
}

/// Gives the number of comments.
pub async fn comment(redis: &Client, key: &str, comment: Comment) -> Result<u32> {
    let steps = (
        cmd::json_arrappend(key, "$.comments", [comment]),
        cmd::json_numincrby(key, "$.comment_count", 1),
    );
    Ok(redis.transaction(steps).await?.1)
}

/// The server does the filtering, and sends only the names.
pub async fn admirers(redis: &Client, key: &str) -> Result<Vec<String>> {
    redis.json_get::<String>(key, "$.comments[?(@.stars == 5)].author").all().await
}

pub async fn demo(redis: &Client, prefix: &str) -> Result<String> {
    let key = &format!("{prefix}post");
    assert!(publish(redis, key, "On tea").await?);
    let rivals = (0..20).map(|it| {
        comment(redis, key, Comment { author: format!("reader {it}"), stars: 1 + it % 5 })
    });
    try_join_all(rivals).await?;

    let post: Post = redis.json_get(key, "$").await?;
    assert_eq!((post.comments.len(), post.comment_count), (20, 20));
    assert_eq!(admirers(redis, key).await?.len(), 4);
    Ok(format!("{:?} kept all of 20 comments that came at once", post.title))
}
