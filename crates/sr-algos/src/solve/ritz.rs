//! The eigenvalues that a CG run meets on its way.
//!
//! Its step lengths and momenta are the factors `L D Lᵀ` of Lanczos's tridiagonal matrix. Counting
//! eigenvalues on those factors keeps even the smallest accurate.

/// The factors so far. A restart begins a new diagonal block.
#[derive(Default)]
pub(super) struct RitzValues {
    /// For each step, its pivot, and the momentum that led to it. `None` if the run does not keep them.
    steps: Option<Vec<(f64, f64)>>,
    energy: Option<f64>,
}

impl RitzValues {
    pub fn kept() -> Self {
        Self { steps: Some(Vec::new()), energy: None }
    }

    /// Records a step whose length is `energy/curvature`.
    pub fn record(&mut self, energy: f64, curvature: f64) {
        let momentum = self.energy.replace(energy).map_or(0.0, |before| energy / before);
        if let Some(steps) = self.steps.as_mut().filter(|_| energy > 0.0) {
            steps.push((curvature / energy, momentum));
        }
    }

    pub fn restart(&mut self) {
        self.energy = None;
    }

    pub fn has_below(&self, level: f64) -> bool {
        self.steps.as_deref().is_some_and(|steps| count_below(steps, level) > 0)
    }

    /// The least Ritz value above `null` times the largest, and the largest, each to about 0.1%.
    pub fn extremes(&self, null: f64) -> Option<(f64, f64)> {
        let steps = self.steps.as_deref()?;
        let before = [0.0].into_iter().chain(steps.iter().map(|step| step.0));
        let diagonal = steps.iter().zip(before).map(|(step, before)| step.0 + step.1 * before);
        let top = diagonal.reduce(f64::max).filter(|top| top.is_normal())?;
        // Bisects for the least point that has more than `count` Ritz values below it.
        let search = |count: usize, mut low: f64, mut high: f64| {
            while high > 1.001 * low {
                let middle = low.sqrt() * high.sqrt();
                *if count_below(steps, middle) > count { &mut high } else { &mut low } = middle;
            }
            low.midpoint(high)
        };
        let highest = search(steps.len() - 1, top, 4.0 * top);
        let level = (null * highest).max(f64::MIN_POSITIVE);
        Some((search(count_below(steps, level), level, highest), highest))
    }
}

/// The negative pivots of `L D Lᵀ − shift·I`, by the stationary qd transform.
fn count_below(steps: &[(f64, f64)], shift: f64) -> usize {
    let (mut count, mut carried) = (0, 0.0);
    for &(pivot, momentum) in steps {
        let change = if momentum > 0.0 { momentum * carried - shift } else { -shift };
        let shifted = Some(pivot + change).filter(|&x| x != 0.0).unwrap_or(-f64::EPSILON * shift);
        count += usize::from(shifted < 0.0);
        carried = pivot * (change / shifted);
    }
    count
}
