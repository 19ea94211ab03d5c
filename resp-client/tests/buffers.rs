//! What large values allocate. Clients of one process share a pool, so this test has one to itself.

use std::time::{Duration, Instant};

use allocation_counter::measure;
use futures_util::future::try_join_all;
use resp_client::{Bytes, Client, cmd};
use resp_server_mini::Server;

const MIB: usize = 1 << 20;

#[test]
fn large_values_are_not_copied_and_their_buffers_last_as_long_as_the_load() {
    // The client's every allocation is on this thread, and none of the server's.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let server = Server::start().unwrap();
    let redis = runtime.block_on(Client::connect(server.url())).unwrap();
    let (shared, owned) = (Bytes::from(vec![1; 4 * MIB]), vec![2; 4 * MIB]);
    let text = "3".repeat(4 * MIB);

    let sending = measure(|| {
        runtime.block_on(async {
            redis.set("shared", &shared).await.unwrap();
            redis.pipeline((cmd::set("owned", owned), cmd::append("owned", text))).await.unwrap();
        });
    });
    assert!(sending.bytes_total < MIB as u64 / 8, "{sending:?}");

    let echo = async |key: usize| {
        redis.set(key, &shared[..MIB]).await?;
        redis.get::<Bytes>(key).await.map(|value| assert!(value == shared[..MIB]))
    };
    let rounds = |count| {
        measure(|| {
            (0..count).for_each(|_| drop(runtime.block_on(try_join_all((0..4).map(echo))).unwrap()))
        })
    };
    let (first, later) = (rounds(3), rounds(20));
    // 160 MiB have gone by. A round may need one more buffer than any before it.
    assert!(later.bytes_total < 5 * MIB as u64, "{later:?}");

    let mut held = first.bytes_current + later.bytes_current;
    assert!(held > 4 * MIB as i64, "{held} bytes");
    let deadline = Instant::now() + Duration::from_secs(30);
    while held > MIB as i64 / 4 {
        assert!(Instant::now() < deadline, "{held} bytes are still held");
        let idle = async { tokio::time::sleep(Duration::from_millis(100)).await };
        held += measure(|| runtime.block_on(idle)).bytes_current;
    }
}
