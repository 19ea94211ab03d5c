use std::fmt;

/// Why some bytes are not RESP, and where.
///
/// RESP has no way to find the next frame after a bad one, so close the connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    offset: usize,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, offset: usize) -> Self {
        Self { kind, offset }
    }

    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The position of the bad byte, or of the start of the bad number, line or token, counted
    /// from the first byte of the input.
    pub fn offset(&self) -> usize {
        self.offset
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at byte {}", self.kind, self.offset)
    }
}

impl std::error::Error for Error {}

impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::new(std::io::ErrorKind::InvalidData, error)
    }
}

/// The cause of an [`Error`].
///
/// Where Redis refuses a request for the same cause, its words are given in quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No type starts with this byte.
    UnknownType(u8),
    /// A line or a payload does not end in CR LF.
    ExpectedCrlf,
    /// An integer is malformed, has a leading zero, or does not fit in 64 bits.
    InvalidInteger,
    /// A double is malformed.
    InvalidDouble,
    /// A big number is not an optional sign and digits.
    InvalidBigNumber,
    /// A boolean is neither `t` nor `f`.
    InvalidBoolean,
    /// A verbatim string does not start with three bytes and a colon.
    InvalidVerbatim,
    /// A string's length is malformed or negative: "invalid bulk length".
    InvalidBulkLength,
    /// An aggregate's count is malformed: "invalid multibulk length".
    InvalidCount,
    /// A streamed string holds something other than a chunk.
    ExpectedChunk,
    /// A chunk stands outside a streamed string.
    UnexpectedChunk,
    /// An end marker stands outside a streamed aggregate, or where a value is due.
    UnexpectedEnd,

    /// Nesting is above [`Limits::max_depth`](crate::Limits::max_depth).
    TooDeep,
    /// A well-formed length is above [`Limits::max_bulk_len`](crate::Limits::max_bulk_len).
    BulkTooLong {
        /// The length announced, or reached by a streamed string.
        len: u64,
    },
    /// A well-formed count is above [`Limits::max_elements`](crate::Limits::max_elements).
    TooManyElements {
        /// The count announced, or reached by a streamed aggregate.
        count: u64,
    },
    /// A line of a reply is above [`Limits::max_line_len`](crate::Limits::max_line_len).
    LineTooLong,

    /// An inline request is above the line limit: "too big inline request".
    InlineTooLong,
    /// A request's first line is above the line limit: "too big mbulk count string".
    CountLineTooLong,
    /// An argument's first line is above the line limit: "too big bulk count string".
    LengthLineTooLong,
    /// A quote is left open, or text follows a closing one: "unbalanced quotes in request".
    UnbalancedQuotes,
    /// An argument starts with this byte and so is no bulk string: "expected '$', got …".
    ExpectedBulk(u8),
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownType(byte) => write!(f, "unknown type byte '{}'", byte.escape_ascii()),
            Self::ExpectedCrlf => f.write_str("expected CR LF"),
            Self::InvalidInteger => f.write_str("invalid integer"),
            Self::InvalidDouble => f.write_str("invalid double"),
            Self::InvalidBigNumber => f.write_str("invalid big number"),
            Self::InvalidBoolean => f.write_str("invalid boolean"),
            Self::InvalidVerbatim => f.write_str("verbatim string without a format"),
            Self::InvalidBulkLength => f.write_str("invalid bulk length"),
            Self::InvalidCount => f.write_str("invalid element count"),
            Self::ExpectedChunk => f.write_str("expected a chunk of a streamed string"),
            Self::UnexpectedChunk => f.write_str("chunk outside a streamed string"),
            Self::UnexpectedEnd => f.write_str("unexpected end marker"),
            Self::TooDeep => f.write_str("nesting is deeper than the limit"),
            Self::BulkTooLong { len } => {
                write!(f, "a string of {len} bytes is longer than the limit")
            }
            Self::TooManyElements { count } => {
                write!(f, "{count} elements are more than the limit")
            }
            Self::LineTooLong => f.write_str("line is longer than the limit"),
            Self::InlineTooLong => f.write_str("inline request is longer than the limit"),
            Self::CountLineTooLong => f.write_str("argument count line is longer than the limit"),
            Self::LengthLineTooLong => f.write_str("argument length line is longer than the limit"),
            Self::UnbalancedQuotes => f.write_str("unbalanced quotes"),
            Self::ExpectedBulk(byte) => write!(f, "expected '$', got '{}'", byte.escape_ascii()),
        }
    }
}

impl std::error::Error for ErrorKind {}
