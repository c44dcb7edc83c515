//! A matrix's eigenvalues as text.

use std::fmt;

use sr_algos::{Certainty, Spectrum};

use super::{Facts, count, counted, describe, number, section, table};
use crate::SpectrumReport;

/// The eigenvalues that the text lists from each end.
const LISTED: usize = 10;

impl fmt::Display for SpectrumReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.facts().into_iter().try_for_each(|(heading, lines)| section(f, heading, lines))?;
        writeln!(f)?;
        let figures = self.figures().map(|(name, value, basis)| vec![name.into(), value, basis]);
        table(f, &["figure", "value", "basis"], &[1], figures)?;
        let [low, high] = self.spectrum.ends();
        let cell = |end: &[f64], rank: usize| {
            end.get(rank).map_or(String::new(), |&value| self.eigenvalue(value))
        };
        let ranks = 0..low.len().max(high.len()).min(LISTED);
        if !ranks.is_empty() {
            writeln!(f, "\nEigenvalues from each end")?;
            let row = |rank| vec![count(rank as u64 + 1), cell(&high, rank), cell(&low, rank)];
            table(f, &["rank", "greatest", "least"], &[0, 1, 2], ranks.map(row))?;
        }
        Ok(())
    }
}

impl SpectrumReport {
    /// An eigenvalue, with no digit that rounding decides.
    fn eigenvalue(&self, value: f64) -> String {
        match value.abs() / self.spectrum.rounding {
            ratio if ratio > 1.0 => number(value, (1.0 + ratio.log10()).min(7.0) as usize),
            _ => "0".into(),
        }
    }

    /// The name, the value and the basis of the two ends and of the trace.
    pub fn figures(&self) -> [(&'static str, String, String); 3] {
        let found = &self.spectrum;
        let end = |name, value: f64, basis, bound| {
            let value = self.eigenvalue(value);
            match basis {
                Certainty::Exact => (name, value, "exact".into()),
                Certainty::Converged => (name, value, "converged".into()),
                Certainty::Estimated => {
                    (name, format!("{bound} {value}"), "estimated; it has not converged".into())
                }
            }
        };
        let trace = match found.trace_error {
            Some(error) => {
                (number(found.trace, 4), format!("estimated; standard error {}", number(error, 2)))
            }
            None => (number(found.trace, 7), "exact".into()),
        };
        [
            end("lambda_max", found.lambda_max, found.lambda_max_basis, "at least"),
            end("lambda_min", found.lambda_min, found.lambda_min_basis, "at most"),
            ("trace", trace.0, trace.1),
        ]
    }

    /// The matrix, how its eigenvalues were found, and their signs.
    pub fn facts(&self) -> Facts {
        let found = &self.spectrum;
        let method = match found.density_basis {
            Certainty::Exact => vec!["diagonalised, so every eigenvalue is known".into()],
            Certainty::Converged | Certainty::Estimated => {
                let [low, high] = found.ends().map(|end| count(end.len() as u64));
                vec![
                    format!(
                        "Lanczos, with {}; to find more, raise {}",
                        counted(found.products as u64, "product"),
                        self.problem.interface.option("products", "")
                    ),
                    format!(
                        "eigenvalues that converged: {high} at the top and {low} at the bottom; the density of the rest is estimated"
                    ),
                ]
            }
        };
        let rounding = format!("eigenvalues within {} of 0 count as 0", number(found.rounding, 2));
        vec![
            ("Matrix", describe(&self.problem)),
            ("Method", method),
            ("Signs", vec![signs(found), rounding]),
        ]
    }
}

fn signs(found: &Spectrum) -> String {
    let (negative, positive) =
        (found.lambda_min < -found.rounding, found.lambda_max > found.rounding);
    let is_known = |basis| !matches!(basis, Certainty::Estimated);
    let verdict = match (negative, positive) {
        (true, true) => "indefinite",
        (false, _) if !is_known(found.lambda_min_basis) => "no negative eigenvalue was found",
        (true, false) if !is_known(found.lambda_max_basis) => "no positive eigenvalue was found",
        (false, false) => "the matrix is 0",
        (false, true) if found.lambda_min > found.rounding => "positive definite",
        (false, true) => "positive semidefinite",
        (true, false) if found.lambda_max < -found.rounding => "negative definite",
        (true, false) => "negative semidefinite",
    };
    if found.eigenvalues.len() < found.size {
        return verdict.into();
    }
    let below = found.eigenvalues.partition_point(|&value| value < -found.rounding);
    let up_to = found.eigenvalues.partition_point(|&value| value <= found.rounding);
    let [below, zero, above] = [below, up_to - below, found.size - up_to].map(|n| count(n as u64));
    format!("{verdict}: {above} positive, {below} negative and {zero} zero")
}
