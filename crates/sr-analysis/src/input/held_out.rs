//! Data that a model is not trained on: its predictions, and how good they are.

use serde::Serialize;
use sr_algos::Problem;
use sr_operator::Operator;
use sr_operator::vector::fused;

use crate::{Error, Refusal};

/// How good some predictions are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Score {
    /// Half the sum of their squared errors, times any loss scale.
    pub loss: f64,
    /// For classes, the share of the samples that get the right one.
    pub accuracy: Option<f64>,
}

#[derive(Clone)]
enum Classes {
    /// The targets are one-hot, with their 1 in these columns. The largest prediction wins.
    OneHot(Vec<usize>),
    /// The one target takes two values, on either side of this. The nearer wins.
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
    /// One for each of the problem's targets, or none.
    targets: Vec<Vec<f64>>,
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
        targets
            .iter()
            .try_for_each(|target| Problem::check_target(target, rows))
            .map_err(Error::in_held_out)?;
        Ok(Self { map, classes: Classes::of(&targets), targets, offsets, scale: 1.0 })
    }

    /// The same, borrowed.
    pub fn view(&self) -> HeldOut<'_> {
        HeldOut {
            map: Box::new(&*self.map),
            targets: self.targets.clone(),
            offsets: self.offsets.clone(),
            classes: self.classes.clone(),
            scale: self.scale,
        }
    }

    pub fn has_targets(&self) -> bool {
        !self.targets.is_empty()
    }

    /// The targets that `map` is to match.
    pub fn without_offsets(&self) -> Vec<Vec<f64>> {
        let less = |(target, offset): (&Vec<f64>, &f64)| {
            target.iter().map(|value| value - offset).collect()
        };
        self.targets.iter().zip(&self.offsets).map(less).collect()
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
        let square = |((image, target), offset): ((&&[f64], &Vec<f64>), &f64)| {
            fused([], [image, target], |[], [p, y]| ([], [(p + offset - y).powi(2)]))[0]
        };
        let (rows, prediction) =
            (images[0].len(), |row: usize, col: usize| images[col][row] + self.offsets[col]);
        let right = |classes: &Classes, row: usize| match classes {
            Classes::Two(middle) => {
                (prediction(row, 0) > *middle) == (self.targets[0][row] > *middle)
            }
            // Of equal predictions, the first wins.
            Classes::OneHot(class) => {
                (1..images.len()).fold(0, |best, col| {
                    if prediction(row, col) > prediction(row, best) { col } else { best }
                }) == class[row]
            }
        };
        Score {
            loss: 0.5
                * self.scale
                * images.iter().zip(&self.targets).zip(&self.offsets).map(square).sum::<f64>(),
            accuracy: self.classes.as_ref().map(|classes| {
                (0..rows).filter(|&row| right(classes, row)).count() as f64 / rows as f64
            }),
        }
    }
}
