//! Search by meaning: texts as vectors in a vector set, with attributes to filter by.

use resp_client::{Client, Json, Result};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Article {
    pub title: String,
    pub year: u32,
}

/// `embedding` is what your model makes of the article's text.
pub async fn index(
    redis: &Client,
    set: &str,
    id: u64,
    article: &Article,
    embedding: &[f32],
) -> Result<()> {
    redis.vadd(set, id, embedding).attributes(Json(article)).await.map(drop)
}

/// The best few articles since a year. Those that are far from the question are left out.
pub async fn search(
    redis: &Client,
    set: &str,
    question: &[f32],
    since: u32,
) -> Result<Vec<Article>> {
    let nearest = redis.vsim::<Vec<u64>>(set, question).count(3).epsilon(0.25);
    let found =
        nearest.filter(&format!(".year >= {since}")).with_details::<_, Json<Article>>().await?;
    Ok(found.into_iter().map(|found| found.attributes.0).collect())
}

/// Stands in for a model, with one dimension for each of three topics.
fn embed(text: &str) -> [f32; 3] {
    let topics = ["tea coffee brew drink thirsty", "train bicycle ride travel", "rain storm wet"];
    topics.map(|topic| {
        text.split(' ').filter(|word| topic.split(' ').any(|it| it == *word)).count() as f32
    })
}

pub async fn demo(redis: &Client, prefix: &str) -> Result<String> {
    let set = &format!("{prefix}articles");
    let titles = [
        ("how to brew tea", 2024),
        ("coffee on a night train", 2023),
        ("tea in 1900", 1999),
        ("a bicycle in the rain", 2025),
    ];
    for (id, (title, year)) in (1..).zip(titles) {
        index(redis, set, id, &Article { title: title.into(), year }, &embed(title)).await?;
    }
    let found = search(redis, set, &embed("i am thirsty"), 2000).await?;
    let found = Vec::from_iter(found.into_iter().map(|article| article.title));
    assert_eq!(found, ["how to brew tea", "coffee on a night train"]);
    Ok(format!("\"i am thirsty\" finds {found:?}"))
}
