//! All that a solve has made and learned so far.

use sr_algos::{Extremes, Known, Record, Resolution, Stop};
use sr_measure::Goal;
use sr_operator::vector::dot;
use sr_operator::{Findings, Scales};

use super::leg::{Leg, Task, Under};
use crate::input::precondition::Built;
use crate::{Error, Preconditioning};

/// Scales that differ by less than this factor are not worth a diagonal preconditioner.
const UNEVEN: f64 = 3.2;
/// A kernel with fewer rows than this is solved as fast without the Nyström preconditioner.
const LARGE_KERNEL: usize = 1000;
/// A smaller relative residual is taken for rounding, not for a part of the target in the null space.
pub(super) const CONSISTENT: f64 = 1e-10;

/// A factorisation that the strategy chose.
pub(super) struct Factorised<'a> {
    pub built: Built<'a>,
    /// The work that the factorisation took. `iterating` is the work that iterating was expected to take.
    pub price: f64,
    pub iterating: f64,
}

pub(super) struct Work<'a> {
    pub task: Task<'a>,
    /// The preconditioner that was asked for.
    pub asked: Option<&'a Built<'a>>,
    /// A cheap preconditioner that suits the matrix, with its kind.
    cheap: Option<(Built<'a>, Under)>,
    pub factor: Option<Factorised<'a>>,
    pub scales: Option<Scales>,
    /// What the search for the least eigenvalue found, under the cheap preconditioner or the one asked for.
    pub extremes: Option<Extremes>,
    pub best: Option<Leg>,
    /// The steps, products and history are totals over all the runs.
    pub steps: u64,
    pub products: u64,
    pub history: Vec<Record>,
    pub probe_products: u64,
}

impl<'a> Work<'a> {
    pub fn new(task: Task<'a>, asked: Option<&'a Built<'a>>) -> Self {
        Self {
            task,
            asked,
            cheap: None,
            factor: None,
            scales: None,
            extremes: None,
            best: None,
            steps: 0,
            products: 0,
            history: Vec::new(),
            probe_products: 0,
        }
    }

    /// Reads the scales, and makes the cheap preconditioner that suits them, if none was asked for.
    pub fn prepare(&mut self, may_use_nystrom: bool) -> Result<(), Error> {
        let Task { subject, problem, request, .. } = self.task;
        let ((rows, cols), is_kernel) =
            (problem.operator().shape(), problem.form().loss_is_residual());
        self.scales = Scales::of(problem.system());
        let Some(scales) = self.scales.as_ref().filter(|_| self.asked.is_none()) else {
            return Ok(());
        };
        // A wide design with a ridge has one large cluster of eigenvalues at that ridge, which scaling would spread out.
        // So only its columns that are longer than a typical row are scaled.
        let (own_rows, ridge) = (problem.shape().0, problem.ridge());
        let squares = || scales.norms().iter().map(|norm| norm * norm);
        let floor = if own_rows < cols {
            squares().map(|square| (square - ridge).max(0.0)).sum::<f64>() / own_rows as f64
        } else {
            0.0
        };
        let (least, most) = scales.extremes();
        if may_use_nystrom
            && is_kernel
            && cols >= LARGE_KERNEL
            && problem.operator().cost() >= rows * cols / 2
        {
            let nystrom = subject
                .preconditioner(Some(Preconditioning::Nystrom { rank: None }), request.seed)?;
            self.cheap = nystrom.map(|built| (built, Under::Nystrom));
        } else if most > UNEVEN * least.max(floor.sqrt()) && rows >= cols {
            // With no ridge, a wide design has many solutions, and scaling would change which one it gets.
            let diagonal = squares().map(|square| square.max(floor)).collect();
            self.cheap = Some((Built::diagonal(diagonal)?, Under::Diagonal));
        }
        Ok(())
    }

    /// The preconditioner that was asked for, or else the cheap one if there is one.
    pub fn preconditioning(&self) -> Under {
        match (self.asked, &self.cheap) {
            (Some(Built::Factor(_)), _) => Under::Factor,
            (Some(_), _) => Under::Asked,
            (None, cheap) => cheap.as_ref().map_or(Under::Nothing, |cheap| cheap.1),
        }
    }

    pub fn built(&self, under: Under) -> Option<&Built<'a>> {
        match under {
            Under::Nothing => None,
            Under::Asked => self.asked,
            Under::Diagonal | Under::Nystrom => self.cheap.as_ref().map(|cheap| &cheap.0),
            Under::Factor => self.factor.as_ref().map(|factor| &factor.built).or(self.asked),
        }
    }

    /// What factorising has shown, if that was done.
    pub fn findings(&self) -> Option<&Findings> {
        self.built(Under::Factor).and_then(Built::findings)
    }

    pub fn resolution(&self) -> Option<Resolution> {
        self.extremes.map(|found| found.resolution)
    }

    /// Whether the search met eigenvalues that iterations cannot tell from 0.
    pub fn looks_singular(&self) -> bool {
        self.resolution() == Some(Resolution::Singular)
    }

    /// The least eigenvalue under this preconditioner, if it needs no search. That of a wide design is its ridge, unless
    /// the ridge is lost in rounding.
    pub fn evident_lambda_min(&self, under: Under) -> Option<f64> {
        let (problem, norms) = (self.task.problem, self.scales.as_ref()?.norms());
        let is_wide = problem.shape().0 < problem.shape().1 && under == Under::Nothing;
        Some(problem.ridge()).filter(|&ridge| is_wide && ridge > CONSISTENT * dot(norms, norms))
    }

    /// What a run under this preconditioner can be told, to estimate its error.
    pub fn known(&self, under: Under) -> Known<'_> {
        let (findings, searched) = (self.findings(), self.extremes.map(|found| found.lowest));
        let scales = findings.map(|findings| &findings.scales).or(self.scales.as_ref());
        let lambda_min = match (under, self.preconditioning(), findings) {
            // The factorisation's eigenvalues are accurate to a factor of 2.
            (Under::Nothing, _, Some(findings)) => Some(0.5 * findings.lambda_min),
            (Under::Nothing, Under::Diagonal, _) => {
                searched.zip(scales).map(|(lowest, scales)| lowest * scales.extremes().0.powi(2))
            }
            (under, search, _) => searched.filter(|_| under == search),
        };
        Known {
            scales: scales.map(Scales::norms),
            lambda_min: lambda_min.or_else(|| self.evident_lambda_min(under)),
            factorised: findings.filter(|_| under == Under::Factor),
        }
    }

    /// Adds a run to the totals.
    pub fn count(&mut self, Leg { outcome, .. }: &Leg) {
        (self.steps, self.products) =
            (self.steps + outcome.steps, self.products + outcome.products);
        let repeats_start = !self.history.is_empty();
        self.history.extend(outcome.history.iter().skip(usize::from(repeats_start)));
    }

    /// Marks a run under a singular factor as stopped at a floor if its residual is still large. The factor itself
    /// ignores the part of the target that lies in the null space.
    pub fn notice_floor(&self, Leg { outcome, under, .. }: &mut Leg) {
        let Task { problem, goal, .. } = self.task;
        let is_singular =
            self.findings().is_some_and(|findings| findings.rank < problem.target().len());
        let allowed = match (outcome.stop, goal) {
            (Stop::Converged, Goal::Error(share)) => share.max(CONSISTENT),
            (Stop::Stalled, _) => CONSISTENT,
            _ => f64::INFINITY,
        };
        if *under == Under::Factor
            && !problem.form().is_factored()
            && is_singular
            && outcome.last.residual > allowed
        {
            outcome.stop = Stop::Floor;
        }
    }

    /// Keeps a run's answer, unless an earlier one is better.
    pub fn keep(&mut self, leg: Leg) {
        if self.best.as_ref().is_none_or(|best| self.task.prefers(&leg, best)) {
            self.best = Some(leg);
        }
    }
}
