//! Each kernel as a function of one number. There are no branches or library calls here, so that
//! loops over these functions vectorise.

/// Horner's rule, highest degree first.
#[inline(always)]
fn polynomial<const N: usize>(coefficients: &[f64; N], x: f64) -> f64 {
    let mut value = coefficients[0];
    for &coefficient in &coefficients[1..] {
        value = value.mul_add(x, coefficient);
    }
    value
}

/// `exp(−x)` for `x ≥ 0`, to 2 ulps. It is 0 from `x = 600` on, to keep products from going subnormal.
#[inline(always)]
fn decay(x: f64) -> f64 {
    const TAYLOR: [f64; 14] = {
        let (mut terms, mut k) = ([1.0; 14], 1);
        while k < 14 {
            terms[13 - k] = terms[14 - k] / k as f64;
            k += 1;
        }
        terms
    };
    // Adding 1.5·2⁵² rounds to an integer, and leaves that integer in the low bits.
    const ROUNDER: f64 = 6755399441055744.0;
    // ln 2 minus its nearest double.
    const LN_2_TAIL: f64 = 2.3190468138462996e-17;
    let shifted = x.mul_add(-std::f64::consts::LOG2_E, ROUNDER);
    let power = shifted - ROUNDER;
    let rest = power.mul_add(-LN_2_TAIL, power.mul_add(-std::f64::consts::LN_2, -x));
    let scale = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    let value = polynomial(&TAYLOR, rest) * scale;
    if x < 600.0 { value } else { 0.0 }
}

/// `√square`, capped where every kernel is 0 anyway.
#[inline(always)]
fn distance(square: f64) -> f64 {
    (if square < 1e6 { square } else { 1e6 }).sqrt()
}

#[inline(always)]
pub(super) fn rbf(square: f64) -> f64 {
    decay(0.5 * square)
}

#[inline(always)]
pub(super) fn laplace(square: f64) -> f64 {
    decay(distance(square))
}

#[inline(always)]
pub(super) fn matern32(square: f64) -> f64 {
    let r = distance(3.0 * square);
    (1.0 + r) * decay(r)
}

#[inline(always)]
pub(super) fn matern52(square: f64) -> f64 {
    let r = distance(5.0 * square);
    polynomial(&[1.0 / 3.0, 1.0, 1.0], r) * decay(r)
}

/// The NTK of two unit vectors, from `m = (1 − |cos φ|)/2` carrying the sign of `cos φ`.
///
/// For either sign the kernel is `max(cos φ, 0) + √m R(m)`, where
/// `2π R(m) = 2√(1 − m) − 4 (1 − 2m) asin(√m)/√m` is analytic on [0, ½].
#[inline(always)]
pub(super) fn ntk(signed: f64) -> f64 {
    // R's interpolant at 19 Chebyshev points, in powers of m − ¼. It is within 1e-17 of R.
    const R: [f64; 19] = [
        0.3425521453689895,
        0.28135494975436165,
        0.13074851124583045,
        0.10978683082221755,
        0.1057053697135921,
        0.09001220276092944,
        0.0766591134377054,
        0.06697623014118384,
        0.05952841803880744,
        0.05396692814197359,
        0.05020606109254565,
        0.048308832925854084,
        0.048651316524685406,
        0.0522791468199185,
        0.06202501021281875,
        0.087080321067742,
        0.17277585981350854,
        1.0811185076303471,
        -0.057668885622437306,
    ];
    let m = signed.abs();
    let linear = if signed.is_sign_negative() { 0.0 } else { 1.0 - 2.0 * m };
    m.sqrt().mul_add(polynomial(&R, m - 0.25), linear)
}
