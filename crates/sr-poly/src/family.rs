//! The classical orthogonal families.

use crate::{Jacobi, Laguerre, Recurrence, Rule};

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
            (_, Err(laguerre)) => laguerre.values(n, points),
        }
    }

    /// The first `n` terms of the family's recurrence. [`Recurrence::radau`] gives Radau rules.
    pub fn recurrence(self, n: usize) -> Recurrence {
        self.classify()
            .map_or_else(|laguerre| laguerre.recurrence(n), |jacobi| jacobi.recurrence(n))
    }

    /// The `n`-node Gauss rule. Even its tiniest weights have relative accuracy, for exponents up to 1e6.
    pub fn gauss(self, n: usize) -> Rule {
        let Rule { nodes, mut weights } = match self.classify() {
            Ok(jacobi) => jacobi.unit_gauss(n),
            Err(laguerre) => return laguerre.gauss(n),
        };
        weights.reverse();
        Rule { nodes: nodes.iter().rev().map(|x| 1.0 - 2.0 * x).collect(), weights }
    }

    /// The roots of the polynomial of degree `n`, ascending.
    pub fn roots(self, n: usize) -> Vec<f64> {
        self.gauss(n).nodes
    }
}
