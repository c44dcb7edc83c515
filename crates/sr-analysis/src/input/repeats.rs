//! Exact copies of a sample. They would suggest that there is no noise, so each group of copies counts as one sample.

use std::cmp::Ordering;

use rayon::prelude::*;
use sr_algos::Freedom;
use sr_operator::{Dense, Operator};

use crate::{Error, Samples};

/// If the typical set of features occurs this often, the features are discrete, and copies are real observations.
const DISCRETE: usize = 5;

/// The rows of positive weight, as (row, weight), in groups that each count as one sample. The groups are sorted by
/// features and targets, so nothing that is chosen from them depends on the order of the rows.
pub(crate) struct Repeats(Vec<Vec<(usize, f64)>>);

impl Repeats {
    pub fn find(Samples { features, targets, weights }: &Samples) -> Self {
        let weighed = |row: usize| (row, weights.as_ref().map_or(1.0, |weights| weights[row]));
        let mut rows: Vec<_> = (0..features.shape().0).map(weighed).filter(|x| x.1 > 0.0).collect();
        let by_features = |x: &(usize, f64), y: &(usize, f64)| {
            features.row(x.0).partial_cmp(features.row(y.0)).unwrap_or(Ordering::Equal)
        };
        let order = |x: &(usize, f64), y: &(usize, f64)| {
            let of = |row: usize| targets.iter().map(move |target| target[row]);
            by_features(x, y).then_with(|| of(x.0).partial_cmp(of(y.0)).unwrap_or(Ordering::Equal))
        };
        rows.par_sort_by(order);
        let counts: Vec<usize> =
            rows.chunk_by(|x, y| by_features(x, y).is_eq()).map(<[_]>::len).collect();
        let is_discrete =
            2 * counts.iter().filter(|&&count| count >= DISCRETE).count() > counts.len();
        Self(rows.chunk_by(|x, y| !is_discrete && order(x, y).is_eq()).map(<[_]>::to_vec).collect())
    }

    /// The groups, for a problem of this many rows.
    pub fn freedom(&self, rows: usize) -> Freedom {
        let mut places = vec![(0, 0.0); rows];
        for (index, group) in self.0.iter().enumerate() {
            let total = weight(group);
            group.iter().for_each(|&(row, own)| places[row] = (index, (own / total).sqrt()));
        }
        Freedom { rows: places, groups: self.0.len(), mean: None, hidden: 0 }
    }

    /// At most `most` evenly spaced groups, each as one sample with their total weight.
    pub fn merged(&self, samples: &Samples, most: usize) -> Result<Samples, Error> {
        let (count, all) = (self.0.len().min(most), self.0.len());
        let groups: Vec<&[(usize, f64)]> =
            (0..count).map(|i| &self.0[i * all / count][..]).collect();
        let feature = |group: usize, col: usize| samples.features.row(groups[group][0].0)[col];
        let picked = |target: &Vec<f64>| groups.iter().map(|group| target[group[0].0]).collect();
        let weights: Vec<f64> = groups.iter().map(|group| weight(group)).collect();
        Ok(Samples {
            features: Dense::from_fn(count, samples.features.shape().1, feature)?,
            targets: samples.targets.iter().map(picked).collect(),
            weights: weights.iter().any(|&weight| weight != 1.0).then_some(weights),
        })
    }
}

fn weight(group: &[(usize, f64)]) -> f64 {
    group.iter().map(|member| member.1).sum()
}
