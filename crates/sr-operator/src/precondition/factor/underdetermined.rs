//! The pseudoinverse of `JᵀJ` for a design with fewer rows than columns, from a factor of `G = JJᵀ`.
//!
//! It is `Jᵀ G⁺ G⁺ J`. With a ridge μ, which `G` then includes, it is `(I − Jᵀ G⁻¹ J)/μ`.

use super::cholesky::{Matrix, NULL_SINGULAR_VALUE, POWER_STEPS, Pseudoinverse};
use super::{Decomposition, Factor, Findings, Uncertainty, column_scales, largest_eigenvalue};
use crate::operator::block_width;
use crate::vector::{add_scaled, fused, irregular, largest, norm};
use crate::{ApplyError, Operator, Scales, Stored, System, Transpose, Transposed};

/// The least eigenvalue must be this many times the shift, since `G⁺` is applied twice.
const LEAST_SHIFTS: f64 = 8.0;

struct Underdetermined<'a> {
    /// With the rows of its ridge, if it has one.
    design: &'a dyn Transpose,
    inverse: Pseudoinverse,
    ridge: f64,
}

/// Factorises `JJᵀ`, which `matrix` holds.
pub(super) fn factorise<'a>(
    design: &'a dyn Transpose,
    stored: Stored,
    matrix: Box<dyn Matrix>,
) -> Result<Option<Factor<'a>>, ApplyError> {
    let (system, (rows, cols), ridge) = (System::Design(design), stored.shape(), stored.ridge);
    let Some(scales) = column_scales(system, stored) else { return Ok(None) };
    let inverse_scales = scales.inverses();
    // Scaling the rows would change the loss.
    let unit = largest(&matrix.diagonal());
    let lambda_max = largest_eigenvalue(rows, POWER_STEPS, |x, y| matrix.apply(x, y))?.max(unit);
    let inverse = match Pseudoinverse::new(matrix, &Scales::even(unit.sqrt(), rows), system, cols)?
    {
        Some(mut inverse) if ridge > 0.0 => {
            inverse.lowest = ridge / unit;
            Some(inverse)
        }
        Some(inverse) => {
            // Rows count as linearly dependent only if they are so in the small columns too, so judge the image with
            // the columns scaled.
            let is_rounding = |image: &[f64]| {
                let entries = image
                    .iter()
                    .zip(&inverse_scales)
                    .map(|(entry, factor)| entry * factor * unit.sqrt());
                norm(&entries.collect::<Vec<_>>()) <= NULL_SINGULAR_VALUE * (cols as f64).sqrt()
            };
            inverse.deflated(System::Design(&Transposed(design)), None, &is_rounding)?
        }
        None => None,
    };
    let Some(inverse) = inverse.filter(|inverse| inverse.lowest > LEAST_SHIFTS * inverse.shift)
    else {
        return Ok(None);
    };
    let (lambda_min, condition) = (inverse.lowest * unit, inverse.highest / inverse.lowest);
    let rank = if ridge > 0.0 { cols } else { rows - inverse.null.dimension() };
    let (wide, mut uncertainty) =
        (Underdetermined { design, inverse, ridge }, Uncertainty::default());
    if ridge == 0.0 {
        // The solution is Jᵀu, so each of its entries is rounded in proportion to its column's norm and to u.
        let rounding = 4.0 * f64::EPSILON / lambda_min.sqrt();
        let mut shift = irregular(cols);
        fused([&mut shift], [scales.norms()], move |[sign], [norm]| ([rounding * sign * norm], []));
        // Refinement removes the part of this perturbation that changes the fit. That is most of it if some columns are
        // far larger than the rest.
        for _ in
            0..(scales.extremes().1 / scales.extremes().0.max(lambda_min.sqrt())).log10() as usize
        {
            wide.refine_towards_zero(&mut shift)?;
        }
        uncertainty.add(vec![1.0; cols], &shift, &inverse_scales);
    }
    let findings = Findings {
        decomposition: Decomposition::Cholesky,
        rank,
        lambda_min,
        lambda_max,
        scaled_lambda_min: lambda_min / scales.extremes().1.powi(2),
        scaled_condition: condition,
        uncertainty,
        scales,
        read: None,
    };
    Ok(Some(Factor { inverse: Box::new(wide), findings }))
}

impl Underdetermined<'_> {
    /// One step of refinement for a target of 0, which keeps only the part of `x` in the null space.
    fn refine_towards_zero(&self, x: &mut [f64]) -> Result<(), ApplyError> {
        let [mut image, mut misfit] = [(); 2].map(|()| vec![0.0; self.design.shape().0]);
        let [mut descent, mut change] = [(); 2].map(|()| vec![0.0; x.len()]);
        self.design.descend(x, &mut image, &mut misfit, &mut descent)?;
        self.apply(&descent, &mut change)?;
        add_scaled(x, 1.0, &change);
        Ok(())
    }
}

impl Operator for Underdetermined<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.design.shape().1, self.design.shape().1)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let (width, rows, stacked) =
            (block_width(self.shape(), x, y)?, self.inverse.shape().0, self.design.shape().0);
        let mut images = vec![0.0; width * stacked];
        self.design.apply(x, &mut images)?;
        let mut tops: Vec<f64> =
            images.chunks(stacked).flat_map(|image| &image[..rows]).copied().collect();
        for _ in 0..if self.ridge > 0.0 { 1 } else { 2 } {
            self.inverse.apply(&tops.clone(), &mut tops)?;
        }
        for (image, top) in images.chunks_mut(stacked).zip(tops.chunks(rows)) {
            image.fill(0.0);
            image[..rows].copy_from_slice(top);
        }
        self.design.apply_transpose(&images, y)?;
        if let ridge @ f64::MIN_POSITIVE.. = self.ridge {
            fused([y], [x], move |[y], [x]| ([(x - y) / ridge], []));
        }
        Ok(())
    }

    fn cost(&self) -> usize {
        2 * (self.design.cost() + self.inverse.cost())
    }
}
