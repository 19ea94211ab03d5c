//! Data that takes every type through every encoding.

use crate::support::Connection;

/// The start of the year 3000, in Unix milliseconds.
const FAR: i64 = 32_503_680_000_000;

/// Which commands a server has. Each has those of the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Dialect {
    Redis6,
    Redis7_2,
    Redis7_4,
    Valkey9,
    Redis8,
}

fn run(connection: &mut Connection, script: &str) {
    for command in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let reply = connection.ask(command);
        assert_eq!(reply.as_error(), None, "{command}: {reply}");
    }
}

/// A small key of each kind, in three databases.
pub fn add_samples(connection: &mut Connection, dialect: Dialect) {
    // Too long for a packed encoding, and easy to compress.
    let long = "long".repeat(17);
    let ints = "0 12 13 127 128 -1 -4096 4096 -32768 32768 8388608 -2147483648 9223372036854775807";
    let everywhere = format!(
        r#"SELECT 15
        SET elsewhere last
        SELECT 3
        RPUSH elsewhere third
        SELECT 0
        MSET "" "" "\x00\xff\r\n" "\xfe\x00" 12 007 raw {long}
        MSET int8 -128 int16 32767 int32 -2147483648 int64 9223372036854775807
        SET expiring soon PXAT {FAR}
        SETBIT bitmap 100 1
        PFADD hyperloglog a b c
        GEOADD places 2.35 48.85 paris
        RPUSH list a "" {long} {ints}
        PEXPIREAT list {FAR}
        SADD intset16 3 -1 2
        SADD intset32 3 -70000
        SADD intset64 {ints}
        SADD set-packed a b 1
        SADD set-table a 1 {long}
        ZADD zset-packed -inf low 0.1 a 2 b 2 7 1e100 big inf high
        ZADD zset-skiplist -inf low 0.1 a 2 b 2 7 5e-324 {long} inf high
        HSET hash-packed a 1 2 b empty ""
        HSET hash-table a 1 2 {long}
        XADD stream 1-1 a 1 b 2
        XADD stream 1-2 a 3 b 4
        XADD stream 2-0 other names
        XADD stream 3-0 a 5 b 6
        XADD stream 4-0 a 7 b 8
        XADD stream 18446744073709551615-7 a 9 b {long}
        XGROUP CREATE stream unread 0
        XGROUP CREATE stream workers 0
        XGROUP CREATECONSUMER stream workers idle
        XREADGROUP GROUP workers ann COUNT 4 STREAMS stream >
        XREADGROUP GROUP workers 7 COUNT 1 STREAMS stream >
        XCLAIM stream workers 7 0 1-2 RETRYCOUNT 70
        XDEL stream 2-0
        XGROUP CREATE stream-empty group $ MKSTREAM"#
    );
    let since_7_4 = format!(
        "HSET fields-packed a 1 b 2 c 3
        HPEXPIREAT fields-packed {FAR} FIELDS 1 c
        HPEXPIREAT fields-packed {later} FIELDS 1 a
        HSET fields-table a 1 b 2 c {long}
        HPEXPIREAT fields-table {FAR} FIELDS 1 c
        HPEXPIREAT fields-table {later} FIELDS 1 a",
        later = FAR + 12_345,
    );
    let since_7 = r##"FUNCTION LOAD "#!lua name=one\nredis.register_function('one', function() return 1 end)"
        FUNCTION LOAD "#!lua name=two\nredis.register_function('two', function() return 2 end)""##;
    let since_8 = format!(
        "XNACK stream workers FAIL IDS 1 3-0
        XNACK stream workers FATAL IDS 1 1-1
        XADD receipts {FAR}-0 first entry
        XCFGSET receipts IDMP-DURATION 5000 IDMP-MAXSIZE 3
        XADD receipts IDMP p m1 * a 1
        XADD receipts IDMP p m2 * a 2
        XADD receipts IDMP p m2 * a 2
        XADD receipts IDMP 7 8 * a 3"
    );
    run(connection, &everywhere);
    if dialect >= Dialect::Redis7_2 {
        run(connection, since_7);
    }
    if dialect >= Dialect::Redis7_4 {
        run(connection, &since_7_4);
    }
    if dialect == Dialect::Redis8 {
        run(connection, &since_8);
    }
}

/// Keys that span many nodes, or whose lengths take more bytes to write.
pub fn add_large(connection: &mut Connection) {
    let words = |word: fn(u32) -> String| (0..2000).map(word).collect::<Vec<_>>().join(" ");
    let (ints, names) = (words(|n| n.to_string()), words(|n| format!("name:{n}")));
    let pairs = words(|n| format!("{} name:{n}", f64::from(n % 50) / 4.0));
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = |len| (0..len).map(|_| random.alphanumeric()).collect::<String>();
    let (medium, large, huge) = (noise(254), noise(4096), noise(20_000));
    let entries: String = (1..300).map(|n| format!("XADD large-stream {n}-0 n {n}\n")).collect();
    let script = format!(
        "SET large-noise {huge}
        SETRANGE large-zeroes 100000 end
        RPUSH large-list {names} {medium} {medium} {large} {huge} {ints}
        SADD large-ints {ints}
        SADD large-set {names}
        ZADD large-zset {pairs}
        HSET large-hash {names}
        PFADD large-hyperloglog {names} {ints}
        {entries}
        XGROUP CREATE large-stream group 0
        XREADGROUP GROUP group reader COUNT 200 STREAMS large-stream >
        XTRIM large-stream MAXLEN 150"
    );
    run(connection, &script);
}
