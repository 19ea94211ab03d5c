//! Tokens that expire, as those of IAM and Entra do.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use resp_client::{Client, Credentials, Gap, Protocol};

use crate::waiting::{PATIENCE, promptly, soon};
use crate::{connect, each_server};

#[tokio::test]
async fn open_connections_log_in_again_also_after_a_failed_fetch_or_a_refusal() {
    for (server, protocol) in each_server().zip([Protocol::Resp3, Protocol::Resp3, Protocol::Resp2])
    {
        let (admin, generation) = (connect(server.url()).await, Arc::new(AtomicU32::new(0)));
        for user in ["user0", "user3"] {
            admin.acl_setuser(user, ["on", ">token", "~*", "&*", "+@all"]).await.unwrap();
        }
        let current = generation.clone();
        // Each token is another user's, so that `CLIENT LIST` shows who has which.
        let fetch = move || {
            let generation = current.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |it| {
                Some(if matches!(it, 1 | 2) { it + 1 } else { it })
            });
            std::future::ready(match generation.unwrap() {
                1 => Err("the identity service is down"),
                number => Ok(Credentials::new(format!("user{number}"), "token")
                    .valid_for(Duration::from_millis(300))),
            })
        };
        let builder = Client::builder(server.url()).protocol(protocol).timeout(PATIENCE);
        let redis = builder.credentials_from(fetch).connect().await.unwrap();
        let mut news = redis.subscribe("news").await.unwrap();
        redis.blpop::<(), ()>("jobs", Duration::ZERO).await.unwrap();
        let id = redis.client_id().await.unwrap();

        generation.store(1, Ordering::SeqCst);
        soon("all three have the new token", async || {
            let clients = admin.client_list().await.unwrap();
            clients.iter().filter(|it| it.get("user") == Some("user3")).count() == 3
        })
        .await;
        admin.acl_deluser("user0").await.unwrap();
        assert_eq!(redis.client_id().await.unwrap(), id);
        if protocol == Protocol::Resp2 {
            assert_eq!(promptly("the gap shows", news.next()).await, Some(Err(Gap::Reconnected)));
        } else {
            admin.publish("news", "hello").await.unwrap();
            assert_eq!(news.next().await.unwrap().unwrap().payload(), "hello");
            assert_eq!(redis.stats().disconnections, 0);
        }
    }
}
