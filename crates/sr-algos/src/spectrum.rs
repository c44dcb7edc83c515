//! The eigenvalues of a symmetric matrix of any sign, with no target.
//!
//! A small matrix is diagonalised. On a large one, Lanczos runs find the eigenvalues at both ends, which count
//! once each, and stochastic quadrature estimates the density of the rest.

mod dense;
mod ends;
mod rest;

use std::ops::ControlFlow;

use serde::Serialize;
use sr_operator::memory;
use sr_poly::{Rule, require};

use self::ends::Ends;
use crate::{Error, Problem};

/// By default, a matrix of up to this size is diagonalised.
const SMALL: usize = 2500;
/// The fewest products that may be asked for, unless the matrix is smaller than this.
const FEWEST_PRODUCTS: usize = 30;
const MOST_PRODUCTS: usize = 20_000;

/// How well a figure is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    /// It comes from the matrix's entries, and is right up to rounding.
    Exact,
    /// It is a Ritz value that is right to 1e-8 of its size, or to about [`Spectrum::rounding`].
    Converged,
    /// It is an estimate. An estimated extreme eigenvalue errs inwards: the true one lies at or beyond it.
    Estimated,
}

/// What is known of a symmetric matrix's eigenvalues.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Spectrum {
    /// The number of rows, and so of eigenvalues.
    pub size: usize,
    /// The products with a vector that were taken. Reading a column counts as one.
    pub products: usize,
    /// The least eigenvalue, with its sign.
    pub lambda_min: f64,
    /// How well it is known.
    pub lambda_min_basis: Certainty,
    /// The greatest eigenvalue.
    pub lambda_max: f64,
    /// How well it is known.
    pub lambda_max_basis: Certainty,
    /// About how far rounding may have moved an eigenvalue. One that is nearer to 0 has no known sign.
    pub rounding: f64,
    /// The sum of the eigenvalues.
    pub trace: f64,
    /// How well it is known.
    pub trace_basis: Certainty,
    /// Its standard error, if it is an estimate.
    pub trace_error: Option<f64>,
    /// All the eigenvalues, or those at both ends that have converged. They ascend, and a repeated one is
    /// listed as often as it occurs.
    pub eigenvalues: Vec<f64>,
    /// The place of each in the ascending list of all eigenvalues, from 0.
    pub indices: Vec<usize>,
    /// Ascending nodes, with weights that add up to the size.
    pub density: Atoms,
    /// How well it is known.
    pub density_basis: Certainty,
}

/// A discrete measure on the real line.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Atoms {
    /// Where its mass lies, ascending.
    pub nodes: Vec<f64>,
    /// The mass at each node.
    pub weights: Vec<f64>,
}

impl Spectrum {
    /// The listed eigenvalues from the least up, and from the greatest down. If all are listed, each end gets half.
    pub fn ends(&self) -> [Vec<f64>; 2] {
        let low = match self.indices.iter().zip(0..).position(|(&index, place)| index != place) {
            Some(gap) => gap,
            None if self.indices.len() == self.size => self.size / 2,
            None => self.indices.len(),
        };
        let (low, high) = self.eigenvalues.split_at(low);
        [low.to_vec(), high.iter().rev().copied().collect()]
    }
}

/// Counts products, and lets an observer stop the work.
struct Tally<'a> {
    products: usize,
    budget: usize,
    observer: &'a mut dyn FnMut(usize, usize) -> ControlFlow<()>,
}

impl Tally<'_> {
    fn add(&mut self, products: usize) -> Result<(), Error> {
        self.products += products;
        (self.observer)(self.products, self.budget).continue_value().ok_or(Error::Interrupted)
    }
}

/// The spectrum of `JᵀJ`, `K` or `H`, which may be indefinite. The targets and any preconditioner are ignored.
///
/// It takes at most `products` products with a vector. If that is at least the size, and memory allows, the
/// matrix is diagonalised. The default does so up to a size of 2,500, and is otherwise from 900 to 2,400.
/// `observer` gets the products so far and their limit.
///
/// ```
/// use sr_algos::operator::Diagonal;
/// use sr_algos::{Certainty, Problem, spectrum};
///
/// let entries = (1..=5000).map(|k| (-1.0_f64).powi(k) / f64::from(k)).collect();
/// let problem = Problem::hessian(Diagonal::new(entries)?, vec![0.0; 5000])?;
/// let found = spectrum(&problem, Some(300), 0, &mut |_, _| std::ops::ControlFlow::Continue(()))?;
/// assert_eq!(found.lambda_min_basis, Certainty::Converged);
/// assert!((found.lambda_min + 1.0).abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn spectrum(
    problem: &Problem,
    products: Option<usize>,
    seed: u64,
    observer: &mut dyn FnMut(usize, usize) -> ControlFlow<()>,
) -> Result<Spectrum, Error> {
    let matrix = problem.square();
    let size = matrix.shape().0;
    if let Some(products) = products {
        let is_allowed = (FEWEST_PRODUCTS.min(size)..=MOST_PRODUCTS).contains(&products);
        require("products", products as f64, is_allowed, "from 30 to 20000")?;
    }
    let fits = size <= FEWEST_PRODUCTS || dense::bytes(size) <= memory::available();
    let is_small = size <= products.unwrap_or(SMALL) && fits;
    // Orthogonalising a product costs about as much as reading 200 vectors.
    let cost = matrix.cost() as f64 + 200.0 * size as f64;
    let budget = products.unwrap_or(((5e10 / cost) as usize).clamp(900, 2400)).min(size);
    let mut tally = Tally { products: 0, budget: if is_small { size } else { budget }, observer };

    let mut spectrum = if is_small {
        exact(dense::eigenvalues(&*matrix, &mut tally)?)
    } else {
        estimated(problem, seed, &mut tally)?
    };
    let (precision, norm) = (matrix.precision(), spectrum.lambda_max.max(-spectrum.lambda_min));
    // The matrix has its own rounding, and that of the sums here grows with their length.
    let sums = 8.0 * (size as f64).sqrt() * f64::EPSILON;
    spectrum.rounding = sums.max(64.0 * precision.entries.max(precision.products)) * norm;
    spectrum.products = tally.products;
    let sum_rounding = spectrum.rounding * (size as f64).sqrt();
    spectrum.trace_error = spectrum.trace_error.map(|error| error.hypot(sum_rounding));
    if let Some(diagonal) = problem.system().diagonal() {
        spectrum.trace = diagonal.iter().sum();
        (spectrum.trace_basis, spectrum.trace_error) = (Certainty::Exact, None);
    }
    if problem.form().is_factored() {
        // Only rounding takes an eigenvalue of JᵀJ below 0.
        let values = spectrum.eigenvalues.iter_mut().chain(&mut spectrum.density.nodes);
        values.chain([&mut spectrum.lambda_min]).for_each(|value| *value = value.max(0.0));
    }
    if (spectrum.trace + norm).is_finite() { Ok(spectrum) } else { Err(Error::NotFinite) }
}

fn exact(eigenvalues: Vec<f64>) -> Spectrum {
    let size = eigenvalues.len();
    Spectrum {
        size,
        products: 0,
        lambda_min: eigenvalues[0],
        lambda_min_basis: Certainty::Exact,
        lambda_max: eigenvalues[size - 1],
        lambda_max_basis: Certainty::Exact,
        rounding: 0.0,
        trace: eigenvalues.iter().sum(),
        trace_basis: Certainty::Exact,
        trace_error: None,
        density: Atoms { nodes: eigenvalues.clone(), weights: vec![1.0; size] },
        density_basis: Certainty::Exact,
        eigenvalues,
        indices: (0..size).collect(),
    }
}

fn estimated(problem: &Problem, seed: u64, tally: &mut Tally) -> Result<Spectrum, Error> {
    let matrix = problem.square();
    let (size, ends) = (matrix.shape().0, Ends::find(&*matrix, seed, tally)?);
    let rules = rest::rules(problem, &ends, seed, tally)?;

    let (others, vectors) = ((size - ends.values.len()) as f64, rules.len() as f64);
    let shares = rules.iter().flat_map(|rule| rule.nodes.iter().zip(&rule.weights));
    let mut atoms: Vec<_> = shares.map(|(&node, share)| (node, share * others / vectors)).collect();
    atoms.extend(ends.values.iter().map(|&value| (value, 1.0)));
    atoms.sort_by(|x, y| x.0.total_cmp(&y.0));
    let mean = |rule: &Rule| sr_operator::vector::dot(&rule.nodes, &rule.weights);
    let overall = rules.iter().map(mean).sum::<f64>() / vectors;
    let deviations: Vec<f64> = rules.iter().map(|rule| mean(rule) - overall).collect();
    let error = sr_operator::vector::norm(&deviations) / (vectors * (vectors - 1.0)).sqrt();

    let [low, high] = ends.ranked();
    let end = |listed: Option<&f64>, estimate: f64| match listed {
        Some(&value) => (value, Certainty::Converged),
        None => (estimate, Certainty::Estimated),
    };
    let (lambda_min, lambda_min_basis) = end(low.first(), ends.reach[0].min(atoms[0].0));
    let (lambda_max, lambda_max_basis) =
        end(high.last(), ends.reach[1].max(atoms[atoms.len() - 1].0));
    let (nodes, weights) =
        atoms.into_iter().map(|(x, weight)| (x.max(lambda_min).min(lambda_max), weight)).unzip();
    Ok(Spectrum {
        size,
        products: 0,
        lambda_min,
        lambda_min_basis,
        lambda_max,
        lambda_max_basis,
        rounding: 0.0,
        trace: ends.values.iter().sum::<f64>() + others * overall,
        trace_basis: Certainty::Estimated,
        trace_error: Some(others * error),
        eigenvalues: [&low[..], &high].concat(),
        indices: (0..low.len()).chain(size - high.len()..size).collect(),
        density: Atoms { nodes, weights },
        density_basis: Certainty::Estimated,
    })
}
