//! The geo commands, which work on sorted sets whose scores are places.

mod place;
mod query;
mod search;

use super::Reply;
use super::prelude::*;
use super::reply::Respond;
use crate::types::geo::Point;

pub(super) const FAMILY: Family = &[place::COMMANDS, search::COMMANDS];

fn point([longitude, latitude]: [&[u8]; 2], compat: Compat) -> Outcome<Point> {
    let (longitude, latitude) = (longitude.double(compat)?, latitude.double(compat)?);
    let off_the_map =
        || format!("ERR invalid longitude,latitude pair {longitude:.6},{latitude:.6}");
    let point = Point { longitude, latitude };
    if point.is_valid() { Ok(point) } else { Err(off_the_map().into()) }
}

/// How many metres `unit` is. Redis 6.2 knows the units only in lower case.
fn metres_in(unit: &[u8], compat: Compat) -> Outcome<f64> {
    const UNITS: [(&[u8], f64); 4] =
        [(b"m", 1.0), (b"km", 1000.0), (b"ft", 0.3048), (b"mi", 1609.34)];
    let is_caseless = compat.has(feature::CASELESS_UNITS);
    let is_named = |name| if is_caseless { unit.eq_ignore_ascii_case(name) } else { unit == name };
    let unknown = Error::new(if is_caseless {
        "ERR unsupported unit provided. please use M, KM, FT, MI"
    } else {
        "ERR unsupported unit provided. please use m, km, ft, mi"
    });
    UNITS.into_iter().find(|&(name, _)| is_named(name)).map(|(_, metres)| metres).ok_or(unknown)
}

/// A string with four decimal places, in RESP3 too.
struct Distance(f64);

impl Respond for Distance {
    fn write(self, reply: &mut Reply) {
        let scaled = (self.0 * 10_000.0).round_ties_even() as u64;
        reply.put(format!("{}.{:04}", scaled / 10_000, scaled % 10_000));
    }
}

impl Respond for Point {
    fn write(self, reply: &mut Reply) {
        if reply.compat.has(feature::SHORTEST_COORDINATES) {
            return reply.put((self.longitude, self.latitude));
        }
        reply.array(2);
        for degrees in [self.longitude, self.latitude] {
            let text = format!("{degrees:.17}");
            reply.spelled_double(text.trim_end_matches('0').trim_end_matches('.'));
        }
    }
}
