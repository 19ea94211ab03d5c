//! The toolkit against real servers, our own server, and servers with planted faults.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod agreement;
mod causes;
mod command_line;
mod copies;
mod expiry;
mod explain;
mod failovers;
mod planted;
mod probe;
mod proxy;
mod serve;
mod transcript;
mod transports;

use real_servers::{Kind, RealServer};

fn two_redis() -> Option<[RealServer; 2]> {
    Some([Kind::Redis8.start()?, Kind::Redis8.start()?])
}

fn assert_clean(report: &resp_fuzz::Report) {
    assert!(report.findings().is_empty(), "{report}");
}
