//! Fills a kernel matrix tile by tile: one matrix multiplication, then the kernel's profile while
//! the tile is still in the cache.

use super::points::Points;
use super::profile;
use crate::dense::band::Tile;
use crate::vector::{dot, largest, norm_from_square};
use crate::{Dense, Error, Kernel, Operator};

/// `‖x‖² + ‖y‖² − 2 x·y` has lost its last digits when it is below this share of `‖x‖² + ‖y‖²`.
/// Such entries are computed again from `x − y`.
const CANCELLATION: f64 = 1.0 / 256.0;

/// Samples, prepared so that each kernel entry follows from one dot product.
pub(super) struct Features {
    kernel: Kernel,
    /// Unit vectors for the NTK; centred samples for the kernels with a lengthscale.
    points: Points,
    /// `‖x‖` for the NTK, and the squared norm of the point otherwise.
    sizes: Vec<f64>,
    /// Turns a squared distance between points into `r²`.
    stretch: f64,
}

impl Features {
    pub fn new(kernel: Kernel, mut points: Dense) -> Result<Self, Error> {
        points.check_finite()?;
        let mut stretch = 1.0;
        if let Some(value) = kernel.lengthscale() {
            if !(value > 0.0 && value.is_finite()) {
                return Err(Error::Parameter {
                    name: "lengthscale",
                    value,
                    expected: "finite and above 0",
                });
            }
            center_exactly(&mut points);
            // A power of two near 1/ℓ keeps squares in range and changes no digit.
            let unit = (-value.log2().round().clamp(-1000.0, 1000.0)).exp2();
            crate::vector::scale(points.entries_mut(), unit);
            stretch = (value * unit).powi(-2);
        }
        let cols = drop_zero_columns(&mut points);
        let size = |row: usize| {
            let point = &points.row(row)[..cols];
            let square = dot(point, point);
            let size = if kernel == Kernel::Ntk { norm_from_square(point, square) } else { square };
            if (4.0 * square).is_finite() {
                Ok(size)
            } else {
                Err(Error::Overflow { row: row + 1 })
            }
        };
        let sizes = (0..points.shape().0).map(size).collect::<Result<Vec<f64>, _>>()?;
        let mut points = Points::new(points, cols);
        for (row, size) in
            sizes.iter().enumerate().filter(|(_, size)| kernel == Kernel::Ntk && size.is_normal())
        {
            points.scale(row, size.recip());
        }
        Ok(Self { kernel, points, sizes, stretch })
    }

    pub fn len(&self) -> usize {
        self.sizes.len()
    }

    /// The kernel's diagonal.
    pub fn diagonal(&self) -> Vec<f64> {
        let entry = |size: &f64| match self.kernel {
            Kernel::Ntk => size * size,
            Kernel::Linear => *size,
            _ => 1.0,
        };
        self.sizes.iter().map(entry).collect()
    }

    /// Writes the tile's entries, as far as they lie in the lower triangle.
    pub fn compute(&self, tile: &mut Tile) {
        let (rows, left): (Vec<usize>, _) = (tile.rows.clone().collect(), tile.cols.start);
        self.points.dots(&rows, tile.cols.clone(), tile.data, tile.stride);
        tile.lower_rows().for_each(|(row, values)| {
            pulp::Arch::new().dispatch(Finish { features: self, row, left, values })
        });
    }

    /// `compute`, with the signature that a band's constructor needs.
    pub fn fill(&self, tile: &mut Tile) -> Result<(), Error> {
        self.compute(tile);
        Ok(())
    }

    /// Writes the listed rows of the kernel, end to end.
    pub fn whole_rows(&self, rows: &[usize], out: &mut [f64]) {
        self.points.dots(rows, 0..self.len(), out, self.len());
        for (&row, values) in rows.iter().zip(out.chunks_mut(self.len())) {
            pulp::Arch::new().dispatch(Finish { features: self, row, left: 0, values });
        }
    }

    /// Turns dot products into `r²`.
    #[inline(always)]
    fn distances(&self, row: usize, left: usize, values: &mut [f64]) {
        let (own, others) = (self.sizes[row], &self.sizes[left..]);
        let mut cancelled = false;
        for (value, other) in values.iter_mut().zip(others) {
            *value = own + other - 2.0 * *value;
            cancelled |= *value < CANCELLATION * (own + other);
        }
        for (col, (value, other)) in
            (left..).zip(values.iter_mut().zip(others)).filter(|_| cancelled)
        {
            if *value < CANCELLATION * (own + other) {
                *value = self.points.squared_distance(row, col, 1.0);
            }
        }
        for value in values {
            *value *= self.stretch;
        }
    }

    /// Turns cosines into the NTK.
    #[inline(always)]
    fn angular(&self, row: usize, left: usize, values: &mut [f64]) {
        let mut cancelled = false;
        // Each value becomes (1 − |cos φ|)/2, with the sign of the cosine.
        for value in values.iter_mut() {
            cancelled |= value.abs() > 1.0 - CANCELLATION;
            *value = (0.5 - 0.5 * value.abs()).copysign(*value);
        }
        for (col, value) in (left..).zip(values.iter_mut()).filter(|_| cancelled) {
            if value.abs() < 0.5 * CANCELLATION {
                *value = (0.25 * self.points.squared_distance(row, col, value.signum()))
                    .copysign(*value);
            }
        }
        let own = self.sizes[row];
        for (value, other) in values.iter_mut().zip(&self.sizes[left..]) {
            *value = own * other * profile::ntk(*value);
        }
    }
}

/// Turns the dot products of point `row` with the points from `left` into kernel values.
struct Finish<'a> {
    features: &'a Features,
    row: usize,
    left: usize,
    values: &'a mut [f64],
}

impl pulp::WithSimd for Finish<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let Self { features, row, left, values } = self;
        // A macro, because code behind a closure may be compiled without the vector instructions.
        macro_rules! radial {
            ($profile:path) => {{
                features.distances(row, left, values);
                for value in values {
                    *value = $profile(*value);
                }
            }};
        }
        match features.kernel {
            Kernel::Linear => {}
            Kernel::Ntk => features.angular(row, left, values),
            Kernel::Rbf { .. } => radial!(profile::rbf),
            Kernel::Laplace { .. } => radial!(profile::laplace),
            Kernel::Matern32 { .. } => radial!(profile::matern32),
            Kernel::Matern52 { .. } => radial!(profile::matern52),
        }
    }
}

/// Shifts each column that lies far from 0 by its first entry. Sterbenz's lemma makes the shift exact, so no distance
/// changes. A column with an entry beyond a factor of two of its first is near enough to 0 already.
fn center_exactly(points: &mut Dense) {
    let cols = points.shape().1;
    let mut shifts = points.row(0).to_vec();
    for row in points.entries().chunks(cols) {
        for (shift, x) in shifts.iter_mut().zip(row) {
            *shift = if (0.5..=2.0).contains(&(x / *shift)) { *shift } else { 0.0 };
        }
    }
    if largest(&shifts) > 0.0 {
        points
            .entries_mut()
            .chunks_mut(cols)
            .for_each(|row| crate::vector::add_scaled(row, -1.0, &shifts));
    }
}

/// Moves the columns that are not all zero to the front of each row, and returns their number.
/// Images have many blank pixels.
fn drop_zero_columns(points: &mut Dense) -> usize {
    let cols = points.shape().1;
    let mut used = vec![false; cols];
    for row in points.entries().chunks(cols) {
        used.iter_mut().zip(row).for_each(|(used, &x)| *used |= x != 0.0);
    }
    let kept: Vec<usize> = (0..cols).filter(|&col| used[col]).collect();
    if kept.len() < cols {
        for row in points.entries_mut().chunks_mut(cols) {
            kept.iter().enumerate().for_each(|(to, &from)| row[to] = row[from]);
        }
    }
    kept.len()
}
