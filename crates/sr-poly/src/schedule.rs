//! Predefined methods: a sequence of learning rates and momenta, with an update rule.

use std::sync::Arc;

use crate::average::Weight;
use crate::blocks::Blocks;
use crate::error::{Error, require};
use crate::{Decay, Gains, Jacobi, Rates, Residual, Training, Update};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Constant { beta: f64 },
    Jacobi(Jacobi),
    Asymptotic { a: f64 },
    Blocks(Arc<Blocks>),
    Orthogonal(Weight),
    Table(Arc<[Rates]>),
    Finite(Arc<[Rates]>),
    Training { shape: Training, beta: f64 },
}

/// An endless sequence of [`Rates`] with its [`Update`] rule. It starts from rest. If the schedule has an
/// [`end`](Self::end), its rates are 0 from there on.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    pub(crate) update: Update,
    pub(crate) kind: Kind,
    /// Multiplies every learning rate of `kind`.
    pub(crate) unit: f64,
}

fn positive(name: &'static str, value: f64) -> Result<f64, Error> {
    require(name, value, value > 0.0, "above 0")
}

/// `low/high`, for an interval of eigenvalues.
fn ratio(low: f64, high: f64) -> Result<f64, Error> {
    let valid = (0.0..=positive("lambda_max", high)?).contains(&low);
    Ok(require("lambda_min", low, valid, "from 0 to lambda_max")? / high)
}

impl Schedule {
    /// Gradient descent at a constant learning rate.
    pub fn gradient_descent(alpha: f64) -> Result<Self, Error> {
        Self::constant(Update::HeavyBall, alpha, 0.0)
    }

    /// Constant rates, with `α > 0` and `0 ≤ β < 1`.
    pub fn constant(update: Update, alpha: f64, beta: f64) -> Result<Self, Error> {
        let shape = Training { warmup: 0, decay: Decay::None, steps: None };
        Self::training(update, Rates { alpha, beta }, shape)
    }

    /// A constant momentum, with a learning rate that rises to its `peak` and then decays.
    ///
    /// ```
    /// use sr_poly::{Decay, Rates, Schedule, Training, Update};
    ///
    /// // PyTorch's SGD(lr=0.1, momentum=0.9) under CosineAnnealingLR(T_max=100).
    /// let shape = Training { warmup: 0, decay: Decay::Cosine, steps: Some(100) };
    /// let schedule = Schedule::training(Update::Sgd, Rates { alpha: 0.1, beta: 0.9 }, shape)?;
    /// assert!((schedule.rates().nth(50).unwrap().alpha - 0.05).abs() < 1e-15);
    /// # Ok::<(), sr_poly::Error>(())
    /// ```
    pub fn training(update: Update, peak: Rates, shape: Training) -> Result<Self, Error> {
        let (Rates { alpha, beta }, Training { warmup, decay, steps }) = (peak, shape);
        require("beta", beta, (0.0..1.0).contains(&beta), "at least 0 and below 1")?;
        let fits = steps.map_or(decay == Decay::None, |steps| steps >= warmup.max(1));
        require("steps", steps.unwrap_or(0) as f64, fits, "at least 1, and no less than warmup")?;
        let unit = positive("the learning rate", alpha)?;
        let (update, kind) = match (update, warmup, steps) {
            (Update::Nesterov, 0, None) => (update, Kind::Constant { beta }),
            // PyTorch's form of Nesterov's method starts differently, so the closed forms do not hold for it.
            (Update::SgdNesterov, 0, None) if beta > 0.0 => {
                (update, Kind::Training { shape, beta })
            }
            (_, 0, None) => (Update::HeavyBall, Kind::Constant { beta }),
            _ => (update, Kind::Training { shape, beta }),
        };
        Ok(Self { update, kind, unit })
    }

    /// The heavy-ball schedule with `pₙ(λ) = Pₙ(1 − rλ/λ_max)/Pₙ(1)`, for `0 < r ≤ 2`.
    /// Equations (38) and (40) of Velikanov and Yarotsky.
    pub fn jacobi(family: Jacobi, r: f64, lambda_max: f64) -> Result<Self, Error> {
        let r = require("r", r, r > 0.0 && r <= 2.0, "above 0 and at most 2")?;
        Self::jacobi_unit(family).scaled(0.5 * r / positive("lambda_max", lambda_max)?)
    }

    /// The Jacobi schedule whose roots fill [0, 1].
    pub(crate) fn jacobi_unit(family: Jacobi) -> Self {
        Self { update: Update::HeavyBall, kind: Kind::Jacobi(family), unit: 1.0 }
    }

    /// The limit of the Jacobi schedule: `α = 2r/λ_max` and `βₙ = max(0, 1 − (2a + 1)/n)`, for
    /// `a > −½` and `0 < r ≤ 1`.
    pub fn jacobi_asymptotic(a: f64, r: f64, lambda_max: f64) -> Result<Self, Error> {
        let a = require("a", a, a > -0.5, "above -0.5")?;
        let r = require("r", r, r > 0.0 && r <= 1.0, "above 0 and at most 1")?;
        Self::heavy_ball(Kind::Asymptotic { a }, 2.0 * r / positive("lambda_max", lambda_max)?)
    }

    /// Gradient descent whose rates are the inverse roots of [`Self::jacobi`]'s polynomials of degree
    /// 1, 2, 4, …, 32768, the last block repeating (Theorem 4.9). Each block is in Leja order, which
    /// is stable on real matrices. Inside a block the loss may rise.
    pub fn scheduled_descent(family: Jacobi, r: f64, lambda_max: f64) -> Result<Self, Error> {
        Ok(Self {
            kind: Kind::Blocks(Arc::new(Blocks::new(family))),
            ..Self::jacobi(family, r, lambda_max)?
        })
    }

    /// The first `steps` learning rates of [`Self::scheduled_descent`], with each block's roots in
    /// decreasing order, as the paper takes them. They amplify rounding without bound, so they are
    /// for study and make no [`Schedule`].
    pub fn decreasing_descent_rates(
        family: Jacobi,
        r: f64,
        lambda_max: f64,
        steps: usize,
    ) -> Result<Vec<f64>, Error> {
        let unit = Self::jacobi(family, r, lambda_max)?.unit;
        let roots = (0..).flat_map(|block| family.unit_gauss(1 << block).nodes.into_iter().rev());
        Ok(roots.take(steps).map(|root| unit / root).collect())
    }

    /// Chebyshev's method: the best in the worst case for eigenvalues in [low, high], with `low > 0`.
    pub fn chebyshev(low: f64, high: f64) -> Result<Self, Error> {
        let low = ratio(positive("lambda_min", low)?, high)?;
        Self::heavy_ball(Kind::Orthogonal(Weight::Chebyshev { low }), high.recip())
    }

    /// Polyak's constant rates for eigenvalues in [low, high], with `low > 0`. The optimal schedule
    /// of every density that is positive there tends to them.
    pub fn polyak(low: f64, high: f64) -> Result<Self, Error> {
        let root = ratio(positive("lambda_min", low)?, high)?.sqrt();
        Self::constant(
            Update::HeavyBall,
            4.0 / (1.0 + root).powi(2) / high,
            ((1.0 - root) / (1.0 + root)).powi(2),
        )
    }

    /// The best on average for eigenvalues that are uniform on [low, high].
    pub fn uniform(low: f64, high: f64) -> Result<Self, Error> {
        Self::heavy_ball(Kind::Orthogonal(Weight::Uniform { low: ratio(low, high)? }), high.recip())
    }

    /// The best on average for exponentially distributed eigenvalues with this mean.
    pub fn exponential(mean: f64) -> Result<Self, Error> {
        Self::heavy_ball(Kind::Orthogonal(Weight::Exponential), positive("mean", mean)?.recip())
    }

    /// The best on average for the Marchenko–Pastur law that has this mean and ends at `high`.
    ///
    /// Give the matrix's own largest eigenvalue: it can exceed the ensemble's, and the method would
    /// then diverge.
    pub fn marchenko_pastur(mean: f64, high: f64) -> Result<Self, Error> {
        let valid = mean > 0.0 && mean <= positive("lambda_max", high)?;
        // The ends are σ²(1 ∓ √r)² and the mean σ²r, so √(mean/high) = √r/(1 + √r).
        let root = (require("mean", mean, valid, "above 0 and at most lambda_max")? / high).sqrt();
        Self::heavy_ball(
            Kind::Orthogonal(Weight::Semicircle { low: (1.0 - 2.0 * root).powi(2) }),
            high.recip(),
        )
    }

    fn heavy_ball(kind: Kind, unit: f64) -> Result<Self, Error> {
        Self { update: Update::HeavyBall, kind, unit: 1.0 }.scaled(unit)
    }

    /// Any schedule with `α > 0` and `β ≥ 0`. When the table ends it starts again, from rest.
    pub fn from_rates(update: Update, mut rates: Vec<Rates>) -> Result<Self, Error> {
        require("the number of steps", rates.len() as f64, !rates.is_empty(), "at least 1")?;
        rates[0].beta = 0.0;
        let unit = rates[0].alpha;
        for step in &mut rates {
            step.alpha = positive("the learning rate", step.alpha)? / unit;
            require("beta", step.beta, step.beta >= 0.0, "at least 0")?;
        }
        Ok(Self { update, kind: Kind::Table(rates.into()), unit })
    }

    /// Any schedule with `α ≥ 0` and `β ≥ 0`, which ends with its table.
    pub fn finite(update: Update, mut rates: Vec<Rates>) -> Result<Self, Error> {
        for &Rates { alpha, beta } in &rates {
            require("a learning rate", alpha, alpha >= 0.0, "at least 0")?;
            require("a momentum", beta, beta >= 0.0, "at least 0")?;
        }
        let peak = rates.iter().fold(0.0, |peak, step| step.alpha.max(peak));
        let unit = positive("the schedule's largest learning rate", peak)?;
        rates.iter_mut().for_each(|step| step.alpha /= unit);
        Ok(Self { update, kind: Kind::Finite(rates.into()), unit })
    }

    /// The schedule with every learning rate multiplied by `factor`.
    pub fn scaled(&self, factor: f64) -> Result<Self, Error> {
        Ok(Self { unit: positive("the learning rate", self.unit * factor)?, ..self.clone() })
    }

    /// The update rule.
    pub fn update(&self) -> Update {
        self.update
    }

    /// The rates, if they never change.
    pub fn constant_rates(&self) -> Option<Rates> {
        match self.kind {
            Kind::Constant { beta } => Some(Rates { alpha: self.unit, beta }),
            _ => None,
        }
    }

    /// The number of its steps, unless it goes on for ever.
    pub fn end(&self) -> Option<u64> {
        match &self.kind {
            Kind::Finite(table) => Some(table.len() as u64),
            Kind::Training { shape, .. } => shape.steps,
            _ => None,
        }
    }

    /// The largest learning rate with its momentum, for a schedule that was not made to fit a spectrum: one
    /// that is [constant](Self::constant), for [training](Self::training) or [finite](Self::finite).
    pub fn peak_rates(&self) -> Option<Rates> {
        match &self.kind {
            &Kind::Constant { beta } | &Kind::Training { beta, .. } => {
                Some(Rates { alpha: self.unit, beta })
            }
            // The first step starts from rest, so its rates say little.
            Kind::Finite(table) => {
                let later = table.iter().skip(usize::from(table.len() > 1));
                let peak = later
                    .copied()
                    .reduce(|peak, step| if step.alpha > peak.alpha { step } else { peak })?;
                Some(Rates { alpha: peak.alpha * self.unit, ..peak })
            }
            _ => None,
        }
    }

    /// The rates that it keeps for ever once any warm-up is over, if it does.
    pub fn steady_rates(&self) -> Option<Rates> {
        self.peak_rates().filter(|_| self.end().is_none())
    }

    /// If its steady rates diverge at `lambda_max`, the learning rate to stay below.
    pub fn rate_limit(&self, lambda_max: f64) -> Option<f64> {
        let Rates { alpha, beta } = self.steady_rates()?;
        Some(self.update.stability_limit(beta) / lambda_max).filter(|&limit| alpha > limit)
    }

    /// The rates of steps 0, 1, 2, …, without end.
    pub fn rates(&self) -> impl Iterator<Item = Rates> + Send + '_ {
        self.relative_rates().map(|step| Rates { alpha: step.alpha * self.unit, ..step })
    }

    /// The same steps in the form that all rules share.
    pub fn gains(&self) -> impl Iterator<Item = Gains> + Send + '_ {
        self.rates().map(|rates| self.update.gains(rates))
    }

    /// The rates with `α` in units of `self.unit`, so of order 1 whatever the problem's scale.
    pub(crate) fn relative_rates(&self) -> Box<dyn Iterator<Item = Rates> + Send + '_> {
        match &self.kind {
            &Kind::Constant { beta } => {
                let first = Rates { alpha: 1.0, beta: 0.0 };
                Box::new([first].into_iter().chain(std::iter::repeat(Rates { beta, ..first })))
            }
            &Kind::Jacobi(family) => {
                Box::new((0u64..).map(move |n| jacobi_rates(family, n as f64)))
            }
            &Kind::Asymptotic { a } => Box::new((0u64..).map(move |n| Rates {
                alpha: 1.0,
                beta: (1.0 - (2.0 * a + 1.0) / n as f64).max(0.0),
            })),
            Kind::Blocks(blocks) => Box::new(blocks.rates()),
            Kind::Orthogonal(weight) => Box::new(weight.rates()),
            Kind::Table(table) => Box::new(table.iter().copied().cycle()),
            Kind::Finite(table) => {
                Box::new(table.iter().copied().chain(std::iter::repeat(Rates::default())))
            }
            &Kind::Training { shape, beta } => {
                let rates = (0..shape.steps.unwrap_or(u64::MAX))
                    .map(move |step| Rates { alpha: shape.factor(step), beta });
                Box::new(rates.chain(std::iter::repeat(Rates::default())))
            }
        }
    }

    /// The residual polynomial after `steps` steps.
    pub fn residual(&self, steps: u64) -> Residual<'_> {
        Residual { schedule: self, steps }
    }
}

fn jacobi_rates(family @ Jacobi { a, b }: Jacobi, n: f64) -> Rates {
    if n == 0.0 {
        // The general form is 0/0 here for a + b = 0 and a + b = −1.
        return Rates { alpha: family.sum_with(2.0) / (a + 1.0), beta: 0.0 };
    }
    let s = family.sum_with(2.0 * n);
    let shared = (s + 2.0) / ((n + a + 1.0) * family.sum_with(n + 1.0));
    Rates { alpha: (s + 1.0) * shared, beta: n * (n + b) / s * shared }
}
