//! The parts from which [`commands!`](crate::commands) declares a command.

pub use crate::command::executor::Handle;
#[doc(hidden)]
pub use crate::command::executor::Routed as Awaitable;
pub use crate::command::options::{AnyInteger, Maybe};
#[doc(hidden)]
pub use crate::command::options::{Widens, Wraps};
pub use crate::reply::Reply;
pub use crate::request::args::Slot;
pub use crate::request::fields::Fields;
pub use crate::request::parts::{Counted, CountedPairs, Key, KeyPairs, Millis, OneSlot, Options};
pub use crate::request::{Merge, Properties, Request};

/// In a builder's type: none of a group of options that exclude each other is chosen yet.
#[derive(Clone, Copy, Debug)]
pub enum Open {}

/// In a builder's type: one of a group of options is chosen, so the others are gone.
#[derive(Clone, Copy, Debug)]
pub enum Chosen {}

/// Holds only for `T` itself. It lets an option derive its reply type from the command's.
pub trait Is<T> {}

impl<T> Is<T> for T {}
