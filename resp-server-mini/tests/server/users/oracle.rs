//! Rules from a seed, held to what real servers make of them.

use fastrand::Rng;
use resp_codec::Value;
use resp_server_mini::Compat;

use crate::command_table::table;
use crate::support::{Connection, beside_each_real_server, elements, is_of_modules, text};

const RULE_SETS: u64 = 40;
const WORDS: [&str; 6] = ["app:1", "app:2", "other", "news", "1", "2"];
const PATTERNS: &str = "~app:* %R~other %W~other %R~* %W~app:1 ~[12] %RW~news allkeys resetkeys \
    &news &app:* &app:1 allchannels resetchannels +select|1 +get|app:1 db=0 db=1,2 resetdbs alldbs";

/// Requests whose keys depend on their other arguments.
const SPECIAL: &str = "set other v get, set other v ifeq x, bitfield other get u8 0, \
    bitfield other set u8 0 1, delex other ifeq x, sort app:1 store other, sort other store app:1, \
    georadius app:1 1 1 1 m store other, georadiusbymember app:1 a 1 m storedist other, \
    xread streams app:1 other 0 0, xreadgroup group g c streams other 0, eval x 2 app:1 other, \
    zunionstore app:1 2 app:2 other, migrate h 1 '' 0 1 keys app:1 other, lmpop 2 app:1 other left, \
    msetex 2 app:1 v other v, psubscribe app:*, psubscribe app:1*, copy app:1 app:2 db 2, select 1";

fn pick<'a>(rng: &mut Rng, words: &[&'a str]) -> &'a str {
    words[rng.usize(..words.len())]
}

fn rules(rng: &mut Rng, categories: &[&str], commands: &[&str]) -> String {
    let patterns = Vec::from_iter(PATTERNS.split_whitespace());
    let start = pick(rng, &["+@all", "+@all", "-@all"]).to_owned();
    let more = (0..rng.usize(..8)).map(|_| match (rng.u8(..5), pick(rng, &["+", "-"])) {
        (0, sign) => format!(" {sign}{}", pick(rng, commands)),
        (1 | 2, sign) => format!(" {sign}@{}", pick(rng, categories)),
        _ => format!(" {}", pick(rng, &patterns)),
    });
    start + &String::from_iter(more)
}

/// A request for each command. Where a count of keys would stand it is right.
fn requests(rng: &mut Rng, table: &[(String, usize)]) -> Vec<String> {
    let mut request = |(name, arity): &(String, usize)| {
        let mut words = Vec::from_iter(name.split('|'));
        let counts = ["mpop", "tercard", "eval", "fcall", "zunion", "zinter", "zdiff", "msetex"];
        let is_counted = counts.iter().any(|part| name.contains(part));
        // Redis 7 checks no key of a `PFMERGE` that has no source, though it writes the first.
        while words.len() < *arity + usize::from(name == "pfmerge") {
            words.push(if is_counted { "1" } else { pick(rng, &WORDS) });
        }
        words.join(" ")
    };
    table.iter().map(&mut request).chain(SPECIAL.split(", ").map(String::from)).collect()
}

fn ask_all(connection: &mut Connection, requests: &[String]) -> Vec<Value> {
    connection.send(&requests.join("\r\n"));
    requests.iter().map(|_| connection.receive()).collect()
}

#[test]
fn dryrun_agrees_with_each_real_server_on_every_command_under_many_rules() {
    beside_each_real_server(|compat, ours, real| {
        if compat == Compat::Redis6_2 {
            return;
        }
        let arity = |row: &[Value]| row[1].as_integer().unwrap().unsigned_abs() as usize;
        let table = Vec::from_iter(table(real).into_iter().map(|(name, row)| (name, arity(&row))));
        let commands = Vec::from_iter(table.iter().map(|(name, _)| name.as_str()));
        let categories = real.ask("ACL CAT");
        let categories = Vec::from_iter(elements(&categories).iter().map(text));
        let (mut allowed, mut denied) = (0, 0);
        for seed in 0..RULE_SETS {
            let rng = &mut Rng::with_seed(seed);
            let mut setup = format!("ACL SETUSER app reset {}", rules(rng, &categories, &commands));
            if rng.u8(..3) == 0 {
                setup += &format!(" ({})", rules(rng, &categories, &commands));
            }
            let dry = requests(rng, &table).into_iter().map(|it| format!("ACL DRYRUN app {it}"));
            let requests =
                Vec::from_iter([setup.clone(), "ACL LIST".into()].into_iter().chain(dry));
            let replies = ask_all(ours, &requests).into_iter().zip(ask_all(real, &requests));
            for (request, (ours, theirs)) in requests.iter().zip(replies) {
                // A module spells its commands in upper case.
                let [shown, wanted] = [&ours, &theirs].map(|it| it.to_string().to_lowercase());
                assert_eq!(shown, wanted, "{request}, after {setup}");
                *(if ours == Value::simple("OK") { &mut allowed } else { &mut denied }) += 1;
            }
        }
        assert!(allowed > 2000 && denied > 2000, "{allowed} allowed, {denied} denied");
    });
}

#[test]
fn each_category_has_the_commands_that_it_has_in_the_real_server() {
    beside_each_real_server(|_, ours, real| {
        let categories = real.ask("ACL CAT");
        let own = ours.ask("ACL CAT");
        assert!(
            elements(&own).iter().filter(|it| !is_of_modules(text(it))).eq(elements(&categories))
        );
        for category in elements(&categories).iter().map(text) {
            let [ours, theirs] = [&mut *ours, &mut *real].map(|connection| {
                let listed = connection.ask(&format!("ACL CAT {category}"));
                let mut names =
                    Vec::from_iter(elements(&listed).iter().map(|it| text(it).to_owned()));
                names.retain(|name| {
                    !["mini", "post", "host:", "quit"].iter().any(|it| name.starts_with(it))
                        && !is_of_modules(name)
                });
                names.sort();
                names
            });
            assert_eq!(ours, theirs, "{category}");
        }
    });
}
