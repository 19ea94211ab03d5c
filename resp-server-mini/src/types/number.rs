//! Floating-point numbers as Redis reads and writes them, which is as C's library does.

use std::fmt::Write;

use rustc_apfloat::ieee::{Double, X87DoubleExtended};
use rustc_apfloat::{Float, Round, Status};

use crate::Compat;
use crate::compat::feature;

/// Redis reads a long double from a buffer of this size.
const MAX_LONG_DOUBLE_TEXT: usize = 5 << 10;

/// A double, in decimal or hexadecimal. NaN, spaces, and what overflows or rounds to zero are
/// refused.
#[inline]
pub(crate) fn parse_double(bytes: &[u8]) -> Option<f64> {
    // Most scores are whole, and a double holds up to 15 digits exactly.
    if (1..=15).contains(&bytes.len()) && bytes.iter().all(u8::is_ascii_digit) {
        return Some(bytes.iter().fold(0, |high, digit| high * 10 + i64::from(digit - b'0')) as f64);
    }
    let text = str::from_utf8(bytes).ok()?;
    match text.parse::<f64>() {
        Ok(double) if double.is_normal() => Some(double),
        _ => parse_exactly::<Double>(text).map(|double| f64::from_bits(double.to_bits() as u64)),
    }
}

/// The same, in the notations that a profile takes.
#[inline]
pub(crate) fn parse_double_in(compat: Compat, bytes: &[u8]) -> Option<f64> {
    let is_hexadecimal = || bytes.iter().any(|byte| byte.eq_ignore_ascii_case(&b'x'));
    parse_double(bytes).filter(|_| !(compat.has(feature::DECIMAL_DOUBLES) && is_hexadecimal()))
}

fn parse_exactly<F: Float>(text: &str) -> Option<F> {
    if text.len() >= MAX_LONG_DOUBLE_TEXT {
        return None;
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let magnitude = if matches!(&*unsigned, "inf" | "infinity") {
        F::INFINITY
    } else {
        let parsed = F::from_str_r(&normalized(&unsigned)?, Round::NearestTiesToEven).ok()?;
        let is_lost = parsed.status.contains(Status::UNDERFLOW) && parsed.value.is_zero();
        (!is_lost && parsed.value.is_finite()).then_some(parsed.value)?
    };
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// An unsigned number in lower case, rewritten with every optional part, if it is well formed.
fn normalized(text: &str) -> Option<String> {
    /// Beyond this, any number of the allowed length overflows or underflows.
    const MAX_EXPONENT: f64 = 30_000.0;
    let (prefix, radix, marker) =
        if text.starts_with("0x") { ("0x", 16, 'p') } else { ("", 10, 'e') };
    let (mantissa, exponent) =
        text[prefix.len()..].split_once(marker).unwrap_or((&text[prefix.len()..], "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let are_digits = |digits: &str, radix| digits.chars().all(|digit| digit.is_digit(radix));
    let is_valid = whole.len() + fraction.len() > 0
        && are_digits(whole, radix)
        && are_digits(fraction, radix)
        && are_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent), 10);
    let exponent = exponent.parse::<f64>().ok()?.clamp(-MAX_EXPONENT, MAX_EXPONENT) as i32;
    is_valid.then(|| format!("{prefix}0{whole}.{fraction}0{marker}{exponent}"))
}

/// `double` as C's `%.17g` writes it.
pub(crate) fn seventeen_digits(double: f64) -> String {
    significant_digits(double, 17)
}

/// `double` as C's `%g` writes it with this precision.
pub(crate) fn significant_digits(double: f64, count: usize) -> String {
    let scientific = format!("{:.*e}", count - 1, double.abs());
    let Some((digits, exponent)) = scientific.split_once('e') else { return double.to_string() };
    general_form(double.is_sign_negative(), &digits.replace('.', ""), exponent.parse().unwrap_or(0))
}

/// Lays rounded digits out as `%g` does. The first stands for ten to the power of `exponent`.
fn general_form(is_negative: bool, digits: &str, exponent: i32) -> String {
    let pointed = |whole: &str, fraction: &str| {
        let (sign, fraction) = (if is_negative { "-" } else { "" }, fraction.trim_end_matches('0'));
        format!("{sign}{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." })
    };
    match usize::try_from(exponent) {
        Ok(last) if last < digits.len() => pointed(&digits[..=last], &digits[last + 1..]),
        Err(_) if exponent >= -4 => pointed("0", &("0".repeat((-1 - exponent) as usize) + digits)),
        _ => format!("{}e{exponent:+03}", pointed(&digits[..1], &digits[1..])),
    }
}

/// x86's 80-bit float, in which `INCRBYFLOAT` and its kin add. It is never NaN.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct LongDouble(X87DoubleExtended);

impl LongDouble {
    pub(crate) const ZERO: Self = Self(X87DoubleExtended::ZERO);

    pub(crate) fn largest() -> Self {
        Self(X87DoubleExtended::largest())
    }

    /// Takes what [`parse_double`] does, with this type's range.
    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        parse_exactly(str::from_utf8(bytes).ok()?).map(Self)
    }

    pub(crate) fn is_finite(self) -> bool {
        self.0.is_finite()
    }

    pub(crate) fn negated(self) -> Self {
        Self(-self.0)
    }

    /// One of the two is finite.
    pub(crate) fn plus(self, other: Self) -> Self {
        Self((self.0 + other.0).value)
    }

    /// The sum, if it is finite.
    pub(crate) fn checked_add(self, other: Self) -> Option<Self> {
        Some(self.plus(other)).filter(|sum| sum.is_finite())
    }

    /// A thousand times the number, rounded up, or the nearest `i64` to that.
    pub(crate) fn thousandths(self) -> i64 {
        let scaled = (self.0 * X87DoubleExtended::from_u128(1000).value).value;
        scaled.to_i128_r(64, Round::TowardPositive, &mut false).value as i64
    }

    /// A finite number in full, rounded to 17 decimal places, without trailing zeros.
    pub(crate) fn to_text(self) -> String {
        const SCALE: u128 = 10u128.pow(17);
        let bits = self.0.to_bits();
        let (mantissa, exponent) = (bits as u64, (bits >> 64 & 0x7fff) as i32 - 16383 - 63);
        let mut text = String::from(if self.0.is_negative() { "-" } else { "" });
        if let Ok(doublings) = u32::try_from(exponent) {
            return text + &multiplied(mantissa, 2, doublings);
        }
        let (scaled, shift) = (u128::from(mantissa) * SCALE, exponent.unsigned_abs().min(127));
        let (down, rest, half) = (scaled >> shift, scaled & ((1 << shift) - 1), 1 << (shift - 1));
        let rounded = down + u128::from(rest > half || (rest == half && down % 2 == 1));
        if rounded == 0 {
            return "0".into();
        }
        let _ = write!(text, "{}.{:017}", rounded / SCALE, rounded % SCALE);
        text.trim_end_matches('0').trim_end_matches('.').into()
    }
}

#[cfg(feature = "arrays")]
impl LongDouble {
    pub(crate) fn from_int(int: i64) -> Self {
        Self(X87DoubleExtended::from_i128(int.into()).value)
    }

    pub(crate) fn from_double(double: f64) -> Self {
        Self(
            rustc_apfloat::FloatConvert::convert(
                Double::from_bits(double.to_bits().into()),
                &mut false,
            )
            .value,
        )
    }

    /// Its whole part, if that fits.
    pub(crate) fn truncated(self) -> Option<i64> {
        let whole = self.0.to_i128(64);
        (!whole.status.contains(Status::INVALID_OP)).then_some(whole.value as i64)
    }

    /// As C's `%.17Lg` writes it. A sum of two infinities may be NaN.
    pub(crate) fn to_seventeen_digits(self) -> String {
        let (bits, is_negative) = (self.0.to_bits(), self.0.is_negative());
        if self.0.is_nan() {
            return "nan".into();
        } else if self.0.is_infinite() || self.0.is_zero() {
            let sign = if is_negative { "-" } else { "" };
            return format!("{sign}{}", if self.0.is_zero() { "0" } else { "inf" });
        }
        // Halving is multiplying by five, and moving the point.
        let doublings = ((bits >> 64 & 0x7fff) as i32).max(1) - 16383 - 63;
        let factor = if doublings < 0 { 5 } else { 2 };
        let exact = multiplied(bits as u64, factor, doublings.unsigned_abs());
        let padded = format!("{exact:0<18}");
        let (kept, rest) =
            (padded[..17].parse().unwrap_or(0u64), padded[17..].trim_end_matches('0'));
        let rounded = (kept + u64::from(rest > "5" || (rest == "5" && kept % 2 == 1))).to_string();
        let exponent = (exact.len() + rounded.len()) as i32 - 18 + doublings.min(0);
        general_form(is_negative, &rounded[..17], exponent)
    }
}

/// `number` times `factor`, which is at most 5, to the power of `times`, in decimal.
fn multiplied(number: u64, factor: u128, mut times: u32) -> String {
    const BASE: u128 = 10u128.pow(18);
    let mut limbs = vec![u128::from(number)];
    loop {
        let step = times.min(24);
        let mut carry = 0;
        for limb in &mut limbs {
            let wide = *limb * factor.pow(step) + carry;
            (*limb, carry) = (wide % BASE, wide / BASE);
        }
        limbs.extend((carry > 0).then_some(carry));
        times -= step;
        if times == 0 {
            let padded: String = limbs.iter().rev().map(|limb| format!("{limb:018}")).collect();
            return padded.trim_start_matches('0').into();
        }
    }
}
