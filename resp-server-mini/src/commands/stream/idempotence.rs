//! `XADD`'s `IDMP` and `IDMPAUTO`, and the commands that manage their receipts.

use smallvec::SmallVec;
use xxhash_rust::xxh3::Xxh3Default;

use super::ids;
use crate::commands::prelude::*;
use crate::types::stream::{Pair, Retention, Stream};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("xcfgset", xcfgset), Command::new("xidmprecord", xidmprecord)];

/// Who sends a message, and what they call it.
#[derive(Clone, Copy)]
pub(super) struct Sender<'a> {
    pub(super) producer: &'a [u8],
    /// None if its fields are to name it.
    message: Option<&'a [u8]>,
}

impl<'a> Sender<'a> {
    /// Reads `option` with its values into `sender`, and says whether it is one of the two.
    pub(super) fn read(
        sender: &mut Option<Self>,
        option: &str,
        args: &mut Args<'a>,
    ) -> Outcome<bool> {
        let empty = |what| format!("ERR syntax error, {option} requires a non-empty {what} ID");
        let (producer, message) = match option {
            "IDMP" if args.len() >= 2 => (args.next()?, args.optional()),
            "IDMPAUTO" if !args.is_empty() => (args.next()?, None),
            _ => return Ok(false),
        };
        match sender.replace(Self { producer, message }) {
            Some(_) => Err(Error::new("ERR syntax error, IDMP/IDMPAUTO specified multiple times")),
            None if producer.is_empty() => Err(empty("producer").into()),
            None if message.is_some_and(<[u8]>::is_empty) => Err(empty("idempotent").into()),
            None => Ok(true),
        }
    }

    /// The name of the message that has these fields.
    pub(super) fn message(self, fields: &[Pair<'_>]) -> SmallVec<[u8; 64]> {
        match self.message {
            Some(message) => message.into(),
            None => digest(fields)[..].into(),
        }
    }
}

/// It is the same for the same fields in any order. Snapshots hold it, so it has to be Redis's.
fn digest(fields: &[Pair<'_>]) -> [u8; 16] {
    let (mut sums, mut parities) = ([0_u64; 2], [0_u64; 2]);
    for [name, value] in fields {
        let mut hasher = Xxh3Default::new();
        hasher.update(name);
        hasher.update(&(name.len() as u64).to_le_bytes());
        hasher.update(value);
        let hash = hasher.digest128();
        for (index, half) in [hash as u64, (hash >> 64) as u64].into_iter().enumerate() {
            sums[index] = sums[index].wrapping_add(half);
            parities[index] ^= half;
        }
    }
    let [low, high] = [0, 1].map(|it| u128::from(sums[it] ^ parities[1 - it].rotate_left(1)));
    (high << 64 | low).to_le_bytes()
}

fn xcfgset(call: &mut Call, mut args: Args) -> Outcome {
    let mut stream = call.db.write::<Stream>(args.next()?)?.ok_or(Error::NO_SUCH_KEY)?;
    if args.is_empty() {
        return Err(Error::new("ERR At least one parameter must be specified"));
    }
    let (mut seconds, mut per_producer) = (None, None);
    while let Some(option) = args.keyword() {
        let (setting, range, unit) = match &*option {
            "IDMP-DURATION" => (&mut seconds, Retention::SECONDS, "seconds"),
            "IDMP-MAXSIZE" => (&mut per_producer, Retention::PER_PRODUCER, "entries"),
            _ => return Err(Error::SYNTAX),
        };
        let (name, value) = (&*option, args.next()?);
        if setting.is_some() {
            return Err(format!("ERR {name} specified multiple times").into());
        } else if !range.contains(setting.insert(value.int()?)) {
            let (low, high) = range.into_inner();
            return Err(format!("ERR {name} must be between {low} and {high} {unit}").into());
        }
    }
    let old = stream.receipts.retention();
    let new = Retention {
        seconds: seconds.unwrap_or(old.seconds),
        per_producer: per_producer.unwrap_or(old.per_producer),
    };
    stream.receipts.set_retention(new).map_err(|_| Error::NOT_AN_INTEGER)?;
    stream.count_changes((new != old).into());
    call.reply.ok()
}

fn xidmprecord(call: &mut Call, mut args: Args) -> Outcome {
    const TAKEN: Error =
        Error::new("ERR IID already exists for this producer with a different stream ID");
    let ([key, producer, message], id) = (args.take()?, ids::exact(args.next()?)?);
    if producer.is_empty() {
        return Err(Error::new("ERR producer ID must be non-empty"));
    } else if message.is_empty() {
        return Err(Error::new("ERR idempotent ID must be non-empty"));
    }
    let mut stream = call.db.write::<Stream>(key)?.ok_or(Error::NO_SUCH_KEY)?;
    stream.log.get(id).ok_or(Error::new("ERR No such message in stream"))?;
    match stream.receipts.get(producer, message) {
        Some(recorded) if recorded != id => return Err(TAKEN),
        Some(_) => {}
        None => {
            stream.receipts.record(producer, message, id);
            stream.count_changes(1);
        }
    }
    call.reply.ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digests_are_those_in_a_dump_from_redis() {
        let check = |fields: &[Pair<'_>], dumped: u128| {
            assert_eq!(digest(fields), dumped.to_be_bytes());
        };
        check(&[[b"", b""]], 0x1a9f_7ebb_aea1_d61d_30b6_b8da_a3e3_8da7);
        check(&[[b"ab", b"c"], [b"ab", b"c"]], 0xbe51_5db0_8683_9adf_c80c_2037_f735_815b);
        check(&[[b"d", b"efg"], [b"ab", b"c"]], 0x72f4_8027_2d4d_4856_969d_10e3_b39e_5165);
    }
}
