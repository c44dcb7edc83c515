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
    while (table.lines.len() < wanted || hints.counts_rows) && table.fault.is_none() {
        let left = wanted - table.lines.len();
        let parts =
            blocks.parse(all || left == 0, |block| Rows::new(block, &sample, line, left, hints))?;
        if parts.is_empty() {
            break;
        }
        parts.into_iter().for_each(|part| table.append(part));
        blocks.check_memory(
            8 * (table.lines.len() * (width + 1) + table.gaps.len()) + table.words.bytes(),
            all,
        )?;
    }

    let Rows {
        cells,
        mut lines,
        words,
        marks,
        mut gaps,
        mut count,
        last_line,
        parities,
        mut fault,
    } = table;
    // A faulty line does no harm if enough rows come before it, unless those below must be counted.
    if let Some(fault) = fault.take_if(|_| all || hints.counts_rows || lines.is_empty()) {
        return Err(fault);
    } else if lines.is_empty() {
        return Err(NO_ROWS.into());
    }
    let mut matrix = Dense::zeros(lines.len(), width)?;
    let mut rest = matrix.entries_mut();
    for part in cells {
        rest.split_off_mut(..part.len()).unwrap_or_default().copy_from_slice(&part);
    }
    let (finite, has_totals) = (matrix.check_finite().is_ok(), ends_with_totals(&matrix));
    if let Some(line) = lines.pop_if(|_| has_totals) {
        let totals = Fault::at(
            line,
            "this row holds the totals of the others; delete it, or leave it out with --rows",
        );
        if all {
            return Err(totals);
        }
        (fault, count) = (Some(totals), count - usize::from(!hints.counts_rows));
    }
    let matrix = Matrix::Dense(matrix).first_rows(lines.len())?;
    // In a column that is double-spaced, only the lines that could hold a row count as empty rows.
    let header_line = (!names.is_empty()).then_some(line);
    let holds_rows =
        |parity| parities[parity] || header_line.is_some_and(|line| line % 2 == parity);
    gaps.retain(|gap| width > 1 || holds_rows(gap % 2));
    let names = names.into_iter().chain(std::iter::repeat(String::new()));
    let column = |((marks, name), number)| Column { number, name, marks, ..Column::default() };
    Ok(Frame {
        finite,
        unread: fault.map(|fault| (fault.line, fault.cause.to_string())),
        columns: marks.into_iter().zip(names).zip(1..).map(column).collect(),
        heading: Some(Heading { delimiter: sample.delimiter, line: header_line, doubt }),
        rows_in_file: count,
        words: words.into_list(),
        lines,
        last_line,
        gaps,
        notes,
        ..Frame::new(matrix)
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
    /// What is wrong with the line at which reading stopped.
    fault: Option<Fault>,
}

impl Rows {
    /// Keeps the first `wanted` rows of the block that lie below the line `top`.
    fn new(block: &Block, sample: &Sample, top: usize, wanted: usize, hints: Hints) -> Self {
        let (mut rows, mut values) = (Self::default(), Vec::new());
        rows.marks.resize(sample.width, DecimalMarks::default());
        let text = Records::prepare(block, sample.delimiter);
        let records = Records::new(&text, block.line, sample.delimiter);
        let fault = rows.read(records, &mut values, sample, (top, wanted), hints).err();
        let is_gap = |&(line, raw): &(usize, &str)| line > top && sample.is_empty_row(raw);
        let gaps = (block.line..).zip(text.lines()).filter(is_gap).map(|(line, _)| line);
        values.truncate(rows.lines.len() * sample.width);
        values.shrink_to_fit();
        Self { cells: vec![values], gaps: gaps.collect(), fault, ..rows }
    }

    fn read(
        &mut self,
        mut records: Records,
        values: &mut Vec<f64>,
        sample: &Sample,
        (top, wanted): (usize, usize),
        hints: Hints,
    ) -> Result<(), Fault> {
        let &Sample { delimiter, width, .. } = sample;
        while (self.count < wanted || hints.counts_rows) && records.advance()? {
            let (line, raw) = (records.line, records.raw);
            if line <= top || sample.is_comment(line, raw, records.cells())? {
                continue;
            }
            (self.count, self.last_line, self.parities[line % 2]) = (self.count + 1, line, true);
            if self.count > wanted {
                continue;
            }
            let has_commas = raw.contains(if delimiter == Delimiter::COMMA { '"' } else { ',' });
            let mut cells = records.cells();
            values.extend(self.marks.iter_mut().zip(&mut cells).map(|(marks, cell)| {
                let number = marks.read(cell, line, hints.dialect.decimal, has_commas);
                number.unwrap_or_else(|| self.words.cell(cell))
            }));
            if values.len() < self.count * width || cells.any(|cell| !cell.is_empty()) {
                return Err(sample.ragged(line, raw, records.cells().count()));
            }
            self.lines.push(line);
        }
        Ok(())
    }

    fn append(&mut self, mut next: Self) {
        if self.fault.is_some() {
            return;
        }
        self.fault = next.fault;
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
