//! The look: colours, markers and lines, in the coordinates of the whole picture.

use plotters::coord::Shift;
use plotters::element::DashedPathElement;
use plotters::prelude::*;

/// plotters rounds to whole units, so it draws this many to a pixel.
pub(super) const UNIT: i32 = 4;

pub(super) type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;
pub(super) type Spot = (i32, i32);

/// Okabe and Ito's colours for colour-blind readers, with a grey and an indigo in place of their
/// black and their pale yellow.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x33, 0x22, 0x88),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x77, 0x77, 0x77),
];

/// Each colour's marker, which tells it apart in grey: a polygon's corners, its turn in degrees, and
/// the radii of its even and its odd corners.
const MARKERS: [(u32, f64, [f64; 2]); 8] = [
    (12, 0.0, [1.0, 1.0]),
    (4, 45.0, [1.25, 1.25]),
    (3, 0.0, [1.4, 1.4]),
    (4, 0.0, [1.3, 1.3]),
    (3, 180.0, [1.4, 1.4]),
    (10, 0.0, [1.6, 0.7]),
    (3, 90.0, [1.4, 1.4]),
    (8, 45.0, [1.7, 0.55]),
];

/// A colour with its marker, on a canvas.
#[derive(Clone, Copy)]
pub(super) struct Pen<'c, 'a> {
    pub canvas: &'c Canvas<'a>,
    /// `None` is black, with round markers.
    pub index: Option<usize>,
}

impl Pen<'_, '_> {
    fn colour(self) -> RGBColor {
        self.index.map_or(BLACK, |index| COLOURS[index % COLOURS.len()])
    }

    /// A line `width` units wide, with dashes and gaps of the given lengths in pixels.
    pub fn line(self, spots: Vec<Spot>, width: u32, dashes: Option<(i32, i32)>) -> Drawn {
        let stroke = self.colour().stroke_width(width);
        match dashes {
            Some((dash, gap)) => {
                self.canvas.draw(&DashedPathElement::new(spots, dash * UNIT, gap * UNIT, stroke))
            }
            None => self.canvas.draw(&PathElement::new(spots, stroke)),
        }
    }

    /// A pale upright bar, `width` units wide.
    pub fn bar(self, x: i32, top: i32, bottom: i32, width: u32) -> Drawn {
        self.canvas.draw(&PathElement::new(
            [(x, top), (x, bottom)],
            self.colour().mix(0.25).stroke_width(width),
        ))
    }

    /// A marker of about this radius in pixels.
    pub fn marker(self, (x, y): Spot, radius: f64, hollow: bool) -> Drawn {
        let (corners, turn, radii) = MARKERS[self.index.unwrap_or(0) % MARKERS.len()];
        let corner = |i: u32| {
            let angle = (turn + 360.0 * f64::from(i) / f64::from(corners)).to_radians();
            let reach = radius * f64::from(UNIT) * radii[i as usize % 2];
            (x + (reach * angle.sin()).round() as i32, y - (reach * angle.cos()).round() as i32)
        };
        let fill = if hollow { WHITE } else { self.colour() };
        self.canvas
            .draw(&Polygon::new((0..corners).map(corner).collect::<Vec<_>>(), fill.filled()))?;
        if hollow {
            self.line((0..corners + 2).map(|i| corner(i % corners)).collect(), 5, None)
        } else {
            Ok(())
        }
    }
}
