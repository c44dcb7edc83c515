//! The spectral conditions, Lemma 2.1, and how quantities change when a problem is rescaled.

use serde::Serialize;
use sr_poly::require;

use crate::{Discrete, Error, PowerLaw};

/// The slack for rounding in the test of a condition: a constant that is too small by only this factor still passes.
const ROUNDING: f64 = 1.0 + 1e-12;

/// A measure whose smallest constants can be computed. Mass at 0 is ignored: it is a loss floor, and
/// the theory bounds the loss above it.
pub trait Measure {
    /// The smallest `Q` with `ρ((0, λ]) ≤ Q λ^ζ`, or infinity.
    fn expansion_constant(&self, zeta: f64) -> f64;

    /// `∫ λ^−ζ dρ`, or infinity.
    fn source_constant(&self, zeta: f64) -> f64;

    /// `‖w*‖² = ∫ dρ/λ`, if it is finite: that is, if the minimum is attainable.
    fn solution_square(&self) -> Option<f64> {
        Some(self.source_constant(1.0)).filter(|square| square.is_finite())
    }
}

impl Discrete {
    fn positive_atoms(&self) -> impl Iterator<Item = (f64, f64)> + '_ {
        self.atoms().filter(|&(lambda, mass)| lambda > 0.0 && mass > 0.0)
    }

    /// The smallest `Λ` with `λₖ ≤ Λ k^−ν`.
    pub fn decay_constant(&self, nu: f64) -> f64 {
        (1..)
            .zip(self.eigenvalues().iter().rev())
            .fold(0.0, |most, (k, lambda)| most.max(lambda * f64::from(k).powf(nu)))
    }
}

impl Measure for Discrete {
    fn expansion_constant(&self, zeta: f64) -> f64 {
        let step = |(below, most): (f64, f64), (lambda, mass): (f64, f64)| {
            (below + mass, most.max((below + mass) / lambda.powf(zeta)))
        };
        self.positive_atoms().fold((0.0, 0.0), step).1
    }

    fn source_constant(&self, zeta: f64) -> f64 {
        self.positive_atoms().fold(0.0, |sum, (lambda, mass)| sum + mass / lambda.powf(zeta))
    }
}

impl Measure for PowerLaw {
    fn expansion_constant(&self, zeta: f64) -> f64 {
        if zeta <= self.zeta() {
            self.q() * self.lambda_max().powf(self.zeta() - zeta)
        } else {
            f64::INFINITY
        }
    }

    fn source_constant(&self, zeta: f64) -> f64 {
        self.expansion_constant(zeta) * self.zeta() / (self.zeta() - zeta).max(0.0)
    }
}

macro_rules! condition {
    ($(#[$doc:meta])* $name:ident { $exponent:ident, $constant:ident }, $measure:ty, $smallest:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Serialize)]
        pub struct $name {
            $exponent: f64,
            $constant: f64,
        }

        impl $name {
            /// The exponent and the constant must be above 0.
            pub fn new($exponent: f64, $constant: f64) -> Result<Self, Error> {
                require(stringify!($exponent), $exponent, $exponent > 0.0, "above 0")?;
                require(stringify!($constant), $constant, $constant > 0.0, "above 0")?;
                Ok(Self { $exponent, $constant })
            }

            /// The exponent.
            pub fn $exponent(self) -> f64 {
                self.$exponent
            }

            /// The constant.
            pub fn $constant(self) -> f64 {
                self.$constant
            }

            /// Whether `measure` meets the condition.
            pub fn holds(self, measure: &$measure) -> bool {
                measure.$smallest(self.$exponent) <= self.$constant * ROUNDING
            }
        }
    };
}

condition! {
    /// The target expansion condition (8): `ρ((0, λ]) ≤ Q λ^ζ`.
    TargetExpansion { zeta, q }, impl Measure, expansion_constant
}
condition! {
    /// The classical source condition (12): `∫ λ^−ζ dρ ≤ Q`.
    Source { zeta, q }, impl Measure, source_constant
}
condition! {
    /// The eigenvalue decay condition (10): `λₖ ≤ Λ k^−ν`.
    EigenvalueDecay { nu, lambda }, Discrete, decay_constant
}

impl TargetExpansion {
    /// Whether every measure that meets the condition has an attainable minimum.
    pub fn ensures_attainable(self) -> bool {
        self.zeta > 1.0
    }

    /// Lemma 2.1, on (0, 1]: a measure that meets this condition but not `source`, unless there is none.
    pub fn witness_against(self, source: Source) -> Result<Option<PowerLaw>, Error> {
        let law = PowerLaw::new(self.zeta, self.q, 1.0)?;
        Ok((!source.holds(&law)).then_some(law))
    }
}

impl Source {
    /// Lemma 2.1, on (0, 1]: an atom that meets this condition but not `expansion`, unless there is none.
    pub fn witness_against(self, expansion: TargetExpansion) -> Result<Option<Discrete>, Error> {
        let lambda = if expansion.q * ROUNDING < self.q {
            1.0
        } else if expansion.zeta > self.zeta {
            0.5 * (self.q / expansion.q).powf(1.0 / (expansion.zeta - self.zeta)).min(1.0)
        } else {
            return Ok(None);
        };
        let mass = self.q * lambda.powf(self.zeta);
        require(
            "the witness's mass",
            mass,
            mass > 0.0,
            "within double precision; the inclusion fails, but only at tiny eigenvalues",
        )?;
        Discrete::new([(lambda, mass)]).map(Some)
    }
}

/// A row of Table 2: how a quantity changes when `J` or the target is multiplied by `c`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rescaling {
    /// The quantity.
    pub quantity: &'static str,
    /// The power of `c` under `J → cJ`.
    pub matrix: f64,
    /// The power of `c` under `f → cf`.
    pub target: f64,
}

impl Rescaling {
    /// Table 2, for a target expansion with exponent `zeta`.
    pub fn table(zeta: f64) -> [Self; 11] {
        let rows = [
            ("J", 1.0, 0.0),
            ("f", 0.0, 1.0),
            ("lambda_max", 2.0, 0.0),
            ("Lambda", 2.0, 0.0),
            ("w", -1.0, 1.0),
            ("loss", 0.0, 2.0),
            ("alpha", -2.0, 0.0),
            ("beta", 0.0, 0.0),
            ("zeta", 0.0, 0.0),
            ("nu", 0.0, 0.0),
            ("Q", -2.0 * zeta, 2.0),
        ];
        rows.map(|(quantity, matrix, target)| Self { quantity, matrix, target })
    }
}
