//! The search for a kernel's lengthscale.

use rayon::prelude::*;
use sr_operator::vector::{fused, largest};
use sr_operator::{Dense, Kernel, Operator};

use crate::Error;

/// The search stays within this many halvings and doublings of the median distance.
const REACH: [i32; 2] = [-11, 5];
/// The number of samples whose distance to their nearest neighbour is computed.
const ASKED: usize = 100;

/// The lengthscale with the least `score`. It tries each power of 2 times the median distance, down to that between
/// neighbouring samples, and takes the parabola through the best three. The score can have separate minima for a trend
/// and for its fine detail, so a local search would not do.
pub(crate) fn choose_lengthscale(
    samples: &Dense,
    mut score: impl FnMut(f64) -> Result<f64, Error>,
) -> Result<f64, Error> {
    // If all the samples coincide, every lengthscale gives the same matrix.
    let Some(median) = Kernel::median_distance(samples) else { return Ok(1.0) };
    let first = ((neighbour_distance(samples) / median).log2().floor() as i32 - 1).max(REACH[0]);
    let length = |power: f64| median * power.exp2();
    let scores = (first.min(-1)..=REACH[1]).rev().map(|power| score(length(power.into())));
    let scores = scores.collect::<Result<Vec<_>, _>>()?;
    // In a tie, the shortest lengthscale wins.
    let best =
        (0..scores.len()).rev().min_by(|&i, &j| scores[i].total_cmp(&scores[j])).unwrap_or(0);
    let shift = match scores.get(best.wrapping_sub(1)).zip(scores.get(best + 1)) {
        Some((longer, shorter)) => {
            0.5 * (shorter - longer) / (shorter + longer - 2.0 * scores[best])
        }
        None => 0.0,
    };
    Ok(length(f64::from(REACH[1]) - best as f64 + if shift.is_finite() { shift } else { 0.0 }))
}

/// The median distance from a sample to the nearest one that differs.
fn neighbour_distance(samples: &Dense) -> f64 {
    let (rows, unit) = (samples.shape().0, largest(samples.entries()));
    let nearest = |i: usize| {
        let own = samples.row(i * rows / rows.min(ASKED));
        let square = |row| {
            fused([], [own, samples.row(row)], |[], [x, y]| ([], [((x - y) / unit).powi(2)]))[0]
        };
        (0..rows).map(square).filter(|&square| square > 0.0).fold(f64::INFINITY, f64::min)
    };
    let mut squares: Vec<f64> = (0..rows.min(ASKED)).into_par_iter().map(nearest).collect();
    squares.sort_by(f64::total_cmp);
    unit * squares[squares.len() / 2].sqrt()
}
