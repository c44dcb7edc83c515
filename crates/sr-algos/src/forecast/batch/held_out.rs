//! The held-out loss of the mean iterate, as a quadratic in how far each mode has been fitted.

use sr_operator::faer::{Col, Mat};
use sr_poly::Schedule;

use super::Modes;

/// Half the sum of the squared held-out errors of a schedule's full-batch iterates.
#[derive(Clone, Debug)]
pub struct HeldOutLoss {
    /// The modes' eigenvalues, including the ridge.
    eigenvalues: Vec<f64>,
    quadratic: Mat<f64>,
    linear: Col<f64>,
    constant: f64,
}

impl HeldOutLoss {
    /// `targets` holds one held-out target for each of the problem's. Returns `None` if the modes were found with no
    /// held-out map.
    pub fn new(modes: &Modes, targets: &[Vec<f64>]) -> Option<Self> {
        let (images, ridge) = (modes.images.as_ref()?, modes.problem.ridge());
        let has_mass = |&mode: &usize| modes.coefficients.row(mode).norm_max() > 0.0;
        let kept: Vec<usize> = (0..modes.eigenvalues.len()).filter(has_mass).collect();
        let images = Mat::from_fn(images.nrows(), kept.len(), |row, i| images[(row, kept[i])]);
        let coefficients =
            Mat::from_fn(kept.len(), targets.len(), |i, t| modes.coefficients[(kept[i], t)]);
        let wanted = Mat::from_fn(images.nrows(), targets.len(), |row, t| targets[t][row]);
        let (overlaps, shared) =
            (images.transpose() * &images, &coefficients * coefficients.transpose());
        let along = images.transpose() * &wanted;
        Some(Self {
            eigenvalues: kept.iter().map(|&mode| modes.eigenvalues[mode] + ridge).collect(),
            quadratic: Mat::from_fn(kept.len(), kept.len(), |a, b| {
                overlaps[(a, b)] * shared[(a, b)]
            }),
            linear: Col::from_fn(kept.len(), |a| along.row(a) * coefficients.row(a).transpose()),
            constant: wanted.squared_norm_l2(),
        })
    }

    /// The loss after `step` steps.
    pub fn at(&self, schedule: &Schedule, step: u64) -> f64 {
        let chords = schedule.residual(step).chords(&self.eigenvalues);
        let fitted = Col::from_fn(chords.len(), |mode| -chords[mode].1);
        let square =
            self.constant + fitted.transpose() * (&self.quadratic * &fitted - &self.linear * 2.0);
        if square.is_nan() { f64::INFINITY } else { 0.5 * square.max(0.0) }
    }
}
