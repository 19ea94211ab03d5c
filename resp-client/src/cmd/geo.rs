//! Places on Earth, which are kept in a sorted set.

use crate::declare::{AnyInteger, Key, Maybe, Options, Reply};
use crate::request::integer::Count;
use crate::types::{Area, Coordinates, Distance, GeoMatch};
use crate::{Arg, Args, Result, commands};

commands! {
    /// Adds members with their places, or moves them, and counts the new members.
    write fn geoadd(key: impl Arg, members: impl IntoIterator<Item = (impl Arg, Coordinates)>)
        -> u64
    {
        "GEOADD", Key(key), Options, members.into_iter().map(|(member, place)| (place, member))
    } => GeoAdd {
        one Condition {
            /// Only adds new members.
            fn nx() { "NX" }
            /// Only moves existing members.
            fn xx() { "XX" }
        }
        one Counting {
            /// Also counts the members that moved (`CH`).
            fn count_changed() { "CH" }
        }
    }

    /// Gets the places of members, in their order. They are kept to within a metre.
    read(cacheable)
    fn geopos(key: impl Arg, members: impl Args) -> Vec<Option<Coordinates>> as read_places {
        "GEOPOS", Key(key), members
    }

    /// Gets the places of members as standard geohashes, in their order.
    read(cacheable) fn geohash(key: impl Arg, members: impl Args) -> Vec<Option<String>> {
        "GEOHASH", Key(key), members
    }

    /// Gets the distance between two members, if both exist.
    read(cacheable) fn geodist(key: impl Arg, first: impl Arg, second: impl Arg)
        -> Option<Distance> as read_distance
    {
        "GEODIST", Key(key), first, second
    }

    /// Gets the members within an area around a place.
    read(cacheable) fn geosearch<T>(key: impl Arg, center: Coordinates, area: Area) -> T {
        "GEOSEARCH", Key(key), "FROMLONLAT", center, area
    } => GeoSearch {
        one Order {
            /// The nearest first.
            fn asc() { "ASC" }
            /// The farthest first.
            fn desc() { "DESC" }
        }
        one Amount {
            /// At most so many: the nearest, unless [`desc`](Self::desc) is given.
            fn count(count: impl Maybe<AnyInteger>) if count { "COUNT", Count(count.0) }
            /// At most so many, whichever are found first.
            fn count_any(count: impl Maybe<AnyInteger>) if count { "COUNT", Count(count.0), "ANY" }
        }
        one Detail {
            /// Gives each member with its distance and its place.
            fn with_details<M>() [Vec<M>] -> Vec<GeoMatch<M>> as GeoMatch::read_all {
                "WITHDIST", "WITHHASH", "WITHCOORD"
            }
            /// Stores each member's distance in metres as its score, not its place (`STOREDIST`).
            fn store_distances() [u64] { "STOREDIST" }
        }
    }

    /// As [`geosearch`], around a member, which must exist.
    read(cacheable) fn geosearch_around<T>(key: impl Arg, member: impl Arg, area: Area) -> T {
        "GEOSEARCH", Key(key), "FROMMEMBER", member, area
    } => GeoSearch

    /// As [`geosearch`], but stores the result and gives its size.
    write fn geosearchstore(destination: impl Arg, key: impl Arg, center: Coordinates, area: Area)
        -> u64
    {
        "GEOSEARCHSTORE", Key((destination, key)), "FROMLONLAT", center, area
    } => GeoSearch

    /// As [`geosearch_around`], but stores the result and gives its size.
    write fn geosearchstore_around(
        destination: impl Arg, key: impl Arg, member: impl Arg, area: Area,
    ) -> u64 {
        "GEOSEARCHSTORE", Key((destination, key)), "FROMMEMBER", member, area
    } => GeoSearch
}

#[inline]
fn read_places(reply: Reply<'_>) -> Result<Vec<Option<Coordinates>>> {
    reply.elements()?.map(|place| Ok(place.parse::<Option<_>>()?.map(Coordinates::of))).collect()
}

#[inline]
fn read_distance(reply: Reply<'_>) -> Result<Option<Distance>> {
    Ok(reply.parse::<Option<_>>()?.map(Distance::from_meters))
}
