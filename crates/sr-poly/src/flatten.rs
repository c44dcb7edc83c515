//! The flattened polynomial of Theorem 4.1: `q̄(λ) = max of pₙ² on [λ, λ_max]`.

use std::f64::consts::FRAC_PI_2;

use crate::Residual;

/// A stretch where `q̄` is constant, because a peak of `pₙ²` at its right end overshadows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plateau {
    /// Where the falling `pₙ²` meets the plateau.
    pub start: f64,
    /// The peak, or `λ_max`.
    pub end: f64,
    /// `pₙ²(end)`.
    pub height: f64,
}

/// The smallest non-increasing function above `pₙ²` on [0, `λ_max`].
#[derive(Clone, Debug)]
pub struct Flattened<'a> {
    residual: Residual<'a>,
    /// Samples between which `pₙ` is monotone, wherever it is large enough to matter.
    grid: Vec<Sample>,
    /// `(λ, pₙ²)` at the peaks that are higher than all to their right, ascending in λ.
    records: Vec<(f64, f64)>,
}

#[derive(Clone, Copy, Debug)]
struct Sample {
    at: f64,
    value: f64,
    slope: f64,
}

impl<'a> Residual<'a> {
    /// Flattens `pₙ²` on [0, `lambda_max`], from about `10n` evaluations of `pₙ`.
    pub fn flattened(self, lambda_max: f64) -> Flattened<'a> {
        let mut grid = self.resolving_grid(lambda_max);
        let cells: Vec<_> = grid
            .windows(2)
            .filter(|cell| cell[0].slope != 0.0 && (cell[0].slope > 0.0) != (cell[1].slope > 0.0))
            .map(|cell| [(cell[0].at, cell[0].slope), (cell[1].at, cell[1].slope)])
            .collect();
        // A peak's height is second order in its position, so 1e-7 of a cell is full accuracy.
        let mut turns =
            zeros(&cells, 1e-7, |points| self.slopes(points).iter().map(|pair| pair.1).collect());
        turns.push(lambda_max);
        let turns = self.sample(&turns);

        let mut records: Vec<(f64, f64)> = Vec::new();
        for &Sample { at, value, .. } in turns.iter().rev() {
            // Overflow leaves NaN, and stands for a huge value.
            let height = if value.is_nan() { f64::INFINITY } else { value * value };
            if records.last().is_none_or(|record| height > record.1) {
                records.push((at, height));
            }
        }
        records.reverse();
        grid.extend(turns);
        grid.sort_by(|x, y| x.at.total_cmp(&y.at));
        Flattened { residual: self, grid, records }
    }

    fn sample(self, points: &[f64]) -> Vec<Sample> {
        let samples = points.iter().zip(self.slopes(points));
        samples.map(|(&at, (value, slope))| Sample { at, value, slope }).collect()
    }

    /// Starts from a Chebyshev grid, and halves each cell until a cubic predicts its midpoint.
    /// Roots can crowd anywhere: heavy ball's do at the edges of its oscillating range.
    fn resolving_grid(self, lambda_max: f64) -> Vec<Sample> {
        let count = 2 * self.steps as usize + 16;
        let point = |i| lambda_max * (FRAC_PI_2 * i as f64 / count as f64).sin().powi(2);
        let mut grid = self.sample(&(0..=count).map(point).collect::<Vec<_>>());
        let mut shadow = 1e-140_f64;
        let mut open = Vec::new();
        for cell in grid.windows(2).rev() {
            shadow = shadow.max(cell[1].value.abs());
            open.push((cell[0], cell[1], shadow));
        }
        for _ in 0..20 {
            let points: Vec<f64> =
                open.iter().map(|(left, right, _)| left.at.midpoint(right.at)).collect();
            let middles = self.sample(&points);
            let mut halves = Vec::new();
            for (&(left, right, shadow), &middle) in open.iter().zip(&middles) {
                let cubic = left.value.midpoint(right.value)
                    + (right.at - left.at) * (left.slope - right.slope) / 8.0;
                let size = [left, middle, right]
                    .iter()
                    .fold(1e-3 * shadow, |size, s| size.max(s.value.abs()));
                if (middle.value - cubic).abs() > 0.04 * size {
                    halves.extend([(left, middle, shadow), (middle, right, shadow)]);
                }
            }
            grid.extend(middles);
            open = halves;
            if open.is_empty() {
                break;
            }
        }
        grid.sort_by(|x, y| x.at.total_cmp(&y.at));
        grid
    }
}

impl Flattened<'_> {
    /// `q̄` at each point of [0, `λ_max`].
    pub fn values(&self, points: &[f64]) -> Vec<f64> {
        let flatten = |(&at, value): (&f64, f64)| {
            let next = self.records.partition_point(|record| record.0 < at);
            (value * value).max(self.records[next.min(self.records.len() - 1)].1)
        };
        points.iter().zip(self.residual.values(points)).map(flatten).collect()
    }

    /// The flat stretches, ascending. Everywhere else `q̄ = pₙ²`.
    pub fn plateaus(&self) -> Vec<Plateau> {
        let (mut plateaus, mut cells, mut levels) = (Vec::new(), Vec::new(), Vec::new());
        let mut from = 0.0;
        for &(end, height) in &self.records {
            // From the previous record, p falls through this level before it rises to the peak.
            let top = std::mem::replace(&mut from, end);
            let after = self.grid.partition_point(|sample| sample.at <= top);
            let level = height.sqrt().copysign(self.grid[after - 1].value);
            let below = |sample: &&Sample| (sample.value - level) * level.signum() < 0.0;
            if top == 0.0 && height >= 1.0 {
                plateaus.push(Plateau { start: 0.0, end, height });
            } else if let Some(i) =
                self.grid[after..].iter().take_while(|s| s.at < end).position(|s| below(&s))
            {
                cells.push([
                    if i == 0 { top } else { self.grid[after + i - 1].at },
                    self.grid[after + i].at,
                ]);
                levels.push(level);
                plateaus.push(Plateau { start: f64::NAN, end, height });
            }
        }
        let excess = |points: &[f64]| -> Vec<f64> {
            self.residual
                .values(points)
                .iter()
                .zip(&levels)
                .map(|(value, level)| value - level)
                .collect()
        };
        let side = |i: usize| {
            let points: Vec<f64> = cells.iter().map(|cell| cell[i]).collect();
            points.iter().copied().zip(excess(&points)).collect::<Vec<_>>()
        };
        let cells: Vec<_> = side(0).into_iter().zip(side(1)).map(<[_; 2]>::from).collect();
        let open = plateaus.iter_mut().filter(|plateau| plateau.start.is_nan());
        open.zip(zeros(&cells, 1e-9, excess)).for_each(|(plateau, start)| plateau.start = start);
        plateaus
    }
}

/// `(x, f(x))` on either side of a zero.
type Cell = [(f64, f64); 2];

/// A zero of `f` in each cell, to a fraction `tolerance` of the cell, by the
/// Illinois method. `f` takes one point for each cell.
fn zeros(cells: &[Cell], tolerance: f64, f: impl Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    let mut state = cells.to_vec();
    for _ in 0..40 {
        let secant = |&[(x0, f0), (x1, f1)]: &Cell| {
            let share = f1 / (f1 - f0);
            if share.is_finite() { x1 + (x0 - x1) * share.clamp(0.0, 1.0) } else { x1 }
        };
        let points: Vec<f64> = state.iter().map(secant).collect();
        let settled = |((&x, now), cell): ((&f64, &Cell), &Cell)| {
            (x - now[1].0).abs() <= tolerance * (cell[1].0 - cell[0].0)
        };
        if points.iter().zip(&state).zip(cells).all(settled) {
            return points;
        }
        for (([old, new], &x), value) in state.iter_mut().zip(&points).zip(f(&points)) {
            *old = if (value > 0.0) == (new.1 > 0.0) { (old.0, 0.5 * old.1) } else { *new };
            *new = (x, value);
        }
    }
    state.iter().map(|cell| cell[1].0).collect()
}
