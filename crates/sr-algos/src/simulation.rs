//! Runs a method on a small problem that stands in for a probed one.

use sr_measure::{Form, Goal, Survey};
use sr_operator::vector::{add_scaled, dot, fused, norm, scale};
use sr_operator::{ApplyError, Operator, Transpose};

use crate::{Error, Method, Outcome, Problem, Settings, solve};

/// The most atom-steps that a simulation takes: about a tenth of a second.
const WORK: u64 = 60_000_000;

pub(crate) struct Simulation<'a> {
    survey: &'a Survey,
    method: &'a Method,
    atoms: Vec<(f64, f64)>,
    settings: Settings,
    /// For this many steps the stand-in is as good as the problem.
    pub exact: u64,
}

impl<'a> Simulation<'a> {
    pub fn new(survey: &'a Survey, method: &'a Method, goal: Goal, steps: u64) -> Self {
        let (measure, exact) = survey.target().stand_in();
        // A least-squares residual takes one more moment than the loss.
        let exact = exact - u64::from(survey.form() == Form::Design && steps == u64::MAX);
        // Rounding wakes eigenvalues that the target misses, wherever they are.
        let hidden = [1.0, 0.6, 0.3, 0.1, 1e-2, 1e-3, 1e-5, 1e-7]
            .map(|share| (share * survey.lambda_max(), 0.0));
        let atoms: Vec<_> = measure.atoms().chain(hidden).collect();
        let settings = Settings {
            goal,
            history: steps < u64::MAX,
            steps: steps.min(WORK / (atoms.len() as u64 + 200)),
        };
        Self { survey, method, atoms, settings, exact }
    }

    /// The plain run, and two with the problem changed by what rounding might do.
    pub fn shaken_runs(&self) -> Result<[Outcome; 3], Error> {
        Ok([self.run(None)?, self.run(Some(1.0))?, self.run(Some(2.0))?])
    }

    pub fn run(&self, shake: Option<f64>) -> Result<Outcome, Error> {
        let probe = self.survey.target();
        let wobble = |i: usize, phase: f64| {
            shake.map_or(0.0, |shake| (shake * ((i + 1) * (i + 2)) as f64 + phase).sin())
        };
        let entry = |(i, &(lambda, _)): (usize, &(f64, f64))| {
            let nudge =
                if lambda > 0.0 { 0.5 * probe.noise() + 2.0 * f64::EPSILON * lambda } else { 0.0 };
            let lambda = lambda + nudge * wobble(i, 0.0);
            if self.survey.form() == Form::Design { lambda.sqrt() } else { lambda }
        };
        // A known spectrum is a truly diagonal problem.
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
