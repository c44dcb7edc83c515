//! The control of one job: when it steps, when its residual is recomputed, and when it stops.

use std::ops::ControlFlow;

use sr_measure::{Form, Goal};
use sr_operator::vector::{add_scaled, dot, norm, scale};

use super::accuracy::{Estimator, has_met_null};
use super::criterion::Criterion;
use super::methods::{Conjugate, Obstacle, Residuals, Scheduled, Stable, State, Stepper, Vectors};
use super::ritz::RitzValues;
use super::{Job, Outcome, Record, Settings, Step, Stop};
use crate::{Error, Method, Problem};

/// Checks in a row that may fail to halve the true residual, or the error, before a run counts as stalled.
const PATIENCE: u32 = 3;

/// What a run asks of the next pass over the matrix.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Want {
    /// To evaluate an iterate that it has not reported yet: its start, or one that it has just refined.
    Evaluate,
    Step,
    /// To recompute its misfit. If the goal does not hold then, the run ends with the given stop, or goes on if there
    /// is none.
    Check(Option<Stop>),
    Stop(Stop),
}

/// An iterate whose residual has been recomputed.
struct Checked {
    iterate: Vec<f64>,
    record: Record,
    error: f64,
    /// Whether it misses the goal, and then its error, loss or residual. The least pair is the best iterate.
    rank: (bool, f64),
    /// Whether it counts as converged, should the run end with no better iterate.
    suffices: bool,
}

pub(super) struct Run<'a> {
    pub index: usize,
    problem: &'a Problem<'a>,
    job: Job<'a>,
    settings: Settings,
    /// `None` under a factorisation, where CG's step is the search direction itself.
    stepper: Option<Box<dyn Stepper + 'a>>,
    pub state: State,
    want: Want,
    obstacle: Option<Obstacle>,
    /// The result of [`Problem::norm`], computed once a direction has looked indefinite.
    norm: Option<(f64, f64)>,
    criterion: Criterion,
    estimator: Estimator<'a>,
    /// A least-squares gradient in doubled precision, which replaces the one that the pass makes.
    gradient: Vec<f64>,
    /// The relative residual at the start, but at least 1.
    initial: f64,
    /// The true residual or the error when it last halved, and the checks since.
    halved: (f64, u32),
    best: Option<Checked>,
    /// The running residual that has reached the goal and is being checked, if any.
    claimed: f64,
    /// Whether the null space is still to be taken out of the iterate, should the run end at its floor.
    shorten: bool,
    steps: u64,
    products: u64,
    history: Vec<Record>,
}

impl<'a> Run<'a> {
    /// `v` holds the target and its descent at 0, both divided by `unit`.
    pub fn new(
        problem: &'a Problem<'a>,
        (index, jobs): (usize, usize),
        job: Job<'a>,
        settings: Settings,
        unit: f64,
        v: &mut Vectors,
    ) -> Result<Self, Error> {
        let (form, (rows, cols), goal) =
            (problem.form(), problem.operator().shape(), settings.goal);
        let (target_square, descent) = (dot(v.misfit, v.misfit), v.descent());
        let reference = [dot(descent, descent), dot(descent, v.search()).abs()];
        if !(target_square + reference[0] + reference[1]).is_finite() {
            return Err(Error::NotFinite);
        }
        let mut iterate = job.start.map_or_else(|| vec![0.0; cols], <[f64]>::to_vec);
        if iterate.len() != cols || !norm(&iterate).is_finite() {
            return Err(Error::Start { len: iterate.len(), cols });
        }
        // If the solution is 0, any other iterate has an infinite relative error, so start at 0.
        let is_solved = reference[0] == 0.0 && matches!(goal, Goal::Error(_));
        scale(&mut iterate, if is_solved { 0.0 } else { unit.recip() });
        v.input.copy_from_slice(&iterate);

        // A run of fixed length never checks its residual, so it must treat single precision's rounding errors as the
        // null space.
        let precision = problem.operator().precision();
        let null = match form {
            _ if job.least_residual => 4.0 * (precision.entries - f64::EPSILON),
            Form::Gram if goal.is_zero() => 16.0 * (precision.products - f64::EPSILON),
            _ => 0.0,
        };
        let momentum = *job.method != Method::SteepestDescent;
        let stepper: Option<Box<dyn Stepper>> = match job.method {
            Method::Scheduled(schedule) => Some(Box::new(Scheduled::new(schedule, cols))),
            _ if job.known.factorised.is_some() => None,
            _ if job.least_residual && form.loss_is_objective() => {
                Some(Box::new(Residuals::new(true, v)))
            }
            Method::StableCg => Some(Box::new(Stable::new((rows, cols), settings.steps, jobs, v)?)),
            _ if form.loss_is_residual() => Some(Box::new(Residuals::new(momentum, v))),
            _ => Some(Box::new(Conjugate::new(momentum))),
        };
        let state = State {
            form,
            target: v.misfit.to_vec(),
            target_square,
            iterate,
            loss: 0.0,
            misfit_square: target_square,
            plain_square: 0.0,
            descent_square: 0.0,
            searched_square: 0.0,
            norm_square: 0.0,
            rounding: precision.products,
            null,
            ritz: if goal.is_zero() { RitzValues::default() } else { RitzValues::kept() },
        };
        let mut estimator = Estimator::new(problem, job, goal, reference[1]);
        if job.start.is_some() {
            estimator.prepare(&state, None);
        }
        Ok(Self {
            index,
            problem,
            job,
            settings,
            stepper,
            state,
            want: Want::Evaluate,
            obstacle: None,
            norm: None,
            criterion: Criterion { goal, unit, reference },
            estimator,
            gradient: Vec::new(),
            initial: 1.0,
            halved: (f64::INFINITY, 0),
            best: None,
            claimed: 0.0,
            shorten: job.least_residual && !form.is_factored() && job.start.is_none(),
            steps: 0,
            products: 0,
            history: Vec::new(),
        })
    }

    /// Whether the run skips the shared product on this pass, and reads the matrix's entries in doubled precision.
    pub fn works_alone(&self) -> bool {
        self.want != Want::Step && self.estimator.doubled().is_some()
    }

    pub fn needs_sums(&self) -> bool {
        self.want == Want::Step
            && self.stepper.as_ref().is_some_and(|stepper| stepper.needs_sums(self.state.form))
    }

    /// Whether the pass only subtracts the input's image from a vector, with no step length to compute first.
    pub fn takes_whole_image(&self) -> bool {
        if self.want == Want::Step {
            matches!(self.job.method, Method::Scheduled(_))
        } else {
            self.estimator.doubled().is_none()
        }
    }

    /// Prepares a design's pass of that kind. To recompute the misfit, the image is subtracted from the target.
    pub fn before_descending(&mut self, v: &mut Vectors) {
        self.products += 1;
        if self.want != Want::Step {
            v.misfit.copy_from_slice(&self.state.target);
        }
    }

    pub fn after_descending(&mut self, v: &Vectors) {
        self.state.moved(dot(v.misfit, v.misfit), 0.0);
    }

    /// Recomputes the misfit, if that is what the pass is for.
    pub fn evaluate(&mut self, v: &mut Vectors, multiplied: bool) -> Result<(), Error> {
        self.products += u64::from(multiplied);
        if self.want == Want::Step {
            return Ok(());
        }
        match self.estimator.doubled() {
            Some(stored) => self.state.evaluate_doubled(stored, v, &mut self.gradient)?,
            None => self.state.evaluate(v),
        }
        if v.weighted.is_some() {
            v.image.copy_from_slice(v.misfit);
        }
        Ok(())
    }

    /// Takes the step that the pass was for, if it was for one.
    pub fn absorb(&mut self, v: &mut Vectors, multiplied: bool) {
        if let (Want::Step, Some(stepper)) = (self.want, &mut self.stepper) {
            // With `weighted`, the search direction's norm comes from a recurrence.
            let obstacle = stepper.absorb(&mut self.state, v).err();
            self.obstacle =
                obstacle.map(|met| if v.weighted.is_some() { met.unproven() } else { met });
        } else if let Some((search, weighted)) = v.search_and_weighted().filter(|_| multiplied) {
            search.copy_from_slice(weighted);
        }
    }

    /// Measures the new descent. Returns whether its search direction is needed too, which it is not once
    /// the goal holds. A preconditioner can cost far more than a product.
    pub fn measure(&mut self, v: &mut Vectors) -> bool {
        if let Some(gradient) = v.gradient.as_mut().filter(|_| self.works_alone()) {
            gradient.copy_from_slice(&self.gradient);
        }
        self.state.plain_square =
            v.gradient.as_deref().map_or(self.state.misfit_square, |g| dot(g, g));
        self.settings.history || self.estimator.has_aim() || !self.criterion.holds(&self.state)
    }

    /// Finishes a pass, and prepares the next.
    pub fn decide(
        &mut self,
        v: &mut Vectors,
        callback: &mut dyn FnMut(&Step) -> ControlFlow<()>,
    ) -> Result<Want, Error> {
        self.want = match (self.want, self.obstacle.take()) {
            (Want::Check(ending), _) => self.after_check(v, ending),
            (_, Some(obstacle)) => self.after_obstacle(v, obstacle, callback)?,
            (Want::Evaluate, None) => {
                if self.steps == 0 {
                    self.initial = self.record().preconditioned.max(1.0);
                }
                match self.report(callback) {
                    Some(Stop::Diverged) => Want::Stop(Stop::Diverged),
                    ending => self.after_check(v, ending),
                }
            }
            (_, None) => {
                self.stepper.iter_mut().for_each(|stepper| stepper.settle(&mut self.state, v));
                self.after_step(v, callback)
            }
        };
        match (self.want, &mut self.stepper) {
            (Want::Step, Some(stepper)) => stepper.propose(&mut self.state, v),
            (Want::Step, None) => {
                add_scaled(&mut self.state.iterate, 1.0, v.search());
                (self.steps, self.want) = (self.steps + 1, Want::Evaluate);
                self.estimator.prepare(&self.state, None);
                v.input.copy_from_slice(&self.state.iterate);
            }
            (Want::Check(ending), _) => self.check(v, ending),
            _ => {}
        }
        Ok(self.want)
    }

    /// Has the next pass recompute the misfit.
    pub fn check(&mut self, v: &mut Vectors, ending: Option<Stop>) {
        self.want = Want::Check(ending);
        self.estimator.prepare(&self.state, Some(v.search()));
        v.input.copy_from_slice(&self.state.iterate);
    }

    /// Records the iterate and shows it to the callback. Returns the reason to end here, if there is one.
    fn report(&mut self, callback: &mut dyn FnMut(&Step) -> ControlFlow<()>) -> Option<Stop> {
        let record = self.record();
        if self.settings.history {
            self.history.push(record);
        }
        let (iterate, unit) = (&self.state.iterate, self.criterion.unit);
        match callback(&Step { job: self.index, step: self.steps, record, iterate, unit }) {
            _ if self.has_diverged(record.preconditioned) => Some(Stop::Diverged),
            ControlFlow::Break(()) => Some(Stop::Interrupted),
            ControlFlow::Continue(()) => {
                (self.steps >= self.settings.steps).then_some(Stop::StepLimit)
            }
        }
    }

    fn after_step(
        &mut self,
        v: &Vectors,
        callback: &mut dyn FnMut(&Step) -> ControlFlow<()>,
    ) -> Want {
        self.steps += 1;
        let (ending, record) = (self.report(callback), self.record());
        if ending == Some(Stop::Diverged) {
            return Want::Stop(Stop::Diverged);
        }
        // The recurrence's residual keeps falling long after the true one has stopped, so check once it is far below
        // rounding.
        let start = self.best.as_ref().filter(|_| self.estimator.has_aim());
        let start = start.map_or(self.initial, |best| best.record.preconditioned);
        let spent =
            record.preconditioned < 1e-3 * f64::EPSILON * start && !self.settings.goal.is_zero();
        let reached = self.criterion.holds(&self.state)
            && self.estimator.is_near(&self.state, v.search(), self.steps);
        if ending.is_none() && !reached && !spent {
            return Want::Step;
        }
        self.claimed = if reached { record.residual } else { 0.0 };
        Want::Check(ending)
    }

    fn after_check(&mut self, v: &Vectors, ending: Option<Stop>) -> Want {
        let (record, claimed) = (self.record(), std::mem::take(&mut self.claimed));
        if let Some(last) = self.history.last_mut() {
            *last = record;
        }
        let (holds, is_start) =
            (self.criterion.holds(&self.state), self.steps == 0 && self.products <= 1);
        if !is_start || holds || ending.is_some() {
            self.estimator.measure(&self.state, v.search(), self.steps);
        }
        if holds && self.estimator.is_reached() {
            self.best = None;
            return Want::Stop(Stop::Converged);
        } else if ending.is_none() && (is_start || self.settings.goal.is_zero()) {
            return Want::Step;
        }
        let by_error = self.estimator.has_aim()
            && !(self.job.least_residual && ending == Some(Stop::Floor))
            && (holds || self.stepper.is_none());
        let distance = if by_error { self.estimator.measured() } else { record.residual };
        self.halved = if distance < 0.5 * self.halved.0 {
            (distance, 0)
        } else {
            // A check does not count as failed if the true residual is within 10% of the recurrence's, which then only
            // crossed the goal a little early.
            (self.halved.0, self.halved.1 + u32::from(by_error || record.residual >= 1.1 * claimed))
        };
        self.restart();
        let stalled = (self.halved.1 >= PATIENCE)
            .then(|| if self.at_floor() { Stop::Floor } else { Stop::Stalled });
        // A small least-squares residual says less of the fit than the loss does.
        let by_loss = !by_error && self.state.form.is_factored();
        let mut rank = (!holds, if by_loss { record.loss } else { distance });
        let shorten = ending == Some(Stop::Floor) && std::mem::take(&mut self.shorten);
        if shorten {
            // The shorter iterate is kept if it fits as well.
            rank.1 *= 1.0001;
        }
        if shorten
            || ending == Some(Stop::Interrupted)
            || self.best.as_ref().is_none_or(|best| rank <= best.rank)
        {
            let suffices = match self.settings.goal {
                Goal::Error(share) => {
                    self.estimator.error() <= share || self.is_at_rounding(ending)
                }
                _ => holds,
            };
            let (iterate, error) = (self.state.iterate.clone(), self.estimator.error());
            self.best = Some(Checked { iterate, record, error, rank, suffices });
        }
        if shorten {
            // What is left of the target is its part in the null space, which each step has added to the iterate.
            let along = dot(&self.state.iterate, v.misfit) / self.state.misfit_square;
            add_scaled(&mut self.state.iterate, -along, v.misfit);
            return Want::Check(ending);
        }
        ending.or(stalled).map_or(Want::Step, Want::Stop)
    }

    /// Whether the error is as small as the conditioning allows. It applies only to a run that is not ending, or to a
    /// design's run that ends at its floor.
    fn is_at_rounding(&self, ending: Option<Stop>) -> bool {
        let spent = ending == Some(Stop::Floor) && self.state.form.is_factored();
        (ending.is_none() || spent) && self.estimator.is_explained()
    }

    fn after_obstacle(
        &mut self,
        v: &Vectors,
        obstacle: Obstacle,
        callback: &mut dyn FnMut(&Step) -> ControlFlow<()>,
    ) -> Result<Want, Error> {
        if let Obstacle::Suspect { quotient, stretch_square } = obstacle {
            // The run's own vectors may all lie near the null space, and so say nothing of the norm.
            let norm = self.norm.map_or_else(|| self.problem.norm(), Ok)?;
            let (norm, highest) = *self.norm.insert(norm);
            // Temple's inequality, with twice the estimate for a bound on the largest eigenvalue.
            let spread = (stretch_square - quotient * quotient).max(0.0);
            let lowest = quotient - spread / (2.0 * norm.max(stretch_square.sqrt()) - quotient);
            if lowest < -self.problem.precision()?.indefinite() * norm {
                return Err(Error::Indefinite { lowest, highest });
            }
        } else if obstacle == Obstacle::Null && self.state.form.loss_is_objective() {
            self.state.ritz.record(self.state.descent_square, 0.0);
        }
        let left = self.record().preconditioned;
        Ok(match obstacle {
            Obstacle::Overflow => return Err(Error::NotFinite),
            // A run of fixed length goes on, from a fresh direction or standing still.
            _ if self.settings.goal.is_zero() => {
                self.restart();
                self.after_step(v, callback)
            }
            // A direction of slightly negative curvature lies in the null space, which rounding has perturbed.
            Obstacle::Null | Obstacle::Suspect { .. }
                if left > (1e3 * self.state.rounding).max(1e-10)
                    && (obstacle == Obstacle::Null || self.job.least_residual) =>
            {
                Want::Check(Some(Stop::Floor))
            }
            _ => Want::Check(None),
        })
    }

    fn restart(&mut self) {
        self.stepper.iter_mut().for_each(|stepper| stepper.restart());
        self.state.ritz.restart();
    }

    pub fn record(&self) -> Record {
        self.criterion.record(&self.state)
    }

    /// Whether the loss has a floor above the goal, as far as a vanishing descent shows.
    fn at_floor(&self) -> bool {
        self.state.form.is_factored()
            && matches!(self.settings.goal, Goal::Loss(_))
            && (self.stepper.is_none()
                || self.state.gradient_is_below((100.0 * self.state.rounding).max(1e-8)))
    }

    fn has_diverged(&self, residual: f64) -> bool {
        // Stable constant rates keep |pₙ| below 2n + 1. Other schedules may overshoot far more.
        let allowed = match self.job.method {
            Method::Scheduled(schedule) if schedule.constant_rates().is_some() => {
                100.0 + 4.0 * self.steps as f64
            }
            Method::Scheduled(_) => 1e14,
            _ => 1e100,
        };
        !residual.is_finite() || residual > allowed * self.initial
    }

    /// The best iterate whose residual was recomputed, unless the run diverged.
    pub fn finish(self, stop: Stop) -> Outcome {
        let (last, extremes) = (self.record(), self.estimator.extremes(&self.state));
        let met_null = has_met_null(&self.state, extremes);
        let error = if stop == Stop::Diverged { f64::INFINITY } else { self.estimator.error() };
        let (mut solution, last, error, stop) = match self.best.filter(|_| stop != Stop::Diverged) {
            Some(Checked { iterate, record, error, suffices, .. }) => {
                (iterate, record, error, if suffices { Stop::Converged } else { stop })
            }
            None => (self.state.iterate, last, error, stop),
        };
        scale(&mut solution, self.criterion.unit);
        Outcome {
            solution,
            stop,
            steps: self.steps,
            products: self.products,
            last,
            // At a floor the estimate is wrong: it attributes a residual in the null space to the least positive
            // eigenvalue.
            error: Some(error).filter(|error| {
                error.is_finite() && (stop != Stop::Floor || self.stepper.is_none())
            }),
            extremes,
            met_null,
            initial_residuals: self.criterion.initial_residuals(),
            history: self.history,
        }
    }
}
