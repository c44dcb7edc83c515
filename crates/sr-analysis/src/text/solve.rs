//! The screens of `sr solve` and `sr schedule`.

use std::fmt;

use sr_algos::Stop;
use sr_measure::{Form, Goal};

use super::held_out::errors_in_words;
use super::{
    Facts, batch_in_words, count, counted, describe, goal_in_words, loss_formula, number,
    score_in_words, section, table, update_in_words,
};
use crate::{Accuracy, Fitted, RateTable, Solution};

impl fmt::Display for Solution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.facts().into_iter().try_for_each(|(heading, lines)| section(f, heading, lines))
    }
}

impl Solution {
    /// How the run ended, in one line.
    pub fn verdict(&self) -> String {
        let (steps, goal) = (counted(self.steps, "step"), goal_in_words(self.goal, self.noise));
        match self.stop {
            Stop::Converged if matches!(self.goal, Goal::Error(share) if self.accuracy.error > Some(share)) =>
            {
                format!("converged: {steps} came as close as the conditioning allows")
            }
            Stop::Converged
                if matches!(self.goal, Goal::Error(_)) && self.accuracy.error.is_none() =>
            {
                format!("converged: {steps} came as close as iterations can")
            }
            Stop::Converged => format!("converged: {steps} reached {goal}"),
            Stop::Diverged => format!("diverged at step {}", count(self.steps)),
            _ if self.is_done() => format!("took its {steps}"),
            _ => format!("not converged: stopped after {steps}, short of {goal}"),
        }
    }

    fn accuracy_in_words(&self) -> Vec<String> {
        let Accuracy { error, condition, condition_resolved, condition_preconditioned, .. } =
            self.accuracy;
        let error = error.map(|error| match condition_resolved {
            true => format!("estimated relative error {}", number(error, 1)),
            false => format!("estimated relative error {}, unless the matrix has smaller eigenvalues than were met", number(error, 1)),
        });
        let matrix = match (self.problem.form, condition_preconditioned) {
            (Form::Design, false) => " of J'J",
            (Form::Design, true) => " of M^-1 J'J",
            (_, true) => " under M",
            (_, false) => "",
        };
        let about = if condition_resolved { "about" } else { "at least" };
        let condition = condition
            .map(|condition| format!("condition number{matrix} {about} {}", number(condition, 2)));
        error.into_iter().chain(condition).collect()
    }

    /// The lines of its text, under their headings.
    pub fn facts(&self) -> Facts {
        let option = self.spec.option(self.problem.interface);
        let mut method = vec![format!("{} ({option})", self.spec.name().title())];
        method.extend(self.batch.map(|size| format!("on {}", batch_in_words(size, self.sampling))));
        method.extend(
            self.sampling
                .filter(|_| !self.goal.is_zero())
                .map(|_| "with the goal checked after each epoch".into()),
        );
        method.extend(self.chosen_because.iter().map(|reason| format!("chosen because {reason}")));
        let probe = if self.probe_products > 0 {
            format!(", and {} to probe", count(self.probe_products as u64))
        } else {
            String::new()
        };
        let mut result = vec![
            self.verdict(),
            format!(
                "relative residual {}, loss {} = {}",
                number(self.last.residual, 3),
                loss_formula(&self.problem),
                number(self.last.loss, 6)
            ),
        ];
        result.extend(
            self.batch
                .is_none()
                .then(|| format!("{}{probe}", counted(self.products, "matrix product"))),
        );
        result.splice(1..1, self.accuracy_in_words());
        let Fitted { intercept, rmse, r2, .. } = &self.fitted;
        if self.problem.form.is_factored() && !intercept.is_empty() {
            let values: Vec<String> = intercept.iter().map(|&value| number(value, 8)).collect();
            result.push(format!("intercept {}", values.join(", ")));
        }
        result.extend(rmse.map(|rmse| format!("training {}", errors_in_words(rmse, *r2))));
        result.extend(self.held_out.map(score_in_words));
        result.extend(self.shortfall.message.map(|cause| cause.to_string()));
        vec![
            ("Problem", describe(&self.problem)),
            ("Method", method),
            ("Result", result),
            ("Rounding", self.rounding.map_or(Vec::new(), |rounding| rounding.in_words())),
            ("Warning", self.warning.iter().map(ToString::to_string).collect()),
        ]
    }
}

impl fmt::Display for RateTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = self
            .lambda_max
            .map_or(String::new(), |top| format!(", for lambda_max = {}", number(top, 6)));
        section(
            f,
            "Method",
            [format!("{} ({}){scale}", self.spec.name().title(), self.spec.option(self.interface))],
        )?;
        section(f, "Update", [update_in_words(self.schedule.update()).into()])?;
        let scaled = (self.loss_scale != 1.0)
            .then(|| format!("{} times the loss", number(self.loss_scale, 6)));
        let batch = self.batch.map(|size| format!("batches of {}", count(size as u64)));
        section(f, "For", scaled.into_iter().chain(batch))?;
        writeln!(f)?;
        let row = |(step, (alpha, beta)): (u64, (&f64, &f64))| {
            vec![step.to_string(), format!("{alpha:.8e}"), format!("{beta:.8}")]
        };
        table(
            f,
            &["step", "learning_rate", "momentum"],
            &[0, 1, 2],
            (0..).zip(self.learning_rate.iter().zip(&self.momentum)).map(row),
        )
    }
}
