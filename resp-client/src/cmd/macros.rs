//! The declaration of commands.

/// Declares typed commands, as this crate declares its own.
///
/// Each becomes a function, for pipelines, and a method of the named trait, which every handle has.
/// Use it in a module, not inside a function. A built-in method hides one of the same name.
///
/// ```
/// use std::time::Duration;
///
/// use resp_client::declare::{Key, Maybe, Millis, Reply};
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
///             fn ttl(ttl: impl Maybe<Duration>) if ttl { "PX", Millis(ttl) }
///         }
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let server = resp_server_mini::Server::start()?;
/// # let redis = resp_client::Client::connect(server.url()).await?;
/// assert!(redis.jot("todo", "milk").if_new().ttl(None).await?);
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
/// | `=> Name {}` | A builder that can gain options later, without breaking its callers. With no `=>`, the command is a [`Cmd`](crate::Cmd). |
/// | `=> Name` | The builder that another command declares. |
/// | `one Group { … }` | Options of which at most one compiles. |
/// | `any { … }` | Options that are always there. |
/// | `last { … }` | Options after which no other can be given. |
///
/// An option with `-> New` changes the reply's type, and one with `[Old] -> New` derives it. One with
/// `if value` behind its parameters takes a [`Maybe`](crate::declare::Maybe), and is left out for
/// `None`. Every builder has `when` and `when_some`, which make any option conditional.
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
            [$($decode)?] [$($part),+] [] $($Builder $({ $($options)* })?)?
        })*

        $(#[$trait_meta])*
        $vis trait $Trait: $crate::declare::Handle + Sized {
            $($crate::__command! {
                @method [$(#[$meta])*] [] $name [$($($T)*)?] ($($arg: $type),*) [$reply]
                [] $($Builder)?
            })*
        }

        impl<H: $crate::declare::Handle> $Trait for H {}
    };

    // This crate's own. `cmd::methods` gives each handle their methods.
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
            [$($decode)?] [$($part)+] [names::$name] $($Builder $({ $($options)* })?)?
        })*
        /// A type for each command, which makes its `Plain` unlike any other's.
        #[allow(dead_code, missing_debug_implementations, non_camel_case_types)]
        pub(super) mod names {
            $(pub enum $name {})*
        }
        pub(super) const ROWS: &[super::table::Row] = {
            use super::table::row;
            &[$(row!($crate::__command!(@properties $access $($($property)*)?); $($part)+)),*]
        };
        macro_rules! methods {
            ($visibility:tt) => {$($crate::__command! {
                @method [$(#[$meta])*] $visibility $name [$($($T)*)?] ($($arg: $type),*) [$reply]
                [names::$name] $($Builder)?
            })*};
        }
        pub(super) use methods;
    };
}

/// The steps of [`commands!`].
#[doc(hidden)]
#[macro_export]
macro_rules! __command {
    // The third part is the marker of one of this crate's commands.
    (@type [$reply:ty] [$on:ty] []) => { $crate::Cmd<$reply, $on> };
    (@type [$reply:ty] [$on:ty] [$Name:ty]) => { $crate::cmd::Plain<$reply, $on, $Name> };
    (@type [$reply:ty] [$on:ty] $marker:tt $Builder:ident) => { $Builder<$reply, $on> };

    (@wrap $command:ident []) => { $command };
    (@wrap $command:ident $($builder:tt)+) => { $crate::declare::Wraps::wrap($command) };

    (@properties $access:ident $($property:ident $(($($value:expr),*))?),* $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::declare::Merge::*;
        $crate::declare::Properties::$access()$(.$property($($($value),*)?))*
    }};

    (@decoder) => { |reply| reply.parse() };
    (@decoder $decode:path) => { |reply| $decode(reply) };

    (@method [$($meta:tt)*] [$($vis:tt)*] $name:ident [$($T:ident)*] ($($arg:ident: $type:ty),*)
        [$reply:ty] $marker:tt $($Builder:ident)?
    ) => {
        $($meta)*
        #[inline]
        $($vis)* fn $name<$($T: $crate::FromReply),*>(&self, $($arg: $type),*)
            -> $crate::__command!(@type [$reply] [&Self] $marker $($Builder)?)
        {
            self::$name::<$($T),*>($($arg),*).bind(self)
        }
    };

    (@function [$($meta:tt)*] $vis:vis [$($properties:tt)*] $name:ident [$($T:ident)*]
        ($($arg:ident: $type:ty),*) [$reply:ty] [$($decode:path)?] [$($part:expr),+]
        $marker:tt $($Builder:ident $($options:tt)?)?
    ) => {
        $($meta)*
        #[inline]
        $vis fn $name<$($T: $crate::FromReply),*>($($arg: $type),*)
            -> $crate::__command!(@type [$reply] [()] $marker $($Builder)?)
        {
            let command = $crate::Cmd::<$reply>::new(
                const { $crate::__command!(@properties $($properties)*) },
                ($($part,)+),
                $crate::__command!(@decoder $($decode)?),
            );
            $crate::__command!(@wrap command $marker $($Builder)?)
        }

        $($($crate::__command! {
            @builder [#[doc = concat!("The options of [`", stringify!($name), "()`].")]]
            [$vis] $Builder $options
        })?)?
    };

    (@builder [$($doc:tt)*] [$vis:vis] $Builder:ident {
        $(one $Group:ident $one:tt)* $(any { $($any:tt)* })? $(last { $($last:tt)* })?
    }) => {
        $($doc)*
        #[must_use = "a command does nothing until it is awaited or run"]
        $vis struct $Builder<R, On = (), $($Group = $crate::declare::Open),*>(
            $crate::Cmd<R, On>,
            ::core::marker::PhantomData<($($Group,)*)>,
        );

        impl<R, On, $($Group),*> $Builder<R, On, $($Group),*> {
            $crate::__command!(@options [$Builder $($Group,)*] $($($any)*)?);
            $crate::__command!(@options [] $($($last)*)?);

            /// Adds options only if `condition` holds. Those that they exclude are gone anyway.
            pub fn when<New: $crate::declare::Widens<R>, Next: $crate::declare::Wraps<New, On>>(
                self,
                condition: bool,
                add: impl FnOnce(Self) -> Next,
            ) -> Next {
                if condition { add(self) } else { Next::skipping(self.0) }
            }

            /// As [`when`](Self::when), for options that need a value.
            pub fn when_some<T, New, Next>(
                self,
                value: ::core::option::Option<T>,
                add: impl FnOnce(Self, T) -> Next,
            ) -> Next
            where
                New: $crate::declare::Widens<R>,
                Next: $crate::declare::Wraps<New, On>,
            {
                if let Some(value) = value { add(self, value) } else { Next::skipping(self.0) }
            }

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

            /// Reads the reply into a type of your choice, such as scores into integers.
            pub fn read_as<T: $crate::FromReply>(self) -> $crate::Cmd<T, On> {
                self.0.read_as()
            }

            #[doc(hidden)]
            #[inline]
            pub fn bind<New>(self, on: New) -> $Builder<R, New, $($Group),*> {
                $Builder(self.0.bind(on), self.1)
            }
        }

        impl<R, On, $($Group),*> $crate::declare::Wraps<R, On> for $Builder<R, On, $($Group),*> {
            #[inline]
            fn wrap(command: $crate::Cmd<R, On>) -> Self {
                Self(command, ::core::marker::PhantomData)
            }
        }

        impl<R, On: Clone, $($Group),*> Clone for $Builder<R, On, $($Group),*> {
            fn clone(&self) -> Self {
                Self(self.0.clone(), self.1)
            }
        }

        impl<R, On, $($Group),*> ::core::fmt::Debug for $Builder<R, On, $($Group),*> {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                ::core::fmt::Debug::fmt(&self.0, f)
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
        fn $name:ident $(<$($T:ident),*>)? ($($arg:ident: $type:ty),* $(,)?)
        $(if $maybe:ident)? $([$old:ty])?
        $(-> $reply:ty $(as $decode:path)?)? { $($part:expr),+ $(,)? }
    )*) => {$(
        $(#[$meta])*
        #[inline]
        pub fn $name<$($($T: $crate::FromReply),*)?>(self, $($arg: $type),*)
            -> $crate::__command!(@next_type $next $($reply,)? R,)
        where
            $($old: $crate::declare::Is<R>)?
        {
            $(let Some($maybe) = $crate::declare::Maybe::into_option($maybe) else {
                let command = self.0;
                return $crate::__command!(@next $next command);
            };)?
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
