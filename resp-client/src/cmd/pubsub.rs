//! Publishing. Subscribing is [`Client::subscribe`](crate::Client::subscribe).

use crate::declare::Key;
use crate::{Arg, Args, commands};

commands! {
    /// Sends a message to a channel, and counts the connections that got it. All subscriptions of
    /// one client share a connection.
    write fn publish(channel: impl Arg, message: impl Arg) -> u64 { "PUBLISH", channel, message }

    /// As [`publish`], to a shard channel. Redis 7.0.
    write(since(7, 0)) fn spublish(channel: impl Arg, message: impl Arg) -> u64 {
        "SPUBLISH", Key(channel), message
    }

    /// Gets the channels that have subscribers and match a glob pattern.
    read(all_nodes(Union))
    fn pubsub_channels<T>(pattern: impl Arg) -> T { "PUBSUB", "CHANNELS", pattern }

    /// Gets each channel with its number of subscribers, as a map or as pairs.
    read(all_nodes(SumByName))
    fn pubsub_numsub<T>(channels: impl Args) -> T { "PUBSUB", "NUMSUB", channels }

    /// Counts the patterns that have subscribers. A cluster counts a pattern once for each node.
    read(all_nodes(Sum)) fn pubsub_numpat() -> u64 { "PUBSUB", "NUMPAT" }

    /// As [`pubsub_channels`], for shard channels. Redis 7.0.
    read(all_nodes(Union), since(7, 0))
    fn pubsub_shardchannels<T>(pattern: impl Arg) -> T { "PUBSUB", "SHARDCHANNELS", pattern }

    /// As [`pubsub_numsub`], for shard channels. Redis 7.0.
    read(all_nodes(SumByName), since(7, 0)) fn pubsub_shardnumsub<T>(channels: impl Args) -> T {
        "PUBSUB", "SHARDNUMSUB", channels
    }
}
