//! The methods: what each must supply, and what it is given.

mod conjugate;
mod scheduled;
mod stable;

use sr_measure::Form;
use sr_operator::Stored;
use sr_operator::vector::{add_scaled, dot, fused, scale};

pub(super) use self::conjugate::{Conjugate, Residuals};
pub(super) use self::scheduled::Scheduled;
pub(super) use self::stable::Stable;
use super::ritz::RitzValues;
use crate::Error;

/// A run's share of the vectors that the matrix reads and writes.
pub(super) struct Vectors<'a> {
    /// What the matrix is applied to next.
    pub input: &'a mut [f64],
    /// The result.
    pub image: &'a mut [f64],
    /// The target less the iterate's image.
    pub misfit: &'a mut [f64],
    /// `Jᵀ misfit`, in the design form.
    pub gradient: Option<&'a mut [f64]>,
    /// `M⁻¹` times the descent, under a preconditioner.
    pub search: Option<&'a mut [f64]>,
    /// `M⁻¹ image`, in the gram form under a preconditioner. Its loss is in that norm, so a step needs
    /// this, and `search` then follows from it by linearity.
    pub weighted: Option<&'a mut [f64]>,
    /// `input·input`, `input·image` and `image·image`, for a method that needs them.
    pub sums: [f64; 3],
}

impl Vectors<'_> {
    /// The negative gradient.
    pub fn descent(&self) -> &[f64] {
        self.gradient.as_deref().unwrap_or(self.misfit)
    }

    /// The direction of steepest descent in the preconditioner's inner product.
    pub fn search(&self) -> &[f64] {
        self.search.as_deref().unwrap_or(self.descent())
    }

    /// The input, and the direction that `search` gives.
    pub fn input_and_search(&mut self) -> (&mut [f64], &[f64]) {
        (self.input, self.search.as_deref().or(self.gradient.as_deref()).unwrap_or(self.misfit))
    }

    /// `search` and `weighted`, which both exist only in the gram form under a preconditioner.
    pub fn search_and_weighted(&mut self) -> Option<(&mut [f64], &mut [f64])> {
        self.search.as_deref_mut().zip(self.weighted.as_deref_mut())
    }

    /// Takes `length` times the image off the misfit. Returns the misfit's new squared norm.
    pub fn advance(&mut self, length: f64) -> f64 {
        if let Some((search, weighted)) = self.search_and_weighted() {
            add_scaled(search, -length, weighted);
        }
        fused([self.misfit], [self.image], move |[r], [q]| {
            ([r - length * q], [(r - length * q).powi(2)])
        })[0]
    }
}

/// A run's own state. All of it is in units where the first descent is of order 1.
pub(super) struct State {
    pub form: Form,
    pub target: Vec<f64>,
    pub target_square: f64,
    pub iterate: Vec<f64>,
    pub loss: f64,
    pub misfit_square: f64,
    /// The descent's squared 2-norm. `descent_square` is its squared norm in `M⁻¹`.
    pub plain_square: f64,
    pub descent_square: f64,
    /// The value of `plain_square` when the search direction was last set.
    pub searched_square: f64,
    /// The best lower bound so far on `‖A‖²`, where `A` is `K`, `H` or `J` under the preconditioner.
    pub norm_square: f64,
    /// The rounding of a product, as a share of the matrix's norm.
    pub rounding: f64,
    /// A vector that the matrix shrinks to this share of its norm lies in the null space.
    pub null: f64,
    pub ritz: RitzValues,
}

impl State {
    /// Sets the misfit and the loss from the image of the iterate itself.
    pub fn evaluate(&mut self, v: &mut Vectors) {
        let (target, image) = (&self.target[..], &*v.image);
        if self.form.loss_is_objective() {
            let terms = |_, [b, q, x]: [f64; 3]| ([b - q], [(b - q) * (b - q), x * (0.5 * q - b)]);
            [self.misfit_square, self.loss] =
                fused([v.misfit], [target, image, &self.iterate], terms);
        } else {
            [self.misfit_square] =
                fused([v.misfit], [target, image], |_, [y, q]| ([y - q], [(y - q) * (y - q)]));
            self.loss = 0.5 * self.misfit_square;
        }
    }

    /// Sets the misfit and the loss from the matrix's entries, in doubled precision. A design's descent goes to
    /// `gradient`.
    pub fn evaluate_doubled(
        &mut self,
        stored: Stored,
        v: &mut Vectors,
        gradient: &mut Vec<f64>,
    ) -> Result<(), Error> {
        let (iterate, target) = (&self.iterate, &self.target);
        if self.form.is_factored() {
            gradient.resize(iterate.len(), 0.0);
            stored.least_squares_residual(iterate, target, v.misfit, gradient)
        } else {
            stored.residual(iterate, target, v.misfit)
        }
        .map_err(Error::Apply)?;
        self.misfit_square = dot(v.misfit, v.misfit);
        self.loss = match self.form {
            Form::Hessian => -0.5 * (dot(iterate, target) + dot(iterate, v.misfit)),
            Form::Design | Form::Gram => 0.5 * self.misfit_square,
        };
        Ok(())
    }

    /// Updates `descent_square` from the search direction. If that is not `fresh`, the last one is scaled down as the
    /// descent has been, which is good enough for an estimate of the error.
    pub fn measure_search(&mut self, v: &mut Vectors, fresh: bool) {
        let before = std::mem::replace(&mut self.searched_square, self.plain_square);
        self.descent_square = match v.search.as_deref_mut() {
            None => self.plain_square,
            Some(_) if fresh => dot(v.descent(), v.search()).abs(),
            Some(search) => {
                let share = self.plain_square / before.max(f64::MIN_POSITIVE);
                scale(search, share.sqrt());
                self.descent_square * share
            }
        };
    }

    /// Records a step that left a misfit of this squared norm, and lowered a Hessian's objective by `drop`.
    pub fn moved(&mut self, misfit_square: f64, drop: f64) {
        self.misfit_square = misfit_square;
        self.loss =
            if self.form.loss_is_objective() { self.loss - drop } else { 0.5 * misfit_square };
    }

    /// Whether a least-squares gradient is at most `share` of `‖J‖‖misfit‖`. Its rounding error is proportional to that
    /// product, however small the gradient itself is.
    pub fn gradient_is_below(&self, share: f64) -> bool {
        self.descent_square <= share * share * self.norm_square * self.misfit_square
    }

    /// Inspects a vector whose `Av·Av` is unknown, as it is for a Hessian under a preconditioner.
    pub fn inspect_curvature(&mut self, square: f64, curvature: f64) -> Result<(), Obstacle> {
        self.inspect(square, curvature, curvature * (curvature / square.max(f64::MIN_POSITIVE)))
    }

    /// Checks whether a step along `v` can be taken, from `v·v`, `v·Av` and `Av·Av`, in the norms of `M` and `M⁻¹`. The
    /// second is ignored in the design form.
    pub fn inspect(
        &mut self,
        square: f64,
        curvature: f64,
        image_square: f64,
    ) -> Result<(), Obstacle> {
        // A first image whose square underflows, and is not truly 0, says that the matrix is too small.
        let underflows = image_square < 1e-290
            && self.norm_square == 0.0
            && square > 1e-80
            && (curvature != 0.0 || self.form.is_factored());
        if underflows || !(square + image_square).is_finite() {
            return Err(Obstacle::Overflow);
        } else if square < 1e-280
            || self.descent_square < 1e-80
            || (0.0 < image_square && image_square < 1e-290)
        {
            return Err(Obstacle::Nothing);
        }
        self.norm_square = self.norm_square.max(image_square / square);
        // `stretch` is ‖Av‖/‖v‖ and `along` is the Rayleigh quotient, both as shares of the matrix's norm.
        let stretch = (image_square / square / self.norm_square).sqrt();
        if stretch < self.null {
            return Err(Obstacle::Null);
        } else if self.form.is_factored() {
            let spent = self.gradient_is_below((2.0 * self.rounding).max(3.2e-15));
            return if stretch > 1e-12 && !spent { Ok(()) } else { Err(Obstacle::Null) };
        }
        let along = curvature / square / self.norm_square.sqrt();
        // A nearly null vector says little of the norm, but the quotient Av·Av/v·Av still gives a lower bound on it.
        if along > 1e-6 {
            self.norm_square = self.norm_square.max((image_square / curvature).powi(2));
        }
        if along > 4.0 * f64::EPSILON {
            Ok(())
        } else if along < -1e-12 || stretch > 1e-6 {
            // A semidefinite matrix has stretch² ≤ along.
            Err(Obstacle::Suspect {
                quotient: curvature / square,
                stretch_square: image_square / square,
            })
        } else {
            Err(Obstacle::Null)
        }
    }
}

/// Why a step cannot be taken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Obstacle {
    /// The direction is zero.
    Nothing,
    /// The direction lies in the null space.
    Null,
    /// The matrix looks indefinite, from `v·Av` and `Av·Av` for a unit vector.
    Suspect {
        quotient: f64,
        stretch_square: f64,
    },
    Overflow,
}

impl Obstacle {
    /// Discards the evidence of indefiniteness, for an image that came from a recurrence and not from a product.
    pub fn unproven(self) -> Self {
        if matches!(self, Self::Suspect { .. }) {
            Self::Suspect { quotient: 0.0, stretch_square: 0.0 }
        } else {
            self
        }
    }
}

/// One step is: `propose`, a product, `absorb`, a product with the transpose in the design form,
/// then `settle`.
pub(super) trait Stepper {
    /// Writes the vector that the matrix is to be applied to.
    fn propose(&mut self, state: &mut State, v: &mut Vectors);

    /// Uses the image to update the misfit and the loss. On an obstacle, nothing has moved.
    fn absorb(&mut self, state: &mut State, v: &mut Vectors) -> Result<(), Obstacle>;

    /// Whether `absorb` reads the sums of its vectors.
    fn needs_sums(&self, _form: Form) -> bool {
        false
    }

    /// Brings the iterate up to date, now that the new descent is known.
    fn settle(&mut self, _state: &mut State, _v: &mut Vectors) {}

    /// Forgets what it derived from earlier steps, because the misfit has been recomputed.
    fn restart(&mut self) {}
}
