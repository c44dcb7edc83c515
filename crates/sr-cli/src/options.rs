//! Flags that several commands share.

use std::path::Path;

use sr_algos::{Batch, Sampling};
use sr_analysis::{OwnSchedule, Spec};
use sr_measure::Goal;

/// The long help of `--method`.
pub const METHODS: &str = "\
NAME or NAME:KEY=VALUE,... Omitted parameters come from the problem.

sgd                          lr, momentum, nesterov (0 or 1), warmup, decay (none, cosine or linear), steps:
                             PyTorch's SGD under that scheduler
gd, hb, nag                  alpha (in units of 1/lambda_max) or lr (absolute); beta
jacobi, jacobi-asymptotic    a, b, r
scheduled-gd                 a, b, r
nu-method                    nu: Brakhage's method for inverse problems
chebyshev, polyak, uniform   lambda_min, lambda_max
exponential                  mean
marchenko-pastur             mean, lambda_max
tuned                        steps: designed for this problem, and that step or else the goal
sd, cg, stable-cg            adaptive, with no parameters";

/// The long help of `--schedule`.
pub const SCHEDULE: &str = "\
Your own rates: a table with a row for each step, as `sr schedule --csv` writes it

It has the column learning_rate, and may have step and momentum. The rule is heavy ball, unless a
column sgd (PyTorch's rule) or nesterov is all 1.";

pub fn read_schedule(path: &Path) -> anyhow::Result<Spec> {
    Ok(OwnSchedule::from_columns(path.display().to_string(), &sr_io::read_columns(path)?)?.into())
}

/// The mini-batches of a run or of a schedule.
#[derive(clap::Args)]
pub struct BatchArgs {
    /// Use this many samples in each step
    #[arg(long, value_name = "B", value_parser = whole::<usize>)]
    batch: Option<usize>,
    /// shuffle (each epoch) or independent [default: shuffle]
    #[arg(long, value_name = "HOW", requires = "batch")]
    sampling: Option<Sampling>,
}

impl BatchArgs {
    pub fn get(&self) -> Option<Batch> {
        self.batch.map(|size| Batch { size, sampling: self.sampling.unwrap_or_default() })
    }
}

/// How to probe.
#[derive(clap::Args)]
pub struct ProbeArgs {
    /// The most matrix products to probe with [default: 300 to 2500, by the matrix's size]
    #[arg(long, value_name = "M", value_parser = whole::<usize>)]
    pub products: Option<usize>,
    /// Picks the random vector that finds lambda_max, and the batches of a run
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

pub const GOALS: &str = "Goal (default: --rtol 1e-6, but --goal 1e-3 when analysing a kernel problem, and --error 1e-6 when solving a design or a Hessian; with --batch, about 1% above the least loss)";

/// When a run is done.
#[derive(clap::Args)]
#[group(multiple = false)]
#[command(next_help_heading = GOALS)]
pub struct GoalArgs {
    /// The loss falls to F times its initial value (not for --hessian)
    #[arg(long, value_name = "F", conflicts_with = "hessian", value_parser = share, allow_negative_numbers = true)]
    goal: Option<f64>,
    /// The relative residual falls to T
    #[arg(long, value_name = "T", value_parser = share, allow_negative_numbers = true)]
    rtol: Option<f64>,
    /// The misfit falls to the noise level, E times the target's norm
    #[arg(long, value_name = "E", value_parser = share, allow_negative_numbers = true)]
    pub noise: Option<f64>,
}

impl GoalArgs {
    pub fn get(&self) -> Option<Goal> {
        self.goal.map(Goal::Loss).or(self.rtol.map(Goal::Residual))
    }
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("give a number from 0 to 1, such as 1e-6")
}

/// A whole number, which may be written like `1e5`.
pub fn whole<T: TryFrom<u64>>(text: &str) -> Result<T, &'static str> {
    let value =
        text.trim().parse::<f64>().ok().filter(|x| x.fract() == 0.0 && (0.0..=9e15).contains(x));
    value
        .and_then(|x| T::try_from(x as u64).ok())
        .ok_or("give a whole number from 0 to 9e15, such as 1000 or 1e5")
}
