//! Results as text for people, and the pieces of it that a page reuses.

mod batch;
mod command;
mod exponents;
mod held_out;
mod interface;
mod notes;
mod report;
mod solve;
mod spectrum;
mod theory;

use std::fmt;

use comfy_table::{CellAlignment, Table};
use sr_measure::{Basis, Form, Goal, Outlook, Steps};
use sr_poly::Update;

pub use self::batch::batch_in_words;
pub use self::command::CommandLine;
pub use self::held_out::score_in_words;
pub use self::interface::{Interface, Worded, Wording};
use crate::{Description, LossScale};

/// Lines of text under their headings.
pub type Facts = Vec<(&'static str, Vec<String>)>;

/// A whole number with its thousands marked.
pub fn count(value: u64) -> String {
    if value < 1000 {
        value.to_string()
    } else {
        format!("{},{:03}", count(value / 1000), value % 1000)
    }
}

/// A whole number, with its thousands marked, and its noun.
pub fn counted(value: u64, noun: &str) -> String {
    with_noun(&count(value), noun)
}

/// A number in words with its noun, which takes an s unless the number is 1.
pub fn with_noun(number: &str, noun: &str) -> String {
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// The nearest number of `digits` significant digits.
pub(crate) fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// A number to `digits` significant digits, without trailing zeros.
pub fn number(value: f64, digits: usize) -> String {
    let rounded = rounded(value, digits);
    if rounded == 0.0 || (1e-3..1e7).contains(&rounded.abs()) {
        format!("{rounded}")
    } else {
        format!("{rounded:e}")
    }
}

/// A number with all its digits.
pub fn exact(value: f64) -> String {
    number(value, 17)
}

/// Seconds, minutes or hours, whichever suit.
pub(crate) fn duration(seconds: f64) -> String {
    let units = [(7200.0, 3600.0, "hours"), (120.0, 60.0, "minutes")];
    let (_, unit, name) =
        units.into_iter().find(|unit| seconds >= unit.0).unwrap_or((0.0, 1.0, "s"));
    format!("{} {name}", number(seconds / unit, 2))
}

/// Lines under a heading in the left margin.
fn section(
    f: &mut fmt::Formatter<'_>,
    heading: &str,
    lines: impl IntoIterator<Item = String>,
) -> fmt::Result {
    lines
        .into_iter()
        .enumerate()
        .try_for_each(|(i, line)| writeln!(f, "{:<10}{line}", if i == 0 { heading } else { "" }))
}

/// Aligned columns. Those listed in `right` hold numbers.
fn table(
    f: &mut fmt::Formatter<'_>,
    header: &[&str],
    right: &[usize],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> fmt::Result {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((2, 0));
        if right.contains(&column.index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    writeln!(f, "{}", table.trim_fmt())
}

/// A table whose first row is the header.
fn headed(f: &mut fmt::Formatter<'_>, right: &[usize], rows: Vec<Vec<String>>) -> fmt::Result {
    let Some((header, rows)) = rows.split_first() else { return Ok(()) };
    table(f, &header.iter().map(String::as_str).collect::<Vec<_>>(), right, rows.to_vec())
}

/// The formula of one step of an update rule.
pub fn update_in_words(update: Update) -> &'static str {
    match update {
        Update::HeavyBall => "v <- momentum * v - learning_rate * gradient(w);  w <- w + v",
        Update::Nesterov => {
            "v <- momentum * v - learning_rate * gradient(w + momentum * v);  w <- w + v"
        }
        Update::Sgd => "b <- momentum * b + gradient(w);  w <- w - learning_rate * b",
        Update::SgdNesterov => {
            "b <- momentum * b + gradient(w);  w <- w - learning_rate * (gradient(w) + momentum * b)"
        }
    }
}

fn describe(problem: &Description) -> Vec<String> {
    [problem.summary.clone()].into_iter().chain(problem.notes_in_words()).collect()
}

/// What a probe's residual is called.
pub fn residual_name(problem: &Description) -> &'static str {
    if problem.preconditioned_norm {
        "relative residual in the norm of M^-1"
    } else {
        "relative residual"
    }
}

/// What a probe's loss is.
pub fn loss_formula(problem: &Description) -> String {
    let formula = match problem.form {
        Form::Gram if problem.preconditioned_norm => "|M^-1/2 (Kc - y)|^2 / 2",
        Form::Design => "|Jw - y|^2 / 2",
        Form::Gram => "|Kc - y|^2 / 2",
        Form::Hessian => "x'Hx/2 - b'x",
    };
    match problem.loss_scale.given {
        None => formula.into(),
        Some(LossScale::MeanSquare) if !problem.preconditioned_norm => {
            "(the mean squared error)".into()
        }
        Some(_) => format!("{} ({formula})", number(problem.loss_scale.training, 6)),
    }
}

/// A goal, or the noise level that it stands for.
pub fn goal_in_words(goal: Goal, noise: Option<f64>) -> String {
    if let Some(noise) = noise {
        return format!("the noise level, {} of the target's norm", number(noise, 6));
    }
    match goal {
        Goal::Loss(share) => format!("{} of the initial loss", number(share, 6)),
        Goal::Error(share) => format!("a relative error of {}", number(share, 6)),
        Goal::Residual(share) => format!("a relative residual of {}", number(share, 6)),
    }
}

/// A number of steps, and what is known of it.
pub fn steps_in_words(steps: Steps) -> [String; 2] {
    let (lower, upper) = (count(steps.lower.unwrap_or(0)), count(steps.upper.unwrap_or(0)));
    match (steps.outlook, steps.step) {
        (Outlook::LevelsOff, _) if steps.basis == Basis::Estimated => {
            ["never".into(), "levels off, above the goal".into()]
        }
        (_, Some(step)) if steps.basis == Basis::Estimated => {
            [format!("about {}", count(step)), "estimated".into()]
        }
        (Outlook::Distant, _) if steps.basis == Basis::Estimated => {
            [format!("at least {lower}"), "estimated".into()]
        }
        (Outlook::Ends, _) => ["never".into(), "ends first".into()],
        (Outlook::LevelsOff, _) => ["never".into(), "levels off above the goal".into()],
        (Outlook::Diverges, _) => ["never".into(), "diverges: lower the rate".into()],
        (Outlook::Rounding, Some(step)) => {
            [format!("about {}", count(step)), "unless rounding stalls it".into()]
        }
        (Outlook::Rounding, None) => [format!("at least {lower}"), "rounding may stall it".into()],
        (Outlook::Estimated, Some(step)) => {
            [format!("about {}", count(step)), format!("estimated; at least {lower}")]
        }
        (_, None) => [format!("at least {lower}"), "a lower bound only".into()],
        _ if lower == upper => [lower, "measured".into()],
        (_, Some(step)) => [format!("about {}", count(step)), format!("from {lower} to {upper}")],
    }
}
