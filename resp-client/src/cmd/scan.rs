//! Single steps of a scan, for callers who keep the cursor. [`Scan`](crate::Scan) takes them all.

use crate::declare::{AnyInteger, Key, Maybe};
use crate::request::integer::Count;
use crate::types::KeyType;
use crate::{Arg, commands};

commands! {
    /// Gets some keys, behind the next cursor. A scan starts and ends with cursor 0.
    read(cursor) fn scan_page<T>(cursor: u64) -> (u64, T) { "SCAN", cursor } => ScanPage {
        one Pattern {
            /// Only those that match a glob pattern.
            fn matching(pattern: impl Arg) { "MATCH", pattern }
        }
        one Effort {
            /// Looks at about so many, in place of 10.
            fn count(count: impl Maybe<AnyInteger>) if count { "COUNT", Count(count.0) }
        }
    }

    /// As [`scan_page`], for keys of one type.
    read(cursor) fn scan_type_page<T>(kind: KeyType, cursor: u64) -> (u64, T) {
        "SCAN", cursor, "TYPE", kind
    } => ScanPage

    /// As [`scan_page`], for a hash's fields with their values.
    read(primary_only) fn hscan_page<T>(key: impl Arg, cursor: u64) -> (u64, T) {
        "HSCAN", Key(key), cursor
    } => ScanPage

    /// As [`scan_page`], for the names of a hash's fields. Redis 7.4.
    read(primary_only) fn hscan_names_page<T>(key: impl Arg, cursor: u64) -> (u64, T) {
        "HSCAN", Key(key), cursor, "NOVALUES"
    } => ScanPage

    /// As [`scan_page`], for a set's members.
    read(primary_only) fn sscan_page<T>(key: impl Arg, cursor: u64) -> (u64, T) {
        "SSCAN", Key(key), cursor
    } => ScanPage

    /// As [`scan_page`], for a sorted set's members with their scores.
    read(primary_only) fn zscan_page<M>(key: impl Arg, cursor: u64) -> (u64, Vec<(M, f64)>) {
        "ZSCAN", Key(key), cursor
    } => ScanPage
}
