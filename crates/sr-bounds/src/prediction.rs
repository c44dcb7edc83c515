//! What a theorem says at each step.

use std::fmt;

use serde::Serialize;

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
        pub struct $name(pub f64);

        impl From<f64> for $name {
            fn from(value: f64) -> Self {
                Self(value)
            }
        }
    )*};
}
kinds! {
    /// A value that holds with equality.
    Exact,
    /// An upper bound that holds at this very step.
    Upper,
    /// A lower bound that holds at this very step.
    Lower,
    /// What a value or a bound tends to. At a finite step it bounds nothing.
    Asymptote
}

/// The last step that an inversion looks at.
const LAST_STEP: u64 = 1 << 53;

/// A function of the step, whose values are of the kind `K`.
pub struct Curve<K> {
    value: Box<dyn Fn(u64) -> Option<f64> + Send + Sync>,
    kind: std::marker::PhantomData<K>,
}

impl<K> fmt::Debug for Curve<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Curve").finish_non_exhaustive()
    }
}

impl<K: From<f64>> Curve<K> {
    pub(crate) fn partial(
        value: impl Fn(u64) -> Option<f64> + Send + Sync + 'static,
    ) -> Option<Self> {
        Some(Self {
            value: Box::new(move |step| value(step).filter(|value| value.is_finite())),
            kind: std::marker::PhantomData,
        })
    }

    /// For a formula in the step as a real number.
    pub(crate) fn formula(value: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Option<Self> {
        Self::partial(move |step| Some(value(step as f64)))
    }

    /// The value at `step`. `None` if there is none there, or it would cost too much to compute.
    pub fn at(&self, step: u64) -> Option<K> {
        (self.value)(step).map(K::from)
    }

    /// The step at which the curve comes down to `loss`: the first such step if the curve only falls.
    /// `None` if it does not get there among the steps that can be computed.
    pub fn steps_for(&self, loss: f64) -> Option<u64> {
        let reached = |step: u64| (self.value)(step).is_some_and(|value| value <= loss);
        // Some curves exist only at the steps 2ᵏ − 1.
        let mut high =
            (0..=LAST_STEP.ilog2()).map(|power| (1 << power) - 1).find(|&step| reached(step))?;
        let mut low = high / 2;
        while high - low > 1 {
            let middle = low.midpoint(high);
            if reached(middle) { high = middle } else { low = middle }
        }
        Some(high)
    }
}

/// Those of the four kinds of statement that a theorem makes.
#[derive(Debug, Default)]
pub struct Prediction {
    /// The value itself.
    pub exact: Option<Curve<Exact>>,
    /// Its behaviour for large steps.
    pub asymptote: Option<Curve<Asymptote>>,
    /// An upper bound.
    pub upper: Option<Curve<Upper>>,
    /// A lower bound.
    pub lower: Option<Curve<Lower>>,
    /// The constants of the statement, by name.
    pub constants: Vec<(&'static str, f64)>,
}

/// `constant · n^−exponent`.
pub(crate) fn power(constant: f64, exponent: f64) -> Option<Curve<Asymptote>> {
    Curve::formula(move |n| constant * n.powf(-exponent))
}
