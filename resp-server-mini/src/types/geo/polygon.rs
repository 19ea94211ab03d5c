//! An area within straight lines between points, on a flat map of longitudes and latitudes.

use std::rc::Rc;

use super::{Point, RADIANS_PER_DEGREE, radians};

/// Its vertices in order. It has at least three.
#[derive(Clone, Debug)]
pub(crate) struct Polygon(pub(crate) Rc<[Point]>);

impl Polygon {
    /// The point of the surface above the mean of the vertices, taken in three dimensions.
    pub(crate) fn centroid(&self) -> Point {
        let [x, y, z] = self.0.iter().fold([0.0; 3], |[x, y, z], vertex| {
            let (longitude, latitude) = (radians(vertex.longitude), radians(vertex.latitude));
            let level = latitude.cos();
            [x + level * longitude.cos(), y + level * longitude.sin(), z + latitude.sin()]
        });
        Point {
            longitude: y.atan2(x) / RADIANS_PER_DEGREE,
            latitude: z.atan2((x * x + y * y).sqrt()) / RADIANS_PER_DEGREE,
        }
    }

    /// Its least longitude and latitude, and its greatest.
    pub(super) fn bounds(&self) -> [Point; 2] {
        [f64::min, f64::max].map(|pick| {
            self.0.iter().fold(self.0[0], |bound, vertex| Point {
                longitude: pick(bound.longitude, vertex.longitude),
                latitude: pick(bound.latitude, vertex.latitude),
            })
        })
    }

    /// A point is inside if a line from it to the east crosses an odd number of edges.
    pub(super) fn contains(&self, point: Point) -> bool {
        let edges = self.0.iter().zip(self.0.iter().cycle().skip(1));
        let crossed = edges.filter(|(from, to)| {
            let share = (point.latitude - to.latitude) / (from.latitude - to.latitude);
            (from.latitude > point.latitude) != (to.latitude > point.latitude)
                && point.longitude < to.longitude + share * (from.longitude - to.longitude)
        });
        crossed.count() % 2 == 1
    }
}
