//! A problem together with how it is described to the user.

use std::cell::OnceCell;
use std::rc::Rc;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};
use sr_algos::{Method, Problem};
use sr_measure::{Discrete, Form, Goal};
use sr_operator::{Operator, Preconditioner, memory};
use sr_poly::require;

use crate::input::held_out::HeldOut;
use crate::input::regression::Regression;
use crate::text::{Interface, Wording, count};
use crate::{Chosen, Error, LossFactors, Note, Refusal, SavedProbe};

/// What a problem is. Its notes serialise as their words.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Description {
    /// The form, which fixes the meaning of loss and residual.
    pub form: Form,
    /// One line that says what it is.
    pub summary: String,
    /// Further facts, including every choice made on the user's behalf.
    pub notes: Vec<Note>,
    /// The number of targets. Their losses add up.
    pub targets: usize,
    /// The preconditioner `M`, if there is one.
    pub preconditioner: Option<String>,
    /// Whether residuals, and the gram form's loss, are in the norm of `M⁻¹`.
    pub preconditioned_norm: bool,
    /// The front end whose option names the results use.
    #[serde(skip)]
    pub interface: Interface,
    /// The multiple of the loss that its results are for.
    #[serde(skip)]
    pub loss_scale: LossFactors,
}

impl Description {
    fn new(form: Form, summary: String, targets: usize) -> Self {
        Self {
            form,
            summary,
            notes: Vec::from_iter((targets > 1).then_some(Note::Targets(targets))),
            targets,
            preconditioner: None,
            preconditioned_norm: false,
            interface: Interface::default(),
            loss_scale: LossFactors::default(),
        }
    }

    /// A copy with one more note.
    pub(crate) fn noting(&self, note: Note) -> Self {
        let mut description = self.clone();
        description.notes.push(note);
        description
    }

    pub(crate) fn notes_in_words(&self) -> Vec<String> {
        self.notes.iter().map(|note| note.words(self.interface)).collect()
    }
}

impl Serialize for Description {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut keys = serializer.serialize_struct("Description", 6)?;
        keys.serialize_field("form", &self.form)?;
        keys.serialize_field("summary", &self.summary)?;
        keys.serialize_field("notes", &self.notes_in_words())?;
        keys.serialize_field("targets", &self.targets)?;
        keys.serialize_field("preconditioner", &self.preconditioner)?;
        keys.serialize_field("preconditioned_norm", &self.preconditioned_norm)?;
        keys.end()
    }
}

pub(crate) enum Source<'a> {
    Matrix(Problem<'a>),
    /// A diagonal problem, which needs no probe.
    Spectrum(Discrete),
    Saved(Box<SavedProbe>),
}

/// How much work a problem is.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Costs {
    /// The numbers that a step reads.
    pub step: usize,
    /// The rows plus the columns, times the targets.
    pub sides: usize,
    /// The columns.
    pub unknowns: usize,
}

/// What is analysed: a problem with a matrix, a spectrum that is already known, or a saved probe.
pub struct Subject<'a> {
    pub(crate) source: Source<'a>,
    /// How reports introduce it.
    pub description: Description,
    /// The ridge that `source` includes.
    pub(crate) ridge: f64,
    /// A list of ridges to forecast, each at least `ridge`. It is empty if there is only one.
    pub(crate) ridges: Vec<f64>,
    pub(crate) held_out: Option<HeldOut<'a>>,
    pub(crate) preconditioner: Option<Box<dyn Preconditioner + 'a>>,
    /// Whether the solution is the coefficients of a kernel model, whose norm means little.
    pub(crate) is_model: bool,
    /// What was done to the user's data to make the problem, and what was chosen from them.
    pub(crate) regression: Rc<Regression>,
    pub(crate) chosen: Chosen,
    /// The consecutive rows that each sample owns.
    pub(crate) outputs: usize,
    /// The small equivalent problem that probes use in place of a tall design. It is computed on first use.
    pub(crate) reduced: OnceCell<Option<Problem<'static>>>,
}

impl std::fmt::Debug for Subject<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Subject").field("description", &self.description).finish_non_exhaustive()
    }
}

impl<'a> Subject<'a> {
    pub(crate) fn of(source: Source<'a>, description: Description) -> Self {
        Self {
            source,
            description,
            ridge: 0.0,
            ridges: Vec::new(),
            held_out: None,
            preconditioner: None,
            is_model: false,
            regression: Rc::default(),
            chosen: Chosen::default(),
            outputs: 1,
            reduced: OnceCell::new(),
        }
    }

    /// A problem that will be probed.
    pub fn new(problem: Problem<'a>) -> Self {
        let (form, (rows, cols)) = (problem.form(), problem.shape());
        let (rows, cols) = (count(rows as u64), count(cols as u64));
        let summary = match form {
            Form::Design => format!("least squares, {rows} x {cols} design matrix"),
            Form::Gram => format!("kernel regression, {rows} x {cols} Gram matrix"),
            Form::Hessian => format!("positive semidefinite system, {rows} x {cols}"),
        };
        let description = Description::new(form, summary, problem.targets().len());
        let ridge = problem.ridge();
        let mut subject = Self { ridge, ..Self::of(Source::Matrix(problem), description) };
        if ridge > 0.0 {
            subject.description = subject.describe_at(ridge);
        }
        subject
    }

    /// The diagonal problem, in the gram form, that has this measure.
    pub fn spectrum(measure: Discrete) -> Self {
        let summary =
            format!("diagonal problem, {} eigenvalues", count(measure.eigenvalues().len() as u64));
        Self::of(Source::Spectrum(measure), Description::new(Form::Gram, summary, 1))
    }

    /// Adds `ridge` to the diagonal, or `½ ridge ‖w‖²` to a least-squares loss.
    pub fn with_ridge(mut self, ridge: f64) -> Result<Self, Error> {
        require("ridge", ridge, ridge >= 0.0, "finite and at least 0")?;
        self.source = match self.source {
            Source::Matrix(problem) => Source::Matrix(problem.with_ridge(ridge)?),
            Source::Spectrum(measure) => Source::Spectrum(shifted(&measure, ridge)?),
            Source::Saved(probe) => Source::Saved(probe.with_ridge(ridge)?.into()),
        };
        self.description = self.describe_at(self.ridge + ridge);
        (self.ridge, self.reduced) = (self.ridge + ridge, OnceCell::new());
        Ok(self)
    }

    /// Adds each of a list of ridges in turn. [`analyze`](crate::analyze()) forecasts them all from one probe.
    pub fn with_ridges(mut self, ridges: &[f64]) -> Result<Self, Error> {
        for &ridge in ridges {
            require("ridge", ridge, ridge >= 0.0, "finite and at least 0")?;
        }
        if ridges.len() > 1 {
            self.ridges = ridges.iter().map(|ridge| self.ridge + ridge).collect();
        }
        match ridges.iter().copied().reduce(f64::min) {
            Some(least) => self.with_ridge(least),
            None => Ok(self),
        }
    }

    /// Has analyses and runs use one's own preconditioner, which must be symmetric positive definite.
    pub fn with_preconditioner(self, preconditioner: impl Preconditioner + 'a) -> Self {
        Self { preconditioner: Some(Box::new(preconditioner)), ..self }
    }

    /// Adds data that the problem is not trained on. `matrix` takes a solution to its predictions there. Without
    /// `targets`, the predictions are not scored. A row whose target is NaN is not scored either.
    pub fn with_held_out(
        mut self,
        matrix: impl Operator + 'a,
        targets: Vec<Vec<f64>>,
    ) -> Result<Self, Error> {
        self.description.notes.push(Note::HeldOutRows(matrix.shape().0));
        let problem = self.problem().ok_or(Refusal::HeldOutWithoutMatrix)?;
        let offsets = self.regression.offsets.clone();
        let offsets = offsets.unwrap_or_else(|| vec![0.0; self.description.targets]);
        self.held_out = Some(HeldOut::new(problem, Box::new(matrix), targets, offsets)?);
        Ok(self)
    }

    /// The description, with this ridge in place of the present one.
    pub(crate) fn describe_at(&self, ridge: f64) -> Description {
        let mut description = self.description.clone();
        // A saved probe has only the words of its notes.
        let words = |note: &Note| note.words(self.description.interface);
        description.notes.retain(|note| words(note) != words(&Note::Ridge(self.ridge)));
        description.notes.push(Note::Ridge(ridge));
        description
    }

    /// Refuses a list of ridges, which only an analysis can take.
    pub(crate) fn check_one_ridge(&self) -> Result<(), Error> {
        if self.ridges.is_empty() { Ok(()) } else { Err(Refusal::SeveralRidges.into()) }
    }

    /// The discrepancy principle: the goal at which the misfit is `noise` times the target's norm.
    pub fn goal_at_noise(&self, noise: f64) -> Result<Goal, Error> {
        require(
            "noise",
            noise,
            1e-100 < noise && noise <= 1.0,
            "above 0 and at most 1: a share of the target's norm",
        )?;
        if self.ridge > 0.0 || !self.ridges.is_empty() || self.description.preconditioned_norm {
            return Err(Refusal::RegularisedTwice.into());
        }
        Ok(if self.description.form.loss_is_objective() {
            Goal::Residual(noise)
        } else {
            Goal::Loss(noise * noise)
        })
    }

    /// With a noise level, restates a Hessian system in the gram form, where CG minimises the residual. Classical CG's
    /// residual can stay above the noise level until it has fitted the noise. Schedules take the same steps in both
    /// forms.
    pub(crate) fn for_noise(&self, noise: Option<f64>) -> Option<Subject<'_>> {
        let source = match (&self.source, noise.and(Some(self.description.form))?) {
            (Source::Matrix(problem), Form::Hessian) => Source::Matrix(problem.as_gram()),
            (Source::Saved(probe), Form::Hessian) => {
                Source::Saved(probe.clone().into_gram().into())
            }
            _ => return None,
        };
        let description = Description { form: Form::Gram, ..self.description.noting(Note::AsGram) };
        Some(self.view(source, description))
    }

    /// For a Hessian that is negative semidefinite, the same system with the opposite sign.
    pub(crate) fn with_positive_sign(&self) -> Result<Option<Subject<'_>>, Error> {
        let Source::Matrix(problem) = &self.source else { return Ok(None) };
        let view =
            |negated| self.view(Source::Matrix(negated), self.description.noting(Note::Negated));
        Ok(problem.negated()?.map(view))
    }

    /// This subject, borrowed, with another form of its problem.
    pub(crate) fn view<'b>(&'b self, source: Source<'b>, description: Description) -> Subject<'b> {
        Subject {
            source,
            description,
            ridges: self.ridges.clone(),
            regression: self.regression.clone(),
            held_out: self.held_out.as_ref().map(HeldOut::view),
            preconditioner: self.preconditioner.as_deref().map(|own| Box::new(own) as _),
            reduced: OnceCell::new(),
            ..*self
        }
    }

    /// The goal that was given, directly or as a noise level.
    pub(crate) fn given_goal(
        &self,
        goal: Option<Goal>,
        noise: Option<f64>,
    ) -> Result<Option<Goal>, Error> {
        match (goal, noise) {
            (Some(_), Some(_)) => Err(Refusal::GoalAndNoise.into()),
            (_, Some(noise)) => self.goal_at_noise(noise).map(Some),
            (goal, _) => Ok(goal),
        }
    }

    /// Its problem, if it has a matrix, for the methods and probes of `sr_algos`.
    pub fn into_problem(self) -> Option<Problem<'a>> {
        if let Source::Matrix(problem) = self.source { Some(problem) } else { None }
    }

    pub(crate) fn problem(&self) -> Option<&Problem<'a>> {
        if let Source::Matrix(problem) = &self.source { Some(problem) } else { None }
    }

    /// The problem that probes run on: the reduced one, if there is one. Every command uses it, so that they all find
    /// the same `λ_max`.
    pub(crate) fn probed(&self) -> Result<Option<&Problem<'a>>, Error> {
        let Some(problem) = self.problem() else { return Ok(None) };
        // Held-out predictions need the design's own unknowns, which a wide one loses.
        if self.held_out.is_some() && problem.shape().0 < problem.shape().1 {
            return Ok(Some(problem));
        }
        let reduced = match self.reduced.get() {
            Some(reduced) => reduced,
            None => problem.reduced().map(|reduced| self.reduced.get_or_init(|| reduced))?,
        };
        Ok(Some(reduced.as_ref().unwrap_or(problem)))
    }

    /// The length of one target's solution.
    pub fn unknowns(&self) -> usize {
        self.costs().unknowns
    }

    pub(crate) fn costs(&self) -> Costs {
        match &self.source {
            Source::Matrix(problem) => {
                let (rows, cols) = problem.operator().shape();
                Costs {
                    step: problem.step_cost(),
                    sides: (rows + cols) * problem.targets().len(),
                    unknowns: cols,
                }
            }
            Source::Spectrum(measure) => {
                let unknowns = measure.eigenvalues().len();
                Costs { step: 9 * unknowns, sides: 2 * unknowns, unknowns }
            }
            Source::Saved(probe) => probe.costs,
        }
    }

    /// The step after which stable CG starts afresh.
    pub(crate) fn restart(&self) -> u64 {
        let sides = self.costs().sides.max(1);
        memory::affordable(Method::basis_capacity(sides), sides.saturating_mul(8)) as u64
    }

    /// The number of steps that read 2e11 numbers, clamped to between ten thousand and a million.
    pub fn default_step_limit(&self) -> u64 {
        ((2e11 / self.costs().step as f64) as u64).clamp(10_000, 1_000_000)
    }

    /// 1e-6, or 1e-4 for an operator in single precision.
    pub(crate) fn default_tolerance(&self) -> f64 {
        let single = matches!(&self.source, Source::Matrix(problem) if problem.operator().precision().products > 1e-9);
        if single { 1e-4 } else { 1e-6 }
    }

    /// A thousandth of the loss for a kernel problem, and a relative residual of 1e-6 otherwise.
    pub fn default_goal(&self) -> Goal {
        if self.description.form.loss_is_residual() {
            Goal::Loss(1e-3)
        } else {
            Goal::Residual(self.default_tolerance())
        }
    }
}

/// The measure with every eigenvalue raised by `ridge`.
pub(crate) fn shifted(measure: &Discrete, ridge: f64) -> Result<Discrete, Error> {
    Ok(Discrete::new(measure.atoms().map(|(x, mass)| (x + ridge, mass)))?)
}
