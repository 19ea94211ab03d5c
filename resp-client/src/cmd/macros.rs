//! The declaration of commands.

/// Declares typed commands, as this crate declares its own.
///
/// Each becomes a function, for pipelines, and a method of the named trait, which every handle has.
/// Use it in a module, not inside a function. A built-in method hides one of the same name.
///
/// ```
/// use std::time::Duration;
///
/// use resp_client::declare::{Key, Millis, Reply};
/// use resp_client::{Arg, Args};
///
/// resp_client::commands! {
///     /// Commands for notes.
///     pub trait Notes;
///
///     /// Gets a note.
///     read(cacheable) fn note<T>(key: impl Arg) -> T { "GET", Key(key) }
///
///     /// Deletes notes, wherever they are in a cluster, and counts them.
///     write(by_key(Sum)) fn discard(keys: impl Args) -> u64 { "DEL", Key(keys) }
///
///     /// Saves a note.
///     write fn jot(key: impl Arg, text: &str) -> () { "SET", Key(key), text } => Jot {
///         one Condition {
///             /// Only if there is none.
///             fn if_new() -> bool as Reply::is_present { "NX" }
///         }
///         one Expiry {
///             /// For this long.
///             fn ttl(ttl: Duration) { "PX", Millis(ttl) }
///         }
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// assert!(redis.jot("todo", "milk").if_new().await?);
/// let (text,): (String,) = redis.pipeline((note("todo"),)).await?;
/// assert_eq!(text, "milk");
/// # Ok(()) }
/// ```
///
/// | Part | Meaning |
/// | --- | --- |
/// | `read`, `write` | A `read` changes nothing, so it may be repeated or go to a replica. |
/// | `read(…)`, `write(…)` | More properties, such as `read(cacheable, since(7, 4))`: any methods of [`Properties`](crate::declare::Properties). They say whether the cache may answer it, and how a cluster splits it and [merges](crate::declare::Merge) the replies. |
/// | `<T>` | Types that the caller chooses for the reply. Each is a [`FromReply`](crate::FromReply). |
/// | `as path` | A `fn(Reply) -> Result<R>` that reads the reply, in place of serde. |
/// | `{ … }` | The name and up to 11 [`Args`](crate::Args). [`declare`](crate::declare) has those that mark keys and the like, and [`Wait`](crate::types::Wait) makes a command a blocking one. |
/// | `=> Name { … }` | A builder with options, in groups of the next three kinds, in this order. |
/// | `=> Name` | The builder that another command in this crate declares. |
/// | `one Group { … }` | Options of which at most one compiles. |
/// | `any { … }` | Options that are always there. |
/// | `last { … }` | Options after which no other can be given. |
///
/// An option with `-> New` changes the reply's type, and one with `[Old] -> New` derives it.
#[macro_export]
macro_rules! commands {
    (
        $(#[$trait_meta:meta])* $vis:vis trait $Trait:ident;
        $(
            $(#[$meta:meta])*
            $access:ident $(($($property:tt)*))?
            fn $name:ident $(<$($T:ident),*>)? ($($arg:ident: $type:ty),* $(,)?)
            -> $reply:ty $(as $decode:path)? { $($part:expr),+ $(,)? }
            $(=> $Builder:ident $({ $($options:tt)* })?)?
        )*
    ) => {
        $($crate::__command! {
            @function [$(#[$meta])*] $vis [$access $($($property)*)?]
            $name [$($($T)*)?] ($($arg: $type),*) [$reply]
            [$($decode)?] [$($part),+] $($Builder $({ $($options)* })?)?
        })*

        $(#[$trait_meta])*
        $vis trait $Trait: $crate::declare::Handle + Sized {
            $($crate::__command! {
                @method [$(#[$meta])*] [] $name [$($($T)*)?] ($($arg: $type),*) [$reply] $($Builder)?
            })*
        }

        impl<H: $crate::declare::Handle> $Trait for H {}
    };

    // This crate's own, which are inherent methods.
    ($(
        $(#[$meta:meta])*
        $access:ident $(($($property:tt)*))?
        fn $name:ident $(<$($T:ident),*>)? ($($arg:ident: $type:ty),* $(,)?)
        -> $reply:ty $(as $decode:path)? { $($part:tt)+ }
        $(=> $Builder:ident $({ $($options:tt)* })?)?
    )*) => {
        $($crate::__command! {
            @function [$(#[$meta])*] pub [$access $($($property)*)?]
            $name [$($($T)*)?] ($($arg: $type),*) [$reply]
            [$($decode)?] [$($part)+] $($Builder $({ $($options)* })?)?
        })*
        pub(super) const ROWS: &[super::table::Row] = {
            use super::table::row;
            &[$(row!($crate::__command!(@properties $access $($($property)*)?); $($part)+)),*]
        };
        $crate::__command! { @handles {$($crate::__command! {
            @method [$(#[$meta])*] [pub] $name [$($($T)*)?] ($($arg: $type),*) [$reply] $($Builder)?
        })*}}
    };
}

/// The steps of [`commands!`].
#[doc(hidden)]
#[macro_export]
macro_rules! __command {
    (@handles $methods:tt) => {
        impl $crate::Client $methods
        impl $crate::Transaction $methods
        impl $crate::blocking::Client $methods
        impl $crate::blocking::Transaction<'_> $methods
    };

    (@type [$reply:ty] [$on:ty]) => { $crate::Cmd<$reply, $on> };
    (@type [$reply:ty] [$on:ty] $Builder:ident) => { $Builder<$reply, $on> };

    (@properties $access:ident $($property:ident $(($($value:expr),*))?),* $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::declare::Merge::*;
        $crate::declare::Properties::$access()$(.$property($($($value),*)?))*
    }};

    (@decoder) => { |reply| reply.parse() };
    (@decoder $decode:path) => { |reply| $decode(reply) };

    (@method [$($meta:tt)*] [$($vis:tt)*] $name:ident [$($T:ident)*] ($($arg:ident: $type:ty),*)
        [$reply:ty] $($Builder:ident)?
    ) => {
        $($meta)*
        #[inline]
        $($vis)* fn $name<$($T: $crate::FromReply),*>(&self, $($arg: $type),*)
            -> $crate::__command!(@type [$reply] [&Self] $($Builder)?)
        {
            self::$name::<$($T),*>($($arg),*).bind(self)
        }
    };

    (@function [$($meta:tt)*] $vis:vis [$($properties:tt)*] $name:ident [$($T:ident)*]
        ($($arg:ident: $type:ty),*) [$reply:ty] [$($decode:path)?] [$($part:expr),+]
        $($Builder:ident $($options:tt)?)?
    ) => {
        $($meta)*
        #[inline]
        $vis fn $name<$($T: $crate::FromReply),*>($($arg: $type),*)
            -> $crate::__command!(@type [$reply] [()] $($Builder)?)
        {
            let command = $crate::Cmd::<$reply>::new(
                const { $crate::__command!(@properties $($properties)*) },
                ($($part,)+),
                $crate::__command!(@decoder $($decode)?),
            );
            $(let command = $Builder::from_cmd(command);)?
            command
        }

        $crate::__command!(@builder [$vis] $name $($Builder $($options)?)?);
    };

    (@builder [$vis:vis] $name:ident $($Builder:ident)?) => {};
    (@builder [$vis:vis] $name:ident $Builder:ident {
        $(one $Group:ident $one:tt)* $(any { $($any:tt)* })? $(last { $($last:tt)* })?
    }) => {
        #[doc = concat!("The options of [`", stringify!($name), "()`].")]
        #[must_use = "a command does nothing until it is awaited or run"]
        #[derive(Debug)]
        $vis struct $Builder<R, On = (), $($Group = $crate::declare::Open),*>(
            $crate::Cmd<R, On>,
            ::core::marker::PhantomData<($($Group,)*)>,
        );

        impl<R, On, $($Group),*> $Builder<R, On, $($Group),*> {
            $crate::__command!(@options [$Builder $($Group,)*] $($($any)*)?);
            $crate::__command!(@options [] $($($last)*)?);

            /// Sets the time that it may take, in place of the client's timeout.
            pub fn timeout(self, timeout: ::core::time::Duration) -> Self {
                Self(self.0.timeout(timeout), self.1)
            }

            /// Allows sending it again when the connection breaks before its reply.
            pub fn idempotent(self) -> Self {
                Self(self.0.idempotent(), self.1)
            }

            /// Gives the reply as the server sent it, so that any commands fit into one `Vec`.
            pub fn untyped(self) -> $crate::Cmd<$crate::Value, On> {
                self.0.untyped()
            }

            #[doc(hidden)]
            #[inline]
            pub fn bind<New>(self, on: New) -> $Builder<R, New, $($Group),*> {
                $Builder(self.0.bind(on), self.1)
            }
        }

        impl<R> $Builder<R> {
            #[inline]
            pub(crate) fn from_cmd(command: $crate::Cmd<R>) -> Self {
                Self(command, ::core::marker::PhantomData)
            }
        }

        impl<R, H: $crate::blocking::Blocking, $($Group),*> $Builder<R, &H, $($Group),*> {
            /// Sends it, and blocks until the reply has come.
            pub fn run(self) -> $crate::Result<R> {
                self.0.run()
            }
        }

        impl<R, $($Group),*> $crate::Command for $Builder<R, (), $($Group),*> {
            type Reply = R;

            #[inline]
            fn into_cmd(self) -> $crate::Cmd<R> {
                self.0
            }
        }

        impl<'a, R, H: $crate::declare::Awaitable, $($Group),*> ::core::future::IntoFuture
            for $Builder<R, &'a H, $($Group),*>
        {
            type Output = $crate::Result<R>;
            type IntoFuture = $crate::futures::CmdFuture<'a, R>;

            #[inline]
            fn into_future(self) -> Self::IntoFuture {
                ::core::future::IntoFuture::into_future(self.0)
            }
        }

        $crate::__command!(@groups $Builder [] $($Group $one)*);
    };

    // Each group's options exist while its parameter is `Open`, and make that `Chosen`.
    (@groups $Builder:ident [$($Before:ident)*]) => {};
    (@groups $Builder:ident [$($Before:ident)*] $Group:ident { $($options:tt)* }
        $($After:ident $later:tt)*
    ) => {
        impl<R, On, $($Before,)* $($After),*>
            $Builder<R, On, $($Before,)* $crate::declare::Open, $($After),*>
        {
            $crate::__command! {
                @options [$Builder $($Before,)* $crate::declare::Chosen, $($After,)*] $($options)*
            }
        }

        $crate::__command!(@groups $Builder [$($Before)* $Group] $($After $later)*);
    };

    (@options $next:tt $(
        $(#[$meta:meta])*
        fn $name:ident $(<$($T:ident),*>)? ($($arg:ident: $type:ty),* $(,)?) $([$old:ty])?
        $(-> $reply:ty $(as $decode:path)?)? { $($part:expr),+ $(,)? }
    )*) => {$(
        $(#[$meta])*
        #[inline]
        pub fn $name<$($($T: $crate::FromReply),*)?>(self, $($arg: $type),*)
            -> $crate::__command!(@next_type $next $($reply,)? R,)
        where
            $($old: $crate::declare::Is<R>)?
        {
            let command = self.0.option(($($part,)+));
            $(let command = command.returning::<$reply>($crate::__command!(@decoder $($decode)?));)?
            $crate::__command!(@next $next command)
        }
    )*};

    (@next_type [] $reply:ty, $($unchanged:ty,)?) => { $crate::Cmd<$reply, On> };
    (@next_type [$Builder:ident $($state:ty,)*] $reply:ty, $($unchanged:ty,)?) => {
        $Builder<$reply, On, $($state),*>
    };

    (@next [] $command:ident) => { $command };
    (@next [$Builder:ident $($state:ty,)*] $command:ident) => {
        $Builder($command, ::core::marker::PhantomData)
    };
}
