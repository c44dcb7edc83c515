//! The theorems by number and by name, and what each needs.

use serde::Serialize;
use sr_bounds::{self as bounds, Bidiagonal, JacobiRates, Prediction, Regime};
use sr_measure::{Density, EigenvalueDecay, Measure, PowerLaw, Source};
use sr_poly::{Jacobi, Schedule};

use crate::{BoundRequest, Error, Name, Parameter, Refusal, Spec, Unmet};

/// A published result.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Theorem {
    /// Its number in the paper. A number with no point is an equation's. A result of another paper has
    /// no number, and repeats its name here.
    pub number: &'static str,
    /// What it is called, such as `Corollary 4.8`.
    pub title: &'static str,
    /// A name that can stand for the number.
    pub name: &'static str,
    /// What it says.
    pub summary: &'static str,
    /// The method that it is about by default, if it is about one.
    #[serde(skip)]
    pub(crate) method: Option<Name>,
    #[serde(skip)]
    pub(crate) evaluate: fn(&Inputs) -> Result<Prediction, Error>,
}

const fn theorem(
    number: &'static str,
    title: &'static str,
    name: &'static str,
    method: Option<Name>,
    summary: &'static str,
    evaluate: fn(&Inputs) -> Result<Prediction, Error>,
) -> Theorem {
    Theorem { number, title, name, summary, method, evaluate }
}

const GD: Option<Name> = Some(Name::Gd);
const JACOBI: Option<Name> = Some(Name::Jacobi);
const CG: Option<Name> = Some(Name::Cg);
const SD: Option<Name> = Some(Name::Sd);

/// Velikanov and Yarotsky's results, in the paper's order.
#[rustfmt::skip]
pub(crate) static THEOREMS: [Theorem; 25] = [
    theorem("1", "Equation (1)", "classical-gd", GD, "Gradient descent, from the norm of the solution",
        |x| Ok(bounds::classical_descent(x.solution_square()?, x.descent_rate()?, x.law.lambda_max())?)),
    theorem("2", "Equation (2)", "classical-cg", CG, "CG, from the norm of the solution",
        |x| Ok(bounds::classical_conjugate(x.cg()?.solution_square()?, x.law.lambda_max())?)),
    theorem("4.1", "Theorem 4.1", "worst-case", GD, "Any schedule: the worst loss under the power law (upper), and the loss on it",
        |x| Ok(bounds::worst_case_loss(x.law, &x.schedule()?))),
    theorem("4.2", "Theorem 4.2", "constant-rates", GD, "Constant rates: the loss falls as n^-zeta",
        |x| Ok(bounds::constant_rates(x.law, &x.schedule()?)?)),
    theorem("4.3", "Theorem 4.3", "staircase", GD, "Constant rates are no faster when the eigenvalues decay",
        |x| Ok(bounds::discrete_power_law(x.law, x.nu()?, &x.schedule()?, 100_000)?.0)),
    theorem("4.4", "Theorem 4.4", "cg", CG, "CG on the power law, where no method is faster",
        |x| Ok(bounds::conjugate_gradients(x.cg()?.law))),
    theorem("4.5", "Proposition 4.5", "jacobi", JACOBI, "A Jacobi schedule on the power law",
        |x| Ok(x.jacobi(&[Name::Jacobi])?.on_power_law(x.law)?)),
    theorem("4.6", "Theorem 4.6", "flattening", JACOBI, "Its worst loss (upper) is within a constant of that on the power law",
        |x| Ok(x.jacobi(&[Name::Jacobi])?.flattened(x.law)?)),
    theorem("4.7", "Proposition 4.7", "flattening-constant", None, "That constant",
        |x| Ok(constant("C_zeta", bounds::flattening_constant(x.law.zeta())))),
    theorem("4.8", "Corollary 4.8", "heavy-ball", JACOBI, "A Jacobi schedule: the loss falls as n^-2zeta",
        |x| Ok(x.jacobi(&[Name::Jacobi])?.heavy_ball(x.law)?)),
    theorem("4.9", "Theorem 4.9", "scheduled-gd", Some(Name::ScheduledGd), "So it does without momentum; the upper bound is at steps 2^k - 1",
        |x| Ok(x.jacobi(&[Name::ScheduledGd, Name::Jacobi])?.scheduled_descent(x.law)?)),
    theorem("4.10", "Theorem 4.10", "cg-with-decay", Some(Name::StableCg), "Stable CG on decaying eigenvalues: n^-(2+nu)zeta",
        |x| Ok(bounds::conjugate_gradients_with_decay(x.law, x.decay()?, x.jacobi(&[Name::StableCg, Name::Cg, Name::Jacobi])?)?)),
    theorem("4.11", "Theorem 4.11", "predefined-lower", JACOBI, "No predefined schedule gains from that decay",
        |x| Ok(bounds::predefined_lower_bound(x.law, x.nu()?, &x.schedule()?, 0.1)?)),
    theorem("4.12", "Theorem 4.12", "cg-lower", Some(Name::StableCg), "An operator on which stable CG is that slow",
        |x| Ok(x.cg()?.bidiagonal()?.conjugate_gradients())),
    theorem("4.13", "Lemma 4.13", "eigenvalues", None, "That operator's n-th eigenvalue",
        |x| Ok(x.bidiagonal()?.eigenvalues())),
    theorem("4.14", "Proposition 4.14", "resolvent", None, "Its resolvent at epsilon = 1/n, of order epsilon^exponent",
        |x| Ok(x.bidiagonal()?.resolvent_curve()?)),
    theorem("4.15", "Theorem 4.15", "sd-cycle", SD, "Steepest descent: the sum of two inverse rates, and its limit",
        |x| Ok(bounds::steepest_descent_cycle(x.only(&[Name::Sd])?.law)?)),
    theorem("86", "Equation (86)", "sd-linear", SD, "Steepest descent with a gap above 0",
        |x| Ok(bounds::steepest_descent_linear(0.5 * x.law.mass(), x.only(&[Name::Sd])?.lambda_min()?, x.law.lambda_max())?)),
    theorem("4.16", "Theorem 4.16", "sd", SD, "Steepest descent: the loss falls as n^-zeta",
        |x| Ok(bounds::steepest_descent(x.only(&[Name::Sd])?.law)?)),
    theorem("93", "Equation (93)", "source", GD, "Any schedule: the worst loss under the source condition (also 94)",
        |x| x.source()),
    theorem("95", "Equation (95)", "source-gd", GD, "The same for gradient descent, with its asymptote",
        |x| x.only(&[Name::Gd])?.source()),
    theorem("96", "Equation (96)", "best-expansion", GD, "The best bound that the target expansion gives on the power law",
        |x| Ok(bounds::best_bound_on_power_law(x.law, &x.schedule()?, |both| both.target_expansion))),
    theorem("97", "Equation (97)", "best-source", GD, "The best that the source condition gives",
        |x| Ok(bounds::best_bound_on_power_law(x.law, &x.schedule()?, |both| both.source))),
    theorem("5.1", "Theorem 5.1", "comparison", GD, "For gradient descent, (97) is worse by a factor ln n",
        |x| Ok(bounds::comparison(x.law, x.descent_rate()?)?)),
    theorem("102", "Equation (102)", "threshold", GD, "The step at which a power law that ends at lambda_min stops applying",
        |x| Ok(constant("step", bounds::last_power_law_step(x.law, x.lambda_min()?, x.regime()?)?))),
];

/// Pedregosa and Scieur's results. Each is named after its method.
#[rustfmt::skip]
pub(crate) static AVERAGE_CASE: [Theorem; 3] = [
    theorem("uniform", "Uniform density", "uniform", Some(Name::Uniform),
        "The least expected error for eigenvalues spread evenly over an interval",
        |x| Ok(bounds::expected_error(x.uniform()?)?)),
    theorem("exponential", "Exponential density", "exponential", Some(Name::Exponential),
        "The least expected error for exponential eigenvalues, whatever their mean",
        |x| Ok(bounds::expected_error(x.exponential()?)?)),
    theorem("marchenko-pastur", "Marchenko-Pastur law", "marchenko-pastur", Some(Name::MarchenkoPastur),
        "The least expected error for a random design",
        |x| Ok(bounds::expected_error(x.marchenko_pastur()?)?)),
];

/// Velikanov, Kuznedelev and Yarotsky's result.
#[rustfmt::skip]
pub(crate) static MINI_BATCH: [Theorem; 1] = [
    theorem("sgd", "Mini-batch SGD", "sgd", None, "Constant rates: the expected loss falls as n^-min(zeta, 2 - 1/nu)",
        |x| Ok(bounds::stochastic_descent(x.law.zeta(), x.nu()?)?)),
];

impl Theorem {
    pub(crate) fn refusal(&self, unmet: Unmet) -> Error {
        Refusal::Theorem { number: self.number, unmet }.into()
    }

    /// Whether its values are expected errors under a density, which no power law enters.
    pub(crate) fn is_average_case(&self) -> bool {
        AVERAGE_CASE.iter().any(|result| result.name == self.name)
    }
}

fn constant(name: &'static str, value: f64) -> Prediction {
    Prediction { constants: vec![(name, value)], ..Prediction::default() }
}

/// The inputs that a theorem can ask for. Each accessor returns the value, or an error that says what to supply.
pub(crate) struct Inputs<'a> {
    pub theorem: Theorem,
    pub request: &'a BoundRequest,
    pub law: PowerLaw,
    pub method: Spec,
}

impl Inputs<'_> {
    fn only(&self, names: &[Name]) -> Result<&Self, Error> {
        if names.contains(&self.method.name()) {
            return Ok(self);
        }
        let given = Box::new(self.method.clone());
        Err(self.theorem.refusal(Unmet::Method { wanted: names.into(), given }))
    }

    fn cg(&self) -> Result<&Self, Error> {
        self.only(&[Name::Cg, Name::StableCg])
    }

    fn schedule(&self) -> Result<Schedule, Error> {
        self.method.schedule(self.law.lambda_max())
    }

    fn descent_rate(&self) -> Result<f64, Error> {
        Ok(self.only(&[Name::Gd])?.schedule()?.constant_rates().unwrap_or_default().alpha)
    }

    fn jacobi(&self, names: &[Name]) -> Result<JacobiRates, Error> {
        let get = |key, default| self.method.get(key).unwrap_or(default);
        self.only(names)?;
        Ok(JacobiRates {
            family: Jacobi::new(get(Parameter::A, self.law.zeta()), get(Parameter::B, 0.0))?,
            r: get(Parameter::R, 1.0),
        })
    }

    fn nu(&self) -> Result<f64, Error> {
        self.request.nu.ok_or_else(|| self.theorem.refusal(Unmet::Nu))
    }

    fn decay(&self) -> Result<EigenvalueDecay, Error> {
        Ok(EigenvalueDecay::new(self.nu()?, self.request.lambda.unwrap_or(self.law.lambda_max()))?)
    }

    fn bidiagonal(&self) -> Result<Bidiagonal, Error> {
        Ok(Bidiagonal::new(self.law, self.nu()?)?)
    }

    fn lambda_min(&self) -> Result<f64, Error> {
        self.request.lambda_min.ok_or_else(|| self.theorem.refusal(Unmet::LambdaMin))
    }

    fn solution_square(&self) -> Result<f64, Error> {
        let given = self.request.solution_norm.map(|norm| norm * norm);
        given
            .or(self.law.solution_square())
            .ok_or_else(|| self.theorem.refusal(Unmet::AttainableMinimum))
    }

    fn source(&self) -> Result<Prediction, Error> {
        Ok(bounds::source_condition(
            Source::new(self.law.zeta(), self.law.q())?,
            &self.schedule()?,
            self.law.lambda_max(),
        )?)
    }

    /// The parameters of the method `name`, which are also those of its density. An input that the
    /// density does not take is refused, because the values would not be those that were meant.
    fn model<const N: usize>(&self, name: Name, keys: [Parameter; N]) -> Result<[f64; N], Error> {
        self.only(&[name])?;
        let request = self.request;
        let inputs = [
            ("zeta", request.zeta),
            ("q", request.q),
            ("nu", request.nu),
            ("lambda", request.lambda),
            ("solution_norm", request.solution_norm),
            ("lambda_min", request.lambda_min),
            ("lambda_max", request.lambda_max),
        ];
        for (key, given) in inputs.into_iter().filter_map(|(key, given)| Some((key, given?))) {
            let parameter = name.parameters().iter().find(|parameter| parameter.key() == key);
            let unmet = match parameter.and_then(|&parameter| self.method.get(parameter)) {
                Some(own) if own.to_bits() == given.to_bits() => continue,
                Some(own) => Unmet::GivenTwice { key, given, own },
                None => Unmet::Unused(key),
            };
            return Err(self.theorem.refusal(unmet));
        }
        let mut values = [0.0; N];
        for (value, key) in values.iter_mut().zip(keys) {
            *value = self
                .method
                .get(key)
                .ok_or_else(|| self.theorem.refusal(Unmet::Parameter { method: name, key }))?;
        }
        Ok(values)
    }

    fn uniform(&self) -> Result<Density, Error> {
        let [low, high] =
            self.model(Name::Uniform, [Parameter::LambdaMin, Parameter::LambdaMax])?;
        Ok(Density::Uniform { low, high })
    }

    fn exponential(&self) -> Result<Density, Error> {
        self.model(Name::Exponential, [])?;
        Ok(Density::Exponential { mean: self.method.get(Parameter::Mean).unwrap_or(1.0) })
    }

    fn marchenko_pastur(&self) -> Result<Density, Error> {
        let [mean, high] =
            self.model(Name::MarchenkoPastur, [Parameter::Mean, Parameter::LambdaMax])?;
        Density::marchenko_pastur(mean, high)?;
        // Late steps magnify an error in the ratio. Computed so, it is exactly 1 for a square design.
        let root = (mean / high).sqrt();
        let ratio = (root / (1.0 - root)).powi(2);
        Ok(Density::MarchenkoPastur { ratio, variance: mean / ratio })
    }

    fn regime(&self) -> Result<Regime, Error> {
        Ok(match self.method.name() {
            Name::StableCg => Regime::Conjugate(self.nu()?),
            Name::Jacobi | Name::JacobiAsymptotic | Name::ScheduledGd | Name::Cg => {
                Regime::Accelerated
            }
            _ => Regime::Constant(
                self.schedule()?
                    .constant_rates()
                    .ok_or_else(|| self.theorem.refusal(Unmet::Regime))?,
            ),
        })
    }
}
