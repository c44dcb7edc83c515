//! A solution as a regression: its intercept, how well it fits, and its model.

use serde::Serialize;
use sr_algos::{Problem, Stop};
use sr_measure::Form;
use sr_operator::vector::{dot, fused, multiply};

use super::{Solution, Warning};
use crate::text::Worded;
use crate::{Chosen, Error, Model, Subject};

/// What a solution is as a regression.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Fitted {
    /// The ridge, which the loss includes.
    pub ridge: f64,
    /// The kernel's lengthscale, after scaling.
    pub lengthscale: Option<f64>,
    /// How the ridge and the lengthscale were chosen.
    pub chosen: Chosen,
    /// What is added to the predictions of each target, if they were centred. One alone serialises as a number.
    #[serde(serialize_with = "one_or_many")]
    pub intercept: Vec<f64>,
    /// The root mean square error on the training data, with their weights and with no ridge.
    pub rmse: Option<f64>,
    /// The share of the targets' variance that the predictions explain there.
    pub r2: Option<f64>,
}

fn one_or_many<S: serde::Serializer>(values: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    match values {
        [] => serializer.serialize_none(),
        [one] => one.serialize(serializer),
        many => many.serialize(serializer),
    }
}

impl Subject<'_> {
    /// The roots of the weights, if they make a kernel's coefficients differ from the problem's solution.
    pub(crate) fn solution_factors(&self) -> Option<&[f64]> {
        self.regression.roots.as_deref().filter(|_| !self.description.form.is_factored())
    }

    /// Adds what depends on the regression behind the problem: predictions, errors of the fit, intercepts and the
    /// model.
    pub(super) fn interpret(&self, solution: &mut Solution) -> Result<(), Error> {
        let (regression, targets) = (&self.regression, self.description.targets);
        solution.fitted = Fitted {
            ridge: self.ridge,
            lengthscale: regression.lengthscale,
            chosen: self.chosen,
            ..Fitted::default()
        };
        let Some(problem) = self.problem().filter(|_| solution.stop != Stop::Diverged) else {
            return Ok(());
        };
        if let Some(held_out) = &self.held_out {
            (solution.predictions, solution.held_out) = held_out.predict(&solution.solution)?;
        }
        if problem.form().loss_is_objective() {
            return Ok(());
        }
        let (misfit, spread) = (self.squared_misfit(problem, solution)?, Spread::of(self, problem));
        solution.fitted.rmse = Some((misfit / (spread.weight * targets as f64)).sqrt());
        solution.fitted.r2 = (spread.square > 0.0).then(|| 1.0 - misfit / spread.square);
        if let Some((held_out, score)) = self.held_out.as_ref().zip(solution.held_out) {
            let factor = score.loss / held_out.loss_of_constants(&spread.means);
            let warning = Worded(Warning::WorseThanMean { factor }, self.description.interface);
            solution.warning = (factor > 1.01).then_some(warning).or(solution.warning);
        }
        self.solution_factors().inspect(|roots| multiply(&mut solution.solution, roots));
        let intercepts = regression.intercepts(&solution.solution, targets);
        if regression.offsets.is_some() {
            solution.fitted.intercept.clone_from(&intercepts);
        }
        if !self.is_model || regression.kernel.is_some() {
            let model = Model::new(regression.kernel.clone(), &solution.solution, intercepts);
            solution.model = model.ok();
        }
        Ok(())
    }

    /// `‖Jw − y‖²` or `‖Kc − y‖²`, with no ridge in the matrix.
    fn squared_misfit(&self, problem: &Problem, solution: &Solution) -> Result<f64, Error> {
        let (x, ridge) = (&solution.solution, self.ridge);
        let targets = problem.targets();
        if problem.form() == Form::Design {
            let penalty = if ridge > 0.0 { ridge * dot(x, x) } else { 0.0 };
            return Ok((2.0 * solution.last.loss / self.loss_scale() - penalty).max(0.0));
        } else if ridge == 0.0 {
            return Ok(targets.iter().map(|y| dot(y, y) * solution.last.residual.powi(2)).sum());
        }
        let mut images = vec![0.0; x.len()];
        problem.operator().apply(x, &mut images).map_err(sr_algos::Error::Apply)?;
        let targets = targets.concat();
        Ok(fused([], [&images, x, &targets], |[], [image, c, y]| {
            ([], [(image - ridge * c - y).powi(2)])
        })[0])
    }
}

/// How the targets of a problem lie about their means.
struct Spread {
    /// The samples' total weight.
    weight: f64,
    means: Vec<f64>,
    /// The weighted sum of the targets' squared distances from their means.
    square: f64,
}

impl Spread {
    fn of(subject: &Subject, problem: &Problem) -> Self {
        let rows = problem.shape().0;
        let roots = subject.regression.roots.as_deref();
        let weight = roots.map_or(rows as f64, |roots| dot(roots, roots));
        let mut spread = Self { weight, means: Vec::new(), square: 0.0 };
        for target in problem.targets().iter().map(|target| &target[..rows]) {
            // With no weights, the target stands in for the roots and is ignored, which saves a vector of ones.
            let (factors, is_weighted) = (roots.unwrap_or(target), roots.is_some());
            let root = move |factor: f64| if is_weighted { factor } else { 1.0 };
            let mean =
                fused([], [target, factors], move |[], [y, x]| ([], [root(x) * y]))[0] / weight;
            let [square] = fused([], [target, factors], move |[], [y, x]| {
                ([], [(y - mean * root(x)).powi(2)])
            });
            // For a constant target, this sum is only the rounding error of its mean.
            spread.square += if square > 1e-28 * dot(target, target) { square } else { 0.0 };
            spread.means.push(mean);
        }
        spread
    }
}
