//! Sample weights and the intercept. Both change a problem into a plain one, and its solution is changed back.
//!
//! With weights `W`, a design becomes `W^½ J`, a kernel `W^½ K W^½`, and a target `W^½ y`. With an intercept, the
//! columns and the targets lose their means first.

use std::rc::Rc;
use std::sync::Arc;

use sr_algos::Problem;
use sr_measure::Form;
use sr_operator::vector::{dot, multiply};
use sr_operator::{Dense, Operator, RowChange, Scaled, Transpose};

use crate::model::KernelBasis;
use crate::{Error, Note, Refusal, Subject};

/// What was done to a user's regression to make its problem.
#[derive(Clone, Debug, Default)]
pub(crate) struct Regression {
    /// The root of each sample's weight.
    pub roots: Option<Vec<f64>>,
    /// What was subtracted from each column of a design.
    pub means: Option<Vec<f64>>,
    /// What was subtracted from each target, if they were centred.
    pub offsets: Option<Vec<f64>>,
    pub lengthscale: Option<f64>,
    /// What a kernel model needs to predict, if that was kept.
    pub kernel: Option<Arc<KernelBasis>>,
}

impl Regression {
    /// The intercept to add to a solution's predictions, for each target.
    pub fn intercepts(&self, solution: &[f64], targets: usize) -> Vec<f64> {
        let intercept = |(target, coefficients): (usize, &[f64])| {
            let offset = self.offsets.as_ref().map_or(0.0, |offsets| offsets[target]);
            offset - self.means.as_ref().map_or(0.0, |means| dot(means, coefficients))
        };
        solution.chunks(solution.len() / targets).enumerate().map(intercept).collect()
    }
}

/// Refuses weights unless there is one for each row, each is from 0 to 1e100, and not all are 0.
pub(crate) fn check_weights(weights: Option<&[f64]>, rows: usize) -> Result<(), Error> {
    let Some(weights) = weights else { return Ok(()) };
    let refusal = match weights.iter().position(|w| !(0.0..=1e100).contains(w)) {
        _ if weights.len() != rows => Refusal::WeightCount { len: weights.len(), rows },
        Some(row) => Refusal::Weight { row: row + 1, value: weights[row] },
        None if weights.iter().all(|&weight| weight == 0.0) => Refusal::ZeroWeights,
        None => return Ok(()),
    };
    Err(refusal.into())
}

/// Subtracts its weighted mean from each target, and returns the means.
pub(crate) fn centre(targets: &mut [Vec<f64>], weights: Option<&[f64]>) -> Result<Vec<f64>, Error> {
    let one = |target: &mut Vec<f64>| {
        let column = Dense::borrowed(target.len(), 1, target)?;
        let mean = RowChange::means(&column, weights).map_err(Error::applying)?[0];
        target.iter_mut().for_each(|value| *value -= mean);
        Ok(mean)
    };
    targets.iter_mut().map(one).collect()
}

/// A matrix with its targets.
type Part<M> = (M, Vec<Vec<f64>>);

impl<'a> Subject<'a> {
    /// The subject of a least-squares regression. The weights must have been checked.
    pub(crate) fn of_design(
        (matrix, mut targets): Part<Box<dyn Transpose + 'a>>,
        held_out: Option<Part<Box<dyn Transpose + 'a>>>,
        weights: Option<&[f64]>,
        intercept: bool,
    ) -> Result<Self, Error> {
        let means = intercept.then(|| RowChange::means(&matrix, weights)).transpose();
        let regression = Regression {
            roots: roots(weights),
            means: means.map_err(Error::applying)?,
            offsets: intercept.then(|| centre(&mut targets, weights)).transpose()?,
            ..Regression::default()
        };
        let change =
            RowChange { means: regression.means.as_deref(), roots: regression.roots.as_deref() };
        let matrix = change.apply(matrix)?;
        let centred = |(matrix, targets)| {
            let map =
                RowChange { roots: None, ..change }.apply(matrix).map_err(Error::in_held_out)?;
            Ok::<_, Error>((map as Box<dyn Operator>, targets))
        };
        let held_out = held_out.map(centred).transpose()?;
        Self::weighted(targets, |y| Problem::design(matrix, y), held_out, regression)
    }

    /// The subject of a Gram matrix or a Hessian. The weights must have been checked, and are added to `regression`.
    pub(crate) fn of_symmetric(
        form: Form,
        (mut matrix, targets): Part<Box<dyn Operator + 'a>>,
        mut held_out: Option<Part<Box<dyn Operator + 'a>>>,
        weights: Option<&[f64]>,
        regression: Regression,
    ) -> Result<Self, Error> {
        let regression = Regression { roots: roots(weights), ..regression };
        if let roots @ Some(_) = regression.roots.as_deref() {
            matrix = Box::new(Scaled::new(matrix, roots, roots)?);
            // A map of the wrong shape is left for the usual refusal.
            if let Some((map, new)) = held_out.take_if(|part| part.0.shape().1 == matrix.shape().1)
            {
                held_out = Some((Box::new(Scaled::new(map, None, roots)?), new));
            }
        }
        let build = |y| match form.loss_is_objective() {
            true => Problem::hessian(matrix, y),
            false => Problem::gram(matrix, y),
        };
        Self::weighted(targets, build, held_out, regression)
    }

    fn weighted(
        mut targets: Vec<Vec<f64>>,
        build: impl FnOnce(Vec<f64>) -> Result<Problem<'a>, sr_algos::Error>,
        held_out: Option<Part<Box<dyn Operator + 'a>>>,
        regression: Regression,
    ) -> Result<Self, Error> {
        if let Some(roots) = &regression.roots {
            targets.iter_mut().for_each(|target| multiply(target, roots));
        }
        let mut subject = Self::new(Problem::with_targets(targets, build)?);
        let notes = &mut subject.description.notes;
        notes.extend(regression.means.is_some().then_some(Note::Intercept));
        notes.extend(regression.roots.is_some().then_some(Note::Weighted));
        subject.regression = Rc::new(regression);
        match held_out {
            Some((map, targets)) => subject.with_held_out(map, targets),
            None => Ok(subject),
        }
    }
}

fn roots(weights: Option<&[f64]>) -> Option<Vec<f64>> {
    weights.map(|weights| weights.iter().map(|weight| weight.sqrt()).collect())
}
