//! Commands that are repeated, whose replies make one `Stream` of items.

mod entries;
mod entry_batch;
mod feed;
mod scan;

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

pub use self::entries::{Consumer, Follower};
pub use self::scan::Scan;
use crate::blocking;
use crate::{Client, Result};

/// A handle that makes streams.
trait Handle {
    fn client(&self) -> &Client;
}

impl Handle for Client {
    fn client(&self) -> &Client {
        self
    }
}

impl Handle for blocking::Client {
    fn client(&self) -> &Client {
        self.as_async()
    }
}

/// Makes a struct with a `pager` a `Stream`, or an `Iterator` if it is `on` a blocking client.
macro_rules! streams {
    ($name:ident<T: $bound:path> => $item:ty) => {
        impl<T: $bound + Send> $name<T> {
            /// The next item, as the `Stream` gives it. Dropping the future loses none.
            pub async fn next(&mut self) -> Option<crate::Result<$item>> {
                self.pager.next().await
            }
        }

        impl<T: $bound + Send> futures_core::Stream for $name<T> {
            type Item = crate::Result<$item>;

            fn poll_next(
                mut self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
            ) -> std::task::Poll<Option<Self::Item>> {
                self.pager.poll_next(cx)
            }
        }

        impl<T: $bound + Send> Iterator for $name<T, blocking::Client> {
            type Item = crate::Result<$item>;

            fn next(&mut self) -> Option<Self::Item> {
                self.on.block_on(self.pager.next())
            }
        }

        impl<T: $bound + Send, On> std::fmt::Debug for $name<T, On> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
use streams;

/// Where a stream's items come from, some at a time.
trait Source: Send + 'static {
    type Item: Send + 'static;

    /// The next items, of which there may be none. `None` is the end.
    fn fetch(&mut self) -> impl Future<Output = Option<Page<Self::Item>>> + Send;
}

type Page<T> = Vec<Result<T>>;
type Fetch<S> = Pin<Box<dyn Future<Output = (S, Option<Page<<S as Source>::Item>>)> + Send>>;

/// Hands out a source's items one by one. It fetches only when asked for an item that it lacks, and
/// keeps a fetch under way, so a caller that stops waiting loses nothing.
struct Pager<S: Source> {
    /// Absent during a fetch, and after the end.
    source: Option<S>,
    fetch: Option<Fetch<S>>,
    items: VecDeque<Result<S::Item>>,
}

impl<S: Source> Unpin for Pager<S> {}

impl<S: Source> Pager<S> {
    fn new(source: S) -> Self {
        Self { source: Some(source), fetch: None, items: VecDeque::new() }
    }

    fn configure(&mut self, change: impl FnOnce(&mut S)) {
        self.source.as_mut().map(change);
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<S::Item>>> {
        while self.items.is_empty() {
            if let Some(mut source) = self.source.take() {
                self.fetch = Some(Box::pin(async move {
                    let page = source.fetch().await;
                    (source, page)
                }));
            }
            let Some(fetch) = &mut self.fetch else { break };
            let (source, page) = ready!(fetch.as_mut().poll(cx));
            self.fetch = None;
            if let Some(page) = page {
                (self.source, self.items) = (Some(source), page.into());
            }
        }
        Poll::Ready(self.items.pop_front())
    }

    async fn next(&mut self) -> Option<Result<S::Item>> {
        std::future::poll_fn(|cx| self.poll_next(cx)).await
    }
}
