//! `f(x) = C relu(W x)/√width`, with standard normal weights and ten outputs: the NTK parametrisation.

use faer::linalg::matmul::matmul;
use faer::traits::RealField;
use faer::traits::math_utils::from_f64;
use faer::{Accum, Mat, MatRef, Par};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use sr_operator::{Dense, Operator};

const CLASSES: usize = 10;
/// Samples that pass through the network together, and the threads' shares of a batch.
const CHUNK: usize = 256;
const PARTS: usize = 8;

/// The arithmetic. Training is in single precision, and the gradient is checked in double.
pub trait Real: RealField + Copy + Into<f64> {}
impl Real for f32 {}
impl Real for f64 {}

/// Samples, one to a column, with their classes.
pub struct Batch<T> {
    samples: Mat<T>,
    classes: Vec<usize>,
}

impl<T: Real> Batch<T> {
    pub fn new(samples: &Dense, labels: &[f64]) -> Self {
        let (rows, cols) = samples.shape();
        Self {
            samples: Mat::from_fn(cols, rows, |feature, sample| {
                from_f64(samples.row(sample)[feature])
            }),
            classes: labels.iter().map(|&label| label as usize).collect(),
        }
    }

    pub fn inputs(&self) -> usize {
        self.samples.nrows()
    }

    fn chunks(&self) -> Vec<(MatRef<'_, T>, &[usize])> {
        let chunk = |(i, classes): (usize, _)| {
            (self.samples.subcols(i * CHUNK, <[usize]>::len(classes)), classes)
        };
        self.classes.chunks(CHUNK).enumerate().map(chunk).collect()
    }
}

/// The shape. Its weights are one vector: `W` and then `C`, each by columns.
pub struct Network {
    pub inputs: usize,
    pub width: usize,
}

fn product<T: Real>(left: MatRef<T>, right: MatRef<T>) -> Mat<T> {
    let mut result = Mat::zeros(left.nrows(), right.ncols());
    matmul(&mut result, Accum::Replace, left, right, from_f64(1.0), Par::Seq);
    result
}

/// `W`, and `C/√width`.
struct Layers<T>([Mat<T>; 2]);

impl<T: Real> Layers<T> {
    /// The hidden units and the outputs.
    fn forward(&self, samples: MatRef<T>) -> (Mat<T>, Mat<T>) {
        let (mut hidden, zero) = (product(self.0[0].as_ref(), samples), from_f64::<T>(0.0));
        for col in 0..hidden.ncols() {
            hidden
                .col_as_slice_mut(col)
                .iter_mut()
                .for_each(|unit| *unit = if *unit > zero { *unit } else { zero });
        }
        let outputs = product(self.0[1].as_ref(), hidden.as_ref());
        (hidden, outputs)
    }

    /// Adds to `sums` the gradients of the summed loss, and returns that loss.
    fn backward(&self, samples: MatRef<T>, classes: &[usize], sums: &mut [Mat<T>; 2]) -> f64 {
        let ((hidden, mut errors), [zero, one]) =
            (self.forward(samples), [0.0, 1.0].map(from_f64::<T>));
        classes.iter().enumerate().for_each(|(col, &class)| errors[(class, col)] -= one);
        let mut back = product(self.0[1].transpose(), errors.as_ref());
        for col in 0..back.ncols() {
            let units = back.col_as_slice_mut(col).iter_mut().zip(hidden.col_as_slice(col));
            units.for_each(|(slope, &unit)| *slope = if unit > zero { *slope } else { zero });
        }
        matmul(&mut sums[0], Accum::Add, &back, samples.transpose(), one, Par::Seq);
        matmul(&mut sums[1], Accum::Add, &errors, hidden.transpose(), one, Par::Seq);
        0.5 * errors.squared_norm_l2().into()
    }
}

impl Network {
    pub fn initial(&self, seed: u64) -> Vec<f64> {
        let rng = ChaCha8Rng::seed_from_u64(seed);
        rng.sample_iter(rand_distr::StandardNormal)
            .take(self.width * (self.inputs + CLASSES))
            .collect()
    }

    /// Each layer's rows, columns and factor.
    fn shapes(&self) -> [(usize, usize, f64); 2] {
        [(self.width, self.inputs, 1.0), (CLASSES, self.width, (self.width as f64).sqrt().recip())]
    }

    fn layers<T: Real>(&self, mut weights: &[f64]) -> Layers<T> {
        Layers(self.shapes().map(|(rows, cols, factor)| {
            let own = weights.split_off(..rows * cols).expect("the weights fit the shape");
            Mat::from_fn(rows, cols, |row, col| from_f64(factor * own[col * rows + row]))
        }))
    }

    /// The mean of `½‖f(x) − y‖²` for one-hot `y`. Writes its gradient.
    pub fn loss<T: Real>(&self, weights: &[f64], batch: &Batch<T>, gradient: &mut [f64]) -> f64 {
        let (layers, chunks, count) =
            (self.layers::<T>(weights), batch.chunks(), batch.classes.len() as f64);
        let part = |chunks: &[(MatRef<T>, &[usize])]| {
            let mut sums = self.shapes().map(|(rows, cols, _)| Mat::zeros(rows, cols));
            (
                chunks
                    .iter()
                    .map(|&(samples, classes)| layers.backward(samples, classes, &mut sums))
                    .sum::<f64>(),
                sums,
            )
        };
        let parts: Vec<_> = chunks.par_chunks(chunks.len().div_ceil(PARTS)).map(part).collect();
        gradient.fill(0.0);
        for (_, sums) in &parts {
            let mut slopes = gradient.iter_mut();
            for (sum, (_, cols, factor)) in sums.iter().zip(self.shapes()) {
                let terms = (0..cols).flat_map(|col| sum.col_as_slice(col));
                terms
                    .zip(&mut slopes)
                    .for_each(|(&term, slope)| *slope += term.into() * factor / count);
            }
        }
        parts.iter().map(|part| part.0).sum::<f64>() / count
    }

    /// The share of samples whose largest output is their class.
    pub fn accuracy<T: Real>(&self, weights: &[f64], batch: &Batch<T>) -> f64 {
        let layers = self.layers::<T>(weights);
        let right = |(samples, classes): (MatRef<T>, &[usize])| {
            let outputs = layers.forward(samples).1;
            let wins = |col: usize, class: usize| {
                (0..CLASSES)
                    .all(|other| other == class || outputs[(other, col)] < outputs[(class, col)])
            };
            classes.iter().enumerate().filter(|&(col, &class)| wins(col, class)).count()
        };
        batch.chunks().into_par_iter().map(right).sum::<usize>() as f64 / batch.classes.len() as f64
    }
}

#[test]
fn the_gradient_matches_finite_differences() {
    let (network, mut rng) = (Network { inputs: 5, width: 7 }, ChaCha8Rng::seed_from_u64(1));
    let samples = Dense::from_fn(3 * CHUNK + 11, 5, |_, _| rng.random_range(-1.0..1.0)).unwrap();
    let labels: Vec<f64> = (0..samples.shape().0).map(|i| (i % CLASSES) as f64).collect();
    let (batch, weights) = (Batch::<f64>::new(&samples, &labels), network.initial(2));
    let [mut gradient, mut single, mut unused] = std::array::from_fn(|_| vec![0.0; weights.len()]);
    network.loss(&weights, &batch, &mut gradient);
    network.loss(&weights, &Batch::<f32>::new(&samples, &labels), &mut single);
    for i in 0..weights.len() {
        let [above, below] = [1e-6, -1e-6].map(|shift| {
            let mut moved = weights.clone();
            moved[i] += shift;
            network.loss(&moved, &batch, &mut unused)
        });
        let difference = (above - below) / 2e-6;
        assert!(
            (gradient[i] - difference).abs() < 1e-8,
            "weight {i}: {} against {difference}",
            gradient[i]
        );
        assert!((gradient[i] - single[i]).abs() < 1e-5, "weight {i} in single precision");
    }
}
