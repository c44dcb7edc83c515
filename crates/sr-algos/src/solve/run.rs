//! One job's life: when it steps, when its residual is recomputed, and when it stops.

use std::ops::ControlFlow;

use sr_measure::{Form, Goal};
use sr_operator::vector::{norm, scale};

use super::conjugate::{Conjugate, Residuals};
use super::gauge::Gauge;
use super::scheduled::Scheduled;
use super::stable::Stable;
use super::stepper::{Obstacle, State, Stepper, Vectors};
use super::{Job, Outcome, Record, Settings, Step, Stop, mapped};
use crate::prober::indefinite_share;
use crate::problem::Matrix;
use crate::{Error, Method, Prober, Problem};

/// Checks in a row that may fail to halve the true residual before a run counts as stalled.
const PATIENCE: u32 = 3;

/// What a run asks of the next pass over the matrix.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Want {
    /// To evaluate its starting point.
    Start,
    Step,
    /// To recompute its misfit. If the goal does not hold then, it ends with this, or goes on.
    Check(Option<Stop>),
    Stop(Stop),
}

pub(super) struct Run<'a> {
    pub job: usize,
    problem: &'a Problem<'a>,
    method: &'a Method,
    settings: Settings,
    stepper: Box<dyn Stepper + 'a>,
    state: State,
    want: Want,
    obstacle: Option<Obstacle>,
    /// Known once a probe has cleared the matrix of being indefinite.
    lambda_max: Option<f64>,
    gauge: Gauge<'a>,
    /// The residual at the start, or 1 if that is less.
    initial: f64,
    /// The least true residual so far, and the checks since it last halved.
    best: (f64, u32),
    /// The running residual that is being checked, if any.
    claimed: f64,
    steps: u64,
    products: u64,
    history: Vec<Record>,
}

/// A power of two near `x`, so that dividing by it changes no digit.
fn power_of_two(x: f64) -> f64 {
    if x.is_normal() { x.log2().round().exp2() } else { 1.0 }
}

impl<'a> Run<'a> {
    pub fn new(
        problem: &'a Problem<'a>,
        (index, jobs): (usize, usize),
        job: &Job<'a>,
        settings: Settings,
        v: &mut Vectors,
    ) -> Result<Self, Error> {
        let (form, (rows, cols)) = (problem.form(), problem.operator().shape());
        let mut target = job.target.unwrap_or(problem.target()).to_vec();
        Problem::check_target(&target, rows)?;
        let mut iterate = job.start.map_or_else(|| vec![0.0; cols], <[f64]>::to_vec);
        if iterate.len() != cols || !norm(&iterate).is_finite() {
            return Err(Error::Start { len: iterate.len(), cols });
        }

        let mut unit = power_of_two(norm(&target));
        if let (Matrix::Design(matrix), Some(gradient)) = (&problem.matrix, &mut v.gradient) {
            // With Jᵀy of order 1, the squares of y and of JJᵀy lie evenly on either side.
            matrix.apply_transpose(&target, gradient).map_err(Error::Apply)?;
            unit = Some(norm(gradient)).filter(|&norm| norm > 0.0).map_or(unit, power_of_two);
            scale(gradient, unit.recip());
        }
        scale(&mut target, unit.recip());
        let gauge = Gauge::new(problem, unit, &target, v.gradient.as_deref().unwrap_or(&target))?;
        scale(&mut iterate, unit.recip());
        v.input.copy_from_slice(&iterate);

        // A run of fixed length never checks its residual, so it must not work on single precision's rounding.
        let rounding = problem.operator().precision().products;
        let unchecked = settings.goal.is_zero() && form == Form::Gram;
        let null = problem.null.max(if unchecked { 16.0 * (rounding - f64::EPSILON) } else { 0.0 });
        let momentum = *job.method != Method::SteepestDescent;
        let stepper: Box<dyn Stepper> = match job.method {
            Method::Scheduled(schedule) => Box::new(Scheduled::new(schedule, cols)),
            Method::StableCg => Box::new(Stable::new((rows, cols), settings.steps, jobs)?),
            _ if form == Form::Gram => Box::new(Residuals::new(momentum, cols)),
            _ => Box::new(Conjugate::new(momentum)),
        };
        Ok(Self {
            job: index,
            problem,
            method: job.method,
            settings,
            stepper,
            state: State {
                form,
                target,
                iterate,
                loss: 0.0,
                misfit_square: 0.0,
                descent_square: 0.0,
                norm_square: 0.0,
                rounding,
                null,
            },
            want: Want::Start,
            obstacle: None,
            lambda_max: None,
            gauge,
            initial: 1.0,
            best: (f64::INFINITY, 0),
            claimed: 0.0,
            steps: 0,
            products: 0,
            history: Vec::new(),
        })
    }

    pub fn absorb(&mut self, v: &mut Vectors, multiplied: bool) {
        self.products += u64::from(multiplied);
        match self.want {
            Want::Step => self.obstacle = self.stepper.absorb(&mut self.state, v).err(),
            _ => self.state.evaluate(v),
        }
    }

    /// Finishes a pass, and prepares the next.
    pub fn decide(
        &mut self,
        v: &mut Vectors,
        callback: &mut dyn FnMut(&Step) -> ControlFlow<()>,
    ) -> Result<Want, Error> {
        self.state.measure_descent(v);
        self.gauge.read(v.input_and_descent().1);
        self.want = match (self.want, self.obstacle.take()) {
            (Want::Check(ending), _) => self.after_check(ending),
            (_, Some(obstacle)) => self.after_obstacle(obstacle, callback)?,
            (Want::Start, None) => {
                self.initial = self.own_residual().max(1.0);
                self.after_step(callback, false)
            }
            (_, None) => {
                self.stepper.settle(&mut self.state, v);
                self.steps += 1;
                self.after_step(callback, true)
            }
        };
        match self.want {
            Want::Step => self.stepper.propose(&mut self.state, v),
            Want::Check(_) => v.input.copy_from_slice(&self.state.iterate),
            _ => {}
        }
        Ok(self.want)
    }

    fn after_step(
        &mut self,
        callback: &mut dyn FnMut(&Step) -> ControlFlow<()>,
        drifted: bool,
    ) -> Want {
        let record = self.record();
        if self.settings.history {
            self.history.push(record);
        }
        let step = Step {
            job: self.job,
            step: self.steps,
            record,
            iterate: &self.state.iterate,
            unit: self.gauge.unit,
            preconditioner: self.problem.preconditioner,
        };
        let ending = match callback(&step) {
            _ if self.has_diverged(self.own_residual()) => return Want::Stop(Stop::Diverged),
            ControlFlow::Break(()) => Some(Stop::Interrupted),
            ControlFlow::Continue(()) => {
                (self.steps >= self.settings.steps).then_some(Stop::StepLimit)
            }
        };
        // A running residual keeps falling long after the true one has stopped.
        let spent = drifted && self.own_residual() < 1e-3 * f64::EPSILON * self.initial;
        match (drifted, ending) {
            (true, _)
                if ending.is_some()
                    || self.reached()
                    || (spent && !self.settings.goal.is_zero()) =>
            {
                self.claimed = record.residual;
                Want::Check(ending)
            }
            _ if self.reached() => Want::Stop(Stop::Converged),
            (_, Some(stop)) => Want::Stop(stop),
            _ => Want::Step,
        }
    }

    fn after_check(&mut self, ending: Option<Stop>) -> Want {
        let (record, claimed) = (self.record(), std::mem::take(&mut self.claimed));
        if let Some(last) = self.history.last_mut() {
            *last = record;
        }
        self.best = if record.residual < 0.5 * self.best.0 {
            (record.residual, 0)
        } else {
            // A running residual that was nearly right just crossed the goal a little early.
            (self.best.0, self.best.1 + u32::from(record.residual >= 1.1 * claimed))
        };
        self.stepper.restart();
        // A preconditioned run that can do no more has still done what was asked.
        let over = self.problem.balance.is_none() && (ending.is_some() || self.best.1 >= PATIENCE);
        match ending {
            _ if self.reached() || (over && self.gauge.holds(&self.state, self.settings.goal)) => {
                Want::Stop(Stop::Converged)
            }
            Some(stop) => Want::Stop(stop),
            None if self.best.1 >= PATIENCE => {
                Want::Stop(if self.at_floor() { Stop::Floor } else { Stop::Stalled })
            }
            None => Want::Step,
        }
    }

    fn after_obstacle(
        &mut self,
        obstacle: Obstacle,
        callback: &mut dyn FnMut(&Step) -> ControlFlow<()>,
    ) -> Result<Want, Error> {
        if let Obstacle::Suspect { quotient } = obstacle {
            // The probe gives the clearer verdict, but may not reach the eigenvalue in question.
            let probe = || Ok::<_, Error>(Prober::new(self.problem, 0)?.survey(100)?.lambda_max());
            let highest = *self.lambda_max.insert(self.lambda_max.map_or_else(probe, Ok)?);
            if quotient < -indefinite_share(self.problem.precision().entries) * highest {
                return Err(Error::Indefinite { lowest: quotient, highest });
            }
        }
        Ok(match obstacle {
            Obstacle::Overflow => return Err(Error::NotFinite),
            // A run of fixed length goes on, from a fresh direction or standing still.
            _ if self.settings.goal.is_zero() => {
                self.stepper.restart();
                self.steps += 1;
                self.after_step(callback, true)
            }
            Obstacle::Null if self.own_residual() > (1e3 * self.state.rounding).max(1e-10) => {
                Want::Check(Some(Stop::Floor))
            }
            _ => Want::Check(None),
        })
    }

    pub fn loss(&self) -> f64 {
        self.record().loss
    }

    /// Ends the run at the step that it has taken, once its misfit is recomputed.
    pub fn interrupt(&mut self, v: &mut Vectors) {
        self.want = Want::Check(Some(Stop::Interrupted));
        v.input.copy_from_slice(&self.state.iterate);
    }

    fn own_residual(&self) -> f64 {
        self.gauge.own_residual(&self.state)
    }

    fn record(&self) -> Record {
        self.gauge.record(&self.state)
    }

    fn reached(&self) -> bool {
        self.gauge.reached(&self.state, self.settings.goal)
    }

    /// Whether a least-squares gradient has vanished although the misfit has not.
    fn at_floor(&self) -> bool {
        self.state.form == Form::Design
            && matches!(self.settings.goal, Goal::Loss(_))
            && self.state.gradient_is_below((100.0 * self.state.rounding).max(1e-8))
    }

    fn has_diverged(&self, residual: f64) -> bool {
        // Stable constant rates keep |pₙ| below 2n + 1. Other schedules may overshoot far more.
        let allowed = match self.method {
            Method::Scheduled(schedule) if schedule.constant_rates().is_some() => {
                100.0 + 4.0 * self.steps as f64
            }
            Method::Scheduled(_) => 1e14,
            _ => 1e100,
        };
        !residual.is_finite() || residual > allowed * self.initial
    }

    pub fn finish(mut self, stop: Stop) -> Outcome {
        let last = self.record();
        let initial_residual = self.gauge.initial_residual(&self.state);
        if let Some(preconditioner) = self.problem.preconditioner {
            self.state.iterate = mapped(preconditioner, &self.state.iterate);
        }
        scale(&mut self.state.iterate, self.gauge.unit);
        Outcome {
            initial_residual,
            solution: self.state.iterate,
            stop,
            steps: self.steps,
            products: self.products,
            last,
            history: self.history,
        }
    }
}
