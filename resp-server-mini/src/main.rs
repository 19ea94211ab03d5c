//! The server as a program that stands in for redis-server.

fn main() -> std::process::ExitCode {
    resp_server_mini::program::main()
}
