//! Runs a method on a small problem that stands in for a probed one.

use sr_measure::{Form, Goal, Survey};
use sr_operator::vector::{add_scaled, dot, fused, norm, scale};
use sr_operator::{ApplyError, Operator, Transpose};

use crate::{Error, Method, Outcome, Problem, Record, Settings, solve};

/// The most work that a simulation takes, in steps times atoms: about a tenth of a second.
const WORK: u64 = 60_000_000;

pub(crate) struct Simulation<'a> {
    survey: &'a Survey,
    method: &'a Method,
    atoms: Vec<(f64, f64)>,
    settings: Settings,
    /// The number of steps for which the small problem gives the same results as the real one.
    exact: u64,
}

impl<'a> Simulation<'a> {
    /// Without a number of `steps`, it runs to the goal.
    pub fn new(survey: &'a Survey, method: &'a Method, goal: Goal, steps: Option<u64>) -> Self {
        let (measure, exact) = (survey.target().stand_in(), survey.target().exact_steps());
        // A least-squares residual takes one more moment than the loss.
        let exact = exact - u64::from(survey.form().is_factored() && steps.is_none());
        // Rounding excites eigenvalues on which the target has no mass, so add massless atoms across the spectrum.
        let hidden = [1.0, 0.6, 0.3, 0.1, 1e-2, 1e-3, 1e-5, 1e-7]
            .map(|share| (share * survey.lambda_max(), 0.0));
        let atoms: Vec<_> = measure.atoms().chain(hidden).collect();
        // Steepest descent has an estimate for the steps beyond, so its simulation can be cut short.
        let patience =
            if *method == Method::SteepestDescent { survey.target().patience() } else { u64::MAX };
        let settings = Settings {
            goal,
            history: true,
            steps: steps.unwrap_or(patience).min(WORK / (atoms.len() as u64 + 200)),
        };
        Self { survey, method, atoms, settings, exact }
    }

    /// The unperturbed run, and a bound on the error of its loss at each step, for as many steps as count as measured.
    ///
    /// Steepest descent can be chaotic, so it is trusted only until runs on slightly perturbed problems depart from it.
    pub fn trusted_run(&self) -> Result<(Outcome, Vec<f64>), Error> {
        let (run, shaken) = (self.run(None)?, [self.run(Some(1.0))?, self.run(Some(2.0))?]);
        let floor = 1e-13 * self.survey.initial_loss();
        let error = |(step, record): (usize, &Record)| {
            let gap = |value: fn(&Record) -> f64| {
                let gap = |other: &Outcome| {
                    (value(other.history.get(step).unwrap_or(&other.last)) - value(record)).abs()
                };
                100.0 * gap(&shaken[0]).max(gap(&shaken[1])) + 1e-9 * value(record).abs()
            };
            // Rounding moves an objective in proportion to the iterate's square, which is huge along a null space.
            let (probe, is_objective) =
                (self.survey.target(), self.survey.form().loss_is_objective());
            let reach = if is_objective && step > 0 {
                2.0 * record.loss / probe.mass().sqrt()
            } else {
                0.0
            };
            let error = gap(|record| record.loss) + (probe.noise() * reach * reach).max(0.0);
            // Near its minimum the loss is insensitive to the residual, so with a goal the runs must agree in both.
            let steady = error <= (5e-7 * record.loss.abs()).max(1e-9 * floor)
                && (self.settings.goal.is_zero()
                    || gap(|record| record.residual) <= 1e-6 * record.residual + 1e-12);
            (step as u64 <= self.exact && steady).then_some(error + floor)
        };
        let errors = run.history.iter().enumerate().map_while(error).collect();
        Ok((run, errors))
    }

    pub fn run(&self, shake: Option<f64>) -> Result<Outcome, Error> {
        let probe = self.survey.target();
        let wobble = |i: usize, phase: f64| {
            shake.map_or(0.0, |shake| (shake * ((i + 1) * (i + 2)) as f64 + phase).sin())
        };
        let entry = |(i, &(lambda, _)): (usize, &(f64, f64))| {
            let nudge = 0.5 * probe.noise().min(lambda) + 2.0 * f64::EPSILON * lambda;
            let lambda = lambda + nudge * wobble(i, 0.0);
            if self.survey.form().is_factored() { lambda.sqrt() } else { lambda }
        };
        // A known spectrum really is a diagonal problem, so it gets no reflection.
        let mut normal: Vec<f64> = (0..self.atoms.len())
            .map(|i| wobble(i, 1.0) * f64::from(probe.noise() > 0.0))
            .collect();
        let length = norm(&normal).max(f64::MIN_POSITIVE);
        scale(&mut normal, length.recip());
        let matrix =
            Reflected { diagonal: self.atoms.iter().enumerate().map(entry).collect(), normal };

        let mut target: Vec<f64> = self.atoms.iter().map(|atom| atom.1.sqrt()).collect();
        matrix.reflect(&mut target);
        let problem = match self.survey.form() {
            Form::Design => Problem::design(matrix, target),
            Form::Gram => Problem::gram(matrix, target),
            Form::Hessian => Problem::hessian(matrix, target),
        };
        solve(&problem?, self.method, self.settings)
    }
}

/// A diagonal matrix between two equal reflections. Like a dense matrix, and unlike a diagonal one,
/// it spreads each product's rounding over all the eigenvectors.
struct Reflected {
    diagonal: Vec<f64>,
    /// A unit vector, or 0 for no reflection.
    normal: Vec<f64>,
}

impl Reflected {
    fn reflect(&self, x: &mut [f64]) {
        let along = dot(x, &self.normal);
        add_scaled(x, -2.0 * along, &self.normal);
    }
}

impl Operator for Reflected {
    fn shape(&self) -> (usize, usize) {
        (self.diagonal.len(), self.diagonal.len())
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        for (x, y) in x.chunks(self.diagonal.len()).zip(y.chunks_mut(self.diagonal.len())) {
            let along = 2.0 * dot(x, &self.normal);
            fused([&mut *y], [x, &self.normal, &self.diagonal], |_, [x, n, d]| {
                ([d * (x - along * n)], [])
            });
            self.reflect(y);
        }
        Ok(())
    }

    fn cost(&self) -> usize {
        self.diagonal.len()
    }
}

impl Transpose for Reflected {
    fn apply_transpose(&self, x: &[f64], y: &mut [f64]) -> Result<(), ApplyError> {
        self.apply(x, y)
    }
}
