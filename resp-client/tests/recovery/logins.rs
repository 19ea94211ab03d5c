//! The first words on a connection, to a server that rejects the password or a proxy without `HELLO`.

use std::time::Duration;

use real_servers::Kind;
use resp_client::{Client, Protocol, Value, cmd};
use resp_server_mini::{Fault, Server};

use crate::waiting::{PATIENCE, promptly, soon};
use crate::{TEN_MINUTES, each_server};

#[tokio::test]
async fn a_lazy_client_reports_a_wrong_password_at_once_and_recovers_when_it_is_right() {
    for (kind, protocol) in [(Kind::Redis8, Protocol::Resp3), (Kind::Redis6, Protocol::Resp2)] {
        let Some(server) = kind.builder().args(["--requirepass", "old"]).start() else { continue };
        let builder = Client::builder(format!("redis://:new@{}", server.addr())).protocol(protocol);
        let redis = builder.timeout(TEN_MINUTES).connect_lazily().unwrap();
        let errors = promptly("every call is refused", async {
            [
                redis.incr("n").await.unwrap_err(),
                redis.pipeline([cmd::incr("n")]).await.unwrap_err(),
                redis.transaction([cmd::incr("n")]).await.unwrap_err(),
                redis.watch("n", async |_| Ok(())).await.unwrap_err(),
                redis.blpop::<String, String>("jobs", PATIENCE).await.unwrap_err(),
                redis.subscribe("news").await.unwrap_err(),
            ]
        });
        for error in errors.await {
            assert_eq!(error.code(), Some("WRONGPASS"), "{error:?}");
        }

        server.query(["-a", "old", "CONFIG", "SET", "requirepass", "new"]);
        soon("it logs in", async || redis.ping().await.is_ok()).await;
        assert_eq!(redis.incr("n").await.unwrap(), 1);
    }
}

#[tokio::test]
async fn a_client_whose_password_was_changed_says_so_when_it_reconnects() {
    let Some(server) = Kind::Redis8.builder().args(["--requirepass", "old"]).start() else {
        return;
    };
    let builder = Client::builder(format!("redis://:old@{}", server.addr()));
    let redis = builder.timeout(TEN_MINUTES).connect().await.unwrap();
    server.query(["-a", "old", "CONFIG", "SET", "requirepass", "new"]);
    server.query(["-a", "new", "CLIENT", "KILL", "TYPE", "normal"]);
    let error = promptly("the call is refused", redis.exists("key")).await.unwrap_err();
    assert_eq!(error.code(), Some("WRONGPASS"), "{error:?}");
}

#[tokio::test]
async fn a_lone_word_in_a_url_is_the_user_and_a_refusal_says_how_to_write_a_password() {
    for server in each_server() {
        server.query(["ACL", "SETUSER", "ada", "on", "nopass", "+@all"]);
        server.query(["ACL", "SETUSER", "bob", "on", ">secret", "+@all"]);
        for protocol in [Protocol::Resp2, Protocol::Resp3] {
            let connect = |word: &str| {
                Client::builder(format!("redis://{word}@{}", server.addr()))
                    .protocol(protocol)
                    .connect()
            };
            let redis = connect("ada").await.unwrap();
            assert_eq!(redis.raw::<String>("ACL WHOAMI").await.unwrap(), "ada");

            // The default user needs no password, and still must not stand in.
            for word in ["bob", "secret"] {
                let error = connect(word).await.unwrap_err();
                assert_eq!(error.code(), Some("WRONGPASS"));
                assert!(error.to_string().contains("redis://:password@host"), "{error}");
                assert!(!format!("{error} {error:?}").contains(word), "{error:?}");
            }
        }
    }
}

/// Has our server meet each `HELLO` with `fault`, as a proxy would.
async fn assert_falls_back_to_resp2(fault: Fault) {
    for (password, login) in [("", ""), ("secret", ":secret@")] {
        let server = Server::builder().config("requirepass", password).start().unwrap();
        server.inject(fault.clone().command("HELLO"));
        let builder = Client::builder(format!("redis://{login}{}/2", server.addr()));
        let redis = builder.clone().connect().await.unwrap();
        // In RESP3 this would be a map.
        assert_eq!(redis.hgetall::<Value>("missing").await.unwrap(), Value::Array(Vec::new()));
        assert_eq!(redis.blpop::<String, String>("jobs", Duration::ZERO).await.unwrap(), None);

        let mut news = redis.subscribe("news").await.unwrap();
        builder.connect_lazily().unwrap().publish("news", "hello").await.unwrap();
        let message = promptly("the message comes", news.next()).await;
        assert_eq!(message.unwrap().unwrap().payload(), "hello");

        server.drop_connections();
        assert!(!redis.exists("missing").await.unwrap());
    }
}

#[tokio::test]
async fn a_proxy_that_hangs_up_on_hello_is_spoken_to_in_resp2() {
    assert_falls_back_to_resp2(Fault::close_before_running()).await;
}

#[tokio::test]
async fn a_proxy_that_refuses_hello_without_an_error_code_is_spoken_to_in_resp2() {
    assert_falls_back_to_resp2(Fault::error("unsupported command 'HELLO'")).await;
}
