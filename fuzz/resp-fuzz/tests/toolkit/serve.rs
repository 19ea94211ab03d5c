use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc;

use resp_codec::{Decoder, Value};
use resp_fuzz::{Event, Explanation, Serve, Surprise};
use resp_server_mini::Server;

/// All that comes back for `requests`, and the log.
fn exchange(requests: &str, options: impl FnOnce(Serve) -> Serve) -> (Vec<u8>, Vec<Event>) {
    let server = Server::start().unwrap();
    let (log, events) = mpsc::channel();
    let serve = options(Serve::new(server.addr()).rate(1.0));
    let serving = serve.start(move |event| log.send(event.clone()).unwrap()).unwrap();
    let (mut client, mut bytes) = (TcpStream::connect(serving.addr()).unwrap(), Vec::new());
    client.write_all(requests.as_bytes()).unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    client.read_to_end(&mut bytes).unwrap();
    (bytes, events.try_iter().collect())
}

/// What a sound client makes of the bytes.
fn replies(mut bytes: &[u8]) -> Vec<String> {
    let (mut decoder, mut replies) = (Decoder::new(), Vec::new());
    while let Some(frame) = decoder.decode(bytes).unwrap() {
        replies.extend((!frame.is_push()).then(|| frame.to_string()));
        bytes = &bytes[frame.wire_len()..];
    }
    assert_eq!(bytes, b"");
    replies
}

const WORK: &str = "RPUSH l a bb ''\nLRANGE l 0 -1\nHSET h f value\nHGETALL h\nHGET h f\nECHO ''\n";

#[test]
fn legal_surprises_leave_every_reply_as_it_was() {
    let requests = format!("HELLO 3\n{WORK}{WORK}");
    let (plain, events) = exchange(&requests, |serve| serve.rate(0.0));
    assert_eq!(events, []);
    for surprise in Surprise::all().filter(|surprise| surprise.is_legal()) {
        let (bytes, events) = exchange(&requests, |serve| serve.surprises([surprise]));
        assert_eq!(replies(&bytes), replies(&plain), "{surprise}");
        assert!(events.len() > 6 && events.iter().all(|event| event.surprise() == surprise));
        assert_eq!(bytes == plain, matches!(surprise, Surprise::Split | Surprise::Delay));
    }
}

#[test]
fn a_resp2_client_is_spared_what_only_resp3_allows() {
    let only_resp3 = [Surprise::Push, Surprise::Attribute, Surprise::Streamed];
    let requests = "ECHO a\nHELLO 3\nECHO b\nHELLO 2\nECHO c\nHELLO 3\nRESET\nECHO d\n";
    let (_, events) = exchange(requests, |serve| serve.surprises(only_resp3));
    assert_eq!(events.iter().map(Event::reply).collect::<Vec<_>>(), [2, 3, 6]);
}

#[test]
fn no_illegal_surprise_gives_a_reply() {
    for surprise in Surprise::all().filter(|surprise| !surprise.is_legal()) {
        for seed in 0..8 {
            let (bytes, events) =
                exchange("ECHO hi\n", |serve| serve.surprises([surprise]).seed(seed));
            assert!(bytes.is_empty() || Explanation::of_replies(&bytes).fault().is_some());
            assert!(!matches!(Decoder::new().decode(&bytes), Ok(Some(_))), "{surprise}");
            assert_eq!(events.len(), 1);
        }
    }
}

#[test]
fn a_seed_repeats_a_run() {
    let run = |seed| exchange(&WORK.repeat(3), |serve| serve.seed(seed).rate(0.5));
    assert_eq!(run(1), run(1));
    assert_ne!(run(1).1, run(2).1);
}

#[test]
fn dropping_it_closes_the_port_and_the_connections() {
    let server = Server::start().unwrap();
    let serving = Serve::new(server.addr()).rate(0.0).start(|_| {}).unwrap();
    let (address, mut pong) = (serving.addr(), [0; 7]);
    let mut client = TcpStream::connect(address).unwrap();
    client.write_all(b"PING\r\n").unwrap();
    client.read_exact(&mut pong).unwrap();
    assert_eq!(Decoder::new().decode(&pong).unwrap().unwrap().to_value(), Value::simple("PONG"));
    drop(serving);
    assert_eq!(client.read(&mut pong).unwrap(), 0);
    assert!(Serve::new(server.addr()).port(address.port()).start(|_| {}).is_ok());
}

#[test]
fn every_surprise_parses_from_its_name() {
    assert!(Surprise::all().all(|surprise| surprise.to_string().parse().ok() == Some(surprise)));
}

#[test]
fn the_surprises_that_end_a_connection_have_the_manuals_names() {
    assert!(matches!("close".parse(), Ok(Surprise::Close)));
    assert!(matches!("truncate".parse(), Ok(Surprise::Truncate)));
}

#[test]
fn each_event_names_the_command_that_its_reply_answers() {
    for (requests, commands) in [
        ("get k\n\nclient setname secret\nAUTH secret\n", "GET, CLIENT SETNAME, AUTH"),
        (
            "SUBSCRIBE a b\nUNSUBSCRIBE\nUNSUBSCRIBE\nPING\n",
            "SUBSCRIBE, SUBSCRIBE, UNSUBSCRIBE, UNSUBSCRIBE, UNSUBSCRIBE, PING",
        ),
        ("HELLO 3\nSUBSCRIBE a\nPUBLISH a x\nPING\n", "HELLO, SUBSCRIBE, PUBLISH, unasked, PING"),
        ("RPUSH l message a\nLRANGE l 0 -1\n", "RPUSH, LRANGE"),
        (
            "CLIENT REPLY SKIP\nGET k\nPING\nCLIENT REPLY OFF\nGET k\nCLIENT REPLY ON\nECHO a\n",
            "PING, CLIENT REPLY, ECHO",
        ),
    ] {
        let (_, events) = exchange(requests, |serve| serve.surprises([Surprise::Split]));
        assert_eq!(Vec::from_iter(events.iter().map(Event::command)).join(", "), commands);
        assert!(events.iter().all(|event| event.to_string().contains(event.command())));
    }
}
