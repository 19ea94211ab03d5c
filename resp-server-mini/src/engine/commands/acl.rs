//! `AUTH`, and the `ACL` subcommands about users.

use super::client_list::kill_where;
use super::prelude::*;
use crate::config::{DEFAULT_USER, User, user_name};
use crate::engine::Engine;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("acl|setuser", -3, ADMIN | ANYTIME, setuser),
    Command::new("acl|deluser", -3, ADMIN | ANYTIME, deluser),
    Command::new("acl|getuser", 3, ADMIN | ANYTIME, getuser),
    Command::new("acl|list", 2, ADMIN | ANYTIME, list),
    Command::new("acl|users", 2, ADMIN | ANYTIME, |control, _| {
        control.reply.list(control.engine.config.users.by_name.keys().map(String::as_str))
    }),
    Command::new("acl|whoami", 2, ANYTIME, |control, _| {
        control.reply.send(control.engine.sessions.clients[control.caller].login.user.as_str())
    }),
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
    let config = &mut control.engine.config;
    // Redis 6.2 gives a new user every channel.
    let new = User { has_channels: !config.encodings.compat.is_modern(), ..User::default() };
    let mut user = config.users.by_name.get(name).cloned().unwrap_or(new);
    for rule in args.rest() {
        user.apply(rule).map_err(|cause| {
            Error::quoting("ERR Error in ACL SETUSER modifier '", rule, &format!("': {cause}"))
        })?;
    }
    config.users.by_name.insert(name.into(), user);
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
    kill_where(control, |client| Engine::has_lost_its_user(&users, client));
    control.engine.review_logins();
}

fn flags(user: &User) -> Vec<&'static str> {
    let state = if user.is_on { "on" } else { "off" };
    let flags =
        [Some(state), user.takes_any_password.then_some("nopass"), Some("sanitize-payload")];
    flags.into_iter().flatten().collect()
}

fn commands(user: &User) -> &'static str {
    if user.has_commands { "+@all" } else { "-@all" }
}

fn getuser(control: &mut Control, mut args: Args) -> Outcome {
    let reply = &mut *control.reply;
    let Some((_, user)) = control.engine.config.users.named(args.next()?) else {
        return reply.null();
    };
    reply.map(6);
    reply.put("flags");
    reply.set(flags(user).len());
    flags(user).into_iter().for_each(|flag| reply.put(flag));
    reply.put("passwords");
    reply.list(user.password_hashes.iter().map(String::as_str))?;
    reply.field("commands", commands(user));
    reply.field("keys", if user.has_keys { "~*" } else { "" });
    reply.field("channels", if user.has_channels { "&*" } else { "" });
    reply.put("selectors");
    reply.array(0);
    Ok(())
}

fn list(control: &mut Control, _: Args) -> Outcome {
    control.reply.list(control.engine.config.users.by_name.iter().map(|(name, user)| {
        let hashes: String = user.password_hashes.iter().map(|hash| format!(" #{hash}")).collect();
        let keys = if user.has_keys { " ~*" } else { "" };
        let channels = if user.has_channels { "&*" } else { "resetchannels" };
        format!("user {name} {}{hashes}{keys} {channels} {}", flags(user).join(" "), commands(user))
    }))
}
