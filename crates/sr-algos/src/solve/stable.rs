//! Stable CG: make each new step conjugate to all earlier ones, then minimise along it.

use sr_measure::Form;
use sr_operator::vector::{add_scaled, dot, fused, scale};
use sr_operator::{Basis, memory};

use super::stepper::{Obstacle, State, Stepper, Vectors};
use crate::{Error, Method};

pub(super) struct Stable {
    /// Earlier steps and their images, each scaled to unit length in the loss's own metric.
    directions: Basis,
    images: Basis,
    overlaps: Vec<f64>,
}

impl Stable {
    pub fn new((rows, cols): (usize, usize), steps: u64, jobs: usize) -> Result<Self, Error> {
        let capacity =
            Method::basis_capacity((rows + cols) * jobs).min(rows).min(cols).min(steps as usize);
        let capacity = memory::affordable(capacity, 8 * (rows + cols) * jobs).max(1);
        Ok(Self {
            directions: Basis::new(cols, capacity)?,
            images: Basis::new(rows, capacity)?,
            overlaps: vec![0.0; capacity],
        })
    }

    /// Makes the direction `p`, with image `q`, conjugate to every earlier one. Returns the squared
    /// length of the part that only rounding had put along them.
    fn conjugate(&mut self, form: Form, p: &mut [f64], q: &mut [f64]) -> f64 {
        let (Some(last_p), Some(last_q)) = (self.directions.last(), self.images.last()) else {
            return 0.0;
        };
        // In exact arithmetic only the last step overlaps. With that part gone, one pass over the
        // rest is enough.
        let overlap = dot(last_q, if form == Form::Hessian { p } else { q });
        add_scaled(p, -overlap, last_p);
        add_scaled(q, -overlap, last_q);
        self.images.overlaps(if form == Form::Hessian { p } else { q }, &mut self.overlaps);
        self.images.subtract(&self.overlaps, q);
        self.directions.subtract(&self.overlaps, p);
        let overlaps = &self.overlaps[..self.images.len()];
        dot(overlaps, overlaps)
    }
}

impl Stepper for Stable {
    fn propose(&mut self, _: &mut State, v: &mut Vectors) {
        let (input, descent) = v.input_and_descent();
        input.copy_from_slice(descent);
    }

    fn absorb(&mut self, state: &mut State, v: &mut Vectors) -> Result<(), Obstacle> {
        let (p, q, form) = (&mut *v.input, &mut *v.image, state.form);
        let mut inspect = |p: &[f64], q: &[f64]| {
            let (curvature, image) =
                (if form == Form::Design { 0.0 } else { dot(p, q) }, dot(q, q));
            state
                .inspect(dot(p, p), curvature, image)
                .map(|()| if form == Form::Hessian { curvature } else { image })
        };
        let before = inspect(p, q)?;
        let stale = self.conjugate(form, p, q);
        let after = inspect(p, q).map_err(Obstacle::unproven)?;
        // With nothing new in the direction, what is left of it is rounding.
        let least =
            (450.0 * state.rounding).powi(2).max(if form == Form::Hessian { 1e-15 } else { 0.0 });
        if after < stale.max(least * before) {
            return Err(Obstacle::Nothing);
        }
        scale(p, after.sqrt().recip());
        scale(q, after.sqrt().recip());
        let alpha = dot(v.misfit, if form == Form::Hessian { p } else { q });
        add_scaled(&mut state.iterate, alpha, p);
        let [square] =
            fused([v.misfit], [q], |[r], [q]| ([r - alpha * q], [(r - alpha * q).powi(2)]));
        state.moved(square, 0.5 * alpha * alpha);
        if !(self.directions.push(p) && self.images.push(q)) {
            self.restart();
        }
        Ok(())
    }

    fn restart(&mut self) {
        self.directions.clear();
        self.images.clear();
    }
}
