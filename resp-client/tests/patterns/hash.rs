use std::collections::BTreeMap;

use resp_client::Commands;
use resp_client::patterns::replace_hash;
use resp_client::types::SlotState;
use serde::{Deserialize, Serialize};

use crate::SECOND;
use crate::clusters::{alone_and_in_clusters, in_clusters};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct User {
    name: Option<String>,
    phone: Option<u32>,
}

#[test]
fn what_is_left_out_is_gone_and_the_expiry_stays() {
    alone_and_in_clusters(async |redis| {
        redis.hset("user", User { name: Some("Ada".into()), phone: Some(5) }).await?;
        redis.expire("user", SECOND * 600).await?;
        let new = User { name: Some("Eve".into()), phone: None };
        redis.run(replace_hash("user", &new)).await?;
        assert_eq!(redis.hgetall::<User>("user").await?, new);
        assert!(redis.ttl("user").await?.remaining() > Some(SECOND * 500));
        redis.run(replace_hash("user", User::default())).await?;
        assert!(!redis.exists("user").await?);

        // More than Lua passes to one call.
        let wide = BTreeMap::from_iter((0..5000).map(|n| (n, n)));
        redis.transaction([replace_hash("wide", &wide)]).await?;
        assert_eq!(redis.hgetall::<BTreeMap<u32, u32>>("wide").await?, wide);

        redis.set("text", 1).await?;
        let error = redis.run(replace_hash("text", &new)).await.unwrap_err();
        assert!(error.to_string().contains("WRONGTYPE") && redis.get::<u32>("text").await? == 1);
        Ok(())
    });
}

#[test]
fn a_hash_whose_slot_is_moving_is_replaced_and_not_lost() {
    in_clusters(async |redis| {
        let (nodes, slot) = (redis.nodes().await?, redis.cluster_keyslot("user").await?);
        let primaries = nodes.iter().filter(|node| !node.slots().is_empty());
        let (owner, others): (Vec<_>, _) = primaries.partition(|it| it.slots()[0].contains(&slot));
        redis.hset("user", ("phone", 5)).await?;
        owner[0]
            .cluster_setslot(slot, SlotState::Migrating(&others[0].cluster_myid().await?))
            .await?;
        let new = User { name: Some("Eve".into()), phone: None };
        redis.run(replace_hash("user", &new)).await?;
        assert_eq!(redis.hgetall::<User>("user").await?, new);
        Ok(())
    });
}
