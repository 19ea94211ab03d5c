use resp_client::{Client, ErrorKind, Result};

use crate::support::everywhere;

fn with_filters(body: impl AsyncFn(Client) -> Result<()>) {
    everywhere(async |redis, target| if target.has_modules() { body(redis).await } else { Ok(()) });
}

#[test]
fn a_filter_remembers_items_and_grows() {
    with_filters(async |redis| {
        redis.bf_reserve("f", 0.001, 2).expansion(3).await?;
        assert!(redis.bf_add("f", "a").await?);
        assert_eq!(redis.bf_madd("f", ["a", "b", "c"]).await?, [false, true, true]);
        assert!(redis.bf_exists("f", "c").await? && !redis.bf_exists("missing", "c").await?);
        assert_eq!(redis.bf_mexists("f", ["b", "z"]).await?, [true, false]);
        assert!(redis.bf_madd("f", [""; 0]).await?.is_empty());

        let info = redis.bf_info("f").await?;
        assert_eq!((info.capacity, info.layers, info.items, info.expansion), (8, 2, 3, Some(3)));
        assert_eq!(redis.bf_card("f").await?, 3);
        Ok(())
    });
}

#[test]
fn a_full_filter_and_a_missing_one_are_errors() {
    with_filters(async |redis| {
        let insert = |item| redis.bf_insert("f", ["a", item]).capacity(2).error_rate(0.001);
        assert_eq!(insert("b").non_scaling().await?, [true, true]);
        assert_eq!(redis.bf_info("f").await?.expansion, None);
        let full = insert("c").await.unwrap_err();
        assert!(full.to_string().contains("filter is full"), "{full}");
        let missing = redis.bf_insert("missing", "a").no_create().await.unwrap_err();
        assert_eq!(missing.kind(), ErrorKind::Server);
        Ok(())
    });
}

#[test]
fn a_filter_is_copied_piece_by_piece() {
    with_filters(async |redis| {
        let items = Vec::from_iter(0..300_u32);
        redis.bf_madd("old", &items).await?;
        let mut last = 0;
        while let Some((number, piece)) = redis.bf_scandump("old", last).await? {
            redis.bf_loadchunk("new", number, &piece).await?;
            last = number;
        }
        assert_eq!(redis.bf_mexists("new", &items).await?, [true; 300]);
        assert_eq!(redis.bf_card("new").await?, redis.bf_card("old").await?);
        Ok(())
    });
}
