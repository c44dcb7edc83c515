//! Flags that several commands share.

use sr_measure::Goal;

/// The long help of `--method`.
pub const METHODS: &str = "\
NAME or NAME:KEY=VALUE,... Omitted parameters come from the problem.

gd, hb, nag                  alpha (in units of 1/lambda_max) or lr (absolute); beta
jacobi, jacobi-asymptotic    a, b, r
scheduled-gd                 a, b, r
nu-method                    nu: Brakhage's method for inverse problems
chebyshev, polyak, uniform   lambda_min, lambda_max
exponential                  mean
marchenko-pastur             mean, lambda_max
tuned                        steps: designed for this problem, and that step or else the goal
sd, cg, stable-cg            adaptive, with no parameters";

/// How to probe.
#[derive(clap::Args)]
pub struct ProbeArgs {
    /// The most matrix products to probe with [default: 300 to 2500, by the matrix's size]
    #[arg(long, value_name = "M", value_parser = whole::<usize>)]
    pub products: Option<usize>,
    /// Picks the random vector that finds lambda_max
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

pub const GOALS: &str = "Goal (default: --rtol 1e-6, but --goal 1e-3 when analysing a kernel problem, and --error 1e-6 when solving a design or a Hessian)";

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
