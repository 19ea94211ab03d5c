//! A client that another runtime made, as a `static` one is when several tests share it.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use resp_client::types::Wait;
use resp_client::{Builder, Client, Subscription, cmd};
use tokio::sync::oneshot;

use crate::waiting::promptly;

/// What becomes of the runtime that made the client.
#[derive(Clone, Copy, PartialEq)]
pub enum FirstRuntime {
    Dropped,
    /// It lives on, and nothing drives it.
    Idle,
}

pub struct Inherited {
    pub redis: Client,
    subscription: Subscription,
    /// The idle runtime lasts as long as this.
    _keep: mpsc::Sender<()>,
}

impl Inherited {
    /// Connects on another runtime, and has each kind of connection made there.
    pub async fn connect(builder: Builder, fate: FirstRuntime) -> Self {
        let ((hand_over, handed), (keep, kept)) = (oneshot::channel(), mpsc::channel());
        thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let runtime = runtime.unwrap();
            let inherited = runtime.block_on(async {
                let redis = builder.connect().await.unwrap();
                redis.set("count", 1).await.unwrap();
                redis.blpop::<String, String>("jobs", Duration::ZERO).await.unwrap();
                let subscription = redis.subscribe("old").await.unwrap();
                Self { redis, subscription, _keep: keep }
            });
            let _idle = (fate == FirstRuntime::Idle).then_some(runtime);
            let _ = hand_over.send(inherited);
            let _ = kept.recv();
        });
        handed.await.unwrap()
    }

    /// Uses each kind of connection from the caller's runtime.
    pub async fn assert_works(mut self) {
        let redis = &self.redis;
        assert_eq!(promptly("a command ends", redis.incr("count")).await.unwrap(), 2);
        let watch = redis.watch("count", async |tx| tx.exec([cmd::incr("count")]).await);
        assert_eq!(promptly("a watch ends", watch).await.unwrap(), [3]);

        let pop = promptly("a pop ends", redis.blpop::<String, String>("jobs", Wait::FOREVER));
        let (job, pushed) = tokio::join!(pop, redis.rpush("jobs", "job"));
        assert_eq!((job.unwrap().unwrap().1, pushed.unwrap()), ("job".into(), 1));

        let mut fresh = promptly("it subscribes", redis.subscribe("new")).await.unwrap();
        for (channel, subscription) in [("new", &mut fresh), ("old", &mut self.subscription)] {
            // A subscription that had to be renewed reports a gap, and may have missed a message.
            let message = promptly("a message comes", async {
                loop {
                    redis.publish(channel, "hello").await.unwrap();
                    if let Ok(message) = subscription.next().await.unwrap() {
                        break message;
                    }
                }
            });
            assert_eq!(message.await.payload(), "hello");
        }
        promptly("it closes", redis.close()).await;
    }
}
