//! Data that a model is not trained on: its predictions, and how good they are.

use serde::Serialize;
use sr_algos::Problem;
use sr_operator::vector::fused;
use sr_operator::{Operator, Scaled};

use crate::model::winner;
use crate::{Error, Refusal};

/// How good some predictions are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Score {
    /// Half the sum of their squared errors, times any loss scale.
    pub loss: f64,
    /// For classes, the share of the samples that get the right one.
    pub accuracy: Option<f64>,
    /// The root mean square of the errors.
    pub rmse: Option<f64>,
    /// The share of the targets' variance that they explain, over all targets together.
    pub r2: Option<f64>,
}

#[derive(Clone)]
enum Classes {
    /// The targets are one-hot, with their 1 in these columns. The largest prediction wins.
    OneHot(Vec<usize>),
    /// The one target takes two values, and this is their midpoint. A prediction picks the nearer value.
    Two(f64),
}

impl Classes {
    fn of(targets: &[Vec<f64>]) -> Option<Self> {
        if let [target] = targets {
            let other = *target.iter().find(|&&value| value != target[0])?;
            let two =
                target.len() > 2 && target.iter().all(|value| [target[0], other].contains(value));
            return two.then(|| Self::Two(target[0].midpoint(other)));
        }
        let class = |row: usize| {
            let mut marked = (0..targets.len()).filter(|&col| targets[col][row] != 0.0);
            marked.next().filter(|&col| targets[col][row] == 1.0 && marked.next().is_none())
        };
        (0..targets.first()?.len()).map(class).collect::<Option<_>>().map(Self::OneHot)
    }
}

pub(crate) struct HeldOut<'a> {
    /// Takes a solution to its predictions, less the offsets.
    pub map: Box<dyn Operator + 'a>,
    /// One for each of the problem's targets, or none. Each has only the rows that are scored.
    targets: Vec<Vec<f64>>,
    /// The indices of the rows that are scored.
    rows: Vec<usize>,
    /// The sum of the targets' squared distances from their means.
    spread: f64,
    /// What was subtracted from each of the problem's targets.
    offsets: Vec<f64>,
    classes: Option<Classes>,
    /// The factor on the loss.
    pub scale: f64,
}

impl<'a> HeldOut<'a> {
    pub fn new(
        problem: &Problem,
        map: Box<dyn Operator + 'a>,
        targets: Vec<Vec<f64>>,
        offsets: Vec<f64>,
    ) -> Result<Self, Error> {
        let ((rows, cols), unknowns) = (map.shape(), problem.operator().shape().1);
        let mismatch = |what: &'static str, found: usize, wanted: usize| {
            Err(Refusal::HeldOutShape { what, found, wanted }.into())
        };
        if cols != unknowns {
            return mismatch("columns", cols, unknowns);
        } else if !targets.is_empty() && targets.len() != offsets.len() {
            return mismatch("targets", targets.len(), offsets.len());
        }
        for target in &targets {
            let filled: Vec<f64> =
                target.iter().map(|&y| if y.is_nan() { 0.0 } else { y }).collect();
            Problem::check_target(&filled, rows).map_err(Error::in_held_out)?;
        }
        let rows: Vec<usize> =
            (0..rows).filter(|&row| targets.iter().all(|target| !target[row].is_nan())).collect();
        let scored = |target: &Vec<f64>| rows.iter().map(|&row| target[row]).collect();
        let targets: Vec<Vec<f64>> =
            targets.iter().filter(|_| !rows.is_empty()).map(scored).collect();
        let spread = |target: &Vec<f64>| {
            let shift = target.iter().map(|y| y - target[0]).sum::<f64>() / target.len() as f64;
            target.iter().map(|y| (y - target[0] - shift).powi(2)).sum::<f64>()
        };
        let (classes, spread) = (Classes::of(&targets), targets.iter().map(spread).sum());
        Ok(Self { map, classes, targets, rows, spread, offsets, scale: 1.0 })
    }

    /// A copy that borrows the map.
    pub fn view(&self) -> HeldOut<'_> {
        HeldOut {
            map: Box::new(&*self.map),
            targets: self.targets.clone(),
            rows: self.rows.clone(),
            spread: self.spread,
            offsets: self.offsets.clone(),
            classes: self.classes.clone(),
            scale: self.scale,
        }
    }

    pub fn has_targets(&self) -> bool {
        !self.targets.is_empty()
    }

    /// The number of rows that have their targets.
    pub fn scored_rows(&self) -> usize {
        self.rows.len()
    }

    /// A vector with these values in the rows that are scored, and 0 in the others.
    fn spread_out(&self, values: impl Iterator<Item = f64>) -> Vec<f64> {
        let mut vector = vec![0.0; self.map.shape().0];
        self.rows.iter().zip(values).for_each(|(&row, value)| vector[row] = value);
        vector
    }

    /// `map` with zeros in the rows that are not scored.
    pub fn scored_map(&self) -> Result<Scaled<&dyn Operator>, Error> {
        Ok(Scaled::new(&*self.map as _, Some(&self.spread_out(std::iter::repeat(1.0))), None)?)
    }

    /// The targets less their offsets, which the images under `map` should match. Unscored rows hold 0.
    pub fn without_offsets(&self) -> Vec<Vec<f64>> {
        let less = |(target, offset): (&Vec<f64>, &f64)| {
            self.spread_out(target.iter().map(|value| value - offset))
        };
        self.targets.iter().zip(&self.offsets).map(less).collect()
    }

    /// The loss if the image under `map` were `constants[k]` in every row of target `k`.
    pub fn loss_of_constants(&self, constants: &[f64]) -> f64 {
        let images: Vec<Vec<f64>> =
            constants.iter().map(|&x| vec![x; self.map.shape().0]).collect();
        self.score(&images.iter().map(Vec::as_slice).collect::<Vec<_>>()).loss
    }

    /// Each target's predictions, end to end, and their score if there are targets.
    pub fn predict(&self, solution: &[f64]) -> Result<(Vec<f64>, Option<Score>), Error> {
        let rows = self.map.shape().0;
        let mut images = vec![0.0; rows * self.offsets.len()];
        self.map.apply(solution, &mut images).map_err(sr_algos::Error::Apply)?;
        let score =
            self.has_targets().then(|| self.score(&images.chunks(rows).collect::<Vec<_>>()));
        for (column, offset) in images.chunks_mut(rows).zip(&self.offsets) {
            column.iter_mut().for_each(|image| *image += offset);
        }
        Ok((images, score))
    }

    /// Scores the images of each target's solution under `map`.
    pub fn score(&self, images: &[&[f64]]) -> Score {
        let (scored, slices): (Vec<Vec<f64>>, Vec<&[f64]>);
        let mut images = images;
        if self.rows.len() < images[0].len() {
            scored = images
                .iter()
                .map(|image| self.rows.iter().map(|&row| image[row]).collect())
                .collect();
            slices = scored.iter().map(Vec::as_slice).collect();
            images = &slices;
        }
        let square = |((image, target), offset): ((&&[f64], &Vec<f64>), &f64)| {
            fused([], [image, target], |[], [p, y]| ([], [(p + offset - y).powi(2)]))[0]
        };
        let (rows, prediction) =
            (images[0].len(), |row: usize, col: usize| images[col][row] + self.offsets[col]);
        let right = |classes: &Classes, row: usize| match classes {
            Classes::Two(middle) => {
                (prediction(row, 0) > *middle) == (self.targets[0][row] > *middle)
            }
            Classes::OneHot(class) => {
                winner(images.len(), |col| prediction(row, col)) == class[row]
            }
        };
        let square: f64 = images.iter().zip(&self.targets).zip(&self.offsets).map(square).sum();
        Score {
            loss: 0.5 * self.scale * square,
            rmse: Some((square / (rows * images.len()) as f64).sqrt()),
            r2: (self.spread > 0.0).then(|| 1.0 - square / self.spread),
            accuracy: self.classes.as_ref().map(|classes| {
                (0..rows).filter(|&row| right(classes, row)).count() as f64 / rows as f64
            }),
        }
    }
}
