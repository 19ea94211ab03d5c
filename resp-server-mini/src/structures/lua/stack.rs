//! The stack of one call from Lua into Rust, or the main stack between calls.
//!
//! ```text
//! | argument | argument | slot | slot | hole | slot |
//! ```
//!
//! A slot never changes, and counts the handles that point to it. It is popped once neither it nor
//! a slot above it has any, so a loop that drops its values does not grow the stack.

use std::cell::{Cell, RefCell};
use std::ffi::c_int;

use mlua_sys as ffi;
use smallvec::SmallVec;

use super::{Error, Push, Result, Shared, Value};

/// What Lua lets every C function push without asking.
const GRANTED: c_int = ffi::LUA_MINSTACK;

/// Few functions use more slots than this.
const NEAR: usize = 16;

/// Between its methods, Lua's stack holds the arguments and the slots, and nothing else.
pub(crate) struct Stack {
    state: *mut ffi::lua_State,
    shared: *const Shared,
    /// How many values were there at the start, which stay to the end.
    base: c_int,
    is_call: bool,
    /// The highest index that is known to have room.
    room: Cell<c_int>,
    top: Cell<c_int>,
    /// The number of handles to each slot above the base: to the first few, and to any others.
    near_handles: [Cell<u16>; NEAR],
    far_handles: RefCell<Vec<u16>>,
    /// The slots to return to Lua, in ascending order. Each keeps a handle.
    results: RefCell<SmallVec<[c_int; 4]>>,
}

/// A handle to a value on a stack.
pub(crate) struct Slot<'a> {
    pub(super) stack: &'a Stack,
    pub(super) index: c_int,
}

impl Stack {
    /// # Safety
    ///
    /// Until this is dropped, nothing else uses the current frame of `state`, and `shared` lives.
    /// The frame is that of a [`Native`](super::Native) if `is_call`, or else that of the hook or
    /// the outermost.
    #[inline]
    pub(super) unsafe fn new(state: *mut ffi::lua_State, shared: &Shared, is_call: bool) -> Self {
        // SAFETY: the state is live.
        let base = unsafe { ffi::lua_gettop(state) };
        Self {
            state,
            shared,
            base,
            is_call,
            room: Cell::new(base + GRANTED),
            top: Cell::new(base),
            near_handles: Default::default(),
            far_handles: RefCell::default(),
            results: RefCell::default(),
        }
    }

    #[inline]
    pub(super) fn state(&self) -> *mut ffi::lua_State {
        self.state
    }

    #[inline]
    pub(super) fn shared(&self) -> &Shared {
        // SAFETY: it outlives the stack.
        unsafe { &*self.shared }
    }

    #[inline]
    pub(super) fn top(&self) -> c_int {
        self.top.get()
    }

    /// Changes the number of handles to a slot above the base, and gives the new one.
    #[inline(always)]
    fn count_handles(&self, index: c_int, change: fn(u16) -> u16) -> u16 {
        let place = (index - self.base - 1) as usize;
        let Some(count) = self.near_handles.get(place) else {
            return self.count_far_handles(place - NEAR, change);
        };
        count.update(change);
        count.get()
    }

    #[cold]
    fn count_far_handles(&self, place: usize, change: fn(u16) -> u16) -> u16 {
        let mut counts = self.far_handles.borrow_mut();
        let len = counts.len().max(place + 1);
        counts.resize(len, 0);
        counts[place] = change(counts[place]);
        counts[place]
    }

    /// Drops a handle to a slot above the base.
    fn release(&self, index: c_int) {
        if self.count_handles(index, |count| count - 1) > 0 || index < self.top() {
            return;
        }
        let mut top = index - 1;
        while top > self.base && self.count_handles(top, |count| count) == 0 {
            top -= 1;
        }
        self.top.set(top);
        // SAFETY: no handle points to what is popped.
        unsafe { ffi::lua_settop(self.state, top) };
    }

    /// Makes room for `count` more values. Lua 5.1 allows a frame 8,000.
    #[inline]
    pub(super) fn reserve(&self, count: usize) -> Result<()> {
        if count <= (self.room.get() - self.top()).max(0) as usize {
            Ok(())
        } else {
            self.grow(count)
        }
    }

    #[cold]
    fn grow(&self, count: usize) -> Result<()> {
        let count = c_int::from(u16::try_from(count).map_err(|_| Error::StackOverflow)?);
        // SAFETY: it could raise only for want of memory, which is not refused now.
        if unsafe { ffi::lua_checkstack(self.state, count) } == 0 {
            return Err(Error::StackOverflow);
        }
        self.room.set(self.top() + count);
        Ok(())
    }

    /// Makes a slot of the lowest value that has been pushed and is not one yet.
    ///
    /// # Safety
    ///
    /// There is such a value. If there are several, all become slots before any slot is dropped.
    #[inline]
    pub(super) unsafe fn adopt(&self) -> Slot<'_> {
        self.top.update(|top| top + 1);
        self.count_handles(self.top(), |_| 1);
        Slot { stack: self, index: self.top() }
    }

    #[inline]
    pub(super) fn slot_of(&self, value: impl Push) -> Result<Slot<'_>> {
        self.reserve(1)?;
        // SAFETY: there is room for the one value that is pushed.
        unsafe {
            value.push(self);
            Ok(self.adopt())
        }
    }

    /// How many arguments the running function has.
    #[inline]
    pub(crate) fn arg_count(&self) -> usize {
        if self.is_call { self.base as usize } else { 0 }
    }

    /// An argument, counting from 1. One that is missing is nil.
    #[inline]
    pub(crate) fn arg(&self, position: usize) -> Value<'_> {
        match (1..=self.arg_count()).contains(&position) {
            true => Slot { stack: self, index: position as c_int }.into_value(),
            false => Value::Nil,
        }
    }

    /// The bytes of an argument that is a string.
    #[inline]
    pub(crate) fn arg_bytes(&self, position: usize) -> Option<&[u8]> {
        let Value::String(string) = self.arg(position) else { return None };
        // SAFETY: an argument stays on the stack, and so its bytes in place, as long as `self`.
        Some(unsafe { &*std::ptr::from_ref::<[u8]>(&string) })
    }

    /// The value that the running function was [made with](Self::create_closure).
    #[inline]
    pub(crate) fn context(&self) -> Result<Value<'_>> {
        if !self.is_call {
            return Err(Error::Misuse);
        }
        self.reserve(1)?;
        // SAFETY: every function in Rust has this upvalue, and there is room for it.
        unsafe {
            ffi::lua_pushvalue(self.state, ffi::lua_upvalueindex(2));
            Ok(self.adopt().into_value())
        }
    }

    /// Adds a value to the results of the running function.
    #[inline]
    pub(crate) fn give(&self, value: impl Push) -> Result<()> {
        if !self.is_call {
            return Err(Error::Misuse);
        }
        let last = self.results.borrow().last().copied().unwrap_or(0);
        let slot = match value.slot() {
            Some(slot) if slot.index_on(self) > last => slot.clone(),
            _ => self.slot_of(&value)?,
        };
        self.results.borrow_mut().push(slot.index);
        std::mem::forget(slot);
        Ok(())
    }

    /// Gives all the arguments back as results.
    pub(crate) fn give_args(&self) -> Result<()> {
        (1..=self.arg_count() as c_int).try_for_each(|index| self.give(Slot { stack: self, index }))
    }

    /// Leaves the results side by side at the top, and gives their number.
    #[inline]
    pub(super) fn finish(&mut self) -> Result<c_int> {
        let results = self.results.borrow();
        let (Some(&first), Some(&last)) = (results.first(), results.last()) else { return Ok(0) };
        let count = results.len() as c_int;
        self.reserve(usize::from(last - first >= count))?;
        // SAFETY: the indexes ascend, so no move overwrites a result that is still to be moved.
        // There is room for the one that is on its way, and no handle is left.
        unsafe {
            for (to, &from) in (first..).zip(&*results).filter(|&(to, &from)| to != from) {
                ffi::lua_pushvalue(self.state, from);
                ffi::lua_replace(self.state, to);
            }
            ffi::lua_settop(self.state, first + count - 1);
        }
        Ok(count)
    }
}

impl Slot<'_> {
    /// Its index, which means nothing on another stack.
    #[inline]
    pub(super) fn index_on(&self, stack: &Stack) -> c_int {
        assert!(std::ptr::eq(self.stack, stack), "a value is used on its own stack");
        self.index
    }
}

impl Clone for Slot<'_> {
    #[inline]
    fn clone(&self) -> Self {
        if self.index > self.stack.base {
            let add = |count: u16| count.checked_add(1).expect("no value has so many handles");
            self.stack.count_handles(self.index, add);
        }
        Self { ..*self }
    }
}

impl Drop for Slot<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.index > self.stack.base {
            self.stack.release(self.index);
        }
    }
}
