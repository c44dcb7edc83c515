//! Measures the rounding of a product under a preconditioner that does not state it.

use sr_operator::vector::{add_scaled, dot, scale};

use crate::{Error, Problem};

/// The worst vector's rounding is taken to be this many times a random one's.
const MARGIN: f64 = 8.0;
/// Scaling a vector by this changes every digit, and so changes the rounding errors of its products.
const FACTOR: f64 = 0.7;

/// The rounding of `M⁻¹A`, as a share of its norm. It is measured as the departure from linearity of `A M⁻¹` on the
/// `random` vector, whose image under `M⁻¹` lies mostly in the directions where the products cancel most.
pub(crate) fn preconditioned(problem: &Problem, random: &[f64]) -> Result<f64, Error> {
    let Some(preconditioner) = &problem.preconditioner else { return Ok(0.0) };
    let square = problem.square();
    let inverse = |x: &[f64]| {
        let mut y = vec![0.0; x.len()];
        preconditioner.apply_inverse(x, &mut y).map(|()| y).map_err(Error::Apply)
    };
    let product = |x: &[f64]| {
        let mut y = vec![0.0; x.len()];
        square.apply(x, &mut y).map(|()| y).map_err(Error::Apply)
    };

    let mut shorter = random.to_vec();
    scale(&mut shorter, FACTOR);
    let (whole, mut gap) = (product(&inverse(random)?)?, product(&inverse(&shorter)?)?);
    add_scaled(&mut gap, -FACTOR, &whole);
    let share = dot(&gap, &inverse(&gap)?) / dot(&whole, &inverse(&whole)?);
    Ok(MARGIN * Some(share.abs().sqrt()).filter(|share| share.is_finite()).unwrap_or(0.0))
}
