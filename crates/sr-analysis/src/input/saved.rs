//! A saved probe, which can be analysed without its matrix.

use serde::{Deserialize, Serialize};
use sr_algos::{Census, LanczosCoefficients};

use crate::forecast::rounding::EntryErrors;
use crate::input::subject::{Costs, Source};
use crate::{Description, Error, Refusal, Subject};

const FORMAT: &str = "spectral-rates probe";
const VERSION: u64 = 1;

/// Everything that an analysis needs of a problem, in a few kilobytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedProbe {
    format: String,
    version: u64,
    problem: Description,
    /// The ridge that the Lanczos coefficients in `trace` include.
    ridge: f64,
    pub(crate) costs: Costs,
    pub(crate) mean_eigenvalue: f64,
    pub(crate) rounding: Option<EntryErrors>,
    pub(crate) trace: LanczosCoefficients,
    /// The eigenvalue counts. A file without them gives everything but the paper's exponents.
    pub(crate) census: Option<Census>,
}

impl SavedProbe {
    pub(crate) fn new(
        subject: &Subject,
        mean_eigenvalue: f64,
        rounding: Option<EntryErrors>,
        trace: LanczosCoefficients,
        census: Option<Census>,
    ) -> Self {
        let (problem, ridge, costs) = (subject.description.clone(), subject.ridge, subject.costs());
        Self {
            format: FORMAT.into(),
            version: VERSION,
            problem,
            ridge,
            costs,
            mean_eigenvalue,
            rounding,
            trace,
            census,
        }
    }

    /// JSON, with every digit and a version number.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it holds only numbers and text") + "\n"
    }

    /// Reads what [`Self::to_json`] wrote, in this release or an earlier one.
    pub fn from_json(json: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: Option<String>,
            version: Option<u64>,
        }
        let damaged =
            |cause: &dyn std::fmt::Display| Error::from(Refusal::DamagedProbe(cause.to_string()));
        let header: Header = serde_json::from_str(json).map_err(|error| damaged(&error))?;
        match (header.format.as_deref(), header.version) {
            (Some(FORMAT), Some(VERSION)) => {}
            (Some(FORMAT), Some(version @ 1..)) => {
                return Err(Refusal::NewerProbe { version, newest: VERSION }.into());
            }
            _ => return Err(damaged(&format!("it lacks \"format\": {FORMAT:?} or its version"))),
        }
        let probe: Self = serde_json::from_str(json).map_err(|error| damaged(&error))?;
        probe.trace.check().map_err(|error| damaged(&error))?;
        probe.census.iter().try_for_each(Census::check).map_err(|error| damaged(&error))?;
        let Costs { step, sides, unknowns } = probe.costs;
        let sound = probe.trace.form() == probe.problem.form
            && probe.ridge >= 0.0
            && step.min(sides).min(unknowns) > 0;
        if sound { Ok(probe) } else { Err(damaged(&"its form, ridge or costs are impossible")) }
    }

    pub(crate) fn into_gram(self) -> Self {
        Self { trace: self.trace.into_gram(), ..self }
    }

    pub(crate) fn with_ridge(self, ridge: f64) -> Result<Self, Error> {
        if self.problem.preconditioner.is_some() && ridge > 0.0 {
            return Err(Refusal::RidgeOnPreconditionedProbe.into());
        }
        Ok(Self {
            mean_eigenvalue: self.mean_eigenvalue + ridge,
            trace: self.trace.with_ridge(ridge)?,
            census: self.census.map(|census| census.with_ridge(ridge)),
            ..self
        })
    }
}

impl From<SavedProbe> for Subject<'static> {
    fn from(probe: SavedProbe) -> Self {
        let (description, ridge) = (probe.problem.clone(), probe.ridge);
        Self { ridge, ..Self::of(Source::Saved(probe.into()), description) }
    }
}
