//! Scheduled gradient descent in the paper's own order, on a diagonal problem.

use rayon::prelude::*;
use sr_poly::{Jacobi, Schedule};

use crate::{Discrete, Error};

/// The number of atoms that are stepped together.
const CHUNK: usize = 512;
/// Steps between renormalisations. Over so many, a product stays far inside double precision.
const STRETCH: usize = 8;

impl Discrete {
    /// The loss of scheduled gradient descent at steps `0..=steps`, with each block's roots in
    /// decreasing order, as in Theorem 4.9.
    ///
    /// The early steps of a block then shrink the error at large eigenvalues past the range of
    /// double precision, and the late ones bring it back. So each atom carries a separate exponent,
    /// and no run on a dense matrix can follow this curve.
    pub fn decreasing_descent_curve(
        &self,
        family: Jacobi,
        r: f64,
        lambda_max: f64,
        steps: usize,
    ) -> Result<Vec<f64>, Error> {
        let rates = Schedule::decreasing_descent_rates(family, r, lambda_max, steps)?;
        let chunks =
            self.rule.nodes.par_chunks(CHUNK * 64).zip(self.rule.weights.par_chunks(CHUNK * 64));
        let share = |(nodes, weights): (&[f64], &[f64])| {
            let mut sums = vec![0.0; steps];
            nodes
                .chunks(CHUNK)
                .zip(weights.chunks(CHUNK))
                .for_each(|(nodes, weights)| add_curve(nodes, weights, &rates, &mut sums));
            sums
        };
        let mut curve = vec![0.0; steps + 1];
        curve[0] = 0.5 * self.mass;
        for sums in chunks.map(share).collect::<Vec<_>>() {
            curve[1..].iter_mut().zip(sums).for_each(|(loss, sum)| *loss += 0.5 * self.mass * sum);
        }
        Ok(curve)
    }
}

/// Adds `Σ wᵢ pₙ²(λᵢ)` to `sums` for each step, with `pₙ = mantissa · 2^exponent`.
fn add_curve(nodes: &[f64], weights: &[f64], rates: &[f64], sums: &mut [f64]) {
    let (mut mantissas, mut exponents, mut scales) =
        (vec![1.0_f64; nodes.len()], vec![0_i64; nodes.len()], weights.to_vec());
    let power_of_two = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
    for (rates, sums) in rates.chunks(STRETCH).zip(sums.chunks_mut(STRETCH)) {
        for (rate, sum) in rates.iter().zip(sums) {
            mantissas.iter_mut().zip(nodes).for_each(|(p, x)| *p *= 1.0 - rate * x);
            *sum += mantissas.iter().zip(&scales).map(|(p, scale)| scale * p * p).sum::<f64>();
        }
        for (((p, exponent), scale), weight) in
            mantissas.iter_mut().zip(&mut exponents).zip(&mut scales).zip(weights)
        {
            let own = ((p.abs().to_bits() >> 52) as i64 - 1023).max(-1000);
            (*p, *exponent) = (*p * power_of_two(-own), *exponent + own);
            *scale = if *exponent < -400 {
                0.0
            } else {
                weight * power_of_two(2 * (*exponent).min(500))
            };
        }
    }
}
