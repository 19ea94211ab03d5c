use super::*;

const LIMIT: usize = 1 << 20;

fn state() -> Lua {
    Lua::new(LIMIT, (), |_| Ok(()), 100)
}

/// Runs `code` with `body` as the function `f`. Gives what it returns or raises, as text.
fn run(body: Native, code: &str) -> std::result::Result<String, String> {
    let outcome = state().enter(|lua| {
        lua.globals().unwrap().set("f", lua.create_function(body).unwrap()).unwrap();
        let text = |value| String::from_utf8(lua.coerce_string(value).unwrap().unwrap().to_vec());
        let outcome = lua.compile(code.as_bytes(), b"=test").and_then(|it| lua.call(&it, &[]));
        outcome.map(|it| text(it).unwrap()).map_err(|it| text(lua.catch(it).unwrap()).unwrap())
    });
    outcome.unwrap()
}

#[test]
fn results_come_in_the_order_that_they_were_given_wherever_they_lay() {
    let body: Native = |lua| {
        let (early, _hole) = (lua.create_string("early")?, lua.create_table(0, 0)?);
        lua.give(lua.arg(2))?;
        lua.give(lua.create_string("late")?)?;
        lua.give(7)?;
        lua.give(&early)?;
        lua.give(early)?;
        lua.give(lua.arg(1))
    };
    let joined = run(body, "return table.concat({f('a', 'b', 'c')}, ' ')");
    assert_eq!(joined.unwrap(), "b late 7 early early a");
}

#[test]
fn values_that_are_dropped_leave_the_stack_and_those_that_are_kept_fill_it() {
    let dropping: Native = |lua| {
        (0..20_000).try_for_each(|_| lua.create_string("passing").map(drop))?;
        lua.give("done")
    };
    assert_eq!(run(dropping, "return f()").unwrap(), "done");
    let keeping: Native = |lua| (0..20_000).try_for_each(|_| lua.give(true));
    assert_eq!(run(keeping, "return f()").unwrap_err(), "stack overflow");
}

#[test]
fn a_string_outlives_collections_for_as_long_as_it_has_a_handle() {
    let body: Native = |lua| {
        let kept = lua.create_string("x".repeat(1000))?.clone();
        lua.call(&lua.arg(1), &[])?;
        lua.give(kept.iter().filter(|&&byte| byte == b'x').count())
    };
    let churn = "return f(function() collectgarbage() return ('y'):rep(1000) end)";
    assert_eq!(run(body, churn).unwrap(), "1000");
}

#[test]
fn what_would_make_lua_raise_in_rust_is_an_error_that_a_script_can_catch() {
    let cases: [(Native, &str); 6] = [
        (|lua| lua.create_table(0, 0)?.set(Value::Nil, 1), "table index is nil"),
        (|lua| lua.create_table(0, 0)?.set(f64::NAN, 1), "table index is NaN"),
        (|lua| lua.create_string(vec![0; LIMIT]).map(drop), "not enough memory"),
        (|lua| lua.create_table(usize::MAX, 0).map(drop), "not enough memory"),
        (|lua| lua.compile(b"\x1bLua", b"").map(drop), "attempt to load a binary chunk"),
        (|lua| lua.globals()?.for_each(|key, _| lua.globals()?.set(key, 1)), "the interpreter"),
    ];
    for (body, expected) in cases {
        let caught = run(body, "return select(2, pcall(f))").unwrap();
        assert!(caught.starts_with(expected), "{caught}");
    }
}

#[test]
fn the_limit_on_memory_holds_for_lua_and_for_rust_and_the_state_stays_usable() {
    let state = state();
    let outcome = state.enter(|lua| {
        let eater = lua.compile(b"local t = {} while true do t[#t + 1] = {} end", b"")?;
        assert_eq!(lua.call(&eater, &[]).err(), Some(Error::Thrown));
        assert!(lua.used_memory() <= LIMIT);
        lua.tell_collector(Collector::Collect, 0);

        let table = lua.create_table(0, 0)?;
        assert_eq!((1..i32::MAX).try_for_each(|at| table.set(at, at)), Err(Error::Memory));
        assert!(lua.used_memory() <= 2 * LIMIT);
        drop(table);
        lua.tell_collector(Collector::Collect, 0);
        lua.create_string("room").map(|string| string.len())
    });
    assert_eq!(outcome, Ok(Ok(4)));
}

#[test]
fn a_panic_reaches_the_host_though_a_script_catches_it() {
    let panicked = std::panic::catch_unwind(|| run(|_| panic!("a bug"), "pcall(f) return 1"));
    assert_eq!(panicked.unwrap_err().downcast_ref(), Some(&"a bug"));
}

#[test]
fn neither_the_main_stack_nor_a_loan_can_be_had_twice() {
    let (state, mut count) = (state(), 0_u8);
    let nested = state.enter_with(&mut count, |lua| {
        let again = lua.with_lent(|count: &mut u8| {
            *count += 1;
            lua.with_lent(|_: &mut u8| ())
        });
        (again, state.enter(|_| ()))
    });
    assert_eq!((nested, count), (Ok((Ok(Err(Error::Misuse)), Err(Error::Misuse))), 1));
}

#[test]
fn a_pinned_value_is_collected_only_after_its_pin_is_dropped() {
    let state = state();
    let collect = || state.enter(|lua| lua.tell_collector(Collector::Collect, 0)).unwrap();
    let pin = state.enter(|lua| lua.pin(lua.create_string(vec![0; LIMIT / 2])?)).unwrap();
    collect();
    assert!(state.used_memory() > LIMIT / 2);
    drop(pin);
    collect();
    assert!(state.used_memory() < LIMIT / 2);
}
