//! The tables of held-out forecasts and of ridges.

use std::fmt;

use sr_measure::Basis;

use super::{count, headed, number, steps_in_words, table};
use crate::{Converged, Forecast, HeldOutForecast, HeldOutPoint, Report, Score};

fn accuracy(score: Score) -> String {
    score.accuracy.map_or("-".into(), |share| format!("{:.2}%", 100.0 * share))
}

fn cells(&HeldOutPoint { step, score, basis }: &HeldOutPoint) -> Vec<String> {
    vec![count(step), format!("{:.6e}", score.loss), accuracy(score), basis.key().into()]
}

/// A held-out loss, with the accuracy for classes, and otherwise the RMSE and R².
pub fn score_in_words(score: Score) -> String {
    let rest = match (score.accuracy, score.rmse) {
        (Some(_), _) => format!(", accuracy {}", accuracy(score)),
        (None, Some(rmse)) => format!(", {}", errors_in_words(rmse, score.r2)),
        (None, None) => String::new(),
    };
    format!("held-out loss {}{rest}", number(score.loss, 6))
}

pub(super) fn errors_in_words(rmse: f64, r2: Option<f64>) -> String {
    let explained = r2.map_or(String::new(), |r2| format!(", R^2 {}", number(r2, 4)));
    format!("RMSE {}{explained}", number(rmse, 4))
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
        let rows: Vec<_> = self.ridges.iter().filter_map(Report::ridge_row).collect();
        let header = rows.first().map(|row| row.iter().map(|cell| cell.0.to_owned()).collect());
        let values = rows.into_iter().map(|row| row.into_iter().map(|cell| cell.1).collect());
        header.into_iter().chain(values).collect()
    }

    /// Each cell with the name of its column.
    fn ridge_row(&self) -> Option<Vec<(&'static str, String)>> {
        let Converged { misfit, norm, held_out, basis } = self.converged?;
        let about = if basis == Basis::Measured { "" } else { "about " };
        let figure = |value: f64, digits| format!("{about}{}", number(value, digits));
        let mut row = vec![
            ("ridge", number(self.ridge, 6)),
            ("misfit", figure(misfit, 4)),
            ("solution norm", figure(norm, 4)),
        ];
        if let Some(score) = held_out {
            row.push(("held-out loss", figure(score.loss, 6)));
            row.extend(score.accuracy.map(|_| ("accuracy", accuracy(score))));
        }
        if let Some((forecast, HeldOutForecast { best, .. })) = self.by_held_out_loss().first() {
            let by = format!("{} at step {}", forecast.spec.name().key(), count(best.step));
            row.extend([("if stopped early", number(best.score.loss, 6)), ("by", by)]);
        } else {
            let fastest = self.fastest();
            let steps = fastest.map(|forecast| steps_in_words(forecast.steps_to_goal)[0].clone());
            let cells = [fastest.map(|forecast| forecast.spec.to_string()), steps];
            row.extend(
                ["fastest", "steps"].into_iter().zip(cells.map(|cell| cell.unwrap_or("-".into()))),
            );
        }
        Some(row)
    }

    pub(super) fn write_ridges(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\nEach ridge, solved to the end")?;
        let rows = self.ridge_table();
        let is_number = |&col: &usize| !["by", "fastest"].contains(&&*rows[0][col]);
        let numbers: Vec<usize> = (0..rows[0].len()).filter(is_number).collect();
        headed(f, &numbers, rows)?;
        let Some((best, score)) = self.best_row() else { return Ok(()) };
        writeln!(f, "\nBest ridge: {}, with {}", number(best.ridge, 6), score_in_words(score))?;
        let command = self.recommendation.iter().filter_map(|best| best.command.as_ref());
        command.into_iter().try_for_each(|command| writeln!(f, "  {command}"))
    }
}
