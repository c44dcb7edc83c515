//! Finds the empty rows of a table. They may stand for missing values, or only space it out.

use super::records::SPACES;
use super::sample::Sample;
use crate::text::lines;

/// The lines below `header` that have the table's width and nothing in any cell. In one column those
/// are the blank lines, or every other one if the text is double-spaced from its header on.
pub(super) fn gaps(text: &str, sample: &Sample, header: usize) -> impl Iterator<Item = usize> {
    let &Sample { delimiter, width, .. } = sample;
    let filled = lines(text).filter(|(line, raw)| *line >= header && !raw.starts_with('#'));
    let mut parities = filled.map(|(line, _)| line % 2);
    let spaced = parities.next().filter(|&first| width == 1 && parities.all(|next| next == first));
    let is_gap = move |&(line, raw): &(usize, &str)| {
        let mut cells = raw.split(char::from(delimiter));
        if width == 1 {
            spaced.is_none_or(|parity| line % 2 == parity)
                && cells.all(|cell| cell.trim().is_empty())
        } else {
            delimiter != SPACES
                && cells.clone().all(|cell| matches!(cell.trim(), "" | "\"\""))
                && cells.count() >= width
        }
    };
    (1..).zip(text.lines()).skip(header).filter(is_gap).map(|(line, _)| line)
}
