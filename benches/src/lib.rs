//! Inputs that the benchmarks share.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sr_operator::{Entry, Sparse};

/// Seeded numbers, uniform on [−1, 1].
pub fn random(len: usize) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    (0..len).map(|_| rng.random_range(-1.0..1.0)).collect()
}

/// The five-point Laplacian on a `side × side` grid.
pub fn poisson(side: u32) -> Sparse {
    let size = (side * side) as usize;
    Sparse::new(size, size, poisson_entries(side)).expect("the entries lie inside the grid")
}

/// Its entries.
pub fn poisson_entries(side: u32) -> Vec<Entry> {
    let size = side * side;
    let mut entries: Vec<_> = (0..size).map(|i| (i, i, 4.0)).collect();
    for i in 0..size {
        let neighbours = [(i % side + 1 < side, i + 1), (i + side < size, i + side)];
        for (_, j) in neighbours.into_iter().filter(|&(inside, _)| inside) {
            entries.extend([(i, j, -1.0), (j, i, -1.0)]);
        }
    }
    entries
}
