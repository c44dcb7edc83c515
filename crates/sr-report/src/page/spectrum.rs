//! The page of a matrix's eigenvalues.

use sr_analysis::SpectrumReport;

use super::{Answer, Page};
use crate::charts::density;

impl Page {
    /// The two ends, the trace, the density and the extreme eigenvalues.
    pub fn of_spectrum(report: &SpectrumReport) -> Page {
        let questions = ["Greatest eigenvalue", "Least eigenvalue", "Trace"];
        let answer =
            |(question, (_, answer, detail))| Answer { question, answer, detail, spec: None };
        Page {
            summary: report.problem.summary.clone(),
            answers: questions.into_iter().zip(report.figures()).map(answer).collect(),
            sections: vec![("Spectrum", density::charts(&report.spectrum))],
            facts: report.facts(),
            ..Page::default()
        }
    }
}
