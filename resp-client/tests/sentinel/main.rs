//! The client against three sentinels, a primary and a replica: ours, and then Redis 8.8's.

#![expect(clippy::unwrap_used, reason = "a helper that fails is a test that fails")]

#[path = "../support/failover.rs"]
mod failover;
#[path = "../support/hosts.rs"]
mod hosts;
#[path = "../support/isolation.rs"]
mod isolation;
mod recovery;
mod replicas;
mod rig;
mod rights;
#[path = "../support/runtimes.rs"]
mod runtimes;
#[path = "../support/states.rs"]
mod states;
#[cfg(feature = "tls")]
mod tls;
#[path = "../support/waiting.rs"]
mod waiting;

use std::time::Duration;

use resp_client::{Client, Credentials, ErrorKind, Outcome, cmd};

use self::failover::{Writers, is_primary, next, statistic};
use self::hosts::{Node, hosts};
use self::rig::{Rig, url};
use self::waiting::{PATIENCE, until};

#[tokio::test]
async fn sentinels_have_their_own_login_and_each_failure_names_its_cause() {
    for host in hosts() {
        let mut rig = Rig::start(host).await;
        let seeds = rig.seeds();
        for (url, cause) in [
            (format!("redis+sentinel://:data@{seeds}/main"), "a sentinel refused: PING: NOAUTH"),
            (format!("redis+sentinel://{seeds}/main?sentinel_password=watch"), "NOAUTH"),
            (url(&seeds, "other"), "no sentinel knows the service `other`"),
        ] {
            let error = Client::connect(url).await.unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }

        rig.sentinels[0].kill();
        rig.sentinels[1].freeze();
        let builder = Client::builder(format!("redis+sentinel://:data@{seeds}/main/3"));
        let redis = builder.sentinel_credentials(Credentials::password("watch")).connect().await;
        redis.unwrap().set("where", "here").await.unwrap();
        assert_eq!(statistic(&rig.nodes[0], "db3:keys=").await, 1);

        rig.sentinels.iter_mut().for_each(|sentinel| sentinel.kill());
        let error = rig.builder().connect().await.unwrap_err();
        assert!(error.to_string().contains("no sentinel can be reached"), "{error}");
    }
}

#[tokio::test]
async fn settings_that_need_sentinels_are_refused_without_them() {
    let server = resp_server_mini::Server::start().unwrap();
    let builder = || Client::builder(server.url());
    let login = Credentials::password("watch");
    for builder in [builder().read_from_replicas(), builder().sentinel_credentials(login)] {
        let error = builder.connect().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(error.to_string().contains("sentinels"), "{error}");
    }
}

#[tokio::test]
async fn a_sentinel_that_names_a_replica_is_not_believed() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        rig.monitor(0, "other", 1).await;
        let error =
            Client::connect(url(&rig.sentinels[0].addr().to_string(), "other")).await.unwrap_err();
        assert!(error.to_string().contains("its role is slave"), "{error}");
        rig.monitor(2, "other", 0).await;
        let redis = Client::connect(url(&rig.seeds(), "other")).await;
        assert!(is_primary(&redis.unwrap()).await);
    }
}

#[tokio::test]
async fn a_killed_primary_is_followed_by_sentinels_that_were_never_named() {
    for host in hosts() {
        let mut rig = Rig::start(host).await;
        let only_seed = url(&rig.sentinels[0].addr().to_string(), "main");
        let redis = Client::builder(only_seed).timeout(PATIENCE).connect().await.unwrap();
        let writers = Writers::start(&redis, "log").await;
        // A write that has surely run and reached the replica when its reply is lost.
        let doomed =
            redis.pipeline((cmd::incr("once"), cmd::blpop::<String, String>("none", PATIENCE)));
        let kill = async {
            until("the replica has it", async || rig.nodes[1].exists("once").await.unwrap()).await;
            rig.be_watchful().await;
            rig.sentinels[0].kill();
            rig.servers[0].kill();
        };
        assert_eq!(tokio::join!(doomed, kill).0.unwrap_err().outcome(), Outcome::Unknown);

        let promoted =
            until("the replica is promoted", async || is_primary(&rig.nodes[1]).await).await;
        let announced = until("a sentinel says so", async || rig.names_the_replica().await).await;
        let recovery = writers.recovery_after(promoted).await;
        let delay = announced - promoted;
        println!(
            "a write succeeded {recovery:?} after the promotion, of which sentinels took {delay:?}"
        );
        assert!(recovery < delay + Duration::from_secs(1));
        writers.audit(&redis).await;
        assert_eq!(redis.get::<u32>("once").await.unwrap(), 1);
    }
}

#[tokio::test]
async fn writes_leave_the_old_primary_in_a_planned_failover_while_it_still_takes_them() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        let redis = rig.builder().connect().await.unwrap();
        let writers = Writers::start(&redis, "log").await;
        // The sentinels then cannot demote it, or throw its clients out.
        match &rig.servers[0] {
            Node::Ours(primary) => primary.cut_off(),
            Node::Real(_) => {
                let limits = ("default", "-slaveof", "-replicaof", "-client|kill");
                rig.nodes[0].raw::<()>("ACL SETUSER").arg(limits).await.unwrap();
            }
        }
        rig.watchers[1].raw::<()>("SENTINEL FAILOVER main").await.unwrap();

        let port = format!("tcp_port:{}\r", rig.servers[1].port());
        let server = async || redis.raw::<String>("INFO server").idempotent().await.unwrap();
        until("the client has moved", async || server().await.contains(&port)).await;
        assert!(is_primary(&rig.nodes[0]).await);
        writers.audit(&redis).await;
    }
}

#[tokio::test]
async fn every_connection_leaves_a_primary_that_hangs() {
    for host in hosts() {
        let rig = Rig::start(host).await;
        // So that nothing but the sentinels' word can end the connections.
        let redis = rig.builder().heartbeat(Duration::MAX).cache(1 << 20).connect().await.unwrap();
        let mut news = redis.subscribe("news").await.unwrap();
        assert_eq!(redis.get::<Option<u32>>("cached").await.unwrap(), None);
        let blocked = redis.blpop::<String, String>("jobs", PATIENCE);
        let hang = async {
            let blocked = async || statistic(&rig.nodes[0], "\nblocked_clients:").await;
            until("it blocks", async || blocked().await == 1).await;
            rig.servers[0].freeze();
            rig.be_watchful().await;
        };
        assert_eq!(tokio::join!(blocked, hang).0.unwrap_err().outcome(), Outcome::Unknown);

        assert_eq!(next(&mut news).await, "Reconnected");
        rig.nodes[1].set("cached", 1).await.unwrap();
        assert_eq!(redis.publish("news", "moved").await.unwrap(), 1);
        assert_eq!(next(&mut news).await, "moved");
        assert_eq!(redis.get::<Option<u32>>("cached").await.unwrap(), Some(1));
    }
}

#[tokio::test]
async fn reads_go_to_a_replica_while_there_is_one() {
    for host in hosts() {
        let mut rig = Rig::start(host).await;
        let redis = rig.builder().read_from_replicas().connect().await.unwrap();
        redis.set("key", 1).await.unwrap();
        let reaches = async |node: &Client| {
            let before = statistic(node, "cmdstat_get:calls=").await;
            let value = redis.get::<Option<u32>>("key").await.unwrap();
            value == Some(1) && statistic(node, "cmdstat_get:calls=").await > before
        };
        until("the replica is read", async || reaches(&rig.nodes[1]).await).await;
        rig.servers[1].kill();
        assert!(reaches(&rig.nodes[0]).await);
        redis.close().await;
    }
}
