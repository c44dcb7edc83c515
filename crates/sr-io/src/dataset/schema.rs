//! What is remembered of the training data's columns.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Levels;

/// How a file's columns become features and targets, so that new data can be read alike.
///
/// Saved models store it, so every model that was ever saved must still parse as one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schema {
    pub(super) width: usize,
    /// Empty without a header.
    pub(super) names: Vec<String>,
    /// Whether the file had an unnamed index, which is not among these columns.
    pub(super) indexed: bool,
    pub(super) target_columns: Vec<usize>,
    /// The columns of the targets and the weights, and the ignored ones, in order.
    pub(super) skipped: Vec<usize>,
    /// The levels of each text column, by its place among the columns that are not skipped.
    pub(super) levels: BTreeMap<usize, Levels>,
    /// The number of target columns before any classes are encoded.
    pub(super) target_width: usize,
    pub(super) target_names: Vec<String>,
    pub(super) classes: Option<Levels>,
    pub(super) index_base: Option<u32>,
    /// Whether the file had labels and something else was the target.
    pub(super) labels_unused: bool,
    /// The user's words for a missing value, if any were given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) missing: Option<Vec<String>>,
    /// Whether rows that lack a feature are passed over, and not refused.
    pub drop_missing: bool,
}

impl Schema {
    /// That of unnamed columns of numbers, with this many targets or with these classes.
    pub fn of_numbers(features: usize, targets: usize, classes: Option<Levels>) -> Self {
        let target_width = if classes.is_some() { 1 } else { targets };
        Self { width: features, target_width, classes, ..Self::default() }
    }

    /// The name or the class label of each target column. Empty if they are unnamed.
    pub fn target_names(&self) -> &[String] {
        self.classes.as_ref().map_or(&self.target_names, Levels::names)
    }

    /// Whether the targets are a 0/1 column for each class.
    pub fn has_classes(&self) -> bool {
        self.classes.is_some()
    }

    /// The names for a file of predictions. A header of bare numbers would be read back as data, so they get a word.
    pub fn header(&self) -> Vec<String> {
        let noun = if self.has_classes() { "class" } else { "target" };
        let name = |name: &String| match name.parse::<f64>() {
            Ok(_) => format!("{noun} {name}"),
            Err(_) => name.clone(),
        };
        self.target_names().iter().map(name).collect()
    }

    /// The numbers of features and of targets once they are encoded, or `None` if no data could have given this schema.
    pub fn shape(&self) -> Option<(usize, usize)> {
        let Self { width, names, target_columns, skipped, levels, target_width, .. } = self;
        let used = width.checked_sub(skipped.len())?;
        let mut targets = target_columns.clone();
        targets.sort_unstable();
        let is_sound = [0, *width].contains(&names.len())
            && [skipped, &targets].iter().all(|cols| cols.is_sorted_by(|x, y| x < y))
            && skipped.last().is_none_or(|last| last < width)
            && targets.iter().all(|col| skipped.binary_search(col).is_ok())
            && [0, *target_width].contains(&self.target_names.len())
            && self.index_base <= Some(1)
            && levels.iter().all(|(&place, labels)| place < used && !labels.names().is_empty());
        let further = levels.values().map(|labels| labels.names().len().saturating_sub(1)).sum();
        let targets = self.classes.as_ref().map_or(*target_width, |labels| labels.names().len());
        is_sound.then_some((used.checked_add(further)?, targets))
    }
}
