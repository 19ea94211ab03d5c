//! The command line. URLs stay strings here, since clap would print a bad one with its password.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{ArgGroup, Args, Parser, ValueEnum, value_parser};

/// Keeps sums and multiples of times from overflowing.
const LONGEST_TIME: Duration = Duration::from_secs(365 * 24 * 60 * 60);

const URLS: &str = "A URL is host:port, redis://[[user]:password@]host[:port], rediss://… for TLS, \
    unix:///path, or redis+cluster://host:port[,host:port…].";

/// Finds faults in servers and clients that speak the Redis protocol.
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 nothing found, 1 a finding, 2 could not run.")]
pub enum Cli {
    /// Send the same generated commands to two servers, and compare replies and stored state
    Diff(DiffArgs),
    /// Run a transcript that `diff` saved on two servers
    Replay(ReplayArgs),
    /// Send a server malformed, split and oversized requests
    Server(ServerArgs),
    /// Be a misbehaving server, for testing a client
    Serve(ServeArgs),
    /// Print captured bytes as frames with offsets, and point at the first bad byte
    Explain(ExplainArgs),
}

#[derive(Args)]
#[command(after_help = URLS)]
pub struct DiffArgs {
    #[command(flatten)]
    pub pair: Pair,
    #[command(flatten)]
    pub search: Search,
    /// How many commands to send
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = value_parser!(u64).range(1..))]
    pub commands: u64,
    /// Only these groups of COMMAND DOCS, such as string,hash,sorted-set [default: all]
    #[arg(long, value_name = "GROUPS", value_delimiter = ',')]
    pub group: Vec<String>,
    /// Leave out these commands, such as object,"xinfo stream"
    #[arg(long, value_name = "COMMANDS", value_delimiter = ',')]
    pub skip: Vec<String>,
    /// Leave out the commands and options that came after this version, such as 7.2
    #[arg(long, value_name = "VERSION")]
    pub max_version: Option<String>,
    /// Take the commands' syntax from this server, as two of Redis 6.2 need
    #[arg(long, value_name = "URL")]
    pub syntax_from: Option<String>,
    /// In place of the search, test that keys, hash fields and blocking commands expire on time
    #[arg(long, conflicts_with_all = ["commands", "out"])]
    pub expiry: bool,
    /// How early or late a deadline may be met
    #[arg(long, value_name = "SECONDS", default_value = "0.05", value_parser = seconds, requires = "expiry")]
    pub tolerance: Duration,
    /// Never switch to RESP3
    #[arg(long)]
    pub resp2_only: bool,
    /// The folder for the findings' transcripts
    #[arg(long, value_name = "FOLDER", default_value = "resp-fuzz-findings")]
    pub out: PathBuf,
}

#[derive(Args)]
#[command(after_help = URLS)]
pub struct ReplayArgs {
    /// The transcript
    pub file: PathBuf,
    #[command(flatten)]
    pub pair: Pair,
}

#[derive(Args)]
#[command(after_help = URLS)]
pub struct ServerArgs {
    /// The URL of the server to test
    pub url: String,
    #[command(flatten)]
    pub search: Search,
    /// How many cases to send
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = value_parser!(u64).range(1..))]
    pub cases: u64,
    /// Go on although the server holds data, which a crash would lose
    #[arg(long)]
    pub flush: bool,
    #[command(flatten)]
    pub judging: Judging,
    #[command(flatten)]
    pub tls: TlsArgs,
}

#[derive(Args)]
pub struct ServeArgs {
    /// The port on 127.0.0.1, or 0 for a free one. Further nodes take the ports after it
    #[arg(long, default_value_t = 0)]
    pub port: u16,
    /// Repeat the run that printed this seed [default: a random one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// legal, illegal, all, or names such as split,push,truncate
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "legal")]
    pub surprises: Vec<String>,
    /// The share of replies that meet a surprise
    #[arg(long, value_name = "SHARE", default_value_t = 0.2)]
    pub rate: f64,
    /// Take the true replies from this server [default: a built-in one]
    #[arg(long, value_name = "URL")]
    pub upstream: Option<String>,
    /// Go on although the upstream server holds data
    #[arg(long, requires = "upstream")]
    pub flush: bool,
    /// End the run after this time. A program that is still running then is a finding
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time_limit: Option<Duration>,
    /// Log one JSON object a line
    #[arg(long)]
    pub json: bool,
    /// A program to run with REDIS_URL and REDIS_ADDR set. Serving ends with it, and its failure is a finding
    #[arg(last = true, value_name = "PROGRAM")]
    pub client: Vec<std::ffi::OsString>,
    #[command(flatten)]
    pub deployment: DeploymentArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Failovers, in place of surprises")]
#[command(group = ArgGroup::new("nodes").conflicts_with_all(["surprises", "rate", "upstream"]))]
pub struct DeploymentArgs {
    /// Be a cluster of N primaries, or else 3, with a replica each
    #[arg(long, value_name = "N", group = "nodes", num_args = 0..=1, default_missing_value = "3", value_parser = value_parser!(u8).range(3..=128))]
    pub cluster: Option<u8>,
    /// Be a primary, a replica and three sentinels
    #[arg(long, group = "nodes")]
    pub sentinel: bool,
    /// Only these mishaps [default: all]
    #[arg(
        long,
        value_name = "NAMES",
        value_delimiter = ',',
        ignore_case = true,
        requires = "nodes"
    )]
    pub mishaps: Vec<MishapKind>,
    /// The mean time between two mishaps, and the mean length of one
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds, requires = "nodes")]
    pub pace: Duration,
    /// How long a node is silent before the others take it to be down
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds, requires = "nodes")]
    pub node_timeout: Duration,
}

impl DeploymentArgs {
    pub fn is_wanted(&self) -> bool {
        self.cluster.is_some() || self.sentinel
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum MishapKind {
    Failover,
    Crash,
    Restart,
    Freeze,
    Partition,
    Migration,
}

#[derive(Args)]
pub struct ExplainArgs {
    /// The raw bytes, or - for standard input
    pub file: PathBuf,
    /// Read them as a server would, with inline commands
    #[arg(long)]
    pub requests: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Pair {
    /// The URL of the reference server
    pub first: String,
    /// The URL of the server to test
    pub second: String,
    /// Go on although a server holds data, and DELETE it all
    #[arg(long)]
    pub flush: bool,
    /// Take two errors to be equal if their codes are, such as WRONGTYPE
    #[arg(long, conflicts_with = "ignore_error_text")]
    pub error_codes_only: bool,
    #[command(flatten)]
    pub judging: Judging,
    #[command(flatten)]
    pub tls: TlsArgs,
}

/// They have the names that redis-cli gives them.
#[derive(Args)]
pub struct TlsArgs {
    /// For rediss://, trust the certificates in this PEM file in place of the system's
    #[arg(long, value_name = "FILE")]
    pub cacert: Option<PathBuf>,
    /// For rediss://, show the server this PEM certificate
    #[arg(long, value_name = "FILE", requires = "key")]
    pub cert: Option<PathBuf>,
    /// Its private key, in PKCS #8
    #[arg(long, value_name = "FILE", requires = "cert")]
    pub key: Option<PathBuf>,
}

#[derive(Args)]
pub struct Judging {
    /// Do not fail for the findings in this file: one a line, as a report gives them after `accept:`
    #[arg(long, value_name = "FILE")]
    pub accept: Option<PathBuf>,
    /// Take any two errors to be equal
    #[arg(long)]
    pub ignore_error_text: bool,
    /// How long a server may take over a reply
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub timeout: Duration,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Search {
    /// Repeat the run that printed this seed [default: a random one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Stop at this many distinct findings
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub max_findings: usize,
}

fn seconds(text: &str) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(text.parse()?)?;
    anyhow::ensure!(!duration.is_zero(), "it must be above 0");
    anyhow::ensure!(duration <= LONGEST_TIME, "it must be no more than a year");
    Ok(duration)
}
