//! Power-law fits, each with its window and uncertainty, or the reason why there is none.

mod beyond;
mod decay;
mod line;
mod paper;
mod ranks;
mod staircase;
mod target;

pub use decay::DecayFit;
pub(crate) use decay::resolved_atoms;
pub use paper::{RankFit, RankPoint, Slope, TailFit};
pub use ranks::Ranks;
pub use target::TargetFit;

use crate::Probe;

/// Why a power law is not reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum NoFit {
    #[error("the target is zero")]
    ZeroTarget,
    #[error("the resolved eigenvalues span too short a range")]
    ShortRange,
    #[error("too few eigenvalues are resolved one by one")]
    FewEigenvalues,
    #[error("no long stretch is straight on log-log axes")]
    Curved,
    #[error("the target's mass does not thin out towards small eigenvalues")]
    NotFalling,
    #[error("the target's coefficients scatter too much")]
    Noisy,
    #[error("there are too few eigenvalues for a power law")]
    FewRanks,
    #[error("the probe ranks only {0} eigenvalues")]
    OutOfReach(usize),
    #[error("the largest eigenvalues fall too little for a power law")]
    Flat,
    #[error("the eigenvalues do not follow a power law")]
    Bent,
    #[error("the target has no mass at the end of the window")]
    NoTail,
    #[error("the probe has not found the objective's least value")]
    UnknownMinimum,
    #[error("eigenvalues are not counted under a preconditioner")]
    Preconditioned,
    #[error("the saved probe has no count of the eigenvalues; save it again")]
    NotCounted,
}

/// The two power laws of the theory.
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// The target expansion, `ρ((0, λ]) ≈ Q λ^ζ`.
    pub target: Result<TargetFit, NoFit>,
    /// The eigenvalue decay, `λₖ ≈ Λ k^−ν`.
    pub decay: Result<DecayFit, NoFit>,
}

impl Fit {
    /// Fits ρ, given a probe of `λ^tilt dρ`.
    pub(crate) fn new(probe: &Probe, tilt: f64) -> Self {
        if probe.mass() == 0.0 {
            return Self { target: Err(NoFit::ZeroTarget), decay: Err(NoFit::ZeroTarget) };
        }
        let atoms = resolved_atoms(probe);
        let decay = decay::fit(&atoms, probe.lambda_max());
        Self { target: target::fit(probe, tilt, &atoms, decay.as_ref().ok()), decay }
    }
}
