//! What shuffling does to the noise.
//!
//! Two batches of one epoch share no sample, so their noises have the covariance `−γ r·r′/(m − 1)`, with `m` the
//! batches that the samples would fill. Each step's noise is therefore split into its regression on the sum of
//! the epoch's earlier noise, and a fresh part. That keeps the variance of the sum exact, however the residual moves.

use super::mean::Norms;

/// The noise of a step is `−payback` times the epoch's sum so far, plus a `fresh` share of the usual variance.
#[derive(Clone, Copy)]
pub(super) struct Split {
    pub payback: f64,
    pub fresh: f64,
}

impl Split {
    pub const INDEPENDENT: Self = Self { payback: 0.0, fresh: 1.0 };
}

/// An epoch under way.
pub(super) struct Epoch {
    batches: f64,
    done: f64,
    /// `Σ r·r` and `Σr · Σr` over its steps.
    squares: f64,
    square_of_sum: f64,
}

impl Epoch {
    pub fn new(batches: f64) -> Self {
        Self { batches, done: 0.0, squares: 0.0, square_of_sum: 0.0 }
    }

    /// Whether too few samples are left for a batch.
    pub fn is_over(&self) -> bool {
        self.done + 1.0 > self.batches
    }

    pub fn restart(&mut self) {
        *self = Self::new(self.batches);
    }

    /// The norms of a residual that never changes.
    pub fn of_constant(&self) -> Norms {
        Norms { square: 1.0, overlap: self.done, removable: 0.0 }
    }

    /// Takes one more batch.
    pub fn step(&mut self, Norms { square, overlap, .. }: Norms) -> Split {
        let spread = self.batches * self.squares - self.square_of_sum;
        self.done += 1.0;
        self.squares += square;
        self.square_of_sum += 2.0 * overlap + square;
        if spread < 1e-200 || square < 1e-200 {
            return Split::INDEPENDENT;
        }
        let payback = overlap / spread;
        Split {
            payback,
            fresh: (1.0 - payback * overlap / (square * (self.batches - 1.0))).max(0.0),
        }
    }
}
