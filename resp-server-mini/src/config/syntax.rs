//! The ways in which a setting's value is written. The complaints are Redis's.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;

use super::{Bind, Config, OutputLimit};
use crate::structures::element::canonical_int;

/// The error says what is wrong with the value.
pub(crate) type Parsed<T = ()> = Result<T, String>;

/// How a `T` is read and shown.
pub(crate) trait Syntax<T> {
    /// Reads the one argument of `CONFIG SET`.
    fn parse(&self, text: &str, value: &mut T) -> Parsed;

    /// The reply to `CONFIG GET`.
    fn show(&self, value: &T) -> String;

    /// Reads the words after the name on a line of a file.
    fn parse_line(&self, words: &[&str], value: &mut T) -> Parsed {
        match words {
            [text] => self.parse(text, value),
            _ => Err(format!("it takes one argument, not {}", words.len())),
        }
    }
}

pub(crate) struct YesNo;

impl Syntax<bool> for YesNo {
    fn parse(&self, text: &str, value: &mut bool) -> Parsed {
        let choice = OneOf(&[("yes", true), ("no", false)]);
        choice.parse(text, value).map_err(|_| "argument must be 'yes' or 'no'".into())
    }

    fn show(&self, value: &bool) -> String {
        if *value { "yes" } else { "no" }.into()
    }
}

/// One of some words, in any letter case.
pub(crate) struct OneOf<T: 'static>(pub(crate) &'static [(&'static str, T)]);

impl<T: Copy + PartialEq> Syntax<T> for OneOf<T> {
    fn parse(&self, text: &str, value: &mut T) -> Parsed {
        let found = self.0.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        let complaint = || {
            let words: Vec<&str> = self.0.iter().map(|&(word, _)| word).collect();
            format!("argument(s) must be one of the following: {}", words.join(", "))
        };
        *value = found.ok_or_else(complaint)?.1;
        Ok(())
    }

    fn show(&self, value: &T) -> String {
        self.0.iter().find(|(_, choice)| choice == value).map_or("", |&(word, _)| word).into()
    }
}

pub(crate) struct Seed;

impl Syntax<Config> for Seed {
    fn parse(&self, text: &str, config: &mut Config) -> Parsed {
        let seed = text.parse().map_err(|_| "argument must be an unsigned 64-bit integer")?;
        config.set_seed(seed);
        Ok(())
    }

    fn show(&self, config: &Config) -> String {
        config.encodings.seed.to_string()
    }
}

/// An integer from the first bound to the second.
pub(crate) struct Int(pub(crate) i64, pub(crate) i64);

/// The largest value of most settings: that of C's `int`.
pub(crate) const INT_MAX: i64 = i32::MAX as i64;

macro_rules! int_syntax {
    ($($int:ty),*) => {$(
        impl Syntax<$int> for Int {
            fn parse(&self, text: &str, value: &mut $int) -> Parsed {
                let int = canonical_int(text.as_bytes());
                let int = int.ok_or("argument couldn't be parsed into an integer")?;
                *value = within(int.into(), self.0.into(), self.1.into())?;
                Ok(())
            }

            fn show(&self, value: &$int) -> String {
                value.to_string()
            }
        }
    )*};
}

int_syntax!(i32, i64, u16, u32, u64, usize);

impl Syntax<Option<usize>> for Int {
    fn parse(&self, text: &str, value: &mut Option<usize>) -> Parsed {
        self.parse(text, value.insert(0))
    }

    fn show(&self, value: &Option<usize>) -> String {
        value.unwrap_or(0).to_string()
    }
}

/// A size such as `300mb`, from the first bound to the second.
pub(crate) struct Bytes(pub(crate) u64, pub(crate) u64);

/// The largest value of most sizes: that of C's `long`.
pub(crate) const LONG_MAX: u64 = i64::MAX as u64;

impl Syntax<usize> for Bytes {
    fn parse(&self, text: &str, value: &mut usize) -> Parsed {
        let bytes = parse_size(text).ok_or("argument must be a memory value")?;
        *value = within(bytes.into(), self.0.into(), self.1.into())?;
        Ok(())
    }

    fn show(&self, value: &usize) -> String {
        value.to_string()
    }
}

fn within<T: TryFrom<i128>>(int: i128, low: i128, high: i128) -> Parsed<T> {
    let value = T::try_from(int).ok().filter(|_| (low..=high).contains(&int));
    value.ok_or_else(|| format!("argument must be between {low} and {high} inclusive"))
}

/// `1k` is 1000 and `1kb` is 1024, and so on for `m` and `g`.
fn parse_size(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let unit: u64 = match unit.to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "k" => 1000,
        "kb" => 1 << 10,
        "m" => 1_000_000,
        "mb" => 1 << 20,
        "g" => 1_000_000_000,
        "gb" => 1 << 30,
        _ => return None,
    };
    unit.checked_mul(digits.parse().ok()?)
}

/// Any text. An empty one is `None`.
pub(crate) struct Text;

impl Syntax<String> for Text {
    fn parse(&self, text: &str, value: &mut String) -> Parsed {
        text.clone_into(value);
        Ok(())
    }

    fn show(&self, value: &String) -> String {
        value.clone()
    }
}

impl Syntax<PathBuf> for Text {
    fn parse(&self, text: &str, value: &mut PathBuf) -> Parsed {
        *value = text.into();
        Ok(())
    }

    fn show(&self, value: &PathBuf) -> String {
        value.display().to_string()
    }
}

impl<T: Default> Syntax<Option<T>> for Text
where
    Self: Syntax<T>,
{
    fn parse(&self, text: &str, value: &mut Option<T>) -> Parsed {
        *value = None;
        if text.is_empty() { Ok(()) } else { self.parse(text, value.insert(T::default())) }
    }

    fn show(&self, value: &Option<T>) -> String {
        value.as_ref().map(|value| self.show(value)).unwrap_or_default()
    }
}

/// The addresses of `bind`.
pub(super) struct Addresses;

impl Syntax<Vec<Bind>> for Addresses {
    fn parse(&self, text: &str, value: &mut Vec<Bind>) -> Parsed {
        let bind = |word: &str| {
            let address = word.strip_prefix('-').unwrap_or(word);
            let ip: IpAddr = match address.to_ascii_lowercase().as_str() {
                "*" => Ipv4Addr::UNSPECIFIED.into(),
                "::*" => Ipv6Addr::UNSPECIFIED.into(),
                "localhost" => Ipv4Addr::LOCALHOST.into(),
                ip => ip.parse().map_err(|_| format!("{address:?} is not an IP address"))?,
            };
            Ok(Bind { ip, is_optional: address != word })
        };
        *value = text.split_whitespace().map(bind).collect::<Parsed<_>>()?;
        if value.is_empty() { Err("it needs an address".into()) } else { Ok(()) }
    }

    fn show(&self, value: &Vec<Bind>) -> String {
        let show = |bind: &Bind| format!("{}{}", if bind.is_optional { "-" } else { "" }, bind.ip);
        value.iter().map(show).collect::<Vec<_>>().join(" ")
    }

    fn parse_line(&self, words: &[&str], value: &mut Vec<Bind>) -> Parsed {
        self.parse(&words.join(" "), value)
    }
}

/// `client-output-buffer-limit`: a class, two sizes and seconds, any number of times.
pub(super) struct OutputLimits;

impl Syntax<Config> for OutputLimits {
    fn parse(&self, text: &str, config: &mut Config) -> Parsed {
        let words: Vec<&str> = text.split_whitespace().collect();
        let (classes @ [_, ..], []) = words.as_chunks() else {
            return Err("Wrong number of arguments in buffer limit configuration.".into());
        };
        for &[class, hard, soft, seconds] in classes {
            let limit = match class.to_ascii_lowercase().as_str() {
                "normal" => &mut config.clients.normal_output,
                "pubsub" => &mut config.clients.pubsub_output,
                "replica" | "slave" => &mut config.clients.replica_output,
                _ => {
                    return Err(
                        "Invalid client class specified in buffer limit configuration.".into()
                    );
                }
            };
            Bytes(0, LONG_MAX)
                .parse(hard, &mut limit.hard)
                .and(Bytes(0, LONG_MAX).parse(soft, &mut limit.soft))
                .and(Int(0, INT_MAX).parse(seconds, &mut limit.soft_seconds))
                .map_err(|_| {
                    "Error in hard, soft or soft_seconds setting in buffer limit configuration."
                })?;
        }
        Ok(())
    }

    fn show(&self, config: &Config) -> String {
        let show = |(class, OutputLimit { hard, soft, soft_seconds })| {
            format!("{class} {hard} {soft} {soft_seconds}")
        };
        let classes = [
            ("normal", config.clients.normal_output),
            ("slave", config.clients.replica_output),
            ("pubsub", config.clients.pubsub_output),
        ];
        classes.map(show).join(" ")
    }

    fn parse_line(&self, words: &[&str], config: &mut Config) -> Parsed {
        self.parse(&words.join(" "), config)
    }
}
