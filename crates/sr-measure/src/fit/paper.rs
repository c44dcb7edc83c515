//! The paper's exponents: three straight lines on log-log axes, over one window of ranks.

use super::line::Series;
use super::staircase::Staircase;
use super::{NoFit, Ranks};
use crate::Survey;

/// The default window runs from rank `MARGIN` to rank `size / MARGIN`. Before it the law has not set in, and after it
/// the end of the spectrum bends the lines.
const MARGIN: usize = 10;
/// A default window spans at least this factor in rank, and the factor `LEAST_FALL` in eigenvalue.
const LEAST_SPAN: usize = 4;
const LEAST_FALL: f64 = 3.0;
/// In a default window, the eigenvalues' slope over each half is within this share of that over the whole.
const MOST_BEND: f64 = 0.3;
/// A window is cut into this many equal parts of the logarithm of the rank.
const PARTS: u32 = 120;
/// The law has ended where the mass is off its line by this factor.
const DEPARTURE: f64 = 10.0;

/// `y = constant · x^slope`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slope {
    /// The least-squares slope of the logarithms.
    pub slope: f64,
    /// The slope's uncertainty: its largest difference from the slope over either half of the window, plus twice the
    /// standard deviation that estimated ranks and masses cause.
    pub margin: f64,
    /// A point of the line.
    pub through: (f64, f64),
}

impl Slope {
    /// The line at `x`.
    pub fn at(&self, x: f64) -> f64 {
        self.through.1 * (x / self.through.0).powf(self.slope)
    }

    /// The line through `points`. `deviation(coefficients, slope)` gives the standard deviation of a linear combination
    /// of their logarithms.
    fn new(points: Vec<(f64, f64)>, deviation: impl Fn(&[f64], f64) -> f64) -> Self {
        let (x, y): (Vec<f64>, Vec<f64>) = points.iter().map(|(x, y)| (x.ln(), y.ln())).unzip();
        let (len, weight) = (x.len(), vec![1.0; x.len()]);
        let series = Series { x, y, weight, dispersion: 0.0, correlation: Vec::new() };
        let (line, coefficients) = (series.line(0..len), series.functionals(0..len).1);
        // A half in which `x` is constant has a slope of NaN, which `max` ignores.
        let halves = [0..len / 2 + 1, len / 2..len].map(|half| series.line(half).slope);
        let bend = halves.iter().fold(0.0, |most, half| (half - line.slope).abs().max(most));
        Self {
            slope: line.slope,
            margin: bend + 2.0 * deviation(&coefficients, line.slope),
            through: (line.centre.0.exp(), line.centre.1.exp()),
        }
    }
}

/// What is known at one rank `k`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RankPoint {
    /// The rank, from 1.
    pub rank: usize,
    /// `λₖ`.
    pub eigenvalue: f64,
    /// The target's mass from this rank on, which is `ρ([0, λₖ])`.
    pub tail: f64,
}

/// The two laws of the target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TailFit {
    /// The tail against the rank. Its slope is `−κ`.
    pub by_rank: Slope,
    /// The tail against the eigenvalue. Its slope is ζ.
    pub by_eigenvalue: Slope,
    /// `λ_low` of equation (102): the last node below the window at which the mass is within a factor of 10 of that line.
    pub low: f64,
    /// False if the probe's nodes end first, so that the law may go on below `low`.
    pub low_is_resolved: bool,
}

/// `λₖ ∝ k^−ν`, `Σ_{j≥k} cⱼ² ∝ k^−κ` and `ρ([0, λ]) ∝ λ^ζ`.
#[derive(Clone, Debug, PartialEq)]
pub struct RankFit {
    /// The first and last rank of the fits.
    pub window: [usize; 2],
    /// The eigenvalues of those two ranks.
    pub eigenvalues: [f64; 2],
    /// Ranks up to this are counted exactly, and the rest are estimated.
    pub resolved: usize,
    /// The eigenvalue against the rank. Its slope is `−ν`.
    pub decay: Slope,
    /// κ and ζ, or the reason why not.
    pub target: Result<TailFit, NoFit>,
    /// Ranks from 1 to the last that is known, evenly spaced in the logarithm.
    pub points: Vec<RankPoint>,
}

impl RankFit {
    /// The window that is used by default, once the probe reaches that far.
    pub fn default_window(size: usize) -> [usize; 2] {
        [MARGIN, size / MARGIN]
    }

    /// Fits over `window`, or else over as much of the default one as is known, if the eigenvalues follow a
    /// power law there.
    pub fn new(survey: &Survey, ranks: &Ranks, window: Option<[usize; 2]>) -> Result<Self, NoFit> {
        let mass = Staircase::new(survey.target(), survey.form().loss_is_objective());
        let known = ranks.last_above(mass.reach);
        let [first, wanted] = window.unwrap_or(Self::default_window(ranks.size()));
        let last = wanted.min(known);
        match window {
            Some(_) if first == 0 || wanted < first.saturating_add(3) => {
                return Err(NoFit::FewRanks);
            }
            Some(_) if last < wanted => return Err(NoFit::OutOfReach(known)),
            None if wanted < LEAST_SPAN * first => return Err(NoFit::FewRanks),
            None if last < LEAST_SPAN * first => return Err(NoFit::OutOfReach(known)),
            _ => {}
        }
        let point = |rank| RankPoint {
            rank,
            eigenvalue: ranks.eigenvalue(rank),
            tail: mass.up_to(ranks.boundary(rank)).0,
        };
        let points: Vec<RankPoint> = spaced(first, last).into_iter().map(point).collect();
        let eigenvalues = [first, last].map(|rank| ranks.eigenvalue(rank));
        let line = |pair: fn(&RankPoint) -> (f64, f64), deviation: &dyn Fn(&[f64], f64) -> f64| {
            Slope::new(points.iter().map(pair).collect(), deviation)
        };
        let miscount = |coefficients: &[f64], slope: f64| {
            slope.abs() * count_deviation(ranks, &points, coefficients)
        };
        let by_rank = |at: &RankPoint| (at.rank as f64, at.eigenvalue);
        let (decay, bend) = (line(by_rank, &miscount), line(by_rank, &|_, _| 0.0).margin);
        let least_fall = if window.is_some() { 1.001 } else { LEAST_FALL };
        if eigenvalues[0] < least_fall * eigenvalues[1] {
            return Err(NoFit::Flat);
        } else if window.is_none() && bend > MOST_BEND * decay.slope.abs() {
            return Err(NoFit::Bent);
        }

        // An estimated mass may lie anywhere within the jump at its Gauss node.
        let blur = |coefficients: &[f64], _| {
            let error = |at: &RankPoint| mass.up_to(ranks.boundary(at.rank)).1 / at.tail;
            let squares = points.iter().zip(coefficients).map(|(at, c)| (c * error(at)).powi(2));
            squares.sum::<f64>().sqrt()
        };
        let target = check_tail(survey, &mass, points[points.len() - 1].tail).map(|()| {
            let by_eigenvalue = line(|at| (at.eigenvalue, at.tail), &blur);
            let below = mass.nodes.iter().rev().filter(|&&x| 0.0 < x && x < eigenvalues[1]);
            let follows =
                |&&x: &&f64| (mass.up_to(x).0 / by_eigenvalue.at(x)).ln().abs() <= DEPARTURE.ln();
            let low = below.clone().take_while(follows).last().copied().unwrap_or(eigenvalues[1]);
            TailFit {
                by_rank: line(|at| (at.rank as f64, at.tail), &|coefficients, slope| {
                    miscount(coefficients, slope).hypot(blur(coefficients, slope))
                }),
                by_eigenvalue,
                low,
                low_is_resolved: survey.target().is_complete()
                    || below.clone().next_back() < Some(&low),
            }
        });
        Ok(Self {
            window: [first, last],
            eigenvalues,
            resolved: ranks.resolved(),
            decay,
            target,
            points: spaced(1, known).into_iter().map(point).collect(),
        })
    }
}

/// Whole numbers from `first` to `last`, evenly spaced in the logarithm.
fn spaced(first: usize, last: usize) -> Vec<usize> {
    let ratio = last as f64 / first as f64;
    let rank = |i| (first as f64 * ratio.powf(f64::from(i) / f64::from(PARTS))).round() as usize;
    let mut ranks: Vec<usize> = (0..=PARTS).map(rank).collect();
    ranks.dedup();
    ranks
}

/// The deviation of `Σ cᵢ ln kᵢ`. Each eigenvalue that is not counted exactly adds its own error to all later ranks.
fn count_deviation(ranks: &Ranks, points: &[RankPoint], coefficients: &[f64]) -> f64 {
    let estimated = |i: usize| points[i].rank.saturating_sub(ranks.resolved()) as f64;
    let (mut effect, mut variance) = (0.0, 0.0);
    for i in (0..points.len()).rev() {
        effect += coefficients[i] / points[i].rank as f64;
        variance += effect * effect * (estimated(i) - i.checked_sub(1).map_or(0.0, estimated));
    }
    (ranks.variance() * variance).sqrt()
}

/// Whether the `tail` at the end of the window is known, and above rounding.
fn check_tail(survey: &Survey, mass: &Staircase, tail: f64) -> Result<(), NoFit> {
    let probe = survey.target();
    if tail <= (1e3 * probe.noise).powi(2) * mass.total() {
        return Err(NoFit::NoTail);
    } else if !survey.form().loss_is_objective() || probe.is_complete() {
        return Ok(());
    }
    // A Hessian's tail includes the objective's remaining distance to its minimum, which the probe determines last.
    let losses = survey.conjugate_losses(&[probe.exact_steps() / 2, probe.exact_steps()]);
    match losses[0].loss.zip(losses[1].loss) {
        Some((halfway, last)) if 2.0 * (halfway - last) <= 0.05 * tail => Ok(()),
        _ => Err(NoFit::UnknownMinimum),
    }
}
