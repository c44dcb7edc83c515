//! CG, and steepest descent, which is CG without its momentum.

use sr_measure::Form;
use sr_operator::vector::{add_scaled, fused};

use super::{Obstacle, State, Stepper, Vectors};

/// Classical CG, and CGLS. The direction is the input vector itself.
pub(in crate::solve) struct Conjugate {
    momentum: bool,
    /// The squared descent from which the direction was made. `None` before the first step.
    energy: Option<f64>,
    /// The direction's squared norm in `M`, by its recurrence.
    square: f64,
    alpha: f64,
}

impl Conjugate {
    pub fn new(momentum: bool) -> Self {
        Self { momentum, energy: None, square: 0.0, alpha: 0.0 }
    }
}

impl Stepper for Conjugate {
    fn propose(&mut self, state: &mut State, v: &mut Vectors) {
        if self.energy.is_none() {
            let (direction, search) = v.input_and_search();
            direction.copy_from_slice(search);
            (self.energy, self.square) = (Some(state.descent_square), state.descent_square);
        }
    }

    fn absorb(&mut self, state: &mut State, v: &mut Vectors) -> Result<(), Obstacle> {
        let energy = self.energy.unwrap_or_default();
        let (overlap, curvature) = if state.form.loss_is_objective() {
            let [square, curvature, image] = v.sums;
            match v.search {
                Some(_) => state.inspect_curvature(self.square, curvature)?,
                None => state.inspect(square, curvature, image)?,
            }
            (energy, curvature)
        } else {
            // An exact line search, which unlike the usual step length cannot raise the loss once only rounding error
            // is left.
            let [overlap, image] =
                fused([], [v.misfit, v.image], |[], [r, q]| ([], [r * q, q * q]));
            state.inspect(energy, 0.0, image)?;
            // `overlap` equals `energy` until the gradient is mere rounding error, which a preconditioner brings on
            // sooner.
            if v.search.is_some() && (overlap - energy).abs() > 0.5 * energy {
                return Err(Obstacle::Nothing);
            }
            (overlap, image)
        };
        if !self.momentum {
            state.ritz.restart();
        }
        state.ritz.record(energy, curvature);
        self.alpha = overlap / curvature;
        state.moved(v.advance(self.alpha), 0.5 * self.alpha * energy);
        Ok(())
    }

    fn needs_sums(&self, form: Form) -> bool {
        form.loss_is_objective()
    }

    fn settle(&mut self, state: &mut State, v: &mut Vectors) {
        let before = self.energy.replace(state.descent_square).filter(|_| self.momentum);
        let (alpha, beta) =
            (self.alpha, before.map_or(0.0, |before| state.descent_square / before));
        self.square = state.descent_square + beta * beta * self.square;
        let (direction, search) = v.input_and_search();
        fused([&mut state.iterate, direction], [search], |[x, p], [z]| {
            ([x + alpha * p, z + beta * p], [])
        });
    }

    fn restart(&mut self) {
        self.energy = None;
    }
}

/// Conjugate residuals, which is CG in the gram form. The matrix is applied to the search direction, and the
/// step's image follows by linearity.
pub(in crate::solve) struct Residuals {
    momentum: bool,
    direction: Vec<f64>,
    image: Vec<f64>,
    /// Under a preconditioner, `M⁻¹ image`, and the direction's squared norm in `M`.
    weighted: Vec<f64>,
    square: f64,
    /// `z·Kz` at the last step.
    energy: Option<f64>,
}

impl Residuals {
    pub fn new(momentum: bool, v: &Vectors) -> Self {
        let zeros = vec![0.0; v.input.len()];
        let weighted = v.weighted.as_ref().map_or(Vec::new(), |_| zeros.clone());
        Self {
            momentum,
            direction: zeros.clone(),
            image: zeros,
            weighted,
            square: 0.0,
            energy: None,
        }
    }
}

impl Stepper for Residuals {
    fn propose(&mut self, _: &mut State, v: &mut Vectors) {
        let (input, search) = v.input_and_search();
        input.copy_from_slice(search);
    }

    fn absorb(&mut self, state: &mut State, v: &mut Vectors) -> Result<(), Obstacle> {
        let weighted = v.weighted.as_deref().unwrap_or(v.image);
        let [energy, image] =
            fused([], [v.input, v.image, weighted], |[], [z, s, u]| ([], [z * s, s * u]));
        state.inspect(state.descent_square, energy, image.abs())?;
        let before = self.energy.replace(energy).filter(|_| self.momentum);
        let beta = before.map_or(0.0, |before| energy / before);
        let [overlap, mut square, curvature, mut image, along] = fused(
            [&mut self.direction, &mut self.image],
            [v.input, v.image, v.misfit],
            |[p, q], [z, s, r]| {
                let (p, q) = (z + beta * p, s + beta * q);
                ([p, q], [z * q, p * p, p * q, q * q, r * p])
            },
        );
        if v.weighted.is_some() {
            [image] = fused([&mut self.weighted], [weighted, &self.image], |[t], [u, q]| {
                ([u + beta * t], [(u + beta * t) * q])
            });
            self.square = 2.0 * along - state.descent_square + beta * beta * self.square;
            square = self.square;
        }
        state.inspect(square, curvature, image.max(0.0)).map_err(Obstacle::unproven)?;
        if before.is_none() {
            state.ritz.restart();
        }
        state.ritz.record(energy, image);
        let alpha = overlap / image;
        if let Some((search, _)) = v.search_and_weighted() {
            add_scaled(search, -alpha, &self.weighted);
        }
        let [square] = fused(
            [&mut state.iterate, v.misfit],
            [&self.direction, &self.image],
            |[x, r], [p, q]| ([x + alpha * p, r - alpha * q], [(r - alpha * q).powi(2)]),
        );
        state.moved(square, alpha * (along - 0.5 * alpha * curvature));
        Ok(())
    }

    fn restart(&mut self) {
        self.energy = None;
    }
}
