//! JSON documents, whose parts are read and changed in place, as any serde type.
//!
//! A path starts with `$`, and can match any number of values. Redis answers with a list for that.
//! Here a command gives the one answer, and it is an error if there are several. `all` gives the list.

use serde::Serialize;

use super::empty::MayBeEmpty;
use super::json_path::{
    NeedsKeys, Path, each, each_text, made, one, one_text, only_matches, position, types,
};
use crate::declare::{Key, Reply};
use crate::types::FloatKind;
use crate::{Arg, Args, Cmd, Each, FromReply, Json, commands};

commands! {
    /// Sets every match, or else adds a member to an object. `$` makes or replaces the document.
    /// It is an error if there is no such object.
    write fn json_set(key: impl Arg, path: &str, value: impl Serialize) -> () as made {
        "JSON.SET", Key(key), Path(path), Json(value)
    } => JsonSet {
        one Condition {
            /// Only if nothing is there. Says whether it was set.
            fn nx() -> bool as Reply::is_present { "NX" }
            /// Only if something is there. Says whether it was set.
            fn xx() -> bool as Reply::is_present { "XX" }
        }
        one Floats {
            /// Rounds the numbers in arrays to a kind of float (`FPHA`). Redis 8.8.
            fn floats_as(kind: FloatKind) { "FPHA", kind }
        }
    }

    /// Sets each key's path to its value, all at once. In a cluster the keys must share a slot.
    write fn json_mset(
        values: impl IntoIterator<Item = (impl Arg, impl AsRef<str>, impl Serialize)>,
    ) -> () {
        "JSON.MSET",
        MayBeEmpty(Each(values.into_iter().map(|(key, path, it)| (Key(key), Path(path), Json(it)))))
    }

    /// Applies a merge patch (RFC 7396) to every match: a `null` in it deletes that member.
    write fn json_merge(key: impl Arg, path: &str, patch: impl Serialize) -> () as made {
        "JSON.MERGE", Key(key), Path(path), Json(patch)
    }

    /// Gets the value at a path. A missing key or value is an error, unless `T` is an `Option`.
    read(cacheable) fn json_get<T>(key: impl Arg, path: &str) -> T as one {
        "JSON.GET", Key(key), Path(path)
    } => JsonRead {}

    /// Gets the value at a path in each document, or `None` where there is none.
    read(by_key(InKeyOrder)) fn json_mget<T>(keys: impl Args, path: &str) -> Vec<Option<T>> as only_matches {
        "JSON.MGET", Key(keys), Path(path), NeedsKeys
    }

    /// Deletes every match, and counts them. `$` deletes the key, and so does leaving it empty.
    write fn json_del(key: impl Arg, path: &str) -> u64 { "JSON.DEL", Key(key), Path(path) }

    /// Empties the arrays and objects that match and sets the numbers to 0, and counts the changes.
    write fn json_clear(key: impl Arg, path: &str) -> u64 { "JSON.CLEAR", Key(key), Path(path) }

    /// Adds to a number, and gives the result. It is an error if no number is there.
    write fn json_numincrby<T>(key: impl Arg, path: &str, number: impl Serialize) -> T as one {
        "JSON.NUMINCRBY", Key(key), Path(path), Json(number)
    } => JsonWrite {}

    /// As [`json_numincrby`], but multiplies.
    write fn json_nummultby<T>(key: impl Arg, path: &str, number: impl Serialize) -> T as one {
        "JSON.NUMMULTBY", Key(key), Path(path), Json(number)
    } => JsonWrite

    /// As [`json_numincrby`], but raises to a power.
    write fn json_numpowby<T>(key: impl Arg, path: &str, number: impl Serialize) -> T as one {
        "JSON.NUMPOWBY", Key(key), Path(path), Json(number)
    } => JsonWrite

    /// Flips a boolean, and gives the result. It is an error if none is there.
    write fn json_toggle(key: impl Arg, path: &str) -> bool as one {
        "JSON.TOGGLE", Key(key), Path(path)
    } => JsonWrite

    /// Adds to a string, and gives its length in bytes. It is an error if none is there.
    write fn json_strappend(key: impl Arg, path: &str, text: &str) -> u64 as one {
        "JSON.STRAPPEND", Key(key), Path(path), Json(text)
    } => JsonWrite

    /// Adds values to an array's end, and gives its length. It is an error if none is there.
    write fn json_arrappend(key: impl Arg, path: &str, values: impl IntoIterator<Item = impl Serialize>)
        -> u64 as one
    {
        "JSON.ARRAPPEND", Key(key), Path(path), Each(values.into_iter().map(Json))
    } => JsonWrite

    /// As [`json_arrappend`], but ahead of an index. A negative one counts from the end.
    write fn json_arrinsert(
        key: impl Arg, path: &str, index: i64, values: impl IntoIterator<Item = impl Serialize>,
    ) -> u64 as one {
        "JSON.ARRINSERT", Key(key), Path(path), index, Each(values.into_iter().map(Json))
    } => JsonWrite

    /// Keeps an array's items from the index `first` to `last`, and gives its length. A negative
    /// index counts from the end, and one that is ahead of the start means the start.
    write fn json_arrtrim(key: impl Arg, path: &str, first: i64, last: i64) -> u64 as one {
        "JSON.ARRTRIM", Key(key), Path(path), first, last
    } => JsonWrite

    /// Takes an array's last item. If there is none, that is an error unless `T` is an `Option`.
    write fn json_arrpop<T>(key: impl Arg, path: &str) -> T as one_text {
        "JSON.ARRPOP", Key(key), Path(path)
    } => JsonArrPop {
        one Position {
            /// Takes the item at this index, or the nearest. A negative one counts from the end.
            fn at(index: i64) { index }
        }
    }

    /// Gets the first index at which an array has a value. The document must exist.
    read(cacheable) fn json_arrindex(key: impl Arg, path: &str, value: impl Serialize) -> Option<u64> as position {
        "JSON.ARRINDEX", Key(key), Path(path), Json(value)
    } => JsonArrIndex {
        one Start {
            /// Looks from this index on. A negative one counts from the end.
            fn from(index: i64) { index }
        }
    }

    /// Gets an array's length, if an array is there. The document must exist.
    read(cacheable) fn json_arrlen(key: impl Arg, path: &str) -> Option<u64> as one {
        "JSON.ARRLEN", Key(key), Path(path)
    } => JsonRead

    /// Gets a string's length in bytes, if a string is there. The document must exist.
    read(cacheable) fn json_strlen(key: impl Arg, path: &str) -> Option<u64> as one {
        "JSON.STRLEN", Key(key), Path(path)
    } => JsonRead

    /// Counts an object's members, if an object is there. The document must exist.
    read(cacheable) fn json_objlen(key: impl Arg, path: &str) -> Option<u64> as one {
        "JSON.OBJLEN", Key(key), Path(path)
    } => JsonRead

    /// Gets the names of an object's members, if an object is there. The document must exist.
    read(cacheable) fn json_objkeys(key: impl Arg, path: &str) -> Option<Vec<String>> as one {
        "JSON.OBJKEYS", Key(key), Path(path)
    } => JsonRead

    /// Gets the type of each match: `object`, `array`, `string`, `integer`, `number`, `boolean` or
    /// `null`.
    read(cacheable) fn json_type(key: impl Arg, path: &str) -> Vec<String> as types {
        "JSON.TYPE", Key(key), Path(path)
    }

    /// Gets the bytes of memory that a value takes, if it exists (`JSON.DEBUG MEMORY`).
    read fn json_memory(key: impl Arg, path: &str) -> Option<u64> as one {
        "JSON.DEBUG", "MEMORY", Key(key), Path(path)
    } => JsonRead
}

impl<R: FromReply, On> JsonRead<R, On> {
    /// Gives an answer for each match, however many there are.
    pub fn all(self) -> Cmd<Vec<R>, On> {
        self.0.returning(each)
    }
}

impl<R: FromReply, On> JsonWrite<R, On> {
    /// Gives an answer for each match, which is `None` for a value of another type.
    pub fn all(self) -> Cmd<Vec<Option<R>>, On> {
        self.0.returning(each)
    }
}

impl<R: FromReply, On, Position> JsonArrPop<R, On, Position> {
    /// Gives an answer for each match, which is `None` where there is no item.
    pub fn all(self) -> Cmd<Vec<Option<R>>, On> {
        self.0.returning(each_text)
    }
}
