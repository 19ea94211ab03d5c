//! What a primary tells its replicas, and what they make of it.

mod expiry;
mod real_replica;
mod table;
