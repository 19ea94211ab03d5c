//! Rust values as arguments.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet, VecDeque, btree_map, hash_map};
use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use resp_codec::DoubleText;

use super::Request;
use super::encoded::SHARED_FROM;

/// A value that is exactly one argument: text, bytes, a number, or `Json` of anything.
///
/// A large [`Bytes`], or a `Vec<u8>` or `String` that is passed by value, is sent without a copy.
/// A `bool` is sent as 1 or 0. `u8` is left out, so that a `Vec<u8>` is always one string.
///
/// ```
/// use resp_client::{Arg, declare::Slot};
///
/// struct UserId(u64);
///
/// impl Arg for UserId {
///     fn write_arg(&self, slot: Slot<'_>) {
///         slot.put(format!("user:{}", self.0));
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a single Redis argument",
    note = "use text, bytes or a number wider than `u8`; call `to_string` on an ID, or wrap a struct in `Json`",
    note = "for your own type, implement `Arg`; for `Uuid`, turn on the feature `uuid`"
)]
pub trait Arg {
    /// Puts the value in its place.
    fn write_arg(&self, slot: Slot<'_>);

    /// As [`write_arg`](Self::write_arg), for a value that the caller has given away. A type that
    /// owns its bytes can pass them on with [`Slot::put_owned`].
    #[inline(always)]
    fn write_owned_arg(self, slot: Slot<'_>)
    where
        Self: Sized,
    {
        self.write_arg(slot);
    }
}

/// The place of one argument in a command.
#[derive(Debug)]
pub struct Slot<'a>(&'a mut Request);

impl Slot<'_> {
    /// Fills it with these bytes.
    #[inline(always)]
    pub fn put(self, bytes: impl AsRef<[u8]>) {
        self.0.push(bytes.as_ref());
    }

    /// Fills it with these bytes, which are sent from where they lie if they are many.
    #[inline]
    pub fn put_owned(self, bytes: impl AsRef<[u8]> + Into<Bytes>) {
        self.0.push_owned(bytes);
    }

    /// Makes the command fail before it is sent.
    pub fn reject(self, reason: impl std::fmt::Display) {
        self.0.reject(reason);
    }
}

/// Any number of arguments: one [`Arg`], or an array, slice, `Vec`, set or tuple of them.
///
/// `iter()` and `map` give `Args` too, and [`Each`] wraps any other iterator.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of Redis arguments",
    note = "wrap an iterator in `Each`, or a value in `Json`"
)]
pub trait Args {
    /// Adds the arguments to the command, usually by calling this on each part.
    fn write_args(self, request: &mut Request);
}

/// The items of any iterator as [`Args`].
#[derive(Clone, Copy, Debug)]
pub struct Each<I>(pub I);

impl<T: Arg> Args for T {
    #[inline(always)]
    fn write_args(self, request: &mut Request) {
        let expected = request.mark().count + 1;
        self.write_owned_arg(Slot(request));
        if request.mark().count != expected {
            request.reject("an argument wrote nothing");
        }
    }
}

impl<I: IntoIterator<Item: Args>> Args for Each<I> {
    #[inline]
    fn write_args(self, request: &mut Request) {
        self.0.into_iter().for_each(|item| item.write_args(request));
    }
}

/// No arguments, as for a script without keys.
impl Args for () {
    fn write_args(self, _: &mut Request) {}
}

macro_rules! strings {
    ($($type:ty $(, $put:ident)?;)*) => {$(
        impl Arg for $type {
            #[inline(always)]
            fn write_arg(&self, slot: Slot<'_>) {
                slot.put(self);
            }

            $(#[inline]
            fn write_owned_arg(self, slot: Slot<'_>) {
                slot.$put(self);
            })?
        }
    )*};
}

strings! {
    str;
    [u8];
    String, put_owned;
    Vec<u8>, put_owned;
    BytesMut, put_owned;
}

impl Arg for Bytes {
    #[inline]
    fn write_arg(&self, slot: Slot<'_>) {
        match self.len() {
            ..SHARED_FROM => slot.put(self),
            _ => slot.0.push_shared(self.clone()),
        }
    }
}

impl<const N: usize> Arg for [u8; N] {
    #[inline]
    fn write_arg(&self, slot: Slot<'_>) {
        slot.put(self);
    }
}

macro_rules! spelled {
    ($($($type:ty),* => |$value:ident| $text:expr;)*) => {$($(
        impl Arg for $type {
            #[inline]
            fn write_arg(&self, slot: Slot<'_>) {
                let $value = *self;
                slot.put($text);
            }
        }
    )*)*};
}

spelled! {
    i8, i16, i32, i64, i128, isize, u16, u32, u64, u128, usize => |n| itoa::Buffer::new().format(n);
    f64 => |number| DoubleText::new(number).as_bytes();
    // Widening would turn 0.1 into 0.10000000149011612.
    f32 => |number| number.to_string();
    bool => |truth| if truth { "1" } else { "0" };
    char => |character| character.encode_utf8(&mut [0; 4]);
}

// As serde spells it, so that it is the same in a field and can be read back.
#[cfg(feature = "uuid")]
spelled! {
    uuid::Uuid => |id| id.hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer());
}

macro_rules! pointers {
    ($($type:ty $(where $bound:path)?),*) => {$(
        impl<T: Arg + ?Sized $(+ $bound)?> Arg for $type {
            #[inline(always)]
            fn write_arg(&self, slot: Slot<'_>) {
                (**self).write_arg(slot);
            }
        }
    )*};
}

pointers!(&T, Box<T>, Arc<T>, Cow<'_, T> where ToOwned);

macro_rules! lists {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> Args for $type {
            #[inline]
            fn write_args(self, request: &mut Request) {
                Each(self).write_args(request);
            }
        }
    )*};
}

lists! {
    [T: Args, const N: usize] [T; N];
    [T: Args] Vec<T>;
    [T: Arg, const N: usize] &[T; N];
    [T: Arg] &[T];
    [T: Arg] &Vec<T>;
    [T: Arg] &VecDeque<T>;
    [T: Arg] &BTreeSet<T>;
    [T: Arg, S] &HashSet<T, S>;
    [T: Arg] BTreeSet<T>;
    [T: Arg, S] HashSet<T, S>;
    [T: Arg] std::slice::Iter<'_, T>;
    [T: Arg] std::option::Iter<'_, T>;
    [T: Args] std::option::IntoIter<T>;
    [T: Args] std::vec::IntoIter<T>;
    [K: Arg, V] hash_map::Keys<'_, K, V>;
    [K: Arg, V] btree_map::Keys<'_, K, V>;
    [T: Args, I: Iterator, F: FnMut(I::Item) -> T] std::iter::Map<I, F>;
}

/// Calls `$apply` with each list of 1 to 12 type parameters and their indexes.
macro_rules! for_tuples {
    ($apply:ident) => {
        for_tuples!($apply [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    };
    ($apply:ident [$($done:tt)*]) => {};
    ($apply:ident [$($done:tt)*] $type:ident $index:tt $($rest:tt)*) => {
        $apply!($($done)* $type $index);
        for_tuples!($apply [$($done)* $type $index] $($rest)*);
    };
}
pub(crate) use for_tuples;

macro_rules! tuple {
    ($($type:ident $index:tt)*) => {
        impl<$($type: Args),*> Args for ($($type,)*) {
            #[inline(always)]
            fn write_args(self, request: &mut Request) {
                $(self.$index.write_args(request);)*
            }
        }
    };
}

for_tuples!(tuple);
