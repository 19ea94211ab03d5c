//! A frame that a Lua script returned, in which null may stand for `false`.

use std::borrow::Cow;
use std::iter::Map;

use crate::tree::{Shape, Tree};
use crate::{Elements, Frame};

#[derive(Clone, Copy)]
pub(super) struct FromLua<'a>(pub(super) Frame<'a>);

impl<'a> Tree<'a> for FromLua<'a> {
    type Children = Map<Elements<'a>, fn(Frame<'a>) -> Self>;

    const NULL_IS_FALSE: bool = true;

    #[inline]
    fn shape(self) -> Shape<'a, Self::Children> {
        let wrap = |all: Elements<'a>| all.map(Self as fn(_) -> _);
        match self.0.shape() {
            Shape::Null => Shape::Null,
            Shape::Simple(text) => Shape::Simple(text),
            Shape::Error(text) => Shape::Error(text),
            Shape::Integer(number) => Shape::Integer(number),
            Shape::Bulk(bytes) => Shape::Bulk(bytes),
            Shape::Boolean(truth) => Shape::Boolean(truth),
            Shape::Double(number) => Shape::Double(number),
            Shape::BigNumber(digits) => Shape::BigNumber(digits),
            Shape::Verbatim(text) => Shape::Verbatim(text),
            Shape::Array(all) => Shape::Array(wrap(all)),
            Shape::Set(all) => Shape::Set(wrap(all)),
            Shape::Push(all) => Shape::Push(wrap(all)),
            Shape::Map(all) => Shape::Map(wrap(all)),
        }
    }

    fn spelling(self) -> Option<&'a [u8]> {
        self.0.spelling()
    }

    fn wire(self) -> Cow<'a, [u8]> {
        self.0.wire()
    }
}
