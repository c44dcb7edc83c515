//! Straight lines through noisy, correlated points on log-log axes.

use std::ops::Range;

/// Standard deviations in half of a 95% interval.
const CONFIDENCE: f64 = 1.96;

/// Points in ascending `x`.
pub(super) struct Series {
    pub x: Vec<f64>,
    pub y: Vec<f64>,
    /// Each point's weight. Its variance is `dispersion / weight`.
    pub weight: Vec<f64>,
    pub dispersion: f64,
    /// The correlation between points 0, 1, 2, … places apart.
    pub correlation: Vec<f64>,
}

/// A line over a window, with 95% margins that cover both noise and curvature.
pub(super) struct Line {
    pub window: Range<usize>,
    pub slope: f64,
    pub slope_margin: f64,
    /// The line passes through this point.
    pub centre: (f64, f64),
    pub centre_margin: f64,
}

impl Line {
    pub fn at(&self, x: f64) -> f64 {
        self.centre.1 + self.slope * (x - self.centre.0)
    }

    /// `exp` of the line at `x`, and the ends of its interval.
    pub fn exp_at(&self, x: f64) -> (f64, [f64; 2]) {
        let margin = self.centre_margin.hypot(self.slope_margin * (x - self.centre.0));
        (self.at(x).exp(), [(self.at(x) - margin).exp(), (self.at(x) + margin).exp()])
    }

    pub fn slope_interval(&self, map: impl Fn(f64) -> f64) -> [f64; 2] {
        let ends = [map(self.slope - self.slope_margin), map(self.slope + self.slope_margin)];
        [ends[0].min(ends[1]), ends[0].max(ends[1])]
    }
}

/// What may count as straight, on top of the noise.
pub(super) struct Tolerance {
    /// The least width in `x`.
    pub width: f64,
    /// How far the slopes of the two halves may differ: an absolute part, and a share of the slope.
    pub bend: (f64, f64),
    /// How far a point may lie from the line.
    pub residual: f64,
}

/// An estimate that is linear in `y`, as its coefficient for each point of the series.
type Functional = Vec<f64>;

impl Series {
    /// The widest window in which the points lie on a line.
    pub fn widest_line(&self, tolerance: &Tolerance) -> Option<Line> {
        let len = self.x.len();
        let windows =
            (6..=len).rev().flat_map(|size| (0..=len - size).map(move |start| start..start + size));
        windows.filter(|w| self.x[w.end - 1] - self.x[w.start] >= tolerance.width).find_map(
            |window| {
                let line = self.line(window.clone());
                let near = |i: usize| {
                    (self.y[i] - line.at(self.x[i])).abs()
                        <= tolerance.residual + 5.0 * (self.dispersion / self.weight[i]).sqrt()
                };
                let (bend, noise) = self.bend(window.clone());
                let straight =
                    bend <= tolerance.bend.0 + tolerance.bend.1 * line.slope.abs() + 3.0 * noise;
                (straight && window.clone().all(near)).then_some(line)
            },
        )
    }

    /// The weighted least-squares line.
    pub fn line(&self, window: Range<usize>) -> Line {
        let (mean, slope) = self.functionals(window.clone());
        let (bend, noise) = self.bend(window.clone());
        // Curvature beyond what noise explains means that the slope depends on the window.
        let drift = 0.5 * (bend - 2.0 * noise).max(0.0);
        let width = self.x[window.end - 1] - self.x[window.start];
        Line {
            window,
            slope: apply(&slope, &self.y),
            slope_margin: CONFIDENCE * self.deviation(&slope) + drift,
            centre: (apply(&mean, &self.x), apply(&mean, &self.y)),
            centre_margin: CONFIDENCE * self.deviation(&mean) + 0.25 * drift * width,
        }
    }

    /// Subtracts the multiple of `shape` that best straightens the points. The multiple is taken to
    /// be of order 1, so noisy points are left nearly alone.
    pub fn remove(&mut self, shape: &[f64]) {
        let (mean, slope) = self.functionals(0..self.x.len());
        let (centre, level, slope) =
            (apply(&mean, &self.x), apply(&mean, shape), apply(&slope, shape));
        let curved = |i: usize| self.weight[i] * (shape[i] - level - slope * (self.x[i] - centre));
        let curved: Functional = (0..shape.len()).map(curved).collect();
        let overlap = 2.0 * self.correlation.iter().sum::<f64>() - 1.0;
        let multiple =
            apply(&curved, &self.y) / (apply(&curved, shape) + overlap * self.dispersion);
        self.y.iter_mut().zip(shape).for_each(|(y, shape)| *y -= multiple.clamp(-1.0, 1.0) * shape);
    }

    /// How far the slopes of the two halves differ, and the standard deviation of that.
    fn bend(&self, window: Range<usize>) -> (f64, f64) {
        let middle = window.start.midpoint(window.end - 1);
        let (left, right) =
            (self.functionals(window.start..middle + 1).1, self.functionals(middle..window.end).1);
        let difference: Functional = left.iter().zip(&right).map(|(l, r)| l - r).collect();
        (apply(&difference, &self.y).abs(), self.deviation(&difference))
    }

    /// The weighted mean and the slope.
    pub fn functionals(&self, window: Range<usize>) -> (Functional, Functional) {
        let normalised = |raw: Functional, against: &dyn Fn(usize) -> f64| {
            let total: f64 = raw.iter().enumerate().map(|(i, c)| c * against(i)).sum();
            raw.iter().map(|c| c / total).collect::<Functional>()
        };
        let inside = |(i, &weight): (usize, &f64)| if window.contains(&i) { weight } else { 0.0 };
        let mean = normalised(self.weight.iter().enumerate().map(inside).collect(), &|_| 1.0);
        let centre = apply(&mean, &self.x);
        let slope = mean.iter().zip(&self.x).map(|(share, x)| share * (x - centre)).collect();
        let slope = normalised(slope, &|i| self.x[i] - centre);
        (mean, slope)
    }

    fn deviation(&self, functional: &[f64]) -> f64 {
        let scaled: Vec<f64> =
            functional.iter().zip(&self.weight).map(|(c, weight)| c / weight.sqrt()).collect();
        let lags = self.correlation.iter().take(scaled.len()).enumerate();
        let variance: f64 = lags
            .map(|(lag, rho)| {
                rho * apply(&scaled, &scaled[lag..]) * if lag == 0 { 1.0 } else { 2.0 }
            })
            .sum();
        (self.dispersion * variance.max(0.0)).sqrt()
    }
}

fn apply(functional: &[f64], values: &[f64]) -> f64 {
    functional.iter().zip(values).map(|(c, value)| c * value).sum()
}
