//! Scripts that run for ever, eat memory or nest without end.

use std::sync::mpsc;
use std::thread;

use resp_codec::Value;
use resp_server_mini::Server;

use crate::support::{Connection, PATIENCE, connect, elements, eventually, text};

/// Each tries another way to outlast the error that stops it.
const ENDLESS: [&str; 10] = [
    "while true do end",
    "while true do pcall(function() while true do redis.call('PING') end end) end",
    "local function spin() while true do end end while true do xpcall(spin, spin) end",
    "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
    "local function fork() for i = 1, 3 do pcall(coroutine.wrap(fork)) end end fork()",
    "while true do load(function() while true do end end) end",
    "while true do (''):rep(2^31 - 1) end",
    "while true do load(math.random) end",
    "return ('a'):rep(99):find(('a*'):rep(99) .. 'b')",
    "local t = {} for i = 1, 60 do t = {t, t} end while true do pcall(cjson.encode, t) end",
];

fn start() -> (Server, Connection) {
    connect(Server::builder().config("busy-reply-threshold", "1"))
}

fn eval(script: &str) -> String {
    format!("EVAL {script:?} 0")
}

/// Sends a command on a connection of its own, and gives that once the server says `BUSY`.
fn occupy(server: &Server, command: &str) -> Connection {
    let (mut caller, mut watcher) = (Connection::to(server.addr()), Connection::to(server.addr()));
    caller.send(command);
    let is_busy = |reply: Value| reply.as_error().is_some_and(|text| text.starts_with(b"BUSY "));
    assert!((0..100_000).any(|_| is_busy(watcher.ask("PING"))), "{command}");
    caller
}

fn assert_killed(caller: &mut Connection) {
    let reply = caller.receive();
    let killed = b"ERR Script killed by user";
    assert!(reply.as_error().is_some_and(|text| text.starts_with(killed)), "{reply:?}");
}

#[test]
fn a_script_that_never_ends_can_be_killed() {
    let (server, mut admin) = start();
    for script in ENDLESS {
        let mut caller = occupy(&server, &eval(script));
        assert!(admin.error("FUNCTION KILL").starts_with("BUSY"));
        admin.ok("SCRIPT KILL");
        assert_killed(&mut caller);
        assert_eq!(caller.integer(&eval("return 1")), 1);
    }
}

#[test]
fn a_function_that_never_ends_is_shown_and_can_be_killed() {
    let (server, mut admin) = start();
    let library = "#!lua name=l\nredis.register_function('spin', function() repeat until nil end)";
    assert_eq!(text(&admin.ask(&format!("FUNCTION LOAD {library:?}"))), "l");
    let mut caller = occupy(&server, "FCALL spin 0");
    let stats = admin.ask("FUNCTION STATS");
    assert_eq!(text(&elements(&elements(&stats)[1])[1]), "spin");
    admin.ok("FUNCTION KILL");
    assert_killed(&mut caller);
}

#[test]
fn valkey_calls_the_redis_table_server_too() {
    let (_server, mut caller) = connect(Server::builder().config("compat", "valkey-9.1"));
    assert_eq!(caller.integer(&eval("return server.call('INCR', 'n')")), 1);
    let error = caller.error(r##"FUNCTION LOAD "#!lua name=l\nserver.register_function()""##);
    assert!(error.ends_with("wrong number of arguments to server.register_function"), "{error}");
}

#[test]
fn a_library_that_never_ends_is_not_loaded() {
    let (_server, mut admin) = start();
    let error = admin.error(r##"FUNCTION LOAD "#!lua name=l\nwhile true do end""##);
    assert!(error.contains("FUNCTION LOAD timeout"), "{error}");
    assert_eq!(admin.info("number_of_libraries"), 0);
}

#[test]
fn a_script_that_has_written_ends_only_with_the_server() {
    let (server, mut admin) = start();
    let _caller = occupy(&server, &eval("redis.call('SET', 'k', 'v') while true do end"));
    assert!(admin.error("SCRIPT KILL").starts_with("UNKILLABLE"));
    assert!(admin.error("SHUTDOWN").starts_with("BUSY"));
    admin.send("SHUTDOWN NOSAVE");
    server.wait();
}

#[test]
fn a_caller_that_leaves_in_the_middle_of_a_transaction_leaves_nothing_behind() {
    let (server, _) = start();
    let transaction = format!("MULTI\r\n{}\r\nCLIENT TRACKING ON\r\nEXEC", eval(ENDLESS[0]));
    let _caller = occupy(&server, &transaction);
    server.drop_connections();
    server.run(["SCRIPT", "KILL"]).unwrap();
    eventually(|| server.run(["FLUSHALL"]).is_ok());
    assert_eq!(Connection::to(server.addr()).info("tracking_clients"), 0);
}

#[test]
fn a_stopped_server_is_not_restarted_under_a_direct_script() {
    let (server, _) = start();
    server.stop().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| server.run(["EVAL", ENDLESS[0], "0"]).unwrap_err());
        eventually(|| server.run(["PING"]).is_err());
        let outcome = server.restart();
        server.run(["SCRIPT", "KILL"]).unwrap();
        assert!(outcome.unwrap_err().to_string().starts_with("BUSY"));
    });
    server.restart().unwrap();
}

#[test]
fn dropping_the_server_ends_a_script() {
    for script in ENDLESS {
        let (server, _) = start();
        let _caller = occupy(&server, &eval(script));
        let (report, dropped) = mpsc::channel();
        thread::spawn(move || {
            drop(server);
            report.send(())
        });
        assert_eq!(dropped.recv_timeout(PATIENCE), Ok(()), "{script}");
    }
}

#[test]
fn a_script_that_eats_memory_gets_an_error_and_gives_it_back() {
    let server = Server::start().expect("a server");
    let mut caller = Connection::to(server.addr());
    for script in [
        "return s:rep(2^20)",
        "local s = 'x' while true do s = s .. s end",
        "local t = {} for i = 1, 600 do t[i] = s .. i end",
        "local t = {} for i = 1, 600 do t[i] = s end return cmsgpack.pack(t)",
        "return (('.'):rep(600):gsub('.', s))",
    ] {
        let error = caller.error(&eval(&format!("local s = ('x'):rep(2^20) {script}")));
        assert!(error.starts_with("ERR not enough memory"), "{script}: {error}");
        assert!(caller.info("used_memory_lua") < 32 << 20, "{script}");
    }
}

#[test]
fn a_script_that_stops_the_collector_does_not_stop_it_for_the_next() {
    let (_server, mut caller) = connect(Server::builder());
    caller.ask(&eval("collectgarbage('stop')"));
    let litter = "for i = 1, 1e5 do local t = {} end return collectgarbage('count')";
    let kibibytes = caller.integer(&eval(litter));
    assert!(kibibytes < 1024, "{kibibytes}");
}

#[test]
fn no_script_can_reach_the_metatable_of_a_userdata_to_give_it_a_finalizer() {
    let (_server, mut caller) =
        connect(Server::builder().config("lua-enable-deprecated-api", "yes"));
    assert_eq!(text(&caller.ask(&eval("return type(getmetatable(newproxy(true)))"))), "nil");
    let error = caller.error(&eval("setmetatable(newproxy(), {__gc = error})"));
    assert!(error.contains("table expected, got userdata"), "{error}");
}

#[test]
fn deep_and_cyclic_tables_do_not_overflow_the_stack() {
    let server = Server::start().expect("a server");
    let mut caller = Connection::to(server.addr());
    let unlimited = "cjson.encode_max_depth(1e9) cjson.decode_max_depth(1e9)";
    for (script, expected) in [
        ("local t = {} t[1] = t cjson.encode(t)", "excessive nesting (1001)"),
        ("local t = {} t.k = t cjson.encode(t)", "excessive nesting (1001)"),
        ("cjson.decode(('['):rep(1e6))", "nested data structures (1001) at character 1001"),
        (&format!("{unlimited} local t = {{}} t.k = t cjson.encode(t)"), "nesting (1025)"),
        (r#"cjson.decode(('{"k":'):rep(1e6))"#, "nested data structures (1025)"),
        (r"cmsgpack.unpack(('\145'):rep(1e6))", "nests more than 1024 deep"),
        ("('a'):rep(2e5):find(('a?'):rep(2e5))", "pattern too complex"),
        ("local function f() ('a'):gsub('a', f) end f()", "stack overflow"),
    ] {
        let error = caller.error(&eval(script));
        assert!(error.contains(expected), "{script}: {error}");
        // The same from the bottom of nearly as many nested calls as Lua allows.
        let nested = "local function f(n) if n == 0 then g() end \
                      error(select(2, xpcall(function() f(n - 1) end, tostring)), 0) end f(90)";
        let error = caller.error(&eval(&format!("local function g() {script} end {nested}")));
        assert!(error.contains(expected) || error.contains("nest"), "{script}: {error}");
    }
}

#[test]
fn a_cyclic_reply_ends_in_an_error() {
    let server = Server::start().expect("a server");
    for (script, level) in [("t[1] = t", "*1\r\n"), ("t.map = {t}", "*2\r\n:1\r\n")] {
        let expected = level.repeat(1024) + "-ERR reached lua stack limit\r\n";
        let mut caller = Connection::to(server.addr());
        caller.send(&eval(&format!("local t = {{}} {script} return t")));
        assert_eq!(caller.receive_bytes(expected.len()), expected.as_bytes());
    }
}

#[test]
fn a_command_takes_as_many_arguments_as_fit_and_then_fails() {
    let server = Server::start().expect("a server");
    let mut caller = Connection::to(server.addr());
    caller.ok("SET v 1");
    let with = |count: usize| {
        let fill = format!("local t = {{}} for i = 1, {count} do t[i] = 'v' end");
        eval(&format!("{fill} return redis.call('EXISTS', 'v', unpack(t)) - 1"))
    };
    assert_eq!(caller.integer(&with(7900)), 7900);
    for count in 7901..=8000 {
        let reply = caller.ask(&with(count));
        assert!(reply.as_integer() == Some(count as i64) || reply.as_error().is_some());
    }
    assert!(caller.error(&with(8000)).contains("too many results to unpack"));
}
