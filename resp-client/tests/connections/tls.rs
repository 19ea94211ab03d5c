use real_servers::Kind;
use resp_client::{Bytes, Client, ErrorKind, Result, Tls};

use crate::certificate::self_signed;

#[tokio::test]
async fn both_sides_verify_each_other() -> Result<()> {
    let (server_crt, server_key) = self_signed("/CN=server", "DNS:localhost");
    let (client_crt, client_key) = self_signed("/CN=client", "DNS:localhost");
    let server = (Kind::Redis8.builder().tls(server_crt.clone(), server_key))
        .file("clients.crt", client_crt.clone())
        .args(["--tls-ca-cert-file", "clients.crt", "--tls-auth-clients", "yes"]);
    let Some(server) = server.start() else { return Ok(()) };
    let url = |host| format!("rediss://{host}:{}", server.tls_port());
    let connect = |host, tls: &Tls| Client::builder(url(host)).tls(tls.clone()).connect();

    let anonymous = Tls::new().roots(&server_crt)?;
    let known = anonymous.clone().identity(&client_crt, &client_key)?;
    let redis = connect("localhost", &known).await?;
    let value = Bytes::from(vec![7; 8 << 20]);
    redis.set("k", &value).await?;
    let mut news = redis.subscribe("news").await?;
    server.query(["CLIENT", "KILL", "TYPE", "normal"]);
    assert!(redis.get::<Bytes>("k").await? == value);
    redis.publish("news", 1).await?;
    assert_eq!(news.next().await.unwrap()?.payload(), "1");
    connect("127.0.0.1", &known.clone().server_name("localhost")).await?;

    let distrustful = Tls::new().identity(&client_crt, &client_key)?;
    for (host, tls) in
        [("localhost", &anonymous), ("localhost", &distrustful), ("127.0.0.1", &known)]
    {
        assert_eq!(connect(host, tls).await.unwrap_err().kind(), ErrorKind::Connection);
    }
    let error = Client::connect(url("localhost")).await.unwrap_err();
    assert!(error.to_string().contains("certificate"), "{error}");
    assert_eq!(Tls::new().roots("not PEM").unwrap_err().kind(), ErrorKind::Config);
    Ok(())
}
