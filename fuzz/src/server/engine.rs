//! Whatever clients send, the engine keeps its invariants and answers each request once.

use fastrand::Rng;
use resp_codec::{Encoder, Protocol};
use resp_server_mini::Compat;

use super::script::{self, Line};
use super::session::Session;
use crate::generate::{almost_resp, damage, rng_of};

/// The input is what one client sends.
pub(crate) fn bytes(input: &[u8]) {
    let (mut session, mut rng) = (Session::new(Compat::Redis8_8), rng_of(input));
    let (longest, mut rest) = (1 << rng.u8(3..13), input);
    while !rest.is_empty() {
        let piece;
        (piece, rest) = rest.split_at(rng.usize(1..=longest).min(rest.len()));
        session.send(0, piece);
    }
    session.finish();
}

pub(crate) fn generate_bytes(rng: &mut Rng) -> Vec<u8> {
    let mut input = Vec::new();
    for line in script::parse(&script::generate(rng)) {
        let Line::Send { words, .. } = line else { continue };
        match rng.u8(..40) {
            0 => input.extend(almost_resp(rng)),
            1..20 => input.extend([script::quoted(&words).as_bytes(), b"\r\n"].concat()),
            _ => Encoder::new(&mut input, Protocol::Resp2).request(&words),
        }
    }
    damage(rng, &mut input);
    input
}

/// The input is a [`script`].
pub(crate) fn commands(input: &[u8]) {
    play(&script::parse(input)).finish();
}

pub(super) fn play(lines: &[Line]) -> Session {
    let chosen = |line: &Line| if let Line::Profile(compat) = line { Some(*compat) } else { None };
    let mut session = Session::new(lines.iter().find_map(chosen).unwrap_or_default());
    play_on(&mut session, lines);
    session
}

pub(super) fn play_on(session: &mut Session, lines: &[Line]) {
    for line in lines {
        match line {
            Line::Send { client, words } => drop(session.ask(*client, words)),
            Line::Leave { client } => session.disconnect(*client),
            Line::Wait { millis } => session.advance(*millis),
            Line::Profile(_) => {}
        }
    }
}
