//! Arguments and replies that mean something.
//!
//! A reply's struct may gain fields. To make one for a fake or a test, start from its `new` or its
//! `Default`, and set the fields that matter.

// A function that reads a reply is `#[inline]`, so that it and the deserializers that it needs are
// compiled only into programs that send its command.

mod admin;
#[cfg(feature = "arrays")]
pub(crate) mod array;
mod bitmap;
#[cfg(feature = "bloom")]
mod bloom;
#[cfg(feature = "documents")]
mod document;
mod function;
mod geo;
mod key;
pub(crate) mod lenient;
mod list;
pub(crate) mod range;
pub(crate) mod record;
pub(crate) mod score;
mod server;
mod stream;
mod stream_group;
mod stream_id;
mod string;
pub(crate) mod time;
#[cfg(feature = "vector-sets")]
mod vector;

pub use self::admin::{ClusterNode, CommandLog, LatencyEvent, Module, Role, SlotState};
#[cfg(feature = "arrays")]
pub use self::array::{ArrayOp, ArrayRange, TextTest};
pub use self::bitmap::{BitField, BitOp, Overflow};
#[cfg(feature = "bloom")]
pub use self::bloom::BloomInfo;
#[cfg(feature = "documents")]
pub use self::document::FloatKind;
pub use self::function::{Function, FunctionStats, Library};
pub use self::geo::{Area, Coordinates, Distance, GeoMatch};
pub use self::key::{Expiry, ExpiryChange, KeyType, Ttl};
pub use self::list::End;
pub use self::range::{IndexRange, LexRange, ScoreRange};
pub use self::score::Score;
pub use self::server::{ClientKind, Info, SlowCommand};
pub(crate) use self::stream::by_stream;
pub use self::stream::{Deletion, StreamEntry, StreamInfo, Trim};
pub use self::stream_group::{
    Claimed, ConsumerInfo, GroupInfo, Nack, PendingEntry, PendingSummary,
};
pub use self::stream_id::{StreamId, StreamPosition};
pub use self::string::{CommonRun, CommonRuns, Increment};
#[cfg(feature = "vector-sets")]
pub use self::vector::VectorMatch;
pub use crate::request::integer::Integer;
pub use crate::request::parts::Wait;
