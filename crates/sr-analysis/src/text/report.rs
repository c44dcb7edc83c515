//! The screen of `sr analyze`.

use std::fmt;

use sr_bounds::{Best, BestBounds};
use sr_measure::{Goal, Outlook};

use super::{
    Facts, count, counted, describe, goal_in_words, headed, loss_formula, number, section,
    steps_in_words, table,
};
use crate::{Batching, Forecast, LowEnd, Name, Point, ProbeEnd, Recommendation, Report};

/// The problem, the answer, and then what was found of the spectrum. The alternate form, `{:#}`, adds each method's
/// loss at the forecast steps.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut facts = self.facts().into_iter();
        facts.by_ref().take(1).try_for_each(|(heading, lines)| section(f, heading, lines))?;
        if self.ridges.is_empty() {
            self.write_forecasts(f, "")?;
        }
        for report in &self.ridges {
            report.write_forecasts(f, &format!(", with ridge {}", number(report.ridge, 6)))?;
            if self.best_ridge.is_none() {
                report.write_recommendation(f)?;
            }
        }
        writeln!(f)?;
        facts.try_for_each(|(heading, lines)| section(f, heading, lines))?;
        // The last lines, which stay on the screen, say what to do.
        if self.ridges.is_empty() {
            return self.write_recommendation(f);
        }
        self.write_ridges(f)
    }
}

impl Report {
    /// Whether a forecast is worth a newcomer's first look: it was asked for, is the best, or is a usual choice.
    pub fn is_prominent(&self, forecast: &Forecast) -> bool {
        let usual = [Name::Gd, Name::Hb, Name::Jacobi, Name::Cg, Name::StableCg];
        let is_best = |best: &Recommendation| {
            best.method == forecast.spec || best.schedule.as_ref() == Some(&forecast.spec)
        };
        self.evidence.asked
            || usual.contains(&forecast.spec.name())
            || self.recommendation.as_ref().is_some_and(is_best)
    }

    fn write_forecasts(&self, f: &mut fmt::Formatter<'_>, ridge: &str) -> fmt::Result {
        let level = match (self.goal, &self.batching) {
            (Goal::Loss(share), Some(_)) => {
                format!(" (a loss of {})", number(share * self.initial_loss, 6))
            }
            _ => String::new(),
        };
        writeln!(f, "\nSteps to reach {}{level}{ridge}", goal_in_words(self.goal, self.noise))?;
        let ranking = self.ranking_of(|forecast| self.is_prominent(forecast));
        let numbers = if self.batching.is_some() { 0..ranking[0].len() - 1 } else { 1..2 };
        let is_measured = ranking.iter().any(|row| row[2] == "measured");
        headed(f, &numbers.collect::<Vec<_>>(), ranking)?;
        if is_measured {
            writeln!(
                f,
                "  Nothing was run. A count is \"measured\" if the probe fixes it exactly."
            )?;
        }
        let others = self.forecasts.iter().filter(|forecast| !self.is_prominent(forecast));
        if let others @ 1.. = others.count() {
            let (all, option) = (
                self.problem.interface.pick("--report and --json", "forecasts and the page"),
                self.problem.interface.pick("--method", "methods="),
            );
            writeln!(
                f,
                "  {all} have {others} more methods. To follow one further, name it with {option}."
            )?;
        }
        let diverges = |forecast: &Forecast| {
            forecast.steps_to_goal.outlook == Outlook::Diverges
                && forecast.largest_stable_lr.is_some()
        };
        if self.loss_scale.given.is_none()
            && !self.problem.form.loss_is_objective()
            && self.forecasts.iter().any(diverges)
        {
            let option = self.problem.interface.option("loss-scale", "mse");
            writeln!(
                f,
                "  Rates are for half the sum of the squared errors. For those of a training script, give {option}."
            )?;
        }
        self.write_batch_sizes(f)?;

        for forecast in &self.forecasts[..if f.alternate() { self.forecasts.len() } else { 0 }] {
            let header =
                ["step", "loss", "lower", "upper", "basis", "expansion bound", "source bound"];
            let columns = match forecast.batch {
                Some(size) => {
                    writeln!(f, "\nExpected loss of {}, batch {size}", forecast.spec).map(|()| 2)?
                }
                None => writeln!(f, "\nLoss of {}", forecast.spec).map(|()| header.len())?,
            };
            let rows = forecast.points.iter().map(|one| point(one)[..columns].to_vec());
            table(f, &header[..columns], &[0, 1, 2, 3, 5, 6], rows)?;
            forecast
                .held_out
                .iter()
                .try_for_each(|held_out| writeln!(f).and(held_out.write_points(f)))?;
        }
        self.write_best_steps(f)
    }

    fn write_recommendation(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let says_more = |best: &&Recommendation| self.forecasts.len() > 1 || best.command.is_some();
        if let Some(Recommendation { method, batch, schedule, command, goes_on, .. }) =
            self.recommendation.as_ref().filter(says_more)
        {
            writeln!(f)?;
            if let Some(schedule) = schedule.as_ref().filter(|_| method.name().is_adaptive()) {
                writeln!(f, "Best predefined schedule: {schedule}")?;
            }
            let further = if *goes_on {
                ", here past that residual until the solution is accurate"
            } else {
                ""
            };
            match batch {
                Some(size) => writeln!(f, "Best to train with: {method}, batch {size}")?,
                None if self.forecasts.len() == 1 => {
                    command.iter().try_for_each(|_| writeln!(f, "To run it{further}:"))?
                }
                None => writeln!(f, "Fastest to run: {}{further}", method.name().title())?,
            }
            command.iter().try_for_each(|command| writeln!(f, "  {command}"))?;
        }
        Ok(())
    }

    /// The lines of its text, under their headings.
    pub fn facts(&self) -> Facts {
        let mut problem = describe(&self.problem);
        problem.push(format!(
            "the loss {} starts at {}",
            loss_formula(&self.problem),
            number(self.initial_loss, 6)
        ));
        problem.extend(
            self.loss_floor.map(|floor| if self.loss_floor_is_firm { format!("no method takes it below {}", number(floor, 6)) } else { format!("it levels off at {}, unless CG can use what is too small for the probe to resolve", number(floor, 6)) }),
        );
        let top = format!("largest eigenvalue lambda_max = {}", number(self.lambda_max, 6));
        let stable = format!(
            "full-batch gradient descent is stable below lr = {}",
            number(self.largest_stable_lr, 4)
        );
        vec![
            ("Problem", problem),
            (
                "Spectrum",
                [top, stable]
                    .into_iter()
                    .chain(low_end(self.low_end))
                    .chain(self.exponents_in_words())
                    .collect(),
            ),
            ("Theory", if self.batching.is_some() { Vec::new() } else { self.theory() }),
            ("Batches", self.batching.as_ref().map_or(Vec::new(), Batching::facts)),
            ("Probe", vec![self.probe_in_words()]),
            ("Rounding", self.rounding.map_or(Vec::new(), |rounding| rounding.in_words())),
        ]
    }

    /// A forecast's name in a table or a legend: its title, unless another has the same.
    pub fn label(&self, forecast: &Forecast) -> String {
        let others = || self.forecasts.iter().filter(|other| !std::ptr::eq(*other, forecast));
        let is_shared = others().any(|other| {
            other.batch == forecast.batch && other.spec.name() == forecast.spec.name()
        });
        let name =
            if is_shared { forecast.spec.to_string() } else { forecast.spec.name().title().into() };
        match forecast.batch.filter(|_| others().any(|other| other.batch != forecast.batch)) {
            Some(size) => format!("{name}, batch {size}"),
            None => name,
        }
    }

    /// A header, then the methods from the best to the worst.
    pub fn ranking(&self) -> Vec<Vec<String>> {
        self.ranking_of(|_| true)
    }

    fn ranking_of(&self, is_shown: impl Fn(&&Forecast) -> bool) -> Vec<Vec<String>> {
        if self.batching.is_some() {
            return self.batch_ranking();
        }
        let row = |forecast: &Forecast| {
            let [steps, mut basis] = steps_in_words(forecast.steps_to_goal);
            if let (Outlook::Diverges, Some(limit)) =
                (forecast.steps_to_goal.outlook, forecast.largest_stable_lr)
            {
                basis = format!("diverges: keep lr below {}", number(limit, 3));
            }
            vec![forecast.spec.name().title().to_owned(), steps, basis, forecast.spec.to_string()]
        };
        let mut ranked: Vec<&Forecast> = self.forecasts.iter().filter(is_shown).collect();
        ranked.sort_by_key(|forecast| {
            [forecast.steps_to_goal.step, forecast.steps_to_goal.lower]
                .map(|step| step.unwrap_or(u64::MAX))
        });
        let header = [
            "method".into(),
            "steps".into(),
            "basis".into(),
            self.problem.interface.option("method", ""),
        ];
        [header.into()].into_iter().chain(ranked.into_iter().map(row)).collect()
    }

    fn theory(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(self.power_law_end_in_words());
        let bounded = |forecast: &Forecast| {
            forecast.points.iter().rev().find_map(|point| {
                Some((forecast.spec.name(), point.step, point.estimate.loss?, point.bounds?))
            })
        };
        // A Hessian's objective has no natural zero, so bounds on its value would not be informative.
        let first = self
            .forecasts
            .iter()
            .find_map(bounded)
            .filter(|_| !self.problem.form.loss_is_objective());
        if let Some((name, step, loss, bounds)) = first {
            let [ours, classical] =
                [bounds.target_expansion, bounds.source].map(|best| number(best.upper.0, 4));
            lines.push(format!(
                "{}'s loss at step {} is {}; the best bounds on it are",
                name.title(),
                count(step),
                number(loss, 4)
            ));
            lines.push(format!(
                "{ours} by the target expansion, and {classical} by the classical source condition"
            ));
        }
        lines
    }

    fn probe_in_words(&self) -> String {
        let products = counted(self.products as u64, "matrix product");
        let option = self.problem.interface.option("products", "");
        match self.probe_end {
            _ if self.batching.as_ref().is_some_and(|batching| batching.diagonalised) => {
                "not needed: the matrix was diagonalised".into()
            }
            ProbeEnd::Complete if self.budget == 0 => "not needed: the spectrum is known".into(),
            ProbeEnd::Complete
                if self.evidence.survey.loss_floor().is_some() && !self.loss_floor_is_firm =>
            {
                format!("{products} found the target's spectrum, down to what rounding hides")
            }
            ProbeEnd::Complete => format!("{products} found the target's whole spectrum"),
            ProbeEnd::Measured => products,
            ProbeEnd::Budget if self.evidence.saved => format!(
                "the {products} of the saved probe were too few; save one with more {option}"
            ),
            ProbeEnd::Budget => format!("the budget of {products} ended first; raise {option}"),
        }
    }
}

fn point(&Point { step, estimate, bounds }: &Point) -> Vec<String> {
    let show = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.6e}"));
    let bound = |pick: fn(BestBounds) -> Best| {
        bounds.map_or("-".into(), |both| format!("{:.3e}", pick(both).upper.0))
    };
    let basis = if estimate.loss.is_none() { "overflows" } else { estimate.basis.key() };
    vec![
        count(step),
        show(estimate.loss),
        show(estimate.lower),
        show(estimate.upper),
        basis.into(),
        bound(|both| both.target_expansion),
        bound(|both| both.source),
    ]
}

fn low_end(low_end: LowEnd) -> Option<String> {
    let [lambda_min, condition] =
        [low_end.lambda_min?, low_end.condition?].map(|value| number(value, 3));
    Some(match low_end.lambda_min_resolved {
        true => format!("least eigenvalue lambda_min = {lambda_min}, condition number {condition}"),
        false => format!(
            "lambda_min is not resolved: at most {lambda_min}, condition number at least {condition}"
        ),
    })
}
