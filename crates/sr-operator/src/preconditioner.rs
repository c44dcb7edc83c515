//! Changes of variable that make a problem easier.

mod nystrom;

use crate::operator::block_width;
use crate::parallel::Scratch;
use crate::vector::{dot, fused, largest};
use crate::{ApplyError, Dense, Error, Operator, Transpose};

/// An approximation `M` of a positive semidefinite matrix. As an operator it is
/// `M^−½`, so that `M^−½ A M^−½` is the preconditioned matrix.
#[derive(Debug)]
pub struct Preconditioner {
    kind: Kind,
    scratch: Scratch,
}

#[derive(Debug)]
enum Kind {
    /// The diagonal of `M^−½`.
    Diagonal(Vec<f64>),
    /// `M^−½` is `unit` times the map that multiplies each of these orthonormal rows by its factor, and
    /// leaves the rest alone.
    LowRank { rows: Dense, factors: Vec<f64>, unit: f64 },
}

impl Preconditioner {
    /// Jacobi's: `M` has this diagonal. An entry of 0 counts as the largest.
    pub fn diagonal(mut entries: Vec<f64>) -> Result<Self, Error> {
        Error::check_shape(entries.len(), entries.len())?;
        if let Some(&value) = entries.iter().find(|entry| !(0.0..f64::INFINITY).contains(*entry)) {
            let expected = "at least 0, as in any positive semidefinite matrix";
            return Err(Error::Parameter { name: "a diagonal entry", value, expected });
        }
        let top = Some(largest(&entries)).filter(|top| top.is_normal()).unwrap_or(1.0);
        entries
            .iter_mut()
            .for_each(|entry| *entry = if entry.is_normal() { *entry } else { top }.sqrt().recip());
        Ok(Self { kind: Kind::Diagonal(entries), scratch: Scratch::default() })
    }

    /// Nyström's: `M` is a multiple of `I`, plus an approximation of `matrix − ridge·I` from at most
    /// `rank` of its columns. `seed` picks those. The matrix must know its [`Operator::diagonal`].
    pub fn nystrom(
        matrix: &dyn Operator,
        ridge: f64,
        rank: usize,
        seed: u64,
    ) -> Result<Self, ApplyError> {
        let (rows, factors, shift) = nystrom::spectrum(matrix, ridge, rank, seed)?;
        Ok(Self {
            kind: Kind::LowRank { rows, factors, unit: shift.sqrt().recip() },
            scratch: Scratch::default(),
        })
    }

    /// The rank of a Nyström approximation.
    pub fn rank(&self) -> Option<usize> {
        if let Kind::LowRank { factors, .. } = &self.kind { Some(factors.len()) } else { None }
    }

    /// How much the preconditioned matrix may magnify the rounding of a product: up to the condition
    /// number of `M`. Scaling rows and columns scales their rounding too.
    pub fn magnification(&self) -> f64 {
        match &self.kind {
            Kind::Diagonal(_) => 2.0,
            Kind::LowRank { factors, .. } => {
                factors.iter().fold(2.0_f64, |most, factor| most.max(factor.powi(-2)))
            }
        }
    }

    /// `‖M^½ x‖²`, summed over a block.
    pub fn undone_square(&self, x: &[f64]) -> f64 {
        self.square(x, f64::recip)
    }

    /// `‖M^−½ x‖²`, likewise.
    pub fn image_square(&self, x: &[f64]) -> f64 {
        self.square(x, |factor| factor)
    }

    /// The same for the operator that has `map` of each of this one's eigenvalues.
    fn square(&self, x: &[f64], map: impl Fn(f64) -> f64 + Copy + Send) -> f64 {
        match &self.kind {
            Kind::Diagonal(factors) => {
                let square =
                    |x| fused([], [x, factors], move |[], [x, s]| ([], [(x * map(s)).powi(2)]))[0];
                x.chunks(factors.len()).map(square).sum()
            }
            Kind::LowRank { rows, factors, unit } => {
                self.scratch.with(x.len() / self.shape().0 * factors.len(), |overlaps| {
                    rows.product::<true, false>(factors.len(), x, overlaps);
                    let gain = |(along, factor): (&f64, &f64)| {
                        along * along * (map(*factor).powi(2) - 1.0)
                    };
                    (dot(x, x) + overlaps.iter().zip(factors.iter().cycle()).map(gain).sum::<f64>())
                        * map(*unit).powi(2)
                })
            }
        }
    }
}

impl Operator for Preconditioner {
    fn shape(&self) -> (usize, usize) {
        let size = match &self.kind {
            Kind::Diagonal(factors) => factors.len(),
            Kind::LowRank { rows, .. } => rows.shape().1,
        };
        (size, size)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let width = block_width(self.shape(), x, y)?;
        match &self.kind {
            Kind::Diagonal(factors) => crate::diagonal::multiply(factors, x, y),
            Kind::LowRank { rows, factors, unit } => {
                self.scratch.with(width * factors.len(), |overlaps| {
                    rows.product::<true, false>(factors.len(), x, overlaps);
                    overlaps
                        .iter_mut()
                        .zip(factors.iter().cycle())
                        .for_each(|(along, factor)| *along *= factor - 1.0);
                    rows.product::<false, true>(factors.len(), overlaps, y);
                    fused([y], [x], |[y], [x]| ([unit * (x + y)], []));
                })
            }
        }
        Ok(())
    }

    fn cost(&self) -> usize {
        self.shape().0 * self.rank().map_or(1, |rank| 2 * rank)
    }
}

impl Transpose for Preconditioner {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.apply(x, y)
    }
}
