//! Requests as they are sent, with their large arguments shared and not copied.

use std::borrow::Cow;
use std::mem;

use bytes::{Bytes, BytesMut};
use resp_codec::Output;
use smallvec::{SmallVec, smallvec};

use super::Request;
use super::wire::Wire;

/// Copying fewer bytes costs less than keeping track of them.
pub(crate) const SHARED_FROM: usize = 4 << 10;

/// What stands in a request's [`Wire`] for an argument that it shares.
const PLACEHOLDER: &[u8] = b"$0\r\n\r\n";

/// The bytes of one request, or of several in a row.
pub(crate) enum Encoded<'a> {
    /// So few that they are copied into each queue.
    Short(&'a [u8]),
    Long(Pieces),
}

pub(crate) type Pieces = SmallVec<[Bytes; 1]>;

impl Encoded<'_> {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Short(bytes) => bytes.to_vec(),
            Self::Long(pieces) => pieces.concat(),
        }
    }
}

/// Puts requests in a row. It copies the small pieces together, and shares the large ones.
pub(crate) struct Joiner {
    pieces: Pieces,
    copied: BytesMut,
}

impl Joiner {
    pub(crate) fn for_requests(requests: &[&Request]) -> Self {
        let lens = requests.iter().map(|request| request.wire.len());
        let copied = BytesMut::with_capacity(lens.filter(|&len| len < SHARED_FROM).sum());
        Self { pieces: Pieces::new(), copied }
    }

    #[inline]
    pub(crate) fn push(&mut self, request: &Request) {
        match &request.wire {
            _ if !request.shared_arguments().is_empty() => self.push_with_shared_arguments(request),
            Wire::Shared(bytes) if bytes.len() >= SHARED_FROM => self.share(bytes.clone()),
            wire => self.copied.extend_from_slice(wire),
        }
    }

    fn push_with_shared_arguments(&mut self, request: &Request) {
        let (mut written, mut next) = (request.written_arguments(), 0);
        let mut done = 0;
        for (position, bytes) in request.shared_arguments() {
            let skipped = position - mem::replace(&mut next, position + 1);
            let Some(empty) = written.nth(skipped as usize) else { break };
            let end = request.offset_behind(empty);
            self.copied.extend_from_slice(&request.wire[done..end - PLACEHOLDER.len()]);
            self.copied.extend_from_slice(b"$");
            self.copied.extend_from_slice(itoa::Buffer::new().format(bytes.len()).as_bytes());
            self.copied.extend_from_slice(b"\r\n");
            self.share(bytes.clone());
            done = end - "\r\n".len();
        }
        self.copied.extend_from_slice(&request.wire[done..]);
    }

    fn share(&mut self, bytes: Bytes) {
        self.pieces.push(self.copied.split().freeze());
        self.pieces.push(bytes);
    }

    pub(crate) fn finish(mut self) -> Encoded<'static> {
        self.pieces.push(self.copied.freeze());
        Encoded::Long(self.pieces)
    }
}

impl Request {
    /// The bytes of a sealed request.
    #[inline(always)]
    pub(crate) fn encoded(&self) -> Encoded<'_> {
        match (self.shared_arguments(), &self.wire) {
            ([], Wire::Shared(bytes)) => Encoded::Long(smallvec![bytes.clone()]),
            ([], wire) => Encoded::Short(wire),
            _ => self.encoded_in_pieces(),
        }
    }

    fn encoded_in_pieces(&self) -> Encoded<'static> {
        // With room for the digits of each length.
        let room = self.wire.len() + 10 * self.shared_arguments().len();
        let mut joiner = Joiner { pieces: Pieces::new(), copied: BytesMut::with_capacity(room) };
        joiner.push_with_shared_arguments(self);
        joiner.finish()
    }

    /// As [`Self::encoded`], in one piece.
    pub(crate) fn to_bytes(&self) -> Cow<'_, [u8]> {
        match self.shared_arguments() {
            [] => Cow::Borrowed(&self.wire),
            _ => Cow::Owned(self.encoded_in_pieces().to_bytes()),
        }
    }

    /// Adds an argument, which is not copied if it is large.
    #[inline]
    pub(crate) fn push_owned(&mut self, argument: impl AsRef<[u8]> + Into<Bytes>) {
        match argument.as_ref() {
            small if small.len() < SHARED_FROM => self.push(small),
            _ => self.push_shared(argument.into()),
        }
    }

    pub(crate) fn push_shared(&mut self, argument: Bytes) {
        let position = self.count;
        self.rare().shared_arguments.push((position, argument));
        self.wire.append(PLACEHOLDER);
        self.count += 1;
    }

    #[inline]
    pub(super) fn shared_arguments(&self) -> &[(u32, Bytes)] {
        self.rare.as_ref().map_or(&[], |rare| &rare.shared_arguments)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::request::args::{Args, Each};
    use crate::request::parts::Key;

    /// `write` gets two large arguments, which `expected` calls `A` and `B`.
    #[track_caller]
    fn check(write: impl Fn(&mut Request, Bytes, &[u8]), expected: &str) {
        let (a, b) = (Bytes::from(vec![b'a'; SHARED_FROM]), vec![b'b'; 100_000]);
        let mut request = Request::new();
        write(&mut request, a.clone(), &b);
        request.seal().unwrap();
        let words = Vec::from_iter(expected.split(' ').map(|word| match word {
            "A" => &a[..],
            "B" => &b[..],
            word => word.as_bytes(),
        }));
        assert!(request.arguments().eq(words.iter().copied()));

        let mut wire = format!("*{}\r\n", words.len()).into_bytes();
        for word in words {
            wire.extend([format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat());
        }
        assert!(request.to_bytes() == wire);
        let mut joiner = Joiner::for_requests(&[]);
        [&request, &Request::of("PING"), &request].into_iter().for_each(|it| joiner.push(it));
        assert!(joiner.finish().to_bytes() == [&wire[..], b"*1\r\n$4\r\nPING\r\n", &wire].concat());
    }

    #[test]
    fn shared_arguments_go_out_in_their_places() {
        check(|it, a, b| ("SET", a, b).write_args(it), "SET A B");
        check(|it, a, b| ("M", "", a, "", b, "x").write_args(it), "M  A  B x");
        check(|it, a, b| ("M", Each(1..=9), a, b).write_args(it), "M 1 2 3 4 5 6 7 8 9 A B");
    }

    #[test]
    fn shared_arguments_follow_each_change_to_a_request() {
        let insert = |it: &mut Request, a: Bytes, b: &[u8]| {
            "M".write_args(it);
            let place = it.mark();
            (a, "x").write_args(it);
            it.insert(place, ("y", b));
        };
        check(insert, "M y B A x");
        let truncate = |it: &mut Request, a: Bytes, b: &[u8]| {
            ("M", a).write_args(it);
            let place = it.mark();
            b.write_args(it);
            it.truncate(place);
            "x".write_args(it);
        };
        check(truncate, "M A x");
        let swap = |it: &mut Request, a: Bytes, b: &[u8]| {
            ("M", Key(b), a, "x", b).write_args(it);
            it.swap_behind_keys();
        };
        check(swap, "M B x A B");
        let replace = |it: &mut Request, a: Bytes, b: &[u8]| {
            ("M", a, b).write_args(it);
            it.replace_command("N", ("x", b));
        };
        check(replace, "N A x B");
    }
}
