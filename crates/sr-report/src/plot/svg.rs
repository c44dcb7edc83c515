//! Lays a chart out and draws it.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use sr_analysis::measure::Basis;

use super::axis::Fitted;
use super::pen::{Canvas, Drawn, Pen, Spot, UNIT};
use super::{Chart, Datum, Series, Style};

// In pixels.
const WIDTH: i32 = 480;
const TITLE: i32 = 34;
const PLOT: i32 = 270;
const X_LABELS: i32 = 46;
const RIGHT: i32 = 24;
const LEGEND_ROW: i32 = 20;
const SWATCH: i32 = 42;
const FONT: f64 = 14.0;
/// A generous width of a character, in units of the font's size.
const CHARACTER: f64 = 0.56;
/// The distance between the markers on a line.
const SPACING: f64 = 48.0;

fn font(size: f64) -> TextStyle<'static> {
    // plotters writes an SVG font 1.24 times smaller than it is asked to.
    ("Helvetica, Arial, 'Liberation Sans', sans-serif", 1.24 * size * f64::from(UNIT))
        .into_font()
        .color(&BLACK)
}

fn text_width(characters: usize, size: f64) -> i32 {
    (characters as f64 * size * CHARACTER).ceil() as i32
}

/// The size, at most `size`, at which `text` fits in `room` pixels.
fn size_to_fit(text: &str, size: f64, room: i32) -> f64 {
    size.min(f64::from(room) / (CHARACTER * text.chars().count() as f64))
}

pub(super) fn draw(chart: &Chart) -> String {
    let mut listed: Vec<&Series> = Vec::new();
    for series in chart.series.iter().filter(|series| !series.label.is_empty()) {
        if listed.iter().all(|other| other.label != series.label) {
            listed.push(series);
        }
    }
    let longest = listed.iter().map(|series| series.label.chars().count()).max().unwrap_or(0);
    let columns = ((WIDTH - 12) / (SWATCH + text_width(longest, FONT - 1.0))).clamp(1, 3);
    let rows = listed.len().div_ceil(columns as usize) as i32;
    let height = TITLE + PLOT + X_LABELS + rows * LEGEND_ROW + 10;

    let mut svg = String::new();
    let paint = |canvas: Canvas| {
        canvas.fill(&WHITE)?;
        let title = font(size_to_fit(&chart.title, FONT + 2.0, WIDTH - 16));
        canvas.draw_text(
            &chart.title,
            &title.pos(Pos::new(HPos::Center, VPos::Center)),
            (UNIT * WIDTH / 2, UNIT * TITLE / 2),
        )?;
        let frame = Frame::draw(&canvas, chart, height)?;
        for series in &chart.series {
            frame.brackets(Pen { canvas: &canvas, index: series.pen }, series)?;
        }
        for series in &chart.series {
            frame.series(Pen { canvas: &canvas, index: series.pen }, series)?;
        }
        legend(&canvas, &listed, columns)?;
        canvas.present()
    };
    let size = ((UNIT * WIDTH) as u32, (UNIT * height) as u32);
    paint(SVGBackend::with_string(&mut svg, size).into_drawing_area())
        .expect("drawing in memory does not fail");
    // The view box keeps the fine units.
    let sides = |width, height| format!(r#"width="{width}" height="{height}""#);
    svg.replacen(
        &sides(UNIT * WIDTH, UNIT * height),
        &(sides(WIDTH, height) + r#" stroke-linejoin="round""#),
        1,
    )
}

fn legend(canvas: &Canvas, listed: &[&Series], columns: i32) -> Drawn {
    let room = (WIDTH - 12) / columns;
    for (i, series) in (0..).zip(listed) {
        let (x, y) = (
            12 + i % columns * room,
            TITLE + PLOT + X_LABELS + 4 + i / columns * LEGEND_ROW + LEGEND_ROW / 2,
        );
        let (pen, at) =
            (Pen { canvas, index: series.pen }, |offset: i32| (UNIT * (x + offset), UNIT * y));
        let hollow = series.points.iter().all(is_extrapolated);
        stroke(pen, series.style, vec![at(0), at(30)], hollow)?;
        if matches!(series.style, Style::Line | Style::Dots) {
            pen.marker(at(15), 3.6, hollow)?;
        }
        let label = font(size_to_fit(&series.label, FONT - 1.0, room - SWATCH));
        canvas.draw_text(
            &series.label,
            &label.pos(Pos::new(HPos::Left, VPos::Center)),
            at(SWATCH - 6),
        )?;
    }
    Ok(())
}

fn is_extrapolated(datum: &Datum) -> bool {
    datum.basis == Some(Basis::Extrapolated)
}

fn stroke(pen: Pen, style: Style, mut spots: Vec<Spot>, extrapolated: bool) -> Drawn {
    spots.dedup();
    match style {
        Style::Line => pen.line(spots, 8, extrapolated.then_some((5, 4))),
        Style::Dots => Ok(()),
        Style::Thin => pen.line(spots, 4, None),
        Style::Dashed => pen.line(spots, 6, Some((9, 5))),
        Style::Guide => pen.line(spots, 6, Some((2, 3))),
    }
}

/// The rectangle between the axes. Places in it are shares of its sides.
struct Frame<'a> {
    x: Fitted<'a>,
    y: Fitted<'a>,
    left: i32,
}

impl<'a> Frame<'a> {
    fn draw(
        canvas: &Canvas,
        chart: &'a Chart,
        height: i32,
    ) -> Result<Self, DrawingAreaErrorKind<std::io::Error>> {
        let data = || {
            chart
                .series
                .iter()
                .filter(|series| series.style != Style::Guide)
                .flat_map(|series| &series.points)
        };
        let x = chart.x.fitted(data().filter(|datum| !datum.y.is_nan()).map(|datum| datum.x));
        let y = chart.y.fitted(data().filter(|datum| x.share(datum.x) >= 0.0).map(|datum| datum.y));
        let left = 40 + text_width(y.label_length(), FONT - 1.0);
        ChartBuilder::on(canvas)
            .margin_top(UNIT * TITLE)
            .margin_left(UNIT * 8)
            .margin_right(UNIT * RIGHT)
            .margin_bottom(UNIT * (height - TITLE - PLOT - X_LABELS))
            .x_label_area_size(UNIT * X_LABELS)
            .y_label_area_size(UNIT * (left - 8))
            .build_cartesian_2d(x, y)?
            .configure_mesh()
            .bold_line_style(RGBColor(0xe4, 0xe4, 0xe4).stroke_width(3))
            .axis_style(RGBColor(0x44, 0x44, 0x44).stroke_width(4))
            .set_all_tick_mark_size(4 * UNIT)
            .label_style(font(FONT - 1.0))
            .axis_desc_style(font(size_to_fit(&chart.y.label, FONT, PLOT + TITLE)))
            .x_desc(&chart.x.label)
            .y_desc(&chart.y.label)
            .draw()?;
        Ok(Self { x, y, left })
    }

    fn place(&self, datum: &Datum) -> [f64; 2] {
        [self.x.share(datum.x), self.y.share(datum.y)]
    }

    fn spot(&self, [x, y]: [f64; 2]) -> Spot {
        let along = |start: i32, length: i32, share: f64| {
            UNIT * start + (f64::from(UNIT * length - 1) * share).round() as i32
        };
        (along(self.left, WIDTH - RIGHT - self.left, x), along(TITLE, PLOT, 1.0 - y))
    }

    fn brackets(&self, pen: Pen, series: &Series) -> Drawn {
        for datum in &series.points {
            let (Some(lower), Some(upper), x @ 0.0..=1.0) =
                (datum.lower, datum.upper, self.x.share(datum.x))
            else {
                continue;
            };
            let [(x, bottom), (_, top)] =
                [lower, upper].map(|end| self.spot([x, self.y.share(end).clamp(0.0, 1.0)]));
            if bottom - top > UNIT {
                // Bars that are open above would hide everything else.
                pen.bar(x, top, bottom, if upper.is_finite() { 16 } else { 3 })?;
            }
        }
        Ok(())
    }

    fn series(&self, pen: Pen, series: &Series) -> Drawn {
        // Unbroken stretches of one kind, each drawn as one line.
        let mut stretches: Vec<(Vec<Spot>, bool)> = Vec::new();
        // Step 0 has no place on a logarithmic axis.
        for pair in series.points.windows(2).filter(|pair| !self.x.is_log() || pair[0].x != 0.0) {
            let Some(ends) = clipped(self.place(&pair[0]), self.place(&pair[1])) else { continue };
            let ([from, to], dashed) =
                (ends.map(|end| self.spot(end)), pair.iter().any(is_extrapolated));
            match stretches.last_mut() {
                Some((spots, kind)) if *kind == dashed && spots.last() == Some(&from) => {
                    spots.push(to)
                }
                _ => stretches.push((vec![from, to], dashed)),
            }
        }
        stretches
            .into_iter()
            .try_for_each(|(spots, dashed)| stroke(pen, series.style, spots, dashed))?;

        let (spacing, radius) = match series.style {
            Style::Line => (SPACING, 3.6),
            Style::Dots => (2.0, if series.points.len() < 50 { 3.4 } else { 2.4 }),
            _ => return Ok(()),
        };
        // Lines start their markers at different places, so that those which coincide all show.
        let turn = series.pen.filter(|_| series.style == Style::Line).unwrap_or(0);
        let mut due = spacing * f64::from(UNIT) * (0.38 * turn as f64).fract();
        let mut last: Option<Spot> = None;
        for datum in series
            .points
            .iter()
            .filter(|datum| self.place(datum).iter().all(|share| (0.0..=1.0).contains(share)))
        {
            let spot = self.spot(self.place(datum));
            let (across, up) =
                last.replace(spot).map_or((0, 0), |last| (spot.0 - last.0, spot.1 - last.1));
            // On a line that oscillates, only its progress across counts.
            due -= f64::from(across.abs() + if series.style == Style::Dots { up.abs() } else { 0 });
            if due <= 0.0 || series.points.len() < 8 {
                pen.marker(spot, radius, is_extrapolated(datum))?;
                due = spacing * f64::from(UNIT);
            }
        }
        Ok(())
    }
}

/// The part of a segment that lies in the unit square.
fn clipped(from: [f64; 2], to: [f64; 2]) -> Option<[[f64; 2]; 2]> {
    let (mut enter, mut leave) = (0.0_f64, 1.0_f64);
    for (start, end) in from.into_iter().zip(to) {
        if (start + end).is_nan() || start.max(end) < 0.0 || start.min(end) > 1.0 {
            return None;
        } else if start != end {
            let [a, b] = [0.0, 1.0].map(|edge| (edge - start) / (end - start));
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        }
    }
    (enter <= leave)
        .then(|| [enter, leave].map(|t| [0, 1].map(|i| from[i] + t * (to[i] - from[i]))))
}
