//! A link of its own for one large string, which is passed on in pieces and never held whole.

use std::io;
use std::sync::Arc;

use resp_codec::{Encoder, OwnedFrame, Protocol};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::OwnedSemaphorePermit;

use super::Blueprint;
use super::link::lost;
use crate::environment::Stream;
use crate::error::{Error, ErrorKind, Outcome, Result};
use crate::request::{Request, compose};
use crate::session::Replies;
use crate::shared::Shared;

/// Large enough that system calls cost little beside the copying.
const PIECE: usize = 256 << 10;
/// The longest error that a server may answer with.
const LONGEST_LINE: u64 = 64 << 10;

pub(crate) struct Transfer {
    stream: BufReader<Box<dyn Stream>>,
    shared: Arc<Shared>,
    _permit: OwnedSemaphorePermit,
}

impl Transfer {
    pub(crate) async fn open(blueprint: &Blueprint, permit: OwnedSemaphorePermit) -> Result<Self> {
        let stream = BufReader::with_capacity(PIECE, blueprint.dial().await?.stream);
        Ok(Self { stream, shared: blueprint.shared.clone(), _permit: permit })
    }

    /// Sends requests, of which only the last may have a string for its reply. That reply is given
    /// as the string's length, and [`Self::download`] then gets its bytes.
    pub(crate) async fn exchange(&mut self, requests: &[&Request]) -> Result<Replies> {
        let mut replies = Vec::new();
        for request in requests {
            self.write(&request.to_bytes()).await?;
            replies.push(Ok(self.read_line().await?));
        }
        Ok(replies)
    }

    pub(crate) async fn download(
        &mut self,
        mut left: u64,
        writer: &mut (dyn AsyncWrite + Send + Unpin),
    ) -> Result<()> {
        let unwritten = |cause| Error::caused(ErrorKind::Io, "cannot write the value", cause);
        while left > 0 {
            let piece = patiently(&self.shared, self.stream.fill_buf()).await?;
            let len = piece.len().min(left.try_into().unwrap_or(PIECE));
            if len == 0 {
                return Err(lost("the server closed it"));
            }
            writer.write_all(&piece[..len]).await.map_err(unwritten)?;
            self.stream.consume(len);
            left -= len as u64;
        }
        writer.flush().await.map_err(unwritten)
    }

    /// Sends `request` with `len` bytes from `reader` in place of its value, which is empty. A
    /// server runs nothing of a request whose end it has not seen.
    pub(crate) async fn upload(
        &mut self,
        request: &Request,
        reader: &mut (dyn AsyncRead + Send + Unpin),
        len: u64,
    ) -> Result<OwnedFrame> {
        let (head, tail) = request.around_value();
        let unsent = |error: Error| error.with_outcome(Outcome::NotSent);
        self.write(&[head, format!("${len}\r\n").into()].concat()).await.map_err(unsent)?;
        let (mut reader, mut piece) = (reader.take(len), vec![0; PIECE]);
        while reader.limit() > 0 {
            let unread = |cause| Error::caused(ErrorKind::Io, "cannot read the value", cause);
            let filled = reader.read(&mut piece).await.map_err(unread)?;
            if filled == 0 {
                let text = format!("it ends after {} of {len} bytes", len - reader.limit());
                return Err(unread(io::Error::new(io::ErrorKind::UnexpectedEof, text)));
            }
            match self.write(&piece[..filled]).await {
                // A server says why it takes no string of that length, and hangs up.
                Err(error) if error.kind() == ErrorKind::Connection => {
                    return self.read_line().await.map_err(|_| unsent(error));
                }
                written => written.map_err(unsent)?,
            }
        }
        self.write(&tail).await?;
        self.read_line().await
    }

    async fn write(&mut self, bytes: &[u8]) -> Result<()> {
        patiently(&self.shared, self.stream.write_all(bytes)).await?;
        patiently(&self.shared, self.stream.flush()).await
    }

    async fn read_line(&mut self) -> Result<OwnedFrame> {
        let (mut limited, mut line) = ((&mut self.stream).take(LONGEST_LINE), Vec::new());
        if patiently(&self.shared, limited.read_until(b'\n', &mut line)).await? == 0 {
            return Err(lost("the server closed it").with_outcome(Outcome::Unknown));
        }
        let len =
            line.strip_prefix(b"$").and_then(|it| str::from_utf8(it).ok()?.trim().parse().ok());
        compose(|output| {
            match len {
                Some(len @ 0..) => Encoder::new(output, Protocol::Resp3).integer(len),
                _ => output.extend_from_slice(&line),
            }
            Some(())
        })
    }
}

/// The client's timeout holds for each step, so a transfer may take any time while it moves.
async fn patiently<T>(shared: &Shared, step: impl Future<Output = io::Result<T>>) -> Result<T> {
    let result = match shared.env.until(shared.env.deadline(shared.settings.timeout), step).await {
        Some(result) => result.map_err(lost),
        None => Err(Error::new(ErrorKind::Timeout, "timed out")),
    };
    result.map_err(|error| error.with_outcome(Outcome::Unknown))
}
