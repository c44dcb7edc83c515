//! A fitted model: all that prediction needs.

mod stored;

use std::sync::Arc;

use sr_io::Schema;
use sr_operator::{Dense, Operator};

use crate::input::scaling::Scaler;
use crate::{Entries, Error, KernelName, Refusal};

/// The kernel of a model, with the training samples after scaling.
#[derive(Debug)]
pub(crate) struct KernelBasis {
    pub name: KernelName,
    pub lengthscale: Option<f64>,
    pub scaler: Scaler,
    pub samples: Dense,
}

/// Predicts the targets of new rows. It can be saved, and holds no reference to its problem.
///
/// ```
/// use sr_analysis::{KernelOptions, Model, SolveRequest, Subject};
/// use sr_analysis::operator::Dense;
///
/// let subject = Subject::from_samples(Dense::new(3, 1, vec![0.0, 1.0, 2.0])?, vec![0.0, 1.0, 4.0], KernelOptions::default())?;
/// let model = subject.solve(&SolveRequest::default())?.model.unwrap();
///
/// let mut file = std::io::Cursor::new(Vec::new());
/// model.write(&mut file)?;
/// let predictions = Model::read(file)?.predict(Dense::new(1, 1, vec![2.0])?)?;
/// assert!((predictions[0] - 4.0).abs() < 1e-5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    /// With none, the model is linear.
    kernel: Option<Arc<KernelBasis>>,
    /// One row for each target.
    coefficients: Arc<Dense>,
    intercepts: Vec<f64>,
    columns: Schema,
}

impl Model {
    pub(crate) fn new(
        kernel: Option<Arc<KernelBasis>>,
        solution: &[f64],
        intercepts: Vec<f64>,
    ) -> Result<Self, Error> {
        let (targets, unknowns) = (intercepts.len(), solution.len() / intercepts.len());
        let features = kernel.as_ref().map_or(unknowns, |kernel| kernel.samples.shape().1);
        Ok(Self {
            kernel,
            coefficients: Arc::new(Dense::new(targets, unknowns, solution.to_vec())?),
            intercepts,
            columns: Schema::of_numbers(features, targets, None),
        })
    }

    /// The numbers of its features and of its targets, after any one-hot encoding.
    pub fn shape(&self) -> (usize, usize) {
        let (targets, unknowns) = self.coefficients.shape();
        (self.kernel.as_ref().map_or(unknowns, |kernel| kernel.samples.shape().1), targets)
    }

    /// Whether it is a kernel model, and not a linear one.
    pub fn has_kernel(&self) -> bool {
        self.kernel.is_some()
    }

    /// How the columns of a table become its features: see [`sr_io::features_from`].
    pub fn columns(&self) -> &Schema {
        &self.columns
    }

    /// The same model, which remembers the columns of the table that it was trained on.
    pub fn with_columns(self, columns: Schema) -> Result<Self, Error> {
        match columns.shape() == Some(self.shape()) {
            true => Ok(Self { columns, ..self }),
            false => {
                Err(Refusal::DamagedModel("its columns do not match its numbers".into()).into())
            }
        }
    }

    /// The predictions for rows of unscaled features: one vector for each target, end to end.
    pub fn predict<'a>(&self, rows: impl Entries<'a>) -> Result<Vec<f64>, Error> {
        let check = |new: usize| match self.shape().0 {
            old if old == new => Ok(()),
            old => Err(sr_operator::Error::Features { new, old }),
        };
        let map: Box<dyn Operator + 'a> = match self.kernel.as_deref() {
            Some(KernelBasis { name, lengthscale, scaler, samples }) => {
                let mut rows = rows.dense()?;
                check(rows.shape().1)?;
                scaler.apply(&mut rows);
                Box::new(name.with(lengthscale.unwrap_or(1.0)).between(&rows, samples)?)
            }
            None => rows.rectangular().and_then(|rows| check(rows.shape().1).map(|()| rows))?,
        };
        let rows = map.shape().0;
        let mut predictions = vec![0.0; rows * self.intercepts.len()];
        map.apply(self.coefficients.entries(), &mut predictions).map_err(Error::applying)?;
        for (column, intercept) in predictions.chunks_mut(rows).zip(&self.intercepts) {
            column.iter_mut().for_each(|prediction| *prediction += intercept);
        }
        Ok(predictions)
    }

    /// For each row of such `predictions`, the index of the class with the largest one. In a tie, the first wins.
    pub fn winners(&self, predictions: &[f64]) -> Vec<usize> {
        let (targets, rows) = (self.intercepts.len(), predictions.len() / self.intercepts.len());
        (0..rows).map(|row| winner(targets, |class| predictions[class * rows + row])).collect()
    }
}

/// The first of `count` classes with the largest `prediction`.
pub(crate) fn winner(count: usize, prediction: impl Fn(usize) -> f64) -> usize {
    (1..count)
        .fold(0, |best, class| if prediction(class) > prediction(best) { class } else { best })
}
