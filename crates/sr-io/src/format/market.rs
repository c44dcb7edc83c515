//! Matrix Market. Memory follows the entries that are present, never the count that is claimed.

use std::collections::HashSet;
use std::ops::Range;

use sr_operator::{Dense, Entry};

use crate::blocks::{Block, Blocks};
use crate::error::Fault;
use crate::frame::Frame;
use crate::matrix::check_side;
use crate::text::{quoted, real, whole};
use crate::{Cause, Matrix};

const BANNER: &str = "%%MatrixMarket matrix coordinate real general";

#[derive(Clone, Copy)]
struct Banner {
    /// A `vector` has one size and one index where a `matrix` has two.
    vector: bool,
    coordinate: bool,
    pattern: bool,
    /// What an entry is multiplied by to give its mirror image, if only one of them is stored.
    mirror: Option<f64>,
}

/// Whether the text is meant as Matrix Market, even if its banner is broken or misplaced: its
/// entries would pass for a table.
pub(super) fn recognises(head: &Block) -> bool {
    let comment = |line: &str| line.starts_with('%') && !line.contains([',', ';', '\t']);
    let banner = |line: &str| {
        let start = line.trim_start_matches(['%', ' ']).get(..12);
        line.starts_with("%%")
            || start.is_some_and(|word| word.eq_ignore_ascii_case("matrixmarket"))
    };
    head.lines().take(1).any(|(_, line)| comment(line))
        || head.lines().take(10).any(|(_, line)| banner(line))
}

/// The refusal of a file that is a line of sizes, and then as many entries as that line promises.
pub(super) fn lacks_banner(blocks: &Blocks) -> Option<Fault> {
    let mut lines = blocks.head.lines();
    let (number, first) = lines.next()?;
    let sizes =
        first.split_whitespace().map(|word| word.parse().ok()).collect::<Option<Vec<u64>>>()?;
    let fits = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().collect();
        let is_index =
            |axis: usize| words[axis].parse().is_ok_and(|index| (1..=sizes[axis]).contains(&index));
        match sizes.len() {
            3 => matches!(words.len(), 2 | 3) && is_index(0) && is_index(1),
            _ => words.len() == 1,
        }
    };
    let (claimed, kind) = match sizes[..] {
        [_, _, count] => (count, "coordinate"),
        [rows, cols] => (rows.saturating_mul(cols), "array"),
        _ => return None,
    };
    let count = lines.clone().count() as u64;
    let is_complete =
        if blocks.is_short() { count == claimed && count > 1 } else { count < claimed };
    (is_complete && lines.all(|(_, line)| fits(line))).then(|| {
        let remedy = format!(
            "begin the file with a banner such as \"{}\", or pass --delimiter space for a table",
            BANNER.replace("coordinate", kind)
        );
        Fault::ambiguous(
            number,
            first,
            "a row of a table, or the sizes of a Matrix Market file with no banner",
            &remedy,
        )
    })
}

/// Reads the whole file, since its entries come in any order, and keeps those in the first `rows` rows.
pub(super) fn read(mut blocks: Blocks, rows: usize) -> Result<Frame, Fault> {
    let at = |line: usize| move |cause: Cause| Fault::at(line, cause);
    let (mut body, top) = {
        let mut lines = blocks.head.lines();
        let (first, line) = lines.next().unwrap_or_default();
        let banner = banner(line).map_err(at(first))?;
        let (top, line) = lines.find(|(_, line)| !line.starts_with('%')).ok_or_else(|| {
            at(first)("no line of sizes follows the banner; the file is cut short".into())
        })?;
        (Body::new(banner, line, rows).map_err(at(top))?, top)
    };
    let (layout, mut last) = (body.layout, top);
    let parse = |block: &Block| {
        let lines = block.lines().filter(|(number, line)| *number > top && !line.starts_with('%'));
        let entry = |(number, line)| Ok((number, layout.entry(line).map_err(at(number))?));
        lines.map(entry).collect::<Result<Vec<_>, Fault>>()
    };
    loop {
        let parts = blocks.parse(true, parse)?;
        if parts.is_empty() {
            let matrix = body.finish().map_err(at(last))?;
            return Ok(Frame { rows_in_file: layout.rows, ..Frame::new(matrix) });
        }
        for part in parts {
            for (number, entry) in part? {
                body.add(entry).map_err(at(number))?;
                last = number;
            }
        }
        blocks.check_memory(
            size_of::<Entry>() * body.entries.len() + 8 * body.values.len(),
            rows >= layout.rows,
        )?;
    }
}

fn banner(line: &str) -> Result<Banner, Cause> {
    let lower = line.trim_start_matches('%').to_lowercase();
    let words: Vec<&str> = lower.split_whitespace().collect();
    let ["matrixmarket", object, format, field, ref symmetry @ ..] = words[..] else {
        return Err(format!("{} is no Matrix Market banner; begin the file with one such as \"{BANNER}\", or for a table leave out its comments with --skip-rows", quoted(line)).into());
    };
    let choose = |word: &str, options: &[&str]| {
        let position = options.iter().position(|option| *option == word);
        position.ok_or_else(|| {
            format!("the banner says {}, but only {} can be read", quoted(word), options.join(", "))
        })
    };
    let symmetry = choose(
        symmetry.first().unwrap_or(&"general"),
        &["general", "symmetric", "hermitian", "skew-symmetric"],
    )?;
    let banner = Banner {
        vector: choose(object, &["matrix", "vector"])? == 1,
        coordinate: choose(format, &["coordinate", "array"])? == 0,
        pattern: choose(field, &["pattern", "real", "double", "integer", "unsigned-integer"])? == 0,
        mirror: [None, Some(1.0), Some(1.0), Some(-1.0)][symmetry],
    };
    if banner.pattern && !banner.coordinate {
        return Err("an array has values, so it cannot be a pattern; correct the banner".into());
    }
    Ok(banner)
}

/// Exactly `count` words, before any comment.
fn words<'a>(line: &'a str, count: usize, meaning: &str) -> Result<[&'a str; 3], Cause> {
    let (mut words, mut found) = ([""; 3], 0);
    for word in line.split_ascii_whitespace().take_while(|word| !word.starts_with('%')) {
        words[found.min(2)] = word;
        found += 1;
    }
    if found == count {
        Ok(words)
    } else {
        Err(format!(
            "expected {count} numbers ({meaning}) between spaces, but found {}",
            quoted(line)
        )
        .into())
    }
}

/// What the first two lines say of the others.
#[derive(Clone, Copy)]
struct Layout {
    banner: Banner,
    rows: usize,
    cols: usize,
}

impl Layout {
    /// The entry on a line. That of an array has only its value.
    fn entry(self, line: &str) -> Result<Entry, Cause> {
        let Banner { vector, coordinate, pattern, mirror } = self.banner;
        if !coordinate {
            return Ok((0, 0, real(words(line, 1, "a value")?[0])?));
        }
        let axes = if vector { 1 } else { 2 };
        let meaning = if pattern { "the indices" } else { "the indices and a value" };
        let words = words(line, axes + usize::from(!pattern), meaning)?;
        let index = |name: &str, word: &str, size: usize| match whole(word)? {
            index if (1..=size as u64).contains(&index) => Ok(index as u32 - 1),
            index => {
                Err(Cause::from(format!("{name} {index} is invalid; indices run from 1 to {size}")))
            }
        };
        let row = index("row", words[0], self.rows)?;
        let col = if vector { 0 } else { index("column", words[1], self.cols)? };
        let value = if pattern { 1.0 } else { real(words[axes])? };
        if mirror == Some(-1.0) && row == col && value != 0.0 {
            return Err(
                "a skew-symmetric matrix has zeros on its diagonal; correct the banner".into()
            );
        }
        Ok((row, col, value))
    }

    /// The rows that an array stores of a column: from the top, the diagonal, or just below it.
    fn stored_rows(self, col: usize) -> Range<usize> {
        self.banner.mirror.map_or(0, |sign| col + usize::from(sign < 0.0))..self.rows
    }

    /// Whether an entry, or its mirror image, lies in the first `kept` rows.
    fn reaches(self, (row, col): (usize, usize), kept: usize) -> bool {
        row < kept || (self.banner.mirror.is_some() && col < kept)
    }
}

struct Body {
    layout: Layout,
    /// The rows to keep.
    kept: usize,
    claimed: u64,
    count: u64,
    /// The lines of a coordinate file that are kept.
    entries: Vec<Entry>,
    /// Those of an array, and the place of its next value.
    values: Vec<f64>,
    next: (usize, usize),
    /// Whether entries have come below and above the diagonal, and once both have, their places.
    triangles: [bool; 2],
    places: HashSet<(u32, u32)>,
}

impl Body {
    fn new(banner: Banner, line: &str, kept: usize) -> Result<Self, Cause> {
        let axes = if banner.vector { 1 } else { 2 };
        let sizes = words(line, axes + usize::from(banner.coordinate), "the sizes")?;
        let (rows, cols) = (
            check_side(whole(sizes[0])?)?,
            if banner.vector { 1 } else { check_side(whole(sizes[1])?)? },
        );
        if rows == 0 || cols == 0 {
            return Err(sr_operator::Error::Empty { rows, cols }.into());
        } else if banner.mirror.is_some() && rows != cols {
            return Err(format!(
                "a {rows} x {cols} matrix cannot be symmetric; correct the banner or the sizes"
            )
            .into());
        }
        let claimed = match banner.mirror {
            _ if banner.coordinate => whole(sizes[axes])?,
            None => rows as u64 * cols as u64,
            Some(1.0) => rows as u64 * (rows as u64 + 1) / 2,
            Some(_) => rows as u64 * (rows as u64 - 1) / 2,
        };
        let layout = Layout { banner, rows, cols };
        Ok(Self {
            layout,
            kept: kept.min(rows),
            claimed,
            count: 0,
            entries: Vec::new(),
            values: Vec::new(),
            next: (layout.stored_rows(0).start, 0),
            triangles: [false; 2],
            places: HashSet::new(),
        })
    }

    fn add(&mut self, entry @ (row, col, value): Entry) -> Result<(), Cause> {
        let Self { layout, kept, claimed, next, .. } = *self;
        self.count += 1;
        if self.count > claimed {
            return Err(format!("there are more than the {claimed} entries that the sizes promise; correct the sizes").into());
        } else if !layout.banner.coordinate {
            self.values.extend(layout.reaches(next, kept).then_some(value));
            self.next = if next.0 + 1 < layout.rows {
                (next.0 + 1, next.1)
            } else {
                (layout.stored_rows(next.1 + 1).start, next.1 + 1)
            };
        } else if layout.reaches((row as usize, col as usize), kept) {
            self.entries.push(entry);
            if layout.banner.mirror.is_some() && row != col {
                self.check_one_sided(row, col)?;
            }
        }
        Ok(())
    }

    /// Refuses a symmetric file that lists an entry and its mirror image: they might be meant to
    /// agree, or to be summed.
    fn check_one_sided(&mut self, row: u32, col: u32) -> Result<(), Cause> {
        self.triangles[usize::from(row < col)] = true;
        if self.triangles == [true; 2] {
            let new = if self.places.is_empty() {
                &self.entries[..]
            } else {
                &self.entries[self.entries.len() - 1..]
            };
            self.places.extend(new.iter().map(|entry| (entry.0, entry.1)));
            if self.places.contains(&(col, row)) {
                let (row, col) = (row + 1, col + 1);
                return Err(format!("a symmetric file lists both ({row}, {col}) and ({col}, {row}); keep one, or say \"general\" in the banner").into());
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Matrix, Cause> {
        let Self { layout, kept, claimed, count, mut entries, values, .. } = self;
        let Layout { banner, cols, .. } = layout;
        if count < claimed {
            return Err(format!("the file ends after {count} of its {claimed} entries; copy it again, or correct the sizes").into());
        }
        if banner.coordinate {
            if let Some(sign) = banner.mirror {
                let mirrored: Vec<Entry> = entries
                    .iter()
                    .filter(|e| e.0 != e.1)
                    .map(|&(row, col, value)| (col, row, sign * value))
                    .collect();
                entries.extend(mirrored);
            }
            entries.retain(|entry| (entry.0 as usize) < kept);
            return Ok(Matrix::Sparse { rows: kept, cols, entries });
        }
        let mut matrix = Dense::zeros(kept, cols)?;
        let data = matrix.entries_mut();
        let places = (0..cols).flat_map(|col| layout.stored_rows(col).map(move |row| (row, col)));
        for ((row, col), value) in places.filter(|&place| layout.reaches(place, kept)).zip(values) {
            if row < kept {
                data[row * cols + col] = value;
            }
            if let Some(sign) = banner.mirror {
                data[col * cols + row] = sign * value;
            }
        }
        Ok(Matrix::Dense(matrix))
    }
}
