//! Users and their rights.

use crate::declare::{Maybe, Reply};
use crate::request::integer::Count;
use crate::types::Integer;
use crate::{Args, Result, commands};

commands! {
    /// Gets the name of the user that the client is logged in as.
    read fn acl_whoami() -> String { "ACL", "WHOAMI" }

    /// Gets the names of all users.
    read fn acl_users() -> Vec<String> { "ACL", "USERS" }

    /// Creates or changes a user, by rules such as `on`, `>password`, `~*` and `+@all`.
    write(not_in_cluster)
    fn acl_setuser(name: &str, rules: impl Args) -> () { "ACL", "SETUSER", name, rules }

    /// Deletes users and closes their connections, and counts those that existed.
    write(not_in_cluster) fn acl_deluser(names: impl Args) -> u64 { "ACL", "DELUSER", names }

    /// Gets a user's flags and rules, as a map or a struct. Ask for an `Option` if there may be none.
    read fn acl_getuser<T>(name: &str) -> T { "ACL", "GETUSER", name }

    /// Gets each user as a line of rules.
    read fn acl_list() -> Vec<String> { "ACL", "LIST" }

    /// Gets the names of the categories of commands.
    read fn acl_cat() -> Vec<String> { "ACL", "CAT" } => AclCat {
        one Category {
            /// Gets the commands in this one instead.
            fn commands_in(category: &str) { category }
        }
    }

    /// Gets the reason why a user may not run a command, or `None` if they may. Redis 7.0.
    read(since(7, 0)) fn acl_dryrun(user: &str, command: impl Args) -> Option<String> as unless_ok {
        "ACL", "DRYRUN", user, command
    }

    /// Gets a random password of 256 bits, in hexadecimal.
    read fn acl_genpass() -> String { "ACL", "GENPASS" } => AclGenPass {
        one Strength {
            /// Of so many bits.
            fn bits(bits: impl Maybe<u16>) if bits { bits }
        }
    }

    // `raw` knows the next two by one name, so they have the same properties.

    /// Gets at most `count` of the latest refusals, the newest first, as a list of maps or structs.
    write fn acl_log<T>(count: impl Integer) -> T { "ACL", "LOG", Count(count) }

    /// Forgets the refusals.
    write fn acl_log_reset() -> () { "ACL", "LOG", "RESET" }

    /// Replaces the users with those in the server's ACL file.
    write(not_in_cluster) fn acl_load() -> () { "ACL", "LOAD" }

    /// Writes the users to the server's ACL file.
    write(not_in_cluster) fn acl_save() -> () { "ACL", "SAVE" }
}

#[inline]
fn unless_ok(reply: Reply<'_>) -> Result<Option<String>> {
    Ok(Some(reply.parse()?).filter(|text| text != "OK"))
}
