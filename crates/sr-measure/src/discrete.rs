//! A measure made of atoms, which is the same thing as a diagonal problem.

use sr_poly::{Rule, Schedule, Sweep, require};

use crate::Error;
use crate::thinning::{is_tame, thinned};

/// Finitely many eigenvalues, each with its mass.
#[derive(Clone, Debug, PartialEq)]
pub struct Discrete {
    /// The eigenvalues and their shares of the mass.
    pub(crate) rule: Rule,
    pub(crate) mass: f64,
}

impl Discrete {
    /// Takes `(eigenvalue, mass)` pairs in any order. Both must be finite and at least 0.
    pub fn new(atoms: impl IntoIterator<Item = (f64, f64)>) -> Result<Self, Error> {
        let mut atoms: Vec<(f64, f64)> = atoms.into_iter().collect();
        for (i, &(eigenvalue, mass)) in atoms.iter().enumerate() {
            if ![eigenvalue, mass].iter().all(|x| (0.0..f64::INFINITY).contains(x)) {
                return Err(Error::Atom { row: i + 1, eigenvalue, mass });
            }
        }
        atoms.sort_by(|x, y| x.0.total_cmp(&y.0));
        let mass =
            Error::check_range("the total mass", atoms.iter().fold(0.0, |sum, atom| sum + atom.1))?;
        let (nodes, weights) =
            atoms.iter().map(|&(x, m)| (x, if m > 0.0 { m / mass } else { 0.0 })).unzip();
        Ok(Self { rule: Rule { nodes, weights }, mass })
    }

    /// The diagonal problem of the paper's Figure 6: `λₖ = k^−ν` with mass `k^−(ζν + 1)`.
    pub fn diagonal_problem(zeta: f64, nu: f64, size: usize) -> Result<Self, Error> {
        Self::by_rank(zeta, nu, size, |k| k.powf(-zeta * nu - 1.0))
    }

    /// The measure of Theorem 4.3, with `ρ((0, λₖ]) = λₖ^ζ` at each `λₖ = k^−ν`. The last atom takes
    /// all the mass of the tail.
    pub fn staircase(zeta: f64, nu: f64, size: usize) -> Result<Self, Error> {
        let share = |k: f64| {
            if k == size as f64 { 1.0 } else { -(-zeta * nu * k.recip().ln_1p()).exp_m1() }
        };
        Self::by_rank(zeta, nu, size, |k| k.powf(-zeta * nu) * share(k))
    }

    fn by_rank(zeta: f64, nu: f64, size: usize, mass: impl Fn(f64) -> f64) -> Result<Self, Error> {
        require("zeta", zeta, zeta > 0.0, "above 0")?;
        require("nu", nu, nu > 0.0, "above 0")?;
        require("size", size as f64, (1..=100_000_000).contains(&size), "from 1 to 1e8")?;
        Self::new((1..=size).rev().map(|k| ((k as f64).powf(-nu), mass(k as f64))))
    }

    /// The eigenvalues, ascending.
    pub fn eigenvalues(&self) -> &[f64] {
        &self.rule.nodes
    }

    /// The `(eigenvalue, mass)` pairs, ascending.
    pub fn atoms(&self) -> impl DoubleEndedIterator<Item = (f64, f64)> + ExactSizeIterator + '_ {
        self.shares().map(|(eigenvalue, share)| (eigenvalue, share * self.mass))
    }

    pub(crate) fn shares(
        &self,
    ) -> impl DoubleEndedIterator<Item = (f64, f64)> + ExactSizeIterator + '_ {
        self.rule.nodes.iter().copied().zip(self.rule.weights.iter().copied())
    }

    /// The total mass: the squared norm of the target.
    pub fn mass(&self) -> f64 {
        self.mass
    }

    /// The measure with every mass multiplied by `factor`, which is above 0.
    pub fn scaled(&self, factor: f64) -> Result<Self, Error> {
        require("the factor", factor, factor > 0.0, "above 0")?;
        Ok(Self {
            rule: self.rule.clone(),
            mass: Error::check_range("the total mass", factor * self.mass)?,
        })
    }

    /// The mean eigenvalue, weighted by mass.
    pub fn mean(&self) -> f64 {
        self.rule.integrate(|lambda| lambda)
    }

    /// The loss `½ ∫ pₙ² dρ` after `step` steps.
    pub fn loss(&self, schedule: &Schedule, step: u64) -> f64 {
        0.5 * self.mass * self.share_left(schedule, step)
    }

    pub(crate) fn share_left(&self, schedule: &Schedule, step: u64) -> f64 {
        let values = schedule.residual(step).values(&self.rule.nodes);
        values
            .iter()
            .zip(&self.rule.weights)
            .filter(|(_, w)| **w > 0.0)
            .map(|(p, w)| w * p * p)
            .sum()
    }

    /// The loss at each of the steps `0..=steps`.
    pub fn loss_curve(&self, schedule: &Schedule, steps: usize) -> Vec<f64> {
        let mut curve = vec![1.0; steps + 1];
        let top = self.eigenvalues().last().copied().unwrap_or(0.0);
        // Thinning costs about as much as a thousand steps.
        let worth_it = steps > 1000
            && self.eigenvalues().len() > 20 * steps
            && top > 0.0
            && is_tame(schedule, steps as u64, top);
        let fewer = worth_it.then(|| thinned(self, steps as u64, top));
        Sweep::real(schedule, fewer.as_ref().unwrap_or(self).shares()).advance(&mut curve[1..]);
        curve.iter_mut().for_each(|share| *share *= 0.5 * self.mass);
        curve
    }

    /// Pools the atoms within a factor `1 + width` of each other at their centre of mass.
    pub fn pooled(&self, width: f64) -> Self {
        let mut rule = Rule::default();
        let mut limit = f64::NEG_INFINITY;
        for (eigenvalue, share) in self.shares().filter(|atom| atom.1 > 0.0) {
            match (rule.nodes.last_mut(), rule.weights.last_mut()) {
                (Some(node), Some(weight)) if eigenvalue <= limit => {
                    *weight += share;
                    *node += (eigenvalue - *node) * (share / *weight);
                }
                _ => {
                    limit = eigenvalue * (1.0 + width);
                    rule.nodes.push(eigenvalue);
                    rule.weights.push(share);
                }
            }
        }
        Self { rule, mass: self.mass }
    }
}
