//! Each command with each of its options. Keys are `k1` to `k3`, and no other argument is like them.

use std::time::{Duration, SystemTime};

use crate::cmd::*;
use crate::declare::Request;
use crate::types::*;
use crate::{Command, Script};

const T: Duration = Duration::from_secs(5);
const AT: SystemTime = SystemTime::UNIX_EPOCH;
const K: &str = "k1";
const KS: [&str; 2] = ["k2", "k3"];
const ID: StreamId = StreamId::new(1, 1);
const HERE: Coordinates = Coordinates { longitude: 1.0, latitude: 2.0 };
const FAR: Distance = Distance::from_meters(5.0);
const BYTE: BitField = BitField::signed(8);
static SCRIPT: Script = Script::new("return 1");

/// `name(arguments) [options] [options];` is the command once for each chain of options.
macro_rules! catalog {
    ($name:ident: $($command:expr $(=> $([$($options:tt)+])+)?;)*) => {
        pub(super) fn $name() -> Vec<(&'static str, Request)> {
            let mut all = Vec::new();
            $(
                let command = || $command;
                all.push((stringify!($command), command().into_cmd().request));
                $($(all.push((
                    stringify!($command $($options)+),
                    command()$($options)+.into_cmd().request,
                ));)+)?
            )*
            all
        }
    };
}

/// As `catalog!`, but empty unless all of their features are on.
macro_rules! catalog_of_newer_types {
    ($name:ident: $($commands:tt)*) => {
        #[cfg(all(feature = "arrays", feature = "bloom", feature = "documents", feature = "vector-sets"))]
        catalog! { $name: $($commands)* }

        #[cfg(not(all(feature = "arrays", feature = "bloom", feature = "documents", feature = "vector-sets")))]
        pub(super) fn $name() -> Vec<(&'static str, Request)> {
            Vec::new()
        }
    };
}

catalog! { valkey:
    delifeq(K, 1); script_show("s"); commandlog_get::<()>(CommandLog::Slow, 1);
    commandlog_get::<()>(CommandLog::LargeRequest, 1); commandlog_get::<()>(CommandLog::LargeReply, 1);
    commandlog_len(CommandLog::Slow); commandlog_reset(CommandLog::Slow);
    commandlog_len(CommandLog::LargeRequest); commandlog_reset(CommandLog::LargeRequest);
    commandlog_len(CommandLog::LargeReply); commandlog_reset(CommandLog::LargeReply);
    cluster_flushslot(1) => [.in_background()] [.in_foreground()];
    cluster_migrateslots([1..=2], "n"); cluster_getslotmigrations::<()>();
    cluster_cancelslotmigrations();
}

pub(super) fn all() -> Vec<(&'static str, Request)> {
    classic().into_iter().chain(arrays_and_vector_sets()).collect()
}

catalog_of_newer_types! { arrays_and_vector_sets:
    arset(K, 0, 1); armset(K, [(0, 1)]); arinsert(K, 1); arring(K, 1, 1); arseek(K, 0); ardel(K, [0]);
    ardelrange(K, [..1]); arget::<()>(K, 0); armget::<()>(K, [0]); argetrange::<()>(K, 0..1);
    arscan::<()>(K, ..) => [.rev().limit(1)];
    argrep(K, .., &[TextTest::Equals("a"), TextTest::Contains("a"), TextTest::Glob("a"), TextTest::Regex("a")])
        => [.rev().limit(1).pass_all().ignore_case().with_values::<()>()];
    arlastitems::<()>(K, 1) => [.rev()];
    arop::<()>(K, .., ArrayOp::Sum); arop::<()>(K, .., ArrayOp::Min); arop::<()>(K, .., ArrayOp::Max);
    arop::<()>(K, .., ArrayOp::And); arop::<()>(K, .., ArrayOp::Or); arop::<()>(K, .., ArrayOp::Xor);
    arop_used(K, ..); arop_matching(K, .., 1); arlen(K); arcount(K); arnext(K);
    arinfo::<()>(K) => [.full()];

    vadd(K, "m", &[0.0]) => [.full_precision().attributes("{}").m(4).ef(1).cas()] [.binary()];
    vadd_reduced(K, "m", &[0.0], 1); vsim_around::<()>(K, "m"); vrem(K, "m"); vsetattr(K, "m", "{}");
    vsim::<Vec<()>>(K, &[0.0]) => [.count(1).epsilon(0.5).filter("1").filter_ef(1).ef(1).with_scores()]
        [.exact().no_thread().with_details::<(), ()>()];
    vgetattr::<()>(K, "m"); vismember(K, "m"); vrandmember::<()>(K); vrandmember_many::<()>(K, 1);
    vrandmember_repeating::<()>(K, 1); vcard(K); vdim(K); vinfo::<()>(K);
    vemb(K, "m") => [.stored::<()>()];
    vrange::<()>(K, ..) => [.count(1)];
    vlinks::<()>(K, "m") => [.with_scores()];
}

catalog_of_newer_types! { modules:
    bf_reserve(K, 0.1, 1) => [.expansion(1)] [.non_scaling()];
    bf_insert(K, 1) => [.capacity(1).error_rate(0.1).expansion(1)] [.no_create().non_scaling()];
    bf_add(K, 1); bf_madd(K, 1); bf_exists(K, 1); bf_mexists(K, 1); bf_card(K); bf_info(K);
    bf_scandump(K, 0); bf_loadchunk(K, 1, b"p");

    json_set(K, "$", 1) => [.nx().floats_as(FloatKind::Bf16)] [.xx().floats_as(FloatKind::F16)]
        [.floats_as(FloatKind::F32)] [.floats_as(FloatKind::F64)];
    json_mset(KS.map(|key| (key, "$", 1))); json_merge(K, "$", 1); json_mget::<()>(KS, "$");
    json_get::<()>(K, "$") => [.all()];
    json_del(K, "$"); json_clear(K, "$"); json_numincrby::<()>(K, "$", 1); json_toggle(K, "$");
    json_nummultby::<()>(K, "$", 1); json_numpowby::<()>(K, "$", 1); json_strappend(K, "$", "a");
    json_arrappend(K, "$", [1]); json_arrinsert(K, "$", 0, [1]); json_arrtrim(K, "$", 0, 1);
    json_arrpop::<()>(K, "$") => [.at(0).all()];
    json_arrindex(K, "$", 1) => [.from(0)];
    json_arrlen(K, "$"); json_strlen(K, "$"); json_objlen(K, "$"); json_objkeys(K, "$");
    json_type(K, "$"); json_memory(K, "$");
}

catalog! { classic:
    get::<()>(K); getdel::<()>(K); mget::<()>(KS); mset([(K, 1)]); msetnx([(K, 1)]); digest(K);
    set(K, 1) => [.nx().ttl(T)] [.xx().expire_at(AT)] [.if_eq(1).keep_ttl()] [.if_ne(1).get::<()>()]
        [.if_digest_eq("d")] [.if_digest_ne("d")];
    getex::<()>(K) => [.ttl(T)] [.expire_at(AT)] [.persist()];
    msetex([(K, 1), ("k2", 1)]) => [.nx().ttl(T)] [.xx().expire_at(AT)] [.keep_ttl()];
    delex(K) => [.if_eq(1)] [.if_ne(1)] [.if_digest_eq("d")] [.if_digest_ne("d")];
    append(K, 1); strlen(K); getrange::<()>(K, ..); setrange(K, 0, 1);
    incr(K); incrby(K, 1); incrbyfloat(K, 1.0); decr(K); decrby(K, 1);
    increx(K) => [.by(1).min(0).max(9).saturate().ttl(T)] [.by_float(1.0).expire_at(AT)]
        [.ttl_if_none(T)] [.expire_at_if_none(AT)] [.persist()];
    lcs::<()>(K, "k2"); lcs_len(K, "k2"); lcs_idx(K, "k2") => [.min_match_len(1)];

    del(KS); unlink(KS); exists(K); exists_count(KS); touch(KS); key_type(K); persist(K); ttl(K);
    expire(K, T) => [.nx()] [.xx()] [.gt()] [.lt()] [.xx_lt()];
    expireat(K, AT) => [.nx()] [.xx()] [.gt()] [.lt()];
    expiretime(K); keys::<()>("*"); randomkey::<()>(); rename(K, "k2"); renamenx(K, "k2");
    copy(K, "k2") => [.db(1).replace()];
    move_to_db(K, 1); dump(K); restore_with_ttl(K, "d", T); restore_until(K, "d", AT);
    restore(K, "d") => [.replace().idle_time(T)] [.frequency(1)];
    migrate("h", 1, 0, KS, T) => [.copy().replace().auth("p")] [.auth2("u", "p")];
    wait(1, T); waitaof(true, 1, T);
    object_encoding(K); object_freq(K); object_idletime(K); object_refcount(K);
    sort::<()>(K) => [.by("w").limit(0, 1).asc().alpha().get("#")] [.desc()];
    sort_ro::<()>(K) => [.by("w").limit(0, 1).asc().alpha().get("#")] [.desc()];
    sort_store(K, "k2");

    scan_page::<()>(0) => [.matching("*").count(1)];
    hscan_page::<()>(K, 0) => [.matching("*").count(1)];
    sscan_page::<()>(K, 0) => [.matching("*").count(1)];
    zscan_page::<()>(K, 0) => [.matching("*").count(1)];
    scan_type_page::<()>(KeyType::Set, 0); hscan_names_page::<()>(K, 0);

    publish("c", 1); spublish(K, 1); pubsub_channels::<()>("*"); pubsub_numsub::<()>("c");
    pubsub_numpat(); pubsub_shardchannels::<()>("*"); pubsub_shardnumsub::<()>(KS);

    hset(K, ("f", 1)); hsetnx(K, "f", 1); hget::<()>(K, "f"); hmget::<()>(K, "f"); hgetall::<()>(K);
    hsetex(K, ("f", 1)) => [.nx().ttl(T)] [.xx().expire_at(AT)] [.keep_ttl()];
    hgetex::<()>(K, "f") => [.ttl(T)] [.expire_at(AT)] [.persist()];
    hgetdel::<()>(K, "f"); hdel(K, "f"); hexists(K, "f"); hlen(K); hstrlen(K, "f"); hkeys::<()>(K);
    hvals::<()>(K); hincrby(K, "f", 1); hincrbyfloat(K, "f", 1.0); hrandfield::<()>(K);
    hrandfield_many::<Vec<()>>(K, 1) => [.with_values::<(), ()>()];
    hrandfield_repeating::<()>(K, 1); hpersist(K, "f"); httl(K, "f"); hexpiretime(K, "f");
    hexpire(K, "f", T) => [.nx()] [.xx()] [.gt()] [.lt()];
    hexpireat(K, "f", AT) => [.nx()] [.xx()] [.gt()] [.lt()];

    lpush(K, 1); rpush(K, 1); lpushx(K, 1); rpushx(K, 1); lpop::<()>(K); rpop::<()>(K);
    lpop_many::<()>(K, 1); rpop_many::<()>(K, 1); blpop::<(), ()>(KS, T); brpop::<(), ()>(KS, T);
    lmpop::<(), ()>(KS, End::Left) => [.count(1)];
    blmpop::<(), ()>(KS, End::Left, T) => [.count(1)];
    lmpop::<(), ()>(KS, End::Right); blmpop::<(), ()>(KS, End::Right, T);
    lmove::<()>(K, "k2", End::Left, End::Right); blmove::<()>(K, "k2", End::Left, End::Right, T);
    llen(K); lindex::<()>(K, 0); lrange::<()>(K, ..); ltrim(K, ..); lset(K, 0, 1); lrem(K, 1);
    linsert_before(K, 1, 2); linsert_after(K, 1, 2); lrem_from(K, 1, End::Right, 1);
    lpos(K, 1) => [.rank(1).max_len(1).count(1)];

    sadd(K, 1); srem(K, 1); scard(K); smembers::<()>(K); sismember(K, 1); smismember(K, 1);
    smove(K, "k2", 1); spop::<()>(K); spop_many::<()>(K, 1); srandmember::<()>(K);
    srandmember_many::<()>(K, 1); srandmember_repeating::<()>(K, 1); sinter::<()>(KS);
    sunion::<()>(KS); sdiff::<()>(KS); sinterstore(K, KS); sunionstore(K, KS); sdiffstore(K, KS);
    sintercard(KS) => [.limit(1)];

    zadd(K, [("m", 1)]) => [.nx().count_changed()] [.xx()] [.gt()] [.lt()] [.xx_gt()] [.xx_lt()];
    zadd_incr(K, "m", 1); zincrby(K, "m", 1); zrem(K, "m"); zcard(K); zcount(K, ..);
    zlexcount(K, ..); zscore(K, "m"); zmscore(K, "m");
    zrank(K, "m") => [.with_score()];
    zrevrank(K, "m") => [.with_score()];
    zrange::<Vec<()>>(K, ..) => [.rev().with_scores()];
    zrange_by_score::<Vec<()>>(K, ..) => [.rev().limit(0, 1).with_scores()];
    zrange_by_lex::<()>(K, ..) => [.rev().limit(0, 1)];
    zrangestore_by_score(K, "k2", ..) => [.rev().limit(0, 1)];
    zrangestore(K, "k2", ..); zrangestore_by_lex(K, "k2", ..);
    zremrangebyrank(K, ..); zremrangebyscore(K, ..); zremrangebylex(K, ..);
    zpopmin::<()>(K); zpopmax::<()>(K); zpopmin_many::<()>(K, 1); zpopmax_many::<()>(K, 1);
    bzpopmin::<(), ()>(KS, T); bzpopmax::<(), ()>(KS, T);
    zmpop_min::<(), ()>(KS) => [.count(1)];
    bzmpop_min::<(), ()>(KS, T) => [.count(1)];
    zmpop_max::<(), ()>(KS); bzmpop_max::<(), ()>(KS, T);
    zrandmember::<()>(K); zrandmember_repeating::<()>(K, 1); zdiffstore(K, KS);
    zrandmember_many::<Vec<()>>(K, 1) => [.with_scores()];
    zdiff::<Vec<()>>(KS) => [.with_scores()];
    zunion::<Vec<()>>(KS) => [.weights([1.0; 2]).sum().with_scores()] [.min()] [.max()] [.count_sets()];
    zinter::<Vec<()>>(KS) => [.weights([1.0; 2]).sum().with_scores()] [.min()] [.max()] [.count_sets()];
    zunionstore(K, KS) => [.weights([1.0; 2]).sum()] [.min()] [.max()] [.count_sets()];
    zinterstore(K, KS) => [.weights([1.0; 2]).sum()] [.min()] [.max()] [.count_sets()];
    zintercard(KS) => [.limit(1)];

    xadd(K, ("f", 1)) => [.if_exists().trim(Trim::max_len(1)).keep_pending().dedup("p", "m")]
        [.trim(Trim::min_id(ID).limit(1)).drop_pending().dedup_by_content("p")] [.only_acked()];
    xadd_with_id(K, ID, ("f", 1)); xadd_at(K, AT, ("f", 1)); xlen(K); xdel(K, ID);
    xrange::<()>(K, ..) => [.count(1)];
    xrevrange::<()>(K, ..) => [.count(1)];
    xread::<(), ()>([(K, StreamPosition::End), ("k2", ID.into())]) => [.count(1).block(T)];
    xread_last::<(), ()>(KS); xinfo_stream(K); xtrim(K, Trim::max_len(1));
    xdelex(K, ID) => [.keep_pending()] [.drop_pending()] [.only_acked()];
    xtrim(K, Trim::min_id(ID).limit(1)) => [.keep_pending()] [.drop_pending()] [.only_acked()];
    xsetid(K, ID) => [.entries_added(1).max_deleted_id(ID)];
    xcfgset(K) => [.dedup_window(T).dedup_capacity(1)];
    xinfo_stream_full::<()>(K) => [.count(1)];
    xgroup_create(K, "g", StreamPosition::End) => [.create_stream().entries_read(1)];
    xgroup_setid(K, "g", StreamPosition::End) => [.entries_read(1)];
    xgroup_destroy(K, "g"); xgroup_createconsumer(K, "g", "c"); xgroup_delconsumer(K, "g", "c");
    xreadgroup::<(), ()>(KS, "g", "c") => [.count(1).block(T).claim(T).no_ack()];
    xreadgroup_pending::<(), ()>([(K, ID)], "g", "c"); xack(K, "g", ID); xpending(K, "g");
    xackdel(K, "g", ID) => [.keep_pending()] [.drop_pending()] [.only_acked()];
    xnack(K, "g", Nack::Fail, ID) => [.deliveries(1).force()];
    xnack(K, "g", Nack::Silent, ID); xnack(K, "g", Nack::Fatal, ID);
    xpending_range(K, "g", .., 1) => [.min_idle(T)];
    xpending_of(K, "g", "c", .., 1); xinfo_groups(K); xinfo_consumers(K, "g");
    xclaim::<()>(K, "g", "c", T, ID) => [.idle(T).deliveries(1).force().last_id(ID).just_ids()]
        [.delivered_at(AT)];
    xautoclaim::<()>(K, "g", "c", T, ID) => [.count(1).just_ids()];

    setbit(K, 0, true); getbit(K, 0); bitfield_ro(K, [BYTE]);
    bitcount(K) => [.bytes(..)] [.bits(..)];
    bitpos(K, true) => [.bits(..)];
    bitop(BitOp::And, K, KS); bitop(BitOp::Or, K, KS); bitop(BitOp::Xor, K, KS);
    bitop(BitOp::Not, K, "k2"); bitop(BitOp::Diff, K, KS); bitop(BitOp::Diff1, K, KS);
    bitop(BitOp::AndOr, K, KS); bitop(BitOp::One, K, KS);
    bitfield(K) => [.get(BYTE).overflow(Overflow::Wrap).set(BYTE, 1)]
        [.overflow(Overflow::Saturate).overflow(Overflow::Fail).incrby(BYTE, 1)];
    pfadd(K, 1); pfcount(KS); pfmerge(K, KS);

    geoadd(K, [("m", HERE)]) => [.nx().count_changed()] [.xx()];
    geopos(K, "m"); geohash(K, "m"); geodist(K, "m", "n");
    geosearch::<Vec<()>>(K, HERE, Area::Radius(FAR)) => [.asc().count(1).with_details()]
        [.desc().count_any(1)];
    geosearchstore(K, "k2", HERE, Area::Radius(FAR)) => [.asc().count(1).store_distances()]
        [.desc().count_any(1)];
    geosearch_around::<()>(K, "m", Area::Box { width: FAR, height: FAR });
    geosearchstore_around(K, "k2", "m", Area::Box { width: FAR, height: FAR });

    eval::<()>(&SCRIPT, KS, 1); eval_ro::<()>(&SCRIPT, KS, 1); evalsha::<()>("s", (), 1);
    evalsha_ro::<()>("s", K, ()); script_load(&SCRIPT); script_exists("s"); script_kill();
    script_flush() => [.in_background()] [.in_foreground()];
    fcall::<()>("f", KS, 1); fcall_ro::<()>("f", KS, 1); function_delete("l"); function_dump();
    function_load("s") => [.replace()];
    function_flush() => [.in_background()] [.in_foreground()];
    function_list() => [.matching("*").with_code()];
    function_restore("d") => [.append()] [.replace()] [.flush()];
    function_stats(); function_kill();

    ping(); echo::<()>(1); client_id(); client_getname(); client_info(); client_unpause();
    client_list() => [.kind(ClientKind::Normal)] [.kind(ClientKind::PubSub)] [.ids(1)]
        [.kind(ClientKind::Primary)] [.kind(ClientKind::Replica)];
    client_kill() => [.id(1).kind(ClientKind::Replica).user("u").addr("a").local_addr("a")]
        [.kind(ClientKind::Primary).older_than(T).including_own()]
        [.kind(ClientKind::Normal)] [.kind(ClientKind::PubSub)];
    client_unblock(1) => [.with_error()];
    client_pause(T) => [.writes_only()];
    flushdb() => [.in_background()] [.in_foreground()];
    flushall() => [.in_background()] [.in_foreground()];
    info() => [.section("memory")];
    memory_usage(K) => [.samples(1)];
    bgsave() => [.schedule()];
    dbsize(); swapdb(0, 1); time(); save(); lastsave(); slowlog_get(1); slowlog_len();
    slowlog_reset(); config_get::<()>("*"); config_set(("name", 1)); config_resetstat();
    config_rewrite(); acl_whoami(); acl_users(); acl_setuser("u", "on"); acl_deluser("u");

    acl_getuser::<()>("u"); acl_list(); acl_dryrun("u", "ping"); acl_log::<()>(1); acl_log_reset();
    acl_load(); acl_save();
    acl_cat() => [.commands_in("c")];
    acl_genpass() => [.bits(8)];
    bgrewriteaof(); module_list(); module_load("p", 1); module_unload("m");
    module_loadex("p") => [.config("n", 1).args(1)];
    memory_stats::<()>(); memory_doctor(); memory_malloc_stats(); memory_purge(); latency_latest();
    latency_history("e"); latency_graph("e"); latency_doctor(); latency_histogram::<()>(());
    latency_reset(()); command_count(); command_info::<()>("get"); command_docs::<()>("get");
    command_getkeys::<()>("ping"); command_getkeysandflags::<()>("ping");
    command_list() => [.matching("*")] [.category("c")] [.module("m")];
    role(); replicaof("h", 1); replicaof_no_one(); failover_abort();
    failover() => [.to("h", 1)] [.force_to("h", 1).wait_at_most(T)];

    cluster_info(); cluster_nodes(); cluster_replicas("n"); cluster_shards::<()>(); cluster_myid();
    cluster_links::<()>(); cluster_myshardid(); cluster_count_failure_reports("n");
    cluster_keyslot("c"); cluster_countkeysinslot(1); cluster_getkeysinslot::<()>(1, 1);
    cluster_slot_stats::<()>(1..=2); cluster_forget("n"); cluster_replicate("n");
    cluster_slot_stats_by::<()>("key-count") => [.limit(1).asc()];
    cluster_meet("h", 1) => [.bus_port(2)];
    cluster_failover() => [.force()] [.takeover()];
    cluster_addslots([1]); cluster_addslotsrange([1..=2]); cluster_delslots([1]);
    cluster_delslotsrange([1..=2]); cluster_flushslots(); cluster_setslot(1, SlotState::Stable);
    cluster_setslot(1, SlotState::Importing("n")); cluster_setslot(1, SlotState::Migrating("n"));
    cluster_setslot(1, SlotState::Node("n")); cluster_migration_import([1..=2]);
    cluster_migration_status::<()>(); cluster_migration_cancel("t"); cluster_bumpepoch();
    cluster_set_config_epoch(1); cluster_saveconfig();
    cluster_reset() => [.hard()];
}
