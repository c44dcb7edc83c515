//! The mass of a probed measure up to any eigenvalue.

use super::resolved_atoms;
use crate::Probe;

/// The number of lowest Gauss nodes that are too sparse to fit. Above them, neighbours are within about 30% of each
/// other.
const COARSE_NODES: usize = 8;
/// The relative tolerance within which two runs agree on a resolved eigenvalue.
pub(super) const SLACK: f64 = 1e-6;

/// A cumulative mass. It jumps at the eigenvalues that are resolved. Below those it runs through the middle of the jump
/// at each Gauss node, since the true cumulative mass lies within that jump (the Chebyshev–Markov–Stieltjes
/// inequalities).
#[derive(Clone, Debug)]
pub(super) struct Staircase {
    /// Ascending.
    pub nodes: Vec<f64>,
    /// The mass before each node, and then the total.
    sums: Vec<f64>,
    /// The distinct eigenvalues that are resolved, descending.
    pub resolved: Vec<f64>,
    /// From here up, the mass is exact.
    edge: f64,
    /// From here up, it is known well enough to fit.
    pub reach: f64,
}

impl Staircase {
    /// The cumulative mass of the probe's measure, or with `tilt` of `1/λ` times that measure without its null space.
    pub fn new(probe: &Probe, tilt: bool) -> Self {
        let top = probe.lambda_max();
        let atom = |(x, share): (f64, f64)| {
            (if x > probe.noise { x * top } else { 0.0 }, share * probe.mass())
        };
        let (mut nodes, mut sums) = (Vec::new(), vec![0.0]);
        for (x, mass) in probe.gauss.shares().map(atom).filter(|atom| !tilt || atom.0 > 0.0) {
            sums.push(sums[nodes.len()] + if tilt { mass / x } else { mass });
            nodes.push(x);
        }
        let resolved: Vec<f64> = resolved_atoms(probe).iter().map(|atom| atom.0 * top).collect();
        let (edge, reach) = if probe.is_complete() {
            (0.0, 0.0)
        } else {
            let edge = resolved.last().map_or(top, |last| last * (1.0 - SLACK));
            let fine = nodes.iter().filter(|&&x| x > 0.0).nth(COARSE_NODES);
            (edge, fine.map_or(edge, |fine| fine.min(edge)))
        };
        Self { nodes, sums, resolved, edge, reach: reach.max(10.0 * probe.noise * top) }
    }

    pub fn total(&self) -> f64 {
        self.sums[self.nodes.len()]
    }

    /// The mass up to `x`, and half the jump at the nearest nodes if that is an estimate.
    pub fn up_to(&self, x: f64) -> (f64, f64) {
        let next = self.nodes.partition_point(|&node| node <= x);
        if x >= self.edge || next == 0 {
            return (self.sums[next], 0.0);
        }
        let middle = |i: usize| (self.nodes[i], self.sums[i].midpoint(self.sums[i + 1]));
        let (left, right) = match self.nodes.get(next) {
            Some(&node) if node < self.edge => (middle(next - 1), middle(next)),
            _ => (middle(next - 1), (self.edge, self.sums[next])),
        };
        // Gauss nodes are about evenly spaced in the square root.
        let way = (x.sqrt() - left.0.sqrt()) / (right.0.sqrt() - left.0.sqrt());
        (left.1 + way * (right.1 - left.1), 0.5 * (right.1 - left.1))
    }
}
