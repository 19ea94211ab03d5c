//! Sentinels and their servers over TLS.

use real_servers::self_signed;
use resp_client::{Client, Tls};

use crate::failover::{next, statistic};
use crate::hosts::hosts;
use crate::rig::Rig;
use crate::waiting::{PATIENCE, until};

#[tokio::test]
async fn commands_and_subscriptions_follow_a_failover_over_tls() {
    let (certificate, key) = self_signed("/CN=server", "IP:127.0.0.1");
    let tls = Tls::new().roots(&certificate).unwrap();
    let identity = (certificate, key);
    for host in hosts() {
        let mut rig = Rig::start_with(host, Some(identity.clone())).await;
        let seed = rig.sentinels[0].tls_port();
        let url = format!("rediss+sentinel://:data@127.0.0.1:{seed}/main?sentinel_password=watch");
        let distrust = Client::connect(&url).await.unwrap_err();
        assert!(distrust.to_string().contains("certificate"), "{distrust}");

        let builder = Client::builder(url).tls(tls.clone()).timeout(PATIENCE);
        let redis = builder.clone().connect().await.unwrap();
        assert_eq!(redis.incr("count").await.unwrap(), 1);
        let reader = builder.read_from_replicas().connect().await.unwrap();
        until("the replica is read", async || {
            reader.get::<Option<u32>>("count").await.unwrap() == Some(1)
                && statistic(&rig.nodes[1], "cmdstat_get:calls=").await > 0
        })
        .await;
        let mut news = redis.subscribe("news").await.unwrap();
        redis.publish("news", "hello").await.unwrap();
        assert_eq!(next(&mut news).await, "hello");

        // The client is left with the sentinels that it has learnt of.
        rig.sentinels[0].kill();
        rig.fail_over(&redis).await;
        assert_eq!(next(&mut news).await, "Reconnected");
        assert_eq!(redis.incr("count").await.unwrap(), 2);
        let hears = async || {
            redis.publish("news", "moved").idempotent().await.unwrap();
            next(&mut news).await == "moved"
        };
        until("the subscriber hears again", hears).await;
    }
}
