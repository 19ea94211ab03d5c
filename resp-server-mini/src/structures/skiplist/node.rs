//! A node of the skiplist: one block, with no padding.
//!
//! ```text
//!                                  the handle points here
//!                                  v
//! | link 2 | link 1 | next at 0   | score | backward | height u8 | length | member ... |
//!   12       12       8             8       8          1           1 or 5
//! ```
//!
//! Links lie in front of the handle and the member behind it, so each is at a fixed distance.
//! Level 0 stores no span, since there it is always 1.

use std::ptr::NonNull;

use crate::structures::dict::Keyed;
use crate::structures::{heap, member};

/// A copyable handle. It is valid until [`Node::free`], whose caller answers for every copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node(NonNull<Header>);

#[repr(C, packed)]
struct Header {
    score: f64,
    backward: Option<Node>,
    height: u8,
}

/// The way forward from a node at one level.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Link {
    /// How many ranks ahead `next` is. It means nothing when there is no `next`.
    pub(super) span: u32,
    pub(super) next: Option<Node>,
}

/// The bytes that the links of `height` levels take.
const fn links_size(height: usize) -> usize {
    height * size_of::<Link>() - size_of::<u32>()
}

impl Node {
    /// A node that is linked to nothing.
    pub(super) fn new(height: u8, score: f64, bytes: &[u8]) -> Self {
        assert!(height > 0);
        let links = links_size(height.into());
        let size = links + size_of::<Header>() + member::stored_size(bytes);
        let block = heap::allocate(heap::bytes(size));
        // SAFETY: the three parts fill the block. Zeros are a link with no next node.
        unsafe {
            block.write_bytes(0, links);
            let header = block.add(links).cast::<Header>();
            header.write(Header { score, backward: None, height });
            member::store(header.add(1).cast(), bytes);
            Self(header)
        }
    }

    /// # Safety
    ///
    /// No copy of the handle is used again, and nothing that was borrowed from one.
    pub(super) unsafe fn free(self) {
        // SAFETY: the block starts at the links and has this size.
        unsafe {
            let block = self.0.cast::<u8>().sub(links_size(self.height()));
            heap::free(block, heap::bytes(self.size()));
        }
    }

    pub(super) fn size(self) -> usize {
        links_size(self.height()) + size_of::<Header>() + member::stored_size(self.key())
    }

    #[inline]
    fn header(self) -> Header {
        // SAFETY: the handle is valid.
        unsafe { self.0.read() }
    }

    #[inline]
    pub(super) fn height(self) -> usize {
        self.header().height.into()
    }

    #[inline]
    pub(super) fn score(self) -> f64 {
        self.header().score
    }

    #[inline]
    pub(super) fn set_score(self, score: f64) {
        // SAFETY: the handle is valid, and nothing borrows a header.
        unsafe { (*self.0.as_ptr()).score = score };
    }

    #[inline]
    pub(super) fn backward(self) -> Option<Self> {
        self.header().backward
    }

    #[inline]
    pub(super) fn set_backward(self, backward: Option<Self>) {
        // SAFETY: the handle is valid, and nothing borrows a header.
        unsafe { (*self.0.as_ptr()).backward = backward };
    }

    /// # Safety
    ///
    /// The node is not freed during `'a`.
    #[inline]
    pub(super) unsafe fn member<'a>(self) -> &'a [u8] {
        // SAFETY: the member lies behind the header, and never changes.
        unsafe { member::load(self.0.add(1).cast()) }
    }

    /// Where the link at `level` is. At level 0 that is only its `next`.
    #[inline]
    fn place(self, level: usize) -> *mut u8 {
        assert!(level < self.height());
        self.0.as_ptr().cast::<u8>().wrapping_sub(links_size(level + 1))
    }

    #[inline]
    pub(super) fn link(self, level: usize) -> Link {
        let place = self.place(level);
        // SAFETY: the handle is valid, and the node has this level.
        unsafe {
            match level {
                0 => Link { span: 1, next: place.cast::<Option<Self>>().read_unaligned() },
                _ => place.cast::<Link>().read(),
            }
        }
    }

    #[inline]
    pub(super) fn set_link(self, level: usize, link: Link) {
        let place = self.place(level);
        // SAFETY: the handle is valid, the node has this level, and nothing borrows a link.
        unsafe {
            match level {
                0 => place.cast::<Option<Self>>().write_unaligned(link.next),
                _ => place.cast::<Link>().write(link),
            }
        }
    }

    #[inline]
    pub(super) fn next(self) -> Option<Self> {
        self.link(0).next
    }

    /// Starts loading its score, its height, and its links up to `level`.
    #[inline]
    pub(super) fn prefetch_at(self, level: usize) {
        let links = links_size(level + 1);
        heap::prefetch_span(
            self.0.as_ptr().cast::<u8>().wrapping_sub(links),
            links + size_of::<Header>(),
        );
    }

    /// Whether this node comes before a member with `score`.
    #[inline]
    pub(super) fn precedes(self, score: f64, member: &[u8]) -> bool {
        self.score() < score || (self.score() == score && self.key() < member)
    }
}

impl Keyed for Node {
    #[inline]
    fn key(&self) -> &[u8] {
        // SAFETY: whoever frees the node answers for what is borrowed from its handles.
        unsafe { self.member() }
    }

    #[inline]
    fn prefetch(&self) {
        heap::prefetch_span(self.0.as_ptr().cast(), 40);
    }
}
