//! Places, distances and areas.

use crate::declare::{Reply, Request};
use crate::{Args, FromReply, Result};

/// A place, in degrees. Its fields are named, since Redis puts them in the less usual order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Coordinates {
    /// From -180 in the west to 180 in the east.
    pub longitude: f64,
    /// From -85.05112878 in the south to 85.05112878 in the north.
    pub latitude: f64,
}

impl Coordinates {
    pub(crate) fn of((longitude, latitude): (f64, f64)) -> Self {
        Self { longitude, latitude }
    }
}

impl Args for Coordinates {
    fn write_args(self, request: &mut Request) {
        (self.longitude, self.latitude).write_args(request);
    }
}

/// A length along the Earth's surface. It is sent in metres.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Distance(f64);

impl Distance {
    const KILOMETER: f64 = 1000.0;
    const MILE: f64 = 1609.344;
    const FOOT: f64 = 0.3048;

    /// From metres.
    pub const fn from_meters(meters: f64) -> Self {
        Self(meters)
    }

    /// From kilometres.
    pub const fn from_kilometers(kilometers: f64) -> Self {
        Self(kilometers * Self::KILOMETER)
    }

    /// From international miles.
    pub const fn from_miles(miles: f64) -> Self {
        Self(miles * Self::MILE)
    }

    /// From feet.
    pub const fn from_feet(feet: f64) -> Self {
        Self(feet * Self::FOOT)
    }

    /// In metres.
    pub const fn as_meters(self) -> f64 {
        self.0
    }

    /// In kilometres.
    pub const fn as_kilometers(self) -> f64 {
        self.0 / Self::KILOMETER
    }

    /// In international miles.
    pub const fn as_miles(self) -> f64 {
        self.0 / Self::MILE
    }

    /// In feet.
    pub const fn as_feet(self) -> f64 {
        self.0 / Self::FOOT
    }
}

/// The shape that is searched around a centre.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Area {
    /// A circle of this radius.
    Radius(Distance),
    /// A box along the lines of latitude and longitude.
    Box {
        /// From west to east.
        width: Distance,
        /// From south to north.
        height: Distance,
    },
}

/// Redis 6.2 takes units only in lower case.
const METERS: &str = "m";

impl Args for Area {
    fn write_args(self, request: &mut Request) {
        match self {
            Self::Radius(radius) => ("BYRADIUS", radius.0, METERS).write_args(request),
            Self::Box { width, height } => ("BYBOX", width.0, height.0, METERS).write_args(request),
        }
    }
}

/// A member that a search found.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct GeoMatch<M> {
    /// The member.
    pub member: M,
    /// How far it is from the centre.
    pub distance: Distance,
    /// Where it is.
    pub coordinates: Coordinates,
    /// Its place as the 52-bit number that is its score.
    pub hash: u64,
}

impl<M: FromReply> GeoMatch<M> {
    #[inline]
    pub(crate) fn read_all(reply: Reply<'_>) -> Result<Vec<Self>> {
        let found = |(member, meters, hash, place)| Self {
            member,
            distance: Distance(meters),
            coordinates: Coordinates::of(place),
            hash,
        };
        Ok(reply.parse::<Vec<_>>()?.into_iter().map(found).collect())
    }
}
