//! Buffers for the copies of large arguments, which serve again while a load lasts.
//!
//! The allocator would return them to the system between two rounds of commands, and then pay for
//! every page anew. A command is written before it meets a client, so the process has one pool. It
//! exists only while some link that has lately sent large arguments holds it.

use std::mem;
use std::sync::{Arc, Mutex, Weak};

use bytes::Bytes;

use crate::sync::lock;

/// The most that the pool keeps.
const POOLED_BYTES: usize = 32 << 20;

static POOL: Mutex<Weak<CopyPool>> = Mutex::new(Weak::new());

#[derive(Default)]
pub(crate) struct CopyPool(Mutex<Free>);

#[derive(Default)]
struct Free {
    /// By the logarithm of their capacity, which is a power of two.
    buffers: [Vec<Vec<u8>>; POOLED_BYTES.ilog2() as usize + 1],
    bytes: usize,
}

impl CopyPool {
    /// Makes the pool exist for as long as the result does.
    pub(crate) fn hold() -> Arc<Self> {
        let mut current = lock(&POOL);
        let pool = current.upgrade().unwrap_or_default();
        *current = Arc::downgrade(&pool);
        pool
    }

    fn take(&self, capacity: usize) -> Vec<u8> {
        let mut free = lock(&self.0);
        let found =
            free.buffers[capacity.ilog2() as usize].pop().inspect(|_| free.bytes -= capacity);
        drop(free);
        found.unwrap_or_else(|| Vec::with_capacity(capacity))
    }

    fn give_back(&self, mut buffer: Vec<u8>) {
        let (mut free, capacity) = (lock(&self.0), buffer.capacity());
        let class = capacity.ilog2() as usize;
        if free.bytes + capacity > POOLED_BYTES {
            // The other sizes may be those of a load that has ended.
            let same_size = mem::take(&mut free.buffers[class]);
            *free = Free { bytes: same_size.len() * capacity, ..Free::default() };
            free.buffers[class] = same_size;
        }
        if free.bytes + capacity <= POOLED_BYTES {
            buffer.clear();
            free.buffers[class].push(buffer);
            free.bytes += capacity;
        }
    }
}

pub(super) fn copy(argument: &[u8]) -> Bytes {
    let pool = lock(&POOL).upgrade();
    let Some(pool) = pool.filter(|_| argument.len() <= POOLED_BYTES) else {
        return Bytes::copy_from_slice(argument);
    };
    let mut buffer = pool.take(argument.len().next_power_of_two());
    buffer.extend_from_slice(argument);
    Bytes::from_owner(Pooled { buffer, pool: Arc::downgrade(&pool) })
}

struct Pooled {
    buffer: Vec<u8>,
    pool: Weak<CopyPool>,
}

impl AsRef<[u8]> for Pooled {
    fn as_ref(&self) -> &[u8] {
        &self.buffer
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            pool.give_back(mem::take(&mut self.buffer));
        }
    }
}
