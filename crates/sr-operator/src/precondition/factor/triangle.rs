//! The lower triangle of a sparse `K`, `H` or `JᵀJ`, and how it is formed.

use std::ops::Range;

use faer::sparse::SymbolicSparseColMatRef;

use crate::parallel::{Scratch, stretch, threads};
use crate::sparse::Compressed;
use crate::stored::Entries;
use crate::{Error, System, memory};

/// The most entries of the matrix that faer's 32-bit indices can count, with room for the ordering's work.
pub(super) const MOST_ENTRIES: f64 = 4e8;

/// The lower triangle of a symmetric matrix, by rows. Each row ascends, and ends with its diagonal entry.
#[derive(Clone, Debug)]
pub(crate) struct Triangle {
    starts: Vec<u32>,
    pub indices: Vec<u32>,
    pub values: Vec<f64>,
}

impl Triangle {
    fn with_capacity(entries: f64) -> Result<Self, Error> {
        if entries > MOST_ENTRIES {
            let expected = "at most 4e8 for a sparse factorisation";
            return Err(Error::Parameter {
                name: "the number of entries",
                value: entries,
                expected,
            });
        }
        memory::check("the factorisation", 12.0 * entries)?;
        let capacity = entries as usize;
        let (indices, values) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity));
        Ok(Self { starts: vec![0], indices, values })
    }

    fn push_row(&mut self, before: impl Iterator<Item = (usize, f64)>, diagonal: f64) {
        for (col, value) in before.chain([(self.size(), diagonal)]) {
            self.indices.push(col as u32);
            self.values.push(value);
        }
        self.starts.push(self.values.len() as u32);
    }

    pub fn size(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where a row's entries left of the diagonal lie, and where its diagonal entry does.
    pub fn places(&self, row: usize) -> (Range<usize>, usize) {
        let diagonal = self.starts[row + 1] as usize - 1;
        (self.starts[row] as usize..diagonal, diagonal)
    }

    pub fn diagonal(&self) -> Vec<f64> {
        (0..self.size()).map(|row| self.values[self.places(row).1]).collect()
    }

    /// How far each row reaches to the left of its diagonal entry.
    pub(super) fn widths(&self) -> impl Iterator<Item = usize> {
        (0..self.size()).map(|row| row - self.indices[self.starts[row] as usize] as usize)
    }

    /// As [`Matrix::scale`](super::cholesky::Matrix::scale).
    pub fn scale(&mut self, factors: &[f64]) -> (f64, f64) {
        let mut norms = vec![(0.0, 0.0); self.size()];
        for (row, &own) in factors.iter().enumerate() {
            let ((span, diagonal), mut sums) = (self.places(row), (0.0, 0.0));
            let add = |sums: &mut (f64, f64), entry: f64| {
                *sums = (sums.0 + entry.abs(), sums.1 + entry * entry)
            };
            for (&col, entry) in self.indices[span.clone()].iter().zip(&mut self.values[span]) {
                *entry = *entry * own * factors[col as usize];
                add(&mut sums, *entry);
                add(&mut norms[col as usize], *entry);
            }
            self.values[diagonal] = self.values[diagonal] * own * own + f64::from(own == 0.0);
            add(&mut sums, self.values[diagonal]);
            norms[row] = sums;
        }
        let (sum, square) =
            norms.into_iter().fold((1.0_f64, 1.0_f64), |x, y| (x.0.max(y.0), x.1.max(y.1)));
        (sum, square.sqrt())
    }

    /// To faer, it is an upper triangle by columns.
    pub(super) fn pattern(&self) -> SymbolicSparseColMatRef<'_, u32> {
        let size = self.size();
        SymbolicSparseColMatRef::new_checked(size, size, &self.starts, None, &self.indices)
    }
}

/// The multiplications that form one triangle of `AᵀA`, or of `AAᵀ` if `wide`.
pub(super) fn gram_terms(design: &Compressed, wide: bool) -> f64 {
    let pairs = |count: usize| (count * (count + 1) / 2) as f64;
    if !wide {
        return design.starts.windows(2).map(|span| pairs(span[1] - span[0])).sum();
    }
    let mut counts = vec![0; design.cols];
    design.indices.iter().for_each(|&col| counts[col as usize] += 1);
    counts.into_iter().map(pairs).sum()
}

/// The most entries that the triangle can have.
pub(super) fn most_entries(terms: f64, size: usize) -> f64 {
    terms.min(0.5 * (size as f64).powi(2)) + size as f64
}

/// Whether a product of this size has as many terms as its triangle has places.
pub(super) fn may_be_full(terms: f64, size: usize) -> bool {
    terms >= 0.5 * (size as f64).powi(2)
}

/// The lower triangle of `AᵀA`, row after row, as a sum over the rows of `A`. That reads `A` once and in order.
fn full_gram(tall: &Compressed) -> Result<Vec<f64>, Error> {
    let len = tall.cols * (tall.cols + 1) / 2;
    let parts = threads(4 * tall.values.len());
    memory::check("the factorisation", 8.0 * len as f64 * (parts + 1) as f64)?;
    let mut total = vec![0.0; len];
    Scratch::default().sum_parts(parts, &mut total, |part, sums| {
        for row in stretch(tall.rows(), parts, part) {
            let (cols, values) = tall.slices(row);
            for (at, (&col, factor)) in cols.iter().zip(values).enumerate() {
                let sums = &mut sums[col as usize * (col as usize + 1) / 2..];
                cols[..=at]
                    .iter()
                    .zip(values)
                    .for_each(|(&col, value)| sums[col as usize] += factor * value);
            }
        }
    });
    Ok(total)
}

/// `K`, `H`, `JᵀJ`, or `JJᵀ` if the design is `wide`. It is `None` unless the matrix is sparse.
pub(crate) fn sparse_matrix(system: System, wide: bool) -> Result<Option<Triangle>, Error> {
    let Some(stored) = system.operator().stored() else { return Ok(None) };
    let Entries::Sparse(matrix) = stored.entries else { return Ok(None) };
    if let System::Symmetric(_) = system {
        let mut triangle = Triangle::with_capacity((matrix.values.len() / 2 + matrix.cols) as f64)?;
        for row in 0..matrix.cols {
            let before = matrix.row(row).take_while(|&(col, _)| col < row);
            let diagonal = stored.sign * matrix.get(row as u32, row as u32) + stored.ridge;
            triangle.push_row(before.map(|(col, value)| (col, stored.sign * value)), diagonal);
        }
        return Ok(Some(triangle));
    }
    let (size, terms) = (if wide { matrix.rows() } else { matrix.cols }, gram_terms(matrix, wide));
    let mut triangle = Triangle::with_capacity(most_entries(terms, size))?;
    if may_be_full(terms, size) {
        let sums = if wide { full_gram(&matrix.transposed()) } else { full_gram(matrix) }?;
        for row in 0..size {
            let sums = &sums[row * (row + 1) / 2..];
            let before = sums[..row].iter().copied().enumerate().filter(|entry| entry.1 != 0.0);
            triangle.push_row(before, sums[row] + stored.ridge);
        }
        return Ok(Some(triangle));
    }
    let transposed = matrix.transposed();
    let (left, right) = if wide { (matrix, &transposed) } else { (&transposed, matrix) };
    // One row of the product as a dense vector, and the row that last touched each of its entries.
    let (mut sums, mut touched, mut cols) = (vec![0.0; size], vec![usize::MAX; size], Vec::new());
    for row in 0..size {
        touched[row] = row;
        for (between, factor) in left.row(row) {
            for (col, value) in right.row(between).take_while(|&(col, _)| col <= row) {
                if std::mem::replace(&mut touched[col], row) != row {
                    cols.push(col);
                }
                sums[col] += factor * value;
            }
        }
        cols.sort_unstable();
        let diagonal = std::mem::take(&mut sums[row]) + stored.ridge;
        triangle
            .push_row(cols.drain(..).map(|col| (col, std::mem::take(&mut sums[col]))), diagonal);
    }
    Ok(Some(triangle))
}

impl Triangle {
    /// The [`breadth`] of the matrix's graph. The matrix is that of `system`.
    pub(super) fn breadth(&self, system: System) -> usize {
        let size = self.size();
        if let (System::Symmetric(_), Some(Entries::Sparse(whole))) =
            (system, system.operator().stored().map(|stored| stored.entries))
        {
            return breadth(size, |row| [whole.slices(row).0, &[]]);
        }
        let below = |row: usize| &self.indices[self.places(row).0];
        let mirrored = |row: usize| below(row).iter().map(move |&col| (col, row as u32, 0.0));
        let above = Compressed::gather(size, size, (0..size).flat_map(mirrored));
        breadth(size, |row| [below(row), above.slices(row).0])
    }
}

/// The widest level of a breadth-first search of a graph, leaving out the dense rows as the ordering does. It is about
/// the root of the size on a plane grid, and about half the size on a random graph.
fn breadth<'a>(size: usize, neighbours: impl Fn(usize) -> [&'a [u32]; 2]) -> usize {
    // No grid has so wide a level, so the slow search of the rest of a random graph is spared.
    let (dense, random) = (10 * size.isqrt(), (size / 20).max(2000));
    let mut seen: Vec<bool> = (0..size)
        .map(|row| neighbours(row).iter().map(|part| part.len()).sum::<usize>() > dense)
        .collect();
    let (mut level, mut next, mut breadth) = (Vec::new(), Vec::new(), 0);
    for first in 0..size {
        level.extend((!std::mem::replace(&mut seen[first], true)).then_some(first));
        while !level.is_empty() {
            if level.len() > random {
                return level.len().max(size / 2);
            }
            breadth = breadth.max(level.len());
            let reached = level.drain(..).flat_map(&neighbours).flatten().map(|&row| row as usize);
            next.extend(reached.filter(|&row| !std::mem::replace(&mut seen[row], true)));
            std::mem::swap(&mut level, &mut next);
        }
    }
    breadth
}
