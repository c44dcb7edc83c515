//! A method from Python: a spec, or a table of rates.

use std::path::Path;

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use sr_analysis::{OwnSchedule, Spec};
use sr_poly::{Rates, Update};

use crate::work::raise;

/// Text, or the attributes of the Python side's `Own`.
#[derive(FromPyObject)]
pub enum Method<'py> {
    Spec(String),
    Own {
        name: String,
        learning_rate: Option<PyReadonlyArray1<'py, f64>>,
        momentum: Option<PyReadonlyArray1<'py, f64>>,
        update: String,
        loss_scale: Option<f64>,
    },
}

/// The rule that has this name in results.
pub fn update_named(name: &str) -> PyResult<Update> {
    let known = Update::ALL.into_iter().find(|update| update.key() == name);
    known.ok_or_else(|| {
        PyValueError::new_err(format!("the update {name:?} is unknown; make the schedule again"))
    })
}

impl Method<'_> {
    pub fn spec(&self) -> PyResult<Spec> {
        let own = match self {
            Self::Spec(text) => return text.parse().map_err(raise),
            Self::Own {
                name,
                learning_rate: Some(rates),
                momentum: Some(momenta),
                update,
                loss_scale,
            } => {
                let (rates, momenta) = (rates.as_array(), momenta.as_array());
                let rates = rates.iter().zip(momenta).map(|(&alpha, &beta)| Rates { alpha, beta });
                let own = OwnSchedule::new(name, update_named(update)?, rates.collect());
                own.map(|own| loss_scale.iter().fold(own, |own, &scale| own.for_loss_scale(scale)))
            }
            Self::Own { name, .. } => {
                crate::work::ensure_pool();
                let columns = sr_io::read_columns(Path::new(name));
                OwnSchedule::from_columns(
                    name,
                    &columns.map_err(|error| PyValueError::new_err(error.to_string()))?,
                )
            }
        };
        Ok(own.map_err(raise)?.into())
    }
}
