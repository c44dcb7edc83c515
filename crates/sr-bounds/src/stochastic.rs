//! The exponent of mini-batch SGD.

use sr_poly::require;

use crate::{Error, Prediction};

/// Under stable constant rates and Gaussian batches, the expected loss falls as `n^−min(ζ, 2 − 1/ν)`
/// (Velikanov, Kuznedelev and Yarotsky, *A view of mini-batch SGD via generating functions*).
///
/// The mean residual fades with the exponent `signal`, and the noise of one batch with the exponent `noise`.
/// For `ν ≤ 1` the trace is infinite, and no rate is stable.
///
/// ```
/// let constants = sr_bounds::stochastic_descent(2.0, 2.0)?.constants;
/// assert_eq!(constants[0], ("exponent", 1.5));
/// # Ok::<(), sr_bounds::Error>(())
/// ```
pub fn stochastic_descent(zeta: f64, nu: f64) -> Result<Prediction, Error> {
    let signal = require("zeta", zeta, zeta > 0.0, "above 0")?;
    let noise =
        2.0 - require("nu", nu, nu > 1.0, "above 1, or else SGD diverges at every rate")?.recip();
    let constants = vec![("exponent", signal.min(noise)), ("signal", signal), ("noise", noise)];
    Ok(Prediction { constants, ..Prediction::default() })
}
