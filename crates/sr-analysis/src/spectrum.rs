//! The eigenvalues of a problem's matrix, and the measure of its target, as results.

use serde::Serialize;
use sr_algos::{Atoms, Problem, Spectrum};
use sr_measure::{Form, Survey};

use crate::text::count;
use crate::{Description, Error, Note, Observer, Progress, Refusal, Subject};

/// How to look for eigenvalues.
#[derive(Clone, Copy, Debug, Default)]
pub struct SpectrumRequest {
    /// The most products with a vector: see [`sr_algos::spectrum()`].
    pub products: Option<usize>,
    /// Picks the random vectors.
    pub seed: u64,
}

/// What is known of a matrix's eigenvalues. It serialises to the command's JSON, and displays as its text.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SpectrumReport {
    /// The version of the JSON layout.
    pub schema: u32,
    /// What the matrix is.
    pub problem: Description,
    /// The ridge, which the eigenvalues include.
    pub ridge: f64,
    /// The eigenvalues.
    #[serde(flatten)]
    pub spectrum: Spectrum,
}

/// Finds the ends, the trace and the density of the eigenvalues of `JᵀJ`, `K` or `H`. The matrix may be
/// indefinite. The targets and any preconditioner play no part.
pub fn spectrum(
    subject: &Subject,
    request: SpectrumRequest,
    observer: Observer,
) -> Result<SpectrumReport, Error> {
    let problem = subject.problem().ok_or(Refusal::SpectrumWithoutMatrix)?;
    subject.check_one_ridge()?;
    if subject.held_out.is_some() || subject.description.loss_scale.given.is_some() {
        return Err(Refusal::UnusedBySpectrum.into());
    }
    let mut observer = |products, budget| observer(Progress::Probing { products, budget });
    Ok(SpectrumReport {
        schema: 1,
        problem: describe(subject, problem),
        ridge: subject.ridge,
        spectrum: sr_algos::spectrum(problem, request.products, request.seed, &mut observer)?,
    })
}

/// The subject's description, with nothing about targets or losses.
fn describe(subject: &Subject, problem: &Problem) -> Description {
    let [rows, cols] = <[usize; 2]>::from(problem.shape()).map(|side| count(side as u64));
    let summary = match problem.form() {
        Form::Design => format!("J'J of a {rows} x {cols} design matrix"),
        Form::Gram if subject.is_model => {
            subject.description.summary.replace("kernel regression on", "kernel matrix of")
        }
        Form::Gram | Form::Hessian => format!("symmetric matrix, {rows} x {cols}"),
    };
    let note = |note: &Note| match *note {
        Note::Targets(_) | Note::DemoExponents => None,
        Note::Ridge(ridge) => Some(Note::Text(format!("ridge {ridge:?}, added to the diagonal"))),
        Note::Scaled { scaling, is_given, .. } => {
            Some(Note::Scaled { scaling, is_given, offsets: Vec::new() })
        }
        _ => Some(note.clone()),
    };
    let notes = subject.description.notes.iter().filter_map(note).collect();
    Description { summary, notes, targets: 0, ..subject.description.clone() }
}

/// The measure of the targets in a survey, without the loss scale that the survey includes.
pub(crate) fn target_measure(survey: &Survey, subject: &Subject) -> Atoms {
    let (measure, scale) = (survey.target().measure(), subject.loss_scale());
    let (nodes, weights) = measure.atoms().map(|(node, mass)| (node, mass / scale)).unzip();
    Atoms { nodes, weights }
}
