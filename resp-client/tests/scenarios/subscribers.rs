//! Subscribers that might miss something.

use resp_client::{Client, Gap, Protocol, Result, cmd};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::{start_with, until};

/// Reads until the request ends with `end`, and answers.
async fn answer(socket: &mut TcpStream, end: &str, reply: &str) {
    let mut request = Vec::new();
    while !request.ends_with(format!("{end}\r\n").as_bytes()) {
        request.push(socket.read_u8().await.unwrap());
    }
    socket.write_all(reply.as_bytes()).await.unwrap();
}

fn push(what: &str, channel: char, last: &str) -> String {
    format!(">3\r\n${}\r\n{what}\r\n$1\r\n{channel}\r\n{last}\r\n", what.len())
}

/// Only a cluster node that loses a slot does this, so the server here is a script.
#[tokio::test]
async fn s14_an_unasked_unsubscribe_is_reported_and_misaligns_nothing() -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("redis://{}", listener.local_addr().unwrap());
    let server = tokio::spawn(async move {
        let accept = async || {
            let (mut socket, _) = listener.accept().await.unwrap();
            answer(&mut socket, "3", "%0\r\n").await;
            socket
        };
        let (commands, mut socket) = (accept().await, accept().await);
        answer(&mut socket, "a", &push("ssubscribe", 'a', ":1")).await;
        // One comes ahead of the confirmation that is due.
        answer(
            &mut socket,
            "b",
            &(push("sunsubscribe", 'a', ":0") + &push("ssubscribe", 'b', ":1")),
        )
        .await;
        // One crosses the client's own request, which is then refused.
        answer(
            &mut socket,
            "PING",
            &(push("sunsubscribe", 'b', ":0") + "-MOVED 1 :1\r\n+PONG\r\n"),
        )
        .await;
        answer(&mut socket, "c", &(push("ssubscribe", 'c', ":1") + &push("smessage", 'c', "+hi")))
            .await;
        (commands, socket)
    });

    let redis = Client::connect(url).await?;
    let mut a = redis.ssubscribe("a").await?;
    let b = redis.ssubscribe("b").await?;
    assert_eq!(a.next().await, Some(Err(Gap::Unsubscribed("a".into()))));
    assert_eq!(a.next().await, None);
    drop(b);
    assert_eq!(redis.ssubscribe("c").await?.next().await.unwrap()?.payload(), "hi");
    server.await.unwrap();
    Ok(())
}

#[tokio::test]
async fn s15_a_slow_or_reconnected_subscriber_is_told_of_the_gap() -> Result<()> {
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        let (server, redis) =
            start_with(|it| it.protocol(protocol).subscription_buffer(10_000)).await;
        let (mut slow, mut end) = (redis.subscribe("burst").await?, redis.psubscribe("e*").await?);
        redis.pipeline((0..1000).map(|number| cmd::publish("burst", number))).await?;
        redis.publish("end", "").await?;
        end.next().await.unwrap()?;

        let mut received = 0;
        let gap = loop {
            match slow.next().await.unwrap() {
                Ok(message) => assert_eq!(message.parse::<u64>()?, received),
                Err(gap) => break gap,
            }
            received += 1;
        };
        assert_eq!(gap, Gap::Lagged(1000 - received));

        server.drop_connections();
        until(|| redis.stats().disconnections == 2).await;
        for (subscription, channel) in [(&mut slow, "burst"), (&mut end, "end")] {
            assert_eq!(subscription.next().await, Some(Err(Gap::Reconnected)));
            redis.publish(channel, "again").await?;
            assert_eq!(subscription.next().await.unwrap()?.payload(), "again");
        }
    }
    Ok(())
}
