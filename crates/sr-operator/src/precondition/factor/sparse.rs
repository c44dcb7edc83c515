//! The ordering of a sparse matrix for Cholesky's factorisation, its price, and its factor.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::perm::PermRef;
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::amd;
use faer::sparse::linalg::cholesky::{
    LltRef, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::{Conj, MatMut, Par, Side};
use rayon::prelude::*;

use super::Price;
use super::cholesky::{Matrix, Solver};
use super::envelope::{self, Envelope};
use super::triangle::{MOST_ENTRIES, Triangle, gram_terms, may_be_full, most_entries};
use super::triangular::{self, Panel};
use crate::dense::gemm::parallelism;
use crate::memory::Buffer;
use crate::parallel::threads;
use crate::stored::Entries;
use crate::{ApplyError, System};

/// The most entries of a factor that faer's 32-bit indices can count.
const MOST_FILL: f64 = 2e9;

// Times in the units of `Operator::cost`, measured as those of the dense factorisations are.
/// The time of ordering, for each entry of one triangle of the matrix. `ORDERING_ROW` is that for each row.
const ORDERING_ENTRY: f64 = 300.0;
const ORDERING_ROW: f64 = 2000.0;
/// The further time of ordering, per square of the graph's breadth. On a random graph, ordering takes quadratic time.
const ORDERING_BREADTH: f64 = 4.0;
/// The time for each entry of the factor: finding its place, and a few solves.
const FACTOR_ENTRY: f64 = 80.0;
/// The time of one multiplication in the factorisation. `FORMING` is that of one in forming `JᵀJ`.
const ELIMINATION: f64 = 0.2;
const FORMING: f64 = 8.0;
/// The time for each entry of a design whose `JᵀJ` is formed column by column, which misses the cache.
const FORMING_ENTRY: f64 = 400.0;
/// The most vectors that are solved for together, so that they stay in the cache.
const GROUP: usize = 32;

/// A matrix with the order in which to eliminate its unknowns.
pub(super) struct Ordered {
    matrix: Triangle,
    /// By approximate minimum degree, with its inverse and the multiplications that the factor takes. A narrow band
    /// has none.
    permutation: Option<([Vec<u32>; 2], f64)>,
    price: Price,
}

/// The time of ordering a matrix of this size with this many entries, and of a factor with the fill of a plane grid.
fn guessed_work(size: usize, entries: f64) -> f64 {
    let fill = entries.max(3.0 * size as f64 * (size as f64).log2());
    ORDERING_ENTRY * entries + ORDERING_ROW * size as f64 + FACTOR_ENTRY * fill
}

impl Ordered {
    /// The matrix in its own order, if factorising it so takes less time than ordering it would.
    pub fn as_it_is(matrix: Triangle) -> Result<Self, Triangle> {
        let price = envelope::price(matrix.widths());
        if price.work <= guessed_work(matrix.size(), matrix.values.len() as f64) {
            Ok(Self { matrix, permutation: None, price })
        } else {
            Err(matrix)
        }
    }

    /// The time that ordering will take beyond what the number of entries suggests.
    pub fn further_work(matrix: &Triangle, system: System) -> f64 {
        ORDERING_BREADTH * (matrix.breadth(system) as f64).powi(2)
    }
    pub fn new(matrix: Triangle) -> Result<Self, ApplyError> {
        let (size, entries) = (matrix.size(), matrix.values.len());
        let [mut forward, mut inverse] = [(); 2].map(|()| vec![0; size]);
        let mut memory = MemBuffer::try_new(amd::order_scratch::<u32>(size, entries))?;
        let stack = MemStack::new(&mut memory);
        let counts =
            amd::order(&mut forward, &mut inverse, matrix.pattern(), Default::default(), stack)?;
        let (fill, multiplications) = (counts.n_div + size as f64, counts.n_mult_subs_ldl);
        // Supernodes hold some zeros too.
        let bytes =
            if fill < MOST_FILL { 14.0 * fill + 24.0 * entries as f64 } else { f64::INFINITY };
        let price = Price {
            work: FACTOR_ENTRY * fill + ELIMINATION * multiplications,
            bytes,
            is_known: true,
        };
        Ok(Self { matrix, permutation: Some(([forward, inverse], multiplications)), price })
    }

    pub fn price(&self) -> Price {
        self.price
    }

    /// The price of forming a sparse matrix, ordering it if it needs that, and factorising it.
    pub fn guessed_price(system: System, wide: bool) -> Price {
        let Some(Entries::Sparse(matrix)) = system.operator().stored().map(|stored| stored.entries)
        else {
            unreachable!("only a sparse matrix is ordered")
        };
        let size = matrix.rows().min(matrix.cols);
        let (work, entries) = match system {
            System::Symmetric(_) => {
                let entries = (matrix.values.len() / 2 + size) as f64;
                let width = |row: usize| {
                    matrix.slices(row).0.first().map_or(0, |&col| row.saturating_sub(col as usize))
                };
                (
                    guessed_work(size, entries).min(envelope::price((0..size).map(width)).work),
                    entries,
                )
            }
            System::Design(_) => {
                let terms = gram_terms(matrix, wide);
                let scattered =
                    if may_be_full(terms, size) && !wide { 0 } else { matrix.values.len() };
                let entries = most_entries(terms, size);
                (
                    FORMING * terms
                        + FORMING_ENTRY * scattered as f64
                        + guessed_work(size, entries),
                    entries,
                )
            }
        };
        Price {
            work,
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
        let Self { mut matrix, permutation, .. } = *self;
        for row in 0..matrix.size() {
            let diagonal = matrix.places(row).1;
            matrix.values[diagonal] += shift;
        }
        let Some(([forward, inverse], multiplications)) = permutation else {
            return Ok(
                Envelope::factorise(&matrix)?.map(|factor| Box::new(factor) as Box<dyn Solver>)
            );
        };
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

/// Shares a block's vectors of this `size` among the threads, in groups. `cost` is that of solving for one.
pub(super) fn in_groups(
    block: &mut [f64],
    size: usize,
    cost: usize,
    solve: impl Fn(&mut [f64]) + Sync + Send,
) {
    let width = block.len() / size;
    let threads = threads(cost * width);
    let group = size * width.div_ceil(threads * width.div_ceil(threads * GROUP).max(1)).max(1);
    if threads > 1 && width > 1 {
        block.par_chunks_mut(group).for_each(solve)
    } else {
        block.chunks_mut(group).for_each(solve)
    }
}

impl Solver for Lower {
    fn solve(&self, block: &mut [f64]) {
        in_groups(block, self.symbolic.nrows(), self.cost(), |group| self.solve_group(group))
    }

    fn cost(&self) -> usize {
        8 * self.values.len()
    }
}

impl Lower {
    fn solve_group(&self, block: &mut [f64]) {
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
}
