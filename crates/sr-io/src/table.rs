//! Delimited text, as people and spreadsheets save it.

mod ambiguous_header;
mod gaps;
mod header;
mod records;
mod sample;

use std::borrow::Cow;
use std::collections::HashMap;

use sr_operator::{Dense, memory};

use ambiguous_header::{could_be_numbering, likely_zero_header};
use gaps::gaps;
use header::Header;
use records::{Records, SPACES, ambiguous_line};
use sample::{HashLine, Sample};

use crate::Matrix;
use crate::cell::{self, is_missing};
use crate::error::Fault;
use crate::frame::{Column, Frame, Hints, word_cell};
use crate::text::lines;

pub(crate) fn read(text: &str, hints: Hints) -> Result<Frame, Fault> {
    let sample = Sample::best(text)?;
    let header = Header::find(text, &sample, hints);
    if sample.delimiter == b',' && !hints.several_columns {
        check_lone_commas(text, header.as_ref().ok(), hints)?;
    }
    let header = header?;
    let tabs = sample.delimiter == SPACES && text.contains('\t');
    let text = if tabs { Cow::from(text.replace('\t', " ")) } else { text.into() };
    let mut frame = body(&text, &sample, &header)?;
    for line in gaps(&text, &sample, header.line) {
        if frame.gaps.len().is_power_of_two() {
            memory::check("the empty rows", 32.0 * frame.gaps.len() as f64)?;
        }
        frame.gaps.push(line);
    }
    if header.names.is_empty() {
        let first = frame.lines[0];
        frame.likely_header =
            (sample.width == 1).then(|| likely_zero_header(&text, first)).flatten();
        frame.numbered = frame.likely_header.is_some() || could_be_numbering(&sample, first);
    }
    if frame.columns.iter().any(|column| column.marks.has_decimal_comma()) {
        frame.notes.push("read commas as decimal marks".to_owned());
    }
    if header.names.is_empty() && frame.columns.iter().any(|column| column.has_text) {
        frame.notes.push(format!("found no header, so line {} is data", frame.lines[0]));
    }
    without_index_or_margins(frame)
}

/// The lines below `above` that may hold data.
fn lines_below(text: &str, above: usize) -> impl Iterator<Item = (usize, &str)> + Clone {
    lines(text).skip_while(move |(line, _)| *line <= above)
}

/// Refuses lines that all read as two columns of integers and as one of decimals, such as `1,5`.
fn check_lone_commas(text: &str, header: Option<&Header>, hints: Hints) -> Result<(), Fault> {
    let data = lines_below(text, header.map_or(0, |header| header.line));
    let is_comment =
        |line: &str| line.starts_with("# ") || (line.starts_with('#') && !line.contains(','));
    let data = data.filter(|(_, line)| !is_comment(line));
    let is_decimal = |line: &str| {
        is_missing(line)
            || (cell::number(line).is_some() && !line.contains('.') && !line.starts_with(','))
    };
    let settled = header.is_some_and(|header| header.names.len() == 2)
        || !data.clone().all(|(_, line)| is_decimal(line))
        || (hints.length == Some(2) && data.clone().count() == 1);
    match data.take_while(|_| !settled).find(|(_, line)| line.contains(',')) {
        Some((number, line)) => Err(ambiguous_line(
            number,
            line,
            "two columns, or one number with a decimal comma",
            "for two columns add a header line such as a,b, and for one write decimal points",
        )),
        None => Ok(()),
    }
}

/// The distinct cells that are not numbers, each stored once.
#[derive(Default)]
struct Words(HashMap<String, usize>);

impl Words {
    fn cell(&mut self, word: &str) -> Result<f64, Fault> {
        if let Some(&index) = self.0.get(word) {
            return Ok(word_cell(index));
        }
        let index = self.0.len();
        if index.is_power_of_two() {
            memory::check("the text in the table", 256.0 * index as f64)?;
        }
        self.0.insert(word.to_owned(), index);
        Ok(word_cell(index))
    }

    fn into_list(self) -> Vec<String> {
        let mut list = vec![String::new(); self.0.len()];
        self.0.into_iter().for_each(|(word, index)| list[index] = word);
        list
    }
}

fn body(text: &str, sample: &Sample, header: &Header) -> Result<Frame, Fault> {
    let width = sample.width;
    let name = |col| header.names.get(col).cloned().unwrap_or_default();
    let mut columns: Vec<Column> = (0..width)
        .map(|col| Column { number: col + 1, name: name(col), ..Column::default() })
        .collect();
    // A row takes a line, and a byte for each cell.
    let most = lines_below(text, header.line).count().min(text.len() / width + 1);
    memory::check("the table", 8.0 * most as f64 * (width + 2) as f64)?;
    let mut matrix = Dense::zeros(most.max(1), width)?;
    let (mut lines, mut words) = (Vec::new(), Words::default());

    let mut records = Records::new(text, sample.delimiter);
    while records.advance()? {
        let line = records.line;
        if line <= header.line {
            continue;
        }
        match records.is_comment().then(|| sample.classify_hash_line(records.cells())) {
            Some(HashLine::Comment) => continue,
            Some(HashLine::Ambiguous) => {
                let remedy = "quote its first cell if it is data, or else delete the line";
                return Err(ambiguous_line(line, records.raw, "a comment, or data", remedy));
            }
            _ => {}
        }
        let has_commas = if sample.delimiter == b',' {
            records.raw.contains('"')
        } else {
            records.raw.contains(',')
        };
        let row = matrix.entries_mut().chunks_mut(width).nth(lines.len()).unwrap_or_default();
        let (mut cells, mut count) = (records.cells(), 0);
        for ((value, column), cell) in row.iter_mut().zip(&mut columns).zip(&mut cells) {
            count += 1;
            *value = if let Some(number) = cell::number(cell) {
                column.marks.record(line, cell, has_commas);
                number
            } else {
                column.has_text = column.has_text || !is_missing(cell);
                words.cell(cell)?
            };
        }
        if count < width || cells.any(|cell| !cell.is_empty()) {
            return Err(sample.ragged(line, records.raw, records.cells().count()));
        }
        lines.push(line);
    }
    if lines.is_empty() {
        return Err("the table has no rows of data; check that the whole file was saved".into());
    }
    let finite = matrix.check_finite().is_ok();
    let frame = Frame::new(Matrix::Dense(matrix).first_rows(lines.len())?);
    let (words, notes) = (words.into_list(), header.notes.clone());
    Ok(Frame { finite, columns, lines, words, notes, ..frame })
}

/// Drops the unnamed index that pandas and R write, and margins that have neither name nor cells.
pub(crate) fn without_index_or_margins(mut frame: Frame) -> Result<Frame, Fault> {
    let (width, headed) = (frame.width(), !frame.names().is_empty());
    let (mut kept, mut notes) = (Vec::new(), std::mem::take(&mut frame.notes));
    for (col, Column { name, number, .. }) in frame.columns.iter().enumerate() {
        let is_empty = |row| frame.word(frame.row(row)[col]) == Some("");
        if name.is_empty() && width > 1 && (0..frame.rows_in_file).all(is_empty) {
            notes.push(format!("ignored column {number}, which is empty"));
        } else if width > 1
            && ((headed && col == 0 && name.is_empty()) || name.starts_with("Unnamed: 0"))
        {
            notes.push(format!("ignored column {number}, an unnamed index"));
        } else {
            kept.push(col);
        }
    }
    Ok(Frame { notes, ..if kept.len() < width { frame.select(&kept)? } else { frame } })
}
