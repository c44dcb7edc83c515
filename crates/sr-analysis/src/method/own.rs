//! A user's own table of rates.

use sr_poly::{Rates, Schedule, Update};

use crate::Error;

/// The rates of each step, from a file or a program. Turn it into a [`Spec`](crate::Spec) to forecast or run it.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnSchedule {
    pub(crate) name: String,
    pub(crate) schedule: Schedule,
    /// The multiple of the loss that the rates are for, if that is not the problem's.
    pub(crate) loss_scale: Option<f64>,
}

impl OwnSchedule {
    /// `name`, such as that of its file, stands for it in results. Rates are absolute, and at least 0.
    pub fn new(name: impl Into<String>, update: Update, rates: Vec<Rates>) -> Result<Self, Error> {
        let name = name.into();
        let refuse = |cause: String| Error::Schedule { name: name.clone(), cause };
        if !(1..=sr_measure::WALK_STEPS).contains(&(rates.len() as u64)) {
            return Err(refuse(format!("it has {} steps; give from 1 to 1e7", rates.len())));
        }
        for (step, &Rates { alpha, beta }) in rates.iter().enumerate() {
            for (what, value) in [("learning rate", alpha), ("momentum", beta)] {
                if !(0.0..f64::INFINITY).contains(&value) {
                    return Err(refuse(format!(
                        "the {what} of step {step}, counted from 0, is {value}; it must be finite and at least 0"
                    )));
                }
            }
        }
        let schedule =
            Schedule::finite(update, rates).map_err(|error| refuse(error.to_string()))?;
        Ok(Self { name, schedule, loss_scale: None })
    }

    /// From the named columns of a table, as [`RateTable::columns`](crate::RateTable::columns) gives them. Only
    /// `learning_rate` is needed.
    pub fn from_columns(
        name: impl Into<String>,
        columns: &[(String, Vec<f64>)],
    ) -> Result<Self, Error> {
        const KNOWN: [&str; 5] = ["step", "learning_rate", "momentum", "nesterov", "sgd"];
        let name = name.into();
        let refuse = |cause: String| Error::Schedule { name: name.clone(), cause };
        let mut found: [Option<&[f64]>; 5] = [None; 5];
        for (title, values) in columns {
            let slot = match title.trim().to_lowercase().replace(' ', "_").as_str() {
                "lr" => Some(1),
                "" if columns.len() == 1 => Some(1),
                title => KNOWN.iter().position(|known| *known == title),
            };
            if slot.is_none_or(|slot| found[slot].replace(values).is_some()) {
                let fault = if title.is_empty() {
                    "it has no header".into()
                } else {
                    format!("the column {title:?} is unknown or repeated")
                };
                return Err(refuse(format!(
                    "{fault}; name the columns, from {}",
                    KNOWN.join(", ")
                )));
            }
        }
        let [steps, rates, momenta, nesterov, sgd] = found;
        let rates =
            rates.ok_or_else(|| refuse("it has no column learning_rate; add one".into()))?;
        if let Some(pair) =
            steps.unwrap_or_default().windows(2).find(|pair| pair[1] != pair[0] + 1.0)
        {
            return Err(refuse(format!(
                "step {} follows step {}; give a row for every step, in order",
                pair[1], pair[0]
            )));
        }
        let switch = |title: &str, values: Option<&[f64]>| {
            let all = |wanted: f64| values.unwrap_or_default().iter().all(|&value| value == wanted);
            match (all(0.0), all(1.0)) {
                (false, false) => Err(refuse(format!("the column {title} must be all 0 or all 1"))),
                (is_off, _) => Ok(!is_off),
            }
        };
        let update = match (switch("sgd", sgd)?, switch("nesterov", nesterov)?) {
            (true, nesterov) => Update::sgd(nesterov),
            (false, true) => Update::Nesterov,
            (false, false) => Update::HeavyBall,
        };
        let step = |(i, &alpha): (usize, &f64)| Rates {
            alpha,
            beta: momenta.map_or(0.0, |momenta| momenta[i]),
        };
        Self::new(name.clone(), update, rates.iter().enumerate().map(step).collect())
    }

    /// Says that the rates are for this multiple of the loss, whatever the problem's own scale.
    pub fn for_loss_scale(self, factor: f64) -> Self {
        Self { loss_scale: Some(factor), ..self }
    }
}
