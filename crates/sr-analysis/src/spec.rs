//! Method specs: `name` or `name:key=value,...`.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};
use sr_poly::{Jacobi, Schedule, Update};

use crate::Error;

/// A method, without its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "`title` describes each")]
pub enum Name {
    Gd,
    Hb,
    Nag,
    Jacobi,
}

/// Each method's name in a spec, its title, and its parameters.
const METHODS: [(Name, &str, &str, &[&str]); 4] = [
    (Name::Gd, "gd", "gradient descent", &["alpha", "lr"]),
    (Name::Hb, "hb", "heavy ball", &["alpha", "lr", "beta"]),
    (Name::Nag, "nag", "Nesterov", &["alpha", "lr", "beta"]),
    (Name::Jacobi, "jacobi", "Jacobi schedule", &["a", "b", "r"]),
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

    /// The parameters that a spec may set.
    pub fn parameters(self) -> &'static [&'static str] {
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
    pub fn get(&self, key: &str) -> Option<f64> {
        self.slot(key).and_then(|slot| self.values[slot])
    }

    fn slot(&self, key: &str) -> Option<usize> {
        self.name.parameters().iter().position(|known| *known == key)
    }

    /// Whether the method has this parameter, and it is not set.
    pub(crate) fn omits(&self, key: &str) -> bool {
        self.slot(key).is_some_and(|slot| self.values[slot].is_none())
    }

    /// The spec with `key` set to `value`, if it was omitted.
    pub(crate) fn or(mut self, key: &str, value: f64) -> Self {
        if let Some(slot) = self.slot(key) {
            self.values[slot].get_or_insert(value);
        }
        self
    }

    /// The spec with the defaults that suit any problem in place of what it omits.
    pub(crate) fn completed(self) -> Self {
        let spec = if self.get("lr").is_some() { self } else { self.or("alpha", 1.0) };
        spec.or("beta", 0.9).or("a", 1.0).or("b", 0.0).or("r", 2.0)
    }

    /// The schedule for a problem with this `λ_max`.
    pub(crate) fn schedule(&self, lambda_max: f64) -> Result<Schedule, Error> {
        let spec = self.clone().completed();
        let value = |key| spec.get(key).unwrap_or(0.0);
        let constant = |update| {
            let (key, unit) =
                if spec.get("lr").is_some() { ("lr", 1.0) } else { ("alpha", lambda_max) };
            let rate = sr_poly::require(key, value(key), value(key) > 0.0, "above 0")?;
            Schedule::constant(update, rate / unit, value("beta"))
        };
        let schedule = match self.name {
            Name::Gd | Name::Hb => constant(Update::HeavyBall),
            Name::Nag => constant(Update::Nesterov),
            Name::Jacobi => Jacobi::new(value("a"), value("b"))
                .and_then(|family| Schedule::jacobi(family, value("r"), lambda_max)),
        };
        schedule.map_err(|error| Error::Spec { spec: self.to_string(), cause: error.to_string() })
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
            let takes = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            let slot = spec.slot(key).ok_or_else(|| {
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
        if spec.get("alpha").is_some() && spec.get("lr").is_some() {
            return Err(refuse(
                "give alpha (in units of 1/lambda_max) or lr (absolute), not both".into(),
            ));
        }
        // Ranges are checked now, before any long work.
        spec.schedule(1.0)?;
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
