//! Method specs: `name` or `name:key=value,...`.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use sr_algos::Method;
use sr_poly::{Jacobi, Rates, Schedule, Training, Update, require};

use self::Parameter::{
    A, Alpha, B, Beta, Decay, LambdaMax, LambdaMin, Lr, Mean, Momentum, Nesterov, Nu, R, Steps,
    Warmup,
};
use crate::text::Interface;
use crate::{Error, OwnSchedule};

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
    Sgd,
    Own,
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
    Momentum,
    Nesterov,
    Warmup,
    Decay,
}

/// The values of [`Decay`], which a spec stores as an index into this list.
const DECAYS: [(sr_poly::Decay, &str); 3] = [
    (sr_poly::Decay::None, "none"),
    (sr_poly::Decay::Cosine, "cosine"),
    (sr_poly::Decay::Linear, "linear"),
];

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
            Momentum => "momentum",
            Nesterov => "nesterov",
            Warmup => "warmup",
            Decay => "decay",
        }
    }

    /// The value that `text` stands for, or what is wrong with it.
    fn parse(self, text: &str) -> Result<f64, String> {
        let among = |words: &[&str]| {
            words.iter().position(|word| word.eq_ignore_ascii_case(text)).map(|place| place as f64)
        };
        let (value, wanted) = match self {
            Decay => (among(&DECAYS.map(|decay| decay.1)), "none, cosine or linear"),
            Nesterov => (among(&["0", "1"]).or(among(&["false", "true"])), "0 or 1"),
            _ => (text.parse().ok(), "a number"),
        };
        value.ok_or_else(|| format!("{self} = {text:?} is not {wanted}"))
    }

    fn show(self, value: f64) -> String {
        match self {
            Decay => DECAYS[value as usize].1.into(),
            _ if value == 0.0 || (1e-5..1e9).contains(&value.abs()) => format!("{value}"),
            _ => format!("{value:e}"),
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key())
    }
}

/// Each method's name in a spec, its title, and its parameters.
const METHODS: [(Name, &str, &str, &[Parameter]); 18] = [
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
    (Name::Sgd, "sgd", "SGD", &[Lr, Momentum, Nesterov, Warmup, Decay, Steps]),
    (Name::Own, "schedule", "your schedule", &[]),
];

impl Name {
    /// Every method that a spec can name.
    pub fn all() -> impl Iterator<Item = Self> {
        METHODS.iter().map(|method| method.0).filter(|&name| name != Self::Own)
    }

    /// The name in a spec.
    pub fn key(self) -> &'static str {
        METHODS[self as usize].1
    }

    /// The name in prose.
    pub fn title(self) -> &'static str {
        METHODS[self as usize].2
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
    own: Option<Arc<OwnSchedule>>,
}

impl From<Name> for Spec {
    fn from(name: Name) -> Self {
        Self { name, values: vec![None; name.parameters().len()], own: None }
    }
}

impl From<OwnSchedule> for Spec {
    fn from(schedule: OwnSchedule) -> Self {
        Self { own: Some(Arc::new(schedule)), ..Name::Own.into() }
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

    /// The option that names it, with its value.
    pub fn option(&self, interface: Interface) -> String {
        interface.option(if self.own.is_some() { "schedule" } else { "method" }, self)
    }

    /// The last step that can be forecast.
    pub fn step_limit(&self) -> u64 {
        let is_constant = match self.name {
            Name::Gd | Name::Hb | Name::Nag | Name::Polyak => true,
            Name::Sgd => [Nesterov, Warmup, Decay, Steps]
                .iter()
                .all(|&key| self.get(key).is_none_or(|value| value == 0.0)),
            _ => false,
        };
        if is_constant { sr_measure::JUMP_STEPS } else { sr_measure::WALK_STEPS }
    }

    /// The number of steps that the schedule is made for, if the spec gives it.
    pub(crate) fn length(&self) -> Option<u64> {
        self.own
            .as_ref()
            .map_or(self.get(Steps).map(|steps| steps as u64), |own| own.schedule.end())
    }

    /// The step at which its full-batch schedule ends, if it does. `tuned` has no end, since it restarts.
    pub fn end(&self) -> Option<u64> {
        self.length().filter(|_| self.name != Name::Tuned)
    }

    /// Refuses a `last` step that lies beyond `limit`, or beyond the schedule's end.
    pub(crate) fn check_steps(&self, last: Option<u64>, limit: u64) -> Result<(), Error> {
        match (last, self.end()) {
            (Some(step), _) if step > limit => Err(self.refusal(sr_measure::Error::TooManySteps { step, limit })),
            (Some(step), Some(end)) if step > end => {
                Err(self.refusal(format!("it ends at step {end}, before step {step}; ask for no later step, or make it longer")))
            }
            _ => Ok(()),
        }
    }

    /// The spec with its decay lasting `steps` steps, unless it gives its own length.
    pub(crate) fn lasting(self, steps: Option<u64>) -> Result<Self, Error> {
        if self.get(Decay).is_none_or(|decay| decay == 0.0) || !self.omits(Steps) {
            return Ok(self);
        }
        let steps = steps
            .ok_or_else(|| self.refusal("a decay needs its length; add it, as in steps=1000"))?;
        let spec = self.or(Steps, steps as f64);
        spec.check().map(|()| spec)
    }

    /// Converts `schedule`, whose rates were given for `scale` times the loss, to rates for the unscaled loss.
    pub(crate) fn in_matrix_units(
        &self,
        schedule: Schedule,
        scale: f64,
    ) -> Result<Schedule, Error> {
        let factor = match &self.own {
            Some(own) => own.loss_scale.unwrap_or(scale),
            None => self.get(Lr).map_or(1.0, |_| scale),
        };
        schedule.scaled(factor).map_err(|error| self.refusal(error))
    }

    /// For `sgd` with no learning rate, the spec with half of the largest stable one.
    pub(crate) fn with_stable_rate(self, lambda_max: f64, scale: f64) -> Self {
        if self.name != Name::Sgd {
            return self;
        }
        let limit = Update::sgd(self.get(Nesterov) == Some(1.0))
            .stability_limit(self.get(Momentum).unwrap_or(0.0));
        self.or(Lr, crate::text::rounded(0.5 * limit / (lambda_max * scale), 3))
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
            Name::Sgd => !self.omits(Lr),
            name => name.parameters().iter().all(|&key| key == Alpha || !self.omits(key)),
        }
    }

    /// The spec with its parameters kept and another method's name. That method must take the same parameters.
    pub(crate) fn renamed(&self, name: Name) -> Self {
        Self { name, ..self.clone() }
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
        for (key, least, range) in [
            (Steps, 1.0, "a whole number from 1 to 1e7"),
            (Warmup, 0.0, "a whole number from 0 to 1e7"),
        ] {
            let Some(steps) = self.get(key) else { continue };
            let valid = steps.fract() == 0.0 && (least..=1e7).contains(&steps);
            require(key.key(), steps, valid, range).map_err(|error| self.refusal(error))?;
        }
        let scale =
            [LambdaMax, LambdaMin, Mean].iter().find_map(|&key| self.get(key).filter(|&x| x > 0.0));
        let scale = scale.unwrap_or(1.0);
        if self.name == Name::Tuned {
            Ok(())
        } else {
            let spec = self.clone().or(LambdaMin, scale).or(Mean, scale).or(Steps, 1e7);
            spec.method(scale).map(drop).map_err(|error| match error {
                Error::Spec { cause, .. } => self.refusal(cause),
                error => error,
            })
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
        let spec = self
            .clone()
            .lasting(None)?
            .with_stable_rate(lambda_max, 1.0)
            .completed()
            .or(LambdaMax, lambda_max);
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
            Name::Sgd => {
                let (alpha, beta) = (value(Lr), value(Momentum));
                let shape = Training {
                    warmup: value(Warmup) as u64,
                    decay: DECAYS[value(Decay) as usize].0,
                    steps: spec.length(),
                };
                require("momentum", beta, (0.0..1.0).contains(&beta), "at least 0 and below 1")
                    .and(require("lr", alpha, alpha > 0.0, "above 0"))
                    .and_then(|_| {
                        Schedule::training(
                            Update::sgd(value(Nesterov) == 1.0),
                            Rates { alpha, beta },
                            shape,
                        )
                    })
            }
            Name::Own => {
                let own = self.own.as_ref().ok_or_else(|| {
                    self.refusal("it has no rates; make the spec from an OwnSchedule")
                })?;
                Ok(own.schedule.clone())
            }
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
            let value = spec.name.parameters()[slot].parse(value.trim()).map_err(refuse)?;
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

/// Writes the spec so that it parses back to itself, or the name of a user's own schedule.
impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.own.as_ref().map_or(self.name.key(), |own| &own.name))?;
        let set = self
            .name
            .parameters()
            .iter()
            .zip(&self.values)
            .filter_map(|(key, value)| Some((key, (*value)?)));
        for (i, (key, value)) in set.enumerate() {
            write!(f, "{}{key}={}", if i == 0 { ':' } else { ',' }, key.show(value))?;
        }
        Ok(())
    }
}

impl Serialize for Spec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
