//! An axis, its range and its ticks.
//!
//! A logarithmic axis is drawn as a linear one in `log₁₀`, which has no lower limit.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use sr_analysis::text::number;

/// The most ticks on an axis.
const TICKS: f64 = 7.0;

/// A logarithmic axis of this many decades has ticks only at powers of ten.
const DECADES_ONLY: f64 = 2.2;

/// What an axis shows.
#[derive(Clone, Debug)]
pub struct Axis {
    /// The quantity.
    pub label: String,
    /// Whether the scale is logarithmic. Values that are not above 0 then lie beyond its low end.
    pub log: bool,
    /// The axis fits the data, but never reaches beyond these.
    pub limits: [f64; 2],
    /// Whether its ticks are at whole numbers only.
    pub whole: bool,
}

impl Axis {
    /// A linear axis.
    pub fn linear(label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            log: false,
            limits: [f64::NEG_INFINITY, f64::INFINITY],
            whole: false,
        }
    }

    /// A logarithmic axis.
    pub fn log(label: impl Into<String>) -> Self {
        Self { log: true, ..Self::linear(label) }
    }

    /// Cuts off what lies outside [low, high].
    pub fn within(self, low: f64, high: f64) -> Self {
        Self { limits: [low, high], ..self }
    }

    /// Puts ticks at whole numbers only.
    pub fn whole(self) -> Self {
        Self { whole: true, ..self }
    }

    fn place(&self, value: f64) -> f64 {
        match self.log {
            true if value <= 0.0 => f64::NEG_INFINITY,
            true => value.log10(),
            false => value,
        }
    }

    /// The axis that holds `values`, with a small margin.
    pub(super) fn fitted(&self, values: impl Iterator<Item = f64>) -> Fitted<'_> {
        let [least, most] = self.limits.map(|limit| self.place(limit));
        let places = values.map(|value| self.place(value)).filter(|place| place.is_finite());
        let ends = places.map(|place| place.max(least).min(most)).fold(None, |ends, place| {
            let (low, high): (f64, f64) = ends.unwrap_or((place, place));
            Some((low.min(place), high.max(place)))
        });
        let (low, high) = ends.unwrap_or((0.0, 1.0));
        let size = if self.log { 1.0 } else { low.abs().max(high.abs()) };
        let margin = match high - low {
            span if span > 1e-5 * size => 0.04 * span,
            _ if size > 0.0 => 0.5 * size,
            _ => 1.0,
        };
        Fitted { axis: self, low: low - margin, high: high + margin }
    }
}

/// An axis with its range, in the units in which it is linear.
#[derive(Clone, Copy)]
pub(super) struct Fitted<'a> {
    axis: &'a Axis,
    low: f64,
    high: f64,
}

/// The least of 1, 2, 5, 10, 20, … times a power of ten that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|digit| digit * power)
        .find(|&step| step >= least)
        .unwrap_or(10.0 * power)
}

fn multiples(step: f64, low: f64, high: f64) -> impl Iterator<Item = f64> {
    ((low / step).ceil() as i64..=(high / step).floor() as i64)
        .map(move |count| count as f64 * step)
}

impl Fitted<'_> {
    /// Where `value` lies, from 0 at the low end to 1 at the high end. Infinities are merely far out.
    pub fn share(&self, value: f64) -> f64 {
        ((self.axis.place(value) - self.low) / (self.high - self.low)).clamp(-1e6, 1e6)
    }

    pub fn is_log(&self) -> bool {
        self.axis.log
    }

    fn ticks(&self) -> Vec<f64> {
        let (low, high, span) = (self.low, self.high, self.high - self.low);
        let step = |least: f64| round_step(least.max(f64::from(self.axis.whole)));
        if !self.axis.log {
            multiples(step(span / TICKS), low, high).collect()
        } else if span >= DECADES_ONLY {
            multiples(round_step((span / TICKS).max(1.0)), low, high).collect()
        } else if span >= 1.0 {
            let within = |decade: f64| [1.0, 2.0, 5.0_f64].map(|digit| decade + digit.log10());
            multiples(1.0, low - 1.0, high)
                .flat_map(within)
                .filter(|place| (low..=high).contains(place))
                .collect()
        } else {
            let (low, high) = (10f64.powf(low), 10f64.powf(high));
            multiples(step((high - low) / 5.0), low, high).map(f64::log10).collect()
        }
    }

    /// The characters in the longest tick label.
    pub fn label_length(&self) -> usize {
        self.ticks().iter().map(|place| self.format_ext(place).len()).max().unwrap_or(1)
    }
}

impl Ranged for Fitted<'_> {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, (start, end): (i32, i32)) -> i32 {
        start
            + (f64::from(end - start) * (place - self.low) / (self.high - self.low)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks() }
    }

    fn range(&self) -> Range<f64> {
        self.low..self.high
    }
}

impl ValueFormatter<f64> for Fitted<'_> {
    fn format_ext(&self, &place: &f64) -> String {
        let value = if self.axis.log { 10f64.powf(place) } else { place };
        let wide = self.high - self.low >= DECADES_ONLY && (self.low < -2.9 || self.high > 4.9);
        if self.axis.log && place.fract() == 0.0 && place != 0.0 && wide {
            format!("1e{place}")
        } else {
            number(value, 7)
        }
    }
}
