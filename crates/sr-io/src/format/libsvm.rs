//! LIBSVM: on each line a label, then `index:value` for each feature that is not zero.

use sr_operator::{Dense, Entry};

use crate::blocks::{Block, Blocks};
use crate::error::Fault;
use crate::frame::{Frame, Hints};
use crate::text::{quoted, real, whole};
use crate::{Cause, MAX_SIDE, Matrix};

/// The lines that hold a sample, without their comments.
fn samples(block: &Block) -> impl Iterator<Item = (usize, &str)> {
    let lines =
        block.lines().map(|(number, line)| (number, line.split('#').next().unwrap_or(line)));
    lines.filter(|(_, line)| !line.is_empty())
}

/// Whether the first sample with features has this form. Two pairs on one of the next lines also
/// count, so that a title or a damaged line gets this format's message.
pub(super) fn recognises(head: &Block) -> bool {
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
    let mut lines = samples(head).map(|(_, line)| line).skip_while(|line| is_number(line.trim()));
    lines.next().is_some_and(|line| has_pairs(line, 1))
        || lines.take(3).any(|line| has_pairs(line, 2))
}

/// The first index, if a comment above the samples states it as scikit-learn does.
fn stated_base(head: &Block) -> Option<u32> {
    let mut comments = head.lines().take_while(|(_, line)| line.starts_with('#'));
    comments.find_map(|(_, line)| {
        let line = line.to_lowercase();
        (0..)
            .zip(["indices are zero-based", "indices are one-based"])
            .find_map(|(base, words)| line.contains(words).then_some(base))
    })
}

/// The samples of one block, or of several.
#[derive(Default)]
struct Samples {
    entries: Vec<Entry>,
    labels: Vec<Option<f64>>,
    lines: Vec<usize>,
    /// The number of samples, whether an index is 0, and the largest one. Samples that are not kept are included.
    count: usize,
    has_zero: bool,
    last_index: u32,
}

impl Samples {
    /// Keeps the first `wanted` samples of a block.
    fn new(block: &Block, wanted: usize, base: u32) -> Result<Self, Fault> {
        let mut part = Self::default();
        for (number, line) in samples(block) {
            let start = part.entries.len();
            let label = sample(line, part.count as u32, base, &mut part.entries);
            for &(_, index, _) in &part.entries[start..] {
                (part.has_zero, part.last_index) =
                    (part.has_zero || index == 0, part.last_index.max(index));
            }
            if part.count < wanted {
                part.labels.push(label.map_err(|cause| Fault::at(number, cause))?);
                part.lines.push(number);
            } else {
                part.entries.truncate(start);
            }
            part.count += 1;
        }
        Ok(part)
    }

    fn append(&mut self, mut next: Self) {
        let above = self.lines.len() as u32;
        self.entries
            .extend(next.entries.iter().map(|&(row, col, value)| (above + row, col, value)));
        self.labels.append(&mut next.labels);
        self.lines.append(&mut next.lines);
        self.count += next.count;
        self.has_zero |= next.has_zero;
        self.last_index = self.last_index.max(next.last_index);
    }
}

/// Indices start where the file says, else where the training data's do, else at 0 if that index occurs, else at 1.
/// The rows that are not kept are scanned too, so that the columns do not depend on how many are.
pub(super) fn read(mut blocks: Blocks, hints: Hints) -> Result<Frame, Fault> {
    let base = stated_base(&blocks.head).or(hints.index_base);
    let (mut all, whole) = (Samples::default(), hints.rows == usize::MAX);
    loop {
        let left = hints.rows - all.lines.len();
        let parts = blocks
            .parse(whole || left == 0, |block| Samples::new(block, left, base.unwrap_or(0)))?;
        if parts.is_empty() {
            break;
        }
        parts.into_iter().try_for_each(|part| part.map(|part| all.append(part)))?;
        blocks
            .check_memory(size_of::<Entry>() * all.entries.len() + 24 * all.lines.len(), whole)?;
    }
    let Samples { mut entries, labels, lines, count, has_zero, last_index } = all;
    if let Some(row) = labels.iter().position(|label| label.is_some() != labels[0].is_some()) {
        return Err(Fault::at(
            lines[row],
            "some lines have a label and some do not; begin each with one",
        ));
    }
    let base = base.unwrap_or(u32::from(!has_zero));
    entries.iter_mut().for_each(|entry| entry.1 -= base);

    let (rows, cols) = (lines.len(), last_index.saturating_sub(base) as usize + 1);
    let labels: Option<Vec<f64>> = labels.into_iter().collect();
    let labels = labels.map(|labels| Dense::new(rows, 1, labels)).transpose()?;
    let notes = vec![format!("read LIBSVM, with indices from {base}")];
    let frame = Frame::new(Matrix::Sparse { rows, cols, entries });
    Ok(Frame { rows_in_file: count, lines, labels, index_base: Some(base), notes, ..frame })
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
            return Err(format!("the index {index} occurs here, but this file's comment or the training data make indices start at {base}; number them alike").into());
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
