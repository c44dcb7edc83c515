//! Jacobi polynomials and their fast Gauss rule.

use std::f64::consts::PI;

use rayon::prelude::*;

use crate::classical::{Classical, Equation};
use crate::error::{Error, require};
use crate::scaled::State;
use crate::wide::Wide;
use crate::{Family, Rates, Recurrence, Rule, Schedule};

/// The Jacobi polynomials `Pₙ^(a,b)`, orthogonal on [−1, 1] under `(1 − x)^a (1 + x)^b`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Jacobi {
    pub(crate) a: f64,
    pub(crate) b: f64,
}

impl Jacobi {
    /// Needs `a, b > −1`.
    pub fn new(a: f64, b: f64) -> Result<Self, Error> {
        let check =
            |name, x: f64| require(name, x, x > -1.0 && x <= 1e6, "above -1 and at most 1e6");
        Ok(Self { a: check("a", a)?, b: check("b", b)? })
    }

    /// The exponent at `x = 1`.
    pub fn a(self) -> f64 {
        self.a
    }

    /// The exponent at `x = −1`.
    pub fn b(self) -> f64 {
        self.b
    }

    /// `k + a + b`, without cancellation where both exponents are near −1.
    pub(crate) fn sum_with(self, k: f64) -> f64 {
        (k - 2.0) + ((self.a + 1.0) + (self.b + 1.0))
    }

    fn mirrored(self) -> Self {
        Self { a: self.b, b: self.a }
    }

    /// `Pₙ(x)/Pₙ(1)`. It stays accurate near `x = 1`, and finite where both values overflow.
    pub fn ratio(self, n: usize, x: f64) -> f64 {
        self.multiples(n, &[0.5 * (1.0 - x)], Wide::new(1.0, 0))[0]
    }

    /// `Pₙ(x)`, in the standard normalisation `Pₙ(1) = C(n + a, n)`.
    pub fn value(self, n: usize, x: f64) -> f64 {
        Family::Jacobi(self).value(n, x)
    }

    /// `Pₙ` at each point, from the nearer end of the interval. `at_one` gives the factors of a
    /// family's value at 1.
    pub(crate) fn values(
        self,
        n: usize,
        points: &[f64],
        at_one: impl Fn(Self, f64) -> f64 + Sync,
    ) -> Vec<f64> {
        /// Points that are sorted to their ends together, in the cache.
        const BATCH: usize = 1 << 13;
        let side = |family: Self, negative: bool, points: &[f64]| {
            let own = points.iter().filter(|&&x| (x < 0.0) == negative);
            let own: Vec<f64> = own.map(|x| 0.5 * (1.0 - x.abs())).collect();
            let sign = if negative { -1.0 } else { 1.0 };
            let at_end = Wide::product((1..=n).map(|k| sign * at_one(family, k as f64)));
            family.multiples(n, &own, at_end).into_iter()
        };
        let mut values = vec![0.0; points.len()];
        values.par_chunks_mut(BATCH).zip(points.par_chunks(BATCH)).for_each(|(values, points)| {
            let mut sides = [side(self, false, points), side(self.mirrored(), true, points)];
            for (value, &x) in values.iter_mut().zip(points) {
                *value = sides[usize::from(x < 0.0)].next().unwrap_or(f64::NAN);
            }
        });
        values
    }

    pub(crate) fn recurrence(self, n: usize) -> Recurrence {
        let Self { a, b } = self;
        Recurrence::from_valid((0..n).map(|k| {
            let (k, s) = (k as f64, self.sum_with(2.0 * k as f64));
            // At k = 0 the general forms are 0/0 for a + b = 0 and for a + b = −1.
            let (skew, ratio) = if k == 0.0 {
                (1.0, 1.0)
            } else {
                ((a + b) / s, self.sum_with(k + 1.0) / (s + 1.0))
            };
            let square = 4.0 * (k + 1.0) * (k + a + 1.0) * (k + b + 1.0) * ratio / (s + 3.0);
            let next = self.sum_with(2.0 * k + 2.0);
            (skew * (b - a) / next, square.sqrt() / next)
        }))
    }

    /// The Gauss rule in the variable `λ = (1 − x)/2`, for the density `λ^a (1 − λ)^b` on [0, 1].
    ///
    /// Nodes near 0 and all the weights have relative accuracy.
    pub fn unit_gauss(self, n: usize) -> Rule {
        let guesses = (self.lowest_roots(n, n.div_ceil(2)), self.mirrored().lowest_roots(n, n / 2));
        self.gauss_by_newton(guesses.0, guesses.1).unwrap_or_else(|| {
            // The estimates fail for `a` or `b` above about 10. Eigenvalues cost far more.
            let mut rough = self.mirrored().recurrence(n).gauss();
            rough.nodes.iter_mut().for_each(|x| *x = 0.5 * (1.0 + *x));
            let (near, far) = rough.nodes.split_at(rough.nodes.partition_point(|&x| x < 0.5));
            self.gauss_by_newton(near.to_vec(), far.iter().rev().map(|x| 1.0 - x).collect())
                .unwrap_or(rough)
        })
    }

    /// Finds each root from its own end of the interval, where the recurrence is accurate. The
    /// guesses are distances from 0 and from 1. Gives up unless it ends with distinct roots, none of
    /// them close to the other end.
    fn gauss_by_newton(self, near: Vec<f64>, far: Vec<f64>) -> Option<Rule> {
        let n = near.len() + far.len();
        let (mut nodes, mut weights) = self.polished(n, near)?;
        let (far_nodes, far_weights) = self.mirrored().polished(n, far)?;
        if nodes.iter().chain(&far_nodes).any(|&x| x > 0.75) {
            return None;
        }
        let ends = Wide::product((1..=n).map(|k| (k as f64 + self.a) / (k as f64 + self.b)));
        nodes.extend(far_nodes.iter().rev().map(|x| 1.0 - x));
        weights.extend(far_weights.iter().rev().map(|&w| w * ends * ends));
        let distinct = nodes.windows(2).all(|x| x[1] - x[0] > 1e-9 * x[1].min(1.0 - x[0]));
        distinct.then(|| Rule { nodes, weights: Wide::shares(&weights) })
    }

    /// Gatteschi and Pittaluga's estimates of the `count` roots of degree `n` nearest `λ = 0`.
    fn lowest_roots(self, n: usize, count: usize) -> Vec<f64> {
        let Self { a, b } = self;
        let frequency = n as f64 + 0.5 * (a + b + 1.0);
        let guess = |k: usize| {
            let angle = (k as f64 + 0.5 * a - 0.25) * PI / frequency;
            let tan = (0.5 * angle).tan();
            let bend =
                ((0.25 - a * a) / tan - (0.25 - b * b) * tan) / (4.0 * frequency * frequency);
            (0.5 * (angle + bend)).sin().powi(2)
        };
        (1..=count).map(guess).collect()
    }
}

/// In the variable `λ = (1 − x)/2`.
impl Classical for Jacobi {
    fn rates(self, n: usize) -> Vec<Rates> {
        Schedule::jacobi_unit(self).relative_rates().take(n).collect()
    }

    fn slope(self, n: f64, x: f64, State { p, e, .. }: State) -> f64 {
        -n * (p + (n + self.b) / self.sum_with(2.0 * n) * e) / (1.0 - x)
    }

    fn equation(self, n: f64, x: f64) -> Equation {
        let (tau, kappa) = (self.a + 1.0 - self.sum_with(2.0) * x, n * self.sum_with(n + 1.0));
        Equation { sigma: x * (1.0 - x), tau, kappa }
    }
}
