//! Places on the Earth, kept as the scores of a sorted set.
//!
//! Halving the map 26 times each way gives a [cell](grid) of under a metre, and the cell's number
//! is the score. Each larger cell is then one range of scores, so a search reads the few cells
//! around its centre and measures the distance to what it finds there.

mod grid;
mod polygon;

use std::ops::Bound;

use self::grid::{Axis, Cell, LATITUDES, LONGITUDES, MAX_DEPTH};
pub(crate) use self::polygon::Polygon;
use super::sorted_set::SortedSet;
use crate::structures::element::Element;

/// Redis takes the Earth for a sphere of this radius, in metres.
const EARTH_RADIUS: f64 = 6_372_797.560_856;
/// Half the equator in the Mercator projection, in metres.
const HALF_EQUATOR: f64 = 20_037_726.37;
const RADIANS_PER_DEGREE: f64 = std::f64::consts::PI / 180.0;

/// In degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point {
    pub(crate) longitude: f64,
    pub(crate) latitude: f64,
}

impl Point {
    /// Whether it is on the map, which ends short of the poles.
    pub(crate) fn is_valid(self) -> bool {
        LONGITUDES.contains(self.longitude) && LATITUDES.contains(self.latitude)
    }

    pub(crate) fn score(self) -> f64 {
        Cell::around(self, MAX_DEPTH).number() as f64
    }

    /// The middle of the cell that `score` numbers. ZADD may have stored any score at all.
    pub(crate) fn from_score(score: f64) -> Self {
        // Out of range, C's cast is undefined. This is what it gives Redis on x86-64.
        let number = if score < 0.0 { score as i64 as u64 } else { score as u64 };
        Cell::numbered(if score < u64::MAX as f64 { number } else { 0 }).middle()
    }

    /// The standard geohash, whose map reaches the poles. The last of its characters is padding.
    pub(crate) fn geohash(self) -> [u8; 11] {
        const DIGITS: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";
        let row = Axis::up_to(90.0).index(self.latitude, MAX_DEPTH);
        let number = Cell { row, ..Cell::around(self, MAX_DEPTH) }.number();
        std::array::from_fn(|place| match place {
            10 => b'0',
            _ => DIGITS[(number >> (47 - 5 * place)) as usize % 32],
        })
    }

    /// In metres, by the haversine formula.
    pub(crate) fn distance(self, other: Self) -> f64 {
        let half_sine = |from: f64, to: f64| ((radians(to) - radians(from)) / 2.0).sin();
        let across = half_sine(self.longitude, other.longitude);
        if across == 0.0 {
            return EARTH_RADIUS * (radians(other.latitude) - radians(self.latitude)).abs();
        }
        let along = half_sine(self.latitude, other.latitude);
        let narrowing = radians(self.latitude).cos() * radians(other.latitude).cos();
        2.0 * EARTH_RADIUS * (along * along + narrowing * across * across).sqrt().asin()
    }
}

fn radians(degrees: f64) -> f64 {
    degrees * RADIANS_PER_DEGREE
}

/// In metres.
#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Circle { radius: f64 },
    Box { width: f64, height: f64 },
    Polygon(Polygon),
}

#[derive(Clone, Debug)]
pub(crate) struct Area {
    pub(crate) centre: Point,
    pub(crate) shape: Shape,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Found<'a> {
    pub(crate) member: Element<'a>,
    pub(crate) score: f64,
    /// From the centre, in metres.
    pub(crate) distance: f64,
}

impl Area {
    /// The members inside, in the order in which Redis finds them.
    pub(crate) fn search(self, set: &SortedSet) -> impl Iterator<Item = Found<'_>> {
        let candidates = self.cells().into_iter().flat_map(|cell| {
            let (first, end) = cell.scores();
            set.range(set.ranks_by_score(Bound::Included(first), Bound::Excluded(end)), false)
        });
        candidates.filter_map(move |(member, score)| {
            Some(Found { member, score, distance: self.distance_inside(Point::from_score(score))? })
        })
    }

    fn distance_inside(&self, point: Point) -> Option<f64> {
        let distance = self.centre.distance(point);
        let is_outside = match self.shape {
            Shape::Circle { radius } => distance > radius,
            Shape::Polygon(ref polygon) => !polygon.contains(point),
            Shape::Box { width, height } => {
                let level = Point { latitude: point.latitude, ..self.centre };
                level.distance(self.centre) > height / 2.0 || point.distance(level) > width / 2.0
            }
        };
        (!is_outside).then_some(distance)
    }

    /// The south-west and north-east corners of its bounds, and the metres to its farthest point.
    fn extent(&self) -> ([Point; 2], f64) {
        let (half_width, half_height, reach) = match self.shape {
            Shape::Circle { radius } => (radius, radius, radius),
            Shape::Box { width, height } => {
                let (across, along) = (width / 2.0, height / 2.0);
                (across, along, (across * across + along * along).sqrt())
            }
            Shape::Polygon(ref polygon) => {
                let [low, high] = polygon.bounds();
                let mixed =
                    [(low, high), (high, low)].map(|(a, b)| Point { latitude: b.latitude, ..a });
                let corners = [low, high].into_iter().chain(mixed);
                return (
                    [low, high],
                    corners.map(|it| self.centre.distance(it)).fold(0.0, f64::max),
                );
            }
        };
        let Point { longitude, latitude } = self.centre;
        let along = half_height / EARTH_RADIUS / RADIANS_PER_DEGREE;
        // A metre spans the most degrees at the edge that is nearer the pole.
        let poleward = if latitude < 0.0 { latitude - along } else { latitude + along };
        let across = half_width / EARTH_RADIUS / radians(poleward).cos() / RADIANS_PER_DEGREE;
        let low = Point { longitude: longitude - across, latitude: latitude - along };
        ([low, Point { longitude: longitude + across, latitude: latitude + along }], reach)
    }

    /// The cell of the centre, and those of its eight neighbours that the area may reach into.
    fn cells(&self) -> Vec<Cell> {
        let (
            [
                Point { longitude: west, latitude: south },
                Point { longitude: east, latitude: north },
            ],
            reach,
        ) = self.extent();
        let mut home = Cell::around(self.centre, depth_for(reach, self.centre.latitude));
        let (lowest, highest) = (home.moved(-1, -1).corners().0, home.moved(1, 1).corners().1);
        let overflows = highest.latitude < north
            || lowest.latitude > south
            || highest.longitude < east
            || lowest.longitude > west;
        if overflows && home.depth > 1 {
            home = Cell::around(self.centre, home.depth - 1);
        }

        let (low, high) = home.corners();
        let is_out_of_reach = |right: i32, up: i32| {
            (up < 0 && low.latitude < south)
                || (up > 0 && high.latitude > north)
                || (right < 0 && low.longitude < west)
                || (right > 0 && high.longitude > east)
        };
        let moves = [(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)];
        let mut cells = vec![home];
        for (right, up) in moves {
            let cell = home.moved(right, up);
            if !cells.contains(&cell) && (home.depth == 1 || !is_out_of_reach(right, up)) {
                cells.push(cell);
            }
        }
        cells
    }
}

/// The depth at which a cell is somewhat larger than `reach` metres. Cells narrow toward the poles.
fn depth_for(reach: f64, latitude: f64) -> u32 {
    let doublings = (0..32).take_while(|&times| reach * 2f64.powi(times) < HALF_EQUATOR).count();
    let narrowing = u32::from(latitude.abs() > 66.0) + u32::from(latitude.abs() > 80.0);
    (doublings as u32).saturating_sub(1 + narrowing).clamp(1, MAX_DEPTH)
}
