//! What a test can do to a server that it could not do to Redis.

mod clock;
mod control_command;
mod faults;
mod lifecycle;
mod states;
