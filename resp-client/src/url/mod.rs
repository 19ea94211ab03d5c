//! Reading a URL into a target and settings.
//!
//! A general URL parser would end a password at `#` or `/` and take part of it for the host. Here
//! the last `@` ends it. No error quotes more of the URL than a parameter's name, since any other
//! part of a mistyped one may be secret.

mod query;

use std::net::Ipv6Addr;
use std::time::Duration;

use percent_encoding::percent_decode_str;

use crate::address::{Address, Target};
use crate::error::{Error, Result};
use crate::settings::{Credentials, Login, Settings};

const DEFAULT_HOST: &str = "localhost";
const DEFAULT_PORT: u16 = 6379;
const SENTINEL_PORT: u16 = 26379;
/// Callers learn of a failover no sooner than their next attempt.
const FAILOVER_BACKOFF: Duration = Duration::from_millis(200);

/// The logins as the URL's parts give them. An empty user is none.
#[derive(Default)]
struct Logins {
    user: Vec<u8>,
    password: Option<Vec<u8>>,
    sentinel_user: Vec<u8>,
    sentinel_password: Option<Vec<u8>>,
}

pub(crate) fn parse(url: &str, settings: &mut Settings) -> Result<Target> {
    let url = url.trim().trim_matches(['"', '\'']);
    let (scheme, rest) = url.split_once(':').unwrap_or_default();
    let scheme = scheme.to_ascii_lowercase();
    let unix = matches!(&*scheme, "unix" | "redis+unix" | "valkey+unix");
    let (scheme, engine) = match scheme.split_once(['+', '-']) {
        Some((scheme, engine @ ("cluster" | "sentinel"))) => (scheme, engine),
        _ => (&*scheme, ""),
    };
    let rest = match (scheme, rest.strip_prefix("//")) {
        (_, authority) if unix => authority.unwrap_or(rest),
        ("redis" | "valkey", Some(rest)) => rest,
        ("rediss" | "valkeys", Some(rest)) => require_tls(settings).map(|()| rest)?,
        _ => {
            return Err(bad(
                "it must start with redis://, rediss://, unix://, redis+cluster:// or redis+sentinel://",
            ));
        }
    };

    let has_login = !(unix && rest.starts_with('/'));
    let (login, rest) = rest.rsplit_once('@').filter(|_| has_login).unwrap_or(("", rest));
    if login.contains('?') {
        return Err(bad("percent-encode `?` in a password as %3F, and `@` in a parameter as %40"));
    }
    let (user, password) = login.split_once(':').map_or((login, None), |(u, p)| (u, Some(p)));
    let mut logins =
        Logins { user: decode(user), password: password.map(decode), ..Logins::default() };

    // Any other `#` in a parameter or a socket's path is a part of it.
    if rest.ends_with("#insecure") {
        return Err(query::always_verified("#insecure"));
    }
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    let target =
        if unix { Target::Server(socket_path(place)?) } else { target(engine, place, settings)? };
    query::read(query, matches!(scheme, "rediss" | "valkeys"), &mut logins, settings)?;
    if !logins.sentinel_user.is_empty() && logins.sentinel_password.is_none() {
        return Err(bad("sentinel_user needs sentinel_password"));
    }
    settings.login = self::login(logins.user, logins.password);
    settings.sentinel_login = self::login(logins.sentinel_user, logins.sentinel_password);
    Ok(target)
}

fn login(user: Vec<u8>, password: Option<Vec<u8>>) -> Login {
    match (user.is_empty(), password) {
        (true, None) => Login::None,
        (true, Some(password)) if password.is_empty() => Login::None,
        // redis-cli takes this for a password, but would then run as another user than was named.
        (false, None) => Login::Fixed(Credentials::user_only(user)),
        (true, Some(password)) => Login::Fixed(Credentials::password(password)),
        (false, Some(password)) => Login::Fixed(Credentials::new(user, password)),
    }
}

fn target(engine: &str, place: &str, settings: &mut Settings) -> Result<Target> {
    let place = place.strip_suffix('#').unwrap_or(place);
    if place.contains('#') {
        return Err(bad("the part behind `#` has no meaning here"));
    }
    let (hosts, path) = place.split_once('/').unwrap_or((place, ""));
    let mut path = path.trim_end_matches('/');
    let list = |port| hosts.split(',').map(|it| host(it.trim(), port)).collect::<Result<_>>();
    let target = match engine {
        "cluster" => Target::Cluster(list(DEFAULT_PORT)?),
        "sentinel" => {
            let service;
            (service, path) = path.split_once('/').unwrap_or((path, ""));
            if service.is_empty() {
                return Err(bad("the service's name must follow the sentinels, as in /mymaster"));
            }
            Target::Sentinel(list(SENTINEL_PORT)?, text(service)?)
        }
        _ if hosts.contains(',') => {
            return Err(bad("several hosts need redis+cluster:// or redis+sentinel://"));
        }
        _ if hosts.is_empty() || (hosts.starts_with(':') && hosts.matches(':').count() == 1) => {
            Target::Server(host(&format!("{DEFAULT_HOST}{hosts}"), DEFAULT_PORT)?)
        }
        _ => Target::Server(host(hosts, DEFAULT_PORT)?),
    };
    if !engine.is_empty() {
        settings.max_backoff = FAILOVER_BACKOFF;
    }
    if !path.is_empty() {
        settings.database = database(path)?;
    }
    Ok(target)
}

fn host(authority: &str, default_port: u16) -> Result<Address> {
    let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok()),
        None => (authority, Some(default_port)),
    };
    let is_name = |c: char| c.is_alphanumeric() || matches!(c, '.' | '-' | '_');
    let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) if address.parse::<Ipv6Addr>().is_ok() => address,
        None if !host.is_empty() && host.chars().all(is_name) => host,
        _ => return Err(bad("the host must be a name, an IPv4 address or [an IPv6 address]")),
    };
    let port = port.ok_or_else(|| bad("the port must be a number up to 65535"))?;
    Ok(Address::Tcp { host: host.into(), port })
}

fn socket_path(path: &str) -> Result<Address> {
    if path.is_empty() {
        return Err(bad("the socket's path is missing"));
    }
    Ok(Address::Unix(text(path)?.into()))
}

fn database(number: &str) -> Result<u32> {
    number.parse().map_err(|_| bad("the database must be a number"))
}

#[cfg(any(feature = "tls", feature = "rustls"))]
fn require_tls(settings: &mut Settings) -> Result<()> {
    settings.tls = Some(crate::Tls::new());
    Ok(())
}

#[cfg(not(any(feature = "tls", feature = "rustls")))]
fn require_tls(_: &mut Settings) -> Result<()> {
    Err(Error::config("rediss:// needs the feature `tls` or `rustls` of resp-client"))
}

fn decode(part: &str) -> Vec<u8> {
    percent_decode_str(part).collect()
}

fn text(part: &str) -> Result<String> {
    String::from_utf8(decode(part)).map_err(|_| bad("a name or path is not UTF-8"))
}

fn bad(rule: &str) -> Error {
    Error::config(format_args!("invalid URL: {rule}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::IpVersion;

    fn read(url: &str) -> Result<(String, u32, Option<Credentials>)> {
        let mut settings = Settings::default();
        let list = |all: Vec<Address>| Vec::from_iter(all.iter().map(Address::to_string)).join(" ");
        let address = match parse(url, &mut settings)? {
            Target::Server(address) => address.to_string(),
            Target::Cluster(nodes) => format!("cluster {}", list(nodes)),
            Target::Sentinel(sentinels, service) => format!("{service} by {}", list(sentinels)),
        };
        let login = if let Login::Fixed(login) = settings.login { Some(login) } else { None };
        Ok((address, settings.database, login))
    }

    #[test]
    fn urls_are_read_as_other_clients_write_them() {
        let password = |text| Some(Credentials::password(text));
        let user = |name, text| Some(Credentials::new(name, text));
        for (url, address, database, login) in [
            ("redis://cache", "cache:6379", 0, None),
            (" \"REDIS://cache:7000/3/\"\r\n", "cache:7000", 3, None),
            ("valkey://[::1]/", "[::1]:6379", 0, None),
            ("redis://[::1]:7000?db=2", "[::1]:7000", 2, None),
            ("redis://:@cache", "cache:6379", 0, None),
            ("redis://ada@cache", "cache:6379", 0, user("ada", "")),
            ("redis://cache?user=ada", "cache:6379", 0, user("ada", "")),
            ("redis://", "localhost:6379", 0, None),
            ("redis://:x@:7000/2", "localhost:7000", 2, password("x")),
            ("redis:///?database=2&family=0", "localhost:6379", 2, None),
            ("redis://cache/1#", "cache:6379", 1, None),
            ("redis://cache?password=a#b", "cache:6379", 0, password("a#b")),
            ("redis://:a%23%2F%40@cache", "cache:6379", 0, password("a#/@")),
            ("redis://ada:a#/@:%@cache/1", "cache:6379", 1, user("ada", "a#/@:%")),
            ("unix:///run/a@b.sock?db=1&user=ada&pass=x", "/run/a@b.sock", 1, user("ada", "x")),
            ("redis+unix://:x@/run/r.sock", "/run/r.sock", 0, password("x")),
            ("redis+cluster://:x@a, [::1]:7001", "cluster a:6379 [::1]:7001", 0, password("x")),
            ("Valkey-Cluster://a/", "cluster a:6379", 0, None),
            ("redis+sentinel://a,b:1/main/2", "main by a:26379 b:1", 2, None),
            ("redis-sentinel://:x@a/7?sentinel_password=y", "7 by a:26379", 0, password("x")),
            ("unix:/run/r.sock", "/run/r.sock", 0, None),
        ] {
            assert_eq!(read(url).unwrap(), (address.to_owned(), database, login), "{url}");
        }
    }

    #[test]
    fn parameters_of_other_clients_become_settings() {
        let settings = |url: &str| {
            let mut settings = Settings::default();
            parse(url, &mut settings).map(|_| settings).unwrap()
        };
        for (query, timeout, connect_timeout) in [
            ("timeout=2s&connect_timeout=500ms", 2000, 500),
            ("socket_timeout=1.5&socket_connect_timeout=3", 1500, 3000),
            ("read_timeout=1m&dial_timeout=3", 60_000, 3000),
            ("commandTimeout=250&connectTimeout=100&ssl=false", 250, 100),
        ] {
            let it = settings(&format!("redis://cache?{query}"));
            let expected = [timeout, connect_timeout].map(Duration::from_millis);
            assert_eq!([it.timeout, it.connect_timeout], expected, "{query}");
        }
        assert_eq!(settings("redis://cache?family=6").ip_version, Some(IpVersion::V6));
        assert_eq!(settings("redis://cache?health_check_interval=30").heartbeat.as_secs(), 30);
        #[cfg(any(feature = "tls", feature = "rustls"))]
        for url in
            ["rediss://a?ssl_cert_reqs=CERT_REQUIRED", "redis://a?ssl_cert_reqs=required&ssl=true"]
        {
            assert!(settings(url).tls.is_some(), "{url}");
        }
    }

    #[test]
    fn a_bad_url_is_explained_and_never_quoted() {
        for (url, rule) in [
            ("secret:6379", "must start with"),
            ("http://secret", "must start with"),
            ("redis://cache/0#insecure", "#insecure"),
            ("redis://cache?db=1#insecure", "#insecure"),
            ("redis://cache/0#secret", "`#`"),
            ("redis://cache?ssl_cert_reqs=none", "ssl_cert_reqs"),
            ("redis://cache?ssl_cert_reqs=required", "rediss://"),
            ("redis://cache?skip_verify=true", "skip_verify"),
            ("redis://cache?timeout=5", "`timeout` needs a unit"),
            ("redis://cache?socket_timeout=secret", "socket_timeout"),
            ("redis://cache?read_timeout=-1", "read_timeout"),
            ("redis://cache?family=secret", "family"),
            ("redis://cache?pool_size=secret", "`pool_size`"),
            ("redis://cache?password=half&secret=half", "parameter 2"),
            ("redis://::1", "the host"),
            ("redis://ada:secret", "the port"),
            ("redis://cache/secret", "the database"),
            ("redis://cache?secret", "parameters"),
            ("redis://cache?protocol=secret", "the protocol"),
            ("redis://:secret?@cache", "percent-encode"),
            ("unix://", "path"),
            ("redis://a,secret", "several hosts"),
            ("redis+cluster://a,,secret", "the host"),
            ("redis+sentinel://secret", "service"),
            ("redis+sentinel://a/main?sentinel_user=secret", "needs sentinel_password"),
        ] {
            let error = read(url).unwrap_err().to_string();
            assert!(error.contains(rule) && !error.contains("secret"), "{url}: {error}");
        }
    }
}
