//! One-hot encoding, for the cells of a file and for labels that are already in memory.

use std::collections::HashMap;
use std::hash::Hash;

use unicode_normalization::UnicodeNormalization;

/// A class, or a value in a column of text.
#[derive(Clone, Copy, Debug)]
pub enum Label<'a> {
    /// A whole number, which may have more digits than a real one holds.
    Whole(i64),
    /// Any number. NaN is missing, and is no level.
    Real(f64),
    /// Text.
    Text(&'a str),
}

impl Label<'_> {
    /// Two labels with one name are the same level.
    pub fn name(self) -> String {
        // Adding zero turns -0 into 0, and NFC stores each accent in one way.
        match self {
            Self::Whole(value) => value.to_string(),
            Self::Real(value) => (value + 0.0).to_string(),
            Self::Text(text) => text.nfc().collect(),
        }
    }
}

/// The distinct labels of the training data: numbers by their value, and then text in Unicode's order.
///
/// ```
/// use sr_io::{Label, Levels};
///
/// let levels = Levels::new(["dog", "cat", "dog"].map(Label::Text));
/// assert_eq!(levels.names(), ["cat", "dog"]);
/// assert_eq!(levels.one_hot(["dog"], Label::Text), Ok(vec![vec![0.0], vec![1.0]]));
/// assert_eq!(levels.one_hot(["dog", "hen"], Label::Text), Err(1));
/// ```
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Levels(Vec<String>);

impl Levels {
    /// The most levels that are worth a column each.
    pub const MAX: usize = 1000;

    /// The levels that occur among `labels`.
    pub fn new<'a>(labels: impl IntoIterator<Item = Label<'a>>) -> Self {
        let keyed = labels.into_iter().filter_map(|label| match label {
            Label::Whole(value) => Some((value as f64, label.name())),
            Label::Real(value) => (!value.is_nan()).then(|| (value + 0.0, label.name())),
            Label::Text(_) => Some((f64::INFINITY, label.name())),
        });
        let mut keyed: Vec<_> = keyed.collect();
        keyed.sort_unstable_by(|x, y| x.0.total_cmp(&y.0).then_with(|| x.1.cmp(&y.1)));
        keyed.dedup();
        Self(keyed.into_iter().map(|(_, name)| name).collect())
    }

    /// The name of each level, in order.
    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// The place of each cell's level, if it has one. Equal cells are looked up once.
    pub(crate) fn places<'a, C: Copy + Eq + Hash>(
        &self,
        cells: impl IntoIterator<Item = C>,
        label: impl Fn(C) -> Label<'a>,
    ) -> Vec<Option<usize>> {
        let places: HashMap<&String, usize> = self.0.iter().zip(0..).collect();
        let mut seen = HashMap::new();
        let find = |cell| places.get(&label(cell).name()).copied();
        cells.into_iter().map(|cell| *seen.entry(cell).or_insert_with(|| find(cell))).collect()
    }

    /// A 0/1 column for each level, with a row for each cell, or else the first row that is at no level.
    pub fn one_hot<'a, C: Copy + Eq + Hash>(
        &self,
        cells: impl IntoIterator<Item = C>,
        label: impl Fn(C) -> Label<'a>,
    ) -> Result<Vec<Vec<f64>>, usize> {
        let places = self.places(cells, label);
        let mut columns = vec![vec![0.0; places.len()]; self.0.len()];
        for (row, place) in places.into_iter().enumerate() {
            columns[place.ok_or(row)?][row] = 1.0;
        }
        Ok(columns)
    }
}
