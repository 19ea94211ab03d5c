//! The clients and the workloads of the benchmark.

pub mod batch;
pub mod clients;
pub mod load;
pub mod memory;
