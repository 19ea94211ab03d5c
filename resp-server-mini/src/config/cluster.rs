//! The settings of cluster mode.

use super::syntax::{OneOf, Parsed, Syntax, Text};

#[derive(Clone, Debug)]
pub(crate) struct Cluster {
    /// `cluster-enabled`
    pub(crate) is_enabled: bool,
    /// `cluster-node-timeout`
    pub(crate) node_timeout_millis: i64,
    /// `cluster-require-full-coverage`
    pub(crate) needs_full_coverage: bool,
    /// `cluster-allow-reads-when-down`
    pub(crate) reads_when_down: bool,
    /// `cluster-allow-pubsubshard-when-down`
    pub(crate) shard_channels_when_down: bool,
    /// `cluster-allow-replica-migration`: a node that loses its last slot follows the new owner.
    pub(crate) follows_last_slot: bool,
    /// `cluster-replica-no-failover`
    pub(crate) never_takes_over: bool,
    /// `cluster-replica-validity-factor`, or 0 to take over however stale it is.
    pub(crate) validity_factor: i64,
    /// `cluster-announce-ip`
    pub(crate) announced_ip: Option<String>,
    /// `cluster-announce-hostname`
    pub(crate) announced_hostname: Option<String>,
    /// `cluster-announce-port`, or 0 for `port`.
    pub(crate) announced_port: u16,
    /// `cluster-announce-tls-port`, or 0 for `tls-port`.
    pub(crate) announced_tls_port: u16,
    /// `cluster-port`, or 0 for the usual one.
    pub(crate) bus_port: u16,
    /// `cluster-announce-bus-port`, or 0 for `cluster-port`.
    pub(crate) announced_bus_port: u16,
    /// `cluster-preferred-endpoint-type`
    pub(crate) preferred_endpoint: EndpointType,
}

/// How replies name a node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum EndpointType {
    Ip,
    Hostname,
    /// By its port alone, on the host that the client has asked.
    Unknown,
}

impl Default for Cluster {
    fn default() -> Self {
        Self {
            is_enabled: false,
            node_timeout_millis: 15_000,
            needs_full_coverage: true,
            reads_when_down: false,
            shard_channels_when_down: true,
            follows_last_slot: true,
            never_takes_over: false,
            validity_factor: 10,
            announced_ip: None,
            announced_hostname: None,
            announced_port: 0,
            announced_tls_port: 0,
            bus_port: 0,
            announced_bus_port: 0,
            preferred_endpoint: EndpointType::Ip,
        }
    }
}

pub(super) const ENDPOINT_TYPES: OneOf<EndpointType> = OneOf(&[
    ("ip", EndpointType::Ip),
    ("hostname", EndpointType::Hostname),
    ("unknown-endpoint", EndpointType::Unknown),
]);

/// A host's name or address, which goes into replies that spaces and commas divide.
pub(super) struct HostName;

impl Syntax<Option<String>> for HostName {
    fn parse(&self, text: &str, value: &mut Option<String>) -> Parsed {
        if text.len() > 255 {
            return Err("Hostnames must be less than 256 characters".into());
        }
        if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.:_".contains(&byte)) {
            return Err(
                "Hostnames may only contain alphanumeric characters, hyphens or dots".into()
            );
        }
        Text.parse(text, value)
    }

    fn show(&self, value: &Option<String>) -> String {
        Text.show(value)
    }
}
