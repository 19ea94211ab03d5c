//! One task that asks for many values at once, through a client or a bare socket.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use anyhow::{Result, ensure};

use crate::clients::Handle;

/// The key of a string.
pub const KEY: &str = "bench:string:001";
/// The key of a list of [`BATCH`] elements.
pub const LIST: &str = "bench:list:00001";
/// That string, and each of those elements.
pub const VALUE: &str = "0123456789abcdef0123456789abcdef";
/// The commands in a pipeline, and the elements in the list.
pub const BATCH: usize = 1000;

/// How the values are asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batch {
    /// Pipelines of `GET`s.
    Pipeline,
    /// `LRANGE` of the whole list.
    LargeReply,
}

impl Batch {
    /// Its name in tables and on command lines.
    pub fn name(self) -> &'static str {
        ["pipeline", "large-reply"][self as usize]
    }

    /// The calls in a full run.
    pub fn calls(self) -> usize {
        [100, 300][self as usize]
    }

    /// The commands in one call.
    pub fn commands(self) -> usize {
        [BATCH, 1][self as usize]
    }

    /// Makes so many calls, and checks every reply.
    pub async fn run(self, mut client: impl Handle, calls: usize) -> Result<()> {
        for _ in 0..calls {
            let values = match self {
                Self::Pipeline => client.get_many(KEY, BATCH).await?,
                Self::LargeReply => client.list(LIST).await?,
            };
            ensure!(values.len() == BATCH && values.iter().all(|it| it == VALUE), "a wrong reply");
        }
        Ok(())
    }
}

/// A blocking socket that sends ready-made bytes and compares what comes back.
#[derive(Debug)]
pub struct Floor {
    socket: TcpStream,
    request: Vec<u8>,
    expected: Vec<u8>,
}

impl Floor {
    /// Connects, and prepares the batch's bytes.
    pub fn open(server: SocketAddr, batch: Batch) -> Result<Self> {
        let socket = TcpStream::connect(server)?;
        socket.set_nodelay(true)?;
        let bulk = |text: &str| format!("${}\r\n{text}\r\n", text.len());
        let array = |items: &[&str]| {
            items.iter().fold(format!("*{}\r\n", items.len()), |all, item| all + &bulk(item))
        };
        let (request, expected) = match batch {
            Batch::Pipeline => (array(&["GET", KEY]).repeat(BATCH), bulk(VALUE).repeat(BATCH)),
            Batch::LargeReply => (array(&["LRANGE", LIST, "0", "-1"]), array(&[VALUE; BATCH])),
        };
        Ok(Self { socket, request: request.into(), expected: expected.into() })
    }

    /// As [`Batch::run`].
    pub fn run(&mut self, calls: usize) -> Result<()> {
        let mut reply = vec![0; self.expected.len()];
        for _ in 0..calls {
            self.socket.write_all(&self.request)?;
            self.socket.read_exact(&mut reply)?;
            ensure!(reply == self.expected, "a wrong reply");
        }
        Ok(())
    }
}
