//! Vector arithmetic, vectorised and threaded. Sums do not depend on the number of threads.
//!
//! The vectors in one call must have the same length; a mismatch panics.

use std::array::from_fn;

/// Elements that one thread takes at a time.
const GRAIN: usize = 1 << 15;
/// Elements handled together. Two or four vector registers' worth.
const LANES: usize = 16;

/// One pass over several vectors. For each index, `update(old outputs, inputs)` returns the new
/// outputs and a term for each of the `S` sums.
///
/// ```
/// // r ← r − 2q, and the new ‖r‖², in one pass.
/// let (mut r, q) = ([5.0, 6.0], [1.0, 1.0]);
/// let [square] = sr_operator::vector::fused([&mut r], [&q], |[r], [q]| {
///     let r = r - 2.0 * q;
///     ([r], [r * r])
/// });
/// assert_eq!((r, square), ([3.0, 4.0], 25.0));
/// ```
pub fn fused<const M: usize, const N: usize, const S: usize>(
    outputs: [&mut [f64]; M],
    inputs: [&[f64]; N],
    update: impl Fn([f64; M], [f64; N]) -> ([f64; M], [f64; S]) + Copy + Send,
) -> [f64; S] {
    let lengths = || outputs.iter().map(|v| v.len()).chain(inputs.iter().map(|v| v.len()));
    let len = lengths().next().unwrap_or(0);
    assert!(lengths().all(|other| other == len), "the vectors differ in length");
    if len <= GRAIN {
        return pulp::Arch::new().dispatch(Pass { outputs, inputs, len, update });
    }
    let half = (len / 2).next_multiple_of(LANES);
    let mut tails = outputs;
    let heads = tails.each_mut().map(|tail| tail.split_off_mut(..half).unwrap_or_default());
    let (first, second) = rayon::join(
        move || fused(heads, inputs.map(|v| &v[..half]), update),
        move || fused(tails, inputs.map(|v| &v[half..]), update),
    );
    from_fn(|s| first[s] + second[s])
}

struct Pass<'a, const M: usize, const N: usize, F> {
    outputs: [&'a mut [f64]; M],
    inputs: [&'a [f64]; N],
    len: usize,
    update: F,
}

impl<const M: usize, const N: usize, const S: usize, F> pulp::WithSimd for Pass<'_, M, N, F>
where
    F: Fn([f64; M], [f64; N]) -> ([f64; M], [f64; S]),
{
    type Output = [f64; S];

    #[inline(always)]
    fn with_simd<V: pulp::Simd>(mut self, simd: V) -> [f64; S] {
        let (mut wide, mut narrow) = ([[0.0; LANES]; S], [[0.0; 1]; S]);
        let whole = self.len - self.len % LANES;
        for start in (0..whole).step_by(LANES) {
            self.lanes(simd, start, &mut wide);
        }
        for start in whole..self.len {
            self.lanes(simd, start, &mut narrow);
        }
        from_fn(|s| wide[s].iter().sum::<f64>() + narrow[s][0])
    }
}

impl<const M: usize, const N: usize, const S: usize, F> Pass<'_, M, N, F>
where
    F: Fn([f64; M], [f64; N]) -> ([f64; M], [f64; S]),
{
    /// Loads all, computes, then stores all: in that shape the compiler emits vector instructions.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "the indices unroll into registers")]
    fn lanes<V: pulp::Simd, const L: usize>(
        &mut self,
        simd: V,
        start: usize,
        sums: &mut [[f64; L]; S],
    ) {
        let (mut outputs, mut inputs) = ([[0.0; L]; M], [[0.0; L]; N]);
        for m in 0..M {
            outputs[m].copy_from_slice(&self.outputs[m][start..start + L]);
        }
        for n in 0..N {
            inputs[n].copy_from_slice(&self.inputs[n][start..start + L]);
        }
        let mut summands = [[0.0; L]; S];
        for l in 0..L {
            let (new, terms) = (self.update)(from_fn(|m| outputs[m][l]), from_fn(|n| inputs[n][l]));
            for m in 0..M {
                outputs[m][l] = new[m];
            }
            for s in 0..S {
                summands[s][l] = terms[s];
            }
        }
        // Explicit SIMD additions stop the compiler from vectorising across the different sums, instead of across each
        // sum's lanes.
        for s in 0..S {
            let ((sums, last), (terms, last_terms)) =
                (V::as_mut_simd_f64s(&mut sums[s]), V::as_simd_f64s(&summands[s]));
            for i in 0..terms.len() {
                sums[i] = simd.add_f64s(sums[i], terms[i]);
            }
            for i in 0..last.len() {
                last[i] += last_terms[i];
            }
        }
        for m in 0..M {
            self.outputs[m][start..start + L].copy_from_slice(&outputs[m]);
        }
    }
}

/// `x · y`.
pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    fused([], [x, y], |[], [x, y]| ([], [x * y]))[0]
}

/// `y ← y + factor·x`.
pub fn add_scaled(y: &mut [f64], factor: f64, x: &[f64]) {
    fused([y], [x], move |[y], [x]| ([y + factor * x], []));
}

/// Multiplies each vector of a block by the `factors`, entry by entry.
pub fn multiply(block: &mut [f64], factors: &[f64]) {
    for vector in block.chunks_mut(factors.len()) {
        fused([vector], [factors], |[x], [factor]| ([x * factor], []));
    }
}

/// `x ← factor·x`.
pub fn scale(x: &mut [f64], factor: f64) {
    fused([x], [], move |[x], []| ([factor * x], []));
}

/// Mixes the bits, one to one.
pub(crate) fn hash(bits: u64) -> u64 {
    let round = |bits: u64, factor: u64| (bits ^ (bits >> 32)).wrapping_mul(factor);
    round(round(round(bits, 0x9e37_79b9_7f4a_7c15), 0xd6e8_feb8_6659_fd93), 1)
}

/// Numbers of size 1 to 2, of both signs, with no pattern that a matrix could share.
pub(crate) fn irregular(len: usize) -> Vec<f64> {
    let entry = |i: usize| {
        let hash = hash(i as u64 + 1);
        f64::from_bits(1.0_f64.to_bits() | ((hash << 1) >> 12) | (hash & (1 << 63)))
    };
    (0..len).map(entry).collect()
}

/// The largest magnitude, or NaN if there is one.
pub fn largest(x: &[f64]) -> f64 {
    if x.len() > 4 * GRAIN {
        let (head, tail) = x.split_at(x.len() / 2);
        let (head, tail) = rayon::join(|| largest(head), || largest(tail));
        return largest(&[head, tail]);
    }
    // Magnitudes order as their bits do, with NaN on top, and integer maxima vectorise.
    f64::from_bits(
        pulp::Arch::new().dispatch(|| x.iter().fold(0, |top, x| top.max(x.abs().to_bits()))),
    )
}

/// `‖x‖`, even where its square overflows or underflows.
pub fn norm(x: &[f64]) -> f64 {
    norm_from_square(x, dot(x, x))
}

/// `‖x‖`, given the plain sum of its squares. It reads `x` only if that sum left the range.
pub fn norm_from_square(x: &[f64], square: f64) -> f64 {
    if (1e-280..1e280).contains(&square) {
        return square.sqrt();
    }
    let unit = largest(x).max(f64::MIN_POSITIVE);
    unit * fused([], [x], move |[], [x]| ([], [(x / unit).powi(2)]))[0].sqrt()
}
