//! A cluster over TLS.

use real_servers::self_signed;
use resp_client::{Client, Tls, cmd};

use crate::failover::{next, statistic};
use crate::hosts::hosts;
use crate::rig::{Rig, Setup, TAGS};
use crate::waiting::{PATIENCE, until};

#[tokio::test]
async fn commands_and_subscriptions_follow_redirections_and_failovers_over_tls() {
    let (certificate, key) = self_signed("/CN=node", "IP:127.0.0.1");
    let tls = Tls::new().roots(&certificate).unwrap();
    let identity = (certificate, key);
    for host in hosts() {
        let mut rig = Rig::of(Setup { host, replicas: true, tls: Some(identity.clone()) }).await;
        let url = format!("rediss+cluster://127.0.0.1:{}", rig.servers[0].tls_port());
        let distrust = Client::connect(&url).await.unwrap_err();
        assert!(distrust.to_string().contains("certificate"), "{distrust}");

        let builder = Client::builder(url).tls(tls.clone()).timeout(PATIENCE);
        let redis = builder.clone().connect().await.unwrap();
        assert_eq!(redis.pipeline(TAGS.map(cmd::incr)).await.unwrap(), [1; 3]);
        assert_eq!(redis.dbsize().await.unwrap(), 3);
        let reader = builder.read_from_replicas().connect().await.unwrap();
        for (tag, replica) in TAGS.into_iter().zip(&rig.nodes[3..]) {
            until("the replica is read", async || {
                reader.get::<Option<u32>>(tag).await.unwrap() == Some(1)
                    && statistic(replica, "cmdstat_get:calls=").await > 0
            })
            .await;
        }
        let mut news = redis.subscribe("news").await.unwrap();
        redis.publish("news", "hello").await.unwrap();
        assert_eq!(next(&mut news).await, "hello");

        let migration = rig.migration(TAGS[2], 2, 1).await;
        migration.carry(TAGS[2]).await;
        assert_eq!(redis.incr(TAGS[2]).await.unwrap(), 2);
        migration.finish().await;
        assert_eq!(redis.incr(TAGS[2]).await.unwrap(), 3);
        assert!(rig.refusals("ASK").await > 0 && rig.refusals("MOVED").await > 0);

        let mut shard = redis.ssubscribe(TAGS[0]).await.unwrap();
        rig.fail_over(0).await;
        rig.servers[0].kill();
        assert_eq!(redis.get::<u32>(TAGS[0]).await.unwrap(), 1);
        assert_eq!(redis.incr(TAGS[0]).await.unwrap(), 2);
        assert_eq!(next(&mut shard).await, "Reconnected");
        let hears = async || {
            redis.spublish(TAGS[0], "moved").await.unwrap();
            next(&mut shard).await == "moved"
        };
        until("the subscriber hears again", hears).await;
    }
}
