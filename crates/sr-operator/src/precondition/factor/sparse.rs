//! Sparse matrices for Cholesky's factorisation, their orderings, and their factors.

use std::ops::Range;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::perm::PermRef;
use faer::sparse::linalg::amd;
use faer::sparse::linalg::cholesky::{
    LltRef, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Conj, MatMut, Par, Side};

use super::Price;
use super::cholesky::{Matrix, Solver};
use super::triangular::{self, Panel};
use crate::dense::gemm::parallelism;
use crate::memory::Buffer;
use crate::sparse::Compressed;
use crate::stored::Entries;
use crate::{ApplyError, Error, System, memory};

/// The most entries of the matrix that faer's 32-bit indices can count, with room for the ordering's work. `MOST_FILL`
/// is the limit for the factor.
const MOST_ENTRIES: f64 = 4e8;
const MOST_FILL: f64 = 2e9;

// Times in the units of `Operator::cost`, measured as those of the dense factorisations are.
/// The time of ordering, for each entry of one triangle of the matrix. `ORDERING_ROW` is that for each row.
const ORDERING_ENTRY: f64 = 300.0;
const ORDERING_ROW: f64 = 2000.0;
/// The further time of ordering, per square of [`Triangle::breadth`]. On a random graph, ordering takes quadratic time.
const ORDERING_BREADTH: f64 = 4.0;
/// The time for each entry of the factor: finding its place, and a few solves.
const FACTOR_ENTRY: f64 = 80.0;
/// The time of one multiplication in the factorisation. `FORMING` is that of one in forming `JᵀJ`.
const ELIMINATION: f64 = 0.2;
const FORMING: f64 = 8.0;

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

    /// As [`Matrix::scale`].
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
    fn pattern(&self) -> SymbolicSparseColMatRef<'_, u32> {
        let size = self.size();
        SymbolicSparseColMatRef::new_checked(size, size, &self.starts, None, &self.indices)
    }
}

/// The multiplications that form one triangle of `AᵀA`, or of `AAᵀ` if `wide`.
fn gram_terms(design: &Compressed, wide: bool) -> f64 {
    let pairs = |count: usize| (count * (count + 1) / 2) as f64;
    if !wide {
        return design.starts.windows(2).map(|span| pairs(span[1] - span[0])).sum();
    }
    let mut counts = vec![0; design.cols];
    design.indices.iter().for_each(|&col| counts[col as usize] += 1);
    counts.into_iter().map(pairs).sum()
}

/// The most entries that the triangle can have.
fn most_entries(terms: f64, size: usize) -> f64 {
    terms.min(0.5 * (size as f64).powi(2)) + size as f64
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
    let transposed = matrix.transposed();
    let (left, right) = if wide { (matrix, &transposed) } else { (&transposed, matrix) };
    let size = left.rows();
    let mut triangle = Triangle::with_capacity(most_entries(gram_terms(matrix, wide), size))?;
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
    /// The widest level of a breadth-first search of the matrix's graph, leaving out the dense rows as the ordering
    /// does. It is about the root of the size on a plane grid, and a large share of the size on a random graph.
    fn breadth(&self) -> usize {
        let size = self.size();
        let below = |row: usize| &self.indices[self.places(row).0];
        // The pattern's other triangle, by rows.
        let mirrored = |row: usize| below(row).iter().map(move |&col| (col, row as u32, 0.0));
        let Compressed { starts, indices: above, .. } =
            Compressed::gather(size, size, (0..size).flat_map(mirrored));
        let neighbours = |row: usize| below(row).iter().chain(&above[starts[row]..starts[row + 1]]);
        let dense = 10 * size.isqrt();
        let mut seen: Vec<bool> =
            (0..size).map(|row| neighbours(row).size_hint().0 > dense).collect();
        let (mut level, mut next, mut breadth) = (Vec::new(), Vec::new(), 0);
        for first in 0..size {
            level.extend((!std::mem::replace(&mut seen[first], true)).then_some(first));
            while !level.is_empty() {
                breadth = breadth.max(level.len());
                let reached = level.drain(..).flat_map(neighbours).map(|&row| row as usize);
                next.extend(reached.filter(|&row| !std::mem::replace(&mut seen[row], true)));
                std::mem::swap(&mut level, &mut next);
            }
        }
        breadth
    }

    /// The time that ordering will take beyond what the number of entries suggests.
    pub(super) fn further_ordering(&self) -> f64 {
        ORDERING_BREADTH * (self.breadth() as f64).powi(2)
    }
}

/// A matrix with an ordering by approximate minimum degree.
pub(super) struct Ordered {
    matrix: Triangle,
    permutation: [Vec<u32>; 2],
    /// The factor's entries, and the multiplications that make it.
    fill: f64,
    multiplications: f64,
}

impl Ordered {
    pub fn new(matrix: Triangle) -> Result<Self, ApplyError> {
        let (size, entries) = (matrix.size(), matrix.values.len());
        let [mut forward, mut inverse] = [(); 2].map(|()| vec![0; size]);
        let mut memory = MemBuffer::try_new(amd::order_scratch::<u32>(size, entries))?;
        let stack = MemStack::new(&mut memory);
        let counts =
            amd::order(&mut forward, &mut inverse, matrix.pattern(), Default::default(), stack)?;
        let (fill, multiplications) = (counts.n_div + size as f64, counts.n_mult_subs_ldl);
        Ok(Self { matrix, permutation: [forward, inverse], fill, multiplications })
    }

    pub fn price(&self) -> Price {
        let entries = self.matrix.values.len() as f64;
        // Supernodes hold some zeros too.
        let bytes =
            if self.fill < MOST_FILL { 14.0 * self.fill + 24.0 * entries } else { f64::INFINITY };
        let work = FACTOR_ENTRY * self.fill + ELIMINATION * self.multiplications;
        Price { work, bytes, is_known: true }
    }

    /// The price of forming and ordering a sparse matrix, and of a factor with the fill of a plane grid.
    pub fn guessed_price(system: System, wide: bool) -> Price {
        let Some(Entries::Sparse(matrix)) = system.operator().stored().map(|stored| stored.entries)
        else {
            unreachable!("only a sparse matrix is ordered")
        };
        let size = matrix.rows().min(matrix.cols);
        let (terms, entries) = match system {
            System::Symmetric(_) => (0.0, (matrix.values.len() / 2 + size) as f64),
            System::Design(_) => {
                let terms = gram_terms(matrix, wide);
                (terms, most_entries(terms, size))
            }
        };
        let fill = entries.max(3.0 * size as f64 * (size as f64).log2());
        Price {
            work: FORMING * terms
                + ORDERING_ENTRY * entries
                + ORDERING_ROW * size as f64
                + FACTOR_ENTRY * fill,
            bytes: if entries < MOST_ENTRIES { 50.0 * entries } else { f64::INFINITY },
            is_known: false,
        }
    }
}

impl Matrix for Ordered {
    fn diagonal(&self) -> Vec<f64> {
        self.matrix.diagonal()
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        let Triangle { indices, values, .. } = &self.matrix;
        for row in 0..x.len() {
            let (span, diagonal) = self.matrix.places(row);
            let (own, mut sum) = (x[row], values[diagonal] * x[row]);
            for (&col, value) in indices[span.clone()].iter().zip(&values[span]) {
                sum += value * x[col as usize];
                y[col as usize] += value * own;
            }
            y[row] = sum;
        }
        Ok(())
    }

    fn scale(&mut self, factors: &[f64]) -> (f64, f64) {
        self.matrix.scale(factors)
    }

    fn factorise(self: Box<Self>, shift: f64) -> Result<Option<Box<dyn Solver>>, ApplyError> {
        let Self { mut matrix, permutation: [forward, inverse], multiplications, .. } = *self;
        for row in 0..matrix.size() {
            let diagonal = matrix.places(row).1;
            matrix.values[diagonal] += shift;
        }
        let (pattern, par) = (matrix.pattern(), parallelism(multiplications as usize / 1000));
        let order =
            SymmetricOrdering::Custom(PermRef::new_checked(&forward, &inverse, matrix.size()));
        let symbolic =
            factorize_symbolic_cholesky(pattern, Side::Upper, order, Default::default())?;
        let mut values = Buffer::zeros(symbolic.len_val(), 1)?;
        let mut memory = MemBuffer::try_new(
            symbolic.factorize_numeric_llt_scratch::<f64>(par, Default::default()),
        )?;
        let exists = symbolic
            .factorize_numeric_llt(
                &mut values,
                SparseColMatRef::new(pattern, &matrix.values),
                Side::Upper,
                Default::default(),
                par,
                MemStack::new(&mut memory),
                Default::default(),
            )
            .is_ok();
        Ok(exists.then(|| Box::new(Lower { symbolic, values }) as Box<dyn Solver>))
    }
}

struct Lower {
    symbolic: SymbolicCholesky<u32>,
    values: Buffer,
}

impl Solver for Lower {
    fn solve(&self, block: &mut [f64]) {
        let (size, par) = (self.symbolic.nrows(), Par::Seq);
        let width = block.len() / size;
        if let (SymbolicCholeskyRaw::Supernodal(nodes), Some(order), ..=4) =
            (self.symbolic.raw(), self.symbolic.perm(), width)
        {
            let (order, places) = (order.arrays().0, nodes.col_ptr_for_val());
            let panel = |index: usize| {
                let (node, end) = (nodes.supernode(index), nodes.supernode_end()[index] as usize);
                let entries = &self.values[places[index] as usize..places[index + 1] as usize];
                Panel {
                    start: node.start(),
                    width: end - node.start(),
                    below: node.pattern(),
                    entries,
                }
            };
            for vector in block.chunks_mut(size) {
                let mut ordered: Vec<f64> = order.iter().map(|&row| vector[row as usize]).collect();
                triangular::solve(nodes.n_supernodes(), panel, &mut ordered);
                order.iter().zip(ordered).for_each(|(&row, entry)| vector[row as usize] = entry);
            }
            return;
        }
        let mut memory = MemBuffer::new(self.symbolic.solve_in_place_scratch::<f64>(width, par));
        LltRef::new(&self.symbolic, &self.values).solve_in_place_with_conj(
            Conj::No,
            MatMut::from_column_major_slice_mut(block, size, width),
            par,
            MemStack::new(&mut memory),
        );
    }

    fn cost(&self) -> usize {
        8 * self.values.len()
    }
}
