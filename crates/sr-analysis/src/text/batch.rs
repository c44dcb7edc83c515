//! The tables of a mini-batch analysis.

use std::fmt;

use sr_algos::{PlainRun, Sampling};

use super::{count, number, steps_in_words};
use crate::{Batching, Forecast, Report};

/// Batches of some size, and how they are drawn. A known spectrum has no sampling.
pub fn batch_in_words(size: usize, sampling: Option<Sampling>) -> String {
    let drawn = match sampling {
        Some(Sampling::Shuffle) => "shuffled batches",
        Some(Sampling::Independent) => "independent batches",
        None => "Gaussian batches",
    };
    format!("{drawn} of {}", count(size as u64))
}

fn or_dash(value: Option<f64>, digits: usize) -> String {
    value.map_or("-".into(), |value| number(value, digits))
}

impl Batching {
    pub(super) fn facts(&self) -> Vec<String> {
        let drawn = match (self.samples.map(|samples| count(samples as u64)), self.sampling) {
            (None, _) => "fresh Gaussian samples at every step".into(),
            (Some(samples), Sampling::Shuffle) => {
                format!("{samples} samples, shuffled for each epoch, with no last short batch")
            }
            (Some(samples), Sampling::Independent) => {
                format!("each is drawn afresh from {samples} samples")
            }
        };
        let basis =
            if self.exact { "from the exact recursion" } else { "an estimate, with no bracket" };
        let critical = self.critical_batch.map(|size| {
            format!(
                "the critical batch is about {}: larger ones save plain SGD few steps",
                count(super::rounded(size, 2).round() as u64)
            )
        });
        [drawn, format!("each loss is the mean over runs, {basis}")]
            .into_iter()
            .chain(critical)
            .collect()
    }

    /// A header, then a row for each batch size.
    pub fn table(&self) -> Vec<Vec<String>> {
        let row = |run: &PlainRun| {
            let whole = |value: Option<f64>| {
                value.map_or("-".into(), |value| count(super::rounded(value, 3) as u64))
            };
            let steps = run.steps.map(|steps| steps as f64);
            vec![
                count(run.batch as u64),
                number(run.largest_stable_lr, 3),
                or_dash(run.lr, 3),
                whole(steps),
                whole(run.samples),
            ]
        };
        let header =
            ["batch", "stable lr", "best lr", "steps", "samples"].map(String::from).to_vec();
        [header].into_iter().chain(self.sizes.iter().map(row)).collect()
    }
}

impl Report {
    /// The loss at the last step that was asked for.
    pub fn last_loss(&self, forecast: &Forecast) -> Option<(u64, f64)> {
        let last = self.evidence.horizon?;
        let point = forecast.points.iter().find(|point| point.step == last)?;
        Some((last, point.estimate.loss.unwrap_or(f64::INFINITY)))
    }

    /// A header, then the methods at each batch size, from the best to the worst.
    pub(super) fn batch_ranking(&self) -> Vec<Vec<String>> {
        let mut ranked: Vec<&Forecast> = self.forecasts.iter().collect();
        let key = |forecast: &Forecast| {
            let steps = forecast.steps_to_goal.step.map_or(f64::INFINITY, |steps| steps as f64);
            self.last_loss(forecast).map_or(steps, |last| last.1)
        };
        ranked.sort_by(|x, y| x.batch.cmp(&y.batch).then(key(x).total_cmp(&key(y))));
        let row = |forecast: &Forecast| {
            let [steps, why] = steps_in_words(forecast.steps_to_goal);
            let steps = if steps == "never" {
                why.split([':', ',']).next().unwrap_or_default().into()
            } else {
                steps
            };
            let last = self.last_loss(forecast).map(|(_, loss)| {
                if loss.is_finite() { number(loss, 5) } else { "overflows".into() }
            });
            let limits = [
                or_dash(forecast.noise_floor, 5),
                or_dash(forecast.largest_stable_lr, 3)
                    + if forecast.passes_stable_lr { ", passed" } else { "" },
                forecast.spec.to_string(),
            ];
            [count(forecast.batch.unwrap_or(0) as u64), steps]
                .into_iter()
                .chain(last)
                .chain(limits)
                .collect()
        };
        let last = self.evidence.horizon.map(|last| format!("loss at {}", count(last)));
        let rest =
            ["noise floor".into(), "stable lr".into(), self.problem.interface.option("method", "")];
        let header = ["batch".into(), "steps".into()].into_iter().chain(last).chain(rest).collect();
        [header].into_iter().chain(ranked.into_iter().map(row)).collect()
    }

    pub(super) fn write_batch_sizes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(batching) = &self.batching else { return Ok(()) };
        writeln!(
            f,
            "\nPlain SGD to that goal, with independent batches and the best constant rate up to half of the stable one"
        )?;
        super::headed(f, &[0, 1, 2, 3, 4], batching.table())
    }
}
