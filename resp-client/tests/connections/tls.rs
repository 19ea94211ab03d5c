use real_servers::{Kind, self_signed};
use resp_client::{Bytes, Client, Environment, ErrorKind, Result, Tls, TokioClock};

#[tokio::test]
async fn both_sides_verify_each_other() -> Result<()> {
    verify_each_other(Tls::new).await
}

#[cfg(feature = "rustls")]
#[tokio::test]
async fn both_sides_verify_each_other_with_rustls() -> Result<()> {
    verify_each_other(Tls::rustls).await
}

#[cfg(all(feature = "rustls", target_os = "linux"))]
#[tokio::test]
async fn rustls_trusts_the_systems_roots() -> Result<()> {
    const ROOTS: &str = "SSL_CERT_FILE";
    if !crate::isolation::is_alone() {
        let dir = tempfile::tempdir().unwrap();
        crate::isolation::rerun_alone(&[(ROOTS, &dir.path().join("roots.pem"))]);
        return Ok(());
    }
    let (certificate, key) = self_signed("/CN=server", "IP:127.0.0.1");
    std::fs::write(std::env::var_os(ROOTS).unwrap(), &certificate).unwrap();
    let Some(server) = Kind::Redis8.builder().tls(certificate, key).start() else { return Ok(()) };
    let builder = Client::builder(format!("rediss://127.0.0.1:{}", server.tls_port()));
    assert_eq!(builder.tls(Tls::rustls()).connect().await?.incr("n").await?, 1);
    Ok(())
}

#[test]
fn with_rustls_alone_the_tree_has_no_openssl() {
    let mut tree = std::process::Command::new(env!("CARGO"));
    tree.args("tree --package resp-client --features rustls --edges normal,build".split(' '));
    let tree = String::from_utf8(tree.output().unwrap().stdout).unwrap();
    // openssl-probe only knows where systems keep their roots.
    let is_openssl = |name| tree.contains(&format!(" {name} v"));
    assert!(tree.contains(" rustls v"), "{tree}");
    assert!(!["openssl", "openssl-sys", "native-tls"].into_iter().any(is_openssl), "{tree}");
}

async fn verify_each_other(library: fn() -> Tls) -> Result<()> {
    let (server_crt, server_key) = self_signed("/CN=server", "DNS:localhost");
    let (client_crt, client_key) = self_signed("/CN=client", "DNS:localhost");
    let server = (Kind::Redis8.builder().tls(server_crt.clone(), server_key))
        .file("clients.crt", client_crt.clone())
        .args(["--tls-ca-cert-file", "clients.crt", "--tls-auth-clients", "yes"]);
    let Some(server) = server.start() else { return Ok(()) };
    let url = |host| format!("rediss://{host}:{}", server.tls_port());
    let connect = |host, tls: &Tls| Client::builder(url(host)).tls(tls.clone()).connect();

    let anonymous = library().roots(&server_crt)?;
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
    let supplied = Environment::new().dial(tokio::net::TcpStream::connect).clock(TokioClock);
    let builder = Client::builder(url("localhost")).environment(supplied);
    // A `Tls` of its own, so that its connector too is built under that clock.
    let fresh = library().roots(&server_crt)?.identity(&client_crt, &client_key)?;
    assert_eq!(builder.tls(fresh).connect().await?.incr("n").await?, 1);

    let distrustful = library().identity(&client_crt, &client_key)?;
    for (host, tls) in
        [("localhost", &anonymous), ("localhost", &distrustful), ("127.0.0.1", &known)]
    {
        assert_eq!(connect(host, tls).await.unwrap_err().kind(), ErrorKind::Connection);
    }
    let error = Client::connect(url("localhost")).await.unwrap_err();
    assert!(error.to_string().contains("certificate"), "{error}");
    assert_eq!(library().roots("not PEM").unwrap_err().kind(), ErrorKind::Config);
    assert_eq!(library().identity(&client_crt, "not PEM").unwrap_err().kind(), ErrorKind::Config);
    Ok(())
}
