//! Numbers `u + vN` with `N² = κ + τN`.
//!
//! Running a schedule in this algebra gives, from one piece of code, a polynomial's complex values
//! (`N² = −1`), its derivative (`N² = 0`) and its divided difference with 0 (`N² = −λN`).

/// The components `(u, v)`.
pub(crate) type Pair = (f64, f64);

/// An argument of a polynomial, with the algebra that it lives in.
#[derive(Clone, Copy)]
pub(crate) struct Argument {
    pub at: Pair,
    pub kappa: f64,
    pub tau: f64,
}

impl Argument {
    /// Yields the real and imaginary parts of `p(z)`.
    pub fn complex(z: Pair) -> Self {
        Self { at: z, kappa: -1.0, tau: 0.0 }
    }

    /// Yields `p(λ)` and `p′(λ)`.
    pub fn slope(lambda: f64) -> Self {
        Self { at: (lambda, 1.0), kappa: 0.0, tau: 0.0 }
    }

    /// Yields `p(λ)` and `(p(λ) − 1)/λ`, the latter without cancellation.
    pub fn chord(lambda: f64) -> Self {
        Self { at: (lambda, 1.0), kappa: 0.0, tau: -lambda }
    }

    /// The product of two numbers of this algebra.
    #[inline(always)]
    pub fn times(self, x: Pair, y: Pair) -> Pair {
        let square = x.1 * y.1;
        (x.0 * y.0 + self.kappa * square, x.0 * y.1 + x.1 * y.0 + self.tau * square)
    }

    /// The matrix, by rows, that multiplies `(u, v)` by the argument.
    pub fn matrix(self) -> [[f64; 2]; 2] {
        let (x, y) = self.at;
        [[x, self.kappa * y], [y, x + self.tau * y]]
    }
}
