//! Factorisations of a problem's own matrix, as preconditioners.
//!
//! Each works on the matrix with its diagonal scaled to 1, and applies the pseudoinverse: eigenvalues
//! below the matrix's rounding error count as 0. So refinement with one finds the shortest solution.

mod cholesky;
mod dense;
mod envelope;
mod null_space;
pub(crate) mod qr;
mod sparse;
mod spectral;
mod triangle;
mod triangular;
mod uncertainty;
mod underdetermined;

use std::fmt;
use std::sync::Arc;

use self::sparse::Ordered;
pub(super) use self::triangle::{Triangle, sparse_matrix};
pub use self::uncertainty::Uncertainty;
use crate::stored::Entries;
use crate::vector::{irregular, norm, scale};
use crate::{ApplyError, Dense, Operator, Preconditioner, Scales, Stored, System};

/// A way to factorise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decomposition {
    /// Dense or sparse Cholesky, of the smaller of `JᵀJ` and `JJᵀ` for a design. It fails if the null space
    /// is large, or if a design has singular values whose squares are lost in rounding.
    Cholesky,
    /// Dense eigenvalues, or for a design QR and singular values. It is many times slower, and fails only
    /// on an indefinite matrix.
    Spectral,
}

impl Decomposition {
    /// The order in which to try them, until one does not fail.
    pub const CHEAPEST_FIRST: [Self; 2] = [Self::Cholesky, Self::Spectral];
}

/// What a factorisation will take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    /// Its time, in the units of [`Operator::cost`].
    pub work: f64,
    /// Its memory.
    pub bytes: f64,
    /// False for a sparse matrix that is not ordered yet. `work` and `bytes` are then guesses.
    pub is_known: bool,
}

/// What factorising a matrix has shown of it. Its eigenvalues are estimates, good to a factor of about 2.
#[derive(Clone, Debug)]
pub struct Findings {
    /// How it was factorised.
    pub decomposition: Decomposition,
    /// The number of eigenvalues above the rounding.
    pub rank: usize,
    /// The least eigenvalue above the rounding.
    pub lambda_min: f64,
    /// The largest eigenvalue.
    pub lambda_max: f64,
    /// The least eigenvalue above the rounding, once the diagonal is scaled to 1.
    pub scaled_lambda_min: f64,
    /// The condition number with that scaling. It decides how accurate a solution can be.
    pub scaled_condition: f64,
    /// What rounding in the null space can do to a solution.
    pub uncertainty: Uncertainty,
    /// The scales of the unknowns.
    pub scales: Scales,
    read: Option<CopiedEntries>,
}

impl Findings {
    /// The entries that were read from an operator that stores none, if its products are in double precision.
    pub fn entries(&self) -> Option<Stored<'_>> {
        self.read.as_ref().map(CopiedEntries::stored)
    }
}

/// The entries of an operator that stores none, with its shorter side as the rows.
#[derive(Clone, Debug)]
struct CopiedEntries {
    rows: Arc<Dense>,
    is_wide: bool,
}

impl CopiedEntries {
    fn stored(&self) -> Stored<'_> {
        let rows = self.rows.view();
        Stored::new(Entries::Dense(if self.is_wide { rows } else { rows.transpose() }))
    }
}

/// A factorised matrix.
pub struct Factor<'a> {
    inverse: Box<dyn Operator + 'a>,
    findings: Findings,
}

impl Factor<'_> {
    /// What factorising has shown of the matrix.
    pub fn findings(&self) -> &Findings {
        &self.findings
    }
}

impl fmt::Debug for Factor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.fmt(f)
    }
}

impl Preconditioner for Factor<'_> {
    fn size(&self) -> usize {
        self.inverse.shape().0
    }

    fn apply_inverse(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.inverse.apply(x, y)
    }

    fn cost(&self) -> usize {
        self.inverse.cost()
    }

    fn magnification(&self) -> Option<f64> {
        Some(self.findings.scaled_condition.max(2.0))
    }
}

/// Prices and makes the factorisations of one matrix. An operator that stores no entries is first read,
/// at one product for each row or column.
///
/// ```
/// use sr_operator::{Decomposition, Dense, Factoriser, System};
///
/// // The second column is twice the first.
/// let design = Dense::new(3, 2, vec![1.0, 2.0, 1.0, 2.0, 0.0, 0.0])?;
/// let factor = Factoriser::new(System::Design(&design)).factorise(Decomposition::Cholesky)?;
/// assert_eq!(factor.unwrap().findings().rank, 1);
/// # Ok::<(), sr_operator::ApplyError>(())
/// ```
pub struct Factoriser<'a> {
    system: System<'a>,
    /// A sparse matrix that is formed but not ordered yet, and the extra time that its graph will add to the ordering.
    formed: Option<(Triangle, f64)>,
    ordered: Option<Ordered>,
    read: Option<CopiedEntries>,
}

// The time of one operation, in the units of `Operator::cost`. They are measured on two cores, where that
// unit is about 0.15 ns.
const MULTIPLY: f64 = 0.05;
const CHOLESKY: f64 = 0.07;
const HOUSEHOLDER: f64 = 0.15;
/// For each entry of a dense matrix: copying it, scaling it and solving with it.
const DENSE_ENTRY: f64 = 12.0;
/// The time of a dense eigendecomposition, divided by the size cubed. `SINGULAR_VALUES` is that of an SVD.
const EIGENVALUES: f64 = 1.0;
const SINGULAR_VALUES: f64 = 2.0;

impl fmt::Debug for Factoriser<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Factoriser").field("system", &self.system).finish_non_exhaustive()
    }
}

impl<'a> Factoriser<'a> {
    /// Does no work yet.
    pub fn new(system: System<'a>) -> Self {
        Self { system, formed: None, ordered: None, read: None }
    }

    /// The rows and columns. For a stored matrix, they leave out the rows that a ridge adds.
    fn shape(&self) -> (usize, usize) {
        let matrix = self.system.operator();
        matrix.stored().map_or(matrix.shape(), |stored| stored.shape())
    }

    fn is_wide(&self) -> bool {
        self.shape().0 < self.shape().1
    }

    fn is_sparse(&self) -> bool {
        self.system.operator().stored().is_some_and(|stored| stored.is_sparse())
    }

    /// The products that reading an operator has taken.
    pub fn products(&self) -> usize {
        self.read.as_ref().map_or(0, |read| read.rows.shape().0)
    }

    /// What `decomposition` will take from here on.
    pub fn price(&self, decomposition: Decomposition) -> Price {
        let matrix = self.system.operator();
        let (rows, cols) = match decomposition {
            Decomposition::Cholesky if self.is_sparse() => {
                return self.ordered.as_ref().map(Ordered::price).unwrap_or_else(|| {
                    let price = Ordered::guessed_price(self.system, self.is_wide());
                    Price {
                        work: price.work + self.formed.as_ref().map_or(0.0, |formed| formed.1),
                        ..price
                    }
                });
            }
            Decomposition::Cholesky => self.shape(),
            Decomposition::Spectral => matrix.shape(),
        };
        let (short, long) = (rows.min(cols) as f64, rows.max(cols) as f64);
        let (square, cube, tall) = (short * short, short.powi(3), long * short * short);
        let (work, numbers) = match (decomposition, self.system) {
            (Decomposition::Cholesky, System::Symmetric(_)) => (CHOLESKY * cube / 3.0, square),
            (Decomposition::Cholesky, System::Design(_)) => {
                (MULTIPLY * tall + CHOLESKY * cube / 3.0, 3.0 * square)
            }
            (Decomposition::Spectral, System::Symmetric(_)) => (EIGENVALUES * cube, 6.0 * square),
            (Decomposition::Spectral, System::Design(_)) if rows < cols => (
                8.0 * HOUSEHOLDER * tall + SINGULAR_VALUES * cube,
                5.0 * short * long + 12.0 * square,
            ),
            (Decomposition::Spectral, System::Design(_)) => {
                (2.0 * HOUSEHOLDER * tall + SINGULAR_VALUES * cube, 16.0 * square)
            }
        };
        let unread = f64::from(matrix.stored().is_none() && self.read.is_none());
        Price {
            work: work + DENSE_ENTRY * square + unread * short * matrix.cost() as f64,
            bytes: 8.0 * (numbers + unread * short * long),
            is_known: true,
        }
    }

    /// Learns more of the price of a sparse Cholesky factor. The first call looks at the matrix's graph, which
    /// improves the guess. The second orders the matrix, after which the price is known. A narrow band needs only the first.
    pub fn appraise(&mut self) -> Result<(), ApplyError> {
        if let Some((matrix, _)) = self.formed.take() {
            self.ordered = Some(Ordered::new(matrix)?);
        } else if self.ordered.is_none() {
            let matrix = sparse_matrix(self.system, self.is_wide())?;
            match matrix.map(Ordered::as_it_is) {
                Some(Ok(ordered)) => self.ordered = Some(ordered),
                Some(Err(matrix)) => {
                    let work = Ordered::further_work(&matrix, self.system);
                    self.formed = Some((matrix, work))
                }
                None => {}
            }
        }
        Ok(())
    }

    /// `None` if `decomposition` fails on this matrix.
    pub fn factorise(
        &mut self,
        decomposition: Decomposition,
    ) -> Result<Option<Factor<'a>>, ApplyError> {
        while !self.price(decomposition).is_known {
            self.appraise()?;
        }
        crate::memory::check("the factorisation", self.price(decomposition).bytes)?;
        let (system, wide) = (self.system, self.is_wide());
        if system.operator().stored().is_none() && self.read.is_none() {
            self.read = Some(CopiedEntries { rows: Arc::new(dense::read(system)?), is_wide: wide });
        }
        let stored = system.operator().stored().or(self.read.as_ref().map(CopiedEntries::stored));
        let stored = stored.expect("the entries have been read");
        let mut factor = if decomposition == Decomposition::Spectral {
            spectral::factorise(system, stored)?
        } else {
            let matrix: Box<dyn cholesky::Matrix> = match self.ordered.take() {
                Some(ordered) => Box::new(ordered),
                None => Box::new(dense::matrix(system, stored, wide)?),
            };
            match system {
                System::Design(design) if wide => {
                    underdetermined::factorise(design, stored, matrix)?
                }
                _ => cholesky::factorise(system, stored, matrix)?,
            }
        };
        if let Some(factor) =
            factor.as_mut().filter(|_| system.operator().precision().products <= f64::EPSILON)
        {
            factor.findings.read = self.read.clone();
        }
        Ok(factor)
    }
}

/// A design's scales, from its operator, or else from the entries that were read from that.
fn column_scales(system: System, stored: Stored) -> Option<Scales> {
    let diagonal = system.diagonal().or_else(|| {
        let Entries::Dense(entries) = stored.entries else { return None };
        Some(entries.col_iter().map(|column| column.squared_norm_l2()).collect())
    });
    Scales::new(diagonal?, system)
}

/// A lower estimate of the largest eigenvalue of a semidefinite map, by this many steps of the power method.
fn largest_eigenvalue(
    size: usize,
    steps: usize,
    mut apply: impl FnMut(&[f64], &mut [f64]) -> Result<(), ApplyError>,
) -> Result<f64, ApplyError> {
    let (mut x, mut y) = (irregular(size), vec![0.0; size]);
    let mut length = norm(&x);
    for _ in 0..steps {
        scale(&mut x, length.max(f64::MIN_POSITIVE).recip());
        apply(&x, &mut y)?;
        length = norm(&y);
        std::mem::swap(&mut x, &mut y);
    }
    Ok(length)
}
