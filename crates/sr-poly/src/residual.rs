//! A schedule's residual polynomial at a given step.

use rayon::prelude::*;

use crate::jump::{Point, jump};
use crate::pair::{Argument, Pair};
use crate::schedule::Kind;
use crate::{Rates, Recurrence, Schedule, Sweep, Update};

/// Past this many steps, squaring a constant step's matrix beats taking the steps.
const JUMP_FROM: u64 = 1024;
/// The points that a thread takes at a time then.
const TASK: usize = 4096;

/// The polynomial `pₙ`, with `pₙ(0) = 1`, by which `n` steps multiply the error at eigenvalue λ.
///
/// A point costs O(log n) under constant rates, and O(n) otherwise.
#[derive(Clone, Copy, Debug)]
pub struct Residual<'a> {
    pub(crate) schedule: &'a Schedule,
    pub(crate) steps: u64,
}

impl Residual<'_> {
    /// `pₙ(λ)`. Many points are much cheaper through [`Self::values`].
    pub fn value(self, lambda: f64) -> f64 {
        self.values(&[lambda])[0]
    }

    /// `pₙ` at each point.
    pub fn values(self, points: &[f64]) -> Vec<f64> {
        self.jumped(points, |lambda| lambda).unwrap_or_else(|| {
            let sweep = Sweep::real(self.schedule, points.iter().map(|&lambda| (lambda, 1.0)));
            self.swept(sweep, points.len()).iter().map(|value| value.0).collect()
        })
    }

    /// `(pₙ, pₙ′)` at each point.
    pub fn slopes(self, points: &[f64]) -> Vec<(f64, f64)> {
        self.real_pairs(points, Argument::slope)
    }

    /// `(pₙ(λ), (pₙ(λ) − 1)/λ)` at each point. The second is accurate down to λ = 0, where it is
    /// `pₙ′(0)`; its negative is the polynomial that maps the target to the iterate.
    pub fn chords(self, points: &[f64]) -> Vec<(f64, f64)> {
        // Away from p = 1 plain division loses nothing, and squaring would lose n ulps.
        let is_far = |p: f64| (p - 1.0).abs() > 0.1;
        let values = self.values(points);
        let near: Vec<f64> =
            points.iter().zip(&values).filter(|(_, p)| !is_far(**p)).map(|(&at, _)| at).collect();
        let mut near =
            if near.is_empty() { Vec::new() } else { self.real_pairs(&near, Argument::chord) }
                .into_iter();
        let pair = |(p, lambda): (f64, &f64)| {
            if is_far(p) { Some((p, (p - 1.0) / lambda)) } else { near.next() }
        };
        values.into_iter().zip(points).filter_map(pair).collect()
    }

    /// `pₙ` at each complex point `(re, im)`.
    pub fn complex_values(self, points: &[(f64, f64)]) -> Vec<(f64, f64)> {
        self.pairs(points, Argument::complex)
    }

    /// The `n` roots, ascending. Only heavy ball with no learning rate of 0 is a three-term recurrence, which
    /// gives them.
    pub fn roots(self) -> Option<Vec<f64>> {
        let Schedule { update, kind, unit } = self.schedule;
        let n = self.steps as usize;
        let relative = match (update, kind) {
            (Update::Nesterov | Update::Sgd | Update::SgdNesterov, _) => return None,
            (_, Kind::Jacobi(family)) => family.unit_gauss(n).nodes,
            _ => {
                let mut rates: Vec<Rates> = self.schedule.relative_rates().take(n).collect();
                if rates.iter().any(|step| step.alpha == 0.0) {
                    return None;
                }
                rates.iter_mut().take(1).for_each(|first| first.beta = 0.0);
                rates.push(Rates { alpha: 1.0, beta: 0.0 });
                let term = |pair: &[Rates]| {
                    let (now, next) = (pair[0], pair[1]);
                    ((1.0 + now.beta) / now.alpha, (next.beta / (now.alpha * next.alpha)).sqrt())
                };
                Recurrence::from_valid(rates.windows(2).map(term)).gauss().nodes
            }
        };
        Some(relative.iter().map(|root| root / unit).collect())
    }

    /// Works in the schedule's own units, where both components are of order 1.
    fn real_pairs(self, points: &[f64], argument: fn(f64) -> Argument) -> Vec<Pair> {
        let unit = self.schedule.unit;
        let relative = Schedule { unit: 1.0, ..self.schedule.clone() };
        let pairs = relative.residual(self.steps).pairs(points, |lambda| argument(lambda * unit));
        pairs.into_iter().map(|(value, slope)| (value, slope * unit)).collect()
    }

    fn pairs<P: Copy + Sync>(
        self,
        points: &[P],
        argument: impl Fn(P) -> Argument + Sync,
    ) -> Vec<Pair> {
        self.jumped(points, &argument).unwrap_or_else(|| {
            let arguments = points.iter().map(|&point| (argument(point), 1.0));
            self.swept(Sweep::pairs(self.schedule, arguments), points.len())
        })
    }

    fn swept(self, mut sweep: Sweep, count: usize) -> Vec<Pair> {
        sweep.skip(self.steps);
        let mut values = sweep.values();
        values.truncate(count);
        values
    }

    fn jumped<P, A>(self, points: &[P], argument: impl Fn(P) -> A + Sync) -> Option<Vec<A::Value>>
    where
        P: Copy + Sync,
        A: Point<Value: Send>,
    {
        let rates = self.schedule.constant_rates().filter(|_| self.steps > JUMP_FROM)?;
        let values = |points: &[P]| {
            let at: Vec<A> = points.iter().map(|&point| argument(point)).collect();
            jump(self.schedule.update, rates, self.steps, &at)
        };
        Some(match points.len() <= TASK {
            true => values(points),
            false => points.par_chunks(TASK).flat_map_iter(values).collect(),
        })
    }
}
