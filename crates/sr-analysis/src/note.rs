//! What a result says of its problem, as data. `text/notes.rs` has the words.

use serde::Deserialize;
use sr_measure::Form;
use sr_operator::Float;

use crate::{ChosenBy, KernelName, Normalization};

/// A fact about a problem, or a choice that was made on the user's behalf.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "String")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant documents its fields")]
pub enum Note {
    /// A note that came as words, from the reader of a file or from a saved probe.
    Text(String),
    /// There are this many targets.
    Targets(usize),
    /// There are this many held-out rows.
    HeldOutRows(usize),
    /// The loss includes this ridge.
    Ridge(f64),
    /// The kernel, and its lengthscale if it has one. Each may have been given or chosen.
    Kernel { name: KernelName, is_given: bool, lengthscale: Option<f64>, by: Option<ChosenBy> },
    /// The ridge was chosen. If `is_settled` is false, the probe ended before it could judge a smaller one.
    RidgeChosen { ridge: f64, by: ChosenBy, is_settled: bool },
    /// A design has an intercept, which no ridge penalises.
    Intercept,
    /// A kernel problem has an intercept: its targets were centred, though its scaling would not have centred them.
    Centred,
    /// A table that is used as a design has no intercept.
    NoIntercept,
    /// The samples have weights.
    Weighted,
    /// How the samples were scaled, and what was subtracted from each target.
    Scaled { scaling: Normalization, is_given: bool, offsets: Vec<f64> },
    /// The bytes of the kernel that are stored, and those of all of it.
    Storage { stored: f64, whole: f64, float: Float },
    /// The kernel is spread over `count` ranks, of which none stores more than `bytes`.
    Ranks { count: usize, bytes: f64 },
    /// The seconds that building the kernel, and one product with it, should take.
    Timing { build: f64, product: f64 },
    /// The demonstration's exponents are known.
    DemoExponents,
    /// A Hessian is treated as a Gram matrix, to stop at a noise level.
    AsGram,
    /// Both sides of a negative definite system were negated.
    Negated,
    /// The preconditioner has this name.
    Preconditioner(String),
    /// A probe of this form measures in the norm of `M⁻¹`.
    WeightedNorm(Form),
    /// A solve stops by the unweighted norm, even under a preconditioner.
    SolveUsesPlainNorm,
    /// The forecast of CG's steps also uses the unweighted norm.
    CgUsesPlainNorm,
    /// The norms of a design's columns differ by this factor.
    UnevenColumns(f64),
    /// This many columns are no larger than the others' rounding errors, and are left unfitted.
    FaintColumns(usize),
    /// There are many solutions, and a factorisation may have picked one.
    RankDeficient { rank: usize, unknowns: usize, picked: Option<Picked> },
    /// Iterations cannot tell the matrix from a singular one.
    LooksSingular,
}

/// Which of many solutions a factorisation gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Picked {
    /// The shortest.
    Shortest,
    /// The nearest to the start.
    NearestToStart,
}

impl From<String> for Note {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}
