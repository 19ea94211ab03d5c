//! Cutting a link's bytes into frames, where the plain decoder would lose its place.
//!
//! Redis before 7.0.12 can put an invalidation in the middle of a reply, without counting it as an
//! element. And a reply that is past the limits should fail its own caller, not the whole link.

use bytes::{Buf, BytesMut};
use resp_codec::{Decoder, ErrorKind as Unreadable, Limits, OwnedFrame, Token};

use crate::error::{Error, ErrorKind, Outcome, Result};

pub(crate) struct Framer {
    decoder: Decoder,
    limits: Limits,
    lifts_pushes: bool,
    /// What must be done before the decoder may go on.
    detour: Option<Detour>,
}

enum Detour {
    /// The frame has no push before `position`, and has `due` more values from there on.
    Lift { position: usize, due: u64 },
    /// So many `bytes` are thrown away, and then `due` values.
    Skip { bytes: u64, due: u64 },
}

const NEW_FRAME: Detour = Detour::Lift { position: 0, due: 1 };

impl Framer {
    /// With `lifts_pushes`, a push within a reply comes out as a frame of its own, ahead of it.
    pub(crate) fn new(limits: Limits, lifts_pushes: bool) -> Self {
        let detour = lifts_pushes.then_some(NEW_FRAME);
        Self { decoder: Decoder::with_limits(limits), limits, lifts_pushes, detour }
    }

    /// Adds the next whole frame to `frames`, and says whether there was one. After an error, the
    /// link can go on only if [`Self::is_skipping`].
    #[inline(always)]
    pub(crate) fn next(
        &mut self,
        input: &mut BytesMut,
        frames: &mut Vec<OwnedFrame>,
    ) -> Result<bool> {
        if self.lifts_pushes || self.detour.is_some() {
            return Ok(self.next_by_detour(input)?.map(|frame| frames.push(frame)).is_some());
        }
        match self.decoder.decode_owned(input) {
            Ok(frame) => Ok(frame.map(|frame| frames.push(frame)).is_some()),
            Err(cause) => Err(self.fail(cause, input)),
        }
    }

    pub(crate) fn is_skipping(&self) -> bool {
        matches!(self.detour, Some(Detour::Skip { .. }))
    }

    fn next_by_detour(&mut self, input: &mut BytesMut) -> Result<Option<OwnedFrame>> {
        if let Some(Detour::Skip { bytes, due }) = self.detour.take_if(|it| it.is_skip()) {
            self.detour = self.skip(input, bytes, due)?;
            if self.detour.is_some() {
                return Ok(None);
            }
            self.detour = self.lifts_pushes.then_some(NEW_FRAME);
        }
        if let Some(Detour::Lift { position, due }) = self.detour.take() {
            let push = self.lift(input, position, due)?;
            if self.detour.is_some() {
                return Ok(push);
            }
        }
        let frame = self.decoder.decode_owned(input).map_err(|cause| self.fail(cause, input))?;
        self.detour = (self.lifts_pushes && frame.is_some()).then_some(NEW_FRAME);
        Ok(frame)
    }

    /// Cuts the frame's next push out of it. Leaves no detour once the decoder can take over.
    fn lift(
        &mut self,
        input: &mut BytesMut,
        mut position: usize,
        mut due: u64,
    ) -> Result<Option<OwnedFrame>> {
        while due > 0 {
            match Token::parse(&input[position..], self.limits) {
                Ok(Some((Token::Push(_), _))) if position > 0 => {
                    let push = self.decoder.decode(&input[position..]).map_err(unreadable)?;
                    let push = push.map(|push| push.to_owned_frame());
                    if let Some(len) = push.as_ref().map(|push| push.wire_bytes().len()) {
                        input.copy_within(position + len.., position);
                        input.truncate(input.len() - len);
                    }
                    self.detour = Some(Detour::Lift { position, due });
                    return Ok(push);
                }
                Ok(Some((token, len))) => {
                    let Some(values) = values_within(token) else { break };
                    (position, due) = (position + len, (due - 1).saturating_add(values));
                }
                Ok(None) => {
                    self.detour = Some(Detour::Lift { position, due });
                    break;
                }
                Err(_) => break,
            }
        }
        Ok(None)
    }

    /// Throws away what has come of the frame, and gives what is left to do.
    fn skip(&self, input: &mut BytesMut, mut bytes: u64, mut due: u64) -> Result<Option<Detour>> {
        loop {
            let present = bytes.min(input.len() as u64);
            input.advance(present as usize);
            bytes -= present;
            if bytes > 0 || due == 0 {
                return Ok((bytes > 0).then_some(Detour::Skip { bytes, due }));
            }
            let values;
            (bytes, values) = match Token::parse(input, self.limits) {
                Ok(None) => return Ok(Some(Detour::Skip { bytes, due })),
                Ok(Some((token, len))) => {
                    // A push is news for others, so it cannot be thrown away with this reply.
                    let values = values_within(token).filter(|_| !matches!(token, Token::Push(_)));
                    (len as u64, values.ok_or_else(|| unreadable("it cannot be skipped"))?)
                }
                Err(cause) => {
                    let Unreadable::BulkTooLong { len } = cause.kind() else {
                        return Err(unreadable(cause));
                    };
                    let Some(header) = input.iter().position(|&byte| byte == b'\n') else {
                        return Ok(Some(Detour::Skip { bytes, due }));
                    };
                    (len.saturating_add(header as u64 + "\n\r\n".len() as u64), 0)
                }
            };
            due = (due - 1).saturating_add(values);
        }
    }

    #[cold]
    fn fail(&mut self, cause: resp_codec::Error, input: &[u8]) -> Error {
        let is_past_limit =
            matches!(cause.kind(), Unreadable::BulkTooLong { .. } | Unreadable::TooDeep);
        if !is_past_limit || input.starts_with(b">") {
            return unreadable(cause);
        }
        self.detour = Some(Detour::Skip { bytes: 0, due: 1 });
        unreadable(cause).with_outcome(Outcome::Ran)
    }
}

impl Detour {
    fn is_skip(&self) -> bool {
        matches!(self, Self::Skip { .. })
    }
}

/// How many values follow a token and belong to it. `None` if it does not say.
fn values_within(token: Token<'_>) -> Option<u64> {
    match token {
        Token::Array(len) | Token::Set(len) | Token::Push(len) => Some(len as u64),
        Token::Map(pairs) => Some(2 * pairs as u64),
        Token::Attribute(pairs) => Some(2 * pairs as u64 + 1),
        Token::StreamedString | Token::Chunk(_) | Token::End => None,
        Token::StreamedArray | Token::StreamedSet | Token::StreamedMap => None,
        _ => Some(0),
    }
}

fn unreadable(cause: impl Into<crate::error::Cause>) -> Error {
    Error::caused(ErrorKind::Protocol, "the server's reply cannot be read", cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Feeds `input` in reads of every size. A space stands for a line's end.
    #[track_caller]
    fn check(lifts_pushes: bool, input: &str, expected: &[&str]) {
        let input = input.replace(' ', "\r\n");
        for per_read in 1..=input.len() {
            let limits = Limits::replies().max_bulk_len(4).max_depth(2);
            let mut framer = Framer::new(limits, lifts_pushes);
            let (mut buffer, mut found) = (BytesMut::new(), Vec::new());
            'reads: for read in input.as_bytes().chunks(per_read) {
                buffer.extend_from_slice(read);
                let mut frames = Vec::new();
                while let Some(frame) =
                    framer.next(&mut buffer, &mut frames).map(|_| frames.pop()).transpose()
                {
                    let wire =
                        |it: OwnedFrame| String::from_utf8(it.wire_bytes().to_vec()).unwrap();
                    found.push(match frame {
                        Ok(frame) => wire(frame).replace("\r\n", " "),
                        Err(_) if framer.is_skipping() => "skipped".into(),
                        Err(_) => "failed".into(),
                    });
                    if found.last().unwrap() == "failed" {
                        break 'reads;
                    }
                }
            }
            assert_eq!(found, expected, "in reads of {per_read} bytes");
        }
    }

    #[test]
    fn a_push_within_a_reply_comes_out_ahead_of_it() {
        check(true, "*2 >2 +i *1 +a +OK :1 :2 ", &[">2 +i *1 +a ", "*2 +OK :1 ", ":2 "]);
        check(
            true,
            "%1 +k >1 +a >1 +b *1 >1 +c _ ",
            &[">1 +a ", ">1 +b ", ">1 +c ", "%1 +k *1 _ "],
        );
        check(true, ">1 +a *? :1 . *0 ", &[">1 +a ", "*? :1 . ", "*0 "]);
    }

    #[test]
    fn a_reply_past_the_limits_is_skipped_and_the_next_is_read() {
        for lifts_pushes in [false, true] {
            for large in ["$5 12345 ", "*3 :1 $6 a bcd %1 +k $5 12345 ", "*1 *1 *2 :1 :2 "] {
                check(lifts_pushes, &format!(":1 {large}:2 "), &[":1 ", "skipped", ":2 "]);
            }
        }
    }

    #[test]
    fn what_cannot_be_skipped_fails_the_link() {
        check(false, ">1 $5 12345 :1 ", &["failed"]);
        check(true, "*2 $5 12345 >1 +a :1 ", &["skipped", "failed"]);
        check(false, "*2 $5 12345 ? ", &["skipped", "failed"]);
    }
}
