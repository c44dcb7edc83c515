//! The expected loss, step by step.

use std::array::from_fn;
use std::fmt;

use sr_operator::faer::linalg::matmul::matmul;
use sr_operator::faer::{Accum, ColMut, ColRef, Mat, Par};
use sr_operator::vector::fused;
use sr_poly::{Gains, Rates, Schedule, Sweep};

use super::NoiseModel;
use super::mean::Mean;
use super::shuffle::{Epoch, Split};
use crate::Batch;

/// Every this many steps, the full-batch curve is extended, and values that would turn subnormal and slow are set to 0.
const STRETCH: usize = 64;

/// The expected loss after a step, in its parts.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Expected {
    /// The loss of the mean iterate. Under independent batches, that is the full-batch one.
    pub of_mean: f64,
    /// What the noise adds to that.
    pub noise: f64,
    /// What the noise adds to the held-out loss.
    pub held_out_noise: f64,
}

impl Expected {
    /// The expected training loss. It is infinite once it has overflowed.
    pub fn loss(self) -> f64 {
        Some(self.of_mean + self.noise).filter(|loss| loss.is_finite()).unwrap_or(f64::INFINITY)
    }
}

/// A number for each term, padded.
struct Terms {
    /// Each term's two eigenvalues, including the ridge.
    eigenvalues: [Vec<f64>; 2],
    /// The factors that take a term's covariance to the residual's covariance, to the loss and to the held-out loss.
    residual: Vec<f64>,
    loss: Vec<f64>,
    held_out: Vec<f64>,
    /// The term's share of the trace.
    trace: Vec<f64>,
}

/// The expected loss after each step, without end.
pub struct Walk<'a> {
    model: &'a NoiseModel,
    gains: Box<dyn Iterator<Item = Gains> + Send + 'a>,
    /// The factor γ on the noise that the mean causes. `loop_noise` is that on the noise that the fluctuation causes.
    noise: f64,
    loop_noise: f64,
    step: usize,
    mean: Mean,
    /// Under shuffling, the epoch, and the mean as it would be without shuffling.
    shuffled: Option<(Epoch, Mean)>,
    /// A step lowers the residuals of the samples that it uses, so an epoch's unused samples have larger residuals than
    /// average. This times `payback` is the relative increase that they give the mean gradient and its noise.
    lead: f64,
    /// The mean's squared residual, if it has converged and so feeds the terms alike at every step.
    settled: Option<f64>,
    /// The full-batch loss as a share of the initial one, a stretch at a time.
    sweep: Sweep<'a>,
    curve: [f64; STRETCH],
    /// The mean's loss before this step, as such a share.
    share: f64,
    terms: Terms,
    /// For each term, the covariances of the coefficient, its velocity, and the noise so far in this epoch.
    covariance: [Vec<f64>; 9],
    /// The covariance of the residual, the noise that it causes, and the noise that the mean causes.
    residual: Vec<f64>,
    fed: Vec<f64>,
    forced: Vec<f64>,
}

impl fmt::Debug for Walk<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Walk").field("step", &self.step).finish_non_exhaustive()
    }
}

impl NoiseModel {
    /// Follows `schedule` under `batch`, whose size must suit the [`population`](Self::population).
    pub fn walk<'a>(&'a self, schedule: &'a Schedule, batch: Batch) -> Walk<'a> {
        let (terms, update, unit) = (&self.couplings.terms, schedule.update(), self.unit);
        let zeros = || Self::padded(terms, |_| 0.0);
        let total = self.measure.mass().max(f64::MIN_POSITIVE);
        let in_units =
            move |rates: Rates| update.gains(Rates { alpha: rates.alpha * unit, ..rates });
        Walk {
            model: self,
            gains: Box::new(schedule.rates().map(in_units)),
            noise: self.population.noise(batch.size),
            loop_noise: self.population.noise(batch.size) * self.population.resonance(batch),
            step: 0,
            mean: Mean::new(self),
            shuffled: self
                .population
                .epoch(batch)
                .map(|batches| (Epoch::new(batches), Mean::new(self))),
            lead: 0.0,
            settled: None,
            sweep: Sweep::real(
                schedule,
                self.measure.atoms().map(|(value, mass)| (value, mass / total)),
            ),
            curve: [0.0; STRETCH],
            share: 1.0,
            terms: Terms {
                eigenvalues: from_fn(|i| {
                    Self::padded(terms, |term| term.eigenvalues[i] + self.ridge)
                }),
                residual: Self::padded(terms, |term| term.eigenvalues[0] * term.eigenvalues[1]),
                loss: Self::padded(terms, |term| self.loss_weight(term)),
                held_out: Self::padded(terms, |term| term.held_out),
                trace: Self::padded(terms, |term| term.count * term.eigenvalues[0]),
            },
            covariance: from_fn(|_| zeros()),
            residual: zeros(),
            fed: zeros(),
            forced: zeros(),
        }
    }
}

/// `out ← factor·matrix·x`, where `x` may be padded.
pub(super) fn product(matrix: &Mat<f64>, x: &[f64], factor: f64, out: &mut [f64]) {
    let x = ColRef::from_slice(&x[..matrix.ncols()]);
    matmul(ColMut::from_slice_mut(out), Accum::Replace, matrix, x, factor, Par::Seq);
}

impl Walk<'_> {
    /// Holds the mean at its limit, where the sources have the values `products`.
    pub(super) fn settled(mut self, products: &[f64]) -> Self {
        self.mean.products[..products.len()].copy_from_slice(products);
        let square = self
            .model
            .couplings
            .sources
            .iter()
            .zip(products)
            .map(|(source, product)| source.mass * product);
        Self { settled: Some(square.sum()), ..self }
    }

    fn do_chores(&mut self) {
        if self.step.is_multiple_of(STRETCH) {
            self.sweep.advance(&mut self.curve);
            let plain = self.shuffled.iter_mut().flat_map(|shuffled| &mut shuffled.1.state);
            for values in self.covariance.iter_mut().chain(&mut self.mean.state).chain(plain) {
                fused([values], [], |[x], []| ([if x.abs() < 1e-100 { 0.0 } else { x }], []));
            }
        }
        if let Some((epoch, plain)) = self.shuffled.as_mut().filter(|shuffled| shuffled.0.is_over())
        {
            epoch.restart();
            let [_, _, xs, _, _, vs, sx, sv, ss] = &mut self.covariance;
            [xs, vs, sx, sv, ss, &mut plain.sums].into_iter().for_each(|sums| sums.fill(0.0));
            self.lead = 0.0;
        }
    }

    /// Moves the mean, and finds the noise that it causes. Returns how that is split, and the squared residual.
    fn move_mean(&mut self, gains: Gains) -> (Split, f64) {
        let (model, before) = (self.model, self.share);
        self.share = self.curve[self.step % STRETCH];
        let (split, usual) = match &mut self.shuffled {
            None => (Split::INDEPENDENT, None),
            Some((epoch, _)) if self.settled.is_some() => (epoch.step(epoch.of_constant()), None),
            Some((epoch, plain)) => {
                let norms = plain.step(gains);
                (epoch.step(norms), Some(norms.removable).filter(|&left| left > 0.0))
            }
        };
        let faster = 1.0 + (split.payback * self.lead).clamp(0.0, 1.0);
        let (square, size) = match self.settled {
            Some(square) => (square, 1.0),
            None => {
                let norms = self.mean.step(Gains {
                    push: faster * gains.push,
                    direct: faster * gains.direct,
                    ..gains
                });
                if let Some(usual) = usual {
                    let removable = self.share - model.floor_share();
                    self.share += (norms.removable - usual) * (removable / usual).clamp(0.0, 1.0);
                }
                // The bands give how the residual is spread over the rows, and the more accurate full-batch curve gives
                // its size.
                let is_sized =
                    !model.couplings.is_exact && model.ridge == 0.0 && norms.square > 1e-200;
                (norms.square, if is_sized { before / norms.square } else { 1.0 })
            }
        };
        product(
            &model.couplings.forcing,
            &self.mean.products,
            self.noise * size * faster * faster,
            &mut self.forced,
        );
        (split, size * square)
    }

    /// Finds the noise that the fluctuation causes.
    fn feed_back(&mut self, ahead: f64) {
        let [xx, xv, _, vx, vv, ..] = &self.covariance;
        fused(
            [&mut self.residual],
            [&self.terms.residual, xx, xv, vx, vv],
            move |_, [scale, xx, xv, vx, vv]| ([scale * (xx + ahead * (xv + vx + ahead * vv))], []),
        );
        product(&self.model.couplings.feedback, &self.residual, self.loop_noise, &mut self.fed);
    }

    /// Advances the covariances by one step. Returns what they add to the training loss and to the held-out loss, and
    /// the covariance of the residual with the epoch's noise so far.
    fn spread(&mut self, gains: Gains, Split { payback, fresh }: Split) -> [f64; 3] {
        // Between bands, rounding or a residual that has grown could make a variance negative.
        let least = if self.model.couplings.is_exact { f64::NEG_INFINITY } else { 0.0 };
        let Gains { ahead, keep, push, carry, direct } = gains;
        let advance = move |eigenvalue: f64, [x, v, sum]: [f64; 3]| {
            let descent = payback * sum - eigenvalue * (x + ahead * v);
            let v = keep * v + push * descent;
            [x + carry * v + direct * descent, v, (1.0 - payback) * sum]
        };
        let kick = [-(carry * push + direct), -push];
        let Terms { eigenvalues: [a, b], loss, held_out, trace, .. } = &self.terms;
        fused(
            self.covariance.each_mut().map(Vec::as_mut_slice),
            [a, b, loss, held_out, trace, &self.fed, &self.forced],
            move |c, [a, b, loss, held_out, trace, fed, forced]| {
                let left = [
                    advance(a, [c[0], c[3], c[6]]),
                    advance(a, [c[1], c[4], c[7]]),
                    advance(a, [c[2], c[5], c[8]]),
                ];
                let row = |i: usize| advance(b, [left[0][i], left[1][i], left[2][i]]);
                let ([xx, xv, xs], [vx, vv, vs], [sx, sv, ss]) = (row(0), row(1), row(2));
                // The fluctuation changes within an epoch, so its noise does not cancel as the mean's does.
                let cancelling = fresh * if forced < least { least } else { forced };
                let ([x, v], all) = (kick, cancelling + fed);
                let (xx, xs) = (xx + all * x * x, xs + cancelling * x);
                let next = [
                    xx,
                    xv + all * x * v,
                    xs,
                    vx + all * x * v,
                    vv + all * v * v,
                    vs + cancelling * v,
                    sx + cancelling * x,
                    sv + cancelling * v,
                    ss + cancelling,
                ];
                (next, [loss * xx, held_out * xx, trace * xs])
            },
        )
    }
}

impl Iterator for Walk<'_> {
    type Item = Expected;

    fn next(&mut self) -> Option<Expected> {
        let gains = self.gains.next()?;
        self.do_chores();
        let (split, square) = self.move_mean(gains);
        self.feed_back(gains.ahead);
        let [noise, held_out_noise, own] = self.spread(gains, split);
        self.lead = -own / square.max(1e-200);
        self.step += 1;
        let unit = self.model.initial_loss();
        Some(Expected {
            of_mean: unit * self.share,
            noise: unit * noise,
            held_out_noise: unit * held_out_noise,
        })
    }
}
