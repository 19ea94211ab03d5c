//! A Lua 5.1 state behind a safe interface, in which a value is a slot of Lua's own stack.
//!
//! Lua raises an error with `longjmp`, which must never pass over a Rust frame. General bindings
//! see to that by wrapping each operation in a protected call, which costs many times the
//! operation. Here nothing that Rust does to the state can raise in the first place:
//!
//! - The allocator refuses memory only while Lua code runs. Rust checks the limit itself.
//! - Tables are read and written raw, and a key is checked before Lua sees it.
//! - The collector runs no code, since no userdata can be given a finalizer: Rust makes none, and
//!   scripts have neither `debug` nor Lua's own `getmetatable`.
//! - Lua code runs only in a protected call, and a function in Rust has returned before its error
//!   is raised.

mod call;
mod memory;
mod push;
mod stack;
#[cfg(test)]
#[cfg(not(miri))]
mod tests;
mod value;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ffi::c_int;
use std::ptr::{self, NonNull};
use std::rc::Rc;

use mlua_sys as ffi;

pub(crate) use self::call::{Activation, Native};
pub(crate) use self::memory::Collector;
use self::memory::Memory;
pub(crate) use self::push::Push;
pub(crate) use self::stack::Stack;
pub(crate) use self::value::{Function, LuaString, Table, Value};

/// Where the registry has the value of an [`Error::Thrown`]. `luaL_ref` counts up from 0.
const THROWN: c_int = -1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Error {
    /// A Lua value was raised, which [`Stack::catch`] gives.
    Thrown,
    Memory,
    StackOverflow,
    NilKey,
    NanKey,
    /// The state was used in a way that this interface rules out.
    Misuse,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// What is raised for an error that has no value of its own.
    pub(crate) fn text(self) -> &'static str {
        match self {
            Self::Memory => "not enough memory",
            Self::StackOverflow => "stack overflow",
            Self::NilKey => "table index is nil",
            Self::NanKey => "table index is NaN",
            Self::Thrown | Self::Misuse => "the interpreter failed",
        }
    }
}

pub(crate) struct Lua {
    state: NonNull<ffi::lua_State>,
    /// The allocator's argument, which is how a function in Rust finds it. `Rc` keeps it in place.
    shared: Rc<Shared>,
    is_entered: Cell<bool>,
}

/// What all stacks of one state share.
struct Shared {
    memory: Memory,
    data: Box<dyn Any>,
    /// What [`Lua::enter_with`] has lent, unless a function is using it.
    lent: Cell<Option<NonNull<dyn Any>>>,
    hook: Native,
    /// Goes up whenever a table may have been written.
    writes: Cell<u64>,
    /// Places in the registry whose [`Pinned`] has been dropped.
    released: Rc<RefCell<Vec<c_int>>>,
    /// A panic in a function in Rust, on its way through Lua's frames.
    panic: RefCell<Option<Box<dyn Any + Send>>>,
}

/// A value that outlasts the stack that it was on.
pub(crate) struct Pinned {
    index: c_int,
    released: Rc<RefCell<Vec<c_int>>>,
}

impl Lua {
    /// A state with the base, table, string and math libraries, and no `getmetatable`. It calls
    /// `hook` once in `period` instructions.
    pub(crate) fn new(memory_limit: usize, data: impl Any, hook: Native, period: u16) -> Self {
        let shared = Rc::new(Shared {
            memory: Memory::new(memory_limit),
            data: Box::new(data),
            lent: Cell::new(None),
            hook,
            writes: Cell::new(0),
            released: Rc::default(),
            panic: RefCell::new(None),
        });
        // SAFETY: `shared` outlives the state. Only a lack of memory could make these calls fail,
        // and the allocator refuses none yet.
        let state = unsafe {
            let state = ffi::lua_newstate(memory::reallocate, Rc::as_ptr(&shared) as *mut _);
            let libraries =
                [ffi::luaopen_base, ffi::luaopen_table, ffi::luaopen_string, ffi::luaopen_math];
            for open in libraries {
                ffi::lua_cpcall(state, open, ptr::null_mut());
            }
            ffi::lua_pushnil(state);
            ffi::lua_setglobal(state, c"getmetatable".as_ptr());
            // Lua makes this string after a protected call has ended, so it has to exist already.
            ffi::lua_pushliteral(state, c"error in error handling");
            ffi::luaL_ref(state, ffi::LUA_REGISTRYINDEX);
            ffi::lua_sethook(state, Some(call::run_hook), ffi::LUA_MASKCOUNT, period.into());
            NonNull::new_unchecked(state)
        };
        Self { state, shared, is_entered: Cell::new(false) }
    }

    pub(crate) fn used_memory(&self) -> usize {
        self.shared.memory.used()
    }

    /// Gives `work` the main stack. It fails if that is in use.
    pub(crate) fn enter<R>(&self, work: impl FnOnce(&Stack) -> R) -> Result<R> {
        self.enter_with(&mut (), work)
    }

    /// The same, and meanwhile [`Stack::with_lent`] gives `lent` to functions in Rust.
    pub(crate) fn enter_with<R>(
        &self,
        lent: &mut dyn Any,
        work: impl FnOnce(&Stack) -> R,
    ) -> Result<R> {
        if self.is_entered.replace(true) {
            return Err(Error::Misuse);
        }
        let _visit = Visit(self);
        self.shared.lent.set(Some(NonNull::from(lent)));
        // SAFETY: no Lua code is running, and no other `Stack` is in use.
        let stack = unsafe { Stack::new(self.state.as_ptr(), &self.shared, false) };
        stack.release_pins()?;
        Ok(work(&stack))
    }
}

/// Ends a loan and empties the main stack, also after a panic.
struct Visit<'a>(&'a Lua);

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.0.shared.lent.set(None);
        self.0.is_entered.set(false);
        // SAFETY: the visit's `Stack` is gone, and all of its values with it.
        unsafe { ffi::lua_settop(self.0.state.as_ptr(), 0) };
    }
}

impl Drop for Lua {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the state, and the allocator's `shared` is dropped after it.
        unsafe { ffi::lua_close(self.state.as_ptr()) };
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        self.released.borrow_mut().push(self.index);
    }
}

impl Stack {
    /// The `data` that the state was made with, which must be a `T`.
    #[inline]
    pub(crate) fn data<T: Any>(&self) -> &T {
        self.shared().data.downcast_ref().expect("a state has one type of data")
    }

    /// Fails unless a `T` has been lent, and is not in use.
    #[inline]
    pub(crate) fn with_lent<T: Any, R>(&self, work: impl FnOnce(&mut T) -> R) -> Result<R> {
        let mut lent = self.shared().lent.take().ok_or(Error::Misuse)?;
        // SAFETY: the loan lasts until `enter_with` returns, and this is the only pointer to it.
        let result = unsafe { lent.as_mut() }.downcast_mut().map(work);
        self.shared().lent.set(Some(lent));
        result.ok_or(Error::Misuse)
    }

    pub(crate) fn pin(&self, value: impl Push) -> Result<Pinned> {
        self.reserve(2)?;
        // SAFETY: there is room for the value, which is popped, and for the list of free places.
        let index = unsafe {
            value.push(self);
            ffi::luaL_ref(self.state(), ffi::LUA_REGISTRYINDEX)
        };
        // Nil has no place, and its usual index is taken.
        let index = if index == ffi::LUA_REFNIL { ffi::LUA_NOREF } else { index };
        Ok(Pinned { index, released: Rc::clone(&self.shared().released) })
    }

    #[inline]
    pub(crate) fn pinned(&self, pinned: &Pinned) -> Result<Value<'_>> {
        self.registered(pinned.index)
    }

    #[inline]
    fn registered(&self, index: c_int) -> Result<Value<'_>> {
        self.reserve(1)?;
        // SAFETY: there is room for the one value that is pushed.
        unsafe {
            ffi::lua_rawgeti_(self.state(), ffi::LUA_REGISTRYINDEX, index);
            Ok(self.adopt().into_value())
        }
    }

    #[inline]
    fn release_pins(&self) -> Result<()> {
        self.reserve(1)?;
        for index in self.shared().released.borrow_mut().drain(..) {
            // SAFETY: the index came from `luaL_ref` on this state, and is released once.
            unsafe { ffi::luaL_unref(self.state(), ffi::LUA_REGISTRYINDEX, index) };
        }
        Ok(())
    }
}
