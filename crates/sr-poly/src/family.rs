//! The classical orthogonal families.

use rayon::prelude::*;

use crate::error::{Error, require};
use crate::{Jacobi, Recurrence, Rule};

/// Points that take a recurrence together.
const CHUNK: usize = 32;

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

    /// The values at up to `CHUNK` points, followed by padding.
    fn values(self, n: usize, points: &[f64]) -> [f64; CHUNK] {
        let (mut x, mut below, mut values) = ([0.0; CHUNK], [0.0; CHUNK], [1.0; CHUNK]);
        x[..points.len()].copy_from_slice(points);
        pulp::Arch::new().dispatch(|| {
            for k in (0..n).map(|k| k as f64) {
                for ((x, below), value) in x.iter().zip(&mut below).zip(&mut values) {
                    let next =
                        ((2.0 * k + 1.0 + self.a - x) * *value - (k + self.a) * *below) / (k + 1.0);
                    *below = std::mem::replace(value, next);
                }
            }
        });
        values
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
        self.values(n, &[x])[0]
    }

    /// The same at each point, which is much cheaper than one at a time.
    pub fn values(self, n: usize, points: &[f64]) -> Vec<f64> {
        match (self, self.classify()) {
            (Self::ChebyshevFirst, Ok(jacobi)) => jacobi.values(n, points, |_, _| 1.0),
            (Self::ChebyshevSecond, Ok(jacobi)) => {
                jacobi.values(n, points, |_, k| if k == n as f64 { k + 1.0 } else { 1.0 })
            }
            (_, Ok(jacobi)) => jacobi.values(n, points, |family, k| 1.0 + family.a / k),
            (_, Err(laguerre)) => points
                .par_chunks(CHUNK)
                .with_min_len(1 + 1000 / (n + 1))
                .flat_map_iter(|points| laguerre.values(n, points).into_iter().take(points.len()))
                .collect(),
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
