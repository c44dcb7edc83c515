//! The operator traits.

use std::fmt;

use crate::{Error, Stored};

/// Why a user's operator failed. It reaches the caller unchanged.
pub type ApplyError = Box<dyn std::error::Error + Send + Sync>;

/// An operator's rounding errors, as shares of its norm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Precision {
    /// That of a product. No run gets below it, and brackets allow for it.
    pub products: f64,
    /// That of the entries. It can leave a semidefinite matrix with slightly negative eigenvalues.
    pub entries: f64,
}

impl Precision {
    /// All in `f64`.
    pub const DOUBLE: Self = Self { products: f64::EPSILON, entries: f64::EPSILON };
    /// Entries that were rounded to `f32`, and sums in `f64`.
    pub const SINGLE_ENTRIES: Self = Self { entries: f32::EPSILON as f64, ..Self::DOUBLE };
    /// All in `f32`.
    pub const SINGLE: Self = Self { products: f32::EPSILON as f64, ..Self::SINGLE_ENTRIES };

    /// An eigenvalue further below 0 than this share of the largest is no accident of rounding.
    pub fn indefinite(self) -> f64 {
        (64.0 * self.entries).max(1e-12)
    }

    /// The coarser of each.
    pub fn max(self, other: Self) -> Self {
        Self {
            products: self.products.max(other.products),
            entries: self.entries.max(other.entries),
        }
    }
}

/// A linear map, applied to a *block*: one or more vectors laid end to end.
///
/// An implementation must write the image of every vector. One that leaves the end of a block unwritten
/// fails with [`Error::BlockIgnored`] once it is boxed, as it is in a problem. [`FnOperator`](crate::FnOperator)
/// does the loop over the vectors for you.
///
/// ```
/// use sr_operator::{ApplyError, Operator};
///
/// /// The second difference on a ring.
/// struct Ring(usize);
///
/// impl Operator for Ring {
///     fn shape(&self) -> (usize, usize) {
///         (self.0, self.0)
///     }
///
///     fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
///         let n = self.0;
///         for (x, y) in x.chunks(n).zip(y.chunks_mut(n)) {
///             for i in 0..n {
///                 y[i] = 2.0 * x[i] - x[(i + 1) % n] - x[(i + n - 1) % n];
///             }
///         }
///         Ok(())
///     }
/// }
///
/// let mut y = [0.0; 3];
/// Ring(3).apply(&[1.0, 0.0, 0.0], &mut y)?;
/// assert_eq!(y, [2.0, -1.0, -1.0]);
/// # Ok::<(), ApplyError>(())
/// ```
pub trait Operator {
    /// Rows and columns.
    fn shape(&self) -> (usize, usize);

    /// Overwrites each vector of `y` with the image of the matching vector of `x`.
    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError>;

    /// [`Self::apply`] for a square matrix, which also writes `x·x`, `x·y` and `y·y` for each vector. A matrix
    /// whose product costs little more than those does it all in one pass.
    fn apply_and_measure(
        &self,
        x: &[f64],
        y: &mut [f64],
        sums: &mut [[f64; 3]],
    ) -> Result<(), ApplyError> {
        measure_in_turn(self, x, y, sums)
    }

    /// Roughly how many numbers one product reads. Callers weigh their own work against it.
    fn cost(&self) -> usize {
        let (rows, cols) = self.shape();
        rows.saturating_mul(cols)
    }

    /// How finely it works. Every tolerance follows this.
    fn precision(&self) -> Precision {
        Precision::DOUBLE
    }

    /// The diagonal of a square matrix, if it is cheap. Preconditioners need it.
    fn diagonal(&self) -> Option<Vec<f64>> {
        None
    }

    /// Its entries, if it is one of this crate's stored matrices or wraps one.
    fn stored(&self) -> Option<Stored<'_>> {
        None
    }

    /// Writes the listed columns, end to end.
    fn columns(&self, indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError> {
        let cols = self.shape().1;
        let mut units = vec![0.0; indices.len() * cols];
        units.chunks_mut(cols).zip(indices).for_each(|(unit, &index)| unit[index] = 1.0);
        whole_block(self.shape().0, out, |out| self.apply(&units, out))
    }
}

/// An operator whose transpose can be applied too, as least squares needs.
pub trait Transpose: Operator {
    /// [`Operator::apply`] for the transposed map.
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError>;

    /// Subtracts the images of `x` from `misfit`, and writes the transpose's images of the result to
    /// `descent`. `image` is room for the former. A matrix that lies by rows does both in one pass.
    fn descend(
        &self,
        x: &[f64],
        image: &mut [f64],
        misfit: &mut [f64],
        descent: &mut [f64],
    ) -> Result<(), ApplyError> {
        descend_in_turn(self, x, image, misfit, descent)
    }

    /// The squared norm of each column, if that is cheap: the diagonal of `AᵀA`.
    fn column_squares(&self) -> Option<Vec<f64>> {
        None
    }
}

/// `x·x`, `x·y` and `y·y`.
pub(crate) fn dot_products(x: &[f64], y: &[f64]) -> [f64; 3] {
    crate::vector::fused([], [x, y], |[], [x, y]| ([], [x * x, x * y, y * y]))
}

/// [`Operator::apply_and_measure`] as two passes.
pub(crate) fn measure_in_turn(
    matrix: &(impl Operator + ?Sized),
    x: &[f64],
    y: &mut [f64],
    sums: &mut [[f64; 3]],
) -> Result<(), ApplyError> {
    let size = Error::check_square(matrix.shape())?;
    whole_block(size, y, |y| matrix.apply(x, y))?;
    for (sums, (x, y)) in sums.iter_mut().zip(x.chunks(size).zip(y.chunks(size))) {
        *sums = dot_products(x, y);
    }
    Ok(())
}

/// [`Transpose::descend`] as two products.
pub(crate) fn descend_in_turn(
    matrix: &(impl Transpose + ?Sized),
    x: &[f64],
    image: &mut [f64],
    misfit: &mut [f64],
    descent: &mut [f64],
) -> Result<(), ApplyError> {
    let (rows, cols) = matrix.shape();
    whole_block(rows, image, |image| matrix.apply(x, image))?;
    crate::vector::add_scaled(misfit, -1.0, image);
    whole_block(cols, descent, |descent| matrix.apply_transpose(misfit, descent))
}

/// Has `product` write a block of vectors of `len` numbers each, and fails if there are several and it
/// leaves the last entry alone. That costs one store and one load.
pub(crate) fn whole_block(
    len: usize,
    block: &mut [f64],
    product: impl FnOnce(&mut [f64]) -> Result<(), ApplyError>,
) -> Result<(), ApplyError> {
    /// No product gives these digits by chance. Unlike a NaN, they vanish when multiplied by 0.
    const UNWRITTEN: f64 = 1.234_567_890_123_456_7e-300;
    if len == 0 || block.len() < 2 * len {
        return product(block);
    }
    let last = block.len() - 1;
    block[last] = UNWRITTEN;
    product(block)?;
    if block[last] == UNWRITTEN {
        return Err(Error::BlockIgnored { vectors: block.len() / len, len }.into());
    }
    Ok(())
}

// A user's operator is reached through one of these pointers, so they check that it handles blocks.
macro_rules! forward {
    ($pointer:ty) => {
        impl<A: Operator + ?Sized> Operator for $pointer {
            fn shape(&self) -> (usize, usize) {
                (**self).shape()
            }

            fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
                whole_block(self.shape().0, y, |y| (**self).apply(x, y))
            }

            fn apply_and_measure(
                &self,
                x: &[f64],
                y: &mut [f64],
                sums: &mut [[f64; 3]],
            ) -> Result<(), ApplyError> {
                (**self).apply_and_measure(x, y, sums)
            }

            fn cost(&self) -> usize {
                (**self).cost()
            }

            fn precision(&self) -> Precision {
                (**self).precision()
            }

            fn diagonal(&self) -> Option<Vec<f64>> {
                (**self).diagonal()
            }

            fn stored(&self) -> Option<Stored<'_>> {
                (**self).stored()
            }

            fn columns(&self, indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError> {
                (**self).columns(indices, out)
            }
        }

        impl<A: Transpose + ?Sized> Transpose for $pointer {
            fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
                whole_block(self.shape().1, y, |y| (**self).apply_transpose(x, y))
            }

            fn descend(
                &self,
                x: &[f64],
                image: &mut [f64],
                misfit: &mut [f64],
                descent: &mut [f64],
            ) -> Result<(), ApplyError> {
                (**self).descend(x, image, misfit, descent)
            }

            fn column_squares(&self) -> Option<Vec<f64>> {
                (**self).column_squares()
            }
        }
    };
}
forward!(&A);
forward!(Box<A>);

macro_rules! debug_by_shape {
    ($($object:ty),*) => {$(
        impl fmt::Debug for $object {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct("Operator").field("shape", &self.shape()).finish_non_exhaustive()
            }
        }
    )*};
}
debug_by_shape!(dyn Operator + '_, dyn Operator + Send + Sync + '_);
debug_by_shape!(dyn Transpose + '_, dyn Transpose + Send + Sync + '_);

/// The number of vectors in the blocks `x` and `y` of a map from `cols` to `rows` numbers.
pub(crate) fn block_width(
    (rows, cols): (usize, usize),
    x: &[f64],
    y: &[f64],
) -> Result<usize, ApplyError> {
    Error::check_shape(rows, cols)?;
    let width = x.len() / cols;
    if x.len() == width * cols && y.len() == width * rows {
        Ok(width)
    } else {
        Err(Error::Block { rows, cols, input: x.len(), output: y.len() }.into())
    }
}
