//! The file of a saved model. `docs/models.md` describes it, and a fixture in the tests guards each version.

use std::io::{self, Read, Seek, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sr_io::{Bundle, Cause, Schema, write_bundle};
use sr_operator::Operator;

use super::{KernelBasis, Model};
use crate::input::scaling::Scaler;
use crate::{Error, Refusal};

const FORMAT: &str = "spectral-rates model";
const VERSION: u64 = 1;

/// The part of the header that every version has.
#[derive(Deserialize)]
struct Identity {
    format: String,
    version: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    format: String,
    version: u64,
    kernel: Option<StoredKernel>,
    intercepts: Vec<f64>,
    columns: Schema,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredKernel {
    name: String,
    lengthscale: Option<f64>,
    means: Vec<f64>,
    factors: Vec<f64>,
}

fn damaged(cause: impl ToString) -> Error {
    Refusal::DamagedModel(cause.to_string()).into()
}

/// Reports a failure to read as a damaged model, unless it is a lack of memory.
fn unreadable(cause: Cause) -> Error {
    match cause {
        Cause::Matrix(error @ sr_operator::Error::Memory { .. }) => error.into(),
        cause => damaged(cause),
    }
}

impl Model {
    /// Writes it in a format that later releases will open.
    pub fn write(&self, out: impl Write + Seek) -> io::Result<()> {
        let kernel = self.kernel.as_deref();
        let header = Header {
            format: FORMAT.into(),
            version: VERSION,
            kernel: kernel.map(|KernelBasis { name, lengthscale, scaler, .. }| StoredKernel {
                name: name.key().into(),
                lengthscale: *lengthscale,
                means: scaler.means.clone(),
                factors: scaler.factors.clone(),
            }),
            intercepts: self.intercepts.clone(),
            columns: self.columns.clone(),
        };
        let mut arrays = vec![("coefficients", &*self.coefficients)];
        arrays.extend(kernel.map(|kernel| ("samples", &kernel.samples)));
        write_bundle(out, &serde_json::to_string(&header)?, &arrays)
    }

    /// Reads what [`Self::write`] wrote. It holds only numbers and names, and all of them are checked.
    pub fn read(input: impl Read + Seek) -> Result<Self, Error> {
        let (mut bundle, header) = Bundle::open(input).map_err(unreadable)?;
        match serde_json::from_str(&header).map_err(damaged)? {
            Identity { format, version } if format != FORMAT || version == 0 => {
                return Err(damaged("it is another kind of archive"));
            }
            Identity { version, .. } if version > VERSION => {
                return Err(Refusal::NewerModel { version, newest: VERSION }.into());
            }
            Identity { .. } => {}
        }
        let Header { kernel, intercepts, columns, .. } =
            serde_json::from_str(&header).map_err(damaged)?;
        let coefficients = bundle.array("coefficients").map_err(unreadable)?;
        let (targets, unknowns) = coefficients.shape();
        let mismatch = || damaged("its parts do not match");
        let basis = |StoredKernel { name, lengthscale, means, factors }| {
            let name: crate::KernelName = name.parse().map_err(damaged)?;
            let samples = bundle.array("samples").map_err(unreadable)?;
            let fits = [&means, &factors].iter().all(|x| (unknowns, x.len()) == samples.shape())
                && name.has_lengthscale() == lengthscale.is_some_and(|length| length > 0.0);
            let basis =
                KernelBasis { name, lengthscale, scaler: Scaler { means, factors }, samples };
            fits.then(|| Arc::new(basis)).ok_or_else(mismatch)
        };
        let kernel = kernel.map(basis).transpose()?;
        if intercepts.len() != targets {
            return Err(mismatch());
        }
        let coefficients = Arc::new(coefficients);
        Self { kernel, coefficients, intercepts, columns: Schema::default() }.with_columns(columns)
    }
}
