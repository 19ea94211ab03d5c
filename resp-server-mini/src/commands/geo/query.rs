//! The arguments of `GEOSEARCH` and of the `GEORADIUS` commands that it replaces.

use super::place::locate;
use super::{metres_in, point};
use crate::commands::prelude::*;
use crate::types::geo::{Area, Point, Polygon, Shape};
use crate::types::sorted_set::SortedSet;

/// Which command's grammar to read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Radius { by_member: bool, may_store: bool },
    Search { stores: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Nearest,
    Farthest,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Member,
    Coordinates,
    /// A polygon has its own.
    Centroid,
}

#[derive(Default)]
pub(super) struct Query<'a> {
    compat: Compat,
    takes_polygons: bool,
    origin: Option<Origin>,
    /// None if it is a member of a missing key.
    centre: Option<Point>,
    shape: Option<Shape>,
    /// In metres.
    pub(super) unit: f64,
    pub(super) order: Option<Order>,
    pub(super) count: Option<usize>,
    /// `ANY`: the first `count` that are found will do.
    pub(super) takes_any: bool,
    pub(super) with_distance: bool,
    pub(super) with_hash: bool,
    pub(super) with_coordinates: bool,
    pub(super) destination: Option<&'a [u8]>,
    pub(super) stores_distance: bool,
}

impl<'a> Query<'a> {
    /// Reads what follows the key that holds `set`. Some errors echo the command's name as sent.
    pub(super) fn parse(
        sent_name: &[u8],
        syntax: Syntax,
        set: Option<&SortedSet>,
        mut args: Args<'a>,
        (spec, compat): (&Spec, Compat),
    ) -> Outcome<Self> {
        let mut query =
            Self { compat, takes_polygons: spec.has_option("BYPOLYGON"), ..Self::default() };
        match syntax {
            // With no key to find the member in, Redis does not look at the radius.
            Syntax::Radius { by_member: true, .. } if set.is_none() => _ = args.take::<3>()?,
            Syntax::Radius { by_member, .. } => {
                let origin = if by_member { Origin::Member } else { Origin::Coordinates };
                query.read_centre(origin, set, &mut args)?;
                query.read_circle(args.take()?)?;
            }
            Syntax::Search { .. } => {}
        }
        while let Some(option) = args.keyword() {
            query.read_option(&option, syntax, set, &mut args)?;
        }
        query.check(sent_name, syntax)?;
        Ok(query)
    }

    pub(super) fn area(&self) -> Option<Area> {
        Some(Area { centre: self.centre?, shape: self.shape.clone()? })
    }

    /// How many details each member comes with.
    pub(super) fn details(&self) -> usize {
        [self.with_distance, self.with_hash, self.with_coordinates].map(usize::from).iter().sum()
    }

    fn read_option(
        &mut self,
        option: &str,
        syntax: Syntax,
        set: Option<&SortedSet>,
        args: &mut Args<'a>,
    ) -> Outcome {
        match (option, syntax) {
            ("WITHDIST", _) => self.with_distance = true,
            ("WITHHASH", _) => self.with_hash = true,
            ("WITHCOORD", _) => self.with_coordinates = true,
            ("ANY", _) => self.takes_any = true,
            ("ASC", _) => self.order = Some(Order::Nearest),
            ("DESC", _) => self.order = Some(Order::Farthest),
            ("COUNT", _) => {
                let count = usize::try_from(args.int()?).ok().filter(|&count| count > 0);
                self.count = Some(count.ok_or(Error::new("ERR COUNT must be > 0"))?);
            }
            ("STORE" | "STOREDIST", Syntax::Radius { may_store: true, .. }) => {
                self.destination = Some(args.next()?);
                self.stores_distance = option == "STOREDIST";
            }
            ("STOREDIST", Syntax::Search { stores: true }) => self.stores_distance = true,
            ("FROMMEMBER", Syntax::Search { .. }) => self.read_centre(Origin::Member, set, args)?,
            ("FROMLONLAT", Syntax::Search { .. }) => {
                self.read_centre(Origin::Coordinates, set, args)?;
            }
            ("BYRADIUS", Syntax::Search { .. }) => self.read_circle(args.take()?)?,
            ("BYBOX", Syntax::Search { .. }) => self.read_box(args.take()?)?,
            ("BYPOLYGON", Syntax::Search { .. }) if self.takes_polygons => {
                self.read_polygon(args)?
            }
            _ => return Err(Error::SYNTAX),
        }
        Ok(())
    }

    fn read_centre(&mut self, origin: Origin, set: Option<&SortedSet>, args: &mut Args) -> Outcome {
        const NO_MEMBER: Error = Error::new("ERR could not decode requested zset member");
        if self.origin.replace(origin).is_some_and(|earlier| earlier != origin) {
            return Err(Error::SYNTAX);
        }
        self.centre = match origin {
            Origin::Member => locate(set, args.next()?),
            _ => Some(point(args.take()?, self.compat)?),
        };
        if self.centre.is_none() && set.is_some() { Err(NO_MEMBER) } else { Ok(()) }
    }

    fn read_circle(&mut self, [radius, unit]: [&[u8]; 2]) -> Outcome {
        if !matches!(self.shape, None | Some(Shape::Circle { .. })) {
            return Err(Error::SYNTAX);
        }
        let radius = self.length(radius, "radius")?;
        if radius < 0.0 {
            return Err(Error::new("ERR radius cannot be negative"));
        }
        self.unit = metres_in(unit, self.compat)?;
        self.shape = Some(Shape::Circle { radius: radius * self.unit });
        Ok(())
    }

    fn read_box(&mut self, [width, height, unit]: [&[u8]; 3]) -> Outcome {
        if !matches!(self.shape, None | Some(Shape::Box { .. })) {
            return Err(Error::SYNTAX);
        }
        let (width, height) = (self.length(width, "width")?, self.length(height, "height")?);
        if width < 0.0 || height < 0.0 {
            return Err(Error::new("ERR height or width cannot be negative"));
        }
        self.unit = metres_in(unit, self.compat)?;
        self.shape = Some(Shape::Box { width: width * self.unit, height: height * self.unit });
        Ok(())
    }

    fn read_polygon(&mut self, args: &mut Args) -> Outcome {
        const TOO_FEW: Error = Error::new("ERR GEOSEARCH BYPOLYGON must have at least 3 vertices");
        if self.origin.replace(Origin::Centroid).is_some_and(|earlier| earlier != Origin::Centroid)
            || !matches!(self.shape, None | Some(Shape::Polygon(_)))
        {
            return Err(Error::SYNTAX);
        }
        let count = args.next()?.int_within_or(3..=i32::MAX.into(), TOO_FEW)?;
        let (pairs, _) = args.several(2 * count as usize).ok_or(TOO_FEW)?.as_chunks();
        let vertices = pairs.iter().map(|&pair| point(pair, self.compat));
        let polygon = Polygon(vertices.collect::<Outcome<_>>()?);
        (self.centre, self.unit) = (Some(polygon.centroid()), 1.0);
        self.shape = Some(Shape::Polygon(polygon));
        Ok(())
    }

    fn check(&self, sent_name: &[u8], syntax: Syntax) -> Outcome {
        let sent_name = sent_name.escape_ascii();
        let (name, stores) = match syntax {
            Syntax::Radius { .. } => ("STORE option in GEORADIUS", self.destination.is_some()),
            Syntax::Search { stores: true } => ("GEOSEARCHSTORE", true),
            Syntax::Search { stores: false } => ("GEOSEARCH", false),
        };
        let is_search = matches!(syntax, Syntax::Search { .. });
        let complaint = if stores && self.details() > 0 {
            format!("ERR {name} is not compatible with WITHDIST, WITHHASH and WITHCOORD options")
        } else if is_search && self.origin.is_none() {
            format!("ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for {sent_name}")
        } else if is_search && self.shape.is_none() {
            format!("ERR exactly one of BYRADIUS and BYBOX can be specified for {sent_name}")
        } else if self.takes_any && self.count.is_none() {
            "ERR the ANY argument requires COUNT argument".into()
        } else {
            return Ok(());
        };
        Err(complaint.into())
    }

    fn length(&self, text: &[u8], name: &str) -> Outcome<f64> {
        text.double(self.compat).map_err(|_| format!("ERR need numeric {name}").into())
    }
}
