//! Hash slots, as the cluster specification defines them.

use crate::error::{Error, Result};
use crate::request::Request;

/// CRC-16/XMODEM, whose polynomial x^16 + x^12 + x^5 + 1 is so sparse that it needs no table.
pub(crate) fn crc16(bytes: &[u8]) -> u16 {
    bytes.iter().fold(0, |crc, &byte| {
        let top = (crc >> 8) ^ u16::from(byte);
        let quotient = top ^ (top >> 4);
        (crc << 8) ^ (quotient << 12) ^ (quotient << 5) ^ quotient
    })
}

/// How the error starts for keys that must share a slot and do not.
pub(crate) const CROSS_SLOT: &str = "the keys are in different slots";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(u16);

impl Slot {
    pub(crate) const COUNT: usize = 16384;

    pub(crate) fn new(number: usize) -> Option<Self> {
        (number < Self::COUNT).then_some(Self(number as u16))
    }

    pub(crate) fn of(key: &[u8]) -> Self {
        Self(crc16(hash_tag(key).unwrap_or(key)) % Self::COUNT as u16)
    }

    pub(crate) fn number(self) -> usize {
        self.0.into()
    }
}

/// The name of a key that goes with `key`, and has its slot. It starts with `key` where it can, so
/// that a user's rights to a prefix cover it.
#[cfg(feature = "json")]
pub(crate) fn companion(key: &[u8], suffix: &str) -> Vec<u8> {
    let plain = [key, b":", suffix.as_bytes()].concat();
    let tagged = [&plain[..], b"{", key, b"}"].concat();
    let numbered = (0_u32..).map(|tag| [format!("{{{tag}}}").as_bytes(), &plain].concat());
    let mut names =
        hash_tag(key).map(|_| plain.clone()).into_iter().chain([tagged]).chain(numbered);
    names.find(|name| Slot::of(name) == Slot::of(key)).expect("some number has each slot")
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
                "{CROSS_SLOT}, {one} and {other}; \
                 give them one hash tag, as in `{{user:7}}:cart`"
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(feature = "json")]
    fn a_companion_has_its_keys_slot_whatever_braces_that_has() {
        assert_eq!(companion(b"app:mail", "dead"), b"app:mail:dead{app:mail}");
        assert_eq!(companion(b"{app}:mail", "dead"), b"{app}:mail:dead");
        for key in ["", "a}b", "a{b", "a{}b", "}{"].map(str::as_bytes) {
            assert_eq!(Slot::of(&companion(key, "dead")), Slot::of(key));
        }
    }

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
