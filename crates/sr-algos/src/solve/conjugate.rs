//! CG, and steepest descent, which is CG without its momentum.

use sr_measure::Form;
use sr_operator::vector::fused;

use super::stepper::{Obstacle, State, Stepper, Vectors};

/// Classical CG, and CGLS. The direction is the input vector itself.
pub(super) struct Conjugate {
    momentum: bool,
    /// The squared descent from which the direction was made. `None` before the first step.
    energy: Option<f64>,
    alpha: f64,
}

impl Conjugate {
    pub fn new(momentum: bool) -> Self {
        Self { momentum, energy: None, alpha: 0.0 }
    }
}

impl Stepper for Conjugate {
    fn propose(&mut self, state: &mut State, v: &mut Vectors) {
        if self.energy.is_none() {
            let (direction, descent) = v.input_and_descent();
            direction.copy_from_slice(descent);
            self.energy = Some(state.descent_square);
        }
    }

    fn absorb(&mut self, state: &mut State, v: &mut Vectors) -> Result<(), Obstacle> {
        let energy = self.energy.unwrap_or_default();
        let alpha = if state.form == Form::Hessian {
            let [square, curvature, image] =
                fused([], [v.input, v.image], |[], [p, q]| ([], [p * p, p * q, q * q]));
            state.inspect(square, curvature, image)?;
            energy / curvature
        } else {
            // The line search proper, which cannot raise the loss once only rounding is left.
            let [overlap, image] =
                fused([], [v.misfit, v.image], |[], [r, q]| ([], [r * q, q * q]));
            state.inspect(energy, 0.0, image)?;
            overlap / image
        };
        let [square] =
            fused([v.misfit], [v.image], |[r], [q]| ([r - alpha * q], [(r - alpha * q).powi(2)]));
        state.moved(square, 0.5 * alpha * energy);
        self.alpha = alpha;
        Ok(())
    }

    fn settle(&mut self, state: &mut State, v: &mut Vectors) {
        let before = self.energy.replace(state.descent_square).filter(|_| self.momentum);
        let (alpha, beta) =
            (self.alpha, before.map_or(0.0, |before| state.descent_square / before));
        let (direction, descent) = v.input_and_descent();
        fused([&mut state.iterate, direction], [descent], |[x, p], [g]| {
            ([x + alpha * p, g + beta * p], [])
        });
    }

    fn restart(&mut self) {
        self.energy = None;
    }
}

/// Conjugate residuals, which is CG in the gram form. The matrix is applied to the misfit, and the
/// direction's image follows by linearity.
pub(super) struct Residuals {
    momentum: bool,
    direction: Vec<f64>,
    image: Vec<f64>,
    /// `r·Kr` at the last step.
    energy: Option<f64>,
}

impl Residuals {
    pub fn new(momentum: bool, len: usize) -> Self {
        Self { momentum, direction: vec![0.0; len], image: vec![0.0; len], energy: None }
    }
}

impl Stepper for Residuals {
    fn propose(&mut self, _: &mut State, v: &mut Vectors) {
        v.input.copy_from_slice(v.misfit);
    }

    fn absorb(&mut self, state: &mut State, v: &mut Vectors) -> Result<(), Obstacle> {
        let [energy, image] = fused([], [v.misfit, v.image], |[], [r, s]| ([], [r * s, s * s]));
        state.inspect(state.misfit_square, energy, image)?;
        let beta = self
            .energy
            .replace(energy)
            .filter(|_| self.momentum)
            .map_or(0.0, |before| energy / before);
        let [overlap, square, curvature, image] =
            fused([&mut self.direction, &mut self.image], [v.misfit, v.image], |[p, q], [r, s]| {
                let (p, q) = (r + beta * p, s + beta * q);
                ([p, q], [r * q, p * p, p * q, q * q])
            });
        state.inspect(square, curvature, image).map_err(Obstacle::unproven)?;
        let alpha = overlap / image;
        let [square] = fused(
            [&mut state.iterate, v.misfit],
            [&self.direction, &self.image],
            |[x, r], [p, q]| ([x + alpha * p, r - alpha * q], [(r - alpha * q).powi(2)]),
        );
        state.moved(square, 0.0);
        Ok(())
    }

    fn restart(&mut self) {
        self.energy = None;
    }
}
