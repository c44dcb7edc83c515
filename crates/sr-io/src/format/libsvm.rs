//! LIBSVM: on each line a label, then `index:value` for each feature that is not zero.

use sr_operator::{Dense, Entry, memory};

use crate::error::Fault;
use crate::frame::Frame;
use crate::text::{lines, occurrences, quoted, real, whole};
use crate::{Cause, MAX_SIDE, Matrix};

/// The lines that hold a sample, without their comments.
fn samples(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = lines(text).map(|(number, line)| (number, line.split('#').next().unwrap_or(line)));
    lines.filter(|(_, line)| !line.is_empty())
}

/// Whether the first sample with features has this form. Two pairs on one of the next lines also
/// count, so that a title or a damaged line gets this format's message.
pub(super) fn recognises(text: &str) -> bool {
    let is_number = |word: &str| word.parse::<f64>().is_ok();
    let is_pair = |word: &str| {
        word.split_once(':').is_some_and(|(index, value)| {
            (index == "qid" || index.parse::<i64>().is_ok()) && is_number(value)
        })
    };
    let has_pairs = |line: &str, count: usize| {
        let mut words = line.split_whitespace().peekable();
        words.next_if(|label| label.split(',').all(is_number));
        words.take(count).filter(|word| is_pair(word)).count() == count
    };
    let mut lines = samples(text).map(|(_, line)| line).skip_while(|line| is_number(line.trim()));
    lines.next().is_some_and(|line| has_pairs(line, 1))
        || lines.take(3).any(|line| has_pairs(line, 2))
}

/// Indices start at `base` if it is known, else at 0 if that index occurs, else at 1.
pub(super) fn read(text: &str, base: Option<u32>) -> Result<Frame, Fault> {
    let pairs = occurrences(text, b':');
    let bytes = size_of::<Entry>() * pairs + 16 * occurrences(text, b'\n');
    memory::check("the matrix", bytes as f64)?;
    let (mut entries, mut labels, mut lines) = (Vec::with_capacity(pairs), Vec::new(), Vec::new());
    for (number, line) in samples(text) {
        let label = sample(line, lines.len() as u32, base.unwrap_or(0), &mut entries);
        labels.extend(label.map_err(|cause| Fault::at(number, cause))?);
        lines.push(number);
        if !labels.is_empty() && labels.len() != lines.len() {
            return Err(Fault::at(
                number,
                "some lines have a label and some do not; begin each with one".to_owned(),
            ));
        }
    }
    let indices = || entries.iter().map(|entry| entry.1);
    let base = base.unwrap_or(indices().min().unwrap_or(1).min(1));
    let cols = indices().max().map_or(1, |last| (last - base) as usize + 1);
    entries.iter_mut().for_each(|entry| entry.1 -= base);

    let rows = lines.len();
    let labels = if labels.is_empty() { None } else { Some(Dense::new(rows, 1, labels)?) };
    let notes = Vec::from_iter((base == 0).then(|| "indices start at 0".to_owned()));
    let frame = Frame::new(Matrix::Sparse { rows, cols, entries });
    Ok(Frame { lines, labels, index_base: Some(base), notes, ..frame })
}

/// Adds the features of a line to `entries`, and returns its label.
fn sample(line: &str, row: u32, base: u32, entries: &mut Vec<Entry>) -> Result<Option<f64>, Cause> {
    let mut words = line.split_whitespace().peekable();
    let label = words.next_if(|word| !word.contains(':')).map(|word| {
        real(word).map_err(|cause| format!("a LIBSVM line begins with one label, but {cause}"))
    });
    let (label, start) = (label.transpose()?, entries.len());
    for word in words.filter(|word| !word.starts_with("qid:")) {
        let (index, value) = word.split_once(':').ok_or_else(|| {
            format!("{} is not a LIBSVM feature; write index:value, with no spaces", quoted(word))
        })?;
        let index = whole(index)?;
        if index > MAX_SIDE {
            return Err(format!("the index {index} needs as many columns, but the limit is {MAX_SIDE}; number the features consecutively").into());
        } else if index < base.into() {
            return Err(format!("the index {index} occurs here, but those of the training data start at {base}; number both files alike").into());
        }
        entries.push((row, index as u32, real(value)?));
    }
    let features = &mut entries[start..];
    features.sort_unstable_by_key(|entry| entry.1);
    match features.windows(2).find(|pair| pair[0].1 == pair[1].1) {
        Some(pair) => Err(format!("the index {} occurs twice; keep one", pair[0].1).into()),
        None => Ok(label),
    }
}
