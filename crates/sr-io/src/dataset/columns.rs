//! Finds the columns that a user names.

use std::collections::HashMap;

use super::Selection;
use crate::Error;
use crate::frame::Frame;
use crate::text::{folded, listed, quoted, without_hash};

/// The columns that are not features.
pub(super) struct Roles {
    /// In the order in which they were given.
    pub target_columns: Vec<usize>,
    pub weight_column: Option<usize>,
    /// Those and the ignored ones, in order.
    pub skipped: Vec<usize>,
}

pub(super) fn choose(frame: &Frame, selection: &Selection) -> Result<Roles, Error> {
    let needed = |key: &String, flag: &str| {
        find(frame, key, flag)?.ok_or_else(|| {
            frame.error(format!("{flag} {key} is an unnamed index or an empty column; choose another, or name it in the header"))
        })
    };
    let targets = selection.target_columns.iter().map(|key| needed(key, "--target-column"));
    let targets = targets.collect::<Result<Vec<_>, _>>()?;
    let weights = selection.weight_column.as_ref().map(|key| needed(key, "--weight-column"));
    let weights = weights.transpose()?;
    let mut skipped = targets.clone();
    skipped.extend(weights);
    for key in &selection.ignore_columns {
        skipped.extend(find(frame, key, "--ignore-column")?);
    }
    skipped.sort_unstable();
    if let Some(pair) =
        skipped.windows(2).find(|pair| pair[0] == pair[1] && targets.contains(&pair[0]))
    {
        let title = frame.title(pair[0]);
        return Err(
            frame.error(format!("{title} is named twice, once by --target-column; name it once"))
        );
    }
    skipped.dedup();
    if skipped.len() == frame.width() {
        let columns = describe(frame);
        return Err(frame.error(format!(
            "--target-column and --ignore-column leave no column for the features; {columns}"
        )));
    }
    Ok(Roles { target_columns: targets, weight_column: weights, skipped })
}

/// `None` is a column of the file that the reader has dropped already.
fn find(frame: &Frame, key: &str, flag: &str) -> Result<Option<usize>, Error> {
    let last = frame.width() - 1;
    match (&Names::new(&frame.names()).find(key.trim())[..], key.trim().parse::<usize>()) {
        (&[col], _) => Ok(Some(col)),
        (&[first, second, ..], _) => {
            let (first, second) = (frame.title(first), frame.title(second));
            Err(frame.error(format!("{flag} fits both {first} and {second}; give its number")))
        }
        (_, Ok(number)) if (1..=frame.column(last).number).contains(&number) => {
            if frame.columns.is_empty() {
                return Ok(Some(number - 1));
            }
            Ok(frame.columns.iter().position(|column| column.number == number))
        }
        _ if key.trim().eq_ignore_ascii_case("last") => Ok(Some(last)),
        _ => Err(frame.error(format!(
            "{flag} {} is not a name, a number from 1, or \"last\"; {}",
            quoted(key),
            describe(frame)
        ))),
    }
}

/// Finds columns by name.
pub(super) struct Names<'a> {
    names: &'a [String],
    by_folded: HashMap<String, Vec<usize>>,
}

impl<'a> Names<'a> {
    pub fn new(names: &'a [String]) -> Self {
        let mut by_folded: HashMap<_, Vec<_>> = HashMap::new();
        for (col, name) in names.iter().enumerate() {
            by_folded.entry(folded(without_hash(name))).or_default().push(col);
        }
        Self { names, by_folded }
    }

    /// The columns called `name`, or failing that, called so but for letter case or a leading `#`.
    pub fn find(&self, name: &str) -> Vec<usize> {
        let alike = self.by_folded.get(&folded(without_hash(name))).cloned().unwrap_or_default();
        let exact: Vec<usize> =
            alike.iter().copied().filter(|&col| self.names[col] == name).collect();
        if exact.is_empty() { alike } else { exact }
    }
}

/// The one place in `names` of each `wanted` name, or else the first that has none or several. Letter case
/// and a leading `#` count only where they tell two names apart.
pub fn match_columns<'a>(
    names: &[String],
    wanted: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<usize>, &'a String> {
    let (mut taken, names) = (vec![false; names.len()], Names::new(names));
    let find = |name: &'a String| match names.find(name)[..] {
        [col] if !std::mem::replace(&mut taken[col], true) => Ok(col),
        _ => Err(name),
    };
    wanted.into_iter().map(find).collect()
}

pub(super) fn describe(frame: &Frame) -> String {
    match &frame.names()[..] {
        [] => format!(
            "the columns have no names, and run from 1 to {}",
            frame.column(frame.width() - 1).number
        ),
        names => format!("the columns are {}", listed(names)),
    }
}
