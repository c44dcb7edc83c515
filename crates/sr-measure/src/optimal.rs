//! The optimal schedule for any density, or for any envelope of the cumulative mass.

use std::f64::consts::FRAC_PI_2;

use sr_poly::{Family, Rates, Rule, Schedule, Update, require};

use crate::{Discrete, Error};

/// The longest schedule that is designed: the cost grows as its square.
const MAX_STEPS: usize = 10_000;
const LANES: usize = 8;

/// The schedule that minimises `∫ pₙ² dμ` at each of its steps.
///
/// With μ the density of the eigenvalues, that is the expected squared distance to the solution.
/// With `λ dμ`, or with a target's measure, it is twice the loss.
#[derive(Clone, Debug)]
pub struct Optimal {
    /// The schedule. After its last step it starts again.
    pub schedule: Schedule,
    /// `∫ pₙ² dμ` at steps 0, 1, ….
    pub error: Vec<f64>,
}

impl Optimal {
    /// For a density on [low, high] that is smooth inside, and has at worst mild singularities at
    /// the ends. The interval must cover the whole spectrum: outside it the schedule may diverge.
    pub fn for_density(
        density: impl Fn(f64) -> f64,
        low: f64,
        high: f64,
        steps: usize,
    ) -> Result<Self, Error> {
        let rule = Family::Legendre.gauss(16);
        let atoms = cells(low, high, steps, 1)?.into_iter().flat_map(|(left, right)| {
            let atom = |(x, w): (&f64, &f64)| {
                let lambda = left + (right - left) * 0.5 * (1.0 + x);
                (lambda, w * (right - left) * density(lambda))
            };
            rule.nodes.iter().zip(&rule.weights).map(atom).collect::<Vec<_>>()
        });
        Self::for_measure(&Discrete::new(atoms)?, high, steps)
    }

    /// For the measure whose mass on [0, λ] is `envelope(λ)`, a non-decreasing function on
    /// [0, `lambda_max`]. With `Q λ^ζ` this is the schedule of Theorem 4.4.
    pub fn for_envelope(
        envelope: impl Fn(f64) -> f64,
        lambda_max: f64,
        steps: usize,
    ) -> Result<Self, Error> {
        let rule = Family::Legendre.gauss(6);
        let mut atoms = vec![(0.0, envelope(0.0))];
        for (left, right) in cells(0.0, lambda_max, steps, 16)? {
            let (base, mass) = (envelope(left), envelope(right) - envelope(left));
            require("the envelope's rise", mass, mass >= 0.0, "at least 0 everywhere")?;
            if mass == 0.0 {
                continue;
            }
            // The cell's moments in t ∈ [0, 1], by parts, and the two atoms that share them.
            let at = |t: f64| left + (right - left) * t.clamp(0.0, 1.0);
            let above = |t: f64, k: i32| {
                f64::from(k) * t.powi(k - 1) * (1.0 - (envelope(at(t)) - base) / mass)
            };
            let [mean, second, third] =
                [1, 2, 3].map(|k| rule.integrate(|x| above(0.5 * (1.0 + x), k)));
            let variance = (second - mean * mean).max(1e-12);
            let lean = 0.5 * (third - 3.0 * mean * variance - mean.powi(3)) / variance;
            let reach = lean.hypot(variance.sqrt());
            atoms.extend([-1.0, 1.0].map(|side| {
                (at(mean + lean + side * reach), 0.5 * mass * (1.0 - side * lean / reach))
            }));
        }
        Self::for_measure(&Discrete::new(atoms)?, lambda_max, steps)
    }

    fn for_measure(measure: &Discrete, high: f64, steps: usize) -> Result<Self, Error> {
        let nodes = measure.rule.nodes.iter().map(|node| node / high).collect();
        let mut recipe = Recipe::new(&Rule { nodes, weights: measure.rule.weights.clone() });
        let (mut rates, mut error) = (Vec::new(), vec![measure.mass]);
        // Once the error underflows there is nothing left to design for.
        while let Some(step) = (rates.len() < steps).then(|| recipe.step()).flatten() {
            rates.push(step);
            error.push(measure.mass * recipe.error());
        }
        require("the mass above 0", 0.0, !rates.is_empty(), "more than that")?;
        error.resize(steps + 1, error[rates.len()]);
        Ok(Self {
            schedule: Schedule::from_rates(Update::HeavyBall, rates)?.scaled(high.recip())?,
            error,
        })
    }
}

/// Cuts [low, high] into `density` cells for each step, spaced as a polynomial's roots are, with the two end cells
/// halved repeatedly towards the ends.
fn cells(low: f64, high: f64, steps: usize, density: usize) -> Result<Vec<(f64, f64)>, Error> {
    require("steps", steps as f64, (1..=MAX_STEPS).contains(&steps), "from 1 to 10000")?;
    require("lambda_min", low, low >= 0.0, "at least 0")?;
    require("lambda_max", high, high > low, "above lambda_min")?;
    let count = density * (steps + 16);
    let share = |i: usize| (FRAC_PI_2 * i as f64 / count as f64).sin().powi(2);
    // Near an end other than 0, the halving stops before rounding would merge a cell's points with that end.
    let graded = |end: f64| {
        let halves =
            std::iter::successors(Some(share(1) * (high - low)), |width| Some(0.5 * width));
        halves.skip(1).take(200).take_while(move |&width| width > 1e-13 * end)
    };
    let mut edges: Vec<f64> =
        (0..count).map(|i| low + (high - low) * share(i)).chain([high]).collect();
    edges
        .extend(graded(low).map(|width| low + width).chain(graded(high).map(|width| high - width)));
    edges.sort_by(f64::total_cmp);
    Ok(edges.windows(2).map(|pair| (pair[0], pair[1])).collect())
}

/// Conjugate gradients on a fine rule over [0, 1], which yields the optimal rates one by one.
pub(crate) struct Recipe {
    nodes: Vec<[f64; LANES]>,
    weights: Vec<[f64; LANES]>,
    residual: Vec<[f64; LANES]>,
    direction: Vec<[f64; LANES]>,
    /// `∫ λ p² dμ`, now and a step ago, and the last learning rate.
    energy: f64,
    before: f64,
    alpha: f64,
}

impl Recipe {
    pub fn new(rule: &Rule) -> Self {
        let pack = |values: &[f64]| -> Vec<[f64; LANES]> {
            values
                .chunks(LANES)
                .map(|chunk| std::array::from_fn(|i| chunk.get(i).copied().unwrap_or(0.0)))
                .collect()
        };
        let (nodes, weights, residual) =
            (pack(&rule.nodes), pack(&rule.weights), pack(&vec![1.0; rule.nodes.len()]));
        let direction = vec![[0.0; LANES]; nodes.len()];
        Self {
            nodes,
            weights,
            residual,
            direction,
            energy: rule.integrate(|lambda| lambda),
            before: f64::INFINITY,
            alpha: 1.0,
        }
    }

    /// The residual polynomial at the nodes, followed by zeros.
    pub fn residual(&self) -> &[f64] {
        self.residual.as_flattened()
    }

    fn error(&self) -> f64 {
        self.residual().iter().zip(self.weights.as_flattened()).map(|(p, w)| w * p * p).sum()
    }

    /// The next rates, or `None` if no error is left.
    pub fn step(&mut self) -> Option<Rates> {
        let keep = (self.energy > 1e-280).then(|| self.energy / self.before)?;
        let mut sums = [0.0; LANES];
        for (((s, p), x), w) in
            self.direction.iter_mut().zip(&self.residual).zip(&self.nodes).zip(&self.weights)
        {
            *s = std::array::from_fn(|i| x[i] * p[i] + keep * s[i]);
            sums = std::array::from_fn(|i| sums[i] + w[i] * s[i] * s[i]);
        }
        let alpha = self.energy / sums.iter().sum::<f64>();
        let mut sums = [0.0; LANES];
        for (((p, s), x), w) in
            self.residual.iter_mut().zip(&self.direction).zip(&self.nodes).zip(&self.weights)
        {
            *p = std::array::from_fn(|i| p[i] - alpha * s[i]);
            sums = std::array::from_fn(|i| sums[i] + w[i] * x[i] * p[i] * p[i]);
        }
        let beta = keep * alpha / self.alpha;
        (self.before, self.energy, self.alpha) = (self.energy, sums.iter().sum(), alpha);
        alpha.is_finite().then_some(Rates { alpha, beta })
    }
}
