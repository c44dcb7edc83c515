//! The tables of held-out forecasts and of ridges.

use std::fmt;

use super::{count, number, steps_in_words, table};
use crate::{Forecast, HeldOutForecast, HeldOutPoint, Report, Score};

fn accuracy(score: Score) -> String {
    score.accuracy.map_or("-".into(), |share| format!("{:.2}%", 100.0 * share))
}

fn cells(&HeldOutPoint { step, score, basis }: &HeldOutPoint) -> Vec<String> {
    vec![count(step), format!("{:.6e}", score.loss), accuracy(score), basis.key().into()]
}

/// A held-out loss, with the accuracy if there is one.
pub fn score_in_words(score: Score) -> String {
    let classes =
        score.accuracy.map_or(String::new(), |_| format!(", accuracy {}", accuracy(score)));
    format!("held-out loss {}{classes}", number(score.loss, 6))
}

impl HeldOutForecast {
    /// Whether the loss is least at the last step that was searched.
    pub fn is_still_falling(&self) -> bool {
        self.best.step == self.last_step
    }

    pub(super) fn write_points(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        table(
            f,
            &["step", "held-out loss", "accuracy", "basis"],
            &[0, 1, 2],
            self.points.iter().map(cells),
        )
    }
}

impl Report {
    /// The forecasts that have a held-out part, from the least loss to the greatest.
    pub fn by_held_out_loss(&self) -> Vec<(&Forecast, &HeldOutForecast)> {
        let mut ranked: Vec<_> = self
            .forecasts
            .iter()
            .filter_map(|forecast| Some((forecast, forecast.held_out.as_ref()?)))
            .collect();
        ranked.sort_by(|x, y| x.1.best.score.loss.total_cmp(&y.1.best.score.loss));
        ranked
    }

    pub(super) fn write_best_steps(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranked = self.by_held_out_loss();
        if ranked.is_empty() {
            return Ok(());
        }
        writeln!(f, "\nBest step to stop at, by the held-out loss")?;
        let row = |(forecast, held_out): (&Forecast, &HeldOutForecast)| {
            let searched = if held_out.is_still_falling() {
                "still falling".into()
            } else {
                format!("to {}", count(held_out.last_step))
            };
            [vec![self.label(forecast)], cells(&held_out.best), vec![searched]].concat()
        };
        table(
            f,
            &["method", "step", "held-out loss", "accuracy", "basis", "searched"],
            &[1, 2, 3],
            ranked.into_iter().map(row),
        )
    }

    /// A header, then a row for each ridge. Empty unless there is a list of them.
    pub fn ridge_table(&self) -> Vec<Vec<String>> {
        let row = |report: &Report| {
            let fastest = report.fastest().map(|forecast| {
                [forecast.spec.to_string(), steps_in_words(forecast.steps_to_goal)[0].clone()]
            });
            let mut row =
                [&[number(report.ridge, 6)][..], &fastest.unwrap_or(["-".into(), "-".into()])]
                    .concat();
            if let Some((forecast, held_out)) = report.by_held_out_loss().first() {
                let best = held_out.best;
                row.extend([
                    number(best.score.loss, 6),
                    accuracy(best.score),
                    format!("{} at step {}", forecast.spec.name().key(), count(best.step)),
                ]);
            }
            row
        };
        let rows: Vec<Vec<String>> = self.ridges.iter().map(row).collect();
        let header = ["ridge", "fastest", "steps", "least held-out loss", "accuracy", "by"];
        let header = rows
            .first()
            .map(|row| header[..row.len()].iter().map(|&name| name.to_owned()).collect());
        header.into_iter().chain(rows).collect()
    }
}
