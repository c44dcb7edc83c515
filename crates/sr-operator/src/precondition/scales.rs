//! The scale of each unknown.

use crate::System;

/// A column counts as rounding error if its entries are below this, both absolutely and relative to the median
/// column's.
const FAINT: f64 = 1e-14;

/// The root of each diagonal entry of `K`, `H` or `JᵀJ`: for a design, the norms of its columns.
#[derive(Clone, Debug)]
pub struct Scales {
    norms: Vec<f64>,
    faint: usize,
    extremes: (f64, f64),
}

/// The least of the norms above 0, and the largest.
fn range(norms: &[f64]) -> Option<(f64, f64)> {
    let positive = norms.iter().filter(|&&norm| norm > 0.0);
    positive.map(|&norm| (norm, norm)).reduce(|x, y| (x.0.min(y.0), x.1.max(y.1)))
}

impl Scales {
    /// `None` if the operator does not give its diagonal, or that is not the diagonal of a positive
    /// semidefinite matrix.
    pub fn of(system: System) -> Option<Self> {
        Self::new(system.diagonal()?, system)
    }

    pub(crate) fn new(diagonal: Vec<f64>, system: System) -> Option<Self> {
        if !diagonal.iter().all(|entry| (0.0..f64::INFINITY).contains(entry)) {
            return None;
        }
        let unit = match system {
            System::Symmetric(_) => 1.0,
            System::Design(matrix) => (matrix.shape().0 as f64).sqrt(),
        };
        let root = |entry: f64| if entry.is_normal() { entry.sqrt() } else { 0.0 };
        let norms: Vec<f64> = diagonal.into_iter().map(root).collect();
        let mut scales = Self { extremes: range(&norms)?, norms, faint: 0 };
        if scales.extremes.0 < FAINT * unit {
            let mut positive: Vec<f64> = scales.positive().collect();
            let middle = (positive.len() - 1) / 2;
            let least = FAINT * positive.select_nth_unstable_by(middle, f64::total_cmp).1.min(unit);
            for norm in
                scales.norms.iter_mut().filter(|norm| (f64::MIN_POSITIVE..least).contains(norm))
            {
                (*norm, scales.faint) = (0.0, scales.faint + 1);
            }
            scales.extremes = range(&scales.norms)?;
        }
        Some(scales)
    }

    /// The same scale for each of `size` unknowns.
    pub(crate) fn even(norm: f64, size: usize) -> Self {
        Self { norms: vec![norm; size], faint: 0, extremes: (norm, norm) }
    }

    /// The scale of each unknown. It is 0 if the unknown's column is 0 or only rounding error, and that unknown stays
    /// at 0.
    pub fn norms(&self) -> &[f64] {
        &self.norms
    }

    /// How many columns are only rounding.
    pub fn faint(&self) -> usize {
        self.faint
    }

    fn positive(&self) -> impl Iterator<Item = f64> + '_ {
        self.norms.iter().copied().filter(|&norm| norm > 0.0)
    }

    /// The least scale above 0, and the largest.
    pub fn extremes(&self) -> (f64, f64) {
        self.extremes
    }

    /// How many scales are above 0.
    pub(crate) fn count(&self) -> usize {
        self.positive().count()
    }

    /// The factors that scale the diagonal to 1, with 0 for a scale of 0.
    pub(crate) fn inverses(&self) -> Vec<f64> {
        self.norms.iter().map(|&norm| if norm > 0.0 { norm.recip() } else { 0.0 }).collect()
    }
}
