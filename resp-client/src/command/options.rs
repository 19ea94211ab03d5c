//! What lets a command's option be given only sometimes.

use super::Cmd;
use crate::reply::Decode;
use crate::request::integer::Integer;

/// An option's value, or an `Option` of it. `None` leaves the option out.
///
/// ```
/// # use std::time::Duration;
/// let lifetime: Option<Duration> = None;
/// let _sometimes = resp_client::cmd::set("k", 1).ttl(lifetime);
/// let _always = resp_client::cmd::set("k", 1).ttl(Duration::from_secs(60));
/// ```
#[diagnostic::on_unimplemented(message = "`{Self}` is neither `{T}` nor an `Option` of it")]
pub trait Maybe<T> {
    /// The value, if there is one.
    fn into_option(self) -> Option<T>;
}

impl<T> Maybe<T> for T {
    #[inline]
    fn into_option(self) -> Option<T> {
        Some(self)
    }
}

impl<T> Maybe<T> for Option<T> {
    #[inline]
    fn into_option(self) -> Self {
        self
    }
}

/// As `impl Maybe<AnyInteger>`: an [`Integer`] of any type, or an `Option` of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AnyInteger(
    /// The nearest number that Redis takes.
    pub i64,
);

impl<N: Integer> Maybe<AnyInteger> for N {
    fn into_option(self) -> Option<AnyInteger> {
        Some(AnyInteger(self.clamped()))
    }
}

impl<N: Integer> Maybe<AnyInteger> for Option<N> {
    fn into_option(self) -> Option<AnyInteger> {
        self.map(|number| AnyInteger(number.clamped()))
    }
}

/// A builder in any state, whose reply is an `R`.
#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "this option cannot be given conditionally")]
pub trait Wraps<R, On>: Sized {
    fn wrap(command: Cmd<R, On>) -> Self;

    /// The builder for a command that goes without the option that led to this type.
    #[inline]
    fn skipping<Old>(command: Cmd<Old, On>) -> Self
    where
        R: Widens<Old>,
    {
        let decode = R::decoder(command.decode);
        Self::wrap(command.returning(decode))
    }
}

/// The reply type with an option, which can also say what the command answers without it.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "this option changes the reply from `{Old}` to `{Self}`, so it cannot be conditional",
    note = "use `if` and `else` around the whole command"
)]
pub trait Widens<Old>: Sized {
    fn decoder(old: Decode<Old>) -> Decode<Self>;
}

impl<R> Widens<R> for R {
    #[inline]
    fn decoder(old: Decode<R>) -> Decode<R> {
        old
    }
}

/// A condition makes a command say whether it was carried out. Without one, it always is.
impl Widens<()> for bool {
    fn decoder(_: Decode<()>) -> Decode<Self> {
        |_| Ok(true)
    }
}
