//! Which of a host's addresses are tried, and when.

use std::net::SocketAddr;
use std::time::Duration;

use resp_client::{Client, ErrorKind};

use crate::millis;
use crate::network::{Door, Network, Script};

/// Each address does as its constant's name says.
struct Hosts;

const OPEN: &str = "192.0.2.1";
const OPEN_V6: &str = "2001:db8::1";
const REFUSING: &str = "192.0.2.2";
const SILENT: &str = "192.0.2.3";

impl Script for Hosts {
    fn accept(&mut self, server: SocketAddr, _: Duration) -> Door {
        match &*server.ip().to_string() {
            REFUSING => Door::Refusing,
            SILENT => Door::Silent,
            _ => Door::Open,
        }
    }
}

/// Connects to a host with these addresses. Gives the outcome, and the addresses that were dialed.
async fn connect(query: &str, addresses: &[&str]) -> (Result<(), ErrorKind>, Vec<String>) {
    let network = Network::new(Hosts);
    let builder = Client::builder(format!("redis://cache.test?{query}"));
    let connected = builder.environment(network.environment(addresses)).connect().await;
    let dialed = network.dials().into_iter().map(|event| event.server.ip().to_string());
    (connected.map(drop).map_err(|error| error.kind()), dialed.collect())
}

#[tokio::test(start_paused = true)]
async fn each_address_is_tried_within_the_timeout_however_many_are_silent() {
    for (timeout, silent) in [("5s", 1), ("5s", 40), ("100ms", 3)] {
        let addresses = [vec![SILENT; silent], vec![OPEN]].concat();
        let (outcome, dialed) = connect(&format!("connect_timeout={timeout}"), &addresses).await;
        assert_eq!(outcome, Ok(()), "{silent} silent ones in {timeout}");
        assert_eq!(dialed, addresses);
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_address_delays_the_next_by_a_quarter_second_and_a_refusing_one_not_at_all() {
    let network = Network::new(Hosts);
    let environment = network.environment(&[REFUSING, SILENT, OPEN, OPEN_V6]);
    Client::builder("redis://cache.test").environment(environment).connect().await.unwrap();
    let times = Vec::from_iter(network.dials().into_iter().map(|event| event.at));
    assert_eq!(times, [0, 0, 250].map(millis));
}

#[tokio::test(start_paused = true)]
async fn a_host_whose_addresses_are_all_silent_times_out_once() {
    let start = tokio::time::Instant::now();
    let (outcome, dialed) = connect("connect_timeout=2s", &[SILENT; 3]).await;
    assert_eq!((outcome, dialed.len()), (Err(ErrorKind::Connection), 3));
    assert_eq!(start.elapsed(), millis(2000));
}

#[tokio::test(start_paused = true)]
async fn a_connect_that_fails_has_dialed_only_once() {
    assert_eq!(connect("", &[REFUSING]).await, (Err(ErrorKind::Connection), vec![REFUSING.into()]));
}

#[tokio::test(start_paused = true)]
async fn the_family_in_a_url_leaves_out_the_addresses_of_the_other() {
    for (family, addresses, expected) in [
        (4, [OPEN_V6, OPEN], OPEN),
        (6, [OPEN, OPEN_V6], OPEN_V6),
        (0, [OPEN, OPEN_V6], OPEN),
        (0, [OPEN_V6, OPEN], OPEN_V6),
    ] {
        let outcome = connect(&format!("family={family}"), &addresses).await;
        assert_eq!(outcome, (Ok(()), vec![expected.into()]), "family {family}");
    }
    assert_eq!(connect("family=6", &[OPEN]).await, (Err(ErrorKind::Connection), Vec::new()));
}
