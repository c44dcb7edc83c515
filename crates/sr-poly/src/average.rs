//! Average-case optimal schedules, after Pedregosa and Scieur.
//!
//! The residual polynomials that minimise `∫ pₙ² dμ` are orthogonal under `λ dμ`, so that weight's
//! recurrence gives the schedule.

use crate::Rates;

/// A weight whose recurrence is known in closed form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Weight {
    /// `λ dλ` on [low, 1].
    Uniform { low: f64 },
    /// `λ e^−λ dλ`.
    Exponential,
    /// The semicircle on [low, 1], which is λ times a Marchenko–Pastur density.
    Semicircle { low: f64 },
    /// The arcsine density on [low, 1].
    Chebyshev { low: f64 },
}

impl Weight {
    pub fn rates(self) -> impl Iterator<Item = Rates> + Send {
        self.monic().scan(0.0, |previous, (a, b)| {
            let alpha = 1.0 / (a - b * *previous);
            // This equals aₙαₙ − 1, without the cancellation.
            Some(Rates { alpha, beta: b * std::mem::replace(previous, alpha) * alpha })
        })
    }

    /// The terms of `Pₙ₊₁ = (λ − aₙ) Pₙ − bₙ Pₙ₋₁`.
    fn monic(self) -> impl Iterator<Item = (f64, f64)> + Send {
        let mut carried = 0.0;
        (0u64..).map(|n| n as f64).map(move |n| {
            let interval = |low: f64| (0.5 * (1.0 + low), (0.5 * (1.0 - low)).powi(2));
            match self {
                Self::Exponential => (2.0 * n + 2.0, n * (n + 1.0)),
                Self::Semicircle { low } => (interval(low).0, 0.25 * interval(low).1),
                Self::Chebyshev { low } => {
                    (interval(low).0, interval(low).1 * if n == 1.0 { 0.5 } else { 0.25 })
                }
                Self::Uniform { low } => {
                    // One quotient-difference step multiplies Legendre's weight by λ.
                    let (centre, square) = interval(low);
                    let (pivot, before) = (centre - carried, carried);
                    carried = square / (4.0 - (n + 1.0).powi(-2)) / pivot;
                    (pivot + carried, pivot * before)
                }
            }
        })
    }
}
