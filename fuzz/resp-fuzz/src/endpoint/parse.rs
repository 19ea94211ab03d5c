//! Reading a [`Target`] from a URL. No error quotes the URL, which may hold a password.

use std::str::FromStr;

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use super::Target;
use crate::Error;
use crate::command::{Command, command};
use crate::transport::Address;

const DEFAULT_PORT: u16 = 6379;

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let (scheme, rest) = text.split_once("://").unwrap_or(("redis", text));
        let scheme = scheme.to_ascii_lowercase().replace("valkey", "redis").replace('-', "+");
        match scheme.as_str() {
            "redis" | "redis+cluster" => over_tcp(rest, scheme.ends_with("cluster")),
            "rediss" | "rediss+cluster" => with_tls(over_tcp(rest, scheme.ends_with("cluster"))?),
            #[cfg(unix)]
            "unix" | "redis+unix" => over_unix_socket(rest),
            _ => Err(bad("it must start with redis://, rediss://, unix:// or redis+cluster://")),
        }
    }
}

fn over_tcp(rest: &str, is_cluster: bool) -> Result<Target, Error> {
    // A URL has one host, so each of a cluster's is read as a URL of its own.
    let (login, hosts) = rest.split_at(rest.rfind('@').map_or(0, |at| at + 1));
    if hosts.contains(',') && !is_cluster {
        return Err(bad("several hosts need redis+cluster://"));
    }
    let urls = hosts.split(',').map(|host| parse(&format!("{login}{}", host.trim())));
    let urls = urls.collect::<Result<Vec<_>, _>>()?;
    let addresses = urls.iter().map(tcp_address).collect::<Result<Vec<_>, _>>()?;
    let mut target = Target::at(addresses[0].clone());
    target.cluster_seeds = if is_cluster { addresses } else { Vec::new() };
    target.login = self::login(&urls[0])?;
    Ok(target)
}

#[cfg(unix)]
fn over_unix_socket(rest: &str) -> Result<Target, Error> {
    let (login, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    if path.is_empty() || !(login.is_empty() || login.ends_with('@')) {
        return Err(bad("the socket needs its whole path, as in unix:///run/redis.sock"));
    }
    let url = parse(&format!("{login}localhost{path}"))?;
    let path = percent_decode_str(url.path()).decode_utf8();
    let path = path.map_err(|_| bad("the socket's path is not UTF-8"))?;
    let mut target = Target::at(Address::Unix(path.as_ref().into()));
    target.login = self::login(&url)?;
    Ok(target)
}

#[cfg(feature = "tls")]
fn with_tls(target: Target) -> Result<Target, Error> {
    Ok(Target { tls: Some(super::tls::Tls::default()), ..target })
}

#[cfg(not(feature = "tls"))]
fn with_tls(_: Target) -> Result<Target, Error> {
    Err(bad("rediss:// needs resp-fuzz built with `--features tls`"))
}

fn parse(without_scheme: &str) -> Result<Url, Error> {
    let url = Url::parse(&format!("redis://{without_scheme}"));
    let url = url.map_err(|error| bad(&error.to_string()))?;
    if url.query().is_some() || url.fragment().is_some_and(|fragment| !fragment.is_empty()) {
        return Err(bad("it takes no options, and `?` or `#` in a password is percent-encoded"));
    }
    Ok(url)
}

fn tcp_address(url: &Url) -> Result<Address, Error> {
    if !matches!(url.path(), "" | "/" | "/0") {
        return Err(bad("it takes no database, since a run uses every database"));
    }
    let host = match url.host().ok_or_else(|| bad("it has no host"))? {
        Host::Ipv6(address) => address.to_string(),
        host => host.to_string(),
    };
    if host.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(bad("a port needs a host before it, as in 127.0.0.1:6379"));
    }
    Ok(Address::Tcp { host, port: url.port().unwrap_or(DEFAULT_PORT) })
}

fn login(url: &Url) -> Result<Option<Command>, Error> {
    let decode = |part| percent_decode_str(part).collect::<Vec<u8>>();
    Ok(match (url.username(), url.password()) {
        ("", None) => None,
        (_, None) => return Err(bad("it has a user but no password")),
        ("", Some(password)) => Some(command!("AUTH", decode(password))),
        (user, Some(password)) => Some(command!("AUTH", decode(user), decode(password))),
    })
}

fn bad(reason: &str) -> Error {
    Error::Url { reason: reason.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_its_addresses_and_its_login() {
        for (url, address, seeds, login) in [
            ("cache:7000", "cache:7000", 0, ""),
            ("VALKEY://ada:a,%40@[::1]/0", "[::1]:6379", 0, "AUTH ada a,@"),
            ("redis+cluster://:x,y@a:1, b:2/", "a:1", 2, "AUTH x,y"),
            #[cfg(unix)]
            ("unix:///run/a@b%20c.sock", "/run/a@b c.sock", 0, ""),
            #[cfg(unix)]
            ("redis+unix://:x@/run/r.sock", "/run/r.sock", 0, "AUTH x"),
        ] {
            let target: Target = url.parse().unwrap();
            let read = target.login.clone().unwrap_or_default().to_string();
            assert_eq!((&*target.to_string(), target.cluster_seeds.len()), (address, seeds));
            assert_eq!(read, login);
        }
    }

    #[test]
    fn a_bad_url_is_explained_and_never_quoted() {
        for (url, rule) in [
            ("redis+sentinel://secret/main", "must start with"),
            ("redis://a,secret", "several hosts"),
            ("redis+cluster://a,,secret", "no host"),
            ("redis://:secret@a/3", "no database"),
            ("redis://a?password=secret", "no options"),
            #[cfg(unix)]
            ("unix://secret.sock", "whole path"),
        ] {
            let error = url.parse::<Target>().unwrap_err().to_string();
            assert!(error.contains(rule) && !error.contains("secret"), "{url}: {error}");
        }
    }
}
