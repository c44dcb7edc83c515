//! Results as one self-contained HTML page.

mod spectrum;

use askama::Template;
use sr_analysis::measure::Basis;

use crate::charts::{self, Sections};
use crate::plot::Chart;
use sr_analysis::text::{
    Facts, count, goal_in_words, number, score_in_words, steps_in_words, with_noun,
};
use sr_analysis::{Batching, Error, Report, Solution, Spec};

/// A result with its charts.
#[derive(Debug, Default, Template)]
#[template(path = "page.html")]
pub struct Page {
    summary: String,
    /// A line under the title, such as the names of the problem's files.
    pub source: String,
    answers: Vec<Answer>,
    command: Option<String>,
    /// The header and the rows of each table, under the heading of its section.
    tables: Vec<(&'static str, Vec<Vec<String>>)>,
    sections: Sections,
    facts: Facts,
}

/// A box at the top of the page.
#[derive(Debug)]
struct Answer {
    question: &'static str,
    answer: String,
    detail: String,
    spec: Option<String>,
}

impl Answer {
    fn on_batches(report: &Report, goal: &str) -> Option<Self> {
        let (best, steps) = (report.fastest()?, report.recommendation.as_ref()?.step_limit?);
        let loss = report.last_loss(best).filter(|last| last.0 == steps);
        Some(Self {
            question: "Best to train with",
            answer: format!(
                "{}, batch {}: {}",
                best.spec.name().title(),
                count(best.batch? as u64),
                with_noun(&count(steps), "step")
            ),
            detail: loss.map_or(format!("to reach {goal} (estimated)"), |(_, loss)| {
                format!("to an expected loss of {} (estimated)", number(loss, 5))
            }),
            spec: Some(best.spec.option(report.problem.interface)),
        })
    }
}

impl Page {
    /// The names that charts have, apart from further ones of many methods' forecasts.
    pub const CHARTS: [&str; 21] = [
        "forecast",
        "batch-cost",
        "batch-rates",
        "batch-floor",
        "held-out",
        "held-out-accuracy",
        "ridges",
        "ridges-held-out",
        "ridges-held-out-accuracy",
        "ridges-converged",
        "l-curve",
        "tail",
        "measure",
        "eigenvalues",
        "bounds",
        "bounds-2",
        "learning-rate",
        "momentum",
        "run",
        "density",
        "extremes",
    ];

    /// The page as HTML that needs no other file.
    pub fn html(&self) -> String {
        self.render().expect("writing text to memory does not fail")
    }

    /// Its charts, in order.
    pub fn charts(&self) -> impl Iterator<Item = &Chart> {
        self.sections.iter().flat_map(|section| &section.1)
    }

    /// The answer, the forecast curves, the spectrum, the theorem bounds and the schedule. It takes
    /// no further product with the matrix.
    pub fn of_report(report: &Report) -> Result<Page, Error> {
        let mut goal = goal_in_words(report.goal, report.noise);
        if !report.ridges.is_empty() {
            goal += &format!(", with ridge {}", number(report.ridge, 6));
        }
        let answer = |question, spec: &Spec| {
            let forecast = report.forecasts.iter().find(|forecast| forecast.spec == *spec)?;
            let [steps, basis] = steps_in_words(forecast.steps_to_goal);
            Some(Answer {
                question,
                answer: format!("{}: {}", spec.name().title(), with_noun(&steps, "step")),
                detail: format!("to reach {goal} ({basis})"),
                spec: Some(spec.option(report.problem.interface)),
            })
        };
        let mut answers = match &report.recommendation {
            Some(_) if report.batching.is_some() => {
                Vec::from_iter(Answer::on_batches(report, &goal))
            }
            Some(best) => {
                let schedule = best
                    .schedule
                    .as_ref()
                    .and_then(|spec| answer("Best predefined schedule", spec));
                let differs = best.schedule.as_ref() != Some(&best.method);
                answer("Fastest to run", &best.method)
                    .into_iter()
                    .chain(schedule.filter(|_| differs))
                    .collect()
            }
            None => vec![Answer {
                question: "Fastest to run",
                answer: "none is known to reach the goal".into(),
                detail: format!("The goal is {goal}. The table says what stops each method."),
                spec: None,
            }],
        };
        if let Some((row, score)) = report.best_row() {
            // The command solves at the best ridge, so that is the one answer.
            answers = vec![Answer {
                question: "Best on the held-out data",
                answer: format!("ridge {}, solved to the end", number(row.ridge, 6)),
                detail: score_in_words(score),
                spec: Some(report.problem.interface.option("ridge", format!("{:?}", row.ridge))),
            }];
        } else if let Some((forecast, held_out)) = report.by_held_out_loss().first() {
            let falling =
                if held_out.is_still_falling() { ", and still falling there" } else { "" };
            let guess = match held_out.best.basis {
                Basis::Measured => String::new(),
                basis => format!(" ({})", basis.key()),
            };
            answers.push(Answer {
                question: "Best on the held-out data",
                answer: format!(
                    "{}: stop at step {}",
                    forecast.spec.name().title(),
                    count(held_out.best.step)
                ),
                detail: format!("{}{falling}{guess}", score_in_words(held_out.best.score),),
                spec: Some(forecast.spec.option(report.problem.interface)),
            });
        }
        Ok(Page {
            tables: vec![
                ("Forecasts", report.ranking()),
                ("Batch size", report.batching.as_ref().map_or(Vec::new(), Batching::table)),
                ("Ridges", report.ridge_table()),
            ],
            summary: report.problem.summary.clone(),

            answers,
            command: report.recommendation.as_ref().and_then(|best| best.command.clone()),
            sections: charts::sections(report)?,
            facts: report.facts(),
            ..Page::default()
        })
    }

    /// The result, with the run over its forecast if the request asked for that.
    pub fn of_solution(solution: &Solution) -> Result<Page, Error> {
        let answer = Answer {
            question: "Result",
            answer: solution.verdict(),
            detail: solution.shortfall.message.map(|cause| cause.to_string()).unwrap_or_default(),
            spec: Some(solution.spec.option(solution.problem.interface)),
        };
        let run = solution.trajectory.as_ref().map(|trajectory| match &trajectory.on_batches {
            Some(curves) => Ok(charts::run_on_batches(solution, curves)),
            None => charts::run(solution, trajectory),
        });
        let sections = run
            .transpose()?
            .map(|chart| ("The run and its forecast", vec![chart]))
            .into_iter()
            .collect();
        Ok(Page {
            summary: solution.problem.summary.clone(),

            answers: vec![answer],
            sections,
            facts: solution.facts(),
            ..Page::default()
        })
    }
}
