//! The payloads of `DUMP` and `FUNCTION DUMP`.

use super::input::Input;
use super::output::{Output, in_memory};
use super::{CHECKSUM, Version, read, write};
use crate::Compat;
use crate::compat::feature;
use crate::types::{Encodings, Entry};

/// Why a payload is not taken. Redis tells a client no more than this.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Refusal {
    VersionOrChecksum,
    Malformed,
}

pub(crate) fn dump(entry: &Entry, compat: Compat) -> Vec<u8> {
    sealed(compat, |output| write::value(output, entry, None, compat))
}

/// The value in `payload` under `key`, with no deadline.
pub(crate) fn restore(payload: &[u8], key: &[u8], encodings: &Encodings) -> Result<Entry, Refusal> {
    let (mut input, version) = unseal(payload, encodings.compat)?;
    let entry = input.byte().and_then(|tag| read::value(&mut input, tag, key, version, encodings));
    entry.ok().flatten().ok_or(Refusal::Malformed)
}

/// A payload of function libraries, given their code.
#[cfg(feature = "lua")]
pub(crate) fn dump_libraries<'a>(
    codes: impl IntoIterator<Item = &'a [u8]>,
    compat: Compat,
) -> Vec<u8> {
    sealed(compat, |output| codes.into_iter().for_each(|code| write::library(output, code)))
}

/// The code of each function library in `payload`.
pub(crate) fn restore_libraries(payload: &[u8], compat: Compat) -> Result<Vec<Vec<u8>>, Refusal> {
    let ((mut input, _), mut codes) = (unseal(payload, compat)?, Vec::new());
    while !input.is_empty() {
        let (Ok(super::tag::LIBRARY), Ok(code)) = (input.byte(), input.string()) else {
            return Err(Refusal::Malformed);
        };
        codes.push(code.into_owned());
    }
    Ok(codes)
}

fn sealed(compat: Compat, write_body: impl FnOnce(&mut Output)) -> Vec<u8> {
    in_memory(|sink| {
        let mut output = Output::new(sink);
        write_body(&mut output);
        output.raw(&Version::written_by(compat).0.to_le_bytes());
        output.finish()
    })
}

fn unseal(payload: &[u8], compat: Compat) -> Result<(Input<'_>, Version), Refusal> {
    let (summed, &checksum) = payload.split_last_chunk().ok_or(Refusal::VersionOrChecksum)?;
    let (body, &version) = summed.split_last_chunk().ok_or(Refusal::VersionOrChecksum)?;
    let (checksum, version) = (u64::from_le_bytes(checksum), Version(u16::from_le_bytes(version)));
    let is_readable = version.is_restored_by(compat);
    let is_whole = (checksum == 0 && compat.has(feature::OPTIONAL_CHECKSUMS))
        || checksum == CHECKSUM.checksum(summed);
    (is_readable && is_whole).then(|| (Input::new(body), version)).ok_or(Refusal::VersionOrChecksum)
}
