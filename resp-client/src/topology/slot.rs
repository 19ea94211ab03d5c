//! Hash slots, as the cluster specification defines them.

use crc::{CRC_16_XMODEM, Crc};

use crate::error::{Error, Result};
use crate::request::Request;

pub(crate) static CRC: Crc<u16> = Crc::<u16>::new(&CRC_16_XMODEM);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(u16);

impl Slot {
    pub(crate) const COUNT: usize = 16384;

    pub(crate) fn new(number: usize) -> Option<Self> {
        (number < Self::COUNT).then_some(Self(number as u16))
    }

    pub(crate) fn of(key: &[u8]) -> Self {
        Self(CRC.checksum(hash_tag(key).unwrap_or(key)) % Self::COUNT as u16)
    }

    pub(crate) fn number(self) -> usize {
        self.0.into()
    }
}

/// What stands between the first `{` and the next `}`, unless that is nothing.
fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let rest = &key[key.iter().position(|&byte| byte == b'{')? + 1..];
    Some(&rest[..rest.iter().position(|&byte| byte == b'}')?]).filter(|tag| !tag.is_empty())
}

/// The slots that some requests touch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Span {
    None,
    One(Slot),
    /// The first two.
    Many(Slot, Slot),
}

impl Span {
    pub(crate) fn of(request: &Request) -> Self {
        Self::None.with([request])
    }

    pub(crate) fn with<'a>(mut self, requests: impl IntoIterator<Item = &'a Request>) -> Self {
        for slot in requests.into_iter().flat_map(Request::keys).map(Slot::of) {
            match self {
                Self::None => self = Self::One(slot),
                Self::One(first) if first != slot => return Self::Many(first, slot),
                _ => {}
            }
        }
        self
    }

    /// The slot of something that must run on one node.
    pub(crate) fn single(self) -> Result<Option<Slot>> {
        match self {
            Self::None => Ok(None),
            Self::One(slot) => Ok(Some(slot)),
            Self::Many(Slot(one), Slot(other)) => Err(Error::invalid(format_args!(
                "the keys are in different slots, {one} and {other}; \
                 give them one hash tag, as in `{{user:7}}:cart`"
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_specifications_examples_hold() {
        assert_eq!(Slot::of(b"123456789"), Slot(0x31C3));
        for (key, tag) in [
            ("{user1000}.following", Some("user1000")),
            ("foo{}{bar}", None),
            ("foo{{bar}}zap", Some("{bar")),
            ("foo{bar}{zap}", Some("bar")),
            ("}foo{", None),
        ] {
            assert_eq!(hash_tag(key.as_bytes()), tag.map(str::as_bytes), "{key}");
        }
    }
}
