//! Method specs: `name` or `name:key=value,...`.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};
use sr_algos::Method;
use sr_poly::{Jacobi, Schedule, Update, require};

use self::Parameter::{A, Alpha, B, Beta, LambdaMax, LambdaMin, Lr, Mean, Nu, R, Steps};
use crate::Error;

/// A method, without its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`title` describes each")]
pub enum Name {
    Gd,
    Hb,
    Nag,
    Jacobi,
    JacobiAsymptotic,
    ScheduledGd,
    Chebyshev,
    Polyak,
    Uniform,
    Exponential,
    MarchenkoPastur,
    Tuned,
    Sd,
    Cg,
    StableCg,
    NuMethod,
}

/// A parameter that a spec may set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is its key in a spec")]
pub enum Parameter {
    Alpha,
    Lr,
    Beta,
    A,
    B,
    R,
    LambdaMin,
    LambdaMax,
    Mean,
    Steps,
    Nu,
}

impl Parameter {
    /// The key in a spec.
    pub fn key(self) -> &'static str {
        match self {
            Alpha => "alpha",
            Lr => "lr",
            Beta => "beta",
            A => "a",
            B => "b",
            R => "r",
            LambdaMin => "lambda_min",
            LambdaMax => "lambda_max",
            Mean => "mean",
            Steps => "steps",
            Nu => "nu",
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key())
    }
}

/// Each method's name in a spec, its title, and its parameters.
const METHODS: [(Name, &str, &str, &[Parameter]); 16] = [
    (Name::Gd, "gd", "gradient descent", &[Alpha, Lr]),
    (Name::Hb, "hb", "heavy ball", &[Alpha, Lr, Beta]),
    (Name::Nag, "nag", "Nesterov", &[Alpha, Lr, Beta]),
    (Name::Jacobi, "jacobi", "Jacobi schedule", &[A, B, R]),
    (Name::JacobiAsymptotic, "jacobi-asymptotic", "asymptotic Jacobi", &[A, B, R]),
    (Name::ScheduledGd, "scheduled-gd", "scheduled descent", &[A, B, R]),
    (Name::Chebyshev, "chebyshev", "Chebyshev", &[LambdaMin, LambdaMax]),
    (Name::Polyak, "polyak", "Polyak", &[LambdaMin, LambdaMax]),
    (Name::Uniform, "uniform", "uniform model", &[LambdaMin, LambdaMax]),
    (Name::Exponential, "exponential", "exponential model", &[Mean]),
    (Name::MarchenkoPastur, "marchenko-pastur", "Marchenko-Pastur", &[Mean, LambdaMax]),
    (Name::Tuned, "tuned", "tuned schedule", &[Steps]),
    (Name::Sd, "sd", "steepest descent", &[]),
    (Name::Cg, "cg", "conjugate gradients", &[]),
    (Name::StableCg, "stable-cg", "stable CG", &[]),
    (Name::NuMethod, "nu-method", "nu-method", &[Nu]),
];

impl Name {
    /// Every method.
    pub fn all() -> impl Iterator<Item = Self> {
        METHODS.iter().map(|method| method.0)
    }

    /// The name in a spec.
    pub fn key(self) -> &'static str {
        METHODS[self as usize].1
    }

    /// The name in prose.
    pub fn title(self) -> &'static str {
        METHODS[self as usize].2
    }

    /// The last step that can be forecast.
    pub fn step_limit(self) -> u64 {
        if matches!(self, Self::Gd | Self::Hb | Self::Nag | Self::Polyak) {
            sr_measure::JUMP_STEPS
        } else {
            sr_measure::WALK_STEPS
        }
    }

    /// Whether the rates depend on the run, so that there is no schedule.
    pub fn is_adaptive(self) -> bool {
        matches!(self, Self::Sd | Self::Cg | Self::StableCg)
    }

    /// The parameters that a spec may set.
    pub fn parameters(self) -> &'static [Parameter] {
        METHODS[self as usize].3
    }
}

/// A method with some or all of its parameters. Those omitted come from the problem.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    name: Name,
    /// One for each of the name's parameters.
    values: Vec<Option<f64>>,
}

impl From<Name> for Spec {
    fn from(name: Name) -> Self {
        Self { name, values: vec![None; name.parameters().len()] }
    }
}

impl Spec {
    /// The method.
    pub fn name(&self) -> Name {
        self.name
    }

    /// A parameter, if it is set.
    pub fn get(&self, key: Parameter) -> Option<f64> {
        self.slot(key).and_then(|slot| self.values[slot])
    }

    fn slot(&self, key: Parameter) -> Option<usize> {
        self.name.parameters().iter().position(|known| *known == key)
    }

    /// Whether the method has this parameter, and it is not set.
    pub(crate) fn omits(&self, key: Parameter) -> bool {
        self.slot(key).is_some_and(|slot| self.values[slot].is_none())
    }

    /// The spec with `key` set to `value`, if it was omitted.
    pub(crate) fn or(mut self, key: Parameter, value: f64) -> Self {
        if let Some(slot) = self.slot(key) {
            self.values[slot].get_or_insert(value);
        }
        self
    }

    /// Whether it omits a parameter that is chosen to suit the goal.
    pub(crate) fn depends_on_goal(&self) -> bool {
        self.name == Name::Tuned || [Beta, A, LambdaMin].iter().any(|&key| self.omits(key))
    }

    /// Whether the method needs nothing from the problem, not even `λ_max`.
    pub(crate) fn is_absolute(&self) -> bool {
        match self.name {
            Name::Jacobi
            | Name::JacobiAsymptotic
            | Name::ScheduledGd
            | Name::NuMethod
            | Name::Tuned => false,
            name => name.parameters().iter().all(|&key| key == Alpha || !self.omits(key)),
        }
    }

    /// The same parameters for a method that takes the same ones.
    pub(crate) fn renamed(&self, name: Name) -> Self {
        Self { name, values: self.values.clone() }
    }

    /// The spec with the defaults that suit any problem in place of what it omits.
    pub(crate) fn completed(self) -> Self {
        let spec = if self.get(Lr).is_some() { self } else { self.or(Alpha, 1.0) };
        match spec.name {
            Name::JacobiAsymptotic => spec.or(A, 1.0).or(R, 0.9),
            _ => spec.or(Beta, 0.9).or(A, 1.0).or(B, 0.0).or(R, 2.0).or(Nu, 1.0),
        }
    }

    /// Checks the parameters that are set, on a problem that suits them.
    fn check(&self) -> Result<(), Error> {
        if let Some(steps) = self.get(Steps) {
            let valid = steps.fract() == 0.0 && (1.0..=1e7).contains(&steps);
            require("steps", steps, valid, "a whole number from 1 to 1e7")
                .map_err(|error| self.refusal(error))?;
        }
        let scale =
            [LambdaMax, LambdaMin, Mean].iter().find_map(|&key| self.get(key).filter(|&x| x > 0.0));
        let scale = scale.unwrap_or(1.0);
        if self.name == Name::Tuned {
            Ok(())
        } else {
            self.clone().or(LambdaMin, scale).or(Mean, scale).method(scale).map(drop)
        }
    }

    pub(crate) fn refusal(&self, cause: impl ToString) -> Error {
        Error::Spec { spec: self.to_string(), cause: cause.to_string() }
    }

    /// The method for a problem of which only `λ_max` is known.
    pub(crate) fn method(&self, lambda_max: f64) -> Result<Method, Error> {
        Ok(match self.name {
            Name::Sd => Method::SteepestDescent,
            Name::Cg => Method::Cg,
            Name::StableCg => Method::StableCg,
            _ => self.schedule(lambda_max)?.into(),
        })
    }

    /// The schedule for a problem of which only `λ_max` is known.
    pub(crate) fn schedule(&self, lambda_max: f64) -> Result<Schedule, Error> {
        let spec = self.clone().completed().or(LambdaMax, lambda_max);
        let value = |key| spec.get(key).unwrap_or(0.0);
        let needed = |key: Parameter| {
            spec.get(key).ok_or_else(|| {
                self.refusal(format!(
                    "{key} is unknown; name a problem, or set it as in {}:{key}=0.01",
                    self.name.key()
                ))
            })
        };
        let constant = |update| {
            let (key, unit) = if spec.get(Lr).is_some() { (Lr, 1.0) } else { (Alpha, lambda_max) };
            Schedule::constant(
                update,
                require(key.key(), value(key), value(key) > 0.0, "above 0")? / unit,
                value(Beta),
            )
        };
        let (family, r, top) = (Jacobi::new(value(A), value(B)), value(R), value(LambdaMax));
        let schedule = match self.name {
            Name::Gd | Name::Hb => constant(Update::HeavyBall),
            Name::Nag => constant(Update::Nesterov),
            Name::Jacobi => family.and_then(|family| Schedule::jacobi(family, r, lambda_max)),
            Name::JacobiAsymptotic => {
                family.and_then(|family| Schedule::jacobi_asymptotic(family.a(), r, lambda_max))
            }
            Name::ScheduledGd => {
                family.and_then(|family| Schedule::scheduled_descent(family, r, lambda_max))
            }
            Name::NuMethod => require("nu", value(Nu), value(Nu) > 0.0, "above 0").and_then(|nu| {
                Schedule::jacobi(Jacobi::new(2.0 * nu - 0.5, -0.5)?, 2.0, lambda_max)
            }),
            Name::Chebyshev => Schedule::chebyshev(needed(LambdaMin)?, top),
            Name::Polyak => Schedule::polyak(needed(LambdaMin)?, top),
            Name::Uniform => Schedule::uniform(value(LambdaMin), top),
            Name::Exponential => Schedule::exponential(needed(Mean)?),
            Name::MarchenkoPastur => Schedule::marchenko_pastur(needed(Mean)?, top),
            Name::Tuned => return Err(self.refusal("it is designed for a problem; name one")),
            Name::Sd | Name::Cg | Name::StableCg => {
                return Err(self.refusal("its rates depend on the run, so it has no schedule; choose a predefined method such as tuned"));
            }
        };
        schedule.map_err(|error| self.refusal(error))
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |cause: String| Error::Spec { spec: text.to_owned(), cause };
        let (name, settings) = text.split_once(':').unwrap_or((text, ""));
        let name = Name::all().find(|known| known.key().eq_ignore_ascii_case(name.trim()));
        let names = || Name::all().map(Name::key).collect::<Vec<_>>().join(", ");
        let mut spec = Self::from(
            name.ok_or_else(|| refuse(format!("the name is unknown; choose from {}", names())))?,
        );
        for setting in settings.split(',').map(str::trim).filter(|setting| !setting.is_empty()) {
            let (key, value) = setting
                .split_once('=')
                .ok_or_else(|| refuse(format!("write {setting:?} as key=value")))?;
            let (key, known) = (key.trim(), spec.name.parameters());
            let known: Vec<_> = known.iter().map(|known| known.key()).collect();
            let takes = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            let slot = known.iter().position(|known| *known == key).ok_or_else(|| {
                refuse(format!("there is no parameter {key:?}; it takes {takes}"))
            })?;
            let value = value
                .trim()
                .parse()
                .map_err(|_| refuse(format!("{key} = {value:?} is not a number")))?;
            if spec.values[slot].replace(value).is_some() {
                return Err(refuse(format!("{key} is given twice; keep one")));
            }
        }
        if spec.get(Alpha).is_some() && spec.get(Lr).is_some() {
            return Err(refuse(
                "give alpha (in units of 1/lambda_max) or lr (absolute), not both".into(),
            ));
        }
        // Ranges are checked now, before any long work.
        spec.check()?;
        Ok(spec)
    }
}

/// Writes the spec so that it parses back to itself.
impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name.key())?;
        let set = self
            .name
            .parameters()
            .iter()
            .zip(&self.values)
            .filter_map(|(key, value)| Some((key, (*value)?)));
        for (i, (key, value)) in set.enumerate() {
            let plain = value == 0.0 || (1e-5..1e9).contains(&value.abs());
            let value = if plain { format!("{value}") } else { format!("{value:e}") };
            write!(f, "{}{key}={value}", if i == 0 { ':' } else { ',' })?;
        }
        Ok(())
    }
}

impl Serialize for Spec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
