//! Plain CG's steps to a goal that lies beyond the probe.
//!
//! Below the first Gauss nodes, the count of eigenvalues and the target's mass are both continued as power laws,
//! down to where one eigenvalue is left. CG is then run on that spectrum.

use std::f64::consts::FRAC_PI_2;

use super::line::Series;
use crate::{Discrete, Error, Goal, Survey};

/// The laws are fitted to this many of the lowest nodes.
const NODES: usize = 8;
/// The extrapolation needs the lowest node to hold at most this share of the eigenvalues, and their count to grow with
/// at least the power `LEAST_POWER`. A fourth-order equation on a line has the power 1/4.
const THIN: f64 = 0.25;
const LEAST_POWER: f64 = 0.2;
/// CG's steps grow with the square root of the largest eigenvalue. So CG is simulated on a spectrum that is cut off
/// where `√(condition number)` reaches this, with about `ATOMS` atoms at most, and its steps are scaled up.
const ROOT: f64 = 100.0;
const ATOMS: u32 = 2000;
/// Real eigenvalues cluster, and real targets miss some of them. On PDEs, that saves CG about this factor.
const CLUSTERING: f64 = 1.5;

/// The cumulative mass `exp(level) · x^power`, where `x` is the eigenvalue less the ridge.
struct Law {
    power: f64,
    level: f64,
}

impl Law {
    /// Fits the law through the midpoint of the cumulative mass's jump at each of the lowest nodes.
    fn fit(measure: &Discrete, ridge: f64) -> Option<Self> {
        let middles = measure.atoms().scan(0.0, |below, (x, mass)| {
            *below += mass;
            Some(((x - ridge).ln(), (*below - 0.5 * mass).ln()))
        });
        let (x, y): (Vec<f64>, Vec<f64>) = middles.take(NODES).unzip();
        (x.len() == NODES && x.iter().chain(&y).all(|value| value.is_finite())).then_some(())?;
        let weight = vec![1.0; NODES];
        let line = Series { x, y, weight, dispersion: 0.0, correlation: Vec::new() }.line(0..NODES);
        Some(Self { power: line.slope, level: line.centre.1 - line.slope * line.centre.0 })
    }

    fn up_to(&self, x: f64) -> f64 {
        (self.level + self.power * x.ln()).exp()
    }
}

impl Survey {
    /// An estimate of plain CG's steps to `goal`, with no guarantee. `counts` is the Gauss rule of the eigenvalues,
    /// with a mass of 1 for each, and both it and the survey include `ridge`. It is `None` unless the eigenvalues thin
    /// out towards the low end, as those of a PDE do.
    pub fn extrapolated_steps(
        &self,
        goal: Goal,
        counts: &Discrete,
        ridge: f64,
    ) -> Result<Option<u64>, Error> {
        let (probe, share) = self.goal_probe(goal)?;
        let target = probe.measure();
        let (Some(count), Some(mass)) = (Law::fit(counts, ridge), Law::fit(&target, ridge)) else {
            return Ok(None);
        };
        if counts.rule.weights[0] > THIN || count.power < LEAST_POWER {
            return Ok(None);
        }
        let seen = counts.eigenvalues()[0].min(target.eigenvalues()[0]) - ridge;
        let lowest = ((0.5_f64.ln() - count.level) / count.power).exp().min(seen);
        let shrinking = ((self.lambda_max() / (lowest + ridge)).sqrt() / ROOT).max(1.0);
        let top = self.lambda_max() / shrinking.powi(2) - ridge;

        // Where the eigenvalues are too dense for CG to tell apart, one stands for several.
        let at = |rank: f64| lowest * (2.0 * rank - 1.0).powf(count.power.recip());
        let rank = |i: u32| {
            let way = (FRAC_PI_2 * f64::from(i) / f64::from(ATOMS)).sin().powi(2);
            (0.5 + 0.5 * (1.0 + (top / lowest - 1.0) * way).powf(count.power)).floor()
        };
        let mut ranks: Vec<f64> = (0..=ATOMS).map(rank).collect();
        ranks.dedup();
        let atoms = ranks.iter().scan(0.0, |below, &rank| {
            let now = mass.up_to(at(rank + 0.5)) / target.mass();
            Some(((at(rank) + ridge) / (top + ridge), now - std::mem::replace(below, now)))
        });
        let steps = conjugate_steps(atoms.collect(), share);
        Ok(steps.map(|steps| (f64::from(steps) * shrinking / CLUSTERING) as u64))
    }
}

/// The steps in which classical CG brings its squared residual on these atoms down to `level`.
fn conjugate_steps(atoms: Vec<(f64, f64)>, level: f64) -> Option<u32> {
    // Each atom has its eigenvalue, its residual and its direction.
    let mut state: Vec<[f64; 3]> = atoms.iter().map(|&(x, w)| [x, w.sqrt(), w.sqrt()]).collect();
    let square = |state: &[[f64; 3]]| state.iter().map(|[_, r, _]| r * r).sum::<f64>();
    let mut before = square(&state);
    (1..=50 * ROOT as u32).find(|_| {
        let rate = before / state.iter().map(|[x, _, p]| x * p * p).sum::<f64>();
        state.iter_mut().for_each(|[x, r, p]| *r -= rate * *x * *p);
        let now = square(&state);
        state.iter_mut().for_each(|[_, r, p]| *p = *r + now / before * *p);
        before = now;
        now <= level
    })
}
