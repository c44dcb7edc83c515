//! Kernel matrices of a set of samples.

mod between;
mod lattice;
mod layout;
mod points;
mod profile;
mod tile;
mod tiled;

pub use self::between::Between;
pub use self::layout::Layout;
use crate::dense::band::Format;
use crate::vector::{fused, largest};
use crate::{Dense, Error, Operator, Outer, Symmetric};

/// A positive semidefinite kernel. Below, `r = ‖x − x′‖/ℓ`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the one field is the lengthscale ℓ")]
pub enum Kernel {
    /// The neural tangent kernel of a shallow ReLU network,
    /// `‖x‖‖x′‖ (sin φ + 2 (π − φ) cos φ)/(2π)`, with φ the angle between the samples.
    Ntk,
    /// `exp(−r²/2)`.
    Rbf { lengthscale: f64 },
    /// `exp(−r)`.
    Laplace { lengthscale: f64 },
    /// `(1 + √3 r) exp(−√3 r)`.
    Matern32 { lengthscale: f64 },
    /// `(1 + √5 r + 5r²/3) exp(−√5 r)`.
    Matern52 { lengthscale: f64 },
    /// `x · x′`.
    Linear,
}

impl Kernel {
    /// The lengthscale, for the kernels that have one.
    pub fn lengthscale(self) -> Option<f64> {
        match self {
            Self::Ntk | Self::Linear => None,
            Self::Rbf { lengthscale }
            | Self::Laplace { lengthscale }
            | Self::Matern32 { lengthscale }
            | Self::Matern52 { lengthscale } => Some(lengthscale),
        }
    }

    /// The kernel's matrix on the rows of `samples`, stored as one triangle.
    ///
    /// An entry is right to about 1e-13 of the geometric mean of its two diagonal entries, also
    /// for samples that nearly coincide or lie far from the origin.
    pub fn gram(self, samples: Dense) -> Result<Symmetric, Error> {
        let features = tile::Features::new(self, samples)?;
        Symmetric::from_tiles(features.len(), Format::DOUBLE, |tile| features.fill(tile))
    }

    /// Whether the samples themselves are the faster operator: a linear kernel on few features.
    pub fn is_factored(self, rows: usize, features: usize) -> bool {
        self == Self::Linear && 4 * features < rows
    }

    /// The fastest operator for the kernel's matrix.
    pub fn operator(self, samples: Dense) -> Result<Box<dyn Operator + Send + Sync>, Error> {
        let (rows, cols) = samples.shape();
        Ok(if self.is_factored(rows, cols) {
            Box::new(Outer::of_rows(samples))
        } else {
            Box::new(self.gram(samples)?)
        })
    }

    /// The share of the kernel's matrix that `layout` gives a process. The products of all the shares
    /// add up to the matrix's. Each has the diagonal and the columns of the whole.
    pub fn share(
        self,
        samples: Dense,
        layout: &Layout,
    ) -> Result<Box<dyn Operator + Send + Sync>, Error> {
        let features = tile::Features::new(self, samples)?;
        let (size, format) =
            (features.len(), Format::new(layout.float, largest(&features.diagonal())));
        if let Some(rows) = [&layout.stored, &layout.recomputed]
            .into_iter()
            .find(|rows| rows.start > rows.end || rows.end > size)
        {
            return Err(Error::Outside {
                row: rows.start.max(rows.end),
                col: 1,
                rows: size,
                cols: size,
            });
        }
        Ok(if layout.stored == (0..size) {
            Box::new(Symmetric::from_tiles(size, format, |tile| features.fill(tile))?)
        } else {
            Box::new(tiled::Tiled::new(features, format, layout)?)
        })
    }

    /// The median distance between distinct samples: the usual lengthscale. It looks at 500 evenly
    /// spaced rows at most, and is `None` if those all coincide.
    pub fn median_distance(samples: &Dense) -> Option<f64> {
        let rows = samples.shape().0;
        let count = rows.min(500);
        let row = |i: usize| samples.row(i * rows / count);
        let unit = largest(samples.entries()).max(f64::MIN_POSITIVE).recip();
        let square =
            |i, j| fused([], [row(i), row(j)], |[], [x, y]| ([], [((x - y) * unit).powi(2)]))[0];
        let mut squares: Vec<f64> = (0..count)
            .flat_map(|i| (0..i).map(move |j| square(i, j)))
            .filter(|&s| s > 0.0)
            .collect();
        let middles = [squares.len().checked_sub(1)? / 2, squares.len() / 2];
        let [low, high] =
            middles.map(|k| squares.select_nth_unstable_by(k, f64::total_cmp).1.sqrt());
        Some(low.midpoint(high) / unit)
    }
}
