//! The recipes' own demos, and what only a server with a movable clock can show.

use std::time::Duration;

use resp_client::{Client, Result};
use resp_server_mini::Server;

use crate::support::everywhere;

#[path = "../../examples/recipes/book/mod.rs"]
mod book;

const SECOND: Duration = Duration::from_secs(1);

#[test]
fn every_recipe_holds_and_leaves_only_the_keys_that_it_found() {
    everywhere(async |redis, target| {
        redis.set("foreign", 1).await?;
        let can_run = |name: &&&str| match **name {
            "document" => target.has_modules(),
            "search_by_meaning" => target.since(8, 2),
            _ => true,
        };
        for name in book::NAMES.iter().filter(can_run) {
            println!("{name}");
            book::run(&redis, name).await?;
            assert_eq!(redis.keys::<Vec<String>>("*").await?, ["foreign"]);
        }
        Ok(())
    });
}

#[tokio::test]
async fn a_fixed_window_starts_anew() -> Result<()> {
    let server = Server::start().unwrap();
    server.clock().freeze();
    let (redis, mut answers) = (Client::connect(server.url()).await?, Vec::new());
    for pause in [0, 6, 1, 4, 0] {
        server.clock().advance(SECOND * pause);
        answers.push(book::fixed_window::allow(&redis, "fixed", 2, SECOND * 10).await?);
    }
    assert_eq!(answers, [true, true, false, true, true]);
    Ok(())
}
