//! Calls that must not hang, and scans that must outlast a failover.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt};
use resp_client::{Credentials, cmd};

use crate::hosts::hosts;
use crate::rig::Rig;
use crate::runtimes::{FirstRuntime, Inherited};
use crate::waiting::promptly;

#[tokio::test]
async fn a_lazy_client_reports_a_wrong_password_for_the_servers_at_once() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis =
            rig.builder().credentials(Credentials::password("wrong")).connect_lazily().unwrap();
        let error = promptly("the call is refused", redis.incr("count")).await.unwrap_err();
        assert_eq!(error.code(), Some("WRONGPASS"), "{error:?}");
    }
}

#[tokio::test]
async fn a_lazy_client_reports_a_wrong_password_for_the_sentinels_at_once() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let builder = rig.builder().sentinel_credentials(Credentials::password("wrong"));
        let redis = builder.connect_lazily().unwrap();
        let error = promptly("the call is refused", redis.incr("count")).await.unwrap_err();
        assert_eq!(error.code(), Some("WRONGPASS"), "{error:?}");
    }
}

#[tokio::test]
async fn a_client_works_on_after_its_first_runtime_is_dropped() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        Inherited::connect(rig.builder(), FirstRuntime::Dropped).await.assert_works().await;
    }
}

#[tokio::test]
async fn a_client_follows_a_failover_while_its_first_runtime_idles() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let inherited = Inherited::connect(rig.builder(), FirstRuntime::Idle).await;
        promptly("it follows", rig.fail_over(&inherited.redis)).await;
        inherited.assert_works().await;
    }
}

#[tokio::test]
async fn a_scan_misses_no_key_in_a_failover() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = rig.builder().connect().await.unwrap();
        redis.pipeline((0..1000).map(cmd::incr)).await.unwrap();
        let mut scan = redis.scan::<u32>().batch_size(20);
        let mut found: BTreeSet<_> = scan.by_ref().take(500).try_collect().await.unwrap();
        rig.fail_over(&redis).await;
        found.extend(promptly("the scan ends", scan.try_collect::<Vec<_>>()).await.unwrap());
        assert_eq!(found.len(), 1000);
    }
}
