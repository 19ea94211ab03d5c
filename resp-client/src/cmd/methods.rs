//! Gives each handle the commands as methods, by family, in the order of the documentation.

use std::ops::{RangeBounds, RangeInclusive};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use serde::Serialize;

use super::*;
use crate::command::executor::Routed;
use crate::types::*;
use crate::{Arg, Args, Client, Cmd, Command, FromReply, Script, Transaction, blocking};

macro_rules! trait_methods {
    ($($family:ident)+) => { $(super::$family::methods!([]);)+ };
}

macro_rules! families {
    ($($(#[$cfg:meta])? $title:literal: $($family:ident)+ { $($line:literal)+ })*) => {
        mod names {
            $($(#[$cfg])? #[allow(unused_imports)] pub(super) use super::super::{$($family::names::*),+};)*
        }

        $(
            $(#[$cfg])?
            #[doc = concat!(
                "# ", $title, "\n\n```\n",
                "# #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {\n",
                "# use std::time::Duration;\n",
                "# let server = resp_server_mini::Server::start()?;\n",
                "# let redis = resp_client::Client::connect(server.url()).await?;\n",
                $($line, "\n",)+
                "# Ok(()) }\n```",
            )]
            impl Client { $(super::$family::methods!([pub]);)+ }

            $(#[$cfg])?
            #[doc = concat!("# ", $title)]
            impl Transaction { $(super::$family::methods!([pub]);)+ }

            $(#[$cfg])?
            #[doc = concat!("# ", $title)]
            impl blocking::Client { $(super::$family::methods!([pub]);)+ }

            $(#[$cfg])?
            #[doc = concat!("# ", $title)]
            impl blocking::Transaction<'_> { $(super::$family::methods!([pub]);)+ }
        )*

        /// The command methods of every async handle: [`Client`], [`Transaction`] and
        /// [`Node`](crate::Node). It cannot be implemented elsewhere.
        ///
        /// ```
        /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
        /// # let server = resp_server_mini::Server::start()?;
        /// # let redis = resp_client::Client::connect(server.url()).await?;
        /// use resp_client::{Commands, Result, cmd};
        ///
        /// async fn balance(redis: &impl Commands) -> Result<i64> {
        ///     Ok(redis.get::<Option<i64>>("balance").await?.unwrap_or(0))
        /// }
        ///
        /// redis.watch("balance", async |tx| {
        ///     let new = balance(&tx).await? + 5;
        ///     tx.exec((cmd::set("balance", new),)).await
        /// }).await?;
        /// assert_eq!(balance(&redis).await?, 5);
        /// # Ok(()) }
        /// ```
        pub trait Commands: Routed + Sized {
            /// Runs a command that was made by a function in [`cmd`](crate::cmd).
            fn run<C: Command>(&self, command: C) -> Cmd<C::Reply, &Self> {
                command.into_cmd().bind(self)
            }

            $($(#[$cfg])? trait_methods! { $($family)+ })*
        }
    };
}

impl<H: Routed> Commands for H {}

families! {
    "Strings and counters": string {
        r#"redis.set("greeting", "hello").ttl(Duration::from_secs(60)).await?;"#
        r#"assert_eq!(redis.get::<String>("greeting").await?, "hello");"#
        r#"assert_eq!(redis.incr("visits").await?, 1);"#
    }
    "Keys and expiry": key scan {
        r#"redis.set("session", 1).await?;"#
        r#"assert!(redis.expire("session", Duration::from_secs(60)).await?);"#
        r#"assert_eq!(redis.del(["session", "missing"]).await?, 1);"#
    }
    "Hashes": hash {
        r#"redis.hset("cart", [("tea", 2), ("jam", 1)]).await?;"#
        r#"assert_eq!(redis.hincrby("cart", "tea", 1).await?, 3);"#
        r#"assert_eq!(redis.hget::<Option<u32>>("cart", "milk").await?, None);"#
    }
    "Lists": list {
        r#"redis.rpush("jobs", ["first", "second"]).await?;"#
        r#"assert_eq!(redis.lpop::<String>("jobs").await?, "first");"#
        r#"assert_eq!(redis.lrange::<Vec<String>>("jobs", ..).await?, ["second"]);"#
    }
    "Sets": set {
        r#"assert_eq!(redis.sadd("tags", ["red", "ripe", "red"]).await?, 2);"#
        r#"assert!(redis.sismember("tags", "ripe").await?);"#
    }
    "Sorted sets": sorted_set {
        r#"redis.zadd("scores", [("ada", 90_u64), ("bob", 70)]).await?;"#
        r#"let best = redis.zrange::<Vec<String>>("scores", ..1).rev().with_scores();"#
        r#"assert_eq!(best.read_as::<Vec<(String, u64)>>().await?, [("ada".into(), 90)]);"#
    }
    "Streams and their groups": stream stream_group {
        r#"let id = redis.xadd("orders", ("item", "tea")).await?;"#
        r#"let entries = redis.xrange::<Vec<(String, String)>>("orders", ..).await?;"#
        "assert_eq!(entries[0].id, id);"
    }
    "Publishing": pubsub {
        r#"let mut news = redis.subscribe("news").await?;"#
        r#"assert_eq!(redis.publish("news", "hello").await?, 1);"#
        r#"assert_eq!(news.next().await.expect("it is open")?.payload(), "hello");"#
    }
    "Scripts and functions": script function {
        r#"let double = resp_client::Script::new("return 2 * ARGV[1]");"#
        "assert_eq!(redis.eval::<u32>(&double, (), 21).await?, 42);"
    }
    "Bitmaps": bitmap {
        r#"redis.setbit("present", 7, true).await?;"#
        r#"assert_eq!(redis.bitcount("present").await?, 1);"#
    }
    "HyperLogLog": hyperloglog {
        r#"redis.pfadd("visitors", ["ada", "bob", "ada"]).await?;"#
        r#"assert_eq!(redis.pfcount("visitors").await?, 2);"#
    }
    "Places": geo {
        "let here = resp_client::types::Coordinates { longitude: 13.4, latitude: 52.5 };"
        r#"assert_eq!(redis.geoadd("shops", [("mitte", here)]).await?, 1);"#
    }
    #[cfg(feature = "documents")]
    "JSON documents": json {
        r##"redis.json_set("user", "$", serde_json::json!({"name": "Ada", "visits": 1})).await?;"##
        r#"assert_eq!(redis.json_numincrby::<u32>("user", "$.visits", 1).await?, 2);"#
        r#"assert_eq!(redis.json_get::<String>("user", "$.name").await?, "Ada");"#
    }
    #[cfg(feature = "vector-sets")]
    "Vector sets": vector_set {
        r#"redis.vadd("words", "north", &[0.0, 1.0]).await?;"#
        r#"redis.vadd("words", "east", &[1.0, 0.0]).await?;"#
        r#"assert_eq!(redis.vsim::<Vec<String>>("words", &[0.1, 0.9]).count(1).await?, ["north"]);"#
    }
    #[cfg(feature = "bloom")]
    "Bloom filters": bloom {
        r#"assert!(redis.bf_add("seen", "ada").await?);"#
        r#"assert_eq!(redis.bf_mexists("seen", ["ada", "bob"]).await?, [true, false]);"#
    }
    #[cfg(feature = "arrays")]
    "Arrays": array {
        r#"redis.arring("readings", 3, [17, 18, 19, 20]).await?;"#
        r#"assert_eq!(redis.arlastitems::<Vec<u32>>("readings", 2).await?, [19, 20]);"#
    }
    "Any command by its name": raw {
        r#"assert_eq!(redis.raw::<u64>("APPEND").key("log").arg("started").await?, 7);"#
    }
    "The server and its connections": server connection {
        "redis.ping().await?;"
        "assert_eq!(redis.dbsize().await?, 0);"
        r#"assert!(redis.info().await?.get("redis_version").is_some());"#
    }
    "Administration": acl diagnostics replication cluster {
        "assert!(matches!(redis.role().await?, resp_client::types::Role::Primary { .. }));"
        r#"assert_eq!(redis.acl_whoami().await?, "default");"#
    }
    "Valkey's own": valkey {
        "// Any other server refuses them by name."
        r#"let error = redis.delifeq("lock", "mine").await.unwrap_err();"#
        r#"assert!(error.to_string().contains("unknown command"));"#
    }
}
