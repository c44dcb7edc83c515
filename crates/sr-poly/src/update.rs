//! What one step does with its learning rate and its momentum.

/// The coefficients of one step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rates {
    /// The learning rate, in absolute units.
    pub alpha: f64,
    /// The momentum.
    pub beta: f64,
}

/// The rule that a step follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// `wₙ₊₁ = wₙ − αₙ ∇L(wₙ) + βₙ (wₙ − wₙ₋₁)`.
    HeavyBall,
    /// The same, with the gradient taken at `wₙ + βₙ (wₙ − wₙ₋₁)`.
    Nesterov,
    /// `b ← βₙ b + ∇L(w)` and `w ← w − αₙ b`, as in PyTorch's `SGD`. Unlike heavy ball, it applies the
    /// present learning rate to all earlier gradients.
    Sgd,
    /// The same with `w ← w − αₙ (∇L(w) + βₙ b)`, as with PyTorch's `nesterov=True`.
    SgdNesterov,
}

/// A step of any rule. With `g` the negative gradient at `w + ahead·v`, it sets `v ← keep·v + push·g`, and
/// then `w ← w + carry·v + direct·g`. The velocity `v` starts at 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "the formula above defines each")]
pub struct Gains {
    pub ahead: f64,
    pub keep: f64,
    pub push: f64,
    pub carry: f64,
    pub direct: f64,
}

impl Gains {
    /// The step on one eigenvector, for the state (error, velocity times the eigenvalue).
    #[inline(always)]
    pub fn step(self, lambda: f64, [p, v]: [f64; 2]) -> [f64; 2] {
        let descent = -lambda * (p + self.ahead * v);
        let v = self.keep * v + self.push * descent;
        [p + self.carry * v + self.direct * descent, v]
    }
}

impl Update {
    /// Every rule.
    pub const ALL: [Self; 4] = [Self::HeavyBall, Self::Nesterov, Self::Sgd, Self::SgdNesterov];

    /// PyTorch's rule.
    pub fn sgd(nesterov: bool) -> Self {
        if nesterov { Self::SgdNesterov } else { Self::Sgd }
    }

    /// Its name in results.
    pub fn key(self) -> &'static str {
        match self {
            Self::HeavyBall => "heavy_ball",
            Self::Nesterov => "nesterov",
            Self::Sgd => "sgd",
            Self::SgdNesterov => "sgd_nesterov",
        }
    }

    /// Whether it is either of Nesterov's, which under constant rates are one method seen at two points.
    pub fn is_nesterov(self) -> bool {
        matches!(self, Self::Nesterov | Self::SgdNesterov)
    }

    /// Whether it is either of PyTorch's.
    #[inline(always)]
    pub fn is_sgd(self) -> bool {
        matches!(self, Self::Sgd | Self::SgdNesterov)
    }

    /// The step that has these rates.
    #[inline(always)]
    pub fn gains(self, Rates { alpha, beta }: Rates) -> Gains {
        let (ahead, push, carry, direct) = match self {
            Self::HeavyBall => (0.0, alpha, 1.0, 0.0),
            Self::Nesterov => (beta, alpha, 1.0, 0.0),
            Self::Sgd => (0.0, 1.0, alpha, 0.0),
            Self::SgdNesterov => (0.0, 1.0, alpha * beta, alpha),
        };
        Gains { ahead, keep: beta, push, carry, direct }
    }

    /// Constant rates converge exactly when `αλ` is below this limit for every eigenvalue.
    pub fn stability_limit(self, beta: f64) -> f64 {
        2.0 * (1.0 + beta) / if self.is_nesterov() { 1.0 + 2.0 * beta } else { 1.0 }
    }
}
