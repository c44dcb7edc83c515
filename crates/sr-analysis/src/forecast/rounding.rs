//! What rounding a matrix to single or half precision has done to the results.
//!
//! The errors are taken to be independent, each uniform within half a unit in the last place. So
//! these figures are estimates, not bounds.

use serde::{Deserialize, Serialize};
use sr_algos::Method;
use sr_measure::Survey;
use sr_operator::vector::norm;

use crate::input::subject::Source;
use crate::text::number;
use crate::{Error, Forecast, Subject};

/// The root mean square of an entry's relative error in single precision.
const RELATIVE: f64 = 2.6e-8;
/// The number of columns sampled to estimate the size of the errors.
const SAMPLE: usize = 16;

/// The estimated effect of a matrix's rounding to single or half precision. The results themselves are those
/// of the rounded matrix.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rounding {
    /// How far an eigenvalue may have moved.
    pub eigenvalues: f64,
    /// In an analysis, the most that a forecast loss may have moved, as a share of itself.
    pub loss: Option<f64>,
    /// In a solve, the relative residual that the rounding adds when it is measured with the unrounded matrix.
    pub residual: Option<f64>,
    #[serde(skip)]
    is_half: bool,
}

/// The errors of a rounded matrix.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct EntryErrors {
    /// The typical norm of a column of the error matrix. `entry` is the typical size of one error.
    column: f64,
    entry: f64,
    target: f64,
    #[serde(default)]
    is_half: bool,
}

impl EntryErrors {
    /// `None` unless the subject is a stored matrix in single precision, or a probe of one.
    pub fn of(subject: &Subject) -> Result<Option<Self>, Error> {
        let problem = match &subject.source {
            Source::Matrix(problem) => problem,
            Source::Saved(probe) => return Ok(probe.rounding),
            Source::Spectrum(_) => return Ok(None),
        };
        let (matrix, size) = (problem.operator(), problem.target().len());
        if matrix.precision().entries <= matrix.precision().products || problem.form().is_factored()
        {
            return Ok(None);
        }
        let count = SAMPLE.min(size);
        let (indices, mut columns): (Vec<usize>, _) =
            ((0..count).map(|i| i * size / count).collect(), vec![0.0; count * size]);
        matrix.columns(&indices, &mut columns).map_err(sr_algos::Error::Apply)?;
        indices
            .iter()
            .enumerate()
            .for_each(|(i, index)| columns[i * size + index] -= subject.ridge);
        let coarseness = matrix.precision().entries / f64::from(f32::EPSILON);
        let column = coarseness * RELATIVE * norm(&columns) / (count as f64).sqrt();
        Ok(Some(Self {
            column,
            entry: column / (size as f64).sqrt(),
            target: norm(&problem.targets().concat()),
            is_half: coarseness > 1.0,
        }))
    }

    /// A random symmetric matrix's norm is about twice that of its columns.
    fn rounding(&self) -> Rounding {
        Rounding {
            eigenvalues: 2.0 * self.column,
            loss: None,
            residual: None,
            is_half: self.is_half,
        }
    }

    pub fn after_solving(&self, solution: &[f64]) -> Rounding {
        Rounding {
            residual: Some(self.column * norm(solution) / self.target.max(f64::MIN_POSITIVE)),
            ..self.rounding()
        }
    }

    /// The errors `E` move the loss by about `r·Ec`, for the residual `r` and the iterate `c`, or a
    /// Hessian's objective by `c·Ec/2`. This is three standard deviations of that.
    pub fn after_forecasting(
        &self,
        survey: &Survey,
        methods: &[Method],
        forecasts: &[Forecast],
        preconditioned: bool,
    ) -> Rounding {
        let measure = survey.target().measure();
        let iterate = |method: &Method, step: u64| match method {
            Method::Scheduled(schedule) => {
                let chords = schedule.residual(step).chords(measure.eigenvalues());
                measure
                    .atoms()
                    .zip(chords)
                    .map(|((_, mass), (_, chord))| mass * chord * chord)
                    .sum::<f64>()
                    .sqrt()
            }
            // No adaptive method's iterate is longer than the solution.
            _ => measure
                .atoms()
                .filter(|atom| atom.0 > 0.0)
                .map(|(x, mass)| mass / (x * x))
                .sum::<f64>()
                .sqrt(),
        };
        let shares = methods.iter().zip(forecasts).flat_map(|(method, forecast)| {
            forecast.points.iter().filter_map(move |point| {
                let (loss, iterate) = (point.estimate.loss?.abs(), iterate(method, point.step));
                let other =
                    if survey.form().loss_is_objective() { iterate } else { (2.0 * loss).sqrt() };
                Some(3.0 * self.entry * iterate * other / loss).filter(|share| share.is_finite())
            })
        });
        Rounding { loss: shares.reduce(f64::max).filter(|_| !preconditioned), ..self.rounding() }
    }
}

impl Rounding {
    pub(crate) fn in_words(&self) -> Vec<String> {
        let mut lines = vec![format!(
            "the results are for the matrix in {} precision, which moves an eigenvalue by about {}",
            if self.is_half { "half" } else { "single" },
            number(self.eigenvalues, 1)
        )];
        lines.extend(self.loss.map(|share| {
            format!("and each forecast loss by at most about {} of itself", number(share, 1))
        }));
        lines.extend(self.residual.map(|share| {
            format!(
                "and adds about {} to the relative residual on the exact matrix",
                number(share, 1)
            )
        }));
        lines
    }
}
