//! The screen of `sr analyze`.

use std::fmt;

use sr_bounds::{Best, BestBounds};
use sr_measure::Basis;

use super::{
    Facts, count, counted, describe, goal_in_words, loss_formula, number, section, steps_in_words,
    table,
};
use crate::{
    Exponents, Forecast, LossSlope, LowEnd, Point, PowerLawEnd, ProbeEnd, Recommendation, Report,
};

/// The problem, its exponents, and the steps that each method needs. The alternate form, `{:#}`,
/// adds each method's loss at the forecast steps.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.facts().into_iter().try_for_each(|(heading, lines)| section(f, heading, lines))?;
        let Some((header, rows)) =
            self.ridge_table().split_first().map(|(header, rows)| (header.clone(), rows.to_vec()))
        else {
            return self.write_forecasts(f, "");
        };
        for report in &self.ridges {
            report.write_forecasts(f, &format!(", with ridge {}", number(report.ridge, 6)))?;
        }
        writeln!(f, "\nEach ridge")?;
        table(f, &header.iter().map(String::as_str).collect::<Vec<_>>(), &[0, 2, 3, 4], rows)
    }
}

impl Report {
    fn write_forecasts(&self, f: &mut fmt::Formatter<'_>, ridge: &str) -> fmt::Result {
        writeln!(f, "\nSteps to reach {}{ridge}", goal_in_words(self.goal, self.noise))?;
        table(f, &self.ranking_header().each_ref().map(String::as_str), &[1], self.ranking())?;

        for forecast in &self.forecasts[..if f.alternate() { self.forecasts.len() } else { 0 }] {
            writeln!(f, "\nLoss of {}", forecast.spec)?;
            table(
                f,
                &["step", "loss", "lower", "upper", "basis", "expansion bound", "source bound"],
                &[0, 1, 2, 3, 5, 6],
                forecast.points.iter().map(point),
            )?;
            forecast
                .held_out
                .iter()
                .try_for_each(|held_out| writeln!(f).and(held_out.write_points(f)))?;
        }
        self.write_best_steps(f)?;
        if let Some(Recommendation { method, schedule, command, goes_on, .. }) =
            &self.recommendation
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
            writeln!(f, "Fastest to run: {}{further}", method.name().title())?;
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
        vec![
            ("Problem", problem),
            (
                "Spectrum",
                [top]
                    .into_iter()
                    .chain(low_end(self.low_end))
                    .chain(exponents(&self.fit))
                    .collect(),
            ),
            ("Theory", self.theory()),
            ("Probe", vec![self.probe_in_words()]),
            ("Rounding", self.rounding.map_or(Vec::new(), |rounding| rounding.in_words())),
        ]
    }

    /// The columns of [`Self::ranking`].
    pub fn ranking_header(&self) -> [String; 4] {
        [
            "method".into(),
            "steps".into(),
            "basis".into(),
            self.problem.interface.option("method", ""),
        ]
    }

    /// The methods, from the fewest steps to the most.
    pub fn ranking(&self) -> Vec<Vec<String>> {
        let row = |forecast: &Forecast| {
            let [steps, basis] = steps_in_words(forecast.steps_to_goal);
            vec![forecast.spec.name().title().to_owned(), steps, basis, forecast.spec.to_string()]
        };
        let mut ranked: Vec<&Forecast> = self.forecasts.iter().collect();
        ranked.sort_by_key(|forecast| {
            [forecast.steps_to_goal.step, forecast.steps_to_goal.lower]
                .map(|step| step.unwrap_or(u64::MAX))
        });
        ranked.into_iter().map(row).collect()
    }

    fn theory(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(PowerLawEnd { gd, jacobi, stable_cg }) = self.power_law_end {
            let stable = stable_cg
                .map_or(String::new(), |step| format!(", {} (stable-cg)", count(step as u64)));
            lines.push(format!(
                "the fitted law holds to about step {} (gd), {} (jacobi){stable}",
                count(gd as u64),
                count(jacobi as u64)
            ));
        }
        let bounded = |forecast: &Forecast| {
            forecast.points.iter().rev().find_map(|point| {
                Some((forecast.spec.name(), point.step, point.estimate.loss?, point.bounds?))
            })
        };
        if let Some((name, step, loss, bounds)) = self.forecasts.iter().find_map(bounded) {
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
            ProbeEnd::Complete if self.budget == 0 => "not needed: the spectrum is known".into(),
            ProbeEnd::Complete => format!("{products} found the target's whole spectrum"),
            ProbeEnd::Measured => {
                format!("{products} were enough, of a budget of {}", count(self.budget as u64))
            }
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
    let basis = match estimate.basis {
        _ if estimate.loss.is_none() => "overflows",
        Basis::Measured => "measured",
        Basis::Extrapolated => "extrapolated",
    };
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

fn exponents(Exponents { fit, loss_slope }: &Exponents) -> Vec<String> {
    // The margin is rounded up, so that it never reads as 0.
    let with_margin = |value: f64, [_, high]: [f64; 2]| {
        format!("{value:.2} +- {:.2}", (100.0 * (high - value)).ceil().max(1.0) / 100.0)
    };
    let mut lines = vec![match fit.decay {
        Ok(fit) => {
            let [first, last] = fit.nu_window.map(|rank| count(rank as u64));
            format!(
                "nu   = {}: the k-th eigenvalue is {} k^-nu, for k = {first} to {last}",
                with_margin(fit.nu, fit.nu_interval),
                number(fit.lambda, 3)
            )
        }
        Err(reason) => format!("no exponent nu: {reason}"),
    }];
    lines.push(match fit.target {
        Ok(fit) => {
            let [low, high] = fit.zeta_window.map(|end| number(end, 2));
            format!(
                "zeta = {}: target mass accrues as {} lambda^zeta, from {low} to {high}",
                with_margin(fit.zeta, fit.zeta_interval),
                number(fit.q, 3)
            )
        }
        Err(reason) => format!("no exponent zeta: {reason}"),
    });
    lines.extend(loss_slope.map(|LossSlope { slope, steps }| {
        format!(
            "gradient descent's loss falls as step^-{slope:.2} from step {} to {}",
            count(steps[0]),
            count(steps[1])
        )
    }));
    lines
}
