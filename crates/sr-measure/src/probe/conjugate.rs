//! Conjugate gradients in exact arithmetic, which stable CG follows.
//!
//! CG's polynomial is huge between the eigenvalues, so it is sensitive to *rounding artefacts* that no schedule
//! notices: rounding splits a repeated eigenvalue, or excites one on which the target has no mass. The probe has such
//! artefacts, as a run does. So a value is trusted only if it stays the same once they are removed from the probe.
//! Otherwise the value without them is only a lower bound.

use sr_poly::Recurrence;

use super::bracket::Bounds;
use super::{Estimate, Integrand, Outlook, Probe, Steps};

/// The most terms that are computed for a known measure.
const MAX_TERMS: usize = 20_000;

/// A rounding artefact shows in the probe only this many steps after it has begun to affect a run.
const LOOK_AHEAD: usize = 4;
/// A run stops following the exact curve once the rounding error of its iterate is this share of the target.
const RESOLVABLE: f64 = 1e-5;
/// A run also stops following the exact curve once it works on eigenvalues below this share of the largest.
const LEAST_RITZ: f64 = 1e-10;

/// A quantity that CG drives down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quantity {
    /// The least `∫ p² dμ`: the loss of the design and gram forms.
    Least,
    /// The squared residual of classical CG on the measure.
    Residual,
    /// Twice the objective of classical CG.
    Objective,
}

/// The quantity at steps 0, 1, …, with all eigenvalues lowered by `shift`.
fn curve(recurrence: &Recurrence, quantity: Quantity, shift: f64) -> Vec<f64> {
    if quantity == Quantity::Least {
        return recurrence.christoffel(shift).collect();
    }
    let (mut carried, mut residual, mut objective) = (0.0, 1.0, 0.0);
    let mut values = vec![if quantity == Quantity::Residual { 1.0 } else { 0.0 }];
    for (a, c) in recurrence.terms() {
        // Without a positive pivot, the objective has no minimum along the step.
        let Some(pivot) = Some(a - shift - carried).filter(|&pivot| pivot > 0.0) else { break };
        (objective, residual, carried) =
            (objective - residual / pivot, residual * (c / pivot).powi(2), c * (c / pivot));
        values.push(if quantity == Quantity::Residual { residual } else { objective });
    }
    values
}

/// For steps 0, 1, …, the sum of the lengths of classical CG's steps. It bounds the norm of CG's iterate, and so that
/// of the minimal residual method too.
fn iterate_norms(recurrence: &Recurrence, shift: f64) -> Vec<f64> {
    let (objective, residual) = (
        curve(recurrence, Quantity::Objective, -shift),
        curve(recurrence, Quantity::Residual, -shift),
    );
    let (mut inverses, mut norms) = (0.0, vec![0.0]);
    for (k, pair) in objective.windows(2).enumerate() {
        // The k-th step is (drop in the objective)·Σ rⱼ/‖rⱼ‖², over orthogonal residuals rⱼ.
        inverses += 1.0 / residual[k];
        norms.push(norms[k] + ((pair[0] - pair[1]) * inverses.sqrt()).max(0.0));
    }
    norms
}

impl Probe {
    /// Merges each atom into its neighbour if rounding could have split it off, and drops those whose mass rounding
    /// alone could have created.
    fn cleaned(&self, atoms: impl DoubleEndedIterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
        let mut kept: Vec<(f64, f64)> = Vec::new();
        for (node, weight) in atoms.rev().filter(|atom| atom.1 > (1e3 * self.noise).powi(2)) {
            match kept.last_mut() {
                Some((above, other))
                    if *above - node <= 0.01 * *above
                        && (*above - node) * (weight * *other).sqrt()
                            <= 1e5 * self.noise * (weight + *other) =>
                {
                    *other += weight;
                    *above += (node - *above) * weight / *other;
                }
                _ => kept.push((node, weight)),
            }
        }
        kept
    }

    /// The first `terms` terms of the stand-in's recurrence, before and after rounding artefacts are removed.
    fn stand_in_recurrences(&self, terms: usize) -> [Recurrence; 2] {
        let measure = self.stand_in_rule();
        // A rule's weights below this are noise. A run's own rounding gives every eigenvalue about as much.
        let least = if self.noise > 0.0 { f64::EPSILON.powi(2) } else { 0.0 };
        let raw =
            Recurrence::of_atoms(measure.shares().rev().map(|(x, w)| (x, w.max(least))), terms);
        let atoms = self.cleaned(measure.shares());
        let is_cleaner = atoms.len() < measure.eigenvalues().len();
        let clean = if is_cleaner { Recurrence::of_atoms(atoms, terms) } else { raw.clone() };
        [raw, clean]
    }

    /// Bounds at steps 0 to `steps`, or to the last step that the probe knows. The flag says that
    /// CG has finished by then.
    fn conjugate_bounds(&self, quantity: Quantity, steps: usize) -> (Vec<Bounds>, bool) {
        let measure = self.stand_in_rule();
        let known = if self.is_complete() { MAX_TERMS } else { self.exact_steps() as usize };
        let (terms, unseen) = (steps.min(known), if self.is_complete() { 0 } else { LOOK_AHEAD });
        // A known measure may have far more terms than are wanted.
        let [raw, clean] = match self.noise == 0.0 {
            true => self.stand_in_recurrences(terms),
            false => {
                let whole = self.recurrences.get_or_init(|| self.stand_in_recurrences(known));
                whole.each_ref().map(|recurrence| recurrence.first(terms))
            }
        };
        let finished = self.is_complete() && raw.terms().last().is_none_or(|term| term.1 == 0.0);

        let shift = self.noise.max(f64::EPSILON * measure.eigenvalues().first().unwrap_or(&0.0));
        let values = curve(&raw, quantity, 0.0);
        let others = [
            curve(&clean, quantity, 0.0),
            curve(&raw, quantity, -shift),
            curve(&raw, quantity, shift),
        ];
        // The iterate's norm, at most that of the solution, sets how well a run can know its residual.
        let solution = measure
            .shares()
            .filter(|atom| atom.0 > self.noise)
            .map(|(x, w)| w / (x * x))
            .sum::<f64>()
            .sqrt();
        let reaches = iterate_norms(&raw, shift);
        let floor = self.null_share();
        // The steps before a Ritz value falls so low that a run loses its conjugacy.
        let sound = curve(&raw, Quantity::Objective, LEAST_RITZ).len();

        let bounds = |(step, &value): (usize, &f64)| {
            let [clean, left, right] = others
                .each_ref()
                .map(|other| other.get(step).or(other.last()).copied().unwrap_or(value));
            let reach = reaches.get(step).map_or(solution, |&reach| reach.min(2.0 * solution));
            let stray = 64.0 * f64::EPSILON + self.blur + 8.0 * shift * reach;
            let (value, slack) = match quantity {
                Quantity::Objective => (value, 1e-12 * value.abs() + stray * reach),
                Quantity::Least => {
                    (value.max(floor), stray * (2.0 * value.max(floor).sqrt() + stray))
                }
                Quantity::Residual => (value, stray * (2.0 * value.sqrt() + stray)),
            };
            let spread = [clean, left, right]
                .iter()
                .fold(0.0_f64, |spread, other| spread.max((other - value).abs()));
            let steady = step < sound
                && shift * reach <= RESOLVABLE
                && (clean - value).abs() <= 1e-8 * value.abs() + slack;
            // An artefact's effect grows as the square of its size, and a run's artefact may be a hundred times the
            // probe's.
            let error = 30.0 * spread + 1e4 * (clean - value).abs() + 5e-8 * value.abs() + slack;
            let least = if quantity == Quantity::Objective { f64::NEG_INFINITY } else { 0.0 };
            match (steady, quantity) {
                _ if step > 1 && step + unseen > known => {
                    Bounds { value, lower: least, upper: f64::INFINITY }
                }
                (true, _) => {
                    Bounds { value, lower: (value - error).max(least), upper: value + error }
                }
                // A rounding artefact can lower a residual that CG does not minimise.
                (false, Quantity::Residual) => Bounds { value, lower: 0.0, upper: f64::INFINITY },
                // The objective has no lower limit along the null space.
                (false, Quantity::Objective) if floor > 0.0 => {
                    Bounds { value, lower: least, upper: f64::INFINITY }
                }
                (false, _) => {
                    let low = clean.min(value);
                    let error = 10.0 * (left - value).abs().max((right - value).abs())
                        + 1e-3 * low.abs()
                        + slack;
                    Bounds { value, lower: (low - error).max(least), upper: f64::INFINITY }
                }
            }
        };
        (values.iter().enumerate().map(bounds).collect(), finished)
    }

    /// Half of `quantity` at each of `steps`.
    pub(crate) fn conjugate_estimates(&self, quantity: Quantity, steps: &[u64]) -> Vec<Estimate> {
        let integrand =
            if quantity == Quantity::Objective { Integrand::Objective } else { Integrand::Square };
        let (curve, finished) =
            self.conjugate_bounds(quantity, steps.iter().max().map_or(0, |&last| last as usize));
        let least = if quantity == Quantity::Objective { f64::NEG_INFINITY } else { 0.0 };
        let estimate = |&step: &u64| {
            // The loss never rises, so the last upper bound holds for all later steps.
            let known = &curve[..curve.len().min(step as usize + 1)];
            let mut bounds = known[known.len() - 1];
            if quantity != Quantity::Residual {
                bounds.upper =
                    known.iter().fold(f64::INFINITY, |upper, earlier| upper.min(earlier.upper));
            } else if step as usize >= curve.len() {
                bounds.upper = f64::INFINITY;
            }
            if step as usize >= curve.len()
                && !(finished && (quantity == Quantity::Least || self.null_share() == 0.0))
            {
                bounds.lower = least;
            }
            // A rounding artefact can move the loss by an amount unrelated to its size, so add an absolute allowance.
            let accident = if integrand == Integrand::Square && step > 0 && self.noise > 0.0 {
                2e-13
            } else {
                0.0
            };
            self.scaled(
                Bounds {
                    lower: (bounds.lower - accident).max(least),
                    upper: bounds.upper + accident,
                    ..bounds
                },
                integrand,
            )
        };
        steps.iter().map(estimate).collect()
    }

    /// The first step at which `Least` or `Residual` is at most `share`.
    pub(crate) fn conjugate_steps(&self, quantity: Quantity, share: f64) -> Steps {
        if let Some(steps) = self.plain_answer(share) {
            return steps;
        }
        let search = |quantity| {
            // A known measure can be long, so its terms are computed a stretch at a time.
            let mut terms = if self.noise == 0.0 { 64 } else { MAX_TERMS };
            loop {
                let curve = self.conjugate_bounds(quantity, terms).0;
                if curve.len() <= terms || curve.iter().any(|bounds| bounds.upper <= share) {
                    return curve;
                }
                terms *= 3;
            }
        };
        let first = |curve: &[Bounds], side: fn(&Bounds) -> f64| {
            curve.iter().position(|bounds| side(bounds) <= share).map(|step| step as u64)
        };
        let lowest =
            |curve: &[Bounds]| first(curve, |bounds| bounds.lower).unwrap_or(curve.len() as u64);
        let curve = search(quantity);
        // No method's residual is below the minimal residual.
        let lower = lowest(&curve).max(if quantity == Quantity::Residual {
            lowest(&search(Quantity::Least))
        } else {
            0
        });
        match (first(&curve, |bounds| bounds.value), first(&curve, |bounds| bounds.upper)) {
            (Some(estimate), None)
                if self.is_complete() || estimate + 2 * LOOK_AHEAD as u64 <= curve.len() as u64 =>
            {
                Steps::estimated(lower, Some(estimate))
            }
            (None, _) if self.is_complete() => {
                Steps { outlook: Outlook::Rounding, ..Steps::estimated(lower, None) }
            }
            (estimate, upper) => Steps::between(lower, estimate.unwrap_or(lower), upper),
        }
    }
}
