//! Calls from Rust into Lua and from Lua into Rust, and the errors that end them.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::{mem, ptr};

use mlua_sys as ffi;

use super::{Error, Function, Push, Result, Shared, Stack, THROWN, Value};

/// A function in Rust. It takes its arguments from the stack, and [gives](Stack::give) its results.
pub(crate) type Native = fn(&Stack) -> Result<()>;

/// A call that is under way.
pub(crate) struct Activation {
    /// The name of its chunk, whole and as messages show it.
    pub(crate) source: String,
    pub(crate) short_source: String,
    /// `None` for a function that is not in Lua.
    pub(crate) line: Option<usize>,
    /// The name that it was called by.
    pub(crate) name: Option<String>,
    pub(crate) is_method: bool,
}

impl Stack {
    pub(crate) fn create_function(&self, body: Native) -> Result<Function<'_>> {
        self.create_closure(body, Value::Nil)
    }

    /// A function to which [`Self::context`] gives `context`.
    pub(crate) fn create_closure(&self, body: Native, context: impl Push) -> Result<Function<'_>> {
        self.close_over(run_native, body, context)
    }

    /// A function that does what `stock` does, and then gives its results to `after` as arguments.
    /// It has no frame beside that of `stock`, which must be in C and have no upvalues.
    pub(crate) fn extend_function(&self, stock: &Value, after: Native) -> Result<Function<'_>> {
        let Value::Function(stock) = stock else { return Err(Error::Misuse) };
        self.reserve(1)?;
        // SAFETY: there is room for an upvalue, which is pushed only if there is one.
        let upvalue = unsafe {
            let name = ffi::lua_getupvalue(self.state(), stock.0.index_on(self), 1);
            (!name.is_null()).then(|| self.adopt())
        };
        if stock.is_lua() || upvalue.is_some() {
            return Err(Error::Misuse);
        }
        self.close_over(run_extended, after, stock)
    }

    fn close_over(
        &self,
        entry: ffi::lua_CFunction,
        body: Native,
        context: impl Push,
    ) -> Result<Function<'_>> {
        self.shared().memory.check(0)?;
        self.reserve(2)?;
        // SAFETY: there is room for the two upvalues, which the function replaces.
        unsafe {
            ffi::lua_pushlightuserdata(self.state(), body as *mut c_void);
            context.push(self);
            ffi::lua_pushcclosure(self.state(), entry, 2);
            Ok(Function(self.adopt()))
        }
    }

    /// Compiles source code. Bytecode is refused, since Lua does not check it.
    pub(crate) fn compile(&self, code: &[u8], name: &[u8]) -> Result<Function<'_>> {
        if code.first() == ffi::LUA_SIGNATURE.first() {
            return Err(self.throw("attempt to load a binary chunk (mode is 't')"));
        }
        let name = CString::new(name).map_err(|_| Error::Misuse)?;
        self.reserve(1)?;
        // SAFETY: loading is protected, and pushes the function or an error, for which there is room.
        unsafe {
            let (start, len) = (code.as_ptr().cast(), code.len());
            self.run_lua(|| ffi::luaL_loadbuffer(self.state(), start, len, name.as_ptr()))?;
            Ok(Function(self.adopt()))
        }
    }

    /// Calls a function, and gives its first result.
    pub(crate) fn call(&self, callee: &impl Push, args: &[Value]) -> Result<Value<'_>> {
        self.call_handled(callee, args, None)
    }

    /// The same, and what is raised goes through `handler` while its stack is still there.
    #[inline]
    pub(crate) fn call_handled(
        &self,
        callee: &impl Push,
        args: &[Value],
        handler: Option<&Function>,
    ) -> Result<Value<'_>> {
        // SAFETY: the call leaves one result.
        unsafe {
            self.start_call(callee, args, handler, 1)?;
            Ok(self.adopt().into_value())
        }
    }

    /// The same, but it gives all results.
    pub(crate) fn call_for_all(
        &self,
        callee: &impl Push,
        args: &[Value],
        handler: Option<&Function>,
    ) -> Result<Vec<Value<'_>>> {
        // SAFETY: all that the call leaves becomes slots, before any of them is dropped.
        let slots = unsafe {
            self.start_call(callee, args, handler, ffi::LUA_MULTRET)?;
            Vec::from_iter((self.top()..ffi::lua_gettop(self.state())).map(|_| self.adopt()))
        };
        Ok(slots.into_iter().map(|slot| slot.into_value()).collect())
    }

    /// # Safety
    ///
    /// Unless it fails, the caller makes slots of the results.
    #[inline]
    unsafe fn start_call(
        &self,
        callee: &impl Push,
        args: &[Value],
        handler: Option<&Function>,
        results: c_int,
    ) -> Result<()> {
        let handler = handler.map_or(0, |handler| handler.0.index_on(self));
        self.reserve(1 + args.len())?;
        self.shared().writes.update(|writes| writes + 1);
        // SAFETY: there is room for all that is pushed, and the call is protected and pops it.
        unsafe {
            callee.push(self);
            args.iter().for_each(|arg| arg.push(self));
            self.run_lua(|| ffi::lua_pcall(self.state(), args.len() as c_int, results, handler))
        }
    }

    /// # Safety
    ///
    /// `run` catches every error, and then gives its status and leaves its value on the stack.
    #[inline]
    unsafe fn run_lua(&self, run: impl FnOnce() -> c_int) -> Result<()> {
        let shared = self.shared();
        shared.memory.may_refuse.set(true);
        let status = run();
        shared.memory.may_refuse.set(false);
        if let Some(payload) = shared.panic.take() {
            panic::resume_unwind(payload);
        }
        if status == 0 {
            return Ok(());
        }
        // SAFETY: this pops the error's value.
        unsafe { ffi::lua_rawseti_(self.state(), ffi::LUA_REGISTRYINDEX, THROWN) };
        Err(Error::Thrown)
    }

    /// The error that raises `value`, once a function in Rust returns it.
    pub(crate) fn throw(&self, value: impl Push) -> Error {
        if let Err(error) = self.reserve(1) {
            return error;
        }
        // SAFETY: there is room for the value, which is popped.
        unsafe {
            value.push(self);
            ffi::lua_rawseti_(self.state(), ffi::LUA_REGISTRYINDEX, THROWN);
        }
        Error::Thrown
    }

    /// The value that the last error raises.
    pub(crate) fn catch(&self, error: Error) -> Result<Value<'_>> {
        if error != Error::Thrown {
            return Ok(self.slot_of(error.text())?.into_value());
        }
        let value = self.registered(THROWN);
        // So that the value can be collected.
        self.throw(Value::Nil);
        value
    }

    /// The call so many levels below the running function, unless the stack ends there.
    pub(crate) fn activation(&self, level: u16) -> Option<Activation> {
        // SAFETY: Lua fills in the record, whose strings are copied before anything can free them.
        unsafe {
            let mut record: ffi::lua_Debug = mem::zeroed();
            if ffi::lua_getstack(self.state(), level.into(), &mut record) == 0 {
                return None;
            }
            ffi::lua_getinfo(self.state(), c"Sln".as_ptr(), &mut record);
            let text = |start: *const c_char| {
                (!start.is_null()).then(|| CStr::from_ptr(start).to_string_lossy().into_owned())
            };
            Some(Activation {
                source: text(record.source).unwrap_or_default(),
                short_source: text(record.short_src.as_ptr()).unwrap_or_default(),
                line: record.currentline.try_into().ok(),
                name: text(record.name),
                is_method: text(record.namewhat).is_some_and(|kind| kind == "method"),
            })
        }
    }
}

/// # Safety
///
/// Lua calls it, as a function from [`Stack::close_over`], with the room that it grants.
unsafe extern "C-unwind" fn run_native(state: *mut ffi::lua_State) -> c_int {
    // SAFETY: the first upvalue is a `Native`. The error leaves a frame with nothing to drop.
    unsafe {
        let body = ffi::lua_touserdata(state, ffi::lua_upvalueindex(1));
        match run_rust(state, Some(mem::transmute::<*mut c_void, Native>(body))) {
            Some(results) => results,
            None => ffi::lua_error(state),
        }
    }
}

/// # Safety
///
/// Lua calls it, as a function from [`Stack::extend_function`].
unsafe extern "C-unwind" fn run_extended(state: *mut ffi::lua_State) -> c_int {
    // SAFETY: the second upvalue is a C function that needs only its arguments, and leaves its
    // results at the top unless it yields. An error leaves a frame with nothing to drop.
    unsafe {
        let stock = ffi::lua_tocfunction(state, ffi::lua_upvalueindex(2)).unwrap_unchecked();
        let results = stock(state);
        if results < 0 {
            return results;
        }
        (results..ffi::lua_gettop(state)).for_each(|_| ffi::lua_remove(state, 1));
        ffi::luaL_checkstack(state, ffi::LUA_MINSTACK, c"too many results".as_ptr());
        run_native(state)
    }
}

/// # Safety
///
/// Lua calls it, as the hook of a state from [`Lua::new`](super::Lua::new).
pub(super) unsafe extern "C-unwind" fn run_hook(
    state: *mut ffi::lua_State,
    _: *mut ffi::lua_Debug,
) {
    // SAFETY: the error leaves a frame with nothing to drop.
    unsafe {
        if run_rust(state, None).is_none() {
            ffi::lua_error(state);
        }
    }
}

/// Runs a function, or else the hook. Gives its number of results, or leaves an error to raise.
///
/// # Safety
///
/// Lua has just called it.
#[inline(never)]
unsafe fn run_rust(state: *mut ffi::lua_State, native: Option<Native>) -> Option<c_int> {
    let mut shared = ptr::null_mut();
    // SAFETY: the allocator's argument is the state's `Shared`, and this frame is new.
    let (shared, mut stack) = unsafe {
        ffi::lua_getallocf(state, &mut shared);
        let shared = &*shared.cast::<Shared>();
        (shared, Stack::new(state, shared, native.is_some()))
    };
    let (body, base) = (native.unwrap_or(shared.hook), stack.top());
    shared.memory.may_refuse.set(false);
    // A script that has caught a panic gets no further than its next call or hook.
    let has_panicked = shared.panic.borrow().is_some();
    let run = || if has_panicked { Err(Error::Misuse) } else { body(&stack) };
    let outcome = panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|payload| {
        shared.panic.replace(Some(payload));
        Err(Error::Misuse)
    });
    let results = outcome.and_then(|()| stack.finish());
    if let Err(error) = results {
        // SAFETY: no handle is left, and Lua grants room above the base.
        unsafe {
            ffi::lua_settop(state, base);
            match error {
                Error::Thrown => ffi::lua_rawgeti_(state, ffi::LUA_REGISTRYINDEX, THROWN),
                other => other.text().push(&stack),
            }
        }
    }
    shared.memory.may_refuse.set(true);
    results.ok()
}
