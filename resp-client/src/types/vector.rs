//! What a search of a vector set finds.

use resp_codec::Kind;

use crate::declare::Reply;
use crate::{Error, ErrorKind, FromReply, Result};

/// A member that [`vsim`](crate::cmd::vsim) has found.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct VectorMatch<M, A> {
    /// Its name.
    pub member: M,
    /// From 1 for the same direction to 0 for the opposite one.
    pub score: f64,
    /// Its attributes, such as `Json<T>`, or an `Option` of that where a member may have none.
    pub attributes: A,
}

impl<M: FromReply, A: FromReply> VectorMatch<M, A> {
    /// For a fake or a test.
    pub fn new(member: M, score: f64, attributes: A) -> Self {
        Self { member, score, attributes }
    }

    /// RESP3 has a map from each member to a pair, and RESP2 one flat list.
    #[inline]
    pub(crate) fn read_all(reply: Reply<'_>) -> Result<Vec<Self>> {
        if let Kind::Map(_) = reply.frame().kind() {
            let all: Vec<(M, (f64, A))> = reply.parse()?;
            return Ok(Vec::from_iter(
                all.into_iter().map(|(it, (score, more))| Self::new(it, score, more)),
            ));
        }
        let parts = Vec::from_iter(reply.elements()?);
        let read = |row: &[Reply<'_>]| match row {
            [member, score, attributes] => {
                Ok(Self::new(member.parse()?, score.parse()?, attributes.parse()?))
            }
            _ => Err(Error::new(ErrorKind::Mismatch, "a member lacks its score or its attributes")),
        };
        parts.chunks(3).map(read).collect()
    }
}
