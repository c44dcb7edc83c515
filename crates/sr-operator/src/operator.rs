//! The operator traits.

use std::fmt;

use crate::{Error, Stored};

/// Why a user's operator failed. It reaches the caller unchanged.
pub type ApplyError = Box<dyn std::error::Error + Send + Sync>;

/// An operator's rounding errors, as shares of its norm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Precision {
    /// The rounding of a product. No run gets below it, and brackets allow for it.
    pub products: f64,
    /// The rounding of the entries. It can leave a semidefinite matrix with slightly negative eigenvalues.
    pub entries: f64,
}

impl Precision {
    /// All in `f64`.
    pub const DOUBLE: Self = Self { products: f64::EPSILON, entries: f64::EPSILON };
    /// Entries that were rounded to `f32`, and sums in `f64`.
    pub const SINGLE_ENTRIES: Self = Self { entries: f32::EPSILON as f64, ..Self::DOUBLE };
    /// All in `f32`.
    pub const SINGLE: Self = Self { products: f32::EPSILON as f64, ..Self::SINGLE_ENTRIES };

    /// The share of the largest eigenvalue beyond which a negative eigenvalue cannot be due to rounding.
    pub fn indefinite(self) -> f64 {
        (64.0 * self.entries).max(1e-12)
    }

    /// Whether the entries were rounded to single precision.
    pub fn has_single_entries(self) -> bool {
        self.entries > f64::EPSILON
    }

    /// The coarser of the two precisions, for the products and for the entries.
    pub fn max(self, other: Self) -> Self {
        Self {
            products: self.products.max(other.products),
            entries: self.entries.max(other.entries),
        }
    }
}

/// A linear map, applied to a *block*: one or more vectors laid end to end.
///
/// An implementation must write the image of every vector. One that leaves the last unwritten, or only zeroes it,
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

    /// The operator's rounding errors. Every tolerance is derived from them.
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
        whole_block(self.shape().0, &units, out, |x, y| self.apply(x, y))
    }
}

/// An operator whose transpose can be applied too, as least squares needs.
pub trait Transpose: Operator {
    /// [`Operator::apply`] for the transposed map.
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError>;

    /// Computes `misfit ← misfit − A x` and then `descent ← Aᵀ misfit`. `image` is scratch space for `A x`. A row-major
    /// matrix does both in one pass.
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
    whole_block(size, x, y, |x, y| matrix.apply(x, y))?;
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
    whole_block(rows, x, image, |x, y| matrix.apply(x, y))?;
    crate::vector::add_scaled(misfit, -1.0, image);
    whole_block(cols, misfit, descent, |x, y| matrix.apply_transpose(x, y))
}

/// Calls `product` to map the block `x` to `y`, whose vectors have `len` numbers each. It fails if the block has
/// several vectors and `product` skips the last. The check costs one store and one load, unless that vector comes out
/// as 0.
pub(crate) fn whole_block(
    len: usize,
    x: &[f64],
    y: &mut [f64],
    product: impl Fn(&[f64], &mut [f64]) -> Result<(), ApplyError>,
) -> Result<(), ApplyError> {
    /// A sentinel that no product gives by chance. Unlike a NaN, it vanishes when multiplied by 0.
    const UNWRITTEN: f64 = 1.234_567_890_123_456_7e-300;
    if len == 0 || y.len() < 2 * len {
        return product(x, y);
    }
    let (vectors, last) = (y.len() / len, y.len() - 1);
    y[last] = UNWRITTEN;
    product(x, y)?;
    let is_zero = |vector: &[f64]| vector.iter().rev().all(|&entry| entry == 0.0);
    let (input, mut is_skipped) = (&x[x.len() - x.len() / vectors..], y[last] == UNWRITTEN);
    if is_zero(&y[len..]) && !is_zero(input) {
        // The vector may lie in the null space. If so, it gives 0 at the front of a block too.
        let mut twice = vec![0.0; 2 * len];
        product(&input.repeat(2), &mut twice)?;
        is_skipped = is_zero(&twice[len..]) && !is_zero(&twice[..len]);
    }
    if is_skipped { Err(Error::BlockIgnored { vectors, len }.into()) } else { Ok(()) }
}

/// Implements the named methods of a wrapping operator by calling those of the inner one, as in
/// `delegate!(self, self.inner => shape, cost)`.
macro_rules! delegate {
    ($this:ident, $inner:expr => $($method:ident),+) => {
        $(delegate!(@ $method, $this, $inner);)+
    };
    (@ shape, $($to:tt)+) => { delegate!(fn shape() -> (usize, usize), $($to)+); };
    (@ cost, $($to:tt)+) => { delegate!(fn cost() -> usize, $($to)+); };
    (@ precision, $($to:tt)+) => { delegate!(fn precision() -> $crate::Precision, $($to)+); };
    (@ diagonal, $($to:tt)+) => { delegate!(fn diagonal() -> Option<Vec<f64>>, $($to)+); };
    (@ stored, $($to:tt)+) => { delegate!(fn stored() -> Option<Stored<'_>>, $($to)+); };
    (@ apply, $($to:tt)+) => {
        delegate!(fn apply(x: &[f64], y: &mut [f64]) -> Result<(), ApplyError>, $($to)+);
    };
    (@ apply_and_measure, $($to:tt)+) => {
        delegate!(fn apply_and_measure(x: &[f64], y: &mut [f64], sums: &mut [[f64; 3]])
            -> Result<(), ApplyError>, $($to)+);
    };
    (@ columns, $($to:tt)+) => {
        delegate!(fn columns(indices: &[usize], out: &mut [f64]) -> Result<(), ApplyError>, $($to)+);
    };
    (@ descend, $($to:tt)+) => {
        delegate!(fn descend(x: &[f64], image: &mut [f64], misfit: &mut [f64], descent: &mut [f64])
            -> Result<(), ApplyError>, $($to)+);
    };
    (fn $method:ident($($name:ident: $type:ty),*) -> $result:ty, $this:ident, $inner:expr) => {
        fn $method(&$this, $($name: $type),*) -> $result {
            $inner.$method($($name),*)
        }
    };
}
pub(crate) use delegate;

// A user's operator is reached through one of these pointers, so they check that it handles blocks.
macro_rules! forward {
    ($pointer:ty) => {
        impl<A: Operator + ?Sized> Operator for $pointer {
            delegate!(self, **self => shape, cost, precision, diagonal, stored, columns, apply_and_measure);

            fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
                whole_block(self.shape().0, x, y, |x, y| (**self).apply(x, y))
            }
        }

        impl<A: Transpose + ?Sized> Transpose for $pointer {
            delegate!(self, **self => descend);

            fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
                whole_block(self.shape().1, x, y, |x, y| (**self).apply_transpose(x, y))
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
