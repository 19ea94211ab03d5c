//! Arguments and replies that mean something.

mod bitmap;
mod function;
mod geo;
mod key;
pub(crate) mod lenient;
mod list;
pub(crate) mod range;
mod server;
mod stream;
mod stream_group;
mod stream_id;
mod string;
pub(crate) mod time;

pub use self::bitmap::{BitField, BitOp, Overflow};
pub use self::function::{Function, FunctionStats, Library};
pub use self::geo::{Area, Coordinates, Distance, GeoMatch};
pub use self::key::{Expiry, ExpiryChange, KeyType, Ttl};
pub use self::list::End;
pub use self::range::{IndexRange, LexRange, ScoreRange};
pub use self::server::{ClientKind, Info, SlowCommand};
pub(crate) use self::stream::by_stream;
pub use self::stream::{Deletion, StreamEntry, StreamInfo, Trim};
pub use self::stream_group::{
    Claimed, ConsumerInfo, GroupInfo, Nack, PendingEntry, PendingSummary,
};
pub use self::stream_id::{StreamId, StreamPosition};
pub use self::string::{CommonRun, CommonRuns, Increment};
pub use crate::request::integer::Integer;
pub use crate::request::parts::Wait;
