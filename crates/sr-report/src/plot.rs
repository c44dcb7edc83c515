//! Charts as plain data, which can be drawn as SVG or listed as CSV.
//!
//! ```
//! use sr_report::plot::{Axis, Chart, Series};
//!
//! let losses: Vec<f64> = (0..100).map(|step| 0.5_f64.powi(step)).collect();
//! let chart = Chart::new("halving", "A loss that halves", Axis::log("step"), Axis::log("loss"))
//!     .with(Series::by_step("gradient descent", &losses));
//! assert!(chart.svg().contains("1e-30"));
//! assert!(chart.csv().contains("gradient descent,2,0.25"));
//! ```

mod axis;
mod pen;
mod svg;

pub use axis::Axis;
use serde::Serialize;
use sr_analysis::measure::Basis;

/// One pair of axes, with its series and a legend below them.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The stem of its files.
    pub name: String,
    /// The line above it.
    pub title: String,
    /// How to read it. A page shows this; the SVG does not.
    pub caption: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// What is drawn, from the back to the front.
    pub series: Vec<Series>,
}

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A line with a few markers. Where it is extrapolated, the line is dashed and the markers hollow.
    Line,
    /// A marker at each point.
    Dots,
    /// A thin line, with no markers.
    Thin,
    /// A dashed line, for a fit.
    Dashed,
    /// A dotted line, for a level or a threshold. It has no say in the axes' ranges.
    Guide,
}

/// A point, with its bracket if it has one. A side that nothing guarantees is infinite.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs, reason = "the fields are the columns of the CSV")]
pub struct Datum {
    pub x: f64,
    pub y: f64,
    pub lower: Option<f64>,
    pub upper: Option<f64>,
    pub basis: Option<Basis>,
}

impl From<(f64, f64)> for Datum {
    fn from((x, y): (f64, f64)) -> Self {
        Self { x, y, lower: None, upper: None, basis: None }
    }
}

/// Points that belong together.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its entry in the legend. Of several with one label, the first is listed.
    pub label: String,
    /// How it is drawn.
    pub style: Style,
    /// One of eight colours, each with its own marker. `None` is black.
    pub pen: Option<usize>,
    /// The points, in the order in which a line joins them.
    pub points: Vec<Datum>,
}

impl Series {
    /// A [`Style::Line`] in the first colour.
    pub fn new<D: Into<Datum>>(
        label: impl Into<String>,
        points: impl IntoIterator<Item = D>,
    ) -> Self {
        let points = points.into_iter().map(Into::into).collect();
        Self { label: label.into(), style: Style::Line, pen: Some(0), points }
    }

    /// The values at steps 0, 1, 2, …. From step 200 on, it keeps only the lowest and the highest
    /// in each stretch of 1%, and the last.
    pub fn by_step(label: impl Into<String>, values: &[f64]) -> Self {
        let (mut steps, mut start) = (Vec::new(), 0);
        while start < values.len() {
            let stretch = start..values.len().min(start + 1 + start / 100);
            let order = |&i: &usize, &j: &usize| values[i].total_cmp(&values[j]);
            steps.extend(
                stretch.clone().min_by(order).into_iter().chain(stretch.clone().max_by(order)),
            );
            start = stretch.end;
        }
        steps.extend(values.len().checked_sub(1));
        steps.sort_unstable();
        steps.dedup();
        Self::new(label, steps.into_iter().map(|step| (step as f64, values[step])))
    }

    /// A black guide across the chart at this height.
    pub fn level(label: impl Into<String>, y: f64) -> Self {
        Self::new(label, [(f64::NEG_INFINITY, y), (f64::INFINITY, y)]).drawn(Style::Guide, None)
    }

    /// A black guide from the bottom of the chart to its top.
    pub fn threshold(label: impl Into<String>, x: f64) -> Self {
        Self::new(label, [(x, f64::NEG_INFINITY), (x, f64::INFINITY)]).drawn(Style::Guide, None)
    }

    /// The same points in another style and colour.
    pub fn drawn(self, style: Style, pen: impl Into<Option<usize>>) -> Self {
        Self { style, pen: pen.into(), ..self }
    }
}

impl Chart {
    /// A chart with no series and no caption.
    pub fn new(name: impl Into<String>, title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self {
            name: name.into(),
            title: title.into(),
            caption: String::new(),
            x,
            y,
            series: Vec::new(),
        }
    }

    /// Adds a series in front of the others.
    pub fn with(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    /// Sets the caption.
    pub fn captioned(self, caption: impl Into<String>) -> Self {
        Self { caption: caption.into(), ..self }
    }

    /// The chart as a self-contained SVG document.
    pub fn svg(&self) -> String {
        svg::draw(self)
    }

    /// Every point, under the header `series,x,y,lower,upper,basis`. What does not exist is empty.
    pub fn csv(&self) -> String {
        let write = || {
            let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
            table.write_record(["series", "x", "y", "lower", "upper", "basis"])?;
            for series in &self.series {
                // A spreadsheet would run a label that starts like a formula.
                let guard = if series.label.starts_with(['=', '+', '-', '@', '\t', '\r']) {
                    "'"
                } else {
                    ""
                };
                let label = format!("{guard}{}", series.label);
                for &Datum { x, y, lower, upper, basis } in &series.points {
                    let cell = |value: Option<f64>| {
                        value.filter(|v| v.is_finite()).map(sr_analysis::text::exact)
                    };
                    table.serialize((&label, [Some(x), Some(y), lower, upper].map(cell), basis))?;
                }
            }
            Ok::<_, Box<dyn std::error::Error>>(String::from_utf8(table.into_inner()?)?)
        };
        write().expect("writing text to memory does not fail")
    }
}
