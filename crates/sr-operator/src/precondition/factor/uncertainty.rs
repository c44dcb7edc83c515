//! How far rounding in a null space can move the shortest solution. No residual shows that.

use crate::Scales;
use crate::vector::{fused, norm};

/// The error that rounding in a matrix's null space can give a solution. It is 0 at full rank.
#[derive(Clone, Debug, Default)]
pub struct Uncertainty {
    /// The matrix's rounding error divided by the least eigenvalue or singular value that was kept. If it is near 1, it
    /// is not clear which values belong to the null space.
    pub(super) gap: f64,
    shifts: Vec<Shift>,
}

/// A way in which the solution `x` may have moved, in proportion to the norm of `weights·x`.
#[derive(Clone, Debug)]
struct Shift {
    weights: Vec<f64>,
    /// The length of the move: in the 2-norm, and weighted by the unknowns' scales.
    lengths: [f64; 2],
}

impl Uncertainty {
    pub(super) fn add(&mut self, weights: Vec<f64>, direction: &[f64], inverse_scales: &[f64]) {
        let scaled = |(x, &factor): (&f64, &f64)| if factor > 0.0 { x / factor } else { 0.0 };
        let scaled: Vec<f64> = direction.iter().zip(inverse_scales).map(scaled).collect();
        self.shifts.push(Shift { weights, lengths: [norm(direction), norm(&scaled)] });
    }

    /// The relative error of the solution `x`: the larger of that in the 2-norm and that weighted by `scales`.
    pub fn of(&self, x: &[f64], scales: &Scales) -> f64 {
        let mut product = vec![0.0; if self.shifts.is_empty() { 0 } else { x.len() }];
        let mut weighted = |weights: &[f64]| {
            fused([&mut product], [x, weights], |_, [x, weight]| ([x * weight], []));
            norm(&product)
        };
        let share = |Shift { weights, lengths }: &Shift| {
            let (size, norms) = (weighted(weights), [norm(x), weighted(scales.norms())]);
            if size > 0.0 {
                (size / norms[0] * lengths[0]).max(size / norms[1] * lengths[1])
            } else {
                0.0
            }
        };
        self.gap + self.shifts.iter().map(share).sum::<f64>()
    }

    /// The part that does not depend on the solution.
    pub fn gap(&self) -> f64 {
        self.gap
    }
}
