//! Results as one self-contained HTML page.

use askama::Template;
use sr_measure::Basis;

use crate::charts::Sections;
use crate::plot::Chart;
use crate::text::{Facts, RANKING, count, goal_in_words, number, score_in_words, steps_in_words};
use crate::{Error, Report, Solution, Spec};

/// A result with its charts.
#[derive(Template)]
#[template(path = "page.html")]
pub struct Page {
    summary: String,
    /// A line under the title, such as the names of the problem's files.
    pub source: String,
    answers: Vec<Answer>,
    command: Option<String>,
    /// The rows of the table of methods.
    ranking: Vec<Vec<String>>,
    /// The header and the rows of the table of ridges.
    ridges: Vec<Vec<String>>,
    sections: Sections,
    facts: Facts,
}

/// A box at the top of the page.
struct Answer {
    question: &'static str,
    answer: String,
    detail: String,
    spec: Option<String>,
}

impl Page {
    /// The names that charts have, apart from further ones of many methods' forecasts.
    pub const CHARTS: [&str; 13] = [
        "forecast",
        "held-out",
        "held-out-accuracy",
        "ridges",
        "ridges-held-out",
        "ridges-held-out-accuracy",
        "measure",
        "eigenvalues",
        "bounds",
        "bounds-2",
        "learning-rate",
        "momentum",
        "run",
    ];

    /// The page as HTML that needs no other file.
    pub fn html(&self) -> String {
        self.render().expect("writing text to memory does not fail")
    }

    /// Its charts, in order.
    pub fn charts(&self) -> impl Iterator<Item = &Chart> {
        self.sections.iter().flat_map(|section| &section.1)
    }
}

impl Report {
    /// The answer, the forecast curves, the spectrum, the theorem bounds and the schedule. It takes
    /// no further product with the matrix.
    pub fn page(&self) -> Result<Page, Error> {
        let at = |report: &Report| {
            if self.ridges.is_empty() {
                String::new()
            } else {
                format!(", with ridge {}", number(report.ridge, 6))
            }
        };
        let goal = goal_in_words(self.goal, self.noise) + &at(self);
        let answer = |question, spec: &Spec| {
            let forecast = self.forecasts.iter().find(|forecast| forecast.spec == *spec)?;
            let [steps, basis] = steps_in_words(forecast.steps_to_goal);
            Some(Answer {
                question,
                answer: format!(
                    "{}: {steps} step{}",
                    spec.name().title(),
                    if steps == "1" { "" } else { "s" }
                ),
                detail: format!("to reach {goal} ({basis})"),
                spec: Some(spec.to_string()),
            })
        };
        let mut answers = match &self.recommendation {
            Some(best) => {
                let schedule = best
                    .schedule
                    .as_ref()
                    .and_then(|spec| answer("Best predefined schedule", spec));
                let other = best.schedule.as_ref() != Some(&best.method);
                answer("Fastest to run", &best.method)
                    .into_iter()
                    .chain(schedule.filter(|_| other))
                    .collect()
            }
            None => vec![Answer {
                question: "Fastest to run",
                answer: "none is known to reach the goal".into(),
                detail: format!("The goal is {goal}. The table says what stops each method."),
                spec: None,
            }],
        };
        let each = [self]
            .into_iter()
            .chain(&self.ridges)
            .filter_map(|report| Some((report, *report.by_held_out_loss().first()?)));
        if let Some((report, (forecast, held_out))) =
            each.min_by(|x, y| x.1.1.best.score.loss.total_cmp(&y.1.1.best.score.loss))
        {
            let falling =
                if held_out.is_still_falling() { ", and still falling there" } else { "" };
            let guess = if held_out.best.basis == Basis::Measured { "" } else { " (extrapolated)" };
            answers.push(Answer {
                question: "Best on the held-out data",
                answer: format!(
                    "{}: stop at step {}",
                    forecast.spec.name().title(),
                    count(held_out.best.step)
                ),
                detail: format!(
                    "{}{}{falling}{guess}",
                    score_in_words(held_out.best.score),
                    at(report)
                ),
                spec: Some(forecast.spec.to_string()),
            });
        }
        Ok(Page {
            ridges: self.ridge_table(),
            summary: self.problem.summary.clone(),
            source: String::new(),
            answers,
            command: self.recommendation.as_ref().and_then(|best| best.command.clone()),
            ranking: self.ranking(),
            sections: self.sections()?,
            facts: self.facts(),
        })
    }
}

impl Solution {
    /// The result, with the run over its forecast if the request asked for that.
    pub fn page(&self) -> Page {
        let answer = Answer {
            question: "Result",
            answer: self.verdict(),
            detail: self.shortfall.message.clone().unwrap_or_default(),
            spec: Some(self.spec.to_string()),
        };
        let sections = self
            .chart
            .iter()
            .map(|chart| ("The run and its forecast", vec![chart.clone()]))
            .collect();
        Page {
            summary: self.problem.summary.clone(),
            source: String::new(),
            answers: vec![answer],
            command: None,
            ranking: Vec::new(),
            ridges: Vec::new(),
            sections,
            facts: self.facts(),
        }
    }
}
