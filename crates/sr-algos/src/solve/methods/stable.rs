//! Stable CG: make each new step conjugate to all earlier ones, then minimise along it.

use sr_measure::Form;
use sr_operator::vector::{add_scaled, dot, scale};
use sr_operator::{Subspace, memory};

use super::{Obstacle, State, Stepper, Vectors};
use crate::{Error, Method};

pub(in crate::solve) struct Stable {
    /// Earlier steps and their images, each scaled to unit length in the loss's own metric.
    directions: Subspace,
    images: Subspace,
    /// `M⁻¹` of the images, in the gram form under a preconditioner.
    weighted: Option<Subspace>,
    overlaps: Vec<f64>,
    /// The last step's squared norm in `M`.
    square: f64,
    /// What conjugation removed from a Hessian's input before its product.
    removed: Removed,
}

/// What conjugation has done to the input. Lengths are in the loss's metric.
#[derive(Clone, Copy, Default)]
struct Removed {
    /// The squared norm in `M` of what is left.
    square: f64,
    /// The squared length of the part along the last step.
    last: f64,
    /// The squared length of the part along the earlier steps, which only rounding put there.
    stale: f64,
}

/// The vector whose dot product with an image is their inner product in the loss's metric.
fn dual<'a>(form: Form, v: &'a Vectors) -> &'a [f64] {
    if form.loss_is_objective() { v.input } else { v.weighted.as_deref().unwrap_or(v.image) }
}

/// Checks that a step can be taken along the input, whose squared norm in `M` is `square`. Returns its curvature, and
/// its squared length in the loss's metric.
fn inspect(state: &mut State, v: &Vectors, square: f64) -> Result<(f64, f64), Obstacle> {
    let curvature = if state.form.is_factored() { 0.0 } else { dot(v.input, v.image) };
    let image = || dot(v.image, v.weighted.as_deref().unwrap_or(v.image)).abs();
    let square = if v.search.is_some() { square } else { dot(v.input, v.input) };
    match (state.form, &v.search) {
        (Form::Hessian, Some(_)) => {
            state.inspect_curvature(square, curvature).map(|()| (curvature, curvature))
        }
        (Form::Hessian, None) => {
            state.inspect(square, curvature, image()).map(|()| (curvature, curvature))
        }
        _ => {
            let image = image();
            state.inspect(square, curvature, image).map(|()| (curvature, image))
        }
    }
}

impl Stable {
    pub fn new(
        (rows, cols): (usize, usize),
        steps: u64,
        jobs: usize,
        v: &Vectors,
    ) -> Result<Self, Error> {
        let capacity =
            Method::basis_capacity((rows + cols) * jobs).min(rows).min(cols).min(steps as usize);
        let numbers = rows + cols + v.weighted.as_ref().map_or(0, |_| rows);
        let capacity = memory::affordable(capacity, 8 * numbers * jobs).max(1);
        Ok(Self {
            directions: Subspace::new(cols, capacity)?,
            images: Subspace::new(rows, capacity)?,
            weighted: v.weighted.as_ref().map(|_| Subspace::new(rows, capacity)).transpose()?,
            overlaps: vec![0.0; capacity],
            square: 0.0,
            removed: Removed::default(),
        })
    }

    /// Makes the input conjugate to every earlier step, and updates its images to match if they are computed yet.
    fn conjugate(&mut self, state: &State, v: &mut Vectors) -> Removed {
        let has_image = !state.form.loss_is_objective();
        let (Some(last_p), Some(last_q)) = (self.directions.last(), self.images.last()) else {
            return Removed { square: state.descent_square, ..Removed::default() };
        };
        // In exact arithmetic only the last step overlaps. With that part gone, one pass over the
        // rest is enough.
        let overlap = dot(last_q, dual(state.form, v));
        let along = if v.weighted.is_some() { dot(v.misfit, last_p) } else { 0.0 };
        add_scaled(v.input, -overlap, last_p);
        if has_image {
            add_scaled(v.image, -overlap, last_q);
        }
        if let Some((t, last_t)) =
            v.weighted.as_mut().zip(self.weighted.as_ref().and_then(Subspace::last))
        {
            add_scaled(t, -overlap, last_t);
        }
        self.images.overlaps(dual(state.form, v), &mut self.overlaps);
        if has_image {
            self.images.subtract(&self.overlaps, v.image);
        }
        self.directions.subtract(&self.overlaps, v.input);
        if let Some((t, basis)) = v.weighted.as_mut().zip(self.weighted.as_mut()) {
            basis.subtract(&self.overlaps, t);
        }
        let overlaps = &self.overlaps[..self.images.len()];
        Removed {
            square: state.descent_square + overlap * (overlap * self.square - 2.0 * along),
            last: overlap * overlap,
            stale: dot(overlaps, overlaps),
        }
    }
}

impl Stepper for Stable {
    fn propose(&mut self, state: &mut State, v: &mut Vectors) {
        let (input, search) = v.input_and_search();
        input.copy_from_slice(search);
        // A Hessian's overlaps need no product, so the product can be that of the step itself. An image that came from
        // the earlier ones would inherit their rounding, magnified at each step, and the residual would drift from the true one.
        if state.form.loss_is_objective() {
            self.removed = self.conjugate(state, v);
            // What is left can be shorter than the part just removed, whose rounding error then matters, so
            // orthogonalise again.
            if self.removed.stale > 1e-12 * self.removed.last {
                self.images.overlaps(v.input, &mut self.overlaps);
                self.directions.subtract(&self.overlaps, v.input);
            }
        }
    }

    fn absorb(&mut self, state: &mut State, v: &mut Vectors) -> Result<(), Obstacle> {
        let form = state.form;
        let (square, curvature, [before, after], is_stale) = if form.loss_is_objective() {
            let Removed { square, last, stale } = self.removed;
            let (curvature, after) = inspect(state, v, square)?;
            // In exact arithmetic, the misfit has no part along the earlier steps.
            let lost = (dot(v.misfit, v.input) - state.descent_square).abs();
            (square, curvature, [after + last + stale, after], lost > 0.5 * state.descent_square)
        } else {
            let (curvature, before) = inspect(state, v, state.descent_square)?;
            let removed = self.conjugate(state, v);
            let (_, after) = inspect(state, v, removed.square).map_err(Obstacle::unproven)?;
            (removed.square, curvature, [before, after], after < removed.stale)
        };
        // If conjugation leaves almost nothing of the direction, the remainder is rounding error.
        let least = (450.0 * state.rounding).powi(2).max(if form.loss_is_objective() {
            1e-15
        } else {
            0.0
        });
        if is_stale || after < least * before {
            return Err(Obstacle::Nothing);
        } else if self.images.is_empty() {
            state.ritz.restart();
        }
        state
            .ritz
            .record(if form.loss_is_residual() { curvature } else { state.descent_square }, after);
        self.square = square / after;
        for vector in [&mut *v.input, &mut *v.image].into_iter().chain(v.weighted.as_deref_mut()) {
            scale(vector, after.sqrt().recip());
        }
        let alpha = dot(v.misfit, dual(form, v));
        add_scaled(&mut state.iterate, alpha, v.input);
        state.moved(v.advance(alpha), 0.5 * alpha * alpha);
        if let Some((t, basis)) = v.weighted.as_deref().zip(self.weighted.as_mut()) {
            basis.push(t);
        }
        if !(self.directions.push(v.input) && self.images.push(v.image)) {
            self.restart();
        }
        Ok(())
    }

    fn restart(&mut self) {
        self.directions.clear();
        self.images.clear();
        self.weighted.iter_mut().for_each(Subspace::clear);
    }
}
