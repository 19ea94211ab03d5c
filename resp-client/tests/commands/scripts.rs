use resp_client::{Client, Script, cmd};
use resp_server_mini::Server;

use crate::support::everywhere;

static ADD: Script = Script::new("return redis.call('INCRBY', KEYS[1], ARGV[1])");
static GET: Script = Script::new("return redis.call('GET', KEYS[1])");
const LIBRARY: &str = "#!lua name=sums
redis.register_function{
    function_name = 'add', flags = {'no-writes'},
    callback = function(keys, args) return redis.call('GET', keys[1]) + args[1] end,
}";

#[test]
fn a_script_loads_itself_and_then_goes_by_hash() {
    everywhere(async |redis, target| {
        redis.script_flush().in_foreground().await?;
        let unknown = redis.evalsha::<i64>(ADD.sha1(), "n", 1).await.unwrap_err();
        assert_eq!(unknown.code(), Some("NOSCRIPT"));
        assert_eq!(redis.eval::<i64>(&ADD, "n", 2).await?, 2);
        assert_eq!(redis.script_exists([ADD.sha1(), GET.sha1()]).await?, [true, false]);
        assert_eq!(redis.evalsha::<i64>(ADD.sha1(), "n", 1).await?, 3);
        if target.since(7, 0) {
            assert_eq!(redis.eval_ro::<i64>(&GET, "n", ()).await?, 3);
            assert_eq!(redis.evalsha_ro::<i64>(GET.sha1(), "n", ()).await?, 3);
            redis.script_flush().in_background().await?;
            assert!(redis.eval_ro::<i64>(&ADD, "n", 1).await.is_err());
        }
        let made = Script::from(format!("return {}", 7));
        assert_eq!(redis.script_load(&made).await?, made.sha1());
        assert_eq!(redis.eval::<i64>(&made, (), ()).await?, 7);
        assert_eq!(redis.script_kill().await.unwrap_err().code(), Some("NOTBUSY"));
        Ok(())
    });
}

#[test]
fn unknown_scripts_in_a_batch_run_once_and_in_order() {
    everywhere(async |redis, _| {
        let add = |amount| cmd::eval::<i64>(&ADD, "n", amount);
        let batch = || (cmd::set("n", 0), add(1), cmd::incr("n"), add(5), cmd::eval(&GET, "n", ()));
        redis.script_flush().await?;
        assert_eq!(redis.pipeline(batch()).await?, ((), 1, 2, 7, 7));
        redis.script_flush().await?;
        assert_eq!(redis.transaction(batch()).await?, ((), 1, 2, 7, 7));
        redis.script_flush().await?;
        let watched = redis.watch("n", async |tx| {
            let n: i64 = tx.eval(&GET, "n", ()).await?;
            tx.exec([add(n)]).await
        });
        assert_eq!(watched.await?, [14]);
        Ok(())
    });
}

#[test]
fn a_failing_script_gives_its_own_error_and_is_not_run_again() {
    static BROKEN: Script = Script::new("return (");
    static MIMIC: Script =
        Script::new("redis.call('INCR', KEYS[1]) return redis.error_reply('NOSCRIPT of my own')");
    everywhere(async |redis, _| {
        let broken = || cmd::eval::<()>(&BROKEN, (), ());
        for error in [redis.run(broken()).await.err(), redis.pipeline([broken()]).await.err()] {
            assert!(error.unwrap().to_string().contains("compiling"));
        }
        redis.script_load(&MIMIC).await?;
        assert!(redis.eval::<()>(&MIMIC, "n", ()).await.is_err());
        assert_eq!(redis.get::<i64>("n").await?, 1);
        Ok(())
    });
}

#[tokio::test]
async fn a_source_is_sent_once_where_it_is_needed() {
    let server = Server::start().unwrap();
    let redis = Client::connect(server.url()).await.unwrap();
    let calls = || (0..50).map(|_| cmd::eval::<i64>(&ADD, "n", 1));
    for call in calls() {
        redis.run(call).await.unwrap();
    }
    redis.pipeline(calls()).await.unwrap();
    redis.transaction(calls()).await.unwrap();
    let stats = redis.info().section("commandstats").await.unwrap();
    assert!(stats.get("cmdstat_eval").unwrap().starts_with("calls=3,"));
}

#[test]
fn functions_are_loaded_called_listed_and_restored() {
    everywhere(async |redis, target| {
        if !target.since(7, 0) {
            return Ok(());
        }
        redis.function_flush().await?;
        assert_eq!(redis.function_load(LIBRARY).await?, "sums");
        assert_eq!(redis.function_load(LIBRARY).replace().await?, "sums");
        redis.set("n", 1).await?;
        assert_eq!(redis.fcall::<i64>("add", "n", 2).await?, 3);
        assert_eq!(redis.fcall_ro::<i64>("add", "n", 3).await?, 4);
        let library = &redis.function_list().matching("s*").with_code().await?[0];
        assert_eq!((&*library.name, library.code.as_deref()), ("sums", Some(LIBRARY)));
        assert_eq!(library.functions[0].flags, ["no-writes"]);
        let stats = redis.function_stats().await?;
        assert_eq!((stats.libraries, stats.functions, stats.running), (1, 1, None));
        assert_eq!(redis.function_kill().await.unwrap_err().code(), Some("NOTBUSY"));

        let dump = redis.function_dump().await?;
        assert!(redis.function_restore(&dump).append().await.is_err());
        redis.function_restore(&dump).replace().await?;
        redis.function_restore(&dump).flush().await?;
        redis.function_delete("sums").await?;
        assert_eq!(redis.function_list().await?, []);
        Ok(())
    });
}

#[test]
fn the_false_of_lua_is_false() {
    everywhere(async |redis, target| {
        let (no, mixed) = (Script::new("return false"), Script::new("return {true, false, 7}"));
        assert!(!redis.eval::<bool>(&no, (), ()).await?);
        assert!(!redis.evalsha::<bool>(no.sha1(), (), ()).await?);
        assert!(!redis.raw::<bool>("EVAL").arg((no.source(), 0)).await?);
        assert_eq!(redis.transaction([cmd::eval::<bool>(&no, (), ())]).await?, [false]);
        assert_eq!(redis.eval::<Option<bool>>(&no, (), ()).await?, None);
        assert_eq!(redis.eval::<(bool, bool, u8)>(&mixed, (), ()).await?, (true, false, 7));
        let many = Script::new("local t = {} for i = 1, 1000 do t[i] = i == 1 end return t");
        let many: Vec<bool> = redis.eval(&many, (), ()).await?;
        assert_eq!((many.len(), many.iter().filter(|&&it| it).count()), (1000, 1));
        if target.since(7, 0) {
            let source =
                "#!lua name=truth\nredis.register_function('no', function() return false end)";
            redis.function_load(source).replace().await?;
            assert!(!redis.fcall::<bool>("no", (), ()).await?);
        }
        // A missing key is not `false`.
        assert!(redis.get::<bool>("missing").await.is_err());
        Ok(())
    });
}
