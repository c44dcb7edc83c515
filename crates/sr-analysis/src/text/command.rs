//! The command that runs a recommendation.

use sr_algos::Sampling;
use sr_measure::Goal;

use crate::{Name, Recommendation, Request};

/// The parts of an `sr solve` command line that only the front end knows.
#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    /// The program, the subcommand and the flags that take no value.
    pub start: String,
    /// The flags that name the problem, with the values of those that were given.
    pub flags: Vec<(&'static str, Option<String>)>,
    /// Whether a ridge was named. The line has its number, however it was chosen.
    pub has_ridge: bool,
    /// Whether a lengthscale was named. The line has its number too.
    pub has_lengthscale: bool,
    /// The limit on memory, in bytes.
    pub memory: Option<f64>,
}

impl CommandLine {
    /// The line that runs `best` to `goal` at this ridge and lengthscale, quoted for a POSIX shell. There is none if a
    /// value cannot be quoted.
    pub(crate) fn solving(
        &self,
        request: &Request,
        best: &Recommendation,
        goal: Goal,
        (ridge, lengthscale): (f64, Option<f64>),
    ) -> Option<String> {
        let (goal, share) = match (request.noise, goal) {
            (Some(noise), _) => ("--noise", noise),
            (_, Goal::Loss(share)) => ("--goal", share),
            (_, Goal::Residual(share) | Goal::Error(share)) => ("--rtol", share),
        };
        let flags = [
            ("--precondition", request.precondition.map(|kind| kind.to_string())),
            ("--batch", best.batch.map(|size| size.to_string())),
            (
                "--sampling",
                best.batch
                    .filter(|_| request.sampling != Sampling::default())
                    .map(|_| request.sampling.key().into()),
            ),
            (
                if best.method.name() == Name::Own { "--schedule" } else { "--method" },
                Some(best.method.to_string()),
            ),
            // A run on batches takes the steps that were forecast, since it reaches a goal only on average.
            (goal, (!best.goes_on && best.batch.is_none()).then(|| format!("{share:e}"))),
            ("--steps", best.step_limit.filter(|_| !best.goes_on).map(|steps| steps.to_string())),
            ("--products", request.products.map(|products| products.to_string())),
            ("--seed", (request.seed != 0).then(|| request.seed.to_string())),
        ];
        self.line(ridge, lengthscale, &flags)
    }

    /// The line that solves the problem to the end, by the default method.
    pub(crate) fn converging(&self, ridge: f64, lengthscale: Option<f64>) -> Option<String> {
        self.line(ridge, lengthscale, &[])
    }

    fn line(
        &self,
        ridge: f64,
        lengthscale: Option<f64>,
        last: &[(&'static str, Option<String>)],
    ) -> Option<String> {
        let numbers = [
            (
                "--lengthscale",
                lengthscale.filter(|_| self.has_lengthscale).map(|length| format!("{length:?}")),
            ),
            ("--ridge", self.has_ridge.then(|| format!("{ridge:?}"))),
            ("--memory", self.memory.map(|bytes| format!("{}MB", bytes / 1e6))),
        ];
        let mut line = self.start.clone();
        for (flag, value) in self.flags.iter().chain(&numbers).chain(last) {
            let Some(value) = value else { continue };
            // Specs have commas and equals signs, which are safe but which shlex would quote.
            let is_plain = !value.is_empty()
                && value.chars().all(|c| c.is_ascii_alphanumeric() || "=,:.+-".contains(c));
            let joint = if value.starts_with('-') { '=' } else { ' ' };
            let value = if is_plain { value.into() } else { shlex::try_quote(value).ok()? };
            line += &format!(" {flag}{joint}{value}");
        }
        Some(line)
    }
}
