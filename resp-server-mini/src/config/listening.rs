//! The settings of the Unix socket and of TLS.

use std::path::PathBuf;

use super::Config;
use super::directives::{Directive, directives};
use super::syntax::{Int, OneOf, Parsed, Syntax, Text};

pub(super) const DIRECTIVES: &[Directive] = directives! {
    Fixed "tls-port" => .tls.port: OptionalPort;
    Fixed "tls-cert-file" => .tls.certificate: Text;
    Fixed "tls-key-file" => .tls.key: Text;
    Fixed "tls-ca-cert-file" => .tls.authority_file: Text;
    Fixed "tls-ca-cert-dir" => .tls.authority_folder: Text;
    Fixed "tls-protocols" => .tls.protocols: Text;
    Fixed "tls-auth-clients" => .tls.client_certificates: CLIENT_CERTIFICATES;
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Tls {
    /// `tls-port`, where 0 is `None`. `Some(0)` takes a free port.
    pub(crate) port: Option<u16>,
    /// `tls-cert-file`
    pub(crate) certificate: Option<PathBuf>,
    /// `tls-key-file`
    pub(crate) key: Option<PathBuf>,
    /// `tls-ca-cert-file`
    pub(crate) authority_file: Option<PathBuf>,
    /// `tls-ca-cert-dir`
    pub(crate) authority_folder: Option<PathBuf>,
    /// `tls-protocols`
    pub(crate) protocols: String,
    /// `tls-auth-clients`
    pub(crate) client_certificates: ClientCertificates,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum ClientCertificates {
    #[default]
    Required,
    Optional,
    Unwanted,
}

pub(super) const CLIENT_CERTIFICATES: OneOf<ClientCertificates> = OneOf(&[
    ("no", ClientCertificates::Unwanted),
    ("yes", ClientCertificates::Required),
    ("optional", ClientCertificates::Optional),
]);

/// `port`. Its 0 is a free port, unless the server has another way to listen.
pub(super) struct PlainPort;

impl Syntax<Config> for PlainPort {
    fn parse(&self, text: &str, config: &mut Config) -> Parsed {
        Int(0, 65_535).parse(text, &mut config.port)?;
        config.has_plain_port = config.port != 0;
        Ok(())
    }

    fn show(&self, config: &Config) -> String {
        if config.has_plain_port { config.port } else { 0 }.to_string()
    }
}

/// A port, or 0 for none.
pub(super) struct OptionalPort;

impl Syntax<Option<u16>> for OptionalPort {
    fn parse(&self, text: &str, value: &mut Option<u16>) -> Parsed {
        let mut port: u16 = 0;
        Int(0, 65_535).parse(text, &mut port)?;
        *value = (port != 0).then_some(port);
        Ok(())
    }

    fn show(&self, value: &Option<u16>) -> String {
        value.unwrap_or(0).to_string()
    }
}

/// A file's permissions, in octal.
pub(super) struct Mode;

impl Syntax<u32> for Mode {
    fn parse(&self, text: &str, value: &mut u32) -> Parsed {
        let mode = u32::from_str_radix(text, 8).ok().filter(|&mode| mode <= 0o777);
        *value = mode.ok_or("argument must be an octal number between 0 and 777")?;
        Ok(())
    }

    fn show(&self, value: &u32) -> String {
        format!("{value:o}")
    }
}
