//! Matrix Market. Memory follows the entries that are present, never the count that is claimed.

use std::collections::HashSet;

use sr_operator::{Dense, Entry, memory};

use crate::error::Fault;
use crate::matrix::check_side;
use crate::text::{lines, occurrences, quoted, real, whole};
use crate::{Cause, Matrix};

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
pub(super) fn recognises(text: &str) -> bool {
    let comment = |line: &str| line.starts_with('%') && !line.contains([',', ';', '\t']);
    let banner = |line: &str| {
        let start = line.trim_start_matches(['%', ' ']).get(..12);
        line.starts_with("%%")
            || start.is_some_and(|word| word.eq_ignore_ascii_case("matrixmarket"))
    };
    lines(text).take(1).any(|(_, line)| comment(line))
        || lines(text).take(10).any(|(_, line)| banner(line))
}

pub(super) fn read(text: &str) -> Result<Matrix, Fault> {
    // Each line makes an entry and perhaps its mirror image.
    memory::check("the matrix", 2.0 * (size_of::<Entry>() * occurrences(text, b'\n')) as f64)?;
    let mut lines = lines(text);
    let at = |line: usize| move |cause: Cause| Fault::at(line, cause);

    let (first, line) = lines.next().ok_or_else(|| "the file is empty".to_owned())?;
    let banner = banner(line).map_err(at(first))?;
    let mut lines = lines.filter(|(_, line)| !line.starts_with('%'));
    let (mut last, line) = lines.next().ok_or_else(|| {
        at(first)("no line of sizes follows the banner; the file is cut short".into())
    })?;
    let mut body = Body::new(banner, line).map_err(at(last))?;
    for (number, line) in lines {
        body.add(line).map_err(at(number))?;
        last = number;
    }
    body.finish().map_err(at(last))
}

fn banner(line: &str) -> Result<Banner, Cause> {
    let lower = line.trim_start_matches('%').to_lowercase();
    let words: Vec<&str> = lower.split_whitespace().collect();
    let ["matrixmarket", object, format, field, ref symmetry @ ..] = words[..] else {
        let banner = "%%MatrixMarket matrix coordinate real general";
        return Err(format!("{} is no Matrix Market banner; begin the file with one such as \"{banner}\", or begin the comments of a table with #", quoted(line)).into());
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
    for word in line.split_whitespace().take_while(|word| !word.starts_with('%')) {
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

struct Body {
    banner: Banner,
    rows: usize,
    cols: usize,
    claimed: u64,
    /// The lines of a coordinate file.
    entries: Vec<Entry>,
    /// The lines of an array.
    values: Vec<f64>,
    /// Whether entries have come below and above the diagonal, and once both have, their places.
    triangles: [bool; 2],
    places: HashSet<(u32, u32)>,
}

impl Body {
    fn new(banner: Banner, line: &str) -> Result<Self, Cause> {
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
        Ok(Self {
            banner,
            rows,
            cols,
            claimed,
            entries: Vec::new(),
            values: Vec::new(),
            triangles: [false; 2],
            places: HashSet::new(),
        })
    }

    fn count(&self) -> u64 {
        (self.entries.len() + self.values.len()) as u64
    }

    fn add(&mut self, line: &str) -> Result<(), Cause> {
        let Banner { vector, coordinate, pattern, mirror } = self.banner;
        if self.count() == self.claimed {
            return Err(format!(
                "there are more than the {} entries that the sizes promise; correct the sizes",
                self.claimed
            )
            .into());
        } else if !coordinate {
            self.values.push(real(words(line, 1, "a value")?[0])?);
            return Ok(());
        }
        let axes = if vector { 1 } else { 2 };
        let words = words(
            line,
            axes + usize::from(!pattern),
            if pattern { "the indices" } else { "the indices and a value" },
        )?;
        let index = |name: &str, word: &str, size: usize| match whole(word)? {
            index if (1..=size as u64).contains(&index) => Ok(index as u32 - 1),
            index => {
                Err(Cause::from(format!("{name} {index} is invalid; indices run from 1 to {size}")))
            }
        };
        let (row, col) = (
            index("row", words[0], self.rows)?,
            if vector { 0 } else { index("column", words[1], self.cols)? },
        );
        let value = if pattern { 1.0 } else { real(words[axes])? };
        if mirror == Some(-1.0) && row == col && value != 0.0 {
            return Err(
                "a skew-symmetric matrix has zeros on its diagonal; correct the banner".into()
            );
        }
        self.entries.push((row, col, value));
        if mirror.is_some() && row != col { self.check_one_sided(row, col) } else { Ok(()) }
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
        let (count, Self { banner, rows, cols, claimed, mut entries, values, .. }) =
            (self.count(), self);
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
            return Ok(Matrix::Sparse { rows, cols, entries });
        }
        // An array runs down its columns, each from the top, the diagonal, or just below it.
        let top = |col: usize| banner.mirror.map_or(0, |sign| col + usize::from(sign < 0.0));
        let mut matrix = Dense::zeros(rows, cols)?;
        let data = matrix.entries_mut();
        for ((row, col), value) in
            (0..cols).flat_map(|col| (top(col)..rows).map(move |row| (row, col))).zip(values)
        {
            data[row * cols + col] = value;
            if let Some(sign) = banner.mirror {
                data[col * cols + row] = sign * value;
            }
        }
        Ok(Matrix::Dense(matrix))
    }
}
