//! The classical orthogonal families.

use crate::error::{Error, require};
use crate::{Jacobi, Recurrence, Rule};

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

    fn value(self, n: usize, x: f64) -> f64 {
        let step = |(below, value): (f64, f64), k: usize| {
            let k = k as f64;
            (value, ((2.0 * k + 1.0 + self.a - x) * value - (k + self.a) * below) / (k + 1.0))
        };
        (0..n).fold((0.0, 1.0), step).1
    }

    fn recurrence(self, n: usize) -> Recurrence {
        let term = |k: f64| (2.0 * k + self.a + 1.0, ((k + 1.0) * (k + 1.0 + self.a)).sqrt());
        Recurrence::from_valid((0..n).map(|k| term(k as f64)))
    }
}

/// A classical family. Its rules are for its weight scaled to total mass 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    /// `Pₙ^(a,b)`.
    Jacobi(Jacobi),
    /// `Tₙ(cos θ) = cos nθ`.
    ChebyshevFirst,
    /// `Uₙ(cos θ) = sin (n + 1)θ / sin θ`.
    ChebyshevSecond,
    /// `Pₙ`, with a uniform weight on [−1, 1].
    Legendre,
    /// `Lₙ^(a)`.
    Laguerre(Laguerre),
}

impl Family {
    /// Every family but Laguerre's is a Jacobi family up to normalisation.
    fn classify(self) -> Result<Jacobi, Laguerre> {
        match self {
            Self::Jacobi(jacobi) => Ok(jacobi),
            Self::ChebyshevFirst => Ok(Jacobi { a: -0.5, b: -0.5 }),
            Self::ChebyshevSecond => Ok(Jacobi { a: 0.5, b: 0.5 }),
            Self::Legendre => Ok(Jacobi { a: 0.0, b: 0.0 }),
            Self::Laguerre(laguerre) => Err(laguerre),
        }
    }

    /// The polynomial of degree `n` at `x`, in the family's standard normalisation.
    pub fn value(self, n: usize, x: f64) -> f64 {
        match (self, self.classify()) {
            (Self::ChebyshevFirst, Ok(jacobi)) => jacobi.ratio(n, x),
            (Self::ChebyshevSecond, Ok(jacobi)) => jacobi.ratio(n, x) * (n + 1) as f64,
            (_, Ok(jacobi)) => jacobi.value(n, x),
            (_, Err(laguerre)) => laguerre.value(n, x),
        }
    }

    /// The first `n` terms of the family's recurrence. [`Recurrence::radau`] gives Radau rules.
    pub fn recurrence(self, n: usize) -> Recurrence {
        self.classify()
            .map_or_else(|laguerre| laguerre.recurrence(n), |jacobi| jacobi.recurrence(n))
    }

    /// The `n`-node Gauss rule.
    pub fn gauss(self, n: usize) -> Rule {
        let Ok(jacobi) = self.classify() else { return self.recurrence(n).gauss() };
        let Rule { nodes, mut weights } = jacobi.unit_gauss(n);
        weights.reverse();
        Rule { nodes: nodes.iter().rev().map(|x| 1.0 - 2.0 * x).collect(), weights }
    }

    /// The roots of the polynomial of degree `n`, ascending.
    pub fn roots(self, n: usize) -> Vec<f64> {
        self.gauss(n).nodes
    }
}
