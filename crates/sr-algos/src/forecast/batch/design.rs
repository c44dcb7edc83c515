//! The schedule with the least expected final loss.
//!
//! It is the best of a seven-parameter family that includes the usual schedules. The momentum may rise at the start and
//! fall at the end. The learning rate is a fraction of the largest stable one at each step's momentum. With `t` the
//! share of the steps taken, that fraction falls as `(1 − t^q)^p / (1 + c·t)`.

use rayon::prelude::*;
use sr_poly::{Rates, Schedule, Update, require};

use super::NoiseModel;
use crate::{Batch, Error};

/// No step's learning rate is more than this share of the largest stable one.
const MARGIN: f64 = 0.8;
/// The stable rate is tabulated for `1 − β` from 1 down to `2^−OCTAVES`.
const OCTAVES: usize = 12;
/// The multiplications that the search may take. It always finishes its first round.
const WORK: f64 = 3e10;

/// For the base-2 logarithm of each parameter: its least value, its greatest, and the search's first step.
const PARAMETERS: [(f64, f64, f64); 7] = [
    // The initial fraction of the stable rate, before `MARGIN` caps it.
    (-30.0, 4.0, 1.5),
    // The exponent p.
    (-3.0, 3.0, 0.7),
    // The least 1 − β.
    (-(OCTAVES as f64), 0.0, 1.5),
    // The steps after which the momentum has risen to ½.
    (-2.0, 10.0, 2.0),
    // The coefficient c of the inverse-time decay.
    (-2.0, 20.0, 3.0),
    // The steps before the end at which the momentum has fallen to ½.
    (-4.0, 10.0, 3.0),
    // The exponent q.
    (-2.0, 3.0, 0.7),
];

/// A member of the family, given by the base-2 logarithms of its parameters.
#[derive(Clone, Copy, PartialEq)]
struct Shape([f64; 7]);

impl Shape {
    /// The search's starting points: decays that are near a cosine, with momenta from 0 to 0.98.
    fn starts() -> impl Iterator<Item = Self> {
        let start = |share| {
            [0.0, -1.5, -3.0, -6.0]
                .map(|friction| Self([share, 1.0, friction, 1.0, -2.0, -1.0, 0.7]))
        };
        [0.5, -1.5, -4.0].into_iter().flat_map(start)
    }

    fn moved(mut self, index: usize, by: f64) -> Self {
        let (low, high, _) = PARAMETERS[index];
        self.0[index] = (self.0[index] + by).clamp(low, high);
        self
    }

    /// `limits` has the logarithm of the stable rate at each octave of `1 − β`.
    fn schedule(self, limits: &[f64], steps: u64) -> Result<Schedule, Error> {
        let [share, power, friction, ramp, inverse, tail, delay] = self.0.map(f64::exp2);
        let limit = |friction: f64| {
            let octave = (-friction.log2()).min(OCTAVES as f64 - 1e-9);
            let (below, above) = (limits[octave as usize], limits[octave as usize + 1]);
            (below + octave.fract() * (above - below)).exp2()
        };
        let (middle_limit, mut before) = (limit(friction), f64::INFINITY);
        let rates = (0..steps).map(|step| {
            let (done, at_ends) = (
                step as f64 / steps as f64,
                (ramp / (ramp + step as f64)).max(tail / (tail + (steps - step) as f64)),
            );
            let share =
                (share * (1.0 - done.powf(delay)).powf(power) / (1.0 + inverse * done)).min(MARGIN);
            let alpha = share * if at_ends > friction { limit(at_ends) } else { middle_limit };
            // As in PyTorch's rule, the velocity shrinks in proportion when the learning rate falls.
            let beta = (1.0 - at_ends.max(friction))
                * (alpha / std::mem::replace(&mut before, alpha)).min(1.0);
            Rates { alpha, beta }
        });
        Ok(Schedule::finite(Update::HeavyBall, rates.collect())?)
    }
}

/// The shapes that have been tried, each with its final loss.
struct Search<'a> {
    model: &'a NoiseModel,
    batch: Batch,
    steps: u64,
    limits: Vec<f64>,
    tried: Vec<(Shape, f64)>,
}

impl Search<'_> {
    /// Tries those of `shapes` that are new, and returns the best so far.
    fn attempt(&mut self, shapes: impl IntoIterator<Item = Shape>) -> Result<(Shape, f64), Error> {
        let is_new = |shape: &Shape| self.tried.iter().all(|known| known.0 != *shape);
        let loss = |shape: Shape| {
            let schedule = shape.schedule(&self.limits, self.steps)?;
            let last = self.model.walk(&schedule, self.batch).nth(self.steps as usize - 1);
            Ok((shape, last.map_or(f64::INFINITY, |last| last.loss())))
        };
        let shapes: Vec<Shape> = shapes.into_iter().filter(is_new).collect();
        let losses = shapes.into_par_iter().map(loss).collect::<Result<Vec<_>, Error>>()?;
        self.tried.extend(losses);
        Ok(*self.tried.iter().min_by(|x, y| x.1.total_cmp(&y.1)).expect("there is a start"))
    }
}

impl NoiseModel {
    /// The heavy-ball schedule of this many `steps` with the least expected loss at its end, and that loss. Each
    /// learning rate is at most 80% of the largest stable one at its momentum.
    pub fn tuned_schedule(&self, batch: Batch, steps: u64) -> Result<(Schedule, f64), Error> {
        require("steps", steps as f64, steps > 0, "at least 1")?;
        // With few batches in an epoch, momentum resonates with the epoch more than the model predicts, so the stable
        // rate is lowered by that factor again.
        let resonance = self.population.resonance(batch);
        let limit = |octave: usize| {
            let momentum = 1.0 - 0.5_f64.powi(octave as i32);
            (self.largest_stable_rate(Update::HeavyBall, momentum, batch) / resonance).log2()
        };
        let limits = (0..=OCTAVES).into_par_iter().map(limit).collect();
        let mut search = Search { model: self, batch, steps, limits, tried: Vec::new() };
        let (mut best, mut scale) = (search.attempt(Shape::starts())?, 1.0);
        // Hooke and Jeeves' search: move one parameter at a time, and shorten the moves when they gain little.
        while scale > 0.1 {
            let (from, before) = best;
            for (index, (.., length)) in PARAMETERS.into_iter().enumerate() {
                best =
                    search.attempt([-scale, scale].map(|by| best.0.moved(index, by * length)))?;
            }
            // The parameters trade off against each other, so go on along the sum of those moves.
            let (to, indices) = (best.0, || 0..PARAMETERS.len());
            let onward =
                |by: f64| indices().fold(to, |shape, i| shape.moved(i, by * (to.0[i] - from.0[i])));
            best = search.attempt([1.0, 2.0].map(onward))?;
            let has_gained = before - best.1 > 5e-3 * (before - self.floor).abs();
            let work = (search.tried.len() * self.step_cost()) as f64 * steps as f64;
            scale *= if work > WORK {
                0.0
            } else if has_gained {
                1.0
            } else {
                0.5
            };
        }
        Ok((best.0.schedule(&search.limits, steps)?, best.1))
    }
}
