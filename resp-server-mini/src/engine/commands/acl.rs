//! `AUTH`, and the `ACL` subcommands about users.

use std::path::PathBuf;

use super::client_list::kill_where;
use super::prelude::*;
use crate::acl::{BadRule, DEFAULT_USER, Selector, User, user_name};
use crate::commands::Reply;
use crate::engine::Engine;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("acl|setuser", setuser),
    Command::new("acl|deluser", deluser),
    Command::new("acl|getuser", getuser),
    Command::new("acl|list", |control, _| {
        control.reply.list(control.engine.config.users.lines(control.reply.compat))
    }),
    Command::new("acl|users", |control, _| {
        control.reply.list(control.engine.config.users.by_name.keys().map(String::as_str))
    }),
    Command::new("acl|whoami", |control, _| {
        control.reply.send(control.engine.sessions.clients[control.caller].login.user.as_str())
    }),
    Command::new("acl|cat", cat),
    Command::new("acl|genpass", genpass),
    Command::new("acl|load", load),
    Command::new("acl|save", save),
];

pub(super) fn auth(control: &mut Control, args: Args) -> Outcome {
    let (name, password) = match *args.rest() {
        [_] if control.engine.config.users.default_user().takes_any_password => {
            return Err(Error::new(
                "ERR AUTH <password> called without any password configured for the default user. \
                 Are you sure your configuration is correct?",
            ));
        }
        [password] => (DEFAULT_USER.as_bytes(), password),
        [name, password] => (name, password),
        _ => return Err(Error::SYNTAX),
    };
    control.engine.log_in(control.caller, name, password)?;
    control.reply.ok()
}

/// Applies all the rules or none.
fn setuser(control: &mut Control, mut args: Args) -> Outcome {
    let name = user_name(args.next()?).map_err(|cause| format!("ERR {cause}"))?;
    let (dialect, users) = (control.engine.config.dialect(), &mut control.engine.config.users);
    let user = users.by_name.get(name).cloned().unwrap_or_else(|| User::new(dialect));
    let user =
        user.with_rules(args.rest(), dialect).map_err(|BadRule { rule, cause, .. }| {
            if cause == BadRule::UNMATCHED {
                return Error::quoting(&format!("ERR {cause} starting at '"), &rule, "'.");
            }
            Error::quoting("ERR Error in ACL SETUSER modifier '", &rule, &format!("': {cause}"))
        })?;
    users.by_name.insert(name.into(), user);
    enforce(control);
    control.reply.ok()
}

fn deluser(control: &mut Control, names: Args) -> Outcome {
    if names.rest().contains(&DEFAULT_USER.as_bytes()) {
        return Err(Error::new("ERR The 'default' user cannot be removed"));
    }
    let users = &mut control.engine.config.users.by_name;
    let removed =
        names.rest().iter().filter_map(|name| users.remove(user_name(name).ok()?)).count();
    enforce(control);
    control.reply.send(removed)
}

fn enforce(control: &mut Control) {
    let users = control.engine.config.users.clone();
    kill_where(control, |client| !client.is_unfaulted && Engine::has_lost_its_user(&users, client));
    control.engine.review_logins();
}

fn getuser(control: &mut Control, mut args: Args) -> Outcome {
    let (reply, users) = (&mut *control.reply, &control.engine.config.users);
    let Some((_, user)) = users.named(args.next()?) else { return reply.null() };
    let (own, has_selectors) = (&user.selectors[0], reply.compat.has(feature::ACL_SELECTORS));
    let mut flags = user.flags(reply.compat);
    if !has_selectors {
        let unlimited = ["allkeys", "allchannels", "allcommands"].into_iter().zip(own.unlimited());
        flags.splice(1..1, unlimited.filter_map(|(flag, holds)| holds.then_some(flag)));
    }
    reply.map(2 + usize::from(has_selectors) + selector_fields(reply));
    reply.put("flags");
    reply.set(flags.len());
    flags.into_iter().for_each(|flag| reply.put(flag));
    reply.put("passwords");
    reply.list(user.password_hashes.iter().map(String::as_str))?;
    put_selector(reply, own);
    if has_selectors {
        reply.put("selectors");
        reply.array(user.selectors.len() - 1);
        for selector in &user.selectors[1..] {
            reply.map(selector_fields(reply));
            put_selector(reply, selector);
        }
    }
    Ok(())
}

fn selector_fields(reply: &Reply) -> usize {
    3 + usize::from(reply.compat.has(feature::ACL_DATABASES))
}

fn put_selector(reply: &mut Reply, selector: &Selector) {
    reply.field("commands", selector.command_rules().join(&b' '));
    for (name, rules) in [("keys", selector.key_rules()), ("channels", selector.channel_rules())] {
        reply.put(name);
        match reply.compat.has(feature::ACL_SELECTORS) {
            true => reply.put(rules.join(&b' ')),
            // Redis 6.2 lists the patterns, without their signs.
            false => reply.put_all(rules.iter().map(|rule| &rule[1..])),
        }
    }
    if reply.compat.has(feature::ACL_DATABASES) {
        reply.field("databases", selector.database_rule());
    }
}

fn cat(control: &mut Control, args: Args) -> Outcome {
    let compat = control.reply.compat;
    let category = match args.rest() {
        [] => return control.reply.list(Categories::of(compat).names()),
        [name] => Categories::named_in(compat, name)
            .ok_or_else(|| Error::quoting("ERR Unknown category '", name, "'"))?,
        _ => return Err(control.bad_subcommand()),
    };
    let commands = control.engine.config.commands().unrenamed().with_lacking().all();
    let listed = commands.filter(|it| it.name_len() == 1 || compat.has(feature::SUBCOMMANDS));
    let specs = listed.map(|command| &command.spec).filter(|it| it.categories.meets(category));
    control.reply.put_all(specs.map(|spec| spec.name));
    Ok(())
}

/// It is as hard to guess as the server's seed, and so fit for tests only.
fn genpass(control: &mut Control, args: Args) -> Outcome {
    let bits = match args.rest() {
        [] => 256,
        [bits] => bits.int()?,
        _ => return Err(control.bad_subcommand()),
    };
    if !(1..=4096).contains(&bits) {
        return Err(Error::new(
            "ERR ACL GENPASS argument must be the number of bits for the output password, a \
             positive number up to 4096",
        ));
    }
    let digits = (0..bits).step_by(4).map(|_| control.engine.rng.digit(16));
    control.reply.send(String::from_iter(digits))
}

fn path(engine: &Engine) -> Outcome<PathBuf> {
    engine.acl_path().ok_or(Error::new(
        "ERR This Redis instance is not configured to use an ACL file. Set `aclfile`, or keep \
         users in the configuration file with CONFIG REWRITE.",
    ))
}

fn load(control: &mut Control, _: Args) -> Outcome {
    path(control.engine)?;
    control.engine.load_users().map_err(|cause| format!("ERR {cause}. No user has changed."))?;
    if !control.has(feature::ACL_LOAD_KEEPS_CLIENTS) {
        kill_where(control, |client| client.login.user != DEFAULT_USER);
    }
    enforce(control);
    control.reply.ok()
}

fn save(control: &mut Control, _: Args) -> Outcome {
    let (engine, path) = (&*control.engine, path(control.engine)?);
    let lines = engine.config.users.lines(control.reply.compat);
    let bytes = Vec::from_iter(lines.flat_map(|line| line.into_iter().chain(*b"\n")));
    let saved = engine.disk().and_then(|disk| disk.replace(&path, &bytes));
    saved.map_err(|cause| format!("ERR There was an error trying to save the ACLs: {cause}"))?;
    control.reply.ok()
}
