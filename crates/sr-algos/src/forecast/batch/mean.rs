//! The mean residual, which drives the noise.

use std::array::from_fn;

use sr_measure::Form;
use sr_operator::vector::fused;
use sr_poly::Gains;

use super::NoiseModel;

/// The mean residual at each source's two eigenvalues.
pub(super) struct Mean {
    /// Each source's two eigenvalues, including the ridge.
    eigenvalues: [Vec<f64>; 2],
    fitted: [Vec<f64>; 2],
    /// The weights of the squared residual, and of the loss that can be removed.
    masses: [Vec<f64>; 2],
    /// The error and the velocity at each source's first eigenvalue, and then at its second.
    pub state: [Vec<f64>; 4],
    /// The residual's amplitude at the first eigenvalue, summed over the steps of this epoch.
    pub sums: Vec<f64>,
    /// The value of each source at the last gradient.
    pub products: Vec<f64>,
}

/// The norms that a step computes, as shares of the targets' squared norm. `r` is the residual at which its gradient is
/// taken, and `R` the sum of the epoch's earlier residuals.
#[derive(Clone, Copy)]
pub(super) struct Norms {
    /// `r·r`.
    pub square: f64,
    /// `r·R`.
    pub overlap: f64,
    /// The loss that is left to remove after the step.
    pub removable: f64,
}

impl Mean {
    pub fn new(model: &NoiseModel) -> Self {
        let sources = &model.couplings.sources;
        let constant = |value: f64| NoiseModel::padded(sources, |_| value);
        let removable = |value: f64| match model.form {
            _ if value + model.ridge == 0.0 => 0.0,
            Form::Design => model.fitted(value),
            Form::Gram | Form::Hessian => 1.0,
        };
        Self {
            eigenvalues: from_fn(|i| {
                NoiseModel::padded(sources, |source| source.eigenvalues[i] + model.ridge)
            }),
            fitted: from_fn(|i| {
                NoiseModel::padded(sources, |source| model.fitted(source.eigenvalues[i]))
            }),
            masses: [
                NoiseModel::padded(sources, |source| source.mass),
                NoiseModel::padded(sources, |source| {
                    source.mass * removable(source.eigenvalues[0])
                }),
            ],
            state: [1.0, 0.0, 1.0, 0.0].map(constant),
            sums: constant(0.0),
            products: constant(0.0),
        }
    }

    pub fn step(&mut self, gains: Gains) -> Norms {
        let Self { eigenvalues: [x, y], fitted: [f, g], masses: [all, removable], .. } = self;
        let [p, u, q, v] = &mut self.state;
        let [square, overlap, removable] = fused(
            [p, u, q, v, &mut self.sums, &mut self.products],
            [x, y, f, g, all, removable],
            move |[p, u, q, v, sum, _], [x, y, f, g, all, removable]| {
                let (first, second) =
                    (1.0 - f + f * (p + gains.ahead * u), 1.0 - g + g * (q + gains.ahead * v));
                let ([p, u], [q, v]) = (gains.step(x, [p, u]), gains.step(y, [q, v]));
                (
                    [p, u, q, v, sum + first, first * second],
                    [all * first * first, all * first * sum, removable * p * p],
                )
            },
        );
        Norms { square, overlap, removable }
    }
}
