//! The eigenvalue of each rank, counted with its multiplicity.
//!
//! A vector of random signs has on average a mass of 1 at each eigenvalue, so its mass above λ counts the
//! eigenvalues there. Those that its Lanczos run has resolved are counted exactly, and only the rest by their mass.

use super::staircase::{SLACK, Staircase};
use crate::{Discrete, Probe};

/// A matrix's eigenvalues by rank, from the largest down: exact at first, and then estimated.
#[derive(Clone, Debug)]
pub struct Ranks {
    /// The eigenvalues that are counted exactly, descending.
    exact: Vec<f64>,
    /// The measure of each random vector.
    samples: Vec<Staircase>,
    /// The least eigenvalue that can be ranked, and the largest.
    ends: [f64; 2],
    size: usize,
    shift: f64,
}

impl Ranks {
    /// The ranks of a diagonal problem, which are all exact.
    pub fn known(measure: &Discrete) -> Self {
        let all = measure.eigenvalues();
        let exact = all.iter().rev().copied().take_while(|&x| x > 0.0).collect();
        Self { exact, samples: Vec::new(), ends: [0.0; 2], size: all.len(), shift: 0.0 }
    }

    /// From the probes of vectors of random signs, on a matrix that has at most `size` eigenvalues above 0.
    /// Those below `floor` are not ranked.
    pub fn sampled(probes: &[Probe], size: usize, floor: f64) -> Self {
        let samples: Vec<_> = probes.iter().map(|probe| Staircase::new(probe, false)).collect();
        let shortest = samples.iter().map(|sample| &sample.resolved).min_by_key(|list| list.len());
        let mut exact = shortest.cloned().unwrap_or_default();
        exact.retain(|&x| x > floor);
        let low = samples.iter().fold(floor, |low, sample| low.max(sample.reach));
        let high = probes.iter().fold(0.0, |high, probe| probe.lambda_max().max(high));
        let mut ranks = Self { exact, samples, ends: [low, high], size, shift: 0.0 };
        // A Lanczos run finds a repeated eigenvalue only once. If the mass is too large for the count of distinct
        // eigenvalues, some are repeated, so rank them all by mass.
        let count = ranks.exact.len() as f64;
        if ranks.mass_above(ranks.edge()) > count + 3.0 * (ranks.variance() * count).sqrt() {
            ranks.exact.clear();
        }
        ranks
    }

    /// The ranks with `ridge` added to each eigenvalue.
    pub fn with_ridge(self, ridge: f64) -> Self {
        Self { shift: self.shift + ridge, ..self }
    }

    /// The most eigenvalues that can lie above 0.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The last rank that is counted exactly.
    pub fn resolved(&self) -> usize {
        self.exact.len()
    }

    /// The last rank that is known at all, among the eigenvalues from `low` up.
    pub(super) fn last_above(&self, low: f64) -> usize {
        let low = (low - self.shift).max(self.ends[0]);
        let exact = self.exact.partition_point(|&x| x >= low);
        if exact < self.exact.len() || self.samples.is_empty() {
            return exact;
        }
        (self.count(low.min(self.edge())) as usize).clamp(exact, self.size.max(exact))
    }

    /// The eigenvalue of a rank from 1 to the last that is known.
    pub(super) fn eigenvalue(&self, rank: usize) -> f64 {
        let exact = self.exact.get(rank - 1).copied();
        exact.unwrap_or_else(|| self.with_count(rank as f64 - 0.5)) + self.shift
    }

    /// A point between the eigenvalue of this rank and the one before it.
    pub(super) fn boundary(&self, rank: usize) -> f64 {
        let between = match (rank - 1).checked_sub(self.exact.len()) {
            _ if rank == 1 => f64::INFINITY,
            None => self.exact[rank - 1].midpoint(self.exact[rank - 2]),
            Some(0) => return (self.exact[rank - 2] + self.shift) * (1.0 - SLACK),
            Some(_) => self.with_count(rank as f64 - 1.0),
        };
        // The copies of a repeated eigenvalue stay together.
        (between + self.shift) * (1.0 + SLACK)
    }

    /// The variance that each eigenvalue beyond the exact ones adds to a count, at most.
    pub(super) fn variance(&self) -> f64 {
        2.0 / self.samples.len().max(1) as f64
    }

    /// Just below the eigenvalues that are counted exactly.
    fn edge(&self) -> f64 {
        self.exact.last().map_or(self.ends[1], |last| last * (1.0 - SLACK))
    }

    fn mass_above(&self, x: f64) -> f64 {
        let masses = self.samples.iter().map(|sample| sample.total() - sample.up_to(x).0);
        masses.sum::<f64>() / self.samples.len().max(1) as f64
    }

    /// The number of eigenvalues above `x`, which lies below the exact ones.
    fn count(&self, x: f64) -> f64 {
        self.exact.len() as f64 + self.mass_above(x) - self.mass_above(self.edge())
    }

    /// The inverse of [`Self::count`], by bisection.
    fn with_count(&self, count: f64) -> f64 {
        let (mut low, mut high) = (self.ends[0].ln(), self.edge().ln());
        for _ in 0..40 {
            let middle = low.midpoint(high);
            *(if self.count(middle.exp()) > count { &mut low } else { &mut high }) = middle;
        }
        high.exp()
    }
}
