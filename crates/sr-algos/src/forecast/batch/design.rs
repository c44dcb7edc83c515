//! The schedule with the least expected final loss.
//!
//! It is the best of a family that holds the usual schedules and more: the momentum may rise to its final value,
//! and the learning rate is a share of the largest stable one at each step's momentum. That share falls as a
//! power of the steps that are left, and may also fall as the inverse of those that are taken.

use rayon::prelude::*;
use sr_poly::{Rates, Schedule, Update};

use super::NoiseModel;
use crate::{Batch, Error};

/// No step's learning rate is more than this share of the largest stable one.
const MARGIN: f64 = 0.8;
/// The stable rate is tabulated for `1 − β` from 1 down to 2 to the minus this.
const OCTAVES: usize = 12;
/// The multiplications that the search may take. It always finishes its first round.
const WORK: f64 = 3e10;

/// A member of the family. Each is a logarithm to base 2.
#[derive(Clone, Copy, PartialEq)]
struct Shape([f64; 5]);

impl Shape {
    /// The ranges of: the first share before the margin caps it, the power, the final `1 − β`, the steps after
    /// which the momentum is ½ on its way there, and how many times the inverse law lowers the share.
    const RANGES: [(f64, f64); 5] =
        [(-30.0, 4.0), (-3.0, 3.0), (-(OCTAVES as f64), 0.0), (-2.0, 10.0), (-2.0, 20.0)];
    /// The first moves of the search.
    const MOVES: [f64; 5] = [1.5, 0.7, 1.5, 2.0, 3.0];

    fn moved(mut self, index: usize, by: f64) -> Self {
        let (low, high) = Self::RANGES[index];
        self.0[index] = (self.0[index] + by).clamp(low, high);
        self
    }

    /// `limits` has the logarithm of the stable rate at each octave of `1 − β`.
    fn schedule(self, limits: &[f64], steps: u64) -> Result<Schedule, Error> {
        let [share, power, friction, ramp, inverse] = self.0.map(f64::exp2);
        let limit = |friction: f64| {
            let octave = (-friction.log2()).min(OCTAVES as f64 - 1e-9);
            let (below, above) = (limits[octave as usize], limits[octave as usize + 1]);
            (below + octave.fract() * (above - below)).exp2()
        };
        let (last_limit, mut before) = (limit(friction), f64::INFINITY);
        let rates = (0..steps).map(|step| {
            let (done, rising) = (step as f64 / steps as f64, ramp / (ramp + step as f64));
            let share = (share * (1.0 - done).powf(power) / (1.0 + inverse * done)).min(MARGIN);
            let alpha = share * if rising > friction { limit(rising) } else { last_limit };
            // As in PyTorch's rule, the velocity follows the learning rate down.
            let beta = (1.0 - rising.max(friction))
                * (alpha / std::mem::replace(&mut before, alpha)).min(1.0);
            Rates { alpha, beta }
        });
        Ok(Schedule::finite(Update::HeavyBall, rates.collect())?)
    }
}

impl NoiseModel {
    /// The heavy-ball schedule of this many `steps` with the least expected loss at its end, and that loss. Each
    /// learning rate is at most 80% of the largest stable one at its momentum.
    pub fn tuned_schedule(&self, batch: Batch, steps: u64) -> Result<(Schedule, f64), Error> {
        let limit = |octave: usize| {
            self.largest_stable_rate(
                Update::HeavyBall,
                1.0 - 0.5_f64.powi(octave as i32),
                batch.size,
            )
            .log2()
        };
        let limits: Vec<f64> = (0..=OCTAVES).into_par_iter().map(limit).collect();
        let mut tried: Vec<(Shape, f64)> = Vec::new();
        let try_all = |tried: &mut Vec<(Shape, f64)>, mut shapes: Vec<Shape>| {
            shapes.retain(|shape| tried.iter().all(|known| known.0 != *shape));
            let losses = shapes.par_iter().map(|shape| {
                let schedule = shape.schedule(&limits, steps)?;
                let last = self.walk(&schedule, batch).nth(steps as usize - 1);
                Ok((*shape, last.map_or(f64::INFINITY, |last| last.loss())))
            });
            tried.extend(losses.collect::<Result<Vec<_>, Error>>()?);
            Ok::<_, Error>(
                tried
                    .iter()
                    .copied()
                    .fold(tried[0], |best, next| if next.1 < best.1 { next } else { best }),
            )
        };
        let start = |(share, friction): (f64, f64)| Shape([share, 0.0, friction, 1.0, -2.0]);
        let starts = [0.5, -3.0]
            .into_iter()
            .flat_map(|share| [0.0, -3.0, -6.0].map(|friction| (share, friction)));
        let (mut best, mut scale) = (try_all(&mut tried, starts.map(start).collect())?, 1.0);
        // A compass search: move along one parameter at a time, and shorten the moves when none gains.
        let affordable = WORK / (steps as f64 * self.step_cost() as f64);
        while scale > 0.2 {
            let before = best.1;
            for (index, length) in Shape::MOVES.into_iter().enumerate() {
                best = try_all(
                    &mut tried,
                    [-scale, scale].map(|by| best.0.moved(index, by * length)).into(),
                )?;
            }
            if tried.len() as f64 > affordable {
                break;
            } else if before - best.1 <= 5e-3 * (before - self.floor) {
                scale *= 0.5;
            }
        }
        Ok((best.0.schedule(&limits, steps)?, best.1))
    }
}
