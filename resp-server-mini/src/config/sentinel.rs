//! The settings of a deployment's sentinels.

use super::syntax::{INT_MAX, Int, Parsed, Syntax};

/// The directive `sentinel`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sentinel {
    /// Their name for the primary.
    pub(crate) service: String,
    pub(crate) terms: Terms,
    /// With none, they have the users of the other nodes.
    pub(crate) password: Option<String>,
}

/// When sentinels fail over. `SENTINEL SET` changes these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Terms {
    /// How many must find the primary down. At the start, 0 stands for more than half.
    pub(crate) quorum: usize,
    pub(crate) down_after_millis: i64,
    pub(crate) failover_timeout_millis: i64,
    /// It is only shown, since replicas catch up in no time.
    pub(crate) parallel_syncs: usize,
}

impl Default for Sentinel {
    fn default() -> Self {
        Self { service: "mymaster".into(), terms: Terms::default(), password: None }
    }
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            quorum: 0,
            down_after_millis: 30_000,
            failover_timeout_millis: 180_000,
            parallel_syncs: 1,
        }
    }
}

impl Terms {
    /// `None` if there is no such option.
    pub(crate) fn set(&mut self, option: &str, text: &str) -> Option<Parsed> {
        let positive = Int(1, INT_MAX);
        Some(match &*option.to_ascii_lowercase() {
            "quorum" => positive.parse(text, &mut self.quorum),
            "down-after-milliseconds" => positive.parse(text, &mut self.down_after_millis),
            "failover-timeout" => positive.parse(text, &mut self.failover_timeout_millis),
            "parallel-syncs" => positive.parse(text, &mut self.parallel_syncs),
            _ => return None,
        })
    }
}

/// Whether a name can stand in a URL, in `INFO` and in an event.
pub(crate) fn is_service_name(name: &str) -> bool {
    (1..256).contains(&name.len())
        && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
}

/// An option and its value. As in sentinel.conf, the service's name may stand between them.
pub(super) struct SentinelLine;

impl Syntax<Sentinel> for SentinelLine {
    fn parse(&self, text: &str, settings: &mut Sentinel) -> Parsed {
        self.parse_line(&Vec::from_iter(text.split_ascii_whitespace()), settings)
    }

    fn parse_line(&self, words: &[&str], settings: &mut Sentinel) -> Parsed {
        const USAGE: &str = "it takes service, quorum, down-after-milliseconds, failover-timeout, \
            parallel-syncs or sentinel-pass, and a value. Sentinels watch only the nodes that \
            start with them: set `sentinels` to their number";
        let (option, value) = match *words {
            [_, name, _] if name != settings.service => {
                return Err(format!(
                    "the service is called {}. Rename it with `sentinel service NAME`",
                    settings.service
                ));
            }
            [option, value] | [option, _, value] => (option.to_ascii_lowercase(), value),
            _ => return Err(USAGE.into()),
        };
        match &*option {
            "service" if is_service_name(value) => settings.service = value.into(),
            "service" => return Err("a name has only letters, digits, `-`, `_` and `.`".into()),
            "sentinel-pass" => settings.password = Some(value.into()),
            _ => settings.terms.set(&option, value).ok_or(USAGE)??,
        }
        Ok(())
    }

    fn show(&self, settings: &Sentinel) -> String {
        format!("service {}", settings.service)
    }
}
