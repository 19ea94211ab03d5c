//! The value of a key, of whichever type.

use super::Collection;
use crate::structures::entry::{self, Payload};
use crate::structures::heap::Samples;
use crate::structures::raw_string::RawString;

/// A key with its deadline and its value.
pub(crate) type Entry = entry::Entry<Value>;

/// A value on its way into an [`Entry`].
pub(crate) type NewValue<'a> = Payload<'a, Value>;

impl Kind {
    /// Those that every profile has.
    pub(crate) const CLASSIC: [Self; 6] =
        [Self::String, Self::List, Self::Hash, Self::Set, Self::SortedSet, Self::Stream];
}

/// A collection that can be a key's value.
pub(crate) trait Stored: Collection {
    const KIND: Kind;

    fn from_value(value: &Value) -> Option<&Self>;
    fn from_value_mut(value: &mut Value) -> Option<&mut Self>;
    fn into_value(self) -> NewValue<'static>;
}

/// Declares [`Kind`] and [`Value`], with a variant for each collection.
macro_rules! values {
    ($($(#[$cfg:meta])? $kind:ident($collection:ty) $name:literal,)*) => {
        /// The type of a value.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Kind {
            String,
            $($(#[$cfg])? $kind,)*
        }

        impl Kind {
            /// The name that `TYPE` gives.
            pub(crate) fn name(self) -> &'static str {
                match self {
                    Self::String => "string",
                    $($(#[$cfg])? Self::$kind => $name,)*
                }
            }

            pub(crate) fn can_be_copied(self) -> bool {
                match self {
                    Self::String => true,
                    $($(#[$cfg])? Self::$kind => <$collection>::CAN_BE_COPIED,)*
                }
            }
        }

        /// A value that does not fit in its entry.
        #[derive(Clone)]
        pub(crate) enum Value {
            /// A string in the `raw` encoding.
            Raw(RawString),
            $($(#[$cfg])? $kind($collection),)*
        }

        impl Value {
            #[inline]
            fn kind(&self) -> Kind {
                match self {
                    Self::Raw(_) => Kind::String,
                    $($(#[$cfg])? Self::$kind(_) => Kind::$kind,)*
                }
            }

            fn encoding(&self) -> &'static str {
                match self {
                    Self::Raw(_) => "raw",
                    $($(#[$cfg])? Self::$kind(collection) => Collection::encoding(collection),)*
                }
            }

            fn heap_bytes(&self, samples: Samples) -> usize {
                match self {
                    Self::Raw(string) => string.heap_bytes(),
                    $($(#[$cfg])? Self::$kind(collection) => Collection::heap_bytes(collection, samples),)*
                }
            }

            #[inline]
            fn next_deadline(&self) -> Option<i64> {
                match self {
                    Self::Raw(_) => None,
                    $($(#[$cfg])? Self::$kind(collection) => Collection::next_deadline(collection),)*
                }
            }

            /// Removes up to `limit` expired elements. Gives their names and how many are left.
            pub(crate) fn expire_elements(&mut self, now: i64, limit: usize) -> (Vec<Vec<u8>>, usize) {
                match self {
                    Self::Raw(string) => (Vec::new(), string.len()),
                    $($(#[$cfg])? Self::$kind(collection) => (
                        Collection::expire_elements(collection, now, limit),
                        Collection::len(collection),
                    ),)*
                }
            }

            #[cfg(any(test, feature = "internals"))]
            pub(crate) fn check(&self) {
                match self {
                    Self::Raw(string) => assert!(string.len() <= string.heap_bytes()),
                    $($(#[$cfg])? Self::$kind(collection) => {
                        let may_be_empty = !<$collection>::VANISHES_WHEN_EMPTY;
                        assert!(may_be_empty || Collection::len(collection) > 0);
                        Collection::check(collection);
                    })*
                }
            }
        }

        $($(#[$cfg])? impl Stored for $collection {
            const KIND: Kind = Kind::$kind;

            #[inline]
            fn from_value(value: &Value) -> Option<&Self> {
                if let Value::$kind(collection) = value { Some(collection) } else { None }
            }

            #[inline]
            fn from_value_mut(value: &mut Value) -> Option<&mut Self> {
                if let Value::$kind(collection) = value { Some(collection) } else { None }
            }

            #[inline]
            fn into_value(self) -> NewValue<'static> {
                Payload::Object(Value::$kind(self))
            }
        })*
    };
}

values! {
    List(super::list::List) "list",
    Hash(super::hash::Hash) "hash",
    Set(super::set::Set) "set",
    SortedSet(super::sorted_set::SortedSet) "zset",
    Stream(super::stream::Stream) "stream",
    #[cfg(feature = "arrays")]
    Array(super::array::Array) "array",
    #[cfg(feature = "bloom")]
    Bloom(super::bloom::Bloom) "MBbloom--",
    #[cfg(feature = "json")]
    Json(super::json::Document) "ReJSON-RL",
    #[cfg(feature = "vector-sets")]
    VectorSet(super::vector_set::VectorSet) "vectorset",
}

impl Entry {
    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        self.object().map_or(Kind::String, Value::kind)
    }

    /// The name that `OBJECT ENCODING` gives.
    pub(crate) fn encoding(&self) -> &'static str {
        match self.payload() {
            Payload::Int(_) => "int",
            Payload::Text(_) => "embstr",
            Payload::Object(value) => value.encoding(),
        }
    }

    /// The value, if it is a `T`.
    #[inline]
    pub(crate) fn collection<T: Stored>(&self) -> Option<&T> {
        self.object().and_then(T::from_value)
    }

    /// The soonest deadline of any of the value's elements.
    #[inline]
    pub(crate) fn element_deadline(&self) -> Option<i64> {
        self.object().and_then(Value::next_deadline)
    }

    /// The bytes that the key and its value take. It may take O(elements).
    pub(crate) fn memory_usage(&self, samples: Samples) -> usize {
        self.heap_bytes() + self.object().map_or(0, |value| value.heap_bytes(samples))
    }

    /// A deep copy under another key.
    pub(crate) fn copied(&self, key: &[u8]) -> Self {
        let value = match self.payload() {
            Payload::Int(int) => Payload::Int(int),
            Payload::Text(text) => Payload::Text(text),
            Payload::Object(value) => Payload::Object(value.clone()),
        };
        Self::new(key, self.deadline(), value)
    }
}
