//! A state's allocator, its limit and its collector.
//!
//! Lua gives the size of each block that it frees, so small ones can come from the slab. They do
//! not count as stored data.

use std::alloc::Layout;
use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};

use mlua_sys as ffi;

use super::{Error, Result, Shared, Stack};
use crate::structures::heap;

/// Under this limit no table can grow so large that Lua raises "table overflow".
const MAX_LIMIT: usize = 512 << 20;

pub(super) struct Memory {
    used: Cell<usize>,
    limit: usize,
    /// Whether Lua code is running, for which a refusal is an error like any other.
    pub(super) may_refuse: Cell<bool>,
}

/// What `collectgarbage` can ask for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Collector {
    Stop,
    Restart,
    Collect,
    Step,
    SetPause,
    SetStepMultiplier,
}

impl Memory {
    pub(super) fn new(limit: usize) -> Self {
        Self { used: Cell::new(0), limit: limit.min(MAX_LIMIT), may_refuse: Cell::new(false) }
    }

    #[inline]
    pub(super) fn used(&self) -> usize {
        self.used.get()
    }

    /// Fails unless so many more bytes are within the limit.
    #[inline]
    pub(super) fn check(&self, bytes: usize) -> Result<()> {
        if self.used().saturating_add(bytes) <= self.limit { Ok(()) } else { Err(Error::Memory) }
    }
}

impl Stack {
    pub(crate) fn used_memory(&self) -> usize {
        self.shared().memory.used()
    }

    /// Gives whether a step has ended a cycle, or a setting's old value.
    pub(crate) fn tell_collector(&self, order: Collector, amount: i32) -> i32 {
        let order = match order {
            Collector::Stop => ffi::LUA_GCSTOP,
            Collector::Restart => ffi::LUA_GCRESTART,
            Collector::Collect => ffi::LUA_GCCOLLECT,
            Collector::Step => ffi::LUA_GCSTEP,
            Collector::SetPause => ffi::LUA_GCSETPAUSE,
            Collector::SetStepMultiplier => ffi::LUA_GCSETSTEPMUL,
        };
        // SAFETY: the collector runs no code, and every value in use is on the stack.
        unsafe { ffi::lua_gc(self.state(), order, amount) }
    }
}

/// Lua's objects hold nothing that needs more alignment than a double.
#[inline]
fn layout(size: usize) -> Layout {
    Layout::from_size_align(size, align_of::<f64>()).expect("sizes are bounded by the limit")
}

/// # Safety
///
/// `shared` is the state's, and `block` is null or came from here with `old_size`.
pub(super) unsafe extern "C" fn reallocate(
    shared: *mut c_void,
    block: *mut c_void,
    old_size: usize,
    new_size: usize,
) -> *mut c_void {
    // SAFETY: it outlives the state.
    let memory = unsafe { &(*shared.cast::<Shared>()).memory };
    if new_size > old_size && memory.check(new_size - old_size).is_err() && memory.may_refuse.get()
    {
        return ptr::null_mut();
    }
    memory.used.set(memory.used() - old_size + new_size);
    let old = NonNull::new(block.cast::<u8>());
    // SAFETY: the old block is Lua's to give up, and a state stays on its thread.
    unsafe {
        match (old, new_size) {
            (None, 0) => ptr::null_mut(),
            (None, _) => heap::allocate_uncounted(layout(new_size)).as_ptr().cast(),
            (Some(old), 0) => {
                heap::free_uncounted(old, layout(old_size));
                ptr::null_mut()
            }
            (Some(old), _) => {
                heap::resize_uncounted(old, layout(old_size), layout(new_size)).as_ptr().cast()
            }
        }
    }
}
