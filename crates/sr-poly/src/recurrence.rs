//! Three-term recurrences and their Gauss rules.

use crate::error::{Error, require};
use crate::tridiagonal;

/// A quadrature rule for a probability measure: ascending nodes, and weights that sum to 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rule {
    /// Where the integrand is evaluated.
    pub nodes: Vec<f64>,
    /// The weight of each node.
    pub weights: Vec<f64>,
}

impl Rule {
    /// The rule's value for `∫ f dμ`.
    pub fn integrate(&self, f: impl Fn(f64) -> f64) -> f64 {
        self.nodes.iter().zip(&self.weights).map(|(&x, w)| w * f(x)).sum()
    }
}

/// The first `n` terms of the recurrence of a probability measure's orthonormal polynomials,
/// `x πₖ = cₖ₋₁ πₖ₋₁ + aₖ πₖ + cₖ πₖ₊₁` with `π₀ = 1`. They fix the moments up to degree `2n`.
///
/// The monic recurrence has the same `aₖ`, and `bₖ = cₖ₋₁²`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recurrence {
    diagonal: Vec<f64>,
    coupling: Vec<f64>,
}

impl Recurrence {
    /// Takes the pairs `(aₖ, cₖ)`, which must be finite with `cₖ ≥ 0`.
    pub fn new(terms: impl IntoIterator<Item = (f64, f64)>) -> Result<Self, Error> {
        let recurrence = Self::from_valid(terms);
        for (a, c) in recurrence.terms() {
            require("a recurrence's diagonal", a, true, "finite")?;
            require("a recurrence's coupling", c, c >= 0.0, "finite and at least 0")?;
        }
        Ok(recurrence)
    }

    /// Up to `n` terms for a measure given by its atoms. The weights need not sum to 1. If the atoms
    /// run out first, the last coupling is 0.
    ///
    /// Atoms are added one at a time by rotations (Gragg and Harrod), which is stable for any `n`.
    pub fn of_atoms(atoms: impl IntoIterator<Item = (f64, f64)>, n: usize) -> Self {
        // `couplings[k]` joins rows k − 1 and k. Row −1 stands for the starting vector.
        let (mut diagonal, mut couplings): (Vec<f64>, Vec<f64>) = Default::default();
        let atoms: Vec<(f64, f64)> = atoms.into_iter().filter(|atom| atom.1 > 0.0).collect();
        // Each rotation waits for the root and the division of the last. So several atoms go down the rows
        // together, each a row behind the one before it.
        for group in atoms.chunks(8) {
            let start = |&(node, weight): &(f64, f64)| {
                if diagonal.len() <= n {
                    diagonal.push(node);
                    couplings.push(0.0);
                }
                (
                    Chase { own: node, bulge: weight.sqrt(), cos: 1.0, sin: 0.0, link: 0.0 },
                    diagonal.len(),
                )
            };
            let mut chases: Vec<(Chase, usize)> = group.iter().map(start).collect();
            for front in 0..diagonal.len() + group.len() {
                for (behind, (chase, rows)) in chases.iter_mut().enumerate() {
                    let row = front.wrapping_sub(behind);
                    if row < *rows {
                        chase.rotate(&mut diagonal[row], &mut couplings[row]);
                    }
                }
            }
        }
        Self::from_valid(
            diagonal.into_iter().zip(couplings.into_iter().skip(1).chain([0.0])).take(n),
        )
    }

    /// [`Self::of_atoms`] by Stieltjes's procedure, which is several times faster. Its Gauss rule is
    /// as good, but the terms themselves go astray once a node has converged to an atom.
    pub fn of_rule(rule: &Rule, n: usize) -> Self {
        let mass: f64 = rule.weights.iter().sum();
        let reach = rule.nodes.iter().fold(0.0_f64, |reach, x| reach.max(x.abs()));
        let mut now: Vec<f64> = rule.weights.iter().map(|w| (w / mass).sqrt()).collect();
        let (mut next, mut terms, mut coupling) = (vec![0.0; now.len()], Vec::new(), 0.0);
        while terms.len() < n && mass > 0.0 && (terms.is_empty() || coupling > 0.0) {
            next.iter_mut()
                .zip(&now)
                .zip(&rule.nodes)
                .for_each(|((next, q), x)| *next = x * q - coupling * *next);
            let diagonal = dot(&now, &next);
            next.iter_mut().zip(&now).for_each(|(next, q)| *next -= diagonal * q);
            coupling = Some(dot(&next, &next).sqrt())
                .filter(|&c| c > 4.0 * f64::EPSILON * reach)
                .unwrap_or(0.0);
            let inverse = coupling.recip();
            next.iter_mut().for_each(|next| *next *= inverse);
            std::mem::swap(&mut now, &mut next);
            terms.push((diagonal, coupling));
        }
        Self::from_valid(terms)
    }

    pub(crate) fn from_valid(terms: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let (diagonal, coupling) = terms.into_iter().unzip();
        Self { diagonal, coupling }
    }

    /// Its first `n` terms, or all if it has no more.
    pub fn first(&self, n: usize) -> Self {
        Self::from_valid(self.terms().take(n))
    }

    /// The number of terms.
    pub fn len(&self) -> usize {
        self.diagonal.len()
    }

    /// Whether there are no terms.
    pub fn is_empty(&self) -> bool {
        self.diagonal.is_empty()
    }

    /// The pairs `(aₖ, cₖ)`.
    pub fn terms(&self) -> impl Iterator<Item = (f64, f64)> + '_ {
        self.diagonal.iter().copied().zip(self.coupling.iter().copied())
    }

    /// The values `π₁(x), …, πₙ(x)`.
    pub fn orthonormal(&self, x: f64) -> impl Iterator<Item = f64> + '_ {
        self.terms().scan((0.0, 1.0), move |(below, value), (a, c)| {
            (*below, *value) = (c * *value, ((x - a) * *value - *below) / c);
            Some(*value)
        })
    }

    /// For degrees 0 to `n`, the least `∫ p² dμ` over polynomials with `p(at) = 1`: the Christoffel
    /// function `1/Σ πₖ(at)²`.
    pub fn christoffel(&self, at: f64) -> impl Iterator<Item = f64> + '_ {
        [1.0].into_iter().chain(self.orthonormal(at)).scan(0.0, |sum, value| {
            // After a coupling of 0 or an overflow, the least integral is 0.
            *sum += if value.is_nan() { f64::INFINITY } else { value * value };
            Some(1.0 / *sum)
        })
    }

    /// `ln |πₙ(z)|` at each complex point `z = (re, im)` outside the hull of the roots. It does not
    /// overflow.
    pub fn ln_moduli(&self, points: &[(f64, f64)]) -> Vec<f64> {
        // Each point carries the ratio cₖ πₖ₊₁/πₖ's reciprocal. With the points in the inner loop
        // the divisions overlap, and one logarithm serves several terms.
        const TERMS_PER_LOGARITHM: usize = 4;
        let mut state = vec![[0.0, 0.0, 1.0]; points.len()];
        let mut logs = vec![0.0; points.len()];
        for (k, (a, c)) in self.terms().enumerate() {
            for ([re, im, product], &(x, y)) in state.iter_mut().zip(points) {
                let (u, v) = ((x - a - *re) / c, (y - *im) / c);
                let square = u * u + v * v;
                (*re, *im) = (c * u / square, -c * v / square);
                *product *= square;
            }
            if (k + 1) % TERMS_PER_LOGARITHM == 0 || k + 1 == self.len() {
                for (log, [_, _, product]) in logs.iter_mut().zip(&mut state) {
                    *log += 0.5 * std::mem::replace(product, 1.0).ln();
                }
            }
        }
        logs
    }

    /// The `n`-node Gauss rule, exact to degree `2n − 1`. Its nodes are the roots of `πₙ`.
    pub fn gauss(&self) -> Rule {
        let (nodes, weights) = tridiagonal::eigen(&self.diagonal, &self.coupling);
        Rule { nodes, weights }
    }

    /// The `(n + 1)`-node Gauss–Radau rule with a node at `at`, exact to degree `2n`.
    /// `at` must lie outside the hull of the Gauss nodes.
    pub fn radau(&self, at: f64) -> Result<Rule, Error> {
        // The LDLᵀ pivots of T − at·I share one sign exactly when `at` is outside the hull.
        let (mut carried, mut outside) = (0.0, true);
        for (a, c) in self.terms() {
            let pivot = a - at - carried;
            outside &= pivot != 0.0 && (pivot > 0.0) == (self.diagonal[0] > at);
            carried = c * (c / pivot);
        }
        let valid = outside && carried.is_finite();
        require("the fixed node", at, valid, "below or above all the Gauss nodes")?;
        let bordered: Vec<f64> = self.diagonal.iter().copied().chain([at + carried]).collect();
        let (mut nodes, weights) = tridiagonal::eigen(&bordered, &self.coupling);
        nodes[if carried >= 0.0 { 0 } else { self.len() }] = at;
        Ok(Rule { nodes, weights })
    }
}

/// An atom's row on its way down a tridiagonal matrix. It is coupled by `bulge` to the row above the next, and by
/// `link` to that row.
struct Chase {
    own: f64,
    bulge: f64,
    cos: f64,
    sin: f64,
    link: f64,
}

impl Chase {
    #[inline(always)]
    fn rotate(&mut self, a: &mut f64, c: &mut f64) {
        let (own, bulge) = (self.own, self.bulge + self.link);
        let (kept, link) = (self.cos * *c, -self.sin * *c);
        *c = (kept * kept + bulge * bulge).sqrt();
        let (cos, sin) = if *c > 0.0 { (kept / *c, bulge / *c) } else { (1.0, 0.0) };
        let shift = sin * (sin * (own - *a) + 2.0 * cos * link);
        let (bulge, link) = (cos * sin * (own - *a), (cos * cos - sin * sin) * link);
        *self = Self { own: own - shift, bulge, cos, sin, link };
        *a += shift;
    }
}

/// Eight running sums, so that the additions overlap.
fn dot(x: &[f64], y: &[f64]) -> f64 {
    let mut sums = [0.0; 8];
    let ((xs, x_rest), (ys, y_rest)) = (x.as_chunks::<8>(), y.as_chunks::<8>());
    for (x, y) in xs.iter().zip(ys) {
        sums = std::array::from_fn(|i| sums[i] + x[i] * y[i]);
    }
    sums.into_iter().chain(x_rest.iter().zip(y_rest).map(|(x, y)| x * y)).sum()
}
