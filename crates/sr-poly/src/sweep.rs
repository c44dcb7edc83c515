//! Runs a schedule at many points at once, in vector registers and on all threads.
//!
//! The recurrence is kept in difference form, `e ← βe + αp`, `p ← p − λe`, which stays accurate
//! near λ = 0, where the loss lives.

use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use crate::pair::{Argument, Pair};
use crate::{Gains, Rates, Schedule, Update};

/// Points in a block.
const LANES: usize = 64;
/// Steps that a block takes between its loads from memory.
const STRIDE: usize = 256;
/// Blocks in a thread's task. Fixed, so that sums do not depend on the number of threads.
const TASK: usize = 32;
/// Smaller values are flushed to zero, before their squares turn subnormal and slow.
const TINY: f64 = 1e-150;

/// `LANES` points with `W` components each.
#[derive(Clone)]
#[repr(align(64))]
struct Block<const W: usize> {
    z: [[[f64; LANES]; W]; W],
    p: [[f64; LANES]; W],
    e: [[f64; LANES]; W],
    live: bool,
}

enum Blocks {
    Real(Vec<Block<1>>),
    Pair(Vec<Block<2>>),
}

/// The curve `n ↦ Σ wᵢ |pₙ(zᵢ)|²`, produced a stretch at a time.
///
/// A term that falls below 1e-300 is dropped for good, so keep the weights of order 1.
pub struct Sweep<'a> {
    rates: Box<dyn Iterator<Item = Rates> + Send + 'a>,
    update: Update,
    blocks: Blocks,
}

impl std::fmt::Debug for Sweep<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sweep").field("update", &self.update).finish_non_exhaustive()
    }
}

impl<'a> Sweep<'a> {
    /// Starts at step 0 on the real points `(λ, weight)`.
    pub fn real(schedule: &'a Schedule, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().map(|(lambda, weight)| ([[lambda]], weight));
        Self::new(schedule, Blocks::Real(pack(schedule.unit, points)))
    }

    /// Starts at step 0 on the complex points `((re, im), weight)`.
    pub fn complex(schedule: &'a Schedule, points: impl IntoIterator<Item = (Pair, f64)>) -> Self {
        Self::pairs(schedule, points.into_iter().map(|(z, weight)| (Argument::complex(z), weight)))
    }

    pub(crate) fn pairs(
        schedule: &'a Schedule,
        points: impl Iterator<Item = (Argument, f64)>,
    ) -> Self {
        let points = points.map(|(argument, weight)| (argument.matrix(), weight));
        Self::new(schedule, Blocks::Pair(pack(schedule.unit, points)))
    }

    fn new(schedule: &'a Schedule, blocks: Blocks) -> Self {
        Self { rates: schedule.relative_rates(), update: schedule.update, blocks }
    }

    /// Takes `sums.len()` steps, and writes the sum after each.
    pub fn advance(&mut self, sums: &mut [f64]) {
        for stretch in sums.chunks_mut(STRIDE) {
            stretch.copy_from_slice(&self.stride::<true>(stretch.len())[..stretch.len()]);
        }
    }

    /// Takes `steps` steps without summing.
    pub fn skip(&mut self, steps: u64) {
        for start in (0..steps).step_by(STRIDE) {
            self.stride::<false>((steps - start).min(STRIDE as u64) as usize);
        }
    }

    /// The current `√wᵢ pₙ(zᵢ)`, followed by padding.
    pub(crate) fn values(&self) -> Vec<Pair> {
        match &self.blocks {
            Blocks::Real(blocks) => blocks.iter().flat_map(|b| b.p[0].map(|u| (u, 0.0))).collect(),
            Blocks::Pair(blocks) => {
                blocks.iter().flat_map(|b| b.p[0].into_iter().zip(b.p[1])).collect()
            }
        }
    }

    fn stride<const SUM: bool>(&mut self, steps: usize) -> [f64; STRIDE] {
        let mut rates = [Rates::default(); STRIDE];
        rates[..steps].iter_mut().zip(&mut self.rates).for_each(|(slot, step)| *slot = step);
        match &mut self.blocks {
            Blocks::Real(blocks) => run::<1, SUM>(blocks, &rates[..steps], self.update),
            Blocks::Pair(blocks) => run::<2, SUM>(blocks, &rates[..steps], self.update),
        }
    }
}

fn pack<const W: usize>(
    unit: f64,
    points: impl Iterator<Item = ([[f64; W]; W], f64)>,
) -> Vec<Block<W>> {
    let zero = [[0.0; LANES]; W];
    let mut blocks = Vec::with_capacity(points.size_hint().0.div_ceil(LANES));
    for (i, (matrix, weight)) in points.enumerate() {
        if i % LANES == 0 {
            blocks.push(Block { z: [zero; W], p: zero, e: zero, live: true });
        }
        let block = &mut blocks[i / LANES];
        for (lanes, entry) in block.z.as_flattened_mut().iter_mut().zip(matrix.as_flattened()) {
            lanes[i % LANES] = entry * unit;
        }
        block.p[0][i % LANES] = weight.sqrt();
    }
    blocks
}

fn run<const W: usize, const SUM: bool>(
    blocks: &mut [Block<W>],
    rates: &[Rates],
    update: Update,
) -> [f64; STRIDE] {
    let task = |blocks: &mut [Block<W>]| {
        pulp::Arch::new().dispatch(Task::<W, SUM> { blocks, rates, update })
    };
    if blocks.len() <= TASK {
        return task(blocks);
    }
    // A handful of tasks for each thread keeps the partial sums small.
    let size = TASK.max(blocks.len().div_ceil(256));
    let partial: Vec<_> = blocks.par_chunks_mut(size).map(task).collect();
    std::array::from_fn(|step| partial.iter().map(|sums| sums[step]).sum())
}

struct Task<'a, const W: usize, const SUM: bool> {
    blocks: &'a mut [Block<W>],
    rates: &'a [Rates],
    update: Update,
}

impl<const W: usize, const SUM: bool> WithSimd for Task<'_, W, SUM> {
    type Output = [f64; STRIDE];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        // As many vectors as the registers hold, to hide the latency of each step.
        match (S::REGISTER_COUNT >= 32, W) {
            (true, 1) => self.unrolled::<S, 8>(simd),
            (true, _) | (false, 1) => self.unrolled::<S, 4>(simd),
            (false, _) => self.unrolled::<S, 2>(simd),
        }
    }
}

impl<const W: usize, const SUM: bool> Task<'_, W, SUM> {
    #[inline(always)]
    fn unrolled<S: Simd, const U: usize>(self, simd: S) -> [f64; STRIDE] {
        let mut sums = [simd.splat_f64s(0.0); STRIDE];
        for block in self.blocks.iter_mut().filter(|block| block.live) {
            for lane in (0..LANES).step_by(U * S::F64_LANES) {
                let (rates, sums) = (self.rates, &mut sums[..]);
                // Each rule gets its own loop, with only the arithmetic that it needs.
                match self.update {
                    Update::HeavyBall => {
                        block.steps::<S, U, SUM>(simd, lane, Update::HeavyBall, rates, sums)
                    }
                    Update::Nesterov => {
                        block.steps::<S, U, SUM>(simd, lane, Update::Nesterov, rates, sums)
                    }
                    other => block.steps::<S, U, SUM>(
                        simd,
                        lane,
                        Update::sgd(other.is_nesterov()),
                        rates,
                        sums,
                    ),
                }
            }
            let mut live = false;
            for state in [&mut block.p, &mut block.e] {
                for x in state.as_flattened_mut() {
                    *x = if x.abs() < TINY { 0.0 } else { *x };
                    live |= *x != 0.0;
                }
            }
            block.live = live;
        }
        let mut totals = [0.0; STRIDE];
        if SUM {
            for (total, &sum) in totals.iter_mut().zip(&sums).take(self.rates.len()) {
                *total = simd.reduce_sum_f64s(sum);
            }
        }
        totals
    }
}

impl<const W: usize> Block<W> {
    /// Advances `U` vectors of points, starting at `lane`, through all of `rates`.
    #[inline(always)]
    fn steps<S: Simd, const U: usize, const SUM: bool>(
        &mut self,
        simd: S,
        lane: usize,
        update: Update,
        rates: &[Rates],
        sums: &mut [S::f64s],
    ) {
        let zero = [[simd.splat_f64s(0.0); U]; W];
        let (mut z, mut p, mut e) = ([zero; W], zero, zero);
        for i in 0..W {
            p[i].copy_from_slice(&S::as_simd_f64s(&self.p[i][lane..]).0[..U]);
            e[i].copy_from_slice(&S::as_simd_f64s(&self.e[i][lane..]).0[..U]);
            for (vectors, lanes) in z[i].iter_mut().zip(&self.z[i]) {
                vectors.copy_from_slice(&S::as_simd_f64s(&lanes[lane..]).0[..U]);
            }
        }
        for (step, sum) in rates.iter().zip(sums) {
            let Gains { keep, push, carry, direct, .. } = update.gains(*step);
            let (keep, push) = (simd.splat_f64s(keep), simd.splat_f64s(push));
            let (carry, direct) = (simd.splat_f64s(carry), simd.splat_f64s(direct));
            for u in 0..U {
                let (mut ahead, mut moved) = ([push; W], [push; W]);
                for i in 0..W {
                    e[i][u] = simd.mul_f64s(keep, e[i][u]);
                    ahead[i] = p[i][u];
                }
                for i in 0..W {
                    for j in 0..if matches!(update, Update::Nesterov) { W } else { 0 } {
                        ahead[i] = simd.negate_mul_add_e_f64s(z[i][j][u], e[j][u], ahead[i]);
                    }
                }
                for i in 0..W {
                    e[i][u] = simd.mul_add_e_f64s(push, ahead[i], e[i][u]);
                    moved[i] = e[i][u];
                    if update.is_sgd() {
                        moved[i] =
                            simd.mul_add_e_f64s(carry, moved[i], simd.mul_f64s(direct, ahead[i]));
                    }
                }
                for i in 0..W {
                    for j in 0..W {
                        p[i][u] = simd.negate_mul_add_e_f64s(z[i][j][u], moved[j], p[i][u]);
                    }
                    if SUM {
                        *sum = simd.mul_add_e_f64s(p[i][u], p[i][u], *sum);
                    }
                }
            }
        }
        for i in 0..W {
            S::as_mut_simd_f64s(&mut self.p[i][lane..]).0[..U].copy_from_slice(&p[i]);
            S::as_mut_simd_f64s(&mut self.e[i][lane..]).0[..U].copy_from_slice(&e[i]);
        }
    }
}
