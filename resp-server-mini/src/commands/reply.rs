//! Writing a command's reply, in the protocol of the connection that it goes to.

use resp_codec::{Encoder, Protocol};

use super::{Error, Outcome};
use crate::Compat;
use crate::compat::feature;
use crate::structures::element::Element;
use crate::structures::raw_string::SharedBytes;
use crate::types::number;
use crate::types::string::Whole;

/// The largest reply to one command: twice the largest string.
const MAX_REPLY: usize = if crate::IS_FUZZED { 1 << 20 } else { 1 << 30 };

const TOO_LARGE: Error = Error::new("ERR the reply would be larger than 1 GiB");

/// A buffer of replies. RESP3's types fall back to the RESP2 that Redis sends for them.
#[derive(Debug)]
pub(crate) struct Reply {
    buffer: Vec<u8>,
    pub(crate) protocol: Protocol,
    /// Whose spelling of doubles to use.
    pub(crate) compat: Compat,
    /// Whether whoever takes the bytes also takes [`Splice`]s. If not, large strings are copied.
    pub(crate) may_share: bool,
    splices: Vec<Splice>,
    spliced_len: usize,
    /// What [`Self::len`] was when the current command's reply started.
    start: usize,
    /// A string was left out, since the reply was too large already.
    has_overflowed: bool,
}

/// A large string that belongs at an offset of a buffer of replies, and is not copied there.
#[derive(Debug)]
pub(crate) struct Splice {
    /// Behind the string's length and ahead of its CRLF, so never where a reply starts or ends.
    pub(crate) at: usize,
    pub(crate) bytes: SharedBytes,
}

/// The place of an array whose length is not known until its elements are written.
#[must_use]
pub(crate) struct OpenArray(usize);

impl Reply {
    /// Replies go behind what `buffer` holds.
    #[inline]
    pub(crate) fn new(buffer: Vec<u8>, protocol: Protocol) -> Self {
        Self {
            start: buffer.len(),
            buffer,
            protocol,
            compat: Compat::default(),
            may_share: false,
            splices: Vec::new(),
            spliced_len: 0,
            has_overflowed: false,
        }
    }

    #[inline]
    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.buffer
    }

    #[inline]
    pub(crate) fn into_parts(self) -> (Vec<u8>, Vec<Splice>) {
        (self.buffer, self.splices)
    }

    /// The number of bytes to send, those of the splices included.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.buffer.len() + self.spliced_len
    }

    /// The buffer, without the splices. Every offset is one of these bytes.
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer
    }

    #[inline]
    pub(crate) fn truncate(&mut self, len: usize) {
        self.buffer.truncate(len);
        while let Some(splice) = self.splices.pop_if(|splice| splice.at > len) {
            self.spliced_len -= splice.bytes.len();
        }
    }

    /// Starts a command's reply. It may lie inside another's, as in `EXEC`.
    #[inline]
    pub(crate) fn begin(&mut self, is_nested: bool) -> usize {
        if !is_nested {
            self.start = self.len();
        }
        self.buffer.len()
    }

    /// Ends the reply that began at `start`, and gives the error that replaced it, if any.
    #[inline]
    pub(crate) fn finish(&mut self, start: usize, outcome: Outcome) -> Outcome {
        if outcome.is_ok() && !self.has_overflowed { Ok(()) } else { self.fail(start, outcome) }
    }

    #[cold]
    fn fail(&mut self, start: usize, outcome: Outcome) -> Outcome {
        let outcome =
            if std::mem::take(&mut self.has_overflowed) { Err(TOO_LARGE) } else { outcome };
        outcome.inspect_err(|error| {
            self.truncate(start);
            self.error(error);
        })
    }

    #[inline]
    pub(crate) fn is_resp3(&self) -> bool {
        self.protocol == Protocol::Resp3
    }

    /// The codec's encoder, for the rarer types.
    #[inline]
    pub(crate) fn encoder(&mut self) -> Encoder<'_, Vec<u8>> {
        Encoder::new(&mut self.buffer, self.protocol)
    }

    /// Adds bytes that are RESP already.
    #[inline]
    pub(crate) fn encoded(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// Writes one value.
    #[inline]
    pub(crate) fn put(&mut self, value: impl Respond) {
        value.write(self);
    }

    /// Writes the last value of a reply.
    #[inline]
    pub(crate) fn send(&mut self, value: impl Respond) -> Outcome {
        value.write(self);
        Ok(())
    }

    #[inline]
    pub(crate) fn ok(&mut self) -> Outcome {
        self.encoded(b"+OK\r\n");
        Ok(())
    }

    #[inline]
    pub(crate) fn status(&mut self, text: &str) -> Outcome {
        self.encoder().simple(text.as_bytes());
        Ok(())
    }

    #[inline]
    pub(crate) fn null(&mut self) -> Outcome {
        self.encoder().null();
        Ok(())
    }

    #[inline]
    pub(crate) fn null_array(&mut self) -> Outcome {
        self.encoder().null_array();
        Ok(())
    }

    /// Yes or no as modules say it: in RESP3 with its own type.
    #[cfg(any(feature = "bloom", feature = "json", feature = "vector-sets"))]
    #[inline]
    pub(crate) fn boolean(&mut self, yes: bool) -> Outcome {
        self.encoder().boolean(yes);
        Ok(())
    }

    /// Writes a double in a spelling of the caller's own.
    pub(crate) fn spelled_double(&mut self, text: &str) {
        if self.is_resp3() {
            self.encoded(format!(",{text}\r\n").as_bytes());
        } else {
            self.put(text);
        }
    }

    /// Text for people to read, such as `INFO`'s.
    pub(crate) fn verbatim(&mut self, text: &[u8]) -> Outcome {
        self.encoder().verbatim(*b"txt", text);
        Ok(())
    }

    /// Writes an error as an element. A command that fails as a whole returns its error instead.
    pub(crate) fn error(&mut self, error: &Error) {
        self.encoder().error(error.text());
    }

    #[inline]
    pub(crate) fn array(&mut self, len: usize) {
        self.encoder().array(len);
    }

    #[inline]
    pub(crate) fn map(&mut self, pairs: usize) {
        self.encoder().map(pairs);
    }

    #[inline]
    pub(crate) fn set(&mut self, len: usize) {
        self.encoder().set(len);
    }

    /// Writes one pair of a map.
    pub(crate) fn field(&mut self, name: &str, value: impl Respond) {
        self.put(name);
        self.put(value);
    }

    /// Writes an array of `values`.
    pub(crate) fn list(
        &mut self,
        values: impl IntoIterator<Item: Respond, IntoIter: ExactSizeIterator>,
    ) -> Outcome {
        let values = values.into_iter();
        self.array(values.len());
        values.for_each(|value| self.put(value));
        Ok(())
    }

    /// Writes an array of `values`, whose number is not known ahead.
    pub(crate) fn put_all(&mut self, values: impl Iterator<Item: Respond>) {
        let array = self.open_array();
        let len = values.map(|value| self.put(value)).count();
        self.close_array(array, len);
    }

    pub(crate) fn open_array(&mut self) -> OpenArray {
        OpenArray(self.buffer.len())
    }

    pub(crate) fn close_array(&mut self, array: OpenArray, len: usize) {
        self.close(array, |reply| reply.array(len));
    }

    /// Makes it a map instead.
    pub(crate) fn close_map(&mut self, array: OpenArray, pairs: usize) {
        self.close(array, |reply| reply.map(pairs));
    }

    /// Makes it a set instead.
    #[cfg(feature = "lua")]
    pub(crate) fn close_set(&mut self, array: OpenArray, len: usize) {
        self.close(array, |reply| reply.set(len));
    }

    fn close(&mut self, array: OpenArray, write_header: impl FnOnce(&mut Self)) {
        let end = self.buffer.len();
        write_header(self);
        let header_len = self.buffer.len() - end;
        self.buffer[array.0..].rotate_right(header_len);
        for splice in self.splices.iter_mut().rev().take_while(|splice| splice.at > array.0) {
            splice.at += header_len;
        }
    }

    /// Fails unless `count` more strings could fit. A command whose reply can be far longer than
    /// its data, such as `SRANDMEMBER`, asks before each one.
    #[inline]
    pub(crate) fn make_room(&self, count: usize) -> Outcome {
        self.make_room_of(count, 0)
    }

    /// As [`Self::make_room`], for strings of at least `len` bytes.
    #[inline]
    pub(crate) fn make_room_of(&self, count: usize, len: usize) -> Outcome {
        const FRAMING: usize = b"$0\r\n\r\n".len();
        let fits = !self.has_overflowed && self.fits(count.saturating_mul(FRAMING + len));
        if fits { Ok(()) } else { Err(TOO_LARGE) }
    }

    #[inline(never)]
    fn put_large(&mut self, bytes: &SharedBytes) {
        if !self.may_share || !self.fits(bytes.len()) {
            return self.put(&bytes[..]);
        }
        self.encoded(format!("${}\r\n", bytes.len()).as_bytes());
        self.splices.push(Splice { at: self.buffer.len(), bytes: bytes.clone() });
        self.spliced_len += bytes.len();
        self.encoded(b"\r\n");
    }

    #[inline]
    fn fits(&self, bytes: usize) -> bool {
        (self.len() - self.start).saturating_add(bytes) <= MAX_REPLY
    }
}

/// A value that is one element of a reply.
pub(crate) trait Respond {
    fn write(self, reply: &mut Reply);
}

impl Respond for &[u8] {
    #[inline]
    fn write(self, reply: &mut Reply) {
        if reply.fits(self.len()) {
            reply.encoder().bulk(self);
        } else {
            reply.has_overflowed = true;
        }
    }
}

impl Respond for Element<'_> {
    #[inline]
    fn write(self, reply: &mut Reply) {
        match self {
            Element::Bytes(bytes) => reply.put(bytes),
            Element::Int(int) => reply.put(itoa::Buffer::new().format(int)),
        }
    }
}

impl Respond for Whole<'_> {
    #[inline]
    fn write(self, reply: &mut Reply) {
        match self {
            Whole::Small(element) => reply.put(element),
            Whole::Large(bytes) => reply.put_large(bytes),
        }
    }
}

impl Respond for f64 {
    #[inline]
    fn write(self, reply: &mut Reply) {
        if reply.compat.has(feature::SHORTEST_DOUBLES) {
            reply.encoder().double(self);
        } else {
            reply.spelled_double(&number::seventeen_digits(self));
        }
    }
}

impl<T: Respond> Respond for Option<T> {
    #[inline(always)]
    fn write(self, reply: &mut Reply) {
        match self {
            Some(value) => value.write(reply),
            None => reply.encoder().null(),
        }
    }
}

/// A tuple is an array of its parts.
macro_rules! respond_with_tuple {
    ($len:literal: $($part:ident $index:tt),*) => {
        impl<$($part: Respond),*> Respond for ($($part),*) {
            fn write(self, reply: &mut Reply) {
                reply.array($len);
                $(reply.put(self.$index);)*
            }
        }
    };
}

respond_with_tuple!(2: A 0, B 1);
respond_with_tuple!(3: A 0, B 1, C 2);
respond_with_tuple!(4: A 0, B 1, C 2, D 3);

macro_rules! respond {
    ($($type:ty => |$value:ident, $reply:ident| $write:expr;)*) => {$(
        impl Respond for $type {
            #[inline]
            fn write(self, $reply: &mut Reply) {
                let $value = self;
                $write;
            }
        }
    )*};
}

respond! {
    i64 => |int, reply| reply.encoder().integer(int);
    u64 => |int, reply| reply.put(int.cast_signed());
    usize => |int, reply| reply.put(int as i64);
    // Redis says yes and no with 1 and 0, in RESP3 too.
    bool => |yes, reply| reply.put(i64::from(yes));
    &str => |text, reply| reply.put(text.as_bytes());
    String => |text, reply| reply.put(text.as_bytes());
    &Vec<u8> => |bytes, reply| reply.put(bytes.as_slice());
    Vec<u8> => |bytes, reply| reply.put(bytes.as_slice());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::{Args, Call, FAMILIES};
    use crate::keyspace::Keyspace;
    use crate::types::Encodings;

    /// Runs `request` behind `used` bytes of a reply, and gives its own bytes.
    fn run(db: &mut Keyspace, request: &str, used: usize) -> Outcome<Vec<u8>> {
        let words: Vec<&[u8]> = request.split(' ').map(str::as_bytes).collect();
        let mut commands = FAMILIES.iter().copied().flatten().copied().flatten();
        let command = commands.find(|command| command.name.as_bytes() == words[0]).unwrap();
        // Zeros that are never touched take no memory.
        let mut buffer = vec![0; used + 1024];
        buffer.truncate(used);
        let mut reply = Reply { start: 0, ..Reply::new(buffer, Protocol::Resp2) };
        let mut call = Call {
            db,
            reply: &mut reply,
            encodings: &Encodings::default(),
            rng: &mut fastrand::Rng::with_seed(1),
            spec: crate::registry::find(Compat::default(), words[0]).unwrap(),
            request: &words,
            max_string_len: 1024,
            may_block: false,
            woken_by: None,
            is_scripted: false,
            is_cluster: false,
            may_read_any_key: true,
            wait: &mut None,
        };
        let outcome = (command.handler)(&mut call, Args::new(&words[1..]));
        reply.finish(used, outcome).map(|()| reply.bytes()[used..].to_vec())
    }

    #[test]
    fn what_a_full_reply_cannot_carry_is_not_taken() {
        for (fill, read, takes) in [
            ("set k v", "get k", &["getdel k", "getset k w", "set k w get", "getex k pxat 1"][..]),
            ("rpush k a b", "llen k", &["lpop k", "rpop k 2", "blpop k 0", "lmpop 1 k left"]),
            ("hset k f v", "hlen k", &["hgetdel k fields 1 f", "hgetex k ex 0 fields 1 f"]),
            ("sadd k a b c", "scard k", &["spop k", "spop k 2", "spop k 3"]),
            ("zadd k 1 a", "zcard k", &["zpopmin k", "bzpopmax k 0", "zmpop 1 k min"]),
        ] {
            let mut db = Keyspace::new(1, 1);
            run(&mut db, fill, 0).unwrap();
            let before = run(&mut db, read, 0);
            for take in takes {
                assert_eq!(run(&mut db, take, MAX_REPLY), Err(TOO_LARGE), "{take}");
                assert_eq!(run(&mut db, read, 0), before, "{take}");
            }
        }
    }
}
