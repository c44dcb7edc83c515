//! Runs a recurrence at many points, each with an exponent of its own, so that nothing underflows.
//!
//! It is the difference form of [`crate::Sweep`], `e ← βe + αp`, `p ← p − xe`. A sweep drops what is
//! too small to matter to a loss, but a classical polynomial is `p` times a factor of any size.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use crate::Rates;
use crate::wide::{exponent_of, power_of_two};

/// Points that take the recurrence together.
const LANES: usize = 64;

/// `pₙ(x)` and `(pₙ₋₁(x) − pₙ(x))/x`, both in units of `2^exponent`.
#[derive(Clone, Copy, Default)]
pub(crate) struct State {
    pub p: f64,
    pub e: f64,
    pub exponent: i64,
}

/// What `read` makes of the state at each point after all the `rates`, from `p = 1`.
pub(crate) fn run<T: Clone + Default + Send>(
    rates: &[Rates],
    points: &[f64],
    read: impl Fn(State) -> T + Sync,
) -> Vec<T> {
    // The norm of a step, and of its inverse, is at most this times 1 + |x|. The first step has β = 0.
    let norm = |&Rates { alpha, beta }: &Rates| {
        (1.0 + alpha + beta) / if beta > 0.0 { beta } else { alpha }.min(1.0)
    };
    let norm = rates.iter().map(norm).fold(1.0, f64::max);
    let mut results = vec![T::default(); points.len()];
    results
        .par_chunks_mut(LANES)
        .zip(points.par_chunks(LANES))
        .with_min_len(1 + 20_000 / (rates.len() + 50))
        .for_each(|(results, points)| {
            let reach = points.iter().fold(0.0_f64, |reach, x| reach.max(x.abs()));
            let stride = (900 / (1 + exponent_of(norm * (1.0 + reach)))).max(1) as usize;
            let states = pulp::Arch::new().dispatch(Block { rates, stride, points });
            results.iter_mut().zip(&states).for_each(|(result, &state)| *result = read(state));
        });
    results
}

struct Block<'a> {
    rates: &'a [Rates],
    /// The steps between rescalings. They change a state by at most 2⁹⁰⁰.
    stride: usize,
    points: &'a [f64],
}

impl WithSimd for Block<'_> {
    type Output = [State; LANES];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let (mut x, mut p, mut e) = ([0.0; LANES], [1.0_f64; LANES], [0.0_f64; LANES]);
        let mut exponents = [0; LANES];
        x[..self.points.len()].copy_from_slice(self.points);
        for stretch in self.rates.chunks(self.stride) {
            if S::REGISTER_COUNT >= 32 {
                advance::<S, 8>(simd, stretch, &x, &mut p, &mut e);
            } else {
                advance::<S, 4>(simd, stretch, &x, &mut p, &mut e);
            }
            for i in 0..LANES {
                let shift = exponent_of(p[i]).max(exponent_of(e[i]));
                p[i] *= power_of_two(-shift);
                e[i] *= power_of_two(-shift);
                exponents[i] += shift;
            }
        }
        std::array::from_fn(|i| State { p: p[i], e: e[i], exponent: exponents[i] })
    }
}

/// Takes the steps with `U` vectors at a time, as many as the registers hold.
#[inline(always)]
fn advance<S: Simd, const U: usize>(
    simd: S,
    rates: &[Rates],
    x: &[f64],
    p: &mut [f64],
    e: &mut [f64],
) {
    let xs = S::as_simd_f64s(x).0.as_chunks::<U>().0;
    let ps = S::as_mut_simd_f64s(p).0.as_chunks_mut::<U>().0;
    let es = S::as_mut_simd_f64s(e).0.as_chunks_mut::<U>().0;
    for ((&x, kept_p), kept_e) in xs.iter().zip(ps).zip(es) {
        let (mut p, mut e) = (*kept_p, *kept_e);
        for step in rates {
            let (alpha, beta) = (simd.splat_f64s(step.alpha), simd.splat_f64s(step.beta));
            for u in 0..U {
                e[u] = simd.mul_add_e_f64s(alpha, p[u], simd.mul_f64s(beta, e[u]));
                p[u] = simd.negate_mul_add_e_f64s(x[u], e[u], p[u]);
            }
        }
        (*kept_p, *kept_e) = (p, e);
    }
}
