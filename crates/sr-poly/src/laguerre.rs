//! Laguerre polynomials and their Gauss rule.

use crate::classical::{Classical, Equation};
use crate::error::{Error, require};
use crate::scaled::State;
use crate::wide::Wide;
use crate::{Rates, Recurrence, Rule};

/// The Laguerre polynomials `Lₙ^(a)`, orthogonal on [0, ∞) under `x^a e^−x`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Laguerre {
    a: f64,
}

impl Laguerre {
    /// Needs `a > −1`.
    pub fn new(a: f64) -> Result<Self, Error> {
        Ok(Self { a: require("a", a, a > -1.0, "above -1")? })
    }

    /// `Lₙ` at each point, with `Lₙ(0) = C(n + a, n)`.
    pub(crate) fn values(self, n: usize, points: &[f64]) -> Vec<f64> {
        self.multiples(n, points, Wide::product((1..=n).map(|k| 1.0 + self.a / k as f64)))
    }

    pub(crate) fn recurrence(self, n: usize) -> Recurrence {
        let term = |k: f64| (2.0 * k + self.a + 1.0, ((k + 1.0) * (k + 1.0 + self.a)).sqrt());
        Recurrence::from_valid((0..n).map(|k| term(k as f64)))
    }

    pub(crate) fn gauss(self, n: usize) -> Rule {
        let rough = self.recurrence(n).gauss();
        self.polished(n, rough.nodes.clone())
            .map_or(rough, |(nodes, weights)| Rule { nodes, weights: Wide::shares(&weights) })
    }
}

impl Classical for Laguerre {
    fn rates(self, n: usize) -> Vec<Rates> {
        let step = |k: f64| Rates { alpha: 1.0 / (k + 1.0 + self.a), beta: k / (k + 1.0 + self.a) };
        (0..n).map(|k| step(k as f64)).collect()
    }

    fn slope(self, n: f64, _: f64, state: State) -> f64 {
        -n * state.e
    }

    fn equation(self, n: f64, x: f64) -> Equation {
        Equation { sigma: x, tau: self.a + 1.0 - x, kappa: n }
    }
}
