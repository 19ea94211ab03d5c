//! Values on a stack, and the raw operations on strings and tables.

use std::ffi::{c_int, c_void};
use std::ops::Deref;
use std::{ptr, slice};

use mlua_sys as ffi;

use super::stack::Slot;
use super::{Error, Push, Result, Stack};

/// What Lua takes for each element of an array.
const ELEMENT_SIZE: usize = 16;

#[derive(Clone)]
pub(crate) enum Value<'a> {
    Nil,
    Boolean(bool),
    Number(f64),
    /// The only light userdata, which stands for JSON's null.
    Null,
    String(LuaString<'a>),
    Table(Table<'a>),
    Function(Function<'a>),
    Thread(Slot<'a>),
    Userdata(Slot<'a>),
}

/// Derefs to its bytes.
#[derive(Clone)]
pub(crate) struct LuaString<'a>(pub(super) Slot<'a>);

#[derive(Clone)]
pub(crate) struct Table<'a>(pub(super) Slot<'a>);

#[derive(Clone)]
pub(crate) struct Function<'a>(pub(super) Slot<'a>);

impl<'a> Slot<'a> {
    #[inline]
    pub(super) fn into_value(self) -> Value<'a> {
        let (state, index) = (self.stack.state(), self.index);
        // SAFETY: the slot holds a value, which these only read.
        unsafe {
            match ffi::lua_type(state, index) {
                ffi::LUA_TSTRING => Value::String(LuaString(self)),
                ffi::LUA_TNUMBER => Value::Number(ffi::lua_tonumber(state, index)),
                ffi::LUA_TTABLE => Value::Table(Table(self)),
                ffi::LUA_TBOOLEAN => Value::Boolean(ffi::lua_toboolean(state, index) != 0),
                ffi::LUA_TFUNCTION => Value::Function(Function(self)),
                ffi::LUA_TLIGHTUSERDATA => Value::Null,
                ffi::LUA_TTHREAD => Value::Thread(self),
                ffi::LUA_TUSERDATA => Value::Userdata(self),
                _ => Value::Nil,
            }
        }
    }

    fn address(&self) -> *const c_void {
        // SAFETY: the slot holds a value, which this only reads.
        unsafe { ffi::lua_topointer(self.stack.state(), self.index) }
    }

    #[inline]
    fn metatable(&self) -> Result<Option<Table<'a>>> {
        self.stack.reserve(1)?;
        // SAFETY: there is room for the table, which is pushed only if there is one.
        unsafe {
            let is_pushed = ffi::lua_getmetatable(self.stack.state(), self.index) != 0;
            Ok(is_pushed.then(|| Table(self.stack.adopt())))
        }
    }
}

impl<'a> Value<'a> {
    #[inline]
    pub(crate) fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    /// What `if` makes of it.
    #[inline]
    pub(crate) fn is_true(&self) -> bool {
        !matches!(self, Self::Nil | Self::Boolean(false))
    }

    #[inline]
    pub(crate) fn as_number(&self) -> Option<f64> {
        if let Self::Number(number) = *self { Some(number) } else { None }
    }

    /// For a value that the host has stored itself, and so knows to be a table.
    #[inline]
    pub(crate) fn into_table(self) -> Result<Table<'a>> {
        if let Self::Table(table) = self { Ok(table) } else { Err(Error::Misuse) }
    }

    /// What Lua's `type` says.
    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "nil",
            Self::Boolean(_) => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Table(_) => "table",
            Self::Function(_) => "function",
            Self::Thread(_) => "thread",
            Self::Null | Self::Userdata(_) => "userdata",
        }
    }

    /// What Lua's `tostring` shows of an object.
    pub(crate) fn address(&self) -> *const c_void {
        self.slot().map_or(ptr::null(), Slot::address)
    }
}

impl Stack {
    #[inline]
    pub(crate) fn create_string(&self, bytes: impl AsRef<[u8]>) -> Result<LuaString<'_>> {
        let bytes = bytes.as_ref();
        self.shared().memory.check(bytes.len())?;
        self.slot_of(bytes).map(LuaString)
    }

    /// A table with room for so many elements of an array, and so many other fields.
    #[inline]
    pub(crate) fn create_table(&self, elements: usize, fields: u8) -> Result<Table<'_>> {
        self.shared().memory.check(elements.saturating_mul(ELEMENT_SIZE))?;
        self.reserve(1)?;
        // SAFETY: there is room for the table, and the limit on memory keeps its size legal.
        unsafe {
            ffi::lua_createtable(self.state(), elements as c_int, fields.into());
            Ok(Table(self.adopt()))
        }
    }

    #[inline]
    pub(crate) fn globals(&self) -> Result<Table<'_>> {
        self.reserve(1)?;
        // SAFETY: there is room for the globals, which are always a table.
        unsafe {
            ffi::lua_pushvalue(self.state(), ffi::LUA_GLOBALSINDEX);
            Ok(Table(self.adopt()))
        }
    }

    /// A string, or a number as one.
    #[inline]
    pub(crate) fn coerce_string<'a>(&'a self, value: Value<'a>) -> Result<Option<LuaString<'a>>> {
        let Value::Number(number) = value else {
            return Ok(if let Value::String(string) = value { Some(string) } else { None });
        };
        let slot = self.slot_of(number)?;
        // SAFETY: this turns the number into a string, in a slot that has no other handle.
        unsafe { ffi::lua_tolstring(self.state(), slot.index, ptr::null_mut()) };
        Ok(Some(LuaString(slot)))
    }

    /// A number, or a string that reads as one.
    #[inline]
    pub(crate) fn coerce_number(&self, value: &Value) -> Option<f64> {
        let Value::String(LuaString(slot)) = value else { return value.as_number() };
        let (state, index) = (self.state(), slot.index_on(self));
        // SAFETY: the slot holds a value, which these only read.
        unsafe { (ffi::lua_isnumber(state, index) != 0).then(|| ffi::lua_tonumber(state, index)) }
    }
}

impl<'a> LuaString<'a> {
    /// The one that all strings share.
    pub(crate) fn metatable(&self) -> Result<Option<Table<'a>>> {
        self.0.metatable()
    }
}

impl Deref for LuaString<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        let mut len = 0;
        // SAFETY: the slot holds a string, which neither moves nor is collected while it does.
        unsafe {
            let start = ffi::lua_tolstring(self.0.stack.state(), self.0.index, &mut len);
            slice::from_raw_parts(start.cast(), len)
        }
    }
}

impl Function<'_> {
    /// Whether it was compiled from Lua code.
    pub(crate) fn is_lua(&self) -> bool {
        // SAFETY: the slot holds a value, which this only reads.
        unsafe { ffi::lua_iscfunction(self.0.stack.state(), self.0.index) == 0 }
    }
}

/// No method looks at a metatable.
impl<'a> Table<'a> {
    #[inline]
    pub(crate) fn get(&self, key: impl Push) -> Result<Value<'a>> {
        let Slot { stack, index } = self.0;
        stack.reserve(1)?;
        // SAFETY: there is room for the key, which the value replaces.
        unsafe {
            key.push(stack);
            ffi::lua_rawget_(stack.state(), index);
            Ok(stack.adopt().into_value())
        }
    }

    #[inline]
    pub(crate) fn set(&self, key: impl Push, value: impl Push) -> Result<()> {
        let Slot { stack, index } = self.0;
        key.check_key()?;
        stack.shared().memory.check(0)?;
        stack.reserve(2)?;
        stack.shared().writes.update(|writes| writes + 1);
        // SAFETY: there is room for both, which are popped. The key is legal, and the limit on
        // memory keeps the table's size so.
        unsafe {
            key.push(stack);
            value.push(stack);
            ffi::lua_rawset(stack.state(), index);
        }
        Ok(())
    }

    /// What `#` gives.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        // SAFETY: the slot holds a table, which this only reads.
        unsafe { ffi::lua_objlen(self.0.stack.state(), self.0.index) }
    }

    /// The elements from 1 up to the first nil.
    pub(crate) fn elements(&self) -> impl Iterator<Item = Result<Value<'a>>> {
        let all = (1_usize..).map(|position| self.get(position));
        all.take_while(|element| !matches!(element, Ok(Value::Nil)))
    }

    /// Calls `visit` with each key and value. It fails if that writes to any table, or calls Lua.
    #[inline]
    pub(crate) fn for_each(
        &self,
        mut visit: impl FnMut(Value<'a>, Value<'a>) -> Result<()>,
    ) -> Result<()> {
        self.all(|key, value| visit(key, value).map(|()| true)).map(drop)
    }

    /// The same, until `accepts` says no. It says whether that never did.
    #[inline]
    pub(crate) fn all(
        &self,
        mut accepts: impl FnMut(Value<'a>, Value<'a>) -> Result<bool>,
    ) -> Result<bool> {
        let Slot { stack, index } = self.0;
        let (state, writes) = (stack.state(), stack.shared().writes.get());
        let last_key = stack.slot_of(Value::Nil)?;
        while stack.shared().writes.get() == writes {
            stack.reserve(3)?;
            // SAFETY: there is room for a pair and a copy of its key. The table still has the last
            // key, whose slot has no other handle.
            let (key, value) = unsafe {
                ffi::lua_pushvalue(state, last_key.index);
                if ffi::lua_next(state, index) == 0 {
                    return Ok(true);
                }
                ffi::lua_pushvalue(state, -2);
                ffi::lua_replace(state, last_key.index);
                (stack.adopt(), stack.adopt())
            };
            let value = value.into_value();
            if !accepts(key.into_value(), value)? {
                return Ok(false);
            }
        }
        Err(Error::Misuse)
    }

    #[inline]
    pub(crate) fn metatable(&self) -> Result<Option<Self>> {
        self.0.metatable()
    }

    pub(crate) fn set_metatable(&self, metatable: Option<&Self>) -> Result<()> {
        let Slot { stack, index } = self.0;
        stack.reserve(1)?;
        // SAFETY: there is room for the table or the nil, which is popped.
        unsafe {
            metatable.push(stack);
            ffi::lua_setmetatable(stack.state(), index);
        }
        Ok(())
    }
}

impl PartialEq for Table<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.address() == other.0.address()
    }
}
