//! Delimited text, as people and spreadsheets save it.

mod header;
mod records;
mod sample;
mod verdict;

use sr_operator::{Dense, Operator};

use header::Header;
use records::Records;
use sample::Sample;

use crate::blocks::{Block, Blocks};
use crate::cell::{DecimalMarks, Words};
use crate::error::Fault;
use crate::frame::{Column, Frame, Heading, Hints, NO_ROWS};
use crate::{Delimiter, Matrix};

pub(crate) fn read(mut blocks: Blocks, hints: Hints) -> Result<Frame, Fault> {
    let sample = Sample::new(&blocks.head, hints)?;
    let Header { names, line, doubt, notes } = Header::find(&sample, hints)?;
    let (width, all) = (sample.width, hints.rows == usize::MAX);
    let mut table = Rows { marks: vec![DecimalMarks::default(); width], ..Rows::default() };
    // The first row may yet turn out to be the header.
    let wanted = hints.rows.saturating_add(usize::from(doubt.is_some()));
    while table.lines.len() < wanted || hints.counts_rows {
        let left = wanted - table.lines.len();
        let parts =
            blocks.parse(all || left == 0, |block| Rows::new(block, &sample, line, left, hints))?;
        if parts.is_empty() {
            break;
        }
        parts.into_iter().try_for_each(|part| part.map(|part| table.append(part)))?;
        blocks.check_memory(
            8 * (table.lines.len() * (width + 1) + table.gaps.len()) + table.words.bytes(),
            all,
        )?;
    }

    let Rows { cells, lines, words, marks, mut gaps, count, last_line, parities } = table;
    if lines.is_empty() {
        return Err(NO_ROWS.into());
    }
    let mut matrix = Dense::zeros(lines.len(), width)?;
    let mut rest = matrix.entries_mut();
    for part in cells {
        rest.split_off_mut(..part.len()).unwrap_or_default().copy_from_slice(&part);
    }
    if lines.len() < wanted && ends_with_totals(&matrix) {
        let rows = lines.len() - 1;
        return Err(Fault::at(
            last_line,
            format!("this row holds the totals of the others; delete it, or pass --rows {rows}"),
        ));
    }
    // In a column that is double-spaced, only the lines that could hold a row count as empty rows.
    let header_line = (!names.is_empty()).then_some(line);
    let holds_rows =
        |parity| parities[parity] || header_line.is_some_and(|line| line % 2 == parity);
    gaps.retain(|gap| width > 1 || holds_rows(gap % 2));
    let names = names.into_iter().chain(std::iter::repeat(String::new()));
    let column = |((marks, name), number)| Column { number, name, marks, ..Column::default() };
    Ok(Frame {
        finite: matrix.check_finite().is_ok(),
        columns: marks.into_iter().zip(names).zip(1..).map(column).collect(),
        heading: Some(Heading { delimiter: sample.delimiter, line: header_line, doubt }),
        rows_in_file: count,
        words: words.into_list(),
        lines,
        last_line,
        gaps,
        notes,
        ..Frame::new(Matrix::Dense(matrix))
    })
}

/// Whether the last row is a label followed by the sums of the columns, to the few digits that a spreadsheet shows.
fn ends_with_totals(matrix: &Dense) -> bool {
    let (rows, cols) = matrix.shape();
    let last = matrix.row(rows - 1);
    let sum = |col: usize| {
        (0..rows - 1).map(|row| matrix.row(row)[col]).filter(|x| !x.is_nan()).sum::<f64>()
    };
    let totals = (1..cols).filter(|&col| last[col].abs() > 0.0);
    rows > 3
        && last[0].is_nan()
        && totals.clone().count() > 1
        && totals.into_iter().all(|col| (sum(col) / last[col] - 1.0).abs() < 1e-3)
}

/// The rows of one block, or of several.
#[derive(Default)]
struct Rows {
    /// The cells of each block. They are put end to end once their number is known.
    cells: Vec<Vec<f64>>,
    lines: Vec<usize>,
    words: Words,
    marks: Vec<DecimalMarks>,
    gaps: Vec<usize>,
    /// The number of rows, and the line of the last. Rows that were only counted are included.
    count: usize,
    last_line: usize,
    /// Whether some row is on an even line, and on an odd one.
    parities: [bool; 2],
}

impl Rows {
    /// Keeps the first `wanted` rows of the block that lie below the line `top`.
    fn new(
        block: &Block,
        sample: &Sample,
        top: usize,
        wanted: usize,
        hints: Hints,
    ) -> Result<Self, Fault> {
        let &Sample { delimiter, width, .. } = sample;
        let (mut rows, mut values) = (Self::default(), Vec::new());
        rows.marks.resize(width, DecimalMarks::default());
        let text = Records::prepare(block, delimiter);
        let mut records = Records::new(&text, block.line, delimiter);
        while (rows.count < wanted || hints.counts_rows) && records.advance()? {
            let (line, raw) = (records.line, records.raw);
            if line <= top || sample.is_comment(line, raw, records.cells())? {
                continue;
            }
            (rows.count, rows.last_line, rows.parities[line % 2]) = (rows.count + 1, line, true);
            if rows.count > wanted {
                continue;
            }
            let has_commas = raw.contains(if delimiter == Delimiter::COMMA { '"' } else { ',' });
            let mut cells = records.cells();
            values.extend(rows.marks.iter_mut().zip(&mut cells).map(|(marks, cell)| {
                let number = marks.read(cell, line, hints.dialect.decimal, has_commas);
                number.unwrap_or_else(|| rows.words.cell(cell))
            }));
            if values.len() < rows.count * width || cells.any(|cell| !cell.is_empty()) {
                return Err(sample.ragged(line, raw, records.cells().count()));
            }
            rows.lines.push(line);
        }
        let is_gap = |&(line, raw): &(usize, &str)| line > top && sample.is_empty_row(raw);
        let gaps = (block.line..).zip(text.lines()).filter(is_gap).map(|(line, _)| line);
        values.shrink_to_fit();
        Ok(Self { cells: vec![values], gaps: gaps.collect(), ..rows })
    }

    fn append(&mut self, mut next: Self) {
        self.words.absorb(next.words, next.cells.iter_mut().flatten());
        self.cells.append(&mut next.cells);
        self.lines.append(&mut next.lines);
        self.gaps.append(&mut next.gaps);
        self.marks.iter_mut().zip(next.marks).for_each(|(marks, next)| marks.append(next));
        self.count += next.count;
        self.last_line = self.last_line.max(next.last_line);
        self.parities = [0, 1].map(|parity| self.parities[parity] || next.parities[parity]);
    }
}
