//! Handing Rust's values to Lua.

use std::ptr;

use mlua_sys as ffi;

use super::stack::Slot;
use super::{Error, Function, LuaString, Result, Stack, Table, Value};

/// What can be handed to Lua as one value.
///
/// # Safety
///
/// `push` pushes exactly one value, and does nothing else to the stack.
pub(crate) unsafe trait Push {
    /// # Safety
    ///
    /// The stack has room, and the caller pops the value or makes a slot of it.
    unsafe fn push(&self, stack: &Stack);

    /// The slot that it is in already, if any.
    fn slot(&self) -> Option<&Slot<'_>> {
        None
    }

    /// Fails for the two values that no table can have as a key.
    fn check_key(&self) -> Result<()> {
        Ok(())
    }
}

/// Implements [`Push`] for plain values, given the one call that pushes each.
macro_rules! push_plain {
    ($($type:ty => |$value:ident, $state:ident| $push:expr;)*) => {$(
        // SAFETY: each call pushes one value.
        unsafe impl Push for $type {
            #[inline]
            unsafe fn push(&self, stack: &Stack) {
                let ($value, $state) = (self, stack.state());
                // SAFETY: the stack has room.
                unsafe { $push }
            }
        }
    )*};
}

push_plain! {
    bool => |truth, state| ffi::lua_pushboolean(state, (*truth).into());
    i32 => |int, state| ffi::lua_pushnumber(state, (*int).into());
    i64 => |int, state| ffi::lua_pushnumber(state, *int as f64);
    usize => |int, state| ffi::lua_pushnumber(state, *int as f64);
    // These two are not held to the limit on memory, so they are for short strings.
    [u8] => |bytes, state| ffi::lua_pushlstring_(state, bytes.as_ptr().cast(), bytes.len());
    str => |text, state| ffi::lua_pushlstring_(state, text.as_ptr().cast(), text.len());
}

/// Implements [`Push`] for handles, given the slot of each.
macro_rules! push_handle {
    ($($type:ty => |$handle:ident| $slot:expr;)*) => {$(
        // SAFETY: it pushes one copy of the slot's value.
        unsafe impl Push for $type {
            #[inline]
            unsafe fn push(&self, stack: &Stack) {
                let $handle = self;
                // SAFETY: the stack has room, and the slot is one of its own.
                unsafe { ffi::lua_pushvalue(stack.state(), ($slot).index_on(stack)) }
            }

            #[inline]
            fn slot(&self) -> Option<&Slot<'_>> {
                let $handle = self;
                Some($slot)
            }
        }
    )*};
}

push_handle! {
    Slot<'_> => |slot| slot;
    LuaString<'_> => |string| &string.0;
    Table<'_> => |table| &table.0;
    Function<'_> => |function| &function.0;
}

// SAFETY: it pushes one number.
unsafe impl Push for f64 {
    #[inline]
    unsafe fn push(&self, stack: &Stack) {
        // SAFETY: the stack has room.
        unsafe { ffi::lua_pushnumber(stack.state(), *self) }
    }

    fn check_key(&self) -> Result<()> {
        if self.is_nan() { Err(Error::NanKey) } else { Ok(()) }
    }
}

// SAFETY: each arm pushes one value.
unsafe impl Push for Value<'_> {
    #[inline]
    unsafe fn push(&self, stack: &Stack) {
        // SAFETY: the stack has room.
        unsafe {
            match self {
                Self::Boolean(truth) => truth.push(stack),
                Self::Number(number) => number.push(stack),
                Self::Null => ffi::lua_pushlightuserdata(stack.state(), ptr::null_mut()),
                other => other.slot().push(stack),
            }
        }
    }

    #[inline]
    fn slot(&self) -> Option<&Slot<'_>> {
        match self {
            Self::Nil | Self::Boolean(_) | Self::Number(_) | Self::Null => None,
            Self::String(LuaString(slot))
            | Self::Table(Table(slot))
            | Self::Function(Function(slot))
            | Self::Thread(slot)
            | Self::Userdata(slot) => Some(slot),
        }
    }

    #[inline]
    fn check_key(&self) -> Result<()> {
        match self {
            Self::Nil => Err(Error::NilKey),
            Self::Number(number) => number.check_key(),
            _ => Ok(()),
        }
    }
}

// SAFETY: it pushes the value, or else nil.
unsafe impl<T: Push> Push for Option<T> {
    #[inline]
    unsafe fn push(&self, stack: &Stack) {
        // SAFETY: the stack has room.
        unsafe {
            match self {
                Some(value) => value.push(stack),
                None => ffi::lua_pushnil(stack.state()),
            }
        }
    }

    fn check_key(&self) -> Result<()> {
        self.as_ref().ok_or(Error::NilKey)?.check_key()
    }
}

// SAFETY: it does what `T` does.
unsafe impl<T: Push + ?Sized> Push for &T {
    #[inline]
    unsafe fn push(&self, stack: &Stack) {
        // SAFETY: the caller's promise is the same.
        unsafe { T::push(self, stack) }
    }

    #[inline]
    fn slot(&self) -> Option<&Slot<'_>> {
        T::slot(self)
    }

    #[inline]
    fn check_key(&self) -> Result<()> {
        T::check_key(self)
    }
}
