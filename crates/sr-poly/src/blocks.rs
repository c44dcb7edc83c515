//! Scheduled gradient descent: the inverse roots of the Jacobi polynomials of degree 1, 2, 4, ….

use std::sync::OnceLock;

use crate::{Jacobi, Rates};

/// Blocks have up to `2^(COUNT − 1)` steps. Ordering a block costs its length squared.
const COUNT: usize = 16;

/// The learning rates of each block, computed when a run first reaches it.
#[derive(Debug)]
pub(crate) struct Blocks {
    family: Jacobi,
    rates: [OnceLock<Vec<f64>>; COUNT],
}

impl PartialEq for Blocks {
    fn eq(&self, other: &Self) -> bool {
        self.family == other.family
    }
}

impl Blocks {
    pub fn new(family: Jacobi) -> Self {
        Self { family, rates: Default::default() }
    }

    pub fn rates(&self) -> impl Iterator<Item = Rates> + Send + '_ {
        let block = |index: usize| {
            // No lock is held meanwhile: this thread may take up other work on the same schedule.
            self.rates[index].get().unwrap_or_else(|| {
                let rates = leja_rates(self.family.unit_gauss(1 << index).nodes);
                self.rates[index].get_or_init(|| rates)
            })
        };
        (0..COUNT)
            .chain(std::iter::repeat(COUNT - 1))
            .flat_map(block)
            .map(|&alpha| Rates { alpha, beta: 0.0 })
    }
}

/// The inverses of ascending roots in [0, 1], in Leja order: the largest first, then always the
/// root whose distances to those already taken have the greatest product.
///
/// In decreasing order, the later steps would amplify the rounding of the earlier ones by a factor
/// exponential in the degree.
fn leja_rates(mut roots: Vec<f64>) -> Vec<f64> {
    let mut products = vec![1.0_f64; roots.len()];
    let mut rates = Vec::with_capacity(roots.len());
    let mut next = roots.len() - 1;
    while !roots.is_empty() {
        let (root, scale) =
            (roots.swap_remove(next), products.swap_remove(next).max(f64::MIN_POSITIVE).recip());
        rates.push(root.recip());
        // Positive numbers order as their bits do, and integer maxima vectorise.
        let best = pulp::Arch::new().dispatch(|| {
            products.iter_mut().zip(&roots).fold(0, |best, (product, other)| {
                *product *= (other - root).abs() * scale;
                // A symmetric family has ties. Without the last digits, every processor breaks them alike.
                best.max(product.to_bits() >> 24)
            })
        });
        let tied = |chunk: &[f64]| {
            chunk.iter().fold(false, |tied, product| tied | (product.to_bits() >> 24 == best))
        };
        let start = 64 * products.chunks(64).position(tied).unwrap_or(0);
        next = start + products[start..].chunks(1).position(tied).unwrap_or(0);
    }
    rates
}
